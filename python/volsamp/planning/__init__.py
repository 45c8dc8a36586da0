"""The calls that plan an experiment, and their results."""

from volsamp.planning.approximate import ApproximateDesign, approximate_design
from volsamp.planning.exact import optimal_design
from volsamp.planning.result import Design

__all__ = ["ApproximateDesign", "Design", "approximate_design", "optimal_design"]
