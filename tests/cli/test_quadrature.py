from pathlib import Path

import numpy as np
import pandas as pd
import pytest

EXACT = (np.e - 1) * np.exp(-0.5)


def completed(run, options=""):
    sheet = run(f"rule -f x=0:1 -f y=normal(0,1) --nodes 60 --seed 1 {options}").table
    return sheet.assign(value=np.exp(sheet.x) * np.cos(sheet.y))


@pytest.mark.parametrize(
    ("options", "width"),
    [("", 1e-3), ("--method least-squares", 0.1), ("--method dirichlet --repeats 6", 0.2)],
)
def test_a_sheet_survives_sorting_rounding_and_a_workbook(run, options, width):
    completed(run, options).sort_values("y").round(9).to_excel("done.xlsx", index=False)
    found = run("estimate done.xlsx --level 0.999").table.iloc[0]
    assert found.low < EXACT < found.high and found.std_error < width


def test_added_columns_and_plain_integrals(run):
    sheet = run("rule -f x=0:3 -n 16 --lebesgue").table
    sheet.assign(one=1.0, square=sheet.x**2, note="ok").to_csv("done.csv", sep=";", decimal=",", index=False)
    assert run("estimate done.csv").table.set_index("column").value.to_dict() == pytest.approx(
        {"one": 3, "square": 9}, rel=1e-4
    )


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda sheet: pd.concat([sheet, sheet[:1]]), "repeated"),
        (
            lambda sheet: sheet.assign(value=sheet.value.astype(str).where(sheet.run != 3, "1.2.3")),
            "line 4, column 'value'",
        ),
        (lambda sheet: sheet.drop(columns="rule"), "no column 'rule'"),
        (lambda sheet: sheet.assign(rule=sheet.rule.str.replace("repeats", "copies")), "'rule' was edited"),
    ],
)
def test_an_incomplete_sheet_is_refused(run, spoil, message):
    spoil(completed(run)).to_csv("done.csv", index=False)
    result = run("estimate done.csv")
    assert result.status == 1 and message in result.err


@pytest.mark.parametrize("options", ["", "--method dirichlet --repeats 2"])
def test_failed_and_missing_runs_are_reported(run, options):
    sheet = completed(run, options)
    sheet.assign(value=sheet.value.where(sheet.run != 3)).drop(index=4).to_csv("done.csv", index=False)
    result = run("estimate done.csv")
    assert result.table.value[0] == pytest.approx(EXACT, abs=1e-3)
    assert "1 failed, with no value: line 4" in result.err and "1 missing: run 5" in result.err


def test_next_runs_go_round(run):
    sheet = run("rule -f x=0:1 -f y=normal(0,1) --nodes 8 --seed 1").table.assign(note="mine")
    errors = []
    for size in 20, 32:
        sheet.assign(value=np.exp(sheet.x) * np.cos(sheet.y)).to_csv("runs.csv", index=False)
        errors.append(abs(run("estimate runs.csv").table.value[0] - EXACT))
        assert run("estimate runs.csv --next 12 --seed 1 -o runs.csv --force").status == 0
        sheet = pd.read_csv("runs.csv")
        assert sheet.run.tolist() == list(range(1, size + 1)) and sheet.value.isna().sum() == 12
    assert errors[1] < errors[0] / 3 and sheet.note.count() == 8


def test_own_runs_and_statistics(run):
    nodes = np.random.default_rng(0).random((30, 2))
    pd.DataFrame({"ID": range(30), "B": nodes[:, 1], "A": nodes[:, 0], "sum": nodes @ [3, 4]}).to_csv(
        "own.csv", index=False
    )
    assert "--input" in run("estimate own.csv").err
    found = run(
        "estimate own.csv -f a=0:1 -f b=0:1 --variance --quantile 0.5 --above 6 --below 1 --sobol"
    ).table
    exact = [3.5, 25 / 12, 3.5, 1 / 24, 1 / 24, 0.36, 0.36, 0.64, 0.64]
    assert found.value.tolist() == pytest.approx(exact, abs=2e-3) and set(found.column) == {"sum"}
    assert len(run("estimate own.csv -f a=0:1 -f b=0:1 --next 4").table) == 34
    assert "outside the input's range" in run("estimate own.csv -f a=0:0.5 -f b=0:1").err


def test_a_sheet_of_format_one_opens(run):
    about = '"{""format"": 1, ""inputs"": {""x"": ""0:2""}, ""lebesgue"": true, '
    about += '""method"": ""dirichlet"", ""nodes"": 2, ""repeats"": 1}"'
    Path("done.csv").write_text(f"run,x,weight,value,rule\n1,0.4,1,3,{about}\n2,1.5,1,4,{about}\n")
    assert run("estimate done.csv").table.value[0] == 7
