"""What a fit says, and how well it holds."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from volsamp.analysis import Evaluation, Fit
from volsamp.design.model.base import INTERCEPT
from volsamp.design.space.factors import Numeric
from volsamp.planning import Design
from volsamp.plot.canvas import axes, text
from volsamp.plot.designs import central_run

_SIDE = 121
_LABELLED = 5


def _checked(fit: Any) -> Fit:
    if not isinstance(fit, Fit):
        raise TypeError(f"fit must come from vs.fit or design.fit, not be a {type(fit).__name__}")
    return fit


def residuals(fit: Fit, *, ax: Axes | None = None) -> Axes:
    """Each run's residual against its fitted value. A funnel or a bend speaks against the model."""
    ax = axes(ax)
    ax.axhline(0, color="0.6", linewidth=0.8)
    ax.scatter(_checked(fit).fitted, fit.residuals)
    ax.set(xlabel="fitted", ylabel="residual")
    return ax


def half_normal(fit: Fit, *, ax: Axes | None = None) -> Axes:
    """The sizes of the coefficients against those of pure noise (Daniel 1959). Real ones leave the line."""
    from scipy.stats import halfnorm

    sizes = _checked(fit).coefficients["estimate"].drop(INTERCEPT, errors="ignore").abs().sort_values()
    if sizes.empty:
        raise ValueError("the fit has no term but the intercept")
    expected = halfnorm.ppf((np.arange(len(sizes)) + 0.5) / len(sizes))
    ax = axes(ax)
    ax.axline((0, 0), slope=sizes.median() / halfnorm.median(), color="0.6", linewidth=0.8)
    ax.scatter(expected, sizes)
    for place, (term, size) in list(zip(expected, sizes.items(), strict=True))[-_LABELLED:]:
        ax.annotate(text(term), (place, size), (-5, 0), textcoords="offset points", ha="right", va="center")
    ax.set(xlabel="half-normal quantile", ylabel="size of the coefficient")
    return ax


def contour(
    fit: Fit, x: Any, y: Any, held: Mapping[Any, Any] | None = None, *, ax: Axes | None = None
) -> Axes:
    """The mean response over two numeric factors, where it is feasible.

    The others are at their `held` values, or else central, and the title states them.
    """
    import pandas as pd

    domain = _checked(fit).study.domain
    coding = domain.coding
    held = dict(held or {})
    if unknown := [name for name in (x, y, *held) if name not in coding.names]:
        raise ValueError(f"{unknown[0]!r} is not a factor; the factors are {coding.names}")
    shown = [coding.names.index(name) for name in (x, y)]
    if x == y or coding.mixture or not all(isinstance(coding.factors[j], Numeric) for j in shown):
        raise ValueError("a contour needs two different numeric factors, in a space with no mixture")
    others = {
        name: held.get(name, own[0])
        for name, own in coding.columns(central_run(domain)[None]).items()
        if name not in (x, y)
    }
    grids = np.meshgrid(
        *(coding.factors[j].decode(np.linspace(domain.ends[0, j], domain.ends[1, j], _SIDE)) for j in shown)
    )
    runs = pd.DataFrame({x: grids[0].ravel(), y: grids[1].ravel(), **others})
    is_feasible = domain.feasible.holds(coding.encode(runs, "held"))
    if not is_feasible.any():
        raise ValueError("no run is feasible at these held values")
    heights = np.ma.masked_all(len(runs))
    heights[is_feasible] = fit.predict(runs[is_feasible])
    ax = axes(ax)
    filled = ax.contourf(*grids, heights.reshape(_SIDE, _SIDE), levels=14, cmap="YlGnBu")
    ax.figure.colorbar(filled, ax=ax, label="mean response")
    title = ", ".join(
        f"{name} = {format(value, '.4g' if isinstance(value, float) else '')}"
        for name, value in others.items()
    )
    ax.set(xlabel=text(x), ylabel=text(y), title=text(title))
    return ax


def correlations(design: Design | Evaluation, *, ax: Axes | None = None) -> Axes:
    """The size of the correlation between each two estimates. A pale map is best."""
    if not isinstance(design, Design | Evaluation):
        raise TypeError(f"design must be a Design or an Evaluation, not a {type(design).__name__}")
    table = (design.evaluate() if isinstance(design, Design) else design).correlations
    ax = axes(ax)
    ax.figure.colorbar(
        ax.imshow(table.abs(), cmap="Blues", vmin=0, vmax=1), ax=ax, label="size of the correlation"
    )
    ax.set_xticks(range(len(table)), list(map(text, table.index)), rotation=90)
    ax.set_yticks(range(len(table)), list(map(text, table.index)))
    return ax
