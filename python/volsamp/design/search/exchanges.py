"""Walks that exchange a run for any on a list (Fedorov 1972)."""

from typing import Any

import numpy as np

from volsamp import _core
from volsamp._base.types import Array
from volsamp.design.options import SHORTLIST
from volsamp.design.problem import Guide, Problem
from volsamp.design.search.neighbourhoods import Neighbourhood, start_chances
from volsamp.design.space.domain import Runs

# Weights that agree to so many decimals are ranked by their slopes.
_WEIGHT_DECIMALS = 6


def _unlike(rows: Array, gradient: Array, sure: int, most: int, limit: float) -> Array:
    """In order, the first `sure` rows and those whose cosine with each one kept before is below `limit`."""
    values, vectors = np.linalg.eigh(gradient)
    return _core.unlike(rows @ vectors * np.maximum(values, 0) ** 0.25, sure, most, limit)


class Exchanges(Neighbourhood):
    """A run's code is its place in `runs`."""

    def __init__(self, problem: Problem, replicates: bool, runs: Runs, weights: Array, n: int) -> None:
        super().__init__(problem, replicates, n)
        self.runs = runs
        self.codes = np.arange(len(runs))[:, None]
        self.rows = problem.rows(runs)
        self.weights = weights
        self.moves = len(runs)
        self.tenure = SHORTLIST.tenure * n**0.5
        # Each entry of the list is updated, and then tried against each run.
        self.step_effort = self._step_effort(self.moves * (6 * problem.size + 12 * n + 60))
        # Those of `runs`, which `learn` extends.
        self._all_rows = self.rows

    def runs_of(self, design: Array) -> Runs:
        return self.runs[design[:, 0]]

    def _for_core(self) -> tuple[Any, Any]:
        return self.problem.criterion.for_core(), self._all_rows

    def learn(self, runs: Runs, gradient: Array) -> None:
        """Adds the runs of a good design that the list lacks, until it has doubled."""
        if len(self.runs) < 2 * self.moves:
            rows = np.vstack([self._all_rows, self.problem.rows(runs)])
            kept = _unlike(rows, gradient, len(self.runs), len(rows), SHORTLIST.alike_in_records)
            self.runs = Runs.joined(self.runs, runs)[kept]
            self._all_rows = rows[kept]


def shortlist(problem: Problem, replicates: bool, guide: Guide, rng: np.random.Generator) -> Exchanges:
    """The guide's support, and varied runs toward which its slope is high."""
    n = int(problem.n)
    wanted = min(SHORTLIST.base + SHORTLIST.per_term * problem.size, int(SHORTLIST.most_cells / n))
    most = max(wanted, 2 * problem.size, 0 if replicates else n + min(2 * n, SHORTLIST.most_spare))
    weights = guide.all_weights()
    eligible = np.arange(len(weights)) if replicates else np.flatnonzero(problem.is_new(guide.runs))
    if len(eligible) > 2 * (count := SHORTLIST.preselected * most):
        steepest = eligible[np.argpartition(-guide.slopes[eligible], count)[:count]]
        eligible = np.unique(np.r_[steepest, rng.choice(eligible, count), eligible[weights[eligible] > 0]])
    order = eligible[np.lexsort([-guide.slopes[eligible], -weights[eligible].round(_WEIGHT_DECIMALS)])]
    if replicates:
        chosen = order[_unlike(guide.rows[order], guide.gradient, 0, most, SHORTLIST.alike)]
    else:
        chosen = order[:most]
    spanned = problem.criterion.given(guide.rows[chosen]).prior_root
    if len(chosen) < problem.size or np.linalg.cond(spanned) > SHORTLIST.most_condition:
        chosen = np.union1d(chosen, order[weights[order] > 0])
    if len(chosen) < n and not replicates:
        raise ValueError(
            f"only {len(chosen)} different runs are left to choose {n} from: "
            "allow replicates, or ask for fewer"
        )
    return Exchanges(
        problem, replicates, guide.runs[chosen], start_chances(weights[chosen], guide.slopes[chosen]), n
    )
