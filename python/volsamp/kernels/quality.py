"""A kernel whose items differ in quality."""

from typing import Any

from volsamp import _core
from volsamp._base.types import Array
from volsamp.kernels.base import Kernel


class WithQuality(Kernel):
    """`q(x) κ(x, y) q(y)`, for points whose last coordinate is their quality `q`."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel

    def _handle(self, dim: int) -> Any:
        return (self.kernel._handle(dim - 1),)

    def _gram(self, x: Array, y: Array) -> Array:
        return _core.gram(self._handle(x.shape[1]), x, y)

    def diagonal(self, X: Any) -> Array:
        return self.kernel.diagonal(X[:, :-1]) * X[:, -1] ** 2
