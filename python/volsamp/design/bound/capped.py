"""The relaxation in which no run weighs more than one, by Frank and Wolfe's (1956) method."""

import time

import numpy as np

from volsamp._base.matrices import gram_root
from volsamp._base.types import TINY
from volsamp.design.bound.certificate import Certificate
from volsamp.design.bound.relaxation import Relaxed
from volsamp.design.options import BOUND
from volsamp.design.problem import Guide, Problem, slopes_of

_STEP_SIZES = 0.5 ** np.arange(10)
# In runs: less weight than this is left out of the support.
_LEAST_WEIGHT = 0.01
# What a row costs in a step besides its product, in columns.
_ROW_OVERHEAD = 30


def capped(problem: Problem, relaxed: Relaxed, deadline: float) -> Relaxed:
    """From the plain relaxation. If the pool is complete, the certificate holds without replicates only."""
    guide, best = relaxed
    n = int(problem.n)
    criterion = problem.criterion
    allowed = problem.is_new(guide.runs)
    if n * guide.weights.max() < 1 or allowed.sum() <= n:
        return relaxed
    weights = allowed / allowed.sum()
    root = gram_root(guide.rows[allowed]) * np.sqrt(n / allowed.sum())
    if not np.isfinite(criterion.scores(root)):
        return relaxed
    affordable = BOUND.capped_effort / guide.rows.size / (problem.size + _ROW_OVERHEAD)
    sizes = _STEP_SIZES[:, None, None]
    for _ in range(int(np.clip(affordable, BOUND.least_capped_steps, BOUND.most_capped_steps))):
        score, gradient = criterion.scores_and_gradients(root)
        slopes = slopes_of(guide.rows, gradient) * allowed + TINY
        top = np.argpartition(-slopes, n)[:n]
        certificate = Certificate.at(criterion, score, gradient, slopes[top].mean(), is_proven=True)
        if problem.is_complete and certificate.ceiling(n) < best.ceiling(n):
            best = certificate
        if (
            certificate.efficiency(float(score), n) > 1 - BOUND.capped_tolerance
            or time.monotonic() > deadline
        ):
            break
        trials = np.concatenate(
            [root * np.sqrt(1 - sizes), gram_root(guide.rows[top]) * np.sqrt(sizes)], axis=1
        )
        choice = int(criterion.scores(trials).argmax())
        root = gram_root(trials[choice])
        weights = weights * (1 - _STEP_SIZES[choice])
        weights[top] += _STEP_SIZES[choice] / n
    support = np.flatnonzero(weights > _LEAST_WEIGHT / n)
    return Relaxed(Guide(guide.runs, guide.rows, support, weights[support], gradient, slopes), best)
