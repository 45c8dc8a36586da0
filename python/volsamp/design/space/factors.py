"""Factors, and their coded values: `[−1, 1]` for numbers, and the level's index for categories."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import numpy as np

from volsamp._base import checks
from volsamp._base.frozen import Frozen, brief, lazy
from volsamp._base.types import Array


class Factor(Frozen, ABC):
    """Something that an experimenter sets."""

    # The coded values that it can take; None for a whole interval.
    grid: Array | None

    @abstractmethod
    def encode(self, values: Any, name: str) -> Array:
        """Coded values, from the user's. Errors call them `name`."""

    @abstractmethod
    def decode(self, z: Array) -> Array:
        """The user's values, from coded ones."""

    @property
    def level_count(self) -> float:
        """The number of values that it can take."""
        return np.inf if self.grid is None else len(self.grid)


class Numeric(Factor):
    """A factor whose range from `low` to `high` is coded as −1 to 1."""

    def __init__(self, low: float, high: float) -> None:
        self.low = low
        self.high = high
        self.middle = low / 2 + high / 2
        self.half_range = high / 2 - low / 2 or 1.0

    def encode(self, values: Any, name: str) -> Array:
        x = checks.numbers(values, name)
        with np.errstate(over="ignore"):
            z = self._to_coded(x, name)
        if self.high > self.low:
            z[x == self.low] = -1
            z[x == self.high] = 1
        return z

    def decode(self, z: Array) -> Array:
        x = self._from_coded(z)
        return x if self._meets_its_ends else np.where(z == -1, self.low, np.where(z == 1, self.high, x))

    @lazy
    def _meets_its_ends(self) -> bool:
        """Whether the codes ±1 give the ends with no rounding error."""
        return self._from_coded(np.array([-1.0, 1.0])).tolist() == [self.low, self.high]

    def _to_coded(self, x: Array, name: str) -> Array:
        return (x - self.middle) / self.half_range

    def _from_coded(self, z: Array) -> Array:
        return self.middle + self.half_range * z


class Continuous(Numeric):
    """A factor that takes any value from `low` to `high`.

    With `log=True` it is coded, searched and averaged in its logarithm, so the middle of 1 to 100
    is 10. With `low == high` it is held at that value, and named models leave it out.
    """

    def __init__(self, low: float, high: float, log: bool = False) -> None:
        super().__init__(checks.number(low, "low"), checks.number(high, "high"))
        self.log = checks.flag(log, "log")
        if self.high < self.low:
            raise ValueError(f"low must be below high, but they are {low} and {high}")
        if self.log and self.low <= 0:
            raise ValueError(f"with log=True, low must be positive, not {low}")
        self.grid = np.zeros(1) if self.high == self.low else None

    def _to_coded(self, x: Array, name: str) -> Array:
        if not self.log or self.grid is not None:
            return super()._to_coded(x, name)
        if (x <= 0).any():
            raise ValueError(f"{name} holds {x.min():g}, but a factor with log=True must be positive")
        return 2 * (np.log(x) - np.log(self.low)) / (np.log(self.high) - np.log(self.low)) - 1

    def _from_coded(self, z: Array) -> Array:
        if not self.log or self.grid is not None:
            return super()._from_coded(z)
        x = np.exp((1 - z) / 2 * np.log(self.low) + (1 + z) / 2 * np.log(self.high))
        return np.where(np.abs(z) <= 1, np.clip(x, self.low, self.high), x)

    def __repr__(self) -> str:
        return f"Continuous({self.low:g}, {self.high:g}{', log=True' if self.log else ''})"


class Discrete(Numeric):
    """A numeric factor that takes only the given values."""

    grid: Array

    def __init__(self, levels: Iterable[float]) -> None:
        given = _listed(levels)
        values = np.unique(checks.vector(given, "levels"))
        super().__init__(float(values[0]), float(values[-1]))
        self.levels = np.unique(given) if np.asarray(given).dtype.kind in "iu" else values
        self.grid = self.encode(values, "levels")

    def nearest_level(self, z: Array) -> Array:
        """The number of the level nearest to each coded value."""
        return np.searchsorted((self.grid[1:] + self.grid[:-1]) / 2, z)

    def decode(self, z: Array) -> Array:
        nearest = self.nearest_level(z)
        on_level = self.grid[nearest] == z
        if on_level.all():
            return self.levels[nearest]
        return np.where(on_level, self.levels[nearest], super().decode(z))

    def __repr__(self) -> str:
        return f"Discrete({brief(self.levels)})"


class Categorical(Factor):
    """A factor whose levels are labels with no order, even if they are numbers."""

    grid: Array

    def __init__(self, levels: Iterable[Any]) -> None:
        labels = tuple(level.item() if isinstance(level, np.generic) else level for level in _listed(levels))
        is_missing = any(label is None or label != label for label in labels)
        if not labels or len(set(labels)) < len(labels) or is_missing:
            raise ValueError(
                f"levels must be one or more labels, none repeated or missing, not {list(labels)}"
            )
        self.levels = labels
        self.grid = np.arange(float(len(labels)))

    def encode(self, values: Any, name: str) -> Array:
        import pandas as pd

        values = np.asarray(values, dtype=object)
        known = pd.Index(self.levels, dtype=object, tupleize_cols=False)
        codes = known.get_indexer(pd.Index(values, dtype=object))
        if (codes < 0).any():
            raise ValueError(
                f"{name} holds {values[codes.argmin()]!r}, which is not among its levels {list(self.levels)}"
            )
        return codes.astype(float)

    def decode(self, z: Array) -> Array:
        return np.fromiter(self.levels, object)[z.astype(int)]

    def __repr__(self) -> str:
        return f"Categorical({list(self.levels)})"


def _listed(levels: Any) -> list[Any]:
    if isinstance(levels, str) or not isinstance(levels, Iterable):
        raise TypeError(f"levels must be a list, not {levels!r}")
    return sorted(levels, key=str) if isinstance(levels, set | frozenset) else list(levels)
