"""The chance that a design's tests find each effect."""

from typing import Any

import numpy as np

from volsamp._base import checks
from volsamp._base.types import Array
from volsamp.analysis.estimation import Estimates, block_columns
from volsamp.analysis.variance import Mixed
from volsamp.design.blocks import Grouping
from volsamp.design.model.responses import LocalModel
from volsamp.design.study import Study

_MOST_SETTINGS = 300


def _largest_variance(columns: Array, covariance: Array) -> float:
    """Of the difference that an effect makes between two of its settings. One term spans `[−1, 1]`."""
    if columns.shape[1] == 1:
        return 4 * float(covariance[0, 0])
    settings = np.unique(columns, axis=0)[:_MOST_SETTINGS]
    products = settings @ covariance @ settings.T
    return float(np.max(np.diag(products) + np.diag(products)[:, None] - 2 * products))


def power(study: Study, z: Array, grouping: Grouping, effect: float, sigma: float, alpha: float) -> Any:
    """A noncentral F's tail, for runs that can estimate the model."""
    import pandas as pd
    from scipy import stats

    ratio = checks.number(effect, "effect") / checks.number(sigma, "sigma", 0)
    checks.fraction(alpha, "alpha")
    if isinstance(study.model, LocalModel) or len(study.prior_root):
        raise ValueError("power is computed for linear models with no prior only")
    rows = np.hstack([study.model(z), block_columns(grouping)[0]])
    if (spare := len(rows) - rows.shape[1]) < 1:
        raise ValueError("no run is left over to estimate the noise, so nothing can be tested: add runs")
    mixed = None
    if ratios := [one.variance_ratio for one in grouping.blocks if not one.fixed]:
        mixed = Mixed(rows, grouping.indicators(fixed=False), np.r_[ratios, 1.0])
        if not mixed.is_identified:
            raise ValueError("nothing is left over to estimate the variance between groups: add groups")
    covariance = np.linalg.inv(rows.T @ rows) if mixed is None else mixed.covariance
    tests = Estimates(np.zeros(rows.shape[1]), covariance, 1.0, np.zeros(0), spare, mixed)
    table = {}
    for name, own in study.model.effects.items():
        columns = list(own)
        freedom = tests.joint_freedom(columns)
        shift = ratio**2 / _largest_variance(rows[:, columns], covariance[np.ix_(columns, columns)])
        chance = (
            stats.ncf.sf(stats.f.isf(alpha, len(own), freedom), len(own), freedom, shift) if shift else alpha
        )
        table[name] = len(own), freedom, float(chance)
    return pd.DataFrame.from_dict(table, "index", columns=["df", "error_df", "power"])
