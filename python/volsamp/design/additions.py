"""What a plan may have beside its factors: units with covariates, and centre points."""

from typing import Any

import numpy as np

from volsamp._base import checks, tables
from volsamp.design.space import Continuous, Space
from volsamp.design.space.coding import Coding
from volsamp.design.space.columns import category_of, factor_columns
from volsamp.design.space.domain import Domain
from volsamp.design.space.factors import Categorical, Discrete
from volsamp.design.space.feasible import FeasibleSet
from volsamp.design.space.region import Region


def with_covariates(space: Any, covariates: Any) -> tuple[Region, Any]:
    """The space with a further factor for each measured property, and the units' table."""
    if not isinstance(space, Space | Region) or not tables.is_table(covariates):
        raise TypeError("covariates must be a DataFrame with a row for each unit, and the factors a Space")
    units = tables.as_table(covariates, "covariates")
    region = space.region if isinstance(space, Space) else space
    coding = region.coding
    if shared := set(units.columns) & set(coding.names):
        raise ValueError(f"{shared.pop()!r} is both a factor and a covariate")
    factors = dict(zip(coding.names, coding.factors, strict=True))
    for name in factor_columns({name: units[name] for name in units.columns}, "covariates"):
        where = f"column {name!r} of covariates"
        if (category := category_of(units[name], where, ())) is not None:
            factors[name] = category
        else:
            values = np.unique(checks.numbers(units[name], where))
            factors[name] = Discrete(values) if len(values) < 4 else Continuous(values[0], values[-1])
    wider = Coding(factors, [coding.names[j] for j in coding.mixture], coding.total)
    return Region(FeasibleSet(wider, region.feasible.constraints)), units


def centres(domain: Domain, count: int) -> Any:
    """A table of runs with each number at the middle of its range, and the categories' levels in turn."""
    if domain.is_listed:
        raise ValueError("center_points need a Space: among candidates, pass the central ones as fixed")
    coding = domain.coding
    z = np.zeros((count, len(coding)))
    for j, factor in enumerate(coding.factors):
        if isinstance(factor, Categorical):
            z[:, j] = np.resize(factor.grid, count)
        elif isinstance(factor, Discrete):
            z[:, j] = factor.grid[np.abs(factor.grid).argmin()]
        elif isinstance(factor, Continuous) and j in coding.mixture:
            # Every component is the same share of the way through its range.
            low, high = np.sum(
                [[coding.numeric(k).low, coding.numeric(k).high] for k in coding.mixture], axis=0
            )
            z[:, j] = (2 * (coding.total - low) / (high - low) - 1) * (factor.grid is None)
    if not domain.feasible.holds(z).all():
        raise ValueError(
            "the centre of the factors' ranges breaks a constraint: pass a run of your own as fixed"
        )
    return coding.decode(z)
