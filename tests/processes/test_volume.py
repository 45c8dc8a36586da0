import numpy as np
import pytest
import volsamp as vs
from laws import follows, has_mean, has_moments, linear_statistic, minors
from scipy import special, stats
from volsamp import theory
from volsamp.kernels import Gaussian, Matern, ProductMatern, Sobolev
from volsamp.processes.thinned import OnMeasure
from volsamp.rkhs.mean import mean_element

LINE, SQUARE = vs.Uniform(0, 1), vs.Uniform([0, 0], 1)


def squared_errors(kernel, measure, draws):
    mean = mean_element(kernel, measure)
    return np.array([mean.squared_norm - mean(x) @ np.linalg.solve(kernel(x), mean(x)) for x in draws])


def test_theory_matches_known_values():
    for n in 1, 10, 200:
        exact = 4 * np.pi**2 / (4 * np.pi**2 + (2 * n + 1) * (2 * n + 2))
        assert theory.volume_sampling_error(Sobolev(1), LINE, n) == pytest.approx(exact, rel=1e-8)
    assert theory.volume_sampling_error(Sobolev(2), LINE, 10) == pytest.approx(1.9098e-3, rel=1e-4)
    assert theory.volume_sampling_error(Sobolev(2), LINE, 30) == pytest.approx(2.7688e-5, rel=1e-4)
    assert theory.lower_bound(Sobolev(1), vs.Lebesgue(0, 1), 5) == pytest.approx(1 / 9)
    one = theory.volume_sampling_error(Gaussian(1), vs.Normal(0, 1), 6, g=lambda X: np.ones(len(X)))
    assert one == pytest.approx(theory.volume_sampling_error(Gaussian(1), vs.Normal(0, 1), 6), rel=1e-6)


@pytest.mark.parametrize("method", ["exact", "mcmc"])
@pytest.mark.parametrize(
    ("kernel", "measure", "n"),
    [
        (Sobolev(1), LINE, 10),
        (Sobolev(2), LINE, 30),
        (Sobolev(1), SQUARE, 20),
        (Gaussian(0.5), vs.Normal(0, 1), 16),
        (Gaussian([1, 2]), vs.Normal([1, 0], cov=[[1, 0.7], [0.7, 2]]), 14),
        (Gaussian(0.3), vs.Product(vs.Lebesgue(0, 2), stats.beta(2, 3)), 12),
        (ProductMatern(2.5, 0.4), LINE, 4),
    ],
    ids=repr,
)
def test_both_samplers_have_the_exact_mean_error(kernel, measure, n, method):
    process = vs.VolumeSampling(kernel, measure, n, method)
    exact = theory.volume_sampling_error(kernel, measure, n) / measure.mass**2
    assert process.method == method
    assert has_mean(squared_errors(kernel, measure, process.sample(1500, rng=0)), exact)
    assert exact <= theory.volume_sampling_bound(kernel, measure, n)


def test_the_mean_error_tells_other_laws_apart():
    exact = theory.volume_sampling_error(Sobolev(1), LINE, 10)
    for wrong in (
        vs.MercerDPP(Sobolev(1), LINE, 10).sample(1500, rng=0),
        LINE.sample(15_000, rng=0).reshape(-1, 10, 1),
    ):
        assert not has_mean(squared_errors(Sobolev(1), LINE, wrong), exact)


@pytest.mark.parametrize(
    ("kernel", "measure", "n"),
    [
        (Gaussian(1.0), vs.Normal(0, 1), 20),
        (Gaussian(1.0), vs.Normal([0] * 3, 1), 40),
        (Sobolev(0.75), LINE, 6),
    ],
    ids=repr,
)
def test_the_default_chain_reaches_the_tails(kernel, measure, n):
    def summaries(method):
        draws = vs.VolumeSampling(kernel, measure, n, method).sample(500, rng=0)
        return np.array([[np.linalg.slogdet(kernel(x))[1], np.sum(x**2), np.abs(x).max()] for x in draws])

    assert has_mean(summaries("mcmc") - summaries("exact"), 0)


def test_a_python_kernel_runs_the_chain():
    process = vs.VolumeSampling(lambda X, Y: Sobolev(1)(X, Y), LINE, 5, "mcmc")
    assert process.method == "mcmc"
    assert has_mean(
        squared_errors(Sobolev(1), LINE, process.sample(1000, rng=0)),
        theory.volume_sampling_error(Sobolev(1), LINE, 5),
    )
    assert process.diagnose(rng=0).converged
    assert not vs.VolumeSampling(Sobolev(1), LINE, 60, "mcmc", steps=10).diagnose(rng=0).converged


def test_an_unresolved_spectrum_is_not_drawn_from():
    assert isinstance(vs.VolumeSampling(ProductMatern(0.5, 0.3), LINE, 10)._sampler, OnMeasure)


def test_atoms_follow_the_enumerated_law():
    weights, kernel = np.arange(1.0, 7), Matern(1.5, 3.0)
    draws = vs.VolumeSampling(kernel, vs.Empirical(np.arange(6), weights), 3).sample(5000, rng=0)
    assert follows(draws[..., 0].astype(int), minors(kernel(np.arange(6)) * weights, [3]))


@pytest.mark.parametrize(
    ("kernel", "measure", "rule", "method"),
    [
        (Gaussian(0.7), vs.Normal(0, 1), special.roots_hermitenorm(150), "exact"),
        (ProductMatern(1.5, 0.6), vs.Jacobi(1, -0.4), special.roots_jacobi(800, 1, -0.4), "exact"),
        (ProductMatern(2.5, 1.0), vs.Normal(0, 1), special.roots_hermitenorm(900), "exact"),
        (lambda X, Y: (1 + X * Y.T) ** 9, vs.Uniform(-1, 1), special.roots_legendre(50), "approximate"),
    ],
    ids=["hermite", "jacobi", "normal", "callable"],
)
def test_mercer_dpp_matches_a_discretised_operator(kernel, measure, rule, method):
    x, w = rule[0], rule[1] / rule[1].sum()
    gram = kernel(x[:, None], x[:, None])
    values, vectors = np.linalg.eigh(gram * np.sqrt(np.outer(w, w)))
    dpp = vs.MercerDPP(kernel, measure, 5)
    assert dpp.method == method
    np.testing.assert_allclose(dpp.eigenvalues, values[::-1][:5], rtol=1e-4 if method == "exact" else 1e-2)
    np.testing.assert_allclose(dpp.features(x).T * w @ dpp.features(x), np.eye(5), atol=1e-4)
    moments = linear_statistic(vectors[:, -5:], np.ones(len(x)), np.cos(2 * x + 1))
    assert has_moments(np.cos(2 * dpp.sample(4000, rng=0) + 1).sum(axis=(1, 2)), *moments)


@pytest.mark.parametrize("s", [1, 2, 3])
def test_sobolev_rates_and_bounds(s):
    sizes, kernel = np.array([31, 61, 121]), Sobolev(s)
    for process, bound in (
        (vs.VolumeSampling, theory.volume_sampling_bound),
        (vs.MercerDPP, theory.mercer_dpp_bound),
    ):
        errors = [
            squared_errors(kernel, LINE, process(kernel, LINE, n).sample(60, rng=0)).mean() for n in sizes
        ]
        assert np.polyfit(np.log(sizes), np.log(errors), 1)[0] == pytest.approx(-2 * s, abs=0.3)
        assert all(error <= bound(kernel, LINE, n) for error, n in zip(errors, sizes, strict=True))
