"""Estimates from any runs, and the statistics of the output."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import volsamp as vs
from scipy import stats

SQUARE = vs.Uniform([0, 0], 1)
NAMED = {"width": vs.Uniform(1, 2), "load": stats.norm(5, 0.2)}
STRESS = 2.5


def stress(X):
    return X[:, 1] / X[:, 0] ** 2


def ishigami(X):
    return np.sin(X[:, 0]) * (1 + 0.1 * X[:, 2] ** 4) + 7 * np.sin(X[:, 1]) ** 2


def holds(found, exact, level=0.999):
    low, high = found.interval(level)
    return np.all((low <= exact) & (exact <= high))


@pytest.mark.parametrize(
    "measure",
    [
        vs.Lebesgue([0, 0], [2, 3]),
        vs.Normal([0] * 3, 1),
        [stats.lognorm(0.5), stats.poisson(4)],
        stats.binom(5, 0.3),
    ],
    ids=lambda value: type(value).__name__,
)
@pytest.mark.parametrize("n", [7, 70, 1100])
def test_the_default_weights_integrate_constants(measure, n):
    rule = vs.quadrature_rule(measure, n, rng=0)
    assert rule.weights.sum() == pytest.approx(rule.measure.mass, rel=1e-9) and len(rule.nodes) == n


def test_a_few_default_nodes_are_a_cubature_rule():
    rule = vs.quadrature_rule(vs.Uniform([0] * 6, 1), 13, rng=0)
    assert rule.weights @ np.exp(rule.nodes.sum(axis=1) / 3) == pytest.approx(
        (3 * np.expm1(1 / 3)) ** 6, rel=3e-4
    )
    kinked = vs.quadrature_rule(SQUARE, 128, rng=0)
    assert kinked.weights @ np.abs(kinked.nodes[:, 0] - 0.3) == pytest.approx(0.29, abs=1e-3)


def test_a_polynomial_is_integrated_past_a_gram_matrixs_digits():
    result = vs.integrate(
        lambda X: (1 + X[:, 0] * X[:, 1]) ** 2 + X[:, 2] ** 3, vs.Normal([0] * 3, 1), 120, rng=0
    )
    assert abs(result.value - 2) < np.finfo(float).eps ** 0.5 and holds(result, 2)


@pytest.mark.parametrize("n", [32, 128, 2000])
def test_nodes_keep_out_of_the_far_tails(n):
    assert min(vs.quadrature_rule(vs.Normal(1, 0.25), n, rng=seed).nodes.min() for seed in range(3)) > 0


@pytest.mark.parametrize(
    "options",
    [{}, {"kernel": vs.kernels.Gaussian([1, 2])}, {"method": "bardenet-hardy"}],
    ids=lambda value: type(value).__name__,
)
def test_failed_runs_are_left_out_and_reported(options):
    rule = vs.quadrature_rule(NAMED, 40, rng=0, **options)
    values = np.column_stack([stress(rule.nodes), rule.nodes[:, 1]])
    values[[3, 17], 0] = np.nan
    result = rule.estimate(values)
    assert result.failed == 2 and "failed=2" in repr(result) and np.isnan(result.values).sum() == 2
    assert holds(result, [STRESS, 5]) and np.abs(result.value - [STRESS, 5]).max() < 1e-4
    with pytest.raises(ValueError, match="every run has failed"):
        rule.estimate(np.full(40, np.nan))
    with pytest.raises(ValueError, match="mark it with NaN"):
        rule.estimate(np.full(40, np.inf))


def test_own_runs_are_matched_by_name_and_index():
    rng = np.random.default_rng(0)
    runs = pd.DataFrame({"load": rng.uniform(4.2, 5.8, 30), "note": "x", "width": rng.uniform(1, 2, 30)})
    values = (runs.load / runs.width**2).sample(frac=1, random_state=0)
    result = pickle.loads(pickle.dumps(vs.estimate(runs, values, NAMED)))
    assert holds(result, STRESS) and result.std_error < 1e-3 and result.names == ("width", "load")
    np.testing.assert_allclose(result.surrogate(runs), values.sort_index(), rtol=1e-5)
    with pytest.raises(ValueError, match="no column 'load'"):
        vs.estimate(runs.drop(columns="load"), values, NAMED)
    with pytest.raises(ValueError, match="'width', outside"):
        vs.estimate(runs.assign(width=runs.width * 10), values, NAMED)


def test_an_interpolant_goes_by_name_and_index():
    table = pd.DataFrame(SQUARE.sample(30, rng=0), columns=["x", "y"])
    values = table.x + 10 * table.y
    model = vs.interpolate(table, values[::-1])
    np.testing.assert_allclose(model(table[["y", "x"]]), values, atol=1e-5)
    with pytest.raises(ValueError, match="sort_index"):
        vs.interpolate(table.to_numpy(), values[::-1])
    with pytest.raises(ValueError, match="index"):
        vs.interpolate(table, values.set_axis(range(1, 31)))


@pytest.mark.parametrize("kernel", [None, vs.kernels.Gaussian(0.4)], ids=lambda value: type(value).__name__)
@pytest.mark.parametrize("noise", [0.1, "fit"])
def test_noisy_values_are_smoothed(kernel, noise):
    rng = np.random.default_rng(0)
    x, grid = rng.random(100).repeat(2), np.linspace(0, 1, 50)
    model = vs.interpolate(x, np.sin(5 * x) + rng.normal(0, 0.1, 200), kernel, noise)
    errors = np.abs(model(grid) - np.sin(5 * grid))
    assert (
        model.noise == pytest.approx(0.1, rel=0.15)
        and errors.mean() < 0.03
        and (errors < 3 * model.std(grid)).all()
    )


def test_std_includes_what_regularising_cost():
    x = np.linspace(0, 3, 50)
    model = vs.interpolate(x, np.sin(3 * x), vs.kernels.Gaussian(100))
    assert (np.abs(model(x) - np.sin(3 * x)) < 2 * model.std(x)).all()


@pytest.mark.parametrize("offset", [0, 300, 1e9])
def test_statistics_at_any_offset(offset):
    result = vs.integrate(
        lambda X: offset + 0.01 * np.exp(X.sum(axis=1) / 4), vs.Normal([0] * 4, 1), 96, rng=0
    )
    law = stats.lognorm(0.5, offset, 0.01)
    pairs = [
        (result.variance(), stats.lognorm(0.5, 0, 0.01).var()),
        (result.quantile(0.95), law.ppf(0.95)),
        (result.probability(above=law.ppf(0.99)), 0.01),
        (result.probability(law.ppf(0.2), law.ppf(0.5)), 0.3),
    ]
    for found, exact in pairs:
        assert holds(found, exact) and found.std_error < 0.05 * abs(
            exact - offset * (found.name == "quantile")
        )
    never = result.probability(below=offset - 1)
    assert never.value == 0 == never.interval()[0] < never.interval()[1]


def test_sobol_indices():
    result = vs.integrate(ishigami, dict.fromkeys("abc", vs.Uniform(-np.pi, np.pi)), 128, rng=0)
    table = result.sobol_indices()
    assert list(table) == ["first", "total", "first_error", "total_error"] and list(table.index) == list(
        "abc"
    )
    errors = np.abs(
        table[["first", "total"]] - np.array([[0.31391, 0.55759], [0.44241, 0.44241], [0, 0.24368]])
    ).to_numpy()
    assert (errors < 4 * table[["first_error", "total_error"]].to_numpy()).all() and errors.max() < 0.01
    both = vs.integrate(lambda X: X @ [[3, 0], [4, 1]], SQUARE, 12, "least-squares", rng=0).sobol_indices()
    np.testing.assert_allclose(both["first"], [0.36, 0.64, 0, 1], atol=5e-3)
    with pytest.raises(ValueError, match="independent"):
        vs.integrate(stress, vs.Normal([5, 5], cov=[[1, 0.5], [0.5, 1]]), 9).sobol_indices()


def test_next_nodes_lower_the_error_and_avoid_pending_runs():
    rule = vs.quadrature_rule(NAMED, 8, rng=0)
    first = rule.estimate(stress(rule.nodes))
    pending = first.next_nodes(6, rng=0)
    more = first.next_nodes(6, pending, rng=0)
    nodes = np.vstack([rule.nodes, pending, more])
    second = vs.estimate(nodes, stress(nodes), NAMED)
    assert abs(second.value - STRESS) < abs(first.value - STRESS) / 10
    assert np.abs(more[:, None] - pending).sum(axis=2).min() > 0.02


@pytest.mark.parametrize(
    "kernel", [None, vs.kernels.Gaussian([1, 2])], ids=lambda value: type(value).__name__
)
def test_a_tolerance_stops_the_evaluations(kernel):
    loose = vs.integrate(stress, NAMED, 500, kernel=kernel, rtol=1e-3, rng=0)
    assert loose.converged and len(loose.nodes) < 70 and abs(loose.value / STRESS - 1) < 1e-3
    strict = vs.integrate(lambda X: X[:, 0] > X[:, 1], SQUARE, 50, kernel=kernel, atol=1e-6, rng=0)
    assert strict.converged is False and len(strict.nodes) == 50
    with pytest.raises(ValueError, match="tolerance"):
        vs.integrate(stress, NAMED, 50, "dirichlet", rtol=0.1)


@pytest.mark.parametrize(
    ("f", "measure", "n", "exact"),
    [
        (lambda X: stats.norm(37, 0.2).pdf(X[:, 0]), vs.Lebesgue(0, 100), 64, 1),
        (lambda X: stats.norm(X, 0.1).pdf(0.5).prod(axis=1), vs.Normal([0] * 4, 1), 128, 0.0151355),
    ],
)
def test_a_peak_is_followed(f, measure, n, exact):
    with ThreadPoolExecutor(2) as executor:
        result = vs.integrate(f, measure, n, rng=0, executor=executor)
    assert result.value == pytest.approx(exact, rel=0.01) and holds(result, exact) and len(result.nodes) == n
    rule = vs.quadrature_rule(measure, n // 2, rng=0)
    assert rule.estimate(f(rule.nodes)).interval()[1] == np.inf


def test_equal_values_are_never_certainty_and_a_probability_stays_one():
    assert holds(vs.estimate(SQUARE.sample(32, rng=0), np.full(32, 7.0), SQUARE), 7 * 0.97, 0.95)
    for limit, exact in (1.9, 0.995), (0.2, 0.02):
        low, high = vs.integrate(lambda X, limit=limit: X.sum(axis=1) < limit, SQUARE, 32, rng=0).interval()
        assert 0 <= low < exact < high <= 1


def test_a_concentrated_g_is_refused():
    with pytest.raises(ValueError, match="too concentrated"):
        vs.quadrature_rule(
            vs.Uniform([0] * 8, 1),
            20,
            kernel=vs.kernels.Gaussian(0.3),
            g=lambda X: stats.norm.pdf(X, 0.5, 0.05).prod(axis=1),
        )


@pytest.mark.parametrize(("width", "modes"), [(0.1, ()), (1e-5, [300])])
def test_a_far_mode_of_a_density(width, modes):
    measure = vs.Density(lambda x: stats.norm.pdf(x) + stats.norm.pdf(x, 300, width), -np.inf, np.inf, modes)
    assert vs.integrate(lambda X: X[:, 0], measure, 24, rng=0).value == pytest.approx(150, rel=1e-4)


@pytest.mark.parametrize(
    "law",
    [
        lambda: stats.vonmises(2),
        lambda: stats.norminvgauss(1.25, 0.5),
        lambda: stats.Mixture([stats.Uniform(a=0, b=1), stats.Uniform(a=2, b=3)]),
        lambda: stats.make_distribution(stats.dgamma)(a=2),
        lambda: stats.Binomial(n=10, p=0.3) if hasattr(stats, "Binomial") else stats.binom(10, 0.3),
    ],
)
def test_scipys_other_laws(law):
    result = vs.integrate(lambda X: X.sum(axis=1), [law(), vs.Normal(1, 1)], 32, rng=0)
    assert result.value == pytest.approx(law().mean() + 1, abs=1e-3) and np.isfinite(
        result.quantile(0.5).value
    )


def test_the_anova_kernel_and_its_gradients():
    rng = np.random.default_rng(0)
    x, y, weights, shares = (
        rng.random((7, 3)),
        rng.random((9, 3)),
        rng.random((7, 9)),
        np.array([1, 0.3, 0.01]),
    )
    for base in vs.kernels.Gaussian([0.5, 1, 2]), vs.kernels.ProductMatern(1.5, [0.5, 1, 2]):
        kernel = vs.kernels.Anova(base, shares)
        axes = np.array([one(x[:, [j]], y[:, [j]]) for j, one in enumerate(base._factors(3))])
        factors = 1 + shares[:, None, None] * (axes - 1)
        np.testing.assert_allclose(kernel(x, y), factors.prod(axis=0))
        in_points, in_shares = kernel._gradients(x, y, weights)
        np.testing.assert_allclose(in_points, vs.kernels.Kernel._gradient(kernel, x, y, weights), rtol=1e-6)
        np.testing.assert_allclose(in_shares.T, np.sum(weights * kernel(x, y) * (1 - 1 / factors), axis=2))


@pytest.mark.parametrize(
    ("f", "limit", "exact"),
    [
        (lambda X: np.maximum(X.sum(axis=1) - 1.5, 0), 0, 0.125),
        (lambda X: np.minimum(X.sum(axis=1), 1), 1, 0),
        (lambda X: 1.0 * (X.sum(axis=1) > 1.5), 0, 0.125),
    ],
)
def test_a_floor_or_a_cap_is_one_value(f, limit, exact):
    found = vs.integrate(f, SQUARE, 60, rng=0).probability(above=limit)
    assert holds(found, exact) and abs(found.value - exact) < 0.04


@pytest.mark.parametrize(
    ("moved", "f", "exact"),
    [
        (lambda X: np.c_[0 * X[:, 0] + 0.5, X[:, 1]], lambda X: X[:, 0] ** 2 + X[:, 1], 5 / 6),
        (lambda X: X[:, [1, 1]], lambda X: X.prod(axis=1), 1 / 4),
        (lambda X: X * [0.5, 1], lambda X: X[:, 1] + np.maximum(X[:, 0] - 0.5, 0), 5 / 8),
    ],
)
def test_runs_that_leave_a_gap_get_a_wide_interval(moved, f, exact):
    X = np.random.default_rng(0).random((40, 2))
    assert holds(vs.estimate(moved(X), f(moved(X)), SQUARE), exact)
    assert vs.estimate(X, f(X), SQUARE).std_error < 0.01


def test_far_tails():
    result = vs.integrate(lambda X: X[:, 0], [stats.lognorm(1.5)], 30, rng=0)
    assert holds(result.variance(), stats.lognorm(1.5).var())
    with pytest.raises(ValueError, match="too far out"):
        result.quantile(1 - 1e-6)


def test_noise_that_is_asked_for_is_found():
    for seed in 2, 16:
        rng = np.random.default_rng(seed)
        X = rng.random((40, 2))
        assert 0.2 < vs.interpolate(X, X.sum(axis=1) + 0.3 * rng.normal(size=40), noise="fit").noise < 0.4
