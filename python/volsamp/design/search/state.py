"""What a search has found and spent so far."""

import time
from dataclasses import dataclass, field

import numpy as np

from volsamp.design.options import SEARCH, TIES
from volsamp.design.space.domain import Runs

# Scores that differ by less are equal.
EQUAL_SCORES = 1e-10


@dataclass
class State:
    """The best design at every moment, and the limits of the search.

    Attributes
    ----------
    degree : int
        The criterion's, which turns gains into differences of scores.
    target : float
        A score that no design can exceed.
    agreeing : int
        The walkers that have come near the record.
    ties : list of Runs
        Some other designs that score as well as the best.
    """

    best: Runs
    score: float
    degree: int
    target: float
    deadline: float = np.inf
    effort: float = 0.0
    effort_at_record: float = 0.0
    agreeing: int = 0
    ties: list[Runs] = field(default_factory=list)

    def offer(self, design: Runs, score: float) -> None:
        if score > self.score + SEARCH.near * self.degree:
            self.agreeing = 0
            self.effort_at_record = self.effort
        if score > self.score + EQUAL_SCORES or not len(self.best):
            self.best = design
            self.ties = []
            self.score = score
        elif (
            self.is_within(score, SEARCH.tie) and design is not self.best and len(self.ties) < TIES.most_kept
        ):
            self.ties.append(design)

    def is_within(self, score: float, gain: float) -> bool:
        """Whether a score trails the record by less than a gain."""
        return score > self.score - gain * self.degree

    @property
    def is_late(self) -> bool:
        return time.monotonic() > self.deadline
