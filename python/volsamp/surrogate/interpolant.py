"""Kernel interpolation and regression, with the error at each point."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from volsamp._base import checks, tables
from volsamp._base.frozen import Frozen
from volsamp._base.limits import require_memory
from volsamp._base.scales import binary_scale
from volsamp._base.types import Array
from volsamp.kernels.base import as_kernel, unwrapped
from volsamp.surrogate.frames import BoxFrame, Frame, PlainFrame
from volsamp.surrogate.logarithm import LogRegression
from volsamp.surrogate.regression import Regression

Model = Regression | LogRegression


def users_kernels(frame: Frame, models: Sequence[Model | None]) -> Any:
    """On the user's points: one kernel, or a tuple with one for each output."""
    kernels = tuple(
        unwrapped(frame.users_kernel(model.posterior.kernel)) if isinstance(model, Regression) else None
        for model in models
    )
    return kernels if len(kernels) > 1 and any(kernel is not kernels[0] for kernel in kernels) else kernels[0]


class Interpolant(Frozen):
    """A constant plus a combination of kernel functions, fitted to given values. `interpolate` makes one.

    Call it on an `(m, d)` array of points, or on a DataFrame, whose columns are matched by `names`.

    Attributes
    ----------
    nodes, values : arrays
    names : tuple or None
        Of the inputs, if they had any.
    kernel : Kernel, callable or tuple
        The kernel given or fitted; one for each output if several were fitted. None where it was
        fitted to the quantiles of a long-tailed law, or to logarithms.
    noise : float or (m,) array
        The standard deviation of the values about the function, as given or fitted.
    """

    def __init__(
        self, nodes: Array, values: Array, names: Any, frame: Frame, models: Sequence[Model], scales: Array
    ) -> None:
        self.nodes = nodes
        self.values = values
        self.names = names
        self._frame = frame
        self._models = models
        self._scales = scales
        self.kernel = users_kernels(frame, models)
        self.noise = (scales * [model.noise_level for model in models]).reshape(values.shape[1:])[()]

    def _converted(self, X: Any) -> Array:
        return self._frame.convert(tables.points_by_name(X, "X", self.names, self.nodes.shape[1], least=0))

    def _shaped(self, columns: list[Array]) -> Array:
        with np.errstate(over="ignore"):
            result = np.column_stack(columns) * self._scales
        if not np.isfinite(result).all():
            raise ValueError("the interpolant overflows float64: rescale the values")
        return result.reshape(len(result), *self.values.shape[1:])

    def __call__(self, X: Any) -> Array:
        points = self._converted(X)
        return self._shaped([model(points) for model in self._models])

    def std(self, X: Any) -> Array:
        """The standard deviation of the error at each point, without the noise of a new value.

        It is the posterior's, with an amplitude large enough for the errors of left-out nodes.
        """
        points = self._converted(X)
        if min(len(model.posterior.nodes) for model in self._models) < 2:
            raise ValueError("one node shows nothing of the function's variation: std needs at least two")
        return self._shaped([model.std(points) for model in self._models])

    def __repr__(self) -> str:
        return f"Interpolant({len(self.nodes)} nodes, kernel={self.kernel!r})"


def checked_noise(noise: Any) -> float | None:
    """A standard deviation, or None for one that is to be fitted."""
    if isinstance(noise, str):
        checks.option(noise, "noise, unless it is a standard deviation,", ["fit"])
        return None
    if (level := checks.number(noise, "noise")) < 0:
        raise ValueError(f"noise is a standard deviation, and cannot be negative: it is {noise}")
    return level


def interpolate(nodes: Any, values: Any, kernel: Any = None, noise: float | str = 0) -> Interpolant:
    """The kernel interpolant of `(n,)` or `(n, m)` values at `(n, d)` nodes.

    With no kernel, its smoothness, and a lengthscale and a share for each axis, are fitted to the
    values. `noise` is the values' standard deviation, or `"fit"`; the result then passes near them
    and not through them. With no noise, repeated nodes count once, with the mean of their values.
    A DataFrame's columns name the inputs, and a Series of values is matched to it by index.

    Examples
    --------
    >>> x = np.linspace(0, 3, 12)
    >>> model = vs.interpolate(x, np.sin(x))
    >>> model([np.pi / 2]).round(5)
    array([1.])
    """
    points = tables.points_by_name(nodes, "nodes").copy()
    values = checks.returned(tables.aligned(values, "values", nodes), "values", len(points)).copy()
    level = checked_noise(noise)
    work = f"interpolation at {len(points)} nodes"
    require_memory(3 * len(points) ** 2, work, "choose fewer with select_landmarks")
    columns = values.reshape(len(points), -1)
    scales = binary_scale(columns)
    frame = BoxFrame(points) if kernel is None else PlainFrame()
    kernel = None if kernel is None else as_kernel(kernel, points)
    models = [
        Regression(frame.convert(points), column / scale, kernel, level and level / scale, penalty=0.0)
        for column, scale in zip(columns.T, scales, strict=True)
    ]
    return Interpolant(points, values, tables.names_of(nodes), frame, models, scales)
