//! Elementary symmetric polynomials, and subsets drawn in proportion to a product of weights.
//!
//! Only the ratios `E_j/E_{j−1}` are stored. They are of the size of the weights, so nothing
//! overflows, and their recurrence has no subtraction.

use crate::random::{Stream, uniform};
use crate::simd::vectorised;
use crate::{Result, Task};

/// The ratios for every prefix of some positive weights, up to a largest degree.
#[derive(Debug)]
pub struct Symmetric {
    weights: Vec<f64>,
    degree: usize,
    /// Row `m` holds `E_j/E_{j−1}` of the first `m` weights, for `j = 1 … degree`.
    ratios: Vec<f64>,
}

impl Symmetric {
    /// Takes `O(len · degree)` time and memory.
    pub fn new(task: &Task, weights: Vec<f64>, degree: usize) -> Result<Self> {
        let degree = degree.min(weights.len());
        let mut ratios = vec![0.0; (weights.len() + 1) * degree];
        for (m, &weight) in weights.iter().enumerate().filter(|_| degree > 0) {
            task.check()?;
            let (old, new) = ratios[m * degree..].split_at_mut(degree);
            let old = &old[..degree.min(m + 1)];
            new[0] = old[0] + weight;
            vectorised!(for ((new, lower), own) in new[1..].iter_mut().zip(old).zip(&old[1..]) {
                *new = (own + weight) * (lower / (lower + weight));
            });
        }
        Ok(Self { weights, degree, ratios })
    }

    fn row(&self, m: usize) -> &[f64] {
        &self.ratios[m * self.degree..][..self.degree]
    }

    /// The largest size of subset.
    pub fn degree(&self) -> usize {
        self.degree
    }

    /// `log E_j` of all the weights, for `j = 0 … degree`.
    pub fn log_values(&self) -> Vec<f64> {
        let mut values = vec![0.0];
        for ratio in self.row(self.weights.len()) {
            values.push(values[values.len() - 1] + ratio.ln());
        }
        values
    }

    /// An increasing subset of `size ≤ degree` indices, with probability ∝ the product of its weights.
    pub fn sample(&self, size: usize, rng: &mut Stream) -> Vec<usize> {
        let mut subset = vec![0; size];
        let mut left = size;
        for (m, weight) in self.weights.iter().enumerate().rev() {
            if left > 0 && (left > m || uniform(rng) * (weight + self.row(m)[left - 1]) < *weight) {
                left -= 1;
                subset[left] = m;
            }
        }
        subset
    }

    /// Each index's probability to be in the subset, and to be out, both to relative accuracy.
    /// `sizes[j]`, for `j = 0 … degree`, is the probability that the subset has size `j`.
    pub fn marginals(&self, sizes: &[f64]) -> Vec<[f64; 2]> {
        let mut left = sizes.to_vec();
        let mut marginals = vec![[0.0; 2]; self.weights.len()];
        for (m, weight) in self.weights.iter().enumerate().rev() {
            marginals[m][1] = left[0];
            for (j, ratio) in self.row(m).iter().enumerate() {
                let share = if left[j + 1] > 1e-200 { left[j + 1] } else { 0.0 };
                let (taken, passed) =
                    (share * (weight / (weight + ratio)), share * (ratio / (weight + ratio)));
                (left[j], left[j + 1]) = (left[j] + taken, passed);
                marginals[m] = [marginals[m][0] + taken, marginals[m][1] + passed];
            }
        }
        marginals
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_weights_give_binomial_coefficients_at_any_scale() {
        for scale in [1e-200, 1.0, 1e200] {
            let table = Symmetric::new(&Task::default(), vec![scale; 6], 3).unwrap();
            for (j, (log, exact)) in table.log_values().iter().zip([1f64, 6.0, 15.0, 20.0]).enumerate() {
                assert!((log - exact.ln() - j as f64 * scale.ln()).abs() < 1e-12);
            }
            assert!(
                table
                    .marginals(&[0.0, 0.0, 1.0, 0.0])
                    .iter()
                    .all(|[inside, _]| (inside - 1.0 / 3.0).abs() < 1e-15)
            );
        }
    }
}
