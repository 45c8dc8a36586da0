"""Quadrature, and the statistics of a simulator's output."""

from volsamp.quadrature.integrate import estimate, integrate, quadrature_rule
from volsamp.quadrature.known import kernel_rule
from volsamp.quadrature.result import Integral
from volsamp.quadrature.rule import QuadratureRule
from volsamp.quadrature.statistics import Statistic

__all__ = [
    "Integral",
    "QuadratureRule",
    "Statistic",
    "estimate",
    "integrate",
    "kernel_rule",
    "quadrature_rule",
]
