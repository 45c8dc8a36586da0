"""Quadrature and interpolation."""

from volsamp.quadrature.integrate import integrate, quadrature_rule
from volsamp.quadrature.result import Integral
from volsamp.quadrature.rule import QuadratureRule

__all__ = ["Integral", "QuadratureRule", "integrate", "quadrature_rule"]
