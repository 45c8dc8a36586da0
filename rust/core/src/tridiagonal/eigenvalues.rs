//! All eigenvalues of a symmetric tridiagonal matrix.
//!
//! The QR algorithm is one long dependent chain. Sturm counts are independent, so they fill the
//! vector lanes and the cores: they bracket each eigenvalue, and Newton's method finishes it.

use crate::simd::vectorised;
use crate::task::tiles;
use crate::{Result, Task};

const LANES: usize = 16;

/// An interval, with the number of eigenvalues below each end and the next point to try.
#[derive(Clone, Copy)]
struct Bracket {
    ends: [(f64, usize); 2],
    trial: f64,
    last_step: f64,
}

impl Bracket {
    fn new(low: (f64, usize), high: (f64, usize)) -> Self {
        Self { ends: [low, high], trial: 0.5 * (low.0 + high.0), last_step: f64::INFINITY }
    }
}

/// The eigenvalues in increasing order, given the diagonal and the squared off-diagonal.
///
/// The absolute error is a few units of rounding in the matrix's norm. Advances the task by one
/// for each eigenvalue.
pub fn eigenvalues(task: &Task, diagonal: &[f64], squares: &[f64]) -> Result<Vec<f64>> {
    let n = diagonal.len();
    let off = |k: usize| squares.get(k).map_or(0.0, |s| s.sqrt());
    let radius = |k: usize| off(k) + off(k.wrapping_sub(1));
    let low = (0..n).map(|k| diagonal[k] - radius(k)).fold(f64::INFINITY, f64::min);
    let high = (0..n).map(|k| diagonal[k] + radius(k)).fold(f64::NEG_INFINITY, f64::max);
    let tolerance = (2.0 * f64::EPSILON * low.abs().max(high.abs())).max(f64::MIN_POSITIVE);

    let mut values = vec![0.0; n];
    let mut open = vec![Bracket::new((low - tolerance, 0), (high + tolerance, n))];
    while !open.is_empty() {
        let tile = (400_000 / n.max(1)).next_multiple_of(LANES).max(LANES);
        let results = task.map(tiles(open.len(), tile), |tile| {
            Ok(open[tile].chunks(LANES).flat_map(|group| sturm(diagonal, squares, group)).collect::<Vec<_>>())
        })?;
        let mut next = Vec::with_capacity(2 * open.len());
        for (bracket, (count, step)) in open.iter().zip(results.into_iter().flatten()) {
            let [low, high] = bracket.ends;
            let middle = (bracket.trial, count.clamp(low.1, high.1));
            for (low, high) in [(low, middle), (middle, high)] {
                let mut part = Bracket::new(low, high);
                let newton = bracket.trial - step;
                let isolated = high.1 == low.1 + 1 && (low.0..=high.0).contains(&newton);
                if isolated && step.abs() < 0.5 * bracket.last_step {
                    (part.trial, part.last_step) = (newton, step.abs());
                }
                if part.last_step.min(high.0 - low.0) <= tolerance {
                    values[low.1..high.1].fill(part.trial);
                    task.advance(high.1 - low.1);
                } else if high.1 > low.1 {
                    next.push(part);
                }
            }
        }
        open = next;
    }
    Ok(values)
}

/// At each trial point: the number of eigenvalues below it, and Newton's step `p/p′`.
fn sturm(diagonal: &[f64], squares: &[f64], group: &[Bracket]) -> [(usize, f64); LANES] {
    let x: [f64; LANES] = std::array::from_fn(|lane| group[lane.min(group.len() - 1)].trial);
    // For the pivots d of T − x: 1/d, d′/d, the sum of those, and the count of negative ones.
    let [mut inverse, mut ratio, mut sum, mut below] = [[0.0; LANES]; 4];
    vectorised!(for (k, centre) in diagonal.iter().enumerate() {
        let square = if k == 0 { 0.0 } else { squares[k - 1] };
        for lane in 0..LANES {
            let carried = square * inverse[lane];
            // The shift moves an exactly zero pivot only.
            inverse[lane] = 1.0 / (centre - x[lane] - carried + 1e-150);
            ratio[lane] = carried.mul_add(ratio[lane], -1.0) * inverse[lane];
            sum[lane] += ratio[lane];
            below[lane] += if inverse[lane] < 0.0 { 1.0 } else { 0.0 };
        }
    });
    // A pivot near zero makes two huge terms cancel, and the step meaningless.
    let step = |sum: f64| if sum.abs() < 1e100 { sum.recip() } else { f64::NAN };
    std::array::from_fn(|lane| (below[lane] as usize, step(sum[lane])))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_the_second_difference_matrix() {
        for n in [1, 2, 3, 17, 500] {
            let values = eigenvalues(&Task::default(), &vec![0.0; n], &vec![1.0; n - 1]).unwrap();
            for (k, value) in values.iter().enumerate() {
                let exact = -2.0 * (std::f64::consts::PI * (k + 1) as f64 / (n + 1) as f64).cos();
                assert!((value - exact).abs() < 1e-14, "n = {n}, k = {k}");
            }
        }
    }

    #[test]
    fn keeps_repeated_eigenvalues() {
        let values = eigenvalues(&Task::default(), &[2.0, 1.0, 2.0, 2.0], &[0.0; 3]).unwrap();
        for (value, exact) in values.iter().zip([1.0, 2.0, 2.0, 2.0]) {
            assert!((value - exact).abs() < 1e-14);
        }
    }
}
