"""From the options of the design commands to the arguments of a library call."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import numpy as np

from volsamp._base.types import Array
from volsamp.cli import options, roles, spaces
from volsamp.design.model import NAMED, factors_in, is_formula, variables_in
from volsamp.design.space.candidates import CandidateList
from volsamp.design.space.columns import alphabetical
from volsamp.design.space.conditions import as_constraints, names_in
from volsamp.design.space.constraints import satisfied
from volsamp.design.space.domain import Domain
from volsamp.design.space.factors import Categorical, Factor
from volsamp.design.study import domain_of
from volsamp.sheets import Grid, Sheet, key, numerals

_ALL = "all"
# Blends in a file may miss their total by this share, as 0.33 three times does.
_BLEND_ROUNDING = 0.02


@dataclass(frozen=True)
class Candidates:
    """A sheet of allowed runs, and the numbers of its rows that meet the constraints."""

    sheet: Sheet
    rows: Array
    domain: Domain


@dataclass
class Request:
    """The options that `design` and `evaluate` share."""

    factors: tuple[str, ...]
    candidates: str | None
    columns: tuple[str, ...]
    categorical: tuple[str, ...]
    numeric: tuple[str, ...]
    constraints: tuple[str, ...]
    mixture: tuple[str, ...]
    total: float | None
    model: str
    prior: float | None
    decimal: str | None
    tab: str | None
    output: Path | None
    force: bool

    def __post_init__(self) -> None:
        if self.factors and (self.candidates or self.columns):
            raise click.UsageError("--factor goes with neither --candidates nor --columns")
        if key(self.model) in NAMED:
            self.model = key(self.model)

    def region(self) -> Domain:
        given = self.factors, self.constraints, self.mixture, self.total, self.categorical, self.numeric
        return spaces.space_of(*given).region

    def factor_table(self, grid: Grid) -> tuple[Sheet, Any]:
        """A file's table, and a DataFrame of its factors."""
        titles = [cell for row in grid.rows[:100] for cell in row.cells if "," in str(cell)]
        names = options.listed(self.columns, titles)
        takes_all = [key(name) for name in names] == [_ALL]
        if takes_all or not names:
            names = variables_in(self.model) if is_formula(self.model) else []
        declared = options.listed([*self.categorical, *self.numeric, *self.mixture], titles)
        sheet = Sheet(grid, names or declared, self.decimal)
        if is_formula(self.model):
            names = [*names, *factors_in(self.model, list(sheet.columns))]
        if names:
            chosen = {sheet.require(name) for name in [*names, *options.listed(self.mixture, titles)]}
            return sheet, self._typed(sheet, [name for name in sheet.columns if name in chosen])
        declared = [sheet.require(name) for name in declared]
        possible = {*roles.possible_factors(sheet), *declared}
        names = [name for name in sheet.columns if name in possible]
        if not takes_all:
            roles.require_filled(sheet, names)
        table = self._typed(sheet, names)
        if not takes_all:
            roles.require_planned(sheet, table, declared)
        return sheet, table

    def _typed(self, sheet: Sheet, names: list[str]) -> Any:
        """Columns as numbers or categories. Where that is in doubt, the user is asked."""
        import pandas as pd

        labels, numbers = (
            [sheet.require(name) for name in options.listed(given, list(sheet.columns))]
            for given in (self.categorical, self.numeric)
        )
        columns: dict[str, Any] = {}
        for name in names:
            if name not in labels and (name in numbers or sheet.is_numeric(name)):
                try:
                    columns[name] = sheet.numbers(name)
                except ValueError as error:
                    hint = "; for labels, add --categorical" if str(error).endswith("not a number") else ""
                    raise ValueError(f"{error}{hint}") from None
                if name not in numbers and (
                    doubt := numerals.sign_of_labels(sheet.cells(name), columns[name])
                ):
                    raise ValueError(
                        f"{sheet.path}, column {name!r}: {doubt}; name it in --categorical or in --numeric"
                    )
                continue
            if (twins := sheet.twins(name)) and name not in labels:
                raise ValueError(
                    f"{sheet.path}, column {name!r}: {' and '.join(map(repr, twins))} differ only in case "
                    "or punctuation; spell them alike, or name the column in --categorical to keep them apart"
                )
            cells = sheet.labels(name)
            columns[name] = pd.Categorical(cells, sorted(set(cells), key=alphabetical))
        return pd.DataFrame(columns)

    def listed_domain(self, sheet: Sheet, table: Any, **options_of_list: Any) -> Domain:
        """The domain of a table of factors, in which blends must have their total."""
        parts = [sheet.require(name) for name in options.listed(self.mixture, list(sheet.columns))]
        total = 1.0
        if parts:
            sums = np.sum([sheet.numbers(name) for name in parts], axis=0)
            total = self.total or float(f"{np.median(sums):.3g}")
            if len(off := np.flatnonzero(~(np.abs(sums - total) < _BLEND_ROUNDING * total))):
                raise sheet.error(
                    parts[-1], off[0], f"the mixture sums to {sums[off[0]]:g}, and not to {total:g}"
                )
        if is_formula(self.model):
            parts = parts if set(parts) <= set(factors_in(self.model, list(table.columns))) else []
        return domain_of(table, self.model, sheet.path, mixture=parts, total=total, **options_of_list)

    def read_candidates(self, grid: Grid, earlier: Any = None) -> Candidates:
        sheet, table = self.factor_table(grid)
        rows = self._feasible_rows(sheet, table)
        # The order of the file's columns must not change the design.
        table = table.iloc[rows][sorted(table.columns, key=alphabetical)]
        fixed = (
            None
            if earlier is None
            else self.runs_in(Sheet(earlier, list(table), self.decimal), _factors_of(table))
        )
        return Candidates(sheet, rows, self.listed_domain(sheet, table, fixed=fixed))

    def _feasible_rows(self, sheet: Sheet, table: Any) -> Array:
        """The constraints may use any column."""
        if not self.constraints:
            return np.arange(len(table))
        mentioned = {
            found for text in self.constraints for name in names_in(text) if (found := sheet.find(name))
        }
        whole = table.join(self._typed(sheet, sorted(mentioned - set(table))))
        listed = CandidateList(whole, sheet.path, list(whole), coded=False)
        constraints = as_constraints(self.constraints, listed.coding)
        met = satisfied(constraints, listed.coding.columns(listed.runs.coded), len(table))
        if not met.any():
            culprits = " and ".join(self.constraints)
            raise ValueError(f"the constraints are infeasible: no row of {sheet.path} satisfies {culprits}")
        return np.flatnonzero(met)

    @staticmethod
    def runs_in(sheet: Sheet, factors: Mapping[str, Factor | None]) -> Any:
        """A DataFrame of these factors' settings."""
        import pandas as pd

        return pd.DataFrame(
            {
                name: sheet.levels(name, factor.levels)
                if isinstance(factor, Categorical)
                else sheet.numbers(name)
                for name, factor in factors.items()
            }
        )

    def read_runs(self, grid: Grid, domain: Domain) -> tuple[Sheet, Any]:
        """A file's table, and its runs as the domain's factors take them."""
        sheet = Sheet(grid, domain.coding.names, self.decimal)
        return sheet, self.runs_in(sheet, dict(zip(domain.coding.names, domain.coding.factors, strict=True)))


def _factors_of(table: Any) -> dict[str, Factor | None]:
    return {
        name: Categorical(table[name].cat.categories) if hasattr(table[name], "cat") else None
        for name in table
    }


def column_remarks(sheet: Sheet, domain: Domain) -> list[str]:
    """Which of a sheet's columns were modelled, and how."""
    factors = dict(zip(domain.coding.names, domain.coding.factors, strict=True))
    described = [
        f"{n} (categorical)" if isinstance(factors[n], Categorical) else n
        for n in sheet.columns
        if n in factors
    ]
    others = [name for name in sheet.columns if name not in factors and name not in domain.carried]
    return [f"Factors: {', '.join(described)}", *([f"Not modelled: {', '.join(others)}"] if others else [])]
