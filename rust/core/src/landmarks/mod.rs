//! Landmarks: a few points whose kernel functions nearly span those of all the others.
//!
//! Columns of a matrix are the case of the linear kernel.

mod exchange;
mod greedy;
mod pivots;

use faer::prelude::ReborrowMut;

use crate::kernel::{Kernel, fill_tiled};
use crate::linalg::{self, Matrix, View};
use crate::task::tiles;
use crate::{Result, Task};
pub use exchange::Pool;
pub use greedy::Greedy;
pub use pivots::{Pivots, random_pivots};

/// A residual below this share of `κ(x, x)` is rounding error.
pub const RANK_TOLERANCE: f64 = 2e-14;

/// The Nyström features `L⁻¹ κ(landmarks, x)`.
pub struct Nystrom<'a> {
    /// The kernel.
    pub kernel: &'a dyn Kernel,
    /// The landmarks.
    pub landmarks: View<'a>,
    /// `L`, lower triangular: usually the Cholesky factor of the landmarks' Gram matrix.
    pub factor: View<'a>,
}

impl Nystrom<'_> {
    /// The features of some points, one a row.
    pub fn features(&self, points: View) -> Result<Matrix> {
        if self.landmarks.ncols() == 0 {
            return Ok(Matrix::zeros(points.ncols(), 0));
        }
        // Solving with the points along the columns' length keeps the vector lanes full.
        let mut features = self.kernel.gram(points, self.landmarks)?;
        linalg::solve_lower(self.factor, features.as_mut().transpose_mut());
        Ok(features)
    }

    fn tile(&self) -> usize {
        (65_536 / self.landmarks.ncols().max(1)).clamp(192, 2048).next_multiple_of(12)
    }

    /// The squared norm of each point's features.
    pub fn squared_norms(&self, points: View) -> Result<Vec<f64>> {
        let features = self.features(points)?;
        let mut norms = vec![0.0; points.ncols()];
        crate::simd::vectorised!(for k in 0..features.ncols() {
            crate::simd::add_product(&mut norms, features.col_as_slice(k), features.col_as_slice(k));
        });
        Ok(norms)
    }

    /// The same, in parallel. Advances the task by one for each point.
    pub fn explained(&self, task: &Task, points: View) -> Result<Vec<f64>> {
        let norms = task.map(tiles(points.ncols(), self.tile()), |tile| {
            let norms = self.squared_norms(points.subcols(tile.start, tile.len()))?;
            task.advance(tile.len());
            Ok(norms)
        })?;
        Ok(norms.concat())
    }

    /// The sum over the points of their features' outer products. Advances the task likewise.
    pub fn scatter(&self, task: &Task, points: View) -> Result<Matrix> {
        let size = self.landmarks.ncols();
        let parts = task.map(tiles(points.ncols(), points.ncols().div_ceil(8)), |part| {
            let mut sum = Matrix::zeros(size, size);
            for tile in tiles(part.len(), self.tile()) {
                task.check()?;
                let features = self.features(points.subcols(part.start + tile.start, tile.len()))?;
                linalg::add_product(sum.as_mut(), 1.0, features.transpose(), features.as_ref());
                task.advance(tile.len());
            }
            Ok(sum)
        })?;
        Ok(parts.into_iter().fold(Matrix::zeros(size, size), |sum, part| sum + part))
    }

    /// `κ(x, y)` less its Nyström approximation.
    fn residual(&self, task: &Task, x: View, y: View) -> Result<Matrix> {
        let mut out = Matrix::zeros(x.ncols(), y.ncols());
        fill_tiled(task, self.kernel, x, y, out.as_mut())?;
        if self.landmarks.ncols() > 0 {
            let left = self.features(x)?;
            linalg::for_column_tiles(task, out.as_mut(), 192, |start, mut tile| {
                let right = self.features(y.subcols(start, tile.ncols()))?;
                linalg::add_product(tile.rb_mut(), -1.0, left.as_ref(), right.transpose());
                Ok(())
            })?;
        }
        Ok(out)
    }
}
