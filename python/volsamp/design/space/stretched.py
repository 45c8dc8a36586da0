"""A continuous factor, coded so that narrow parts of its range take more room."""

import numpy as np

from volsamp._base.types import Array
from volsamp.design.space.factors import Continuous

# The two nodes of Gauss's rule on [0, 1].
_NODES = 0.5 + np.array([-0.5, 0.5]) / np.sqrt(3)


class Stretched(Continuous):
    """The values `knots` have the codes `codes`, with straight lines between, and `plain`'s codes outside.

    `landmarks` are codes at which a model jumps, and which a search must try exactly.
    """

    def __init__(self, plain: Continuous, knots: Array, codes: Array, landmarks: Array) -> None:
        super().__init__(plain.low, plain.high, plain.log)
        self.plain = plain
        self.knots = knots
        self.codes = codes
        self.landmarks = landmarks

    def _to_coded(self, x: Array, name: str) -> Array:
        is_inside = (x >= self.low) & (x <= self.high)
        return np.where(is_inside, np.interp(x, self.knots, self.codes), self.plain.encode(x, name))

    def _from_coded(self, z: Array) -> Array:
        x = np.clip(np.interp(z, self.codes, self.knots), self.low, self.high)
        is_outside = np.abs(z) > 1
        return np.where(is_outside, self.plain.decode(z), x) if is_outside.any() else x

    def _plain_codes(self, z: Array) -> Array:
        return self.plain.encode(self.decode(z), "the runs")

    def density(self, z: Array) -> Array:
        """The share of the plain range for each unit of this coding's."""
        slopes = np.diff(self._plain_codes(self.codes)) / np.diff(self.codes)
        return slopes[np.searchsorted(self.codes[1:-1], z)]

    def averaging_rule(self, size: int) -> tuple[Array, Array]:
        """Codes and weights that average over the plain range, with cells that are even in this coding."""
        edges = self._plain_codes(np.linspace(-1, 1, size // len(_NODES) + 1))
        widths = np.diff(edges)
        nodes = (edges[:-1, None] + widths[:, None] * _NODES).ravel()
        return self.encode(self.plain.decode(nodes), "the runs"), widths.repeat(len(_NODES))
