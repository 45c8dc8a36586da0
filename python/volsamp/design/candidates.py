"""A list of the runs that may be made."""

from collections.abc import Collection
from typing import Any

import numpy as np

from volsamp._base import checks
from volsamp._base.frozen import Frozen
from volsamp._base.rows import equal_to
from volsamp._base.types import Array
from volsamp.design.coding import Coding, as_table, is_table
from volsamp.design.factors import Categorical, Factor, Numeric


class Observed(Numeric):
    """A numeric column. `distinct` counts its values, up to four."""

    _grid = None

    def __init__(self, low: float, high: float, distinct: int = 4) -> None:
        super().__init__(low, high)
        self.distinct = distinct


def _observed(values: Array, count: bool) -> Observed:
    low, high = float(values.min()), float(values.max())
    inner = values[(values > low) & (values < high)]
    distinct = (
        4 if not count or low == high else 2 if not len(inner) else 3 if inner.min() == inner.max() else 4
    )
    return Observed(low, high, distinct)


def _categories(column: Any, name: str, earlier: Any) -> Categorical:
    if column.isna().any():
        raise ValueError(
            f"{name} has a missing value in row {int(column.isna().to_numpy().argmax())}: replace or drop it"
        )
    present = set(column.unique()) | (set(earlier) if hasattr(column, "cat") else set())
    ordered = (
        [v for v in column.cat.categories if v in present]
        if hasattr(column, "cat")
        else sorted(present, key=lambda label: (str(label).casefold(), str(label)))
    )
    return Categorical(ordered, _least=1)


def _is_id(column: Any) -> bool:
    """Text that differs in every row names the rows, and can be no factor."""
    return len(column) > 2 and column.infer_objects().dtype.kind == "O" and column.is_unique


class Candidates(Frozen):
    """Rows of a DataFrame or an array, with factors read from their columns.

    Parameters
    ----------
    used : collection of str, optional
        The columns that the model needs; the others are only carried along.
    coded : bool
        Whether the model sees numbers coded, or as they are.
    limit_powers : bool
        Whether named models leave out the powers that a column has too few values for.
    fixed : DataFrame, optional
        Earlier runs, which may have levels of a categorical column that no candidate has.
    """

    def __init__(
        self,
        rows: Any,
        name: str,
        used: Collection[str] | None,
        coded: bool,
        limit_powers: bool,
        fixed: Any = None,
    ) -> None:
        self.named = is_table(rows)
        rows = as_table(rows, name).copy() if self.named else checks.points(rows, name)
        self.rows: Any = rows
        if not self.rows.size:
            raise ValueError(f"{name} must have at least one row and one column")
        names = list(rows.columns) if self.named else [f"x{j + 1}" for j in range(self.rows.shape[1])]
        columns = [j for j, key in enumerate(names) if not used or str(key) in used]
        if self.named and coded and not used:
            columns = [j for j in columns if not _is_id(rows.iloc[:, j])] or columns
        self._columns, self._fixed = columns, as_table(fixed, "fixed") if is_table(fixed) else {}
        factors = {
            names[j]: self._factor(j, f"column {names[j]!r} of {name}", coded, limit_powers)
            for j in self._columns
        }
        self.coding, self.width = Coding(factors), len(names)
        self.points = self.rows if not self.named and not coded else self.encode(self.rows, name)

    def _factor(self, j: int, name: str, coded: bool, limit_powers: bool) -> Factor:
        column = self.rows.iloc[:, j].infer_objects() if self.named else self.rows[:, j]
        if column.dtype.kind not in "iufc":
            return _categories(column, name, self._fixed.get(column.name, ()))
        return _observed(checks.numbers(column, name), limit_powers) if coded else Observed(-1, 1)

    def __len__(self) -> int:
        return len(self.rows)

    def encode(self, points: Any, name: str) -> Array:
        """Coded runs, from runs laid out as the candidates are."""
        if not is_table(points) and not self.named:
            points = checks.points(points, name, self.width, least=0)[:, self._columns]
        return self.coding.encode(points, name)

    def find(self, z: Array) -> Array:
        """For each fixed run an equal candidate, or −1: the one with its label, or else an unused one."""
        found: list[int] = []
        for number, run in enumerate(z):
            equal = equal_to(self.points, run).tolist()
            label = getattr(self._fixed, "index", [None] * len(z))[number] if self.named else None
            found.append(
                min(
                    equal,
                    key=lambda i: (label is None or self.rows.index[i] != label, i in found),
                    default=-1,
                )
            )
        return np.array(found, np.int64)
