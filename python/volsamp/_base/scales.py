"""Sizes of arrays, found so that no square overflows."""

import numpy as np

from volsamp._base.types import Array


def binary_scale(columns: Array) -> Array:
    """For each column, a power of two near its largest size. NaNs are passed over."""
    return np.ldexp(1.0, np.frexp(np.fmax.reduce(np.abs(columns), axis=0, initial=0))[1] - 1)


def centre_and_spread(points: Array) -> tuple[Array, Array]:
    """The middle and half-width of each axis's range; the width is never zero."""
    low = points.min(axis=0)
    high = points.max(axis=0)
    return low / 2 + high / 2, np.where(high > low, high / 2 - low / 2, np.abs(low) + (low == 0))


def root_sum_of_squares(terms: Array) -> Array:
    """Along the first axis."""
    return np.hypot.reduce(np.abs(terms), axis=0, initial=0.0)
