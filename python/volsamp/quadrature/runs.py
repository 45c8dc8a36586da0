"""A simulator's runs, with a surrogate for each of its outputs."""

from typing import Any

import numpy as np

from volsamp._base.frozen import Frozen, lazy
from volsamp._base.scales import binary_scale
from volsamp._base.types import Array
from volsamp.measures import Measure
from volsamp.quadrature.inputs import Inputs
from volsamp.quadrature.nodes import default_nodes, tail
from volsamp.quadrature.output import Output
from volsamp.quadrature.peaks import nodes_for_peak
from volsamp.quadrature.statistics import Distribution
from volsamp.surrogate.interpolant import Interpolant
from volsamp.surrogate.logarithm import LogRegression


class Runs(Frozen):
    """Nodes and their `(n,)` or `(n, m)` values, with NaN for a failure. All else is computed on first use.

    Attributes
    ----------
    columns, scales : arrays
        The values with a column for each output, divided by scales so that no square overflows.
    """

    def __init__(
        self,
        inputs: Inputs | Measure,
        nodes: Array,
        values: Array,
        names: Any = None,
        is_spread: bool = False,
    ) -> None:
        self._given = inputs
        self.measure = inputs.measure if isinstance(inputs, Inputs) else inputs
        self.names = self.measure.names or names
        self.nodes = nodes
        self.values = values
        self.is_spread = is_spread
        columns = values.reshape(len(values), -1)
        self.has_failed = np.isnan(columns)
        if self.has_failed.all(axis=0).any():
            raise ValueError("every run has failed: the values of an output are all NaN")
        self.scales = binary_scale(columns)
        self.columns = columns / self.scales

    @lazy
    def inputs(self) -> Inputs:
        return self._given if isinstance(self._given, Inputs) else Inputs(self.measure)

    @lazy
    def outputs(self) -> list[Output]:
        pairs = zip(self.columns.T, ~self.has_failed.T, strict=True)
        return [Output(self.inputs, self.nodes[ran], column[ran], self.is_spread) for column, ran in pairs]

    @lazy
    def distributions(self) -> list[Distribution]:
        return list(map(Distribution, self.outputs))

    @lazy
    def surrogate(self) -> Interpolant:
        models = [output.model for output in self.outputs]
        return Interpolant(self.nodes, self.values, self.names, self.inputs.frame, models, self.scales)

    @property
    def is_peaked(self) -> bool:
        return any(output.is_peaked for output in self.outputs)

    def next_nodes(self, count: int, pending: Array, rng: np.random.Generator) -> Array:
        """A failed run counts as made, so that it is not proposed again."""
        fixed = np.vstack([self.nodes, pending])
        for output in self.outputs:
            if output.is_peaked:
                model = output.model
                if not isinstance(model, LogRegression):
                    model = LogRegression(self.inputs.frame.convert(output.nodes), output.values)
                return nodes_for_peak(model, self.inputs, fixed, count, rng, tail(len(fixed) + count))
        # With several outputs, no one kernel speaks for all.
        is_alone = len(self.outputs) == 1 and not self.outputs[0].is_complete
        fitted = self.outputs[0].model.posterior.kernel if is_alone else None
        return default_nodes(self.inputs, fixed, count, rng, fitted)
