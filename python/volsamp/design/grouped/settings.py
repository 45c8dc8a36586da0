"""The settings that a grouped search chooses among: a product of coordinates, less what is infeasible."""

import math
from dataclasses import dataclass

import numpy as np

from volsamp._base.rows import first_places, keys
from volsamp._base.types import Array
from volsamp.design.model.responses import LocalModel, draw_count, rows_by_draw
from volsamp.design.options import GROUPED
from volsamp.design.problem import Problem
from volsamp.design.space.pool import trial_levels, whole_grid
from volsamp.processes.finite.items import Items


@dataclass(frozen=True, eq=False)
class Coordinate:
    """Some factors that change together, with a row for each of their settings.

    `stratum` numbers the `Blocks` within which they are held, if any. `is_unit` marks covariates.
    """

    factors: list[int]
    values: Array
    stratum: int | None
    is_unit: bool = False


def _informative(problem: Problem, count: int) -> Array:
    """About `count` numbers of the pool's runs, drawn by their volume, so mostly from its extremes."""
    if len(problem.pool) <= count:
        return np.arange(len(problem.pool))
    items = Items(problem.pool_rows, None)
    draws = [items.random_pivots(problem.size, seed)[0] for seed in range(count // problem.size + 1)]
    # The pool starts with the boundary's vertices and faces.
    return np.unique(np.concatenate([*draws, np.arange(0, len(items), 2 * len(items) // count)]))


def _coordinates(
    problem: Problem, strata: dict[int, int], units: Coordinate | None, fineness: int
) -> list[Coordinate]:
    domain = problem.domain
    is_free = not domain.is_listed
    levels = trial_levels(domain.feasible, problem.study.degrees) if is_free else []
    chosen = (
        problem.pool.coded[_informative(problem, GROUPED.most_values)]
        if not is_free or domain.feasible.tied
        else None
    )
    found = [] if units is None else [units]
    for bundle in domain.bundles:
        for stratum in dict.fromkeys(map(strata.get, bundle)):
            factors = [
                j for j in bundle if strata.get(j) == stratum and (units is None or j not in units.factors)
            ]
            if not factors:
                continue
            if (
                is_free
                and len(factors) == 1
                and not (domain.coding.mixture and factors[0] in domain.coding.mixture)
            ):
                is_continuous = factors[0] in domain.movable
                axis = np.linspace(-1, 1, fineness) if fineness and is_continuous else levels[factors[0]]
                values = axis[:, None]
            else:
                assert chosen is not None
                values = chosen[:, factors][first_places(keys(chosen[:, factors]))]
            found.append(Coordinate(factors, values, stratum))
    return found


class Settings:
    """Every feasible combination of the coordinates' values.

    Attributes
    ----------
    lookup : array
        For each combination, with the first coordinate fastest: its row in `coded`, or −1.
    coded, numbers
        The feasible runs, and their numbers if they are listed.
    """

    def __init__(self, problem: Problem, strata: dict[int, int], units: Coordinate | None) -> None:
        model = problem.study.model
        most = GROUPED.most_entries / (draw_count(model) * problem.size + len(model.coding))
        # Fine grids suit models whose best settings may lie anywhere. Zero leaves it to the degrees.
        finenesses = GROUPED.finenesses if isinstance(model, LocalModel) else (0, 3)
        for fineness in finenesses:
            self.coordinates = _coordinates(problem, strata, units, fineness)
            self.sizes = [len(one.values) for one in self.coordinates]
            if (count := math.prod(self.sizes)) <= (most if fineness <= 3 else min(most, GROUPED.most_fine)):
                break
        else:
            raise ValueError(
                f"these factors have {count:,} combinations of levels, but a design with groups, covariates "
                f"or parameter draws can search {int(most):,} for this model: "
                "use fewer factors, levels or draws"
            )
        codes = whole_grid([np.arange(size) for size in self.sizes])
        z = np.empty((count, len(model.coding)))
        for one, own in zip(self.coordinates, codes.T, strict=True):
            z[:, one.factors] = one.values[own]
        if problem.domain.is_listed:
            known = dict(zip(keys(problem.pool.coded).tolist(), problem.pool.numbers.tolist(), strict=True))
            numbers = np.array([known.get(key, -1) for key in keys(z).tolist()])
        else:
            numbers = problem.domain.feasible.holds(z) - 1
        is_feasible = numbers >= 0
        self.lookup = np.where(is_feasible, np.cumsum(is_feasible) - 1, -1)
        self.keys = np.flatnonzero(is_feasible)
        self.codes = codes[is_feasible]
        self.coded = z[is_feasible]
        self.numbers = numbers[is_feasible]

    def rows(self, problem: Problem, frozen: Array) -> Array:
        """Whitened, as `(draws, runs, terms)`, for the feasible runs and then the frozen ones."""
        return rows_by_draw(problem.study.model, np.vstack([self.coded, frozen])) @ problem.whitening
