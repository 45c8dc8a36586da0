"""Signals, forks, memory and progress, each in an interpreter of its own."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import volsamp as vs
from volsamp import _core
from volsamp._base import limits, parallel

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs signals, forks and /proc")

PRELUDE = """
import os, sys, numpy as np, volsamp as vs
from volsamp.kernels import *
square, rng = vs.Uniform([0, 0], 1), np.random.default_rng(0)
"""
# Each would run for minutes, so ending at all shows that the signal stopped it.
LONG_CALLS = [
    "vs.OPE(square, 3000).sample(2000)",
    "vs.OPE(vs.Normal(0, 1), 300_000).sample()",
    "vs.VolumeSampling(Matern(1.5, 0.1), square, 500, steps=2 * 10**6).sample()",
    "vs.ProportionalVolumeSampling(lambda X: X, square, 3).sample(10**6)",
    "vs.FiniteDPP.from_points(rng.random((8000, 5)), Gaussian(0.2), method='exact').sample(500)",
    "vs.integrate(lambda X: X[:, 0], square, 4000, repeats=200)",
    "vs.select_landmarks(rng.random((10**6, 10)), 3000)",
    "vs.optimal_design(rng.random((5000, 8)), 'quadratic', 60, time_limit=600)",
]


def python(code, **options):
    return subprocess.run(
        [sys.executable, "-c", PRELUDE + code],
        text=True,
        timeout=120,
        check=True,
        capture_output=True,
        **options,
    )


@pytest.mark.parametrize("call", LONG_CALLS)
def test_ctrl_c_stops_a_long_call(call):
    code = (
        f"print(flush=True)\ntry: {call}\nexcept KeyboardInterrupt: print(len(vs.OPE(square, "
        "200).sample()), flush=True); os._exit(0)"
    )
    reset = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    with subprocess.Popen(
        [sys.executable, "-c", PRELUDE + reset + code], stdout=subprocess.PIPE, text=True
    ) as child:
        try:
            child.stdout.readline()
            time.sleep(1.5)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=30)[0] == "200\n"
        finally:
            child.kill()


def test_a_child_forked_after_use_draws_the_same():
    code = """
dpp = vs.OPE(square, 400)
first = dpp.sample(rng=0)
if not os.fork():
    os._exit(7 if (dpp.sample(rng=0) == first).all() else 1)
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert python(code).stdout == "7\n"


def test_a_hundred_thousand_small_calls_keep_memory_flat():
    code = """
import psutil
dpp, finite, kernel, sizes = vs.OPE(square, 3), vs.FiniteDPP.from_likelihood(np.eye(4), 2), Gaussian(1.0), []
for _ in range(10):
    for _ in range(3400):
        kernel(dpp.sample(rng=rng)), finite.sample(rng=rng)
    sizes.append(psutil.Process().memory_info().rss)
print(sizes[-1] - sizes[1])
"""
    assert int(python(code).stdout) < 1e6


def test_work_past_a_memory_cap_is_refused_with_its_need():
    code = """
import resource
big = rng.random((40_000, 2))
resource.setrlimit(resource.RLIMIT_AS, (3 * 2**30, 3 * 2**30))
for call in (
    lambda: vs.OPE(square, 30_000),
    lambda: vs.DirichletDPP(square, 30_000),
    lambda: vs.MercerDPP(Sobolev(1), square, 30_000),
    lambda: vs.VolumeSampling(Sobolev(1), square, 10**7),
    lambda: vs.OPE(square, 5).sample(10**9),
    lambda: vs.FiniteDPP.from_points(big, method="exact"),
    lambda: vs.integrate(np.sum, square, 10**7, "least-squares"),
    lambda: vs.quadrature_rule(square, 30_000, kernel=Gaussian(1.0)),
    lambda: vs.kernel_rule(big, Gaussian(1.0), square),
    lambda: vs.interpolate(big, big[:, 0]),
    lambda: vs.select_landmarks(big, 30_000, Gaussian(1e-3)),
    lambda: vs.optimal_design(rng.random((200_000, 20)), "cubic", 2000),
    lambda: Gaussian(1.0)(big),
):
    try:
        call()
    except ValueError as error:
        print(error)
"""
    lines = python(code, env=os.environ | {"RAYON_NUM_THREADS": "2"}).stdout.splitlines()
    assert len(lines) == 13 and all("GB of memory" in line for line in lines)


@pytest.mark.parametrize(
    ("groups", "file"),
    [
        ("0::/slurm/job_7/step_0", "slurm/job_7/memory.max"),
        ("5:cpu:/\n4:memory:/slurm/job_7", "memory/slurm/job_7/memory.limit_in_bytes"),
        ("4:memory:/docker/abc", "memory/memory.limit_in_bytes"),
    ],
)
def test_a_control_groups_cap_is_respected(tmp_path, groups, file):
    for name, text in {"proc/self/cgroup": groups, f"sys/fs/cgroup/{file}": "1000\n"}.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    assert limits.available_memory(tmp_path) == 0 < limits.available_memory(tmp_path / "nothing")


def test_a_thread_limit_reaches_an_executors_workers():
    with ThreadPoolExecutor(2) as executor, vs.num_threads(1):
        assert list(parallel.spread(_core.swap_thread_limit, [1, 1], executor, "")) == [1, 1]


def test_huge_random_draws_are_refused_before_the_set_up(monkeypatch):
    monkeypatch.delattr("volsamp.processes.finite.items.Items.random_pivots")
    with pytest.raises(ValueError, match="over 2000 items"):
        vs.FiniteDPP.from_points(
            np.random.default_rng(0).random((100_000, 2)), vs.kernels.Gaussian(0.01)
        ).sample()


def test_progress_shows_in_a_terminal_and_not_in_a_pipe():
    import pty
    import termios

    code = "vs._base.progress._DELAY = 0\nvs.OPE(square, 1000).sample(30)"
    assert python(code).stderr == ""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    subprocess.run([sys.executable, "-c", PRELUDE + code], stderr=theirs, timeout=120, check=True)
    os.close(theirs)
    assert b"sampling" in os.read(ours, 4096)
    os.close(ours)


def test_import_loads_nothing_heavy():
    assert (
        python("print({'pandas', 'matplotlib', 'scipy.stats', 'sklearn'} & set(sys.modules))").stdout
        == "set()\n"
    )
