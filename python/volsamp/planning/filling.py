"""Space-filling designs, for experiments with no model."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from volsamp import _core
from volsamp._base import checks
from volsamp._base.frozen import Result
from volsamp._base.parallel import seed
from volsamp._base.types import Array, Seed
from volsamp.design.space import Categorical, Space
from volsamp.design.space.domain import distinct
from volsamp.design.space.region import Region
from volsamp.design.space.sampling import Sampler
from volsamp.kernels import Matern
from volsamp.planning.result import page
from volsamp.processes import FiniteDPP

_MOST_RUNS = 10_000
# Without a time limit: the pair terms for each walker, and the most steps for each setting of a round.
_EFFORT = 4e9
_STEP_OVERHEAD = 300
_STEPS_PER_SETTING = 4000
_MOST_ROUNDS = 24
# With one, a round takes about so many seconds for each unit of effort.
_SECONDS = 1e-9
_POOL = 8000
_POOL_PER_RUN = 8
# Up to so many settings, the smallest distance is then raised by sequential quadratic programming.
_MOST_POLISHED = 60
_CLOSE = 1.5


@dataclass(frozen=True, eq=False, repr=False)
class Filling(Result):
    """Runs that fill a space.

    Attributes
    ----------
    points : DataFrame
        The fixed runs, and then the new ones.
    criterion : str
    value : float
        With each range taken as `[0, 1]`. For `"maximin"` the smallest distance, and for `"entropy"` the
        log determinant: higher is better. For `"maxpro"`, `(mean of 1/∏ δ²)^(1/d)`: lower is better.
    """

    points: Any
    criterion: str
    value: float

    def __len__(self) -> int:
        return len(self.points)

    def summary(self) -> str:
        return f"Space-filling design: {len(self)} runs, {self.criterion} value {self.value:.6g}"

    def __repr__(self) -> str:
        return f"{self.summary()}\n{self.points}"

    def _repr_html_(self) -> str:
        return page(self.summary(), self.points)


class _Cube:
    """A space with its numbers on `[0, 1]`, in which any two labels are one apart."""

    def __init__(self, region: Region) -> None:
        self.coding = region.coding
        self.is_label = np.array([isinstance(factor, Categorical) for factor in self.coding.factors])
        grids = [np.zeros(0) if factor.grid is None else factor.grid for factor in self.coding.factors]
        self.levels = [
            grid if label else (grid + 1) / 2 for grid, label in zip(grids, self.is_label, strict=True)
        ]

    def from_coded(self, z: Array) -> Array:
        return np.where(self.is_label, z, (z + 1) / 2)

    def to_coded(self, u: Array) -> Array:
        z = np.where(self.is_label, u, 2 * u - 1)
        for j, factor in enumerate(self.coding.factors):
            if factor.grid is not None:
                z[:, j] = factor.grid[np.abs(z[:, j, None] - factor.grid).argmin(axis=1)]
        return z

    def embedded(self, u: Array) -> Array:
        """Points whose Euclidean distances are the space's."""
        labels = [
            np.eye(len(self.levels[j]))[u[:, j].astype(int)] / np.sqrt(2)
            for j in np.flatnonzero(self.is_label)
        ]
        return np.hstack([u[:, ~self.is_label], *labels])

    def latin(self, count: int, earlier: Array, rng: np.random.Generator) -> Array:
        """Each factor takes the middles of the cells that are furthest from the earlier runs."""
        total = count + len(earlier)
        columns = []
        for levels, taken in zip(self.levels, earlier.T, strict=True):
            middles = (np.arange(total) + 0.5) / total
            values = levels[(middles * len(levels)).astype(int)] if len(levels) else middles
            for value in taken:
                values = np.delete(values, np.abs(values - value).argmin())
            columns.append(rng.permutation(values))
        return np.column_stack(columns)

    def value(self, u: Array, is_maxpro: bool) -> float:
        from scipy.spatial.distance import pdist
        from scipy.special import logsumexp

        if not is_maxpro:
            return float(pdist(self.embedded(u)).min())
        logs = np.zeros(len(u) * (len(u) - 1) // 2)
        for levels, label, column in zip(self.levels, self.is_label, u.T, strict=True):
            gaps = pdist(column[:, None], "hamming" if label else "cityblock")
            with np.errstate(divide="ignore"):
                logs -= 2 * np.log(gaps + (1 / len(levels) if len(levels) else 0))
        return float(np.exp((logsumexp(logs) - np.log(len(logs))) / u.shape[1]))

    def rank(self, u: Array, made: int, is_maxpro: bool) -> float:
        """Higher is better. Equal settings among the fixed runs would hide all else."""
        for column in u[:made].T:
            if len(np.unique(column)) < made:
                return self.rank(u[made:], 0, is_maxpro) if len(u) > made + 1 else 0.0
        return self.value(u, is_maxpro) * (-1 if is_maxpro else 1)


def _pushed_apart(u: Array) -> Array:
    """A local maximum of the smallest distance."""
    from scipy.optimize import minimize
    from scipy.spatial.distance import pdist

    distances = pdist(u)
    first, second = (ends[distances <= _CLOSE * distances.min()] for ends in np.triu_indices(len(u), 1))
    signs = np.eye(len(u))[first] - np.eye(len(u))[second]

    def gaps(x: Array) -> Array:
        return signs @ x[1:].reshape(u.shape)

    def slopes(x: Array) -> Array:
        return np.column_stack(
            [-np.ones(len(signs)), 2 * (signs[:, :, None] * gaps(x)[:, None]).reshape(len(signs), -1)]
        )

    apart = {"type": "ineq", "fun": lambda x: np.sum(gaps(x) ** 2, axis=1) - x[0], "jac": slopes}
    found = minimize(
        lambda x: (-x[0], -np.eye(len(x))[0]),
        np.r_[distances.min() ** 2, u.ravel()],
        jac=True,
        method="SLSQP",
        bounds=[(0, None)] + [(0, 1)] * u.size,
        constraints=apart,
        options={"ftol": 1e-12, "maxiter": 40},
    )
    moved = found.x[1:].reshape(u.shape).round(12).clip(0, 1)
    return moved if pdist(moved).min() > distances.min() else u


def _annealed(
    cube: _Cube,
    earlier: Array,
    count: int,
    pool: Array,
    flags: tuple[bool, bool],
    deadline: float,
    rng: np.random.Generator,
) -> Array:
    is_maxpro, is_latin = flags
    axes = [(levels.tolist(), bool(label)) for levels, label in zip(cube.levels, cube.is_label, strict=True)]
    step_cost = 3 * (count + len(earlier)) * (len(axes) + 4) + _STEP_OVERHEAD
    steps = int(min(_STEPS_PER_SETTING * count * len(axes), _EFFORT / step_cost))
    rounds = int(np.clip(_EFFORT / (steps * step_cost), 1, _MOST_ROUNDS))
    if np.isfinite(deadline):
        rounds = max(1, int((deadline - time.monotonic()) / (_SECONDS * steps * step_cost)))
    is_plain = not (is_maxpro or is_latin or len(pool) or len(earlier) or any(map(len, cube.levels)))
    best, highest = earlier, -np.inf
    for left in range(rounds, 0, -1):
        new = [
            rng.permutation(pool)[:count] if len(pool) else cube.latin(count, earlier, rng) for _ in range(2)
        ]
        starts = [(np.vstack([earlier, runs]), seed(rng)) for runs in new]
        for u in _core.fill(
            axes, flags, pool, len(earlier), starts, (steps, (deadline - time.monotonic()) / left)
        ):
            u = _pushed_apart(u) if is_plain and u.size <= _MOST_POLISHED else u
            if (rank := cube.rank(u, len(earlier), is_maxpro)) > highest or best is earlier:
                best, highest = u, rank
        if time.monotonic() > deadline:
            break
    return best


def _most_entropy(
    cube: _Cube, earlier: Array, count: int, pool: Array, rng: np.random.Generator
) -> tuple[Array, float]:
    """The mode of volume sampling (Shewry and Wynn 1987), under a kernel about as wide as the gaps."""
    earlier = earlier[distinct(earlier)] if len(earlier) else earlier
    every = np.vstack([earlier, pool])
    total = count + len(earlier)
    kernel = Matern(2.5, np.sqrt(len(cube.levels)) * total ** (-1 / len(cube.levels)) / 2)
    dpp = FiniteDPP.from_points(cube.embedded(every), kernel, total, method="mcmc")
    chosen = dpp.condition(np.arange(len(earlier))).mode(rng=rng)
    return every[chosen[len(earlier) :]], float(np.linalg.slogdet(kernel(cube.embedded(every[chosen])))[1])


def space_filling(
    space: Any,
    n: int,
    criterion: str = "maxpro",
    latin: bool = False,
    fixed: Any = None,
    time_limit: float | None = None,
    rng: Seed = 0,
) -> Filling:
    """Spreads `n` runs over a space, with no model.

    Parameters
    ----------
    space : Space
    n : int
        The number of runs, the fixed ones included.
    criterion : {"maxpro", "maximin", "entropy"}
        Far apart in every subset of the factors; far apart in all of them; or most informative
        about a Gaussian process.
    latin : bool
        Puts each factor's values at `(i + ½)/n` of its range, once each.
    fixed : DataFrame or array, optional
        Runs already made.
    time_limit : float, optional
        Anneals for so many seconds. Without it a seed reproduces the design. `"entropy"` ignores it.
    rng : None, int, SeedSequence or Generator

    Examples
    --------
    >>> square = vs.Space({"x": vs.Continuous(0, 1), "y": vs.Continuous(0, 1)})
    >>> round(vs.space_filling(square, 5, "maximin").value, 4)
    0.7071
    """
    deadline = np.inf if time_limit is None else time.monotonic() + checks.number(time_limit, "time_limit", 0)
    region = space.region if isinstance(space, Space) else space
    if not isinstance(region, Region):
        raise TypeError(
            f"space must be a Space, not a {type(space).__name__}: among candidates, use select_landmarks"
        )
    if checks.count(n, "n", 2) > _MOST_RUNS:
        raise ValueError(f"n={n} is past the limit of {_MOST_RUNS:,} runs: use scipy.stats.qmc")
    checks.option(criterion, "criterion", ("maxpro", "maximin", "entropy"))
    feasible = region.feasible
    if checks.flag(latin, "latin") and (feasible.constraints or criterion == "entropy"):
        raise ValueError(
            "a Latin hypercube needs a whole box, with no constraints, and 'maxpro' or 'maximin'"
        )
    generator = checks.generator(rng)
    cube = _Cube(region)
    has_fixed = fixed is not None and np.size(fixed)
    pool = np.empty((0, len(cube.levels)))
    earlier = cube.from_coded(cube.coding.encode(fixed, "fixed")) if has_fixed else pool
    if (count := n - len(earlier)) < 1:
        raise ValueError(f"n counts the fixed runs too, so it must be above {len(earlier)}, not {n}")
    if feasible.constraints or criterion == "entropy" or (not len(cube.coding.continuous) and not latin):
        z = Sampler(feasible, generator).sample(_POOL + _POOL_PER_RUN * n)
        pool = cube.from_coded(z[distinct(z)])
        if len(pool) < count:
            raise ValueError(
                f"the space has only {len(pool)} different runs, fewer than the {count} asked for"
            )
    if criterion == "entropy":
        new, value = _most_entropy(cube, earlier, count, pool, generator)
    else:
        u = _annealed(cube, earlier, count, pool, (criterion == "maxpro", latin), deadline, generator)
        new, value = u[len(earlier) :], cube.value(u, criterion == "maxpro")
    points = cube.coding.decode(cube.to_coded(generator.permutation(new)))
    if has_fixed:
        import pandas as pd

        points = pd.concat([cube.coding.table(fixed, "fixed")[cube.coding.names], points], ignore_index=True)
    return Filling(points, criterion, value)
