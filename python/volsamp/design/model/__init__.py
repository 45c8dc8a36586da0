"""Every kind of model, as a function from coded runs to the model matrix."""

from typing import Any

from volsamp.design.model.base import Model
from volsamp.design.model.formulas import FormulaModel, factors_in, variables_in
from volsamp.design.model.functions import FunctionModel
from volsamp.design.model.named import NAMED, NamedModel
from volsamp.design.model.responses import GLM, GLMModel, Nonlinear, NonlinearModel
from volsamp.design.space.domain import Domain

__all__ = ["NAMED", "Model", "as_model", "factors_in", "is_formula", "variables_in"]


def is_formula(model: Any) -> bool:
    return isinstance(model, str) and model not in NAMED


def as_model(model: Any, domain: Domain) -> Model:
    """The model behind an argument."""
    if isinstance(model, GLM):
        return GLMModel(model, as_model(model.model, domain))
    if isinstance(model, Nonlinear):
        return NonlinearModel(model, domain)
    if is_formula(model):
        return FormulaModel(model, domain)
    if isinstance(model, str):
        return NamedModel(model, domain.coding)
    if model is None or callable(model):
        return FunctionModel(model, domain)
    names = ", ".join(map(repr, NAMED))
    raise TypeError(
        f"model must be one of {names}, a formula, a function, a GLM, a Nonlinear or None, not {model!r}"
    )
