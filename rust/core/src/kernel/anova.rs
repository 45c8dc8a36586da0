//! Product kernels in which each axis has its own share of the variation.

use faer::prelude::ReborrowMut;

use super::Kernel;
use super::stationary::{FAR, Profile, Stationary, first_column};
use crate::linalg::{self, Matrix, View, ViewMut, column, column_mut, packed};
use crate::simd::{dot, exp, multiply, polynomial, vectorised};
use crate::task::tiles;
use crate::{Result, Task};

/// `∏ᵢ (1 − γᵢ + γᵢ κᵢ(xᵢ, yᵢ))`, where the `κᵢ` are the factors of a Gaussian or a product Matérn kernel.
#[derive(Debug)]
pub struct Anova {
    /// The product of the `κᵢ`.
    pub base: Stationary,
    /// The `γᵢ`.
    pub shares: Vec<f64>,
}

impl Anova {
    /// Writes `κᵢ(x, y)` for each `x` of one axis, and leaves the scaled distances and their decays.
    #[inline(always)]
    fn axis(
        &self,
        axis: usize,
        x: &[f64],
        y: f64,
        values: &mut [f64],
        distances: &mut [f64],
        decays: &mut [f64],
    ) {
        let scale = self.base.scales[axis];
        for (distance, x) in distances.iter_mut().zip(x) {
            let size = ((y - x) * scale).abs();
            *distance = if size < FAR { size } else { FAR };
        }
        if self.base.profile == Profile::Gaussian {
            for (value, distance) in values.iter_mut().zip(&*distances) {
                *value = exp(-distance * distance);
            }
            return;
        }
        for (decay, distance) in decays.iter_mut().zip(&*distances) {
            *decay = exp(-distance);
        }
        polynomial(values, &self.base.polynomial, distances);
        multiply(values, decays);
    }

    /// Column `j` holds `Σᵢ weights[i, j] ∇κ(xᵢ, yⱼ)`: in `yⱼ`, and below that in the logs of the shares.
    pub fn gradient(&self, task: &Task, x: View, y: View, weights: View) -> Result<Matrix> {
        let x = packed(x.transpose());
        let mut gradient = Matrix::zeros(2 * y.nrows(), y.ncols());
        linalg::for_column_tiles(task, gradient.as_mut(), 64, |start, mut tile| {
            let mut scratch = Matrix::zeros(x.nrows(), 3 * y.nrows() + 3);
            vectorised!(for j in 0..tile.ncols() {
                let out = column_mut(tile.rb_mut(), j);
                self.gradient_at(
                    x.as_ref(),
                    column(y, start + j),
                    column(weights, start + j),
                    scratch.as_mut(),
                    out,
                );
            });
            Ok(())
        })?;
        Ok(gradient)
    }

    /// Each axis's slopes times the factors before it, on the way up, and after it, on the way down.
    #[inline(always)]
    fn gradient_at(&self, x: View, y: &[f64], weights: &[f64], scratch: ViewMut, out: &mut [f64]) {
        let dim = y.len();
        let (running, rest) = first_column(scratch);
        let (distances, rest) = first_column(rest);
        let (decays, rest) = first_column(rest);
        let (mut factors, rest) = rest.split_at_col_mut(dim);
        let (mut slopes, mut growths) = rest.split_at_col_mut(dim);
        running.copy_from_slice(weights);
        for (axis, &share) in self.shares.iter().enumerate() {
            let factor = column_mut(factors.rb_mut(), axis);
            let slope = column_mut(slopes.rb_mut(), axis);
            let growth = column_mut(growths.rb_mut(), axis);
            self.axis(axis, column(x, axis), y[axis], factor, distances, decays);
            if self.base.profile == Profile::Gaussian {
                for ((slope, value), distance) in slope.iter_mut().zip(&*factor).zip(&*distances) {
                    *slope = -2.0 * distance * value;
                }
            } else {
                polynomial(slope, &self.base.slope, distances);
                multiply(slope, decays);
            }
            let rate = share * self.base.scales[axis];
            for ((slope, x), before) in slope.iter_mut().zip(column(x, axis)).zip(&*running) {
                let side = f64::from(y[axis] > *x) - f64::from(y[axis] < *x);
                *slope *= side * rate * before;
            }
            for ((factor, growth), running) in factor.iter_mut().zip(growth).zip(running.iter_mut()) {
                let change = share * (*factor - 1.0);
                *factor = 1.0 + change;
                *growth = change * *running;
                *running *= *factor;
            }
        }
        running.fill(1.0);
        for axis in (0..dim).rev() {
            out[axis] = dot(running, column_mut(slopes.rb_mut(), axis));
            out[dim + axis] = dot(running, column_mut(growths.rb_mut(), axis));
            multiply(running, column_mut(factors.rb_mut(), axis));
        }
    }
}

impl Kernel for Anova {
    fn fill(&self, x: View, y: View, mut out: ViewMut) -> Result<()> {
        for rows in tiles(x.ncols(), 512) {
            let x = packed(x.subcols(rows.start, rows.len()).transpose());
            let mut out = out.rb_mut().subrows_mut(rows.start, rows.len());
            let [mut values, mut distances, mut decays] = [(); 3].map(|()| vec![0.0; rows.len()]);
            vectorised!(for j in 0..y.ncols() {
                let out = column_mut(out.rb_mut(), j);
                out.fill(1.0);
                for (axis, (&y, share)) in column(y, j).iter().zip(&self.shares).enumerate() {
                    self.axis(axis, x.col_as_slice(axis), y, &mut values, &mut distances, &mut decays);
                    for (out, value) in out.iter_mut().zip(&values) {
                        *out *= share.mul_add(value - 1.0, 1.0);
                    }
                }
            });
        }
        Ok(())
    }

    fn diagonal(&self, x: View) -> Result<Vec<f64>> {
        Ok(vec![1.0; x.ncols()])
    }
}
