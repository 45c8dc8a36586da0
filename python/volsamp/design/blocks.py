"""Groups of runs, and the covariance that they give the responses."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from volsamp._base import checks, matrices, tables
from volsamp._base.frozen import Frozen, lazy
from volsamp._base.types import Array

MOST_GROUPED_RUNS = 5000


class Blocks(Frozen):
    """Groups of runs that share something: a day, a batch, or the setting of a factor.

    Parameters
    ----------
    sizes : list of int, optional
        The number of runs in each group, in order.
    labels : list, optional
        Or else each run's group. With neither, runs that exist have theirs in the column `name`.
    hard_to_change : list of str
        The factors that keep one value within a group, which makes a split plot.
    variance_ratio : float
        The variance between groups over that between runs, so that `V = I + variance_ratio · ZZᵀ`.
    fixed : bool
        Takes each group's mean out instead, so that only comparisons within groups count.
    name : str
        Of the column that holds the groups.
    """

    def __init__(
        self,
        sizes: Any = None,
        *,
        labels: Any = None,
        hard_to_change: Any = (),
        variance_ratio: float = 1.0,
        fixed: bool = False,
        name: str = "block",
    ) -> None:
        if sizes is not None and labels is not None:
            raise ValueError("give the groups' sizes or the runs' labels, not both")
        if sizes is not None and (not np.iterable(sizes) or not len(sizes := list(sizes))):
            raise TypeError(f"sizes must list each group's number of runs, such as [4] * 3, not be {sizes!r}")
        self.sizes = None if sizes is None else tuple(checks.count(size, "each size") for size in sizes)
        self.labels = None if labels is None else tuple(labels)
        self.hard_to_change = (hard_to_change,) if isinstance(hard_to_change, str) else tuple(hard_to_change)
        self.variance_ratio = checks.number(variance_ratio, "variance_ratio")
        self.fixed = checks.flag(fixed, "fixed")
        self.name = name
        if self.variance_ratio < 0:
            raise ValueError(f"variance_ratio cannot be negative, but it is {variance_ratio}")
        if self.fixed and self.hard_to_change:
            raise ValueError(
                "fixed blocks take out all that differs between groups, so no factor can be hard to change"
            )

    def given_labels(self) -> list[Any] | None:
        if self.sizes is None:
            return None if self.labels is None else list(self.labels)
        if sum(self.sizes) > MOST_GROUPED_RUNS:
            raise _too_many(sum(self.sizes))
        return np.repeat(np.arange(len(self.sizes)) + 1, self.sizes).tolist()

    def column_in(self, points: Any) -> list[Any] | None:
        table = tables.as_table(points, "points") if tables.is_table(points) else None
        return table[self.name].tolist() if table is not None and self.name in table.columns else None

    def __repr__(self) -> str:
        kind = "fixed=True" if self.fixed else f"variance_ratio={self.variance_ratio:g}"
        hard = f", hard_to_change={list(self.hard_to_change)}" if self.hard_to_change else ""
        return f"Blocks({self.sizes and list(self.sizes)}{hard}, {kind}, name={self.name!r})"


def _too_many(runs: int) -> ValueError:
    return ValueError(f"{runs} runs in groups are past the limit of {MOST_GROUPED_RUNS}")


def listed(blocks: Any) -> list[Blocks]:
    every = [] if blocks is None else list(blocks) if isinstance(blocks, list | tuple) else [blocks]
    if not all(isinstance(one, Blocks) for one in every):
        raise TypeError(
            f"blocks must be a Blocks, such as vs.Blocks([4] * 3), or a list of them, not {blocks!r}"
        )
    if len({one.name for one in every}) < len(every):
        raise ValueError("each Blocks needs a name of its own")
    return every


def without_groups(points: Any, blocks: Any) -> Any:
    """Runs less the columns that hold their groups, which are no factors."""
    names = [one.name for one in listed(blocks) if one.column_in(points) is not None]
    return tables.as_table(points, "points").drop(columns=names) if names else points


class Grouping(Frozen):
    """Some `Blocks`, with the label of each of `n` runs under each."""

    def __init__(self, blocks: Sequence[Blocks], labels: Sequence[Sequence[Any]], n: int) -> None:
        import pandas as pd

        if blocks and n > MOST_GROUPED_RUNS:
            raise _too_many(n)
        self.blocks = list(blocks)
        self.labels = [list(own) for own in labels]
        self.n = n
        self.codes = [pd.factorize(pd.Series(own, dtype=object))[0] for own in self.labels]
        for one, codes in zip(blocks, self.codes, strict=True):
            if len(codes) != n:
                raise ValueError(f"the groups {one.name!r} hold {len(codes)} runs, but there are {n}")
            if codes.min() < 0:
                raise ValueError(f"run {codes.argmin()} has no group in {one.name!r}")

    @classmethod
    def of_runs(cls, blocks: Any, points: Any, n: int) -> "Grouping":
        """A table's own column comes first, since it moves with the rows."""
        every = listed(blocks)
        labels = []
        for one in every:
            if (own := one.column_in(points) or one.given_labels()) is None:
                raise ValueError(f"points has no column {one.name!r}: give the groups' sizes or labels")
            labels.append(own)
        return cls(every, labels, n)

    @classmethod
    def of_plan(cls, blocks: Any, n: int, fixed: Any, made: int) -> "Grouping":
        """Groups for the new runs alone follow those of the runs `made`, which may be one group."""
        every = listed(blocks)
        labels = []
        for one in every:
            if (own := one.given_labels()) is None:
                raise ValueError(f"the groups {one.name!r} need sizes or labels")
            if made and len(own) == n - made:
                earlier = one.column_in(fixed) or [0] * made
                last = max((label for label in earlier if isinstance(label, int)), default=0)
                own = earlier + (own if one.sizes is None else [last + label for label in own])
            labels.append(own)
        return cls(every, labels, n)

    def subset(self, runs: Array) -> "Grouping":
        return Grouping(self.blocks, [[own[run] for run in runs] for own in self.labels], len(runs))

    def indicators(self, *, fixed: bool) -> list[Array]:
        """`Z` for each of the fixed, or each of the random, `Blocks`."""
        pairs = zip(self.blocks, self.codes, strict=True)
        return [
            1.0 * (codes[:, None] == np.arange(codes.max() + 1)) for one, codes in pairs if one.fixed == fixed
        ]

    @property
    def has_fixed(self) -> bool:
        return any(one.fixed for one in self.blocks)

    @lazy
    def _whitening(self) -> Array:
        covariance = np.eye(self.n)
        random = (one for one in self.blocks if not one.fixed)
        for one, groups in zip(random, self.indicators(fixed=False), strict=True):
            covariance += one.variance_ratio * groups @ groups.T
        return np.linalg.inv(np.linalg.cholesky(covariance))

    def whitened(self, rows: Array, *, keeps_mean: bool = True) -> Array:
        """`R rows`, where `RᵀR` is the runs' precision once the fixed blocks are taken out.

        `keeps_mean` takes out only their differences, so that a model's intercept is their mean.
        """
        if not self.blocks:
            return rows
        rows = self._whitening @ rows
        if self.has_fixed:
            levels = np.hstack(self.indicators(fixed=True))
            basis = matrices.singular_pairs(self._whitening @ levels)[1]
            mean = matrices.singular_pairs(self._whitening @ np.ones((self.n, 1)))[1][:, : int(keeps_mean)]
            rows = rows - basis @ (basis.T @ rows) + mean @ (mean.T @ rows)
        return rows

    def mean_information(self) -> float:
        """The log of what the runs tell of their overall mean, which with fixed blocks is not counted."""
        return float(np.log(np.sum(self._whitening.sum(axis=1) ** 2))) if self.has_fixed else 0.0

    def columns(self) -> dict[str, list[Any]]:
        return {one.name: labels for one, labels in zip(self.blocks, self.labels, strict=True)}
