"""Variance components by REML (Patterson and Thompson 1971), and Satterthwaite's degrees of freedom."""

from collections.abc import Sequence

import numpy as np

from volsamp._base.frozen import Frozen, lazy
from volsamp._base.types import Array

_MOST_STEPS = 200
_TOLERANCE = 1e-9
_LEAST_RESIDUAL = 1e-10
# Scaled to a unit diagonal, an information matrix with a smaller eigenvalue is singular.
_SINGULAR = 1e-9


class Mixed(Frozen):
    """The model `y = Xβ + Σ Z u + ε` at given variances, with that of `ε` last."""

    def __init__(self, rows: Array, groups: Sequence[Array], variances: Array) -> None:
        self.variances = variances
        self.parts = [*groups, np.eye(len(rows))]
        covariance = sum(
            variance * part @ part.T for variance, part in zip(variances, self.parts, strict=True)
        )
        precision = np.linalg.inv(covariance)
        weighted = precision @ rows
        self.covariance = np.linalg.inv(rows.T @ weighted)
        self.estimator = self.covariance @ weighted.T
        self.projection = precision - weighted @ self.estimator

    @lazy
    def information(self) -> Array:
        """On the variances, from the residuals."""
        sides = [self.projection @ part for part in self.parts]
        return np.array([[np.sum((part.T @ side) ** 2) / 2 for side in sides] for part in self.parts])

    @property
    def is_identified(self) -> bool:
        sizes = np.diag(self.information)
        if sizes.min() <= _SINGULAR * sizes.max():
            return False
        return bool(np.linalg.eigvalsh(self.information / np.sqrt(np.outer(sizes, sizes)))[0] > _SINGULAR)

    def freedom(self, contrast: Array) -> float:
        """Of one combination of the coefficients."""
        slopes = np.array([np.sum((contrast @ self.estimator @ part) ** 2) for part in self.parts])
        scales = np.sqrt(np.diag(self.information))
        doubt = (slopes / scales) @ np.linalg.solve(
            self.information / np.outer(scales, scales), slopes / scales
        )
        return max(2 * float(slopes @ self.variances) ** 2 / doubt, 1.0)


def joint_freedom(freedoms: Array) -> float:
    """For a test of several uncorrelated contrasts (Fai and Cornelius 1996)."""
    if freedoms.min() <= 2 or np.isinf(freedoms).all():
        return float(freedoms.min())
    mean = np.sum(freedoms / (freedoms - 2))
    return float(2 * mean / (mean - len(freedoms)))


def reml(rows: Array, groups: Sequence[Array], y: Array) -> Mixed:
    """By Fisher scoring, with no variance below zero. `y` has about unit size, and some residual."""
    from scipy.optimize import nnls

    model = Mixed(rows, groups, np.ones(len(groups) + 1))
    if not model.is_identified:
        raise ValueError(
            "these runs leave nothing to estimate the variance between groups, or that within them: "
            "use fewer terms, or more groups"
        )
    for step in range(_MOST_STEPS):
        scores = np.array([np.sum((y @ model.projection @ part) ** 2) / 2 for part in model.parts])
        scales = np.sqrt(np.diag(model.information))
        root = np.linalg.cholesky(
            model.information / np.outer(scales, scales) + _SINGULAR**1.5 * np.eye(len(scales))
        )
        found = nnls(root.T, np.linalg.solve(root, scores / scales))[0] / scales
        if not found[-1]:
            found[-1] = model.variances[-1] / 10
        found[-1] = max(found[-1], _LEAST_RESIDUAL * found.max())
        is_settled = np.abs(found - model.variances).max() <= _TOLERANCE * found.max()
        # Half steps end the rare cycle.
        model = Mixed(rows, groups, found if step < _MOST_STEPS // 10 else (found + model.variances) / 2)
        if is_settled:
            break
    return model
