"""The scale of a likelihood kernel at which its DPP has a wanted mean size."""

import numpy as np

from volsamp._base.types import Array
from volsamp.processes.finite.items import Items

# Ridges are tried from the kernel's trace down to its rounding.
_RIDGES = np.logspace(0, -13, 521)


def ridge_for(values: Array, rest: float, size: float) -> float:
    """The `λ` at which `K/λ` draws about `size` items.

    `values` are the leading eigenvalues of `K`, and `rest` is the sum of the others.
    """
    values = np.maximum(values, 0)
    ridges = (values.sum() + rest) / min(size, 1) * _RIDGES
    sizes = (values / (values + ridges[:, None])).sum(axis=1) + rest / ridges
    return float(ridges[min(np.searchsorted(sizes, size), len(ridges) - 1)])


def independent_pivots(items: Items, count: int, k: int | None) -> tuple[Array, Array]:
    """Up to `count` random pivots and their factor. They are refused if they show a rank below `k`."""
    landmarks, factor = items.random_pivots(min(count, len(items)), seed=count)
    if k is not None and len(landmarks) < k:
        raise ValueError(
            f"k={k} exceeds the kernel's rank, {len(landmarks)}: no set that large has positive probability"
        )
    return landmarks, factor
