"""One integral and one design."""

import numpy as np
import volsamp as vs

result = vs.integrate(lambda X: np.exp(X.sum(axis=1)), vs.Uniform([0, 0, 0], [1, 1, 1]), 128, rng=0)
print(f"The mean of exp(x + y + z) on the unit cube is {(np.e - 1) ** 3:.10f}.\n{result}\n")

factors = {
    "temp": vs.Continuous(20, 80),
    "passes": vs.Discrete([1, 2, 4]),
    "catalyst": vs.Categorical(["A", "B"]),
}
print(vs.optimal_design(vs.Space(factors, ["temp + 10*passes <= 100"]), "quadratic", 12, rng=0))
