"""The criteria. Each is `log det M`, or `tr(W M⁻¹)` for its own `W`, with `M = FᵀF + Λ`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from volsamp._base import matrices
from volsamp._base.types import TINY, Array


class HasMoments(Protocol):
    @property
    def size(self) -> int: ...

    @property
    def moments_root(self) -> Array: ...


# For each name, a matrix `R` with `W = RᵀR`, or None for the determinant.
CRITERIA: dict[str, Callable[[HasMoments], Array | None]] = {
    "D": lambda setting: None,
    "A": lambda setting: np.eye(setting.size),
    "I": lambda setting: setting.moments_root,
}


@dataclass(frozen=True, eq=False)
class Criterion:
    """A criterion with its prior, as roots. Its *score* is `log det M` or `−log tr(W M⁻¹)`."""

    prior_root: Array
    trace_root: Array | None

    @property
    def degree(self) -> int:
        """A score divided by this is the log of an efficiency."""
        return self.prior_root.shape[1] if self.trace_root is None else 1

    def given(self, rows: Array) -> "Criterion":
        """With some runs already made."""
        return Criterion(np.vstack([self.prior_root, rows]), self.trace_root)

    def transformed(self, transform: Array) -> "Criterion":
        """For the model `F @ transform`. Scores change by a constant."""
        trace = None if self.trace_root is None else self.trace_root @ transform
        return Criterion(
            self.prior_root @ transform, None if trace is None else trace / (matrices.largest(trace) or 1)
        )

    def for_core(self, mass: float = 1.0) -> tuple[Array, Array | None]:
        return (
            self.prior_root.T @ self.prior_root / mass,
            self.trace_root,
        )

    def root(self, rows: Array) -> Array | None:
        """A triangular root of `M`, unless that is singular."""
        root = matrices.gram_root(np.vstack([self.prior_root, rows]))
        return root if not dependent(root) else None

    def value(self, rows: Array) -> float:
        """The criterion as users know it, computed from scratch at any scale."""
        if (root := self.root(rows)) is None:
            return -np.inf if self.trace_root is None else np.inf
        if self.trace_root is None:
            return matrices.gram_log_determinant(root)
        with np.errstate(over="ignore"):
            return float(np.sum((self.trace_root @ np.linalg.inv(root)) ** 2))

    def scores(self, rows: Array) -> tuple[Array, Array]:
        """For a stack of well-scaled model matrices, their scores and the gradients of those in `M`."""
        information = rows.mT @ rows + self.prior_root.T @ self.prior_root
        signs, logs = np.linalg.slogdet(information)
        sound = (signs > 0) & (logs > -1e4)
        inverses = np.linalg.inv(np.where(sound[..., None, None], information, np.eye(rows.shape[-1])))
        sound &= np.abs(inverses).max(axis=(-1, -2)) * np.abs(information).max(axis=(-1, -2)) < 1e13
        if self.trace_root is None:
            return np.where(sound, logs, -np.inf), inverses
        half = self.trace_root @ inverses
        traces = np.abs(np.sum(half * self.trace_root, axis=(-1, -2))) + TINY
        return np.where(sound, -np.log(traces), -np.inf), half.mT @ half / traces[..., None, None]


def dependent(root: Array) -> dict[int, list[int]]:
    """Each column that is a combination of earlier ones, with those that it needs."""
    columns, found = root / matrices.column_norms(root), dict[int, list[int]]()
    if len(root) == root.shape[1] and np.abs(np.diag(columns)).min() > 1e-6:
        return found
    basis, triangle, kept = np.zeros_like(columns), np.zeros((columns.shape[1],) * 2), list[int]()
    for j, column in enumerate(columns.T):
        known, rank = basis[:, : len(kept)], len(kept)
        along = column @ known
        rest = column - known @ along
        rest -= known @ (rest @ known)
        if (length := np.linalg.norm(rest)) > 1e-11:
            # The inverse of the triangular factor grows by a column.
            basis[:, rank], triangle[:rank, rank], triangle[rank, rank] = (
                rest / length,
                -triangle[:rank, :rank] @ along / length,
                1 / length,
            )
            kept.append(j)
        else:
            found[j] = [
                k for k, share in zip(kept, triangle[:rank, :rank] @ along, strict=True) if abs(share) > 1e-7
            ]
    return found
