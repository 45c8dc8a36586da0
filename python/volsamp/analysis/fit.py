"""The linear model fitted to a design's responses."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from volsamp._base import checks, matrices, tables
from volsamp._base.frozen import Result
from volsamp._base.types import Array
from volsamp.design.model.aliases import aliases_in, describe
from volsamp.design.study import Study


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Result):
    """The posterior of `β` in `y = Fβ + noise`, under the prior `N(0, σ²Λ⁻¹)`.

    With no prior this is least squares. The coefficients are those of the model's own columns,
    so a polynomial's are in coded units.

    Attributes
    ----------
    terms : tuple of str
    mean : (p,) array
    covariance : (p, p) array or None
        `σ²(FᵀF + Λ)⁻¹`. None if `sigma` is.
    sigma : float or None
        As given, or estimated. None if no run is left over to estimate it.
    """

    terms: tuple[str, ...]
    mean: Array
    covariance: Array | None
    sigma: float | None
    _study: Study

    def predict(self, points: Any) -> Array:
        """The fitted response at runs given in the user's units."""
        return self._study.model(self._study.domain.encode(points, "points")) @ self.mean

    def __repr__(self) -> str:
        width = max(map(len, self.terms))
        lines = [f"{term:{width}}  {mean:11.5g}" for term, mean in zip(self.terms, self.mean, strict=True)]
        if self.covariance is None:
            return "\n".join(["Fit (no run is left over to estimate the noise: pass sigma)", *lines])
        errors = np.sqrt(np.diag(self.covariance))
        lines = [f"{line} ± {error:.3g}" for line, error in zip(lines, errors, strict=True)]
        return "\n".join([f"Fit (sigma = {self.sigma:.4g})", *lines])


def fit(study: Study, z: Array, y: Any, sigma: float | None) -> Fit:
    """For coded runs. The prior enters as further runs whose response is zero."""
    responses = np.r_[
        checks.returned(tables.aligned(y, "y"), "y", len(z), flat=True), np.zeros(len(study.prior_root))
    ]
    rows = np.vstack([study.model(z), study.prior_root])
    scales = matrices.column_norms(rows)
    basis, root = np.linalg.qr(rows / scales)
    if aliases := aliases_in(root):
        raise ValueError(f"these runs cannot estimate the model: {describe(aliases, study.model.terms)}")
    along = responses @ basis
    inverse = np.linalg.inv(root) / scales[:, None]
    if sigma is not None:
        sigma = checks.number(sigma, "sigma", 0)
    elif spare := len(rows) - study.size:
        sigma = float(np.hypot.reduce(responses - basis @ along) / np.sqrt(spare))
    with np.errstate(over="ignore", invalid="ignore"):
        mean = inverse @ along
        covariance = None if sigma is None else (sigma * inverse) @ (sigma * inverse).T
    if not np.isfinite(mean).all() or (covariance is not None and not np.isfinite(covariance).all()):
        raise ValueError("the fit overflows float64: rescale y or the model")
    return Fit(study.model.terms, mean, covariance, sigma, study)
