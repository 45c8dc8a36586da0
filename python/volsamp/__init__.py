"""Where should I evaluate? Quadrature, subsets and optimal designs by volume sampling."""

from volsamp import theory
from volsamp._base.parallel import num_threads
from volsamp._core import VERSION as __version__
from volsamp.measures import Density, Empirical, Gamma, Jacobi, Lebesgue, Measure, Normal, Product, Uniform
from volsamp.processes import OPE, DirichletDPP, ProjectionDPP
from volsamp.quadrature import Integral, QuadratureRule, integrate, quadrature_rule
