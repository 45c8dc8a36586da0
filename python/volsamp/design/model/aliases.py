"""Terms that some runs cannot tell apart."""

from collections.abc import Sequence

import numpy as np

from volsamp._base import matrices
from volsamp._base.types import Array
from volsamp.design.model.base import INTERCEPT

# Of a unit column, what must be left beside the earlier ones: to be surely independent, and at all.
_SURELY_INDEPENDENT = 1e-6
_INDEPENDENT = 1e-11
# A smaller coefficient in a combination is rounding error.
_INVOLVED = 1e-7
_MOST_NAMED = 12

# Each term that is a combination of earlier ones, with those that it needs.
Aliases = dict[int, list[int]]


def aliases_in(root: Array) -> Aliases:
    """From a triangular root of the information matrix."""
    columns = root / matrices.column_norms(root)
    size = columns.shape[1]
    if len(root) == size and np.abs(np.diag(columns)).min() > _SURELY_INDEPENDENT:
        return {}
    found: Aliases = {}
    kept: list[int] = []
    basis = np.zeros_like(columns)
    # The inverse of the kept columns' triangular factor.
    inverse = np.zeros((size, size))
    for j, column in enumerate(columns.T):
        rank = len(kept)
        along = column @ basis[:, :rank]
        rest = column - basis[:, :rank] @ along
        rest -= basis[:, :rank] @ (rest @ basis[:, :rank])
        coefficients = inverse[:rank, :rank] @ along
        if (length := np.linalg.norm(rest)) > _INDEPENDENT:
            basis[:, rank] = rest / length
            inverse[:rank, rank] = -coefficients / length
            inverse[rank, rank] = 1 / length
            kept.append(j)
        else:
            found[j] = [k for k, share in zip(kept, coefficients, strict=True) if abs(share) > _INVOLVED]
    return found


def named(aliases: Aliases, terms: Sequence[str]) -> dict[str, tuple[str, ...]]:
    return {terms[j]: tuple(terms[k] for k in others) for j, others in aliases.items()}


def _cut(parts: Sequence[str], most: int, joint: str) -> str:
    rest = [f"and {len(parts) - most} more"] if len(parts) > most else []
    return joint.join([*parts[:most], *rest])


def sentence(term: str, others: Sequence[str]) -> str:
    if set(others) <= {INTERCEPT}:
        return f"{term} is constant"
    return f"{term} is aliased with {_cut(others, _MOST_NAMED, ', ')}"


def describe(aliases: Aliases, terms: Sequence[str], most: int = 3) -> str:
    """The first few aliased terms, in words."""
    return _cut([sentence(*pair) for pair in named(aliases, terms).items()], most, "; ")
