"""The commands' options for groups of runs."""

import re
from collections.abc import Sequence
from typing import Any

import click

from volsamp.cli import options
from volsamp.design.blocks import MOST_GROUPED_RUNS, Blocks
from volsamp.sheets import Sheet, key

_COLUMN = "block"
_FIXED = click.option("--fixed-blocks", is_flag=True, help="Compare runs only within their groups.")

TO_PLAN = options.together(
    click.option("--blocks", help="Groups of runs: 4x3 for four of three runs, or their sizes: 4,4,5."),
    click.option("--hard", multiple=True, help="Factors that keep one value within each group."),
    click.option(
        "--variance-ratio",
        type=click.FloatRange(0),
        default=1.0,
        show_default=True,
        help="The variance between groups over that between runs.",
    ),
    _FIXED,
)
IN_A_FILE = options.together(
    click.option("--block-column", help="The column that holds each run's group.  [default: block, if any]"),
    _FIXED,
)


def planned(
    text: str | None, hard: Sequence[str], ratio: float, fixed: bool, factors: list[Any]
) -> Blocks | None:
    if text is None:
        if hard or fixed:
            raise click.UsageError("--hard and --fixed-blocks need --blocks, such as --blocks 4x3")
        return None
    if equal := re.fullmatch(r"\s*([0-9]{1,9})\s*[xX×]\s*([0-9]{1,9})\s*", text):
        sizes = [int(equal[2])] * min(int(equal[1]), MOST_GROUPED_RUNS + 1)
    elif re.fullmatch(r"[0-9 ]{1,9}(,[0-9 ]{1,9})+", text):
        sizes = [int(size) for size in text.split(",")]
    else:
        raise click.UsageError(f"--blocks must be like 4x3 or 4,4,5, not {text!r}")
    return Blocks(sizes, hard_to_change=options.listed(hard, factors), variance_ratio=ratio, fixed=fixed)


def read(sheet: Sheet, column: str | None, fixed: bool, factors: Sequence[Any]) -> Blocks | None:
    """A plan's own column counts unasked, since ignoring groups gives wrong tests."""
    is_factor = any(key(str(name)) == _COLUMN for name in factors)
    name = sheet.require(column) if column else None if is_factor else sheet.find(_COLUMN)
    if name is None:
        if fixed:
            raise click.UsageError("--fixed-blocks needs a column 'block', or --block-column")
        return None
    labels = [str(cell).strip() for cell in sheet.cells(name)]
    if "" in labels:
        raise sheet.error(name, labels.index(""), "this run has no group")
    return Blocks(labels=labels, fixed=fixed, name=name)
