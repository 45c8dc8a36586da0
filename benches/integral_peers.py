"""Other libraries' integrals of a model, from as many evaluations."""

import warnings

import numpy as np
from models import Model, from_standard
from scipy.stats import qmc


def sobol(model: Model, n: int, seed: int) -> float:
    with warnings.catch_warnings(action="ignore"):
        return float(model.f(model.from_unit(qmc.Sobol(model.dim, rng=seed).random(n))).mean())


def sparse_grid(model: Model, level: int) -> tuple[int, float]:
    """chaospy's Smolyak grid on Gauss rules: its number of different nodes, and its value."""
    import chaospy

    axes = [chaospy.Uniform(-1, 1) if law.dist.name == "uniform" else chaospy.Normal() for law in model.laws]
    nodes, weights = chaospy.generate_quadrature(level, chaospy.J(*axes), rule="gaussian", sparse=True)
    X = np.column_stack([from_standard(law, z) for law, z in zip(model.laws, nodes, strict=True)])
    return len(np.unique(nodes.round(10), axis=1).T), float(weights @ model.f(X))
