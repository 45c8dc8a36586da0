"""Models whose every column is a product of one function of each factor."""

import numpy as np
from numpy.polynomial import chebyshev, legendre

from volsamp._base.frozen import Frozen
from volsamp._base.types import Array, Function
from volsamp.design.coding import Coding
from volsamp.design.factors import Categorical

# A formula or function is recognised up to this degree in each factor.
_DEGREE = 6


class Share(Frozen):
    """One factor's part in some columns: a row for each level, or for each power of the coded value."""

    def __init__(self, table: Array, categorical: bool) -> None:
        """`table` covers all the columns; those where the factor is the constant one are left out."""
        one = np.ones(len(table)) if categorical else np.eye(len(table))[0]
        self.columns = np.flatnonzero((table != one[:, None]).any(axis=0))
        self.degree = 0 if categorical else int(np.flatnonzero(table.any(axis=1)).max(initial=0))
        self.table, self.categorical = (
            table[: None if categorical else self.degree + 1, self.columns],
            categorical,
        )

    def __call__(self, z: Array) -> Array:
        """One row for each of the columns."""
        if self.categorical:
            return self.table.T[:, z.astype(int)]
        powers = np.ones((len(self.table), len(z)))
        for k in range(1, len(powers)):
            powers[k] = powers[k - 1] * z
        return np.einsum("kc,kn->cn", self.table, powers)


class Products(Frozen):
    """The model matrix of coded runs."""

    def __init__(self, shares: list[Share], size: int) -> None:
        self.shares, self.size = shares, size

    def __call__(self, z: Array) -> Array:
        return self.part(range(len(self.shares)), z)

    def part(self, factors: range | list[int], z: Array) -> Array:
        """The product of some factors' shares; `z` has a column for each of them."""
        result, block = np.empty((len(z), self.size)), 2**16 // self.size + 64
        for start in range(0, len(z), block):
            values = np.ones((self.size, len(z[start : start + block])))
            for j, column in zip(factors, z[start : start + block].T, strict=True):
                values[self.shares[j].columns] *= self.shares[j](column)
            result[start : start + block] = values.T
        return result

    def moments(self) -> Array:
        """The exact mean of `φφᵀ` over the whole box."""
        result = np.ones((self.size, self.size))
        for j, share in enumerate(self.shares):
            levels = len(share.table)
            nodes, weights = (
                (np.arange(levels), np.ones(levels)) if share.categorical else legendre.leggauss(levels)
            )
            values = self.part([j], nodes[:, None])
            result *= values.T * (weights / weights.sum()) @ values
        return result


def recognise(model: Function, coding: Coding, size: int) -> Products | None:
    """The model as polynomial products, if it is that to rounding. It is tried all over the box."""
    trial = coding.from_unit(np.random.default_rng(0).random((200 + 4 * size, len(coding))), whole_range=True)
    trial[:40, coding.continuous] = np.sign(trial[:40, coding.continuous])
    values = model(trial)
    sizes = np.abs(values).max(axis=0)
    if not sizes.all():
        return None
    nodes = chebyshev.chebpts1(_DEGREE + 1)
    axes = [f._grid if isinstance(f, Categorical) else nodes for f in coding.factors]
    ends = np.cumsum([len(axis) for axis in axes if axis is not None])
    heights, lines, left = np.zeros(size), np.zeros((ends[-1], size)), np.ones(size, bool)
    # Each column is read along the axes through a run at which it is large.
    while left.any():
        large = (np.abs(values) > 1e-2 * sizes) & left
        base = int(large.sum(axis=1).argmax())
        runs, own = np.tile(trial[base], (ends[-1], 1)), large[base]
        for j, (axis, part) in enumerate(zip(axes, np.split(runs, ends[:-1]), strict=True)):
            part[:, j] = axis
        heights[own], lines[:, own], left[own] = (
            values[base, own],
            model(runs)[:, own] / values[base, own],
            False,
        )
    shares: list[Share] = []
    for factor, table in zip(coding.factors, np.split(lines, ends[:-1]), strict=True):
        categorical, constant = isinstance(factor, Categorical), np.abs(table - 1).max(axis=0) < 1e-12
        table = table if categorical else np.linalg.solve(np.vander(nodes, increasing=True), table)
        table[np.abs(table) < 1e-12 * np.abs(table).max(axis=0)] = 0
        table[:, constant] = 1 if categorical else np.eye(len(table))[:, :1]
        # The first factor that a column depends on carries its height.
        carried = ~constant | (len(shares) == len(coding) - 1)
        shares.append(Share(table * np.where(carried, heights, 1), categorical))
        heights = np.where(carried, 1, heights)
    products = Products(shares, size)
    return products if (np.abs(products(trial) - values) <= 1e-11 * sizes).all() else None
