"""The domain that factors and constraints describe."""

from collections.abc import Sequence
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
from volsamp.design.space.stretched import Stretched

# The runs along the box's diagonal that show a continuous factor's range.
_EXTENT = 101


class Region(Domain):
    """Every feasible combination of the factors' values."""

    is_listed = False
    where = "in this space"

    def __init__(self, feasible: FeasibleSet, carried: Sequence[Any] = ()) -> None:
        self.carried = carried
        self.feasible = feasible
        self.movable = feasible.coding.continuous
        self.bundles = feasible.bundles
        self._stretched = {j: f for j, f in enumerate(self.coding.factors) if isinstance(f, Stretched)}

    def locate(self, points: Any, name: str) -> Runs:
        return Runs.unlisted(self.encode(points, name))

    def admitted(self, z: Array) -> Runs | None:
        return Runs.unlisted(z) if self.feasible.holds(z).all() else None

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
        plain = self.coding.replaced({j: factor.plain for j, factor in self._stretched.items()})
        feasible = FeasibleSet(plain, self.feasible.constraints) if self._stretched else self.feasible
        z = Sampler(feasible, np.random.default_rng(0), whole_range=whole_range).sample(size)
        return self.coding.encode_columns(plain.columns(z)) if self._stretched else z

    def pool(
        self, degrees: pool.Degrees, size: int, most_listed: float, linear: Sequence[int]
    ) -> tuple[Runs, bool]:
        ends = {j: np.array([-1.0, 1.0]) for j in linear if j in self.movable and j not in self.feasible.tied}
        axes = [axis for j, f in enumerate(self.coding.factors) if (axis := ends.get(j, f.grid)) is not None]
        if len(axes) == len(self.coding) and pool.grid_size(axes) <= most_listed:
            z = pool.whole_grid(axes)
            if (kept := self.feasible.holds(z)).any():
                return Runs.unlisted(z[kept]), True
        return Runs.unlisted(pool.first_pool(self.feasible, degrees, size, np.random.default_rng(0))), False

    def averaging_rule(self, size: int, *, whole_range: bool) -> tuple[Array, Array]:
        """A product rule on a box of few factors, and else a uniform sample."""
        factors = self.coding.factors
        grids = {
            j: f.grid for j, f in enumerate(factors) if f.grid is not None and keeps_to_levels(f, whole_range)
        }
        side = int((size / pool.grid_size(list(grids.values()))) ** (1 / max(len(factors) - len(grids), 1)))
        if self.feasible.constraints or side < AVERAGING.least_side:
            z = Sampler(
                self.feasible, np.random.default_rng(0), whole_range=whole_range, for_average=True
            ).sample(size)
            densities = [factor.density(z[:, j]) for j, factor in self._stretched.items()]
            return z, np.prod([np.ones(len(z)), *densities], axis=0)
        rules = dict.fromkeys(
            range(len(factors)), np.polynomial.legendre.leggauss(min(side, AVERAGING.most_side))
        )
        rules |= {j: (grid, np.ones(len(grid))) for j, grid in grids.items()}
        rules |= {j: factor.averaging_rule(side) for j, factor in self._stretched.items()}
        nodes, weights = (pool.whole_grid(list(axes)) for axes in zip(*rules.values(), strict=True))
        return nodes, weights.prod(axis=1)
