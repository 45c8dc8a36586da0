"""Odd input gets a right answer or a clear refusal: never a panic, a warning, a hang or a NaN."""

import contextlib

import numpy as np
import pytest
import volsamp as vs
from volsamp import kernels, theory
from volsamp.quadrature.integrate import METHODS

ROUNDS = 40
JUNK = [
    None,
    "text",
    [],
    [[]],
    [[1, 2], [3]],
    {},
    1j,
    np.nan,
    -1,
    0,
    2.5,
    True,
    np.zeros((2, 2, 2)),
    10**30,
    object(),
]


class Odd:
    """Seeded arguments, of which about one in twenty is junk."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def pick(self, *options):
        return options[self.rng.integers(len(options))]

    def spoil(self, value):
        return self.pick(*JUNK) if self.rng.random() < 0.05 else value

    def scale(self):
        return self.pick(1, 1, 1, 1e-150, 1e-20, 1e-3, 1e7, 1e20, 1e150)

    def count(self):
        return self.spoil(self.pick(1, 2, 3, 5, 9))

    def clean(self, rows=None, columns=None):
        X = self.rng.standard_normal((rows or self.pick(1, 2, 7, 20), columns or self.pick(1, 2, 4)))
        X = self.pick(
            X, X, X, X.round(), X[:1].repeat(len(X), 0), X[self.rng.integers(len(X), size=len(X))], 0 * X
        )
        return self.pick(
            X * self.scale(),
            X * self.scale(),
            X * [self.scale() for _ in X.T],
            X.astype(np.float32),
            X.astype(int),
            X > 0,
        )

    def array(self, rows=None, columns=None):
        return self.spoil(self.clean(rows, columns))

    def gram(self):
        X = self.clean().astype(float)
        return self.spoil(X @ X.T)

    def kernel(self):
        length = self.spoil(self.scale())
        return self.pick(
            lambda: kernels.Gaussian(length),
            lambda: kernels.Matern(self.pick(0.5, 2.5), length),
            lambda: kernels.ProductMatern(1.5, length),
            lambda: kernels.Sobolev(self.pick(1, 2)),
            lambda: lambda X, Y: 1.0 * (X[:, None] == Y).all(axis=2) + 1,
        )()

    def measure(self, dim=None):
        ones, scale = np.ones(dim or self.pick(1, 2, 3)), self.scale()
        return self.pick(
            lambda: vs.Uniform(self.spoil(-scale * ones), scale),
            lambda: vs.Lebesgue(0 * ones, self.spoil(scale)),
            lambda: vs.Normal(ones * self.pick(0, scale), self.spoil(scale)),
            lambda: vs.Jacobi(self.pick(-0.99, 0, 300) * ones, self.spoil(0.5)),
            lambda: vs.Product(*[vs.Density(lambda x: 1 + (x / scale) ** 2, 0, scale)] * len(ones)),
            lambda: vs.Empirical(self.array(20, len(ones))),
        )()

    def space(self):
        scale = self.scale()
        factors = {
            "a": vs.Continuous(self.spoil(0), scale),
            "b": self.pick(
                vs.Discrete([0, scale, 3 * scale]), vs.Continuous(-scale, scale), vs.Categorical([1, "x"])
            ),
        }
        return self.pick(
            lambda: vs.Space(
                factors, self.pick(None, None, f"a <= {scale / 2}", f"a + b >= {scale}", "a == b")
            ),
            self.array,
        )()

    def prior(self):
        return self.spoil(self.pick(None, None, self.scale()))


def finite(*values):
    assert all(np.isfinite(np.asarray(value, float)).all() for value in values if value is not None)


def continuous_processes(odd):
    measure, n = odd.measure(), odd.count()

    def basis(X):
        return np.column_stack([np.ones(len(X)), np.arctan(X)])

    process = odd.pick(
        lambda: vs.OPE(measure, n),
        lambda: vs.DirichletDPP(measure, n),
        lambda: vs.ProjectionDPP(basis, measure, _most_nodes=2**12),
        lambda: vs.MercerDPP(odd.kernel(), measure, n),
        lambda: vs.VolumeSampling(odd.kernel(), measure, n),
        lambda: vs.ProportionalVolumeSampling(basis, measure, n, odd.prior()),
    )()
    draw = process.sample(rng=odd.spoil(0))
    assert draw.shape[1] == measure.dim and process.n in (None, len(draw))
    assert (measure.bounds[0] <= draw).all() and (draw <= measure.bounds[1]).all()
    finite(draw)


def finite_processes(odd):
    k, DPP = odd.pick(None, odd.count()), vs.FiniteDPP
    dpp = odd.pick(
        lambda: DPP.from_likelihood(odd.gram(), k),
        lambda: DPP.from_marginal(odd.gram(), k),
        lambda: DPP.from_features(odd.array(), k),
        lambda: DPP.from_projection(odd.spoil(np.linalg.qr(odd.clean(7).astype(float))[0])),
        lambda: DPP.from_points(
            odd.array(), odd.pick(None, odd.kernel()), k, method=odd.pick("auto", "mcmc")
        ),
    )()
    dpp = odd.pick(lambda: dpp, lambda: dpp.condition(odd.spoil([0])), lambda: dpp.condition(exclude=[0]))()
    draw = dpp.sample(rng=0)
    assert (np.diff(draw) > 0).all() and dpp.k in (None, len(draw))
    if dpp.method == "exact":
        assert dpp.log_prob(draw) <= 0 and dpp.inclusion_probabilities().sum() == pytest.approx(
            dpp.expected_size, abs=1e-6
        )


def quadrature(odd):
    measure, height = odd.measure(), odd.scale()
    method, kernel = odd.spoil(odd.pick(*METHODS)), odd.pick(None, None, odd.kernel())
    result = vs.integrate(
        lambda X: np.full(len(X), height), measure, odd.count(), method, kernel, odd.pick(1, 2), rng=0
    )
    finite(result.value, result.std_error, result.nodes)
    assert method == "bardenet-hardy" or result.value == pytest.approx(height * measure.mass, rel=1e-5, abs=0)


def own_nodes(odd):
    nodes, values = odd.array(7, 2), odd.array(7, odd.pick(1, 2))
    rule = vs.kernel_rule(nodes, odd.kernel(), odd.measure(2))
    finite(rule.weights, rule.worst_case_error, rule.estimate(values).value)


def interpolation(odd):
    model, points = (
        vs.interpolate(odd.array(7, 2), odd.array(7), odd.pick(None, odd.kernel())),
        odd.array(3, 2),
    )
    finite(model(points), model.std(points))


def subsets(odd):
    k, method = odd.count(), odd.pick("best", "volume", "dpp", "rpcholesky", "greedy")
    found = odd.pick(
        lambda: vs.select_columns(odd.array(columns=9), k, method, 0),
        lambda: vs.select_landmarks(odd.array(20), k, odd.pick(None, odd.kernel()), method, 0),
        lambda: vs.select_landmarks(odd.gram(), k, "precomputed", method, 0),
    )()
    assert len(set(found.indices)) == k and 0 <= found.relative_error <= 1 + 1e-9
    finite(found.error)


def designs(odd):
    space, model, n = odd.space(), odd.spoil(odd.pick("linear", "quadratic", None)), odd.count()
    found = odd.pick(
        lambda *problem: vs.optimal_design(*problem, replicates=odd.pick(True, False), rng=0),
        lambda *problem: vs.approximate_design(*problem, tol=1e-3),
    )(space, model, n, odd.pick(*"DAI"), odd.prior())
    assert 0 < found.efficiency_bound <= 1 and (
        not isinstance(space, vs.Space) or space.contains(found.points).all()
    )
    finite(found.value)


def evaluation(odd):
    scores = vs.evaluate_design(odd.array(), odd.pick("linear", "quadratic", None), prior=odd.prior())
    assert not np.isnan(
        [
            scores.d_value,
            scores.a_value,
            scores.i_value,
            scores.g_value,
            scores.i_efficiency,
            *scores.variances,
        ]
    ).any()


def formulas(odd):
    on_kernels = (
        theory.eigenvalues,
        theory.lower_bound,
        theory.mercer_dpp_bound,
        theory.volume_sampling_bound,
        theory.volume_sampling_error,
    )
    value = odd.pick(
        lambda: odd.pick(*on_kernels)(odd.kernel(), odd.measure(), odd.count()),
        lambda: theory.column_volume_error(odd.array(), odd.count()),
        lambda: theory.landmark_volume_error(odd.gram(), odd.count()),
        lambda: theory.bardenet_hardy_variance(lambda X: np.arctan(X[:, 0]), odd.measure(1), odd.count()),
        lambda: kernels.Matern(1.2, odd.scale())(odd.array()),
        lambda: odd.kernel()(odd.clean(3, 2), odd.clean(2, 2)) ** 2,
    )()
    assert np.min(value) >= 0
    finite(value)


AREAS = [
    continuous_processes,
    finite_processes,
    quadrature,
    own_nodes,
    interpolation,
    subsets,
    designs,
    evaluation,
    formulas,
]


def attempt(area, seed):
    """Whether there was an answer. A refusal must be raised by the library's own `raise`."""
    try:
        area(Odd(seed))
    except (ValueError, TypeError) as error:
        last = pytest.ExceptionInfo.from_exception(error).traceback[-1]
        with contextlib.suppress(OSError):
            if "volsamp" in str(last.path) and (
                "raise " in str(last.statement) or "_core." in str(last.statement)
            ):
                return False
        raise
    return True


@pytest.mark.parametrize("area", AREAS)
def test_odd_input(area):
    assert sum(attempt(area, seed) for seed in range(ROUNDS)) > ROUNDS / 5
