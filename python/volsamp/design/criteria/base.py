"""What the search asks of a criterion."""

from typing import Any, Protocol

from volsamp._base.types import Array


class Criterion(Protocol):
    """A *score* of a design's rows, which is higher for better designs and `−∞` for useless ones."""

    @property
    def degree(self) -> int:
        """A difference of scores, divided by this, is the log of a relative efficiency."""

    @property
    def step_cost(self) -> int:
        """The cost of a walk's step, relative to the determinant's."""

    def scores(self, rows: Array) -> Array:
        """For a stack of designs."""

    def scores_and_slopes(self, rows: Array) -> tuple[Array, Array]:
        """With the gradient of each score in its rows."""

    def for_core(self) -> Any:
        """The objective, as the core's walks take it."""
