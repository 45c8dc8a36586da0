"""Every kind of model, as a function from coded runs to the model matrix."""

import re
import warnings
from typing import Any

import numpy as np

from volsamp._base import checks
from volsamp._base.frozen import Frozen
from volsamp._base.types import Array, Function
from volsamp.design.coding import Coding
from volsamp.design.factors import Categorical
from volsamp.design.named import MOST_TERMS, NAMED, named_model


def is_formula(model: Any) -> bool:
    return isinstance(model, str) and model not in NAMED


def _parsed(text: str) -> Any:
    from formulaic import Formula
    from formulaic.errors import FormulaicError

    try:
        formula = Formula(text)
    except (FormulaicError, SyntaxError) as error:
        raise ValueError(f"cannot read the formula {text!r}: {str(error).splitlines()[0]}") from None
    return getattr(formula, "rhs", formula)


def formula_factors(text: str, names: list[Any]) -> set[str]:
    """The factors that a formula uses."""
    known = set(map(str, names))
    if unknown := sorted(set(map(str, _parsed(text).required_variables)) - known):
        if text.isidentifier():
            checks.option(text, "model, unless it is a formula of the factors,", NAMED)
        raise ValueError(f"the formula uses {unknown[0]!r}, but the factors are {names}")
    right = outside = text.rpartition("~")[2]
    while (fewer := re.sub(r"\w\([^()]*\)|\{[^{}]*\}", "()", outside).replace("()", "#")) != outside:
        outside = fewer
    if (power := re.search(r"([^\W\d]\w*|`[^`]*`)\s*(?:\^|\*\*)\s*(\d+)", outside)) and "(" not in outside[
        : power.start()
    ].rpartition(")")[2]:
        raise ValueError(
            f"in a formula, {power[0]} is just {power[1]}: write I({power[1]}**{power[2]}) for the power"
        )
    # formulaic's own list leaves out the arguments of splines, and names that its functions have too.
    return known & {
        quoted or plain for quoted, plain in re.findall(r"`([^`]*)`|([^\W\d]\w*)\b(?!\s*\()", right)
    }


class _Formula(Frozen):
    """Stateful transforms, such as splines, take their state from the `reference` runs."""

    def __init__(self, text: str, coding: Coding, reference: Array) -> None:
        self.text, self.coding = text, coding
        self.spec = self._matrix(_parsed(text), reference, output="numpy", na_action="ignore").model_spec

    def _matrix(self, source: Any, z: Array, **options: Any) -> Any:
        import pandas as pd
        from formulaic.errors import DataMismatchWarning, FormulaicError

        columns: dict[str, Any] = {}
        for j, (name, factor) in enumerate(zip(self.coding.names, self.coding.factors, strict=True)):
            if isinstance(factor, Categorical):
                columns[str(name)] = pd.Categorical.from_codes(z[:, j].astype(int), pd.Index(factor.levels))
            else:
                columns[str(name)] = factor._decode(z[:, j]) if j in self.coding.mixture else z[:, j]
        try:
            with (
                np.errstate(all="ignore"),
                warnings.catch_warnings(action="error", category=DataMismatchWarning),
            ):
                return source.get_model_matrix(pd.DataFrame(columns), context={}, **options)
        except DataMismatchWarning:
            raise ValueError(
                f"the formula {self.text!r} treats a numeric factor as a category: declare it Categorical"
            ) from None
        except FormulaicError as error:
            raise ValueError(
                f"cannot evaluate the formula {self.text!r}: {str(error).splitlines()[0]}"
            ) from None

    def __call__(self, z: Array) -> Array:
        name = f"the formula {self.text!r}, which sees numeric factors coded to [-1, 1],"
        return checks.numbers(np.asarray(self._matrix(self.spec, z)), name).copy()


class _Called(Frozen):
    """A user's function, or with None the runs themselves, in the user's units."""

    def __init__(self, function: Function | None, coding: Coding, coded: bool) -> None:
        self.function, self.coding, self.coded = function, coding, coded

    def __call__(self, z: Array) -> Array:
        if not self.coding.is_numeric:
            points = self.coding.decode(z)
        else:
            points = (
                np.array(list(self.coding.columns(z).values()), float).T.copy() if self.coded else z.copy()
            )
        if self.function is None:
            return checks.numbers(points, "with model=None, the runs")
        return np.array(checks.returned(self.function(points), "model(points)", len(z)).reshape(len(z), -1))


class Model(Frozen):
    """A function of coded runs with named terms.

    Parameters
    ----------
    reference : array
        Typical coded runs, which reach each factor's ends.
    coded : bool
        False if coded runs are already in the user's units.
    """

    def __init__(self, model: Any, coding: Coding, reference: Array, coded: bool) -> None:
        function: Function
        if is_formula(model):
            function = formula = _Formula(model, coding, reference)
            terms = list(formula.spec.column_names)
        elif isinstance(model, str):
            function, terms = named_model(model, coding)
        elif model is None or callable(model):
            function = _Called(model, coding, coded)
            size = function(reference[:3]).shape[1]
            terms = list(map(str, coding.names)) if model is None else [f"column {j}" for j in range(size)]
        else:
            raise TypeError(
                f"model must be one of {', '.join(map(repr, NAMED))}, a formula, a function or None, "
                f"not {model!r}"
            )
        if not 0 < len(terms) <= MOST_TERMS:
            raise ValueError(f"model must have between 1 and {MOST_TERMS} terms, not {len(terms)}")
        self.function, self.terms = function, tuple(terms)
        if model is not None and not (isinstance(model, str) and model in NAMED):
            some = reference[:: len(reference) // 20 + 1]
            together, alone = function(some), function(some[:2])
            if (
                alone.shape[1] != together.shape[1]
                or (np.abs(together[:2] - alone) > 1e-5 * np.abs(together).max(axis=0)).any()
            ):
                raise ValueError(
                    "model must give each run the same row whatever runs come with it: "
                    "fix its centres, knots and categories beforehand"
                )

    def __len__(self) -> int:
        return len(self.terms)

    def __call__(self, z: Array) -> Array:
        """A fresh C-ordered model matrix."""
        matrix = self.function(z) if len(z) else np.empty((0, len(self)))
        if matrix.shape[1] != len(self):
            raise ValueError(
                f"model(points) returned {len(self)} columns for some points and {matrix.shape[1]} for others"
            )
        return matrix
