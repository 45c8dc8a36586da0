"""The mean error of volume-sampled columns and landmarks."""

from typing import Any

import numpy as np

from volsamp import _core
from volsamp._base import checks, matrices
from volsamp._base.types import Array


def _mean_error(roots: Array, unit: float, k: int) -> float:
    if checks.count(k, "k", 0) >= len(roots):
        return 0.0
    logs = _core.Symmetric((roots / roots[0]) ** 2, k + 1).log_values()
    error = (
        (k + 1) * float(np.exp(logs[k + 1] - logs[k])) * (float(roots[0]) * unit) * (float(roots[0]) * unit)
    )
    if not np.isfinite(error):
        raise ValueError("the squared error overflows float64: rescale the data")
    return error


def column_volume_error(A: Any, k: int) -> float:
    """The exact mean of `select_columns(A, k, "volume").error`.

    It is `(k + 1) E_{k+1}/E_k` of the squared singular values, and at most `k + 1` times the error
    of the best rank-`k` approximation (Deshpande, Rademacher, Vempala and Wang 2006).
    """
    matrix = checks.matrix(A, "A")
    unit = matrices.unit_of(matrices.largest(matrix))
    return _mean_error(matrices.singular_pairs(matrix / unit)[0], unit, k)


def landmark_volume_error(K: Any, k: int) -> float:
    """The exact mean error of `k` volume-sampled landmarks, for the kernel matrix `K`."""
    matrix = matrices.hermitian(K, "K")
    unit = matrices.unit_of(np.sqrt(matrices.largest(matrix)))
    return _mean_error(
        np.sqrt(matrices.eigenpairs(matrix / unit / unit, "K", matrices.precision(K))[0]), unit, k
    )
