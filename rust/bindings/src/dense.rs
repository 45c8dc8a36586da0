//! Cholesky factorisations for the inner loops of fits and searches, where BLAS threads would
//! fight ours and make results depend on their number.

use numpy::IntoPyArray;
use pyo3::prelude::*;
use volsamp_core::dense;
use volsamp_core::linalg::{self, Matrix};

use crate::convert::{In2, Out1, Out2, columns, filled, rows};
use crate::runtime::Work;

fn cubic(size: usize) -> Work {
    Work { label: "factorising", total: 0, flops: (size as f64).powi(3) / 3.0 }
}

/// The factor of a positive definite matrix.
#[pyclass(frozen, module = "volsamp._core")]
pub struct Cholesky(Matrix);

impl Cholesky {
    fn inverse_factor(&self, task: &volsamp_core::Task) -> volsamp_core::Result<Matrix> {
        let mut inverse = Matrix::zeros(self.0.nrows(), self.0.nrows());
        dense::invert_factor(task, self.0.as_ref(), inverse.as_mut()).map(|()| inverse)
    }
}

#[pymethods]
impl Cholesky {
    /// Factorises `matrix + nugget · I`; None unless that is positive definite.
    #[staticmethod]
    fn of(py: Python, matrix: In2, nugget: f64) -> PyResult<Option<Self>> {
        let matrix = columns(&matrix)?;
        let work = if matrix.nrows() > 768 { cubic(matrix.nrows()) } else { cubic(0) };
        work.run(py, |job| {
            // Column by column, since touching gigabytes of fresh memory takes a second.
            let mut factor = Matrix::with_capacity(matrix.nrows(), matrix.ncols());
            for j in 0..matrix.ncols() {
                job.task.check()?;
                let column = linalg::column(matrix, j);
                factor.resize_with(column.len(), j + 1, |i, _| column[i]);
                factor[(j, j)] += nugget;
            }
            Ok(dense::cholesky(job.task, factor.as_mut())?.then_some(Self(factor)))
        })
    }

    fn log_determinant(&self) -> f64 {
        self.0.diagonal().column_vector().iter().map(|pivot| 2.0 * pivot.ln()).sum()
    }

    /// The lower triangular factor.
    fn lower<'py>(&self, py: Python<'py>) -> Out2<'py> {
        rows(py, self.0.transpose())
    }

    /// The inverse applied to each row.
    fn solve<'py>(&self, py: Python<'py>, vectors: In2) -> PyResult<Out2<'py>> {
        let mut solved = linalg::packed(columns(&vectors)?);
        py.detach(|| linalg::solve_factored(self.0.as_ref(), solved.as_mut()));
        Ok(rows(py, solved.as_ref()))
    }

    fn inverse_diagonal<'py>(&self, py: Python<'py>) -> PyResult<Out1<'py>> {
        let inverse = cubic(self.0.nrows()).run(py, |job| self.inverse_factor(job.task))?;
        Ok(linalg::squared_norms(inverse.as_ref()).into_pyarray(py))
    }

    fn inverse<'py>(&self, py: Python<'py>) -> PyResult<Out2<'py>> {
        let (inverse, ()) = filled(py, self.0.shape(), |out| {
            cubic(self.0.nrows())
                .run(py, |job| dense::triangular_gram(job.task, self.inverse_factor(job.task)?.as_ref(), out))
        })?;
        Ok(inverse)
    }
}
