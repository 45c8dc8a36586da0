"""The coding that named models and formulas share: powers of coded numbers, and contrasts of labels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.polynomial import polynomial

from volsamp._base.types import Array
from volsamp.design.model.products import Products, Share
from volsamp.design.space.coding import Coding
from volsamp.design.space.factors import Categorical


class Monomial(NamedTuple):
    """`choices` holds for each factor its power, or its column of `label_columns`."""

    choices: dict[int, int]
    scale: float = 1.0

    def times(self, other: "Monomial") -> "Monomial":
        choices = {j: self.choices.get(j, 0) + other.choices.get(j, 0) for j in self.choices | other.choices}
        return Monomial(choices, self.scale * other.scale)


def label_columns(levels: int) -> Array:
    """A column of ones, Helmert's contrasts with a mean square of one, and then each level's indicator."""
    helmert = np.triu(-np.ones((levels, levels)), 1)
    helmert[np.arange(1, levels), np.arange(1, levels)] = np.arange(1, levels)
    helmert[:, 0] = 1
    return np.hstack([helmert / np.sqrt(np.mean(helmert**2, axis=0)), np.eye(levels)])


def label_choices(levels: int, *, contrasts: bool) -> range:
    """The columns that code a category. Each, modulo `levels`, is the level that it is named after."""
    return range(1, levels) if contrasts else range(levels, 2 * levels)


def _table(coding: Coding, j: int, choices: Array, unit: float) -> Array:
    factor = coding.factors[j]
    if isinstance(factor, Categorical):
        return label_columns(len(factor.levels))[:, choices]
    factor = coding.numeric(j)
    value = [factor.middle / unit, factor.half_range / unit] if j in coding.mixture else [0, 1]
    highest = int(choices.max())
    powers = np.zeros((highest + 1, highest + 1))
    for k in range(highest + 1):
        powers[: k + 1, k] = polynomial.polypow(value, k)
    return powers[:, choices]


def products_of(monomials: Sequence[Monomial], coding: Coding, unit: float) -> Products:
    """A mixture's components are not coded, but measured in `unit`."""
    choices = np.zeros((len(coding), len(monomials)), int)
    scales = np.ones(choices.shape)
    for column, monomial in enumerate(monomials):
        choices[list(monomial.choices), column] = list(monomial.choices.values())
        scales[next(iter(monomial.choices), 0), column] = monomial.scale
    shares = [
        Share(_table(coding, j, choices[j], unit) * scales[j], isinstance(factor, Categorical))
        for j, factor in enumerate(coding.factors)
    ]
    return Products(shares, len(monomials))
