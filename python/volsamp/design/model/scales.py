"""Finds where a model changes within a small part of a factor's range.

A dose–response curve may do all that it does in a millionth of the range. Grids, differences and
tolerances all work in coded units, and would miss that. So the model is probed along each
continuous factor, ever more finely where it changes, and the factor is coded anew, half by its
value and half by the length of the curve that the model's row traces.
"""

import numpy as np

from volsamp._base.types import EPS, TINY, Array
from volsamp.design.model.base import Model
from volsamp.design.options import SCALES
from volsamp.design.space.coding import nearest_zero
from volsamp.design.space.domain import Domain
from volsamp.design.space.factors import Continuous
from volsamp.design.space.feasible import FeasibleSet
from volsamp.design.space.region import Region
from volsamp.design.space.sampling import Sampler
from volsamp.design.space.stretched import Stretched

# Relative to the strongest, a weaker direction of the probes' rows is noise.
_NOISE = 1e-6
# Intervals are no shorter than so many units in the last place.
_LEAST_UNITS = 64


class _Lines:
    """Lines along one factor, through some coded runs."""

    def __init__(self, model: Model, feasible: FeasibleSet, axis: int, bases: Array) -> None:
        self.model = model
        self.axis = axis
        factor = feasible.coding.numeric(axis)
        assert isinstance(factor, Continuous)
        # This coding leaves the factor's values as they are, and so loses no digit near zero.
        self.coding = feasible.coding.replaced({axis: Continuous(-1, 1)})
        self.plain = factor.plain if isinstance(factor, Stretched) else factor
        self.feasible = FeasibleSet(self.coding, feasible.constraints)
        self.probe = model.recoded(self.coding)
        self.bases = bases

    def rows(self, values: Array) -> Array:
        """As `(values, lines, terms)`; NaN where a run is infeasible, or the model undefined."""
        z = np.tile(self.bases, (len(values), 1))
        z[:, self.axis] = values.repeat(len(self.bases))
        rows = np.full((len(z), len(self.model)), np.nan)
        if (allowed := self.feasible.holds(z)).any():
            with np.errstate(all="ignore"):
                rows[allowed] = self.probe.unchecked(z[allowed])
        rows[~np.isfinite(rows).all(axis=1)] = np.nan
        return rows.reshape(len(values), len(self.bases), -1)

    def evenly(self, count: int) -> Array:
        return self.plain.decode(np.linspace(-1, 1, count))

    def first_values(self) -> Array:
        """An even grid, and ladders that close in on the ends and on zero."""
        low, high = self.plain.low, self.plain.high
        rungs = self.plain.half_range * SCALES.ladder_ratio ** -np.arange(1.0, SCALES.rungs)
        count = SCALES.probes_on_a_lone_line if len(self.bases) == 1 else SCALES.probes
        values = np.r_[self.evenly(count), low + rungs, high - rungs, 0, rungs, -rungs]
        return np.unique(values[(values >= low) & (values <= high)])

    def hidden_values(self, dead: Array) -> Array:
        """From a very fine grid, some values at which columns that seemed to be zero are not."""
        values = self.evenly(
            int(SCALES.most_hunted_entries / len(self.bases) / (len(self.model) + len(self.coding)))
        )
        for part in np.array_split(values, len(values) // SCALES.hunted_block + 1):
            is_alive = (np.abs(self.rows(part)[..., dead]) > 0).any(axis=(1, 2))
            if is_alive.any():
                return part[is_alive][:: is_alive.sum() // SCALES.probes + 1]
        return values[:0]


def _steps(rows: Array) -> Array:
    """For each interval and line, how far the whitened row moves, where the longest row has length one."""
    flat = np.nan_to_num(rows.reshape(-1, rows.shape[-1]))
    changes = np.nan_to_num(np.diff(rows, axis=0))
    if not changes.any():
        return np.zeros(changes.shape[:2])
    scales = np.abs(flat).max(axis=0) + TINY
    flat /= scales
    values, vectors = np.linalg.eigh(flat.T @ flat)
    is_kept = values > _NOISE**2 * values[-1]
    whitening = vectors[:, is_kept] / np.sqrt(values[is_kept])
    longest = np.linalg.norm(flat @ whitening, axis=1).max()
    moves = (changes.reshape(-1, len(scales)) / scales) @ whitening
    return np.linalg.norm(moves, axis=1).reshape(changes.shape[:2]) / longest


def _resolved(lines: _Lines) -> tuple[Array, Array]:
    """Values between which the model changes little unless it jumps, and the steps between them."""
    values = lines.first_values()
    rows = lines.rows(values)
    dead = np.count_nonzero(np.abs(rows) > 0, axis=(0, 1)) == 0
    is_alone = len(lines.coding.continuous) == 1
    added = lines.hidden_values(dead) if is_alone and dead.any() and np.isfinite(rows).any() else values[:0]
    shortest = lines.plain.half_range * SCALES.ladder_ratio**-SCALES.rungs
    for _ in range(SCALES.rounds):
        if len(added):
            values, firsts = np.unique(np.r_[values, added], return_index=True)
            rows = np.concatenate([rows, lines.rows(added)])[firsts]
        steps = _steps(rows)
        widths = np.diff(values)
        is_open = (steps.max(axis=1) > SCALES.longest_step) & (
            widths > shortest + _LEAST_UNITS * EPS * np.abs(values[1:])
        )
        if not is_open.any() or len(values) > SCALES.most_probes:
            break
        added = (
            values[:-1][is_open, None] + widths[is_open, None] * np.arange(1, SCALES.parts) / SCALES.parts
        ).ravel()
    return values, steps


def _stretched(lines: _Lines) -> Stretched | None:
    """The factor coded anew, if the model has a narrow feature along it."""
    values, steps = _resolved(lines)
    shares = np.diff(lines.plain.encode(values, "the probes")) / 2
    is_fast = steps > SCALES.narrow_speed * shares[:, None] * steps.sum(axis=0)
    if (steps * is_fast).sum(axis=0).max() < SCALES.least_feature:
        return None
    codes = np.r_[0, np.cumsum(shares + steps.sum(axis=1) / steps.sum())]
    codes = 2 * codes / codes[-1] - 1
    # A knot on each side of every crossing of an even grid of codes.
    crosses = np.diff(np.floor((codes + 1) / 2 * SCALES.knots)) > 0
    is_knot = np.r_[True, crosses] | np.r_[crosses, True]
    is_knot[:-1] &= np.diff(codes) > 0
    jumps = np.argsort(-steps.max(axis=1))[: SCALES.most_jumps]
    jumps = jumps[steps.max(axis=1)[jumps] > SCALES.longest_step]
    return Stretched(lines.plain, values[is_knot], codes[is_knot], np.unique(codes[np.r_[jumps, jumps + 1]]))


def _bases(feasible: FeasibleSet, count: int, rng: np.random.Generator) -> Array:
    """Typical runs, some of them moved to corners, and to where each factor is nearest zero."""
    coding = feasible.coding
    free = [j for j in coding.continuous if j not in coding.mixture]
    z = Sampler(feasible, rng).sample(count)
    corners = rng.choice([-1.0, 1.0], (count, len(free)))
    corners[0] = nearest_zero(coding)[free]
    corners[1] = 1
    corners[2] = -1
    moved = count - count // SCALES.bases_per_typical_run - 1
    z[:moved, free] = corners[:moved]
    return z


def rescaled(model: Model, region: Domain) -> tuple[Model, Domain]:
    """The same model and region, with factors coded anew where the model has narrow features."""
    axes = [j for j in region.movable if j not in region.coding.mixture]
    if model.is_polynomial or not axes:
        return model, region
    effort = len(axes) * SCALES.probes * (len(model) + SCALES.row_overhead) ** 2
    count = int(np.clip(SCALES.effort / effort, SCALES.least_lines, SCALES.most_lines))
    rng = np.random.default_rng(0)
    # One factor's feature may show only within another's, so a second pass follows a find.
    for _ in range(min(len(axes), 2)):
        bases = _bases(region.feasible, count, rng)
        found = {}
        for axis in axes:
            through = np.unique(np.where(np.arange(bases.shape[1]) == axis, 0, bases), axis=0)
            if (factor := _stretched(_Lines(model, region.feasible, axis, through))) is not None:
                found[axis] = factor
        if not found:
            break
        coding = region.coding.replaced(found)
        model = model.recoded(coding)
        region = Region(FeasibleSet(coding, region.feasible.constraints), region.carried)
    return model, region
