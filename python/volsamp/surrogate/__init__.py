"""Gaussian process surrogates, which quadrature and interpolation share."""
