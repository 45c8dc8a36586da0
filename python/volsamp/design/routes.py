"""The two ways to walk: between the runs of a shortlist, or one coordinate at a time."""

import functools
import time
from abc import ABC, abstractmethod
from concurrent.futures import Executor
from typing import Any

import numpy as np

from volsamp import _core
from volsamp._base import parallel
from volsamp._base.frozen import lazy
from volsamp._base.types import Array
from volsamp.design import pool
from volsamp.design.problem import Problem
from volsamp.design.relaxation import Relaxed, apportion
from volsamp.processes.proportional import OnRows

# Runs whose whitened rows have a larger cosine are alike, and a walk would dither between them.
_ALIKE = 0.97
_MOST_LEVELS = 48


def _walk(space: tuple[Any, Any, bool], limits: tuple[int, float, float], walkers: list[Any]) -> list[Any]:
    return _core.tabu(*space, walkers, limits)


class Route(ABC):
    """A finite set of designs. Each is an array of integer codes, with one row a run.

    Attributes
    ----------
    codes, features, weights : arrays
        The runs that starts are drawn from, with their whitened rows and the relaxation's weights.
    moves : int
        The number of moves of one run.
    flops : float
        About the cost of a step.
    tenure : float
        The typical number of steps for which a move stays forbidden.
    offset : float
        What the core's values exceed the problem's scores by.
    """

    codes: Array
    features: Array
    weights: Array
    moves: int
    flops: float
    tenure: float
    offset = 0.0

    def __init__(self, problem: Problem, replicates: bool, n: int | None = None) -> None:
        self.problem, self.replicates, self.n = problem, replicates, n or int(problem.n)

    @abstractmethod
    def points(self, design: Array) -> Array:
        """A design's runs, as the problem's `points` are given."""

    @abstractmethod
    def _space(self) -> tuple[Any, Any]:
        """The criterion and the space, as the core takes them."""

    def walk(
        self,
        starts: list[Array],
        tenures: Any,
        rng: np.random.Generator,
        limits: tuple[int, float, float],
        executor: Executor | None = None,
    ) -> list[tuple[float, Array, Array]]:
        """Each walk's best score, best design and last design, given its steps, deadline and target."""
        walkers = list(
            zip(
                (s.ravel().tolist() for s in starts),
                tenures,
                parallel.seeds(rng, len(starts)).tolist(),
                strict=True,
            )
        )
        work = functools.partial(
            _walk,
            (*self._space(), self.replicates),
            (limits[0], limits[1] - time.monotonic(), limits[2] + self.offset),
        )
        parts = parallel.spread(
            work, [[walker] for walker in walkers] if executor else [walkers], executor, "searching"
        )
        return [
            (value - self.offset, best.reshape(self.n, -1), last.reshape(self.n, -1))
            for part in parts
            for value, best, last in part
        ]

    @lazy
    def _fresh(self) -> OnRows:
        return OnRows(self.features, self.n * self.weights, self.problem.criterion.prior_root, self.n)

    def fresh(self, rng: np.random.Generator) -> Array:
        """A volume-sampled start."""
        return self._legal(self.codes[self._fresh.draw(parallel.seeds(rng, 1))[0]], rng)

    def perturbed(self, design: Array, count: int, rng: np.random.Generator) -> Array:
        """Some runs drawn again by volume sampling, given the rest."""
        kept = design[rng.permutation(self.n)[count:]]
        prior = self.problem.criterion.given(self.problem.whiten(self.points(kept))).prior_root
        try:
            rows = OnRows(self.features, count * self.weights, prior, count).draw(parallel.seeds(rng, 1))[0]
        except ValueError:  # The rest was too near singular to tell its rank.
            return self.fresh(rng)
        return self._legal(np.vstack([kept, self.codes[rows]]), rng)

    def _legal(self, design: Array, rng: np.random.Generator) -> Array:
        """With repeats replaced, if they are not allowed."""
        if self.replicates:
            return design
        both = np.vstack(
            [design, self.codes[np.argsort(rng.standard_exponential(len(self.codes)) / self.weights)]]
        )
        return both[pool.distinct(both)[: self.n]]


def _mixed(weights: Array, slopes: Array) -> Array:
    """The relaxation's weights, with some for every run so that starts differ."""
    spread = (slopes / slopes.max()).clip(0.2) ** 4
    return 0.8 * weights / max(weights.sum(), 1e-300) + 0.2 * spread / spread.sum()


def _unlike(features: Array, gradient: Array, sure: int, most: int, limit: float = _ALIKE) -> Array:
    """In order, the first `sure` rows and those that are unlike every one kept before them."""
    values, vectors = np.linalg.eigh(gradient)
    units = features @ vectors * np.maximum(values, 0) ** 0.25
    units /= np.linalg.norm(units, axis=1, keepdims=True) + 1e-300
    kept = np.arange(sure)
    for start in range(sure, len(units), 256):
        own = start + np.flatnonzero(
            np.abs(units[start : start + 256] @ units[kept].T).max(axis=1, initial=0) < limit
        )
        alike, free = np.triu(np.abs(units[own] @ units[own].T) >= limit, 1), np.ones(len(own), bool)
        for row in np.flatnonzero(alike.any(axis=1)):
            free &= ~alike[row] | ~free[row]
        if len(kept := np.r_[kept, own[free]]) >= most:
            break
    return kept[: max(most, sure)]


class Listed(Route):
    """Exchanges with a list of runs."""

    def __init__(
        self, problem: Problem, replicates: bool, points: Array, weights: Array, n: int | None = None
    ) -> None:
        super().__init__(problem, replicates, n)
        self.runs, self.rows = points, problem.whiten(points)
        self.codes, self.features, self.weights = np.arange(len(points))[:, None], self.rows, weights
        self.moves, self.tenure, size = len(points), 1.5 * self.n**0.5, problem.setting.size
        self.flops = (self.moves * (6 * size + 12 * self.n + 60) + 12 * size * (size + self.n)) * (
            1 if problem.criterion.trace_root is None else 2
        )

    @classmethod
    def shortlist(
        cls, problem: Problem, replicates: bool, relaxed: Relaxed, rng: np.random.Generator
    ) -> "Listed":
        """The relaxation's support, and varied runs toward which its slope is high."""
        size, n, slopes = problem.setting.size, int(problem.n), relaxed.slopes
        most = max(min(150 + 16 * size, int(3e6 / n)), 2 * size, 0 if replicates else n + min(2 * n, 500))
        weights = np.zeros(len(slopes))
        weights[relaxed.support] = relaxed.weights
        eligible = np.arange(len(slopes)) if replicates else np.flatnonzero(problem.is_new(relaxed.points))
        if len(eligible) > 8 * most:
            top = eligible[np.argpartition(-slopes[eligible], 4 * most)[: 4 * most]]
            eligible = np.unique(np.r_[top, rng.choice(eligible, 4 * most), eligible[weights[eligible] > 0]])
        order = eligible[np.lexsort([-slopes[eligible], -weights[eligible].round(6)])]
        rows = (
            order[:most]
            if not replicates
            else order[_unlike(relaxed.features[order], relaxed.gradient, 0, most)]
        )
        if (
            np.linalg.cond(problem.criterion.given(relaxed.features[rows]).prior_root) > 1e4
            or len(rows) < size
        ):
            rows = np.union1d(rows, order[weights[order] > 0])
        return cls(problem, replicates, relaxed.points[rows], _mixed(weights[rows], slopes[rows]))

    def points(self, design: Array) -> Array:
        return self.runs[design[:, 0]]

    def _space(self) -> tuple[Any, Any]:
        return self.problem.criterion.for_core(), self.rows

    def learn(self, points: Array, gradient: Array) -> None:
        """Adds the runs of a good design that the list lacks."""
        if len(self.runs) < 2 * self.moves:
            rows = np.vstack([self.rows, self.problem.whiten(points)])
            kept = _unlike(rows, gradient, len(self.rows), len(rows), 0.999)
            self.runs, self.rows = np.vstack([self.runs, points])[kept], rows[kept]

    def rounded(self, rng: np.random.Generator) -> Array:
        """The weights rounded to whole runs, where there are enough runs for that."""
        heavy = np.flatnonzero(self.weights > 0.3 / len(self.weights))
        if not self.replicates:
            heaviest = np.argsort(-self.weights, kind="stable")[: self.n]
            sound = self.n > 2 * self.rows.shape[1] and np.isfinite(self.problem.score(self.runs[heaviest]))
            return self.codes[heaviest] if sound else self.fresh(rng)
        if self.n < 2 * len(heavy):
            return self.fresh(rng)
        return self.codes[heavy.repeat(apportion(self.weights[heavy], self.n))]


class Coordinates(Route):
    """Changes of one factor, or of one block of factors that constraints tie together."""

    def __init__(
        self, problem: Problem, replicates: bool, relaxed: Relaxed, rng: np.random.Generator
    ) -> None:
        super().__init__(problem, replicates)
        region, products, size = problem.region, problem.setting.products, problem.setting.size
        assert region is not None
        assert products is not None
        axes, weights = pool.levels(region, products), np.zeros(len(relaxed.points))
        weights[relaxed.support] = relaxed.weights
        rows = np.lexsort([rng.random(len(weights)), -weights])[: max(300 + 6 * size, 4 * self.n)]
        rows = np.union1d(rows, rng.integers(len(weights), size=2 * size))
        self.blocks, self.levels, self.tables, codes = region.blocks, list[Array](), list[Any](), []
        scales, unscaled = problem.scales, np.ones(size, bool)
        for block in self.blocks:
            own = relaxed.points[rows][:, block]
            levels = _levels(own, weights[rows]) if block[0] in region.tied else axes[block[0]][:, None]
            columns = np.unique(np.concatenate([products.shares[j].columns for j in block]))
            table = products.part(block, levels)[:, columns] / np.where(unscaled, scales, 1)[columns]
            unscaled[columns] = False
            codes.append(np.abs(own[:, None] - levels).sum(axis=2).argmin(axis=1))
            self.levels.append(levels)
            self.tables.append((columns.tolist(), table))
        self._criterion = problem.unwhitened.transformed(np.diag(np.where(unscaled, 1, 1 / scales)))
        unique = pool.distinct(np.column_stack(codes))
        self.codes, self.weights = (
            np.column_stack(codes)[unique],
            _mixed(weights[rows], relaxed.slopes[rows])[unique],
        )
        self.features = problem.whiten(self.points(self.codes))
        scaled = products(self.points(self.codes)) / np.where(unscaled, 1, scales)
        ours, theirs = self._criterion.scores(scaled)[0], problem.criterion.scores(self.features)[0]
        self.usable = bool(np.isfinite(ours) and np.isfinite(theirs)) and (
            replicates or len(self.codes) > self.n
        )
        self.offset = float(ours - theirs) if self.usable else 0.0
        self.moves = sum(len(levels) - 1 for levels in self.levels)
        self.tenure = 0.5 * (self.n * self.moves) ** 0.5
        work = sum(
            (len(table) - 1) * (len(columns) + 6) * (4 * self.n + 3 * len(columns) + 30)
            for columns, table in self.tables
        )
        self.flops = (work + 12 * size * (size + self.n)) * (1 if problem.criterion.trace_root is None else 2)

    @staticmethod
    def suit(problem: Problem, replicates: bool) -> bool:
        region = problem.region
        separate = region is not None and len(region.blocks) > 2 and problem.setting.products is not None
        return separate and problem.conditioning < 1e3 and (replicates or not len(problem.fixed))

    def points(self, design: Array) -> Array:
        z = np.empty((len(design), len(self.problem.setting.coding)))
        for block, levels, column in zip(self.blocks, self.levels, design.T, strict=True):
            z[:, block] = levels[column]
        return z

    def _space(self) -> tuple[Any, Any]:
        return self._criterion.for_core(), self.tables


def _levels(values: Array, weights: Array) -> Array:
    """The weightiest settings of a block, none close to an earlier one."""
    _, first, where = np.unique(values.round(3), axis=0, return_index=True, return_inverse=True)
    ordered, kept = (
        values[first[np.argsort(-np.bincount(where.ravel(), weights), kind="stable")]],
        list[Array](),
    )
    reach = np.minimum(0.1 * np.ptp(values, axis=0), 0.5)
    while len(ordered) and len(kept) < _MOST_LEVELS:
        kept.append(ordered[0])
        ordered = ordered[(np.abs(ordered - ordered[0]) > reach).any(axis=1)]
    return np.array(kept)
