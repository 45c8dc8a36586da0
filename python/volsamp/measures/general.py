"""Lines known only through a density or a list of atoms."""

from typing import Any

import numpy as np
from numpy.polynomial import chebyshev

from volsamp._base import checks
from volsamp._base.frozen import lazy
from volsamp._base.types import Array, Function
from volsamp.measures import panels
from volsamp.measures.line import ContinuousLine, Line
from volsamp.measures.panels import Panels

# Panels of an unbounded support reach this many doublings of its scale.
_REACH = 2.0 ** np.arange(-3, 150)


class BlackBoxLine(ContinuousLine):
    """A density that can only be evaluated."""

    # Points among which the mass lies.
    bulk: Array

    def landmarks(self, size: int) -> Array:
        first, last = self.bulk.min(), self.bulk.max()
        marks = [self.bulk, first + (last - first) * (1 + chebyshev.chebpts2(size // 2 + 2)) / 2]
        for end, start, side in (self.low, first, -1), (self.high, last, 1):
            if np.isinf(end):
                tail = start + side * (last - first) * _REACH
                with np.errstate(all="ignore"):
                    alive = np.flatnonzero(self.log_density(0.0, tail) > -1400)
                marks.append(tail[: alive.max(initial=-1) + 2])
        return np.concatenate(marks)


class DensityLine(BlackBoxLine):
    """A user's density `pdf(unit · x)`."""

    def __init__(self, pdf: Function, low: float, high: float, unit: float) -> None:
        self.pdf, self.unit, self.low, self.high = pdf, unit, low / unit, high / unit
        self.name = f"Density({getattr(pdf, '__name__', 'pdf')}, {low:g}, {high:g})"
        if np.isfinite(high - low):
            self.bulk = np.linspace(self.low, self.high, 129)
        else:
            centre, steps = np.clip(0, low, high), 2 ** np.arange(-20, 30, 1 / 8)
            bulk = np.clip(centre + np.r_[-steps[::-1], 0, steps], low, high)
            with np.errstate(all="ignore"):
                alive = np.flatnonzero(self.log_density(0.0, bulk) > -np.inf)
            self.bulk = bulk[max(alive[0] - 1, 0) : alive[-1] + 2] if len(alive) else bulk

    def log_density(self, anchor: Array | float, offset: Array) -> Array:
        x = self.unit * (anchor + offset).reshape(-1, 1)
        values = np.asarray(self.pdf(x))
        # Far out in a tail, inf · 0 in the user's formula stands for zero.
        if values.size == len(x) and values.dtype.kind == "f":
            edge = (x.ravel() == self.unit * self.low) | (x.ravel() == self.unit * self.high)
            far = (np.abs(x.ravel()) > 100) & np.isinf(self.high - self.low) & np.isnan(values.ravel())
            values = np.where((edge & ~np.isfinite(values.ravel())) | far, 0, values.ravel())
        return np.log(checks.returned(values, "pdf(x)", len(x), flat=True)).reshape(np.shape(offset))

    @lazy
    def distribution(self) -> tuple[Array, Array, Array]:
        """Panel edges in order, the mass before each, and each panel's own distribution function."""
        fine = self.panels(1)
        order = np.lexsort(fine.edges.T[::-1])
        integrals = chebyshev.chebint(panels.series(np.exp(fine.log_masses[order])), lbnd=-1, axis=1)
        before = np.r_[0, np.cumsum(integrals.sum(axis=1))]
        outermost = np.abs(fine.edges[order]).max(axis=1) > 1e35
        if np.isinf(self.high - self.low) and np.diff(before)[outermost].sum() > 1e-9:
            raise ValueError(f"the density of {self.name} has infinite mass: give it finite bounds")
        return fine.edges[order], before, integrals

    def quantile(self, u: Array) -> Array:
        edges, before, integrals = self.distribution
        panel = np.clip(np.searchsorted(before, u) - 1, 0, len(edges) - 1)
        wanted, terms = u - before[panel], integrals.T[:, panel]
        slopes = chebyshev.chebder(integrals.T)[:, panel]
        # Newton's method, kept inside a shrinking bracket.
        at, low, high = np.zeros(len(u)), -np.ones(len(u)), np.ones(len(u))
        live = np.arange(len(u))
        for _ in range(60):
            excess = chebyshev.chebval(at[live], terms[:, live], tensor=False) - wanted[live]
            live, excess = live[np.abs(excess) > 1e-15], excess[np.abs(excess) > 1e-15]
            if not live.size:
                break
            here = at[live]
            low[live], high[live] = (
                np.where(excess < 0, here, low[live]),
                np.where(excess > 0, here, high[live]),
            )
            step = here - excess / np.maximum(chebyshev.chebval(here, slopes[:, live], tensor=False), 1e-300)
            at[live] = np.where((low[live] < step) & (step < high[live]), step, (low[live] + high[live]) / 2)
        return edges[panel, 0] * (1 - at) / 2 + edges[panel, 1] * (1 + at) / 2


class ScipyLine(BlackBoxLine):
    """A frozen continuous distribution of scipy.stats."""

    def __init__(self, frozen: Any, name: str) -> None:
        self.frozen, self.name = frozen, name
        self.low, self.high = map(float, frozen.support())

    @lazy
    def bulk(self) -> Array:
        return self.frozen.ppf(np.r_[1e-3, np.linspace(0.02, 0.98, 25), 1 - 1e-3])

    def log_density(self, anchor: Array | float, offset: Array) -> Array:
        x = anchor + offset
        logs = self.frozen.logpdf(x)
        far = np.abs(x - self.bulk[13]) > 10 * np.ptp(self.bulk)
        return np.where(far & np.isnan(logs), -np.inf, logs)

    def quantile(self, u: Array) -> Array:
        return self.frozen.ppf(u)

    def sample(self, size: int, rng: np.random.Generator) -> Array:
        return self.frozen.rvs(size=size, random_state=rng)


class AtomLine(Line):
    """Finitely many point masses. An infinite `support` says that a negligible tail was cut."""

    def __init__(self, points: Array, masses: Array, name: str, support: tuple[float, float]) -> None:
        self.points, where = np.unique(points[masses > 0], return_inverse=True)
        self.masses = np.bincount(where, masses[masses > 0] / masses.sum())
        (self.low, self.high), self.name = support, name

    def quantile(self, u: Array) -> Array:
        return self.points[np.searchsorted(np.cumsum(self.masses)[:-1], u, side="right")]

    def panels(self, size: int) -> Panels:
        if size > len(self.points):
            raise ValueError(
                f"{self.name} has {len(self.points)} distinct values on an axis, too few for "
                f"polynomials of degree {size - 1}: ask for fewer points"
            )
        return panels.atoms(self.points, self.masses)
