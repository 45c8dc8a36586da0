"""Every public function at three sizes, beside a peer or plain NumPy, with peak memory (Linux only)."""

import contextlib
import io
import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import plain
import volsamp as vs
from design_problems import exponents, monomials
from scipy import linalg, sparse, stats
from timing import best_time, header, row, seconds
from volsamp.kernels import Gaussian, Matern, ProductMatern, Sobolev

# A name, the peer's name, three sizes, and a function from a size to our call and the peer's.
Entry = tuple[str, str, tuple[int, int, int], Callable[[int], tuple[Callable[[], Any], Callable[[], Any]]]]

CUBE, KERNEL = vs.Uniform([0] * 3, 1), Gaussian(0.15)


def cloud(n: int, dim: int = 3) -> np.ndarray:
    return np.random.default_rng(n).beta(2, 3, (n, dim))


def waves(n: int) -> Callable[[np.ndarray], np.ndarray]:
    return lambda X: np.cos(np.pi * X[:, :1] * np.arange(n))


def pair(make: Callable[[int], Any], ours: Callable[..., Any], theirs: Callable[..., Any]) -> Any:
    """Both calls on the same input, which is made outside the timing."""

    def calls(size: int) -> tuple[Callable[[], Any], Callable[[], Any]]:
        data = make(size)
        return lambda: ours(data), lambda: theirs(data)

    return calls


def processes() -> Iterator[Entry]:
    from dppy.finite_dpps import FiniteDPP
    from dppy.multivariate_jacobi_ope import MultivariateJacobiOPE
    from sklearn.gaussian_process import kernels

    def ope(n: int) -> Any:
        return MultivariateJacobiOPE(n, np.full((3, 2), 0.3)).sample()

    def chain(n: int) -> Any:
        return plain.swap_chain(rough, 3, n, vs.processes.chain.default_steps(n))

    def rough(X: np.ndarray, Y: np.ndarray) -> np.ndarray:
        return plain.gaussian(X, Y, 0.1)

    def leading(n: int) -> Any:
        return plain.leading(rough(*[cloud(4 * n + 500)] * 2), n)

    def exact(k: int | None, *kind: Any, **kernel: Any) -> Any:
        dpp = FiniteDPP(*kind, **kernel)
        return dpp.sample_exact() if k is None else dpp.sample_exact_k_dpp(k)

    sizes, DPP = (5, 60, 600), vs.FiniteDPP
    yield (
        "`Normal.sample`",
        "SciPy",
        (10, 10**5, 10**6),
        pair(int, vs.Normal([0] * 3, 1).sample, lambda n: stats.norm.rvs(size=(n, 3))),
    )
    for ours, theirs in (
        (KERNEL, kernels.RBF(0.15)),
        (Matern(2.5, 0.3), kernels.Matern(0.3, nu=2.5)),
        (Matern(1.2, 0.3), kernels.Matern(0.3, nu=1.2)),
    ):
        yield (
            f"`{ours!r}(X, Y)`",
            "scikit-learn",
            (10, 200, 2000),
            pair(cloud, lambda X, k=ours: k(X, X), lambda X, k=theirs: k(X, X)),
        )
    yield "`OPE`", "DPPy", sizes, pair(int, lambda n: vs.OPE(vs.Jacobi([0.3] * 3, 0.3), n).sample(), ope)
    yield "`DirichletDPP`", "DPPy's OPE", sizes, pair(int, lambda n: vs.DirichletDPP(CUBE, n).sample(), ope)
    yield (
        "`ProjectionDPP`",
        "NumPy, on a sample",
        (3, 20, 200),
        pair(
            int,
            lambda n: vs.ProjectionDPP(waves(n), vs.Uniform(0, 1)).sample(),
            lambda n: plain.on_sample(waves(n), 1, n),
        ),
    )
    yield (
        "`ProportionalVolumeSampling`",
        "NumPy, on a sample",
        (3, 20, 200),
        pair(
            int,
            lambda n: vs.ProportionalVolumeSampling(waves(n), vs.Uniform(0, 1), 2 * n).sample(),
            lambda n: plain.on_sample(waves(n), 1, n),
        ),
    )
    for name, kernel in ("built-in", Gaussian(0.1)), ("function", rough):
        yield (
            f"`MercerDPP`, {name}",
            "NumPy, on a sample",
            (5, 30, 300),
            pair(int, lambda n, k=kernel: vs.MercerDPP(k, CUBE, n).sample(), leading),
        )
        yield (
            f"`VolumeSampling`, {name}",
            "NumPy chain",
            (5, 30, 300),
            pair(int, lambda n, k=kernel: vs.VolumeSampling(k, CUBE, n).sample(), chain),
        )
    gram, sizes = (lambda n: rough(cloud(n), cloud(n))), (10, 200, 2000)
    yield (
        "`from_likelihood`, first draw",
        "DPPy",
        sizes,
        pair(gram, lambda L: DPP.from_likelihood(L).sample(), lambda L: exact(None, "likelihood", L=L)),
    )
    yield (
        "`from_marginal`, first draw",
        "DPPy",
        sizes,
        pair(
            lambda n: np.linalg.solve(gram(n) + np.eye(n), gram(n)),
            lambda K: DPP.from_marginal(K).sample(),
            lambda K: exact(None, "correlation", K=K),
        ),
    )
    yield (
        "`from_features`, k = 8",
        "DPPy",
        (20, 10**4, 10**5),
        pair(
            lambda n: cloud(n, 15),
            lambda F: DPP.from_features(F, 8).sample(),
            lambda F: exact(8, "likelihood", L_gram_factor=F.T),
        ),
    )
    yield (
        "`from_projection`",
        "NumPy",
        (20, 10**4, 10**5),
        pair(
            lambda n: np.linalg.qr(cloud(n, 15))[0],
            lambda U: DPP.from_projection(U).sample(),
            plain.projection_draw,
        ),
    )
    yield (
        "`from_points`, k = 5",
        "DPPy",
        sizes,
        pair(
            cloud,
            lambda X: DPP.from_points(X, KERNEL, 5).sample(),
            lambda X: exact(5, "likelihood", L=plain.gaussian(X, X)),
        ),
    )


def quadrature() -> Iterator[Entry]:
    from dppy.multivariate_jacobi_ope import MultivariateJacobiOPE

    def f(X: np.ndarray) -> np.ndarray:
        return 1 / (1 + X @ np.arange(1, 4))

    def ope(n: int) -> Any:
        dpp = MultivariateJacobiOPE(n, np.zeros((3, 2)))
        return np.linalg.inv(dpp.eval_multiD_polynomials(dpp.sample()))

    sizes = 16, 128, 1280
    yield (
        "`integrate`",
        "scikit-learn's GP",
        sizes,
        pair(int, lambda n: vs.integrate(f, CUBE, n), lambda n: plain.fitted_integral(f, 3, n)),
    )
    for method in "least-squares", "ermakov-zolotukhin", "bardenet-hardy", "dirichlet":
        yield (
            f"`integrate`, {method}",
            "DPPy",
            (8, 50, 500),
            pair(int, lambda n, m=method: vs.integrate(f, CUBE, n, m), ope),
        )
    for name, kernel in ("built-in", KERNEL), ("function", plain.gaussian):
        yield (
            f"`quadrature_rule`, {name}",
            "SciPy, closed form",
            (5, 30, 300),
            pair(
                int,
                lambda n, k=kernel: vs.quadrature_rule(CUBE, n, kernel=k),
                lambda n: plain.optimised_nodes(3, n),
            ),
        )
        theirs = None if kernel is KERNEL else kernel
        yield (
            f"`kernel_rule`, {name}",
            "SciPy, no error",
            (10, 200, 2000),
            pair(
                cloud, lambda X, k=kernel: vs.kernel_rule(X, k, CUBE), lambda X, k=theirs: plain.weights(X, k)
            ),
        )
    queries = cloud(1000)
    yield (
        "`interpolate`, `std`",
        "scikit-learn's GP",
        sizes,
        pair(
            cloud,
            lambda X: vs.interpolate(X, f(X)).std(queries),
            lambda X: plain.gaussian_process(X, f(X)).predict(queries, True),
        ),
    )
    for kernel in Sobolev(2), ProductMatern(2.5, 0.5):
        yield (
            f"`theory.eigenvalues`, `{kernel!r}`",
            "NumPy, on a sample",
            (5, 50, 500),
            pair(
                int,
                lambda n, k=kernel: vs.theory.eigenvalues(k, CUBE, n),
                lambda n, k=kernel: np.linalg.eigvalsh(k(cloud(4 * n + 500))),
            ),
        )


def subsets() -> Iterator[Entry]:
    from sklearn.kernel_approximation import Nystroem

    def wide(n: int) -> np.ndarray:
        return cloud(n // 2, n // 4) / np.arange(1, n // 4 + 1) @ cloud(n // 4, n)

    def qr(A: Any) -> Any:
        return linalg.qr(A.toarray() if sparse.issparse(A) else np.asarray(A), mode="r", pivoting=True)

    forms = {
        "array": wide,
        "DataFrame": lambda n: pd.DataFrame(wide(n)),
        "sparse": lambda n: sparse.random(n // 2, n, 0.02 if n > 50 else 0.3, "csc"),
    }
    for name, make in forms.items():
        yield (
            f"`select_columns`, {name}",
            "pivoted QR",
            (24, 400, 4000),
            pair(make, lambda A: vs.select_columns(A, int(A.shape[1] ** 0.5 / 2)), qr),
        )
    sizes = 50, 5000, 50_000
    for name, kernel in ("built-in", KERNEL), ("function", plain.gaussian):
        yield (
            f"`select_landmarks`, {name}",
            "NumPy greedy",
            sizes,
            pair(
                cloud,
                lambda X, k=kernel: vs.select_landmarks(X, 30, k),
                lambda X: plain.greedy_landmarks(X, 30, plain.gaussian),
            ),
        )
        yield (
            f"`rpcholesky`, {name}",
            "NumPy",
            sizes,
            pair(
                cloud,
                lambda X, k=kernel: vs.select_landmarks(X, 30, k, "rpcholesky"),
                lambda X: plain.pivoted_landmarks(X, 30, plain.gaussian),
            ),
        )
    yield (
        "`sklearn.Nystroem`",
        "uniform landmarks",
        sizes,
        pair(
            cloud,
            vs.sklearn.Nystroem(gamma=5, n_components=30).fit_transform,
            Nystroem(gamma=5, n_components=30).fit_transform,
        ),
    )


def designs() -> Iterator[Entry]:
    def quadratic(X: Any) -> np.ndarray:
        return monomials(exponents(np.shape(X)[1], 2), 1, np.asarray(X) * 2 - 1)

    def table(n: int) -> pd.DataFrame:
        return pd.DataFrame(cloud(n, 4), columns=list("abcd"))

    def space(dim: int) -> vs.Space:
        return vs.Space({f"x{j}": vs.Continuous(0, 1) for j in range(dim)})

    def on_grid(dim: int) -> float:
        return plain.fedorov(quadratic(np.indices([3] * dim).reshape(dim, -1).T / 2), dim * dim + 4)

    sizes, formula = (40, 5000, 50_000), "(a + b + c + d)**2 + I(a**2) + I(b**2) + I(c**2) + I(d**2)"
    for name, model in ("named", "quadratic"), ("formula", formula), ("function", quadratic):
        yield (
            f"`optimal_design`, candidates, {name}",
            "NumPy Fedorov",
            sizes,
            pair(
                table,
                lambda X, m=model: vs.optimal_design(X, m, 24),
                lambda X: plain.fedorov(quadratic(X), 24),
            ),
        )
    for name, model in ("named", "quadratic"), ("function", quadratic):
        yield (
            f"`optimal_design`, factors, {name}",
            "NumPy Fedorov",
            (2, 4, 8),
            pair(int, lambda d, m=model: vs.optimal_design(space(d), m, d * d + 4), on_grid),
        )
    yield (
        "`approximate_design`",
        "NumPy, to 1e-3",
        sizes,
        pair(
            table,
            lambda X: vs.approximate_design(X, "quadratic"),
            lambda X: plain.multiplicative(quadratic(X)),
        ),
    )
    yield (
        "`evaluate_design`",
        "NumPy",
        sizes,
        pair(
            table,
            lambda X: vs.evaluate_design(X[:30], "quadratic", X),
            lambda X: plain.scores(quadratic(X[:30]), quadratic(X)),
        ),
    )
    thin = vs.Space(space(4).factors, "x0 + x1 + x2 + x3 <= 1")
    yield (
        "`Space.sample`",
        "NumPy rejection",
        (10, 10**4, 10**5),
        pair(int, thin.sample, lambda n: (X := plain.RNG.random((24 * n, 4)))[X.sum(axis=1) <= 1]),
    )
    optimum = vs.approximate_design(space(4), "quadratic")
    yield (
        "`Design.fit`",
        "NumPy least squares",
        (20, 1000, 10**4),
        pair(
            optimum.sample,
            lambda d: d.fit(np.ones(len(d))),
            lambda d: np.linalg.lstsq(quadratic(d.points), np.ones(len(d))),
        ),
    )


def commands() -> Iterator[Entry]:
    def python(*words: str) -> None:
        environment = os.environ | {"PYTHONPATH": str(Path(__file__).resolve().parent)}
        subprocess.run([sys.executable, *words], cwd=folder, env=environment, check=True, capture_output=True)

    def write(n: int) -> int:
        pd.DataFrame(cloud(n, 4), columns=list("abcd")).to_csv(Path(folder, "runs.csv"), index=False)
        return n

    def complete(n: int) -> int:
        python("-m", "volsamp", *rule.format(n).split())
        pd.read_csv(path := Path(folder, "rule.csv")).eval("value = 1 / (1 + a + b)").to_csv(
            path, index=False
        )
        return n

    rule, read = (
        "rule -f a=0:1 -f b=0:1 -n {} -o rule.csv --force",
        "d.monomials(d.exponents(4, 2), 1, pandas.read_csv('runs.csv'))",
    )
    jobs = [
        (
            write,
            (40, 5000, 50_000),
            "design --candidates runs.csv --columns all -m quadratic -n 24",
            f"plain.fedorov({read}, 24)",
        ),
        (
            write,
            (20, 200, 2000),
            "evaluate runs.csv --columns all -m quadratic",
            f"plain.scores(*[{read}] * 2)",
        ),
        (int, (16, 128, 1280), rule, "pandas.DataFrame(plain.qmc.Sobol(2).random({})).to_csv('nodes.csv')"),
        (
            complete,
            (16, 128, 1280),
            "estimate rule.csv",
            "plain.fitted_integral(lambda X: 1 / (1 + X.sum(axis=1)), 2, {})",
        ),
    ]
    with tempfile.TemporaryDirectory() as folder:
        for make, sizes, ours, theirs in jobs:
            script = f"import pandas, plain, design_problems as d; {theirs}"
            calls = pair(
                make,
                lambda n, words=ours: python("-m", "volsamp", *words.format(n).split()),
                lambda n, code=script: python("-c", code.format(n)),
            )
            yield f"`volsamp {ours.split()[0]}`", "a NumPy script", sizes, calls


def _kilobytes(field: str) -> int:
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0])


def _cell(ours: Callable[[], Any], theirs: Callable[[], Any]) -> tuple[str, float]:
    """Our time with its ratio to the peer's, and the memory that our call added."""
    Path("/proc/self/clear_refs").write_text("5")
    before, time = _kilobytes("VmRSS"), best_time(ours, 0.25)
    added = (_kilobytes("VmHWM") - before) / 1e3
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        ratio = float(f"{best_time(theirs, 0.25) / time:.2g}")
    return f"{seconds(time)}, {ratio:g}×", added


if __name__ == "__main__":
    header("Call", "Beside", "Sizes", "Tiny", "Usual", "Large", "MB")
    for group in processes, quadrature, subsets, designs, commands:
        for name, peer, sizes, calls in group():
            if not sys.argv[1:] or any(word in name for word in sys.argv[1:]):
                calls(sizes[0])[0]()
                cells, memory = zip(*(_cell(*calls(size)) for size in sizes), strict=True)
                row(name, peer, ", ".join(map(str, sizes)), *cells, f"{max(memory):.0f}")
