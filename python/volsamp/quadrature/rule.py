"""Nodes and weights, and the estimates that they give."""

from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from volsamp._base import checks
from volsamp._base.frozen import Result
from volsamp._base.types import EPS, Array
from volsamp.measures import Measure
from volsamp.quadrature.result import Integral, plain


@dataclass(frozen=True)
class Estimate:
    """What an estimator makes of values with one column for each output."""

    value: Array
    std_error: Array | None = None
    degrees_of_freedom: float = np.inf
    kernel: Any = None


class Estimator(Protocol):
    def __call__(self, rule: "QuadratureRule", values: Array) -> Estimate: ...


def weighted_sum(rule: "QuadratureRule", values: Array) -> Estimate:
    """The estimator of methods with no error bar of their own."""
    return Estimate(rule.weights @ values)


@dataclass(frozen=True, eq=False, repr=False)
class QuadratureRule(Result):
    """Where to evaluate, and how to turn the values into `∫ f g dμ`.

    Attributes
    ----------
    nodes : (n, d) array
    weights : (n,) array
    method : str
    measure : Measure
    kernel : Kernel or None
        The kernel that the weights are optimal for.
    worst_case_error : float or None
        The largest error over the unit ball of the kernel's space; None without a kernel.
    """

    nodes: Array
    weights: Array
    method: str
    measure: Measure
    kernel: Any = None
    worst_case_error: float | None = None
    g: Any = None
    _estimator: Estimator = field(default=weighted_sum)

    def estimate(self, values: Any) -> Integral:
        """The integral from the integrand's `(n,)` or `(n, m)` values at the nodes, in their order."""
        values = checks.returned(values, "values", len(self.nodes)).copy()
        columns = values.reshape(len(values), -1)
        # Estimators see values of size one, so that no square overflows.
        scale = np.ldexp(1.0, np.frexp(np.abs(columns).max(axis=0))[1] - 1)
        found = self._estimator(self, columns / scale)
        error = found.std_error
        with np.errstate(over="ignore"):
            if error is not None:
                rounding = 4 * EPS * np.abs(self.weights) @ np.abs(columns / scale)
                error = plain((np.maximum(error, rounding) * scale).reshape(values.shape[1:]))
            value = plain((found.value * scale).reshape(values.shape[1:]))
        return Integral(value, error, self.method, self.nodes, values, found.degrees_of_freedom, found.kernel)

    def __repr__(self) -> str:
        error = "" if self.worst_case_error is None else f", worst_case_error={self.worst_case_error:.3g}"
        return f"QuadratureRule({len(self.nodes)} nodes, {self.measure!r}, method={self.method!r}{error})"
