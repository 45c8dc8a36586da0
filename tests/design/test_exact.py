import itertools
import pickle
import time

import numpy as np
import pandas as pd
import pytest
import volsamp as vs
from volsamp.design.search.tabu import Search


def box(dim, factor=None):
    return vs.Space({f"x{j}": factor or vs.Continuous(-1, 1) for j in range(dim)})


def criterion(F, name, prior, W):
    M = F.T @ F + prior * np.eye(F.shape[1])
    if np.linalg.eigvalsh(M)[0] < 1e-9:
        return -np.inf
    return np.linalg.slogdet(M)[1] if name == "D" else -np.trace(np.linalg.solve(M, W))


@pytest.mark.parametrize("replicates", [True, False])
@pytest.mark.parametrize(("n", "prior"), [(5, 0), (2, 0.1)])
@pytest.mark.parametrize("name", "DAI")
def test_finds_the_enumerated_optimum_and_never_overstates_efficiency(name, n, prior, replicates):
    rows = np.random.default_rng(n).standard_normal((11, 3)) * [1, 3, 0.5]
    W = np.eye(3) if name == "A" else rows.T @ rows / 11
    choose = itertools.combinations_with_replacement if replicates else itertools.combinations
    best = max(criterion(rows[list(c)], name, prior, W) for c in choose(range(11), n))
    design = vs.optimal_design(rows, None, n, name, prior, replicates=replicates, rng=0)
    assert design.value == pytest.approx(best if name == "D" else -best)
    np.testing.assert_array_equal(design.points, rows[design.indices])
    assert design.bound_is_proven and (replicates or len(set(design.indices)) == n)
    other = vs.evaluate_design(rows[:n], None, rows, prior)
    value = criterion(rows[:n], name, prior, W)
    assert 0 < other.efficiency_bound(name) <= (np.exp((value - best) / 3) if name == "D" else best / value)


@pytest.mark.parametrize(("name", "known"), [("D", 56.3015), ("A", 2.1665), ("I", 0.33398)])
def test_finds_the_best_known_quadratic_designs(name, known):
    design = vs.optimal_design(box(5, vs.Discrete([-1, 0, 1])), "quadratic", 30, name, rng=1)
    assert design.value == pytest.approx(known, rel=3e-5)


@pytest.mark.parametrize("n", [12, 16, 20])
def test_finds_hadamard_matrices(n):
    design = vs.optimal_design(box(n - 1, vs.Discrete([0, 1])), "linear", n, rng=0)
    np.testing.assert_allclose(design.model_matrix.T @ design.model_matrix, n * np.eye(n), atol=1e-12)


def test_the_polish_leaves_the_grid():
    design = vs.optimal_design(box(1), "cubic", 4, rng=0)
    assert sorted(design.points["x0"]) == [-1, -round(0.2**0.5, 2), round(0.2**0.5, 2), 1]
    assert design.efficiency_bound > 0.999 and not design.bound_is_proven


def test_a_nonlinear_models_jacobian():
    def jacobian(X):
        return np.hstack([np.exp(-X / 2), X * np.exp(-X / 2)])

    design = vs.optimal_design(vs.Space({"t": vs.Continuous(0, 30)}), jacobian, 4, rng=0)
    np.testing.assert_allclose(np.sort(design.points["t"]), [0, 0, 2, 2], atol=1e-3)


@pytest.mark.parametrize("name", "DAI")
def test_names_formulas_and_functions_agree(name):
    def function(X):
        a, b, c = X.T
        return np.column_stack([a**0, a, b, c, a * b, a * c, b * c, a * a, b * b, c * c])

    models = "quadratic", "y ~ (x0 + x1 + x2)**2 + I(x0**2) + I(x1**2) + I(x2**2)", function
    values = [vs.optimal_design(box(3), model, 14, name, rng=0).value for model in models]
    np.testing.assert_allclose(values, values[0], rtol=1e-4)


def test_a_spline_formula():
    design = vs.optimal_design(box(1), "bs(x0, df=5)", 6, "I", rng=0)
    assert design.points["x0"].nunique() == 6 and design.efficiency_bound > 0.85 and not design.value_is_exact


@pytest.mark.parametrize(
    "constraints",
    [
        ["-1.174*x**2 + 1.057*x + y <= 0.5019", "-4.062*x^2 + 2.962*x + y >= 0.6075"],
        lambda t: np.minimum(
            0.5019 + 1.174 * t.x**2 - 1.057 * t.x - t.y, t.y - 4.062 * t.x**2 + 2.962 * t.x - 0.6075
        ),
    ],
    ids=["text", "function"],
)
def test_a_thin_curved_region(constraints):
    space = vs.Space(dict.fromkeys("xy", vs.Continuous(0, 1)), constraints)
    design = vs.optimal_design(
        space, lambda X: np.column_stack([X[:, 0] ** 0, X, X**2, X.prod(axis=1)]), 30, rng=0
    )
    assert design.value > -13.36 and space.contains(design.points).all()


def test_a_mixture_gets_the_simplex_lattice():
    space = vs.Space(dict.fromkeys("abc", vs.Continuous(0, 1)), mixture=["a", "b", "c"])
    design = vs.optimal_design(space, "quadratic", 6, rng=0)
    assert design.terms == ("a", "b", "c", "a:b", "a:c", "b:c")
    assert (
        sorted(np.sort(design.points.to_numpy()).round(5).tolist()) == [[0, 0, 1]] * 3 + [[0, 0.5, 0.5]] * 3
    )
    assert len(vs.optimal_design(space, "cubic", 10, rng=0).terms) == 10


@pytest.mark.parametrize("name", "DI")
def test_ten_tight_components(name):
    names = [f"c{j}" for j in range(10)]
    space = vs.Space(
        {k: vs.Continuous(0.01 + 0.02 * j, 0.013 + 0.02 * j) for j, k in enumerate(names[:9])}
        | {"c9": vs.Continuous(0.1655, 0.167)},
        mixture=names,
    )
    design = vs.optimal_design(space, "linear", 14, name, rng=0)
    assert space.contains(design.points).all() and design.efficiency_bound > 0.6
    np.testing.assert_allclose(design.points.sum(axis=1), 1, atol=1e-12)


@pytest.mark.parametrize("replicates", [True, False])
def test_every_kind_of_factor_and_constraint_together(replicates):
    factors = {
        "temp": vs.Continuous(20, 80),
        "passes": vs.Discrete([1, 2, 4]),
        "the catalyst": vs.Categorical(["A", "B"]),
    }
    factors |= {"on": vs.Discrete([0, 1]), "oil": vs.Continuous(0.2, 0.7), "water": vs.Continuous(0, 1)}
    space = vs.Space(
        factors, ["temp + 10*passes <= 100", "`the catalyst` != 'A' or temp < 70"], ["oil", "water"]
    )
    runs = vs.optimal_design(space, "quadratic", 30, replicates=replicates, rng=0).points
    assert (runs.temp + 10 * runs.passes <= 100).all() and (runs.temp[runs["the catalyst"] == "A"] < 70).all()
    assert set(runs.passes) == {1, 2, 4} and runs.passes.dtype.kind == "i"
    assert replicates or not runs.round(3).duplicated().any()


def test_units_never_change_a_design():
    plain = vs.optimal_design(box(2), "quadratic", 7, rng=0)
    scaled = vs.optimal_design(
        vs.Space({"x0": vs.Continuous(0, 2e-3), "x1": vs.Continuous(0, 2e3)}), "quadratic", 7, rng=0
    )
    np.testing.assert_allclose(scaled.points / [1e-3, 1e3] - 1, plain.points, atol=2e-6)


def test_three_runs_at_each_of_three_levels():
    design = vs.optimal_design(box(1, vs.Discrete(np.linspace(-1, 1, 21))), "quadratic", 9, rng=0)
    assert design.points["x0"].value_counts().to_dict() == {-1: 3, 0: 3, 1: 3}


@pytest.mark.parametrize("table", [True, False])
def test_a_numbered_category_shows_every_level(table):
    grid = pd.DataFrame(itertools.product(range(1, 6), [0.0, 1.0]), columns=["kind", "x"]).astype(
        {"kind": "category"}
    )
    space = grid if table else vs.Space({"kind": vs.Categorical([1, 2, 3, 4, 5]), "x": vs.Continuous(0, 1)})
    design = vs.optimal_design(space, "linear", 10, rng=0)
    assert set(design.points["kind"]) == {1, 2, 3, 4, 5} and design.evaluate().d_efficiency == pytest.approx(
        1
    )


@pytest.mark.parametrize(
    "space",
    [
        box(2, vs.Discrete([-1, 0, 1])),
        pd.DataFrame(np.indices((3, 3)).reshape(2, -1).T - 1, columns=["x0", "x1"]),
    ],
)
def test_earlier_runs_are_kept_exactly(space):
    fixed = pd.DataFrame({"x1": [0.1, -0.7, 1.3, 1], "x0": [0.3, 0.123456789, -0.9, 1]})
    design = vs.optimal_design(space, "quadratic", 8, fixed=fixed, replicates=False, rng=0)
    pd.testing.assert_frame_equal(design.points[:4], fixed[["x0", "x1"]], check_exact=True)
    assert len(design) == 8 and not design.points.duplicated().any()
    assert design.indices is None or design.indices[:4].tolist() == [-1, -1, -1, 8]
    assert design.value == pytest.approx(vs.evaluate_design(design.points, "quadratic", space).d_value)
    assert len(vs.optimal_design(space, "linear", 4, fixed=fixed)) == 4


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: vs.optimal_design(pd.DataFrame({"x1": range(9), "x2": 3.0}), "x1 + x2", 2),
            r"candidates, x2 is constant$",
        ),
        (lambda: vs.optimal_design(box(4), "interactions", 8), "11 terms, 8 runs"),
        (
            lambda: vs.optimal_design(vs.Space(box(2).factors, ["x0 + x1 > 1", "x0 < 0"]), "linear", 5),
            "infeasible",
        ),
        (
            lambda: vs.optimal_design(box(2, vs.Discrete([0, 1])), "linear", 5, replicates=False),
            "only 4 different",
        ),
        (lambda: vs.optimal_design(box(2), "quadratc", 9), "did you mean 'quadratic'"),
        (lambda: vs.optimal_design(box(2), "x0 + log(x1)", 9), r"gives nan for log\(x1\)"),
        (lambda: vs.optimal_design(box(2), "linear", 9, prior=[1, 2]), "3 diagonal entries"),
        (lambda: vs.optimal_design(box(2), "linear", 10**7), "limit|memory"),
        (lambda: vs.Space(box(2).factors, "__import__('os').getcwd() > 0"), "only numbers, factors"),
        (lambda: vs.Space(box(2).factors, "x0 + z < 1"), "'z' is not a numeric factor"),
        (lambda: vs.Space(dict.fromkeys("ab", vs.Continuous(0, 0.4)), mixture=["a", "b"]), "must sum to 1"),
    ],
)
def test_errors_name_the_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_large_grid_is_not_enumerated_and_the_limit_cuts_the_search(monkeypatch):
    clock = itertools.count(time.monotonic(), 0.05)
    monkeypatch.setattr(time, "monotonic", lambda: next(clock))
    design = vs.optimal_design(box(12, vs.Discrete(range(5))), "quadratic", 400, time_limit=1, rng=0)
    assert len(design) == 400 and design.efficiency_bound > 0.3


def test_more_search_is_never_worse(monkeypatch):
    values = []
    for effort in 0, 1e8, 1e9, 4e9:
        monkeypatch.setattr(Search, "is_done", lambda self, _, effort=effort: self.state.effort >= effort)
        values.append(vs.optimal_design(box(6), "quadratic", 29, rng=3).value)
    assert np.isfinite(values[0]) and values[0] < values[-1] and np.diff(values).min() > -1e-6


def test_an_interrupted_search_keeps_its_best_design(monkeypatch):
    def interrupt(self, budget):
        if self.state.effort:
            raise KeyboardInterrupt

    monkeypatch.setattr(Search, "is_done", interrupt)
    with pytest.raises(KeyboardInterrupt) as stop:
        vs.optimal_design(box(5), "quadratic", 25, rng=0)
    assert stop.value.design.efficiency_bound > 0.85


def test_fit_is_the_posterior_and_survives_pickling():
    design = pickle.loads(pickle.dumps(vs.optimal_design(box(2), "x0 * x1", 9, prior=0.5, rng=0)))
    F, y = design.model_matrix, np.random.default_rng(0).standard_normal(9)
    fit, inverse = design.fit(y, sigma=2), np.linalg.inv(F.T @ F + np.diag([0, 0.5, 0.5, 0.5]))
    np.testing.assert_allclose(fit.mean, inverse @ F.T @ y)
    np.testing.assert_allclose(fit.covariance, 4 * inverse, atol=1e-12)
    np.testing.assert_allclose(fit.predict(design.points), F @ fit.mean)
    assert design.fit(y).sigma ** 2 == pytest.approx(y @ (y - F @ fit.mean) / 8)
    assert vs.optimal_design(box(1), "linear", 2).fit([1, 2]).covariance is None


def test_labels_stay_text_in_a_notebook():
    design = vs.optimal_design(vs.Space({"<b>": vs.Categorical(["<script>", "B"])}), "linear", 2, rng=0)
    assert (
        "<script>" not in design._repr_html_()
        and "<b>" not in design._repr_html_()
        and "2 runs" in repr(design)
    )


@pytest.mark.parametrize("parts", [5, 7])
def test_a_discrete_mixture_gets_the_simplex_lattice(parts):
    names, n = list("abcdefg"[:parts]), parts * (parts + 1) // 2
    space = vs.Space(dict.fromkeys(names, vs.Discrete(np.arange(21) / 20)), mixture=names)
    best = (n - parts) * np.log(1 / 16)
    assert vs.optimal_design(space, "quadratic", n, rng=0).value == pytest.approx(best)
    assert vs.approximate_design(space, "quadratic", n).value == pytest.approx(best, abs=1e-3)


def test_a_level_with_no_volume_counts():
    space = vs.Space(
        {"dose": vs.Continuous(0, 10), "arm": vs.Categorical(list("ABC"))}, "arm != 'A' or dose == 0"
    )
    design = vs.optimal_design(space, "linear", 9, "I", rng=0)
    assert set(design.points.arm) == set("ABC") and design.evaluate().i_efficiency > 0.9


@pytest.mark.parametrize(
    "formula", ["A + B + C", "bs(A, df=3) + C", "scale(A) + C(B)", "`my x` + I((A + B)**2)"]
)
def test_formulas_find_their_columns_and_carry_the_rest(formula):
    table = pd.DataFrame(itertools.product(range(4), repeat=4), columns=["A", "B", "C", "my x"]).assign(
        note=None
    )
    design = vs.optimal_design(table, formula, 8, rng=0)
    assert list(design.points) == list(table) and design.evaluate().d_value == pytest.approx(design.value)


@pytest.mark.parametrize(
    ("formula", "message"), [("x0 + x0^2", r"I\(x0\*\*2\)"), ("I(x0 - x0.mean())", "same row")]
)
def test_formulas_that_would_mislead_are_refused(formula, message):
    with pytest.raises(ValueError, match=message):
        vs.optimal_design(box(1), formula, 5)


def test_ids_are_carried_and_equal_candidates_stay_apart():
    table = pd.DataFrame({"id": list("pqrstu"), "x": [0, 0, 0, 1, 2, 2]})
    design = vs.optimal_design(table, "linear", 6, fixed=table.iloc[[2, 1]], replicates=False, rng=0)
    assert design.terms == ("Intercept", "x") and design.indices[:2].tolist() == [2, 1]
    assert sorted(design.points.id) == list("pqrstu")
    with pytest.raises(ValueError, match="sort_index"):
        design.fit(design.points.x.sort_values(ascending=False))


def test_many_runs_without_replicates():
    assert (
        vs.optimal_design(
            np.random.default_rng(0).normal(size=(5000, 5)), "linear", 2000, replicates=False
        ).efficiency_bound
        > 0.999
    )
    assert (
        not vs.optimal_design(box(2), "linear", 700, replicates=False, time_limit=0.5)
        .points.duplicated()
        .any()
    )
