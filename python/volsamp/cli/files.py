"""CSV and xlsx files, to and from rows of cells."""

import csv
import io
import re
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])

# A spreadsheet would run text that starts like this; a lone sign and a plain number are harmless.
_FORMULA = re.compile(r"(?![-+]?[\d.,]*(?:[eE][-+]?\d+)?$)\s*[-+=@]|[\t\r]")


def _workbook_rows(data: bytes, name: str, tab: str | None) -> list[Sequence[Any]]:
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(data), data_only=True)
    except Exception:  # openpyxl passes on whatever its zip and XML parsers raise.
        raise ValueError(f"{name} is not a readable xlsx workbook: save it as xlsx or CSV") from None
    filled = {
        s.title: s
        for s in book.worksheets
        if s.sheet_state == "visible" and any(any(v is not None for v in row) for row in s.values)
    }
    wanted = [
        sheet
        for title, sheet in filled.items()
        if len(filled) == 1 or title.casefold() == (tab or "").casefold()
    ]
    if filled and not wanted:
        raise ValueError(f"{name} has the sheets {list(filled)}: choose one with --sheet")
    return list(wanted[0].values) if wanted else []


def _separator(text: str) -> str:
    """The one that cuts the most lines into the same number of cells."""

    def merit(separator: str) -> tuple[int, bool]:
        widths = Counter(
            len(row)
            for row in csv.reader(io.StringIO(text[:200_000], newline=""), delimiter=separator)
            if len(row) > 1
        )
        return max(widths.values(), default=0), separator != ","

    return max(",;\t|", key=merit) if re.search("[,;\t|]", text[:200_000]) else ","


def read_rows(path: str, tab: str | None) -> tuple[list[Sequence[Any]], str]:
    """A file's rows, and the separator of its cells, which a workbook lacks. `-` is standard input."""
    import ftfy

    data = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _workbook_rows(data, path, tab), ""
    if "\0" in (text := ftfy.guess_bytes(data)[0].removeprefix("\N{BYTE ORDER MARK}")):
        raise ValueError(f"{path} is not text: save it as CSV UTF-8 or xlsx")
    try:
        separator = text[4] if re.match(r"(?i)sep=.[\r\n]", text) else _separator(text)
        rows = list(csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise ValueError(f"{path} is not a readable CSV file: {error}") from None
    if "'" in text:
        rows = [
            [cell[1:] if cell[:1] == "'" and _FORMULA.match(cell[1:]) else cell for cell in row]
            for row in rows
        ]
    return list(rows), separator


def output_options(command: F) -> F:
    command = click.option("--force", is_flag=True, help="Overwrite the output file.")(command)
    return click.option(
        "-o",
        "--output",
        type=click.Path(dir_okay=False, path_type=Path),
        help="A .csv or .xlsx file, in place of standard output.",
    )(command)


class Output:
    """Where a table goes. It is checked before any work is done."""

    def __init__(self, path: Path | None, force: bool) -> None:
        self.path, self.force = None if str(path) == "-" else path, force
        if self.path is None:
            return
        if self.path.exists() and not force:
            raise ValueError(f"{path} exists already: choose another name, or pass --force to overwrite it")
        if not self.path.parent.is_dir():
            raise ValueError(f"the folder {self.path.parent} does not exist")
        if self.path.suffix.lower() in (".xls", ".ods", ".xlsm"):
            raise ValueError(f"cannot write {self.path.suffix} files: use .xlsx or .csv")

    def write(self, rows: Iterable[Sequence[Any]]) -> None:
        data = _workbook(rows) if self.path and self.path.suffix.lower() == ".xlsx" else _text(rows)
        if self.path is None:
            click.echo(data, nl=False)
            return
        # Excel needs the mark to read anything but ASCII as UTF-8.
        mark = b"" if data.isascii() or data.startswith(b"PK\x03\x04") else "\N{BYTE ORDER MARK}".encode()
        with self.path.open("wb" if self.force else "xb") as file:
            file.write(mark + data)


def _text(rows: Iterable[Sequence[Any]]) -> bytes:
    def shown(cell: Any) -> Any:
        if isinstance(cell, float):
            return repr(cell + 0.0).removesuffix(".0")
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(shown, row) for row in rows)
    return text.getvalue().encode()


def _workbook(rows: Iterable[Sequence[Any]]) -> bytes:
    import openpyxl
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    book, data = openpyxl.Workbook(write_only=True), io.BytesIO()
    sheet = book.create_sheet("volsamp")

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", value))
        text.data_type = "s"
        return text

    for row in rows:
        sheet.append([cell(value) for value in row])
    book.save(data)
    return data.getvalue()
