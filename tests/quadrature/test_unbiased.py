import numpy as np
import pytest
import volsamp as vs
from laws import has_mean, has_moments
from scipy import stats

METHODS = ["bardenet-hardy", "ermakov-zolotukhin", "least-squares", "dirichlet"]
SQUARE = vs.Uniform([-1, -1], [1, 1])


def bump(X):
    return np.exp(-1 / np.maximum(0.95**2 - X**2, 1e-9)).prod(axis=-1)


def estimates(f, measure, n, method, repeats):
    build = vs.quadrature.unbiased.METHODS[method](measure, n)
    rng = np.random.default_rng(0)
    return np.array([rule.weights @ f(rule.nodes) for rule in (build(rng) for _ in range(repeats))])


@pytest.mark.parametrize("method", METHODS)
def test_estimates_are_unbiased(method):
    measure = vs.Product(vs.Lebesgue(0, 2), vs.Normal(0, 1))
    assert has_mean(
        estimates(lambda X: np.abs(X[:, 0] - 1) * np.cos(X[:, 1]), measure, 9, method, 6000), np.exp(-0.5)
    )


def test_theory_gives_the_published_figures():
    assert vs.theory.bardenet_hardy_variance(bump, SQUARE, 100) == pytest.approx(6.273487e-6, rel=1e-5)
    assert vs.theory.bardenet_hardy_clt_constant(bump, SQUARE) == pytest.approx(0.006314, rel=1e-4)
    assert vs.theory.bardenet_hardy_clt_constant(bump, vs.Uniform(-1, 1)) == pytest.approx(0.043089, rel=1e-4)
    assert vs.theory.bardenet_hardy_variance(bump, vs.Uniform(-1, 1), 300) * 300**2 == pytest.approx(
        0.043089, rel=0.01
    )


def test_bardenet_hardy_has_the_exact_variance():
    assert has_moments(estimates(bump, SQUARE, 100, "bardenet-hardy", 4000), 0.033919681662, 6.273487e-6)
    assert not has_moments(estimates(bump, SQUARE, 81, "bardenet-hardy", 4000), 0.033919681662, 6.273487e-6)


def test_ermakov_zolotukhin_has_the_exact_variance():
    # x³ is 3x/5 plus a multiple of the third Legendre polynomial, of squared norm 4/175.
    assert has_moments(
        estimates(lambda X: X[:, 0] ** 3, vs.Uniform(-1, 1), 3, "ermakov-zolotukhin", 6000), 0, 4 / 175
    )


@pytest.mark.parametrize("method", METHODS)
def test_intervals_from_repeats_cover(method):
    results = [vs.integrate(bump, SQUARE, 16, method, repeats=6, rng=seed) for seed in range(200)]
    assert 0.88 < np.mean([low < 0.033919681662 < high for low, high in (r.interval() for r in results)]) < 1
    assert len(results[0].nodes) == 96


@pytest.mark.parametrize(("f", "exact"), [(bump, 0.033919681662), (lambda X: np.abs(X).sum(axis=1), 1)])
def test_least_squares_has_an_honest_error_from_one_rule(f, exact):
    results = [vs.integrate(f, SQUARE, 120, "least-squares", rng=seed) for seed in range(200)]
    assert np.mean([low < exact < high for low, high in (r.interval() for r in results)]) > 0.88
    assert np.median([r.std_error for r in results]) < 3 * np.std([r.value for r in results])


def test_no_error_bar_is_invented():
    result = vs.integrate(bump, SQUARE, 20, "bardenet-hardy", rng=0)
    assert result.std_error is None
    with pytest.raises(ValueError, match="repeats"):
        result.interval()


def test_vector_values_and_a_weight_function():
    rule = vs.quadrature_rule(stats.gamma(2), 30, "least-squares", g=lambda X: X[:, 0], rng=0)
    result = rule.estimate(np.hstack([rule.nodes**0, rule.nodes]))
    np.testing.assert_allclose(result.value, [2, 6])
    assert result.std_error.shape == (2,)
    assert rule.worst_case_error is None


@pytest.mark.parametrize("method", METHODS)
def test_high_degrees_under_a_normal_weight_do_not_overflow(method):
    result = vs.integrate(lambda X: np.cos(X[:, 0]), vs.Normal(0, 1), 1600, method, rng=0)
    assert result.value == pytest.approx(np.exp(-0.5), abs=0.1)
