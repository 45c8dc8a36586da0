"""Tables of runs in the user's units, to and from arrays of coded values."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from volsamp._base import checks
from volsamp._base.frozen import Frozen
from volsamp._base.types import Array
from volsamp.design.factors import Categorical, Factor


def is_table(value: Any) -> bool:
    """Whether runs come with column names."""
    rows = isinstance(value, list) and bool(value) and isinstance(value[0], Mapping)
    return rows or isinstance(value, Mapping) or hasattr(value, "columns")


def as_table(value: Any, name: str) -> Any:
    """A DataFrame whose column names are all different."""
    import pandas as pd

    if not isinstance(value, pd.DataFrame):
        value = pd.DataFrame(
            {key: value[key] for key in value.columns} if hasattr(value, "columns") else value
        )
    if value.columns.has_duplicates:
        raise ValueError(f"{name} has two columns named {value.columns[value.columns.duplicated()][0]!r}")
    return value


class Coding(Frozen):
    """Named factors in order. A coded run is one row of floats."""

    def __init__(self, factors: Mapping[Any, Factor], mixture: Sequence[Any] = ()) -> None:
        self.factors, self.names = list(factors.values()), list(factors)
        self.mixture = [self.names.index(name) for name in mixture]
        self.continuous = np.array([j for j, f in enumerate(self.factors) if f._grid is None], np.int64)
        self.is_numeric = not any(isinstance(factor, Categorical) for factor in self.factors)

    def __len__(self) -> int:
        return len(self.names)

    def table(self, points: Any, name: str) -> Any:
        """Runs as a DataFrame that has every factor. Unnamed columns are in the factors' order."""
        import pandas as pd

        if not is_table(points):
            rows = (
                checks.points(points, name, len(self), least=0)
                if self.is_numeric
                else np.array(points, object, ndmin=2)
            )
            if rows.ndim != 2 or rows.shape[1] != len(self):
                raise ValueError(
                    f"{name} must have one column for each of {self.names}, not shape {rows.shape}"
                )
            return pd.DataFrame(rows, columns=self.names).infer_objects()
        table = as_table(points, name)
        if missing := [key for key in self.names if key not in table.columns]:
            raise ValueError(f"{name} has no column {missing[0]!r}; it has {list(table.columns)}")
        return table

    def encode(self, points: Any, name: str) -> Array:
        if self.is_numeric and not is_table(points):
            columns = list(checks.points(points, name, len(self), least=0).T)
        else:
            table = self.table(points, name)
            columns = [table[key] for key in self.names]
        triples = zip(self.factors, self.names, columns, strict=True)
        return np.array(
            [factor._encode(column, f"column {key!r} of {name}") for factor, key, column in triples]
        ).T

    def columns(self, z: Array) -> dict[Any, Array]:
        return {
            name: factor._decode(z[:, j])
            for j, (name, factor) in enumerate(zip(self.names, self.factors, strict=True))
        }

    def decode(self, z: Array) -> Any:
        import pandas as pd

        return pd.DataFrame(self.columns(z)).infer_objects()

    def from_unit(self, u: Array, *, whole_range: bool = False) -> Array:
        """Coded runs from points of the unit cube; `whole_range` treats discrete factors as continuous."""
        z = 2 * u - 1
        for j, factor in enumerate(self.factors):
            if factor._grid is not None and (isinstance(factor, Categorical) or not whole_range):
                z[:, j] = factor._grid[
                    np.minimum(u[:, j] * len(factor._grid), len(factor._grid) - 1).astype(int)
                ]
        return z
