import itertools

import numpy as np
import polars as pl
import pytest
import volsamp as vs
from volsamp.kernels import Gaussian


def mmd(X, kernel, indices, weights):
    signed = np.full(len(X), -1 / len(X))
    signed[indices] += weights
    return np.sqrt(signed @ kernel._sums(X, X, signed))


@pytest.mark.parametrize("size", [1500, 30_000])
def test_the_error_is_the_mmd_and_far_below_that_of_a_sample(size):
    X = np.random.default_rng(0).gamma(3, size=(size, 3))
    equal, positive = (vs.compress(X, 40, weights=weights) for weights in ("equal", "positive"))
    for found in equal, positive:
        assert found.approximate == (size > 24_000) and len(set(found.indices)) == 40
        assert found.weights.min() > 0 and found.weights.sum() == pytest.approx(1)
        exact = mmd(X, found.kernel, found.indices, found.weights)
        assert found.error == pytest.approx(exact, rel=0.02 if found.approximate else 1e-6)
    assert positive.error < equal.error < mmd(X, equal.kernel, np.arange(40), 1 / 40) / 4


def test_a_small_sample_gets_its_best_subset():
    X = np.random.default_rng(1).standard_normal((12, 2))
    best = min(mmd(X, Gaussian(1), list(rows), 1 / 3) for rows in itertools.combinations(range(12), 3))
    assert vs.compress(X, 3, Gaussian(1)).error == pytest.approx(best)


@pytest.mark.parametrize("weights", ["equal", "positive"])
def test_repeated_rows_and_the_extreme_sizes(weights):
    X = np.repeat([0.0, 1.0, 5.0], [10, 20, 10])
    assert vs.compress(X, 4, weights=weights).error < 1e-5
    assert vs.compress(X, 40, weights=weights).error < 1e-5
    assert vs.compress(np.ones(5), 1, weights=weights).weights.tolist() == [1]
    with pytest.raises(ValueError, match="exceeds"):
        vs.compress(X, 41)


def left(kernel, sensors, targets):
    cross = kernel(sensors, targets)
    return 1 - np.sum(cross * np.linalg.solve(kernel(sensors), cross), axis=0)


def test_sensors_serve_weighted_targets():
    rng = np.random.default_rng(0)
    X, targets, weights = rng.random((14, 2)), rng.random((30, 2)) / 2, rng.random(30)
    kernel = Gaussian(0.4)
    found = vs.select_landmarks(X, 3, kernel, rng=0, targets=targets, weights=weights)
    errors = [weights @ left(kernel, X[list(rows)], targets) for rows in itertools.combinations(range(14), 3)]
    assert found.error == pytest.approx(min(errors))
    assert found.ranking[0] == min(found.indices, key=lambda i: weights @ left(kernel, X[[i]], targets))
    with pytest.raises(ValueError, match="without regard"):
        vs.select_landmarks(X, 3, kernel, "volume", targets=targets)


def test_sensors_among_many_sites_go_near_their_targets():
    rng = np.random.default_rng(0)
    X, targets = rng.random((40_000, 2)), 0.03 * rng.random((50, 2))
    assert vs.select_landmarks(X, 8, Gaussian(0.015), rng=0, targets=targets).relative_error < 0.06


def test_a_polars_frame_and_the_ranking():
    frame = pl.DataFrame({"a": [1.0, 0, 0], "b": [0.0, 5, 0], "c": [0.0, 0, 3]})
    found = vs.select_columns(frame, 3, keep=["a"])
    assert found.names == ["a", "b", "c"] and found.ranking.tolist() == [0, 1, 2]
    assert vs.select_columns(frame, 2).ranking.tolist() == [1, 2]


def test_positive_weights_for_a_stuck_chain():
    assert vs.compress(np.ones((30, 2)), 4, weights="positive").error < 1e-6
