"""A finite set of designs that the core can walk in."""

import functools
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from concurrent.futures import Executor
from typing import Any, NamedTuple

import numpy as np

from volsamp import _core
from volsamp._base import parallel
from volsamp._base.types import Array
from volsamp.design.options import SHORTLIST
from volsamp.design.problem import Problem
from volsamp.design.space.domain import Runs


class Limits(NamedTuple):
    """A walk ends after so many steps, at a deadline, or on reaching a score."""

    steps: int
    deadline: float
    target: float


class Walked(NamedTuple):
    score: float
    best: Array
    last: Array


def _walk(objective: Any, replicates: bool, limits: Any, walkers: list[Any]) -> list[Any]:
    return _core.tabu(objective, replicates, walkers, limits)


class Neighbourhood(ABC):
    """A design here is an array of integer codes, with one row a run.

    Attributes
    ----------
    codes, rows, weights : arrays
        The runs that starts are drawn from, with their whitened rows and their chances.
    moves : int
        The number of moves of one run.
    step_effort : float
        About the cost of a step.
    tenure : float
        The typical number of steps for which a move stays forbidden.
    offset : float
        What the core's values exceed the problem's scores by.
    is_faithful : bool
        False if the walks follow an imitation of the model, whose scores must not be trusted.
    """

    codes: Array
    rows: Array
    weights: Array
    moves: int
    step_effort: float
    tenure: float
    offset = 0.0
    is_faithful = True

    def __init__(self, problem: Problem, replicates: bool, n: int) -> None:
        self.problem = problem
        self.replicates = replicates
        self.n = n

    @abstractmethod
    def runs_of(self, design: Array) -> Runs: ...

    @abstractmethod
    def _for_core(self) -> tuple[Any, Any]:
        """The objective and the moves."""

    def _step_effort(self, scan_effort: float) -> float:
        """With the update of the information, which costs about twelve of its products with a row."""
        size = self.problem.size
        return (scan_effort + 12 * size * (size + self.n)) * self.problem.criterion.step_cost

    def walk(
        self,
        starts: Sequence[Array],
        tenures: Sequence[float] | Array,
        rng: np.random.Generator,
        limits: Limits,
        executor: Executor | None = None,
    ) -> list[Walked]:
        """One tabu walk from each start."""
        flat_starts = [start.ravel().tolist() for start in starts]
        walkers = list(zip(flat_starts, tenures, parallel.seeds(rng, len(starts)).tolist(), strict=True))
        core_limits = limits.steps, limits.deadline - time.monotonic(), limits.target + self.offset
        work = functools.partial(_walk, self._for_core(), self.replicates, core_limits)
        pieces = [[walker] for walker in walkers] if executor else [walkers]
        return [
            Walked(value - self.offset, best.reshape(self.n, -1), last.reshape(self.n, -1))
            for part in parallel.spread(work, pieces, executor, "searching")
            for value, best, last in part
        ]


def start_chances(weights: Array, slopes: Array) -> Array:
    """A guide's weights, with some for every run so that starts differ."""
    spread = (slopes / slopes.max()).clip(SHORTLIST.least_slope) ** SHORTLIST.slope_power
    guided = (1 - SHORTLIST.spread_share) * weights / (weights.sum() or 1)
    return guided + SHORTLIST.spread_share * spread / spread.sum()
