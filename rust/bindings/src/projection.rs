//! Continuous projection DPPs.

use std::sync::Arc;

use numpy::{IntoPyArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use volsamp_core::Result;
use volsamp_core::chain_rule::{self, Proposals, Source};
use volsamp_core::linalg::{View, packed};
use volsamp_core::random::{Stream, index, stream};
use volsamp_core::tensor::{self, Family, ORDER, PanelDensity};
use volsamp_core::tridiagonal::{Ensemble, eigenvalues};

use crate::convert::{In1, In2, In3, Out1, Out2, columns, filled, indices, rows};
use crate::runtime::{Job, Work, value_error};

/// The functions of one coordinate.
#[pyclass(frozen, module = "volsamp._core")]
pub struct Axis(Arc<tensor::Axis>);

impl Axis {
    fn tabulated(family: Family, cuts: Vec<usize>, edges: In2, squares: In3) -> PyResult<Self> {
        let edges = edges.as_slice()?.as_chunks::<2>().0;
        let squares = squares.as_slice()?.as_chunks::<ORDER>().0.chunks(edges.len().max(1));
        let squares = squares.map(|series| PanelDensity::new(edges, series)).collect::<Result<_>>();
        Ok(Self(Arc::new(tensor::Axis { family, cuts, squares: squares.map_err(value_error)? })))
    }
}

#[pymethods]
impl Axis {
    #[staticmethod]
    fn polynomials(a: Vec<f64>, b: Vec<f64>, cuts: Vec<usize>, edges: In2, squares: In3) -> PyResult<Self> {
        Self::tabulated(Family::Polynomials { a, b }, cuts, edges, squares)
    }

    #[staticmethod]
    fn piecewise(
        breaks: Vec<f64>,
        series: Vec<In2>,
        cuts: Vec<usize>,
        edges: In2,
        squares: In3,
    ) -> PyResult<Self> {
        let series = series.iter().map(|piece| Ok(packed(columns(piece)?))).collect::<PyResult<_>>()?;
        Self::tabulated(Family::Piecewise { breaks, series }, cuts, edges, squares)
    }

    #[staticmethod]
    fn waves(frequencies: Vec<f64>, cuts: Vec<usize>) -> Self {
        Self(Arc::new(tensor::Axis { family: Family::Waves(frequencies), cuts, squares: Vec::new() }))
    }
}

/// Products of axis functions over a set of multi-indices.
#[pyclass(frozen, module = "volsamp._core")]
pub struct Tensor(tensor::Tensor);

#[pymethods]
impl Tensor {
    #[new]
    fn new(axes: Vec<PyRef<Axis>>, multi_indices: In2<i64>) -> PyResult<Self> {
        let axes = axes.iter().map(|axis| axis.0.clone()).collect();
        tensor::Tensor::new(axes, &indices(multi_indices.as_array())?).map(Self).map_err(value_error)
    }

    fn evaluate<'py>(&self, py: Python<'py>, points: In2) -> PyResult<(Out2<'py>, Out1<'py>)> {
        let (points, rank) = (columns(&points)?, self.0.rank());
        let work = Work { label: "features", total: 0, flops: 20.0 * (points.ncols() * rank) as f64 };
        let (features, logs) = filled(py, (points.ncols(), rank), |out| {
            work.run(py, |job| self.0.evaluate(job.task, points, out))
        })?;
        Ok((features, logs.into_pyarray(py)))
    }

    fn sample_marginal<'py>(&self, py: Python<'py>, count: usize, seed: u64) -> Out2<'py> {
        rows(py, py.detach(|| self.0.sample_marginal(count, &mut stream(seed))).transpose())
    }
}

/// The cost of `count` draws of `rank` points.
pub fn drawing(rank: usize, count: usize) -> Work {
    Work {
        label: "sampling",
        total: rank * count,
        flops: count as f64 * rank as f64 * (3.0 * (rank as f64).powi(2) + 3e4),
    }
}

/// Runs `draw` for each seed and stacks the results, one a row.
fn stacked<'py>(
    py: Python<'py>,
    work: Work,
    seeds: &[u64],
    len: usize,
    draw: impl Fn(&Job, usize, &mut Stream) -> Result<Vec<f64>> + Sync,
) -> PyResult<Out2<'py>> {
    let (array, ()) = filled(py, (seeds.len(), len), |out| {
        work.run(py, |job| {
            let pieces = out.col_iter_mut().zip(seeds).enumerate();
            let drawn = job.task.map(pieces, |(number, (mut out, &seed))| {
                out.copy_from(
                    View::from_column_major_slice(&draw(job, number, &mut stream(seed))?, len, 1).col(0),
                );
                Ok(())
            });
            drawn.map(drop)
        })
    })?;
    Ok(array)
}

/// One draw for each seed, cycling through tensors of equal shape.
#[pyfunction]
pub fn sample_tensors<'py>(
    py: Python<'py>,
    tensors: Vec<PyRef<Tensor>>,
    seeds: In1<u64>,
) -> PyResult<Out2<'py>> {
    let tensors: Vec<&tensor::Tensor> = tensors.iter().map(|tensor| &tensor.0).collect();
    let first = tensors.first().ok_or_else(|| PyValueError::new_err("no tensor"))?;
    stacked(
        py,
        drawing(first.rank(), seeds.len()),
        seeds.as_slice()?,
        first.rank() * first.dim(),
        |job, number, rng| chain_rule::sample(job.task, tensors[number % tensors.len()], rng),
    )
}

/// One draw of a classical ensemble for each seed.
#[pyfunction]
pub fn sample_classical<'py>(
    py: Python<'py>,
    shapes: Vec<f64>,
    n: usize,
    seeds: In1<u64>,
) -> PyResult<Out2<'py>> {
    let ensemble = match shapes[..] {
        [a, b] => Ensemble::Jacobi(a, b),
        [shape] => Ensemble::Laguerre(shape),
        _ => Ensemble::Hermite,
    };
    let work = Work {
        label: "sampling",
        total: n * seeds.len(),
        flops: 200.0 * (n as f64).powi(2) * seeds.len() as f64,
    };
    stacked(py, work, seeds.as_slice()?, n, |job, _, rng| {
        let mut points = ensemble.sample(job.task, n, rng)?;
        // The chain rule's points are exchangeable, so these are too.
        (1..n).for_each(|last| points.swap(last, index(rng, last + 1)));
        Ok(points)
    })
}

/// Proposals from a Python function of `(count, seed)`.
struct Supplied<'a> {
    job: &'a Job<'a>,
    propose: Arc<Py<PyAny>>,
    rank: usize,
}

impl Source for Supplied<'_> {
    fn rank(&self) -> usize {
        self.rank
    }

    fn propose(&self, count: usize, rng: &mut Stream) -> Result<Proposals> {
        let (propose, seed) = (self.propose.clone(), index(rng, usize::MAX));
        self.job.python(move |py| {
            let (points, features): (In2, In2) = propose.bind(py).call1((count, seed))?.extract()?;
            Ok(Proposals {
                labels: packed(columns(&points)?),
                codes: chain_rule::normalise(packed(columns(&features)?)),
            })
        })
    }
}

/// One draw for each seed, with proposals and features from `propose(count, seed)`.
#[pyfunction]
pub fn sample_supplied<'py>(
    py: Python<'py>,
    propose: Py<PyAny>,
    rank: usize,
    dim: usize,
    seeds: In1<u64>,
) -> PyResult<Out2<'py>> {
    let propose = Arc::new(propose);
    // Small draws spend their time in Python, where more threads only add hand-overs.
    let work = Work { flops: if rank < 200 { 0.0 } else { f64::INFINITY }, ..drawing(rank, seeds.len()) };
    stacked(py, work, seeds.as_slice()?, rank * dim, |job, _, rng| {
        chain_rule::sample(job.task, &Supplied { job, propose: propose.clone(), rank }, rng)
    })
}

/// The eigenvalues of a symmetric tridiagonal matrix, in increasing order.
#[pyfunction]
pub fn tridiagonal_eigenvalues<'py>(
    py: Python<'py>,
    diagonal: In1,
    off_diagonal: In1,
) -> PyResult<Out1<'py>> {
    let diagonal = diagonal.as_array().to_vec();
    let squares: Vec<f64> = off_diagonal.as_array().iter().map(|b| b * b).collect();
    let work = Work { label: "eigenvalues", total: 0, flops: 200.0 * (diagonal.len() as f64).powi(2) };
    Ok(work.run(py, |job| eigenvalues(job.task, &diagonal, &squares))?.into_pyarray(py))
}
