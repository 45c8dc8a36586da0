"""Designs in their region, and their prediction variances."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from volsamp._base.types import Array
from volsamp.design.space.domain import Domain
from volsamp.design.space.factors import Categorical
from volsamp.design.study import Study
from volsamp.planning import ApproximateDesign, Design
from volsamp.plot.canvas import axes, text

_SIDE = 241
# The runs that stand for the whole space, and those among which a central one is sought.
_EVERYWHERE = 4000
_FOR_CENTRE = 500


def _everywhere(study: Study) -> Array:
    """Coded runs that stand for the whole space."""
    return study.domain.typical(_EVERYWHERE, whole_range=True)


def central_run(domain: Domain) -> Array:
    """A coded run near the domain's middle, with the continuous factors that no constraint ties at zero."""
    inside = domain.typical(_FOR_CENTRE)
    centre = inside[np.abs(inside - inside.mean(axis=0)).sum(axis=1).argmin()].copy()
    centre[[j for j in domain.movable if j not in domain.feasible.tied]] = 0
    return centre


class _View:
    """One or two factors of a space, on some axes."""

    def __init__(self, study: Study, x: Any, y: Any, ax: Axes | None) -> None:
        self.study, self.coding, names = study, study.coding, study.coding.names
        if unknown := [name for name in (x, y) if name is not None and name not in names]:
            raise ValueError(f"{unknown[0]!r} is not a factor; the factors are {names}")
        spare = iter(name for name in names if name not in (x, y))
        chosen = [next(spare, None) if name is None else name for name in (x, y)]
        self.shown, self.ax = (
            list(dict.fromkeys(names.index(name) for name in chosen if name is not None)),
            axes(ax),
        )
        for axis, j in zip((self.ax.xaxis, self.ax.yaxis), self.shown, strict=False):
            axis.set_label_text(text(names[j]))
            if isinstance(factor := self.coding.factors[j], Categorical):
                axis.set_ticks(range(len(factor.levels)), list(map(text, factor.levels)))

    def places(self, z: Array) -> list[Array]:
        factors = self.coding.factors
        return [
            z[:, j] if isinstance(factors[j], Categorical) else np.asarray(factors[j].decode(z[:, j]), float)
            for j in self.shown
        ]

    def is_whole(self) -> bool:
        """Whether the shown factors settle all the others."""
        hidden = set(range(len(self.coding))) - set(self.shown)
        return not hidden or (len(hidden) == 1 and hidden < set(self.coding.mixture))

    def slice(self) -> tuple[Array, Array] | None:
        """A grid of the shown factors, with the others at a central run, and where it is feasible."""
        region = self.study.domain.feasible
        if self.study.domain.is_listed or any(
            isinstance(self.coding.factors[j], Categorical) for j in self.shown
        ):
            return None
        z = np.tile(central_run(self.study.domain), (_SIDE ** len(self.shown), 1))
        z[:, self.shown] = np.stack(
            np.meshgrid(*[np.linspace(-1, 1, _SIDE)] * len(self.shown)), axis=-1
        ).reshape(len(z), -1)
        if rest := [j for j in self.coding.mixture if j not in self.shown]:
            # The hidden components share what is left of the blend.
            columns = list(self.coding.columns(z).values())
            parts: list[Any] = self.coding.factors
            left = (self.coding.total - np.sum([columns[j] for j in self.coding.mixture], axis=0)) / sum(
                parts[j].half_range for j in rest
            )
            z[:, rest] += left[:, None]
        feasible = (np.abs(z[:, self.coding.mixture]) <= 1 + 1e-9).all(axis=1)
        feasible[feasible] = region.holds(z[feasible])
        return (z, feasible) if feasible.mean() > 0.01 else None

    def surface(self, function: Callable[[Array], Array], label: str) -> None:
        found = self.slice()
        z, feasible = found or (everywhere := _everywhere(self.study), np.ones(len(everywhere), bool))
        heights, places = np.ma.masked_all(len(z)), self.places(z)
        heights[feasible] = function(z[feasible])
        if len(places) == 1:
            self.ax.plot(places[0], heights, "-" if found else ".")
            self.ax.set_ylabel(label)
        elif found:
            grids = (part.reshape(_SIDE, _SIDE) for part in (*places, heights))
            self.ax.figure.colorbar(
                self.ax.contourf(*grids, levels=14, cmap="YlGnBu"), ax=self.ax, label=label
            )
        else:
            self.ax.figure.colorbar(
                self.ax.scatter(places[0], places[1], 8, heights, cmap="YlGnBu"), ax=self.ax, label=label
            )

    def mark(self, z: Array, weights: Array | None = None) -> Axes:
        """Runs, with a count where several coincide, or with an area for their weight."""
        places = np.column_stack(self.places(z))
        cells = (places / (np.ptp(places, axis=0) + 1e-300) * 200).round()
        _, first, where = np.unique(cells, axis=0, return_index=True, return_inverse=True)
        totals = np.bincount(where.ravel(), weights)
        x, y = places[first, 0], places[first, 1] if places.shape[1] > 1 else np.zeros(len(first))
        sizes = 36 if weights is None else 150 * totals / totals.max()
        self.ax.scatter(x, y, sizes, "C3", edgecolors="white", linewidths=0.6, zorder=3)
        self.ax.use_sticky_edges = False
        self.ax.margins(0.08)
        for place, count in zip(zip(x, y, strict=True), totals, strict=True):
            if weights is None and count > 1:
                self.ax.annotate(f"×{count}", place, (4, 4), textcoords="offset points", fontsize="small")
        return self.ax


def _runs(found: Design | ApproximateDesign) -> tuple[Study, Array, Array | None]:
    if isinstance(found, ApproximateDesign):
        return found.study, found.coded, found.weights
    if not isinstance(found, Design):
        raise TypeError(
            f"expected the result of optimal_design or approximate_design, not {type(found).__name__}"
        )
    return found.study, found.coded, None


def _variance(found: Design | ApproximateDesign) -> Callable[[Array], Array]:
    study, z, weights = _runs(found)
    root = study.criterion("D").root(study.model(z) * (1 if weights is None else np.sqrt(weights)[:, None]))
    if root is None:
        raise ValueError("the design is singular, so its prediction variance is infinite")
    return lambda runs: np.sum((study.model(runs) @ np.linalg.inv(root)) ** 2, axis=1)


def design(
    design: Design | ApproximateDesign, x: Any = None, y: Any = None, *, ax: Axes | None = None
) -> Axes:
    """A design's runs over its feasible region, by two factors: by default the first two."""
    study, z, weights = _runs(design)
    view = _View(study, x, y, ax)
    if len(view.shown) == 1:
        view.ax.set_yticks([])
    elif view.is_whole() and (found := view.slice()):
        grids = (part.reshape(_SIDE, _SIDE) for part in (*view.places(found[0]), 1.0 * found[1]))
        view.ax.contourf(*grids, levels=[0.5, 1.5], colors="0.88")
    else:
        view.ax.plot(*view.places(_everywhere(study)), ".", color="0.82", markersize=5)
    return view.mark(z, weights)


def prediction_variance(
    design: Design | ApproximateDesign, x: Any = None, y: Any = None, *, ax: Axes | None = None
) -> Axes:
    """The prediction variance, in units of the noise's, over two factors with the others held central."""
    study, z, weights = _runs(design)
    view = _View(study, x, y, ax)
    view.surface(_variance(design), "prediction variance")
    return view.mark(z, weights)


def sensitivity(design: ApproximateDesign, x: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """The relaxation's sensitivity function, which touches one at its support and nowhere exceeds it."""
    if not isinstance(design, ApproximateDesign):
        raise TypeError(f"design must be the result of approximate_design, not {type(design).__name__}")
    study, z, weights = _runs(design)
    view = _View(study, x, y, ax)
    view.surface(lambda runs: design.sensitivity(study.coding.decode(runs)), "sensitivity")
    if len(view.shown) == 1:
        view.ax.axhline(1, color="0.5", linestyle="--", linewidth=1)
    return view.mark(z, weights)


def fraction_of_design_space(designs: Design | Mapping[str, Design], *, ax: Axes | None = None) -> Axes:
    """The share of the space below each prediction variance, for one design or a dict of them by label."""
    ax = axes(ax)
    for label, one in designs.items() if isinstance(designs, Mapping) else [("", designs)]:
        variances = np.sort(_variance(one)(_everywhere(_runs(one)[0])))
        ax.plot(np.linspace(0, 1, len(variances)), variances, label=text(label))
    ax.set(xlabel="fraction of the design space", ylabel="prediction variance", xlim=(0, 1), ylim=(0, None))
    if isinstance(designs, Mapping):
        ax.legend()
    return ax
