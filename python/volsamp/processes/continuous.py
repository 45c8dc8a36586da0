"""What all projection DPPs on a measure share."""

from abc import abstractmethod
from concurrent.futures import Executor
from typing import Any

import numpy as np

from volsamp import _core
from volsamp._base import checks
from volsamp._base.frozen import native
from volsamp._base.limits import require_memory
from volsamp._base.parallel import seed
from volsamp._base.types import Array
from volsamp.measures import Measure
from volsamp.processes.base import Process


class ProjectionProcess(Process):
    """The law `det[K(xᵢ, xⱼ)]/n! dμⁿ` with `K(x, y) = φ(x)·φ(y)`, for `φ` orthonormal in `L²(μ)`.

    A draw is an `(n, d)` array.
    """

    measure: Measure
    n: int

    def features(self, X: Any) -> Array:
        """The `n` orthonormal functions at the rows of `X`, as a `(len(X), n)` array."""
        points = checks.points(X, "X", self.measure.dim, least=0)
        require_memory(2 * len(points) * self.n, f"features at {len(points)} points")
        with np.errstate(over="ignore", invalid="ignore"):
            directions, log_norms = self._directions(points)
            features = directions * np.exp(log_norms)[:, None]
        if not np.isfinite(features).all():
            raise ValueError("the features overflow float64 at X: its points lie too far out for this degree")
        return features

    def kernel(self, X: Any, Y: Any = None) -> Array:
        """The matrix of `K(x, y)` for the rows of `X` and of `Y` (by default `X`)."""
        left = self.features(X)
        right = left if Y is None else self.features(Y)
        require_memory(len(left) * len(right), "the kernel matrix")
        return left @ right.T

    @abstractmethod
    def _directions(self, points: Array) -> tuple[Array, Array]:
        """`φ/‖φ‖` and `log ‖φ‖` at each point."""

    @abstractmethod
    def _sample_marginal(self, size: int, rng: np.random.Generator) -> Array:
        """Independent points from `K(x, x)/n dμ`."""

    def _draw_floats(self) -> float:
        return self.n * self.measure.dim


class TensorProcess(ProjectionProcess):
    """A projection DPP whose functions are products over the axes."""

    @abstractmethod
    def _build(self) -> _core.Tensor:
        """The functions, orthonormal for the normalised measure, in the tensor's coordinates."""

    @native
    def _tensor(self) -> _core.Tensor:
        return self._build()

    def _to_user(self, z: Array) -> Array:
        return self.measure._from_standard(z)

    def _to_tensor(self, points: Array) -> Array:
        assert self.measure.axes is not None
        return self.measure.axes.to_standard(points)

    def _draw(self, seeds: Array) -> Array:
        draws = _core.sample_tensors([self._tensor], seeds)
        return self._to_user(draws.reshape(len(seeds), self.n, -1))

    def _directions(self, points: Array) -> tuple[Array, Array]:
        directions, log_norms = self._tensor.evaluate(self._to_tensor(points))
        return directions, log_norms - np.log(self.measure.mass) / 2

    def _sample_marginal(self, size: int, rng: np.random.Generator) -> Array:
        return self._to_user(self._tensor.sample_marginal(size, seed(rng)))


class Delegating(ProjectionProcess):
    """A projection DPP that hands its work to the process that suits its arguments."""

    _process: ProjectionProcess

    def _draw_all(self, seeds: Array, executor: Executor | None) -> Array | list[Array]:
        return self._process._draw_all(seeds, executor)

    def _draw(self, seeds: Array) -> Array | list[Array]:
        return self._process._draw(seeds)

    def _directions(self, points: Array) -> tuple[Array, Array]:
        return self._process._directions(points)

    def _sample_marginal(self, size: int, rng: np.random.Generator) -> Array:
        return self._process._sample_marginal(size, rng)
