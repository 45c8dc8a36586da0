"""Criteria of the information matrix `M = FᵀF + Λ`."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from volsamp import _core
from volsamp._base import matrices
from volsamp._base.frozen import lazy
from volsamp._base.types import Array
from volsamp.design.model.aliases import aliases_in


@dataclass(frozen=True, eq=False)
class Information(ABC):
    """`prior_root` is any `R` with `RᵀR = Λ`. Scores need rows of a moderate scale."""

    prior_root: Array

    @property
    @abstractmethod
    def degree(self) -> int: ...

    @property
    @abstractmethod
    def step_cost(self) -> int: ...

    @abstractmethod
    def for_core(self, mass: float = 1.0) -> tuple[Array, Array | None]:
        """The prior for each unit of `mass`, and a trace's root."""

    @abstractmethod
    def value(self, rows: Array) -> float:
        """The criterion as users know it, computed from scratch at any scale."""

    @lazy
    def prior(self) -> Array:
        return self.prior_root.T @ self.prior_root

    def given(self, rows: Array) -> Self:
        """With some runs already made."""
        return replace(self, prior_root=np.vstack([self.prior_root, rows]))

    def transformed(self, transform: Array) -> Self:
        """For the model `F @ transform`. Scores change by a constant."""
        return replace(self, prior_root=self.prior_root @ transform)

    def root(self, rows: Array) -> Array | None:
        """A triangular root of `M`, unless that is singular."""
        root = matrices.gram_root(np.vstack([self.prior_root, rows]))
        return None if aliases_in(root) else root

    def scores_and_gradients(self, rows: Array) -> tuple[Array, Array]:
        """For a stack of model matrices, their scores and the gradients of those in `M`."""
        *stack, runs, size = rows.shape
        scores, gradients = _core.scores(self.for_core(), rows.reshape(math.prod(stack), runs, size))
        return scores.reshape(stack), gradients.reshape(*stack, size, size)

    def scores(self, rows: Array) -> Array:
        return self.scores_and_gradients(rows)[0]

    def scores_and_slopes(self, rows: Array) -> tuple[Array, Array]:
        scores, gradients = self.scores_and_gradients(rows)
        return scores, 2 * rows @ gradients


@dataclass(frozen=True, eq=False)
class Determinant(Information):
    """The score and the value are `log det M`."""

    @property
    def degree(self) -> int:
        return self.prior_root.shape[1]

    @property
    def step_cost(self) -> int:
        return 1

    def for_core(self, mass: float = 1.0) -> tuple[Array, None]:
        return self.prior / mass, None

    def value(self, rows: Array) -> float:
        root = self.root(rows)
        return -np.inf if root is None else matrices.gram_log_determinant(root)


@dataclass(frozen=True, eq=False)
class Trace(Information):
    """The value is `tr(W M⁻¹)`, with `W = RᵀR` for the `weight_root`; the score is minus its log."""

    weight_root: Array

    @property
    def degree(self) -> int:
        return 1

    @property
    def step_cost(self) -> int:
        return 2

    def for_core(self, mass: float = 1.0) -> tuple[Array, Array]:
        return self.prior / mass, self.weight_root

    def transformed(self, transform: Array) -> Self:
        weights = self.weight_root @ transform
        return replace(super().transformed(transform), weight_root=weights / (matrices.largest(weights) or 1))

    def value(self, rows: Array) -> float:
        if (root := self.root(rows)) is None:
            return np.inf
        with np.errstate(over="ignore"):
            return float(np.sum((self.weight_root @ np.linalg.inv(root)) ** 2))
