"""Kernels. Any function `kernel(X, Y)` that returns a Gram matrix serves as one too."""

from volsamp.kernels.anova import Anova
from volsamp.kernels.base import Kernel
from volsamp.kernels.gaussian import Gaussian
from volsamp.kernels.matern import Matern, ProductMatern
from volsamp.kernels.sobolev import Sobolev

__all__ = ["Anova", "Gaussian", "Kernel", "Matern", "ProductMatern", "Sobolev"]
