//! Projection DPPs on finitely many items, as a source for the chain rule.
//!
//! Every finite DPP is a mixture of these: choose some eigenvectors, then draw from their span.

mod factored;
mod symmetric;

use std::sync::OnceLock;

use crate::chain_rule::{self, Proposals, Source};
use crate::linalg::{self, Matrix, View, column};
use crate::random::{Alias, Stream, index};
use crate::{Result, Task, invalid};
pub use factored::Factored;
pub use symmetric::Symmetric;

/// Alias tables for proposals, each built on first use and shared between draws.
#[derive(Debug)]
pub struct Tables {
    whole: OnceLock<Result<Alias>>,
    each: Vec<OnceLock<Result<Alias>>>,
}

impl Tables {
    /// Room for `rank` vectors.
    pub fn new(rank: usize) -> Self {
        Self { whole: OnceLock::new(), each: (0..rank).map(|_| OnceLock::new()).collect() }
    }
}

/// The span of some of a set of orthonormal vectors.
pub struct Span<'a> {
    /// One column for each item. Complex entries take two rows: real, then imaginary.
    pub basis: View<'a>,
    /// Tables for this basis.
    pub tables: &'a Tables,
    /// The vectors that span, in increasing order.
    pub chosen: Vec<usize>,
}

impl Span<'_> {
    /// The number of rows that one vector takes.
    fn width(&self) -> usize {
        self.basis.nrows() / self.tables.each.len()
    }

    /// One draw, in increasing order.
    pub fn sample(&self, task: &Task, rng: &mut Stream) -> Result<Vec<usize>> {
        if self.chosen.is_empty() {
            return Ok(Vec::new());
        }
        let mut items: Vec<usize> =
            chain_rule::sample(task, self, rng)?.iter().map(|&item| item as usize).collect();
        items.sort_unstable();
        items.dedup();
        // Only a tie in rounding can part the two halves of a complex item.
        if items.len() == self.chosen.len() { Ok(items) } else { self.sample(task, rng) }
    }

    /// An item with probability proportional to its leverage in the span.
    fn pick(&self, rng: &mut Stream) -> Result<usize> {
        let table = if self.chosen.len() == self.tables.each.len() {
            self.tables.whole.get_or_init(|| Alias::new(linalg::squared_norms(self.basis)))
        } else {
            let vector = self.chosen[index(rng, self.chosen.len())];
            let entries = self.basis.subrows(vector * self.width(), self.width());
            let squares = || {
                (0..entries.ncols()).map(|item| column(entries, item).iter().map(|v| v * v).sum()).collect()
            };
            self.tables.each[vector].get_or_init(|| Alias::new(squares()))
        };
        Ok(table.as_ref().map_err(invalid)?.sample(rng))
    }
}

impl Source for Span<'_> {
    fn rank(&self) -> usize {
        self.chosen.len() * self.width()
    }

    fn paired(&self) -> bool {
        self.width() == 2
    }

    fn propose(&self, count: usize, rng: &mut Stream) -> Result<Proposals> {
        let width = self.width();
        let items = (0..count / width).map(|_| self.pick(rng)).collect::<Result<Vec<_>>>()?;
        let mut codes = Matrix::zeros(self.rank(), count);
        for j in 0..count {
            let (entries, code) = (column(self.basis, items[j / width]), codes.col_as_slice_mut(j));
            if width == 1 {
                code.iter_mut().zip(&self.chosen).for_each(|(value, &k)| *value = entries[k]);
                continue;
            }
            for (value, &k) in code.as_chunks_mut::<2>().0.iter_mut().zip(&self.chosen) {
                let (real, imaginary) = (entries[2 * k], entries[2 * k + 1]);
                *value = if j % 2 == 0 { [real, imaginary] } else { [-imaginary, real] };
            }
        }
        let labels = Matrix::from_fn(1, count, |_, j| items[j / width] as f64);
        Ok(Proposals { labels, codes: chain_rule::normalise(codes) })
    }
}
