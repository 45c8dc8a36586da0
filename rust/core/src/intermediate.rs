//! Intermediate sampling (Dereziński, Calandriello and Valko 2019): an exact DPP on many items, or
//! on a measure, from a DPP on a Poisson sample that follows bounds on their leverages.

use faer::prelude::ReborrowMut;

use crate::finite::Factored;
use crate::kernel::{Kernel, fill_tiled};
use crate::landmarks::Nystrom;
use crate::linalg::{self, Matrix, View, select};
use crate::random::{Stream, uniform};
use crate::task::tiles;
use crate::{Result, Task, invalid};

const SCREEN_TILE: usize = 2048;
/// Each stage of the screen uses this many times more landmarks than the one before.
const STAGE_GROWTH: usize = 2;
const FIRST_STAGE: usize = 12;
const KERNEL_TILE: usize = 128;

/// The points whose explained part stays below their slack, with that part.
///
/// The first landmarks explain no more than all of them, so most points are refused cheaply.
pub fn screen(task: &Task, nystrom: &Nystrom, points: View, slack: &[f64]) -> Result<Vec<(usize, f64)>> {
    let all = nystrom.landmarks.ncols();
    let parts = task.map(tiles(points.ncols(), SCREEN_TILE), |tile| {
        let mut left: Vec<(usize, f64)> = tile.map(|item| (item, 0.0)).collect();
        let mut used = 0;
        while used < all && !left.is_empty() {
            used = (used * STAGE_GROWTH).max(FIRST_STAGE).min(all);
            let stage = Nystrom {
                kernel: nystrom.kernel,
                landmarks: nystrom.landmarks.subcols(0, used),
                factor: nystrom.factor.submatrix(0, 0, used, used),
            };
            let items: Vec<usize> = left.iter().map(|&(item, _)| item).collect();
            let explained = stage.squared_norms(select(points, &items).as_ref())?;
            left = items.into_iter().zip(explained).filter(|&(item, part)| part < slack[item]).collect();
        }
        Ok(left)
    })?;
    Ok(parts.concat())
}

/// The outcome of one Poisson sample.
pub struct Attempt {
    /// The logarithm of the probability with which it was accepted.
    pub log_chance: f64,
    /// If it was, and its DPP gave `size` points: those.
    pub items: Option<Vec<usize>>,
}

/// `L̃` is the kernel times both points' `scales`. The chance is `det(I + L̃) / exp(log_bound)`.
pub fn attempt(
    task: &Task,
    kernel: &dyn Kernel,
    (points, scales): (View, &[f64]),
    log_bound: f64,
    size: usize,
    rng: &mut Stream,
) -> Result<Attempt> {
    let count = points.ncols();
    let mut matrix = Matrix::zeros(count, count);
    for tile in tiles(count, KERNEL_TILE.max(4 * kernel.batch())) {
        let (below, own) =
            (points.subcols(tile.start, count - tile.start), points.subcols(tile.start, tile.len()));
        let mut out = matrix.as_mut().submatrix_mut(tile.start, tile.start, below.ncols(), tile.len());
        fill_tiled(task, kernel, below, own, out.rb_mut())?;
        for j in 0..tile.len() {
            let entries = linalg::column_mut(out.rb_mut(), j);
            let scale = scales[tile.start + j];
            entries.iter_mut().zip(&scales[tile.start..]).for_each(|(entry, other)| *entry *= scale * other);
            entries[j] += 1.0;
        }
    }
    let factored =
        Factored::new(task, matrix, 1)?.ok_or_else(|| invalid("the kernel is not positive semi-definite"))?;
    let log_chance = factored.log_determinant() - log_bound;
    let drawn = if uniform(rng).ln() < log_chance { factored.sample(task, size, rng)? } else { None };
    Ok(Attempt { log_chance, items: drawn.filter(|items| items.len() == size) })
}
