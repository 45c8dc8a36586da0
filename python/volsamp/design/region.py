"""The geometry of a space, in coded units: feasibility, projection and uniform samples."""

from typing import Any

import numpy as np

from volsamp import _core
from volsamp._base.frozen import Frozen, lazy
from volsamp._base.types import Array
from volsamp.design import constraints as rules
from volsamp.design.coding import Coding
from volsamp.design.factors import Categorical, Continuous, Discrete, Numeric
from volsamp.measures import cubature

# Projections aim this far inside, in coded units, so that rounding leaves them feasible.
_INSIDE = 1e-12
_STEP = 1e-6


class Region(Frozen):
    """The feasible runs."""

    def __init__(self, coding: Coding, constraints: list[rules.Constraint]) -> None:
        self.coding, self.constraints = coding, constraints

    @lazy
    def blocks(self) -> list[list[int]]:
        """The factors, in groups that no constraint ties to one another."""
        groups = [{j} for j in range(len(self.coding))]
        for uses in (constraint.uses for constraint in self.constraints if constraint.uses):
            groups = [g for g in groups if not g & uses] + [set().union(*(g for g in groups if g & uses))]
        return sorted(map(sorted, groups))

    @lazy
    def tied(self) -> set[int]:
        """The factors that some constraint uses."""
        return set().union(*(constraint.uses for constraint in self.constraints))

    @lazy
    def adjustable(self) -> list[int]:
        """The tied factors that can make up for a change in another."""
        return [j for j in self.smooth.coding.continuous if j in self.tied]

    @lazy
    def smooth(self) -> "Region":
        """With tied discrete factors made continuous, unless a user's function would then see them."""
        coding = self.coding
        loose = [j for j in self.tied if isinstance(coding.factors[j], Discrete)]
        if not loose or any(isinstance(constraint, rules.Called) for constraint in self.constraints):
            return self
        factors: list[Any] = coding.factors
        freed = [Continuous(f.low, f.high) if j in loose else f for j, f in enumerate(factors)]
        return Region(
            Coding(dict(zip(coding.names, freed, strict=True)), [coding.names[j] for j in coding.mixture]),
            self.constraints,
        )

    def snapped(self, z: Array) -> Array:
        """Runs of the smooth region, with each discrete factor at its nearest level."""
        z = z.copy()
        for j in self.adjustable:
            if isinstance(factor := self.coding.factors[j], Discrete):
                z[:, j] = factor._grid[factor._nearest(z[:, j])]
        return z

    def nudged(self, z: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """Each run, made feasible if need be by one factor chosen at random, and where that worked."""
        moved, reached = self.smooth.project(z, only=rng.choice(self.adjustable or [0], len(z)))
        return (moved, reached) if self.smooth is self else (moved := self.snapped(moved), self.holds(moved))

    def _margins(self, z: Array) -> Array:
        return rules.margins(self.constraints, self.coding.columns(z), len(z))

    def meets(self, columns: dict[Any, Array], size: int) -> Array:
        """Whether runs in the user's units meet the constraints."""
        if not self.constraints or not size:
            return np.ones(size, bool)
        return rules.satisfied(self.constraints, columns, size)

    def holds(self, z: Array) -> Array:
        """Whether coded runs meet the constraints."""
        return self.meets(self.coding.columns(z) if self.constraints else {}, len(z))

    def _linearised(self, z: Array, moving: Array) -> tuple[Array, Array]:
        """Each run's margins, and their gradients in its own row of `moving` factors."""
        runs, each = np.arange(len(z))[:, None], np.arange(moving.shape[1])
        steps, shifted = (
            np.where(z[runs, moving] > 0, -_STEP, _STEP),
            np.repeat(z[:, None], len(each) + 1, axis=1),
        )
        shifted[runs, each + 1, moving] += steps
        values = self._margins(shifted.reshape(-1, z.shape[1])).reshape(*shifted.shape[:2], -1)
        changes = values[:, 1:] - values[:, :1]
        return values[:, 0], (
            np.where(np.abs(changes) < rules.TRUE * _STEP, changes, 0) / steps[..., None]
        ).mT

    def project(
        self, targets: Array, starts: Array | None = None, only: Array | None = None
    ) -> tuple[Array, Array]:
        """Feasible runs near the targets, reached by their continuous factors, and where that worked.

        The constraints are linearised at `starts`, and then again until they hold. `only` names
        the one factor that each run may move by.
        """
        free, z = self.coding.continuous, targets.copy()
        z[:, free] = np.clip(z[:, free], -1, 1)
        reached = self.holds(z)
        tied = [j for j in free if j in self.tied]
        live = np.flatnonzero(~reached & bool(tied))
        at, goal = (z if starts is None else starts)[live], targets[live]
        others = np.isin(np.arange(z.shape[1]), tied, invert=True)
        at[:, others] = z[live][:, others]
        for attempt in range(12):
            if not len(live):
                break
            moving = np.tile(tied, (len(live), 1)) if only is None else only[live, None]
            runs, (values, gradients) = np.arange(len(live))[:, None], self._linearised(at, moving)
            # The two sides of an equality leave no room inside.
            opposed = (values[:, 1:] == -values[:, :-1]) & (gradients[:, 1:] == -gradients[:, :-1]).all(
                axis=2
            )
            aims = _INSIDE * 4.0**attempt * (attempt < 9) * np.abs(gradients).sum(axis=2)
            aims[:, 1:][opposed] = aims[:, :-1][opposed] = 0
            offsets = np.einsum("nkm,nm->nk", gradients, at[runs, moving]) - values + aims
            moved, solved = _core.nearest(goal[runs, moving], gradients.reshape(-1, moving.shape[1]), offsets)
            going = solved & (moved != at[runs, moving]).any(axis=1)
            at[runs, moving] = moved
            feasible = self.holds(at) & solved
            z[live[feasible]], reached[live[feasible]] = at[feasible], True
            live, at = live[going & ~feasible], at[going & ~feasible]
            goal = at
        return z, reached

    def _box(self, units: Array, whole_range: bool) -> Array:
        """Uniform runs, with a mixture's continuous components on their simplex."""
        z = self.coding.from_unit(units, whole_range=whole_range)
        parts = [(j, f) for j in self.coding.mixture if isinstance(f := self.coding.factors[j], Numeric)]
        if any(f._grid is not None for _, f in parts) and not whole_range:
            return z
        left = np.full(len(z), 1 - sum(f.low for _, f in parts))
        for after, (j, factor) in zip(range(len(parts) - 1, -1, -1), parts, strict=True):
            share = left * (1 - units[:, j] ** (1 / after)) if after else left
            z[:, j], left = share / factor._half - 1, left - share
        return z[(np.abs(z[:, self.coding.mixture]) <= 1).all(axis=1)]

    def sample(
        self, size: int, rng: np.random.Generator, *, whole_range: bool = False, even: bool = False
    ) -> Array:
        """Uniform runs. A level whose part of the region has no volume still gets its share of them."""
        z = self._uniform(size, rng, whole_range, even)
        for j in sorted(self.tied) if len(z) >= 64 else ():
            factor = self.coding.factors[j]
            if factor._grid is not None and (isinstance(factor, Categorical) or not whole_range):
                for level in np.setdiff1d(factor._grid, z[:, j])[:20]:
                    rows = rng.permutation(len(z))[: len(z) // len(factor._grid)]
                    moved, reached = self.project(np.where(np.arange(z.shape[1]) == j, level, z[rows]))
                    z[rows[reached]] = moved[reached]
        return z

    def _uniform(self, size: int, rng: np.random.Generator, whole_range: bool, even: bool) -> Array:
        """By rejection, from Sobol' points if `even`, or in a thin region by a walk."""
        dim, found, tried = len(self.coding), np.empty((0, len(self.coding))), 0
        while len(found) < size and (len(found) * 200 > tried or tried < 4096):
            count = int(
                min(
                    max(64, 1.2 * (size - len(found)) * (tried + 1) / (len(found) + 1)),
                    2**22 // dim,
                    50 * tried + max(size, 4096),
                )
            )
            count = 1 << (count // 2).bit_length() if even else count
            z = self._box(cubature.sobol(dim, count, rng) if even else rng.random((count, dim)), whole_range)
            found, tried = np.vstack([found, z[self.holds(z)]]), tried + count
        if len(found) >= size:
            return found if even else found[:size]
        if even:
            size = min(size, 4096)
        seeds = np.vstack([found, self._some_feasible(rng)])
        return self._walk(seeds[np.arange(max(size, 8 * dim)) % len(seeds)], rng, whole_range, even)[:size]

    def _some_feasible(self, rng: np.random.Generator) -> Array:
        """By projection, and by redrawing the other factors while that brings a run no further off."""
        z = self.coding.from_unit(rng.random((512, len(self.coding))))
        values = self._margins(z)
        scales = np.where(np.abs(values) < rules.TRUE, np.abs(values), 0).max(axis=0) + 1e-300

        def shortfall(runs: Array) -> Array:
            return (np.clip(-self._margins(runs), 0, scales) / scales).sum(axis=1)

        for _ in range(5):
            projected, reached = self.nudged(self.snapped(self.smooth.project(z)[0]), rng)
            if reached.any():
                return projected[reached]
            for step in range(40):
                fresh = self.coding.from_unit(rng.random(z.shape))
                changed = np.where(rng.random(z.shape) < (1 + step % 3) / z.shape[1], fresh, z)
                z = np.where((shortfall(changed) <= shortfall(z))[:, None], changed, z)
        culprits = " and ".join(map(repr, self.constraints))
        raise ValueError(
            f"the constraints are infeasible: no run within the factors' ranges satisfies {culprits}"
        )

    def _walk(self, z: Array, rng: np.random.Generator, whole_range: bool, long: bool) -> Array:
        """Metropolis steps along differences of other walkers (ter Braak 2006), which suit any thin shape."""
        numeric = [j for j, f in enumerate(self.coding.factors) if isinstance(f, Numeric)]
        free = np.isin(np.arange(z.shape[1]), numeric if whole_range else self.coding.continuous)
        for step in range((30 if long else 6) * (z.shape[1] + 2)):
            pulls = (z[rng.permutation(len(z))] - (z if step < 4 else z[rng.permutation(len(z))])) * free
            moved = z + pulls * rng.random((len(z), 1)) * (0.5 if step < 4 else 2 / z.shape[1] ** 0.5)
            if step % 2 and not free.all():
                redrawn = (rng.random(z.shape) < 2 / z.shape[1]) & ~free
                moved = np.where(redrawn, self.coding.from_unit(rng.random(z.shape)), z)
                if self.smooth is not self and not whole_range:
                    moved = self.nudged(moved, rng)[0]
            inside = (np.abs(moved[:, free]) <= 1).all(axis=1)
            inside[inside] = self.holds(moved[inside])
            z[inside] = moved[inside]
        return z
