"""The search for an exact design: generations of tabu walks, whose best designs are then refined.

The sequence of generations depends on the seed alone, and a deadline only cuts it short. So more
time never gives a worse design.
"""

import time
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from volsamp._base.limits import require_memory
from volsamp._base.progress import Progress
from volsamp._base.types import Array
from volsamp.design.problem import Problem
from volsamp.design.refine import Refiner
from volsamp.design.relaxation import Relaxed
from volsamp.design.routes import Coordinates, Listed, Route

# The effort of a default call on a large problem, of one generation, and of a step besides its flops.
_MOST_EFFORT = 1.1e11
_GENERATION = 2.5e9
_STEP_OVERHEAD = 2e4
# With more runs, a pass over every candidate takes seconds, and gains next to nothing.
_MOST_EXCHANGED = 1000


@dataclass
class Walker:
    """One line of search. `resume` is where it goes on from, if its last walk was a success."""

    score: float = -np.inf
    best: Array | None = None
    resume: Array | None = None
    failures: int = 0
    counted: bool = False


class Search(Refiner):
    """Holds the best design so far, at every moment."""

    def __init__(
        self,
        problem: Problem,
        relaxed: Relaxed,
        replicates: bool,
        rng: np.random.Generator,
        executor: Executor | None,
    ) -> None:
        super().__init__(problem, relaxed, replicates, rng)
        self.executor = executor
        self.listed = Listed.shortlist(problem, replicates, relaxed, rng)
        if not replicates and len(self.listed.runs) < self.n:
            raise ValueError(
                f"only {len(self.listed.runs)} different runs are left to choose {self.n} from: "
                "allow replicates, or ask for fewer"
            )
        require_memory(
            6 * self.n * self.listed.moves,
            f"a search for {self.n} runs",
            "allow replicates, or ask for fewer",
        )
        self.routes: list[Route] = [self.listed]
        if (
            Coordinates.suit(problem, replicates)
            and (route := Coordinates(problem, replicates, relaxed, rng)).usable
        ):
            self.routes.insert(0, route)
        self.best = self.listed.points(self.listed.rounded(rng))
        self.score, self.hits, self.effort_at_record = problem.score(self.best), 0, 0.0
        # The most that refining has lately added to a score, and the effort that `_finish` has taken.
        self.lift, self.finishing = np.inf, 0.0

    def run(self, deadline: float) -> None:
        """Searches until the deadline, or without one for an effort that the problem's size sets."""
        self.deadline, started, limited = deadline, time.monotonic(), np.isfinite(deadline)
        flops = self.routes[0].flops + _STEP_OVERHEAD
        width = 2 * int(np.clip(_GENERATION / (100 * self.n * flops), 1, 4))
        teams = [[Walker() for _ in range(width)] for _ in self.routes]
        records, spent = np.full(len(teams), -np.inf), np.zeros(len(teams))
        budget = max(
            min(_MOST_EFFORT, 15 * flops * (self.n * self.problem.setting.size) ** 1.5),
            min(16 * self.n * flops, 3 * _MOST_EFFORT),
        )
        progress, generation = Progress("searching", deadline - started if limited else budget), 0
        try:
            while (
                self.score < self.target
                and time.monotonic() < deadline
                and (limited or not self._enough(budget))
            ):
                # A route that lags gets a small share of the effort; the first gets the benefit of the doubt.
                shares = np.where(records < records.max() - 1e-3 * self.degree, 0.05, 0.2)
                shares[np.argmax(records >= records.max() - 1e-3 * self.degree)] = 1
                turn, before = int(np.argmin(spent / shares)), self.effort
                records[turn] = max(
                    records[turn], self._generation(self.routes[turn], teams[turn], generation)
                )
                spent[turn], generation = spent[turn] + self.effort - before, generation + 1
                progress.show(time.monotonic() - started if limited else self.effort)
        finally:
            progress.close()

    def _enough(self, budget: float) -> bool:
        settled = self.hits >= 6 and self.effort > max(3 * self.effort_at_record, budget / 4)
        return (
            settled
            or self.effort > budget
            or (
                self.score > self.target - 1e-4 * self.degree
                and self.effort + 100 * self.routes[0].flops > 1e9
            )
        )

    def _start(self, route: Route, walker: Walker) -> Array:
        if walker.resume is not None:
            return walker.resume
        self.effort += 4e6 + 4 * route.features.size * route.features.shape[1]
        if walker.best is None:
            return route.fresh(self.rng)
        return route.perturbed(
            walker.best, min(self.n, 2 + int(self.n * self.rng.uniform(0.03, 0.25))), self.rng
        )

    def _generation(self, route: Route, team: list[Walker], number: int) -> float:
        """One walk for each of a team. Returns the best score that they led to."""
        flops = route.flops + _STEP_OVERHEAD
        steps = int(
            max(
                min(
                    10 * self.n * 1.5 ** min(number, 20),
                    30 * self.n * route.moves,
                    _GENERATION / len(team) / flops,
                ),
                20,
            )
        )
        tenures = route.tenure * np.exp(self.rng.uniform(-0.9, 0.9, len(team)))
        starts = [self._start(route, walker) for walker in team]
        walks = route.walk(starts, tenures, self.rng, (steps, self.deadline, self.target), self.executor)
        self.effort += len(team) * steps * flops
        leader, improved = max(walker.score for walker in team), []
        for i, (walker, (score, best, last)) in enumerate(zip(team, walks, strict=True)):
            if score > walker.score + 1e-7:
                walker.score, walker.best, walker.resume, walker.failures = score, best, last, 0
                improved.append(walker)
            else:
                walker.resume, walker.failures = None, walker.failures + 1
            if (
                walker.failures > (8 if walker.score >= leader and not self.moving else 2)
                or walker.best is None
            ):
                team[i] = Walker()
        improved.sort(key=lambda walker: -walker.score)
        return self._refine(route, improved) if improved else -np.inf

    def _refine(self, route: Route, walkers: list[Walker]) -> float:
        """Leaves the route's finite set of designs, for the whole space."""
        designs = np.array([route.points(walker.best) for walker in walkers if walker.best is not None])
        scores = np.array([walker.score for walker in walkers])
        self._offer(designs[0], scores[0])
        # Only a design that refining could bring to the record is worth it.
        hopeful = scores + self.lift > self.score - 1e-7 * self.degree
        if self.moving and hopeful.any():
            designs[hopeful], scores[hopeful] = self.polish(designs[hopeful], 30, 2e-5)
        top, before = int(scores.argmax()), self.effort
        if (hopeful[top] and abs(scores[top] - self.score) > 1e-7 * self.degree) or self.lift == np.inf:
            designs[top], scores[top] = self._finish(
                designs[top], scores[top], exchange=self.finishing < 0.25 * self.effort + 5e8
            )
            self.finishing += self.effort - before
        lifts = 1.5 * (scores - [walker.score for walker in walkers]).max() + 2e-4 * self.degree
        self.lift = lifts if self.lift == np.inf else max(lifts, self.lift * (0.9 if hopeful.any() else 1))
        for walker, design, score in zip(walkers, designs, scores, strict=True):
            self._offer(design, score)
            if score > self.score - 1e-4 * self.degree and not walker.counted:
                walker.counted, self.hits = True, self.hits + 1
        return float(scores[top])

    def _offer(self, design: Array, score: float) -> None:
        if score > self.score + 1e-4 * self.degree:
            self.hits, self.effort_at_record = 0, self.effort
        if score > self.score + 1e-10:
            self.best, self.score = design.copy(), score

    def _finish(self, design: Array, score: float, *, exchange: bool = True) -> tuple[Array, float]:
        """Exchanges with every candidate or neighbour, and the polish, in turn until neither helps."""
        allowed = self.effort + _GENERATION
        for _ in range(12 if exchange else 0):
            self._offer(design, score)
            if time.monotonic() > self.deadline or self.effort > allowed or self.n > _MOST_EXCHANGED:
                break
            found, gained = self.exchange(design)
            if gained < score + 1e-7 * self.degree:
                break
            design, score = found, gained
            if self.moving:
                (design,), (score,) = self.polish(design[None], 30, 2e-5)
        if self.moving and score > self.score - 3e-4 * self.degree:
            (design,), (score,) = self.polish(design[None], 400, 1e-9)
        if score >= self.score - 1e-10:
            self.listed.learn(design, self.relaxed.gradient)
        return design, score
