"""What a simulator's runs say about its output."""

import numpy as np
from matplotlib.axes import Axes

from volsamp._base import checks
from volsamp.plot.canvas import axes, text
from volsamp.quadrature import Integral

_BINS = 60
# The histogram leaves out this probability at each end.
_TAIL = 5e-4
_BAR = 0.38


def _checked(result: Integral, output: int) -> int:
    if not isinstance(result, Integral):
        raise TypeError(f"result must come from integrate or estimate, not be a {type(result).__name__}")
    if checks.count(output, "output", 0) >= np.size(result.value):
        raise ValueError(f"output must be below {np.size(result.value)}, the number of outputs, not {output}")
    return output


def sobol_indices(result: Integral, output: int = 0, *, ax: Axes | None = None) -> Axes:
    """Each input's first-order and total index, the largest first, with two standard errors."""
    output = _checked(result, output)
    table = result.sobol_indices()
    table = (table.loc[output] if np.ndim(result.value) else table).sort_values("total")
    ax = axes(ax)
    places = np.arange(len(table))
    for kind, label, shift in ("first", "alone", _BAR / 2), ("total", "with interactions", -_BAR / 2):
        ax.barh(places + shift, table[kind], _BAR, xerr=2 * table[f"{kind}_error"], label=label)
    ax.set_yticks(places, list(map(text, table.index)))
    ax.set(xlabel="share of the variance", xlim=(0, None))
    ax.legend(loc="lower right")
    return ax


def distribution(result: Integral, output: int = 0, *, ax: Axes | None = None) -> Axes:
    """The output's density by its surrogate, with a 90% band, and the runs below."""
    samples = result._samples(_checked(result, output))
    edges = np.histogram_bin_edges(
        samples[:, 0], _BINS, tuple(np.quantile(samples[:, 0], [_TAIL, 1 - _TAIL]))
    )
    densities = (
        np.array([np.histogram(column, edges)[0] for column in samples.T]) / len(samples) / np.diff(edges)
    )
    ax = axes(ax)
    low, high = np.quantile(densities[1:], [0.05, 0.95], axis=0)
    ax.stairs(high, edges, baseline=low, fill=True, color="C0", alpha=0.25)
    ax.stairs(densities[0], edges, color="C0")
    values = result.values.reshape(len(result.values), -1)[:, output]
    ax.plot(values, np.zeros(len(values)), "|", color="0.3", clip_on=False)
    ax.set(xlabel="output", ylabel="density", ylim=(0, None))
    return ax
