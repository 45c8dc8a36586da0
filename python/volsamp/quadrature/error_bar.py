"""The error bar of a kernel estimate: a jackknife, rescaled by what the kernel expects of it.

Leaving node `i` out changes the estimate by its weight times its left-out residual. The root sum of
squares of those changes rests on no kernel, but overstates the error of well-placed nodes, since
leaving one out breaks their balance. The kernel predicts by how much: it knows both the integral's
variance and the jackknife's expected value. That ratio is trusted in part. The degrees of freedom
are Satterthwaite's (1946), so an error that rests on a few nodes gets a wide interval.
"""

from typing import NamedTuple

import numpy as np

from volsamp._base.scales import root_sum_of_squares
from volsamp._base.types import TINY
from volsamp.surrogate.posterior import Weighted

# These two are calibrated on the benchmarks' tuning models: the power to which the kernel's ratio
# is trusted, and a factor for the rest.
TRUST = 0.5
CAUTION = 1.3
# Mass beyond the nodes can make the integral's variance exceed the jackknife's, by up to this.
_MOST_RATIO = 4.0


class ErrorBar(NamedTuple):
    std_error: float
    degrees_of_freedom: float


def error_bar(weighted: Weighted, optimism: float) -> ErrorBar:
    """`optimism` is what the residuals must be multiplied by, since a kernel was fitted to them."""
    changes = weighted.weights * weighted.left_out
    jackknife = float(root_sum_of_squares(changes))
    if not jackknife or len(changes) < 2:
        return ErrorBar(0.0, max(len(changes) - 1, 0))
    expected = weighted.weights**2 @ weighted.left_out_variances + TINY
    ratio = min(weighted.variance / expected, _MOST_RATIO) if np.isfinite(weighted.variance) else 1.0
    freedom = 1 / np.sum((changes / jackknife) ** 4)
    return ErrorBar(CAUTION * optimism * jackknife * ratio ** (TRUST / 2), float(freedom))
