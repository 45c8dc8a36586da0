"""Column subsets and landmarks, beside SciPy's pivoted QR and scikit-learn's Nystroem.

An optional argument names a CSV file of the 62 × 2000 Colon gene expression matrix.
"""

import sys

import numpy as np
import volsamp as vs
from scipy import linalg
from scipy.spatial.distance import pdist
from sklearn.datasets import load_digits
from sklearn.kernel_approximation import Nystroem
from timing import best_time, header, row, seconds


def columns(name: str, matrix: np.ndarray, k: int) -> None:
    optimum = np.sum(linalg.svdvals(matrix)[k:] ** 2)
    pivoted = np.sum(linalg.qr(matrix, mode="r", pivoting=True)[0][k:] ** 2)
    ours = best_time(lambda: vs.select_columns(matrix, k, rng=0))
    theirs = best_time(lambda: linalg.qr(matrix, mode="r", pivoting=True))
    error = vs.select_columns(matrix, k, rng=0).error
    row(
        f"{name}, k = {k}",
        f"{error / optimum:.4f}",
        seconds(ours),
        f"{pivoted / optimum:.4f}",
        seconds(theirs),
    )


def landmarks(name: str, points: np.ndarray, lengthscale: float, k: int, method: str, unit: float) -> None:
    kernel = vs.kernels.Gaussian(lengthscale)
    uniform = Nystroem(gamma=0.5 / lengthscale**2, n_components=k, random_state=0)
    left = len(points) - np.sum(uniform.fit_transform(points) ** 2)
    ours = best_time(lambda: vs.select_landmarks(points, k, kernel, method, rng=0), 3)
    theirs = best_time(lambda: uniform.fit_transform(points), 3)
    error = vs.select_landmarks(points, k, kernel, method, rng=0).error
    row(
        f"{name}, k = {k}, `{method}`",
        f"{error / unit:.3g}",
        seconds(ours),
        f"{left / unit:.3g}",
        seconds(theirs),
    )


def main() -> None:
    rng = np.random.default_rng(0)
    header("Columns: error over the rank-k optimum", "volsamp", "Time", "Pivoted QR", "Time")
    for path in sys.argv[1:]:
        for k in 10, 20:
            columns("Colon", np.loadtxt(path, delimiter=","), k)
    columns("2000 × 5000, Gaussian noise", rng.standard_normal((2000, 5000)), 50)
    decaying = rng.standard_normal((2000, 2000)) / np.arange(1, 2001) @ rng.standard_normal((2000, 5000))
    columns("2000 × 5000, singular values near 1/i", decaying, 50)

    header("Landmarks", "volsamp", "Time", "`Nystroem`", "Time")
    digits = load_digits().data
    lengthscale = np.sqrt(np.median(pdist(digits, "sqeuclidean")) / 2)
    optimum = np.linalg.eigvalsh(vs.kernels.Gaussian(lengthscale)(digits))[:-50].sum()
    landmarks("Digits: error over the optimum", digits, lengthscale, 50, "best", optimum)
    cloud = rng.standard_normal((100_000, 10))
    for method in "rpcholesky", "best":
        landmarks(
            "100,000 normal points in 10-D: error over the trace", cloud, np.sqrt(10), 500, method, len(cloud)
        )


if __name__ == "__main__":
    main()
