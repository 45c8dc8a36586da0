"""The space that some runs stand for, when the user names none."""

from typing import Any

import numpy as np

from volsamp._base.types import Array
from volsamp.design.model import Model, as_model
from volsamp.design.space import Categorical, Continuous, Discrete
from volsamp.design.space.coding import Coding
from volsamp.design.space.conditions import as_constraints
from volsamp.design.space.domain import Domain
from volsamp.design.space.factors import Factor
from volsamp.design.space.feasible import FeasibleSet
from volsamp.design.space.region import Region
from volsamp.design.space.relations import relations_in
from volsamp.design.study import Study, domain_of, prior_root_of

# Shares of a range that are unlikely to be anyone's levels.
_BETWEEN = np.array([0.318, 0.577])
_TRIAL_RUNS = 200


def _is_defined(model: Model, z: Array) -> bool:
    try:
        with np.errstate(all="ignore"):
            model(z)
    except (ValueError, LookupError):
        return False
    return True


def _spanned_factor(model: Model, z: Array, j: int) -> Factor:
    """Continuous, unless the model is defined only at the values in the runs."""
    factor = model.coding.factors[j]
    if isinstance(factor, Categorical):
        return factor
    between = z[[0, -1]]
    between[:, j] = (1 - _BETWEEN) * z[:, j].min() + _BETWEEN * z[:, j].max()
    values = factor.decode(z[:, j])
    return (
        Continuous(values.min(), values.max()) if _is_defined(model, between) else Discrete(np.unique(values))
    )


def _spanned_region(model: Model, runs: Domain) -> Region | None:
    """The box of the runs' ranges, where blends keep their sum; None if another relation binds them."""
    z = runs.extent()
    names = runs.coding.names
    blend = runs.coding.mixture
    if not blend and (relations := relations_in(z, runs.coding)) is not None:
        blend = relations.blend(runs.coding)
        if not blend:
            return None
    total = float(np.median(sum((runs.coding.factors[j].decode(z[:, j]) for j in blend), np.zeros(len(z)))))
    factors = {name: _spanned_factor(model, z, j) for j, name in enumerate(names)}
    coding = Coding(factors, [names[j] for j in blend], total)
    return Region(FeasibleSet(coding, as_constraints(None, coding)), runs.carried)


def spanned_study(points: Any, model: Any, prior: Any) -> tuple[Study, Array]:
    """A study over the ranges of the runs, or failing that over the runs alone; and the coded runs."""
    runs = domain_of(points, model, "points", as_ranges=True)
    made = as_model(model, runs)
    prior_root = prior_root_of(prior, made, runs)
    region = _spanned_region(made, runs) if made.has_factors else None
    if region is not None:
        # A polynomial's coding is that of the ranges already.
        wider = made if made.is_polynomial else made.recoded(region.coding)
        if _is_defined(wider, region.typical(_TRIAL_RUNS)):
            study = Study(region, wider, prior_root)
            return study, study.coding.encode_columns(runs.coding.columns(runs.extent()))
    return Study(runs, made, prior_root), runs.extent()
