//! The best weights on a working set of points, which sum to one.

use super::information::{Criterion, Factored};
use crate::linalg::{self, Matrix, View, add_lower_gram, product};
use crate::{Result, Task, dense, invalid};

/// A working set with its weights.
pub struct Weighted<'a> {
    pub criterion: &'a Criterion<'a>,
    pub features: Matrix,
    pub weights: Vec<f64>,
    /// The flops that may still be spent.
    pub budget: f64,
}

/// The criterion's slope toward each point, relative to its slope toward `M` itself.
///
/// With `C` the last form, that is `xᵀ C x / tr(C M)`.
pub fn slopes(task: &Task, factored: &Factored, features: View) -> Result<Vec<f64>> {
    let root = factored.roots.last().expect("there is a form");
    let scale = scale(factored);
    let parts = task.map(crate::task::tiles(features.ncols(), 512), |tile| {
        let mapped = product(root.as_ref(), features.subcols(tile.start, tile.len()));
        Ok(linalg::squared_norms(mapped.as_ref()).into_iter().map(|norm| norm * scale).collect::<Vec<_>>())
    })?;
    Ok(parts.concat())
}

/// `1 / tr(C M)`
fn scale(factored: &Factored) -> f64 {
    if factored.roots.len() == 1 { 1.0 / factored.roots[0].nrows() as f64 } else { factored.value.exp() }
}

pub fn largest(values: &[f64]) -> f64 {
    values.iter().copied().fold(0.0, f64::max)
}

impl Weighted<'_> {
    pub fn factor(&mut self) -> Result<Factored> {
        let (terms, size) = self.features.shape();
        let mut rows = self.features.clone();
        for (j, root) in self.weights.iter().map(|weight| weight.sqrt()).enumerate() {
            rows.col_as_slice_mut(j).iter_mut().for_each(|entry| *entry *= root);
        }
        self.budget -= (4 * terms * (terms + 20) * (size + terms)) as f64;
        self.criterion
            .factor(rows.as_ref())
            .ok_or_else(|| invalid("the model is numerically singular on this space"))
    }

    /// The mean slope under the weights.
    pub fn mean(&self, slopes: &[f64]) -> f64 {
        self.weights.iter().zip(slopes).map(|(weight, slope)| weight * slope).sum()
    }

    fn normalise(&mut self) {
        let total: f64 = self.weights.iter().sum();
        self.weights.iter_mut().for_each(|weight| *weight /= total);
    }

    /// Improves the weights until no slope exceeds their mean by `tolerance`.
    pub fn solve(&mut self, task: &Task, tolerance: f64) -> Result<()> {
        self.normalise();
        let (terms, size) = self.features.shape();
        let cheap = size < 6 * terms + 150;
        if !cheap {
            self.multiply(task, tolerance)?;
        }
        if cheap || (tolerance < 5e-4 && size <= 8000 && 10.0 * (size as f64).powi(3) < self.budget) {
            self.newton(task, tolerance)?;
        }
        Ok(())
    }

    /// The multiplicative algorithm (Silvey, Titterington and Torsney 1978): cheap, but slow to finish.
    fn multiply(&mut self, task: &Task, tolerance: f64) -> Result<()> {
        for _ in 0..40 {
            let slopes = slopes(task, &self.factor()?, self.features.as_ref())?;
            let mean = self.mean(&slopes);
            if largest(&slopes) <= mean + tolerance || self.budget < 0.0 {
                break;
            }
            let power = if self.criterion.trace.is_some() { 0.9 } else { 1.8 };
            let factors = slopes.iter().map(|slope| (slope / mean).min(2.0).powf(power));
            self.weights
                .iter_mut()
                .zip(factors)
                .for_each(|(weight, factor)| *weight = (*weight * factor).max(1e-12));
            self.normalise();
        }
        Ok(())
    }

    /// A primal-dual interior point method, whose `prices` belong to the bounds `w ≥ 0`.
    fn newton(&mut self, task: &Task, tolerance: f64) -> Result<()> {
        let size = self.weights.len();
        let (mut prices, mut centring) = (Vec::new(), 0.3);
        self.weights.iter_mut().for_each(|weight| *weight += 0.02 / size as f64);
        self.normalise();
        for _ in 0..60 {
            let factored = self.factor()?;
            let slopes = slopes(task, &factored, self.features.as_ref())?;
            let (top, mean) = (largest(&slopes), self.mean(&slopes));
            let gap = top - mean;
            if gap <= tolerance {
                break;
            }
            if prices.is_empty() {
                prices = slopes.iter().map(|slope| top - slope + gap / 2.0).collect();
            }
            let barrier = centring * self.mean(&prices).max(tolerance / 3.0) / size as f64;
            let mut system = self.curvature(task, &factored)?;
            (0..size)
                .for_each(|i| system[(i, i)] = system[(i, i)] * (1.0 + 1e-13) + prices[i] / self.weights[i]);
            if !dense::cholesky(task, system.as_mut())? {
                break;
            }
            self.budget -= (size * size * (size / 3 + 4 * self.features.nrows() + 100)) as f64;
            let mut sides =
                Matrix::from_fn(size, 2, |i, k| [slopes[i] - mean + barrier / self.weights[i], 1.0][k]);
            linalg::solve_factored(system.as_ref(), sides.as_mut());
            let level = sides.col(0).sum() / sides.col(1).sum();
            let step: Vec<f64> = (0..size).map(|i| sides[(i, 0)] - level * sides[(i, 1)]).collect();
            let price_step: Vec<f64> =
                (0..size).map(|i| (barrier - prices[i] * step[i]) / self.weights[i] - prices[i]).collect();
            // Far from the optimum the criterion is not quadratic, and no weight may collapse at once.
            let share = if gap > 0.1 { 0.9 } else { 0.995 };
            let length =
                advance(&mut self.weights, &step, share).min(advance(&mut prices, &price_step, share));
            centring = ((1.0 - length).powi(2)).clamp(0.03, 0.5);
            self.normalise();
        }
        Ok(())
    }

    /// The lower triangle of minus the Hessian in the weights, on the scale of the slopes.
    fn curvature(&self, task: &Task, factored: &Factored) -> Result<Matrix> {
        let size = self.weights.len();
        let mut grams = Vec::new();
        for root in &factored.roots {
            let mut gram = Matrix::zeros(size, size);
            add_lower_gram(
                task,
                gram.as_mut(),
                1.0,
                product(root.as_ref(), self.features.as_ref()).as_ref(),
            )?;
            grams.push(gram);
        }
        let (scale, mut result) =
            (scale(factored) * grams.len() as f64, grams.pop().expect("there is a form"));
        for j in 0..size {
            let own = &mut result.col_as_slice_mut(j)[j..];
            match grams.first() {
                Some(other) => {
                    own.iter_mut().zip(&other.col_as_slice(j)[j..]).for_each(|(a, b)| *a *= scale * b)
                }
                None => own.iter_mut().for_each(|a| *a = scale * a.powi(2)),
            }
        }
        Ok(result)
    }
}

/// Takes the step, or `share` of the part of it that keeps every value positive. Returns the length.
fn advance(values: &mut [f64], step: &[f64], share: f64) -> f64 {
    let steepest = values.iter().zip(step).map(|(value, step)| -step / value).fold(0.0, f64::max);
    let length = (share / steepest).min(1.0);
    values.iter_mut().zip(step).for_each(|(value, step)| *value += length * step);
    length
}
