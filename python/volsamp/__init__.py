"""Where should I evaluate? Quadrature, subsets and optimal designs by volume sampling."""

from volsamp import kernels, theory
from volsamp._base.parallel import num_threads
from volsamp._core import VERSION as __version__
from volsamp.design import (
    ApproximateDesign,
    Categorical,
    Continuous,
    Design,
    Discrete,
    Evaluation,
    Fit,
    Space,
    approximate_design,
    evaluate_design,
    optimal_design,
)
from volsamp.measures import Density, Empirical, Gamma, Jacobi, Lebesgue, Measure, Normal, Product, Uniform
from volsamp.processes import (
    OPE,
    ChainDiagnostic,
    DirichletDPP,
    FiniteDPP,
    MercerDPP,
    ProjectionDPP,
    ProportionalVolumeSampling,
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
    "ApproximateDesign",
    "Categorical",
    "ChainDiagnostic",
    "Continuous",
    "Density",
    "Design",
    "DirichletDPP",
    "Discrete",
    "Empirical",
    "Evaluation",
    "FiniteDPP",
    "Fit",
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
    "ProportionalVolumeSampling",
    "QuadratureRule",
    "Selection",
    "Space",
    "Uniform",
    "VolumeSampling",
    "__version__",
    "approximate_design",
    "evaluate_design",
    "integrate",
    "interpolate",
    "kernel_rule",
    "kernels",
    "num_threads",
    "optimal_design",
    "quadrature_rule",
    "select_columns",
    "select_landmarks",
    "theory",
]
