//! Kernels of the difference of two points, and their gradients.

use faer::prelude::ReborrowMut;

use super::Kernel;
use crate::linalg::{self, Matrix, View, ViewMut, column, column_mut, packed};
use crate::simd::{dot, exp, multiply, polynomial, vectorised, wrap};
use crate::task::tiles;
use crate::{Result, Task};

/// A kernel's formula in the scaled difference `δ`, given a polynomial `p`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Profile {
    /// `exp(−‖δ‖²)`
    Gaussian,
    /// `p(‖δ‖) exp(−‖δ‖)`
    Matern,
    /// `∏ p(|δᵢ|) exp(−|δᵢ|)`
    ProductMatern,
    /// `∏ p(vᵢ²)`, where `v` is the fractional part of `δ`, less a half.
    Periodic,
}

/// A kernel of `δ = scales ∘ (x − y)`.
#[derive(Clone, Debug)]
pub struct Stationary {
    pub(super) profile: Profile,
    pub(super) scales: Vec<f64>,
    pub(super) polynomial: Vec<f64>,
    /// `p′` for the periodic profile, and `p′ − p` for the others.
    pub(super) slope: Vec<f64>,
}

/// Differences are capped here, where every profile is zero, so that no power overflows.
pub(super) const FAR: f64 = 400.0;

impl Stationary {
    /// One scale for each axis, and the coefficients of `p` from the constant up.
    pub fn new(profile: Profile, scales: Vec<f64>, polynomial: Vec<f64>) -> Self {
        let decay = f64::from(profile != Profile::Periodic);
        let next = |k: usize| polynomial.get(k + 1).map_or(0.0, |c| c * (k + 1) as f64);
        let slope = polynomial.iter().enumerate().map(|(k, c)| next(k) - decay * c).collect();
        Self { profile, scales, polynomial, slope }
    }

    fn is_radial(&self) -> bool {
        matches!(self.profile, Profile::Gaussian | Profile::Matern)
    }

    /// Squared distances from `y` to the rows of `x`.
    #[inline(always)]
    fn distances(&self, x: View, y: &[f64], out: &mut [f64]) {
        out.fill(0.0);
        for (axis, (&y, &scale)) in y.iter().zip(&self.scales).enumerate() {
            for (out, x) in out.iter_mut().zip(column(x, axis)) {
                let delta = (y - x) * scale;
                *out = delta.mul_add(delta, *out);
            }
        }
    }

    /// Squared distances between columns, by one matrix product. Where that cancels, they are
    /// summed directly.
    fn distances_by_product(&self, x: View, y: View, mut out: ViewMut) {
        let centre = column(y, 0);
        let centred = |points: View| {
            let mut scaled = packed(points);
            vectorised!(for j in 0..scaled.ncols() {
                for ((value, centre), scale) in
                    scaled.col_as_slice_mut(j).iter_mut().zip(centre).zip(&self.scales)
                {
                    *value = (*value - centre) * scale;
                }
            });
            (linalg::squared_norms(scaled.as_ref()), scaled)
        };
        let ((x_norms, left), (y_norms, right)) = (centred(x), centred(y));
        linalg::set_product(out.rb_mut(), left.transpose(), right.as_ref());
        vectorised!(for (j, y_norm) in y_norms.iter().enumerate() {
            let out = column_mut(out.rb_mut(), j);
            let mut sound = true;
            for (out, x_norm) in out.iter_mut().zip(&x_norms) {
                *out = out.mul_add(-2.0, x_norm + y_norm);
                sound &= *out > 0.05 * y_norm && *out < f64::INFINITY;
            }
            if !sound {
                for (i, out) in out
                    .iter_mut()
                    .enumerate()
                    .filter(|(_, out)| !(0.05 * y_norm..f64::INFINITY).contains(*out))
                {
                    let pairs = column(x, i).iter().zip(column(y, j)).zip(&self.scales);
                    *out = pairs.map(|((x, y), scale)| ((x - y) * scale).powi(2)).sum();
                }
            }
        });
    }

    /// Turns squared distances into `p(r) exp(−r)`, or the Gaussian's values; leaves `r` in `radii`.
    #[inline(always)]
    fn radial(&self, p: &[f64], values: &mut [f64], radii: &mut [f64]) {
        if self.profile == Profile::Gaussian {
            for value in values {
                *value = exp(-*value);
            }
            return;
        }
        for (radius, square) in radii.iter_mut().zip(&*values) {
            *radius = if *square < FAR * FAR { square.sqrt() } else { FAR };
        }
        polynomial(values, p, radii);
        for (value, radius) in values.iter_mut().zip(&*radii) {
            *value *= exp(-radius);
        }
    }

    /// The argument of `p` along one axis of a product profile.
    #[inline(always)]
    fn arguments(&self, x: &[f64], y: f64, scale: f64, out: &mut [f64]) {
        if self.profile == Profile::Periodic {
            for (out, x) in out.iter_mut().zip(x) {
                *out = (wrap(y - x).abs() - 0.5).powi(2);
            }
        } else {
            for (out, x) in out.iter_mut().zip(x) {
                let distance = ((y - x) * scale).abs();
                *out = if distance < FAR { distance } else { FAR };
            }
        }
    }

    /// Multiplies by the exponential factor of a product profile, given the sum of its arguments.
    #[inline(always)]
    fn decay(&self, values: &mut [f64], sums: &[f64]) {
        if self.profile == Profile::ProductMatern {
            for (value, sum) in values.iter_mut().zip(sums) {
                let factor = exp(-sum);
                *value = if factor > 0.0 { *value * factor } else { 0.0 };
            }
        }
    }

    /// Column `j` is `Σᵢ weights[i, j] ∇κ(xᵢ, ·)` at `yⱼ`. A cusp at `xᵢ = yⱼ` counts as flat.
    pub fn gradient(&self, task: &Task, x: View, y: View, weights: View) -> Result<Matrix> {
        let (x, count) = (packed(x.transpose()), x.ncols());
        let mut gradient = Matrix::zeros(y.nrows(), y.ncols());
        linalg::for_column_tiles(task, gradient.as_mut(), 64, |start, mut tile| {
            let mut scratch = Matrix::zeros(count, 2 * y.nrows() + 3);
            vectorised!(for j in 0..tile.ncols() {
                let (y, weights, out) =
                    (column(y, start + j), column(weights, start + j), column_mut(tile.rb_mut(), j));
                if self.is_radial() {
                    self.radial_gradient(x.as_ref(), y, weights, scratch.as_mut(), out);
                } else {
                    self.product_gradient(x.as_ref(), y, weights, scratch.as_mut(), out);
                }
            });
            Ok(())
        })?;
        Ok(gradient)
    }

    #[inline(always)]
    fn radial_gradient(&self, x: View, y: &[f64], weights: &[f64], scratch: ViewMut, out: &mut [f64]) {
        let (slopes, rest) = first_column(scratch);
        let spare = first_column(rest).0;
        self.distances(x, y, slopes);
        self.radial(&self.slope, slopes, spare);
        let gaussian = self.profile == Profile::Gaussian;
        for ((slope, radius), weight) in slopes.iter_mut().zip(&*spare).zip(weights) {
            *slope *= weight
                * if gaussian {
                    -2.0
                } else if *radius > 0.0 {
                    radius.recip()
                } else {
                    0.0
                };
        }
        for (axis, (out, scale)) in out.iter_mut().zip(&self.scales).enumerate() {
            for (delta, x) in spare.iter_mut().zip(column(x, axis)) {
                *delta = (y[axis] - x) * scale;
            }
            *out = dot(slopes, spare) * scale;
        }
    }

    /// Each axis's slope times the factors before it, on the way up, and after it, on the way down.
    #[inline(always)]
    fn product_gradient(&self, x: View, y: &[f64], weights: &[f64], scratch: ViewMut, out: &mut [f64]) {
        let (running, rest) = first_column(scratch);
        let (arguments, rest) = first_column(rest);
        let (sums, rest) = first_column(rest);
        let (mut factors, mut slopes) = rest.split_at_col_mut(y.len());
        running.fill(1.0);
        sums.fill(0.0);
        for (axis, (&y, &scale)) in y.iter().zip(&self.scales).enumerate() {
            let (factor, slope) = (column_mut(factors.rb_mut(), axis), column_mut(slopes.rb_mut(), axis));
            self.arguments(column(x, axis), y, scale, arguments);
            polynomial(factor, &self.polynomial, arguments);
            polynomial(slope, &self.slope, arguments);
            let periodic = self.profile == Profile::Periodic;
            for (slope, x) in slope.iter_mut().zip(column(x, axis)) {
                let delta = if periodic { wrap(y - x) } else { y - x };
                let size = if periodic { 2.0 * delta.abs() - 1.0 } else { scale };
                *slope *= if delta > 0.0 {
                    size
                } else if delta < 0.0 {
                    -size
                } else {
                    0.0
                };
            }
            multiply(slope, running);
            multiply(running, factor);
            crate::simd::axpy(sums, 1.0, arguments);
        }
        running.copy_from_slice(weights);
        self.decay(running, sums);
        for (axis, out) in out.iter_mut().enumerate().rev() {
            *out = dot(running, column_mut(slopes.rb_mut(), axis));
            multiply(running, column_mut(factors.rb_mut(), axis));
        }
    }
}

#[inline(always)]
pub(super) fn first_column(a: ViewMut<'_>) -> (&mut [f64], ViewMut<'_>) {
    let (first, rest) = a.split_at_col_mut(1);
    (column_mut(first, 0), rest)
}

impl Kernel for Stationary {
    fn fill(&self, x: View, y: View, mut out: ViewMut) -> Result<()> {
        let by_product = self.is_radial() && x.nrows() >= 8 && y.ncols() >= 8;
        for rows in tiles(x.ncols(), 512) {
            let (x, mut out) =
                (x.subcols(rows.start, rows.len()), out.rb_mut().subrows_mut(rows.start, rows.len()));
            if by_product {
                self.distances_by_product(x, y, out.rb_mut());
            }
            let x = packed(x.subcols(0, if by_product { 0 } else { rows.len() }).transpose());
            let [mut arguments, mut factor, mut sums] = [(); 3].map(|()| vec![0.0; rows.len()]);
            vectorised!(for j in 0..y.ncols() {
                let (y, out) = (column(y, j), column_mut(out.rb_mut(), j));
                if self.is_radial() {
                    if !by_product {
                        self.distances(x.as_ref(), y, out);
                    }
                    self.radial(&self.polynomial, out, &mut arguments);
                    continue;
                }
                out.fill(1.0);
                sums.fill(0.0);
                for (axis, (&y, &scale)) in y.iter().zip(&self.scales).enumerate() {
                    self.arguments(x.col_as_slice(axis), y, scale, &mut arguments);
                    polynomial(&mut factor, &self.polynomial, &arguments);
                    multiply(out, &factor);
                    crate::simd::axpy(&mut sums, 1.0, &arguments);
                }
                self.decay(out, &sums);
            });
        }
        Ok(())
    }

    fn diagonal(&self, x: View) -> Result<Vec<f64>> {
        let origin = Matrix::zeros(x.nrows(), 1);
        Ok(vec![self.gram(origin.as_ref(), origin.as_ref())?[(0, 0)]; x.ncols()])
    }
}
