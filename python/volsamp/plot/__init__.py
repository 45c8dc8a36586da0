"""Pictures, with matplotlib. Each function draws on `ax`, or on new axes, and returns them."""

from volsamp.plot.designs import design, fraction_of_design_space, prediction_variance, sensitivity
from volsamp.plot.nodes import convergence, points
from volsamp.plot.outputs import distribution, sobol_indices

__all__ = [
    "convergence",
    "design",
    "distribution",
    "fraction_of_design_space",
    "points",
    "prediction_variance",
    "sensitivity",
    "sobol_indices",
]
