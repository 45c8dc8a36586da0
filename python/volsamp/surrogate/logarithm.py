"""The surrogate of a sharply peaked, positive function, such as a likelihood, through its logarithm."""

import numpy as np

from volsamp._base.frozen import Frozen
from volsamp._base.types import Array
from volsamp.surrogate.regression import Regression

# Values are peaked if a quarter of them are below this share of the largest…
_LOW = 1e-5
# …and those that are not zero span so many decades, or are so few that they cannot show it.
_DECADES = 4
_FEW = 3
# Nodes this far below the top, in the logarithm, only mark where the function is nil. Enough are
# kept all the same to show a quadratic several times over.
_DEPTH = 25
_NODES_PER_COEFFICIENT = 2
# Where the logarithm would pass the highest value by more, it is not believed.
_MOST_RISE = 200


def is_peaked(values: Array) -> bool:
    sizes = np.abs(values)
    positive = sizes[sizes > 0]
    is_count = bool((values == np.round(values)).all()) or len(positive) > len(set(positive.tolist())) == 1
    if is_count or np.quantile(sizes, 0.25) > _LOW * sizes.max():
        return False
    return len(positive) <= _FEW or positive.min() < positive.max() * 10.0**-_DECADES


class LogRegression(Frozen):
    """A regression of the log of the values' sizes. It is nil wherever the nearest node is."""

    def __init__(self, nodes: Array, values: Array) -> None:
        from scipy.spatial import cKDTree

        with np.errstate(divide="ignore"):
            logs = np.log(np.abs(values))
        dim = nodes.shape[1]
        least = min(_NODES_PER_COEFFICIENT * (dim + 1) * (dim + 2) // 2, len(logs))
        self._is_kept = (logs >= min(logs.max() - _DEPTH, np.sort(logs)[-least])) & np.isfinite(logs)
        self.inner = Regression(nodes[self._is_kept], logs[self._is_kept])
        self.posterior = self.inner.posterior
        self.sign = np.sign(values[np.abs(values).argmax()])
        self._tree = cKDTree(nodes)
        self._ceiling = logs.max() + _MOST_RISE

    def _masked(self, logs: Array, points: Array) -> Array:
        """A point is within reach if either of its two nearest nodes is kept."""
        logs = np.minimum(logs, self._ceiling)
        if not self._is_kept.all():
            logs[~self._is_kept[self._tree.query(points, 2)[1]].any(axis=1)] = -np.inf
        return logs

    def logs(self, points: Array) -> Array:
        return self._masked(self.inner(points), points)

    def __call__(self, points: Array) -> Array:
        return self.sign * np.exp(self.logs(points))

    @property
    def noise_level(self) -> float:
        return 0.0

    def std(self, points: Array) -> Array:
        """The distance to the value whose logarithm is one deviation higher."""
        logs = self.logs(points)
        return np.exp(np.minimum(logs + self.inner.std(points), self._ceiling)) - np.exp(logs)

    def draws(self, points: Array, count: int, rng: np.random.Generator) -> Array:
        return self.sign * np.exp(self._masked(self.inner.draws(points, count, rng), points))
