"""What designs are judged by."""

from volsamp.design.criteria.base import Criterion
from volsamp.design.criteria.information import Determinant, Information, Trace

__all__ = ["Criterion", "Determinant", "Information", "Trace"]
