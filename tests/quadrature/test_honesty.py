"""Integrands and measures on which a fitted kernel is easily wrong, or too sure."""

import numpy as np
import pytest
import volsamp as vs
from scipy import stats


def first(X):
    return X[:, 0]


def covers(results, exact):
    return np.mean([low <= exact <= high for low, high in (result.interval() for result in results)])


def test_few_atoms_are_summed_exactly():
    result = vs.integrate(lambda X: X[:, 0] >= 7, stats.binom(10, 0.5), 16, rng=0)
    assert result.value == pytest.approx(11 / 64, abs=1e-15) and result.std_error < 1e-15


def test_many_atoms_are_not_repeated():
    values = np.random.default_rng(0).random((200, 2))
    rules = [vs.quadrature_rule(vs.Empirical(values), 20, rng=seed) for seed in range(20)]
    longer = [rule.extend(130) for rule in rules]
    assert all(
        np.array_equal(a.nodes, b.nodes[:20]) and len(np.unique(b.nodes, axis=0)) == 150
        for a, b in zip(rules, longer, strict=True)
    )
    assert (
        covers(
            [rule.estimate(np.sin(1e4 * rule.nodes[:, 0])) for rule in longer],
            np.sin(1e4 * values[:, 0]).mean(),
        )
        >= 0.85
    )


@pytest.mark.parametrize("kernel", [None, vs.kernels.Gaussian(2.0)])
@pytest.mark.parametrize("dim", [1, 4])
def test_a_jump_in_g_shows_in_the_error(dim, kernel):
    rule = vs.quadrature_rule(
        vs.Normal([0] * dim, 1), 16, kernel=kernel, g=lambda X: X.sum(axis=1) > 2.5 * dim**0.5, rng=0
    )
    result = rule.estimate(1 + 1e-6 * rule.nodes[:, 0])
    assert abs(result.value - stats.norm.sf(2.5)) <= 2 * result.std_error < (2e-3 if kernel is None else 1e-2)


@pytest.mark.parametrize(("method", "repeats"), [("kernel", 1), ("kernel", 3), ("dirichlet", 3)])
def test_an_event_that_no_node_hits_is_not_called_impossible(method, repeats):
    result = vs.integrate(
        lambda X: X[:, 0] > 1 - 1e-4, vs.Uniform([0] * 3, 1), 50, method, repeats=repeats, rng=0
    )
    assert result.value == 0 and 1e-4 < result.interval()[1] < 0.07


@pytest.mark.parametrize(
    ("f", "law", "exact", "error"),
    [
        (lambda X: X[:, 0] ** 2, stats.t(5), 5 / 3, 0.02),
        (first, stats.lognorm(1.5), np.exp(1.125), 0.02),
        (lambda X: np.log(X[:, 0]), stats.loguniform(1e-6, 1), np.log(1e-3), 1e-4),
        (lambda X: X[:, 2] ** 2, vs.Product(vs.Empirical(np.eye(2)), stats.norm()), 1, 1e-3),
        (first, stats.Normal(mu=1, sigma=2), 1, 1e-3),
    ],
    ids=["student", "lognormal", "decades", "partly empirical", "random variable"],
)
def test_long_tails_and_mixed_measures(f, law, exact, error):
    results = [vs.integrate(f, law, 64, rng=seed) for seed in range(10)]
    assert (
        covers(results, exact) >= 0.8 and np.median([abs(result.value - exact) for result in results]) < error
    )


def test_interpolation_on_uneven_and_on_dense_nodes():
    x = np.logspace(-6, 2, 60)
    between = np.sqrt(x[1:] * x[:-1])
    assert np.abs(vs.interpolate(x, np.log(x))(between) - np.log(between)).max() < 0.1
    x = np.arange(1500.0)
    assert np.abs(vs.interpolate(x, np.sin(x))(x[20:-20] + 0.5) - np.sin(x[20:-20] + 0.5)).max() < 1e-4


@pytest.mark.parametrize("method", ["volume", "mercer-dpp"])
def test_more_nodes_than_the_kernels_rank(method):
    result = vs.integrate(first, vs.Uniform([0, 0], 1), 100, method, vs.kernels.Gaussian(1.0), rng=0)
    assert len(result.nodes) == 100 and result.value == pytest.approx(0.5, abs=1e-6)
