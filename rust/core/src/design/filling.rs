//! Space-filling points, by annealing a sum over pairs (Morris and Mitchell 1995).

use std::time::Instant;

use crate::linalg::{Matrix, View, column};
use crate::random::{Stream, index, uniform};
use crate::simd::vectorised;
use crate::{Result, Task};

/// The first and the last temperature, as shares of one point's energy.
const MAXIMIN_TEMPERATURES: (f64, f64) = (0.3, 0.01);
const MAXPRO_TEMPERATURES: (f64, f64) = (0.1, 0.002);
/// Squaring so often gives the distance to the power −32.
const SQUARINGS: usize = 4;
const STEPS_PER_CHECK: usize = 256;
/// Most swaps are between values that are at most this share of the range apart.
const NEAR: f64 = 0.15;
const NEAR_TRIES: usize = 12;
/// Keeps the energy of equal points finite.
const CLOSEST: f64 = 1e-12;
const LARGEST: f64 = 1e250;

/// One coordinate, which spans `[0, 1]` unless it holds labels.
#[derive(Clone, Debug)]
pub struct FillAxis {
    /// The values that it may take; empty for an interval.
    pub levels: Vec<f64>,
    /// Whether any two levels are one apart.
    pub is_label: bool,
}

/// What to minimise, and by which moves.
pub struct Filling<'a> {
    /// The coordinates.
    pub axes: &'a [FillAxis],
    /// MaxPro's `1/∏ δ²` (Joseph, Gul and Ba 2015), or else a high power of the inverse distance.
    pub is_maxpro: bool,
    /// Whether moves only swap two points' values.
    pub is_latin: bool,
    /// If it has any columns, the only places that a point may move to.
    pub pool: View<'a>,
    /// The leading points that never move.
    pub fixed: usize,
}

impl Filling<'_> {
    /// The energy between `point` and the rows of `points`, but for the row `own`.
    fn energy(&self, points: &Matrix, point: &[f64], own: usize, unit: f64, terms: &mut [f64]) -> f64 {
        vectorised!({
            terms.fill(f64::from(self.is_maxpro));
            for (j, axis) in self.axes.iter().enumerate() {
                let most = if axis.is_label { 1.0 } else { f64::INFINITY };
                let gaps = points.col_as_slice(j).iter().map(|x| (x - point[j]).abs().min(most));
                if self.is_maxpro {
                    // As in Joseph, Gul and Ba (2020), levels repeat at a finite cost.
                    let floor = if axis.levels.is_empty() { CLOSEST } else { 1.0 / axis.levels.len() as f64 };
                    terms
                        .iter_mut()
                        .zip(gaps)
                        .for_each(|(term, gap)| *term *= unit * (gap + floor) * (gap + floor));
                } else {
                    terms.iter_mut().zip(gaps).for_each(|(term, gap)| *term += unit * gap * gap);
                }
            }
            for term in terms.iter_mut() {
                let inverse = 1.0 / *term;
                *term = if self.is_maxpro { inverse } else { (0..SQUARINGS).fold(inverse, |x, _| x * x) }
                    .min(LARGEST);
            }
            terms[own] = 0.0;
            terms.chunks(8).fold([0.0; 8], |mut sums, chunk| {
                sums.iter_mut().zip(chunk).for_each(|(sum, term)| *sum += term);
                sums
            })
        })
        .iter()
        .sum()
    }

    /// Changes `point`, and for a swap returns the other row and the axis.
    fn propose(
        &self,
        points: &Matrix,
        point: &mut [f64],
        reach: f64,
        rng: &mut Stream,
    ) -> Option<(usize, usize)> {
        let j = index(rng, self.axes.len());
        let levels = &self.axes[j].levels;
        if self.pool.ncols() > 0 {
            point.copy_from_slice(column(self.pool, index(rng, self.pool.ncols())));
        } else if self.is_latin || uniform(rng) < 0.5 {
            let mut other = 0;
            for _ in 0..if levels.is_empty() { NEAR_TRIES } else { 1 } {
                other = self.fixed + index(rng, points.nrows() - self.fixed);
                if (CLOSEST..NEAR).contains(&(points[(other, j)] - point[j]).abs()) {
                    break;
                }
            }
            point[j] = points[(other, j)];
            return Some((other, j));
        } else if levels.is_empty() {
            point[j] = (point[j] + reach.powf(uniform(rng)) * (uniform(rng) - 0.5)).clamp(0.0, 1.0);
        } else {
            point[j] = levels[index(rng, levels.len())];
        }
        None
    }

    /// Anneals the rows of `points` for so many steps, or else until the deadline.
    pub fn anneal(
        &self,
        task: &Task,
        points: &mut Matrix,
        (steps, deadline): (usize, Option<Instant>),
        rng: &mut Stream,
    ) -> Result<()> {
        let (count, dim) = points.shape();
        // Scales that bring a typical term near one.
        let unit = if self.is_maxpro {
            20.0
        } else {
            1.0 / (dim as f64 / 6.0 * (count as f64).powf(-2.0 / dim as f64))
        };
        let (hot, cold) = if self.is_maxpro { MAXPRO_TEMPERATURES } else { MAXIMIN_TEMPERATURES };
        let terms = &mut vec![0.0; count];
        let mut energy_at = |points: &Matrix, row: usize, buffer: &mut Vec<f64>| {
            buffer.clear();
            buffer.extend(points.row(row).iter());
            self.energy(points, buffer, row, unit, terms)
        };
        let (old, new, buffer) = (&mut Vec::new(), &mut Vec::new(), &mut Vec::new());
        let start = Instant::now();
        let (mut temperature, mut mean) = (0.0, 0.0);
        for step in 0.. {
            if step % STEPS_PER_CHECK == 0 {
                task.check()?;
                let progress = match deadline {
                    Some(end) => {
                        start.elapsed().as_secs_f64() / end.saturating_duration_since(start).as_secs_f64()
                    }
                    None => step as f64 / steps as f64,
                };
                if progress.is_nan() || progress >= 1.0 {
                    break;
                }
                if step % (4 * count).next_multiple_of(STEPS_PER_CHECK) == 0 {
                    // The median, so that one crowded pair does not melt the rest.
                    let mut energies: Vec<f64> =
                        (self.fixed..count).map(|row| energy_at(points, row, buffer)).collect();
                    let middle = energies.len() / 2;
                    mean = *energies.select_nth_unstable_by(middle, f64::total_cmp).1;
                }
                temperature = mean * hot * (cold / hot).powf(progress);
            }
            let row = self.fixed + index(rng, count - self.fixed);
            let mut before = energy_at(points, row, old);
            new.clone_from(old);
            let swap = self.propose(points, new, 1.0 / (count * count) as f64, rng);
            if let Some((other, j)) = swap {
                before += energy_at(points, other, buffer);
                points[(other, j)] = old[j];
            }
            (0..dim).for_each(|j| points[(row, j)] = new[j]);
            let after = energy_at(points, row, buffer)
                + swap.map_or(0.0, |(other, _)| energy_at(points, other, buffer));
            if after - before > -temperature * uniform(rng).ln() {
                swap.into_iter().for_each(|(other, j)| points[(other, j)] = new[j]);
                (0..dim).for_each(|j| points[(row, j)] = old[j]);
            }
        }
        Ok(())
    }
}
