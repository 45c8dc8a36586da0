"""Factors, and their coded values: `[−1, 1]` for numbers, and the level's index for categories."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import numpy as np

from volsamp._base import checks
from volsamp._base.frozen import Frozen, brief
from volsamp._base.types import Array


class Factor(Frozen, ABC):
    """Something that an experimenter sets."""

    # The coded values that it can take; None for a whole interval.
    _grid: Array | None

    @abstractmethod
    def _encode(self, values: Any, name: str) -> Array:
        """Coded values, from the user's."""

    @abstractmethod
    def _decode(self, z: Array) -> Any:
        """The user's values, from coded ones."""


class Numeric(Factor):
    """A factor whose range from `low` to `high` is coded as −1 to 1."""

    def __init__(self, low: float, high: float) -> None:
        self.low, self.high = low, high
        self._middle, self._half = low / 2 + high / 2, high / 2 - low / 2 or 1.0

    def _encode(self, values: Any, name: str) -> Array:
        x = checks.numbers(values, name)
        with np.errstate(over="ignore"):
            z = (x - self._middle) / self._half
        if self.high > self.low:
            z[x == self.low], z[x == self.high] = -1, 1
        return z

    def _decode(self, z: Array) -> Array:
        return np.where(z == -1, self.low, np.where(z == 1, self.high, self._middle + self._half * z))


class Continuous(Numeric):
    """A factor that takes any value from `low` to `high`."""

    _grid = None

    def __init__(self, low: float, high: float) -> None:
        super().__init__(checks.number(low, "low"), checks.number(high, "high"))
        if self.high <= self.low:
            raise ValueError(f"low must be below high, but they are {low} and {high}")

    def __repr__(self) -> str:
        return f"Continuous({self.low:g}, {self.high:g})"


class Discrete(Numeric):
    """A numeric factor that takes only the given values."""

    _grid: Array

    def __init__(self, levels: Iterable[float]) -> None:
        given = _listed(levels)
        values = np.unique(checks.vector(given, "levels"))
        if len(values) < 2:
            raise ValueError(f"levels must hold at least two different numbers, not {given}")
        super().__init__(float(values[0]), float(values[-1]))
        self.levels = np.unique(given) if np.asarray(given).dtype.kind in "iu" else values
        self._grid = self._encode(values, "levels")

    def _nearest(self, z: Array) -> Array:
        """The number of the level nearest to each coded value."""
        return np.searchsorted((self._grid[1:] + self._grid[:-1]) / 2, z)

    def _decode(self, z: Array) -> Array:
        nearest = self._nearest(z)
        listed = self._grid[nearest] == z
        return (
            self.levels[nearest]
            if listed.all()
            else np.where(listed, self.levels[nearest], super()._decode(z))
        )

    def __repr__(self) -> str:
        return f"Discrete({brief(self.levels)})"


class Categorical(Factor):
    """A factor whose levels are labels with no order, even if they are numbers."""

    def __init__(self, levels: Iterable[Any], *, _least: int = 2) -> None:
        self.levels = tuple(
            level.item() if isinstance(level, np.generic) else level for level in _listed(levels)
        )
        if len(set(self.levels)) < max(len(self.levels), _least) or any(
            v is None or v != v for v in self.levels
        ):
            raise ValueError(
                f"levels must be two or more labels, none repeated or missing, not {list(self.levels)}"
            )
        self._grid = np.arange(float(len(self.levels)))

    def _encode(self, values: Any, name: str) -> Array:
        import pandas as pd

        values = np.asarray(values, dtype=object)
        codes = pd.Index(self.levels, dtype=object, tupleize_cols=False).get_indexer(
            pd.Index(values, dtype=object)
        )
        if (codes < 0).any():
            raise ValueError(
                f"{name} holds {values[codes.argmin()]!r}, which is not among its levels {list(self.levels)}"
            )
        return codes.astype(float)

    def _decode(self, z: Array) -> Array:
        return np.fromiter(self.levels, object)[z.astype(int)]

    def __repr__(self) -> str:
        return f"Categorical({list(self.levels)})"


def _listed(levels: Any) -> list[Any]:
    if isinstance(levels, str) or not isinstance(levels, Iterable):
        raise TypeError(f"levels must be a list, not {levels!r}")
    return sorted(levels, key=str) if isinstance(levels, set | frozenset) else list(levels)
