"""The named models: monomials of coded factors, and Scheffé's polynomials for mixtures."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator

import numpy as np
from numpy.polynomial import polynomial

from volsamp._base.frozen import Frozen
from volsamp._base.types import Array, Function
from volsamp.design.candidates import Observed
from volsamp.design.coding import Coding
from volsamp.design.factors import Categorical, Discrete, Factor, Numeric
from volsamp.design.products import Products, Share

# The total degree, and the highest power of one factor.
NAMED = {"linear": (1, 1), "interactions": (2, 1), "quadratic": (2, 2), "cubic": (3, 3)}
MOST_TERMS = 3000

# For each factor in a term, its power, or the number of its contrast.
Term = dict[int, int]


def _highest(factor: Factor, power: int) -> int:
    """A factor with `k` values cannot show a power above `k − 1`."""
    if isinstance(factor, Discrete | Observed):
        return min(power, (len(factor.levels) if isinstance(factor, Discrete) else factor.distinct) - 1)
    return 1 if isinstance(factor, Categorical) else power


def _monomials(coding: Coding, factors: list[int], degree: int, power: int) -> Iterator[Term]:
    """The terms of exactly this degree, with products of different factors before powers."""
    repeated = (c for c in itertools.combinations_with_replacement(factors, degree) if len(set(c)) < degree)
    for choice in itertools.chain(itertools.combinations(factors, degree), repeated):
        powers = Counter(choice)
        if all(k <= _highest(coding.factors[j], power) for j, k in powers.items()):
            options = [
                range(1, max(len(f.levels), 2)) if isinstance(f := coding.factors[j], Categorical) else [k]
                for j, k in powers.items()
            ]
            yield from (dict(zip(powers, option, strict=True)) for option in itertools.product(*options))


def _terms(coding: Coding, degree: int, power: int) -> Iterator[tuple[Term, tuple[int, ...]]]:
    """Each term, and for Scheffé's `a·b·(a − b)` the two components of its difference."""
    process = [j for j in range(len(coding)) if j not in coding.mixture]
    for order in range(degree + 1):
        room = degree - order if coding.mixture else 0
        blends = [
            c
            for k in range(bool(room), room + 1)
            for c in itertools.islice(itertools.combinations(coding.mixture, k), MOST_TERMS + 1)
        ]
        for term in _monomials(coding, process, order, power):
            yield from ((dict.fromkeys(blend, 1) | term, ()) for blend in blends)
            if room == 3:
                yield from (
                    (dict.fromkeys(pair, 1), pair) for pair in itertools.combinations(coding.mixture, 2)
                )


def _contrasts(levels: int) -> Array:
    """A column of ones, then Helmert's contrasts with a mean square of one."""
    table = np.triu(-np.ones((levels, max(levels, 2))), 1)
    table[np.arange(1, levels), np.arange(1, levels)] = np.arange(1, levels)
    table[:, 0] = 1
    return table / np.sqrt(np.mean(table**2, axis=0))


def _share(factor: Factor, proportion: bool, choices: Array) -> Share:
    if isinstance(factor, Categorical):
        return Share(_contrasts(len(factor.levels))[:, choices], True)
    assert isinstance(factor, Numeric)
    value = [factor._middle, factor._half] if proportion else [0, 1]
    powers = [np.pad(polynomial.polypow(value, k), (0, 3 - k)) for k in range(4)]
    return Share(np.array(powers).T[:, choices], False)


def _name(coding: Coding, term: Term, difference: tuple[int, ...]) -> str:
    parts = [
        f"{coding.names[j]}[{f.levels[k % len(f.levels)]}]"
        if isinstance(f := coding.factors[j], Categorical)
        else f"{coding.names[j]}" + (f"^{k}" if k > 1 else "")
        for j, k in term.items()
    ]
    if difference:
        parts.append(f"({coding.names[difference[0]]}-{coding.names[difference[1]]})")
    return ":".join(parts) or "Intercept"


class _WithDifferences(Frozen):
    def __init__(self, products: Products, coding: Coding, pairs: dict[int, tuple[int, ...]]) -> None:
        self.products, self.coding, self.pairs = products, coding, pairs

    def __call__(self, z: Array) -> Array:
        result, values = self.products(z), list(self.coding.columns(z).values())
        for column, (a, b) in self.pairs.items():
            result[:, column] *= values[a] - values[b]
        return result


def named_model(name: str, coding: Coding) -> tuple[Function, list[str]]:
    """The model matrix as a function of coded runs, and the terms' names."""
    degree, power = NAMED[name]
    terms = list(itertools.islice(_terms(coding, degree, power), MOST_TERMS + 1))
    if len(terms) > MOST_TERMS:
        about = math.comb(
            sum(len(f.levels) - 1 if isinstance(f, Categorical) else 1 for f in coding.factors) + degree,
            degree,
        )
        raise ValueError(
            f"the {name} model has up to {about:,} terms here, past the limit of {MOST_TERMS}: "
            "is a column of labels among the factors?"
        )
    choices = np.zeros((len(coding), len(terms)), int)
    for column, (term, _) in enumerate(terms):
        choices[list(term), column] = list(term.values())
    products = Products(
        [_share(f, j in coding.mixture, choices[j]) for j, f in enumerate(coding.factors)], len(terms)
    )
    pairs = {column: pair for column, (_, pair) in enumerate(terms) if pair}
    return _WithDifferences(products, coding, pairs) if pairs else products, [
        _name(coding, *term) for term in terms
    ]
