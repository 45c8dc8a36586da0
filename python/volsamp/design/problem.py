"""A design problem, in coordinates where its candidates' information matrix is the identity."""

from collections.abc import Sequence

import numpy as np

from volsamp._base import matrices
from volsamp._base.frozen import Frozen, lazy
from volsamp._base.rows import equal_to
from volsamp._base.types import Array
from volsamp.design import pool
from volsamp.design.candidates import Candidates
from volsamp.design.criteria import dependent
from volsamp.design.region import Region
from volsamp.design.setting import Setting


def describe(aliases: dict[int, list[int]], terms: Sequence[str], most: int = 3) -> str:
    """The first few aliased terms, in words."""
    parts = [
        f"{terms[j]} is constant"
        if not others or [terms[k] for k in others] == ["Intercept"]
        else f"{terms[j]} is aliased with {', '.join(terms[k] for k in others[:4])}"
        for j, others in list(aliases.items())[:most]
    ]
    return "; ".join(parts) + (f"; and {len(aliases) - most} more" if len(aliases) > most else "")


class Problem(Frozen):
    """The choice of `n` runs beside some `fixed` coded ones.

    A grid of up to `most_entries` model entries is enumerated; a pool gets `spare` more runs.

    Attributes
    ----------
    points, features : arrays
        The candidates' row numbers as a column, or coded runs of a region; and their whitened rows.
    complete : bool
        Whether those are all the runs there are.
    criterion : Criterion
        For whitened rows, with the fixed runs in its prior.
    """

    def __init__(
        self,
        setting: Setting,
        name: str,
        n: float,
        fixed: Array | None = None,
        most_entries: float = 5e6,
        spare: int = 0,
    ) -> None:
        self.setting, self.name, self.n = setting, name, n
        self.fixed = np.empty((0, len(setting.coding))) if fixed is None else fixed
        self.region = setting.domain if isinstance(setting.domain, Region) else None
        self.unwhitened = setting.criterion(name).given(setting.model(self.fixed))
        z, self.complete = self._candidates(most_entries, spare)
        self.points, features = z if self.region else np.arange(len(z))[:, None], setting.features(z)
        root = matrices.gram_root(features) * np.sqrt(max(n, 1e-3) / len(features))
        root = matrices.gram_root(np.vstack([root, self.unwhitened.prior_root]))
        if aliases := dependent(root):
            where = "in this space" if self.region else "among these candidates"
            raise ValueError(
                f"no design can estimate this model: {where}, {describe(aliases, setting.model.terms)}"
            )
        scales = matrices.column_norms(root)
        self.transform = np.linalg.inv(root / scales) / scales[:, None]
        self.scales, self.conditioning = scales, float(np.abs(self.transform * scales[:, None]).max())
        for start in range(0, len(features), 8192):
            features[start : start + 8192] = features[start : start + 8192] @ self.transform
        self.features, self.criterion = features, self.unwhitened.transformed(self.transform)

    def _candidates(self, most_entries: float, spare: int) -> tuple[Array, bool]:
        domain, size, rng = self.setting.domain, self.setting.size, np.random.default_rng(0)
        if isinstance(domain, Candidates):
            return domain.points, True
        axes = pool.levels(domain, None, most=None)
        if not len(domain.coding.continuous) and pool.grid_size(axes) * max(size, len(axes)) <= most_entries:
            z = pool.grid(axes, pool.grid_size(axes), rng)
            if (kept := domain.holds(z)).any():
                return z[kept], True
        return pool.first_pool(
            domain, self.setting.products, 600 + spare + int(min(25 * size, max(5e5 / size, 5 * size))), rng
        ), False

    def whiten(self, z: Array) -> Array:
        """The whitened model rows of runs given as `points` are."""
        return self.setting.features(z) @ self.transform if self.region else self.features[z[:, 0]]

    def coded(self, z: Array) -> Array:
        domain = self.setting.domain
        return domain.points[z[:, 0]] if isinstance(domain, Candidates) else z

    @lazy
    def fixed_rows(self) -> Array:
        domain = self.setting.domain
        return domain.find(self.fixed) if isinstance(domain, Candidates) else np.zeros(0, np.int64)

    def is_new(self, z: Array) -> Array:
        """Whether each run differs from all the fixed ones."""
        if isinstance(self.setting.domain, Candidates):
            return ~np.isin(z[:, 0], self.fixed_rows)
        new = np.ones(len(z), bool)
        for run in self.fixed:
            new[equal_to(z, run)] = False
        return new

    def score(self, z: Array) -> float:
        return float(self.criterion.scores(self.whiten(z))[0])
