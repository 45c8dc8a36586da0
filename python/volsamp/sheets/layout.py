"""Which row of a file is the header, and which rows are runs."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from volsamp.sheets import numerals
from volsamp.sheets.names import clean, key
from volsamp.sheets.reading import Grid, Row, Unreadable

# The header is sought among so many rows, and a column's type is judged from so many.
_HEAD = 2000
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|mean|average):?")
# Summaries are among so many last rows.
_LAST_ROWS = 8
_NUMBER = "number"
_WORDS = "words"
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


def _kind(label: Any) -> str:
    if numerals.is_number(label):
        return _NUMBER
    return "empty" if label == "" else "code" if re.search(r"\d", str(label)) else _WORDS


class Body:
    """The rows below a header, judged by the columns that are `used`.

    A row is left out only if it cannot be a run. Any other row is one, and its faults are reported.
    """

    def __init__(self, grid: Grid, header: Row, rows: list[Row], used: list[int]) -> None:
        self.grid = grid
        self.header = header
        self.used = used
        # The table reaches to an untitled column on each side, and takes that in if it is the first.
        untitled = [j for j, title in enumerate(header.cells) if clean(title) == ""]
        before = max((j for j in untitled if j < used[0]), default=-1)
        after = min((j for j in untitled if j > used[-1]), default=len(header.cells))
        self._span = slice(before + 1 if before else 0, after)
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

    def _block_starts(self) -> Iterator[int]:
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

    def _is_heading(self, row: Row) -> bool:
        """Words in every numeric column, and no number in the table: units, or another table's header."""
        words = [cell for cell in self._numeric_cells(row) if cell != ""]
        has_number = any(numerals.is_number(clean(cell)) for cell in row.cells[self._span])
        return bool(words) and all(cell == "-" or _is_words(cell) for cell in words) and not has_number

    def _is_units(self, row: Row) -> bool:
        labels = [
            cell for cell, numeric in zip(self._cells(row), self.is_numeric, strict=True) if not numeric
        ]
        recurs = any(
            label != "" and label in self._cells(other) for other in self.rows[1:_HEAD] for label in labels
        )
        return self._is_heading(row) and not recurs and len(_filled(self.header)) > 1

    def _is_notes(self, place: int, block: list[Row]) -> bool:
        if not any(self.is_numeric):
            return self._is_legend_of_labels(place, block)
        first = block[0]
        if self._starts_a_run(first):
            return False
        if self._is_heading(first) and not self._is_caption(first):
            return True
        is_words = _is_words(next(cell for cell in self._cells(first) if cell != ""))
        return is_words and not any(map(self._is_complete, block))

    def _notes_start(self) -> int:
        """The place from which the rows are a legend, notes or another table, below an empty row."""
        start = len(self.rows)
        for place in reversed(list(self._block_starts())):
            if not self._is_notes(place, self.rows[place:start]):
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
        for row in self._misfits(rows):
            raise ValueError(
                f"{_place(self.grid, row)}: this row could be a run, or a summary or legend; "
                "delete it, or label it as the other runs are, with no empty row above it"
            )
        return rows

    def _misfits(self, rows: list[Row]) -> Iterator[Row]:
        """Rows that have a run's settings, but stand out as `Mean,50,3` does."""
        lead = self._span.start
        labels = [clean(row.cells[lead]) if lead < len(row.cells) else "" for row in rows]
        for row, label in list(zip(rows, labels, strict=True))[1:][-_LAST_ROWS:]:
            if _SUMMARY.fullmatch(key(label)) and labels.count(label) == 1:
                yield row
        gaps = [k for k in range(1, len(rows)) if rows[k].line > rows[k - 1].line + 1]
        last_block = gaps[-1] if gaps and len(rows) - gaps[-1] <= min(gaps[-1], _LAST_ROWS) else len(rows)
        if lead not in self.used:
            kinds = list(map(_kind, labels))
            ((usual, _),) = Counter(kinds[1:last_block] or kinds).most_common(1)
            for k in (k for k, kind in enumerate(kinds) if kind != usual):
                is_unnumbered = usual == _NUMBER and (kinds[k] == _WORDS or (k == 0 and labels[k] == ""))
                if is_unnumbered or k >= last_block:
                    yield rows[k]
        elif last_block < len(rows) and len(self.used) > 1:
            # Below runs that keep to a few levels, one with none of them.
            levels = [Counter(column) for column in zip(*map(self._cells, rows[:last_block]), strict=True)]
            if all(min(counts.values()) > 1 for counts in levels):
                yield from (
                    row for row in rows[last_block:] if not any(map(Counter.get, levels, self._cells(row)))
                )
