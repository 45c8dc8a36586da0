import numpy as np
import pytest
import volsamp as vs
from sklearn.gaussian_process import kernels as reference
from volsamp.kernels import Gaussian, Kernel, Matern, ProductMatern, Sobolev


@pytest.mark.parametrize("dim", [1, 3, 20])
@pytest.mark.parametrize("nu", [0.5, 1.5, 2.5, 4.5, 1.0, 2.2])
def test_values_match_scikit_learn(nu, dim):
    rng = np.random.default_rng(0)
    x, lengths = rng.random((700, dim)) + 1e3, rng.uniform(0.3, 2, dim) * dim**0.5
    y = np.vstack([x[:10], x[:10] + 1e-7, rng.random((20, dim)) + 1e3])
    np.testing.assert_allclose(Gaussian(lengths)(x, y), reference.RBF(lengths)(x, y), atol=1e-11)
    np.testing.assert_allclose(Matern(nu, lengths)(x, y), reference.Matern(lengths, nu=nu)(x, y), atol=1e-11)
    factors = [reference.Matern(lengths[i], nu=nu)(x[:50, [i]], y[:, [i]]) for i in range(dim)]
    np.testing.assert_allclose(ProductMatern(nu, lengths)(x[:50], y), np.prod(factors, axis=0), atol=1e-11)


@pytest.mark.parametrize("s", [1, 2, 3, 20, 1.5, 1.8, 2.5])
def test_sobolev_matches_its_fourier_series(s):
    x, m = np.random.default_rng(0).uniform(-1, 2, (12, 2)), np.arange(1.0, 20_000)
    series = 1 + 2 * np.cos(2 * np.pi * (x[:, None] - x)[..., None] * m) @ m ** (-2 * s)
    np.testing.assert_allclose(Sobolev(s)(x), series.prod(axis=-1), atol=1e-3 if s == 1 else 1e-7)


@pytest.mark.parametrize(
    "kernel",
    [
        Gaussian([0.5, 1, 2]),
        Matern(0.5, 0.7),
        Matern(2.5, [1, 2, 3]),
        ProductMatern(0.5, 1),
        ProductMatern(1.5, [0.4, 1, 2]),
        Sobolev(1),
        Sobolev(3),
    ],
    ids=repr,
)
def test_gradients_match_differences(kernel):
    rng = np.random.default_rng(0)
    x, weights = rng.random((30, 3)), rng.standard_normal((30, 30))
    np.testing.assert_allclose(
        kernel._gradient(x, x, weights), Kernel._gradient(kernel, x, x, weights), rtol=1e-5, atol=1e-5
    )


@pytest.mark.parametrize(
    "kernel",
    [Gaussian(1e-150), Matern(2.5, 1e-150), ProductMatern(19.5, 1e-150), Matern(1.2, 1e-150)],
    ids=repr,
)
@pytest.mark.parametrize("dim", [1, 30])
def test_far_points_give_zero_and_never_nan(kernel, dim):
    np.testing.assert_array_equal(kernel(1e150 * np.random.default_rng(0).random((20, dim))), np.eye(20))


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        (lambda X, Y: np.abs(X - Y.T), "not positive semi-definite"),
        (lambda X, Y: X + 0 * Y.T, "not symmetric"),
        (lambda X, Y: X[:, 0], "must have shape"),
        (lambda X, Y: X @ Y.T * np.nan, "holds nan"),
        (Gaussian([1, 2]), "2 lengthscales"),
    ],
)
def test_faulty_kernels_are_named(kernel, message):
    with pytest.raises(ValueError, match=message):
        vs.select_landmarks(np.arange(9.0), 2, kernel)
