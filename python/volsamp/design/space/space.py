"""The runs that an experimenter may make."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any

import numpy as np

from volsamp._base import checks
from volsamp._base.frozen import Frozen
from volsamp._base.limits import require_memory
from volsamp._base.types import Array, Seed
from volsamp.design.space.coding import Coding
from volsamp.design.space.conditions import as_constraints
from volsamp.design.space.factors import Continuous, Factor, Numeric
from volsamp.design.space.feasible import FeasibleSet
from volsamp.design.space.region import Region
from volsamp.design.space.sampling import Sampler

# The copies of a sample that exist while it is drawn and decoded.
_SAMPLE_COPIES = 8


class Space(Frozen):
    """Factors, and the constraints between them.

    Parameters
    ----------
    factors : dict
        Maps each name to a `Continuous`, `Discrete` or `Categorical`.
    constraints : list of str or callables, optional
        A text compares arithmetic on the factors, in their own units: `"temp + 10*passes <= 100"`,
        `"catalyst != 'A' or temp <= 60"`. It may use `and`, `or`, `not`, `in`, `abs`, `sqrt`, `exp`,
        `log`, `log10`, `sin`, `cos`, `min` and `max`, and backticks around names. A function gets a
        DataFrame of runs, and returns values that are at least zero, or true, where a run is feasible.
    mixture : list of str, optional
        The factors that sum to `total`.
    total : float
        Such as 100 for percentages. Named models see each component's share of it.

    Examples
    --------
    >>> space = vs.Space({"a": vs.Continuous(0, 1), "b": vs.Discrete([1, 2, 4])}, ["a * b <= 2"])
    >>> space.contains({"a": [0.4, 0.9], "b": [4, 4]})
    array([ True, False])
    """

    def __init__(
        self,
        factors: Mapping[str, Factor],
        constraints: Any = None,
        mixture: Sequence[str] | None = None,
        total: float = 1,
    ) -> None:
        if not isinstance(factors, Mapping) or not factors:
            raise TypeError("factors must be a non-empty dict such as {'temp': vs.Continuous(20, 80)}")
        for name, factor in factors.items():
            if not isinstance(name, str) or not isinstance(factor, Factor):
                raise TypeError(
                    "factors must map names to Continuous, Discrete or Categorical, "
                    f"not {name!r} to {factor!r}"
                )
        self._factors = dict(factors)
        self.total = checks.number(total, "total", 0)
        if mixture is None and self.total != 1:
            raise ValueError("total is what a mixture sums to: name its components with mixture=")
        self.mixture = () if mixture is None else _components(mixture, factors, self.total)
        coding = Coding(factors, self.mixture, self.total)
        self.region = Region(FeasibleSet(coding, as_constraints(constraints, coding)))

    @property
    def factors(self) -> Mapping[str, Factor]:
        return MappingProxyType(self._factors)

    def contains(self, points: Any) -> Array:
        """Whether each run has allowed values, and meets the constraints."""
        z = self.region.encode(points, "points")
        coding = self.region.coding
        table = coding.table(points, "points")
        # The given numbers themselves, since coding them may move one across a boundary.
        given = {name: np.asarray(table[name], float) for name, f in self._factors.items() if f.grid is None}
        allowed = self.region.feasible.allows(coding.columns(z) | given, len(z))
        for factor, column in zip(self._factors.values(), z.T, strict=True):
            allowed &= np.abs(column) <= 1 if factor.grid is None else np.isin(column, factor.grid)
        return allowed

    def sample(self, size: int, *, rng: Seed = None) -> Any:
        """A DataFrame of uniform random runs; only roughly so if under 0.5% of the box is feasible."""
        size = checks.count(size, "size")
        require_memory(_SAMPLE_COPIES * size * len(self._factors), f"a sample of {size} runs")
        return self.region.coding.decode(Sampler(self.region.feasible, checks.generator(rng)).sample(size))

    def __repr__(self) -> str:
        parts = [repr(self._factors)]
        if constraints := self.region.feasible.constraints[bool(self.mixture) :]:
            parts.append(f"constraints={constraints}")
        if self.mixture:
            parts.append(f"mixture={list(self.mixture)}")
        if self.total != 1:
            parts.append(f"total={self.total:g}")
        return f"Space({', '.join(parts)})"


def _components(mixture: Sequence[str], factors: Mapping[str, Factor], total: float) -> tuple[str, ...]:
    names = () if isinstance(mixture, str) or not hasattr(mixture, "__iter__") else tuple(mixture)
    if len(set(names)) < max(len(names), 2):
        raise ValueError(f"mixture must list two or more different factors, not {mixture!r}")
    low = high = 0.0
    for name in names:
        factor = factors.get(name)
        if not isinstance(factor, Numeric) or factor.low < 0 or factor.high > total:
            raise ValueError(
                f"the mixture's {name!r} must be a numeric factor between 0 and the total, {total:g}, "
                f"not {factor}"
            )
        if isinstance(factor, Continuous) and factor.log:
            raise ValueError(f"the mixture's {name!r} cannot have log=True: write log({name}) in a formula")
        low += factor.low
        high += factor.high
    if not low < total < high:
        raise ValueError(
            f"the mixture is infeasible: its components must sum to {total:g}, "
            f"but their ranges sum to between {low:g} and {high:g}"
        )
    return names
