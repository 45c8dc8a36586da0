import numpy as np
import pytest
import volsamp as vs

FACTORS = "-f temp=20:80 -f time=1:5 --model interactions"


def test_a_split_plot_from_plan_to_more_runs(run):
    plan = run(f"design {FACTORS} --blocks 6x2 --hard temp --seed 1").table
    assert list(plan) == ["block", "temp", "time"] and plan.groupby("block").temp.nunique().max() == 1
    plan["y"] = plan.temp / 10 + plan.block % 3 + np.random.default_rng(0).normal(size=12)
    plan.to_csv("plan.csv", index=False)
    found = run(f"fit plan.csv {FACTORS} --maximize y")
    expected = vs.fit(plan, "y", "interactions", blocks=vs.Blocks()).coefficients
    assert (
        found.table.p_value.tolist() == pytest.approx(expected.p_value.tolist()) and "temp = 80" in found.err
    )
    more = run(f"design {FACTORS} --blocks 2x2 --hard temp --fixed plan.csv --seed 1").table
    assert more.block.tolist() == np.repeat(range(1, 9), 2).tolist() and more.y.count() == 12


@pytest.mark.parametrize("words", ["--hard temp --runs 8", "--blocks four", "--blocks 99999999x9", ""])
def test_bad_groups_get_one_line(run, words):
    result = run(f"design {FACTORS} {words}")
    assert result.status and len(result.err.strip().splitlines()) == 1


def test_other_kinds_of_design(run):
    dose = run("design -f x=0:6 --family binomial --guess 0,4 --runs 2 --seed 1").table
    assert sorted(dose.x) == pytest.approx([1.8425, 4.1577], abs=0.01)
    latin = run("design -f a=0:1 -f b=0:1 --fill maximin --latin --runs 4 --seed 1").table
    assert sorted(latin.a) == [0.125, 0.375, 0.625, 0.875]
    assert len(run("design -f a=0:1 -f b=0:1 -f c=0:1 -f d=0:1 --screening").table) == 9
    assert "--blocks has no meaning" in run("design -f a=0:1 --fill maxpro --blocks 2x2").err
