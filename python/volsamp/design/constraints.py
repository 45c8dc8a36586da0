"""Constraints as margins, which are at least zero where a run is feasible.

Text is parsed, and never run as code.
"""

import ast
import functools
import operator
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from volsamp._base import checks
from volsamp._base.frozen import Frozen
from volsamp._base.types import EPS, Array
from volsamp.design.coding import Coding
from volsamp.design.factors import Categorical

# The margin of a condition that is simply true, with no distance to its boundary.
TRUE = 1e300

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    name: getattr(np, name) for name in ("abs", "sqrt", "exp", "log", "log10", "sin", "cos")
}
_FOLDS = {"min": np.minimum, "max": np.maximum}


class Constraint(Frozen):
    """One or more margins.

    Attributes
    ----------
    uses : set of int
        The factors that it may depend on.
    """

    uses: set[int]

    def margins(self, columns: dict[Any, Array], size: int) -> list[tuple[Array, Any]]:
        """Each margin, with how far rounding may take it below zero."""
        raise NotImplementedError


class Called(Constraint):
    """A user's function of a DataFrame, which gives margins or booleans."""

    def __init__(self, function: Callable[[Any], Any], coding: Coding) -> None:
        self.function, self.uses = function, set(range(len(coding)))

    def margins(self, columns: dict[Any, Array], size: int) -> list[tuple[Array, Any]]:
        import pandas as pd

        values = np.asarray(self.function(pd.DataFrame(columns).infer_objects()))
        values = np.where(values, TRUE, -TRUE) if values.dtype == bool else values
        return [
            (column, 0.0)
            for column in checks.returned(values, f"constraint {self}", size).reshape(size, -1).T
        ]

    def __repr__(self) -> str:
        return getattr(self.function, "__name__", None) or repr(self.function)


class Mixture(Constraint):
    """Components that sum to one."""

    def __init__(self, coding: Coding) -> None:
        self.names, self.uses = [coding.names[j] for j in coding.mixture], set(coding.mixture)

    def margins(self, columns: dict[Any, Array], size: int) -> list[tuple[Array, Any]]:
        excess = functools.reduce(np.add, (columns[name] for name in self.names)) - 1.0
        return [(excess, 2e-13), (-excess, 2e-13)]

    def __repr__(self) -> str:
        return " + ".join(map(str, self.names)) + " == 1"


class Written(Constraint):
    """Comparisons of arithmetic on factors, joined by `and` and `or`."""

    def __init__(self, text: str, coding: Coding) -> None:
        self.text, self.coding, self.uses = text, coding, set()
        self._names = {str(name).casefold(): name for name in coding.names} | {
            str(name): name for name in coding.names
        }

        def respell(match: re.Match[str]) -> str:
            if match[1] is None:
                return {"^": "**", "=": "==", "≤": "<=", "≥": ">="}.get(match[0], match[0])
            self._names[alias := f"_quoted_{len(self._names)}"] = self._named(match[1])
            return f" {alias} "

        try:
            self._tree = ast.parse(
                re.sub(r"`([^`]*)`|'[^']*'|\"[^\"]*\"|[<>=!]=|[\^=≤≥]", respell, text).strip(), mode="eval"
            ).body
            self.margins(coding.columns(coding.from_unit(np.full((1, len(coding)), 0.5))), 1)
        except (SyntaxError, RecursionError):
            raise self._error(
                "write it like 'a + 2*b <= 10', with `backticks` around names that hold spaces"
            ) from None

    def _error(self, cause: str) -> ValueError:
        return ValueError(f"cannot read the constraint {self.text!r}: {cause}")

    def margins(self, columns: dict[Any, Array], size: int) -> list[tuple[Array, Any]]:
        with np.errstate(all="ignore"):
            found = self._condition(self._tree, columns)
        return [
            (np.broadcast_to(np.fmin(np.fmax(m, -TRUE), TRUE), size), np.fmin(slack, 1e290))
            for m, slack in found
        ]

    def _condition(self, node: ast.expr, columns: dict[Any, Array]) -> list[tuple[Array, Any]]:
        match node:
            case ast.BoolOp(ast.And(), parts):
                return [margin for part in parts for margin in self._condition(part, columns)]
            case ast.BoolOp(ast.Or(), parts):
                each = (
                    functools.reduce(np.minimum, [m + slack for m, slack in self._condition(p, columns)])
                    for p in parts
                )
                return [(functools.reduce(np.fmax, each), 0.0)]
            case ast.Compare(first, signs, others):
                steps = zip([first, *others], signs, others, strict=False)
                return [margin for step in steps for margin in self._comparison(*step, columns)]
        raise self._error("it needs a comparison such as <=, >= or ==; join several with 'and' or 'or'")

    def _comparison(
        self, left: ast.expr, sign: ast.cmpop, right: ast.expr, columns: dict[Any, Array]
    ) -> list[tuple[Array, Any]]:
        for own, other in (left, right), (right, left):
            if isinstance(own, ast.Name) and isinstance(factor := self._factor(own.id), Categorical):
                label = other.value if isinstance(other, ast.Constant) else ast.unparse(other)
                levels = [level for level in factor.levels if level == label or str(level) == str(label)]
                levels = levels or [
                    level for level in factor.levels if str(level).casefold() == str(label).casefold()
                ]
                if not isinstance(sign, ast.Eq | ast.NotEq) or not levels:
                    raise self._error(
                        f"a category can only be == or != one of its levels {list(factor.levels)}"
                    )
                return [
                    (
                        np.where(
                            (columns[self._named(own.id)] == levels[0]) == isinstance(sign, ast.Eq),
                            TRUE,
                            -TRUE,
                        ),
                        0.0,
                    )
                ]
        a, b = self._number(left, columns), self._number(right, columns)
        rounding = 4 * EPS * (np.abs(a) + np.abs(b))
        match sign:
            case ast.LtE() | ast.GtE():
                return [(a - b if isinstance(sign, ast.GtE) else b - a, rounding)]
            case ast.Lt() | ast.Gt():
                return [((a - b if isinstance(sign, ast.Gt) else b - a) - rounding - 1e-300, 0.0)]
            case ast.Eq():
                slack = 100 * (rounding + EPS * self._size(left, columns) + EPS * self._size(right, columns))
                return [(a - b, slack), (b - a, slack)]
            case ast.NotEq():
                return [(np.where(np.abs(a - b) > rounding, TRUE, -TRUE), 0.0)]
        raise self._error("compare with <, <=, ==, !=, >= or >")

    def _size(self, node: ast.expr, columns: dict[Any, Array]) -> Any:
        """The size of the terms of a sum, which may cancel."""
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
            return self._size(node.left, columns) + self._size(node.right, columns)
        return np.abs(self._number(node, columns))

    def _named(self, spelling: str) -> Any:
        """A factor's name, whose letter case counts only if two factors differ in nothing else."""
        return self._names.get(spelling, self._names.get(spelling.casefold(), spelling))

    def _factor(self, spelling: str) -> Any:
        if (name := self._named(spelling)) not in self.coding.names:
            return None
        self.uses.add(self.coding.names.index(name))
        return self.coding.factors[self.coding.names.index(name)]

    def _number(self, node: ast.expr, columns: dict[Any, Array]) -> Any:
        match node:
            case ast.Constant(int() | float() as value) if abs(value) < TRUE:
                return float(value)
            case ast.Name(spelling):
                if (factor := self._factor(spelling)) is None or isinstance(factor, Categorical):
                    raise self._error(
                        f"{self._named(spelling)!r} is not a numeric factor; "
                        f"the factors are {self.coding.names}"
                    )
                return np.asarray(columns[self._named(spelling)], float)
            case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
                return _OPERATORS[type(sign)](self._number(left, columns), self._number(right, columns))
            case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
                return _OPERATORS[type(sign)](self._number(operand, columns))
            case ast.Call(ast.Name(name), [argument], []) if name in _FUNCTIONS:
                return _FUNCTIONS[name](self._number(argument, columns))
            case ast.Call(ast.Name(name), [_, _, *_] as arguments, []) if name in _FOLDS:
                return functools.reduce(
                    _FOLDS[name], (self._number(argument, columns) for argument in arguments)
                )
        raise self._error(
            f"only numbers, factors, + - * / ** and {', '.join([*_FUNCTIONS, *_FOLDS])} are allowed"
        )

    def __repr__(self) -> str:
        return repr(self.text)


def as_constraints(given: Any, coding: Coding) -> list[Constraint]:
    """The constraints behind an argument, after the mixture's own."""
    constraints: list[Constraint] = [Mixture(coding)] if coding.mixture else []
    for one in [] if given is None else given if isinstance(given, list | tuple) else [given]:
        if not isinstance(one, str) and not callable(one):
            raise TypeError(
                f"each constraint must be a text such as 'a + b <= 1', or a function, not {one!r}"
            )
        constraints.append(Written(one, coding) if isinstance(one, str) else Called(one, coding))
    return constraints


def margins(constraints: list[Constraint], columns: dict[Any, Array], size: int) -> Array:
    """Every margin, as a column."""
    return np.array([margin for one in constraints for margin, _ in one.margins(columns, size)]).T


def satisfied(constraints: list[Constraint], columns: dict[Any, Array], size: int) -> Array:
    """Whether each run meets all of one or more constraints."""
    met = [margin >= -slack for one in constraints for margin, slack in one.margins(columns, size)]
    return np.asarray(np.all(met, axis=0))
