//! A sum over pairs of runs as an objective, with moves that exchange a run for any on a list.

use super::tabu::{Objective, Step, Walk, Walked, stay};
use crate::linalg::{View, column};
use crate::random::Stream;
use crate::simd::{axpy, vectorised};
use crate::{Result, Task};

/// The energy `Σᵢⱼ K(xᵢ, xⱼ) − 2 Σᵢ h(xᵢ)` of runs from a list. A design's value is minus that.
#[derive(Clone, Copy, Debug)]
pub struct PairEnergy<'a> {
    /// `K`, which is symmetric.
    pub kernel: View<'a>,
    /// `h`
    pub attraction: &'a [f64],
    /// Whether an entry of the list may be used twice.
    pub replicates: bool,
}

impl PairEnergy<'_> {
    /// Searches from a design of places in the list.
    pub fn walk(&self, task: &Task, walk: &Walk, start: &[usize], rng: &mut Stream) -> Result<Walked> {
        let count = self.attraction.len();
        let pairs = Pairs {
            energy: *self,
            design: start.to_vec(),
            value: 0.0,
            costs: vec![0.0; count],
            may_enter: vec![0.0; count],
            may_leave: vec![0.0; start.len()],
        };
        walk.run(task, start, pairs.refreshed(), rng)
    }
}

struct Pairs<'a> {
    energy: PairEnergy<'a>,
    design: Vec<usize>,
    value: f64,
    /// For each entry of the list, what adding it would add to the energy.
    costs: Vec<f64>,
    /// The steps that free each entry of the list, and each run.
    may_enter: Vec<f64>,
    may_leave: Vec<f64>,
}

impl Pairs<'_> {
    fn add(&mut self, entry: usize) {
        self.value -= self.costs[entry];
        vectorised!(axpy(&mut self.costs, 2.0, column(self.energy.kernel, entry)));
    }

    fn remove(&mut self, entry: usize) {
        vectorised!(axpy(&mut self.costs, -2.0, column(self.energy.kernel, entry)));
        self.value += self.costs[entry];
    }

    /// The run and the entry of the best allowed move.
    fn best_move(&self, step: &Step) -> Option<(usize, usize)> {
        let record_rise = self.value - step.record;
        let mut best = None;
        let mut least = f64::INFINITY;
        for (run, &old) in self.design.iter().enumerate() {
            let pairs = column(self.energy.kernel, old);
            let saved = self.costs[old] - 2.0 * pairs[old];
            for (new, (cost, pair)) in self.costs.iter().zip(pairs).enumerate() {
                let rise = cost - 2.0 * pair - saved;
                if rise >= least || new == old {
                    continue;
                }
                let is_free = self.may_enter[new].max(self.may_leave[run]) <= step.number;
                if (is_free || rise < record_rise) && (self.energy.replicates || !self.design.contains(&new))
                {
                    least = rise;
                    best = Some((run, new));
                }
            }
        }
        best
    }
}

impl Objective for Pairs<'_> {
    fn design(&self) -> &[usize] {
        &self.design
    }

    fn runs(&self) -> usize {
        self.design.len()
    }

    fn value(&self) -> f64 {
        self.value
    }

    fn refreshed(mut self) -> Option<Self> {
        self.value = 0.0;
        for (entry, cost) in self.costs.iter_mut().enumerate() {
            *cost = self.energy.kernel[(entry, entry)] - 2.0 * self.energy.attraction[entry];
        }
        (0..self.runs()).for_each(|run| self.add(self.design[run]));
        self.value.is_finite().then_some(self)
    }

    fn advance(&mut self, step: &mut Step) {
        let Some((run, new)) = self.best_move(step) else { return };
        let old = std::mem::replace(&mut self.design[run], new);
        self.remove(old);
        self.add(new);
        let tenure = step.tenure();
        self.may_enter[old] = step.number + 1.0 + tenure;
        self.may_leave[run] = step.number + 1.0 + stay(tenure, self.runs());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::linalg::{Matrix, product};
    use crate::random::{stream, uniform};

    #[test]
    fn finds_the_enumerated_minimum() {
        let rng = &mut stream(1);
        let root = Matrix::from_fn(5, 12, |_, _| uniform(rng) - 0.5);
        let kernel = product(root.transpose(), root.as_ref());
        let attraction: Vec<f64> = (0..12).map(|_| uniform(rng)).collect();
        let energy = |design: &[usize]| -> f64 {
            design
                .iter()
                .map(|&i| design.iter().map(|&j| kernel[(i, j)]).sum::<f64>() - 2.0 * attraction[i])
                .sum()
        };
        for replicates in [false, true] {
            let triples = (0..12 * 12 * 12).map(|code| [code % 12, code / 12 % 12, code / 144]);
            let allowed = triples.filter(|[a, b, c]| replicates || (a < b && b < c));
            let least = allowed.map(|design| energy(&design)).fold(f64::INFINITY, f64::min);
            let walk = Walk { steps: 1000, tenure: 3.0, deadline: None, target: f64::INFINITY };
            let pairs = PairEnergy { kernel: kernel.as_ref(), attraction: &attraction, replicates };
            let walked = pairs.walk(&Task::default(), &walk, &[0, 1, 2], rng).unwrap();
            assert!((walked.value + least).abs() < 1e-10 && (energy(&walked.best) - least).abs() < 1e-10);
        }
    }
}
