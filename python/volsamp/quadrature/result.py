"""The estimate of an integral."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from volsamp._base import checks
from volsamp._base.frozen import Result, brief
from volsamp._base.types import Array


@dataclass(frozen=True, eq=False, repr=False)
class Integral(Result):
    """An estimate of an integral.

    Attributes
    ----------
    value : float or (m,) array
        The estimate, with one entry for each output of the integrand.
    std_error : float, (m,) array or None
        Its standard error. None if the method has no honest one from a single rule.
    method : str
        The method that gave the nodes and weights.
    nodes, values : arrays
        Every evaluation that was made.
    degrees_of_freedom : float
        Of the Student law behind `interval`.
    kernel : Kernel, tuple of kernels or None
        The kernel that set the weights; one for each output if they were fitted separately. None
        if it was fitted to the quantiles of a long-tailed law, or if none was needed.
    """

    value: Any
    std_error: Any
    method: str
    nodes: Array
    values: Array
    degrees_of_freedom: float = np.inf
    kernel: Any = None
    _unseen: Any = 0.0

    def interval(self, level: float = 0.95) -> tuple[Any, Any]:
        """The lower and upper end of a confidence interval."""
        from scipy.special import stdtrit

        if not 0 < checks.number(level, "level") < 1:
            raise ValueError(f"level must lie between 0 and 1, not {level}")
        if self.std_error is None:
            raise ValueError(
                f"one {self.method!r} rule of {len(self.nodes)} nodes gives no error bar: "
                "pass repeats=5 or more"
            )
        half = float(stdtrit(self.degrees_of_freedom, (1 + level) / 2)) * self.std_error
        return self.value - half, self.value + half

    def __repr__(self) -> str:
        error = "None" if self.std_error is None else brief(self.std_error)
        value = f"{self.value:.12g}" if np.ndim(self.value) == 0 else brief(self.value)
        return (
            f"Integral(value={value}, std_error={error}, method={self.method!r}, "
            f"evaluations={len(self.nodes)})"
        )


def plain(value: Any) -> Any:
    """A float for one output, and an array for several."""
    if not np.isfinite(value).all():
        raise ValueError("the integral overflows float64: rescale the integrand or the measure")
    return float(value) if np.ndim(value) == 0 else np.asarray(value)


def binary_scale(columns: Array) -> Array:
    """For each column, a power of two near its largest size."""
    return np.ldexp(1.0, np.frexp(np.abs(columns).max(axis=0))[1] - 1)


def centre_and_spread(points: Array) -> tuple[Array, Array]:
    """The middle and half-width of each axis's range; the width is never zero."""
    low, high = points.min(axis=0), points.max(axis=0)
    return low / 2 + high / 2, np.where(high > low, high / 2 - low / 2, np.abs(low) + (low == 0))


def root_sum_of_squares(terms: Array) -> Array:
    """Along the first axis, at any scale."""
    return np.hypot.reduce(np.abs(terms), axis=0)


def average(parts: Sequence[Integral], unbiased: bool) -> Integral:
    """The mean of independent estimates, with an error from their spread."""
    if len(parts) == 1:
        return parts[0]
    repeats, estimates = len(parts), np.array([part.value for part in parts])
    value = estimates.mean(axis=0)
    error = root_sum_of_squares(estimates - value) / np.sqrt(repeats * (repeats - 1))
    if parts[0].std_error is not None and not unbiased:
        # Repeats share their bias, which the spread cannot see.
        error = np.maximum(error, np.mean([part.std_error for part in parts], axis=0))
    error = np.maximum(
        error, np.abs(np.spacing(value)) + np.min([part._unseen for part in parts], axis=0) / repeats
    )
    freedom = repeats - 1 if unbiased else max(repeats - 1, parts[0].degrees_of_freedom)
    nodes, values = np.vstack([p.nodes for p in parts]), np.concatenate([p.values for p in parts])
    return Integral(plain(value), plain(error), parts[0].method, nodes, values, freedom, parts[0].kernel)
