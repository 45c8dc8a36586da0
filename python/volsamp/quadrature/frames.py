"""Coordinates in which a kernel is fitted to an integrand."""

from typing import Any

import numpy as np

from volsamp._base import checks
from volsamp._base.frozen import Frozen, lazy
from volsamp._base.types import Array, Function
from volsamp.kernels.stationary import Scaled
from volsamp.measures import Measure, cubature
from volsamp.measures.base import Axes
from volsamp.measures.classical import NORMAL, UNIFORM
from volsamp.measures.general import AtomLine
from volsamp.quadrature.result import centre_and_spread
from volsamp.rkhs.elements import Atoms, Mean
from volsamp.rkhs.mean import mean_element, weighted_rule


class _OnAxes(Measure):
    def __init__(self, axes: Axes) -> None:
        self._set_axes(axes)


class Standard(Frozen):
    """Each independent axis has its bulk in about `[−1, 1]`."""

    def __init__(self, measure: Measure, g: Function | None) -> None:
        self.measure, self.g = measure, g
        if measure.axes is None:
            bulk = measure._from_unit(np.linspace(1e-3, 0.999, 999)[:, None].repeat(measure.dim, 1))
        else:
            bulk = np.column_stack(
                [line.quantile(np.linspace(0.02, 0.98, 49)) for line in measure.axes.lines]
            )
        self.centre, self.spread = centre_and_spread(bulk)

    def convert(self, points: Array) -> Array:
        axes = self.measure.axes
        return ((points if axes is None else axes.to_standard(points)) - self.centre) / self.spread

    def users_kernel(self, kernel: Scaled) -> Any:
        axes = self.measure.axes
        return kernel._with(kernel.lengthscale * self.spread * (1 if axes is None else axes.scale))

    @lazy
    def _rule(self) -> tuple[cubature.Rule, float] | None:
        """Points that stand for `g dμ`, with their error, unless `mean_element` does better."""
        if self.measure.axes is not None and self.g is None:
            return None
        (points, weights), slack = weighted_rule(self.measure, self.g)
        smooth = self.measure.axes is not None and slack <= 1e-10 * np.abs(weights).sum()
        return None if smooth else ((self.convert(points), weights), slack)

    def _g(self, points: Array) -> Array:
        return checks.g_values(self.g, self.measure._from_standard(points * self.spread + self.centre))

    def mean(self, kernel: Scaled, n: int) -> Mean:
        """The mean element of the normalised measure, for a kernel in these coordinates."""
        if self._rule is not None:
            return Atoms(kernel, *self._rule[0], slack=self._rule[1])
        assert self.measure.axes is not None
        measure = _OnAxes(Axes(self.measure.axes.lines, -self.centre / self.spread, 1 / self.spread))
        return mean_element(kernel, measure, None if self.g is None else self._g, n)


class Quantiles(Frozen):
    """Each axis with a long tail is carried to a normal law, or to a uniform one if it is bounded.

    A law that spans decades suits no single lengthscale in its own units.
    """

    def __init__(self, standard: Standard, long: list[int]) -> None:
        assert standard.measure.axes is not None
        self.standard, self.long, self.lines = standard, long, standard.measure.axes.lines
        lines, shift, scale = list(self.lines), -standard.centre / standard.spread, 1 / standard.spread
        for j in long:
            bounded = np.isfinite(lines[j].high - lines[j].low)
            lines[j], shift[j], scale[j] = (UNIFORM, 0, 1) if bounded else (NORMAL, 0, 0.5)
        self.image = _OnAxes(Axes(tuple(lines), shift, scale))

    @classmethod
    def where_useful(cls, standard: Standard) -> "Quantiles | None":
        axes, long = standard.measure.axes, []
        for j, line in enumerate(axes.lines if axes is not None and standard.g is None else ()):
            low, first, third, high = line.quantile(np.array([0.001, 0.25, 0.75, 0.999]))
            if not isinstance(line, AtomLine) and high - low > 5.5 * (third - first):
                long.append(j)
        return cls(standard, long) if long else None

    def convert(self, points: Array) -> Array:
        from scipy.special import erf, ndtr

        result = self.standard.convert(points)
        for j in self.long:
            wanted, t = (
                result[:, j] * self.standard.spread[j] + self.standard.centre[j],
                np.zeros(len(points)),
            )
            for step in 4 * 0.5 ** np.arange(44):
                t += np.where(self.lines[j].quantile(ndtr(t)) < wanted, step, -step)
            result[:, j] = erf(t / np.sqrt(2)) if np.isfinite(self.image.bounds[0, j]) else t / 2
        return result

    def users_kernel(self, kernel: Scaled) -> None:
        """There is no such kernel in the user's coordinates."""

    def mean(self, kernel: Scaled, n: int) -> Mean:
        return mean_element(kernel, self.image, None, n)
