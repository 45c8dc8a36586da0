"""An exact design."""

import html
from dataclasses import dataclass
from typing import Any

import numpy as np

from volsamp._base.frozen import Result
from volsamp._base.types import Array
from volsamp.design.candidates import Candidates
from volsamp.design.evaluate import Evaluation, evaluate
from volsamp.design.fit import Fit, fit
from volsamp.design.setting import Setting


@dataclass(frozen=True, eq=False, repr=False)
class Design(Result):
    """Runs to make.

    Attributes
    ----------
    points : DataFrame, or an array if the candidates were one
        In the user's units: the fixed runs as given, then the new ones in random order.
    indices : (n,) array or None
        The rows of the candidates, if there are any; −1 for a fixed run that is not among them.
    criterion : str
    value : float
        For D, `log det(FᵀF + Λ)`, and higher is better. For A and I the trace, and lower is better.
    efficiency_bound : float
        A lower bound on the efficiency against the best possible design of this size.
    bound_is_proven : bool
        False if the bound rests on a numerical search of the space for the criterion's steepest slope.
    value_is_exact : bool
        False if the I criterion's average over the space comes from a sample or from cubature.
    method : str
    """

    points: Any
    indices: Array | None
    criterion: str
    value: float
    efficiency_bound: float
    bound_is_proven: bool
    value_is_exact: bool
    method: str
    _setting: Setting
    _coded: Array

    def __len__(self) -> int:
        return len(self._coded)

    @property
    def terms(self) -> tuple[str, ...]:
        """The names of the model's columns."""
        return self._setting.model.terms

    @property
    def model_matrix(self) -> Array:
        """`F`, with one row a run."""
        return self._setting.model(self._coded)

    def evaluate(self) -> Evaluation:
        """The design under every criterion."""
        return evaluate(self._setting, self._coded)

    def fit(self, y: Any, sigma: float | None = None) -> Fit:
        """The coefficients, from one response for each run in the order of `points`.

        `sigma` is the noise's standard deviation; by default it is estimated from the residuals.
        """
        return fit(self._setting, self._coded, y, sigma)

    def summary(self) -> str:
        """The design's size and quality, in words."""
        percent = np.floor(self.efficiency_bound * 1000 + 1e-6) / 10
        kind = "log det" if self.criterion == "D" else "trace"
        return (
            f"{self.criterion}-criterion design: {len(self)} runs, {len(self.terms)} terms, "
            f"by {self.method}\n"
            f"{kind} {'=' if self.value_is_exact else '≈'} {self.value:.6g}; efficiency at least "
            f"{percent:g}%{'' if self.bound_is_proven else ' (numerical bound)'}"
        )

    def __repr__(self) -> str:
        return f"{self.summary()}\n{self.points}"

    def _repr_html_(self) -> str:
        return page(self.summary(), self.points)


def page(summary: str, points: Any) -> str:
    """A summary and a table for a notebook, with all text escaped."""
    import pandas as pd

    return (
        f"<p>{html.escape(summary).replace(chr(10), '<br>')}</p>{pd.DataFrame(points).to_html(max_rows=100)}"
    )


def table(setting: Setting, z: Array) -> Any:
    """Runs in the user's units, from coded ones or from a column of candidates' row numbers."""
    if not isinstance(domain := setting.domain, Candidates):
        return setting.coding.decode(z)
    return domain.rows.iloc[z[:, 0]].reset_index(drop=True) if domain.named else domain.rows[z[:, 0]]
