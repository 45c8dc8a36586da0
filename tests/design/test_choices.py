"""Ties, rounded settings, awkward regions and large problems."""

import itertools

import numpy as np
import pandas as pd
import pytest
from volsamp import Categorical, Continuous, Discrete, Space, evaluate_design, optimal_design
from volsamp.design.search.hadamard import hadamard


def cube(dim, factor=None):
    return Space({f"x{j}": factor or Continuous(-1, 1) for j in range(dim)})


def resolution(signs):
    """The fewest columns whose product is not balanced."""
    for size in range(1, min(signs.shape[1], 5) + 1):
        if any(
            signs[:, own].prod(axis=1).sum() for own in itertools.combinations(range(signs.shape[1]), size)
        ):
            return size
    return 6


@pytest.mark.parametrize("kind", ["continuous", "labels", "candidates", "function"])
@pytest.mark.parametrize(
    ("dim", "n", "least"), [(3, 8, 6), (4, 8, 4), (4, 16, 6), (5, 16, 5), (8, 16, 4), (12, 24, 4)]
)
def test_ties_go_to_the_highest_resolution(dim, n, least, kind):
    space = {
        "labels": cube(dim, Categorical([-1, 1])),
        "candidates": np.array(list(itertools.product([-1, 1], repeat=dim))),
    }.get(kind, cube(dim))
    model = (lambda X: np.c_[X[:, 0] ** 0, X]) if kind == "function" else "linear"
    for seed in range(4):
        design = optimal_design(space, model, n, "DA"[seed % 2], rng=seed)
        assert resolution(np.asarray(design.points, float)) >= least


@pytest.mark.parametrize("seed", range(4))
def test_ties_with_categories_and_earlier_runs(seed):
    labels = optimal_design(cube(3, Categorical(list("ABC"))), "linear", 27, rng=seed)
    assert not labels.points.duplicated().any()
    half = [run for run in itertools.product([-1, 1], repeat=3) if np.prod(run) == 1]
    assert not optimal_design(cube(3), "linear", 8, fixed=half, rng=seed).points.duplicated().any()
    assert resolution(optimal_design(cube(6), "interactions", 32, rng=seed).points.to_numpy()) == 6


def test_hadamard_matrices():
    found = {order: matrix.astype(int) for order in range(1, 130) if (matrix := hadamard(order)) is not None}
    assert set(range(4, 52, 4)) <= set(found)
    for order, matrix in found.items():
        assert (matrix.T @ matrix == order * np.eye(order)).all() and (matrix[:, 0] == 1).all()


def test_settings_are_round():
    design = optimal_design(Space({"temp": Continuous(20, 80)}), "cubic", 4, rng=0)
    assert sorted(design.points.temp) == [20, 36.6, 63.4, 80]


@pytest.mark.parametrize("seed", range(8))
def test_rounding_costs_little_and_stays_feasible(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    factors = {
        name: Continuous(round(rng.uniform(0, 0.15), 2), round(rng.uniform(0.5, 1), 2)) for name in "abc"
    }
    constraints = [[], ["a*a + b*b <= 0.3"], [lambda d: 0.9 - d.a - 1.37 * d.b], ["a == 0.7 * b"]][seed % 4]
    space = Space(factors, constraints, list("abc") if seed > 3 else None)
    problem = space, "0 + a + c + a:c + I(c**3)", 7, "DAI"[seed % 3]
    design = optimal_design(*problem, rng=0)
    monkeypatch.setattr("volsamp.planning.result.settable", lambda p, z, *_: p.domain.coding.columns(z))
    exact = optimal_design(*problem, rng=0)
    assert space.contains(design.points).all() and design.efficiency_bound > exact.efficiency_bound * (
        1 - 1.001e-4
    )
    assert seed % 4 == 3 or (design.points == design.points.round(6)).all(axis=None)


def test_a_simplex_in_thirty_dimensions():
    space = Space(cube(30, Continuous(0, 1)).factors, " + ".join(f"x{j}" for j in range(30)) + " <= 1")
    design = optimal_design(space, "linear", 40, rng=0)
    assert design.value == pytest.approx(69 * np.log(2), abs=1e-2) and 0.9 < design.efficiency_bound < 1


@pytest.mark.parametrize("parts", [3, 5])
def test_a_limit_on_the_number_of_ingredients(parts):
    names, n = list("abcde"[:parts]), parts * (parts + 1) // 2
    space = Space(dict.fromkeys(names, Continuous(0, 1)), lambda d: (d[names] > 0).sum(axis=1) <= 2, names)
    design = optimal_design(space, "quadratic", n, rng=0)
    assert (
        design.value == pytest.approx((n - parts) * np.log(1 / 16), abs=1e-3)
        and space.contains(design.points).all()
    )


def test_with_no_space_the_runs_stand_for_their_ranges():
    edges = [run for run in itertools.product([-1, 0, 1], repeat=3) if np.count_nonzero(run) == 2]
    runs = pd.DataFrame(edges + [(0, 0, 0)] * 3, columns=list("abc")) * [10, 1, 0.5] + 20
    for model in "quadratic", lambda X: np.c_[X[:, 0] ** 0, X, X**2, X * X[:, [1, 2, 0]]]:
        scores = evaluate_design(runs, model)
        assert (scores.g_value, scores.i_value) == pytest.approx((1.396, 0.385), abs=5e-4)


def test_runs_outside_the_space_are_pointed_out():
    scores = evaluate_design([-2, 0, 2], "quadratic", cube(1))
    assert scores.efficiency_bound() == 1 and "2 of the runs" in repr(scores)


def test_blends_stand_for_their_simplex():
    names = list("abc")
    space = Space(dict.fromkeys(names, Continuous(0, 1)), mixture=names)
    design = optimal_design(space, "quadratic", 9, "I", rng=0)
    assert evaluate_design(design.points, "0 + (a + b + c)**2").i_value == pytest.approx(
        design.value, rel=1e-6
    )


def test_every_alias_is_shown():
    blends = pd.DataFrame(100 * np.random.default_rng(0).dirichlet(np.ones(5), 12), columns=list("abcde"))
    assert "e is aliased with Intercept, a, b, c, d" in repr(evaluate_design(blends, "linear"))
    with pytest.raises(ValueError, match="and 3 more"):
        optimal_design(np.random.default_rng(0).dirichlet(np.ones(15), 40), "linear", 20)


@pytest.mark.parametrize("name", "DAI")
def test_planning_and_evaluating_give_one_efficiency(name):
    space = Space(
        {"temp": Continuous(20, 80), "passes": Discrete([1, 2, 4]), "kind": Categorical(["A", "B"])}
    )
    design = optimal_design(space, "quadratic", 12, name, rng=0)
    line = next(line for line in repr(design.evaluate()).splitlines() if line.startswith(name + ":"))
    assert float(line.split("at least ")[1].split("%")[0]) == pytest.approx(
        100 * design.efficiency_bound, abs=0.15
    )


def test_a_hundred_thousand_runs(monkeypatch):
    monkeypatch.setattr("volsamp._base.limits.available_memory", lambda: 1e9)
    assert optimal_design(cube(3), "quadratic", 100_000, rng=0).efficiency_bound > 0.9999


@pytest.mark.parametrize(("n", "least"), [(512, 0.9999), (510, 0.98)])
def test_five_hundred_factors(n, least):
    design = optimal_design(cube(500), "linear", n, time_limit=3, rng=0)
    assert np.exp(design.value / 501) / n >= design.efficiency_bound - 1e-9 > least and design.bound_is_proven


def test_a_long_list_of_labels():
    design = optimal_design(
        Space({"lot": Categorical(range(400)), "x": Continuous(0, 1)}), "linear", 800, rng=0
    )
    assert design.efficiency_bound > 0.9999
