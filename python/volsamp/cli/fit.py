"""`volsamp fit`."""

from typing import Any

import click
import numpy as np

from volsamp import analysis
from volsamp.cli import groups, options
from volsamp.cli.design import SHARED
from volsamp.cli.request import Request
from volsamp.sheets import Output, read_grids


def _optimum(fitted: analysis.Fit, goal: str) -> str:
    best = fitted.optimum(goal)
    settings = ", ".join(
        f"{name} = {value if isinstance(value, str) else format(value, '.5g')}"
        for name, value in best.point.items()
    )
    run = "" if best.interval is None else "; a new run there: {:.5g} to {:.5g} (95%)".format(*best.interval)
    return f"The {goal}imum is {best.value:.5g}, at {settings}{run}"


@click.command()
@click.argument("file", type=options.FILE)
@click.option("--response", help="The column to fit. An empty cell marks a missing response.")
@click.option("--maximize", help="The same, and find the settings that make it largest.")
@click.option("--minimize", help="The same, and find the settings that make it smallest.")
@click.option("--reduce", "reduces", is_flag=True, help="Drop the effects that are not significant.")
@groups.IN_A_FILE
@SHARED
def fit(
    file: str,
    response: str | None,
    maximize: str | None,
    minimize: str | None,
    reduces: bool,
    block_column: str | None,
    fixed_blocks: bool,
    **shared: Any,
) -> None:
    """Fit a model to the responses in a CSV or xlsx file.

    \b
    volsamp fit plan.csv -f temp=20:80 -f time=1:5 --model quadratic --maximize yield
    """
    request = Request(**shared)
    if len(named := {name for name in (response, maximize, minimize) if name}) != 1:
        raise click.UsageError("name one column with --response, --maximize or --minimize")
    if not request.factors:
        raise click.UsageError("give the factors with --factor, as for the plan")
    output = Output(request.output, request.force)
    output.spare(file)
    (grid,) = read_grids([file], request.tab)
    assert grid is not None
    domain = request.region()
    sheet, runs = request.read_runs(grid, domain)
    y = sheet.numbers(named.pop(), allow_missing=True)
    blocks = groups.read(sheet, block_column, fixed_blocks, domain.coding.names)
    fitted = analysis.fit(runs, y, request.model, domain, blocks=blocks, prior=request.prior)
    fitted = fitted.reduce() if reduces else fitted
    table = fitted.coefficients
    remarks = [*sheet.remarks, fitted.summary(), fitted.anova.to_string(float_format="{:.4g}".format)]
    remarks += [f"Variance, {name}: {value:.5g}" for name, value in fitted.variance_components.items()]
    remarks += [_optimum(fitted, goal) for goal, name in (("max", maximize), ("min", minimize)) if name]
    cells = [[cell if np.isfinite(cell) else None for cell in row] for row in table.to_numpy().tolist()]
    output.write(
        [("term", *table.columns), *((term, *row) for term, row in zip(table.index, cells, strict=True))]
    )
    click.echo("\n".join(remarks), err=True)
