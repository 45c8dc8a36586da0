"""A model fitted to an experiment's responses."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from volsamp._base import checks, tables
from volsamp._base.blas import one_blas_thread
from volsamp._base.frozen import Result
from volsamp._base.types import Array
from volsamp.analysis import estimation
from volsamp.analysis.estimation import Estimates
from volsamp.analysis.optimum import Optimum, highest
from volsamp.analysis.spanned import spanned_study
from volsamp.design.blocks import Blocks, Grouping, without_groups
from volsamp.design.model import is_formula, variables_in
from volsamp.design.model.base import INTERCEPT
from volsamp.design.model.responses import GLMModel, LocalModel, NonlinearModel, linear_part
from volsamp.design.study import Study, domain_of

_LEVEL = 0.95
# Runs with a leverage this near one cannot be predicted from the others.
_FULL_LEVERAGE = 1 - 1e-9
_TRIAL_RUNS = 64


@dataclass(frozen=True, eq=False)
class _Data:
    """The runs that have a response, and the effects to fit. `is_known` marks those runs among all."""

    study: Study
    z: Array
    y: Array
    grouping: Grouping
    sigma: float | None
    is_known: Array
    effects: tuple[str, ...]

    @property
    def columns(self) -> list[int]:
        return sorted(column for name in self.effects for column in self.study.model.effects[name])

    def rows(self, z: Array) -> Array:
        model = self.study.model
        rows = model.linear_rows(z) if isinstance(model, GLMModel) else model(z)
        return rows if len(self.columns) == len(model) else rows[:, self.columns]

    def fitted(self) -> "Fit":
        model = self.study.model
        terms = [model.terms[column] for column in self.columns]
        prior_root = self.study.prior_root[:, self.columns]
        is_random = any(not one.fixed for one in self.grouping.blocks)
        if isinstance(model, LocalModel) and (self.grouping.blocks or len(prior_root)):
            raise ValueError(
                "a GLM or a nonlinear model is fitted with no blocks and no prior: make the block a factor"
            )
        if is_random and (len(prior_root) or self.sigma is not None):
            raise ValueError("random groups are fitted by REML, which takes no prior and no sigma")
        levels, blocks = estimation.block_columns(self.grouping)
        if isinstance(model, NonlinearModel):
            found = estimation.nonlinear(model, self.z, self.y, self.sigma)
        elif isinstance(model, GLMModel):
            found = estimation.generalised(model.glm, self.rows(self.z), self.y, terms)
        else:
            rows = np.hstack([self.rows(self.z), levels]) if blocks else self.rows(self.z)
            names = terms + [name for name, own in blocks.items() for _ in own]
            prior_root = np.pad(prior_root, ((0, 0), (0, levels.shape[1])))
            found = estimation.least_squares(rows, self.y, prior_root, self.sigma, names)
            if is_random:
                found = estimation.with_random_groups(rows, self.y, self.grouping, found)
        size = len(terms)
        covariance = None if found.covariance is None else found.covariance[:size, :size]
        missing = (
            [f"{count} run(s) have no response, and are left out."]
            if (count := np.sum(~self.is_known))
            else []
        )
        return Fit(
            tuple(terms), found.mean[:size], covariance, found.sigma, (*missing, *found.notes), self, found
        )


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Result):
    """Estimates and tests of `β` in `y = Fβ + noise`, or in a GLM or a nonlinear model.

    With a prior `N(0, σ²Λ⁻¹)` it is the posterior. The coefficients are those of the model's own
    columns, so a polynomial's are in coded units. Where nothing can be tested, the tables have no
    columns for tests, and `notes` says why.

    Attributes
    ----------
    terms : tuple of str
    mean : (p,) array
    covariance : (p, p) array or None
        None if `sigma` is.
    sigma : float or None
        The noise within groups, as given or estimated. None if no run is left over to estimate it.
    notes : tuple of str
    """

    terms: tuple[str, ...]
    mean: Array
    covariance: Array | None
    sigma: float | None
    notes: tuple[str, ...]
    _data: _Data
    _found: Estimates

    def _spread(self, rows: Array, extra: float = 0.0) -> tuple[Array, Array]:
        """The standard error and the degrees of freedom of each combination of the coefficients."""
        padded = np.pad(rows, ((0, 0), (0, len(self._found.mean) - len(self.mean))))
        variances = np.einsum("ij,ij->i", rows @ self.covariance, rows) + extra
        return np.sqrt(variances), np.array([self._found.freedom_of(row) for row in padded], float)

    @property
    def coefficients(self) -> Any:
        """A DataFrame with a row for each term, and the ends of 95% intervals."""
        import pandas as pd
        from scipy import stats

        table = pd.DataFrame({"estimate": self.mean}, list(self.terms))
        if not self._found.can_test:
            return table
        errors, freedoms = self._spread(np.eye(len(self.mean)))
        half = errors * stats.t.isf((1 - _LEVEL) / 2, freedoms)
        chances = 2 * stats.t.sf(np.abs(self.mean) / errors, freedoms)
        return table.assign(
            std_error=errors, df=freedoms, p_value=chances, low=self.mean - half, high=self.mean + half
        )

    @property
    def anova(self) -> Any:
        """A DataFrame of Wald tests of each effect given all the others, and of the lack of fit."""
        import pandas as pd
        from scipy import stats

        data, found = self._data, self._found
        effects = {
            name: [data.columns.index(k) for k in data.study.model.effects[name]] for name in data.effects
        }
        effects.pop(INTERCEPT, None)
        effects |= {
            name: [len(self.mean) + k for k in own]
            for name, own in estimation.block_columns(data.grouping)[1].items()
        }
        if found.covariance is None or not found.can_test:
            return pd.DataFrame({"df": {name: len(own) for name, own in effects.items()}})
        tests: dict[str, tuple[int, float, Any]] = {}
        for name, own in effects.items():
            squares = found.mean[own] @ np.linalg.solve(found.covariance[np.ix_(own, own)], found.mean[own])
            tests[name] = len(own), found.joint_freedom(own), squares / len(own)
        settings = np.column_stack([data.z, *data.grouping.codes])
        if not len(data.study.prior_root) and (lack := estimation.lack_of_fit(settings, found)) is not None:
            tests["lack of fit"] = lack
        table = pd.DataFrame.from_dict(tests, "index", columns=["df", "error_df", "F"])
        chances = [
            stats.chi2.sf(f * k, k) if np.isinf(m) else stats.f.sf(f, k, m) for k, m, f in tests.values()
        ]
        return table.assign(p_value=chances)

    @property
    def residuals(self) -> Array:
        """Each response less its fit, with any random groups' effects left in; NaN where it is missing."""
        residuals = np.full(len(self._data.is_known), np.nan)
        residuals[self._data.is_known] = self._found.residuals
        return residuals

    @property
    def fitted(self) -> Array:
        """Each response less its residual."""
        responses = np.full(len(self._data.is_known), np.nan)
        responses[self._data.is_known] = self._data.y
        return responses - self.residuals

    @property
    def study(self) -> Study:
        return self._data.study

    def _explained(self, residuals: Array, inflation: float = 1.0) -> float | None:
        y = self._data.y
        if not np.ptp(y):
            return None
        return 1 - inflation * float(np.hypot.reduce(residuals) / np.hypot.reduce(y - y.mean())) ** 2

    @property
    def r_squared(self) -> float | None:
        """The share of the responses' variance that the fit explains; None if they are constant."""
        return self._explained(self._found.residuals)

    @property
    def adjusted_r_squared(self) -> float | None:
        """None if no run is left over."""
        runs = len(self._data.y)
        spare = runs - len(self._found.mean)
        return self._explained(self._found.residuals, (runs - 1) / spare) if spare > 0 else None

    @property
    def predicted_r_squared(self) -> float | None:
        """With each run predicted from the others. None where one cannot be, and for REML and GLMs."""
        leverages = self._found.leverages
        if leverages is None or leverages.max() > _FULL_LEVERAGE:
            return None
        return self._explained(self._found.residuals / (1 - leverages))

    @property
    def variance_components(self) -> dict[str, float]:
        """By the name of each kind of random group, and `"residual"`."""
        return dict(self._found.components)

    def _linearised(self, z: Array) -> tuple[Array, Array]:
        """The mean response, or a GLM's linear predictor; and its gradient in the coefficients."""
        model = self._data.study.model
        if isinstance(model, NonlinearModel):
            return model.mean_function(z)(self.mean), model.at(z, self.mean[None])[0]
        rows = self._data.rows(z)
        return rows @ self.mean, rows

    def _response(self, linear: Array) -> Array:
        model = self._data.study.model
        return estimation.family_of(model.glm).link.inverse(linear) if isinstance(model, GLMModel) else linear

    def predict(self, points: Any) -> Array:
        """The mean response at runs given in the user's units, in an average block."""
        return self._response(self._linearised(self._data.study.domain.encode(points, "points"))[0])

    def interval(self, points: Any, kind: str = "mean", level: float = _LEVEL) -> tuple[Array, Array]:
        """The lower and upper ends for the `"mean"` response, or for one new `"run"` in a new group."""
        from scipy import stats

        is_run = checks.option(kind, "kind", ("mean", "run")) == "run"
        checks.fraction(level, "level")
        if self.covariance is None:
            raise ValueError("no run is left over to estimate the noise: pass sigma, or use fewer terms")
        if is_run and isinstance(self._data.study.model, GLMModel):
            raise ValueError("a GLM has intervals for the mean only")
        centres, rows = self._linearised(self._data.study.domain.encode(points, "points"))
        errors, freedoms = self._spread(rows, is_run * sum(self._found.components.values()))
        half = errors * stats.t.isf((1 - level) / 2, freedoms)
        low, high = np.sort([self._response(centres - half), self._response(centres + half)], axis=0)
        return low, high

    def _factors_of(self) -> dict[str, set[int]]:
        """The factors that move each effect."""
        study = self._data.study
        whole = replace(self._data, effects=tuple(study.model.effects))
        rng = np.random.default_rng(0)
        z = self._data.z[rng.integers(len(self._data.z), size=_TRIAL_RUNS)]
        rows = whole.rows(z)
        moves = [whole.rows(np.where(own, rng.permutation(z), z)) != rows for own in np.eye(z.shape[1])]
        return {
            name: {j for j, moved in enumerate(moves) if moved[:, own].any()}
            for name, own in study.model.effects.items()
        }

    def reduce(self, alpha: float = 0.05) -> "Fit":
        """Drops the weakest effect while its p-value is above `alpha` and no remaining effect contains it.

        The p-values that remain are too small, since the data chose the terms.
        """
        if not self._found.can_test or isinstance(self._data.study.model, NonlinearModel):
            raise ValueError("reducing needs tests of separate effects, and this fit has none")
        checks.fraction(alpha, "alpha")
        factors = self._factors_of()
        blend = set(self._data.study.coding.mixture)
        fit = self
        while len(effects := fit._data.effects) > 1:
            free = [
                name
                for place, name in enumerate(effects)
                if factors[name]
                and not (len(factors[name]) == 1 and factors[name] <= blend)
                and not any(factors[name] < factors[other] for other in effects)
                and not any(factors[name] == factors[other] for other in effects[place + 1 :])
            ]
            chances = fit.anova["p_value"][free]
            if not free or chances.max() <= alpha:
                break
            fit = replace(
                fit._data, effects=tuple(name for name in effects if name != chances.idxmax())
            ).fitted()
        return fit

    def optimum(self, goal: str | float = "max") -> Optimum:
        """The feasible settings with the `"max"` or `"min"` mean response, or the nearest to a target."""
        import pandas as pd

        sign = (
            {"max": 1, "min": -1}[checks.option(goal, "goal", ("max", "min"))] if isinstance(goal, str) else 0
        )
        target = 0.0 if sign else checks.number(goal, "goal")
        domain = self._data.study.domain

        def height(z: Array) -> Array:
            response = self._response(self._linearised(z)[0])
            return sign * response if sign else -np.abs(response - target)

        point = domain.table(highest(domain, height))
        interval = None
        if self.covariance is not None:
            low, high = self.interval(
                point, "mean" if isinstance(self._data.study.model, GLMModel) else "run"
            )
            interval = float(low[0]), float(high[0])
        return Optimum(pd.DataFrame(point).iloc[0].rename(None), float(self.predict(point)[0]), interval)

    def summary(self) -> str:
        """The fit's size and quality, in words."""
        figures = {"sigma": self.sigma, "R²": self.r_squared, "adjusted": self.adjusted_r_squared}
        shown = ", ".join(f"{name} = {value:.4g}" for name, value in figures.items() if value is not None)
        groups = "".join(f", in the groups {one.name!r}" for one in self._data.grouping.blocks)
        return "\n".join(
            [f"Fit of {len(self.terms)} terms to {len(self._data.y)} runs{groups}: {shown}", *self.notes]
        )

    def __repr__(self) -> str:
        return f"{self.summary()}\n{self.coefficients.to_string(float_format='{:.5g}'.format)}"


@one_blas_thread()
def fit_coded(study: Study, z: Array, y: Any, sigma: float | None, grouping: Grouping) -> Any:
    """For coded runs, and responses in their order. A table of responses gives a dict of fits."""
    if tables.is_table(y) and (table := tables.as_table(y, "y")).shape[1] > 1:
        return {name: fit_coded(study, z, table[name].to_numpy(), sigma, grouping) for name in table.columns}
    responses = checks.returned(y, "y", len(z), flat=True, allow_nan=True)
    if np.isinf(responses).any():
        raise ValueError(f"y is infinite in row {np.isinf(responses).argmax()}")
    if not (is_known := ~np.isnan(responses)).any():
        raise ValueError("y holds no response: all are missing")
    if not is_known.all():
        z, responses, grouping = z[is_known], responses[is_known], grouping.subset(np.flatnonzero(is_known))
    sigma = None if sigma is None else checks.number(sigma, "sigma", 0)
    return _Data(study, z, responses.copy(), grouping, sigma, is_known, tuple(study.model.effects)).fitted()


def _is_factor(name: str, model: Any, space: Any) -> bool:
    if space is not None:
        return name in domain_of(space, model).coding.names
    return is_formula(linear_part(model)) and name in variables_in(linear_part(model))


def fit(
    points: Any,
    y: Any,
    model: Any,
    space: Any = None,
    *,
    blocks: Any = None,
    prior: Any = None,
    sigma: float | None = None,
) -> Any:
    """Fits a model to the responses of any runs, and returns a `Fit`.

    Parameters
    ----------
    points : DataFrame or array
    y : array, Series, DataFrame, or the name of a column of `points`
        NaN marks a missing response. Several columns give a dict of fits.
    model, space, prior
        As in `evaluate_design`. With no space, a named model takes every column as a factor.
    blocks : Blocks or list of Blocks, optional
        Random ones are fitted by REML, whatever their `variance_ratio`. By default a column `block` that
        is no factor of the space or the formula holds random groups; `[]` turns that off.
    sigma : float, optional
        The noise's standard deviation, if it is known.

    Examples
    --------
    >>> fit = vs.fit({"x": [0, 1, 2, 3, 4]}, [0.1, 2.9, 4.1, 3.1, -0.1], "quadratic")
    >>> round(float(fit.optimum("max").point["x"]), 1)
    2.0
    """
    if isinstance(y, str):
        table = tables.as_table(points, "points") if tables.is_table(points) else None
        if table is None or y not in table.columns:
            raise ValueError(f"points has no column {y!r} to take as the response")
        points, y = table.drop(columns=y), table[y]
    if (
        blocks is None
        and Blocks().column_in(points) is not None
        and not _is_factor(Blocks().name, model, space)
    ):
        blocks = Blocks()
    if space is None:
        study, z = spanned_study(without_groups(points, blocks), model, prior)
    else:
        study = Study.of(domain_of(space, model), model, prior)
        z = study.encode(points, "points")
    return fit_coded(
        study, z, tables.aligned(y, "y", points), sigma, Grouping.of_runs(blocks, points, len(z))
    )
