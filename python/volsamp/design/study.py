"""A domain with a model and a prior: what designs are judged in."""

from collections.abc import Callable
from typing import Any

import numpy as np

from volsamp._base import checks, matrices
from volsamp._base.frozen import Frozen, lazy
from volsamp._base.limits import require_memory
from volsamp._base.types import Array, Function
from volsamp.design.criteria import Determinant, Information, Trace
from volsamp.design.model import Model, as_model, factors_in, is_formula
from volsamp.design.model.imitation import imitate
from volsamp.design.model.products import Products
from volsamp.design.options import AVERAGING
from volsamp.design.space import Space
from volsamp.design.space.candidates import CandidateList, checked_rows, column_names
from volsamp.design.space.domain import Domain
from volsamp.design.space.factors import Factor

# Exact moments lose twice the digits that a root from cubature does, so they need this conditioning.
_LEAST_EIGENVALUE = 1e-9


def domain_of(space: Any, model: Any, name: str = "space", fixed: Any = None) -> Domain:
    """The domain behind an argument, which errors call `name`."""
    if isinstance(space, Domain):
        return space
    if isinstance(space, Space):
        return space.region
    if isinstance(space, dict) and any(isinstance(value, Factor) for value in space.values()):
        raise TypeError(f"{name} must be a Space or candidates: wrap the factors in vs.Space(...)")
    rows = checked_rows(space, name)
    # A function may look at any column.
    used = factors_in(model, column_names(rows)) if is_formula(model) else None
    if not isinstance(model, str):
        used = column_names(rows)
    return CandidateList(rows, name, used, coded=isinstance(model, str), fixed=fixed)


class Study(Frozen):
    """Checks the arguments that all design functions share."""

    def __init__(self, domain: Domain, model: Any, prior: Any) -> None:
        self.domain = domain
        self.coding = domain.coding
        self.model: Model = as_model(model, domain)
        self.size = len(self.model)
        self.prior_root = matrices.precision_root(prior, self.size)

    def criterion(self, name: str) -> Information:
        return CRITERIA[checks.option(name, "criterion", CRITERIA)](self)

    def is_exact(self, criterion: str) -> bool:
        """Whether a criterion's value is free of cubature."""
        return criterion != "I" or self.moments_are_exact

    def omissions(self) -> list[str]:
        """Sentences on the columns and factors that the model was not given."""
        return []

    @lazy
    def products(self) -> Products | None:
        """The model as products over the factors, or else an imitation that may guide a search."""
        if self.model.products is not None or self.domain.is_listed or self.domain.feasible.constraints:
            return self.model.products
        return imitate(self.model)

    @property
    def degrees(self) -> list[int] | None:
        return None if self.products is None else self.products.degrees

    @lazy
    def fast(self) -> Function:
        return self.products or self.model

    def rows(self, z: Array) -> Array:
        """The model matrix of many runs."""
        work = f"a model matrix of {len(z)} runs and {self.size} terms"
        require_memory(2 * len(z) * self.size, work, "use fewer")
        return self.fast(z)

    @lazy
    def moments_are_exact(self) -> bool:
        return self.domain.is_listed or (self.products is not None and not self.domain.feasible.constraints)

    @lazy
    def moments_root(self) -> Array:
        """A root of the mean of `φφᵀ` over the candidates, or over the whole range of the factors."""
        if (root := self._exact_moments_root()) is not None:
            return root
        size = int(
            np.clip(
                AVERAGING.effort / self.size**2, AVERAGING.least_per_term * self.size, AVERAGING.most_runs
            )
        )
        try:
            return self._averaged_root(*self.domain.averaging_rule(size, whole_range=True))
        except (ValueError, LookupError):  # The model is not defined between a discrete factor's levels.
            return self._averaged_root(*self.domain.averaging_rule(size, whole_range=False))

    def _averaged_root(self, z: Array, weights: Array) -> Array:
        rows = self.rows(z)
        rows *= np.sqrt(weights / weights.sum())[:, None]
        return matrices.gram_root(rows)

    def _exact_moments_root(self) -> Array | None:
        if self.products is None or self.domain.is_listed or not self.moments_are_exact:
            return None
        scales = matrices.column_norms(self.products(self.domain.extent()))
        with np.errstate(all="ignore"):
            moments = self.products.moments() / scales / scales[:, None]
        if not np.isfinite(moments).all():
            return None
        values = np.linalg.eigvalsh(moments)
        return np.linalg.cholesky(moments).T * scales if values[0] > _LEAST_EIGENVALUE * values[-1] else None


CRITERIA: dict[str, Callable[[Study], Information]] = {
    "D": lambda study: Determinant(study.prior_root),
    "A": lambda study: Trace(study.prior_root, np.eye(study.size)),
    "I": lambda study: Trace(study.prior_root, study.moments_root),
}
