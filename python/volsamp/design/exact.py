"""The best design of a given number of runs."""

import time
from concurrent.futures import Executor
from typing import Any

import numpy as np

from volsamp._base import checks
from volsamp._base.blas import one_blas_thread
from volsamp._base.limits import require_memory
from volsamp._base.types import Array, Seed
from volsamp.design.candidates import Candidates
from volsamp.design.coding import is_table
from volsamp.design.problem import Problem
from volsamp.design.relaxation import Certificate, capped, relax
from volsamp.design.result import Design, table
from volsamp.design.search import Search
from volsamp.design.setting import Setting

MOST_RUNS = 100_000


def require_runs(problem: Problem, n: int) -> None:
    """Refuses a number of runs that no design could do with, or that is past the limit."""
    setting, fixed = problem.setting, problem.fixed
    if n > MOST_RUNS:
        raise ValueError(
            f"n={n} is past the limit of {MOST_RUNS:,} runs: repeat a smaller design, "
            "or use approximate_design"
        )
    if len(fixed) > n:
        raise ValueError(f"n counts the fixed runs too, so it must be at least {len(fixed)}, not {n}")
    # A prior far weaker than a run is lost in rounding, and counts as none.
    known = int(np.sum(np.linalg.svd(problem.criterion.prior_root, compute_uv=False) > 3e-6))
    if (needed := setting.size - known) > n - len(fixed):
        raise ValueError(
            f"{setting.size} terms, {n} runs: this model needs at least {needed + len(fixed)} runs, "
            "or else fewer terms or a stronger prior"
        )


def tidied(problem: Problem, z: Array) -> Any:
    """Runs in the user's units, with continuous factors to six digits where that stays feasible."""
    points, region = table(problem.setting, z), problem.region
    if region is None or not len(region.coding.continuous):
        return points
    coding, short = region.coding, points.copy()
    for j in coding.continuous:
        factor: Any = coding.factors[j]
        digits = int(np.clip(6 - np.floor(np.log10(factor._half)), -300, 300))
        short[coding.names[j]] = [
            x if abs(c) == 1 else min(max(round(x, digits), factor.low), factor.high)
            for x, c in zip(points[coding.names[j]].tolist(), z[:, j], strict=True)
        ]
    kept = region.meets({name: short[name].to_numpy() for name in coding.names}, len(z))
    return points.mask(np.tile(kept[:, None], len(coding)), short)


def finished(problem: Problem, certificate: Certificate, z: Array, method: str, fixed: Any = None) -> Design:
    """The result for some new runs, with its value computed from scratch from the table itself."""
    setting, domain, points = problem.setting, problem.setting.domain, tidied(problem, z)
    coded = problem.coded(z) if isinstance(domain, Candidates) else setting.encode(points, "points")
    rows, indices = setting.model(coded), None
    if isinstance(domain, Candidates):
        indices = np.r_[problem.fixed_rows, z[:, 0]]
    if len(problem.fixed):
        points = _after(setting, fixed, points)
    bound = certificate.efficiency(float(problem.criterion.scores(rows @ problem.transform)[0]), len(z))
    exact = problem.name != "I" or setting.moments_are_exact
    value, coded = problem.unwhitened.value(rows), np.vstack([problem.fixed, coded])
    return Design(
        points, indices, problem.name, value, bound, problem.complete, exact, method, setting, coded
    )


def _after(setting: Setting, fixed: Any, points: Any) -> Any:
    import pandas as pd

    if isinstance(points, np.ndarray):
        earlier = setting.coding.table(fixed, "fixed")[setting.coding.names] if is_table(fixed) else fixed
        return np.vstack([checks.points(earlier, "fixed", points.shape[1]), points])
    earlier = setting.coding.table(fixed, "fixed")
    earlier = earlier[[name for name in points.columns if name in earlier.columns]]
    return pd.concat([earlier, points] if len(points) else [earlier], ignore_index=True).reindex(
        columns=points.columns
    )


def _relaxation_effort(problem: Problem) -> tuple[float, float]:
    """A tolerance, tight where that may prove a design optimal, and a budget in flops."""
    size, finite = problem.setting.size, problem.complete or not problem.setting.coding.continuous.size
    passes = 0 if problem.region else 25 * (size + 20) * problem.features.size
    return 1e-7 if size < 25 and finite else 2e-4, 3e9 + 3e5 * size**2 + passes


@one_blas_thread()
def optimal_design(
    space: Any,
    model: Any,
    n: int,
    criterion: str = "D",
    prior: Any = None,
    fixed: Any = None,
    replicates: bool = True,
    time_limit: float | None = None,
    rng: Seed = None,
    *,
    executor: Executor | None = None,
) -> Design:
    """Searches for the best `n` runs, and bounds how far from optimal they can be.

    Parameters
    ----------
    space : Space, DataFrame or array
        The factors, or a list of candidate runs.
    model : str, callable or None
        `"linear"`, `"interactions"`, `"quadratic"`, `"cubic"` or a formula, which see numeric factors
        coded to `[−1, 1]`; a function from runs in the user's units (an array, if all factors are
        numeric) to the model matrix; or None if the candidates' rows are the features.
    n : int
        The number of runs, the fixed ones included.
    criterion : {"D", "A", "I"}
        The volume of the coefficients' confidence region, their mean variance, or the mean
        prediction variance over the space.
    prior : float, (p,) or (p, p) array, optional
        The coefficients' prior precision `Λ`, in units of one run's.
    fixed : DataFrame or array, optional
        Runs already made.
    replicates : bool
        Whether a run may appear more than once.
    time_limit : float, optional
        Searches for so many seconds, unless a design is proven optimal sooner. Without it the
        problem's size sets the effort, and a seed reproduces the design.
    rng : None, int, SeedSequence or Generator
    executor : concurrent.futures.Executor, optional
        Runs the walks on its workers.

    Raises
    ------
    KeyboardInterrupt
        On Ctrl-C. The best design so far is in the exception's `design`.

    Examples
    --------
    >>> design = vs.optimal_design(vs.Space({"x": vs.Continuous(0, 10)}), "quadratic", 6, rng=0)
    >>> sorted(design.points["x"]), round(design.efficiency_bound, 3)
    ([0.0, 0.0, 5.0, 5.0, 10.0, 10.0], 1.0)
    """
    deadline = time.monotonic() + (
        np.inf if time_limit is None else checks.number(time_limit, "time_limit", 0)
    )
    setting, n, generator = (
        Setting(space, model, prior, fixed=fixed),
        checks.count(n, "n"),
        checks.generator(rng),
    )
    if not isinstance(replicates, bool | np.bool_):
        raise TypeError(f"replicates must be True or False, not {replicates!r}")
    earlier = (
        np.empty((0, len(setting.coding)))
        if fixed is None or not np.size(fixed)
        else setting.encode(fixed, "fixed")
    )
    require_memory(8 * n * (setting.size + 1000), f"a design of {n} runs")
    # A model that no design can estimate is the first thing to report.
    problem = Problem(setting, criterion, max(n - len(earlier), 0), earlier, spare=0 if replicates else 8 * n)
    require_runs(problem, n)
    if n == len(earlier):
        nothing = Certificate(
            problem.score(problem.points[:0]), problem.criterion.degree, problem.criterion.degree, 0
        )
        return finished(problem, nothing, problem.points[:0], "the fixed runs alone", fixed)
    relaxed = relax(problem, *_relaxation_effort(problem), deadline)
    if not replicates:
        relaxed = capped(problem, relaxed, deadline)
    search = Search(problem, relaxed, bool(replicates), generator, executor)

    def result(method: str) -> Design:
        return finished(problem, relaxed.certificate, generator.permutation(search.best), method, fixed)

    try:
        search.run(deadline)
    except KeyboardInterrupt as stop:
        stop.design = result("an interrupted tabu search")  # type: ignore[attr-defined]
        stop.add_note(
            "The best design so far is in this exception's `design`; at a prompt, sys.last_value.design"
        )
        raise
    return result("tabu search")
