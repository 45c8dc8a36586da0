"""Chooses a kernel's smoothness and lengthscales by restricted marginal likelihood."""

from dataclasses import dataclass

import numpy as np

from volsamp._base.blas import one_blas_thread
from volsamp._base.types import Array
from volsamp.kernels import Gaussian, ProductMatern
from volsamp.kernels.stationary import Scaled
from volsamp.quadrature.surrogate import Surrogate, factorise

FAMILIES: list[Scaled] = [
    ProductMatern(0.5),
    ProductMatern(1.5),
    ProductMatern(2.5),
    ProductMatern(4.5),
    Gaussian(),
]
_LOG_LENGTHS = (np.log(1e-3), np.log(300.0))
_LOG_NUGGETS = (np.log(1e-14), 0.0)
# The search runs on this many nodes, and only its last steps on the larger number.
_SEARCH_NODES, _FINAL_NODES = 256, 1024


@dataclass(frozen=True, eq=False)
class Fit:
    """A family, the logs of its lengthscales and of the nugget, and their cost."""

    family: Scaled
    parameters: Array
    cost: float = np.inf

    @property
    def kernel(self) -> Scaled:
        return self.family._with(np.exp(self.parameters[:-1]))

    @property
    def nugget(self) -> float:
        return float(np.exp(self.parameters[-1]))


class _Likelihood:
    """Twice the negative log likelihood for each node, with the mean and amplitude taken out."""

    def __init__(self, nodes: Array, values: Array, noisy: bool) -> None:
        self.nodes, self.sides = np.ascontiguousarray(nodes), np.vstack([np.ones(len(nodes)), values])
        self.bounds = [_LOG_LENGTHS if noisy else (np.log(1e-5), _LOG_LENGTHS[1])] * nodes.shape[1] + [
            _LOG_NUGGETS if noisy else (_LOG_NUGGETS[0],) * 2
        ]

    def __call__(self, parameters: Array, family: Scaled, gradient: bool = True) -> tuple[float, Array]:
        fit, size = Fit(family, parameters), len(self.nodes)
        kernel = fit.kernel
        factor = factorise(kernel._gram(self.nodes, self.nodes), fit.nugget)
        of_ones, solved = factor.solve(self.sides)
        precision = of_ones.sum()
        constant = solved.sum() / precision
        coefficients = solved - constant * of_ones
        variance = max(coefficients @ (self.sides[1] - constant) / (size - 1), 1e-300)
        # A weak prior keeps a handful of nodes from asking for absurd lengthscales.
        prior = 0.1 * parameters[:-1]
        cost = (
            (size - 1) * np.log(variance)
            + factor.log_determinant()
            + np.log(precision)
            + prior @ parameters[:-1]
        )
        if not gradient:
            return cost / size, parameters
        weights = factor.inverse()
        rank_two = np.vstack([of_ones / np.sqrt(precision), coefficients / np.sqrt(variance)])
        weights -= np.einsum("ki,kj->ij", rank_two, rank_two)
        # Stretching an axis moves every node along it, so the nodes' gradient gives the lengthscales'.
        slopes = (
            -2 * np.sum(self.nodes * kernel._gradient(self.nodes, self.nodes, weights), axis=0) + 2 * prior
        )
        return cost / size, np.r_[slopes, np.trace(weights) * fit.nugget] / size

    def score(self, family: Scaled, parameters: Array) -> Fit:
        return Fit(family, parameters, self(parameters, family, gradient=False)[0])

    def improve(self, fit: Fit, steps: int) -> Fit:
        from scipy.optimize import minimize

        options = {"maxfun": steps, "maxiter": steps, "maxls": 5, "gtol": 3e-3, "ftol": 2e-4}
        found = minimize(
            self, fit.parameters, (fit.family,), "L-BFGS-B", True, bounds=self.bounds, options=options
        )
        return Fit(fit.family, found.x, float(found.fun))


@one_blas_thread()
def fit_kernel(nodes: Array, values: Array, noisy: bool) -> Fit:
    """The best kernel for distinct nodes of spread about one, whose first rows are representative.

    With `noisy`, a nugget may take up whatever no kernel explains.
    """
    dim, spread = nodes.shape[1], np.abs(values - np.median(values)).max()
    if len(nodes) < 3 or not spread:
        return Fit(FAMILIES[2], np.r_[np.zeros(dim), _LOG_NUGGETS[0]])
    values = (values - np.median(values)) / spread
    few = max(_SEARCH_NODES, 16 * dim) if np.ptp(values[:_SEARCH_NODES]) else _FINAL_NODES
    search = _Likelihood(nodes[:few], values[:few], noisy)
    nuggets = [_LOG_NUGGETS[0], np.log(1e-7), np.log(1e-2)] if noisy else _LOG_NUGGETS[:1]
    # A table to interpolate may be so dense that its features are only a few gaps wide.
    lengths, fits = [0.1, 0.5, 2] + ([] if noisy else [min(4 * len(nodes) ** (-1 / dim), 0.03)]), []
    for family in FAMILIES:
        starts = [
            np.r_[np.full(dim, np.log(length * dim**0.5)), nugget] for length in lengths for nugget in nuggets
        ]
        fits.append(search.improve(min((search.score(family, start) for start in starts), key=_cost), 25))
    best = min(fits, key=_cost) if len(nodes) <= few else _on_more(fits, nodes, values, noisy)
    if noisy:
        return best
    # Likelihood weighs crowded nodes too heavily where their gaps span decades; splines do not.
    splines = [Fit(family, np.r_[np.full(dim, np.log(10)), _LOG_NUGGETS[0]]) for family in FAMILIES[:2]]
    misses = [
        np.mean(Surrogate(f.kernel, nodes[:_FINAL_NODES], values[:_FINAL_NODES, None]).left_out ** 2)
        for f in (best, *splines)
    ]
    return [best, *splines][np.argmin(np.multiply(misses, [1, 4, 4]))]


def _on_more(fits: list[Fit], nodes: Array, values: Array, noisy: bool) -> Fit:
    final = _Likelihood(nodes[:_FINAL_NODES], values[:_FINAL_NODES], noisy)
    ranked = sorted((final.score(fit.family, fit.parameters) for fit in fits), key=_cost)
    return min((final.improve(fit, 10) for fit in ranked[:2] if fit.cost < ranked[0].cost + 0.5), key=_cost)


def _cost(fit: Fit) -> float:
    return fit.cost
