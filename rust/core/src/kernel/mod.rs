//! Positive semi-definite kernels, evaluated on blocks of points.

use crate::Result;
use crate::linalg::{Matrix, View, ViewMut, set_product, squared_norms};
use crate::task::tiles;

/// A kernel on points that are the columns of column-major matrices.
pub trait Kernel: Sync {
    /// Sets `out[i, j]` to `κ(xᵢ, yⱼ)`; `out` is column-major.
    fn fill(&self, x: View, y: View, out: ViewMut) -> Result<()>;

    /// `κ(xᵢ, xᵢ)` for each point.
    fn diagonal(&self, x: View) -> Result<Vec<f64>> {
        let mut diagonal = Vec::with_capacity(x.ncols());
        for tile in tiles(x.ncols(), 64) {
            let points = x.subcols(tile.start, tile.len());
            let gram = self.gram(points, points)?;
            diagonal.extend((0..tile.len()).map(|i| gram[(i, i)]));
        }
        Ok(diagonal)
    }

    /// The matrix of `κ(xᵢ, yⱼ)`.
    fn gram(&self, x: View, y: View) -> Result<Matrix> {
        let mut out = Matrix::zeros(x.ncols(), y.ncols());
        self.fill(x, y, out.as_mut())?;
        Ok(out)
    }
}

/// The inner product `x · y`.
#[derive(Debug)]
pub struct Linear;

impl Kernel for Linear {
    fn fill(&self, x: View, y: View, out: ViewMut) -> Result<()> {
        set_product(out, x.transpose(), y);
        Ok(())
    }

    fn diagonal(&self, x: View) -> Result<Vec<f64>> {
        Ok(squared_norms(x))
    }
}
