"""How much of a measure some runs leave unvisited, which their own residuals cannot show."""

import itertools

import numpy as np

from volsamp._base.types import Array
from volsamp.measures import Measure, cubature

_PROBES = 512
_MOST_RUNS = 2048
_MOST_PAIRS = 66
# A probe is unvisited if a ball around it is empty that would hold this many independent runs.
_EXPECTED_RUNS = 6
# Independent runs leave less than this unvisited, on every pair of inputs.
_BY_CHANCE = 0.12


def unvisited_share(measure: Measure, nodes: Array) -> float:
    """The probability of the largest gap on any pair of inputs, beyond what chance explains."""
    from scipy.spatial import KDTree

    rng = np.random.default_rng(0)
    probes = measure._from_unit(cubature.sobol(measure.dim, _PROBES, rng))
    runs = nodes[rng.permutation(len(nodes))[:_MOST_RUNS]]
    both = np.vstack([probes, runs])
    ranks = np.column_stack(
        [np.searchsorted(np.sort(own), all_) for own, all_ in zip(probes.T, both.T, strict=True)]
    )
    pairs: list[tuple[int, ...]] = list(itertools.combinations(range(measure.dim), 2)) or [(0,)]
    if len(pairs) > _MOST_PAIRS:
        pairs = [(j, (j + 1) % measure.dim) for j in range(measure.dim)]
    shares = []
    for pair in pairs:
        places = np.unique(ranks[_PROBES:, pair], axis=0) / _PROBES
        volume = _EXPECTED_RUNS / len(places)
        radius = np.sqrt(volume / np.pi) if len(pair) == 2 else volume / 2
        shares.append(np.mean(KDTree(places).query(ranks[:_PROBES, pair] / _PROBES)[0] > radius))
    return float(max(max(shares) - _BY_CHANCE, 0))
