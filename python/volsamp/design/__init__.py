"""Optimal experimental design."""

from volsamp.design.approximate import ApproximateDesign, approximate_design
from volsamp.design.evaluate import Evaluation, evaluate_design
from volsamp.design.exact import optimal_design
from volsamp.design.factors import Categorical, Continuous, Discrete
from volsamp.design.fit import Fit
from volsamp.design.result import Design
from volsamp.design.space import Space

__all__ = [
    "ApproximateDesign",
    "Categorical",
    "Continuous",
    "Design",
    "Discrete",
    "Evaluation",
    "Fit",
    "Space",
    "approximate_design",
    "evaluate_design",
    "optimal_design",
]
