//! Draws from a density that is a Chebyshev series on each of some intervals.

use crate::Result;
use crate::random::{Alias, Stream, uniform};
use crate::simd::vectorised;

/// The number of Chebyshev coefficients on each panel.
pub const ORDER: usize = 24;
/// Trials made side by side, to hide the latency of Clenshaw's recurrence.
const LANES: usize = 16;

/// A piecewise polynomial density. A panel of zero width is an atom.
#[derive(Debug)]
pub struct PanelDensity {
    /// Centre, half-width, and the series scaled so that its absolute value is at most one.
    panels: Vec<(f64, f64, [f64; ORDER])>,
    /// Picks a panel by the mass of its envelope.
    envelope: Alias,
}

impl PanelDensity {
    /// `series[i]` is the mass for each unit of the variable that spans panel `i` from −1 to 1.
    pub fn new(edges: &[[f64; 2]], series: &[[f64; ORDER]]) -> Result<Self> {
        let bounds: Vec<f64> = series.iter().map(|terms| terms.iter().map(|c| c.abs()).sum()).collect();
        let panels = (edges.iter().zip(series).zip(&bounds))
            .map(|(([low, high], terms), bound)| {
                (0.5 * (low + high), 0.5 * (high - low), terms.map(|c| c / bound))
            })
            .collect();
        Ok(Self { panels, envelope: Alias::new(bounds)? })
    }

    /// Independent draws, by rejection from the piecewise constant envelope.
    pub fn sample(&self, count: usize, rng: &mut Stream) -> Vec<f64> {
        let mut draws = Vec::with_capacity(count + LANES);
        vectorised!(while draws.len() < count {
            let mut terms = [[0.0; LANES]; ORDER];
            let (mut at, mut point) = ([0.0; LANES], [0.0; LANES]);
            for lane in 0..LANES {
                let (centre, half, series) = &self.panels[self.envelope.sample(rng)];
                at[lane] = 2.0 * uniform(rng) - 1.0;
                point[lane] = centre + half * at[lane];
                for (row, term) in terms.iter_mut().zip(series) {
                    row[lane] = *term;
                }
            }
            let (mut next, mut after) = ([0.0; LANES], [0.0; LANES]);
            for row in terms[1..].iter().rev() {
                for lane in 0..LANES {
                    let value = (2.0 * at[lane]).mul_add(next[lane], row[lane] - after[lane]);
                    (after[lane], next[lane]) = (next[lane], value);
                }
            }
            let mut kept = 0;
            for lane in 0..LANES {
                point[kept] = point[lane];
                kept += usize::from(uniform(rng) < at[lane] * next[lane] + terms[0][lane] - after[lane]);
            }
            draws.extend_from_slice(&point[..kept]);
        });
        draws.truncate(count);
        draws
    }
}
