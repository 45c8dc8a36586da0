"""The distribution of an output, and its sensitivity to each input, from its surrogate.

A statistic is that of the surrogate on scrambled Sobol' points. Its error has two parts: how far
it moves over draws from the posterior, and between independent scrambles.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from volsamp._base import checks
from volsamp._base.frozen import Frozen, Result, brief, lazy
from volsamp._base.types import Array
from volsamp.measures import cubature
from volsamp.quadrature.output import Output

_DRAWS = 24
_SCRAMBLES = 8
# The points of a scramble, as powers of two: as many as this many kernel entries allow, within limits.
_ENTRIES = 1e9
_POINTS_POWERS = (10, 13)
_PAIRS_POWERS = (7, 11)
_NODE_OVERHEAD = 400
_BESIDE = 1e-9
# An event that no point hit may have a probability of up to about three in their number.
UNSEEN = 1.5


def interval_of(value: Any, std_error: Any, freedom: Any, level: float, limits: Any) -> tuple[Any, Any]:
    """Student's interval, within what is possible."""
    from scipy.special import stdtrit

    checks.fraction(level, "level")
    half = stdtrit(freedom, (1 + level) / 2) * std_error
    low, high = (np.clip(end, *limits) for end in (value - half, value + half))
    return (low, high) if np.ndim(low) else (float(low), float(high))


@dataclass(frozen=True, eq=False, repr=False)
class Statistic(Result):
    """A number that describes the distribution of an output, estimated through its surrogate.

    Attributes
    ----------
    value, std_error : float or (m,) array
    """

    name: str
    value: Any
    std_error: Any
    _limits: tuple[float, float] = (-np.inf, np.inf)

    def interval(self, level: float = 0.95) -> tuple[Any, Any]:
        """The lower and upper end of a confidence interval."""
        return interval_of(self.value, self.std_error, _SCRAMBLES - 1, level, self._limits)

    def __repr__(self) -> str:
        return f"Statistic({self.name}: value={brief(self.value)}, std_error={brief(self.std_error)})"


def _with_error(statistic: Callable[[Array], Array], samples: Array) -> tuple[Array, Array]:
    """`samples` is `(scrambles, points, …, 1 + draws)`, and the statistic takes away one leading axis."""
    pooled = statistic(samples.reshape(-1, *samples.shape[2:]))
    value = pooled[..., 0]
    over_draws = np.mean((pooled[..., 1:] - value[..., None]) ** 2, axis=-1)
    over_scrambles = (
        np.var([statistic(part[..., :1])[..., 0] for part in samples], axis=0, ddof=1) / _SCRAMBLES
    )
    return value, np.sqrt(over_draws + over_scrambles)


def _indices(samples: Array) -> Array:
    """First-order (Saltelli and others 2010) and total (Jansen 1999).

    The rows are `A`, `B`, and `A` with each column of `B`.
    """
    centred = samples - samples[:, :2].mean(axis=(0, 1))
    changes = centred[:, 2:] - centred[:, :1]
    variance = np.mean(centred[:, :2] ** 2, axis=(0, 1))
    parts = np.array([np.mean(centred[:, 1:2] * changes, axis=0), np.mean(changes**2, axis=0) / 2])
    return np.divide(parts, variance, out=np.zeros_like(parts), where=variance > 0)


class Distribution(Frozen):
    """Of one output's surrogate, under the normalised measure."""

    def __init__(self, output: Output) -> None:
        self.output = output
        self.dim = output.inputs.measure.dim

    def _size(self, copies: int, powers: tuple[int, int]) -> int:
        each = _SCRAMBLES * copies * self.dim * (len(self.output.model.posterior.nodes) + _NODE_OVERHEAD)
        return 1 << int(np.clip(np.log2(_ENTRIES / each), *powers))

    def _draws(self, points: Array) -> Array:
        rows = points.reshape(-1, self.dim)
        flat = self.output.model.draws(rows, _DRAWS, np.random.default_rng(0))
        values = self.output.values
        for end, model in self.output.plateaus:
            is_on = model.draws(rows, _DRAWS, np.random.default_rng(0)) > 1 / 2
            others = values[values != end]
            # Off the plateau the output is strictly beside it, and with two values it is the other.
            inward = others[0] - end
            beside = (
                end + inward * np.maximum((flat - end) / inward, _BESIDE) if np.ptp(others) else others[0]
            )
            flat = np.where(is_on, end, beside)
        return flat.reshape(*points.shape[:-1], -1)

    @lazy
    def samples(self) -> Array:
        """As `(scrambles, points, 1 + draws)`."""
        size = self._size(1, _POINTS_POWERS)
        rng = np.random.default_rng(0)
        units = np.vstack([cubature.sobol(self.dim, size, rng) for _ in range(_SCRAMBLES)])
        return self._draws(self.output.inputs.from_unit(units).reshape(_SCRAMBLES, size, self.dim))

    def _unseen(self) -> float:
        """Equal values are no proof of a constant: they leave room for a rare event of their own size."""
        values = self.output.values
        is_open = not np.ptp(values) and not self.output.is_complete
        return UNSEEN / len(values) if is_open else 0.0

    def variance(self) -> tuple[Array, Array]:
        value, error = _with_error(lambda samples: samples.var(axis=0), self.samples)
        # Every scramble misses the furthest tail, which weighs about as much as their own extremes.
        extremes = np.max((self.samples[..., 0] - self.samples[..., 0].mean()) ** 2, axis=1)
        error = np.sqrt(
            error**2
            + (extremes.mean() / self.samples.shape[1] / 2) ** 2
            + (self.output.unvisited * value) ** 2
        )
        return value, np.maximum(error, self._unseen() * (self.output.values[0] or 1) ** 2)

    def quantile(self, level: float) -> tuple[Array, Array]:
        if min(level, 1 - level) < (least := 1 / self.samples.shape[1]):
            raise ValueError(f"the quantile {level:g} is too far out: tails are resolved down to {least:.1g}")
        value, error = _with_error(lambda samples: np.quantile(samples, level, axis=0), self.samples)
        return value, np.hypot(error, self.output.unvisited * self.output.values.std())

    def probability(self, above: float, below: float) -> tuple[Array, Array]:
        value, error = _with_error(
            lambda samples: np.mean((samples > above) & (samples < below), axis=0), self.samples
        )
        return value, np.maximum(
            error, max(self._unseen(), self.output.unvisited / 2, UNSEEN / self.samples[..., 0].size)
        )

    def sobol_indices(self) -> tuple[Array, Array]:
        """Each as `(2, inputs)`: first-order and total."""
        size = self._size(self.dim + 2, _PAIRS_POWERS)
        rng = np.random.default_rng(0)
        units = np.vstack([cubature.sobol(2 * self.dim, size, rng) for _ in range(_SCRAMBLES)])
        first, second = (self.output.inputs.from_unit(half) for half in np.hsplit(units, 2))
        mixed = np.where(np.eye(self.dim, dtype=bool), second[:, None], first[:, None])
        points = np.concatenate([first[:, None], second[:, None], mixed], axis=1)
        value, error = _with_error(_indices, self._draws(points.reshape(_SCRAMBLES, size, -1, self.dim)))
        return value.clip(0, 1), np.hypot(error, self.output.unvisited / 2)
