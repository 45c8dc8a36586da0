"""Which row of a file is the header, and which rows are runs."""

import itertools
import re
from collections.abc import Sequence
from typing import Any

from volsamp.sheets import numerals
from volsamp.sheets.names import clean, key
from volsamp.sheets.reading import Grid, Row, Unreadable

# The header is sought among so many rows, and a column's type is judged from so many.
_HEAD = 2000
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|mean|average):?")
_NAME_THEM = "name the columns with --columns"


def _filled(row: Row) -> list[Any]:
    return [cell for cell in map(clean, row.cells) if cell != ""]


def _place(grid: Grid, row: Row) -> str:
    return f"{grid.path}, line {row.line}"


def _header_with(grid: Grid, names: Sequence[str]) -> int:
    """The row that holds all the names."""
    wanted = set(map(key, names))
    counts = [len(wanted & set(map(key, row.cells))) for row in grid.rows[:_HEAD]]
    number = counts.index(max(counts))
    if counts[number] < len(wanted):
        titles = _filled(
            grid.rows[number] if counts[number] else max(grid.rows[:_HEAD], key=lambda r: len(_filled(r)))
        )
        missing = next(name for name in names if key(name) not in map(key, titles))
        raise ValueError(f"{grid.path} has no column {missing!r}; it has {titles}")
    for other, count in zip(grid.rows, counts, strict=False):
        if count == len(wanted) > 1 and _filled(other) != _filled(grid.rows[number]):
            raise ValueError(
                f"{grid.path}: lines {grid.rows[number].line} and {other.line} could each be the header"
            )
    return number


def _only_possible_header(grid: Grid) -> int:
    """With no name to go by: the widest row of text above the numbers, if there is just one."""
    rows = grid.rows[:_HEAD]
    width = max(len(_filled(row)) for row in rows)

    def is_data(row: Row) -> bool:
        return len(_filled(row)) >= min(width, max(width - 1, 2)) and any(
            map(numerals.is_number, _filled(row))
        )

    above = list(itertools.takewhile(lambda row: not is_data(row), rows))
    widths = [0 if any(map(numerals.is_number, _filled(row))) else len(_filled(row)) for row in above]
    if max(widths, default=0) < max(width - 1, 1) or (
        width > 1 and len(above[widths.index(max(widths))].cells) < 2
    ):
        first = rows[len(above)] if len(above) < len(rows) else rows[0]
        raise ValueError(
            f"{_place(grid, first)}: no row above this one names the columns; add one, or {_NAME_THEM}"
        )
    number = widths.index(max(widths))
    header = rows[number]
    if len(above) < len(rows) and widths.count(max(widths)) > 1:
        raise ValueError(f"{_place(grid, header)}: several rows could be the header; {_NAME_THEM}")
    for row in rows[number + 1 :]:
        if row.cells != header.cells and any(
            a == b != "" for a, b in zip(row.cells, header.cells, strict=False)
        ):
            raise ValueError(f"{_place(grid, header)}: this could be the header or a run; {_NAME_THEM}")
    return number


def find_header(grid: Grid, names: Sequence[str]) -> int:
    """Its place among the grid's rows."""
    if len(grid.rows) < 2:
        raise ValueError(f"{grid.path} holds no table: it needs a header and at least one row")
    return _header_with(grid, names) if names else _only_possible_header(grid)


def _is_words(cell: Any) -> bool:
    """Text that was never meant as a number."""
    is_text = isinstance(cell, str) and not isinstance(cell, Unreadable)
    return is_text and not numerals.has_no_value(cell) and not numerals.is_meant_as_number(cell)


class Body:
    """The rows below a header, judged by the columns that are `used`.

    A row is left out only if it cannot be a run. Any other row is one, and its faults are reported.
    """

    def __init__(self, grid: Grid, header: Row, rows: list[Row], used: list[int]) -> None:
        self.grid = grid
        self.header = header
        self.used = used
        self.rows = [row for row in rows if any(cell != "" for cell in self._cells(row))]
        first_block = self.rows[: next(self._block_starts(), _HEAD)][:_HEAD]
        columns = zip(
            *map(self._cells, first_block if len(first_block) > 2 else self.rows[:_HEAD]), strict=True
        )
        self.is_numeric = [numerals.mostly_numbers(column) for column in columns]

    def _cells(self, row: Row) -> list[Any]:
        return [clean(row.cells[j]) if j < len(row.cells) else "" for j in self.used]

    def _numeric_cells(self, row: Row) -> list[Any]:
        return list(itertools.compress(self._cells(row), self.is_numeric))

    def _block_starts(self) -> Any:
        """The places of the rows that follow an empty one."""
        return (k for k in range(1, len(self.rows)) if self.rows[k].line > self.rows[k - 1].line + 1)

    def _is_complete(self, row: Row) -> bool:
        return "" not in self._cells(row) and all(map(numerals.is_number, self._numeric_cells(row)))

    def _is_caption(self, row: Row) -> bool:
        """A repeated header, or words alone in a row where a number belongs."""
        if row.cells == self.header.cells:
            return True
        if len(filled := _filled(row)) > 1 or len(_filled(self.header)) == 1:
            return False
        is_comment = str(filled[0]).startswith("# ")
        return is_comment or (filled[0] in self._numeric_cells(row) and _is_words(filled[0]))

    def _is_units(self, row: Row) -> bool:
        """Words in the numeric columns, and nothing that a run has in the others."""
        cells = self._cells(row)
        labels = [
            cell for cell, numeric in zip(cells, self.is_numeric, strict=True) if not numeric and cell != ""
        ]
        recurs = any(label in self._cells(other) for other in self.rows[1:_HEAD] for label in labels)
        numbers = [cell for cell in self._numeric_cells(row) if cell != ""]
        beside = row.cells[: max(self.used) + 2]
        has_number = any(numerals.is_number(clean(cell)) for cell in beside)
        is_alone = len(_filled(self.header)) == 1
        return (
            bool(numbers)
            and all(cell == "-" or _is_words(cell) for cell in numbers)
            and not (recurs or has_number or is_alone)
        )

    def _notes_start(self) -> int:
        """The place from which the rows are a legend or notes, below an empty row."""
        start = len(self.rows)
        for place in reversed(list(self._block_starts())):
            block = self.rows[place:start]
            if not any(self.is_numeric):
                if not self._is_legend_of_labels(place, block):
                    break
            elif (
                any(map(self._is_complete, block))
                or not _is_words(next(cell for cell in self._cells(block[0]) if cell != ""))
                or self._starts_a_run(block[0])
            ):
                break
            start = place
        return start

    def _starts_a_run(self, row: Row) -> bool:
        """Whether a row begins with a label that the runs have."""
        first = self._cells(row)[0]
        return not self.is_numeric[0] and any(
            self._cells(other)[0] == first for other in self.rows[:_HEAD] if other.line < row.line
        )

    def _is_legend_of_labels(self, place: int, block: list[Row]) -> bool:
        seen = {(j, cell) for row in self.rows[:place] for j, cell in enumerate(self._cells(row))}
        is_new = all((j, cell) not in seen for row in block for j, cell in enumerate(self._cells(row)))
        if not is_new or any(numerals.is_number(cell) for row in block for cell in _filled(row)):
            return False
        if len(self.used) == 1:
            raise ValueError(
                f"{_place(self.grid, block[0])}: this could be a run or a note; "
                "delete it, or the empty row above"
            )
        return True

    def _check(self, row: Row) -> None:
        width = len(self.header.cells)
        # An analysis beside the runs is parted from them by an empty cell.
        if self.grid.separator and len(row.cells) > width and row.cells[width].strip():
            raise ValueError(
                f"{_place(self.grid, row)}: there are more cells than the header's {width}; "
                "is a title missing, or a comma in a number or text unquoted?"
            )

    def runs(self) -> list[Row]:
        rows = self.rows[: self._notes_start()]
        if len(rows) > 1 and self._is_units(rows[0]):
            rows = rows[1:]
        rows = [row for row in rows if not self._is_caption(row)]
        if not rows:
            raise ValueError(f"{self.grid.path} holds no table: it needs a header and at least one row")
        for row in rows:
            self._check(row)
        for row in rows[1:][-3:]:
            if _SUMMARY.fullmatch(key(label := _filled(row)[0])) and label not in _filled(rows[0]):
                raise ValueError(
                    f"{_place(self.grid, row)}: this row looks like a summary and not a run; delete it"
                )
        return rows
