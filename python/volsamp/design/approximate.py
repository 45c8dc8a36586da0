"""Approximate designs: weights in place of whole runs."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from volsamp._base import checks
from volsamp._base.blas import one_blas_thread
from volsamp._base.frozen import Result
from volsamp._base.parallel import seeds
from volsamp._base.types import Array, Seed
from volsamp.design.exact import finished, require_runs, tidied
from volsamp.design.problem import Problem
from volsamp.design.relaxation import Certificate, Relaxed, apportion, merged, relax, solve
from volsamp.design.result import Design, page
from volsamp.design.routes import Listed
from volsamp.design.setting import Setting
from volsamp.processes.proportional import OnRows

# About half a minute of work, in flops.
_BUDGET = 1e12


@dataclass(frozen=True, eq=False, repr=False)
class ApproximateDesign(Result):
    """The best measure on a space, which no design of as many runs can beat.

    Attributes
    ----------
    points : DataFrame or array
    weights : array
        They sum to `n`.
    indices, criterion, value, bound_is_proven, value_is_exact
        As in `Design`.
    efficiency_bound : float
        The equivalence theorem's certificate. It is below `1 − tol` only if the work ran out.
    method : str
    """

    points: Any
    weights: Array
    indices: Array | None
    criterion: str
    value: float
    efficiency_bound: float
    bound_is_proven: bool
    value_is_exact: bool
    method: str
    _problem: Problem
    _support: Array
    _gradient: Array
    _certificate: Certificate

    def sensitivity(self, points: Any) -> Array:
        """The criterion's slope toward each run, over its mean under the weights.

        At the optimum it is one on the support, and at most one elsewhere.
        """
        return self._sensitivity(self._problem.setting.encode(points, "points"))

    def _sensitivity(self, z: Array) -> Array:
        problem = self._problem
        rows, own = problem.setting.model(z) @ problem.transform, problem.whiten(self._support)
        mean = np.average(np.sum(own @ self._gradient * own, axis=1), weights=self.weights)
        return np.sum(rows @ self._gradient * rows, axis=1) / mean

    def _size(self, n: int) -> int:
        require_runs(self._problem, checks.count(n, "n"))
        return int(n)

    def round(self, n: int) -> Design:
        """`n` runs by efficient rounding (Pukelsheim and Rieder 1992).

        That gives every support point a run, which is wasteful or impossible if they are many for
        `n`. A short search among them then takes over, and the design's `method` says so.
        """
        problem, rng, n = self._problem, np.random.default_rng(0), self._size(n)
        route = Listed(problem, True, self._support, self.weights / self.weights.sum(), n)
        rows, score, method = route.codes[:0], -np.inf, "efficient rounding"
        if n >= len(self.weights):
            rows = route.codes.repeat(apportion(self.weights, n), axis=0)
            score = problem.score(route.points(rows))
        if n < 5 * len(self.weights):
            limits = int(np.clip(1e9 / route.flops, 20, 20 * n)), np.inf, self._certificate.ceiling(n) - 1e-3
            found, best, _ = max(
                route.walk([route.fresh(rng), route.fresh(rng)], [2, route.tenure], rng, limits),
                key=lambda walk: walk[0],
            )
            if found > score + 0.03 * problem.criterion.degree:
                rows, method = best, "exchanges on the support"
        return finished(problem, self._certificate, route.points(rng.permutation(rows)), method)

    def sample(self, n: int, method: str = "volume", *, rng: Seed = None) -> Design:
        """`n` random runs: by proportional volume sampling, or `"iid"`, which may be singular."""
        shares, n = self.weights / self.weights.sum(), self._size(n)
        if checks.option(method, "method", ("volume", "iid")) == "iid":
            rows, name = checks.generator(rng).choice(len(shares), n, p=shares), "independent draws"
        else:
            sampler = OnRows(
                self._problem.whiten(self._support), n * shares, self._problem.criterion.prior_root, n
            )
            rows, name = sampler.draw(seeds(rng, 1))[0], "proportional volume sampling"
        return finished(self._problem, self._certificate, self._support[rows], name)

    def _summary(self) -> tuple[str, Any]:
        import pandas as pd

        numerical = "" if self.bound_is_proven else " (numerical bound)"
        text = (
            f"Approximate {self.criterion}-optimal design: {len(self.weights)} points, "
            f"value {self.value:.8g}, efficiency at least {self.efficiency_bound:.7f}{numerical}"
        )
        return text, pd.concat([pd.DataFrame(self.points), pd.Series(self.weights, name="weight")], axis=1)

    def __repr__(self) -> str:
        return "{}\n{}".format(*self._summary())

    def _repr_html_(self) -> str:
        return page(*self._summary())


def _pruned(problem: Problem, relaxed: Relaxed, tol: float) -> tuple[Array, Array]:
    """Without the traces of weight that an interior point method leaves, if the certificate allows."""
    z, weights, slopes = relaxed.points[relaxed.support], relaxed.weights, relaxed.slopes[relaxed.support]
    kept = weights > 0.03 * (1 - slopes / slopes.max()) / len(weights) + tol / 100
    fewer = (
        (z[kept], weights[kept])
        if problem.complete or kept.sum() > 3000
        else merged(problem, z[kept], weights[kept])
    )
    rows = problem.whiten(fewer[0])
    if not np.isfinite(problem.criterion.scores(rows * np.sqrt(problem.n * fewer[1])[:, None])[0]):
        return z, weights
    found = solve(
        problem, fewer[0], rows, tol / 10, _BUDGET / 10, (np.arange(len(rows)), fewer[1] / fewer[1].sum())
    )
    reached = min(1 - tol, relaxed.certificate.efficiency(relaxed.certificate.score, problem.n))
    if problem.complete:
        start = relaxed.support[kept][found.support], found.weights
        certificate = solve(problem, problem.points, problem.features, np.inf, 0, start).certificate
    else:
        certificate = relaxed.certificate
    sound = certificate.efficiency(found.certificate.score, problem.n) >= reached
    return (fewer[0][found.support], found.weights) if sound else (z, weights)


@one_blas_thread()
def approximate_design(
    space: Any, model: Any, n: float = 1, criterion: str = "D", prior: Any = None, tol: float = 1e-6
) -> ApproximateDesign:
    """The optimal weights of total `n` on a space, to an efficiency of `1 − tol`.

    The other arguments are those of `optimal_design`.

    Examples
    --------
    >>> approximate = vs.approximate_design(np.linspace(-1, 1, 21), "quadratic")
    >>> approximate.points.ravel(), approximate.weights.round(4)
    (array([-1.,  0.,  1.]), array([0.3333, 0.3333, 0.3333]))
    """
    if not 1e-12 <= checks.number(tol, "tol") < 1:
        raise ValueError(f"tol must lie between 1e-12 and 1, not {tol}")
    problem = Problem(Setting(space, model, prior), criterion, checks.number(n, "n", 0), most_entries=3e7)
    relaxed, setting = relax(problem, tol / 2, _BUDGET), problem.setting
    z, shares = _pruned(problem, relaxed, tol)
    order = np.lexsort(z.round(4).T[::-1])
    z, weights = z[order], problem.n * shares[order]
    rows = setting.model(problem.coded(z)) * np.sqrt(weights)[:, None]
    score, gradient = problem.criterion.scores(rows @ problem.transform)
    return ApproximateDesign(
        tidied(problem, z),
        weights,
        None if problem.region else z[:, 0],
        criterion,
        problem.unwhitened.value(rows),
        relaxed.certificate.efficiency(float(score), problem.n),
        problem.complete,
        criterion != "I" or setting.moments_are_exact,
        "interior point",
        problem,
        z,
        gradient,
        relaxed.certificate,
    )
