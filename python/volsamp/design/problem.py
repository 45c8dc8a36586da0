"""The choice of some runs in a study, in coordinates where it is well conditioned."""

import copy
from dataclasses import dataclass, replace

import numpy as np

from volsamp._base import matrices
from volsamp._base.frozen import Frozen
from volsamp._base.types import Array
from volsamp.design.model.aliases import aliases_in, describe
from volsamp.design.options import POOL
from volsamp.design.space.domain import Runs
from volsamp.design.study import Study

# The pool keeps some weight even if no run is left to choose.
_LEAST_MASS = 1e-3
_BLOCK = 8192


class Problem(Frozen):
    """The choice of `n` runs beside some `fixed` ones.

    A grid of up to `most_entries` model entries is listed whole; a pool gets `spare` more runs.
    Rows are *whitened*: `n` runs spread evenly over the pool have the identity as their information.

    Attributes
    ----------
    pool : Runs
        The runs to choose from at first.
    pool_rows : array
        Their whitened rows.
    is_complete : bool
        Whether a bound that holds for those holds for the whole domain.
    whitening : array
        What model rows are multiplied by.
    criterion, plain_criterion : Information
        For whitened rows and for the model's own, with the fixed runs in the prior.
    scales : array
        The size of each of the model's own columns.
    """

    def __init__(
        self,
        study: Study,
        name: str,
        n: float,
        fixed: Runs | None = None,
        most_entries: float = POOL.most_entries,
        spare: int = 0,
    ) -> None:
        self.study = study
        self.domain = study.domain
        self.name = name
        self.n = n
        self.size = study.size
        self.fixed = Runs.unlisted(np.empty((0, len(study.coding)))) if fixed is None else fixed
        self.plain_criterion = study.criterion(name).given(study.model(self.fixed.coded))

        affordable = max(POOL.entries / self.size, POOL.least_per_term * self.size)
        pool_size = POOL.base + spare + int(min(POOL.most_per_term * self.size, affordable))
        most_listed = most_entries / max(self.size, len(study.coding))
        # Without replicates, a design needs more than the ends of a factor.
        degrees = () if spare or study.model.products is None else study.model.products.degrees
        linear = [j for j, degree in enumerate(degrees) if degree <= 1]
        self.pool, self.is_complete = self.domain.pool(study.degrees, pool_size, most_listed, linear)
        rows = study.rows(self.pool.coded)

        root = self._information_root(rows)
        self.scales = matrices.column_norms(root)
        self.whitening = np.linalg.inv(root / self.scales) / self.scales[:, None]
        for start in range(0, len(rows), _BLOCK):
            rows[start : start + _BLOCK] = rows[start : start + _BLOCK] @ self.whitening
        self.pool_rows = rows
        self.criterion = self.plain_criterion.transformed(self.whitening)

    def _information_root(self, rows: Array) -> Array:
        """Of `n` runs spread evenly over these. If that is singular, so is every design."""
        root = matrices.gram_root(rows) * np.sqrt(max(self.n, _LEAST_MASS) / len(rows))
        root = matrices.gram_root(np.vstack([root, self.plain_criterion.prior_root]))
        aliases = aliases_in(root)
        if self.domain.is_listed and not aliases:
            aliases = self.study.aliases_by_rounding(self.pool.coded, self.plain_criterion.prior_root)
        if aliases:
            cause = describe(aliases, self.study.model.terms)
            raise ValueError(f"no design can estimate this model: {self.domain.where}, {cause}")
        return root

    def with_prior(self, root: Array) -> "Problem":
        """With another prior, given for whitened rows."""
        other = copy.copy(self)
        vars(other)["criterion"] = replace(self.criterion, prior_root=root)
        plain_root = np.linalg.solve(self.whitening.T, root.T).T
        vars(other)["plain_criterion"] = replace(self.plain_criterion, prior_root=plain_root)
        return other

    @property
    def condition(self) -> float:
        """About the condition number of the model's scaled columns."""
        return float(np.abs(self.whitening * self.scales[:, None]).max())

    def whitened(self, z: Array) -> Array:
        """The whitened rows of coded runs."""
        return self.study.rows(z) @ self.whitening

    def rows(self, runs: Runs) -> Array:
        """The whitened rows of runs of the domain."""
        return self.pool_rows[runs.numbers] if self.domain.is_listed else self.whitened(runs.coded)

    def is_new(self, runs: Runs) -> Array:
        """Whether each run differs from all the fixed ones."""
        return self.domain.differ(runs, self.fixed)

    def score(self, runs: Runs) -> float:
        return float(self.criterion.scores(self.rows(runs)))


@dataclass(frozen=True, eq=False)
class Guide:
    """Weights on some runs, which show a search where good designs lie.

    Attributes
    ----------
    runs, rows
        The runs, and their whitened rows.
    support, weights
        The numbers of those that have weight, and weights that sum to one.
    gradient, slopes
        The gradient `C` of the score in the information matrix, and each run's `xᵀCx`.
    """

    runs: Runs
    rows: Array
    support: Array
    weights: Array
    gradient: Array
    slopes: Array

    @classmethod
    def even(cls, problem: Problem) -> "Guide":
        """Equal weights on the pool, for a search that has no relaxation."""
        rows = problem.pool_rows
        gradient = problem.criterion.scores_and_gradients(rows * np.sqrt(problem.n / len(rows)))[1]
        weights = np.full(len(rows), 1 / len(rows))
        return cls(problem.pool, rows, np.arange(len(rows)), weights, gradient, slopes_of(rows, gradient))

    def all_weights(self) -> Array:
        """One for each run."""
        weights = np.zeros(len(self.runs))
        weights[self.support] = self.weights
        return weights


def slopes_of(rows: Array, gradient: Array) -> Array:
    """`xᵀCx` for each row `x`."""
    blocks = np.array_split(rows, len(rows) // _BLOCK + 1)
    return np.concatenate([np.einsum("ij,ij->i", block @ gradient, block) for block in blocks])
