"""Matérn kernels."""

import math
from typing import Any, Self

import numpy as np

from volsamp import _core
from volsamp._base import checks
from volsamp._base.frozen import brief
from volsamp._base.types import Array
from volsamp.kernels.base import Kernel
from volsamp.kernels.stationary import Scaled

_SMOOTHEST = 20


class _MaternFamily(Scaled):
    _profile: str

    def __init__(self, nu: float = 2.5, lengthscale: Any = 1.0) -> None:
        super().__init__(lengthscale)
        self.nu = checks.number(nu, "nu", 0)
        if self.nu > _SMOOTHEST:
            raise ValueError(f"nu must be at most {_SMOOTHEST}, not {nu}: beyond that, use Gaussian")

    def _with(self, lengthscale: Any) -> Self:
        return type(self)(self.nu, lengthscale)

    def _rates(self, dim: int) -> Array:
        return np.sqrt(2 * self.nu) / self._lengths(dim)

    def _polynomial(self) -> list[float] | None:
        """For a half-integer `nu`, the `p` with which the kernel is `p(r) exp(−r)`."""
        if self.nu % 1 != 0.5:
            return None
        degree = int(self.nu)
        return [2**k * math.comb(degree, k) / math.perm(2 * degree, k) for k in range(degree + 1)]

    def _compiled(self, dim: int) -> _core.Stationary | None:
        rates, polynomial = self._rates(dim), self._polynomial()
        return _core.Stationary(self._profile, rates.tolist(), polynomial) if polynomial else None

    def _by_bessel(self, x: Array, y: Array, rates: Array) -> Array:
        from scipy.spatial.distance import cdist
        from scipy.special import gammaln, kve

        r = np.minimum(cdist((x - y[:1].sum(axis=0)) * rates, (y - y[:1].sum(axis=0)) * rates), 1e3)
        with np.errstate(all="ignore"):
            values = kve(self.nu, r) * np.exp(self.nu * np.log(r / 2) - r + np.log(2) - gammaln(self.nu))
        return np.where(np.isfinite(values) & (values > 0) | (r > 1), np.minimum(values, 1), 1)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.nu:g}, {brief(self.lengthscale)})"


class Matern(_MaternFamily):
    """The isotropic Matérn kernel of smoothness `nu`, in `√(2ν) ‖x − y‖/ℓ`.

    Half-integers such as 0.5, 1.5 and 2.5 are fast; other values go through Bessel functions.
    """

    _profile = "matern"

    def _in_python(self, x: Array, y: Array) -> Array:
        return self._by_bessel(x, y, self._rates(x.shape[1]))

    def _factors(self, dim: int) -> list[Kernel] | None:
        return [ProductMatern(self.nu, self.lengthscale)] if dim == 1 else None


class ProductMatern(_MaternFamily):
    """The product over the axes of one-dimensional Matérn kernels."""

    _profile = "product-matern"

    def _in_python(self, x: Array, y: Array) -> Array:
        values = np.ones((len(x), len(y)))
        for axis, rate in enumerate(self._rates(x.shape[1])):
            values *= self._by_bessel(x[:, [axis]], y[:, [axis]], rate)
        return values
