"""One integral."""

import numpy as np
import volsamp as vs

result = vs.integrate(lambda X: np.exp(X.sum(axis=1)), vs.Uniform([0, 0], [1, 1]), 100, rng=0)
print(result, "exact:", (np.e - 1) ** 2)
