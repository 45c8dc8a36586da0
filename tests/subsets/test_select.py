import itertools

import numpy as np
import pandas as pd
import pytest
import volsamp as vs
from laws import follows, has_mean, minors
from scipy import sparse
from scipy.spatial.distance import pdist
from sklearn.datasets import load_digits

METHODS = ["best", "volume", "dpp", "rpcholesky", "greedy"]
A = np.random.default_rng(0).standard_normal((5, 7)) * np.linspace(0.5, 2, 7)


def error(matrix, columns):
    chosen = matrix[:, list(columns)]
    return np.sum((matrix - chosen @ np.linalg.lstsq(chosen, matrix, rcond=None)[0]) ** 2)


def pivot_law(K, k):
    law = dict.fromkeys(itertools.combinations(range(len(K)), k), 0)
    for order in itertools.permutations(range(len(K)), k):
        residual, chance = K, 1
        for item in order:
            chance *= residual[item, item] / np.trace(residual)
            residual = residual - np.outer(residual[item], residual[item]) / residual[item, item]
        law[tuple(sorted(order))] += chance
    return law


@pytest.mark.parametrize("method", ["volume", "dpp", "rpcholesky"])
def test_random_methods_follow_their_laws(method):
    leading = np.linalg.svd(A)[2][:3]
    laws = {
        "volume": minors(A.T @ A, [3]),
        "dpp": minors(leading.T @ leading, [3]),
        "rpcholesky": pivot_law(A.T @ A, 3),
    }
    results = [vs.select_columns(A, 3, method, rng=seed) for seed in range(4000)]
    for name, law in laws.items():
        assert follows([result.indices for result in results], law) == (name == method)
    if method == "volume":
        assert has_mean([result.error for result in results], vs.theory.column_volume_error(A, 3))
        assert vs.theory.landmark_volume_error(A.T @ A, 3) == pytest.approx(
            vs.theory.column_volume_error(A, 3)
        )


@pytest.mark.parametrize("seed", range(8))
def test_best_finds_the_optimum_and_greedy_is_greedy(seed):
    matrix = np.random.default_rng(seed).standard_normal((8, 12))
    optimum = min(error(matrix, s) for s in itertools.combinations(range(12), 4))
    assert vs.select_columns(matrix, 4, rng=0).error == pytest.approx(optimum)
    chosen = []
    for _ in range(4):
        chosen.append(min(range(12), key=lambda j: error(matrix, [*chosen, j])))
    assert vs.select_columns(matrix, 4, "greedy").indices.tolist() == sorted(chosen)


@pytest.mark.parametrize("method", METHODS)
def test_every_input_form_reports_the_true_error_and_keeps_what_it_must(method):
    matrix = sparse.random(60, 40, 0.04, random_state=0)
    dense = matrix.toarray()
    frame = pd.DataFrame(dense).add_prefix("c")
    results = [
        vs.select_columns(matrix, 6, method, rng=0, keep=[3, 30]),
        vs.select_columns(frame, 6, method, rng=0, keep=["c3", "c30"]),
        vs.select_landmarks(dense.T @ dense, 6, "precomputed", method, rng=0, keep=[3, 30]),
        vs.select_landmarks(dense.T, 6, lambda X, Y: X @ Y.T, method, rng=0, keep=[3, 30]),
    ]
    for result in results:
        assert {3, 30} < set(result.indices)
        assert len(set(result.indices)) == 6
        assert result.error == pytest.approx(error(dense, result.indices))
    assert results[1].names == [f"c{i}" for i in results[1].indices]


@pytest.mark.parametrize("method", METHODS)
def test_large_input_is_approximate_but_its_error_is_not(method):
    X, kernel = np.random.default_rng(0).standard_normal((9000, 3)), vs.kernels.Matern(1.5, 2.0)
    result = vs.select_landmarks(X, 25, kernel, method, rng=0, keep=[7])
    cross = kernel(X[result.indices], X)
    assert result.error == pytest.approx(
        9000 - np.sum(cross * np.linalg.solve(cross[:, result.indices], cross))
    )
    assert result.approximate == (method != "rpcholesky")
    assert 7 in result.indices


def test_the_search_keeps_its_lead_on_a_quickly_decaying_spectrum():
    X, kernel = np.random.default_rng(0).random((1500, 2)), vs.kernels.Gaussian(0.5)
    best, pivots = (vs.select_landmarks(X, 60, kernel, method, rng=0) for method in ("best", "rpcholesky"))
    assert best.relative_error < 1e-8
    assert best.error < pivots.error


def test_digits_come_within_half_of_the_optimum():
    X = load_digits().data
    kernel = vs.kernels.Gaussian(np.sqrt(np.median(pdist(X, "sqeuclidean")) / 2))
    assert vs.select_landmarks(X, 50, kernel, rng=0).error < 1.5 * np.linalg.eigvalsh(kernel(X))[:-50].sum()
