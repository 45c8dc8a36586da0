//! The exact sampler of every projection DPP: the chain rule by rejection
//! (Hough, Krishnapur, Peres and Virág 2006).
//!
//! For `φ = (φ₁ … φ_N)` orthonormal in `L²(μ)`, propose `x` from `‖φ(x)‖²/N dμ` and `u` uniform,
//! and accept if the squared distance from `φ(x)/‖φ(x)‖` to the span of the accepted vectors
//! exceeds `u`. The first `N` accepted points have the law `det[φ(xᵢ)·φ(xⱼ)]/N! dμᴺ`.
//!
//! The draw runs in stages. Each accepts most of the points still wanted by [`thinning`], then
//! passes to the [`complement`] of their span, so that the many proposals of the last points are
//! tested in few dimensions. The first stage needs inner products only, and a source that has a
//! cheap formula for them brings the whole draw down to about `1.1 N³` flops, from `3 N³`.

mod complement;
pub mod thinning;

use crate::kernel::{Kernel, Linear};
use crate::linalg::{self, Matrix, View};
use crate::random::{Stream, fork, uniform};
use crate::task::{even_tile, tiles};
use crate::{Result, Task, invalid};
use complement::complement;
use thinning::{Candidates, Thinning};

/// Independent draws from `‖φ(x)‖²/N dμ`, one a column.
#[derive(Debug)]
pub struct Proposals {
    /// The points themselves.
    pub labels: Matrix,
    /// What the source needs to give `φ(x)/‖φ(x)‖`.
    pub codes: Matrix,
}

/// Where features and proposals come from.
pub trait Source: Sync {
    /// The number `N` of functions.
    fn rank(&self) -> usize;

    /// `count` proposals.
    fn propose(&self, count: usize, rng: &mut Stream) -> Result<Proposals>;

    /// The unit vectors `φ(x)/‖φ(x)‖` of some codes, with any strides.
    fn features<'a>(&self, codes: View<'a>, _scratch: &'a mut Matrix) -> View<'a> {
        codes
    }

    /// Inner products of the unit vectors, if the codes give them faster than the vectors do.
    fn shortcut(&self) -> Option<&dyn Kernel> {
        None
    }

    /// Whether proposals come in consecutive pairs that share one `u`.
    ///
    /// This is how complex features are drawn: `v` and `iv`, as real vectors, are orthogonal and
    /// equally far from any complex span, so they are accepted together.
    fn paired(&self) -> bool {
        false
    }
}

/// A residual below this is rounding error: it keeps a repeated item from being accepted.
const SMALLEST_RESIDUAL: f64 = 1e-12;

/// One draw: the labels of `N` points, end to end. Advances the task by one for each point.
pub fn sample(task: &Task, source: &dyn Source, rng: &mut Stream) -> Result<Vec<f64>> {
    let mut labels = Vec::new();
    let mut stage = Stage { source, basis: None, dim: source.rank() };
    while stage.dim > 0 {
        let accepted = stage.run(task, rng)?;
        labels.extend_from_slice(&accepted.labels);
        if accepted.count == stage.dim {
            break;
        }
        stage = stage.after(task, &accepted, rng)?;
    }
    Ok(labels)
}

/// The part of a draw that works in one basis.
struct Stage<'a> {
    source: &'a dyn Source,
    /// The complement of the earlier stages' span, one vector a row; none in the first stage.
    basis: Option<Matrix>,
    dim: usize,
}

impl<'a> Stage<'a> {
    fn shortcut(&self) -> Option<&'a dyn Kernel> {
        self.source.shortcut().filter(|_| self.basis.is_none())
    }

    /// The number of points to accept here, which balances screening against changing basis.
    fn goal(&self) -> usize {
        let left = match (&self.basis, self.shortcut()) {
            _ if self.dim <= 8 => 0,
            (Some(_), _) => self.dim / if self.dim < 48 { 3 } else { 2 },
            (None, Some(_)) => self.dim / 18,
            (None, None) => self.dim / 6,
        };
        self.dim - left / 2 * 2
    }

    fn run(&self, task: &Task, rng: &mut Stream) -> Result<Thinning<'a>> {
        let (rank, goal) = (self.source.rank(), self.goal());
        let mut accepted = Thinning::new(self.shortcut().unwrap_or(&Linear));
        let mut fruitless = 0;
        while accepted.count < goal {
            let (before, left) = (accepted.count, self.dim - accepted.count);
            let survivors = (rank / 16).clamp(24, 384).min((goal - before) * 9 / 8 + 1);
            let count = (survivors * rank).div_ceil(left);
            let width = match (rank < 256, &self.basis) {
                (true, _) => count,
                (false, Some(_)) => 128,
                (false, None) => count * 64 / survivors.max(128),
            };
            let pieces: Vec<_> = tiles(count.next_multiple_of(2), even_tile(count, width))
                .map(|tile| (tile.len(), fork(rng)))
                .collect();
            let screened = task
                .map(pieces, |(count, mut rng)| accepted.screen(task, self.candidates(count, &mut rng)?))?;
            accepted.walk(task, &screened, goal)?;
            task.advance(accepted.count - before);
            // A round expects two acceptances, so a sound source cannot fail this often.
            fruitless = if accepted.count == before { fruitless + 1 } else { 0 };
            if fruitless > 200 {
                return Err(invalid("the functions are not linearly independent on the measure's support"));
            }
        }
        Ok(accepted)
    }

    /// Fresh proposals in this stage's coordinates, with their thresholds.
    fn candidates(&self, count: usize, rng: &mut Stream) -> Result<Candidates> {
        let Proposals { labels, mut codes } = self.source.propose(count, rng)?;
        let mut slack = vec![1.0; count];
        let mut scratch = Matrix::zeros(0, 0);
        if let Some(basis) = &self.basis {
            let mut reduced = Matrix::zeros(count, self.dim);
            for tile in tiles(count, 48) {
                let features = self.source.features(codes.subcols(tile.start, tile.len()), &mut scratch);
                let out = reduced.subrows_mut(tile.start, tile.len());
                linalg::set_product(out, features.transpose(), basis.transpose());
            }
            codes = linalg::packed(reduced.transpose());
            slack = linalg::squared_norms(codes.as_ref());
        } else if self.shortcut().is_none() {
            codes = linalg::packed(self.source.features(codes.as_ref(), &mut scratch));
        }
        for group in slack.chunks_mut(1 + usize::from(self.source.paired())) {
            let threshold = uniform(rng).max(SMALLEST_RESIDUAL);
            group.iter_mut().for_each(|slack| *slack -= threshold);
        }
        Ok(Candidates { labels, codes, slack })
    }

    /// The stage that works in the complement of what this one accepted.
    fn after(&self, task: &Task, accepted: &Thinning, rng: &mut Stream) -> Result<Self> {
        let inner = match self.shortcut() {
            Some(_) => complement(
                task,
                accepted,
                &|codes, scratch| self.source.features(codes, scratch),
                self.dim,
                rng,
            ),
            None => complement(task, accepted, &|codes, _| codes, self.dim, rng),
        }?;
        let basis = match &self.basis {
            None => linalg::packed(inner.transpose()),
            Some(outer) => {
                let mut basis = Matrix::zeros(inner.ncols(), outer.ncols());
                linalg::for_column_tiles(task, basis.as_mut(), 512, |start, tile| {
                    let outer = outer.subcols(start, tile.ncols());
                    linalg::set_product(tile, inner.transpose(), outer);
                    Ok(())
                })?;
                basis
            }
        };
        Ok(Self { source: self.source, dim: basis.nrows(), basis: Some(basis) })
    }
}

/// Scales each column to unit length.
pub fn normalise(mut vectors: Matrix) -> Matrix {
    for (j, norm) in linalg::squared_norms(vectors.as_ref()).into_iter().enumerate() {
        let scale = norm.sqrt().recip();
        vectors.col_as_slice_mut(j).iter_mut().for_each(|entry| *entry *= scale);
    }
    vectors
}
