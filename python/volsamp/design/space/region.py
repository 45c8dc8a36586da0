"""The domain that factors and constraints describe."""

import math
from typing import Any

import numpy as np

from volsamp._base.rows import equal_to
from volsamp._base.types import Array
from volsamp.design.options import AVERAGING
from volsamp.design.space import pool
from volsamp.design.space.coding import keeps_to_levels
from volsamp.design.space.domain import Domain, Runs
from volsamp.design.space.feasible import FeasibleSet
from volsamp.design.space.sampling import Sampler

# The runs along the box's diagonal that show a continuous factor's range.
_EXTENT = 101


class Region(Domain):
    """Every feasible combination of the factors' values."""

    is_listed = False
    where = "in this space"

    def __init__(self, feasible: FeasibleSet) -> None:
        self.feasible = feasible
        self.movable = feasible.coding.continuous
        self.bundles = feasible.bundles

    def locate(self, points: Any, name: str) -> Runs:
        return Runs.unlisted(self.encode(points, name))

    def table(self, runs: Runs) -> Any:
        return self.coding.decode(runs.coded)

    def differ(self, runs: Runs, others: Runs) -> Array:
        different = np.ones(len(runs), bool)
        for other in others.coded:
            different[equal_to(runs.coded, other)] = False
        return different

    def extent(self) -> Array:
        levels = max(0 if factor.grid is None else len(factor.grid) for factor in self.coding.factors)
        diagonal = np.linspace(0, 1, 2 * levels + _EXTENT)
        return self.coding.from_unit(diagonal[:, None].repeat(len(self.coding), axis=1))

    def typical(self, size: int, *, whole_range: bool = False) -> Array:
        return Sampler(self.feasible, np.random.default_rng(0), whole_range=whole_range).sample(size)

    def pool(self, degrees: pool.Degrees, size: int, most_listed: float) -> tuple[Runs, bool]:
        axes = [factor.grid for factor in self.coding.factors if factor.grid is not None]
        if len(axes) == len(self.coding) and pool.grid_size(axes) <= most_listed:
            z = pool.whole_grid(axes)
            if (kept := self.feasible.holds(z)).any():
                return Runs.unlisted(z[kept]), True
        return Runs.unlisted(pool.first_pool(self.feasible, degrees, size, np.random.default_rng(0))), False

    def averaging_rule(self, size: int, *, whole_range: bool) -> tuple[Array, Array]:
        """Gauss nodes on a box of few factors, and else a uniform sample."""
        factors = self.coding.factors
        grids = [factor.grid if keeps_to_levels(factor, whole_range) else None for factor in factors]
        counts = [len(grid) for grid in grids if grid is not None]
        side = int((size / math.prod(counts)) ** (1 / max(len(factors) - len(counts), 1)))
        if self.feasible.constraints or side < AVERAGING.least_side:
            rng = np.random.default_rng(0)
            z = Sampler(self.feasible, rng, whole_range=whole_range, for_average=True).sample(size)
            return z, np.ones(len(z))
        nodes, weights = np.polynomial.legendre.leggauss(min(side, AVERAGING.most_side))
        z = pool.whole_grid([nodes if grid is None else grid for grid in grids])
        products = pool.whole_grid([weights if grid is None else np.ones(len(grid)) for grid in grids])
        return z, products.prod(axis=1)
