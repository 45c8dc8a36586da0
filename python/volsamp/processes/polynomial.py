"""The projection DPP on products of each axis's orthonormal polynomials."""

import functools

from volsamp import _core
from volsamp._base.types import Array
from volsamp.measures import Measure, panels
from volsamp.measures.line import Line
from volsamp.measures.polynomials import resolve
from volsamp.processes.continuous import TensorProcess
from volsamp.processes.indices import segments


@functools.lru_cache(maxsize=32)
def polynomial_axis(line: Line, cuts: tuple[int, ...]) -> _core.Axis:
    """A line's polynomials, with the law of each segment's mean square."""
    polynomials, fine, masses = resolve(line, list(cuts))
    return polynomials.axis(list(cuts), fine.edges, panels.series(masses))


class PolynomialProcess(TensorProcess):
    """Polynomials with the given degrees, on a measure with independent coordinates."""

    def __init__(self, measure: Measure, degrees: Array) -> None:
        assert measure.axes is not None
        self.measure, self.degrees, self.n, self._lines = measure, degrees, len(degrees), measure.axes.lines
        self._classical = self._lines[0].classical if measure.dim == 1 else None
        if self._classical is None:
            _ = self._tensor  # A measure without the moments is refused here, not at first use.

    def _build(self) -> _core.Tensor:
        cuts = map(tuple, segments(self.degrees))
        return _core.Tensor(list(map(polynomial_axis, self._lines, cuts)), self.degrees)

    def _draw(self, seeds: Array) -> Array:
        if self._classical is None:
            return super()._draw(seeds)
        return self._to_user(_core.sample_classical(self._classical, self.n, seeds)[..., None])
