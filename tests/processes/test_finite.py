import numpy as np
import pytest
import volsamp as vs
from laws import follows, has_mean, has_moments, minors
from sklearn.gaussian_process.kernels import RBF
from volsamp import FiniteDPP

N = 7


def gaussian(rng, shape, kind):
    return rng.standard_normal(shape) + (1j * rng.standard_normal(shape) if kind is complex else 0)


def marginal_law(K, sizes):
    subsets = minors(K, sizes)
    return {s: abs(np.linalg.det(K - np.diag(~np.isin(np.arange(len(K)), s)))) for s in subsets}


def cases():
    for kind in float, complex:
        rng = np.random.default_rng(0)
        F, U = gaussian(rng, (N, 5), kind) / 2, np.linalg.qr(gaussian(rng, (N, 5), kind))[0]
        L, K = F @ F.conj().T, U * [1, 0.9, 0.5, 0.3, 0.1] @ U.conj().T
        for k, sizes in (None, range(N + 1)), (3, [3]):
            yield pytest.param(
                FiniteDPP.from_likelihood(L, k), minors(L, sizes), id=f"likelihood-{kind.__name__}-{k}"
            )
            yield pytest.param(
                FiniteDPP.from_features(F, k), minors(L, sizes), id=f"features-{kind.__name__}-{k}"
            )
            yield pytest.param(
                FiniteDPP.from_marginal(K, k), marginal_law(K, sizes), id=f"marginal-{kind.__name__}-{k}"
            )
        yield pytest.param(
            FiniteDPP.from_projection(U[:, :4]),
            minors(U[:, :4] @ U[:, :4].conj().T, [4]),
            id=f"projection-{kind.__name__}",
        )


def check_everything(dpp, law):
    total = sum(law.values())
    assert follows(dpp.sample(20_000, rng=1), law)
    np.testing.assert_allclose(
        [np.exp(dpp.log_prob(s)) for s in law], np.array(list(law.values())) / total, atol=1e-12
    )
    inclusion = [sum(weight for s, weight in law.items() if i in s) / total for i in range(N)]
    np.testing.assert_allclose(dpp.inclusion_probabilities(), inclusion, atol=1e-12)
    assert dpp.expected_size == pytest.approx(sum(inclusion))


def given(law, include, exclude):
    return {s: weight * (set(include) <= set(s) and not set(exclude) & set(s)) for s, weight in law.items()}


@pytest.mark.parametrize(("dpp", "law"), list(cases()))
def test_draws_probabilities_and_conditioning_match_enumeration(dpp, law):
    check_everything(dpp, law)
    check_everything(dpp.condition(include=[4], exclude=[1]).condition(include=[2]), given(law, [2, 4], [1]))
    assert not follows(dpp.sample(20_000, rng=1), {s: weight**1.1 for s, weight in law.items()})


@pytest.mark.parametrize("kind", [float, complex])
def test_draws_of_several_stages_match_enumeration(kind):
    U = np.linalg.qr(gaussian(np.random.default_rng(0), (28, 28), kind))[0]
    left_out = [
        np.setdiff1d(np.arange(28), draw)
        for draw in FiniteDPP.from_projection(U[:, 2:]).sample(20_000, rng=0)
    ]
    assert follows(left_out, minors(U[:, :2] @ U[:, :2].conj().T, [2]))


@pytest.mark.parametrize("k", [3, None])
@pytest.mark.parametrize("method", ["exact", "mcmc"])
def test_points_match_enumeration(method, k):
    X, kernel = np.random.default_rng(0).random((N, 2)), vs.kernels.Gaussian(0.4)
    dpp, law = (
        FiniteDPP.from_points(X, kernel, k, method=method),
        minors(kernel(X), [k] if k else range(N + 1)),
    )
    assert dpp.method == method
    assert follows(dpp.sample(8000, rng=0), law)
    assert follows(dpp.condition([5], [0]).sample(4000, rng=0), given(law, [5], [0]))


def clusters_with_outliers():
    rng = np.random.default_rng(0)
    centres = np.repeat([[0, 0], [6, 0], [0, 9], [9, 9]], [900, 250, 30, 8], axis=0)
    return np.vstack([centres + rng.standard_normal(centres.shape) * 0.6, rng.uniform(-40, 40, (12, 2))])


@pytest.mark.parametrize(("k", "lengthscale"), [(8, 1.0), (30, 1.0), (30, 5.0), (None, 2.0)])
def test_the_default_chain_is_long_enough_on_clusters_with_outliers(k, lengthscale):
    X, kernel = clusters_with_outliers(), vs.kernels.Gaussian(lengthscale)
    exact, chain = FiniteDPP.from_points(X, kernel, k), FiniteDPP.from_points(X, kernel, k, method="mcmc")
    groups = np.repeat(np.arange(5), [900, 250, 30, 8, 12])

    def summaries(draws):
        return np.array(
            [[*np.bincount(groups[d], minlength=5), np.linalg.slogdet(kernel(X[d]))[1]] for d in draws]
        )

    truth = summaries(exact.sample(1000, rng=0))
    assert has_mean(summaries(chain.sample(1000, rng=1)) - truth, 0)
    assert chain.diagnose(rng=0).converged
    short = FiniteDPP.from_points(X, kernel, k, method="mcmc", steps=1)
    assert not has_mean(summaries(short.sample(1000, rng=1)) - truth, 0)


def test_many_points_use_the_chain_and_say_so():
    X = np.random.default_rng(0).standard_normal((6000, 2))
    dpp = FiniteDPP.from_points(X, k=150)
    assert (dpp.method, len(set(dpp.sample(rng=0)))) == ("mcmc", 150)
    assert isinstance(dpp.kernel, vs.kernels.Gaussian)
    with pytest.raises(ValueError, match="from_likelihood"):
        dpp.log_prob(range(150))
    np.testing.assert_array_equal(
        FiniteDPP.from_points(X, RBF(dpp.kernel.lengthscale), 150).sample(rng=0), dpp.sample(rng=0)
    )


def test_the_size_of_a_large_dpp_has_the_exact_moments():
    F = np.random.default_rng(0).standard_normal((3000, 150)) / 50
    values = np.linalg.svd(F, compute_uv=False) ** 2
    chances = values / (1 + values)
    sizes = [len(draw) for draw in FiniteDPP.from_features(F).sample(2000, rng=0)]
    assert has_moments(sizes, chances.sum(), chances @ (1 - chances))


def test_items_of_very_different_quality_keep_their_odds():
    dpp = FiniteDPP.from_likelihood(np.diag([1e20, 1, 3]), k=2)
    np.testing.assert_allclose(dpp.inclusion_probabilities(), [1, 0.25, 0.75])
