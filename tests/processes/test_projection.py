import numpy as np
import pytest
import volsamp as vs
from laws import has_moments, linear_statistic
from scipy import special
from volsamp.processes import proposal


def mixed(X):
    return np.column_stack(
        [1e6 + 0 * X[:, 0], 1e-6 * X[:, 0], X[:, 0] ** 2 + 5, np.sin(2 * X[:, 0]), X[:, 0] ** 4]
    )


def moments(basis, x, w):
    return linear_statistic(basis(x[:, None]), w, np.cos(x + 1))


@pytest.mark.parametrize(
    ("measure", "rule"),
    [(vs.Lebesgue(-1, 1), special.roots_legendre(60)), (vs.Normal(0, 1), special.roots_hermitenorm(120))],
)
def test_a_basis_need_not_be_orthonormal_or_bounded(measure, rule):
    dpp = vs.ProjectionDPP(mixed, measure)
    assert dpp.method == "exact"
    assert has_moments(np.cos(dpp.sample(4000, rng=0) + 1).sum(axis=(1, 2)), *moments(mixed, *rule))


def test_a_broken_bound_gives_no_biased_draw(monkeypatch):
    monkeypatch.setattr(proposal, "_MARGIN", 0.05)
    draws = vs.ProjectionDPP(mixed, vs.Uniform(-1, 1)).sample(4000, rng=0)
    assert has_moments(np.cos(draws + 1).sum(axis=(1, 2)), *moments(mixed, *special.roots_legendre(60)))


def test_a_rough_basis_says_that_it_is_approximate():
    dpp = vs.ProjectionDPP(
        lambda X: np.column_stack([X[:, 0] ** 0, (X**2).sum(axis=1) < 0.7]), vs.Uniform([0, 0], 1)
    )
    assert dpp.method == "approximate"
    assert 1e-8 < dpp.gram_error < 1e-2


def test_dependent_functions_are_refused():
    with pytest.raises(ValueError, match="3 functions, but rank 2"):
        vs.ProjectionDPP(lambda X: np.hstack([X**0, X, 1 - 3 * X]), vs.Uniform(0, 1))


@pytest.mark.parametrize(("dim", "n"), [(1, 6), (2, 12), (2, 13), (2, 14), (3, 22), (2, 121), (2, 127)])
def test_dirichlet_has_a_flat_kernel_and_the_exact_variance(dim, n):
    dpp = vs.DirichletDPP(vs.Lebesgue([0] * dim, 2), n)
    np.testing.assert_allclose(np.diag(dpp.kernel(dpp.sample(rng=1))), n / 2**dim)
    modes, shift = set(map(tuple, dpp.frequencies)), np.r_[1, np.ones(dim - 1)]
    assert len(modes) == n
    leaving = sum(tuple(mode + shift) not in modes for mode in dpp.frequencies)
    assert has_moments(np.cos(np.pi * dpp.sample(4000, rng=0) @ shift + 0.4).sum(axis=1), 0, leaving / 2)
