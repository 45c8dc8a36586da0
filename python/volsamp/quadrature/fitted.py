"""Rules for an unknown kernel, which `estimate` fits to the values."""

import numpy as np

from volsamp._base.frozen import Frozen, lazy
from volsamp._base.types import Array, Function
from volsamp.kernels import ProductMatern
from volsamp.measures import Measure
from volsamp.quadrature.inputs import Inputs
from volsamp.quadrature.known import KnownKernel, Weighting
from volsamp.quadrature.nodes import default_nodes, default_weights
from volsamp.quadrature.rule import QuadratureRule


class FittedKernel(Frozen):
    """Maps a seed to a rule."""

    def __init__(self, measure: Measure, n: int, method: str, g: Function | None) -> None:
        self.inputs = Inputs(measure, g)
        self.n = n
        self.method = method

    @lazy
    def _guided(self) -> KnownKernel:
        """For the methods that draw their nodes from a kernel's process."""
        inputs = self.inputs
        dim = inputs.measure.dim
        guess = inputs.placing_kernel(ProductMatern(1.5, np.full(dim, dim**0.5)))
        g = None if inputs.g is None else inputs.placed_g
        return KnownKernel(Weighting(guess, inputs.placed_on, g, self.n), self.n, self.method)

    def _rule(self, nodes: Array, weights: Array) -> QuadratureRule:
        inputs = self.inputs
        extender = self._extended if self.method == "kernel" else None
        return QuadratureRule(
            nodes,
            weights,
            self.method,
            inputs.measure,
            g=inputs.g,
            _estimator=None,
            _extender=extender,
            _inputs=inputs,
        )

    def __call__(self, rng: np.random.Generator) -> QuadratureRule:
        if self.method == "kernel":
            return self._extended(np.empty((0, self.inputs.measure.dim)), self.n, rng)
        drawn = self._guided(rng)
        weights = drawn.weights * (self.inputs.measure.mass / drawn.measure.mass)
        return self._rule(self.inputs.from_placed(drawn.nodes), weights)

    def _extended(self, fixed: Array, count: int, rng: np.random.Generator) -> QuadratureRule:
        nodes = np.vstack([fixed, default_nodes(self.inputs, fixed, count, rng)])
        return self._rule(nodes, default_weights(self.inputs, nodes))
