"""The one way in which every process is sampled."""

from abc import ABC, abstractmethod
from concurrent.futures import Executor
from typing import Any

import numpy as np

from volsamp._base import checks, parallel
from volsamp._base.frozen import Frozen
from volsamp._base.limits import require_memory
from volsamp._base.types import Array, Seed


class Process(Frozen, ABC):
    """A law on finite sets of points or items.

    Attributes
    ----------
    method : str
        `"exact"`, or the name of the approximation that draws come from.
    """

    method = "exact"

    def sample(self, size: int | None = None, *, rng: Seed = None, executor: Executor | None = None) -> Any:
        """One draw, or `size` independent draws made in parallel.

        Parameters
        ----------
        size : int, optional
            The number of draws. They come stacked in one array if all have the same number of
            points by construction, and in a list otherwise.
        rng : None, int, SeedSequence or Generator
            The source of randomness.
        executor : concurrent.futures.Executor, optional
            Spreads the draws over its workers, without changing them.
        """
        draws = 1 if size is None else checks.count(size, "size", 0)
        require_memory(draws * (2 * self._draw_floats() + 16), f"a batch of {draws} draws")
        result = self._draw_all(parallel.seeds(rng, max(draws, 1)), executor)
        return result[0] if size is None else result[:draws]

    def _draw_all(self, seeds: Array, executor: Executor | None) -> Array | list[Array]:
        parts = list(parallel.spread(self._draw, parallel.shares(seeds, executor), executor, "sampling"))
        if len(parts) == 1:
            return parts[0]
        return (
            [draw for part in parts for draw in part] if isinstance(parts[0], list) else np.concatenate(parts)
        )

    @abstractmethod
    def _draw(self, seeds: Array) -> Array | list[Array]:
        """One draw for each seed, which alone decides it."""

    @abstractmethod
    def _draw_floats(self) -> float:
        """About how many numbers one draw holds."""


def require_chain_rule_memory(n: int) -> None:
    """Refuses a projection DPP whose Cholesky factor and screening space cannot fit."""
    require_memory(2 * n * n, f"a draw of {n} points", "ask for fewer points")
