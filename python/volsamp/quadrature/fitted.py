"""Rules for an unknown kernel, which is fitted to the values."""

import functools
from typing import Any

import numpy as np

from volsamp._base import checks, parallel
from volsamp._base.frozen import Frozen, lazy
from volsamp._base.progress import tracked
from volsamp._base.rows import keys
from volsamp._base.types import TINY, Array, Function
from volsamp.kernels import ProductMatern
from volsamp.measures import Measure, cubature
from volsamp.quadrature.fit import fit_kernel
from volsamp.quadrature.frames import Quantiles, Standard
from volsamp.quadrature.known import KnownKernel, Weighting
from volsamp.quadrature.result import root_sum_of_squares
from volsamp.quadrature.rule import Estimate, QuadratureRule
from volsamp.quadrature.sequence import atoms_of, first_points
from volsamp.quadrature.surrogate import Surrogate, merge_repeats
from volsamp.rkhs.elements import Atoms

# The surrogate interpolates this many nodes; the others correct its integral.
MOST_INTERPOLATED = 4096

# One output's integral, its error, and the kernel behind them.
_Output = tuple[float, float, Any]


def _surrogate(nodes: Array, values: Array) -> Surrogate:
    distinct, means = merge_repeats(nodes, values[:, None])
    fit = fit_kernel(distinct, means[:, 0], noisy=True)
    return Surrogate(fit.kernel, distinct, means, fit.nugget)


class FittedKernel(Frozen):
    """Maps a seed to a rule whose `estimate` fits the kernel."""

    def __init__(self, measure: Measure, n: int, method: str, g: Function | None) -> None:
        self.measure, self.n, self.method, self.g = measure, n, method, g
        self.standard = Standard(measure, g)

    @lazy
    def _guided(self) -> KnownKernel:
        """For the methods that need a kernel to place their nodes."""
        guess = self.standard.users_kernel(
            ProductMatern(1.5, np.full(self.measure.dim, self.measure.dim**0.5))
        )
        return KnownKernel(Weighting(guess, self.measure, self.g, self.n), self.n, self.method)

    @lazy
    def _quantiles(self) -> Quantiles | None:
        return Quantiles.where_useful(self.standard)

    def __call__(self, rng: np.random.Generator) -> QuadratureRule:
        if self.method == "kernel":
            return self._extend(parallel.seed(rng), np.empty((0, self.measure.dim)), self.n, rng)
        rule = self._guided(rng)
        return QuadratureRule(
            rule.nodes, rule.weights, self.method, self.measure, g=self.g, _estimator=self.estimate
        )

    def _extend(self, seed: int, fixed: Array, count: int, rng: np.random.Generator) -> QuadratureRule:
        nodes, weights = first_points(self.measure, len(fixed) + count, seed)
        extender = functools.partial(self._extend, seed)
        return QuadratureRule(
            nodes,
            weights * checks.g_values(self.g, nodes),
            "kernel",
            self.measure,
            g=self.g,
            _estimator=self.estimate,
            _extender=extender,
        )

    def estimate(self, rule: QuadratureRule, values: Array) -> Estimate:
        outputs = tracked(values.T, "fitting") if values.shape[1] > 1 else values.T
        if (atoms := atoms_of(self.measure)) is not None:
            found = [self._on_atoms(atoms, rule.nodes, column) for column in outputs]
        else:
            frames = [(f, f.convert(rule.nodes)) for f in (self.standard, self._quantiles) if f]
            found = [
                min((self._in_frame(*frame, rule, column) for frame in frames), key=lambda one: one[1])
                for column in outputs
            ]
        value, error, kernels = zip(*found, strict=True)
        complete = atoms is not None and bool(np.isin(keys(atoms[0]), keys(rule.nodes)).all())
        freedom = np.inf if complete else min(len(values), MOST_INTERPOLATED) - 1
        return Estimate(
            np.array(value), np.array(error), freedom, kernels if len(kernels) > 1 else kernels[0], complete
        )

    def _on_atoms(self, atoms: cubature.Rule, nodes: Array, values: Array) -> _Output:
        """The atoms that were evaluated count exactly, and the surrogate stands in for the others."""
        points, masses = atoms[0], atoms[1] * checks.g_values(self.g, atoms[0])
        places = np.searchsorted(keys(points), keys(nodes)).clip(max=len(points) - 1)
        hits = keys(points)[places] == keys(nodes)
        counts = np.bincount(places[hits], minlength=len(points))
        known = float(np.sum(masses[places[hits]] / counts[places[hits]] * values[hits]))
        if counts.all():
            return known, 0.0, None
        surrogate = _surrogate(self.standard.convert(nodes[:MOST_INTERPOLATED]), values[:MOST_INTERPOLATED])
        value, error = surrogate.integral(
            Atoms(surrogate.kernel, self.standard.convert(points[counts == 0]), masses[counts == 0])
        )
        # Each unseen atom also has an error of its own, which its neighbours do not share.
        own = root_sum_of_squares(masses[counts == 0]) * np.sqrt(np.mean(surrogate.left_out**2))
        return known + value[0], np.hypot(error[0], own), self.standard.users_kernel(surrogate.kernel)

    def _in_frame(
        self, frame: Standard | Quantiles, nodes: Array, rule: QuadratureRule, values: Array
    ) -> _Output:
        first, mass = len(nodes) if self.method != "kernel" else MOST_INTERPOLATED, self.measure.mass
        surrogate = _surrogate(nodes[:first], values[:first])
        mean = frame.mean(surrogate.kernel, len(surrogate.nodes))
        value, error = (part[0] * mass for part in surrogate.integral(mean, self.measure._has_tails))
        if len(nodes) > first:
            terms = rule.weights[first:] * (values[first:] - surrogate(nodes[first:])[:, 0])
            value, error = (
                value + terms.sum(),
                np.hypot(error * first / len(nodes), root_sum_of_squares(terms)),
            )
            error = np.hypot(error, surrogate.doubt(mean)[0] * mass)
        elif self.method == "kernel" and error > 0:
            # Where the fit's correction of the plain average is within its own error, trust both;
            # with few nodes for each lengthscale, the average more.
            middle = np.median(values)
            gap = rule.weights @ (values - middle) + middle * mean.total * mass - value
            trust = 0.5 + 0.5 / (1 + (len(nodes) / nodes.shape[1] / 8) ** 4)
            value += gap * trust / (1 + (gap / error / (2 * trust)) ** 2)
        # A surrogate that explains little has met features that the nodes barely resolve, and the
        # residuals of those are too skewed for their own spread.
        unexplained = error / (root_sum_of_squares(rule.weights * (values - values.mean())) + TINY)
        error *= 1 + min(0.6, 4 * unexplained) * (len(nodes) <= first)
        if frame is self.standard and self._quantiles:
            # In a long tail, much of the integral can lie past the outermost nodes.
            tails = np.isinf(self.measure.bounds) & np.isin(np.arange(nodes.shape[1]), self._quantiles.long)
            outermost = np.array([nodes.argmin(axis=0), nodes.argmax(axis=0)])[tails]
            error += np.abs(rule.weights * (values - np.median(values)))[outermost].sum() / 4
        return value, error, frame.users_kernel(surrogate.kernel)
