import itertools

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
import volsamp as vs
from scipy import stats

SQUARE = vs.Space({"a": vs.Continuous(-1, 1), "b": vs.Continuous(-1, 1)})
GRID = pd.DataFrame(list(itertools.product([-1.0, 0, 1], repeat=2)) * 2, columns=["a", "b"])


def test_least_squares_against_statsmodels():
    y = 3 + GRID.a - 2 * GRID.b**2 + np.random.default_rng(0).normal(size=18)
    fit = vs.fit(GRID, y, "quadratic")
    theirs = smf.ols("y ~ a + b + a:b + I(a**2) + I(b**2)", GRID.assign(y=y)).fit()
    np.testing.assert_allclose(
        fit.coefficients[["estimate", "std_error", "p_value"]].T, [theirs.params, theirs.bse, theirs.pvalues]
    )
    assert (fit.r_squared, fit.adjusted_r_squared) == pytest.approx((theirs.rsquared, theirs.rsquared_adj))
    np.testing.assert_allclose(
        np.transpose(fit.interval(GRID, "run")), theirs.get_prediction().conf_int(obs=True)
    )
    whole = smf.ols("y ~ C(a) * C(b)", GRID.assign(y=y)).fit()
    assert fit.anova.loc["lack of fit", "p_value"] == pytest.approx(whole.compare_f_test(theirs)[1])
    assert fit.reduce().terms == ("Intercept", "a", "b", "b^2")


def test_a_balanced_split_plot_gives_the_classical_tests():
    rng = np.random.default_rng(0)
    runs = pd.DataFrame({"w": np.repeat([-1, 1], 9), "s": list("xyz") * 6, "block": np.repeat(range(6), 3)})
    y = runs.w + rng.normal(size=6)[runs.block] * 2 + rng.normal(size=18)
    anova = vs.fit(runs, y, "interactions", blocks=vs.Blocks()).anova
    means = y.groupby(runs.block).mean()
    assert anova.error_df.tolist() == pytest.approx([4, 8, 8])
    assert anova.p_value["w"] == pytest.approx(stats.ttest_ind(means[:3], means[3:]).pvalue)


def test_tests_hold_their_level_and_power_in_an_unbalanced_split_plot():
    blocks = vs.Blocks([2, 3, 4, 5, 2, 4, 3, 3], hard_to_change="a")
    design = vs.optimal_design(SQUARE, "linear", 26, blocks=blocks, rng=0)
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(400, 8))[:, design.points.block - 1] + rng.normal(size=(400, 26))
    null = np.mean([design.fit(y).anova.p_value["a"] < 0.05 for y in noise])
    found = np.mean([design.fit(y + design.points.a).anova.p_value["a"] < 0.05 for y in noise])
    assert 0.02 < null < 0.08 and found == pytest.approx(design.power().power["a"], abs=0.07)


def test_published_power():
    space = vs.Space(
        {"x": vs.Continuous(0, 1), "two": vs.Categorical(["a", "b"]), "three": vs.Categorical([*"abc"])}
    )
    power = vs.optimal_design(space, "linear", 12, rng=0).power().power
    assert power[["x", "two", "three"]].tolist() == pytest.approx([0.8424665, 0.8424665, 0.5165386], abs=1e-7)


def test_the_optimum_keeps_to_a_constraint():
    space = vs.Space(SQUARE.factors, "a + b <= 0.5")
    fit = vs.fit(GRID, 5 - (GRID.a - 0.8) ** 2 - (GRID.b - 0.3) ** 2, "quadratic", space)
    assert fit.optimum("max").point.tolist() == pytest.approx([0.5, 0], abs=1e-4)
    assert fit.optimum(4.0).value == pytest.approx(4)


def test_cases_with_nothing_to_test():
    saturated = vs.fit(GRID.iloc[[0, 2, 6]], [1, 2, 4], "linear")
    constant = vs.fit(GRID, np.ones(18), "linear")
    for fit, words in (saturated, "left over"), (constant, "exactly"):
        assert list(fit.coefficients) == ["estimate"] and "p_value" not in fit.anova and words in repr(fit)
    with pytest.raises(ValueError, match="separated"):
        vs.fit(GRID, 1 * (GRID.a > 0), vs.GLM("linear", "binomial"))
    level = vs.fit(GRID, np.tile([1, -1, 0.2], 6) + GRID.a, "a", blocks=vs.Blocks([3] * 6))
    assert level.variance_components["block"] == 0 and "zero" in level.notes[0]


def test_missing_and_several_responses():
    y = pd.DataFrame(
        {"p": GRID.a + np.sin(GRID.index), "q": GRID.b.where(GRID.index != 4) + np.cos(GRID.index)}
    )
    fits = vs.fit(GRID, y, "linear")
    np.testing.assert_allclose(fits["q"].mean, vs.fit(GRID.drop(4), y.q.drop(4), "linear").mean)
    assert np.isnan(fits["q"].residuals[4]) and "1 run(s)" in fits["q"].notes[0] and not fits["p"].notes


def test_counts_and_curves():
    rng = np.random.default_rng(0)
    counts = rng.poisson(np.exp(2 + GRID.a))
    fit = vs.fit(GRID, counts, vs.GLM("linear", "poisson"))
    np.testing.assert_allclose(
        fit.predict(GRID), smf.poisson("y ~ a + b", GRID.assign(y=counts)).fit(disp=0).predict()
    )
    t = np.linspace(0, 5, 30)
    curve = vs.fit(
        t[:, None],
        4 * np.exp(-t) + 0.01 * rng.normal(size=30),
        vs.Nonlinear(lambda X, p: p[0] * np.exp(-p[1] * X[:, 0]), [2, 2]),
    )
    assert (np.abs(curve.mean - [4, 1]) < 4 * curve.coefficients.std_error).all() and curve.sigma < 0.02


def test_a_plans_own_groups_count_unasked():
    runs, y = GRID.assign(block=np.arange(18) // 3), np.sin(np.arange(18))
    assert "block" in vs.fit(runs, y, "linear").variance_components
    assert "block" in vs.fit(runs, y, "a + block").terms
