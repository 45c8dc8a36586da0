"""A DPP on items too many for their matrix: exact where that is quick, and else by the chain."""

from volsamp._base.frozen import Frozen, lazy
from volsamp._base.types import Array
from volsamp.processes import intermediate
from volsamp.processes.finite.items import Items
from volsamp.processes.finite.scale import independent_pivots
from volsamp.processes.finite.walk import Walk, walk_on
from volsamp.processes.intermediate import OnItems


def exact_sampler(items: Items, k: int, limit: float) -> tuple[OnItems | None, float]:
    """A sampler, if a draw takes no more seconds than the limit; and those seconds."""
    if (least := intermediate.least_seconds(k)) > limit:
        return None, least
    sampler = OnItems(items, k)
    seconds = sampler.seconds(limit)
    return sampler if seconds <= limit else None, seconds


class Many(Frozen):
    """The sampler is set up at the first draw, since the likeliest subset needs none."""

    def __init__(self, items: Items, k: int | None, steps: int | None, exact: OnItems | None = None) -> None:
        self.items = items
        self.k = k
        self.steps = steps
        self._exact = exact
        if k:
            independent_pivots(items, k, k)

    def __len__(self) -> int:
        return len(self.items)

    @lazy
    def walk(self) -> Walk:
        return walk_on(self.items, self.k, self.steps)

    @lazy
    def sampler(self) -> OnItems | Walk:
        if self._exact is None and self.k:
            return exact_sampler(self.items, self.k, intermediate.AUTO_SECONDS)[0] or self.walk
        return self._exact or self.walk

    def given(self, include: Array, rest: Array) -> Walk:
        return self.walk.given(include, rest)

    def draw(self, seeds: Array) -> list[Array]:
        return self.sampler.draw(seeds)
