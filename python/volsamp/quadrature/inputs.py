"""A measure as the fitted kernels see it."""

from typing import Any

import numpy as np

from volsamp._base import checks
from volsamp._base.frozen import Frozen, lazy
from volsamp._base.types import Array, Function
from volsamp.kernels.stationary import Scaled
from volsamp.measures import Measure, cubature
from volsamp.quadrature.sequence import atoms_of
from volsamp.rkhs.elements import Atoms, Mean
from volsamp.rkhs.mean import mean_element, weighted_rule
from volsamp.surrogate.frames import AxesFrame, BoxFrame

# The points that show the bulk of a measure with no independent axes.
_BULK = np.linspace(1e-3, 0.999, 999)
# A smaller error of cubature shows that `g` is smooth.
_SMOOTH = 1e-10


class Inputs(Frozen):
    """A measure and a weight function `g`, with the frame in which kernels are fitted.

    Attributes
    ----------
    placed_on : Measure
        Where nodes are placed: the measure's image in the frame, if it has one, or else itself.
    """

    def __init__(self, measure: Measure, g: Function | None = None) -> None:
        self.measure = measure
        self.g = g
        self.frame: AxesFrame | BoxFrame
        if measure.axes is None:
            self.frame = BoxFrame(measure._from_unit(_BULK[:, None].repeat(measure.dim, 1)))
            self.placed_on = measure
        else:
            self.frame = AxesFrame(measure)
            self.placed_on = self.frame.image

    def placing_kernel(self, kernel: Scaled) -> Any:
        """A kernel of the frame, for points of `placed_on`."""
        return kernel if isinstance(self.frame, AxesFrame) else self.frame.users_kernel(kernel)

    def to_placed(self, points: Array) -> Array:
        return self.frame.convert(points) if isinstance(self.frame, AxesFrame) else points

    def from_placed(self, points: Array) -> Array:
        return self.frame.to_user(points) if isinstance(self.frame, AxesFrame) else points

    def from_unit(self, units: Array) -> Array:
        """Points of the frame that follow the measure, from points of the unit cube."""
        points = self.placed_on._from_unit(units)
        return points if isinstance(self.frame, AxesFrame) else self.frame.convert(points)

    @lazy
    def atoms(self) -> cubature.Rule | None:
        return atoms_of(self.measure)

    @lazy
    def _weighted(self) -> tuple[cubature.Rule, float]:
        return weighted_rule(self.measure, self.g)

    @property
    def absolute_mass(self) -> float:
        """The integral of `|g|`."""
        return self.measure.mass * (1.0 if self.g is None else float(np.abs(self._weighted[0][1]).sum()))

    @lazy
    def _rule(self) -> tuple[cubature.Rule, float] | None:
        """Points of the frame that stand for `g dμ`, with their error, unless `mean_element` does better."""
        if self.measure.axes is not None and self.g is None:
            return None
        (points, weights), slack = self._weighted
        if self.measure.axes is not None and slack <= _SMOOTH * np.abs(weights).sum():
            return None
        return (self.frame.convert(points), weights), slack

    def placed_g(self, points: Array) -> Array:
        return checks.g_values(self.g, self.from_placed(points))

    def mean(self, kernel: Any, n: int) -> Mean:
        """The mean element of the normalised measure, for a kernel of the frame and `n` nodes."""
        if self._rule is not None:
            return Atoms(kernel, *self._rule[0], slack=self._rule[1])
        return mean_element(kernel, self.placed_on, None if self.g is None else self.placed_g, n)
