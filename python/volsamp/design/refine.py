"""Improves designs over the whole space, where walks keep to a finite part of it."""

import numpy as np

from volsamp import _core
from volsamp._base.types import Array
from volsamp.design import pool
from volsamp.design.ascent import ascend
from volsamp.design.problem import Problem
from volsamp.design.relaxation import Relaxed
from volsamp.design.routes import Listed

# Without replicates, the polish keeps runs this far apart, in coded units.
_APART = 0.02


class Refiner:
    """The moves, and what they share with the search that makes them.

    Attributes
    ----------
    effort : float
        The work done so far, in flops or what takes as long. One core does about 1e10 a second.
    target : float
        A score that no design can exceed.
    moving : bool
        Whether there are continuous factors.
    """

    def __init__(
        self, problem: Problem, relaxed: Relaxed, replicates: bool, rng: np.random.Generator
    ) -> None:
        self.problem, self.relaxed, self.replicates, self.rng = problem, relaxed, replicates, rng
        self.n, self.degree, self.effort = int(problem.n), problem.criterion.degree, 0.0
        self.target, self.deadline = relaxed.certificate.ceiling(self.n) - 1e-7 * self.degree, np.inf
        self.moving = problem.region is not None and len(problem.region.coding.continuous) > 0

    def exchange(self, design: Array) -> tuple[Array, float]:
        """A short walk among each run's best replacements, from all candidates and neighbours."""
        problem, points, features = self.problem, self.relaxed.points, self.relaxed.features
        rows, criterion = problem.whiten(design), problem.criterion.for_core()
        found = [design, points[_core.replacements(criterion, features, rows)]]
        size = len(features)
        if problem.region and not problem.complete:
            axes, some = (
                pool.levels(problem.region, problem.setting.products, 3, most=32),
                design[pool.distinct(design)],
            )
            near, allowed = pool.neighbours(problem.region, some, axes, range(len(axes)), self.rng)
            found.append(near[allowed][_core.replacements(criterion, problem.whiten(near[allowed]), rows)])
            size += 3 * int(allowed.sum())
        self.effort += 2e7 + size * rows.shape[1] * (sum(rows.shape) + 40) + 20 * size * self.n
        runs = np.vstack(found)
        if not self.replicates:
            runs = runs[pool.distinct(runs)]
            runs = runs[problem.is_new(runs) & (self._spaced(runs) | (np.arange(len(runs)) < self.n))]
        route, start = Listed(problem, self.replicates, runs, np.ones(len(runs))), np.arange(self.n)[:, None]
        score, best, _ = route.walk([start], [2.0], self.rng, (min(self.n, 200), self.deadline, self.target))[
            0
        ]
        return route.points(best), score

    def _spaced(self, runs: Array) -> Array:
        """Whether each run keeps its distance from those before it, and from the fixed ones."""
        if not self.moving:
            return np.ones(len(runs), bool)
        from scipy.spatial import cKDTree

        close = cKDTree(np.vstack([self.problem.fixed, runs])).query_pairs(
            _APART, np.inf, output_type="ndarray"
        )
        return ~np.isin(np.arange(len(runs)), close.max(axis=1, initial=-1) - len(self.problem.fixed))

    def polish(self, designs: Array, steps: int, tolerance: float) -> tuple[Array, Array]:
        """A stack of designs with their continuous factors moved uphill, and their scores."""
        problem, region, size = self.problem, self.problem.region, self.problem.setting.size
        assert region is not None

        def objective(rows: Array) -> tuple[Array, Array]:
            whitened = rows @ problem.transform
            scores, gradients = problem.criterion.scores(whitened)
            entries = rows.size * (48 * len(region.coding.continuous) + 12 * size)
            self.effort += entries + (2.5e7 if region.constraints else 6e6)
            return scores, 2 * whitened @ gradients @ problem.transform.T

        moved, scores = ascend(
            region,
            problem.setting.fast,
            objective,
            designs,
            (steps, tolerance * self.degree, self.deadline),
        )
        if self.replicates:
            return moved, scores
        for design, start in zip(moved, designs, strict=True):
            # Runs that have merged go back, and then any that those land on.
            while (
                crowded := ~(self._spaced(design) & self._spaced(design[::-1])[::-1])
                & (design != start).any(axis=1)
            ).any():
                design[crowded] = start[crowded]
        return moved, np.array([problem.score(design) for design in moved])
