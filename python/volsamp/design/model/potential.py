"""A model with further terms that may matter (DuMouchel and Jones 1994)."""

import numpy as np

from volsamp._base import matrices
from volsamp._base.types import Array
from volsamp.design.model.aliases import aliases_in
from volsamp.design.model.base import Model
from volsamp.design.space.domain import Domain

_RUNS_PER_TERM = 20


def further_columns(primary: Model, potential: Model, domain: Domain) -> list[int]:
    """The potential model's columns that add something to the primary one's, in the domain."""
    z = domain.typical(_RUNS_PER_TERM * (len(primary) + len(potential)))
    first, second = primary(z), potential(z)
    known = aliases_in(matrices.gram_root(np.hstack([first, second])))
    if not (columns := [j for j in range(len(potential)) if len(primary) + j not in known]):
        raise ValueError("potential has no term that the model lacks")
    return columns


class WithPotential(Model):
    """The primary model's columns, and then the further ones."""

    def __init__(self, primary: Model, potential: Model, domain: Domain) -> None:
        self.primary = primary
        self.potential = potential
        self.further = further_columns(primary, potential, domain)
        self.coding = primary.coding
        self.label = f"{primary.label} with potential terms"
        self.has_meaning = primary.has_meaning and potential.has_meaning
        names = [*primary.terms, *(potential.terms[j] for j in self.further)]
        self._set_terms(zip(names, names, strict=True))

    @property
    def is_polynomial(self) -> bool:
        """The parts keep their coding, as polynomials do."""
        return True

    def unchecked(self, z: Array) -> Array:
        return np.hstack([self.primary.unchecked(z), self.potential.unchecked(z)[:, self.further]])

    def prior_root(self, primary_root: Array) -> Array:
        """A further coefficient is about as large as the noise."""
        own = np.pad(primary_root, ((0, 0), (0, len(self.further))))
        return np.vstack([own, np.eye(len(self))[len(self.primary) :]])
