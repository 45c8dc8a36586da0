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
        (lambda sheet: sheet.drop(index=4), "the first being run 5"),
        (lambda sheet: pd.concat([sheet, sheet[:1]]), "repeated"),
        (lambda sheet: sheet.assign(value=sheet.value.where(sheet.run != 3)), "line 4, column 'value'"),
        (lambda sheet: sheet.drop(columns="rule"), "no column 'rule'"),
        (lambda sheet: sheet.assign(rule=sheet.rule.str.replace("repeats", "copies")), "'rule' was edited"),
    ],
)
def test_an_incomplete_sheet_is_refused(run, spoil, message):
    spoil(completed(run)).to_csv("done.csv", index=False)
    result = run("estimate done.csv")
    assert result.status == 1 and message in result.err


def test_a_sheet_of_format_one_opens(run):
    about = '"{""format"": 1, ""inputs"": {""x"": ""0:2""}, ""lebesgue"": true, '
    about += '""method"": ""dirichlet"", ""nodes"": 2, ""repeats"": 1}"'
    Path("done.csv").write_text(f"run,x,weight,value,rule\n1,0.4,1,3,{about}\n2,1.5,1,4,{about}\n")
    assert run("estimate done.csv").table.value[0] == 7
