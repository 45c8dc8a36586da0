"""Places nodes for a known kernel: determinantal starts, then descent on the worst-case error."""

import numpy as np

from volsamp._base import matrices
from volsamp._base.blas import one_blas_thread
from volsamp._base.frozen import Frozen
from volsamp._base.limits import require_memory
from volsamp._base.parallel import seed
from volsamp._base.progress import Progress
from volsamp._base.rows import keys
from volsamp._base.types import Array
from volsamp.kernels import Kernel
from volsamp.measures import Measure, cubature
from volsamp.measures.general import AtomLine
from volsamp.measures.line import Line
from volsamp.processes.finite.items import Items
from volsamp.processes.importance import Importance
from volsamp.quadrature.surrogate import factorise
from volsamp.quadrature.weights import squared_error
from volsamp.rkhs.elements import Atoms, Mean, Separable

# What all the descents of one rule may cost, in flops; then the most steps in one descent.
_BUDGET = 4e10
_STEPS = 250


def _reach(line: Line, z: Array) -> Array:
    """For each coordinate, the interval of the support in which it may move."""
    if isinstance(line, AtomLine):
        return np.column_stack([z, z])
    edges = line.panels(1).above(1e-40).edges
    gaps = np.flatnonzero(edges[1:, 0] - edges[:-1, 1] > 1e-9 * (edges[-1, 1] - edges[0, 0]))
    parts = np.column_stack([edges[np.r_[0, gaps + 1], 0], edges[np.r_[gaps, -1], 1]])
    # Integrands may be singular on the boundary, so nodes keep off it.
    margin = 1e-9 * np.minimum(parts[:, 1:] - parts[:, :1], 1) * [1, -1]
    own = (parts + margin)[np.maximum(np.searchsorted(parts[:, 0], z, side="right") - 1, 0)]
    return np.column_stack([np.minimum(own[:, 0], z), np.maximum(own[:, 1], z)])


def _atom_count(mean: Mean) -> int:
    parts = mean.factors if isinstance(mean, Separable) else [mean]
    return sum(len(part.nodes) for part in parts if isinstance(part, Atoms))


class Placement(Frozen):
    """Adds nodes to some `fixed` ones."""

    def __init__(self, kernel: Kernel, measure: Measure, mean: Mean) -> None:
        self.kernel, self.measure, self.mean = kernel, measure, mean

    @one_blas_thread()
    def __call__(self, fixed: Array, count: int, rng: np.random.Generator) -> Array:
        size, dim = len(fixed) + count, self.measure.dim
        require_memory(5 * size * size, f"a kernel rule on {size} nodes", "use fewer, or give no kernel")
        compiled = self.kernel._handle(dim) is not self.kernel
        each = 40 * (dim + 4) if compiled else 400 * (2 * dim + 1)
        steps = int(_BUDGET / (size**3 / 3 + each * size * (size + _atom_count(self.mean)) + 2e7))
        if self.measure.axes is None or cubature.is_finite(self.measure):
            return self._start(fixed, count, rng, greedy=True)
        starts = int(np.clip(steps / _STEPS / 2, 1, 3))
        # Steps on a few dozen nodes are cheap, and smooth kernels go on gaining from them.
        length = min(steps, _STEPS * (3 if size <= 100 else 1))
        found = [
            self._descend(fixed, self._start(fixed, count, rng, start == 0), length)
            for start in range(starts)
        ]
        return min(found, key=lambda pair: pair[0])[1]

    def _pool(self, size: int, rng: np.random.Generator) -> Array:
        """Candidates, which reach further into the tails than the measure does."""
        if cubature.is_finite(self.measure) and cubature.rule_size(self.measure, 1) <= 8 * size:
            atoms, weights = cubature.product_rule(self.measure, 1)
            return np.unique(atoms[weights > 0], axis=0)
        plain = self.measure._from_unit(cubature.sobol(self.measure.dim, size, rng))
        if not self.measure._has_tails:
            return np.unique(plain, axis=0)
        wide, weights = Importance.wide(self.measure).sample(size, rng)
        return np.unique(np.vstack([plain[: size // 2], wide[weights > 1e-8][: size // 2]]), axis=0)

    def _start(self, fixed: Array, count: int, rng: np.random.Generator, greedy: bool) -> Array:
        """Greedy picks from a pool, or a randomly pivoted draw; the rest fills a low rank up."""
        size = len(fixed) + count
        pool = self._pool(max(2 * size, min(8 * size + 500, int(2e9 / size**2))), rng)
        pool = pool[~np.isin(keys(pool), keys(fixed))]
        if len(pool) < count:
            raise ValueError(
                f"the measure has only {len(pool) + len(fixed)} distinct points within reach, "
                f"fewer than the {size} nodes asked for"
            )
        if greedy and size <= 1500:
            picks = self._greedy(fixed, pool, count)
        else:
            picks = Items(np.vstack([fixed, pool]), self.kernel).random_pivots(
                size, seed(rng), range(len(fixed))
            )[0]
            picks = (picks[picks >= len(fixed)] - len(fixed))[:count]
        return pool[np.r_[picks, rng.permutation(np.setdiff1d(np.arange(len(pool)), picks))][:count]]

    def _greedy(self, fixed: Array, pool: Array, count: int) -> Array:
        """Sequential Bayesian quadrature: each pick lowers the error most."""
        order = matrices.pivoted_cholesky(self.kernel._gram(fixed, fixed), 1e-12)[0]
        points = np.vstack([fixed[order], pool])
        whole, left = self.kernel.diagonal(points), self.mean(points)
        residuals, factor, picks = whole.copy(), np.zeros((len(order) + count, len(points))), []
        for step in range(len(factor)):
            gains = np.where(residuals > 1e-13 * whole, left**2 / np.maximum(residuals, 1e-300), -1)
            pick = step if step < len(order) else int(gains.argmax())
            if gains[pick] < 0:
                continue
            column = self.kernel._gram(points[[pick]], points)[0] - np.einsum(
                "k,kn->n", factor[:step, pick], factor[:step]
            )
            factor[step] = column / np.sqrt(residuals[pick])
            left -= factor[step] * left[pick] / np.sqrt(residuals[pick])
            residuals -= factor[step] ** 2
            residuals[pick] = 0
            picks.append(pick - len(order))
        return np.array([pick for pick in picks if pick >= 0], np.int64)

    def _cost(self, nodes: Array, moving: int) -> tuple[float, Array]:
        """The log of the squared error, and its gradient in the last `moving` nodes."""
        gram = self.kernel._gram(nodes, nodes)
        at_nodes, slopes = self.mean.with_gradient(nodes)
        weights = factorise(gram).solve(at_nodes[None])[0]
        value, margin = squared_error(gram, at_nodes, weights, self.mean)
        error = max(value, 0) + margin + 0.1 * self.mean.distance**2 + 1e-300
        pulls = (
            self.kernel._gradient(nodes[-moving:], nodes, np.tile(weights, (moving, 1))) - slopes[-moving:]
        )
        return float(np.log(error)), pulls * (2 * weights[-moving:, None] / error)

    def _descend(self, fixed: Array, start: Array, steps: int) -> tuple[float, Array]:
        """L-BFGS in standard coordinates, scaled so that a unit step is a gap between nodes."""
        from scipy.optimize import Bounds, minimize

        axes = self.measure.axes
        assert axes is not None
        if steps < 5:
            return 0.0, start
        z = axes.to_standard(start)
        reach = np.stack([_reach(line, column) for line, column in zip(axes.lines, z.T, strict=True)], axis=1)
        units = np.where(z.std(axis=0) > 0, z.std(axis=0), 1)
        progress, calls = Progress("placing nodes", steps), iter(range(10 * steps))

        def cost(flat: Array) -> tuple[float, Array]:
            progress.show(next(calls))
            value, gradient = self._cost(
                np.vstack([fixed, axes.to_user(flat.reshape(z.shape) * units)]), len(z)
            )
            gradient *= axes.scale
            return value, ((gradient if axes.mixing is None else gradient @ axes.mixing) * units).ravel()

        bounds = Bounds((reach[..., 0] / units).ravel(), (reach[..., 1] / units).ravel())
        options = {"maxfun": steps, "maxiter": steps, "ftol": 1e-7, "gtol": 1e-6}
        try:
            found = minimize(cost, (z / units).ravel(), (), "L-BFGS-B", True, bounds=bounds, options=options)
        finally:
            progress.close()
        return float(found.fun), self.measure._from_standard(
            np.where(reach[..., 0] < reach[..., 1], found.x.reshape(z.shape) * units, z)
        )
