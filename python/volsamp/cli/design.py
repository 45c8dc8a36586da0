"""`volsamp design` and `volsamp evaluate`."""

import secrets
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import click

from volsamp.analysis import evaluate_design
from volsamp.cli import spaces
from volsamp.cli.files import Output, output_options
from volsamp.cli.sheet import Sheet, key, reading_options
from volsamp.design.model import NAMED, factors_in, is_formula
from volsamp.planning import Design, optimal_design

F = TypeVar("F", bound=Callable[..., Any])

FILE = click.Path(exists=True, dir_okay=False, allow_dash=True)
SEED = click.option(
    "--seed",
    type=click.IntRange(0),
    default=lambda: secrets.randbelow(10**6),
    help="Makes the result repeatable.  [default: random, and reported]",
)

_OPTIONS = [
    click.option(
        "-f",
        "--factor",
        "factors",
        multiple=True,
        help="temp=20:80, temp=20:80:5, passes=1,2,4 or catalyst=A,B.",
    ),
    click.option("--candidates", type=FILE, help="A CSV or xlsx file of allowed runs, in place of --factor."),
    click.option(
        "--columns", multiple=True, help="The file's columns that are factors.  [default: all but IDs]"
    ),
    click.option("--categorical", multiple=True, help="Factors whose numbers are only labels."),
    click.option(
        "-c", "--constraint", "constraints", multiple=True, help="Such as 'temp + 10*passes <= 100'."
    ),
    click.option("--mixture", multiple=True, help="Factors that sum to 1, such as oil,water,wax."),
    click.option(
        "-m",
        "--model",
        default="linear",
        show_default=True,
        help=f"{', '.join(NAMED)}, or a formula such as 'a*b + I(a**2)'.",
    ),
    click.option(
        "--prior", type=click.FloatRange(0), help="The prior precision of every coefficient, in runs."
    ),
    reading_options,
    output_options,
]


def _shared_options(command: F) -> F:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


class _Request:
    """What the shared options describe."""

    def __init__(self, given: dict[str, Any]) -> None:
        self.given, self.output = given, Output(given["output"], given["force"])
        self.model = key(given["model"]) if key(given["model"]) in NAMED else given["model"]
        self.sheet: Sheet | None = None
        self.space: Any = None
        self.note = ""
        if given["factors"] and (given["candidates"] or given["columns"]):
            raise click.UsageError("--factor goes with neither --candidates nor --columns")
        if given["mixture"] and not given["factors"]:
            raise click.UsageError(
                "--mixture needs --factor; for a file of blends, use a formula such as '0 + (a + b + c)**2'"
            )
        if given["factors"]:
            self.space = spaces.space_of(
                given["factors"], given["constraints"], given["mixture"], given["categorical"]
            )
        elif given["candidates"]:
            self.sheet = self.read(given["candidates"])
            table = self.factors_in(self.sheet)
            self.rows = spaces.feasible_rows(self.sheet, table, given["constraints"])
            # The order of the file's columns must not change the design.
            labels = {name: spaces.categories(table[name]) for name in table if table[name].dtype.kind != "f"}
            self.space = table.astype(labels).iloc[self.rows][sorted(table.columns, key=key)]

    def read(self, path: str) -> Sheet:
        return Sheet(path, self.given["tab"], self.given["decimal"])

    def earlier_runs(self, earlier: Sheet) -> Any:
        """Labelled with the candidates that have their IDs, to tell candidates with equal factors apart."""
        runs, sheet = spaces.runs_of(earlier, spaces.levels_of(self.space)), self.sheet
        shared = [
            name
            for name in (sheet.columns if sheet else ())
            if sheet and earlier.find(name) and sheet.is_id(name)
        ]
        if sheet is None or not shared:
            return runs.set_axis([-1] * len(runs))
        rows = {key(cell): row for row, cell in enumerate(sheet.columns[shared[0]])}
        return runs.set_axis(
            [rows.get(key(cell), -1) for cell in earlier.columns[earlier.require(shared[0])]]
        )

    def factors_in(self, sheet: Sheet) -> Any:
        used = factors_in(self.model, list(sheet.columns)) if is_formula(self.model) else set()
        columns = self.given["columns"] or [name for name in sheet.columns if name in used]
        table = spaces.candidates_of(sheet, columns, self.given["categorical"])
        others = [name for name in sheet.columns if name not in table]
        described = (name if table[name].dtype.kind == "f" else f"{name} (categorical)" for name in table)
        self.note = f"Factors: {', '.join(described)}\n" + (
            f"Not modelled: {', '.join(others)}\n" if others else ""
        )
        return table


def _columns(request: _Request, found: Design, earlier: Sheet | None) -> dict[str, list[Any]]:
    """The factors, with whatever else the candidates and the earlier runs came with."""
    done, sheet = len(earlier or ()), request.sheet
    columns = {name: found.points[name].tolist() for name in found.points}
    if sheet is not None and found.indices is not None:
        rows = [request.rows[index] if index >= 0 else None for index in found.indices]
        whole = {name: sheet.carried(name) for name in sheet.columns if name not in columns}
        columns = {
            name: columns.get(name) or [None if row is None else whole[name][row] for row in rows]
            for name in sheet.columns
        }
    for name in earlier.columns if earlier else ():
        own = next((known for known in columns if key(known) == key(name)), name)
        if earlier and own not in found.points:
            numbering = (
                own not in columns
                and key(name) == "run"
                and earlier.carried(name) == list(range(1, done + 1))
            )
            rest = (
                list(range(done + 1, len(found) + 1))
                if numbering
                else columns.get(own, [None] * len(found))[done:]
            )
            columns[own] = earlier.carried(name) + rest
    return columns


@click.command()
@click.option(
    "-n", "--runs", type=click.IntRange(1), required=True, help="The number of runs, earlier ones included."
)
@_shared_options
@click.option(
    "--criterion", type=click.Choice(["D", "A", "I"], case_sensitive=False), default="D", show_default=True
)
@click.option("--fixed", type=FILE, help="A file of runs already made, which come first.")
@click.option(
    "--replicates/--no-replicates", default=True, help="Whether a run may be repeated.  [default: yes]"
)
@click.option("--time-limit", type=click.FloatRange(0, min_open=True), help="Search for so many seconds.")
@SEED
def design(
    runs: int,
    criterion: str,
    fixed: str | None,
    replicates: bool,
    time_limit: float | None,
    seed: int,
    **given: Any,
) -> None:
    """Plan an experiment: the best runs, in random order.

    \b
    volsamp design -f temp=20:80 -f catalyst=A,B --model quadratic --runs 12
    """
    request = _Request(given)
    if request.space is None:
        raise click.UsageError("give the factors with --factor, or a file of allowed runs with --candidates")
    earlier = request.read(fixed) if fixed else None
    made = None if earlier is None else request.earlier_runs(earlier)

    def report(found: Design) -> None:
        columns = _columns(request, found, earlier)
        request.output.write([list(columns), *zip(*columns.values(), strict=True)])
        click.echo(f"{request.note}{found.summary()}\nSeed: {seed}", err=True)

    try:
        report(
            optimal_design(
                request.space,
                request.model,
                runs,
                criterion,
                given["prior"],
                made,
                replicates,
                time_limit,
                seed,
            )
        )
    except KeyboardInterrupt as stop:
        if hasattr(stop, "design"):
            report(stop.design)
        raise


@click.command()
@click.argument("file", type=FILE)
@_shared_options
def evaluate(file: str, **given: Any) -> None:
    """Score the design in a CSV or xlsx file.

    The factors' ranges are those of --factor or --candidates, or else the design's own.
    """
    request = _Request(given)
    if request.space is None and given["constraints"]:
        raise click.UsageError("--constraint needs --factor or --candidates")
    sheet = request.read(file)
    runs = (
        request.factors_in(sheet)
        if request.space is None
        else spaces.runs_of(sheet, spaces.levels_of(request.space))
    )
    scores = evaluate_design(runs, request.model, request.space, given["prior"])
    names = [f"{c}_{kind}" for kind in ("value", "efficiency") for c in "dagi"]
    rows: list[Sequence[Any]] = [("runs", scores.runs), ("terms", len(scores.terms))]
    values = [
        *((name, getattr(scores, name)) for name in names),
        *zip((f"variance of {t}" for t in scores.terms), scores.variances, strict=True),
    ]
    rows += [
        (name, float(f"{value:.10g}") if abs(value) < float("inf") else "singular") for name, value in values
    ]
    rows += [(f"{term} is aliased with", ", ".join(others)) for term, others in scores.aliases.items()]
    request.output.write([("quantity", "value"), *rows])
    click.echo(f"{request.note}{scores}", err=True)
