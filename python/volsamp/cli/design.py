"""`volsamp design` and `volsamp evaluate`."""

import math
from collections.abc import Sequence
from typing import Any

import click

from volsamp.analysis import Evaluation, evaluate_design
from volsamp.cli import groups, options, roles
from volsamp.cli.request import Candidates, Request, column_remarks
from volsamp.design.model import NAMED
from volsamp.design.model.responses import GLM, LINKS
from volsamp.design.space.domain import UNLISTED
from volsamp.planning import Design, Filling, definitive_screening, optimal_design, space_filling
from volsamp.sheets import Output, Sheet, key, matches, read_grids

SHARED = options.together(
    click.option(
        "-f",
        "--factor",
        "factors",
        multiple=True,
        help="temp=20:80, temp=20:80:5, dose=0.1:100:log, passes=1,2,4 or catalyst=A,B.",
    ),
    click.option(
        "--candidates", type=options.FILE, help="A CSV or xlsx file of allowed runs, in place of --factor."
    ),
    click.option(
        "--columns", multiple=True, help="The file's columns that are factors, or 'all' for all but IDs."
    ),
    click.option("--categorical", multiple=True, help="Factors whose values are labels, exactly as typed."),
    click.option(
        "--numeric", multiple=True, help="Factors whose values are numbers, though they look like labels."
    ),
    click.option(
        "-c", "--constraint", "constraints", multiple=True, help="Such as 'temp + 10*passes <= 100'."
    ),
    click.option("--mixture", multiple=True, help="Factors with a fixed sum, such as oil,water,wax."),
    click.option(
        "--total", type=click.FloatRange(0, min_open=True), help="That sum.  [default: 1, or the file's]"
    ),
    click.option(
        "-m",
        "--model",
        default="linear",
        show_default=True,
        help=f"{', '.join(NAMED)}, or a formula such as 'a*b + I(a**2)'.",
    ),
    click.option(
        "--prior", type=click.FloatRange(0), help="Each coefficient's prior precision, but the intercept's."
    ),
    options.READING,
    options.OUTPUT,
)


_FOR_SCREENING = {"screening", "factors", "categorical", "numeric", "seed", "output", "force"}
_FOR_FILL = _FOR_SCREENING - {"screening"} | {
    "fill",
    "latin",
    "runs",
    "fixed",
    "time_limit",
    "constraints",
    "mixture",
    "total",
    "decimal",
    "tab",
}


def _refuse_others(allowed: set[str], kind: str) -> None:
    context = click.get_current_context()
    for option in context.command.params:
        is_given = context.get_parameter_source(option.name or "") == click.core.ParameterSource.COMMANDLINE
        if is_given and option.name not in allowed:
            raise click.UsageError(f"{option.opts[-1]} has no meaning with {kind}")


def _guess(text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(part) for part in text.split(",")]
    except ValueError:
        raise click.UsageError(f"--guess must be numbers such as 0,1.5,-2, not {text!r}") from None


def _candidate_labels(earlier: Sheet, candidates: Candidates | None) -> list[int]:
    """For each earlier run, the row of the candidate that has its ID, to tell equal candidates apart."""
    for name in candidates.sheet.columns if candidates else ():
        if candidates and name in earlier.columns and roles.is_identifier(candidates.sheet, name):
            rows = {str(cell): row for row, cell in enumerate(candidates.sheet.cells(name))}
            return [rows.get(str(cell), UNLISTED) for cell in earlier.cells(name)]
    return [UNLISTED] * len(earlier)


def _table(
    found: Design | Filling, factors: list[Any], candidates: Candidates | None, earlier: Sheet | None
) -> list[Sequence[Any]]:
    """The factors, with whatever else the candidates and the earlier runs came with."""
    columns = {name: found.points[name].tolist() for name in factors}
    titles = {name: name for name in columns}
    if candidates is not None and isinstance(found, Design) and found.indices is not None:
        sheet = candidates.sheet
        rows = [None if index == UNLISTED else candidates.rows[index] for index in found.indices]
        for name in sheet.columns.keys() - columns.keys():
            cells = sheet.carried(name)
            columns[name] = [None if row is None else cells[row] for row in rows]
        columns = {name: columns[name] for name in sheet.columns}
        titles = dict(sheet.titles)
    if earlier is not None:
        own_names = {earlier.require(name) for name in factors}
        others = [name for name in columns if name not in factors]
        for name in (name for name in earlier.columns if name not in own_names):
            cells = earlier.carried(name)
            if len(shared := matches(name, others)) == 1:
                name = others.pop(shared[0])
                columns[name] = cells + columns[name][len(cells) :]
                continue
            is_numbering = key(name) == "run" and cells == list(range(1, len(cells) + 1))
            new = range(len(cells) + 1, len(found) + 1)
            columns[name] = cells + [number if is_numbering else None for number in new]
            titles[name] = earlier.titles[name]
    for name, labels in found.groups.items() if isinstance(found, Design) else ():
        title = next((own for own in columns if key(own) == key(name)), name)
        if title in columns and (earlier is None or title not in earlier.columns):
            raise ValueError(f"the candidates' column {title!r} has the name of the groups: rename it")
        columns = {title: labels} | {own: cells for own, cells in columns.items() if own != title}
        titles.setdefault(title, title)
    return [[titles[name] for name in columns], *zip(*columns.values(), strict=True)]


@click.command()
@click.option(
    "-n",
    "--runs",
    type=click.IntRange(1),
    help="The number of runs, earlier ones included.  [default: those of --blocks]",
)
@SHARED
@click.option(
    "--criterion", type=click.Choice(["D", "A", "I"], case_sensitive=False), default="D", show_default=True
)
@click.option("--fixed", type=options.FILE, help="A file of runs already made, which come first.")
@click.option(
    "--replicates/--no-replicates", default=True, help="Whether a run may be repeated.  [default: yes]"
)
@click.option("--time-limit", type=click.FloatRange(0, min_open=True), help="Search for so many seconds.")
@groups.TO_PLAN
@click.option("--center-points", type=click.IntRange(0), default=0, help="How many runs are at the centre.")
@click.option("--potential", help="A larger model, whose further terms may matter.")
@click.option(
    "--family", type=click.Choice(list(LINKS)), help="For a yes-or-no response, a count or an amount."
)
@click.option("--guess", help="With --family: the coded model's coefficients, such as 0,1.5,-2.")
@click.option(
    "--fill", type=click.Choice(["maxpro", "maximin", "entropy"]), help="Fill the space, with no model."
)
@click.option("--latin", is_flag=True, help="With --fill: a Latin hypercube.")
@click.option("--screening", is_flag=True, help="A definitive screening design, which sets its own size.")
@options.SEED
def design(
    runs: int | None,
    blocks: str | None,
    hard: list[str],
    variance_ratio: float,
    fixed_blocks: bool,
    center_points: int,
    potential: str | None,
    family: str | None,
    guess: str | None,
    fill: str | None,
    latin: bool,
    screening: bool,
    criterion: str,
    fixed: str | None,
    replicates: bool,
    time_limit: float | None,
    seed: int,
    **shared: Any,
) -> None:
    """Plan an experiment: the best runs, in random order.

    \b
    volsamp design -f temp=20:80 -f catalyst=A,B --model quadratic --runs 12
    """
    request = Request(**shared)
    if not request.factors and not request.candidates:
        raise click.UsageError("give the factors with --factor, or a file of allowed runs with --candidates")
    if (latin and not fill) or (guess and not family):
        raise click.UsageError("--latin needs --fill, and --guess needs --family")
    if fill or screening:
        _refuse_others(_FOR_FILL if fill else _FOR_SCREENING, "--fill" if fill else "--screening")
    output = Output(request.output, request.force)
    candidate_grid, fixed_grid = read_grids([request.candidates, fixed], request.tab)
    candidates = None if candidate_grid is None else request.read_candidates(candidate_grid, fixed_grid)
    domain = request.region() if candidates is None else candidates.domain
    remarks = (
        [] if candidates is None else column_remarks(candidates.sheet, domain) + candidates.sheet.remarks
    )
    earlier = made = None
    if fixed_grid is not None:
        earlier, made = request.read_runs(fixed_grid, domain)
        made = made.set_axis(_candidate_labels(earlier, candidates))
        remarks += earlier.remarks
    grouped = groups.planned(blocks, hard, variance_ratio, fixed_blocks, domain.coding.names)
    if grouped and earlier and (before := groups.read(earlier, None, False, domain.coding.names)):
        assert made is not None
        made = made.assign(**{grouped.name: [int(x) if x.isdecimal() else x for x in before.labels or ()]})
    if runs is None and not screening:
        if grouped is None:
            raise click.UsageError("give the number of runs with --runs")
        runs = sum(grouped.sizes or ()) + len(earlier or ())
    # The new table holds all of the earlier runs, so it may replace a file that has nothing else.
    output.spare(request.candidates, None if earlier and earlier.is_whole else fixed)

    def report(found: Design | Filling) -> None:
        output.write(_table(found, domain.coding.names, candidates, earlier))
        click.echo("\n".join([*remarks, found.summary(), f"Seed: {seed}"]), err=True)

    if runs is None:
        return report(definitive_screening(domain, rng=seed))
    if fill:
        return report(space_filling(domain, runs, fill, latin, made, time_limit, seed))
    model = request.model if family is None else GLM(request.model, family, _guess(guess))
    try:
        report(
            optimal_design(
                domain,
                model,
                runs,
                criterion,
                request.prior,
                made,
                replicates,
                time_limit,
                seed,
                blocks=grouped,
                center_points=center_points,
                potential=potential,
            )
        )
    except KeyboardInterrupt as stop:
        if hasattr(stop, "design"):
            report(stop.design)
        raise


def _rounded_down(bound: float) -> float:
    """To the digits that the relaxation behind it settles."""
    return math.floor(round(bound * 1000, 3)) / 1000


def _scores_table(scores: Evaluation) -> list[Sequence[Any]]:
    values = {
        f"{name.lower()}_efficiency_bound": _rounded_down(scores.efficiency_bound(name)) for name in "DA"
    }
    values |= {
        name: getattr(scores, name)
        for name in (f"{c}_{kind}" for kind in ("value", "efficiency") for c in "dagi")
    }
    values["i_efficiency"] = _rounded_down(scores.i_efficiency)
    values |= {
        f"variance of {term}": variance for term, variance in zip(scores.terms, scores.variances, strict=True)
    }
    return [
        ("quantity", "value"),
        ("runs", scores.runs),
        ("terms", len(scores.terms)),
        *(
            (name, float(f"{value:.10g}") if math.isfinite(value) else "singular")
            for name, value in values.items()
        ),
        *((f"{term} is aliased with", ", ".join(others)) for term, others in scores.aliases.items()),
    ]


@click.command()
@click.argument("file", type=options.FILE)
@groups.IN_A_FILE
@SHARED
def evaluate(file: str, block_column: str | None, fixed_blocks: bool, **shared: Any) -> None:
    """Score the design in a CSV or xlsx file.

    The factors' ranges are those of --factor or --candidates, or else the design's own.
    """
    request = Request(**shared)
    output = Output(request.output, request.force)
    output.spare(file, request.candidates)
    grid, candidate_grid = read_grids([file, request.candidates], request.tab)
    assert grid is not None
    if request.factors or candidate_grid is not None:
        domain = (
            request.region() if candidate_grid is None else request.read_candidates(candidate_grid).domain
        )
        sheet, runs = request.read_runs(grid, domain)
        blocks = groups.read(sheet, block_column, fixed_blocks, domain.coding.names)
        scores = evaluate_design(runs, request.model, domain, request.prior, blocks)
        remarks = sheet.remarks + ([f"Groups from the column {blocks.name!r}"] if blocks else [])
    elif request.constraints or block_column or fixed_blocks:
        raise click.UsageError(
            "--constraint, --block-column or --fixed-blocks needs --factor or --candidates"
        )
    else:
        sheet, runs = request.factor_table(grid)
        domain = request.listed_domain(sheet, runs, as_ranges=True)
        scores = evaluate_design(domain, request.model, prior=request.prior)
        remarks = column_remarks(sheet, domain) + sheet.remarks
    output.write(_scores_table(scores))
    click.echo("\n".join([*remarks, repr(scores)]), err=True)
