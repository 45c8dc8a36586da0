//! The Cholesky factor of a Gram matrix that gains and loses points, each in `O(N²)`.

use crate::linalg::{self, Matrix, View};
use crate::simd::{axpy, dot, vectorised};

/// `L`, and the diagonal of `K⁻¹`.
#[derive(Debug)]
pub struct Factor {
    /// Each column of `L`, from its diagonal entry down.
    columns: Vec<Vec<f64>>,
    /// One over each point's squared distance to the span of the others.
    pub inverse_diagonal: Vec<f64>,
    removals: usize,
}

/// How a new point relates to the current ones, given its kernel values `k` with them.
#[derive(Debug)]
pub struct Extension {
    /// `L⁻¹ k`
    coordinates: Vec<f64>,
    /// `K⁻¹ k`
    pub coefficients: Vec<f64>,
    /// Its squared distance to their span.
    pub residual: f64,
}

impl Factor {
    /// From a lower triangular matrix.
    pub fn new(lower: View) -> Self {
        let columns = (0..lower.ncols()).map(|j| linalg::column(lower, j)[j..].to_vec()).collect();
        let inverse_diagonal = linalg::squared_norms(linalg::invert_lower(lower).as_ref());
        Self { columns, inverse_diagonal, removals: 0 }
    }

    /// `log det K`
    pub fn log_determinant(&self) -> f64 {
        self.columns.iter().map(|column| 2.0 * column[0].ln()).sum()
    }

    /// Relates a point with `κ(x, x) = own` and these kernel values to the current points.
    pub fn extension(&self, own: f64, mut coordinates: Vec<f64>) -> Extension {
        vectorised!({
            for (j, column) in self.columns.iter().enumerate() {
                let (head, tail) = coordinates.split_at_mut(j + 1);
                if head[j] != 0.0 {
                    head[j] /= column[0];
                    axpy(tail, -head[j], &column[1..]);
                }
            }
            let mut coefficients = coordinates.clone();
            for (j, column) in self.columns.iter().enumerate().rev() {
                coefficients[j] = (coefficients[j] - dot(&column[1..], &coefficients[j + 1..])) / column[0];
            }
            Extension { residual: own - dot(&coordinates, &coordinates), coordinates, coefficients }
        })
    }

    /// Appends the point, whose residual must be positive.
    pub fn push(&mut self, Extension { coordinates, coefficients, residual }: Extension) {
        self.columns.iter_mut().zip(coordinates).for_each(|(column, entry)| column.push(entry));
        self.columns.push(vec![residual.sqrt()]);
        self.inverse_diagonal.iter_mut().zip(coefficients).for_each(|(entry, c)| *entry += c * c / residual);
        self.inverse_diagonal.push(residual.recip());
    }

    /// Removes a point, and restores the triangle by Givens rotations.
    pub fn remove(&mut self, point: usize) {
        let mut unit = vec![0.0; self.columns.len()];
        unit[point] = 1.0;
        let inverse = self.extension(0.0, unit).coefficients;
        let mut cancelled = false;
        for (j, entry) in self.inverse_diagonal.iter_mut().enumerate().filter(|&(j, _)| j != point) {
            let rest = *entry - inverse[j] * (inverse[j] / inverse[point]);
            cancelled |= rest < 1e-6 * *entry;
            *entry = rest;
        }
        self.inverse_diagonal.remove(point);

        let mut spare = self.columns.remove(point);
        for (j, column) in self.columns[..point].iter_mut().enumerate() {
            column.remove(point - j);
        }
        vectorised!(for (j, column) in self.columns[point..].iter_mut().enumerate() {
            let spare = &mut spare[j + 1..];
            let length = column[0].hypot(spare[0]);
            let (cos, sin) = (column[0] / length, spare[0] / length);
            for (kept, spare) in column.iter_mut().zip(spare) {
                (*kept, *spare) = (cos.mul_add(*kept, sin * *spare), cos.mul_add(*spare, -sin * *kept));
            }
        });

        // Rotations keep the factor accurate, but the updated diagonal drifts.
        self.removals += 1;
        if cancelled || self.removals > self.columns.len().max(16) {
            let size = self.columns.len();
            let lower = Matrix::from_fn(size, size, |i, j| if i < j { 0.0 } else { self.columns[j][i - j] });
            *self = Self::new(lower.as_ref());
        }
    }
}
