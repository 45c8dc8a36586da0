"""Among designs that tie on the criterion, the one least aliased with the terms of the next order.

Those terms are the model's own, times one more main effect. With the hat matrix `H`, and the inner
products `L` of the runs' main effects, the part of them that the model would absorb has the squared
length `Σᵢⱼ Hᵢⱼ² Lᵢⱼ`; for the order after that, `L` is squared. On two-level designs this ranks as
Xu's (2003) minimum moment aberration does.
"""

import numpy as np

from volsamp import _core
from volsamp._base import parallel
from volsamp._base.rows import keys
from volsamp._base.types import Array
from volsamp.design.model.monomials import label_choices, label_columns
from volsamp.design.options import SEARCH, TIES
from volsamp.design.problem import Guide, Problem, slopes_of
from volsamp.design.search.state import State
from volsamp.design.space.domain import Runs
from volsamp.design.space.factors import Categorical

# Aliasing that agrees to so many decimals is equal.
_DECIMALS = 6


def _main_effects(problem: Problem, z: Array) -> Array:
    """Scaled so that a run at the ends of every factor has length one."""
    low, high = problem.domain.ends
    parts = []
    for j, factor in enumerate(problem.domain.coding.factors):
        if isinstance(factor, Categorical):
            count = len(factor.levels)
            parts.append(label_columns(count)[z[:, j].astype(int)][:, label_choices(count, contrasts=True)])
        elif high[j] > low[j]:
            parts.append((z[:, [j]] - low[j]) / (high[j] / 2 - low[j] / 2) - 1)
    effects = np.hstack([z[:, :0], *parts])
    return effects / np.sqrt(max(effects.shape[1], 1))


class _Aliasing:
    """Inner products of some runs and the fixed ones, under the information of a design with these counts."""

    def __init__(self, problem: Problem, runs: Runs, counts: Array) -> None:
        z = np.vstack([runs.coded, problem.fixed.coded])
        rows = problem.whitened(z)
        own = rows[: len(runs)]
        inverse = np.linalg.inv(own.T * counts @ own + problem.criterion.prior)
        effects = _main_effects(problem, z)
        self.squared_hat = (rows @ inverse @ rows.T) ** 2
        self.effects = effects @ effects.T


def _aberration(problem: Problem, design: Runs) -> tuple[float, ...]:
    _, firsts, counts = np.unique(keys(design.coded), return_index=True, return_counts=True)
    aliasing = _Aliasing(problem, design[firsts], counts)
    counts = np.r_[counts, np.ones(len(problem.fixed))]
    return tuple(
        round(counts @ (aliasing.squared_hat * aliasing.effects**k) @ counts, _DECIMALS) for k in (1, 2)
    )


def _alternatives(problem: Problem, guide: Guide, design: Runs) -> Runs:
    """The design's own runs, and then others whose slopes are as high."""
    least = TIES.slope_margin * slopes_of(problem.rows(design), guide.gradient).min()
    order = np.argsort(-guide.slopes, kind="stable")[: TIES.most_listed]
    return Runs.joined(design, guide.runs[order[guide.slopes[order] >= least]])


def _walked(
    problem: Problem, guide: Guide, state: State, design: Runs, replicates: bool, rng: np.random.Generator
) -> list[Runs]:
    """Designs from walks on the aliasing, plus the squared distance from this design's information."""
    runs = _alternatives(problem, guide, design)
    if not replicates:
        runs = runs[problem.is_new(runs)]
    identities = keys(np.column_stack([runs.coded, runs.numbers]))
    _, firsts, places = np.unique(identities, return_index=True, return_inverse=True)
    runs = runs[firsts]
    start = places[: len(design)]
    count = len(runs)
    has_squares = max(problem.study.degrees or [2]) > 1
    effort = max(TIES.effort_share * state.effort, 0 if has_squares else TIES.effort_without_squares)
    steps = int(min(min(effort, TIES.most_effort) / len(design) / count, TIES.steps_per_run * len(design)))
    if steps < len(design):
        return []
    aliasing = _Aliasing(problem, runs, np.bincount(start, minlength=count))
    penalty = aliasing.squared_hat * (aliasing.effects + TIES.second_order_weight * aliasing.effects**2)
    found = []
    for weight in TIES.weights:
        kernel = aliasing.squared_hat[:count, :count] + weight * penalty[:count, :count]
        attraction = aliasing.squared_hat[:count, start].sum(axis=1) - weight * penalty[:count, count:].sum(
            axis=1
        )
        walker = start.tolist(), TIES.tenure * len(design) ** 0.5, parallel.seed(rng)
        ((_, best, _),) = _core.tabu((kernel, attraction), replicates, [walker], (steps, np.inf, np.inf))
        if (best != start).any():
            found.append(runs[best])
    return found


def least_aliased(
    problem: Problem, guide: Guide, state: State, replicates: bool, rng: np.random.Generator
) -> Runs:
    """Of the designs that tie with a search's best: those that it met, and others of equal information."""
    size = len(problem.fixed) + len(state.best.distinct())
    # A design with no spare run absorbs everything, whatever its runs.
    is_saturated = problem.n + len(problem.fixed) <= problem.size
    if is_saturated or size > TIES.most_compared_runs or not np.isfinite(state.score):
        return state.best

    def least(designs: list[Runs]) -> Runs:
        return (
            min(designs, key=lambda design: _aberration(problem, design)) if len(designs) > 1 else designs[0]
        )

    best = least([state.best, *state.ties])
    others = _walked(problem, guide, state, best, replicates, rng)
    return least([best, *(design for design in others if state.is_within(problem.score(design), SEARCH.tie))])
