"""Exact variances, expected errors and bounds, to hold results against."""

from volsamp.theory.monte_carlo import bardenet_hardy_clt_constant, bardenet_hardy_variance

__all__ = ["bardenet_hardy_clt_constant", "bardenet_hardy_variance"]
