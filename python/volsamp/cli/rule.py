"""`volsamp rule`."""

from pathlib import Path

import click
import numpy as np

from volsamp.cli import options
from volsamp.cli.laws import INPUT_HELP, measure_of
from volsamp.cli.rule_sheet import MOST_ROWS, OWN_COLUMNS, Description
from volsamp.quadrature import quadrature_rule
from volsamp.quadrature.integrate import METHODS
from volsamp.sheets import Output, key


@click.command()
@click.option(
    "-f",
    "--input",
    "--factor",
    "inputs",
    multiple=True,
    required=True,
    help=INPUT_HELP,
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
    target = Output(output, force)
    laws = options.named(inputs, "x=0:1 or 'x=normal(5, 0.2)'")
    if taken := [name for name in laws if key(name) in OWN_COLUMNS]:
        raise ValueError(f"an input cannot be named {taken[0]!r}, which is one of the sheet's own columns")
    if nodes * repeats > MOST_ROWS:
        raise ValueError(f"{nodes * repeats:,} rows are past the limit of a million that a sheet holds")
    measure = measure_of(laws, lebesgue)
    rng = np.random.default_rng(seed)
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
