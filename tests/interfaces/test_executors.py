import functools
import multiprocessing
import os
import signal
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import volsamp as vs
from distributed import Client, LocalCluster

SQUARE = vs.Uniform([0, 0], 1)
SPACE = vs.Space(dict.fromkeys("abc", vs.Continuous(0, 1)))
# Spawned workers can import NumPy's functions, and not a test's.
NORM = functools.partial(np.linalg.norm, axis=1)


def results(executor):
    return [
        vs.OPE(SQUARE, 30).sample(9, rng=0, executor=executor),
        vs.VolumeSampling(vs.kernels.Matern(1.5, 0.5), SQUARE, 8).sample(5, rng=0, executor=executor),
        np.concatenate(vs.FiniteDPP.from_likelihood(np.eye(9) + 1).sample(70, rng=0, executor=executor)),
        vs.integrate(NORM, SQUARE, 20, repeats=3, rng=0, executor=executor).value,
        vs.optimal_design(SPACE, "quadratic", 12, rng=0, executor=executor).points,
    ]


def assert_as_local(executor):
    for spread, local in zip(results(executor), results(None), strict=True):
        np.testing.assert_array_equal(spread, local)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("start", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())))
def test_a_process_pool_gives_the_local_result(start):
    vs.OPE(SQUARE, 300).sample()
    with ProcessPoolExecutor(2, multiprocessing.get_context(start)) as executor:
        assert_as_local(executor)


def test_a_dask_cluster_gives_the_local_result_though_a_worker_is_killed(tmp_path):
    marker = tmp_path / "killed"

    def deadly(X):
        if X[0, 0] > 0.8 and not Path(marker).exists():
            Path(marker).touch()
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
        return np.linalg.norm(X, axis=1)

    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        survived = vs.integrate(deadly, SQUARE, 40, rng=0, executor=client.get_executor())
        assert marker.exists() and survived.value == vs.integrate(NORM, SQUARE, 40, rng=0).value
        assert_as_local(client.get_executor())


def test_equal_tasks_are_each_run():
    from distributed import Client

    with Client(processes=False, n_workers=1, dashboard_address=None) as client:
        noisy = vs.integrate(
            lambda X: np.random.default_rng().random(len(X)),
            vs.Empirical([0, 1]),
            20,
            executor=client.get_executor(),
        )
    assert len(set(noisy.values)) == 20 and noisy.std_error > 0.02
