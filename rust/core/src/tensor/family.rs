//! Orthonormal functions of one variable.

use faer::prelude::{Reborrow, ReborrowMut};

use crate::linalg::{Matrix, ViewMut, apply, column, column_mut};
use crate::simd::{add_product, cos_turns, multiply, vectorised, wrap};

/// A finite orthonormal family.
#[derive(Debug)]
pub enum Family {
    /// `p₀ = 1` and `b[k] p_{k+1} = (x − a[k]) p_k − b[k−1] p_{k−1}`.
    Polynomials {
        /// The diagonal of the Jacobi matrix.
        a: Vec<f64>,
        /// Its off-diagonal.
        b: Vec<f64>,
    },
    /// On `[0, 1]`: `√2 cos 2πfx` for `f > 0`, `√2 sin 2π|f|x` for `f < 0`, and 1 for `f = 0`.
    Waves(Vec<f64>),
    /// Chebyshev series between increasing breakpoints.
    Piecewise {
        /// One more breakpoint than there are pieces.
        breaks: Vec<f64>,
        /// For each piece, one row of coefficients a function.
        series: Vec<Matrix>,
    },
}

/// A recurrence is scaled down once it passes this.
const HUGE: f64 = 1e60;

impl Family {
    /// The number of functions.
    pub fn size(&self) -> usize {
        match self {
            Self::Polynomials { a, .. } => a.len() + 1,
            Self::Waves(frequencies) => frequencies.len(),
            Self::Piecewise { series, .. } => series[0].nrows(),
        }
    }

    /// Fills row `i` of `out` with the functions at `x[i]`, divided by the row's norm.
    ///
    /// Returns each norm as `(value, count)`, standing for `value · HUGE^count`: high degrees
    /// under a normal or gamma weight overflow otherwise.
    pub fn evaluate(&self, x: &[f64], mut out: ViewMut) -> Vec<(f64, u32)> {
        let mut norms = vec![(0.0, 0); x.len()];
        match self {
            Self::Polynomials { a, b } => recur(a, b, x, out.rb_mut(), &mut norms),
            Self::Waves(frequencies) => waves(frequencies, x, out.rb_mut()),
            Self::Piecewise { breaks, series } => piecewise(breaks, series, x, out.rb_mut()),
        }
        let mut scales = vec![0.0; x.len()];
        vectorised!({
            for k in 0..out.ncols() {
                add_product(&mut scales, column(out.rb(), k), column(out.rb(), k));
            }
            for (scale, norm) in scales.iter_mut().zip(&mut norms) {
                norm.0 = scale.sqrt().max(f64::MIN_POSITIVE);
                *scale = norm.0.recip();
            }
            for k in 0..out.ncols() {
                multiply(column_mut(out.rb_mut(), k), &scales);
            }
        });
        norms
    }
}

/// The logarithm of a norm from [`Family::evaluate`].
pub fn log_norm((value, count): (f64, u32)) -> f64 {
    value.ln() + f64::from(count) * HUGE.ln()
}

fn recur(a: &[f64], b: &[f64], x: &[f64], mut out: ViewMut, norms: &mut [(f64, u32)]) {
    column_mut(out.rb_mut(), 0).fill(1.0);
    vectorised!(for k in 0..a.len() {
        let (mut known, rest) = out.rb_mut().split_at_col_mut(k + 1);
        let next = column_mut(rest, 0);
        let (last, before) = (column(known.rb(), k), column(known.rb(), k.saturating_sub(1)));
        let (centre, scale, back) = (a[k], b[k].recip(), if k == 0 { 0.0 } else { b[k - 1] });
        let mut huge = false;
        for (((next, x), last), before) in next.iter_mut().zip(x).zip(last).zip(before) {
            *next = (x - centre).mul_add(*last, -back * before) * scale;
            huge |= next.abs() > HUGE;
        }
        if huge {
            for (i, next) in next.iter_mut().enumerate().filter(|(_, next)| next.abs() > HUGE) {
                *next /= HUGE;
                norms[i].1 += 1;
                // Going back, stop at the entries that an earlier scaling flushed.
                for j in (0..=k).rev() {
                    let value = known[(i, j)];
                    if value == 0.0 && j < k && known[(i, j + 1)] == 0.0 {
                        break;
                    }
                    known[(i, j)] = if value.abs() < HUGE.recip() { 0.0 } else { value / HUGE };
                }
            }
        }
    });
}

fn waves(frequencies: &[f64], x: &[f64], mut out: ViewMut) {
    vectorised!(for (k, &f) in frequencies.iter().enumerate() {
        let amplitude = if f == 0.0 { 1.0 } else { std::f64::consts::SQRT_2 };
        let phase = if f < 0.0 { 0.25 } else { 0.0 };
        for (value, x) in column_mut(out.rb_mut(), k).iter_mut().zip(x) {
            *value = amplitude * cos_turns(wrap(f * x) + phase);
        }
    });
}

fn piecewise(breaks: &[f64], series: &[Matrix], x: &[f64], mut out: ViewMut) {
    let mut chebyshev = vec![1.0; series[0].ncols()];
    for (i, &x) in x.iter().enumerate() {
        let piece = breaks.partition_point(|&edge| edge <= x).clamp(1, series.len()) - 1;
        let (low, high) = (breaks[piece], breaks[piece + 1]);
        let at = ((2.0 * x - low - high) / (high - low)).clamp(-1.0, 1.0);
        for k in 1..chebyshev.len() {
            chebyshev[k] = if k == 1 { at } else { 2.0 * at * chebyshev[k - 1] - chebyshev[k - 2] };
        }
        for (k, value) in apply(series[piece].as_ref(), &chebyshev).into_iter().enumerate() {
            out[(i, k)] = value;
        }
    }
}
