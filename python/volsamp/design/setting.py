"""A space or a candidate list with a model and a prior: what designs are judged in."""

import math
from typing import Any

import numpy as np

from volsamp._base import checks, matrices
from volsamp._base.frozen import Frozen, lazy
from volsamp._base.limits import require_memory
from volsamp._base.types import Array, Function
from volsamp.design.candidates import Candidates
from volsamp.design.coding import as_table, is_table
from volsamp.design.criteria import CRITERIA, Criterion
from volsamp.design.factors import Categorical
from volsamp.design.models import Model, formula_factors, is_formula
from volsamp.design.products import Products, recognise
from volsamp.design.region import Region
from volsamp.design.space import Space


class Setting(Frozen):
    """Checks the arguments that all design functions share. `name` is the one that gave the space."""

    def __init__(self, space: Any, model: Any, prior: Any, name: str = "space", fixed: Any = None) -> None:
        self.domain: Region | Candidates
        coded = isinstance(model, str) or isinstance(space, Space)
        if isinstance(space, Space):
            self.domain, reference = space._region, _reference(space._region, on_box=isinstance(model, str))
            if is_formula(model):
                formula_factors(model, space._region.coding.names)
        else:
            if isinstance(space, dict) and any(hasattr(value, "_grid") for value in space.values()):
                raise TypeError(f"{name} must be a Space or candidates: wrap the factors in vs.Space(...)")
            space = as_table(space, name) if is_table(space) else checks.points(space, name)
            names = list(space.columns) if is_table(space) else [f"x{j + 1}" for j in range(space.shape[1])]
            used = formula_factors(model, names) if is_formula(model) else None
            self.domain = Candidates(space, name, used, coded, name == "space", fixed)
            reference = self.domain.points
        self.coding, self._given = self.domain.coding, model
        self.model = Model(model, self.coding, reference, coded)
        self.size = len(self.model)
        self.prior_root = matrices.precision_root(prior, self.size)

    def encode(self, points: Any, name: str) -> Array:
        return (self.domain if isinstance(self.domain, Candidates) else self.coding).encode(points, name)

    def criterion(self, name: str) -> Criterion:
        return Criterion(self.prior_root, CRITERIA[checks.option(name, "criterion", CRITERIA)](self))

    @lazy
    def products(self) -> Products | None:
        """The model as products over the factors, if it has that form on a `Space`."""
        function = self.model.function
        if not isinstance(self.domain, Region):
            return None
        if isinstance(function, Products):
            return function
        if self.domain.constraints and not is_formula(self._given):
            return None
        try:
            return recognise(self.model, self.coding, self.size)
        except (ValueError, LookupError):  # A model need not be defined between the allowed runs.
            return None

    @lazy
    def fast(self) -> Function:
        """The quickest way to the model matrix."""
        return self.products or self.model

    def features(self, z: Array) -> Array:
        require_memory(
            2 * len(z) * self.size, f"a model matrix of {len(z)} runs and {self.size} terms", "use fewer"
        )
        return self.fast(z)

    @lazy
    def moments_are_exact(self) -> bool:
        return isinstance(self.domain, Candidates) or (
            self.products is not None and not self.domain.constraints
        )

    @lazy
    def moments_root(self) -> Array:
        """A root of the mean of `φφᵀ` over the candidates, or over the whole range of the factors."""
        if isinstance(self.domain, Candidates):
            return matrices.gram_root(self.features(self.domain.points)) / np.sqrt(len(self.domain))
        if self.products is not None and self.moments_are_exact:
            scales = matrices.column_norms(self.products(_reference(self.domain, on_box=True)))
            with np.errstate(all="ignore"):
                moments = self.products.moments() / scales / scales[:, None]
            if np.isfinite(moments).all() and (values := np.linalg.eigvalsh(moments))[0] > 1e-9 * values[-1]:
                return np.linalg.cholesky(moments).T * scales
        size = int(np.clip(2e9 / self.size**2, 8 * self.size, 2**15))
        z, weights = _cubature(self.domain, size)
        try:
            rows = self.features(z) * np.sqrt(weights / weights.sum())[:, None]
        except (ValueError, LookupError):  # The model is not defined between a discrete factor's levels.
            z = self.domain.sample(size, np.random.default_rng(0), even=True)
            rows = self.features(z) / np.sqrt(len(z))
        return matrices.gram_root(rows)


def _reference(region: Region, on_box: bool) -> Array:
    """Runs from which a model learns its shape. A user's function sees only feasible ones."""
    if not on_box:
        return region.sample(6, np.random.default_rng(0))
    levels = max(len(f._grid) if f._grid is not None else 0 for f in region.coding.factors)
    return region.coding.from_unit(
        np.linspace(0, 1, 2 * levels + 101)[:, None].repeat(len(region.coding), axis=1)
    )


def _cubature(region: Region, size: int) -> tuple[Array, Array]:
    """Gauss nodes on a box of few factors, and else a uniform sample."""
    factors = region.coding.factors
    labels = [len(f.levels) for f in factors if isinstance(f, Categorical)]
    side = int((size / math.prod(labels)) ** (1 / max(len(factors) - len(labels), 1)))
    if region.constraints or side < 8:
        z = region.sample(size, np.random.default_rng(0), whole_range=True, even=True)
        return z, np.ones(len(z))
    gauss = np.polynomial.legendre.leggauss(min(side, 300))
    rules = [(f._grid, np.ones(len(f.levels))) if isinstance(f, Categorical) else gauss for f in factors]
    nodes, weights = (
        np.stack(np.meshgrid(*part), axis=-1).reshape(-1, len(factors)) for part in zip(*rules, strict=True)
    )
    return nodes, weights.prod(axis=1)
