"""Moves the continuous factors of many designs uphill at once, keeping every run feasible.

The method is the spectral projected gradient of Birgin, Martínez and Raydan (2000).
"""

import time
from collections.abc import Callable

import numpy as np

from volsamp._base.types import Array, Function
from volsamp.design.region import Region

# Maps a stack of model matrices to their values, and to the gradients of those in the matrices.
Objective = Callable[[Array], tuple[Array, Array]]

_STEP = 1e-5
_MEMORY = 6


def _slopes(model: Function, free: Array, z: Array, pulls: Array) -> Array:
    """The gradient in the continuous factors, by differences that stay within the box."""
    runs, pulls = z.reshape(-1, z.shape[-1]), pulls.reshape(-1, pulls.shape[-1])
    slopes = np.zeros(runs.shape)
    for group in np.array_split(free, min(len(free), len(free) * pulls.size // 2**18 + 1)):
        ends, each = np.tile(runs, (2, len(group), 1, 1)), np.arange(len(group))
        shifted = [np.clip(runs[:, group].T + step, -1, 1) for step in (_STEP, -_STEP)]
        ends[0][each, :, group], ends[1][each, :, group] = shifted
        above, below = model(ends.reshape(-1, runs.shape[1])).reshape(2, len(group), *pulls.shape)
        slopes[:, group] = (np.einsum("jnp,np->jn", above - below, pulls) / (shifted[0] - shifted[1])).T
    return slopes.reshape(z.shape)


def ascend(
    region: Region, model: Function, objective: Objective, z: Array, limits: tuple[int, float, float]
) -> tuple[Array, Array]:
    """The best point reached from each of a stack of designs, and its value.

    `limits` holds the most steps, the gain over a few steps that counts as none, and a deadline.
    """
    steps, tolerance, deadline = limits
    free = region.coding.continuous

    def evaluate(designs: Array) -> tuple[Array, Array]:
        return objective(model(designs.reshape(-1, z.shape[-1])).reshape(*designs.shape[:2], -1))

    values, pulls = evaluate(z)
    best, records = z.copy(), values.copy()
    if not len(free) or time.monotonic() > deadline:
        return best, records
    live, z, slopes = np.arange(len(z)), z.copy(), _slopes(model, free, z, pulls)
    lengths = 0.1 / (np.abs(slopes).max(axis=(1, 2)) + 1e-100)
    recent, marks = np.tile(values, (_MEMORY, 1)), values.copy()
    for step in range(steps):
        targets = z + np.clip(lengths[:, None, None] * slopes, -1e3, 1e3)
        moved, reached = region.project(targets.reshape(-1, z.shape[-1]), z.reshape(-1, z.shape[-1]))
        moved = np.where(reached.reshape(*z.shape[:2], 1), moved.reshape(z.shape), z)
        values, pulls = evaluate(moved)
        shifts, taken = moved - z, values > recent.min(axis=0)
        lengths[~taken] /= 5
        if taken.any():
            new = _slopes(model, free, moved[taken], pulls[taken])
            squares, bends = (
                np.sum(shifts[taken] ** 2, axis=(1, 2)),
                np.sum(shifts[taken] * (slopes[taken] - new), axis=(1, 2)),
            )
            lengths[taken] = squares / np.maximum(bends, squares / (30 * lengths[taken]) + 1e-300) + 1e-100
            z[taken], slopes[taken], recent[:, taken] = (
                moved[taken],
                new,
                np.vstack([recent[1:, taken], values[taken]]),
            )
            better = values > records[live]
            best[live[better]], records[live[better]] = moved[better], values[better]
        going = np.abs(shifts).max(axis=(1, 2)) > 1e-8
        if step % 8 == 7:
            going &= records[live] > marks + tolerance
            marks = records[live]
        if not going.any() or time.monotonic() > deadline:
            break
        live, z, slopes, lengths, marks, recent = (
            *(part[going] for part in (live, z, slopes, lengths, marks)),
            recent[:, going],
        )
    return best, records
