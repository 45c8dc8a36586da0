"""`volsamp rule` and `volsamp estimate`."""

from pathlib import Path

import click
import numpy as np

from volsamp._base.types import Array
from volsamp.cli import options
from volsamp.cli.laws import measure_of
from volsamp.cli.rule_sheet import MOST_ROWS, OWN_COLUMNS, Description
from volsamp.quadrature import quadrature_rule, unbiased
from volsamp.quadrature.integrate import METHODS, restored
from volsamp.quadrature.result import average
from volsamp.sheets import Output, Sheet, key, read_grids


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
@options.SEED
@options.OUTPUT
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
    target, laws = Output(output, force), options.named(inputs, "x=0:1 or 'x=normal(5, 0.2)'")
    if taken := [name for name in laws if key(name) in OWN_COLUMNS]:
        raise ValueError(f"an input cannot be named {taken[0]!r}, which is one of the sheet's own columns")
    if nodes * repeats > MOST_ROWS:
        raise ValueError(f"{nodes * repeats:,} rows are past the limit of a million that a sheet holds")
    measure, rng = measure_of(laws, lebesgue), np.random.default_rng(seed)
    rules = [quadrature_rule(measure, nodes, method, rng=rng) for _ in range(repeats)]
    about = Description(laws, lebesgue, method, nodes, repeats).text()
    table = np.vstack([np.column_stack([one.nodes, one.weights / repeats]) for one in rules]).tolist()
    target.write(
        [["run", *laws, *OWN_COLUMNS[1:]], *([run, *row, None, about] for run, row in enumerate(table, 1))]
    )
    click.echo(
        f"{len(table)} runs by the method {method!r}. Fill in the column 'value', then run: "
        f"volsamp estimate FILE\nSeed: {seed}",
        err=True,
    )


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
@click.argument("file", type=options.FILE)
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
@options.READING
@options.OUTPUT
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
    target = Output(output, force)
    target.spare(file)
    (grid,) = read_grids([file], tab)
    assert grid is not None
    sheet = Sheet(grid, ["run", "rule"], decimal)
    about = Description.of(sheet)
    measure = measure_of(about.inputs, about.lebesgue)
    order = _in_order(sheet, about.rows)
    own = [*map(key, about.inputs), *OWN_COLUMNS]
    added = [name for name in sheet.columns if key(name) not in own and sheet.is_numeric(name)]
    filled = (value := sheet.find("value")) and any(cell != "" for cell in sheet.columns[value])
    names = options.listed(columns, list(sheet.columns)) or (["value"] if filled or not added else added)
    table = np.column_stack([sheet.numbers(name) for name in [*about.inputs, "weight", *names]])[order]
    nodes, parts = table[:, : measure.dim], []
    if (
        outside := np.abs(nodes - np.clip(nodes, *measure.bounds))
        > 1e-4 * np.ptp(nodes, axis=0) + 1e-9 * np.abs(nodes)
    ).any():
        run, axis = np.argwhere(outside)[0]
        raise sheet.error(
            list(about.inputs)[axis], order[run], "this lies outside the input's range: was it edited?"
        )
    for block in np.split(table, about.repeats):
        nodes, weights, values = np.split(block, [measure.dim, measure.dim + 1], axis=1)
        parts.append(
            restored(
                measure, about.method, np.clip(nodes, *measure.bounds), weights[:, 0] * about.repeats
            ).estimate(values)
        )
    result = average(parts, about.method in unbiased.METHODS)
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
    for remark in sheet.remarks:
        click.echo(remark, err=True)
    for name, mean, low, high in zip(names, result.value, *bars[1:], strict=True):
        bar = (
            "; for an error bar, make a rule with --repeats 5"
            if low is None
            else f" ± {(high - low) / 2:.2g} ({100 * level:g}% interval)"
        )
        click.echo(f"{name}: {mean:.10g}{bar}", err=True)
