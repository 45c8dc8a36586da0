"""Runs of a region that are worth trying: grids, vertices, and the neighbours of a design."""

import math

import numpy as np

from volsamp._base.types import Array
from volsamp.design.products import Products
from volsamp.design.region import Region


def distinct(z: Array) -> Array:
    """The first row number of each run, counting runs within about 1e-6 as one."""
    keys = np.ascontiguousarray(z.round(6) + 0.0).view(f"V{8 * z.shape[1]}").ravel()
    return np.sort(np.unique(keys, return_index=True)[1])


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
        elif most is None or len(factor._grid) <= max(most, least) or factor._grid[-1] != 1:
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


def feasible(region: Region, targets: Array, starts: Array | None = None, only: Array | None = None) -> Array:
    """The distinct projections of some runs."""
    z, reached = region.project(targets, starts, only)
    return z[reached][distinct(z[reached])]


def first_pool(region: Region, products: Products | None, size: int, rng: np.random.Generator) -> Array:
    """A coarse grid, a uniform sample, and under constraints the vertices and faces of the region."""
    free, inside = region.coding.continuous, region.sample(size // 4, rng)
    parts = [grid(levels(region, products), size, rng), inside]
    if 0 < len(free) <= 3:
        parts.append(grid(levels(region, products, [201, 21, 7][len(free) - 1]), size, rng))
    if tied := [j for j in free if j in region.tied]:
        # A far target projects onto a vertex, or onto a face where some of its coordinates are nil.
        starts = inside[rng.integers(len(inside), size=size)]
        targets = np.where(
            np.isin(np.arange(len(region.coding)), list(region.tied)),
            starts,
            grid(levels(region, products), size, rng)[rng.integers(len(parts[0]), size=size)],
        )
        targets[:, tied] += rng.standard_normal((size, len(tied))) * rng.choice([0.3, 1, 30, 1000], (size, 1))
        corners = feasible(region, targets, starts)
        pairs = (
            corners[rng.integers(len(corners), size=(2, size // 2))]
            if len(corners)
            else starts[None, :0].repeat(2, 0)
        )
        pairs[0][:, tied] = pairs[:, :, tied].mean(axis=0)
        # Where the grid's lines cross the boundary.
        lines = grid(levels(region, products), 4 * size, rng)
        lines = lines[np.arange(max(len(lines), min(4 * size, len(lines) * len(tied)))) % len(lines)]
        parts = [feasible(region, lines, only=rng.choice(tied, len(lines))), corners, pairs[0], *parts]
    return feasible(region, np.vstack(parts))


def neighbours(
    region: Region, z: Array, axes: list[Array], factors: range | list[int], rng: np.random.Generator
) -> tuple[Array, Array]:
    """Each run with a factor at another level, as `(runs, changes, factors)`, and which are feasible.

    Where that breaks a constraint, one other factor, chosen at random, makes up for it.
    """
    which = np.repeat(factors, [len(axes[j]) for j in factors])
    changed = np.repeat(z[:, None], len(which), axis=1)
    changed[:, np.arange(len(which)), which] = np.concatenate([axes[j] for j in factors])
    tied = [j for j in region.coding.continuous if j in region.tied]
    moved, reached = region.project(
        changed.reshape(-1, z.shape[1]), only=rng.choice(tied or [0], len(z) * len(which))
    )
    return moved.reshape(changed.shape), reached.reshape(changed.shape[:2])
