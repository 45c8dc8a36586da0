"""The error bar of a kernel estimate: a jackknife, rescaled by what the kernel expects of it.

Leaving node `i` out changes the estimate by its weight times its left-out residual. The root sum of
squares of those changes rests on no kernel, but overstates the error of well-placed nodes, since
leaving one out breaks their balance. The kernel predicts by how much: it knows both the integral's
variance and the jackknife's expected value. That ratio is trusted in part, and not at all where the
error rests on a few nodes, as it does at a singularity or a rare event. The degrees of freedom are
Satterthwaite's (1946), which gives such an error a wide interval too.
"""

from typing import NamedTuple

import numpy as np

from volsamp._base.scales import root_sum_of_squares
from volsamp._base.types import TINY, Array
from volsamp.surrogate.posterior import Posterior, Weighted

# These three are calibrated on the benchmarks' tuning models: the largest power to which the kernel's
# ratio is trusted, the degrees of freedom at which trust begins, and a factor for the rest.
_TRUST = 0.7
_FEW_NODES = 4
_CAUTION = 1.5
# Mass beyond the nodes can make the integral's variance exceed the jackknife's, by up to this.
_MOST_RATIO = 4.0
# So many outermost nodes are left out together, in rules of these sizes. Larger ones reach the edges.
_EDGE_NODES = 3
_EDGE_SIZES = range(16, 1025)


class ErrorBar(NamedTuple):
    std_error: float
    degrees_of_freedom: float


def freedom_of(terms: Array) -> float:
    """About how many of the terms carry their sum of squares."""
    whole = root_sum_of_squares(terms)
    return float(1 / np.sum((terms / whole) ** 4)) if whole else np.inf


def error_bar(weighted: Weighted, optimism: float) -> ErrorBar:
    """`optimism` is what the residuals must be multiplied by, since a kernel was fitted to them."""
    changes = weighted.weights * weighted.left_out
    jackknife = float(root_sum_of_squares(changes))
    if not jackknife or len(changes) < 2:
        return ErrorBar(0.0, max(len(changes) - 1, 0))
    expected = weighted.weights**2 @ weighted.left_out_variances + TINY
    ratio = min(weighted.variance / expected, _MOST_RATIO) if np.isfinite(weighted.variance) else 1.0
    freedom = freedom_of(changes)
    trust = _TRUST * max(1 - _FEW_NODES / freedom, 0)
    return ErrorBar(_CAUTION * optimism * jackknife * ratio ** (trust / 2), freedom)


def edge_error(posterior: Posterior, weights: Array) -> ErrorBar:
    """The largest change from leaving out the outermost nodes at one end of an axis together.

    Singly they vouch for each other, and hide a singularity beyond them.
    """
    if len(weights) not in _EDGE_SIZES:
        return ErrorBar(0.0, np.inf)
    order = np.argsort(posterior.nodes.T, axis=1)
    groups = np.vstack([order[:, :_EDGE_NODES], order[:, -_EDGE_NODES:]])
    blocks = posterior.precision_matrix()[groups[:, :, None], groups[:, None]]
    left_out = np.linalg.pinv(blocks) @ posterior.coefficients[groups, None]
    return ErrorBar(float(np.abs(np.sum(weights[groups] * left_out[..., 0], axis=1)).max()), 2 * _EDGE_NODES)


def joined(*bars: ErrorBar) -> ErrorBar:
    """Of the sum of independent errors."""
    errors, freedoms = np.array(bars).T
    if not (whole := float(root_sum_of_squares(errors))):
        return bars[0]
    with np.errstate(divide="ignore", invalid="ignore"):
        return ErrorBar(whole, float(1 / np.nansum((errors / whole) ** 4 / freedoms)))
