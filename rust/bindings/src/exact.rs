//! Exact draws with no spectrum.

use numpy::IntoPyArray;
use pyo3::prelude::*;
use volsamp_core::linalg::{Matrix, column};
use volsamp_core::random::{fork, stream};
use volsamp_core::{finite, intermediate};

use crate::convert::{In1, In2, Out1, columns, signed};
use crate::kernel::{Given, cost};
use crate::landmarks::{Earlier, nystrom, views};
use crate::runtime::Work;

/// The factor of `I + scale · L`.
#[pyclass(frozen, module = "volsamp._core")]
pub struct Factored(finite::Factored);

#[pymethods]
impl Factored {
    /// None unless that is positive definite. `width` rows stand for each item.
    #[staticmethod]
    fn of(py: Python, matrix: In2, scale: f64, width: usize) -> PyResult<Option<Self>> {
        let matrix = columns(&matrix)?;
        let size = matrix.nrows();
        Work { label: "factorising", total: 0, flops: (size as f64).powi(3) / 3.0 }.run(py, |job| {
            let mut shifted = Matrix::with_capacity(size, size);
            for j in 0..size {
                job.task.check()?;
                let entries = column(matrix, j);
                shifted.resize_with(size, j + 1, |i, _| scale * entries[i]);
                shifted[(j, j)] += 1.0;
            }
            Ok(finite::Factored::new(job.task, shifted, width)?.map(Self))
        })
    }

    /// A draw for each seed. With a size, draws are repeated until one has it.
    fn sample<'py>(
        &self,
        py: Python<'py>,
        size: Option<usize>,
        seeds: In1<u64>,
    ) -> PyResult<Vec<Out1<'py, i64>>> {
        let seeds = seeds.as_slice()?;
        let flops = 1e5 * (self.0.rows() * seeds.len()) as f64;
        let draws = Work { label: "sampling", total: seeds.len(), flops }.run(py, |job| {
            job.task.map(seeds, |&seed| {
                let rng = &mut stream(seed);
                let tries = if size.is_some() && seeds.len() == 1 { PAIR } else { 1 };
                loop {
                    let streams: Vec<_> = (0..tries).map(|_| fork(rng)).collect();
                    let most = size.unwrap_or(usize::MAX);
                    let drawn = job.task.map(streams, |mut rng| self.0.sample(job.task, most, &mut rng))?;
                    if let Some(draw) =
                        drawn.into_iter().flatten().find(|draw| size.is_none_or(|k| draw.len() == k))
                    {
                        job.task.advance(1);
                        return Ok(draw);
                    }
                }
            })
        })?;
        Ok(draws.iter().map(|draw| signed(py, draw)).collect())
    }
}

/// A lone draw makes its tries side by side. The first success counts, so this changes no result.
const PAIR: usize = 2;

/// The places of the points whose explained part is below their slack, and that part.
#[pyfunction]
pub fn screen<'py>(
    py: Python<'py>,
    kernel: Given,
    earlier: Earlier,
    points: In2,
    slack: In1,
) -> PyResult<(Out1<'py, i64>, Out1<'py>)> {
    let (earlier, points, slack) = (views(&earlier)?, columns(&points)?, slack.as_slice()?);
    let work =
        Work { label: "sampling", total: 0, flops: cost(points.nrows(), earlier.0.ncols(), points.ncols()) };
    let kept = kernel.detach(py)?.run(py, work, |job, kernel| {
        intermediate::screen(job.task, &nystrom(kernel, earlier), points, slack)
    })?;
    let (places, parts): (Vec<_>, Vec<_>) = kept.into_iter().unzip();
    Ok((signed(py, &places), parts.into_pyarray(py)))
}

/// Tries Poisson samples, each given by its first point, its count and its log bound. Returns the
/// first success, as places among all the points, and each sample's log chance.
#[pyfunction]
pub fn attempts<'py>(
    py: Python<'py>,
    kernel: Given,
    points: In2,
    scales: In1,
    samples: Vec<(usize, usize, f64)>,
    size: usize,
    seed: u64,
) -> PyResult<(Option<Out1<'py, i64>>, Vec<f64>)> {
    let (points, scales) = (columns(&points)?, scales.as_slice()?);
    let flops = samples.iter().map(|&(_, count, _)| cost(points.nrows() + count / 16, count, count)).sum();
    let rng = &mut stream(seed);
    let pieces: Vec<_> = samples.iter().map(|&sample| (sample, fork(rng))).collect();
    let made = kernel.detach(py)?.run(py, Work { label: "sampling", total: 0, flops }, |job, kernel| {
        job.task.map(pieces, |((start, count, log_bound), mut rng)| {
            let sample = (points.subcols(start, count), &scales[start..][..count]);
            intermediate::attempt(job.task, kernel, sample, log_bound, size, &mut rng)
        })
    })?;
    let found = made.iter().zip(&samples).find_map(|(attempt, &(start, ..))| {
        Some(attempt.items.as_ref()?.iter().map(|item| start + item).collect::<Vec<_>>())
    });
    Ok((found.map(|items| signed(py, &items)), made.iter().map(|attempt| attempt.log_chance).collect()))
}
