"""Scrambled Sobol' points, for rules too large to optimise and for measures of few atoms."""

import numpy as np

from volsamp._base.limits import require_memory
from volsamp._base.rows import first_places, keys
from volsamp._base.types import Array
from volsamp.measures import Measure, cubature

# A measure with up to so many atoms is sampled without replacement, and its known part is summed.
MOST_ATOMS = 2**16
_DRAWS_PER_ATOM = 8


def atoms_of(measure: Measure) -> cubature.Rule | None:
    """The distinct atoms in the order of their keys, and their masses, if they are few."""
    if not cubature.is_finite(measure) or cubature.rule_size(measure, 1) > MOST_ATOMS:
        return None
    points, weights = cubature.product_rule(measure, 1)
    _, firsts, labels = np.unique(keys(points[weights > 0]), return_index=True, return_inverse=True)
    return points[weights > 0][firsts], np.bincount(labels, weights[weights > 0])


def further_points(measure: Measure, fixed: Array, count: int, seed: int, tail: float) -> Array:
    """Nodes beside some fixed ones, which keep out of each axis's unbounded `tail`.

    Atoms come as Sobol' points first meet them, and then by mass; they repeat only when all are used.
    """
    require_memory(6 * count * measure.dim, f"a rule of {count} nodes")
    rng = np.random.default_rng(seed)
    if (atoms := atoms_of(measure)) is None:
        low, high = tail * np.isinf(measure.bounds)
        return measure._from_unit(cubature.sobol(measure.dim, count, rng).clip(low, 1 - high))
    points, masses = atoms
    stream = measure._from_unit(
        cubature.sobol(measure.dim, min(_DRAWS_PER_ATOM * len(points), MOST_ATOMS), rng)
    )
    met = np.searchsorted(keys(points), keys(stream)).clip(max=len(points) - 1)
    order = np.r_[met, np.argsort(-masses, kind="stable")]
    order = order[first_places(order)]
    unused = order[~np.isin(keys(points[order]), keys(fixed))]
    return points[np.r_[unused, np.resize(order, count)][:count]]
