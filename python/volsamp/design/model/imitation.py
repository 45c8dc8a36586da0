"""A polynomial that imitates a model, to suggest which runs to try.

Trials cannot prove that a function is a polynomial. So an imitation only ever proposes designs, and
the model itself scores them.
"""

import numpy as np
from numpy.polynomial import chebyshev

from volsamp._base.types import Array
from volsamp.design.model.base import Model
from volsamp.design.model.products import Products, Share
from volsamp.design.space.factors import Categorical

_MOST_DEGREE = 6
_NODES = chebyshev.chebpts1(_MOST_DEGREE + 1)
# Random trial runs: a base, more for each term, and how many of them are corners.
_TRIALS = 200
_TRIALS_PER_TERM = 4
_CORNERS = 40
# Relative to a column's size: where it can be read, what is noise in its table, and what is a misfit.
_READABLE = 1e-2
_NOISE = 1e-12
_MISFIT = 1e-11


def imitate(model: Model) -> Products | None:
    """Products that agree with the model to rounding on runs all over the box, if there are any."""
    coding = model.coding
    units = np.random.default_rng(0).random((_TRIALS + _TRIALS_PER_TERM * len(model), len(coding)))
    trial = coding.from_unit(units, whole_range=True)
    trial[::2] = coding.from_unit(units[::2])
    trial[:_CORNERS, coding.continuous] = np.sign(trial[:_CORNERS, coding.continuous])
    try:
        with np.errstate(all="ignore"):
            values = model(trial)
        if not values.any(axis=0).all():
            return None
        products = _products(model, *_profiles(model, trial, values))
    except (ValueError, LookupError):  # A model need not be defined between the allowed runs.
        return None
    misfits = np.abs(products(trial) - values)
    return products if (misfits <= _MISFIT * np.abs(values).max(axis=0)).all() else None


def _profiles(model: Model, trial: Array, values: Array) -> tuple[Array, list[Array]]:
    """Each column's height at a run where it is large, and its shape along each axis through that run."""
    axes = [f.grid if isinstance(f, Categorical) else _NODES for f in model.coding.factors]
    *cuts, total = np.cumsum([len(axis) for axis in axes])
    is_readable = np.abs(values) > _READABLE * np.abs(values).max(axis=0)
    heights = np.zeros(len(model))
    shapes = np.zeros((total, len(model)))
    while (unread := heights == 0).any():
        base = int((is_readable & unread).sum(axis=1).argmax())
        read = is_readable[base] & unread
        runs = np.tile(trial[base], (total, 1))
        for j, line in enumerate(np.split(runs, cuts)):
            line[:, j] = axes[j]
        heights[read] = values[base, read]
        shapes[:, read] = model(runs)[:, read] / heights[read]
    return heights, np.split(shapes, cuts)


def _products(model: Model, heights: Array, shapes: list[Array]) -> Products:
    shares: list[Share] = []
    for factor, shape in zip(model.coding.factors, shapes, strict=True):
        categorical = isinstance(factor, Categorical)
        is_constant = np.abs(shape - 1).max(axis=0) < _NOISE
        table = shape if categorical else np.linalg.solve(np.vander(_NODES, increasing=True), shape)
        table[np.abs(table) < _NOISE * np.abs(table).max(axis=0)] = 0
        table[:, is_constant] = 1 if categorical else np.eye(len(table))[:, :1]
        # The first factor that a column depends on carries its height.
        carries = ~is_constant | (len(shares) == len(shapes) - 1)
        shares.append(Share(table * np.where(carries, heights, 1), categorical))
        heights = np.where(carries, 1, heights)
    return Products(shares, len(model))
