"""Which columns of a sheet are factors, when the user has not said.

Nothing in a response or a counter marks it as one. So the burden of proof is on the factors: a sheet
is taken whole only if every column shows that it was planned, and otherwise the user is asked.
"""

from collections import Counter
from typing import Any

import numpy as np

from volsamp._base.types import Array
from volsamp.design.space.columns import names_rows
from volsamp.sheets import Sheet, key, numerals

_NOTES = ("note", "notes", "remark", "remarks", "comment", "comments", "description")
# Of a planned column's variance, the others explain less than this share.
_MOST_EXPLAINED = 0.3
_MOST_SUGGESTED = 12


def is_identifier(sheet: Sheet, name: str) -> bool:
    """Whether a column's title says that it names the rows, and no two of its cells are equal."""
    cells = [cell for cell in sheet.cells(name) if cell != ""]
    is_measured = sheet.is_numeric(name) and not all(str(cell).isdecimal() for cell in cells)
    return names_rows(sheet.titles[name]) and len(set(cells)) == len(cells) and not is_measured


def _cannot_be_factor(sheet: Sheet, name: str) -> bool:
    return is_identifier(sheet, name) or key(name) in _NOTES or set(sheet.cells(name)) == {""}


def _returns_to_its_ends(column: Any) -> bool:
    """A plan sets a factor to each of its labels, or to each end of its range, more than once."""
    counts = Counter(column)
    ends = (min(counts), max(counts)) if column.dtype.kind == "f" else counts
    return len(counts) > 1 and all(counts[end] > 1 for end in ends)


def _effects(column: Any) -> Array:
    """Centred: a column's values and their squares, or its labels' indicators."""
    if column.dtype.kind == "f":
        coded = np.interp(column, (column.min(), column.max()), (-1, 1))
        values = np.column_stack([coded, coded**2])
    else:
        values = 1.0 * (column.cat.codes.to_numpy()[:, None] == np.arange(len(column.cat.categories)))
    return values - values.mean(axis=0)


def _is_crossed(name: str, effects: dict[str, Array], is_numeric: bool) -> bool:
    """A plan varies each factor independently of the others."""
    own = effects[name][:, :1] if is_numeric else effects[name]
    others = np.hstack([own[:, :0], *(values for other, values in effects.items() if other != name)])
    fitted = others @ np.linalg.lstsq(others.T @ others, others.T @ own)[0]
    return bool(np.sum(fitted**2) < _MOST_EXPLAINED * np.sum(own**2))


def possible_factors(sheet: Sheet) -> list[str]:
    """All but identifiers, notes and empty columns."""
    names = [name for name in sheet.columns if not _cannot_be_factor(sheet, name)]
    if not names:
        raise ValueError(f"{sheet.path} seems to hold only IDs: name the factors with --columns")
    return names


def _ask(sheet: Sheet, doubtful: str, others: list[str]) -> ValueError:
    example = f"--columns {','.join(others)!r}" if 0 < len(others) <= _MOST_SUGGESTED else "--columns"
    return ValueError(
        f"{sheet.path}: which columns are factors? {doubtful!r} could also be a response or a counter. "
        f"Name them, as in {example}, or pass --columns all"
    )


def require_filled(sheet: Sheet, names: list[str]) -> None:
    """Asks about a column with gaps, as a response has while the work goes on."""
    for name in names if len(names) > 1 else ():
        cells = sheet.cells(name)
        if 2 * sum(map(numerals.has_no_value, cells)) >= len(cells) and "" in cells:
            raise _ask(sheet, name, [other for other in names if other != name])


def require_planned(sheet: Sheet, table: Any, declared: list[str]) -> None:
    """Asks unless each column of the table was `declared` a factor, or shows that it is one."""
    if len(table.columns) == 1:
        return
    planned = [name for name in table if name in declared or _returns_to_its_ends(table[name])]
    if len(planned) == len(table.columns):
        effects = {name: _effects(table[name]) for name in table}
        planned = [n for n in table if n in declared or _is_crossed(n, effects, table[n].dtype.kind == "f")]
    if doubtful := [name for name in table if name not in planned]:
        raise _ask(sheet, doubtful[-1], planned)
