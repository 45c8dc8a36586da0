import itertools
import math
from collections import Counter

import numpy as np
import pytest
import volsamp as vs
from laws import follows, has_mean
from volsamp import theory

ATOMS, MASSES = np.array([-1.0, -0.3, 0.2, 0.5, 1.0]), np.array([0.5, 0.2, 0.1, 0.4, 0.3])
PRIORS = {
    "zero": np.zeros((3, 3)),
    "singular": np.outer([1, -2, 0.5], [1, -2, 0.5]),
    "full": np.array([[0.5, 0.1, 0], [0.1, 0.2, 0], [0, 0, 0.05]]),
}
SQUARE = vs.Uniform([0, 0], 1)


def powers(X):
    return X ** [0, 1, 2]


def bilinear(X):
    return np.column_stack([np.ones(len(X)), X, X.prod(axis=1)])


def law(prior, sizes, masses):
    """The weight of each multiset: its determinant times its Poisson probability."""
    weights = {}
    for rows in (list(r) for k in sizes for r in itertools.combinations_with_replacement(range(5), k)):
        F = powers(ATOMS[rows, None])
        poisson = math.prod(masses[i] ** k / math.factorial(k) for i, k in Counter(rows).items())
        weights[tuple(ATOMS[rows])] = max(np.linalg.det(F.T @ F + prior), 0) * poisson
    return weights


@pytest.mark.parametrize("n", [None, 3, 4])
@pytest.mark.parametrize("name", PRIORS)
def test_draws_follow_the_enumerated_law(name, n):
    process = vs.ProportionalVolumeSampling(powers, vs.Empirical(ATOMS, MASSES), n, PRIORS[name])
    draws = [draw[:, 0] for draw in process.sample(8000, rng=0)]
    sizes, masses = ([n], MASSES * n / MASSES.sum()) if n else (range(14), MASSES)
    assert follows(draws, law(PRIORS[name], sizes, masses))
    assert not follows(draws, law(PRIORS[name] + 0.3 * np.eye(3), sizes, masses))


def test_fewer_points_than_functions_need_a_prior():
    measure = vs.Empirical(ATOMS, MASSES)
    draws = vs.ProportionalVolumeSampling(powers, measure, 2, PRIORS["singular"], mass=7).sample(4000, rng=0)
    assert follows(draws[..., 0], law(PRIORS["singular"], [2], MASSES * 7 / MASSES.sum()))
    with pytest.raises(ValueError, match="n=1 is too few"):
        vs.ProportionalVolumeSampling(powers, measure, 1, PRIORS["singular"])


def information(draws, prior):
    return np.array([bilinear(x).T @ bilinear(x) + prior * np.eye(4) for x in draws])


def test_identities_hold_on_a_continuous_space():
    process = vs.ProportionalVolumeSampling(bilinear, SQUARE, prior=0.2, mass=3)
    exact = np.exp(theory.log_mean_inverse_determinant(process))
    matrices = information(process.sample(2500, rng=0), 0.2)
    assert has_mean(np.linalg.inv(matrices), theory.mean_covariance(process))
    assert has_mean(1 / np.linalg.det(matrices), exact)
    poisson = [SQUARE.sample(k, rng=seed) for seed, k in enumerate(np.random.default_rng(0).poisson(3, 2500))]
    assert not has_mean(1 / np.linalg.det(information(poisson, 0.2)), exact)


@pytest.mark.parametrize("prior", [0, 0.05])
def test_the_bound_for_a_fixed_size_holds_and_is_tight_without_a_prior(prior):
    process = vs.ProportionalVolumeSampling(bilinear, SQUARE, 10, prior)
    inverses = 1 / np.linalg.det(information(process.sample(2000, rng=0), prior))
    bound = np.exp(theory.log_inverse_determinant_bound(process))
    assert inverses.mean() < bound if prior else has_mean(inverses, bound)


def test_draws_from_the_optimal_measure_meet_the_efficiency_bound():
    optimum = vs.approximate_design(vs.Space(dict.fromkeys("ab", vs.Continuous(0, 1))), "quadratic")
    mean = np.mean([optimum.sample(9, rng=seed).efficiency_bound for seed in range(60)])
    assert theory.mean_efficiency_bound(6, 9) < mean < 1
    assert np.mean([optimum.sample(9, "iid", rng=seed).efficiency_bound for seed in range(60)]) < mean
