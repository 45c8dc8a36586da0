"""Tabu walks over sites and swaps (Goos and Vandebroek 2003; Jones and Goos 2007), and a last polish."""

import time
from concurrent.futures import Executor
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from volsamp import _core
from volsamp._base import parallel
from volsamp._base.types import Array
from volsamp.design.blocks import Grouping
from volsamp.design.grouped.criterion import Averaged
from volsamp.design.grouped.settings import Settings
from volsamp.design.options import GROUPED, SETTINGS
from volsamp.design.space.coding import Columns


def _walks(objective: Any, replicates: bool, limits: tuple[int, float, float], walkers: Any) -> Any:
    return _core.tabu(objective, replicates, walkers, limits)


class GroupedSearch:
    """Chooses the runs at the places `free`. The others are `frozen`, in order.

    Starts and the order of the sites are random, so no run or group is favoured over one like it.
    """

    def __init__(
        self,
        criterion: Averaged,
        settings: Settings,
        grouping: Grouping,
        free: Array,
        frozen: Array,
        replicates: bool,
        rng: np.random.Generator,
    ) -> None:
        self.criterion = criterion
        self.settings = settings
        self.free = free
        self.held = np.setdiff1d(np.arange(grouping.n), free)
        self.frozen = frozen
        self.replicates = replicates
        self.rng = rng
        self.best: Array | None = None
        self.value = -np.inf
        # For each coordinate, the free runs that share each of its sites.
        self.shared = [
            np.arange(len(free))
            if one.stratum is None
            else np.unique(grouping.codes[one.stratum][free], return_inverse=True)[1]
            for one in settings.coordinates
        ]
        self.unique = next((j for j, one in enumerate(settings.coordinates) if one.is_unit), None)
        self.is_grouped = bool(grouping.blocks) or self.unique is not None

    def _objective(self) -> SimpleNamespace:
        settings = self.settings
        criterion = self.criterion
        rows = settings.rows(criterion.problem, self.frozen)
        sites = [
            (j, np.flatnonzero(shared == site).tolist())
            for j, shared in enumerate(self.shared)
            for site in range(shared.max() + 1)
            if settings.sizes[j] > 1
        ]
        easy = [j for j, one in enumerate(settings.coordinates) if one.stratum is None and not one.is_unit]
        order = np.r_[self.held, self.free]
        terms = rows.shape[2]
        weights = criterion.weights
        return SimpleNamespace(
            rows=np.ascontiguousarray(rows.transpose(1, 0, 2)).reshape(rows.shape[1], -1),
            lookup=settings.lookup,
            sizes=settings.sizes,
            frozen=list(range(len(settings.coded), rows.shape[1])),
            sites=[sites[k] for k in self.rng.permutation(len(sites))],
            swapped=easy if self.is_grouped else [],
            unique=self.unique,
            precision=criterion.precision[np.ix_(order, order)],
            priors=criterion.priors.reshape(-1, terms),
            weights=None if weights is None else weights.reshape(-1, terms),
        )

    def _drawn(self, kept: Array, is_thorough: bool) -> Array | None:
        """Settings that respect the sites, for the runs that are −1 in `kept`; None on failure."""
        settings = self.settings
        chosen = kept.copy()
        strides = np.cumprod([1, *settings.sizes[:-1]])
        for run in self.rng.permutation(np.flatnonzero(kept < 0)):
            is_set = chosen >= 0
            codes = settings.codes[self.rng.integers(len(settings.codes), size=GROUPED.start_tries)]
            fits = np.ones(len(settings.codes) if is_thorough else 0, bool)
            for j, one in enumerate(settings.coordinates):
                if one.is_unit:
                    unused = np.setdiff1d(np.arange(settings.sizes[j]), settings.codes[chosen[is_set], j])
                    codes[:, j] = self.rng.choice(unused, len(codes))
                elif one.stratum is not None and len(
                    mates := chosen[is_set & (self.shared[j] == self.shared[j][run])]
                ):
                    codes[:, j] = settings.codes[mates[0], j]
                    fits &= settings.codes[: len(fits), j] == codes[0, j]
            rows = settings.lookup[codes @ strides]
            if self.unique is None:
                rows = np.r_[rows, self.rng.permutation(np.flatnonzero(fits))]
            rows = rows[rows >= 0] if self.replicates else rows[(rows >= 0) & ~np.isin(rows, chosen)]
            if not len(rows):
                return None
            chosen[run] = rows[0]
        return chosen

    def _start(self, is_fresh: bool) -> list[int]:
        """A random design, or the best one with some runs drawn anew."""
        kept = np.full(len(self.free), -1)
        if self.best is not None and not is_fresh:
            widest = min(self.shared, key=np.max)
            sites = self.rng.permutation(widest.max() + 1)[
                : max(2, int(GROUPED.redrawn_share * widest.max()))
            ]
            kept = np.where(np.isin(widest, sites), -1, self.best)
        for attempt in range(GROUPED.start_tries):
            if (chosen := self._drawn(kept, is_thorough=attempt > 0)) is not None:
                return self.settings.keys[chosen].tolist()
        raise ValueError(
            "no feasible design was found that holds the hard factors within each group"
            + ("" if self.replicates else " and repeats no run")
        )

    def run(self, deadline: float, executor: Executor | None) -> None:
        objective = self._objective()
        sites = len(objective.sites)
        if not sites:
            self.best = self.settings.lookup[self._start(True)]
            return
        moves = sum(self.settings.sizes[j] - 1 for j, _ in objective.sites) + 4 * len(self.free)
        step_cost = len(self.criterion.priors) * (
            moves * (GROUPED.move_overhead + self.criterion.problem.size)
        )
        steps = GROUPED.steps_per_site * sites
        rounds = int(np.clip(GROUPED.effort / (steps * step_cost), 1, GROUPED.most_rounds))
        steps = int(np.clip(GROUPED.effort / step_cost, sites, steps))
        done = 0
        while not done or (done < rounds if np.isinf(deadline) else time.monotonic() < deadline):
            tenures = GROUPED.least_tenure + sites * self.rng.uniform(*GROUPED.tenure_shares, 2)
            starts = self._start(True), self._start(done % GROUPED.fresh_every == 0)
            walkers = [
                (start, tenure, parallel.seed(self.rng))
                for start, tenure in zip(starts, tenures, strict=True)
            ]
            walk = partial(_walks, objective, self.replicates, (steps, deadline - time.monotonic(), np.inf))
            pieces = [walkers] if executor is None else [[walker] for walker in walkers]
            for found in parallel.spread(walk, pieces, executor, "searching"):
                for value, best, _ in found:
                    if value > self.value or self.best is None:
                        self.value = value
                        self.best = self.settings.lookup[best]
            done += 1

    def coded(self) -> Array:
        """All the runs of the best design, in their places."""
        z = np.empty((len(self.free) + len(self.held), self.frozen.shape[1]))
        z[self.free] = self.settings.coded[self.best]
        z[self.held] = self.frozen
        return z

    def polished(self, z: Array) -> Array:
        """With the continuous factors that no constraint ties moved off the grid."""
        from scipy.optimize import Bounds, minimize

        domain = self.criterion.problem.domain
        loose = [
            (one.factors[0], shared)
            for one, shared in zip(self.settings.coordinates, self.shared, strict=True)
            if not one.is_unit
            and one.factors[0] in domain.movable
            and one.factors[0] not in domain.feasible.tied
        ]
        if not loose or not self.replicates:
            return z
        factors = [j for j, _ in loose]
        unit = GROUPED.polish_unit
        firsts = np.cumsum([0] + [shared.max() + 1 for _, shared in loose])
        places = np.column_stack([shared for _, shared in loose]) + firsts[:-1]
        cells = np.ix_(self.free, np.array(factors))

        def design(x: Array) -> Array:
            moved = z.copy()
            moved[cells] = (unit * x[places]).clip(-1, 1)
            return moved

        def cost(x: Array) -> tuple[float, Array]:
            score, slopes = self.criterion.with_slopes(design(x), factors)
            return -score, -unit * np.bincount(places.ravel(), slopes[self.free].ravel())

        start = np.zeros(firsts[-1])
        start[places] = z[cells] / unit
        options = {"maxfun": GROUPED.polish_steps, "ftol": 1e-11, "gtol": 1e-9}
        found = design(
            minimize(
                cost, start, jac=True, method="L-BFGS-B", bounds=Bounds(-1 / unit, 1 / unit), options=options
            ).x
        )
        return found if self.criterion.score(found) > self.criterion.score(z) else z

    def settable(self, z: Array) -> Columns:
        """In the user's units, with the fewest digits that stay feasible and lose next to nothing."""
        problem = self.criterion.problem
        coding = problem.domain.coding
        exact = coding.columns(z)
        least = self.criterion.score(z) - SETTINGS.loss * problem.criterion.degree
        is_set = np.isin(np.arange(len(z)), self.free)
        chosen = {j for one in self.settings.coordinates if not one.is_unit for j in one.factors}
        for digits in range(2, SETTINGS.most_digits if self.replicates else 0):
            rounded = dict(exact)
            for j in chosen.intersection(problem.domain.movable):
                factor, values = coding.numeric(j), exact[coding.names[j]]
                near = values.round(digits - int(np.floor(np.log10(factor.high - factor.low))))
                is_open = is_set & (np.abs(z[:, j]) < 1)
                rounded[coding.names[j]] = np.where(is_open, near.clip(factor.low, factor.high), values) + 0.0
            is_feasible = problem.domain.feasible.allows(rounded, len(z))[self.free].all()
            if is_feasible and self.criterion.score(coding.encode_columns(rounded)) >= least:
                return rounded
        return exact
