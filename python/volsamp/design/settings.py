import numpy as np


def settable(problem, runs):
    points, coding, z = problem.domain.table(runs), problem.domain.coding, runs.coded
    if not len(problem.domain.movable):
        return points
    short = points.copy()
    for j in coding.continuous:
        factor = coding.factors[j]
        digits = int(np.clip(6 - np.floor(np.log10(factor.half_range)), -300, 300))
        short[coding.names[j]] = [
            x if abs(c) == 1 else min(max(round(x, digits), factor.low), factor.high)
            for x, c in zip(points[coding.names[j]].tolist(), z[:, j], strict=True)
        ]
    kept = problem.domain.feasible.allows({name: short[name].to_numpy() for name in coding.names}, len(z))
    return points.mask(np.tile(kept[:, None], len(coding)), short)
