//! Tabu search (Glover 1986): always take the best move that is not forbidden, even downhill.

use std::time::Instant;

use super::information::{Criterion, Information};
use super::scan::{Rule, Scan};
use crate::linalg::{self, Matrix, View, inner};
use crate::random::{Stream, uniform};
use crate::simd::Four;
use crate::{Result, Task};

/// A design, and for each of its moves the values of the forms.
pub trait Moves<const F: usize> {
    /// The levels or candidates of the runs, end to end.
    fn design(&self) -> &[usize];

    /// Writes a run's model row.
    fn row(&self, run: usize, out: &mut [f64]);

    /// Computes a run's values afresh, from the forms applied to its row.
    fn load(&mut self, run: usize, forms: &[Matrix; F], applied: [&[f64]; F], xx: [f64; F]);

    /// Computes every value afresh, from the forms applied to all the rows.
    fn load_all(&mut self, forms: &[Matrix; F], applied: &[Matrix; F], xx: &[[f64; F]]) {
        for (run, &xx) in xx.iter().enumerate() {
            self.load(run, forms, applied.each_ref().map(|applied| applied.col_as_slice(run)), xx);
        }
    }

    /// Takes in the last exchange, and offers every move.
    fn offer(&mut self, scan: &mut Scan<F>, exchange: View, rule: Rule);

    /// Makes a move and forbids going back for about `tenure` steps. False if it turns out illegal.
    fn make(&mut self, run: usize, choice: usize, step: f64, tenure: f64) -> bool;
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

/// A design with everything that follows from it.
pub struct State<M, const F: usize> {
    moves: M,
    rows: Matrix,
    pub scan: Scan<F>,
    information: Information<F>,
    /// The last exchange, which `moves` has yet to take in.
    pending: Matrix,
}

impl<M: Moves<F>, const F: usize> State<M, F> {
    /// Computes everything afresh, from the rows of the runs; none if they are singular.
    pub fn new(criterion: &Criterion, mut moves: M, rows: Matrix) -> Option<Self> {
        let information = Information::new(criterion, rows.as_ref())?;
        let applied = information.forms.each_ref().map(|form| linalg::product(form.as_ref(), rows.as_ref()));
        let own =
            |run| applied.each_ref().map(|applied| inner(rows.col_as_slice(run), applied.col_as_slice(run)));
        let xx: Vec<[f64; F]> = (0..rows.ncols()).map(own).collect();
        moves.load_all(&information.forms, &applied, &xx);
        let (mut scan, pending) = (Scan::new(rows.ncols()), Matrix::zeros(rows.nrows(), 2 * F));
        xx.into_iter().enumerate().for_each(|(run, xx)| scan.set(run, xx));
        Some(Self { moves, rows, scan, information, pending })
    }

    /// Finds each run's best move at this step, given the best value so far.
    pub fn look(&mut self, step: f64, record: f64) {
        let rule = Rule { step: Four::splat(step), record: Four::splat(self.information.gain_to(record)) };
        self.scan.begin(self.rows.as_ref(), self.pending.as_ref());
        self.moves.offer(&mut self.scan, self.pending.as_ref(), rule);
        self.pending.fill(0.0);
    }

    /// Follows a move that has been made.
    fn exchange(&mut self, run: usize) {
        let old = self.rows.col_as_slice(run).to_vec();
        self.moves.row(run, self.rows.col_as_slice_mut(run));
        let new = self.rows.col_as_slice(run);
        let applied = self.information.apply(new);
        let xx = applied.each_ref().map(|applied| inner(new, applied));
        self.scan.set(run, xx);
        self.moves.load(run, &self.information.forms, applied.each_ref().map(Vec::as_slice), xx);
        self.pending = self.information.exchange(&old, new, applied);
    }
}

/// A smaller improvement is rounding error.
const PROGRESS: f64 = 1e-9;

impl Walk {
    pub(super) fn run<M: Moves<F>, const F: usize>(
        &self,
        task: &Task,
        criterion: &Criterion,
        (mut moves, runs): (M, usize),
        rng: &mut Stream,
    ) -> Result<Walked> {
        let (mut value, mut best) = (f64::NEG_INFINITY, moves.design().to_vec());
        let mut left = self.steps;
        loop {
            let mut rows = Matrix::zeros(criterion.prior.nrows(), runs);
            (0..runs).for_each(|run| moves.row(run, linalg::column_mut(rows.as_mut(), run)));
            let Some(mut state) = State::new(criterion, moves, rows) else {
                return Ok(Walked { value, last: best.clone(), best });
            };
            // Rounding errors grow with the updates, and with the fall from a poor start.
            let (first, refresh) = (state.information.value, left.saturating_sub(400 + 4 * runs));
            loop {
                let now = state.information.value;
                if now > value + PROGRESS {
                    value = now;
                    best.copy_from_slice(state.moves.design());
                }
                task.check()?;
                if left == 0 || value >= self.target || self.deadline.is_some_and(|end| Instant::now() > end)
                {
                    return Ok(Walked { value, best, last: state.moves.design().to_vec() });
                }
                if left == refresh || !(0.0..if F == 1 { 30.0 } else { 2.0 }).contains(&(now - first).abs()) {
                    break;
                }
                left -= 1;
                let step = (self.steps - left) as f64;
                state.look(step, value + 10.0 * PROGRESS);
                if let Some((run, choice)) = state.scan.best()
                    && state.moves.make(run, choice, step, self.tenure * (0.5 + uniform(rng)))
                {
                    state.exchange(run);
                }
            }
            moves = state.moves;
        }
    }
}
