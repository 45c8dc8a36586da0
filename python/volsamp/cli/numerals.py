"""Numbers as people type them."""

import math
import re
from collections.abc import Iterable
from typing import Any

MISSING = {"", "na", "n/a", "nan", "null", "#n/a", "?", "inf", "-inf", "#div/0!", "#value!", "#num!", "#ref!"}

_SPELLINGS = {
    mark: re.compile(
        rf"(?P<sign>[-+]?)(?P<whole>\d*|[1-9]\d{{0,2}}(?:[{other} '’]\d{{2}})*(?:[{other} '’]\d{{3}})+)"
        rf"(?:[{mark}](?P<part>\d*))?(?P<power>[eEdD][-+]?\d+)? ?(?P<percent>%?)"
    )
    for mark, other in (".,", ",.")
}


def parse(cell: Any, mark: str) -> float | None:
    """A cell's finite value, with this decimal mark."""
    if not isinstance(cell, str):
        return float(cell) if isinstance(cell, int | float) and not isinstance(cell, bool) else None
    found = _SPELLINGS[mark].fullmatch(cell.replace("−", "-"))
    if not found or not (found["whole"] or found["part"]):
        return None
    power = int((found["power"] or "e0")[1:6]) - 2 * len(found["percent"])
    value = float(f"{found['sign']}0{re.sub(r'[^0-9]', '', found['whole'])}.{found['part'] or 0}e{power}")
    return value if math.isfinite(value) else None


def decimal_marks(cells: Iterable[Any]) -> set[str]:
    """The marks that some cell can only be read with."""
    marks = set()
    for cell in cells:
        if (
            isinstance(cell, str)
            and len(readings := [mark for mark in ".," if parse(cell, mark) is not None]) == 1
        ):
            marks.add(readings[0])
    return marks
