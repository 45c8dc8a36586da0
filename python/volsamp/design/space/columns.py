"""The factor that a column of a table stands for."""

import numbers
import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

import numpy as np

from volsamp._base import checks
from volsamp._base.types import Array
from volsamp.design.space.factors import Categorical, Factor, Numeric

_IDENTIFIER = re.compile(r"(^|[\W_])(id|name|no|nr|run)\W*$|^(#|label|sample|unnamed: \d+|)$")
_NUMERAL = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?\s*")


class Observed(Numeric):
    """A numeric column, coded over its own range."""

    grid = None

    def __init__(self, values: Array) -> None:
        super().__init__(float(values.min()), float(values.max()))
        inner = values[(values > self.low) & (values < self.high)]
        if len(inner):
            self._level_count = 3 if inner.min() == inner.max() else np.inf
        else:
            self._level_count = 2 if self.high > self.low else 1

    @property
    def level_count(self) -> float:
        """Counted as far as a named model cares."""
        return self._level_count


class Uncoded(Numeric):
    """A numeric column whose coded values are its own."""

    grid = None

    def __init__(self) -> None:
        super().__init__(-1, 1)


def names_rows(name: Any) -> bool:
    """Whether a column's title says that it identifies the rows, as `ID`, `Run` and `Test No.` do."""
    return bool(_IDENTIFIER.search(re.sub(r"(?<=[a-z])(?=ID$)", " ", str(name)).strip().casefold()))


def differs_in_every_row(column: Any) -> bool:
    """Whether a column holds text, and none of it twice."""
    is_text = column.dtype.kind == "O" and not hasattr(column, "cat")
    return is_text and len(column) > 2 and column.is_unique


def is_identifier(name: Any, column: Any) -> bool:
    return differs_in_every_row(column) and names_rows(name)


def _is_number(cell: Any) -> bool:
    return isinstance(cell, numbers.Real | Decimal) and not isinstance(cell, bool)


def _holds_numbers(column: Any, name: str) -> bool:
    """Whether a column of objects is numeric. One that mixes numbers and text is refused."""
    cells = column.unique()
    if all(map(_is_number, cells)):
        return True
    is_numeral = [_is_number(cell) or bool(_NUMERAL.fullmatch(str(cell))) for cell in cells]
    if not all(is_numeral) and (any(map(_is_number, cells)) or 2 * sum(is_numeral) > len(cells)):
        cell = cells[is_numeral.index(False)]
        raise ValueError(
            f"{name} holds numbers, but row {list(column).index(cell)} holds {cell!r}: correct that cell, "
            "or if the numbers are labels, give the column the type 'category'"
        )
    return False


def factor_of(column: Any, name: str, coded: bool, earlier: Iterable[Any]) -> Factor:
    """From an array or a Series. A column of the type `category` also keeps the levels in `earlier`."""
    if column.dtype.kind not in "iufc":
        if (missing := column.isna().to_numpy()).any():
            raise ValueError(f"{name} has a missing value in row {missing.argmax()}: replace or drop it")
        if hasattr(column, "cat"):
            present = {*column.unique(), *earlier}
            return Categorical([level for level in column.cat.categories if level in present])
        if column.dtype.kind != "O" or not _holds_numbers(column, name):
            return Categorical(sorted(set(column.unique()), key=alphabetical))
    return Observed(checks.numbers(column, name)) if coded else Uncoded()


def alphabetical(label: Any) -> tuple[str, str]:
    return str(label).casefold(), str(label)
