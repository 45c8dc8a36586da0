"""The two entry points of quadrature."""

import dataclasses
from concurrent.futures import Executor
from typing import Any

import numpy as np

from volsamp._base import checks, parallel
from volsamp._base.limits import require_memory
from volsamp._base.types import Array, Function, Seed
from volsamp.measures import as_measure
from volsamp.quadrature import unbiased
from volsamp.quadrature.evaluate import Evaluations
from volsamp.quadrature.result import Integral, average
from volsamp.quadrature.rule import Estimate, QuadratureRule


@dataclasses.dataclass(frozen=True, eq=False)
class _Weighted:
    """Applies a rule for `∫ f dμ` to `f g`."""

    rule: QuadratureRule
    g: Array

    def __call__(self, rule: QuadratureRule, values: Array) -> Estimate:
        return self.rule._estimator(self.rule, values * self.g[:, None])


class _Rules:
    """Checks the arguments and does the set-up once, then maps a seed to a rule."""

    def __init__(self, measure: Any, n: int, method: str, g: Function | None) -> None:
        self.measure, self.n = as_measure(measure), checks.count(n, "n")
        self.g = None if g is None else checks.function(g, "g")
        self.build = unbiased.METHODS[checks.option(method, "method", unbiased.METHODS)](self.measure, self.n)

    def __call__(self, seed: int) -> QuadratureRule:
        rule = self.build(np.random.default_rng(seed))
        if self.g is None:
            return rule
        g = checks.returned(self.g(rule.nodes.copy()), "g(X)", self.n, flat=True)
        return dataclasses.replace(rule, weights=rule.weights * g, g=self.g, _estimator=_Weighted(rule, g))


def quadrature_rule(
    measure: Any, n: int, method: str = "least-squares", g: Function | None = None, rng: Seed = None
) -> QuadratureRule:
    """Nodes and weights for `∫ f g dμ`, for an `f` that is evaluated elsewhere."""
    return _Rules(measure, n, method, g)(parallel.seed(rng))


def integrate(
    f: Function,
    measure: Any,
    n: int,
    method: str = "least-squares",
    repeats: int = 1,
    rng: Seed = None,
    *,
    executor: Executor | None = None,
) -> Integral:
    """Estimates `∫ f dμ` from `repeats` independent rules of `n` nodes each."""
    evaluations, repeats = Evaluations(f, executor), checks.count(repeats, "repeats")
    build = _Rules(measure, n, method, None)
    require_memory(repeats * build.n * (2 * build.measure.dim + 4), f"{repeats} rules of {n} nodes")
    rules = list(parallel.spread(build, parallel.seeds(rng, repeats).tolist(), executor, "rules"))
    with evaluations.kept():
        values = evaluations([rule.nodes for rule in rules])
        return average([rule.estimate(v) for rule, v in zip(rules, values, strict=True)], unbiased=True)
