"""The support of a relaxation, without the traces of weight that an interior point method leaves."""

import numpy as np

from volsamp._base.types import Array
from volsamp.design.bound.peaks import merged
from volsamp.design.bound.relaxation import Relaxed, solve
from volsamp.design.options import BOUND, ROUNDING
from volsamp.design.problem import Problem
from volsamp.design.space.domain import Runs


def pruned(problem: Problem, relaxed: Relaxed, tolerance: float) -> tuple[Runs, Array]:
    """Fewer runs and their weights, if those keep the efficiency that the certificate shows."""
    guide, certificate = relaxed
    whole = guide.runs[guide.support], guide.weights
    slopes = guide.slopes[guide.support]
    is_kept = (
        guide.weights > ROUNDING.trace_weight * (1 - slopes / slopes.max()) / len(slopes) + tolerance / 100
    )
    runs = guide.runs[guide.support[is_kept]]
    weights = guide.weights[is_kept]
    if not problem.is_complete and len(runs) <= ROUNDING.most_merged:
        centres, weights = merged(problem, runs.coded, weights)
        runs = Runs.unlisted(centres)
    rows = problem.rows(runs)
    if not np.isfinite(problem.criterion.scores(rows * np.sqrt(problem.n * weights)[:, None])):
        return whole

    start = np.arange(len(rows)), weights / weights.sum()
    fewer, own_certificate = solve(problem, runs, rows, tolerance / 10, BOUND.weights_effort / 10, start)
    reached = min(1 - tolerance, certificate.efficiency(certificate.score, problem.n))
    if problem.is_complete:
        start = guide.support[is_kept][fewer.support], fewer.weights
        certificate = solve(problem, problem.pool, problem.pool_rows, np.inf, 0, start).certificate
    if certificate.efficiency(own_certificate.score, problem.n) < reached:
        return whole
    return runs[fewer.support], fewer.weights
