"""Runs of a region that are worth trying: grids, vertices, and the neighbours of a design."""

import math

import numpy as np

from volsamp._base.rows import first_places, keys
from volsamp._base.types import Array
from volsamp.design.factors import Categorical
from volsamp.design.products import Products
from volsamp.design.region import Region


def distinct(z: Array) -> Array:
    """The first row number of each run, counting runs within about 1e-6 as one."""
    return first_places(keys(z.round(6)))


def levels(region: Region, products: Products | None, least: int = 0, most: int | None = 9) -> list[Array]:
    """For each factor, the coded values that a coarse search tries; `least` refines continuous ones."""
    result = []
    for j, factor in enumerate(region.coding.factors):
        share = products.shares[j] if products else None
        # Along a constraint, products of different factors bend as squares do.
        degree = max(share.degree, 2 * (j in region.tied)) if share else 4
        if factor._grid is None:
            result.append(
                np.linspace(-1, 1, max(least, [2, 2, 3, 5][degree] if degree < 4 else 2 * degree + 1))
            )
        elif most is None or len(factor._grid) <= max(most, least) or isinstance(factor, Categorical):
            result.append(factor._grid)
        else:
            wanted = np.linspace(-1, 1, max(most, least))
            result.append(factor._grid[np.unique(np.abs(factor._grid - wanted[:, None]).argmin(axis=1))])
    return result


def grid_size(axes: list[Array]) -> int:
    return math.prod(map(len, axes))


def grid(axes: list[Array], size: int, rng: np.random.Generator) -> Array:
    """Every combination, or `size` random ones if there are more."""
    if (count := grid_size(axes)) > size:
        return np.array([rng.choice(axis, size) for axis in axes]).T
    strides = np.cumprod([1, *map(len, axes)])
    return np.array(
        [np.tile(axis.repeat(s), count // s // len(axis)) for axis, s in zip(axes, strides, strict=False)]
    ).T


def _nudged(region: Region, z: Array, rng: np.random.Generator) -> Array:
    moved, reached = region.nudged(z, rng)
    return moved[reached]


def _boundary(
    region: Region, products: Products | None, inside: Array, size: int, rng: np.random.Generator
) -> list[Array]:
    """Where a coarse grid's lines cross the boundary; vertices and faces; and midpoints of those."""
    tied, axes = region.adjustable, levels(region.smooth, products)

    def coarse(count: int) -> Array:
        return np.array([rng.choice(axis, count) for axis in axes]).T

    lines = coarse(min(4 * size, 8 * grid_size(axes) * len(tied)))
    starts = inside[rng.integers(len(inside), size=size)]
    # A far target projects onto a vertex, or onto a face where some of its coordinates are nil.
    targets = np.where(np.isin(np.arange(len(axes)), list(region.tied)), starts, coarse(size))
    targets[:, tied] += rng.standard_normal((size, len(tied))) * rng.choice([0.3, 1, 30, 1000], (size, 1))
    moved, reached = region.smooth.project(targets, starts)
    corners = np.where(reached[:, None], moved, starts)
    middles, others = corners[rng.integers(size, size=(2, size // 2))]
    middles[:, tied] = (middles[:, tied] + others[:, tied]) / 2
    return [_nudged(region, region.snapped(z), rng) for z in (lines, corners, middles)]


def first_pool(region: Region, products: Products | None, size: int, rng: np.random.Generator) -> Array:
    """A coarse grid, a uniform sample, and under constraints the vertices and faces of the region."""
    free, inside = region.coding.continuous, region.sample(size // 4, rng)
    parts = [grid(levels(region, products), size, rng), inside]
    if 0 < len(free) <= 3:
        parts.append(grid(levels(region, products, [201, 21, 7][len(free) - 1]), size, rng))
    z, reached = region.project(np.vstack(parts))
    z = np.vstack(
        [*(_boundary(region, products, inside, size, rng) if region.adjustable else ()), z[reached]]
    )
    return z[distinct(z)]


def neighbours(
    region: Region, z: Array, axes: list[Array], factors: range | list[int], rng: np.random.Generator
) -> tuple[Array, Array]:
    """Each run with a factor at another level, as `(runs, changes, factors)`, and which are feasible.

    Where that breaks a constraint, one other factor, chosen at random, makes up for it.
    """
    which = np.repeat(factors, [len(axes[j]) for j in factors])
    changed = np.repeat(z[:, None], len(which), axis=1)
    changed[:, np.arange(len(which)), which] = np.concatenate([axes[j] for j in factors])
    moved, reached = region.nudged(changed.reshape(-1, z.shape[1]), rng)
    return moved.reshape(changed.shape), reached.reshape(changed.shape[:2])
