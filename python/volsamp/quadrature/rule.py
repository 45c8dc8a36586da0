"""Nodes and weights, and the estimates that they give."""

from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from volsamp._base import checks
from volsamp._base.frozen import Result
from volsamp._base.types import EPS, Array, Seed
from volsamp.measures import Measure
from volsamp.quadrature.result import Integral, binary_scale, plain


@dataclass(frozen=True)
class Estimate:
    """What an estimator makes of values with one column for each output."""

    value: Array
    std_error: Array | None = None
    degrees_of_freedom: float = np.inf
    kernel: Any = None
    # Whether every atom of the measure was evaluated.
    complete: bool = False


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
        With no kernel given, the method "kernel" has quasi-Monte Carlo weights here, and
        `estimate` does far better than they do.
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
    _extender: Any = None

    def estimate(self, values: Any) -> Integral:
        """The integral from the integrand's `(n,)` or `(n, m)` values at the nodes, in their order.

        It is `weights @ values`, except that kernel methods first take out a fitted constant,
        which they integrate exactly.
        """
        values = checks.returned(values, "values", len(self.nodes)).copy()
        columns = values.reshape(len(values), -1)
        # Estimators see values of size one, so that no square overflows.
        scale = binary_scale(columns)
        found = self._estimator(self, columns / scale)
        error = found.std_error if found.degrees_of_freedom >= 2 else None
        # Nothing but zeros may be an event that no node hit, with a probability of up to about 3/n.
        unseen = ~columns.any(axis=0) * (0 if found.complete else 1.5 * np.abs(self.weights).mean())
        with np.errstate(over="ignore"):
            if error is not None:
                rounding = 4 * EPS * np.abs(self.weights) @ np.abs(columns / scale)
                error = plain(
                    np.maximum(np.maximum(error, rounding) * scale, unseen).reshape(values.shape[1:])
                )
            value = plain((found.value * scale).reshape(values.shape[1:]))
        return Integral(
            value,
            error,
            self.method,
            self.nodes,
            values,
            found.degrees_of_freedom,
            found.kernel,
            unseen.reshape(values.shape[1:]),
        )

    def extend(self, n: int, rng: Seed = None) -> "QuadratureRule":
        """A rule with `n` more nodes. Its first nodes are these, so their values still count."""
        if self._extender is None:
            raise ValueError(
                f"this {self.method!r} rule cannot be extended: use the method 'kernel', or give a kernel"
            )
        return self._extender(self.nodes, checks.count(n, "n"), checks.generator(rng))

    def __repr__(self) -> str:
        error = "" if self.worst_case_error is None else f", worst_case_error={self.worst_case_error:.3g}"
        return f"QuadratureRule({len(self.nodes)} nodes, {self.measure!r}, method={self.method!r}{error})"
