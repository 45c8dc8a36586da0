"""How good any design is."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from volsamp._base.frozen import Result, lazy
from volsamp._base.matrices import triangular
from volsamp._base.types import Array
from volsamp.design.criteria import dependent
from volsamp.design.problem import Problem, describe
from volsamp.design.relaxation import peaks, relax
from volsamp.design.setting import Setting


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Result):
    """A design of `n` runs for `p` terms, with `M = FᵀF + Λ` and unit noise.

    Efficiencies are fractions. The D, A and G ones are the usual ones, against an orthogonal design
    of ±1 entries, which for most models does not exist; `efficiency_bound` compares with what does.
    A singular design has infinite variances and zero efficiencies.

    Attributes
    ----------
    runs : int
    terms : tuple of str
    d_value, a_value, i_value, g_value : float
        `log det M`; `tr M⁻¹`; and the mean and the largest prediction variance over the space.
    d_efficiency, a_efficiency, g_efficiency : float
        `det(M/n)^(1/p)`; `p/(n · a_value)`; and `p/(n · g_value)`.
    variances : (p,) array
        Of the coefficients; infinite for those that the design cannot estimate.
    aliases : dict
        Each term that is a combination of earlier ones, with those terms.
    is_exact : bool
        False if `i_value` comes from a sample or cubature, or `g_value` from a numerical search.
    """

    runs: int
    terms: tuple[str, ...]
    d_value: float
    a_value: float
    i_value: float
    g_value: float
    d_efficiency: float
    a_efficiency: float
    g_efficiency: float
    variances: Array
    aliases: dict[str, tuple[str, ...]]
    is_exact: bool
    _setting: Setting
    _rows: Array

    def efficiency_bound(self, criterion: str = "D") -> float:
        """A lower bound on the efficiency against the best design of as many runs in the space."""
        if self._setting.criterion(criterion).root(self._rows) is None:
            return 0.0
        problem = Problem(self._setting, criterion, self.runs)
        score = float(problem.criterion.scores(self._rows @ problem.transform)[0])
        return relax(problem, 1e-4, 2e10).certificate.efficiency(score, self.runs)

    @lazy
    def i_efficiency(self) -> float:
        """The least mean prediction variance that weights on the space allow, over `i_value`."""
        return self.efficiency_bound("I")

    def __repr__(self) -> str:
        head = f"Evaluation of {self.runs} runs for {len(self.terms)} terms"
        if self.aliases:
            numbered = {
                self.terms.index(t): [self.terms.index(o) for o in others]
                for t, others in self.aliases.items()
            }
            return f"{head}: singular\n{describe(numbered, self.terms, len(numbered)).replace('; ', chr(10))}"
        sign = "=" if self.is_exact else "≈"
        return (
            f"{head}\n"
            f"D: log det M = {self.d_value:.6g}; efficiency {self.d_efficiency:.1%}, as det(M/n)^(1/p)\n"
            f"A: tr M⁻¹ = {self.a_value:.6g}; efficiency {self.a_efficiency:.1%}, as p/(n tr M⁻¹)\n"
            f"G: largest prediction variance {sign} {self.g_value:.6g}; "
            f"efficiency {self.g_efficiency:.1%}, as p/(n largest)\n"
            f"I: mean prediction variance {sign} {self.i_value:.6g}; "
            f"efficiency {self.i_efficiency:.1%}, against the best weights"
        )


def _largest_variance(setting: Setting, rows: Array) -> tuple[float, bool]:
    problem = Problem(setting, "D", len(rows))
    inverse = problem.criterion.scores(rows @ problem.transform)[1]
    variances = np.concatenate(
        [
            np.sum(part @ inverse * part, axis=1)
            for part in np.array_split(problem.features, len(problem.features) // 8192 + 1)
        ]
    )
    if problem.complete:
        return float(variances.max()), True
    starts = problem.points[np.r_[np.argsort(-variances)[:60], : len(variances) : len(variances) // 60 + 1]]
    return float(peaks(problem, inverse, starts)[1].max()), False


def evaluate(setting: Setting, z: Array) -> Evaluation:
    rows, terms, (n, p) = setting.model(z), setting.model.terms, (len(z), setting.size)
    stacked = np.vstack([setting.prior_root, rows])
    root = triangular(stacked)
    aliases, variances = dependent(root), np.full(p, np.inf)
    kept = np.setdiff1d(np.arange(p), list(aliases))
    with np.errstate(over="ignore", divide="ignore"):
        variances[kept] = np.sum(np.linalg.inv(triangular(root[:, kept])) ** 2, axis=1)
        variances[[k for others in aliases.values() for k in others]] = np.inf
        d, a, i = (
            (-np.inf, np.inf, np.inf) if aliases else (setting.criterion(name).value(rows) for name in "DAI")
        )
        g, complete = (np.inf, True) if aliases else _largest_variance(setting, rows)
        efficiencies = float(np.exp(d / p) / n), float(np.divide(p, n * a)), float(np.divide(p, n * g))
    named = {terms[j]: tuple(terms[k] for k in others) for j, others in aliases.items()}
    exact = complete and (bool(aliases) or setting.moments_are_exact)
    return Evaluation(n, terms, d, a, i, g, *efficiencies, variances, named, exact, setting, rows)


def evaluate_design(points: Any, model: Any, space: Any = None, prior: Any = None) -> Evaluation:
    """Scores any design: its criteria, efficiencies, coefficient variances and aliased terms.

    `model`, `space` and `prior` are as in `optimal_design`. With no space, the design's own runs
    stand for it, and its own ranges set the coding.

    Examples
    --------
    >>> vs.evaluate_design([[-1, -1], [-1, 1], [1, -1], [1, 1]], "interactions").d_efficiency
    1.0
    """
    setting = Setting(points, model, prior, "points") if space is None else Setting(space, model, prior)
    if not len(z := setting.encode(points, "points")):
        raise ValueError("points must hold at least one run")
    return evaluate(setting, z)
