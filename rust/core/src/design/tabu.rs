//! Tabu search (Glover 1986): always take the best move that is not forbidden, even downhill.

use std::time::Instant;

use crate::random::{Stream, uniform};
use crate::{Result, Task};

/// A smaller improvement is rounding error.
const PROGRESS: f64 = 1e-9;
/// Rounding errors grow with the updates, so all is computed afresh after this many steps…
const STEPS_PER_REFRESH: usize = 400;
/// …and this many more for each run, since a refresh costs about a step a run.
const STEPS_PER_RUN: usize = 4;

/// A design that knows its value, which is to be maximised, and its own best move.
pub trait Objective: Sized {
    /// The codes of the runs, end to end.
    fn design(&self) -> &[usize];

    /// The number of runs.
    fn runs(&self) -> usize;

    /// The design's value.
    fn value(&self) -> f64;

    /// Whether the value should be computed afresh before its time.
    fn has_drifted(&self) -> bool {
        false
    }

    /// With everything computed afresh; none if the design turns out to have no value.
    fn refreshed(self) -> Option<Self>;

    /// Makes the best allowed move, if there is one, and forbids going back.
    fn advance(&mut self, step: &mut Step);
}

/// What an objective needs to know to move.
pub struct Step<'a> {
    /// Counted from one. A move is forbidden until some step.
    pub number: f64,
    /// A move that leads above this value is allowed all the same.
    pub record: f64,
    mean_tenure: f64,
    /// For objectives that sample their moves.
    pub rng: &'a mut Stream,
}

impl Step<'_> {
    /// For how many steps to forbid a move. It is random, so that walks do not cycle.
    pub fn tenure(&mut self) -> f64 {
        self.mean_tenure * (0.5 + uniform(self.rng))
    }
}

/// For how many steps a run that was just exchanged stays, so that most runs are always free.
pub fn stay(tenure: f64, runs: usize) -> f64 {
    (tenure / 2.0).min(runs as f64 / 3.0)
}

/// One search from one start.
#[derive(Clone, Copy, Debug)]
pub struct Walk {
    /// The most moves to make.
    pub steps: usize,
    /// The mean number of steps for which a move stays forbidden.
    pub tenure: f64,
    /// When to stop, whatever the steps.
    pub deadline: Option<Instant>,
    /// Stop on reaching this value.
    pub target: f64,
}

/// Where a walk has been.
#[derive(Debug)]
pub struct Walked {
    /// The criterion of the best design; `−∞` if the start was singular.
    pub value: f64,
    /// The best design.
    pub best: Vec<usize>,
    /// The design at the end.
    pub last: Vec<usize>,
}

impl Walk {
    /// Walks from the design `start`, which the objective holds unless it has no value.
    pub(super) fn run(
        &self,
        task: &Task,
        start: &[usize],
        mut fresh: Option<impl Objective>,
        rng: &mut Stream,
    ) -> Result<Walked> {
        let mut value = f64::NEG_INFINITY;
        let mut best = start.to_vec();
        let mut taken = 0;
        while let Some(mut objective) = fresh {
            let refresh_at = taken + STEPS_PER_REFRESH + STEPS_PER_RUN * objective.runs();
            loop {
                if objective.value() > value + PROGRESS {
                    value = objective.value();
                    best.copy_from_slice(objective.design());
                }
                task.check()?;
                let is_late = self.deadline.is_some_and(|end| Instant::now() > end);
                if taken == self.steps || value >= self.target || is_late {
                    return Ok(Walked { value, best, last: objective.design().to_vec() });
                }
                if taken == refresh_at || objective.has_drifted() {
                    break;
                }
                taken += 1;
                let record = value + 10.0 * PROGRESS;
                objective.advance(&mut Step { number: taken as f64, record, mean_tenure: self.tenure, rng });
            }
            fresh = objective.refreshed();
        }
        Ok(Walked { value, last: best.clone(), best })
    }
}
