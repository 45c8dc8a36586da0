"""Exact variances, expected errors and bounds, to hold results against."""

from volsamp.theory.designs import (
    log_inverse_determinant_bound,
    log_mean_inverse_determinant,
    mean_covariance,
    mean_efficiency_bound,
)
from volsamp.theory.kernels import (
    eigenvalues,
    lower_bound,
    mercer_dpp_bound,
    volume_sampling_bound,
    volume_sampling_error,
)
from volsamp.theory.monte_carlo import bardenet_hardy_clt_constant, bardenet_hardy_variance
from volsamp.theory.subsets import column_volume_error, landmark_volume_error

__all__ = [
    "bardenet_hardy_clt_constant",
    "bardenet_hardy_variance",
    "column_volume_error",
    "eigenvalues",
    "landmark_volume_error",
    "log_inverse_determinant_bound",
    "log_mean_inverse_determinant",
    "lower_bound",
    "mean_covariance",
    "mean_efficiency_bound",
    "mercer_dpp_bound",
    "volume_sampling_bound",
    "volume_sampling_error",
]
