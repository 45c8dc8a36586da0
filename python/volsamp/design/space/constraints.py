"""Constraints as margins, which are at least zero where a run is feasible."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from volsamp._base import checks
from volsamp._base.frozen import Frozen
from volsamp._base.types import Array
from volsamp.design.space.coding import Coding, Columns, frame_of

# The margin of a condition that is simply true, with no distance to its boundary.
TRUE = 1e300
# How far rounding may take a mixture's sum from its total, relatively.
_SUM_ROUNDING = 2e-13


class Margin(NamedTuple):
    """A value for each run, and how far rounding may take it below zero."""

    values: Array
    slack: Any = 0.0


def margin_of(truths: Array) -> Margin:
    return Margin(np.where(truths, TRUE, -TRUE))


class Constraint(Frozen, ABC):
    """One or more margins.

    Attributes
    ----------
    uses : set of int
        The factors that it may depend on.
    """

    uses: set[int]
    # Whether it has a meaning between the levels of a discrete factor.
    interpolates = True

    @abstractmethod
    def margins(self, columns: Columns, size: int) -> list[Margin]:
        """For `size` runs in the user's units."""


class FunctionConstraint(Constraint):
    """A user's function of a DataFrame, which gives margins or booleans."""

    interpolates = False

    def __init__(self, function: Callable[[Any], Any], coding: Coding) -> None:
        self.function = function
        self.uses = set(range(len(coding)))

    def margins(self, columns: Columns, size: int) -> list[Margin]:
        values = np.asarray(self.function(frame_of(columns)))
        if values.dtype == bool:
            values = margin_of(values).values
        values = checks.returned(values, f"constraint {self}", size)
        return [Margin(column) for column in values.reshape(size, -1).T]

    def __repr__(self) -> str:
        return getattr(self.function, "__name__", None) or repr(self.function)


class MixtureConstraint(Constraint):
    """Components that sum to their total."""

    def __init__(self, coding: Coding) -> None:
        self.names = [coding.names[j] for j in coding.mixture]
        self.total = coding.total
        self.uses = set(coding.mixture)

    def margins(self, columns: Columns, size: int) -> list[Margin]:
        excess = functools.reduce(np.add, (columns[name] for name in self.names)) - self.total
        slack = _SUM_ROUNDING * self.total
        return [Margin(excess, slack), Margin(-excess, slack)]

    def __repr__(self) -> str:
        return " + ".join(map(str, self.names)) + f" == {self.total:g}"


def margins(constraints: list[Constraint], columns: Columns, size: int) -> Array:
    """Every margin, as a column."""
    return np.array([margin.values for one in constraints for margin in one.margins(columns, size)]).T


def satisfied(constraints: list[Constraint], columns: Columns, size: int) -> Array:
    """Whether each run meets all the constraints."""
    met = np.ones(size, bool)
    for constraint in constraints if size else ():
        for margin in constraint.margins(columns, size):
            met &= margin.values >= -margin.slack
    return met
