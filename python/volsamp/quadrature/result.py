"""The estimate of an integral, and all else that the same runs tell."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from volsamp._base import checks, tables
from volsamp._base.frozen import Result, brief
from volsamp._base.scales import root_sum_of_squares
from volsamp._base.types import EPS, Array, Seed
from volsamp.quadrature.runs import Runs
from volsamp.quadrature.statistics import UNSEEN, Distribution, Statistic, interval_of
from volsamp.surrogate.interpolant import Interpolant

# The rounding of a weighted sum, in units of the last place of its terms.
_ROUNDING_UNITS = 4


@dataclass(frozen=True)
class Estimate:
    """What an estimator makes of the scaled columns of some runs."""

    value: Array
    std_error: Array | None = None
    degrees_of_freedom: Any = np.inf
    kernel: Any = None
    # Whether every atom of the measure was evaluated.
    is_complete: Any = False


@dataclass(frozen=True, eq=False, repr=False)
class Integral(Result):
    """An estimate of an integral.

    The methods for the variance, quantiles, probabilities and Sobol' indices describe `f(X)`, where
    `X` follows the normalised measure. They need no further runs: they come from `surrogate`.

    Attributes
    ----------
    value : float or (m,) array
        The estimate, with one entry for each output of the integrand.
    std_error : float, (m,) array or None
        Its standard error. None if the method has no honest one from a single rule, and infinite
        while one node carries the sum of a peaked integrand.
    method : str
        The method that gave the estimate.
    degrees_of_freedom : float or (m,) array
        Of the Student law behind `interval`.
    kernel : Kernel, tuple of kernels or None
        The kernel that set the weights; one for each output if they were fitted separately. None
        if it was fitted to quantiles or logarithms, or if none was needed.
    converged : bool or None
        Whether the 95% interval met the tolerance, if `integrate` was given one.
    """

    value: Any
    std_error: Any
    method: str
    degrees_of_freedom: Any
    kernel: Any
    _runs: Runs
    _limits: Array
    converged: bool | None = None

    @property
    def nodes(self) -> Array:
        """Of every evaluation that was made."""
        return self._runs.nodes

    @property
    def values(self) -> Array:
        """At the nodes; NaN for a failed run."""
        return self._runs.values

    @property
    def failed(self) -> int:
        """The number of runs in which some output is NaN."""
        return int(self._runs.has_failed.any(axis=1).sum())

    @property
    def names(self) -> tuple[Any, ...] | None:
        """Of the inputs, if they have any."""
        return self._runs.names

    @property
    def surrogate(self) -> Interpolant:
        """A model of `f` with a fitted kernel, in the user's units."""
        return self._runs.surrogate

    def interval(self, level: float = 0.95) -> tuple[Any, Any]:
        """The lower and upper end of a confidence interval. For a probability it stays within `[0, 1]`."""
        if self.std_error is None:
            raise ValueError(
                f"one {self.method!r} rule of {len(self.nodes)} nodes gives no error bar: "
                "pass repeats=5 or more"
            )
        return interval_of(self.value, self.std_error, self.degrees_of_freedom, level, self._limits)

    def next_nodes(self, n: int, pending: Any = None, rng: Seed = None) -> Array:
        """Where to evaluate next, given the values so far and the `pending` runs that are under way."""
        dim = self._runs.measure.dim
        is_none = pending is None or not np.size(pending)
        waiting = (
            np.empty((0, dim)) if is_none else tables.points_by_name(pending, "pending", self.names, dim)
        )
        return self._runs.next_nodes(checks.count(n, "n"), waiting, checks.generator(rng))

    def _samples(self, output: int) -> Array:
        """Of an output, with a column for the surrogate and one for each draw from its posterior."""
        samples = self._runs.distributions[output].samples
        return samples.reshape(-1, samples.shape[-1]) * self._runs.scales[output]

    def _statistic(
        self,
        name: str,
        compute: Callable[[Distribution, float], Any],
        power: int,
        limits: tuple[float, float],
    ) -> Statistic:
        """`compute` gets an output's distribution and scale, and its result has that scale to a `power`."""
        runs = self._runs
        found = np.array([compute(*pair) for pair in zip(runs.distributions, runs.scales, strict=True)])
        with np.errstate(over="ignore"):
            value, error = (
                _plain(part.reshape(self.values.shape[1:]), name) for part in found.T * runs.scales**power
            )
        return Statistic(name, value, error, limits)

    def variance(self) -> Statistic:
        """Of `f(X)`, at any offset."""
        return self._statistic("variance", lambda distribution, _: distribution.variance(), 2, (0, np.inf))

    def quantile(self, q: float) -> Statistic:
        """The value that `f(X)` stays below with probability `q`."""
        checks.fraction(q, "q")
        return self._statistic(
            "quantile", lambda distribution, _: distribution.quantile(q), 1, (-np.inf, np.inf)
        )

    def probability(self, above: float | None = None, below: float | None = None) -> Statistic:
        """That `f(X)` is above one limit, below another, or between the two."""
        if above is None and below is None:
            raise ValueError("give a limit: above=, below= or both")
        low = -np.inf if above is None else checks.number(above, "above")
        high = np.inf if below is None else checks.number(below, "below")
        if low >= high:
            raise ValueError(
                f"no value is both above {above} and below {below}: for either, add two probabilities"
            )
        return self._statistic(
            "probability", lambda one, scale: one.probability(low / scale, high / scale), 0, (0, 1)
        )

    def sobol_indices(self) -> Any:
        """Each input's share of the variance: alone (`first`), and with its interactions (`total`).

        Returns a DataFrame with a row for each input, and standard errors in `first_error` and
        `total_error`. With several outputs, its index also has the output's number.
        """
        import pandas as pd

        measure = self._runs.measure
        if measure.axes is None or measure.axes.mixing is not None:
            raise ValueError("Sobol' indices need independent inputs, and this measure's are not")
        index = pd.Index(self.names or [f"x{j + 1}" for j in range(measure.dim)], name="input")
        columns = ["first", "total", "first_error", "total_error"]
        frames = [
            pd.DataFrame(np.vstack(one.sobol_indices()).T, index, columns) for one in self._runs.distributions
        ]
        return frames[0] if self.values.ndim == 1 else pd.concat(dict(enumerate(frames)), names=["output"])

    def __repr__(self) -> str:
        error = "None" if self.std_error is None else brief(self.std_error)
        value = f"{self.value:.12g}" if np.ndim(self.value) == 0 else brief(self.value)
        failed = f", failed={self.failed}" if self.failed else ""
        converged = "" if self.converged is None else f", converged={self.converged}"
        return (
            f"Integral(value={value}, std_error={error}, method={self.method!r}, "
            f"evaluations={len(self.nodes)}{failed}{converged})"
        )


def _plain(value: Array, name: str | None = None) -> Any:
    """A float for one output, and an array for several. What has a `name` must be finite."""
    if name and not np.isfinite(value).all():
        raise ValueError(f"the {name} overflows float64: rescale the integrand or the measure")
    return float(value) if np.ndim(value) == 0 else np.asarray(value)


def finished(runs: Runs, found: Estimate, method: str, mass: float, is_weighted: bool) -> Integral:
    """An estimate in the user's scale, with what holds for every method.

    `mass` is the integral of `|g|`, and `is_weighted` says that there is a `g`.
    """
    shape = runs.values.shape[1:]
    columns = runs.columns
    low, high = np.nanmin(columns, axis=0), np.nanmax(columns, axis=0)
    counts = np.sum(~runs.has_failed, axis=0)
    is_event = np.isin(np.nan_to_num(runs.values.reshape(columns.shape)), (0, 1)).all(axis=0) & (
        not is_weighted
    )
    limits = np.array([np.where(is_event, 0, -np.inf), np.where(is_event, mass, np.inf)])
    freedom = np.broadcast_to(found.degrees_of_freedom, len(counts)).astype(float)
    error = None
    with np.errstate(over="ignore"):
        value = found.value * runs.scales
        if found.std_error is not None and (counts.min() > 2 or np.all(found.is_complete)):
            # Equal values are no proof of a constant: they leave room for a rare event of their own size.
            is_open = (low == high) & ~np.asarray(found.is_complete)
            unseen = is_open * UNSEEN * mass / counts * np.where(high == 0, 1, np.abs(high) * runs.scales)
            rounding = _ROUNDING_UNITS * EPS * mass * np.nanmean(np.abs(columns), axis=0)
            error = _plain(
                np.maximum(np.maximum(found.std_error, rounding) * runs.scales, unseen).reshape(shape)
            )
            freedom[is_open] = np.inf
    value = _plain(np.clip(value, *limits) if method == "kernel" else value, "integral")
    return Integral(
        _plain(np.reshape(value, shape)),
        error,
        method,
        _plain(freedom.reshape(shape)),
        found.kernel,
        runs,
        limits.reshape(2, *shape),
    )


def average(parts: Sequence[Integral], unbiased: bool) -> Integral:
    """The mean of independent estimates, with an error from their spread."""
    first = parts[0]
    if (repeats := len(parts)) == 1:
        return first
    nodes = np.vstack([part.nodes for part in parts])
    runs = Runs(first._runs.measure, nodes, np.concatenate([part.values for part in parts]), first.names)
    estimates = np.array([np.ravel(part.value) for part in parts]) / runs.scales
    value = estimates.mean(axis=0)
    error = root_sum_of_squares(estimates - value) / np.sqrt(repeats * (repeats - 1))
    freedom = np.full(len(value), repeats - 1.0)
    if first.std_error is not None and not unbiased:
        # Repeats share their bias, which the spread cannot see.
        error = np.maximum(error, np.mean([part.std_error for part in parts], axis=0) / runs.scales)
        freedom = np.maximum(freedom, first.degrees_of_freedom)
    is_complete = not unbiased and first._runs.outputs[0].is_complete
    found = Estimate(value, error, freedom, first.kernel, is_complete)
    whole = finished(runs, found, first.method, runs.measure.mass, is_weighted=False)
    # Two repeats of one node each still show a spread.
    spread = _plain(np.reshape(error * runs.scales, np.shape(whole.value)))
    return whole if whole.std_error is not None else dataclasses.replace(whole, std_error=spread)
