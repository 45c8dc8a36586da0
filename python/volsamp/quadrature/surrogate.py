"""Kernel interpolation around an unknown constant, with errors scaled to the data."""

from typing import Any

import numpy as np

from volsamp import _core
from volsamp._base.frozen import Frozen, lazy, native
from volsamp._base.limits import require_memory
from volsamp._base.types import EPS, Array
from volsamp.quadrature.result import root_sum_of_squares
from volsamp.rkhs.elements import Mean


def factorise(gram: Array, nugget: float = 0.0) -> _core.Cholesky:
    """The factor of `gram + nugget · I`, with the nugget raised as little as stability allows."""
    size = np.diag(gram).max() or 1.0
    nugget = max(nugget, EPS * size * (2 + len(gram) / 16))
    while (factor := _core.Cholesky.of(gram, nugget)) is None:
        if (nugget := 4 * nugget) > 1e-4 * size:
            raise ValueError("kernel is not positive semi-definite on these nodes")
    return factor


def merge_repeats(nodes: Array, values: Array) -> tuple[Array, Array]:
    """Each distinct node once, in the order of first appearance, with the mean of its values."""
    _, first, where, counts = np.unique(
        nodes, axis=0, return_index=True, return_inverse=True, return_counts=True
    )
    if len(first) == len(nodes):
        return nodes, values
    sums = np.zeros((len(first), values.shape[1]))
    np.add.at(sums, where.ravel(), values)
    order = np.argsort(first)
    return nodes[first[order]], (sums / counts[:, None])[order]


class Surrogate(Frozen):
    """The posterior of a Gaussian process with a flat prior on its mean, for each column of `values`.

    Attributes
    ----------
    constants : (m,) array
    coefficients : (n, m) array
        The surrogate is `constants + κ(·, nodes) @ coefficients`.
    amplitudes : (m,) array
        The process's standard deviation over the kernel's, by restricted maximum likelihood.
    """

    def __init__(self, kernel: Any, nodes: Array, values: Array, nugget: float = 0.0) -> None:
        require_memory(3 * len(nodes) ** 2, f"a kernel fit on {len(nodes)} nodes", "use fewer")
        self.kernel, self.nodes, self._asked_nugget = kernel, np.ascontiguousarray(nodes), nugget
        self._centre = centre = np.median(values, axis=0)
        self._centred = values - centre
        solved = self._factor.solve(np.vstack([np.ones(len(nodes)), self._centred.T]))
        self._of_ones, self._precision = solved[0], solved[0].sum()
        offsets = solved[1:].sum(axis=1) / self._precision
        self.constants, self.coefficients = centre + offsets, solved[1:].T - np.outer(self._of_ones, offsets)
        squares = np.sum(self.coefficients * (self._centred - offsets), axis=0)
        self.amplitudes = np.sqrt(np.maximum(squares, 0) / max(len(nodes) - 1, 1))

    @native
    def _factor(self) -> _core.Cholesky:
        return factorise(self.kernel._gram(self.nodes, self.nodes), self._asked_nugget)

    @lazy
    def left_out(self) -> Array:
        """The error at each node of the surrogate built without it."""
        precisions = self._factor.inverse_diagonal() - self._of_ones**2 / self._precision
        return self.coefficients / np.maximum(precisions, 1e-300)[:, None]

    def __call__(self, points: Array) -> Array:
        return self.constants + self.kernel._sums(points, self.nodes, self.coefficients)

    def power(self, points: Array) -> Array:
        """The largest error at each point, over constants plus the kernel's unit ball."""
        handle = self.kernel._handle(points.shape[1])
        whole = self.kernel.diagonal(points)
        explained = _core.explained(handle, (self.nodes, self._factor.lower()), points)
        shortfall = 1 - self.kernel._sums(points, self.nodes, self._of_ones)
        return np.sqrt(np.maximum(whole - explained, 0) + shortfall**2 / self._precision + EPS * whole)

    def doubt(self, mean: Mean) -> Array:
        """The part of the integrals' errors that comes from the mean element."""
        sizes = np.sqrt(np.mean((self._centre + self._centred) ** 2, axis=0))
        return np.hypot(mean.doubt(self.nodes, self.coefficients, self.constants), mean.slack * sizes)

    def integral(self, mean: Mean, has_tails: bool = False) -> tuple[Array, Array]:
        """The surrogate's integrals, and their standard errors.

        The posterior deviation is only as honest as the kernel is right, so it is held close to
        the jackknife error, which sums each node's weight times its leave-one-out residual.
        That cannot see past the last node, so it holds more loosely under a measure with tails.
        """
        at_nodes = mean(self.nodes)
        weights = self._factor.solve(at_nodes[None])[0]
        shortfall = mean.total - weights.sum()
        variance = (
            1e100
            if mean.is_costly
            else mean.squared_norm - weights @ at_nodes + shortfall**2 / self._precision
        )
        weights += shortfall / self._precision * self._of_ones
        value = self._centre * mean.total + weights @ self._centred
        if len(weights) < 2:
            return value, np.zeros_like(value)
        deviation = self.amplitudes * np.sqrt(max(variance, 0) + mean.tolerance)
        jackknife = root_sum_of_squares(weights[:, None] * self.left_out)
        error = np.clip(deviation, jackknife, (1.3 + 20 / len(weights) + 2 * has_tails) * jackknife)
        return value, np.hypot(error, self.doubt(mean))
