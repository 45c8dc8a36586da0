"""The runs that an experimenter may make."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any

import numpy as np

from volsamp._base import checks
from volsamp._base.frozen import Frozen
from volsamp._base.limits import require_memory
from volsamp._base.types import Array, Seed
from volsamp.design.coding import Coding
from volsamp.design.constraints import as_constraints
from volsamp.design.factors import Factor, Numeric
from volsamp.design.region import Region


class Space(Frozen):
    """Factors, and the constraints between them.

    Parameters
    ----------
    factors : dict
        Maps each name to a `Continuous`, `Discrete` or `Categorical`.
    constraints : list of str or callables, optional
        A text compares arithmetic on the factors, in their own units: `"temp + 10*passes <= 100"`,
        `"catalyst != 'A' or temp <= 60"`. It may use `abs`, `sqrt`, `exp`, `log`, `log10`, `sin`,
        `cos`, `min` and `max`, and backticks around names. A function gets a DataFrame of runs, and
        returns values that are at least zero, or true, where a run is feasible.
    mixture : list of str, optional
        The factors that sum to one.

    Examples
    --------
    >>> space = vs.Space({"a": vs.Continuous(0, 1), "b": vs.Discrete([1, 2, 4])}, ["a * b <= 2"])
    >>> space.contains({"a": [0.4, 0.9], "b": [4, 4]})
    array([ True, False])
    """

    def __init__(
        self, factors: Mapping[str, Factor], constraints: Any = None, mixture: Sequence[str] | None = None
    ) -> None:
        if not isinstance(factors, Mapping) or not factors:
            raise TypeError("factors must be a non-empty dict such as {'temp': vs.Continuous(20, 80)}")
        for name, factor in factors.items():
            if not isinstance(name, str) or not isinstance(factor, Factor):
                raise TypeError(
                    "factors must map names to Continuous, Discrete or Categorical, "
                    f"not {name!r} to {factor!r}"
                )
        self._factors, self.mixture = dict(factors), () if mixture is None else _components(mixture, factors)
        coding = Coding(factors, self.mixture)
        self._region = Region(coding, as_constraints(constraints, coding))

    @property
    def factors(self) -> Mapping[str, Factor]:
        return MappingProxyType(self._factors)

    def contains(self, points: Any) -> Array:
        """Whether each run has allowed values, and meets the constraints."""
        coding = self._region.coding
        z = coding.encode(points, "points")
        allowed = [
            np.abs(c) <= 1 if f._grid is None else np.isin(c, f._grid)
            for f, c in zip(coding.factors, z.T, strict=True)
        ]
        return np.all(allowed, axis=0) & self._region.holds(z)

    def sample(self, size: int, *, rng: Seed = None) -> Any:
        """A DataFrame of uniform random runs; only roughly so if under 0.5% of the box is feasible."""
        require_memory(8 * checks.count(size, "size") * len(self._factors), f"a sample of {size} runs")
        return self._region.coding.decode(self._region.sample(size, checks.generator(rng)))

    def __repr__(self) -> str:
        constraints = self._region.constraints[bool(self.mixture) :]
        extras = (f", constraints={constraints}" if constraints else "") + (
            f", mixture={list(self.mixture)}" if self.mixture else ""
        )
        return f"Space({self._factors}{extras})"


def _components(mixture: Sequence[str], factors: Mapping[str, Factor]) -> tuple[str, ...]:
    if (
        isinstance(mixture, str)
        or not hasattr(mixture, "__iter__")
        or len(set(names := tuple(mixture))) < max(len(names), 2)
    ):
        raise ValueError(f"mixture must list two or more different factors, not {mixture!r}")
    low = high = 0.0
    for name in names:
        if not isinstance(factor := factors.get(name), Numeric) or factor.low < 0 or factor.high > 1:
            raise ValueError(
                f"the mixture's {name!r} must be a numeric factor with proportions between 0 and 1, "
                f"not {factor}"
            )
        low, high = low + factor.low, high + factor.high
    if not low < 1 < high:
        raise ValueError(
            "the mixture is infeasible: its components must sum to 1, "
            f"but their ranges sum to between {low:g} and {high:g}"
        )
    return names
