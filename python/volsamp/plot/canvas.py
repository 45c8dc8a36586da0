"""What all the pictures share."""

from typing import Any

from matplotlib.axes import Axes


def axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def text(label: Any) -> str:
    """A user's label, which matplotlib must not read as mathematics."""
    return str(label).replace("$", r"\$")
