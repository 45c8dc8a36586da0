//! The kernel of a set of multi-indices, as a short arithmetic circuit.
//!
//! `K(x, y) = Σ_k ∏ᵢ f_{kᵢ}(xᵢ) f_{kᵢ}(yᵢ)`. Indices of an axis that always occur together form a
//! *segment*, whose sum is one small matrix product. Equal subsets are shared, as in a decision
//! diagram. A cube or a simplex of indices then needs few nodes, whatever its size.

use std::collections::HashMap;
use std::ops::Range;

use faer::prelude::ReborrowMut;

use crate::Result;
use crate::kernel::Kernel;
use crate::linalg::{View, ViewMut, column, column_mut, packed, set_product};
use crate::simd::{add_product, vectorised};
use crate::task::tiles;

/// `slot[segment] · slot[child] + slot[next]`
type Node = [usize; 3];

/// Slots hold 0, then 1, then the segments, then the nodes.
const ZERO: usize = 0;
const ONE: usize = 1;
const CONSTANTS: usize = 2;

/// A circuit over codes, which hold the values of each axis's functions end to end.
#[derive(Debug)]
pub struct Diagram {
    segments: Vec<Range<usize>>,
    nodes: Vec<Node>,
}

impl Diagram {
    /// `indices` are sorted rows of positions in a code; `segments` partition the positions.
    pub fn new(indices: &[Vec<usize>], segments: Vec<Range<usize>>) -> Self {
        let mut diagram = Self { segments, nodes: Vec::new() };
        diagram.add(indices, 0, &mut HashMap::new());
        diagram
    }

    /// The slot that sums `rows` over the axes from `axis` on.
    fn add(&mut self, rows: &[Vec<usize>], axis: usize, known: &mut HashMap<Node, usize>) -> usize {
        if axis == rows[0].len() {
            return ONE;
        }
        let mut next = ZERO;
        for group in rows.chunk_by(|a, b| a[axis] == b[axis]) {
            let Ok(segment) = self.segments.binary_search_by_key(&group[0][axis], |s| s.start) else {
                continue;
            };
            let node = [CONSTANTS + segment, self.add(group, axis + 1, known), next];
            next = *known.entry(node).or_insert_with(|| {
                self.nodes.push(node);
                self.slots() - 1
            });
        }
        next
    }

    fn slots(&self) -> usize {
        CONSTANTS + self.segments.len() + self.nodes.len()
    }

    /// The time of one kernel value, as the length of an inner product that takes as long.
    pub fn cost(&self) -> usize {
        self.segments.last().map_or(0, |last| last.end) + 5 * self.slots()
    }

    /// Evaluates `len` entries side by side, given a way to fill in a segment's sums.
    #[inline(always)]
    fn run<'a>(
        &self,
        len: usize,
        slots: &'a mut Vec<f64>,
        fill: impl Fn(Range<usize>, &mut [f64]),
    ) -> &'a [f64] {
        if slots.len() != len * self.slots() {
            slots.resize(len * self.slots(), 0.0);
            slots[ZERO * len..][..len].fill(0.0);
            slots[ONE * len..][..len].fill(1.0);
        }
        for (segment, out) in self.segments.iter().zip(slots[CONSTANTS * len..].chunks_mut(len)) {
            fill(segment.clone(), out);
        }
        vectorised!(for (number, node) in self.nodes.iter().enumerate() {
            let (known, rest) = slots.split_at_mut((CONSTANTS + self.segments.len() + number) * len);
            let [segment, child, next] = node.map(|slot| &known[slot * len..][..len]);
            for (((out, segment), child), next) in rest.iter_mut().zip(segment).zip(child).zip(next) {
                *out = segment.mul_add(*child, *next);
            }
        });
        &slots[slots.len() - len..]
    }

    /// `K(x, x)` for codes that are the *rows* of `codes`.
    pub fn squared_norms(&self, codes: View) -> Vec<f64> {
        let (mut norms, mut slots) = (Vec::with_capacity(codes.nrows()), Vec::new());
        for tile in tiles(codes.nrows(), 64) {
            norms.extend_from_slice(self.run(tile.len(), &mut slots, |segment, out| {
                out.fill(0.0);
                vectorised!(for k in segment {
                    let values = &column(codes, k)[tile.clone()];
                    add_product(out, values, values);
                })
            }));
        }
        norms
    }
}

impl Kernel for Diagram {
    fn fill(&self, x: View, y: View, mut out: ViewMut) -> Result<()> {
        let (x, rows) = (packed(x.transpose()), x.ncols());
        let mut slots = Vec::new();
        let width = (24_000 / (rows * self.slots()).max(1)).clamp(1, 3) * 4;
        for tile in tiles(y.ncols(), width) {
            let values = self.run(rows * tile.len(), &mut slots, |segment, out| {
                let out = ViewMut::from_column_major_slice_mut(out, rows, tile.len());
                let y = y.submatrix(segment.start, tile.start, segment.len(), tile.len());
                set_product(out, x.subcols(segment.start, segment.len()), y);
            });
            for (j, values) in tile.clone().zip(values.chunks(rows)) {
                column_mut(out.rb_mut(), j).copy_from_slice(values);
            }
        }
        Ok(())
    }
}
