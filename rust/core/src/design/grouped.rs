//! The criterion of `M = FᵀQF + Λ`, averaged over several models, as an objective.
//!
//! `Q` is the runs' precision, which groups make dense. A run has a code for each *coordinate*, and
//! a *site* is one coordinate of some runs that must share it. A move recodes a site, or swaps the
//! free coordinates of two runs. With `G = QF` and `U = [Δ; G]` on the runs that change, `M` gains
//! `UᵀCU`, where `C⁻¹ = [[0, I], [I, −Q]]` (Arnouts and Goos 2010).

use super::tabu::{Objective, Step, Walk, Walked};
use crate::linalg::{self, Matrix, View, column, product};
use crate::random::{Stream, index};
use crate::{Result, Task};

/// Keeps a singular design's value finite, so that a walk can leave it. Rows are whitened.
const RIDGE: f64 = 1e-7;
const LEAST_GAIN: f64 = 1e-9;
const SWAPS_PER_RUN: usize = 2;

/// The designs to choose among, and their criterion.
pub struct Grouped<'a> {
    /// A column for each feasible setting: its row under each model, end to end.
    pub rows: View<'a>,
    /// For the codes in mixed radix, with the first coordinate fastest: a column of `rows`, or −1.
    pub lookup: &'a [i64],
    /// The number of codes of each coordinate.
    pub sizes: Vec<usize>,
    /// The columns of `rows` of the runs that cannot change. They come first in `precision`.
    pub frozen: Vec<usize>,
    /// Each site's coordinate and runs.
    pub sites: Vec<(usize, Vec<usize>)>,
    /// The coordinates that a swap exchanges.
    pub swapped: Vec<usize>,
    /// A coordinate whose codes must differ between all runs.
    pub unique: Option<usize>,
    /// Whether a setting may be used twice.
    pub replicates: bool,
    /// `Q`
    pub precision: View<'a>,
    /// Each model's `Λ`, side by side.
    pub priors: View<'a>,
    /// Likewise `W`, for the criterion `tr(W M⁻¹)`.
    pub weights: Option<View<'a>>,
}

/// A symmetric matrix `S`, and `S Gᵀ`.
struct Form {
    matrix: Matrix,
    applied: Matrix,
}

impl Form {
    fn new(matrix: Matrix, pulls: &Matrix) -> Self {
        Self { applied: product(matrix.as_ref(), pulls.as_ref()), matrix }
    }

    /// Writes `U S Uᵀ`, row by row.
    fn fill(&self, pulls: &Matrix, runs: &[usize], changes: &[Vec<(usize, f64)>], out: &mut Vec<f64>) {
        let count = runs.len();
        let side = 2 * count;
        out.resize(side * side, 0.0);
        let sparse_dot =
            |change: &[(usize, f64)], dense: &[f64]| change.iter().map(|&(k, x)| x * dense[k]).sum::<f64>();
        for a in 0..count {
            for b in 0..count {
                let applied = self.applied.col_as_slice(runs[b]);
                let mut set = |i: usize, j: usize, value: f64| {
                    out[i * side + j] = value;
                    out[j * side + i] = value;
                };
                set(a, count + b, sparse_dot(&changes[a], applied));
                if b <= a {
                    let own = changes[b]
                        .iter()
                        .map(|&(k, x)| x * sparse_dot(&changes[a], self.matrix.col_as_slice(k)));
                    set(a, b, own.sum());
                    set(count + a, count + b, crate::simd::dot(pulls.col_as_slice(runs[a]), applied));
                }
            }
        }
    }
}

/// One model's `Gᵀ`, `M⁻¹` and, for a trace, `M⁻¹ W M⁻¹`.
struct Fitted {
    pulls: Matrix,
    inverse: Form,
    weighted: Option<Form>,
}

#[derive(Default)]
struct Scratch {
    runs: Vec<usize>,
    changes: Vec<Vec<(usize, f64)>>,
    small: Vec<f64>,
    right: Vec<f64>,
}

/// The determinant of `a`, by Gauss–Jordan elimination. `right`, unless empty, becomes `a⁻¹ right`.
fn eliminate(a: &mut [f64], right: &mut [f64], side: usize) -> f64 {
    let mut determinant = 1.0;
    let width = right.len() / side;
    for k in 0..side {
        let best =
            (k..side).max_by(|&i, &j| a[i * side + k].abs().total_cmp(&a[j * side + k].abs())).unwrap_or(k);
        if best != k {
            (k..side).for_each(|j| a.swap(k * side + j, best * side + j));
            (0..width).for_each(|j| right.swap(k * side + j, best * side + j));
            determinant = -determinant;
        }
        let pivot = a[k * side + k];
        determinant *= pivot;
        (k..side).for_each(|j| a[k * side + j] /= pivot);
        (0..width).for_each(|j| right[k * side + j] /= pivot);
        for i in (0..side).filter(|&i| i > k || (i < k && width > 0)) {
            let factor = a[i * side + k];
            (k..side).for_each(|j| a[i * side + j] -= factor * a[k * side + j]);
            (0..width).for_each(|j| right[i * side + j] -= factor * right[k * side + j]);
        }
    }
    determinant
}

/// Free runs, each with its new key: its codes in mixed radix.
type Move = Vec<(usize, usize)>;

struct State<'a> {
    problem: &'a Grouped<'a>,
    strides: Vec<usize>,
    keys: Vec<usize>,
    models: Vec<Fitted>,
    /// The sum over the models of `log det M`, or of the trace.
    total: f64,
    /// For each free run and coordinate: the code that it left last, and the step that frees that.
    left: Vec<(usize, f64)>,
    next_site: usize,
    scratch: Scratch,
    is_broken: bool,
}

impl Grouped<'_> {
    /// Searches from a design of keys, one for each free run.
    pub fn walk(&self, task: &Task, walk: &Walk, start: &[usize], rng: &mut Stream) -> Result<Walked> {
        let strides =
            self.sizes.iter().scan(1, |next, &size| Some(std::mem::replace(next, *next * size))).collect();
        let state = State {
            problem: self,
            strides,
            keys: start.to_vec(),
            models: Vec::new(),
            total: 0.0,
            left: vec![(0, 0.0); start.len() * self.sizes.len()],
            next_site: 0,
            scratch: Scratch::default(),
            is_broken: false,
        };
        walk.run(task, start, state.refreshed(), rng)
    }

    fn terms(&self) -> usize {
        self.priors.nrows()
    }

    fn row(&self, setting: usize, model: usize) -> &[f64] {
        &column(self.rows, setting)[model * self.terms()..][..self.terms()]
    }
}

impl State<'_> {
    fn code(&self, key: usize, coordinate: usize) -> usize {
        key / self.strides[coordinate] % self.problem.sizes[coordinate]
    }

    fn recoded(&self, key: usize, coordinate: usize, code: usize) -> usize {
        key + code * self.strides[coordinate] - self.code(key, coordinate) * self.strides[coordinate]
    }

    fn refit(&mut self) -> Option<()> {
        let problem = self.problem;
        let terms = problem.terms();
        let free = self.keys.iter().map(|&key| problem.lookup[key] as usize);
        let settings: Vec<usize> = problem.frozen.iter().copied().chain(free).collect();
        self.models.clear();
        self.total = 0.0;
        for model in 0..problem.priors.ncols() / terms {
            let rows =
                linalg::from_columns(terms, settings.iter().map(|&setting| problem.row(setting, model)));
            let pulls = product(rows.as_ref(), problem.precision);
            let mut root =
                product(pulls.as_ref(), rows.transpose()) + problem.priors.subcols(model * terms, terms);
            (0..terms).for_each(|k| root[(k, k)] += RIDGE);
            linalg::cholesky(root.as_mut()).then_some(())?;
            let half = linalg::invert_lower(root.as_ref());
            let inverse = product(half.transpose(), half.as_ref());
            let left =
                problem.weights.map(|all| product(inverse.as_ref(), all.subcols(model * terms, terms)));
            self.total += match &left {
                Some(left) => (0..terms).map(|k| left[(k, k)]).sum::<f64>(),
                None => (0..terms).map(|k| 2.0 * root[(k, k)].ln()).sum(),
            };
            let weighted = left.map(|left| Form::new(product(left.as_ref(), inverse.as_ref()), &pulls));
            self.models.push(Fitted { inverse: Form::new(inverse, &pulls), weighted, pulls });
        }
        Some(())
    }

    fn value_of(&self, total: f64) -> f64 {
        let mean = total / self.models.len() as f64;
        if self.problem.weights.is_some() { -mean.ln() } else { mean }
    }

    /// The value after a move; none if that is infeasible or singular.
    fn priced(&self, proposal: &Move, scratch: &mut Scratch) -> Option<f64> {
        let problem = self.problem;
        proposal.iter().all(|&(_, key)| problem.lookup[key] >= 0).then_some(())?;
        let Scratch { runs, changes, small, right } = scratch;
        let (count, side) = (proposal.len(), 2 * proposal.len());
        runs.clear();
        runs.extend(proposal.iter().map(|&(run, _)| problem.frozen.len() + run));
        changes.resize_with(changes.len().max(count), Vec::new);
        let mut total = self.total;
        for (number, model) in self.models.iter().enumerate() {
            for (&(run, key), change) in proposal.iter().zip(changes.iter_mut()) {
                let [old, new] =
                    [self.keys[run], key].map(|key| problem.row(problem.lookup[key] as usize, number));
                change.clear();
                change.extend(new.iter().zip(old).map(|(a, b)| a - b).enumerate().filter(|&(_, x)| x != 0.0));
            }
            model.inverse.fill(&model.pulls, runs, changes, small);
            for a in 0..count {
                small[a * side + count + a] += 1.0;
                small[(count + a) * side + a] += 1.0;
                (0..count).for_each(|b| {
                    small[(count + a) * side + count + b] -= problem.precision[(runs[a], runs[b])]
                });
            }
            right.clear();
            if let Some(weighted) = &model.weighted {
                weighted.fill(&model.pulls, runs, changes, right);
            }
            let ratio = eliminate(small, right, side) * if count % 2 == 0 { 1.0 } else { -1.0 };
            (ratio > LEAST_GAIN).then_some(())?;
            total += if right.is_empty() { ratio.ln() } else { -right.iter().step_by(side + 1).sum::<f64>() };
        }
        Some(self.value_of(total)).filter(|value| value.is_finite())
    }

    /// The coordinates that a move changes, each as a place in `left` with its old and new code.
    fn changed<'a>(&'a self, proposal: &'a Move) -> impl Iterator<Item = (usize, usize, usize)> + 'a {
        let width = self.strides.len();
        let all = proposal.iter().flat_map(move |&(run, key)| {
            (0..width).map(move |j| (run * width + j, self.code(self.keys[run], j), self.code(key, j)))
        });
        all.filter(|(_, old, new)| old != new)
    }

    fn is_allowed(&self, proposal: &Move, value: f64, step: &Step) -> bool {
        let goes_back = |(place, _, new): (usize, usize, usize)| {
            self.left[place].0 == new && self.left[place].1 > step.number
        };
        let clashes = |&(run, key): &(usize, usize)| {
            let is_alike = |other: usize| {
                (!self.problem.replicates && other == key)
                    || self.problem.unique.is_some_and(|j| self.code(other, j) == self.code(key, j))
            };
            let after = |other: usize| {
                proposal.iter().find(|moved| moved.0 == other).map_or(self.keys[other], |moved| moved.1)
            };
            (0..self.keys.len()).any(|other| other != run && is_alike(after(other)))
        };
        let is_restricted = !self.problem.replicates || self.problem.unique.is_some();
        (value > step.record || !self.changed(proposal).any(goes_back))
            && !(is_restricted && proposal.iter().any(clashes))
    }

    /// The best move at the first site that can improve, or else the best of all.
    fn best_move(&mut self, step: &mut Step) -> Option<Move> {
        let mut scratch = std::mem::take(&mut self.scratch);
        let problem = self.problem;
        let now = self.value();
        let mut best: (f64, Option<Move>) = (f64::NEG_INFINITY, None);
        let mut offer = |state: &Self, proposal: &Move, step: &Step| {
            // A move that changes nothing, but for rounding, would only wander on a plateau.
            let priced =
                state.priced(proposal, &mut scratch).filter(|value| (value - now).abs() > LEAST_GAIN);
            if let Some(value) =
                priced.filter(|&value| value > best.0 && state.is_allowed(proposal, value, step))
            {
                best = (value, Some(proposal.clone()));
            }
            best.0 > now
        };
        let mut proposal = Move::new();
        let mut has_improved = false;
        for _ in 0..problem.sites.len() {
            self.next_site = (self.next_site + 1) % problem.sites.len();
            let (coordinate, runs) = &problem.sites[self.next_site];
            for code in (0..problem.sizes[*coordinate])
                .filter(|&code| code != self.code(self.keys[runs[0]], *coordinate))
            {
                proposal.clear();
                proposal
                    .extend(runs.iter().map(|&run| (run, self.recoded(self.keys[run], *coordinate, code))));
                has_improved = offer(self, &proposal, step);
            }
            if has_improved {
                break;
            }
        }
        let swaps =
            if has_improved || problem.swapped.is_empty() { 0 } else { SWAPS_PER_RUN * self.keys.len() };
        for _ in 0..swaps {
            let [first, second] = [(); 2].map(|()| index(step.rng, self.keys.len()));
            let taken = |own: usize, other: usize| {
                problem
                    .swapped
                    .iter()
                    .fold(self.keys[own], |key, &j| self.recoded(key, j, self.code(self.keys[other], j)))
            };
            if taken(first, second) != self.keys[first] {
                offer(self, &vec![(first, taken(first, second)), (second, taken(second, first))], step);
            }
        }
        self.scratch = scratch;
        best.1
    }
}

impl Objective for State<'_> {
    fn design(&self) -> &[usize] {
        &self.keys
    }

    fn runs(&self) -> usize {
        self.keys.len()
    }

    fn value(&self) -> f64 {
        if self.is_broken { f64::NEG_INFINITY } else { self.value_of(self.total) }
    }

    fn has_drifted(&self) -> bool {
        self.is_broken
    }

    fn refreshed(mut self) -> Option<Self> {
        self.refit().map(|()| self)
    }

    fn advance(&mut self, step: &mut Step) {
        let Some(chosen) = self.best_move(step) else { return };
        let until = step.number + 1.0 + step.tenure();
        for (place, old, _) in self.changed(&chosen).collect::<Vec<_>>() {
            self.left[place] = (old, until);
        }
        chosen.iter().for_each(|&(run, key)| self.keys[run] = key);
        self.is_broken = self.refit().is_none();
    }
}
