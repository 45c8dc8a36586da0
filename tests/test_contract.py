"""What every sampler and every entry point promises."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import volsamp as vs
from volsamp.kernels import Gaussian, Matern, Sobolev

SQUARE = vs.Uniform([0, 0], 1)
CLOUD = np.random.default_rng(0).standard_normal((600, 3))
SPACE = vs.Space(
    {"a": vs.Continuous(0, 1), "b": vs.Continuous(0, 1), "c": vs.Categorical(["x", "y"])}, "a + b <= 1.5"
)


def basis(X):
    return np.column_stack([np.ones(len(X)), X, np.exp(X[:, 0])])


PROCESSES = {
    "OPE": lambda: vs.OPE(SQUARE, 300),
    "OPE on a line": lambda: vs.OPE(vs.Normal(0, 1), 50),
    "Dirichlet": lambda: vs.DirichletDPP(SQUARE, 70),
    "projection": lambda: vs.ProjectionDPP(basis, SQUARE),
    "Mercer": lambda: vs.MercerDPP(Gaussian(0.3), SQUARE, 12),
    "volume": lambda: vs.VolumeSampling(Sobolev(1), SQUARE, 40),
    "chain": lambda: vs.VolumeSampling(Matern(1.5, 0.3), SQUARE, 20),
    "proportional": lambda: vs.ProportionalVolumeSampling(basis, SQUARE, 6, 0.1),
    "random size": lambda: vs.ProportionalVolumeSampling(basis, vs.Empirical(CLOUD[:, :2]), prior=1, mass=3),
    "finite": lambda: vs.FiniteDPP.from_points(CLOUD, Gaussian(0.7)),
    "k items": lambda: vs.FiniteDPP.from_features(CLOUD, 2).condition(include=[3]),
    "finite chain": lambda: vs.FiniteDPP.from_points(CLOUD, k=15, method="mcmc"),
}
CALLS = {
    "integrate": lambda: vs.integrate(lambda X: np.abs(X - 0.3).sum(axis=1), SQUARE, 300, rng=0),
    "rule": lambda: vs.quadrature_rule(SQUARE, 20, kernel=Gaussian(0.3), rng=0),
    "columns": lambda: vs.select_columns(np.abs(CLOUD @ CLOUD.T), 12, rng=0),
    "landmarks": lambda: vs.select_landmarks(CLOUD, 30, rng=0),
    "design": lambda: vs.optimal_design(SPACE, "quadratic", 12, "I", rng=0),
    "approximate": lambda: vs.approximate_design(CLOUD, "cubic"),
}


def same(a, b):
    return len(a) == len(b) and all(np.array_equal(x, y) for x, y in zip(a, b, strict=True))


@pytest.mark.parametrize("name", PROCESSES)
def test_one_seed_gives_one_result_whoever_draws(name):
    process = PROCESSES[name]()
    with ThreadPoolExecutor(8) as threads:
        shared = list(threads.map(lambda _: process.sample(3, rng=5), range(8)))
    for count in 1, 3:
        with vs.num_threads(count):
            shared.append(process.sample(3, rng=np.random.SeedSequence(5)))
    shared.append(pickle.loads(pickle.dumps(process)).sample(np.int32(3), rng=np.random.default_rng(5)))
    assert all(same(draws, shared[0]) for draws in shared) and not same(process.sample(3, rng=6), shared[0])
    assert np.array_equal(process.sample(rng=5), shared[0][0]) and len(process.sample(0)) == 0
    assert type(process).__name__ in repr(process) and " at 0x" not in repr(process)
    with pytest.raises(AttributeError, match="immutable"):
        process.n = 3


def arrays(result):
    return [
        np.asarray(getattr(result, name, 0)) for name in ("value", "nodes", "weights", "indices", "points")
    ]


@pytest.mark.parametrize("name", CALLS)
def test_results_are_frozen_picklable_and_free_of_the_thread_count(name):
    with vs.num_threads(1):
        result = CALLS[name]()
    with vs.num_threads(3):
        assert same(arrays(CALLS[name]()), arrays(result))
    copy = pickle.loads(pickle.dumps(result))
    assert same(arrays(copy), arrays(result)) and repr(copy) == repr(result) and result.method
    with pytest.raises(AttributeError):
        result.method = ""


def test_a_users_function_may_call_the_library():
    inner = Gaussian(1.0)
    chosen = vs.select_landmarks(CLOUD, 40, lambda X, Y: inner(X, Y), "rpcholesky", rng=0)
    assert chosen.error == pytest.approx(vs.select_landmarks(CLOUD, 40, inner, keep=chosen.indices).error)
