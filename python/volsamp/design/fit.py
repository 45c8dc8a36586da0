"""The linear model fitted to a design's responses."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from volsamp._base import checks, matrices
from volsamp._base.frozen import Result
from volsamp._base.types import Array
from volsamp.design.criteria import dependent
from volsamp.design.problem import describe
from volsamp.design.setting import Setting


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Result):
    """The posterior of `β` in `y = Fβ + noise`, under the prior `N(0, σ²Λ⁻¹)`.

    With no prior this is least squares. The coefficients are those of the model's own columns,
    which for named models and formulas are in coded units.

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
    _setting: Setting

    def predict(self, points: Any) -> Array:
        """The fitted response at runs given in the user's units."""
        return self._setting.model(self._setting.encode(points, "points")) @ self.mean

    def __repr__(self) -> str:
        width = max(map(len, self.terms))
        errors = (
            [""] * len(self.terms)
            if self.covariance is None
            else [f" ± {e:.3g}" for e in np.sqrt(np.diag(self.covariance))]
        )
        noise = (
            "no run is left over to estimate the noise: pass sigma"
            if self.sigma is None
            else f"noise σ = {self.sigma:.4g}"
        )
        return "\n".join(
            [
                f"Fit ({noise})",
                *(
                    f"{t:{width}}  {m:11.5g}{e}"
                    for t, m, e in zip(self.terms, self.mean, errors, strict=True)
                ),
            ]
        )


def fit(setting: Setting, z: Array, y: Any, sigma: float | None) -> Fit:
    index = list(y.index) if hasattr(y, "iloc") else []
    if set(index) == set(range(len(z))) and index != sorted(index):
        raise ValueError(
            "y's index is a shuffle of the runs' numbers: pass y.sort_index() to go by it, "
            "or y.to_numpy() to go by position"
        )
    responses = np.r_[checks.returned(y, "y", len(z), flat=True), np.zeros(len(setting.prior_root))]
    rows = np.vstack([setting.model(z), setting.prior_root])
    scales = matrices.column_norms(rows)
    basis, root = np.linalg.qr(rows / scales)
    if aliases := dependent(root):
        raise ValueError(f"these runs cannot estimate the model: {describe(aliases, setting.model.terms)}")
    along, inverse, spare = responses @ basis, np.linalg.inv(root) / scales[:, None], len(rows) - setting.size
    if sigma is not None:
        sigma = checks.number(sigma, "sigma", 0)
    elif spare:
        sigma = float(np.hypot.reduce(responses - basis @ along) / np.sqrt(spare))
    with np.errstate(over="ignore", invalid="ignore"):
        mean, covariance = inverse @ along, None if sigma is None else (sigma * inverse) @ (sigma * inverse).T
    if not np.isfinite(mean).all() or (covariance is not None and not np.isfinite(covariance).all()):
        raise ValueError("the fit overflows float64: rescale y or the model")
    return Fit(setting.model.terms, mean, covariance, sigma, setting)
