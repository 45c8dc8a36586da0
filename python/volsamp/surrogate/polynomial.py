"""The integral under a very smooth kernel, past the digits that its Gram matrix holds.

A Gram matrix squares the condition number, so a posterior stalls near a relative error of 1e-8. A
Gaussian kernel is nearly a sum over orthonormal polynomials with fast falling variances, and a QR
factorisation of those loses only half as many digits.
"""

import numpy as np

from volsamp._base.types import EPS, Array
from volsamp.kernels import Anova
from volsamp.measures.base import Axes
from volsamp.surrogate.posterior import Weighted

_TERMS_PER_NODE = 3
_MOST_DEGREE = 40
# The constant's standard deviation, which stands for a flat prior.
_FLAT = 1e3


def _axis(axes: Axes, j: int, points: Array, length: float, share: float) -> tuple[Array, Array]:
    """An axis's orthonormal polynomials at the points, as rows, and the logs of their variances."""
    recurrence = axes.lines[j].recurrence(_MOST_DEGREE + 1)
    assert recurrence is not None
    diagonal, off_diagonal = recurrence
    z = (points[:, j] - axes.shift[j]) / axes.scale[j]
    values = np.ones((_MOST_DEGREE + 1, len(z)))
    for k in range(_MOST_DEGREE):
        earlier = off_diagonal[k - 1] * values[k - 1] if k else 0
        values[k + 1] = ((z - diagonal[k]) * values[k] - earlier) / off_diagonal[k]
    # From the Taylor series of exp(xy/ℓ²).
    ratios = (off_diagonal * axes.scale[j] / length) ** 2 / np.arange(1, _MOST_DEGREE + 1)
    return values, np.r_[0, np.log(share) + np.cumsum(np.log(ratios))]


def _features(axes: Axes, kernel: Anova, nodes: Array) -> Array:
    """The products with the largest variances, times their deviations, as rows; the constant first."""
    count = _TERMS_PER_NODE * len(nodes)
    features = np.ones((1, len(nodes)))
    logs = np.zeros(1)
    for j, (length, share) in enumerate(zip(kernel._lengths(len(axes.lines)), kernel.shares, strict=True)):
        values, own_logs = _axis(axes, j, nodes, length, share)
        sums = logs[:, None] + np.minimum.accumulate(own_logs)
        earlier, degrees = np.unravel_index(np.argsort(-sums, axis=None, kind="stable")[:count], sums.shape)
        features = features[earlier] * values[degrees]
        logs = sums[earlier, degrees]
    features *= np.exp(logs / 2)[:, None]
    features[0] = _FLAT
    return features


def polynomial_weights(axes: Axes, kernel: Anova, nodes: Array, values: Array) -> Weighted | None:
    """For the mean, with a fitted kernel's lengthscales and shares; None unless the laws are classical."""
    from scipy.linalg import solve_triangular

    if any(line.classical is None for line in axes.lines):
        return None
    features = _features(axes, kernel, nodes)
    noise = 4 * EPS * _FLAT * np.eye(len(nodes))
    basis, root = np.linalg.qr(np.vstack([features, noise]))
    inverse = solve_triangular(root, np.eye(len(nodes)))
    unexplained = basis[1:] @ basis[0]
    variances = 1 / np.sum(inverse**2, axis=1)
    left_out = inverse @ ((values - np.median(values)) @ inverse) * variances
    return Weighted(_FLAT * inverse @ basis[0], _FLAT**2 * unexplained @ unexplained, left_out, variances)
