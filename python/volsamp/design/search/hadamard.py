"""Orthogonal two-level designs for main effects, from Hadamard matrices.

A walk finds these only up to about 24 runs, and seldom the least aliased ones.
"""

import math
from collections.abc import Iterator

import numpy as np

from volsamp._base.types import Array
from volsamp.design.options import TIES
from volsamp.design.problem import Problem
from volsamp.design.space.domain import Runs
from volsamp.design.space.factors import Categorical

_DOUBLING = np.array([[1, 1], [1, -1]], np.int8)


def conference(order: int) -> Array | None:
    """Paley's (1933) matrix, with a zero diagonal and orthogonal columns, if `order − 1` is an odd prime."""
    prime = order - 1
    if prime < 3 or any(prime % divisor == 0 for divisor in range(2, math.isqrt(prime) + 1)):
        return None
    character = np.full(prime, -1, np.int8)
    character[np.arange(prime) ** 2 % prime] = 1
    character[0] = 0
    matrix = np.ones((order, order), np.int8)
    matrix[1:, 1:] = character[np.arange(prime)[:, None] - np.arange(prime)]
    matrix[1:, 0] = character[-1]
    matrix[0, 0] = 0
    return matrix


def hadamard(order: int) -> Array | None:
    """A matrix of ±1 with orthogonal columns, the first all ones, by Paley's or Sylvester's constructions."""
    if order <= 2:
        return _DOUBLING[:order, :order]
    if order % 4:
        return None
    if (skew := conference(order)) is not None:
        matrix = skew + np.eye(order, dtype=np.int8)
    elif order % 8 and (symmetric := conference(order // 2)) is not None:
        diagonal = np.kron(np.eye(order // 2, dtype=np.int8), np.array([[1, -1], [-1, -1]], np.int8))
        matrix = np.kron(symmetric, _DOUBLING) + diagonal
    elif (half := hadamard(order // 2)) is not None:
        matrix = np.kron(_DOUBLING, half)
    else:
        return None
    return matrix * matrix[:, :1]


def _sign_tables(n: int, factors: int, rng: np.random.Generator) -> Iterator[Array]:
    """Folded over (Box and Wilson 1951) if there is room, which frees main effects of interactions."""
    half = hadamard(n // 2) if n % 2 == 0 and n // 2 >= factors else None
    if half is not None:
        columns = np.vstack([half, -half])
    else:
        larger = (hadamard(order) for order in range(max(n, factors + 1), 2 * max(n, factors) + 1))
        columns = next(matrix for matrix in larger if matrix is not None)[:n, 1:]
    for _ in range(TIES.column_choices if n <= TIES.most_compared_runs else 1):
        yield columns[:, rng.permutation(columns.shape[1])[:factors]]


def orthogonal_designs(problem: Problem, replicates: bool, rng: np.random.Generator) -> list[Runs]:
    """Designs that may suit a model of main effects, if the domain has their runs."""
    coding = problem.domain.coding
    varying = [j for j, factor in enumerate(coding.factors) if factor.level_count > 1]
    has_two_ends = all(not isinstance(f, Categorical) or f.level_count <= 2 for f in coding.factors)
    n = int(problem.n)
    is_suited = has_two_ends and 0 < len(varying) <= problem.size <= len(varying) + 1
    if not is_suited or len(problem.fixed) or not problem.size <= n <= TIES.most_hadamard_runs:
        return []
    ends = problem.domain.ends
    designs = []
    for signs in _sign_tables(n, len(varying), rng):
        z = np.tile(ends[0], (n, 1))
        z[:, varying] = np.where(signs > 0, ends[1, varying], ends[0, varying])
        if (runs := problem.domain.admitted(z)) is None:
            break
        if replicates or len(runs.distinct()) == n:
            designs.append(runs)
    return designs
