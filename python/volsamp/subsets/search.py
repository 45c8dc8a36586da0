"""Greedy reduction of the residual trace, then exchanges; on samples when the items are many."""

import numpy as np

from volsamp import _core
from volsamp._base.limits import require_memory
from volsamp._base.parallel import seed
from volsamp._base.types import Array
from volsamp.processes.finite.items import Items

# Flops that a search may always spend, and the most steps of exchange times their cost.
_FREE_FLOPS = 1.5e10
_EXCHANGE_BUDGET = 1.2e9


def _sizes(items: Items, k: int) -> tuple[int, int]:
    """How many candidates to choose among, and how many targets to judge them on."""
    n, dim = items.points.shape
    if n * n * (n + 2 * dim) <= _FREE_FLOPS:
        return n, n
    candidates = min(n, max(1000, min(4 * k, 2 * k + 2000)))
    return candidates, min(n, max(32 * k, int(_FREE_FLOPS / (candidates * (candidates + 2 * dim))), 6000))


def _sample(chances: Array, size: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """A priority sample (Duffield, Lund and Thorup 2007), with weights that make its sums unbiased."""
    if size >= np.count_nonzero(chances):
        return np.flatnonzero(chances), np.ones(np.count_nonzero(chances))
    priorities = chances / (1 - rng.random(len(chances)))
    order = np.argpartition(-priorities, size)
    picked = np.sort(order[:size])
    return picked, np.maximum(1, priorities[order[size]] / chances[picked])


def _search(
    items: Items, k: int, keep: Array, rng: np.random.Generator, exchanges: bool
) -> tuple[Array, bool]:
    pool_size, target_count = _sizes(items, k)
    require_memory(
        3 * pool_size**2 + 8 * pool_size * k, f"a search for {k} items", "use the method 'rpcholesky'"
    )
    chosen, whole = keep, pool_size == len(items)
    # Each round ends when its gains run out of precision, and the next starts on the residual.
    while (wanted := k - len(chosen)) > 0:
        basis, factor = items.span(chosen)
        residuals = items.residuals(basis, factor) if len(basis) else items.diagonal.copy()
        residuals[residuals < max(1e-12, 10 * items.eps) * items.diagonal] = 0
        residuals[chosen] = 0
        if not residuals.any():
            break
        starts = int(np.clip(_EXCHANGE_BUDGET / (30 * pool_size * wanted**2), 1, 7)) if exchanges else 1
        draws = [items.random_pivots(k, seed(rng), basis)[0][len(basis) :] for _ in range(starts)]
        # Pivots cover the outliers, and the sample offers a choice where the mass is.
        pool = np.unique(
            np.concatenate([*draws, _sample(residuals, pool_size - (not whole) * wanted, rng)[0]])
        )
        targets, weights = _sample(residuals, target_count, rng)
        if len(targets) < np.count_nonzero(residuals):
            # A candidate explains itself fully, which must not count for the many that it stands for.
            residuals[pool] = 0
            others, weights = _sample(residuals, target_count, rng)
            targets, weights = np.r_[pool, others], np.r_[np.ones(len(pool)), weights]
        sweeps = int(np.clip(_EXCHANGE_BUDGET / (len(pool) * wanted**2), 0, 30)) if exchanges else 0
        found = _core.improve(
            items.handle,
            (items.points[basis], factor),
            items.points[pool],
            (
                items.points if np.array_equal(targets, np.arange(len(items))) else items.points[targets],
                np.sqrt(weights),
            ),
            [[], *(np.searchsorted(pool, draw).tolist() for draw in draws if exchanges and starts > 1)],
            (wanted, sweeps, items.eps),
        )
        if not len(found):
            break
        chosen = np.r_[chosen, pool[found]]
    if len(chosen) < k:
        # Pivots go on a little closer to rounding error than gains can be told apart.
        chosen = _topped_up(items, chosen, k, rng)
    return chosen, whole


def _topped_up(items: Items, chosen: Array, k: int, rng: np.random.Generator) -> Array:
    pivots = items.random_pivots(k, seed(rng), chosen)[0]
    return np.r_[chosen, pivots[~np.isin(pivots, chosen)]][:k]


def greedy(items: Items, k: int, keep: Array, rng: np.random.Generator) -> tuple[Array, bool]:
    """Always adds the item that lowers the error most."""
    return _search(items, k, keep, rng, exchanges=False)


def best(items: Items, k: int, keep: Array, rng: np.random.Generator) -> tuple[Array, bool]:
    """The best outcome of exchanges, from the greedy choice and from randomly pivoted draws."""
    return _search(items, k, keep, rng, exchanges=True)
