"""The nodes for an unknown kernel: one scrambled Sobol' sequence, of which a rule takes the start."""

import numpy as np

from volsamp._base.limits import require_memory
from volsamp._base.rows import first_places, keys
from volsamp._base.types import TINY, Array
from volsamp.measures import Measure, cubature

# A measure with up to so many atoms is sampled without replacement, and its known part is summed.
MOST_ATOMS = 2**16


def atoms_of(measure: Measure) -> cubature.Rule | None:
    """The distinct atoms in the order of their keys, and their masses, if they are few."""
    if not cubature.is_finite(measure) or cubature.rule_size(measure, 1) > MOST_ATOMS:
        return None
    points, weights = cubature.product_rule(measure, 1)
    _, first, where = np.unique(keys(points[weights > 0]), return_index=True, return_inverse=True)
    return points[weights > 0][first], np.bincount(where, weights[weights > 0])


def _into_tails(units: Array, measure: Measure) -> tuple[Array, Array]:
    """Pushes points of the unit cube toward the unbounded ends, and gives the Jacobian.

    A surrogate knows nothing past its last node, so the mass out there must be far below `1/n`.
    """
    unbounded = np.isinf(measure.bounds)
    if not unbounded.any():
        return units, np.ones(len(units))
    low, high = 1 + unbounded / unbounded.any(axis=0).sum()
    units = np.clip(units, 1e-12, 1 - 1e-12)
    pushed = units**low / (units**low + (1 - units) ** high)
    slopes = pushed * (1 - pushed) * (low / units + high / (1 - units))
    return np.clip(pushed, 1e-14, 1 - 1e-14), np.prod(slopes, axis=1) + TINY


def _without_repeats(stream: Array, atoms: Array, masses: Array, size: int) -> cubature.Rule:
    """Atoms as the stream first meets them, then the rest by mass; they repeat only when all are used."""
    met = np.searchsorted(keys(atoms), keys(stream)).clip(max=len(atoms) - 1)
    both = np.r_[met, np.argsort(-masses, kind="stable")]
    firsts = first_places(both)
    chosen = both[firsts][np.arange(size) % len(atoms)]
    if size >= len(atoms) or firsts[size] >= len(met):
        return atoms[chosen], masses[chosen] / np.bincount(chosen)[chosen]
    return atoms[chosen], np.bincount(met[: firsts[size]])[chosen] * 1.0


def first_points(measure: Measure, size: int, seed: int) -> cubature.Rule:
    """Nodes, with quasi-Monte Carlo weights that sum to the mass."""
    require_memory(6 * size * measure.dim, f"a rule of {size} nodes")
    rng = np.random.default_rng(seed)
    if (atoms := atoms_of(measure)) is not None:
        stream = measure._from_unit(cubature.sobol(measure.dim, min(8 * len(atoms[1]), MOST_ATOMS), rng))
        nodes, shares = _without_repeats(stream, *atoms, size)
    else:
        units, shares = _into_tails(cubature.sobol(measure.dim, size, rng), measure)
        nodes = measure._from_unit(units)
    return nodes, shares * (measure.mass / shares.sum())
