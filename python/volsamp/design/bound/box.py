"""A bound that needs no relaxation: no column can exceed its own largest value.

For the determinant this is Hadamard's inequality. It is attained by orthogonal two-level designs.
"""

import numpy as np

from volsamp.design.bound.certificate import Certificate
from volsamp.design.problem import Problem


def box_certificate(problem: Problem) -> Certificate | None:
    """For a polynomial model, whose monomials are largest at the ends of the factors' ranges."""
    if (products := problem.study.model.products) is None:
        return None
    largest = np.ones(problem.size)
    for share in products.shares:
        ends = np.arange(len(share.table)) if share.categorical else np.array([-1.0, 1.0])
        largest[share.columns] *= np.abs(share(ends)).max(axis=1, initial=0)
    mapped = largest[:, None] * problem.whitening
    score, gradient = problem.criterion.scores_and_gradients(np.sqrt(problem.n) * mapped)
    peak = np.abs(mapped @ gradient @ mapped.T).sum()
    return Certificate.at(problem.criterion, score, gradient, peak, is_proven=True)
