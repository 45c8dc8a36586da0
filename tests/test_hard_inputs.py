"""Inputs that break libraries like this one. Those for designs are in `design/`."""

import numpy as np
import pandas as pd
import pytest
import volsamp as vs
from laws import follows, has_mean
from volsamp.kernels import Gaussian, ProductMatern
from volsamp.quadrature.integrate import METHODS

DPP = vs.FiniteDPP
SELECTORS = ["best", "volume", "dpp", "rpcholesky", "greedy"]
LINE, SQUARE = vs.Uniform(0, 1), vs.Uniform([0, 0], 1)


@pytest.mark.parametrize("scale", [1e-150, 1e-6, 1, 1e6, 1e150])
@pytest.mark.parametrize("build", [DPP.from_likelihood, DPP.from_features])
def test_a_scaled_identity_gives_each_item_a_half(build, scale):
    dpp = build(scale * np.eye(200), 100)
    draws = dpp.sample(100, rng=0)
    np.testing.assert_allclose(dpp.inclusion_probabilities(), 0.5)
    assert (np.diff(draws) > 0).all() and has_mean((draws < 70).sum(axis=1), 35)


def test_the_chain_mixes_on_small_determinants():
    dpp = DPP.from_points(np.arange(200), lambda X, Y: 0.1 * (X == Y.T), 30, method="mcmc")
    assert has_mean((dpp.sample(60, rng=0) < 100).sum(axis=1), 15) and dpp.diagnose(rng=0).converged


@pytest.mark.parametrize("method", METHODS)
def test_a_sharp_beta_law_and_a_decaying_density(method):
    rule = vs.quadrature_rule(vs.Jacobi(9e4 - 1, 1e4 - 1), 24, method, rng=0)
    assert rule.estimate((rule.nodes[:, 0] + 1) / 2).value == pytest.approx(
        0.1, rel=0.3 if method == "bardenet-hardy" else 2e-3
    )
    nodes = vs.quadrature_rule(vs.Density(lambda x: (x + 2) ** -2, 0, 10), 40, method, rng=0).nodes
    assert 0 <= nodes.min() < nodes.max() <= 10


@pytest.mark.parametrize(
    "convert", [lambda L: L.astype(np.float32), lambda L: L * 1e7], ids=["float32", "large"]
)
def test_tolerances_are_relative_and_follow_the_type(convert):
    features = np.random.default_rng(0).standard_normal((60, 5))
    L = convert(features @ features.T)
    np.testing.assert_allclose(
        DPP.from_likelihood(L, 5).inclusion_probabilities(),
        np.sum(np.linalg.qr(features)[0] ** 2, axis=1),
        atol=1e-5,
    )
    assert vs.select_landmarks(L, 5, "precomputed", rng=0).relative_error < 1e-5
    assert np.isfinite(vs.optimal_design(np.eye(60), None, 55, prior=L, time_limit=0.2).value)


def test_rank_is_stated():
    features = np.random.default_rng(0).standard_normal((30, 3))
    for build in (
        lambda: DPP.from_features(features, 5),
        lambda: DPP.from_likelihood(features @ features.T, 5),
        lambda: DPP.from_points(features, lambda X, Y: X @ Y.T, 5, method="mcmc"),
    ):
        with pytest.raises(ValueError, match="rank, 3"):
            build()


@pytest.mark.parametrize("method", SELECTORS)
def test_too_low_a_rank_never_repeats_an_index(method):
    landmarks = vs.select_landmarks(np.tile(np.eye(3), (10, 1)), 5, Gaussian(1.0), method, rng=0)
    columns = vs.select_columns(np.ones((4, 6)), 2, method, rng=0)
    assert (len(set(landmarks.indices)), landmarks.rank, len(set(columns.indices)), columns.rank) == (
        5,
        3,
        2,
        1,
    )
    assert landmarks.error < 1e-12 and columns.error < 1e-12


@pytest.mark.parametrize(
    "use",
    [
        DPP.from_likelihood,
        DPP.from_marginal,
        lambda M: vs.select_landmarks(M, 1, "precomputed"),
        lambda M: vs.Normal(np.zeros(len(M)), cov=M),
        lambda M: vs.optimal_design(np.eye(len(M)), None, len(M), prior=M),
    ],
)
def test_faulty_matrices_are_refused(use):
    with pytest.raises(ValueError, match="positive (semi-)?definite"):
        use(np.array([[1, 2], [2, 1]]))
    skewed = np.eye(700)
    skewed[699, 0] = 0.01
    with pytest.raises(ValueError, match="not symmetric"):
        use(skewed)


def test_small_laws_in_the_original_numbering():
    assert follows(DPP.from_marginal(np.diag([1, 0.5, 0.5]), 2).sample(500, rng=0), {(0, 1): 1, (0, 2): 1})
    assert DPP.from_marginal(np.eye(3) / 2, 0).sample(rng=0).shape == (0,)
    assert follows(
        DPP.from_likelihood(np.diag([1, 1, 3]), 2).condition([0]).sample(500, rng=0), {(0, 1): 1, (0, 2): 3}
    )
    assert follows(DPP.from_marginal([[0.5, 0.5j], [-0.5j, 0.5]]).sample(500, rng=0), {(0,): 1, (1,): 1})


@pytest.mark.parametrize(("size", "lengthscale"), [(100, 3.0), (50, 100.0)])
def test_a_wide_kernel_and_a_duplicate_give_a_stable_fit(size, lengthscale):
    x = np.r_[np.random.default_rng(0).random(size - 2), 0.5, 0.5]
    model, rule = (
        vs.interpolate(x, 1 + x, Gaussian(lengthscale)),
        vs.kernel_rule(x, Gaussian(lengthscale), LINE),
    )
    grid = np.linspace(0, 1, 33)
    np.testing.assert_allclose(model(grid), 1 + grid, atol=1e-5)
    assert (model.std(grid) >= 0).all() and 0 <= rule.worst_case_error < 1e-6
    assert rule.estimate(1 + x).value == pytest.approx(1.5)


@pytest.mark.parametrize("method", METHODS)
def test_the_integral_of_one(method):
    for kind, exact in (vs.Lebesgue, 6), (vs.Uniform, 1):
        result = vs.integrate(lambda X: np.ones(len(X)), kind([-3, 0], [3, 1]), 30, method, rng=0)
        assert result.value == pytest.approx(exact, rel=0.2 if method == "bardenet-hardy" else 1e-9)


@pytest.mark.parametrize("family", [Gaussian, lambda lengths: ProductMatern(1.5, lengths)])
def test_lengthscales_act_on_their_own_axes(family):
    def integral(lengths, node):
        return vs.kernel_rule([node], family(lengths), vs.Uniform([0] * len(node), 1)).weights[0]

    assert integral([0.1, 3], [0.2, 0.9]) == pytest.approx(integral(0.1, [0.2]) * integral(3, [0.9]))


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


DATA = np.random.default_rng(0).permutation(120).reshape(30, 4) * 1.0
USES = {
    "features": lambda X, k: DPP.from_features(X, k).sample(rng=0),
    "points": lambda X, k: DPP.from_points(X, k=k).sample(rng=0),
    "columns": lambda X, k: vs.select_columns(X, k, rng=0).error,
    "landmarks": lambda X, k: vs.select_landmarks(X, k, rng=0).indices,
    "kernel": lambda X, k: Gaussian(50)(X, X),
    "empirical": lambda X, k: vs.quadrature_rule(vs.Empirical(X), k, rng=0).nodes,
    "weights": lambda X, k: vs.kernel_rule(X, Gaussian(50), vs.Uniform([0] * 4, 120)).weights,
    "interpolant": lambda X, k: vs.interpolate(X, DATA[:, 0] ** 2)(X),
    "design": lambda X, k: vs.optimal_design(X, "linear", k + 3, rng=0).indices,
    "weights on candidates": lambda X, k: vs.approximate_design(X, None, k).weights,
    "evaluation": lambda X, k: vs.evaluate_design(X, "interactions").variances,
}


@pytest.mark.parametrize("name", USES)
def test_every_form_of_an_array_gives_the_same_and_nan_is_named(name):
    clean = USES[name](DATA, 3)
    for form in (
        np.asfortranarray(DATA),
        DATA.repeat(2, 1)[:, ::2],
        DATA.astype(np.int16),
        read_only(DATA),
        DATA.tolist(),
        pd.DataFrame(DATA),
    ):
        np.testing.assert_array_equal(USES[name](form, np.int8(3)), clean)
    for bad in np.nan, np.inf:
        with pytest.raises(ValueError, match=f"holds {bad} at index"):
            USES[name](np.where(DATA == 7, bad, DATA), 3)


@pytest.mark.parametrize(
    "use",
    [
        lambda f: vs.integrate(f, SQUARE, 9),
        lambda f: vs.quadrature_rule(SQUARE, 9, g=f),
        lambda f: vs.ProjectionDPP(f, SQUARE),
        lambda f: vs.ProportionalVolumeSampling(f, SQUARE),
        lambda f: vs.Density(f, 0, 1),
        lambda f: vs.select_landmarks(DATA, 3, f),
        lambda f: vs.VolumeSampling(f, SQUARE, 3),
        lambda f: vs.optimal_design(DATA, f, 9),
        lambda f: vs.Space({"x": vs.Continuous(0, 1)}, f).sample(3),
    ],
)
def test_faulty_functions(use):
    with pytest.raises(ZeroDivisionError):
        use(lambda *X: 1 / 0)
    with pytest.raises(ValueError, match="shape"):
        use(lambda *X: np.ones((len(X[0]) + 1, 2)))
    with pytest.raises(ValueError, match="nan"):
        use(lambda *X: np.full([len(x) for x in X], np.nan))


def test_paid_evaluations_stay_reachable():
    calls = iter([np.ones(5), np.array([1, 2, np.nan, 4, 5])])
    with pytest.raises(ValueError, match="nan") as caught:
        vs.integrate(lambda X: next(calls), LINE, 5, repeats=3)
    assert caught.value.nodes.shape == (10, 1) and np.nansum(caught.value.values) == 17


def test_many_points_need_no_square_matrix():
    X = np.random.default_rng(0).standard_normal((200_000, 2))
    assert vs.select_landmarks(X, 100, Gaussian(1.0), rng=0).relative_error < 1e-3
