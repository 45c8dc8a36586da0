"""The convex relaxation of a problem, and the bound that it puts on every design."""

import time
from dataclasses import dataclass, replace

import numpy as np

from volsamp import _core
from volsamp._base.matrices import gram_root
from volsamp._base.progress import tracked
from volsamp._base.types import TINY, Array
from volsamp.design import pool
from volsamp.design.ascent import ascend
from volsamp.design.criteria import Criterion
from volsamp.design.problem import Problem


@dataclass(frozen=True)
class Certificate:
    """The tangent to the criterion at some information matrix `M`, where its gradient is `C`.

    No design of `n` runs scores above `score + degree · log((tr(CΛ) + n · max xᵀCx)/degree)`.
    """

    score: float
    degree: int
    base: float
    peak: float

    @classmethod
    def at(cls, criterion: Criterion, score: Array, gradient: Array, peak: float) -> "Certificate":
        base = float(np.sum((criterion.prior_root @ gradient) * criterion.prior_root))
        return cls(float(score), criterion.degree, base, float(peak))

    def ceiling(self, n: float) -> float:
        return self.score + self.degree * float(np.log((self.base + n * self.peak) / self.degree))

    def efficiency(self, score: float, n: float) -> float:
        return float(np.exp(min((score - self.ceiling(n)) / self.degree, 0)))


@dataclass(frozen=True, eq=False)
class Relaxed:
    """Weights that sum to one on the rows `support` of some coded runs, with each run's `xᵀCx`."""

    points: Array
    features: Array
    support: Array
    weights: Array
    slopes: Array
    gradient: Array
    certificate: Certificate


def _start(problem: Problem, features: Array) -> Array:
    """A few rows that span what all of them do."""
    size, prior = features.shape[1], problem.criterion.for_core(problem.n)[0]
    rows = np.unique(np.random.default_rng(0).integers(len(features), size=3 * size + 10))
    for _ in range(size):
        values, vectors = np.linalg.eigh(features[rows].T @ features[rows] / len(rows) + prior)
        weak = vectors[:, values * problem.n < 1e-3 / size]
        found = np.union1d(rows, np.abs(features @ weak).argmax(axis=0))
        if len(found) == len(rows):
            break
        rows = found
    return rows


def solve(
    problem: Problem,
    points: Array,
    features: Array,
    tolerance: float,
    budget: float,
    start: tuple[Array, Array] | None = None,
) -> Relaxed:
    """The relaxation on a list of runs, from the rows and weights of `start`."""
    if start is None:
        rows = _start(problem, features)
        start = rows, np.full(len(rows), 1 / len(rows))
    criterion, n = problem.criterion, problem.n
    support, weights, slopes = _core.relax(
        criterion.for_core(n), features, (start[0], start[1].tolist()), tolerance, budget
    )
    score, gradient = criterion.scores(features[support] * np.sqrt(n * weights)[:, None])
    slopes = criterion.degree * slopes / n + TINY
    return Relaxed(
        points,
        features,
        support,
        weights,
        slopes,
        gradient,
        Certificate.at(criterion, score, gradient, slopes.max()),
    )


def peaks(
    problem: Problem, form: Array, starts: Array, tolerance: float = 1e-6, deadline: float = np.inf
) -> tuple[Array, Array]:
    """Local maxima of `xᵀ form x` over the region, for whitened rows `x`, and their heights."""
    region, z, rng = problem.region, starts.copy(), np.random.default_rng(0)
    assert region is not None
    values, vectors = np.linalg.eigh(form)
    root = problem.transform @ vectors * np.sqrt(np.maximum(values, 0))

    def objective(rows: Array) -> tuple[Array, Array]:
        mapped = rows[:, 0] @ root
        return np.einsum("ij,ij->i", mapped, mapped), 2 * (mapped @ root.T)[:, None]

    def heights(runs: Array) -> Array:
        return np.sum((problem.setting.fast(runs) @ root) ** 2, axis=1)

    axes, live, reached = (
        pool.levels(region, problem.setting.products, 3, most=64),
        np.arange(len(z)),
        heights(z),
    )
    for _ in range(5):
        before = reached[live]
        for factor in range(len(axes)):
            near, allowed = pool.neighbours(region, z[live], axes, [factor], rng)
            found = np.full(allowed.shape, -np.inf)
            found[allowed] = heights(near[allowed])
            better = found.max(axis=1) > reached[live] * (1 + 1e-9)
            z[live[better]], reached[live[better]] = (
                near[better, found.argmax(axis=1)[better]],
                found.max(axis=1)[better],
            )
        if not len(live := live[reached[live] > before]) or time.monotonic() > deadline:
            break
    z = z[pool.distinct(z)]
    moved, reached = ascend(
        region, problem.setting.fast, objective, z[:, None], (60, tolerance * reached.max(), deadline)
    )
    return moved[:, 0], reached


def merged(problem: Problem, z: Array, weights: Array) -> tuple[Array, Array]:
    """Runs that crowd round one peak, joined at their centre of mass."""
    assert problem.region is not None
    free = np.isin(np.arange(z.shape[1]), problem.region.coding.continuous)
    scaled = z * np.where(free, 1 / (np.ptp(z, axis=0) + 1e-9), 1e3)
    squares = np.sum(scaled**2, axis=1)
    order = np.argsort(-weights, kind="stable")
    # Each run joins the heaviest one near it.
    labels = np.unique(
        (squares[:, None] + squares[order] - 2 * scaled @ scaled[order].T < 1e-4).argmax(axis=1),
        return_inverse=True,
    )[1]
    totals, heads = np.bincount(labels, weights), z[np.unique(labels, return_index=True)[1]]
    shifts = np.array([np.bincount(labels, weights * column) for column in (z - heads[labels]).T]).T
    centres, reached = problem.region.project(heads + shifts / totals[:, None] * free)
    return np.where(reached[:, None], centres, heads), totals


def relax(problem: Problem, tolerance: float, budget: float, deadline: float = np.inf) -> Relaxed:
    """The relaxation on the whole space, to an efficiency of `1 − tolerance` or until `budget` flops.

    Unless the candidates are complete, peaks of the slope are sought and added in rounds, and the
    certificate rests on the highest one found.
    """
    if problem.complete:
        return solve(problem, problem.points, problem.features, tolerance, budget)
    points, features, size, n = problem.points, problem.features, problem.setting.size, problem.n
    assert problem.region is not None
    dim, tied = len(problem.region.coding), len(problem.region.tied)
    # What one climb takes as long as, in flops.
    each = 30.0 * dim * size * (size + 60) + 3e4 * tied * (tied + 10)
    climbers = int(np.clip(budget / 8 / each, 40, 100 + 8 * size))
    rounds = int(np.clip(budget / 2 / (each * climbers + (4e8 if tied else 2e8)), 2, 40))
    start, gap, best, rng = None, 1.0, None, np.random.default_rng(0)
    for _ in tracked(range(rounds), "relaxing"):
        found = solve(
            problem, points, features, max(tolerance / 3, gap / 100), budget / 2 / min(rounds, 8), start
        )
        order = np.argsort(-found.slopes, kind="stable")
        chosen = np.r_[
            order[: climbers // 4],
            rng.permutation(found.support)[: climbers // 2],
            rng.integers(len(points), size=climbers // 4),
        ]
        tops, heights = peaks(
            problem, found.gradient, points[np.unique(chosen)], max(tolerance, gap / 30) / 100, deadline
        )
        known = found.certificate
        certificate = replace(known, peak=max(known.peak, float(heights.max())))
        gap = 1 - certificate.efficiency(known.score, n)
        if best is None or certificate.ceiling(n) < best.ceiling(n) or best.ceiling(n) < known.score:
            best = certificate
        if gap <= tolerance or time.monotonic() > deadline:
            break
        added = tops[heights > np.min(found.slopes[found.support])]
        if len(found.support) < 1000 and gap < 0.01:
            added = np.vstack([added, merged(problem, points[found.support], found.weights)[0]])
        kept = pool.distinct(np.vstack([points, added]))[len(points) :] - len(points)
        points, features = (
            np.vstack([points, added[kept]]),
            np.vstack([features, problem.whiten(added[kept])]),
        )
        start = found.support, found.weights
    assert best is not None
    return replace(found, certificate=best)


def capped(problem: Problem, relaxed: Relaxed, deadline: float) -> Relaxed:
    """The relaxation in which no run weighs more than one, by Frank and Wolfe's method.

    Its certificate holds for designs without replicates, if the candidates are complete.
    """
    n, criterion, allowed = int(problem.n), problem.criterion, problem.is_new(relaxed.points)
    if n * relaxed.weights.max() < 1 or allowed.sum() <= n:
        return relaxed
    features, best, steps = relaxed.features, relaxed.certificate, 0.5 ** np.arange(10)[:, None, None]
    weights = allowed / allowed.sum()
    root = gram_root(features[allowed]) * np.sqrt(n / allowed.sum())
    if not np.isfinite(criterion.scores(root)[0]):
        return relaxed
    for _ in range(int(np.clip(3e9 / features.size / (features.shape[1] + 30), 10, 150))):
        score, gradient = criterion.scores(root)
        slopes = np.einsum("ij,ij->i", features @ gradient, features) * allowed + TINY
        top = np.argpartition(-slopes, n)[:n]
        certificate = Certificate.at(criterion, score, gradient, slopes[top].mean())
        if problem.complete and certificate.ceiling(n) < best.ceiling(n):
            best = certificate
        if certificate.efficiency(float(score), n) > 1 - 1e-5 or time.monotonic() > deadline:
            break
        trials = np.concatenate(
            [root * np.sqrt(1 - steps), gram_root(features[top]) * np.sqrt(steps)], axis=1
        )
        choice = int(criterion.scores(trials)[0].argmax())
        root, weights = gram_root(trials[choice]), weights * (1 - steps[choice, 0, 0])
        weights[top] += steps[choice, 0, 0] / n
    support = np.flatnonzero(weights > 0.01 / n)
    return Relaxed(relaxed.points, features, support, weights[support], slopes, gradient, best)


def apportion(weights: Array, n: int) -> Array:
    """Efficient rounding (Pukelsheim and Rieder 1992): counts that sum to `n ≥ len(weights)`."""
    counts = np.ceil((n - len(weights) / 2) * weights / weights.sum()).astype(np.int64)
    while (excess := counts.sum() - n) != 0:
        counts[np.argmax((counts - 1) / weights) if excess > 0 else np.argmin(counts / weights)] -= np.sign(
            excess
        )
    return counts
