"""Design problems, with model matrices and criteria that owe nothing to the library."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import volsamp as vs

THIN = ["-1.174*x**2 + 1.057*x + y <= 0.5019", "-4.062*x**2 + 2.962*x + y >= 0.6075"]


def exponents(dim: int, degree: int) -> np.ndarray:
    choices = (c for k in range(degree + 1) for c in itertools.combinations_with_replacement(range(dim), k))
    return np.array(
        [np.bincount(choice, minlength=dim) if choice else np.zeros(dim, int) for choice in choices]
    )


def monomials(powers: np.ndarray, scales: Any, X: Any) -> np.ndarray:
    tables = np.cumprod([np.ones(np.shape(X)), *[np.asarray(X, float)] * powers.max()], axis=0)
    return np.prod([tables[powers[:, j], :, j] for j in range(powers.shape[1])], axis=0).T * scales


@dataclass
class Case:
    """`features` maps a table of runs to the model matrix; `known` is the best value published."""

    name: str
    space: Any
    model: Any
    n: int
    features: Callable[[Any], np.ndarray]
    criterion: str = "D"
    prior: float = 0.0
    peer: float | None = None
    known: float | None = None
    moments: np.ndarray | None = None
    # For the peers: the candidates that AlgDesign gets, and the levels of each factor for pyoptex.
    grid: Callable[[], pd.DataFrame] | None = None
    levels: dict[str, Any] = field(default_factory=dict)

    def value(self, points: Any) -> float:
        rows = self.features(points)
        root = np.linalg.qr(np.vstack([rows, self.prior**0.5 * np.eye(rows.shape[1])]), mode="r")
        if self.criterion == "D":
            return float(2 * np.log(np.abs(np.diag(root))).sum())
        inverse = np.linalg.inv(root)
        return float(np.sum(inverse * (inverse if self.moments is None else self.moments @ inverse)))

    def efficiency(self, value: float, other: float, terms: int) -> float:
        return float(np.exp((value - other) / terms)) if self.criterion == "D" else other / value

    def solve(self, **options: Any) -> vs.Design:
        return vs.optimal_design(self.space, self.model, self.n, self.criterion, self.prior, **options)


def product_grid(levels: dict[str, Any], keep: Callable[[Any], Any] = lambda _: slice(None)) -> pd.DataFrame:
    table = pd.MultiIndex.from_product(levels.values(), names=list(levels)).to_frame(index=False)
    return table[keep(table)].reset_index(drop=True)


def on_grid(dim: int, degree: int, n: int, criterion: str = "D", peer: Any = None, known: Any = None) -> Case:
    levels, powers = {f"x{j}": np.linspace(-1, 1, degree + 1) for j in range(dim)}, exponents(dim, degree)
    sums = powers[:, None] + powers
    moments = np.prod((sums % 2 == 0) / (sums + 1), axis=2) if criterion == "I" else None
    space, model = (
        vs.Space({k: vs.Discrete(v) for k, v in levels.items()}),
        ["linear", "quadratic"][degree - 1],
    )
    name, features = f"{model.title()}, {dim} factors, {criterion}", partial(monomials, powers, 1)
    grid = partial(product_grid, levels) if (degree + 1) ** dim < 10**6 else None
    return Case(name, space, model, n, features, criterion, 0, peer, known or peer, moments, grid, levels)


def on_square(
    name: str, degree: int, n: int, peer: float, known: float, prior: float = 0, thin: bool = False
) -> Case:
    powers = exponents(2, degree)
    features = partial(monomials, powers, np.sqrt(np.prod(2 * powers + 1, axis=1)) if prior else 1)
    space = vs.Space({"x": vs.Continuous(0, 1), "y": vs.Continuous(0, 1)}, THIN if thin else None)
    grid = partial(product_grid, dict.fromkeys("xy", np.linspace(0, 1, 201 if thin else 101)), space.contains)
    return Case(name, space, features, n, features, "D", prior, peer, known, grid=None if prior else grid)


def published() -> list[Case]:
    rows = np.random.default_rng(0).standard_normal((100_000, 20))
    return [
        on_grid(5, 2, 30, "D", 56.3015),
        on_grid(5, 2, 30, "A", 2.1665),
        on_grid(5, 2, 30, "I", 0.33398),
        on_grid(7, 2, 50, "D", 116.464, 116.846),
        on_grid(7, 2, 50, "A", 2.2738),
        on_grid(7, 2, 50, "I", 0.33088),
        on_grid(10, 2, 80, "D", 244.858, 250.824),
        on_grid(14, 1, 15, "D", 39.702),
        on_grid(15, 1, 16, "D", 44.361),
        on_grid(19, 1, 20, "D", 58.699, 59.915),
        Case(
            "100,000 random rows, D",
            rows,
            None,
            40,
            np.asarray,
            "D",
            0,
            89.898,
            89.898,
            grid=partial(pd.DataFrame, rows),
        ),
        on_square("Cubic on a square", 3, 10, -21.3288, -21.3288),
        on_square("The same, scaled, Λ = I", 3, 10, 13.990, 14.035, 1),
        on_square("Λ = 0.01 I", 3, 10, -1.9311, -1.9308, 1e-2),
        on_square("Λ = 0.0001 I", 3, 10, -4.3691, -4.3685, 1e-4),
        on_square("Quadratic on a thin region", 2, 30, -13.609, -13.358, thin=True),
        on_square("Degree 4 on it", 4, 30, -137.228, -136.138, thin=True),
    ]
