"""Refuses work that cannot fit in memory, before any of it starts."""

import sys
from pathlib import Path

import psutil

# Asking the system costs more than a call of this size takes.
_ALWAYS_FITS = 32e6


def available_memory() -> float:
    """Bytes that this process may still take, given the machine, its container and its own limit."""
    available = float(psutil.virtual_memory().available)
    if sys.platform == "linux":
        process = psutil.Process()
        used = process.memory_info()
        address_space = process.rlimit(psutil.RLIMIT_AS)[0]
        if address_space != psutil.RLIM_INFINITY:
            # Worker threads reserve address space for their stacks and heaps.
            available = min(available, address_space - used.vms - 3e8)
        container = Path("/sys/fs/cgroup/memory.max")
        if container.exists() and (cap := container.read_text().strip()).isdigit():
            available = min(available, int(cap) - used.rss)
    return max(available, 0.0)


def require_memory(floats: float, work: str, remedy: str = "ask for less") -> None:
    """Raises unless `floats` float64 values fit in the memory available."""
    needed = 8 * float(min(floats, 10**300))
    if needed > _ALWAYS_FITS and needed > (available := available_memory()):
        raise ValueError(
            f"{work} needs about {needed / 1e9:,.2f} GB of memory, "
            f"and {available / 1e9:,.2f} GB is available: {remedy}"
        )
