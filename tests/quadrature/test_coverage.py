"""95% intervals cover. With 150 trials and a floor of 88%, an 80% interval passes under 1% of the time."""

import functools

import numpy as np
import pytest
import volsamp as vs
from scipy import special, stats

TRIALS, FLOOR, RULES = 150, 0.88, 5
CUBE, NORMAL, STUDENT = vs.Uniform([0] * 3, 1), vs.Normal([0] * 3, 1), stats.t(3)


@functools.cache
def rule(measure, n, seed):
    return vs.quadrature_rule(measure, n, rng=seed)


def wave(rng):
    a, phase = rng.uniform(0.5, 4, 3), rng.uniform(0, 7)
    return lambda X: np.cos(X @ a + phase), np.cos(a.sum() / 2 + phase) * np.prod(np.sinc(a / 2 / np.pi))


def singular(rng):
    power, axis = rng.uniform(-0.4, -0.1), rng.integers(3)
    return lambda X: X[:, axis] ** power * (1 + X[:, axis - 1]), 1.5 / (1 + power)


def event(rng):
    direction, limit = rng.standard_normal(3), rng.uniform(0, 2.5)
    return lambda X: X @ direction > limit * np.linalg.norm(direction), special.ndtr(-limit)


def kink(rng):
    direction, shift = rng.standard_normal(3), rng.uniform(-1, 1)
    exact = stats.foldnorm(abs(shift)).mean()
    return lambda X: np.abs(X @ direction / np.linalg.norm(direction) + shift), exact


def heavy(rng):
    power = rng.uniform(1, 2.1)
    exact = 3 ** (power / 2) * special.gamma((power + 1) / 2) * special.gamma((3 - power) / 2) / np.pi * 2
    return lambda X: np.abs(X[:, 0]) ** power, exact


def noisy(rng):
    f, exact = wave(rng)
    return lambda X: f(X) + rng.normal(0, 0.1, len(X)), exact


def test_the_floor_rejects_an_eighty_percent_interval():
    assert stats.binom(TRIALS, 0.8).sf(FLOOR * TRIALS - 1) < 0.01


@pytest.mark.parametrize(
    ("family", "measure", "n"),
    [
        (wave, CUBE, 24),
        (singular, CUBE, 48),
        (event, NORMAL, 48),
        (kink, NORMAL, 32),
        (heavy, STUDENT, 32),
        (noisy, CUBE, 32),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_an_integrals_interval(family, measure, n):
    rng, hits = np.random.default_rng(0), []
    for trial in range(TRIALS):
        (f, exact), own = family(rng), rule(measure, n, trial % RULES)
        low, high = own.estimate(f(own.nodes)).interval()
        hits.append(low <= exact <= high)
    assert np.mean(hits) >= FLOOR


@pytest.mark.parametrize("n", [32, 128])
def test_an_interpolants_std(n):
    def f(X):
        return (
            (1 + X[:, 0]) ** 2 * np.sqrt(0.2 + X[:, 1]) / (1 + X[:, 2] * X[:, 3] + 0.1 * X[:, 4:].sum(axis=1))
        )

    measure, hits = vs.Uniform([0] * 7, 1), []
    for seed in range(8):
        nodes, points = measure.sample(n, rng=seed), measure.sample(500, rng=100 + seed)
        model = vs.interpolate(nodes, f(nodes))
        hits.append(np.abs(model(points) - f(points)) < 1.96 * model.std(points))
    assert 0.9 < np.mean(hits) < 0.999
