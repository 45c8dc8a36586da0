"""The runs that may be made: factors, their coding, constraints, regions and candidate lists."""

from volsamp.design.space.factors import Categorical, Continuous, Discrete
from volsamp.design.space.space import Space

__all__ = ["Categorical", "Continuous", "Discrete", "Space"]
