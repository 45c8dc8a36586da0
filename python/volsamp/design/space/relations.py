"""Linear relations between factors that hold in some runs, but for the rounding of their digits.

Blends typed as 0.333, 0.333, 0.333 sum to a constant as surely as exact ones do. Without this, their
rounding errors would pass for one more direction that a model can estimate.
"""

from typing import NamedTuple

import numpy as np

from volsamp._base.types import Array
from volsamp.design.space.coding import Coding
from volsamp.design.space.factors import Numeric

# A column's rounding error, as a share of its range: from single precision's up to that of two digits.
_LEAST_ROUNDING = 1e-6
_MOST_ROUNDING = 5e-3
# Relations are fitted, so their residuals can exceed the rounding errors a little.
_MARGIN = 1.5
_MOST_RUNS = 2000
# In a blend, the coefficients of the user's values agree to this share.
_EQUAL_COEFFICIENTS = 0.05


def _rounding(values: Array) -> float:
    """Half a unit in the last decimal place that a column uses, as a share of its range."""
    extent = np.ptp(values)
    places = 10.0 ** (np.floor(np.log10(extent)) - np.arange(8))
    units = values[:, None] / places
    is_whole = (np.abs(units - units.round()) < _LEAST_ROUNDING).all(axis=0)
    return float(np.clip(places[is_whole].max(initial=0) / 2 / extent, _LEAST_ROUNDING, _MOST_ROUNDING))


class Relations(NamedTuple):
    """For the `factors`, `(z − centre) / units` is orthogonal to each column of `normals`."""

    factors: list[int]
    centre: Array
    units: Array
    normals: Array

    def imposed(self, z: Array) -> Array:
        """The nearest runs in which the relations hold exactly."""
        exact = z.copy()
        exact[:, self.factors] -= self._residuals(z) @ self.normals.T * self.units
        return exact

    def _residuals(self, z: Array) -> Array:
        return (z[:, self.factors] - self.centre) / self.units @ self.normals

    def holding(self, z: Array) -> "Relations":
        largest = np.abs(self._residuals(z)).max(axis=0)
        return self._replace(normals=self.normals[:, largest <= _MARGIN * np.abs(self.normals).sum(axis=0)])

    def blend(self, coding: Coding) -> list[int]:
        """The factors that sum to a constant, if that is the only relation."""
        half_ranges = np.array([coding.numeric(j).half_range for j in self.factors])
        coefficients = self.normals[:, 0] / self.units / half_ranges
        coefficients /= coefficients[np.abs(self.normals[:, 0]).argmax()]
        is_part = np.abs(coefficients - 1) < _EQUAL_COEFFICIENTS
        is_absent = (
            np.abs(self.normals[:, 0] / self.units)
            < _EQUAL_COEFFICIENTS * np.abs(self.normals[:, 0] / self.units).max()
        )
        is_blend = self.normals.shape[1] == 1 and (is_part | is_absent).all()
        return [j for j, part in zip(self.factors, is_part, strict=True) if part and is_blend]


def relations_in(z: Array, coding: Coding) -> Relations | None:
    """Among the numeric factors of some coded runs, if there are any."""
    some = z[:: len(z) // _MOST_RUNS + 1]
    with np.errstate(over="ignore"):
        extents = np.ptp(some, axis=0)
    factors = [j for j, f in enumerate(coding.factors) if isinstance(f, Numeric) and 0 < extents[j] < np.inf]
    if not 1 < len(factors) < len(some):
        return None
    centre = (some[:, factors] / len(some)).sum(axis=0)
    shares = (some[:, factors] - centre) / extents[factors]
    if np.linalg.eigvalsh(shares.T @ shares / len(some))[0] > len(factors) * (_MARGIN * _MOST_ROUNDING) ** 2:
        return None
    roundings = np.array(
        [_rounding(np.asarray(coding.factors[j].decode(some[:, j]), float)) for j in factors]
    )
    directions = np.linalg.svd(shares / roundings, full_matrices=False)[2].T
    found = Relations(factors, centre, roundings * extents[factors], directions).holding(some).holding(z)
    return found if found.normals.size else None
