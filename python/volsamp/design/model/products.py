"""Models whose every column is a product of one function of each factor."""

from collections.abc import Sequence

import numpy as np
from numpy.polynomial import legendre

from volsamp._base.frozen import Frozen
from volsamp._base.types import Array

# Runs are taken in blocks of about so many entries, which stay in the cache.
_BLOCK_ENTRIES = 2**16
_LEAST_BLOCK = 64


class Share(Frozen):
    """One factor's part in some columns.

    Parameters
    ----------
    table : array
        A row for each level, or for each power of the coded value, and a column for each term.
        Those where the factor is the constant one are then left out.
    """

    def __init__(self, table: Array, categorical: bool) -> None:
        one = np.ones(len(table)) if categorical else np.eye(len(table))[0]
        self.categorical = categorical
        self.columns = np.flatnonzero((table != one[:, None]).any(axis=0))
        self.degree = 0 if categorical else int(np.flatnonzero(table.any(axis=1)).max(initial=0))
        self.table = table[: None if categorical else self.degree + 1, self.columns]

    def __call__(self, z: Array) -> Array:
        """One row for each of the columns."""
        if self.categorical:
            return self.table.T[:, z.astype(int)]
        powers = np.ones((len(self.table), len(z)))
        for k in range(1, len(powers)):
            np.multiply(powers[k - 1], z, out=powers[k])
        return self.table.T @ powers

    def averaging_rule(self) -> tuple[Array, Array]:
        """Coded values and weights that average a product of two columns exactly."""
        count = len(self.table)
        nodes, weights = (np.arange(count), np.ones(count)) if self.categorical else legendre.leggauss(count)
        return nodes, weights / weights.sum()


class Products(Frozen):
    """The model matrix of coded runs."""

    def __init__(self, shares: list[Share], size: int) -> None:
        self.shares = shares
        self.size = size
        self.degrees = [share.degree for share in shares]

    def __call__(self, z: Array) -> Array:
        return self.part(range(len(self.shares)), z)

    def part(self, factors: Sequence[int], z: Array) -> Array:
        """The product of some factors' shares; `z` has a column for each of them."""
        result = np.empty((len(z), self.size))
        step = _BLOCK_ENTRIES // self.size + _LEAST_BLOCK
        for start in range(0, len(z), step):
            block = z[start : start + step]
            values = np.ones((self.size, len(block)))
            for j, column in zip(factors, block.T, strict=True):
                values[self.shares[j].columns] *= self.shares[j](column)
            result[start : start + step] = values.T
        return result

    def moments(self) -> Array:
        """The exact mean of `φφᵀ` over the whole box."""
        result = np.ones((self.size, self.size))
        for j, share in enumerate(self.shares):
            nodes, weights = share.averaging_rule()
            values = self.part([j], nodes[:, None])
            result *= values.T * weights @ values
        return result
