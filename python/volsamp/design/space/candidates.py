"""The domain that a list of runs describes."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from volsamp._base import checks
from volsamp._base.rows import equal_to, keys
from volsamp._base.tables import as_table, is_table
from volsamp._base.types import Array
from volsamp.design.space.coding import Coding
from volsamp.design.space.columns import Observed, Uncoded, category_of, factor_columns
from volsamp.design.space.domain import UNLISTED, Domain, Runs
from volsamp.design.space.factors import Factor
from volsamp.design.space.feasible import FeasibleSet


def column_names(rows: Any) -> list[Any]:
    """Of a DataFrame, or of an array."""
    return list(rows.columns) if is_table(rows) else [f"x{j + 1}" for j in range(rows.shape[1])]


def checked_rows(rows: Any, name: str) -> Any:
    """A DataFrame of its own, or an array."""
    rows = as_table(rows, name).copy() if is_table(rows) else checks.points(rows, name)
    if not rows.size:
        raise ValueError(f"{name} must have at least one row and one column")
    return rows


class CandidateList(Domain):
    """Rows of a DataFrame or an array, with factors read from their columns.

    Parameters
    ----------
    rows : DataFrame or array
        From `checked_rows`.
    used : collection of names, optional
        The columns that are factors; by default all but identifiers. The others are only carried along.
    coded : bool
        Whether numbers are coded, or stay as they are.
    as_ranges : bool
        Whether a numeric column stands for its whole range, so that a model keeps all its powers.
    fixed : DataFrame, optional
        Earlier runs, which may have levels of a categorical column that no candidate has.
    mixture, total
        As for a `Space`.
    """

    is_listed = True
    where = "among these candidates"

    def __init__(
        self,
        rows: Any,
        name: str,
        used: Collection[Any] | None = None,
        *,
        coded: bool = True,
        as_ranges: bool = False,
        fixed: Any = None,
        mixture: Sequence[Any] = (),
        total: float = 1.0,
    ) -> None:
        self.rows = rows
        self.has_names = is_table(rows)
        names = column_names(rows)
        columns = [rows.iloc[:, j].infer_objects() for j in range(len(names))] if self.has_names else rows.T
        if used is None:
            used = factor_columns(dict(zip(names, columns, strict=True)), name)
        self._places = [j for j, key in enumerate(names) if key in used or not used]
        self.carried = [key for j, key in enumerate(names) if j not in self._places]
        earlier = as_table(fixed, "fixed") if is_table(fixed) else {}
        factors: dict[Any, Factor] = {}
        for j in self._places:
            factor: Factor | None = category_of(
                columns[j], f"column {names[j]!r} of {name}", earlier.get(names[j], ())
            )
            if factor is None:
                values = checks.numbers(columns[j], f"column {names[j]!r} of {name}") if coded else None
                factor = Uncoded() if values is None else Observed(values, as_ranges)
            factors[names[j]] = factor
        self.feasible = FeasibleSet(Coding(factors, mixture, total), [])
        self.movable = np.zeros(0, np.int64)
        self.bundles = [list(range(len(factors)))]
        is_as_given = not self.has_names and all(isinstance(f, Uncoded) for f in factors.values())
        self.runs = Runs(rows if is_as_given else self.encode(rows, name), np.arange(len(rows)))

    def encode(self, points: Any, name: str) -> Array:
        if not is_table(points) and not self.has_names:
            points = checks.points(points, name, self.rows.shape[1], least=0)[:, self._places]
        return self.coding.encode(points, name)

    def locate(self, points: Any, name: str) -> Runs:
        """Among equal candidates, a run is the one with its label, or else one not yet taken."""
        z = self.encode(points, name)
        labels = as_table(points, name).index if self.has_names and is_table(points) else None
        numbers: list[int] = []
        taken: set[int] = set()
        for row, run in enumerate(z):
            equal = equal_to(self.runs.coded, run).tolist()
            if labels is not None:
                equal = [number for number in equal if self.rows.index[number] == labels[row]] or equal
            numbers.append(min(equal, key=taken.__contains__, default=UNLISTED))
            taken.add(numbers[-1])
        return Runs(z, np.array(numbers, np.int64))

    def admitted(self, z: Array) -> Runs | None:
        corners = np.flatnonzero(np.isin(self.runs.coded[:, 0], z[:, 0]))
        numbers = dict(zip(keys(self.runs.coded[corners]).tolist(), corners.tolist(), strict=True))
        found = [numbers.get(key, UNLISTED) for key in keys(z).tolist()]
        return None if UNLISTED in found else Runs(z, np.array(found))

    def table(self, runs: Runs) -> Any:
        return (
            self.rows.iloc[runs.numbers].reset_index(drop=True) if self.has_names else self.rows[runs.numbers]
        )

    def differ(self, runs: Runs, others: Runs) -> Array:
        return ~np.isin(runs.numbers, others.numbers)

    def extent(self) -> Array:
        return self.runs.coded

    def typical(self, size: int, *, whole_range: bool = False) -> Array:
        return self.runs.coded[:: (len(self.runs) - 1) // size + 1]

    def pool(
        self, degrees: Sequence[int] | None, size: int, most_listed: float, linear: Sequence[int]
    ) -> tuple[Runs, bool]:
        return self.runs, True

    def averaging_rule(self, size: int, *, whole_range: bool) -> tuple[Array, Array]:
        return self.runs.coded, np.ones(len(self.runs))
