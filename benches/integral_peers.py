"""Other libraries' integrals of a model, from as many evaluations."""

import warnings

import numpy as np
from models import Model, from_standard
from scipy.stats import qmc

_EDGE = 1e-15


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


def bayesian(model: Model, n: int, seed: int, rule: str) -> float:
    """QMCPy's Bayesian "lattice" or "net" rule, held at `n` nodes."""
    import qmcpy

    is_lattice = rule == "lattice"
    points = (qmcpy.Lattice if is_lattice else qmcpy.DigitalNetB2)(model.dim, seed=seed)

    def on_cube(u: np.ndarray) -> np.ndarray:
        inside = u.reshape(-1, model.dim).clip(_EDGE, 1 - _EDGE)
        return model.f(model.from_unit(inside)).reshape(u.shape[:-1])

    method = qmcpy.CubQMCBayesLatticeG if is_lattice else qmcpy.CubQMCBayesNetG
    with warnings.catch_warnings(action="ignore"):
        integrand = qmcpy.CustomFun(qmcpy.Uniform(points), on_cube)
        return float(np.ravel(method(integrand, abs_tol=1e-300, n_init=n, n_limit=n).integrate()[0])[0])


def salib_indices(model: Model, base: int, seed: int) -> np.ndarray:
    """SALib's first-order and total indices, from `base (d + 2)` evaluations."""
    from SALib.analyze import sobol as analysis
    from SALib.sample import sobol as sampling

    names = [f"x{j}" for j in range(model.dim)]
    problem = {"num_vars": model.dim, "names": names, "bounds": [[0, 1]] * model.dim}
    with warnings.catch_warnings(action="ignore"):
        units = sampling.sample(problem, base, calc_second_order=False, seed=seed)
        found = analysis.analyze(problem, model.f(model.from_unit(units)), False, num_resamples=2)
    return np.array([found["S1"], found["ST"]])
