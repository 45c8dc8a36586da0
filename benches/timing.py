"""Timing and table printing shared by the benchmarks."""

import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any


def best_time(call: Callable[[], Any], budget: float = 1.5, most: int = 30) -> float:
    """The fastest of as many runs as fit in `budget` seconds; always at least one."""
    # BLAS threads spin for a moment after their last call, on the cores about to be timed.
    time.sleep(0.2)
    times: list[float] = []
    while sum(times) < budget and len(times) < most:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_memory(statement: str) -> str:
    """The time and peak memory of a statement in a fresh interpreter, and what it prints."""
    script = (
        f"import numpy as np, time, volsamp as vs\nstart = time.perf_counter()\n{statement}\n"
        "print(time.perf_counter() - start, open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    *printed, last = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
    elapsed, peak = last.split()
    return ", ".join([seconds(float(elapsed)), f"{int(peak) / 1e6:.2f} GB", *printed])


def seconds(value: float) -> str:
    """A time with three digits, in a fitting unit."""
    return f"{value:.3g} s" if value >= 1 else f"{value * 1e3:.3g} ms"


def row(*cells: Any) -> None:
    """Prints one row of a Markdown table."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells: str) -> None:
    """Prints the head of a Markdown table."""
    print()
    row(*cells)
    row(*["---"] * len(cells))


def versus(work: str, ours: float, theirs: float) -> None:
    """Prints two times and their ratio."""
    row(work, seconds(ours), seconds(theirs), f"{theirs / ours:.3g}×")
