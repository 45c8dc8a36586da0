"""Kernel interpolation, with its pointwise error."""

from typing import Any

import numpy as np

from volsamp._base import checks
from volsamp._base.frozen import Frozen
from volsamp._base.limits import require_memory
from volsamp._base.rows import first_places
from volsamp._base.types import Array
from volsamp.kernels.base import as_kernel, unwrapped
from volsamp.quadrature.fit import fit_kernel
from volsamp.quadrature.result import binary_scale, centre_and_spread
from volsamp.quadrature.surrogate import Surrogate, merge_repeats


def _representative(points: Array) -> Array:
    """An order whose first rows, which the fit looks at, show both the whole range and the finest gaps."""
    shuffled = np.lexsort(points.T)[np.random.default_rng(0).permutation(len(points))]
    nearest = shuffled[
        np.argsort(np.sum((points[shuffled] - points[shuffled[0]]) ** 2, axis=1), kind="stable")
    ]
    mixed = np.column_stack([shuffled, nearest]).ravel()
    return mixed[first_places(mixed)]


class Interpolant(Frozen):
    """A constant plus a combination of kernel functions, through given values.

    Call it on an `(m, d)` array of points.

    Attributes
    ----------
    nodes, values : arrays
    kernel : Kernel, callable or tuple
        The kernel given or fitted; one for each output if several were fitted.
    """

    def __init__(self, nodes: Any, values: Any, kernel: Any = None) -> None:
        self.nodes = checks.points(nodes, "nodes").copy()
        self.values = checks.returned(values, "values", len(self.nodes)).copy()
        require_memory(
            3 * len(self.nodes) ** 2,
            f"interpolation at {len(self.nodes)} nodes",
            "choose fewer with select_landmarks",
        )
        columns = self.values.reshape(len(self.nodes), -1)
        self._scale = binary_scale(columns)
        points, columns = merge_repeats(self.nodes, columns / self._scale)
        if kernel is not None:
            self._surrogates = [Surrogate(as_kernel(kernel, points), points, columns)]
        else:
            centre, spread = centre_and_spread(points)
            order = _representative((points - centre) / spread)
            fits = [
                fit_kernel((points[order] - centre) / spread, column[order], noisy=False).kernel
                for column in columns.T
            ]
            self._surrogates = [
                Surrogate(k._with(k.lengthscale * spread), points, columns[:, [i]])
                for i, k in enumerate(fits)
            ]
        kernels = tuple(unwrapped(surrogate.kernel) for surrogate in self._surrogates)
        self.kernel: Any = kernels if len(kernels) > 1 else kernels[0]

    def _shaped(self, parts: list[Array]) -> Array:
        with np.errstate(over="ignore"):
            result = np.hstack(parts) * self._scale
        if not np.isfinite(result).all():
            raise ValueError("the interpolant overflows float64: rescale the values")
        return result.reshape(len(result), *self.values.shape[1:])

    def __call__(self, X: Any) -> Array:
        points = checks.points(X, "X", self.nodes.shape[1], least=0)
        return self._shaped([surrogate(points) for surrogate in self._surrogates])

    def std(self, X: Any) -> Array:
        """The standard deviation of the error at each point.

        It is the kernel's power function, times the amplitude that the values show.
        """
        points = checks.points(X, "X", self.nodes.shape[1], least=0)
        if len(self._surrogates[0].nodes) < 2:
            raise ValueError("one node shows nothing of the function's variation: std needs at least two")
        return self._shaped([np.outer(s.power(points), s.amplitudes) for s in self._surrogates])

    def __repr__(self) -> str:
        return f"Interpolant({len(self.nodes)} nodes, kernel={self.kernel!r})"


def interpolate(nodes: Any, values: Any, kernel: Any = None) -> Interpolant:
    """The kernel interpolant of `(n,)` or `(n, m)` values at `(n, d)` nodes.

    With no kernel, its smoothness and a lengthscale for each axis are fitted to the values.
    Repeated nodes count once, with the mean of their values.

    Examples
    --------
    >>> x = np.linspace(0, 3, 12)
    >>> model = vs.interpolate(x, np.sin(x))
    >>> model([np.pi / 2]).round(5)
    array([1.])
    """
    return Interpolant(nodes, values, kernel)
