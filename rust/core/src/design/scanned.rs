//! The information criteria as an objective: every move's gain is kept up to date, and scanned
//! four runs at a time.

use super::information::{Criterion, Information};
use super::offers::{Rule, Scan};
use super::tabu::{Objective, Step};
use crate::linalg::{self, Matrix, View, inner};
use crate::simd::Four;

/// After a change in value this large, the updates have lost too many digits: for `log det`, and for a trace.
const MOST_DRIFT: [f64; 2] = [30.0, 2.0];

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

/// A design with everything that follows from it.
pub struct Scanned<'a, M, const F: usize> {
    criterion: &'a Criterion<'a>,
    moves: M,
    rows: Matrix,
    scan: Scan<F>,
    information: Information<F>,
    /// The value when all was last computed afresh.
    fresh_value: f64,
    /// The last exchange, which `moves` has yet to take in.
    pending: Matrix,
}

impl<'a, M: Moves<F>, const F: usize> Scanned<'a, M, F> {
    /// For the design that `moves` holds; none if it is singular.
    pub fn new(criterion: &'a Criterion<'a>, moves: M, runs: usize) -> Option<Self> {
        let mut rows = Matrix::zeros(criterion.prior.nrows(), runs);
        (0..runs).for_each(|run| moves.row(run, rows.col_as_slice_mut(run)));
        Self::with_rows(criterion, moves, rows)
    }

    /// For runs with the given rows, which `moves` need not know.
    pub fn with_rows(criterion: &'a Criterion<'a>, mut moves: M, rows: Matrix) -> Option<Self> {
        let information = Information::new(criterion, rows.as_ref())?;
        let applied = information.forms.each_ref().map(|form| linalg::product(form.as_ref(), rows.as_ref()));
        let own =
            |run| applied.each_ref().map(|applied| inner(rows.col_as_slice(run), applied.col_as_slice(run)));
        let xx: Vec<[f64; F]> = (0..rows.ncols()).map(own).collect();
        moves.load_all(&information.forms, &applied, &xx);
        let mut scan = Scan::new(rows.ncols());
        xx.into_iter().enumerate().for_each(|(run, xx)| scan.set(run, xx));
        let pending = Matrix::zeros(rows.nrows(), 2 * F);
        Some(Self { criterion, moves, rows, scan, fresh_value: information.value, information, pending })
    }

    /// Finds each run's best move at this step, given the value that would set a record.
    pub fn look(&mut self, step: f64, record: f64) -> &Scan<F> {
        let rule = Rule { step: Four::splat(step), record: Four::splat(self.information.gain_to(record)) };
        self.scan.begin(self.rows.as_ref(), self.pending.as_ref());
        self.moves.offer(&mut self.scan, self.pending.as_ref(), rule);
        self.pending.fill(0.0);
        &self.scan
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

impl<M: Moves<F>, const F: usize> Objective for Scanned<'_, M, F> {
    fn design(&self) -> &[usize] {
        self.moves.design()
    }

    fn runs(&self) -> usize {
        self.rows.ncols()
    }

    fn value(&self) -> f64 {
        self.information.value
    }

    fn has_drifted(&self) -> bool {
        !(0.0..MOST_DRIFT[F - 1]).contains(&(self.value() - self.fresh_value).abs())
    }

    fn refreshed(self) -> Option<Self> {
        Self::with_rows(self.criterion, self.moves, self.rows)
    }

    fn advance(&mut self, step: &mut Step) {
        if let Some((run, choice)) = self.look(step.number, step.record).best()
            && self.moves.make(run, choice, step.number, step.tenure())
        {
            self.exchange(run);
        }
    }
}
