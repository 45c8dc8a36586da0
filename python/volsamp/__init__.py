"""Where should I evaluate? Quadrature, subsets and optimal designs by volume sampling."""

from volsamp import kernels, theory
from volsamp._base.parallel import num_threads
from volsamp._core import VERSION as __version__
from volsamp.measures import Density, Empirical, Gamma, Jacobi, Lebesgue, Measure, Normal, Product, Uniform
from volsamp.processes import (
    OPE,
    ChainDiagnostic,
    DirichletDPP,
    FiniteDPP,
    MercerDPP,
    ProjectionDPP,
    VolumeSampling,
)
from volsamp.quadrature import (
    Integral,
    Interpolant,
    QuadratureRule,
    integrate,
    interpolate,
    kernel_rule,
    quadrature_rule,
)
from volsamp.subsets import Selection, select_columns, select_landmarks

__all__ = [
    "OPE",
    "ChainDiagnostic",
    "Density",
    "DirichletDPP",
    "Empirical",
    "FiniteDPP",
    "Gamma",
    "Integral",
    "Interpolant",
    "Jacobi",
    "Lebesgue",
    "Measure",
    "MercerDPP",
    "Normal",
    "Product",
    "ProjectionDPP",
    "QuadratureRule",
    "Selection",
    "Uniform",
    "VolumeSampling",
    "__version__",
    "integrate",
    "interpolate",
    "kernel_rule",
    "kernels",
    "num_threads",
    "quadrature_rule",
    "select_columns",
    "select_landmarks",
    "theory",
]
