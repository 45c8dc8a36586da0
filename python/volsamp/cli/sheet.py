"""The table in a file: its header, and its columns as numbers or labels."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import click
import numpy as np

from volsamp._base.frozen import lazy
from volsamp._base.types import Array
from volsamp.cli import numerals
from volsamp.cli.files import read_rows

F = TypeVar("F", bound=Callable[..., Any])

_ID = re.compile(
    r"^(unnamed: \d+|column \d+|#)$|"
    r"(^|[\W_])(id|no|nr|num|number|run|row|index|order|name|sample|test|trial|label|candidate)\W*$"
)
_NOTES = re.compile(r"(note|remark|comment|description)s?")
_SUMMARY = re.compile(r"(grand |sub)?totals?:?|sum:?|mean:?|average:?")
_WITH_UNIT = re.compile(r"[$€£<>~(] ?[-+]?[\d.,]+\)?|[-+]?[\d.,]+( \S+|[$€£°-]\S?)")


def reading_options(command: F) -> F:
    command = click.option("--sheet", "tab", help="The sheet to read, if a workbook has several.")(command)
    return click.option(
        "--decimal", type=click.Choice([".", ","]), help="The decimal mark, if the file leaves it open."
    )(command)


def key(text: Any) -> str:
    """What must agree for two names or labels to be the same."""
    return " ".join(unicodedata.normalize("NFKC", str(text)).split()).casefold().rstrip(".")


def _clean(cell: Any) -> Any:
    if isinstance(cell, str):
        return cell.replace("\u00a0", " ").replace("\u202f", " ").strip()
    return "" if cell is None else cell


def _filled(row: Sequence[Any]) -> int:
    return len(row) - row.count("")


class Sheet:
    """A table, without the titles above it, the notes below it, and empty rows and columns."""

    def __init__(self, path: str, tab: str | None = None, decimal: str | None = None) -> None:
        cells, self.separator = read_rows(path, tab)
        self.path, self.decimal = path, decimal
        rows = [
            (line, own) for line, row in enumerate(cells, 1) if _filled(own := [_clean(cell) for cell in row])
        ]
        width = max(
            Counter(_filled(row) for _, row in rows[-200:]).items(),
            key=lambda pair: (pair[1] * min(pair[0], 2), pair[0]),
            default=(0, 0),
        )[0]
        start = next(
            (i for i, (_, row) in enumerate(rows) if self._is_header(row, width, rows[i + 1 : i + 2])), 0
        )
        while (
            width == 1
            and len(rows) > start + 2
            and not self._is_number(rows[start + 1][1])
            and self._is_number(rows[-1][1])
        ):
            start += 1
        while len(rows) > start + 1 and width > 1 and self._is_note(rows[-1][1], rows[start + 1][1]):
            rows.pop()
        if len(rows) < start + 2:
            raise ValueError(f"{path} holds no table: it needs a header and at least one row")
        header = rows[start][1]
        body = [
            (line, row)
            for line, row in rows[start + 1 :]
            if row != header and not (str(row[0])[:1] == "#" and _filled(row) == 1 < width)
        ]
        if all(self._is_number([cell]) for cell in header if cell != ""):
            raise ValueError(
                f"{path}, line {rows[start][0]}: the first row must name the columns, but it holds numbers"
            )
        for line, row in body:
            if self.separator and _filled(row[len(header) :]):
                raise ValueError(
                    f"{path}, line {line}: there are more cells than the header's {len(header)}; "
                    "is a comma in a number or text unquoted?"
                )
            if (
                line == body[-1][0]
                and width > 1
                and _SUMMARY.fullmatch(key(next(cell for cell in row if cell != "")))
            ):
                raise ValueError(
                    f"{path}, line {line}: this row looks like a summary and not a run; delete it"
                )
        self.lines, self.columns = [line for line, _ in body], dict[str, list[Any]]()
        for j, title in enumerate(header):
            column, name = (
                [row[j] if j < len(row) else "" for _, row in body],
                " ".join(str(title).split()) or f"column {j + 1}",
            )
            if title != "" and self.find(name):
                raise ValueError(f"{path} has two columns named {name!r}: rename one")
            if title != "" or _filled(column):
                self.columns[name] = column

    @staticmethod
    def _is_number(row: Sequence[Any]) -> bool:
        return any(numerals.parse(cell, mark) is not None for cell in row for mark in ".,")

    def _is_header(self, row: list[Any], width: int, following: list[tuple[int, list[Any]]]) -> bool:
        if str(row[0]).lower().startswith("sep=") or _filled(row) < min(width, 2):
            return False
        # A title may hold separators, and a header may leave an index column unnamed.
        return _filled(row) >= width or (
            _filled(row) == width - 1 and row[0] == "" and any(self._is_number(r) for _, r in following)
        )

    def _is_note(self, row: list[Any], first: list[Any]) -> bool:
        return (
            _filled(row) == 1
            and row[0] != ""
            and not self._is_number(row)
            and (self._is_number(first[:1]) or " " in str(row[0]))
        )

    def __len__(self) -> int:
        return len(self.lines)

    def find(self, name: str) -> str | None:
        """A column's name as the file spells it."""
        return next((own for own in self.columns if key(own) == key(name)), None)

    def require(self, name: str) -> str:
        if (found := self.find(name)) is None:
            raise ValueError(f"{self.path} has no column {name!r}; it has {list(self.columns)}")
        return found

    def error(self, name: str, row: int, cause: str) -> ValueError:
        return ValueError(f"{self.path}, line {self.lines[row]}, column {name!r}: {cause}")

    @lazy
    def _marks(self) -> set[str]:
        return numerals.decimal_marks(cell for column in self.columns.values() for cell in column[:2000])

    def is_numeric(self, name: str) -> bool:
        """Whether most of a column's cells are numbers, or look meant to be."""
        cells = [cell for cell in self.columns[name][:2000] if key(cell) not in numerals.MISSING]
        return 2 * sum(
            self._is_number([cell]) or bool(_WITH_UNIT.fullmatch(str(cell))) for cell in cells
        ) > len(cells)

    def is_id(self, name: str) -> bool:
        """Whether a column names or describes the rows, and is no factor."""
        cells = self.columns[name]
        if _NOTES.fullmatch(key(name)):
            return True
        if len(set(cells)) < len(cells):
            return key(name) in ("run", "id") or not _filled(cells)
        if not self.is_numeric(name):
            return bool(_ID.search(key(name))) or (len(self.columns) > 1 and len(cells) > 2)
        # Numbers must look like a counter too, as a Reynolds number does not.
        counts = [int(cell) for cell in map(str, cells) if cell.isdecimal()]
        counter = len(counts) == len(cells) and (
            max(counts) - min(counts) < 100 * len(cells) or key(name).endswith("id")
        )
        return counter and bool(_ID.search(key(name)))

    def numbers(self, name: str) -> Array:
        cells = self.columns[name := self.require(name)]
        marks = (
            {self.decimal}
            if self.decimal
            else self._marks
            if len(self._marks) < 2
            else numerals.decimal_marks(cells)
        )
        if marks == {"."} or (not marks and self.separator != ";"):
            try:
                if np.isfinite(plain := np.array(cells, float)).all():
                    return plain
            except (ValueError, TypeError):
                pass
        values = np.empty(len(cells))
        for row, cell in enumerate(cells):
            readings = {numerals.parse(cell, mark) for mark in (marks if len(marks) == 1 else ".,")} - {None}
            if len(readings) > 1 and not marks and self.separator != ";" and "," not in cell:
                readings = {numerals.parse(cell, ".")}
            if len(readings) > 1:
                raise self.error(
                    name,
                    row,
                    f"{cell!r} could have a decimal mark or a thousands mark: pass --decimal . "
                    "or --decimal ,",
                )
            if not readings:
                raise self.error(
                    name, row, "the value is missing" if cell == "" else f"{str(cell)!r} is not a number"
                )
            values[row] = readings.pop()
        return values

    def labels(self, name: str, levels: Sequence[Any] = ()) -> list[Any]:
        """Each label as `levels` spell it, or else as it first appears."""
        known = {key(level): level for level in levels}
        cells = self.columns[name := self.require(name)]
        for row, cell in enumerate(cells):
            if key(cell) not in known and (levels or cell == ""):
                raise self.error(
                    name,
                    row,
                    "the value is missing"
                    if cell == ""
                    else f"{str(cell)!r} is not among the levels {list(levels)}",
                )
            known.setdefault(key(cell), str(cell))
        return [known[key(cell)] for cell in cells]

    def carried(self, name: str) -> list[Any]:
        """A column's cells as they are, with plain numbers as numbers."""
        return [
            float(c) if isinstance(c, str) and re.fullmatch(r"-?(0|[1-9]\d{0,9})(\.\d{0,4}[1-9])?", c) else c
            for c in self.columns[name]
        ]
