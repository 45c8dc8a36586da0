"""Measures: what to integrate against, and where points may fall."""

from volsamp.measures.base import Measure
from volsamp.measures.named import Density, Empirical, Gamma, Jacobi, Lebesgue, Normal, Uniform
from volsamp.measures.product import Product, as_measure

__all__ = [
    "Density",
    "Empirical",
    "Gamma",
    "Jacobi",
    "Lebesgue",
    "Measure",
    "Normal",
    "Product",
    "Uniform",
    "as_measure",
]
