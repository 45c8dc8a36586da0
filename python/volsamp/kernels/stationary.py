"""The base of kernels that depend on the difference of two points."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np

from volsamp import _core
from volsamp._base import checks
from volsamp._base.frozen import brief
from volsamp._base.types import TINY, Array
from volsamp.kernels.base import Kernel


class Stationary(Kernel):
    """A kernel of `x − y`, which the Rust core evaluates for the usual parameters."""

    @abstractmethod
    def _compiled(self, dim: int) -> _core.Stationary | None:
        """The core's version, if it has one."""

    def _in_python(self, x: Array, y: Array) -> Array:
        """The kernel matrix, for the parameters that `_compiled` leaves."""
        raise NotImplementedError

    def _handle(self, dim: int) -> Any:
        return self._compiled(dim) or self

    def _gram(self, x: Array, y: Array) -> Array:
        compiled = self._compiled(x.shape[1])
        if compiled is None:
            # In blocks, so that Ctrl-C gets through and the temporaries stay small.
            blocks = np.array_split(x, min(len(x) * len(y) // 2**17, len(x) - 1) + 1) if len(x) else [x]
            return np.vstack([self._in_python(block, y) for block in blocks])
        return _core.gram(compiled, x, y)

    def diagonal(self, X: Any) -> Array:
        points = checks.points(X, "X", least=0)
        origin = np.zeros((1, points.shape[1]))
        return np.full(len(points), self._gram(origin, origin)[0, 0])

    def _gradient(self, x: Array, y: Array, weights: Array) -> Array:
        compiled = self._compiled(x.shape[1])
        if compiled is None:
            return super()._gradient(x, y, weights)
        return compiled.gradient(y, x, weights)

    def _key(self) -> tuple[Any, ...]:
        return type(self), *(tuple(np.ravel(value)) for _, value in sorted(self.__dict__.items()))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stationary) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())


class Scaled(Stationary):
    """A stationary kernel with one lengthscale, or one for each axis."""

    def __init__(self, lengthscale: Any = 1.0) -> None:
        lengths = checks.vector(lengthscale, "lengthscale", 0)
        if lengths.min() < 100 * TINY:
            raise ValueError("lengthscale is too small for float64: rescale the points")
        self.lengthscale: Any = lengths if len(lengths) > 1 else float(lengths[0])

    def _lengths(self, dim: int) -> Array:
        if np.size(self.lengthscale) not in (1, dim):
            raise ValueError(
                f"the kernel has {np.size(self.lengthscale)} lengthscales, but the points have {dim} axes"
            )
        return np.full(dim, self.lengthscale)

    def _with(self, lengthscale: Any) -> Self:
        """The same family with other lengthscales."""
        return type(self)(lengthscale)

    def _factors(self, dim: int) -> list[Kernel] | None:
        return [self._with(length) for length in self._lengths(dim)]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({brief(self.lengthscale)})"
