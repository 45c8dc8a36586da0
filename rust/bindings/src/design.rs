//! Optimal designs.

use std::time::{Duration, Instant};

use numpy::{IntoPyArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use volsamp_core::design::{self, Block, Candidates, Product, Walk};
use volsamp_core::linalg::{self, View};
use volsamp_core::random::stream;

use crate::convert::{In1, In2, Out1, Out2, columns, filled, indices, signed};
use crate::runtime::Work;

/// The prior precision, and for a trace criterion a root `R` of `W = RᵀR`.
#[derive(FromPyObject)]
pub struct Criterion<'py>(In2<'py>, Option<In2<'py>>);

impl Criterion<'_> {
    fn view(&self) -> PyResult<design::Criterion<'_>> {
        Ok(design::Criterion { prior: columns(&self.0)?, trace: self.1.as_ref().map(columns).transpose()? })
    }
}

/// Candidates' model rows, or each block's columns and table.
#[derive(FromPyObject)]
pub enum Space<'py> {
    List(In2<'py>),
    Blocks(Vec<(Vec<usize>, In2<'py>)>),
}

/// A walk's best value, best design and last design.
type Walked<'py> = (f64, Out1<'py, i64>, Out1<'py, i64>);

fn pricing(label: &'static str, features: View, times: usize) -> Work {
    Work { label, total: 0, flops: (features.nrows() * features.ncols()) as f64 * times as f64 }
}

/// One tabu search for each `(start, tenure, seed)`, within the limits `(steps, seconds, target)`.
#[pyfunction]
pub fn tabu<'py>(
    py: Python<'py>,
    criterion: Criterion,
    space: Space,
    replicates: bool,
    walkers: Vec<(Vec<usize>, f64, u64)>,
    limits: (usize, f64, f64),
) -> PyResult<Vec<Walked<'py>>> {
    let (criterion, (steps, seconds, target)) = (criterion.view()?, limits);
    let deadline =
        Duration::try_from_secs_f64(seconds.max(0.0)).ok().and_then(|left| Instant::now().checked_add(left));
    let (mut list, mut product) = (None, Product { blocks: Vec::new(), replicates });
    match &space {
        Space::List(features) => list = Some(Candidates { features: columns(features)?, replicates }),
        Space::Blocks(blocks) => {
            for (own, table) in blocks {
                product.blocks.push(Block { columns: own.clone(), table: columns(table)? });
            }
        }
    }
    let walks = Work { label: "searching", total: 0, flops: f64::INFINITY }.run(py, |job| {
        job.task.map(&walkers, |&(ref start, tenure, seed)| {
            let (walk, rng) = (Walk { steps, tenure, deadline, target }, &mut stream(seed));
            match list {
                Some(list) => list.walk(job.task, &criterion, &walk, start, rng),
                None => product.walk(job.task, &criterion, &walk, start, rng),
            }
        })
    })?;
    Ok(walks.iter().map(|walk| (walk.value, signed(py, &walk.best), signed(py, &walk.last))).collect())
}

/// For each of a design's rows, the candidate that would best replace it.
#[pyfunction]
pub fn replacements<'py>(
    py: Python<'py>,
    criterion: Criterion,
    features: In2,
    rows: In2,
) -> PyResult<Out1<'py, i64>> {
    let (criterion, features, rows) = (criterion.view()?, columns(&features)?, columns(&rows)?);
    let work = pricing("searching", features, 2 * (rows.nrows() + rows.ncols()));
    let list = Candidates { features, replicates: true };
    Ok(signed(py, &work.run(py, |job| list.replacements(job.task, &criterion, rows))?))
}

/// The support and weights of the best approximate design, and every candidate's slope.
#[pyfunction]
pub fn relax<'py>(
    py: Python<'py>,
    criterion: Criterion,
    features: In2,
    start: (In1<i64>, Vec<f64>),
    tolerance: f64,
    budget: f64,
) -> PyResult<(Out1<'py, i64>, Out1<'py>, Out1<'py>)> {
    let (criterion, features) = (criterion.view()?, columns(&features)?);
    let start = (indices(start.0.as_array())?, start.1);
    let work = pricing("relaxing", features, 3 * features.nrows().pow(2));
    let found =
        work.run(py, |job| design::relax(job.task, &criterion, features, start, tolerance, budget))?;
    Ok((signed(py, &found.support), found.weights.into_pyarray(py), found.slopes.into_pyarray(py)))
}

/// The nearest point to each row within `[−1, 1]ᵐ` and its own constraints `normals @ z ≥ offsets`,
/// and whether there is one. `normals` stacks the rows' constraints.
#[pyfunction]
pub fn nearest<'py>(
    py: Python<'py>,
    points: In2,
    normals: In2,
    offsets: In2,
) -> PyResult<(Out2<'py>, Out1<'py, bool>)> {
    let shape = (points.shape()[0], points.shape()[1]);
    let (points, normals, offsets) = (columns(&points)?, columns(&normals)?, columns(&offsets)?);
    let (moved, found) = filled(py, shape, |mut out| {
        out.copy_from(points);
        pricing("projecting", points, 2000).run(py, |job| {
            let found = linalg::for_column_tiles(job.task, out, 128, |start, tile| {
                let solve = |(j, point): (usize, _)| {
                    let own = normals.subcols((start + j) * offsets.nrows(), offsets.nrows());
                    design::nearest(point, own, linalg::column(offsets, start + j))
                };
                Ok(tile
                    .col_iter_mut()
                    .map(|point| linalg::column_mut(point.as_mat_mut(), 0))
                    .enumerate()
                    .map(solve)
                    .collect::<Vec<_>>())
            })?;
            Ok(found.concat())
        })
    })?;
    Ok((moved, found.into_pyarray(py)))
}
