"""One output of a simulator: its surrogate, and the integral of that."""

from typing import Any, NamedTuple

import numpy as np

from volsamp._base import checks
from volsamp._base.frozen import Frozen, lazy
from volsamp._base.rows import keys
from volsamp._base.scales import root_sum_of_squares
from volsamp._base.types import Array
from volsamp.kernels import Anova, Gaussian
from volsamp.quadrature.error_bar import ErrorBar, edge_error, error_bar, freedom_of, joined
from volsamp.quadrature.gaps import unvisited_share
from volsamp.quadrature.inputs import Inputs
from volsamp.quadrature.peaks import Peak
from volsamp.rkhs.elements import Atoms, Mean
from volsamp.surrogate.frames import AxesFrame
from volsamp.surrogate.logarithm import LogRegression, is_peaked
from volsamp.surrogate.polynomial import polynomial_weights
from volsamp.surrogate.posterior import Posterior, Weighted
from volsamp.surrogate.regression import Regression

# The surrogate interpolates this many nodes; the others correct its integral.
MOST_INTERPOLATED = 4096
# Polynomials are tried where the fitted kernel is at least this smooth, and sees no more noise than this.
_LEAST_SMOOTHNESS = 4
_MOST_NUGGET = 1e-10
_MOST_POLYNOMIAL_NODES = 768
# A peak is unresolved while one node has this share of the sum.
_CARRYING_SHARE = 0.6
# A node is in the outer shell of a long tail past this share of the furthest node's score.
_SHELL = 0.8
# This share of equal extreme values shows a plateau, unless the left-out errors are this small a part
# of the spread, as they are on a grid.
_PLATEAU = 0.05
_EXACT = 1e-3


class Found(NamedTuple):
    """An integral under the normalised measure."""

    value: float
    bar: ErrorBar


def integral_of(model: Regression, mean: Mean, weighted: Weighted | None = None) -> Found:
    """The surrogate's integral, with the error of the mean element's own cubature."""
    posterior = model.posterior
    weighted = weighted or posterior.weights(mean)
    bar = error_bar(weighted, model.optimism)
    size = np.sqrt(np.mean(posterior.values**2))
    cubature_error = np.hypot(
        mean.doubt(posterior.nodes, posterior.coefficients, posterior.constant), mean.slack * size
    )
    bar = joined(bar, ErrorBar(float(cubature_error), max(len(posterior.nodes) - 1, 1)))
    return Found(posterior.weighted_sum(weighted.weights, mean.total), bar)


class Output(Frozen):
    """Finite values of about unit size, at nodes in the user's units.

    `is_spread` says that the nodes follow the measure, as those of a long rule do.
    """

    def __init__(self, inputs: Inputs, nodes: Array, values: Array, is_spread: bool = False) -> None:
        self.inputs = inputs
        self.nodes = nodes
        self.values = values
        self.is_spread = is_spread

    @lazy
    def _points(self) -> Array:
        return self.inputs.frame.convert(self.nodes)

    @lazy
    def _interpolated(self) -> Array:
        """A long rule's first nodes are well spread. Other runs may have been sorted."""
        size = len(self.nodes)
        is_in_order = self.is_spread or size <= MOST_INTERPOLATED
        return (np.arange(size) if is_in_order else np.random.default_rng(0).permutation(size))[
            :MOST_INTERPOLATED
        ]

    @lazy
    def is_peaked(self) -> bool:
        return self.inputs.atoms is None and len(self.values) <= MOST_INTERPOLATED and is_peaked(self.values)

    @lazy
    def model(self) -> Regression | LogRegression:
        has_one_sign = self.values.min() >= 0 or self.values.max() <= 0
        if self.is_peaked and has_one_sign and self.inputs.g is None:
            return LogRegression(self._points, self.values)
        return Regression(self._points[self._interpolated], self.values[self._interpolated])

    @lazy
    def _atom_hits(self) -> Array:
        """For each node, the number of the atom that it is, or −1."""
        assert self.inputs.atoms is not None
        atoms = keys(self.inputs.atoms[0])
        places = np.searchsorted(atoms, keys(self.nodes)).clip(max=len(atoms) - 1)
        return np.where(atoms[places] == keys(self.nodes), places, -1)

    @lazy
    def is_complete(self) -> bool:
        """Whether every atom of the measure was evaluated."""
        return self.inputs.atoms is not None and len({*self._atom_hits.tolist()} - {-1}) == len(
            self.inputs.atoms[1]
        )

    @lazy
    def unvisited(self) -> float:
        """The share of the measure in which the surrogate only extrapolates."""
        is_moot = self.is_spread or self.is_peaked or self.is_complete
        return 0.0 if is_moot else unvisited_share(self.inputs.measure, self.nodes)

    def integral(self) -> Found:
        found = self._integral()
        # Where no run went, the output may differ by as much as it does between the runs.
        gap = ErrorBar(self.unvisited * float(self.values.std()), np.inf)
        return (
            Found(found.value, joined(found.bar, gap))
            if gap.std_error and np.isfinite(found.bar.std_error)
            else found
        )

    @lazy
    def plateaus(self) -> list[tuple[float, Regression]]:
        """A floor or a cap on which many runs lie, with a model of where the output is on it."""
        model = self.model
        if (
            not isinstance(model, Regression)
            or np.std(model.posterior.left_out) <= _EXACT * self.values.std()
        ):
            return []
        values = model.posterior.values
        ends = [
            end
            for end in (values.min(), values.max())
            if np.mean(values == end) >= max(_PLATEAU, 3 / len(values))
        ]
        return [
            (end, Regression(model.posterior.nodes, 1.0 * (values == end))) for end in ends if np.ptp(values)
        ]

    def _integral(self) -> Found:
        if self.inputs.atoms is not None:
            return self._on_atoms(*self.inputs.atoms)
        if isinstance(self.model, LogRegression):
            found = Found(*Peak(self.model, self.inputs).integral())
        else:
            found = self._corrected(self.model, self._of_regression(self.model))
        sizes = np.abs(self.values)
        if self.is_peaked and sizes.max() > _CARRYING_SHARE * sizes.sum():
            return Found(found.value, ErrorBar(np.inf, 1))
        return found

    def _of_regression(self, model: Regression) -> Found:
        """By the kernel, or by its polynomials if they show a smaller error."""
        posterior = model.posterior
        mean = self.inputs.mean(posterior.kernel, len(posterior.nodes))
        weighted = posterior.weights(mean)
        found = integral_of(model, mean, weighted)
        tails = self._tail_error(posterior, mean, found.value)
        if (other := self._by_polynomials(model)) and other.bar.std_error < found.bar.std_error:
            found = other
        return Found(found.value, joined(found.bar, tails, edge_error(posterior, weighted.weights)))

    def _tail_error(self, posterior: Posterior, mean: Mean, value: float) -> ErrorBar:
        """What changes when the outer nodes of the long tails are left out together.

        Singly they vouch for each other, and say nothing of the mass beyond them.
        """
        frame = self.inputs.frame
        scores = np.abs(posterior.nodes[:, frame.long_tails if isinstance(frame, AxesFrame) else []])
        is_inner = (scores <= _SHELL * scores.max(axis=0)).all(axis=1)
        if is_inner.all() or 2 * is_inner.sum() < len(is_inner):
            return ErrorBar(0.0, np.inf)
        inner = Posterior(
            posterior.kernel, posterior.nodes[is_inner], posterior.values[is_inner], posterior.nugget
        )
        change = inner.weighted_sum(inner.weights(mean).weights, mean.total) - value
        return ErrorBar(abs(change), np.sum(~is_inner))

    def _by_polynomials(self, model: Regression) -> Found | None:
        posterior = model.posterior
        kernel: Anova = posterior.kernel
        axes = self.inputs.placed_on.axes
        is_smooth = isinstance(kernel.base, Gaussian) or kernel.base.nu >= _LEAST_SMOOTHNESS
        is_suited = (
            is_smooth and posterior.nugget < _MOST_NUGGET and len(posterior.nodes) <= _MOST_POLYNOMIAL_NODES
        )
        if not is_suited or axes is None or self.inputs.g is not None:
            return None
        if (weighted := polynomial_weights(axes, kernel, posterior.nodes, posterior.values)) is None:
            return None
        return Found(posterior.weighted_sum(weighted.weights, 1.0), error_bar(weighted, model.optimism))

    def _corrected(self, model: Regression, found: Found) -> Found:
        """With the mean residual at the nodes that were not interpolated."""
        rest = np.setdiff1d(np.arange(len(self.nodes)), self._interpolated)
        if not len(rest):
            return found
        residuals = (self.values[rest] - model(self._points[rest])) * checks.g_values(
            self.inputs.g, self.nodes[rest]
        )
        correction = residuals.sum() / len(self.nodes)
        own = found.bar._replace(std_error=found.bar.std_error * MOST_INTERPOLATED / len(self.nodes))
        spread = ErrorBar(float(root_sum_of_squares(residuals)) / len(self.nodes), freedom_of(residuals))
        # Where the nodes may not follow the measure, the whole correction is in doubt.
        doubt = ErrorBar(0.0 if self.is_spread else abs(correction), np.inf)
        return Found(found.value + correction, joined(own, spread, doubt))

    def _on_atoms(self, points: Array, masses: Array) -> Found:
        """The atoms that were evaluated count exactly, and the surrogate stands in for the others."""
        masses = masses * checks.g_values(self.inputs.g, points) / self.inputs.measure.mass
        hits = self._atom_hits[self._atom_hits >= 0]
        values = self.values[self._atom_hits >= 0]
        counts = np.bincount(hits, minlength=len(points))
        means = np.bincount(hits, values, len(points)) / np.maximum(counts, 1)
        # Repeats that disagree show noise, which no atom is free of.
        spare = len(hits) - int(np.count_nonzero(counts))
        noise = root_sum_of_squares(values - means[hits]) / np.sqrt(max(spare, 1))
        noise_error = float(noise * root_sum_of_squares(masses[counts > 0] / np.sqrt(counts[counts > 0])))
        if self.is_complete:
            return Found(masses @ means, ErrorBar(noise_error, spare if noise_error else np.inf))
        model: Any = self.model
        unseen = Atoms(
            model.posterior.kernel, self.inputs.frame.convert(points[counts == 0]), masses[counts == 0]
        )
        value, bar = integral_of(model, unseen)
        # Each unseen atom also has an error of its own, which its neighbours do not share.
        own = root_sum_of_squares(unseen.weights) * np.sqrt(np.mean(model.posterior.left_out**2))
        error = float(root_sum_of_squares(np.array([bar.std_error, own, noise_error])))
        return Found(masses @ means + value, bar._replace(std_error=error))
