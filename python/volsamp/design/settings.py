"""Rounds continuous factors to values that a lab can set: 48.4, and not 48.44427."""

import numpy as np

from volsamp._base.rows import keys
from volsamp._base.types import Array
from volsamp.design.options import SETTINGS
from volsamp.design.problem import Problem
from volsamp.design.space.coding import Columns


def _at_place(multiples: Array, exponent: int) -> Array:
    """The floats that print as these multiples of a power of ten."""
    return np.array([float(f"{multiple:.0f}e{exponent}") for multiple in multiples]) + 0.0


class _Rounder:
    """A *cell* is one run's setting of one bundle of factors, which must be rounded together."""

    def __init__(self, problem: Problem, z: Array, weights: Array, keep_distinct: bool) -> None:
        self.problem = problem
        self.coding = problem.domain.coding
        self.weights = weights
        self.keep_distinct = keep_distinct
        self.columns = self.coding.columns(z)
        self.z = z.copy()
        self.rows = problem.whitened(z)
        self.first_score = self._score(self.rows)
        self.rng = np.random.default_rng(0)
        movable = set(problem.domain.movable)
        self.bundles = [
            own for bundle in problem.domain.bundles if (own := [j for j in bundle if j in movable])
        ]
        self.is_open = np.column_stack([(np.abs(z[:, bundle]) != 1).any(axis=1) for bundle in self.bundles])
        self.cells = int(self.is_open.sum())
        trial_effort = problem.size**2 * (len(z) + problem.size) + SETTINGS.trial_overhead
        self.trials = int(SETTINGS.effort / trial_effort)

    def _score(self, rows: Array) -> float:
        return float(self.problem.criterion.scores(rows * np.sqrt(self.weights)[:, None]))

    def _exponent(self, j: int) -> int:
        """Of the coarsest step. A mixture's components share theirs, so that their sum can be kept."""
        peers = self.coding.mixture if j in self.coding.mixture else [j]
        half_range = min(self.coding.numeric(k).half_range for k in peers)
        return int(np.floor(np.log10(half_range) + np.log10(2 / SETTINGS.least_steps)))

    def _neighbours(self, j: int, runs: Array, digits: int) -> tuple[Array, Array, Array]:
        """The round values below and above, and how far each run's own is toward the upper."""
        factor = self.coding.numeric(j)
        values = self.columns[self.coding.names[j]][runs]
        exponent = self._exponent(j) - digits
        multiples = values / 10.0**exponent
        is_at_end = (values == factor.low) | (values == factor.high)
        below, above = (
            np.where(is_at_end, values, np.clip(_at_place(whole, exponent), factor.low, factor.high))
            for whole in (np.floor(multiples), np.ceil(multiples))
        )
        return below, above, multiples - np.floor(multiples)

    def _proposal(self, bundle: list[int], runs: Array, digits: int, nearest: bool) -> tuple[Array, Array]:
        """Round settings of a bundle, and where they are feasible. Under constraints, several are tried."""
        below, above, fractions = np.array([self._neighbours(j, runs, digits) for j in bundle]).transpose(
            1, 2, 0
        )
        is_tied = bundle[0] in self.problem.domain.feasible.tied
        thresholds = self.rng.random((SETTINGS.tied_patterns if is_tied else 1, 1, len(bundle)))
        thresholds[0] = 0.5
        thresholds[1:3] = np.array([0.0, 1.0])[: len(thresholds) - 1, None, None]
        goes_up: Array = (fractions > thresholds) == nearest
        trials = np.asarray(np.where(goes_up, above, below))
        if not is_tied:
            return trials[0], np.ones(len(runs), bool)
        columns = {name: np.tile(values[runs], len(trials)) for name, values in self.columns.items()}
        columns |= {self.coding.names[j]: trials[..., slot].ravel() for slot, j in enumerate(bundle)}
        allowed = self.problem.domain.feasible.allows(columns, goes_up[..., 0].size).reshape(len(trials), -1)
        distances = np.where(allowed, np.abs(goes_up - fractions).sum(axis=2), np.inf)
        return trials[distances.argmin(axis=0), np.arange(len(runs))], np.isfinite(distances.min(axis=0))

    def round_to(self, digits: int, nearest: bool, loss: float) -> None:
        """Closes the cells that can be rounded to so many digits past the coarsest step."""
        proposed = {name: values.copy() for name, values in self.columns.items()}
        cells = []
        for number, bundle in enumerate(self.bundles):
            if len(runs := np.flatnonzero(self.is_open[:, number])):
                settings, allowed = self._proposal(bundle, runs, digits, nearest)
                for slot, j in enumerate(bundle):
                    proposed[self.coding.names[j]][runs[allowed]] = settings[allowed, slot]
                cells += [(run, number) for run in runs[allowed]]
        # All at once if that can be afforded, or else by halves.
        groups = [np.array(cells)] if cells else []
        coded = self.coding.encode_columns(proposed)
        while groups:
            group = groups.pop()
            if not self._try(group, proposed, coded, loss) and len(group) > 1 and self.trials > 0:
                groups += np.array_split(group, 2)

    def _try(self, cells: Array, proposed: Columns, coded: Array, loss: float) -> bool:
        """Takes some cells' proposals, if the closed cells then have lost no more than their share."""
        self.trials -= 1
        changes = np.zeros(self.z.shape, bool)
        for number, bundle in enumerate(self.bundles):
            changes[np.ix_(cells[cells[:, 1] == number, 0], bundle)] = True
        z = np.where(changes, coded, self.z)
        everything = np.vstack([self.problem.fixed.coded, z])
        before = np.vstack([self.problem.fixed.coded, self.z])
        if self.keep_distinct and len(np.unique(keys(everything))) < len(np.unique(keys(before))):
            return False
        rows = self.rows.copy()
        runs = changes.any(axis=1)
        with np.errstate(all="ignore"):
            rows[runs] = self.problem.study.model.unchecked(z[runs]) @ self.problem.whitening
        share = (self.cells - self.is_open.sum() + len(cells)) / self.cells
        if not self._score(rows) >= self.first_score - share * loss * self.problem.criterion.degree:
            return False
        self.z = z
        self.rows = rows
        self.is_open[cells[:, 0], cells[:, 1]] = False
        for j in np.flatnonzero(changes.any(axis=0)):
            name = self.coding.names[j]
            self.columns[name] = np.where(changes[:, j], proposed[name], self.columns[name])
        return True


def settable(problem: Problem, z: Array, weights: Array, loss: float, keep_distinct: bool) -> Columns:
    """Weighted runs in the user's units, rounded as far as they stay feasible and lose under `loss`."""
    _, firsts, labels = np.unique(keys(z), return_index=True, return_inverse=True)
    rounder = _Rounder(problem, z[firsts], np.bincount(labels, weights), keep_distinct)
    for digits in range(SETTINGS.most_digits):
        # The far side is for a value just past a jump of the model.
        for nearest in True, False:
            if rounder.is_open.any():
                rounder.round_to(digits, nearest, loss)
    return {name: values[labels] for name, values in rounder.columns.items()}
