//! Finite DPPs: exact draws from a spectrum, and the up-down chain.

use numpy::{IntoPyArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use volsamp_core::finite::{self, Span};
use volsamp_core::random::{stream, uniform};
use volsamp_core::up_down::Chain;

use crate::convert::{In1, In2, Out1, columns, signed};
use crate::kernel::{Given, cost};
use crate::projection::drawing;
use crate::runtime::Work;

/// Elementary symmetric polynomials of positive weights.
#[pyclass(frozen, module = "volsamp._core")]
pub struct Symmetric(finite::Symmetric);

impl Symmetric {
    fn checked(&self, size: usize) -> PyResult<usize> {
        if size > self.0.degree() {
            Err(PyValueError::new_err("the size exceeds the table"))
        } else {
            Ok(size)
        }
    }
}

#[pymethods]
impl Symmetric {
    #[new]
    fn new(py: Python, weights: In1, degree: usize) -> PyResult<Self> {
        let weights = weights.as_array().to_vec();
        let work = Work { label: "spectrum", total: 0, flops: weights.len() as f64 * degree as f64 };
        work.run(py, |job| finite::Symmetric::new(job.task, weights, degree)).map(Self)
    }

    fn log_values<'py>(&self, py: Python<'py>) -> Out1<'py> {
        self.0.log_values().into_pyarray(py)
    }

    fn sample<'py>(&self, py: Python<'py>, size: usize, seed: u64) -> PyResult<Out1<'py, i64>> {
        Ok(signed(py, &self.0.sample(self.checked(size)?, &mut stream(seed))))
    }

    fn marginals<'py>(&self, py: Python<'py>, mut sizes: Vec<f64>) -> (Out1<'py>, Out1<'py>) {
        sizes.resize(self.0.degree() + 1, 0.0);
        let (inside, outside): (Vec<_>, Vec<_>) =
            py.detach(|| self.0.marginals(&sizes)).iter().map(|m| (m[0], m[1])).unzip();
        (inside.into_pyarray(py), outside.into_pyarray(py))
    }
}

/// How each draw chooses among the eigenvectors after the sure ones.
#[derive(FromPyObject)]
enum Choice<'py> {
    /// Each with its own probability.
    Independent(In1<'py>),
    /// A subset whose size is given for each draw.
    Sized(PyRef<'py, Symmetric>, Vec<usize>),
}

/// Exact draws from one set of eigenvectors.
#[pyclass(frozen, module = "volsamp._core")]
pub struct Spectral(finite::Tables);

#[pymethods]
impl Spectral {
    #[new]
    fn new(rank: usize) -> Self {
        Self(finite::Tables::new(rank))
    }

    /// The draws end to end, and the size of each.
    fn sample<'py>(
        &self,
        py: Python<'py>,
        basis: In2,
        sure: usize,
        choice: Choice,
        seeds: In1<u64>,
    ) -> PyResult<(Out1<'py, i64>, Out1<'py, i64>)> {
        let (basis, seeds) = (columns(&basis)?, seeds.as_slice()?);
        let (chances, table, sizes) = match &choice {
            Choice::Independent(chances) => (chances.as_slice()?, None, &[][..]),
            Choice::Sized(table, sizes) => (&[][..], Some(&table.0), &sizes[..]),
        };
        let typical = sure + chances.iter().sum::<f64>().ceil() as usize + sizes.iter().max().unwrap_or(&0);
        let draws = drawing(typical, seeds.len()).run(py, |job| {
            job.task.map(seeds.iter().enumerate(), |(number, &seed)| {
                let rng = &mut stream(seed);
                let others = match table {
                    Some(table) => table.sample(sizes[number], rng),
                    None => (0..chances.len()).filter(|&k| uniform(rng) < chances[k]).collect(),
                };
                let chosen = (0..sure).chain(others.iter().map(|k| sure + k)).collect();
                Span { basis, tables: &self.0, chosen }.sample(job.task, rng)
            })
        })?;
        Ok((signed(py, &draws.concat()), signed(py, &draws.iter().map(Vec::len).collect::<Vec<_>>())))
    }
}

/// Runs one chain for each seed. `points` and `weights` hold the chains' streams end to end, and
/// `layout` is `(fixed, pool, size, resize)`. Returns each chain's members and trace.
#[pyfunction]
pub fn up_down<'py>(
    py: Python<'py>,
    kernel: Given,
    points: In2,
    weights: In1,
    layout: (usize, usize, usize, bool),
    seeds: In1<u64>,
) -> PyResult<Vec<(Out1<'py, i64>, Out1<'py>)>> {
    let (fixed, pool, size, resize) = layout;
    let length = points.shape()[0] / seeds.len().max(1);
    let (kernel, points, weights, seeds) =
        (kernel.detach(py)?, columns(&points)?, weights.as_slice()?, seeds.as_slice()?);
    let total = (length - pool) * seeds.len();
    let work = Work { label: "sampling", total, flops: cost(points.nrows() + size, size + 16, total) };
    let runs = kernel.run(py, work, |job, kernel| {
        job.task.map(seeds.iter().enumerate(), |(number, &seed)| {
            let (points, weights) =
                (points.subcols(number * length, length), &weights[number * length..][..length]);
            Chain { kernel, points, weights, fixed, pool, size, resize }.run(job.task, &mut stream(seed))
        })
    })?;
    Ok(runs.into_iter().map(|run| (signed(py, &run.members), run.trace.into_pyarray(py))).collect())
}
