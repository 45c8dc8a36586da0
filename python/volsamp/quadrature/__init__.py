"""Quadrature and interpolation."""

from volsamp.quadrature.integrate import integrate, quadrature_rule
from volsamp.quadrature.interpolate import Interpolant, interpolate
from volsamp.quadrature.known import kernel_rule
from volsamp.quadrature.result import Integral
from volsamp.quadrature.rule import QuadratureRule

__all__ = [
    "Integral",
    "Interpolant",
    "QuadratureRule",
    "integrate",
    "interpolate",
    "kernel_rule",
    "quadrature_rule",
]
