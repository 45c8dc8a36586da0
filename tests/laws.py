"""Statistical checks. A right sampler fails one of them about once in 100,000 seeds."""

import itertools
from collections import Counter

import numpy as np
from scipy import stats


def has_mean(samples, exact):
    samples = np.asarray(samples)
    error = samples.std(axis=0, ddof=1) / np.sqrt(len(samples))
    return bool(np.all(np.abs(samples.mean(axis=0) - exact) <= 4.5 * error + 1e-12 * np.abs(exact) + 1e-300))


def has_moments(samples, mean, variance):
    return has_mean(samples, mean) and has_mean((np.asarray(samples) - mean) ** 2, variance)


def follows(draws, law):
    """A chi-squared test of drawn sets against `law`, a map from sorted tuples to weights."""
    counts = Counter(tuple(sorted(np.asarray(draw).tolist())) for draw in draws)
    total = sum(law.values())
    if any(law.get(key, 0) <= 1e-13 * total for key in counts):
        return False
    expected = np.array([len(draws) * weight / total for weight in law.values()])
    observed = np.array([counts[key] for key in law])
    rare = expected < 5
    expected = np.r_[expected[~rare], expected[rare].sum() + 5]
    observed = np.r_[observed[~rare], observed[rare].sum() + 5]
    return stats.chi2.sf(((observed - expected) ** 2 / expected).sum(), len(expected) - 1) > 1e-5


def minors(matrix, sizes):
    """The principal minors of the given sizes."""
    subsets = (s for size in sizes for s in itertools.combinations(range(len(matrix)), size))
    return {s: max(np.linalg.det(matrix[np.ix_(s, s)]).real, 0) if s else 1.0 for s in subsets}


def linear_statistic(features, weights, f):
    """The mean and variance of the sum of f over a projection DPP, from a quadrature rule."""
    basis = np.linalg.qr(features * np.sqrt(weights)[:, None])[0]
    moments = basis.T @ (f[:, None] * basis)
    return np.trace(moments), np.sum(f[:, None] ** 2 * basis**2) - np.sum(moments**2)
