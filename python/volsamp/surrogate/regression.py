"""One output's surrogate: a fitted kernel, its posterior, and errors that the left-out nodes bear out."""

from typing import Any

import numpy as np

from volsamp._base.frozen import Frozen, lazy
from volsamp._base.rows import first_places, keys
from volsamp._base.types import Array
from volsamp.kernels import Anova, ProductMatern
from volsamp.surrogate.likelihood import FINAL_NODES, NOISE_PENALTY, fit_kernel, fit_nugget
from volsamp.surrogate.posterior import Posterior

_NORMAL_95 = 1.96
# Left-out errors are too small by about this many nodes for each axis, since the kernel was fitted
# to all of them. Like the floor beside it, this is calibrated on the benchmarks' tuning models.
_OPTIMISM_PER_AXIS = 3.0
_LEAST_CAUTION = 1.15
# Splines take over if their mean squared left-out error is this many times lower.
_SPLINES = [Anova(ProductMatern(nu, 10.0), 1) for nu in (0.5, 1.5)]
_SPLINE_ADVANTAGE = 4
# A draw is conditioned on so many further points, and what they leave is taken as independent.
_INDUCING = 384
_RELIABLE_EIGENVALUE = 1e-12


def merge_repeats(nodes: Array, values: Array) -> tuple[Array, Array]:
    """Each distinct node once, in the order of first appearance, with the mean of its values."""
    _, firsts, labels, counts = np.unique(
        keys(nodes), return_index=True, return_inverse=True, return_counts=True
    )
    if len(firsts) == len(nodes):
        return nodes, values
    order = np.argsort(firsts)
    return nodes[firsts[order]], (np.bincount(labels, values) / counts)[order]


def _representative(points: Array) -> Array:
    """An order whose first rows, which a fit looks at, show both the whole range and the finest gaps."""
    shuffled = np.lexsort(points.T)[np.random.default_rng(0).permutation(len(points))]
    distances = np.sum((points[shuffled] - points[shuffled[0]]) ** 2, axis=1)
    nearest = shuffled[np.argsort(distances, kind="stable")]
    # Three spread rows for each near one.
    mixed = np.r_[shuffled, nearest][
        np.argsort(np.r_[np.arange(len(points)), 3 * np.arange(len(points))], kind="stable")
    ]
    return mixed[first_places(mixed)]


def _with_splines(kernel: Anova, nodes: Array, values: Array) -> Anova:
    """Likelihood weighs crowded nodes too heavily where their gaps span decades; splines do not."""
    kernels = [kernel, *_SPLINES]
    misses = np.array([np.mean(Posterior(one, nodes, values).left_out ** 2) for one in kernels])
    misses[1:] *= _SPLINE_ADVANTAGE
    return kernels[misses.argmin()]


class Regression(Frozen):
    """For values of about unit size. With no kernel given, the nodes span about `[−1, 1]`.

    `noise` is the values' standard deviation, or None to fit it under a `penalty`.
    With no noise, repeats are merged.
    """

    def __init__(
        self,
        nodes: Array,
        values: Array,
        kernel: Any = None,
        noise: float | None = None,
        penalty: float = NOISE_PENALTY,
    ) -> None:
        self.noise = noise
        # Repeats that agree show that there is no noise to measure, and would hide the left-out errors.
        distinct = merge_repeats(nodes, values)
        if noise == 0 or len(np.unique(keys(np.column_stack([nodes, values])))) == len(distinct[0]):
            nodes, values = distinct
        order = _representative(nodes)[:FINAL_NODES]
        self._fitted_axes = nodes.shape[1] if kernel is None else 0
        if kernel is None:
            fit = fit_kernel(nodes[order], values[order], noise, len(nodes), penalty)
            kernel = _with_splines(fit.kernel, nodes[order], values[order]) if noise == 0 else fit.kernel
            nugget = 0.0 if noise == 0 else fit.nugget
        else:
            nugget = 0.0 if noise == 0 else fit_nugget(kernel, nodes[order], values[order], noise, penalty)
        self.posterior = Posterior(kernel, nodes, values, nugget)

    def __call__(self, points: Array) -> Array:
        return self.posterior(points)

    @property
    def optimism(self) -> float:
        """About what the left-out errors must be multiplied by."""
        return 1 + _OPTIMISM_PER_AXIS * self._fitted_axes / len(self.posterior.nodes)

    @lazy
    def _amplitude(self) -> float:
        """The likelihood's, or more if that leaves over 5% of the left-out errors beyond 1.96 deviations."""
        posterior = self.posterior
        scores = np.abs(posterior.left_out) / np.sqrt(posterior.left_out_variances)
        return (
            _LEAST_CAUTION * self.optimism * max(posterior.amplitude, np.quantile(scores, 0.95) / _NORMAL_95)
        )

    @lazy
    def _misfit(self) -> float:
        """What a nugget that is there only for stability costs at the nodes."""
        posterior = self.posterior
        return float(np.abs(posterior(posterior.nodes) - posterior.values).max()) if self.noise == 0 else 0.0

    @property
    def noise_level(self) -> float:
        """The standard deviation of the values about the surrogate's function."""
        return self.posterior.amplitude * self.posterior.nugget**0.5 if self.noise is None else self.noise

    def std(self, points: Array) -> Array:
        """Of the error at each point."""
        return np.hypot(self._amplitude * self.posterior.power(points), self._misfit)

    def draws(self, points: Array, count: int, rng: np.random.Generator) -> Array:
        """A row for each of many points in random order: the mean, and then `count` draws from the posterior.

        A nugget may stand for noise or for detail that the nodes cannot resolve, so draws include it.
        """
        posterior = self.posterior
        inducing, probes = np.array_split(points[rng.permutation(len(points))[: 2 * _INDUCING]], 2)
        variances, vectors = np.linalg.eigh(posterior.covariance(inducing))
        is_kept = variances > _RELIABLE_EIGENVALUE * np.diag(
            posterior.kernel._gram(inducing[:1], inducing[:1])
        )
        loadings = self._amplitude * vectors[:, is_kept] / np.sqrt(variances[is_kept])
        mixes = loadings @ rng.standard_normal((is_kept.sum(), count))
        found = posterior.with_covariances(np.vstack([probes, points]), inducing, mixes)
        whole = np.mean(self.std(probes) ** 2) + self.noise_level**2 * (self.noise is None)
        rest = np.sqrt(max(whole - np.mean(found[: len(probes), 1:] ** 2), 0))
        found = found[len(probes) :]
        found[:, 1:] += found[:, :1] + rest * rng.standard_normal((len(points), count))
        return found
