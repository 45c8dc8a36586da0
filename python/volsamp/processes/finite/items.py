"""Finitely many items under a kernel, whose full matrix need never exist."""

from typing import Any

import numpy as np

from volsamp import _core
from volsamp._base import matrices
from volsamp._base.frozen import Frozen, lazy, native
from volsamp._base.limits import require_memory
from volsamp._base.types import EPS, Array
from volsamp.kernels import Kernel


class Items(Frozen):
    """Rows of `points` under a kernel: a `Kernel`, None for the inner product, or a stored matrix.

    With a stored matrix, each point is an item's number. `eps` is the input's own rounding error.
    """

    def __init__(self, points: Array, kernel: Any, eps: float = EPS) -> None:
        self.points, self.kernel, self.eps = points, kernel, eps

    @classmethod
    def numbered(cls, size: int, kernel: Any, eps: float = EPS) -> "Items":
        return cls(np.arange(float(size))[:, None], kernel, eps)

    def __len__(self) -> int:
        return len(self.points)

    @native
    def handle(self) -> Any:
        return self.kernel._handle(self.points.shape[1]) if isinstance(self.kernel, Kernel) else self.kernel

    @lazy
    def diagonal(self) -> Array:
        if self.kernel is None:
            return np.einsum("ij,ij->i", self.points, self.points)
        return self.kernel.diagonal(self.points) if isinstance(self.kernel, Kernel) else np.diag(self.kernel)

    def gram(self, rows: Any = slice(None), columns: Any = slice(None)) -> Array:
        left, right = self.points[rows], self.points[columns]
        require_memory(len(left) * len(right), f"a {len(left)} × {len(right)} kernel matrix")
        return _core.gram(self.handle, left, right)

    def random_pivots(self, size: int, seed: int, first: Any = ()) -> tuple[Array, Array]:
        """Randomly pivoted Cholesky: at most `size` independent items, and their factor."""
        require_memory(4 * size * size + 3 * size * self.points.shape[1], f"a selection of {size} items")
        return _core.random_pivots(self.handle, self.points, list(first), size, seed)

    def span(self, items: Array) -> tuple[Array, Array]:
        """The independent ones among some items, and their factor."""
        order, factor = matrices.pivoted_cholesky(self.gram(items, items), max(1e-14, 4 * self.eps))
        return items[order], factor

    def explained(self, items: Array, factor: Array) -> Array:
        """`‖factor⁻¹ κ(items, x)‖²` for every item `x`."""
        return _core.explained(self.handle, (self.points[items], factor), self.points)

    def residuals(self, items: Array, factor: Array) -> Array:
        """The diagonal of the kernel matrix less its Nyström approximation."""
        residuals = self.diagonal - self.explained(items, factor)
        if residuals.min() < -max(1e-3, 1e5 * self.eps) * self.diagonal.max():
            raise ValueError("the kernel matrix is not positive semi-definite")
        return np.maximum(residuals, 0)

    def scatter(self, items: Array, factor: Array) -> Array:
        """`FᵀF` for the Nyström features `F` of all the items."""
        return _core.scatter(self.handle, (self.points[items], factor), self.points)
