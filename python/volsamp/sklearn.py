"""Transformers for scikit-learn."""

from typing import Any, Self

import numpy as np
from sklearn import kernel_approximation
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from volsamp._base.types import Array
from volsamp.kernels import Gaussian, Kernel
from volsamp.subsets import select_columns, select_landmarks

__all__ = ["ColumnSelector", "Nystroem"]

# Not positive semi-definite, or not a function of two rows: there is no error to minimise.
_UNIFORM = ("sigmoid", "additive_chi2", "precomputed")


def _seed(random_state: Any) -> int:
    return int(check_random_state(random_state).randint(2**31))


class _OnRows(Kernel):
    """One of scikit-learn's kernels, on the numbers of some rows."""

    def __init__(self, rows: Any, metric: Any, options: dict[str, Any]) -> None:
        self.rows, self.metric, self.options = rows.astype(float), metric, options

    def _gram(self, x: Array, y: Array) -> Array:
        if not len(x) or not len(y):
            return np.zeros((len(x), len(y)))
        pair = (self.rows[numbers[:, 0].astype(int)] for numbers in (x, y))
        return np.ascontiguousarray(
            pairwise_kernels(*pair, self.metric, filter_params=True, **self.options), float
        )


class Nystroem(kernel_approximation.Nystroem):
    """scikit-learn's `Nystroem`, with landmarks from `select_landmarks` in place of uniform ones.

    It takes the same parameters, and that function's `method`. The kernels `"sigmoid"`,
    `"additive_chi2"` and `"precomputed"` keep uniform landmarks.

    Examples
    --------
    >>> X = np.random.default_rng(0).standard_normal((200, 3))
    >>> vs.sklearn.Nystroem(gamma=0.1, n_components=20, random_state=0).fit_transform(X).shape
    (200, 20)
    """

    def __init__(
        self,
        kernel: Any = "rbf",
        *,
        gamma: float | None = None,
        coef0: float | None = None,
        degree: float | None = None,
        kernel_params: dict[str, Any] | None = None,
        n_components: int = 100,
        random_state: Any = None,
        n_jobs: int | None = None,
        method: str = "best",
    ) -> None:
        super().__init__(
            kernel,
            gamma=gamma,
            coef0=coef0,
            degree=degree,
            kernel_params=kernel_params,
            n_components=n_components,
            random_state=random_state,
            n_jobs=n_jobs,
        )
        self.method = method

    def fit(self, X: Any, y: Any = None) -> Self:
        """Chooses the landmarks, and normalises their kernel matrix."""
        self._validate_params()
        rows = validate_data(self, X, accept_sparse="csr")
        if self.n_components >= rows.shape[0] or self.kernel in _UNIFORM:
            super().fit(X)
            return self
        options = self._get_kernel_params()
        gamma = 1 / rows.shape[1] if options.get("gamma") is None else options["gamma"]
        if self.kernel == "rbf" and isinstance(rows, np.ndarray) and gamma > 0:
            points, kernel = rows, Gaussian((2 * gamma) ** -0.5)
        else:
            points, kernel = np.arange(rows.shape[0]), _OnRows(rows, self.kernel, options)  # type: ignore[assignment]
        chosen = select_landmarks(
            points, self.n_components, kernel, self.method, _seed(self.random_state)
        ).indices
        super().fit(X.iloc[chosen] if hasattr(X, "iloc") else rows[chosen])
        self.component_indices_: Array = chosen[self.component_indices_]
        # The fit on the landmarks alone may have forgotten the columns' names.
        validate_data(self, X, skip_check_array=True)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.array_api_support = False
        return tags


class ColumnSelector(SelectorMixin, BaseEstimator):
    """Keeps the `k` columns that best span all the others, by `select_columns`.

    The columns are neither centred nor scaled; put a `StandardScaler` first for that. With fewer
    than `k` columns, all are kept.

    Attributes
    ----------
    indices_ : (k,) array
    error_ : float
        The squared Frobenius error of the projection on them.
    """

    def __init__(self, k: int = 10, *, method: str = "best", random_state: Any = None) -> None:
        self.k, self.method, self.random_state = k, method, random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Chooses the columns."""
        matrix = validate_data(self, X, accept_sparse="csc")
        found = select_columns(matrix, min(self.k, matrix.shape[1]), self.method, _seed(self.random_state))
        self.indices_, self.error_ = found.indices.copy(), found.error
        return self

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.indices_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
