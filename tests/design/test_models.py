"""A model means what it says, and all that is reported comes from it."""

import itertools
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import volsamp as vs
from volsamp import Categorical, Continuous, Discrete, Space, evaluate_design, optimal_design

AB = Space({"a": Continuous(1, 5), "b": Continuous(10, 30)})
BLENDS = pd.DataFrame({"oil": np.arange(5) / 4, "water": 1 - np.arange(5) / 4})
CENTROID = np.array([run for run in itertools.product([0, 1], repeat=3) if any(run)], float)
CENTROID = pd.DataFrame(CENTROID / CENTROID.sum(axis=1, keepdims=True), columns=list("abc"))


def log_det(F):
    return np.linalg.slogdet(F.T @ F)[1]


@pytest.mark.parametrize("factor", [Discrete([-1, 0, 1, 2, 3]), Continuous(-1, 3)], ids=repr)
def test_a_function_that_only_looks_like_a_polynomial(factor):
    design = optimal_design(Space({"x": factor}), lambda X: np.c_[X**0, np.where(X == 0, 10, X)], 4, rng=0)
    assert sorted(design.points.x) == [-1, -1, 0, 0] and design.value == pytest.approx(np.log(4 * 121))


@pytest.mark.parametrize("name", "DI")
def test_a_spike_among_many_factors_is_scored_by_the_function(name):
    def model(X):
        return np.c_[X[:, 0] ** 0, X[:, 1:], np.where(X[:, 0] == 0, 10, X[:, 0])]

    design = optimal_design(
        Space(dict.fromkeys("abcdefghijk", Discrete([-1, 0, 1, 2]))), model, 16, name, rng=0
    )
    np.testing.assert_array_equal(design.model_matrix, model(design.points.to_numpy(float)))
    assert name == "I" or set(design.points.a) == {-1, 0}


def test_a_formula_with_no_intercept_sees_the_users_units():
    design = optimal_design(Space({"x": Continuous(0, 10)}), "0 + x + I(x**2)", 4, rng=0)
    assert sorted(design.points.x) == [5, 5, 10, 10]


@pytest.mark.parametrize(
    ("formula", "columns"),
    [
        ("log(a)", lambda a, b: [a**0, np.log(a)]),
        ("a + I(a > 2)", lambda a, b: [a**0, (a - 3) / 2, a > 2]),
        ("I(a^2) + abs(a - 2)", lambda a, b: [a**0, ((a - 3) / 2) ** 2, abs(a - 2)]),
        ("I((b - 12)^2 + a)", lambda a, b: [a**0, (b - 12) ** 2 + a]),
        ("b + a:sqrt(b)", lambda a, b: [a**0, (b - 20) / 10, a * np.sqrt(b)]),
        ("I(a/b) + I(-a*b/2)", lambda a, b: [a**0, a / b, -(a - 3) * (b - 20) / 40]),
        ("a*b - 1", lambda a, b: [a, b, a * b]),
        ("y ~ poly(log(a), 2)", lambda a, b: [a**0, np.log(a), np.log(a) ** 2]),
        (
            "bs(b, knots=[14], degree=1)",
            lambda a, b: [a**0, *(np.interp(b, [10, 14, 30], e) for e in np.eye(3)[1:])],
        ),
    ],
)
def test_only_polynomial_terms_are_coded(formula, columns):
    design = pickle.loads(pickle.dumps(optimal_design(AB, formula, 6, rng=0)))
    F = np.column_stack(columns(design.points.a, design.points.b)).astype(float)
    np.testing.assert_allclose(design.model_matrix, F, atol=1e-12)
    assert design.value == pytest.approx(log_det(F))


def test_a_step_at_zero_gets_a_run_on_each_side():
    design = optimal_design(Space({"dose": Continuous(0, 10)}), "dose + I(dose > 0)", 3, rng=0)
    low, small, high = sorted(design.points.dose)
    assert low == 0 and 1e-6 < small < 2e-3 and high == 10


def test_blends_get_scheffes_model():
    design = optimal_design(BLENDS, "0 + (oil + water)**2", 3, rng=0)
    oil, water = design.points.oil, design.points.water
    assert sorted(oil) == [0, 0.5, 1]
    np.testing.assert_allclose(design.fit(3 * oil + 5 * water + 8 * oil * water).mean, [3, 5, 8])


def test_a_mixture_may_have_any_total():
    percent = Space(dict.fromkeys("abc", Continuous(0, 100)), mixture=list("abc"), total=100)
    design = optimal_design(percent, "quadratic", 6, rng=0)
    assert design.value == pytest.approx(3 * np.log(1 / 16)) and set(design.points.a) == {0, 50, 100}


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("(a + b + a**2) + b**2", r"I\(a\*\*2\)"),
        ("a + a:a", r"I\(a\*\*2\)"),
        ("b + (a:b)^2", r"I\(\(a\*b\)\*\*2\)"),
        ("a | b", "one part"),
        ("a + .", "name each factor"),
        ("a + (", "cannot read"),
        ("a + f(b)", "calls 'f'"),
        ("a + c", "uses 'c'"),
        ("C(a)", "declare it Categorical"),
        ("I(a - a.mean())", "same row"),
        ("a.nonsense()", "cannot evaluate"),
        ("0", "no terms"),
    ],
)
def test_formulas_that_would_mislead_are_refused(formula, message):
    with pytest.raises(ValueError, match=message):
        optimal_design(AB, formula, 9)


def test_formulas_and_named_models_share_one_coding():
    labels = pd.DataFrame(itertools.product("xyz", "pqr"), columns=["u", "v"])
    assert evaluate_design(labels, "u*v").d_efficiency == pytest.approx(1)
    assert evaluate_design(labels, "u*v").terms == evaluate_design(labels, "interactions").terms
    five = Space({"t": Categorical(list("ABCDE"))})
    assert set(optimal_design(five, "t", 20, "A", rng=0).points.t.value_counts()) == {4}
    runs = pd.DataFrame({"a": [1, 2, 3, 5, 5]})
    np.testing.assert_allclose(
        evaluate_design(runs, "poly(a, 2)").variances, evaluate_design(runs, "quadratic").variances
    )


@pytest.mark.parametrize(
    "formula",
    [
        "0 + u",
        "u:v",
        "u/v",
        "v %in% u + x",
        "u:x",
        "0 + u:v + x:v",
        "C(x) * u",
        "C(u, contr.sum) * log(x)",
        "u*v*x - u:v",
    ],
)
def test_categories_span_what_formulaic_spans(formula):
    import formulaic

    table = pd.DataFrame(itertools.product("xyz", "pq", [1.0, 2, 4]), columns=["u", "v", "x"])
    ours = optimal_design(table, formula, 18, replicates=False, rng=0)
    coded = (
        ours.points
        if formula.startswith("0") or "log" in formula
        else ours.points.assign(x=ours.points.x - 2.5)
    )
    theirs = np.asarray(formulaic.model_matrix(formula, coded))
    rank = np.linalg.matrix_rank
    assert len(ours.terms) == rank(theirs) == rank(np.c_[theirs, ours.model_matrix])


@pytest.mark.parametrize(
    ("space", "model"),
    [
        (Space({"a": Continuous(-1, 1)}), "linear"),
        (Space({"a": Continuous(-1, 1), "t": Categorical(["A", "B", "C"])}), "0 + t + a"),
        (Space(dict.fromkeys("ab", Continuous(0, 1)), mixture=["a", "b"]), "quadratic"),
    ],
)
def test_one_number_as_a_prior_leaves_the_mean_level_free(space, model):
    design = optimal_design(space, model, 8, prior=1, rng=0)
    plain, shifted = (design.fit(level + 5 * design.points.a) for level in (0, 100))
    np.testing.assert_allclose(shifted.predict(design.points), 100 + plain.predict(design.points))
    assert shifted.sigma == pytest.approx(plain.sigma)


def test_no_column_is_left_out_without_a_word():
    x = [0, 1, 0, 1, 0.5]
    for cells in [1.5, 2.5, 3.5, 4.5, "n.d."], ["1.5", "2.5", "3.5", "4.5", "n.d."]:
        with pytest.raises(ValueError, match="'dose'.*row 4 holds 'n.d.'"):
            optimal_design(pd.DataFrame({"x": x, "dose": cells}), "linear", 4)
    decimals = pd.DataFrame({"x": x, "dose": [Decimal(k) / 4 for k in range(5)]})
    assert optimal_design(decimals, "linear", 4, rng=0).terms == ("Intercept", "x", "dose")
    with pytest.raises(ValueError, match="'treatment'.*factor or an identifier"):
        optimal_design(pd.DataFrame({"x": x, "treatment": list("ABCDE")}), "linear", 4)
    assert len(optimal_design(pd.DataFrame({"treatment": list("ABCD")}), "linear", 4).terms) == 4
    assert "Not modelled: Run ID" in repr(
        optimal_design(pd.DataFrame({"x": x, "Run ID": list("ABCDE")}), "linear", 4)
    )


@pytest.mark.parametrize(
    "spoil",
    [
        lambda blends: blends,
        lambda blends: blends + 3e-8 * np.random.default_rng(0).standard_normal(blends.shape),
        lambda blends: blends.astype(np.float32),
        lambda blends: blends.round(3),
        lambda blends: (100 * blends).round(),
    ],
)
def test_rounding_in_blends_is_no_further_term(spoil):
    with pytest.raises(ValueError, match="c is aliased with Intercept, a, b"):
        optimal_design(spoil(CENTROID), "linear", 7)
    assert evaluate_design(spoil(CENTROID), "linear").d_efficiency == 0
    assert evaluate_design(spoil(CENTROID), "0 + (a + b + c)**2").efficiency_bound() > 0.9


@pytest.mark.parametrize("held", [Continuous(5, 5), Discrete([5]), Categorical([5])], ids=repr)
def test_a_factor_may_be_held(held):
    space = Space({"x": Continuous(0, 1), "held": held})
    design = optimal_design(space, "quadratic", 6, "I", rng=0)
    assert design.terms == ("Intercept", "x", "x^2") and set(design.points.held) == {5}
    assert "Held at one value: held" in design.summary() and space.contains(design.points).all()
    with pytest.raises(ValueError, match="held"):
        optimal_design(space, "linear", 4, fixed={"x": [0], "held": [6]})


def test_ordinary_names_and_conditions_are_accepted():
    factors = {"µ": Continuous(1, 2), "p": Categorical(["x", "z"]), "q": Categorical(["y", "w"])}
    space = Space(factors, ["not (p == 'x' and q == 'y')", "not µ > 1.5", "q in ['y', 'w']"])
    runs = optimal_design(space, "µ + log(µ) + p + q", 8, rng=0).points
    assert not ((runs.p == "x") & (runs.q == "y")).any() and runs["µ"].max() == 1.5


@pytest.mark.parametrize(
    ("factors", "formula"),
    [
        (dict.fromkeys("ab", Categorical(range(1000))), "a*b"),
        ({f"x{j}": Continuous(0, 1) for j in range(20)}, "*".join(f"x{j}" for j in range(20))),
        ({f"x{j}": Continuous(0, 1) for j in range(40)}, f"({'+'.join(f'x{j}' for j in range(40))})**5"),
        ({f"x{j}": Categorical([0, 1]) for j in range(40)}, ":".join(f"x{j}" for j in range(40))),
    ],
    ids=["levels", "product", "power", "cells"],
)
def test_too_many_terms_are_refused_before_they_are_made(factors, formula):
    with pytest.raises(ValueError, match="limit of 3000"):
        optimal_design(Space(factors), formula, 10)


ATOMS = {
    "log(a)": lambda a, b: np.log(a),
    "sqrt(b)": lambda a, b: np.sqrt(b),
    "I(1/a)": lambda a, b: 1 / a,
    "exp(-b/5)": lambda a, b: np.exp(-b / 5),
    "I(a/b)": lambda a, b: a / b,
    "abs(a - 2)": lambda a, b: abs(a - 2),
    "I(b > 15)": lambda a, b: 1.0 * (b > 15),
    "b": lambda a, b: (b - 20) / 10,
    "I(a**2)": lambda a, b: ((a - 3) / 2) ** 2,
}


@pytest.mark.parametrize("seed", range(12))
def test_a_formula_and_the_same_function_do_equally_well(seed):
    rng = np.random.default_rng(seed)
    atoms, name = rng.choice(list(ATOMS), 3, replace=False), "DAI"[seed % 3]

    def function(X):
        return np.column_stack([X[:, 0] ** 0, *(ATOMS[atom](*X.T) for atom in atoms)])

    values = [optimal_design(AB, model, 7, name, rng=seed).value for model in (" + ".join(atoms), function)]
    assert values[0] == pytest.approx(values[1], rel=2e-4, abs=1e-3 * (name == "D"))


def test_effects_group_a_categorys_terms():
    space = vs.Space({"x": Continuous(0, 1), "t": Categorical(list("ABC"))})
    for model in "interactions", "x*t":
        effects = optimal_design(space, model, 6, rng=0).study.model.effects
        assert effects == {"Intercept": (0,), "x": (1,), "t": (2, 3), "x:t": (4, 5)}
