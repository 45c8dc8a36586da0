//! The convex relaxation on a candidate list: weights that sum to one in place of runs.
//!
//! Weights are optimised on a small working set. One product then prices every candidate; the
//! steepest join the set, and those with no weight leave. By the equivalence theorem (Kiefer and
//! Wolfowitz 1960), the efficiency is at least `1 / (1 + largest slope − mean slope)`.

use super::information::{Criterion, Factored};
use super::simplex::{Weighted, largest, slopes};
use crate::linalg::{self, View, product, select};
use crate::{Result, Task};

/// An approximate design.
#[derive(Debug)]
pub struct Relaxed {
    /// The candidates that have weight.
    pub support: Vec<usize>,
    /// Their weights.
    pub weights: Vec<f64>,
    /// The criterion's slope toward every candidate, relative to its slope toward `M` itself.
    pub slopes: Vec<f64>,
}

/// Starts from a non-singular design. Stops when no slope exceeds the mean by `tolerance`, or
/// after `budget` flops.
pub fn relax(
    task: &Task,
    criterion: &Criterion,
    features: View,
    (mut support, weights): (Vec<usize>, Vec<f64>),
    tolerance: f64,
    budget: f64,
) -> Result<Relaxed> {
    let (terms, count) = features.shape();
    let mut set = Weighted { criterion, features: select(features, &support), weights, budget };
    let mut best: Option<(f64, Relaxed)> = None;
    let mut stalled = 0;
    loop {
        let factored = set.factor()?;
        let slopes = slopes(task, &factored, features)?;
        set.budget -= (2 * terms * (terms + 20) * count) as f64;
        let mean = set.mean(&support.iter().map(|&i| slopes[i]).collect::<Vec<_>>());
        let excess: Vec<f64> = slopes.iter().map(|slope| slope - mean).collect();
        let gap = largest(&excess);
        stalled += 1;
        if best.as_ref().is_none_or(|(known, _)| gap < *known) {
            stalled = 0;
            best = Some((gap, Relaxed { support: support.clone(), weights: set.weights.clone(), slopes }));
        }
        if gap <= tolerance || set.budget < 0.0 || stalled > 20 {
            return Ok(best.expect("the first round is the best so far").1);
        }
        let entering = entering(&factored, features, &excess, &support);
        // Points of little weight that the slope speaks against leave.
        let floor = 0.01 / support.len() as f64;
        let stays = |k: &usize| {
            set.weights[*k] > floor * 1e-2 && (set.weights[*k] > floor || excess[support[*k]] > -10.0 * gap)
        };
        let kept: Vec<usize> =
            (0..support.len()).filter(|k| stays(k) || excess[support[*k]] > -gap).collect();
        let share = gap.min(0.5) / (kept.len() + entering.len()) as f64;
        set.weights = kept.iter().map(|&k| set.weights[k]).chain(entering.iter().map(|_| share)).collect();
        support = kept.iter().map(|&k| support[k]).chain(entering).collect();
        set.features = select(features, &support);
        set.solve(task, (gap.min(1.0) * if gap < 0.02 { 0.003 } else { 0.02 }).max(tolerance / 2.0))?;
    }
}

/// Candidates with a high excess that differ from one another, since those of one peak are alike.
fn entering(factored: &Factored, features: View, excess: &[f64], support: &[usize]) -> Vec<usize> {
    let mut wanted = (3 * features.nrows()).max(support.len() / 2) + 8;
    let mut known = support.to_vec();
    known.sort_unstable();
    let mut list: Vec<usize> =
        (0..excess.len()).filter(|i| excess[*i] > 0.0 && known.binary_search(i).is_err()).collect();
    let room = (8 * wanted).min(wanted + 1000);
    if list.len() > 2 * room {
        let spread: Vec<usize> = list.iter().copied().step_by(list.len() / room).collect();
        list.select_nth_unstable_by(room, |&a, &b| excess[b].total_cmp(&excess[a]));
        list.truncate(room);
        list.extend(spread);
        list.sort_unstable();
        list.dedup();
    }
    wanted = wanted.min(list.len());
    let directions =
        crate::chain_rule::normalise(product(factored.roots[0].as_ref(), select(features, &list).as_ref()));
    let mut merits: Vec<f64> = list.iter().map(|&i| excess[i]).collect();
    let mut chosen = Vec::new();
    while chosen.len() < wanted {
        let pick =
            (0..list.len()).max_by(|&a, &b| merits[a].total_cmp(&merits[b])).expect("the list is not empty");
        if merits[pick] <= 0.0 {
            break;
        }
        let cosines = linalg::apply(directions.transpose(), directions.col_as_slice(pick));
        merits
            .iter_mut()
            .zip(cosines)
            .for_each(|(merit, cosine)| *merit *= (1.0 - 1e-12 - cosine.powi(4)).max(0.0));
        chosen.push(list[pick]);
    }
    chosen
}
