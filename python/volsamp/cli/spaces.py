"""Factors from the command line, and candidates from a sheet."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from volsamp.cli import numerals
from volsamp.cli.sheet import Sheet, key
from volsamp.design.space import Categorical, Continuous, Discrete, Space
from volsamp.design.space.candidates import CandidateList
from volsamp.design.space.conditions import as_constraints
from volsamp.design.space.constraints import satisfied
from volsamp.design.space.factors import Factor


def named(texts: Sequence[str], example: str) -> dict[str, str]:
    """`name=value` options."""
    found: dict[str, str] = {}
    for text in texts:
        name, _, value = (part.strip() for part in text.partition("="))
        if not name or not value:
            raise ValueError(f"cannot read {text!r}: write it like {example}")
        if key(name) in map(key, found):
            raise ValueError(f"{name!r} is given twice")
        found[name] = value
    return found


def listed(texts: Sequence[str], known: Sequence[str] = ()) -> list[str]:
    """Names from options that may each hold several, as `known` spells them."""
    spelling = {key(name): name for name in known}
    names = (part for text in texts for part in ([text] if key(text) in spelling else text.split(",")))
    return [spelling.get(key(name), name.strip()) for name in names]


def _factor(name: str, text: str, categorical: bool) -> Factor:
    parts = [part.strip() for part in text.split(":" if ":" in text and not categorical else ",")]
    values: list[Any] = [None if "," in part else numerals.parse(part, ".") for part in parts]
    try:
        if ":" in text and not categorical:
            if (
                None in values
                or len(values) > 3
                or (len(values) == 3 and not 0 < values[1] - values[0] <= 1e4 * values[2])
            ):
                raise ValueError(
                    "write a range as LOW:HIGH or LOW:HIGH:STEP, "
                    "with decimal points and at most 10,000 steps; for labels, add --categorical"
                )
            if len(values) == 2:
                return Continuous(*values)
            return Discrete(
                [
                    float(f"{x:.12g}")
                    for x in values[0]
                    + values[2] * np.arange(int((values[1] - values[0]) / values[2] + 1 + 1e-9))
                ]
            )
        if "" in parts or len(parts) < 2:
            raise ValueError("give a range as LOW:HIGH, or two or more levels with commas between them")
        return Categorical(parts) if categorical or None in values else Discrete(values)
    except ValueError as error:
        raise ValueError(f"--factor {name}={text}: {error}") from None


def space_of(
    factors: Sequence[str], constraints: Sequence[str], mixture: Sequence[str], categorical: Sequence[str]
) -> Space:
    texts = named(factors, "temp=20:80, passes=1,2,4 or catalyst=A,B")
    labels = listed(categorical, list(texts))
    if unknown := [name for name in labels if name not in texts]:
        raise ValueError(f"--categorical names {unknown[0]!r}, but the factors are {list(texts)}")
    made = {name: _factor(name, text, name in labels) for name, text in texts.items()}
    return Space(made, list(constraints), listed(mixture, list(texts)) or None)


def runs_of(sheet: Sheet, levels: Mapping[str, Sequence[Any] | None]) -> Any:
    """A DataFrame of some columns: numbers where `levels` has None, and else labels."""
    import pandas as pd

    return pd.DataFrame(
        {
            name: sheet.numbers(name) if own is None else sheet.labels(name, own)
            for name, own in levels.items()
        }
    )


def categories(labels: Any) -> Any:
    """A column's labels as a pandas type, in an order that letter case does not change."""
    import pandas as pd

    return pd.CategoricalDtype(sorted(set(labels), key=key))


def levels_of(space: Any) -> dict[str, Sequence[Any] | None]:
    """What `runs_of` needs to read runs of a space, or of a table of candidates."""
    if isinstance(space, Space):
        return {name: f.levels if isinstance(f, Categorical) else None for name, f in space.factors.items()}
    return {
        name: None if space[name].dtype.kind == "f" else list(space[name].cat.categories) for name in space
    }


def candidates_of(sheet: Sheet, columns: Sequence[str], categorical: Sequence[str]) -> Any:
    """The chosen columns, or else all but those that name the rows."""
    labels = [sheet.require(name) for name in listed(categorical, list(sheet.columns))]
    names = [sheet.require(name) for name in listed(columns, list(sheet.columns))]
    if not (names := names or [name for name in sheet.columns if name in labels or not sheet.is_id(name)]):
        raise ValueError(f"{sheet.path} seems to hold only IDs: name the factors with --columns")
    return runs_of(
        sheet, {name: None if sheet.is_numeric(name) and name not in labels else () for name in names}
    )


def feasible_rows(sheet: Sheet, table: Any, constraints: Sequence[str]) -> Any:
    """The numbers of the candidates that meet the constraints, which may use any column."""
    if not constraints:
        return np.arange(len(table))
    mentioned = [
        name for name in sheet.columns if name not in table and key(name) in key(" ".join(constraints))
    ]
    whole = CandidateList(
        table.assign(**candidates_of(sheet, mentioned, ())) if mentioned else table,
        sheet.path,
        [*table, *mentioned],
        coded=False,
    )
    met = satisfied(
        as_constraints(list(constraints), whole.coding), whole.coding.columns(whole.runs.coded), len(table)
    )
    if not met.any():
        raise ValueError(
            f"the constraints are infeasible: no row of {sheet.path} satisfies {' and '.join(constraints)}"
        )
    return np.flatnonzero(met)
