"""The bound of the equivalence theorem (Kiefer and Wolfowitz 1960)."""

from dataclasses import dataclass, replace

import numpy as np

from volsamp._base.types import Array
from volsamp.design.criteria import Information


@dataclass(frozen=True, eq=False)
class Certificate:
    """The tangent to the score at some information matrix, where its gradient is `C`.

    No design of `n` runs scores above `score + degree · log((base + n · peak)/degree)`, where `base`
    is `tr(CΛ)` and `peak` is the largest `xᵀCx` of any run.
    """

    score: float
    gradient: Array
    degree: int
    base: float
    peak: float

    @classmethod
    def at(cls, criterion: Information, score: Array | float, gradient: Array, peak: float) -> "Certificate":
        base = float(np.sum((criterion.prior_root @ gradient) * criterion.prior_root))
        return cls(float(score), gradient, criterion.degree, base, float(peak))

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
        return float(np.exp(min((score - self.ceiling(n)) / self.degree, 0)))
