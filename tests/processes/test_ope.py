import numpy as np
import pytest
import volsamp as vs
from laws import follows, has_mean, has_moments, linear_statistic, minors
from numpy.polynomial import chebyshev, legendre
from scipy import special, stats

SQUARE = vs.Uniform([-1, -1], [1, 1])
GAUSS = special.roots_legendre(200)


def weighted(pdf, low, high):
    x = low + (high - low) * (GAUSS[0] + 1) / 2
    return x, GAUSS[1] * pdf(x)


# Each measure stands beside a quadrature rule that owes nothing to volsamp.
LINES = {
    "legendre": (vs.Uniform(-1, 1), special.roots_legendre(80)),
    "singular": (vs.Jacobi(-0.9, 4.5), special.roots_jacobi(80, -0.9, 4.5)),
    "chebyshev": (vs.Jacobi(-0.5, -0.5), special.roots_chebyt(80)),
    "normal": (vs.Normal(0, 1), special.roots_hermitenorm(120)),
    "gamma": (stats.gamma(0.3), special.roots_genlaguerre(150, -0.7)),
    "density": (vs.Density(lambda x: (x + 2) ** -2, 0, 10), weighted(lambda x: (x + 2) ** -2, 0, 10)),
    "truncnorm": (stats.truncnorm(-1, 3), weighted(stats.norm.pdf, -1, 3)),
    "student": (stats.t(25), weighted(stats.t(25).pdf, -40, 40)),
    "poisson": (stats.poisson(4), (np.arange(80.0), stats.poisson(4).pmf(np.arange(80)))),
}


def statistic(x):
    return np.cos(x[..., 0] / 2 + 0.3) + np.sin(x[..., -1] / 3) * np.cos(x[..., 0] / 3)


def exact_moments(degrees, rules):
    nodes = np.stack(np.meshgrid(*(x for x, _ in rules), indexing="ij"), axis=-1).reshape(-1, len(rules))
    weights = np.prod(np.meshgrid(*(w for _, w in rules), indexing="ij"), axis=0).ravel()
    features = np.prod(
        [legendre.legvander(x, k.max())[:, k] for x, k in zip(nodes.T, degrees.T, strict=True)], axis=0
    )
    return linear_statistic(features, weights, statistic(nodes))


@pytest.mark.parametrize("name", LINES)
@pytest.mark.parametrize(("dim", "n"), [(1, 6), (2, 14)])
def test_linear_statistics_have_the_exact_mean_and_variance(name, dim, n):
    measure, rule = LINES[name]
    ope = vs.OPE(vs.Product(*[measure] * dim), n)
    sums = statistic(ope.sample(20_000, rng=1)).sum(axis=1)
    assert has_moments(sums, *exact_moments(ope.degrees, [rule] * dim))


@pytest.mark.parametrize(("dim", "n", "order"), [(2, 130, "largest"), (3, 150, "largest"), (2, 60, "total")])
def test_draws_of_several_stages_and_the_power_of_the_check(dim, n, order):
    ope = vs.OPE(vs.Uniform([-1] * dim, 1), n, order=order)
    moments = exact_moments(ope.degrees, [special.roots_legendre(24)] * dim)
    draws = ope.sample(4000, rng=2)
    assert has_moments(statistic(draws).sum(axis=1), *moments)
    # Wrong on purpose: the last few points keep their marginal law, but repel nothing.
    draws[:, -3:] = np.roll(draws[:, :3], 1, axis=0)
    assert not has_moments(statistic(draws).sum(axis=1), *moments)


@pytest.mark.parametrize("name", ["legendre", "singular", "normal", "gamma"])
def test_chain_rule_and_tridiagonal_model_agree(name):
    ope = vs.OPE(LINES[name][0], 25)
    seeds = np.arange(5000, dtype=np.uint64)
    chain = np.sort(vs.processes.continuous.TensorProcess._draw(ope._process, seeds)[..., 0], axis=1)
    model = np.sort(ope.sample(5000, rng=0)[..., 0], axis=1)
    for summary in (
        lambda x: x[:, 3],
        lambda x: x[:, -1],
        lambda x: x[:, 13] - x[:, 12],
        lambda x: x.sum(axis=1),
    ):
        assert stats.ks_2samp(summary(chain), summary(model)).pvalue > 1e-4


def test_two_thousand_points_keep_their_one_and_two_point_statistics():
    ope, top = vs.OPE(SQUARE, 2000), 24
    x, w = special.roots_legendre(100)
    basis = legendre.legvander(x, 44) * np.sqrt(np.outer(w, np.arange(45) + 0.5))
    waves = chebyshev.chebvander(x, top)
    mask = np.zeros((45, 45))
    mask[tuple(ope.degrees.T)] = 1
    first = np.einsum("xa,xi,xj->aij", waves, basis, basis)
    diagonal, second = np.einsum("aii->ai", first), (waves**2).T @ basis**2
    mean = diagonal @ mask @ diagonal.T
    crossed = np.einsum("aik,ij,kl,bjl->ab", first**2, mask, mask, first**2, optimize=True)
    deviation = np.sqrt(np.maximum(second @ mask @ second.T - crossed, 1e-9))

    def scores(draws):
        sums = [chebyshev.chebvander(d[:, 0], top).T @ chebyshev.chebvander(d[:, 1], top) for d in draws]
        return ((np.array(sums) - mean) / deviation).reshape(len(draws), -1)[:, 1:]

    draws = ope.sample(16, rng=3)
    assert np.abs(scores(draws).mean(axis=0)).max() < 5 / np.sqrt(16)
    assert abs((scores(draws) ** 2).mean() - 1) < 0.06
    # Wrong on purpose: the last stages, a twenty-fourth of the points, repel nothing.
    draws[:, -83:] = np.roll(draws[:, :83], 1, axis=0)
    assert abs((scores(draws) ** 2).mean() - 1) > 0.06


def test_ten_thousand_points_on_the_line_have_the_exact_variance():
    # For the arcsine weight, the sum of the k-th Chebyshev polynomial has variance k/4.
    draws = vs.OPE(vs.Jacobi(-0.5, -0.5), 10_000).sample(2, rng=0)[..., 0]
    k = np.arange(1, 2000, 2)
    assert has_mean(
        np.concatenate([np.cos(np.outer(k, np.arccos(x))).sum(axis=1) ** 2 * 4 / k for x in draws]), 1
    )


def test_ensemble_on_atoms_follows_the_enumerated_law():
    rng = np.random.default_rng(0)
    points, weights = rng.random((7, 2)), rng.random(7)
    draws = vs.OPE(vs.Empirical(points, weights), 3).sample(5000, rng=0)
    features = np.column_stack([np.ones(7), points]) * np.sqrt(weights)[:, None]
    assert follows(np.abs(draws[..., :1] - points[:, 0]).argmin(axis=-1), minors(features @ features.T, [3]))


def test_order_of_the_multi_indices():
    assert vs.OPE(SQUARE, 7).degrees.tolist() == [[0, 0], [0, 1], [1, 0], [1, 1], [0, 2], [1, 2], [2, 0]]
    assert vs.OPE(SQUARE, 7, order="total").degrees.sum(axis=1).tolist() == [0, 1, 1, 2, 2, 2, 3]
    assert vs.OPE(vs.Uniform([0] * 70, 1), 50).sample(rng=0).shape == (50, 70)


def test_features_are_orthonormal_for_a_measure_with_mass():
    x, w = special.roots_legendre(12)
    nodes = np.stack(np.meshgrid(3 * x, (x + 1) / 2), axis=-1).reshape(-1, 2)
    ope = vs.OPE(vs.Lebesgue([-3, 0], [3, 1]), 30)
    features = ope.features(nodes)
    np.testing.assert_allclose(features.T * np.outer(3 * w, w / 2).ravel() @ features, np.eye(30), atol=1e-12)
    np.testing.assert_allclose(ope.kernel(nodes[:3], nodes[:5]), features[:3] @ features[:5].T)
