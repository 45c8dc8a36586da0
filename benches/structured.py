"""Grouped designs beside pyoptex, and space filling beside SMT. Name tables to print only those."""

import sys
import time

import numpy as np
import volsamp as vs
from design_peers import pyoptex_in_groups
from design_problems import exponents
from scipy.spatial.distance import pdist
from timing import best_time, header, row, seconds

# Hard and easy factors, groups, and their size.
_SPLIT_PLOTS = (1, 2, 9, 3), (1, 4, 21, 2), (2, 4, 12, 4), (2, 6, 15, 4), (0, 3, 7, 4)


def _value(runs: np.ndarray, groups: np.ndarray) -> float:
    rows = np.prod(runs[:, None] ** exponents(runs.shape[1], 2), axis=2)
    covariance = np.eye(len(runs)) + np.equal.outer(groups, groups)
    return float(np.linalg.slogdet(rows.T @ np.linalg.solve(covariance, rows))[1])


def _cube(dim: int) -> vs.Space:
    return vs.Space({f"x{j}": vs.Continuous(0, 1) for j in range(dim)})


def grouped() -> None:
    header("Hard + easy factors", "Groups × size", "volsamp, 0.5 s", "pyoptex, 10 s")
    for hard, easy, count, size in _SPLIT_PLOTS:
        names = [f"x{j}" for j in range(hard + easy)]
        space = vs.Space(dict.fromkeys(names, vs.Discrete([-1, 0, 1])))
        blocks = vs.Blocks([size] * count, hard_to_change=names[:hard])
        groups = np.repeat(np.arange(count), size)
        ours = [
            vs.optimal_design(space, "quadratic", len(groups), blocks=blocks, time_limit=0.5, rng=seed)
            for seed in range(5)
        ]
        median = np.median([_value(design.points[names].to_numpy(float), groups) for design in ours])
        theirs = max(
            _value(d.to_numpy(float), groups) for d in pyoptex_in_groups(len(names), hard, groups, 10)
        )
        row(f"{hard} + {easy}", f"{count} × {size}", f"{median:.4f}", f"{theirs:.4f}")


def filling() -> None:
    from smt.sampling_methods import LHS

    header("n, d", "Maximin Latin hypercube, 1 s", "SMT's ESE", "Its time", "MaxPro, 1 s")
    for n, dim in (20, 2), (40, 4), (50, 5), (100, 10):
        start = time.perf_counter()
        theirs = pdist(LHS(xlimits=np.array([[0.0, 1]] * dim), criterion="ese", seed=0)(n)).min()
        elapsed = time.perf_counter() - start
        latin = vs.space_filling(_cube(dim), n, "maximin", latin=True, time_limit=1)
        maxpro = vs.space_filling(_cube(dim), n, time_limit=1)
        row(
            f"{n}, {dim}",
            f"{pdist(latin.points).min():.4f}",
            f"{theirs:.4f}",
            seconds(elapsed),
            f"{maxpro.value:.2f}",
        )


def defaults() -> None:
    header("Default call", "Time", "Value")
    rng = np.random.default_rng(0)
    logistic = vs.GLM("linear", "binomial", rng.normal(0.5, 0.5, (200, 10)))
    calls = {
        "A logistic model of 10 terms, 40 runs, 200 draws": lambda: vs.optimal_design(
            _cube(9), logistic, 40, rng=0
        ),
        "Maximin, 10 points in the square": lambda: vs.space_filling(_cube(2), 10, "maximin"),
        "Maximin, 1000 points in 10-D": lambda: vs.space_filling(_cube(10), 1000, "maximin"),
    }
    for name, call in calls.items():
        start = time.perf_counter()
        value = call().value
        row(name, seconds(time.perf_counter() - start), f"{value:.4f}")
    runs, blocks = _cube(3).sample(100, rng=0), vs.Blocks([4] * 25)
    y = rng.normal(size=100) + rng.normal(size=25).repeat(4)
    row(
        "REML, 100 runs, 10 terms",
        seconds(best_time(lambda: vs.fit(runs, y, "quadratic", blocks=blocks).anova, 0.3)),
        "",
    )


if __name__ == "__main__":
    for table in grouped, filling, defaults:
        if table.__name__ in sys.argv or len(sys.argv) == 1:
            table()
