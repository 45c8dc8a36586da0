import mpmath as mp
import numpy as np
import pytest
import volsamp as vs
from scipy import stats
from scipy.stats import qmc
from volsamp.kernels import Gaussian, Matern, ProductMatern, Sobolev

CUBE, SQUARE = vs.Uniform([0, 0, 0], 1), vs.Uniform([0, 0], 1)


def wave(X):
    return np.cos(X @ np.array([3.0, 2.0]) + 0.5)


WAVE = np.cos(3) * np.sinc(3 / (2 * np.pi)) * np.sinc(2 / (2 * np.pi))

# A kernel, its mean element and that one's squared norm, in high precision.
EXACT = {
    "gaussian": (
        Gaussian(1.0),
        vs.Normal(0, 1),
        lambda t: mp.exp(-t * t / 2),
        lambda x: mp.exp(-x * x / 4) / mp.sqrt(2),
        lambda: 1 / mp.sqrt(3),
    ),
    "sobolev": (
        Sobolev(3),
        vs.Uniform(0, 1),
        lambda t: 1 + (2 * mp.pi) ** 6 / 720 * mp.bernpoly(6, abs(t)),
        lambda x: 1,
        lambda: 1,
    ),
    "laplace": (
        ProductMatern(0.5, 1.0),
        vs.Uniform(0, 1),
        lambda t: mp.exp(-abs(t)),
        lambda x: 2 - mp.exp(-x) - mp.exp(x - 1),
        lambda: 2 / mp.e,
    ),
}


@pytest.mark.parametrize("name", EXACT)
@pytest.mark.parametrize(("n", "optimised"), [(6, False), (12, True), (40, True), (100, False)])
def test_the_worst_case_error_agrees_with_high_precision(name, n, optimised):
    kernel, measure, profile, mean, norm = EXACT[name]
    rule = (
        vs.quadrature_rule(measure, n, kernel=kernel, rng=0)
        if optimised
        else vs.kernel_rule(measure.sample(n, rng=0), kernel, measure)
    )
    with mp.workdps(50):
        pairs = [(mp.mpf(x), mp.mpf(w)) for x, w in zip(rule.nodes[:, 0], rule.weights, strict=True)]
        true = float(
            norm() + sum(w * (sum(v * profile(x - y) for y, v in pairs) - 2 * mean(x)) for x, w in pairs)
        )
    assert true <= rule.worst_case_error**2 <= true * 1.001 + 1e-14 * max(1, np.abs(rule.weights).sum() ** 2)


@pytest.mark.parametrize(
    ("kernel", "measure", "n", "published"),
    [
        (ProductMatern(2.5, 0.5), CUBE, 16, 3.9e-4),
        (ProductMatern(2.5, 0.5), CUBE, 64, 2.4e-6),
        (Gaussian(1), vs.Normal([0, 0], 1), 16, 2.6e-5),
        (Sobolev(3), CUBE, 64, 7.8e-5),
    ],
    ids=repr,
)
def test_optimised_nodes_are_as_good_as_the_best_known(kernel, measure, n, published):
    assert vs.quadrature_rule(measure, n, kernel=kernel, rng=0).worst_case_error ** 2 < 1.25 * published


def test_a_python_kernel_is_optimised_too():
    kernel = Gaussian(0.4)
    nodes = vs.quadrature_rule(SQUARE, 12, kernel=lambda X, Y: kernel(X, Y), rng=0).nodes
    assert (
        vs.kernel_rule(nodes, kernel, SQUARE).worst_case_error
        < 1.5 * vs.quadrature_rule(SQUARE, 12, kernel=kernel, rng=0).worst_case_error
    )


def test_nodes_stay_in_the_support():
    gapped = vs.Density(lambda x: np.abs(x) > 0.5, -1, 1)
    nodes = vs.quadrature_rule(vs.Product(gapped, stats.poisson(3)), 15, kernel=Gaussian(2.0), rng=0).nodes
    assert (np.abs(nodes[:, 0]) > 0.5).all()
    assert (nodes[:, 1] % 1 == 0).all()
    points = np.random.default_rng(0).random((200, 2))
    assert np.isin(
        vs.quadrature_rule(vs.Empirical(points), 10, kernel=Matern(1.5, 1), rng=0).nodes, points
    ).all()


@pytest.mark.parametrize("kernel", [None, Gaussian(0.6)], ids=repr)
@pytest.mark.parametrize("method", ["kernel", "volume", "mercer-dpp"])
def test_kernel_methods_are_accurate_and_honest(method, kernel):
    result = vs.integrate(wave, SQUARE, 40, method, kernel, rng=0)
    assert abs(result.value - WAVE) < min(1e-3, 3 * result.std_error)
    assert result.method == method
    assert isinstance(result.kernel, vs.kernels.Kernel)


@pytest.mark.parametrize("kernel", [None, Gaussian(0.6)], ids=repr)
def test_constants_and_scales_change_the_answer_as_they_should(kernel):
    def rough(X):
        return np.abs(X[:, 0] - 0.3) * X[:, 1]

    base = vs.integrate(rough, SQUARE, 30, kernel=kernel, rng=0)
    moved = vs.integrate(lambda X: 1e-100 * (1e4 - 3 * rough(X)), SQUARE, 30, kernel=kernel, rng=0)
    assert (1e4 - moved.value * 1e100) / 3 == pytest.approx(base.value, abs=1e-3 * base.std_error)
    assert moved.std_error * 1e100 / 3 == pytest.approx(base.std_error, rel=1e-3)
    if kernel is None:
        stretched = vs.integrate(
            lambda X: rough((X - [5, 0]) / [1e-3, 1e6]), vs.Lebesgue([5, 0], [5.001, 1e6]), 30, rng=0
        )
        assert stretched.value / 1e3 == pytest.approx(base.value, abs=1e-3 * base.std_error)
        np.testing.assert_allclose(
            stretched.kernel.lengthscale / [1e-3, 1e6], base.kernel.lengthscale, rtol=1e-3
        )


@pytest.mark.parametrize("kernel", [None, ProductMatern(2.5, 1.0)], ids=repr)
def test_an_extended_rule_keeps_its_nodes(kernel):
    first = vs.quadrature_rule(SQUARE, 12, kernel=kernel, rng=0)
    second = first.extend(30, rng=1)
    np.testing.assert_array_equal(second.nodes[:12], first.nodes)
    assert second.estimate(wave(second.nodes)).std_error < first.estimate(wave(first.nodes)).std_error / 5


@pytest.mark.parametrize(
    ("f", "measure", "exact"),
    [
        (
            lambda X: np.exp(X[:, 0] / 2) * X[:, 1],
            vs.Product(stats.norm(), stats.lognorm(0.3)),
            np.exp(1 / 8 + 0.045),
        ),
        (lambda X: X[:, 0] * X[:, 1], vs.Normal([1, 2], cov=[[1, 0.5], [0.5, 1]]), 2.5),
        (
            lambda X: np.sin(X[:, 0]) + X[:, 1],
            vs.Product(vs.Lebesgue(0, np.pi), stats.binom(4, 0.5)),
            2 + 2 * np.pi,
        ),
        (lambda X: X.sum(axis=1) ** 2, vs.Empirical(np.indices((30, 30)).reshape(2, -1).T), 29**2 + 899 / 6),
        (lambda X: 1.0 * (X.sum(axis=1) < 0.8), SQUARE, 0.32),
    ],
    ids=["lognormal", "correlated", "discrete", "empirical", "jump"],
)
def test_the_default_covers_on_any_measure(f, measure, exact):
    results = [vs.integrate(f, measure, 48, rng=seed) for seed in range(20)]
    assert np.mean([low <= exact <= high for low, high in (r.interval() for r in results)]) >= 0.85
    assert np.median([r.std_error for r in results]) < 0.2 * exact


def test_the_default_beats_sobol_on_a_smooth_integrand_at_small_and_large_n():
    for n in 64, 8192:
        sobol = np.sqrt(
            np.mean([(wave(qmc.Sobol(2, rng=seed).random(n)).mean() - WAVE) ** 2 for seed in range(20)])
        )
        assert abs(vs.integrate(wave, SQUARE, n, rng=0).value - WAVE) < sobol / 100


def test_a_weight_function_with_a_fitted_kernel():
    rule = vs.quadrature_rule(vs.Uniform(0, 1), 16, g=lambda X: np.cos(40 * X[:, 0]), rng=0)
    result = rule.estimate(np.column_stack([np.exp(rule.nodes[:, 0]), np.full(16, 7.0)]))
    np.testing.assert_allclose(
        result.value, [((np.exp(1 + 40j) - 1) / (1 + 40j)).real, 7 * np.sin(40) / 40], atol=1e-6
    )


@pytest.mark.parametrize("kernel", [None, Matern(2.5, 1.0)], ids=repr)
def test_interpolation_passes_through_the_values_with_an_honest_error(kernel):
    nodes, points = SQUARE.sample(60, rng=0), SQUARE.sample(500, rng=1)
    model = vs.interpolate(nodes, wave(nodes), kernel)
    np.testing.assert_allclose(model(nodes), wave(nodes), atol=1e-5)
    assert np.mean(np.abs(model(points) - wave(points)) < 2 * model.std(points)) > 0.9
    assert model.std(points).mean() < 0.02
    assert vs.interpolate(nodes, np.column_stack([wave(nodes), nodes[:, 0]]), kernel).std(points).shape == (
        500,
        2,
    )
