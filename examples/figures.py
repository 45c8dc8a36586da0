"""What the examples share: `FOLDER` for their pictures, and `--quick` for a tenth of the repeats."""

import argparse
from pathlib import Path
from typing import Any

from matplotlib import pyplot

_parser = argparse.ArgumentParser()
_parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).parent / "output")
_parser.add_argument("--quick", action="store_true")
_arguments = _parser.parse_args()


def repeats(count: int) -> int:
    return max(2, count // 10) if _arguments.quick else count


def panels(rows: int, columns: int, height: float = 3.3, **options: Any) -> Any:
    return pyplot.subplots(
        rows, columns, figsize=(3.8 * columns, height * rows), layout="constrained", **options
    )[1]


def save(name: str) -> None:
    _arguments.folder.mkdir(parents=True, exist_ok=True)
    pyplot.savefig(_arguments.folder / f"{name}.png", dpi=90)
    pyplot.close()
    print(f"Wrote {_arguments.folder / name}.png")
