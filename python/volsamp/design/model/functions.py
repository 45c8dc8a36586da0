"""A user's function as a model."""

import numpy as np

from volsamp._base import checks
from volsamp._base.types import Array, Function
from volsamp.design.model.base import Model, trial_runs
from volsamp.design.space.columns import Uncoded
from volsamp.design.space.domain import Domain


class FunctionModel(Model):
    """A function of runs in the user's units, or with None those runs themselves."""

    has_meaning = False
    label = "model(points)"

    def __init__(self, function: Function | None, domain: Domain) -> None:
        self.function = function
        self.has_factors = function is not None
        self.coding = domain.coding
        if function is None and not self.coding.is_numeric:
            raise TypeError("with model=None, the runs must hold real numbers, and no labels")
        runs = trial_runs(domain)
        if function is None:
            names = list(map(str, self.coding.names))
        else:
            names = [f"column {j}" for j in range(self.unchecked(runs).shape[1])]
        self._set_terms(zip(names, names, strict=True))
        self._require_rowwise(runs)

    def unchecked(self, z: Array) -> Array:
        if not self.coding.is_numeric:
            points = self.coding.decode(z)
        elif all(isinstance(factor, Uncoded) for factor in self.coding.factors):
            points = z.copy()
        else:
            points = np.column_stack(list(self.coding.columns(z).values())).astype(float, copy=False)
        if self.function is None:
            return points
        values = checks.returned(self.function(points), self.label, len(z), allow_nan=True)
        return np.array(values.reshape(len(z), -1))
