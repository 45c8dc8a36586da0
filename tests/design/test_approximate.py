import itertools

import numpy as np
import pytest
import volsamp as vs
from scipy import linalg

GRID = np.array(list(itertools.product(np.linspace(-1, 1, 11), repeat=3)))


def quadratic(X):
    return np.column_stack([X[:, 0] ** 0, X, *(X[:, i] * X[:, j] for i in range(3) for j in range(i, 3))])


@pytest.mark.parametrize(
    ("n", "prior"), [(1, 0), (5, 0.7), (3, np.r_[0, 0, np.ones(8)])], ids=["none", "full", "singular"]
)
@pytest.mark.parametrize("name", "DAI")
def test_meets_the_equivalence_theorem(name, n, prior):
    found, F = vs.approximate_design(GRID, quadratic, n, name, prior), quadratic(GRID)
    inverse = np.linalg.inv(
        F[found.indices].T * found.weights @ F[found.indices] + np.diag(prior * np.ones(10))
    )
    W = np.eye(10) if name == "A" else F.T @ F / len(F)
    slopes = np.sum(F @ (inverse if name == "D" else inverse @ W @ inverse) * F, axis=1)
    assert slopes.max() < np.average(slopes[found.indices], weights=found.weights) * (1 + 1e-5)
    assert found.value == pytest.approx(
        -np.linalg.slogdet(inverse)[1] if name == "D" else np.trace(W @ inverse)
    )
    assert found.weights.sum() == pytest.approx(n) and found.efficiency_bound >= 1 - 1e-6
    np.testing.assert_allclose(found.sensitivity(found.points), 1, atol=1e-3)


def test_a_factorial_gets_equal_weights():
    found = vs.approximate_design([[0, 0], [0, 1], [1, 0], [1, 1]], "linear", criterion="A")
    np.testing.assert_allclose(found.weights, 0.25, atol=1e-6)


@pytest.mark.parametrize("degree", [3, 6])
def test_polynomials_on_an_interval_get_the_lobatto_points(degree):
    found = vs.approximate_design(vs.Space({"x": vs.Continuous(-1, 1)}), lambda X: X ** np.arange(degree + 1))
    inner = np.polynomial.Legendre.basis(degree).deriv().roots()
    np.testing.assert_allclose(found.points["x"], [-1, *inner, 1], atol=1e-3)
    np.testing.assert_allclose(found.weights, 1 / (degree + 1), atol=1e-5)
    assert found.efficiency_bound >= 1 - 1e-6 and not found.bound_is_proven


def test_a_disc_gets_its_rim_and_centre():
    found = vs.approximate_design(
        vs.Space(dict.fromkeys("xy", vs.Continuous(-1, 1)), "x**2 + y**2 <= 1"), "quadratic"
    )
    radii = np.hypot(found.points.x, found.points.y)
    assert (
        found.weights[radii < 0.01].sum() == pytest.approx(1 / 6, abs=1e-4)
        and found.efficiency_bound >= 1 - 1e-6
    )


def test_rounding():
    found = vs.approximate_design(np.linspace(-1, 1, 21), "quadratic", criterion="A")
    assert np.unique(found.round(8).points, return_counts=True)[1].tolist() == [2, 4, 2]
    assert found.round(8).efficiency_bound == pytest.approx(1, abs=1e-5)
    assert vs.approximate_design(GRID, "quadratic").round(12).efficiency_bound > 0.9


def test_a_large_hadamard_design_is_fully_efficient():
    scores = vs.evaluate_design(linalg.hadamard(256)[:, :200], None)
    efficiencies = scores.d_efficiency, scores.a_efficiency, scores.g_efficiency, scores.i_efficiency
    assert efficiencies == pytest.approx([1] * 4, abs=2e-4) and scores.d_value == pytest.approx(
        200 * np.log(256)
    )


def test_evaluation_lists_aliases():
    half = np.array([run for run in itertools.product([-1, 1], repeat=4) if np.prod(run) == 1])
    scores = vs.evaluate_design(half, "interactions")
    assert scores.aliases == {"x2:x3": ("x1:x4",), "x2:x4": ("x1:x3",), "x3:x4": ("x1:x2",)}
    assert scores.variances.tolist() == pytest.approx([1 / 8] * 5 + [np.inf] * 6)
    assert scores.d_efficiency == scores.i_efficiency == 0 and "x3:x4 is aliased with x1:x2" in repr(scores)


def test_prediction_variances_over_a_space():
    scores = vs.evaluate_design([2, 3, 5], "quadratic", vs.Space({"x": vs.Continuous(0, 6)}))
    x = np.linspace(0, 6, 60_001)
    variances = np.sum((np.vander(x, 3) @ np.linalg.inv(np.vander([2, 3, 5]))) ** 2, axis=1)
    assert (scores.i_value, scores.g_value) == pytest.approx(
        (np.trapezoid(variances) / 60_000, variances.max())
    )
