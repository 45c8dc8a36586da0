"""What a design can tell, and what its responses say."""

from volsamp.analysis.evaluation import Evaluation, evaluate_design
from volsamp.analysis.fit import Fit

__all__ = ["Evaluation", "Fit", "evaluate_design"]
