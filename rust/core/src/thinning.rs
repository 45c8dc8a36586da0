//! Equally weighted points whose mean is close to a target, in a kernel's norm.
//!
//! Each point in turn is replaced by a draw from `exp(−MMD²/T)`, while `T` falls.

use crate::kernel::Kernel;
use crate::linalg::{View, ViewMut};
use crate::random::{Stream, choose};
use crate::simd::{axpy, vectorised};
use crate::{Result, Task};

/// The first and the last temperature, over the mean gap between a point's two best places.
const TEMPERATURES: (f64, f64) = (0.55, 0.12);
/// Sweeps at no temperature, at the start and at the end.
const COLD_SWEEPS: usize = 2;
/// A place that costs this many temperatures more than the best one is never drawn.
const UNREACHABLE: f64 = 10.0;

struct State<'a> {
    kernel: &'a dyn Kernel,
    pool: View<'a>,
    /// What adding each candidate would add to `n² MMD² / 2`.
    costs: Vec<f64>,
    /// Infinite for the candidates in use.
    barriers: Vec<f64>,
    column: Vec<f64>,
}

impl State<'_> {
    fn load(&mut self, item: usize) -> Result<()> {
        let out = ViewMut::from_column_major_slice_mut(&mut self.column, self.pool.ncols(), 1);
        self.kernel.fill(self.pool, self.pool.subcols(item, 1), out)
    }

    /// Adds or removes the item whose column is loaded.
    fn set(&mut self, item: usize, is_used: bool) {
        vectorised!(axpy(&mut self.costs, if is_used { 1.0 } else { -1.0 }, &self.column));
        self.barriers[item] = if is_used { f64::INFINITY } else { 0.0 };
    }

    /// Each candidate's cost, which is infinite if it is in use.
    fn open_costs(&self) -> impl Iterator<Item = f64> {
        self.costs.iter().zip(&self.barriers).map(|(cost, barrier)| cost + barrier)
    }

    fn lowest(&self) -> f64 {
        self.open_costs().fold(f64::INFINITY, |low, cost| if cost < low { cost } else { low })
    }

    fn draw(&self, temperature: f64, rng: &mut Stream) -> usize {
        let lowest = self.lowest();
        let near =
            self.open_costs().enumerate().filter(|&(_, cost)| cost <= lowest + UNREACHABLE * temperature);
        let scale = temperature.max(f64::MIN_POSITIVE);
        let (items, chances): (Vec<_>, Vec<_>) =
            near.map(|(j, cost)| (j, ((lowest - cost) / scale).exp())).unzip();
        items[choose(&chances, rng)]
    }

    /// The distance from the lowest cost to the next one.
    fn gap(&self) -> f64 {
        let lowest = self.lowest();
        let next = self.open_costs().filter(|&cost| cost > lowest).fold(f64::INFINITY, f64::min);
        if next.is_finite() { next - lowest } else { 0.0 }
    }

    /// Returns the mean gap, if the temperature is zero.
    fn sweep(&mut self, task: &Task, items: &mut [usize], temperature: f64, rng: &mut Stream) -> Result<f64> {
        let mut gaps = 0.0;
        for item in items.iter_mut() {
            task.check()?;
            self.load(*item)?;
            self.set(*item, false);
            gaps += if temperature == 0.0 { self.gap() } else { 0.0 };
            let next = self.draw(temperature, rng);
            if next != *item {
                self.load(next)?;
            }
            self.set(next, true);
            *item = next;
        }
        task.advance(1);
        Ok(gaps / items.len() as f64)
    }
}

/// Improves the distinct `items` of the pool. `target` is the target's kernel mean at each candidate.
///
/// Returns them with their squared MMD, less the target's squared norm. Advances the task for each sweep.
pub fn anneal(
    task: &Task,
    kernel: &dyn Kernel,
    (pool, target): (View, &[f64]),
    mut items: Vec<usize>,
    sweeps: usize,
    rng: &mut Stream,
) -> Result<(Vec<usize>, f64)> {
    let size = items.len() as f64;
    let diagonal = kernel.diagonal(pool)?;
    let costs = diagonal.iter().zip(target).map(|(own, mean)| own / 2.0 - size * mean).collect();
    let zeros = vec![0.0; pool.ncols()];
    let mut state = State { kernel, pool, costs, barriers: zeros.clone(), column: zeros };
    for &item in &items {
        state.load(item)?;
        state.set(item, true);
    }
    let mut gap = 0.0;
    for _ in 0..COLD_SWEEPS {
        gap = state.sweep(task, &mut items, 0.0, rng)?;
    }
    let (hot, cold) = TEMPERATURES;
    for sweep in 0..sweeps {
        let temperature = gap * hot * (cold / hot).powf(sweep as f64 / sweeps as f64);
        state.sweep(task, &mut items, temperature, rng)?;
    }
    for _ in 0..COLD_SWEEPS {
        state.sweep(task, &mut items, 0.0, rng)?;
    }
    let total: f64 = items.iter().map(|&j| state.costs[j] - diagonal[j] / 2.0 - size * target[j]).sum();
    Ok((items, total / (size * size)))
}
