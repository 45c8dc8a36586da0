"""Test models for quadrature. Those marked as held out had no part in choosing any constant."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from genz import genz
from numpy.polynomial import hermite_e, legendre
from scipy import special, stats

# The most nodes of the tensor Gauss rule that gives a smooth model's true mean.
_REFERENCE_NODES = 3e7


@dataclass(frozen=True)
class Model:
    """`kind` is "analytic", "smooth" (with a singularity on or near the boundary) or "rough"."""

    name: str
    f: Callable[[np.ndarray], np.ndarray]
    laws: list[Any]
    kind: str
    held_out: bool
    known: float | None = None

    @property
    def dim(self) -> int:
        return len(self.laws)

    def from_unit(self, u: np.ndarray) -> np.ndarray:
        return np.column_stack([law.ppf(column) for law, column in zip(self.laws, u.T, strict=True)])

    @functools.cached_property
    def exact(self) -> float:
        if self.known is not None:
            return self.known
        side = min(int(_REFERENCE_NODES ** (1 / self.dim)), 120)
        nodes, weights = zip(*(gauss_rule(law, side) for law in self.laws), strict=True)
        rest = np.stack(np.meshgrid(*nodes[1:], indexing="ij"), axis=-1).reshape(-1, self.dim - 1)
        products = functools.reduce(np.multiply.outer, weights[1:]).ravel()
        slices = [products @ self.f(np.column_stack([np.full(len(rest), x), rest])) for x in nodes[0]]
        return float(weights[0] @ slices)


def from_standard(law: Any, z: np.ndarray) -> np.ndarray:
    """From `[−1, 1]` for a uniform law, and else from a standard normal one."""
    if law.dist.name == "uniform":
        return law.ppf((z + 1) / 2)
    return law.mean() + law.std() * z if law.dist.name == "norm" else law.median() * np.exp(law.args[0] * z)


def gauss_rule(law: Any, size: int) -> tuple[np.ndarray, np.ndarray]:
    nodes, weights = (
        legendre.leggauss(size) if law.dist.name == "uniform" else hermite_e.hermegauss(min(size, 14))
    )
    return from_standard(law, nodes), weights / weights.sum()


def uniform(*ranges: tuple[float, float]) -> list[Any]:
    return [stats.uniform(low, high - low) for low, high in ranges]


def cube(dim: int) -> list[Any]:
    return uniform(*[(0, 1)] * dim)


def lognormal(median: float, sigma: float) -> Any:
    return stats.lognorm(sigma, scale=median)


def wing_weight(X: np.ndarray) -> np.ndarray:
    area, fuel, aspect, sweep, pressure, taper, chord, load, gross, paint = X.T
    cosine = np.cos(np.radians(sweep))
    shape = (aspect / cosine**2) ** 0.6 * taper**0.04 * (100 * chord / cosine) ** -0.3
    return (
        0.036 * area**0.758 * fuel**0.0035 * pressure**0.006 * shape * (load * gross) ** 0.49 + area * paint
    )


def borehole(X: np.ndarray) -> np.ndarray:
    radius, reach, upper, upper_head, lower, lower_head, length, conductivity = X.T
    log = np.log(reach / radius)
    resistance = 1 + 2 * length * upper / (log * radius**2 * conductivity) + upper / lower
    return 2 * np.pi * upper * (upper_head - lower_head) / (log * resistance)


def circuit(X: np.ndarray) -> np.ndarray:
    b1, b2, feedback, c1, c2, gain = X.T
    load = gain * (c2 + 9)
    return ((12 * b2 / (b1 + b2) + 0.74) * load + 11.35 * feedback + 0.74 * feedback * load / c1) / (
        load + feedback
    )


def piston(X: np.ndarray) -> np.ndarray:
    mass, area, volume, spring, pressure, ambient, filling = X.T
    force = pressure * area + 19.62 * mass - spring * volume / area
    gas = pressure * volume * ambient / filling
    moved = area / (2 * spring) * (np.sqrt(force**2 + 4 * spring * gas) - force)
    return 2 * np.pi * np.sqrt(mass / (spring + area**2 * gas / moved**2))


def friedman(X: np.ndarray) -> np.ndarray:
    return 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + 10 * X[:, 3] + 5 * X[:, 4]


def ishigami(X: np.ndarray) -> np.ndarray:
    return np.sin(X[:, 0]) * (1 + 0.1 * X[:, 2] ** 4) + 7 * np.sin(X[:, 1]) ** 2


def cantilever(X: np.ndarray) -> np.ndarray:
    modulus, horizontal, vertical, width, depth = X.T
    return 4e6 / (modulus * width * depth) * np.hypot(vertical / depth**2, horizontal / width**2)


def short_column(X: np.ndarray) -> np.ndarray:
    strength, moment, force = X.T
    return 4 * moment / (1125 * strength) + (force / (75 * strength)) ** 2


def oscillator(X: np.ndarray) -> np.ndarray:
    mass, first, second, limit, force, time = X.T
    return 3 * limit - 2 * force / (first + second) * np.sin(np.sqrt((first + second) / mass) * time / 2)


def reactor(X: np.ndarray) -> np.ndarray:
    """The intermediate of two first-order reactions in a stirred tank."""
    first, second, temperature, time = X.T
    speed = time * np.exp(5000 * (1 / 350 - 1 / temperature))
    return first * speed / (1 + first * speed) / (1 + second * speed)


def park(X: np.ndarray) -> np.ndarray:
    return 2 / 3 * np.exp(X[:, 0] + X[:, 1]) - X[:, 3] * np.sin(X[:, 2]) + X[:, 2]


def curved(X: np.ndarray) -> np.ndarray:
    a, b, c = X.T
    return 4 * (a - 2 + 8 * b - 8 * b**2) ** 2 + (3 - 4 * b) ** 2 + 16 * np.sqrt(c + 1) * (2 * c - 1) ** 2


def forcing(X: np.ndarray) -> np.ndarray:
    """A product of powers, as in models of aerosol forcing."""
    return np.prod(X ** np.array([2, 1, 2, 1, 1, 1, 1, 1, -1]), axis=1)


def _of_genz(family: str, dim: int, kind: str, held_out: bool) -> Model:
    f, exact = genz(family, dim, np.random.default_rng(dim))
    return Model(f"Genz {family}", f, cube(dim), kind, held_out, exact)


_BOREHOLE = uniform(
    (0.05, 0.15),
    (100, 50000),
    (63070, 115600),
    (990, 1110),
    (63.1, 116),
    (700, 820),
    (1120, 1680),
    (9855, 12045),
)
_WING = uniform(
    (150, 200),
    (220, 300),
    (6, 10),
    (-10, 10),
    (16, 45),
    (0.5, 1),
    (0.08, 0.18),
    (2.5, 6),
    (1700, 2500),
    (0.025, 0.08),
)
_PISTON = uniform((30, 60), (0.005, 0.02), (0.002, 0.01), (1000, 5000), (9e4, 1.1e5), (290, 296), (340, 360))
_CIRCUIT = uniform((50, 150), (25, 70), (0.5, 3), (1.2, 2.5), (0.25, 1.2), (50, 300))
_BEAM = [
    stats.norm(2.9e7, 1.45e6),
    stats.norm(500, 100),
    stats.norm(1000, 100),
    stats.norm(4, 0.1),
    stats.norm(2, 0.05),
]
_OSCILLATOR = [
    stats.norm(*pair) for pair in [(1, 0.05), (1, 0.1), (0.1, 0.01), (0.5, 0.05), (1, 0.2), (1, 0.2)]
]
_REACTOR = [lognormal(1, 0.3), lognormal(0.4, 0.3), stats.norm(350, 5), *uniform((1, 3))]
_G = np.array([0, 0.5, 3, 9, 99, 99])
_NORMAL = [stats.norm()]

MODELS = [
    Model("Wing weight", wing_weight, _WING, "analytic", False),
    Model("Borehole", borehole, _BOREHOLE, "smooth", False),
    Model("OTL circuit", circuit, _CIRCUIT, "analytic", False),
    Model("Piston", piston, _PISTON, "analytic", False),
    Model("Friedman", friedman, cube(5), "analytic", False),
    Model("Ishigami", ishigami, uniform(*[(-np.pi, np.pi)] * 3), "analytic", False, 3.5),
    Model("Cantilever", cantilever, _BEAM, "analytic", False),
    Model(
        "Short column",
        short_column,
        [lognormal(5, 0.1), stats.norm(2000, 400), stats.norm(500, 100)],
        "analytic",
        False,
    ),
    _of_genz("oscillatory", 4, "analytic", False),
    Model(
        "Sobol' G", lambda X: np.prod((np.abs(4 * X - 2) + _G) / (1 + _G), axis=1), cube(6), "rough", False, 1
    ),
    Model(
        "Oblique jump",
        lambda X: 1.0 * (X.sum(axis=1) < 1.5),
        cube(4),
        "rough",
        False,
        (1.5**4 - 4 * 0.5**4) / 24,
    ),
    _of_genz("discontinuous", 3, "rough", False),
    Model("Hinge", lambda X: np.maximum(X.sum(axis=1), 0), _NORMAL * 3, "rough", False, np.sqrt(1.5 / np.pi)),
    Model("Oscillator", oscillator, _OSCILLATOR, "analytic", True),
    Model("Reactor", reactor, _REACTOR, "analytic", True),
    Model("Park", park, cube(4), "analytic", True),
    Model("Curved valley", curved, cube(3), "analytic", True),
    Model(
        "Forcing",
        forcing,
        [lognormal(1, s) for s in (0.18, 0.1, 0.1, 0.26, 0.3, 0.26, 0.14, 0.3, 0.2)],
        "analytic",
        True,
    ),
    Model("Hill", lambda X: 1 / (1 + np.sum((X - 0.3) ** 2, axis=1)), cube(6), "analytic", True),
    _of_genz("corner peak", 5, "analytic", True),
    _of_genz("product peak", 7, "analytic", True),
    _of_genz("gaussian", 8, "analytic", True),
    _of_genz("continuous", 4, "rough", True),
    Model("Largest input", lambda X: X.max(axis=1), cube(5), "rough", True, 5 / 6),
    Model(
        "Disc", lambda X: 1.0 * (np.sum((X - 0.45) ** 2, axis=1) < 0.16), cube(2), "rough", True, 0.16 * np.pi
    ),
    Model(
        "Threshold",
        lambda X: 1.0 * (X.prod(axis=1) > np.exp(0.5)),
        [lognormal(1, 0.5)] * 4,
        "rough",
        True,
        special.ndtr(-0.5),
    ),
]


def _hard(
    name: str, f: Callable[[np.ndarray], np.ndarray], laws: list[Any], known: float, held_out: bool
) -> Model:
    return Model(name, f, laws, "hard", held_out, known)


def _two_peaks(X: np.ndarray) -> np.ndarray:
    return stats.norm.pdf(X, 0.3, 0.03).prod(axis=1) + stats.norm.pdf(X, [0.7, 0.6], 0.05).prod(axis=1)


def _banana(X: np.ndarray) -> np.ndarray:
    return stats.norm.pdf(X[:, 0], 0.2, 0.3) * stats.norm.pdf(X[:, 1], X[:, 0] ** 2, 0.1)


# Singular ends, heavy tails, rare events and peaks, on which error bars are easily too narrow.
HARD = [
    _hard("Power at an end", lambda X: X[:, 0] ** -0.3, cube(1), 1 / 0.7, False),
    _hard("Root at an edge", lambda X: np.sqrt(X[:, 0]) * X[:, 1], cube(2), 1 / 3, False),
    _hard("Square of t(3)", lambda X: X[:, 0] ** 2, [stats.t(3)], 3, False),
    _hard("Lognormal sum", lambda X: X.sum(axis=1), [lognormal(1, 1.5)] * 2, 2 * np.exp(1.125), False),
    _hard("Rare corner", lambda X: 1.0 * (X.sum(axis=1) > 1.8), cube(2), 0.02, False),
    _hard("Rare excess", lambda X: np.maximum(X.sum(axis=1) / 2 - 2, 0), _NORMAL * 4, 0.0084907026168, False),
    _hard(
        "Likelihood",
        lambda X: stats.norm.pdf(X, 0.5, 0.1).prod(axis=1),
        _NORMAL * 4,
        stats.norm.pdf(0.5, 0, 1.01**0.5) ** 4,
        False,
    ),
    _hard("Two peaks", _two_peaks, cube(2), 2, False),
    _hard("Logarithm at an edge", lambda X: np.log(X[:, 0]) + X[:, 1] * X[:, 2], cube(3), -0.75, True),
    _hard("Pole at a corner", lambda X: X.sum(axis=1) ** -0.5, cube(2), 8 / 3 * (2**0.5 - 1), True),
    _hard("Pareto loss", lambda X: X[:, 0] * X[:, 1], [stats.pareto(2.5), *cube(1)], 5 / 6, True),
    _hard("Size of t(4)", lambda X: np.abs(X[:, 0]) + X[:, 1], [stats.t(4), *_NORMAL], 1, True),
    _hard(
        "Rare failure", lambda X: 1.0 * (X.sum(axis=1) > 2.3 * 3**0.5), _NORMAL * 3, special.ndtr(-2.3), True
    ),
    _hard("Banana", _banana, uniform((-2, 2), (-1, 5)), 1 / 24, True),
    _hard(
        "Cauchy peak",
        lambda X: stats.cauchy.pdf(X[:, 0], 0.37, 0.01),
        cube(1),
        np.diff(stats.cauchy.cdf([0, 1], 0.37, 0.01))[0],
        True,
    ),
]
