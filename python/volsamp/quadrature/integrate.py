"""The two entry points of quadrature."""

import dataclasses
import functools
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any

import numpy as np

from volsamp._base import checks, parallel
from volsamp._base.limits import require_memory
from volsamp._base.types import Array, Function, Seed
from volsamp.measures import Measure, as_measure
from volsamp.quadrature import unbiased
from volsamp.quadrature.evaluate import Evaluations
from volsamp.quadrature.fitted import FittedKernel
from volsamp.quadrature.known import KnownKernel, Weighting
from volsamp.quadrature.result import Integral, average
from volsamp.quadrature.rule import Estimate, QuadratureRule

METHODS = ("kernel", "volume", "mercer-dpp", *unbiased.METHODS)

Builder = Callable[[np.random.Generator], QuadratureRule]


def _estimate_product(plain: QuadratureRule, g: Array, rule: QuadratureRule, values: Array) -> Estimate:
    return plain._estimator(plain, values * g[:, None])


def _adapted(build: Builder, g: Function | None, kernel: Any, rng: np.random.Generator) -> QuadratureRule:
    """An unbiased rule applied to `f g`, with its worst-case error if there is a kernel."""
    rule = build(rng)
    if g is not None:
        values = checks.g_values(g, rule.nodes)
        estimator = functools.partial(_estimate_product, rule, values)
        rule = dataclasses.replace(rule, weights=rule.weights * values, g=g, _estimator=estimator)
    if kernel is not None:
        error = Weighting(kernel, rule.measure, g, len(rule.nodes)).error_of(rule)
        rule = dataclasses.replace(rule, kernel=kernel, worst_case_error=error)
    return rule


def _builder(measure: Any, n: int, method: str, kernel: Any, g: Function | None) -> Builder:
    """Checks the arguments and does the set-up that all rules share."""
    measure, n = as_measure(measure), checks.count(n, "n")
    g = None if g is None else checks.function(g, "g")
    if checks.option(method, "method", METHODS) in unbiased.METHODS:
        return functools.partial(_adapted, unbiased.METHODS[method](measure, n), g, kernel)
    if kernel is None:
        return FittedKernel(measure, n, method, g)
    return KnownKernel(Weighting(kernel, measure, g, n), n, method)


def restored(measure: Measure, method: str, nodes: Array, weights: Array) -> QuadratureRule:
    """A rule with no kernel or `g` given, from the nodes and weights that it had."""
    if method in unbiased.METHODS:
        return unbiased.METHODS[method](measure, len(nodes)).at(nodes)
    if method == "kernel" and not np.isclose(weights.sum(), measure.mass, 1e-4, 0):
        raise ValueError("the weights were rounded or edited: save the sheet with all their digits")
    return QuadratureRule(
        nodes, weights, method, measure, _estimator=FittedKernel(measure, len(nodes), method, None).estimate
    )


def _build(builder: Builder, seed: int) -> QuadratureRule:
    return builder(np.random.default_rng(seed))


def quadrature_rule(
    measure: Any,
    n: int,
    method: str = "kernel",
    kernel: Any = None,
    g: Function | None = None,
    rng: Seed = None,
) -> QuadratureRule:
    """Nodes and weights for `∫ f g dμ`, for an `f` that is evaluated elsewhere.

    The arguments are those of `integrate`, and `g` is a known function that is cheap to evaluate.
    Pass the values of `f` to the rule's `estimate`.

    Examples
    --------
    >>> rule = vs.quadrature_rule(vs.Normal(0, 1), 12, kernel=vs.kernels.Gaussian(1.0), rng=0)
    >>> round(rule.estimate(np.cos(rule.nodes[:, 0])).value, 4)
    0.6065
    """
    return _build(_builder(measure, n, method, kernel, g), parallel.seed(rng))


def integrate(
    f: Function,
    measure: Any,
    n: int,
    method: str = "kernel",
    kernel: Any = None,
    repeats: int = 1,
    rng: Seed = None,
    *,
    executor: Executor | None = None,
) -> Integral:
    """Estimates `∫ f dμ` from `repeats` independent rules of `n` nodes each.

    Parameters
    ----------
    f : callable
        Maps an `(n, d)` array of points to `(n,)` values, or to `(n, m)` for `m` integrals.
    measure : Measure or frozen scipy.stats distribution
    n : int
    method : str
        `"kernel"` is the most accurate. `"volume"` and `"mercer-dpp"` draw their nodes from those
        processes. `"least-squares"`, `"bardenet-hardy"`, `"ermakov-zolotukhin"` and `"dirichlet"`
        are unbiased.
    kernel : Kernel or callable, optional
        With one, `"kernel"` optimises the nodes for it. Without, the nodes are scrambled Sobol'
        points, stretched into any unbounded tails, and the kernel is fitted to the values.
    repeats : int
        The last three methods need at least two for an error bar.
    rng : None, int, SeedSequence or Generator
    executor : concurrent.futures.Executor, optional
        Builds the rules and evaluates `f` on its workers, in up to 64 shares for each rule.

    Raises
    ------
    Exception
        Whatever `f` raises, or a `ValueError` for its NaNs or a wrong shape. The evaluations
        already made are in the exception's `nodes` and `values`.

    Examples
    --------
    >>> result = vs.integrate(lambda X: np.exp(X.sum(axis=1)), vs.Uniform([0, 0], [1, 1]), 64, rng=0)
    >>> round(result.value, 4)
    2.9525
    """
    evaluations, repeats = Evaluations(f, executor), checks.count(repeats, "repeats")
    builder = _builder(measure, n, method, kernel, None)
    require_memory(repeats * (8 * n + 100), f"{repeats} rules of {n} nodes")
    seeds, workers = parallel.seeds(rng, repeats).tolist(), executor if repeats > 1 else None
    rules = list(parallel.spread(functools.partial(_build, builder), seeds, workers, "rules"))
    with evaluations.kept():
        pairs = list(zip(rules, evaluations([rule.nodes for rule in rules]), strict=True))
        return average(
            list(parallel.spread(_estimate, pairs, workers, "estimates")), method in unbiased.METHODS
        )


def _estimate(pair: tuple[QuadratureRule, Array]) -> Integral:
    return pair[0].estimate(pair[1])
