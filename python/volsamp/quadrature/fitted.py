"""Rules for an unknown kernel: Sobol' nodes, and weights from a kernel fitted to the values."""

from typing import Any

import numpy as np

from volsamp._base import checks, parallel
from volsamp._base.frozen import Frozen, lazy
from volsamp._base.limits import require_memory
from volsamp._base.progress import tracked
from volsamp._base.types import TINY, Array, Function
from volsamp.kernels import ProductMatern
from volsamp.measures import Empirical, Measure, cubature
from volsamp.measures.base import Axes
from volsamp.processes import MercerDPP, VolumeSampling
from volsamp.quadrature.fit import fit_kernel
from volsamp.quadrature.known import Weighting
from volsamp.quadrature.result import centre_and_spread, root_sum_of_squares
from volsamp.quadrature.rule import Estimate, QuadratureRule
from volsamp.quadrature.surrogate import Surrogate, merge_repeats
from volsamp.rkhs.mean import mean_element

# The surrogate interpolates this many nodes; the others correct its integral.
MOST_INTERPOLATED = 4096


class _Standardised(Measure):
    """A measure in coordinates where each axis has its bulk in about `[−1, 1]`."""

    def __init__(self, measure: Measure) -> None:
        self.original = measure
        if measure.axes is None:
            self.centre, self.spread = centre_and_spread(
                measure._from_unit(np.linspace(0, 1, 999)[:, None].repeat(measure.dim, 1))
            )
            self.axes, self.dim, self.mass, self.bounds = None, measure.dim, 1.0, self.convert(measure.bounds)
        else:
            lines = measure.axes.lines
            self.centre, self.spread = centre_and_spread(
                np.column_stack([line.quantile(np.linspace(0.02, 0.98, 49)) for line in lines])
            )
            self._set_axes(Axes(lines, -self.centre / self.spread, 1 / self.spread))

    def convert(self, points: Array) -> Array:
        axes = self.original.axes
        return ((points if axes is None else axes.to_standard(points)) - self.centre) / self.spread

    def users_kernel(self, kernel: Any) -> Any:
        axes = self.original.axes
        return kernel._with(kernel.lengthscale * self.spread * (1 if axes is None else axes.scale))


class FittedKernel(Frozen):
    """Maps a seed to a rule whose `estimate` fits the kernel."""

    def __init__(self, measure: Measure, n: int, method: str, g: Function | None) -> None:
        require_memory(6 * n * measure.dim, f"a rule of {n} nodes")
        self.measure, self.n, self.method, self.g = measure, n, method, g
        self.standard = _Standardised(measure)

    @lazy
    def _guess(self) -> Any:
        """A kernel for the methods that need one to place their nodes."""
        return self.standard.users_kernel(
            ProductMatern(1.5, np.full(self.measure.dim, self.measure.dim**0.5))
        )

    def __call__(self, rng: np.random.Generator) -> QuadratureRule:
        if self.method == "kernel":
            return _Sequence(self, parallel.seed(rng)).extend(np.empty((0, self.measure.dim)), self.n, rng)
        process = VolumeSampling if self.method == "volume" else MercerDPP
        nodes = process(self._guess, self.measure, self.n).sample(rng=rng)
        weights = Weighting(self._guess, self.measure, self.g, self.n).rule(nodes, self.method).weights
        return QuadratureRule(nodes, weights, self.method, self.measure, g=self.g, _estimator=self.estimate)

    @lazy
    def _target(self) -> tuple[Measure, Function | None]:
        """The measure and `g` in standardised coordinates."""
        if self.measure.axes is not None:
            return self.standard, None if self.g is None else self._standard_g
        if cubature.is_finite(self.measure) and cubature.rule_size(self.measure, 1) <= 10**6:
            points, weights = cubature.product_rule(self.measure, 1)
        else:
            points = self.measure._from_unit(
                cubature.sobol(self.measure.dim, 2**16, np.random.default_rng(0))
            )
            weights = np.ones(len(points))
        atoms = Empirical(self.standard.convert(points), weights)
        values = self.g_at(points)
        return atoms, None if self.g is None else lambda _: values

    def _standard_g(self, points: Array) -> Array:
        return self.g_at(self.measure._from_standard(points * self.standard.spread + self.standard.centre))

    def g_at(self, points: Array) -> Array:
        return (
            np.ones(len(points))
            if self.g is None
            else checks.returned(self.g(points.copy()), "g(X)", len(points), flat=True)
        )

    def estimate(self, rule: QuadratureRule, values: Array) -> Estimate:
        nodes = self.standard.convert(rule.nodes)
        outputs = tracked(values.T, "fitting") if values.shape[1] > 1 else values.T
        value, error, kernels = zip(
            *(self._one_output(rule, nodes, column) for column in outputs), strict=True
        )
        return Estimate(
            np.array(value),
            np.array(error),
            min(len(nodes), MOST_INTERPOLATED) - 1,
            kernels if len(kernels) > 1 else kernels[0],
        )

    def _one_output(self, rule: QuadratureRule, nodes: Array, values: Array) -> tuple[float, float, Any]:
        first = len(nodes) if self.method != "kernel" else MOST_INTERPOLATED
        distinct, means = merge_repeats(nodes[:first], values[:first, None])
        fit = fit_kernel(distinct, means[:, 0], noisy=True)
        surrogate = Surrogate(fit.kernel, distinct, means, fit.nugget)
        mean = mean_element(fit.kernel, *self._target, len(distinct))
        value, error = (part[0] * self.measure.mass for part in surrogate.integral(mean))
        if len(nodes) > first:
            terms = rule.weights[first:] * (values[first:] - surrogate(nodes[first:])[:, 0])
            value, error = (
                value + terms.sum(),
                np.hypot(error * first / len(nodes), root_sum_of_squares(terms)),
            )
        elif self.method == "kernel" and error > 0:
            # Where the fit's correction of the plain average is within its own error, trust both.
            constant = surrogate.constants[0]
            gap = rule.weights @ (values - constant) + constant * mean.total * self.measure.mass - value
            value += gap / 2 / (1 + (gap / error) ** 2)
        return value, error, self.standard.users_kernel(fit.kernel)


def _into_tails(units: Array, measure: Measure) -> tuple[Array, Array]:
    """Pushes points of the unit cube toward the unbounded ends, and gives the Jacobian.

    A surrogate knows nothing past its last node, so the mass out there must be far below `1/n`.
    """
    unbounded = np.isinf(measure.bounds)
    if not unbounded.any():
        return units, np.ones(len(units))
    low, high = 1 + unbounded / unbounded.any(axis=0).sum()
    units = np.clip(units, 1e-12, 1 - 1e-12)
    pushed = units**low / (units**low + (1 - units) ** high)
    slopes = pushed * (1 - pushed) * (low / units + high / (1 - units))
    return np.clip(pushed, 1e-14, 1 - 1e-14), np.prod(slopes, axis=1) + TINY


class _Sequence(Frozen):
    """One scrambled Sobol' sequence, of which a rule takes the first points."""

    def __init__(self, fitted: FittedKernel, seed: int) -> None:
        self.fitted, self.seed = fitted, seed

    def extend(self, fixed: Array, count: int, rng: np.random.Generator) -> QuadratureRule:
        fitted, measure, size = self.fitted, self.fitted.measure, len(fixed) + count
        require_memory(6 * size * measure.dim, f"a rule of {size} nodes")
        units, shares = _into_tails(
            cubature.sobol(measure.dim, size, np.random.default_rng(self.seed)), measure
        )
        nodes = measure._from_unit(units)
        weights = fitted.g_at(nodes) * shares * (measure.mass / shares.sum())
        return QuadratureRule(
            nodes, weights, "kernel", measure, g=fitted.g, _estimator=fitted.estimate, _extender=self.extend
        )
