"""What a search has found and spent so far."""

import time
from dataclasses import dataclass

import numpy as np

from volsamp.design.options import SEARCH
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
    """

    best: Runs
    score: float
    degree: int
    target: float
    deadline: float = np.inf
    effort: float = 0.0
    effort_at_record: float = 0.0
    agreeing: int = 0

    def offer(self, design: Runs, score: float) -> None:
        if score > self.score + SEARCH.near * self.degree:
            self.agreeing = 0
            self.effort_at_record = self.effort
        if score > self.score + EQUAL_SCORES:
            self.best = design
            self.score = score

    def is_within(self, score: float, gain: float) -> bool:
        """Whether a score trails the record by less than a gain."""
        return score > self.score - gain * self.degree

    @property
    def is_late(self) -> bool:
        return time.monotonic() > self.deadline
