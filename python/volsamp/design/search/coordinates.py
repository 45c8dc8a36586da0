"""Walks that change one factor at a time (Meyer and Nachtsheim 1995), or one bundle of tied factors."""

from typing import Any

import numpy as np

from volsamp._base.types import Array
from volsamp.design.model.products import Products
from volsamp.design.options import COORDINATES
from volsamp.design.problem import Guide, Problem
from volsamp.design.search.neighbourhoods import Neighbourhood, start_chances
from volsamp.design.space import pool
from volsamp.design.space.domain import Runs, distinct

# Settings that agree to so many decimals pool their weight.
_DECIMALS = 3
# Below the distance between two labels' codes, so that those never count as close.
_MOST_GAP = 0.5


def _weightiest(settings: Array, weights: Array) -> Array:
    """Of a bundle's settings, those with most weight, none close to an earlier one."""
    _, firsts, labels = np.unique(settings.round(_DECIMALS), axis=0, return_index=True, return_inverse=True)
    ordered = settings[firsts[np.argsort(-np.bincount(labels.ravel(), weights), kind="stable")]]
    gap = np.minimum(COORDINATES.setting_gap * np.ptp(settings, axis=0), _MOST_GAP)
    kept: list[Array] = []
    while len(ordered) and len(kept) < COORDINATES.most_settings:
        kept.append(ordered[0])
        ordered = ordered[(np.abs(ordered - ordered[0]) > gap).any(axis=1)]
    return np.array(kept)


class Coordinates(Neighbourhood):
    """A run has one code for each bundle: the number of its setting."""

    def __init__(
        self, problem: Problem, products: Products, replicates: bool, guide: Guide, rng: np.random.Generator
    ) -> None:
        super().__init__(problem, replicates, int(problem.n))
        self.bundles = problem.domain.bundles
        self.is_faithful = products is problem.study.model.products
        weights = guide.all_weights()
        count = COORDINATES.base_starts + COORDINATES.starts_per_term * problem.size
        chosen = np.lexsort([rng.random(len(weights)), -weights])[
            : max(count, COORDINATES.starts_per_run * self.n)
        ]
        chosen = np.union1d(chosen, rng.integers(len(weights), size=2 * problem.size))
        z = guide.runs.coded[chosen]

        feasible = problem.domain.feasible
        axes = pool.trial_levels(feasible, products.degrees)
        self.settings = [
            _weightiest(z[:, bundle], weights[chosen])
            if bundle[0] in feasible.tied
            else axes[bundle[0]][:, None]
            for bundle in self.bundles
        ]
        codes = self._nearest_codes(z)
        firsts = distinct(codes)
        self.codes = codes[firsts]
        self.weights = start_chances(weights[chosen], guide.slopes[chosen])[firsts]
        self.rows = problem.rows(self.runs_of(self.codes))

        self._tables, scales = self._scaled_tables(products)
        self._criterion = problem.plain_criterion.transformed(np.diag(1 / scales))
        own_score = float(self._criterion.scores(products(self.runs_of(self.codes).coded) / scales))
        self.offset = own_score - float(problem.criterion.scores(self.rows))
        self.moves = sum(len(settings) - 1 for settings in self.settings)
        self.tenure = COORDINATES.tenure * (self.n * self.moves) ** 0.5
        # Each move is tried on every run, and loaded afresh for the run that has changed.
        scan_effort = sum(
            (len(table) - 1) * (len(columns) + 6) * (4 * self.n + 3 * len(columns) + 30)
            for columns, table in self._tables
        )
        self.step_effort = self._step_effort(scan_effort)

    @classmethod
    def if_suited(
        cls, problem: Problem, replicates: bool, guide: Guide, rng: np.random.Generator
    ) -> "Coordinates | None":
        if (
            len(problem.domain.bundles) < COORDINATES.least_bundles
            or (products := problem.study.products) is None
        ):
            return None
        if problem.condition >= COORDINATES.most_condition or (len(problem.fixed) and not replicates):
            return None
        made = cls(problem, products, replicates, guide, rng)
        return made if np.isfinite(made.offset) and (replicates or len(made.codes) > made.n) else None

    def _nearest_codes(self, z: Array) -> Array:
        pairs = zip(self.bundles, self.settings, strict=True)
        return np.column_stack(
            [np.abs(z[:, None, own] - settings).sum(axis=2).argmin(axis=1) for own, settings in pairs]
        )

    def _scaled_tables(self, products: Products) -> tuple[list[tuple[list[int], Array]], Array]:
        """Each bundle's columns with its share of them, and what the columns are divided by."""
        scales = np.ones(products.size)
        is_scaled = np.zeros(products.size, bool)
        tables = []
        for bundle, settings in zip(self.bundles, self.settings, strict=True):
            columns = np.unique(np.concatenate([products.shares[j].columns for j in bundle]))
            # The first bundle to touch a column scales it.
            divisors = np.where(is_scaled, 1, self.problem.scales)[columns]
            tables.append((columns.tolist(), products.part(bundle, settings)[:, columns] / divisors))
            scales[columns] *= divisors
            is_scaled[columns] = True
        return tables, scales

    def runs_of(self, design: Array) -> Runs:
        z = np.empty((len(design), len(self.problem.domain.coding)))
        for bundle, settings, codes in zip(self.bundles, self.settings, design.T, strict=True):
            z[:, bundle] = settings[codes]
        return Runs.unlisted(z)

    def _for_core(self) -> tuple[Any, Any]:
        return self._criterion.for_core(), self._tables
