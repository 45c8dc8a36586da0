"""What a design can tell, and what its responses say."""

from volsamp.analysis.evaluation import Evaluation, evaluate_design
from volsamp.analysis.fitting import Fit, fit
from volsamp.analysis.optimum import Optimum

__all__ = ["Evaluation", "Fit", "Optimum", "evaluate_design", "fit"]
