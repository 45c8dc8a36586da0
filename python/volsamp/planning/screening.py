"""Definitive screening designs (Jones and Nachtsheim 2011, 2013)."""

import itertools
from typing import Any

import numpy as np

from volsamp._base import checks
from volsamp._base.types import Array, Seed
from volsamp.design.search.hadamard import conference
from volsamp.design.space import Categorical, Space
from volsamp.design.space.region import Region
from volsamp.design.study import Study
from volsamp.planning.result import Design

# Smaller matrices cannot estimate every square beside the main effects.
_LEAST_ORDER = 4
_MOST_ORDER = 500


def _of_nine() -> Array:
    """Paley's construction on the field of nine elements, whose squares share a row or a column of a grid."""
    same = np.eye(3, dtype=int)
    core = 2 * (np.kron(same, 1 - same) + np.kron(1 - same, same)) - 1 + np.eye(9, dtype=int)
    return np.pad(core, (1, 0), constant_values=1) * (1 - np.eye(10, dtype=int))


def _conference(order: int) -> Array | None:
    """By Paley's construction, or by doubling a skew one."""
    if (matrix := _of_nine() if order == 10 else conference(order)) is not None or order % 8:
        return matrix
    if (half := _conference(order // 2)) is None or (half != -half.T).any():
        return None
    one = np.eye(len(half), dtype=int)
    return np.block([[half, half + one], [half - one, -half]])


def definitive_screening(space: Any, extra_runs: int = 0, rng: Seed = 0) -> Design:
    """A design of about `2m + 1` runs for `m` factors, whose main effects are free of all second-order ones.

    Factors are continuous, or have two levels. `extra_runs`, a multiple of four, adds runs that
    leave more for the error. It comes from a conference matrix (Xiao, Lin and Bai 2012), and its
    `value` is that of the main effects.

    Examples
    --------
    >>> len(vs.definitive_screening(vs.Space({name: vs.Continuous(0, 1) for name in "abcdef"})))
    13
    """
    region = space.region if isinstance(space, Space) else space
    if not isinstance(region, Region):
        raise TypeError(f"space must be a Space, not a {type(space).__name__}")
    if region.feasible.constraints:
        raise ValueError(
            "a definitive screening design cannot keep to constraints or a mixture: use optimal_design"
        )
    if checks.count(extra_runs, "extra_runs", 0) % 4:
        raise ValueError(f"extra_runs must be a multiple of four, not {extra_runs}")
    coding = region.coding
    for name, factor in zip(coding.names, coding.factors, strict=True):
        has_middle = factor.grid is None or (
            not isinstance(factor, Categorical) and len(factor.grid) > 1 and 0 in factor.grid
        )
        if factor.level_count != 2 and not has_middle:
            raise ValueError(f"{name!r} must be continuous or have two levels, but it is {factor!r}")
    least = max(len(coding) + len(coding) % 2, _LEAST_ORDER) + extra_runs // 2
    if least > _MOST_ORDER:
        raise ValueError(f"a definitive screening design is limited to {2 * _MOST_ORDER} runs")
    matrix = next(found for order in itertools.count(least, 2) if (found := _conference(order)) is not None)
    half = np.vstack([matrix[:, : len(coding)], np.zeros(len(coding))])
    is_binary = np.array([factor.level_count == 2 for factor in coding.factors])
    # A factor with two levels has no middle, so the centre run becomes a mirrored pair too.
    half[:, is_binary] += half[:, is_binary] == 0
    half[-1, is_binary] = -1
    z = np.vstack([half, -half if is_binary.any() else -half[:-1]]) + 0.0
    for j in np.flatnonzero(is_binary):
        z[:, j] = np.take(coding.factors[j].grid, z[:, j] > 0)  # type: ignore[arg-type]
    z = checks.generator(rng).permutation(z)
    study = Study.of(region, "linear", None)
    value = study.criterion("D").value(study.model(z))
    return Design(coding.decode(z), None, "D", value, None, False, True, "a conference matrix", study, z)
