"""`volsamp rule` and `volsamp estimate`.

A rule's sheet has the columns `run`, one for each input, `weight`, `value` and `rule`. The last
holds, as JSON, what `estimate` needs besides the nodes and weights.
"""

import ast
import json
from pathlib import Path
from typing import Any

import click
import numpy as np

from volsamp._base.types import Array
from volsamp.cli import numerals, spaces
from volsamp.cli.design import FILE, SEED
from volsamp.cli.files import Output, output_options
from volsamp.cli.sheet import Sheet, key, reading_options
from volsamp.measures import Lebesgue, Measure, Normal, Product, Uniform
from volsamp.quadrature import quadrature_rule, unbiased
from volsamp.quadrature.integrate import METHODS, restored
from volsamp.quadrature.result import average

_OWN = ("run", "weight", "value", "rule")
_FORMAT = 1


def _law(name: str, text: str, lebesgue: bool) -> Any:
    try:
        if (
            len(ends := [numerals.parse(end.strip(), ".") for end in text.split(":")]) == 2
            and None not in ends
            and "," not in text
        ):
            return (Lebesgue if lebesgue else Uniform)(*ends)
        call = ast.parse(text, mode="eval").body
        if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
            raise SyntaxError
        family, numbers = call.func.id.lower(), [float(ast.literal_eval(node)) for node in call.args]
        options = {str(word.arg): float(ast.literal_eval(word.value)) for word in call.keywords}
        if family in ("normal", "uniform"):
            return {"normal": Normal, "uniform": Lebesgue if lebesgue else Uniform}[family](
                *numbers, **options
            )
        from scipy import stats

        if family == "lognormal" and len(numbers) == 2:
            return Product(stats.lognorm(numbers[1], scale=np.exp(numbers[0])))
        if not isinstance(getattr(stats, family, None), stats.rv_continuous | stats.rv_discrete):
            raise SyntaxError
        return Product(getattr(stats, family)(*numbers, **options))
    except SyntaxError:
        raise ValueError(
            f"input {name}={text}: write LOW:HIGH, normal(MEAN, SD), lognormal(MU, SIGMA), "
            "or a scipy.stats law such as beta(2, 5)"
        ) from None
    except (ValueError, TypeError) as error:
        raise ValueError(f"input {name}={text}: {error}") from None


def _measure(inputs: dict[str, str], lebesgue: bool) -> Measure:
    return Product(*(_law(name, text, lebesgue) for name, text in inputs.items()))


@click.command()
@click.option(
    "-f",
    "--input",
    "--factor",
    "inputs",
    multiple=True,
    required=True,
    help="x=0:1, 'x=normal(5, 0.2)', 'x=lognormal(0, 1)', or a scipy.stats law: 'x=beta(2, 5)'.",
)
@click.option(
    "-n",
    "--nodes",
    "--runs",
    type=click.IntRange(1),
    required=True,
    help="The number of evaluations in one rule.",
)
@click.option(
    "--method", type=click.Choice(METHODS, case_sensitive=False), default="kernel", show_default=True
)
@click.option(
    "--repeats", type=click.IntRange(1), default=1, show_default=True, help="The number of independent rules."
)
@click.option("--lebesgue", is_flag=True, help="Integrate over the ranges, where the default is to average.")
@SEED
@output_options
def rule(
    inputs: list[str],
    nodes: int,
    method: str,
    repeats: int,
    lebesgue: bool,
    seed: int,
    output: Path | None,
    force: bool,
) -> None:
    """Write the points at which to run a simulator.

    Fill in the column "value", and pass the sheet to "volsamp estimate".

    \b
    volsamp rule -f x=0:1 -f 'load=normal(5, 0.2)' --nodes 64 -o runs.csv
    """
    target, laws = Output(output, force), spaces.named(inputs, "x=0:1 or 'x=normal(5, 0.2)'")
    if taken := [name for name in laws if key(name) in _OWN]:
        raise ValueError(f"an input cannot be named {taken[0]!r}, which is one of the sheet's own columns")
    if nodes * repeats > 10**6:
        raise ValueError(f"{nodes * repeats:,} rows are past the limit of a million that a sheet holds")
    measure, rng = _measure(laws, lebesgue), np.random.default_rng(seed)
    rules = [quadrature_rule(measure, nodes, method, rng=rng) for _ in range(repeats)]
    about = json.dumps(
        {
            "format": _FORMAT,
            "inputs": laws,
            "lebesgue": lebesgue,
            "method": method,
            "nodes": nodes,
            "repeats": repeats,
        }
    )
    table = np.vstack([np.column_stack([one.nodes, one.weights / repeats]) for one in rules]).tolist()
    target.write([["run", *laws, *_OWN[1:]], *([run, *row, None, about] for run, row in enumerate(table, 1))])
    click.echo(
        f"{len(table)} runs by the method {method!r}. Fill in the column 'value', then run: "
        f"volsamp estimate FILE\nSeed: {seed}",
        err=True,
    )


def _description(sheet: Sheet) -> dict[str, Any]:
    if sheet.find("rule") is None:
        raise ValueError(
            f"{sheet.path} has no column 'rule': give a sheet written by 'volsamp rule', with all its columns"
        )
    texts = {str(cell) for cell in sheet.columns[sheet.require("rule")]} - {""}
    try:
        (about,) = map(json.loads, texts)
        if (
            about["format"] > _FORMAT
            or about["method"] not in METHODS
            or {"inputs", "lebesgue", "nodes", "repeats"} - about.keys()
        ):
            raise KeyError
    except (ValueError, KeyError, TypeError):
        raise ValueError(
            f"{sheet.path}: the column 'rule' was edited, mixes two rules, or comes from a newer volsamp"
        ) from None
    return dict(about)


def _in_order(sheet: Sheet, size: int) -> Array:
    """The rows by run number, all of which must be there once."""
    runs = sheet.numbers("run")
    if missing := sorted(set(range(1, size + 1)) - set(runs)):
        raise ValueError(
            f"{sheet.path} lacks {len(missing)} of the rule's {size} runs, the first being run {missing[0]}"
        )
    if len(runs) > size:
        raise ValueError(f"{sheet.path} has {len(runs)} rows, but the rule has {size} runs: is one repeated?")
    return np.argsort(runs)


@click.command()
@click.argument("file", type=FILE)
@click.option(
    "--columns",
    "--column",
    multiple=True,
    help="The columns to integrate.  [default: value, or if that is empty, every added column of numbers]",
)
@click.option(
    "--level",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    default=0.95,
    show_default=True,
    help="Of the interval.",
)
@reading_options
@output_options
def estimate(
    file: str,
    columns: list[str],
    level: float,
    decimal: str | None,
    tab: str | None,
    output: Path | None,
    force: bool,
) -> None:
    """Turn a completed rule sheet into an integral with its error bar."""
    target, sheet = Output(output, force), Sheet(file, tab, decimal)
    about = _description(sheet)
    measure, order = (
        _measure(about["inputs"], about["lebesgue"]),
        _in_order(sheet, about["nodes"] * about["repeats"]),
    )
    own = [*map(key, about["inputs"]), *_OWN]
    added = [name for name in sheet.columns if key(name) not in own and sheet.is_numeric(name)]
    filled = (value := sheet.find("value")) and any(cell != "" for cell in sheet.columns[value])
    names = spaces.listed(columns, list(sheet.columns)) or (["value"] if filled or not added else added)
    table = np.column_stack([sheet.numbers(name) for name in [*about["inputs"], "weight", *names]])[order]
    nodes, parts = table[:, : measure.dim], []
    if (
        outside := np.abs(nodes - np.clip(nodes, *measure.bounds))
        > 1e-4 * np.ptp(nodes, axis=0) + 1e-9 * np.abs(nodes)
    ).any():
        run, axis = np.argwhere(outside)[0]
        raise sheet.error(
            list(about["inputs"])[axis], order[run], "this lies outside the input's range: was it edited?"
        )
    for block in np.split(table, about["repeats"]):
        nodes, weights, values = np.split(block, [measure.dim, measure.dim + 1], axis=1)
        parts.append(
            restored(
                measure, about["method"], np.clip(nodes, *measure.bounds), weights[:, 0] * about["repeats"]
            ).estimate(values)
        )
    result = average(parts, about["method"] in unbiased.METHODS)
    bars = (
        [[None] * len(names)] * 3
        if result.std_error is None
        else [part.tolist() for part in (result.std_error, *result.interval(level))]
    )
    target.write(
        [
            ("column", "value", "std_error", "low", "high"),
            *zip(names, result.value.tolist(), *bars, strict=True),
        ]
    )
    for name, mean, low, high in zip(names, result.value, *bars[1:], strict=True):
        bar = (
            "; for an error bar, make a rule with --repeats 5"
            if low is None
            else f" ± {(high - low) / 2:.2g} ({100 * level:g}% interval)"
        )
        click.echo(f"{name}: {mean:.10g}{bar}", err=True)
