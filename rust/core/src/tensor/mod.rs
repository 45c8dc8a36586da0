//! Products of orthonormal functions of one variable, as a source for the chain rule.
//!
//! Orthogonal polynomial ensembles, Fourier and Mercer DPPs and exact volume sampling all use
//! this source. `K(x, x)/N dμ` is a mixture: pick a multi-index, then each coordinate from the
//! square of its function.

mod diagram;
mod family;
mod panels;

use std::sync::Arc;

use faer::prelude::ReborrowMut;

use crate::chain_rule::{Proposals, Source};
use crate::kernel::Kernel;
use crate::linalg::{Matrix, View, ViewMut, column_mut, packed};
use crate::random::{Stream, index, uniform};
use crate::simd::{cos_turns, multiply, vectorised};
use crate::{Result, Task, invalid};
use diagram::Diagram;
pub use family::Family;
pub use panels::{ORDER, PanelDensity};

/// The functions of one coordinate, and the laws of their squares.
#[derive(Debug)]
pub struct Axis {
    /// The functions.
    pub family: Family,
    /// The first function of each segment, then the number of functions. A multi-index set must
    /// treat all functions of a segment alike.
    pub cuts: Vec<usize>,
    /// For each segment, the mean square of its functions times the measure. Waves need none.
    pub squares: Vec<PanelDensity>,
}

impl Axis {
    /// For each listed function, a draw from its square or, equally good, from its segment's.
    fn propose(&self, functions: &[usize], rng: &mut Stream) -> Vec<f64> {
        if let Family::Waves(frequencies) = &self.family {
            return vectorised!(functions.iter().map(|&k| wave_square(frequencies[k], rng)).collect());
        }
        let segments: Vec<usize> =
            functions.iter().map(|k| self.cuts.partition_point(|cut| cut <= k) - 1).collect();
        let mut counts = vec![0; self.squares.len()];
        segments.iter().for_each(|&segment| counts[segment] += 1);
        let mut draws: Vec<_> =
            self.squares.iter().zip(counts).map(|(law, count)| law.sample(count, rng)).collect();
        segments.iter().filter_map(|&segment| draws[segment].pop()).collect()
    }
}

/// A draw from the square of a wave. Twice the frequency is whole, so shifting by a quarter
/// period swaps sine and cosine on the circle and turns each rejection into a draw.
#[inline(always)]
fn wave_square(frequency: f64, rng: &mut Stream) -> f64 {
    let x = uniform(rng);
    let cosine = cos_turns(frequency * x);
    if frequency == 0.0 || (uniform(rng) < cosine * cosine) == (frequency > 0.0) {
        return x;
    }
    (x + 0.25 / frequency.abs()).fract()
}

/// The products of axis functions over a set of multi-indices.
#[derive(Debug)]
pub struct Tensor {
    axes: Vec<Arc<Axis>>,
    /// Where each axis starts in a code, then the code's length.
    offsets: Vec<usize>,
    /// The multi-indices as positions in a code, in lexicographic order.
    positions: Vec<Vec<usize>>,
    /// For each of those, its place in the caller's order and the first axis on which it
    /// differs from the one before.
    steps: Vec<(usize, usize)>,
    diagram: Diagram,
}

impl Tensor {
    /// `indices` holds distinct multi-indices end to end.
    pub fn new(axes: Vec<Arc<Axis>>, indices: &[usize]) -> Result<Self> {
        let mut offsets = vec![0];
        let mut segments = Vec::new();
        for axis in &axes {
            let start = offsets[offsets.len() - 1];
            segments.extend(axis.cuts.windows(2).map(|cut| start + cut[0]..start + cut[1]));
            offsets.push(start + axis.family.size());
        }
        let mut rows: Vec<(Vec<usize>, usize)> = (indices.chunks(axes.len()).zip(0..))
            .map(|(row, place)| (row.iter().zip(&offsets).map(|(k, start)| k + start).collect(), place))
            .collect();
        if rows.is_empty()
            || rows.iter().any(|(row, _)| row.iter().zip(&offsets[1..]).any(|(k, end)| k >= end))
        {
            return Err(invalid("the multi-indices do not match the axes"));
        }
        rows.sort_unstable();
        let differs =
            |i: usize| (0..axes.len()).find(|&axis| i == 0 || rows[i].0[axis] != rows[i - 1].0[axis]);
        let steps = (0..rows.len()).map(|i| (rows[i].1, differs(i).unwrap_or(0))).collect();
        let positions: Vec<_> = rows.into_iter().map(|(row, _)| row).collect();
        Ok(Self { diagram: Diagram::new(&positions, segments), axes, offsets, positions, steps })
    }

    /// The number of coordinates.
    pub fn dim(&self) -> usize {
        self.axes.len()
    }

    /// `count` independent draws from `K(x, x)/N dμ`, one a row.
    pub fn sample_marginal(&self, count: usize, rng: &mut Stream) -> Matrix {
        let picks: Vec<&[usize]> = (0..count).map(|_| &*self.positions[index(rng, self.rank())]).collect();
        let mut points = Matrix::zeros(count, self.dim());
        for (i, axis) in self.axes.iter().enumerate() {
            let functions: Vec<usize> = picks.iter().map(|row| row[i] - self.offsets[i]).collect();
            points.col_as_slice_mut(i).copy_from_slice(&axis.propose(&functions, rng));
        }
        points
    }

    /// Codes, one a row, for points that are rows, scaled so that the features have unit norm.
    /// Adds `log ‖φ(x)‖` to `log_norms`, which may be empty.
    fn encode(&self, points: &Matrix, log_norms: &mut [f64]) -> Matrix {
        let mut codes = Matrix::zeros(points.nrows(), self.offsets[self.dim()]);
        for (i, axis) in self.axes.iter().enumerate() {
            let out = codes.subcols_mut(self.offsets[i], axis.family.size());
            let norms = axis.family.evaluate(points.col_as_slice(i), out);
            log_norms.iter_mut().zip(norms).for_each(|(sum, norm)| *sum += family::log_norm(norm));
        }
        let mut scales = self.diagram.squared_norms(codes.as_ref());
        scales.iter_mut().for_each(|scale| *scale = scale.max(f64::MIN_POSITIVE).sqrt().recip());
        log_norms.iter_mut().zip(&scales).for_each(|(sum, scale)| *sum -= scale.ln());
        vectorised!((0..self.offsets[1]).for_each(|k| multiply(codes.col_as_slice_mut(k), &scales)));
        codes
    }

    /// Multiplies out codes that are rows, sharing the products of common prefixes.
    fn expand(&self, codes: &Matrix, mut out: ViewMut) {
        let (count, last) = (codes.nrows(), self.dim() - 1);
        let mut prefixes = vec![1.0; count * self.dim()];
        vectorised!(for (row, &(place, changed)) in self.positions.iter().zip(&self.steps) {
            for (axis, &position) in row.iter().enumerate().skip(changed) {
                let (known, rest) = prefixes.split_at_mut((axis + 1) * count);
                let target = if axis == last { column_mut(out.rb_mut(), place) } else { rest };
                for ((target, a), b) in
                    target.iter_mut().zip(&known[axis * count..]).zip(codes.col_as_slice(position))
                {
                    *target = a * b;
                }
            }
        });
    }

    /// Sets column `j` of `out` to `φ(xⱼ)/‖φ(xⱼ)‖`, and returns each `log ‖φ(xⱼ)‖`.
    pub fn evaluate(&self, task: &Task, points: View, out: ViewMut) -> Result<Vec<f64>> {
        let logs = crate::linalg::for_column_tiles(task, out, 64, |start, mut tile| {
            let mut log_norms = vec![0.0; tile.ncols()];
            let codes = self.encode(&packed(points.subcols(start, tile.ncols()).transpose()), &mut log_norms);
            let mut features = Matrix::zeros(tile.ncols(), self.rank());
            self.expand(&codes, features.as_mut());
            tile.copy_from(features.transpose());
            Ok(log_norms)
        })?;
        Ok(logs.concat())
    }
}

impl Source for Tensor {
    fn rank(&self) -> usize {
        self.positions.len()
    }

    fn propose(&self, count: usize, rng: &mut Stream) -> Result<Proposals> {
        let points = self.sample_marginal(count, rng);
        let codes = self.encode(&points, &mut []);
        Ok(Proposals { labels: packed(points.transpose()), codes: packed(codes.transpose()) })
    }

    fn features<'a>(&self, codes: View<'a>, scratch: &'a mut Matrix) -> View<'a> {
        let count = codes.ncols();
        if scratch.nrows() < count {
            *scratch = Matrix::zeros(count, self.rank());
        }
        self.expand(&packed(codes.transpose()), scratch.subrows_mut(0, count));
        Matrix::as_ref(scratch).subrows(0, count).transpose()
    }

    fn shortcut(&self) -> Option<&dyn Kernel> {
        (3 * self.diagram.cost() < 2 * self.rank()).then_some(&self.diagram)
    }
}
