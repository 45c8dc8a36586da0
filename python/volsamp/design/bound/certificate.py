"""The bound of the equivalence theorem (Kiefer and Wolfowitz 1960)."""

from dataclasses import dataclass, replace

import numpy as np

from volsamp._base.types import Array
from volsamp.design.criteria import Information
from volsamp.design.problem import slopes_of


@dataclass(frozen=True, eq=False)
class Certificate:
    """The tangent to the score at some information matrix, where its gradient is `C`.

    No design of `n` runs scores above `score + degree · log((base + n · peak)/degree)`, where `base`
    is `tr(CΛ)` and `peak` is the largest `xᵀCx` of any run. Unless `is_proven`, a search found it.
    """

    score: float
    gradient: Array
    degree: int
    base: float
    peak: float
    is_proven: bool

    @classmethod
    def at(
        cls, criterion: Information, score: Array | float, gradient: Array, peak: float, *, is_proven: bool
    ) -> "Certificate":
        base = float(np.sum((criterion.prior_root @ gradient) * criterion.prior_root))
        return cls(float(score), gradient, criterion.degree, base, float(peak), is_proven)

    def raised(self, slopes: Array) -> "Certificate":
        """With the slopes of further runs."""
        return replace(self, peak=float(slopes.max(initial=self.peak)))

    def ceiling(self, n: float) -> float:
        """Infinite if the tangent is at a singular matrix, and so says nothing."""
        if not np.isfinite(self.score):
            return np.inf
        return self.score + self.degree * float(np.log((self.base + n * self.peak) / self.degree))

    def efficiency(self, score: float, n: float) -> float:
        """A lower bound, for a design of `n` runs with this score."""
        return float(np.exp(min((score - self.ceiling(n)) / self.degree, 0))) if np.isfinite(score) else 0.0

    def bound(
        self, criterion: Information, rows: Array, n: float, inside: Array | slice = slice(None)
    ) -> float:
        """The same for a design's whitened rows. Those `inside` the domain may show a missed peak."""
        checked = self if self.is_proven else self.raised(slopes_of(rows[inside], self.gradient))
        return checked.efficiency(float(criterion.scores(rows)), n)
