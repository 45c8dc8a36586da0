"""Nodes and weights, and the estimates that they give."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from volsamp._base import checks, tables
from volsamp._base.frozen import Result
from volsamp._base.progress import tracked
from volsamp._base.types import Array, Seed
from volsamp.measures import Measure
from volsamp.quadrature.inputs import Inputs
from volsamp.quadrature.result import Estimate, Integral, finished
from volsamp.quadrature.runs import Runs
from volsamp.surrogate.interpolant import users_kernels

# Maps a rule's weights and its runs, none of which has failed, to an estimate.
Estimator = Callable[[Array, Runs], Estimate]


def weighted_sum(weights: Array, runs: Runs) -> Estimate:
    """The estimator of methods with no error bar of their own."""
    return Estimate(weights @ runs.columns)


def by_fitted_kernels(runs: Runs) -> Estimate:
    """The estimator that any runs allow."""
    outputs = runs.outputs
    found = [output.integral() for output in (tracked(outputs, "fitting") if len(outputs) > 1 else outputs)]
    errors, freedoms = np.array([one.bar for one in found]).T
    is_complete = np.array([output.is_complete for output in outputs])
    kernel = users_kernels(
        runs.inputs.frame, [None if output.is_complete else output.model for output in outputs]
    )
    mass = runs.measure.mass
    return Estimate(
        mass * np.array([one.value for one in found]), mass * errors, freedoms, kernel, is_complete
    )


def checked_values(values: Any, size: int, nodes: Any = None) -> Array:
    """A copy in the nodes' order, where NaN may mark a failed run."""
    array = checks.returned(tables.aligned(values, "values", nodes), "values", size, allow_nan=True).copy()
    if np.isinf(array).any():
        row = np.argwhere(np.isinf(array))[0, 0]
        raise ValueError(f"values holds an infinity at index {row}: if that run failed, mark it with NaN")
    return array


@dataclass(frozen=True, eq=False, repr=False)
class QuadratureRule(Result):
    """Where to evaluate, and how to turn the values into `∫ f g dμ`.

    Attributes
    ----------
    nodes : (n, d) array
    weights : (n,) array
        With no kernel given, those of the method "kernel" suit any smooth function, and integrate
        constants exactly. `estimate` fits a kernel to the values, and does better still.
    method : str
    measure : Measure
    kernel : Kernel or None
        The given kernel that the weights are optimal for.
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
    # None fits a kernel.
    _estimator: Estimator | None = weighted_sum
    _extender: Any = None
    _inputs: Inputs | None = None

    def estimate(self, values: Any) -> Integral:
        """The integral from the integrand's `(n,)` or `(n, m)` values at the nodes, in their order.

        It is `weights @ values`, except that kernel methods first take out a fitted constant, and
        fit their kernel if none was given. NaN marks a failed run. The other runs then give the
        estimate, through a kernel whatever the method.
        """
        inputs = self._inputs or (self.measure if self.g is None else Inputs(self.measure, self.g))
        runs = Runs(
            inputs, self.nodes, checked_values(values, len(self.nodes)), is_spread=self.method == "kernel"
        )
        can_fail = getattr(self._estimator, "takes_failures", False)
        if self._estimator is None or (runs.has_failed.any() and not can_fail):
            found = by_fitted_kernels(runs)
            method = self.method if self._estimator is None else "kernel"
        else:
            found = self._estimator(self.weights, runs)
            method = self.method
        mass = self.measure.mass if self.g is None else float(np.abs(self.weights).sum())
        if self._inputs is not None:
            mass = self._inputs.absolute_mass
        return finished(runs, found, method, mass, is_weighted=self.g is not None)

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
