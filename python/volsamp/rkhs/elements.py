"""The kinds of mean element `μ_g = ∫ g(y) κ(·, y) dμ(y)`."""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev

from volsamp._base.frozen import lazy
from volsamp._base.types import TINY, Array
from volsamp.kernels import Kernel, ProductMatern
from volsamp.measures import cubature, panels
from volsamp.measures.line import Line
from volsamp.rkhs.operator import Operator


class Mean(ABC):
    """A mean element, and how far it may be from the true one.

    Attributes
    ----------
    squared_norm : float
    total : float
        `∫ g dμ`.
    tolerance : float
        A bound on the error of each value and of `squared_norm`, beyond rounding, for unit mass.
    distance : float
        If this is the exact mean element of a nearby measure, an estimate of its distance from
        the true one in the kernel's norm.
    slack : float
        An estimate of the error in `total`, which a rough `g` brings.
    is_costly : bool
        Whether `squared_norm` takes far longer than the values do.
    """

    squared_norm: float
    total = 1.0
    tolerance = 0.0
    distance = 0.0
    slack = 0.0
    is_costly = False

    @abstractmethod
    def with_gradient(self, x: Array) -> tuple[Array, Array]:
        """Values `(n,)` and gradients `(n, d)`."""

    def __call__(self, x: Array) -> Array:
        return self.with_gradient(x)[0]

    def doubt(self, x: Array, coefficients: Array, constant: float) -> float:
        """The cubature error in the integral of `constant + κ(·, x) @ coefficients`."""
        return 0.0


class Constant(Mean):
    """A periodic kernel over whole periods."""

    squared_norm = 1.0

    def with_gradient(self, x: Array) -> tuple[Array, Array]:
        return np.ones(len(x)), np.zeros(x.shape)


class GaussianOnNormal(Mean):
    """For `N(mean, root rootᵀ)`."""

    def __init__(self, lengths: Array, mean: Array, root: Array) -> None:
        vectors, values, _ = np.linalg.svd(root / lengths[:, None])
        self.mean, self.whiten = mean, vectors / lengths[:, None] / np.hypot(1, values)
        self.height = float(np.prod(1 / np.hypot(1, values)))
        self.squared_norm = float(np.prod(1 / np.hypot(1, np.sqrt(2) * values)))

    def with_gradient(self, x: Array) -> tuple[Array, Array]:
        z = np.clip((x - self.mean) @ self.whiten, -40, 40)
        values = self.height * np.exp(-np.sum(z * z, axis=1) / 2)
        return values, -values[:, None] * (z @ self.whiten.T)


class OnInterval(Mean):
    """A kernel `k(rate · |x − y|)` under the uniform law on `[−1, 1]`."""

    def __init__(self, kernel: Any) -> None:
        self.polynomial = kernel._polynomial() if isinstance(kernel, ProductMatern) else None
        self.rate = (np.sqrt(2 * kernel.nu) if self.polynomial else np.sqrt(0.5)) / kernel.lengthscale
        self.kernel, width = kernel, np.array(2 * self.rate)
        self.squared_norm = float(2 * (self._moment(0, width) - self._moment(1, width) / width) / width)

    def _moment(self, power: int, end: Array) -> Array:
        """`∫ t^power k(t) dt` from 0 to `end`."""
        from scipy.special import erf, gammainc

        if self.polynomial is None:
            return -np.expm1(-(np.minimum(end, 40) ** 2)) / 2 if power else np.sqrt(np.pi) / 2 * erf(end)
        terms = enumerate(self.polynomial)
        return np.sum(
            [c * math.factorial(k + power) * gammainc(k + power + 1, end) for k, c in terms], axis=0
        )

    def with_gradient(self, x: Array) -> tuple[Array, Array]:
        reaches = self.rate * np.hstack([1 + x, 1 - x])
        values = (np.sign(reaches) * self._moment(0, np.abs(reaches))).sum(axis=1) / (2 * self.rate)
        at_ends = self.kernel._gram(np.array([[-1.0], [1.0]]), x)
        return values, (at_ends[0] - at_ends[1])[:, None] / 2


class Atoms(Mean):
    """For a weighted sum of points, which may stand for a measure as `coarse` does, but better."""

    def __init__(
        self,
        kernel: Kernel,
        nodes: Array,
        weights: Array,
        coarse: cubature.Rule | None = None,
        slack: float = 0.0,
    ) -> None:
        self.kernel, self.nodes, self.weights, self.coarse = kernel, nodes, weights, coarse
        self.total, self.slack, self.is_costly = (
            float(weights.sum()),
            slack,
            coarse is None and len(nodes) > 4096,
        )
        if coarse is not None:
            crossed = coarse[1] @ (kernel._sums(coarse[0], *coarse) - 2 * self(coarse[0]))
            self.distance = float(np.sqrt(abs(self.squared_norm + crossed)))

    @lazy
    def squared_norm(self) -> float:
        return float(self.weights @ self(self.nodes))

    def __call__(self, x: Array) -> Array:
        return self.kernel._sums(x, self.nodes, self.weights)

    def with_gradient(self, x: Array) -> tuple[Array, Array]:
        blocks = np.array_split(x, len(x) * len(self.nodes) // 2**22 + 1)
        gradients = [
            self.kernel._gradient(b, self.nodes, np.tile(self.weights, (len(b), 1))) for b in blocks if len(b)
        ]
        return self(x), np.vstack(gradients)

    def doubt(self, x: Array, coefficients: Array, constant: float) -> float:
        if self.coarse is None:
            return 0.0
        gaps = self(x) - self.kernel._sums(x, *self.coarse)
        return float(abs(gaps @ coefficients + constant * (self.total - self.coarse[1].sum())))


class Tabulated(Mean):
    """On a line with any density: a Chebyshev series on each panel."""

    def __init__(self, kernel: Kernel, line: Line) -> None:
        operator = Operator(kernel, line)
        values, fine = operator.of_one(), operator.panels
        self.kernel, self.nodes, self.masses = kernel, fine.nodes.reshape(-1, 1), fine.masses.ravel()
        self.squared_norm = float(self.masses @ values.ravel())
        # Elsewhere, the kink has little mass beside it, and the plain sum serves.
        wide = fine.widths > 1e-9 * np.minimum(kernel.lengthscale, np.abs(fine.edges).max())  # type: ignore[attr-defined]
        series = values @ panels.TO_SERIES
        smooth = wide & (np.abs(series[:, -3:]).max(axis=1) < 1e-13)
        self.edges, self.series = fine.edges[smooth], series[smooth].T
        self.slopes = chebyshev.chebder(self.series) / (fine.widths[smooth] / 2)
        self.tolerance = (
            2 * operator.unresolved
            + float(fine.masses[wide & ~smooth].sum())
            + np.abs(self.series[-3:]).max(initial=0)
        )

    def with_gradient(self, x: Array) -> tuple[Array, Array]:
        panel = np.searchsorted(self.edges[:, 0], x[:, 0], side="right") - 1
        inside = (panel >= 0) & (x[:, 0] <= np.r_[self.edges[:, 1], -np.inf][panel])
        values, slopes, panel = np.empty(len(x)), np.empty(x.shape), panel[inside]
        low, high = self.edges[panel].T
        at = (2 * x[inside, 0] - low - high) / (high - low + TINY)
        values[inside] = chebyshev.chebval(at, self.series[:, panel], tensor=False)
        slopes[inside, 0] = chebyshev.chebval(at, self.slopes[:, panel], tensor=False)
        if len(outside := x[~inside]):
            values[~inside] = self.kernel._sums(outside, self.nodes, self.masses)
            slopes[~inside] = self.kernel._gradient(
                outside, self.nodes, np.tile(self.masses, (len(outside), 1))
            )
        return values, slopes


class Splined(Mean):
    """A mean element on the line, from a table of its values and slopes, which is quicker to evaluate."""

    def __init__(self, mean: Mean, ends: Array, knots: int) -> None:
        from scipy.interpolate import CubicHermiteSpline

        low, high = ends
        # A little wider, so that rounding leaves the ends inside.
        x = np.linspace(low - (high - low) / knots, high + (high - low) / knots, knots)
        values, slopes = mean.with_gradient(x[:, None])
        self.spline = CubicHermiteSpline(x, values, slopes[:, 0], extrapolate=False)
        self.mean = mean
        self.squared_norm = mean.squared_norm
        self.tolerance = mean.tolerance

    def with_gradient(self, x: Array) -> tuple[Array, Array]:
        values = self.spline(x[:, 0])
        slopes = self.spline(x, 1)
        if (is_outside := np.isnan(values)).any():
            values[is_outside], slopes[is_outside] = self.mean.with_gradient(x[is_outside])
        return values, slopes


class Separable(Mean):
    """The product over the axes of `1 − share + share · factor`, each in that axis's standard coordinate."""

    def __init__(self, factors: list[Mean], shift: Array, scale: Array, shares: Array | float = 1.0) -> None:
        self.factors = factors
        self.shift = shift
        self.scale = scale
        self.shares = shares
        self.squared_norm = float(np.prod(1 - shares + shares * np.array([f.squared_norm for f in factors])))
        self.tolerance = float(np.sum(shares * np.array([factor.tolerance for factor in factors])))
        # Axes with the same factor are evaluated together.
        self._axes = [
            (f, [j for j, other in enumerate(factors) if other is f]) for f in dict.fromkeys(factors)
        ]

    def with_gradient(self, x: Array) -> tuple[Array, Array]:
        z = (x - self.shift) / self.scale
        values = np.empty(z.shape)
        slopes = np.empty(z.shape)
        for factor, axes in self._axes:
            own_values, own_slopes = factor.with_gradient(z[:, axes].reshape(-1, 1))
            values[:, axes] = own_values.reshape(len(z), len(axes))
            slopes[:, axes] = own_slopes.reshape(len(z), len(axes))
        values = 1 - self.shares + self.shares * values
        others = np.ones(z.shape)
        others[:, 1:] = np.cumprod(values[:, :-1], axis=1)
        others[:, :-1] *= np.cumprod(values[:, :0:-1], axis=1)[:, ::-1]
        return others[:, 0] * values[:, 0], others * slopes * (self.shares / self.scale)
