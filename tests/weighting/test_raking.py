"""Raking meets the totals, and says what it did."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import pybridge
from pybridge import InputError
from tests.conftest import panel_of, simulated_long

TOTALS = {"sex": {"male": 4000, "female": 6000}, "device": {"phone": 5000, "tablet": 2000, "desktop": 3000}}


@pytest.fixture(scope="module")
def frame():
    return simulated_long(people=1000, waves=3)


@pytest.fixture(scope="module")
def panel(frame):
    return panel_of(frame, household=[])


def answers(frame, table):
    keys = pd.DataFrame({"pid": table["id"], "year": table.get("wave", 2003)})
    return keys.merge(frame, how="left")


def test_every_replicate_meets_the_totals_and_the_result_shows_them(frame, panel):
    result = pybridge.weights(panel, totals=TOTALS, replicates=10)
    weights = result.table.drop(columns=["id", "design_weight"])
    given = answers(frame, result.table)
    np.testing.assert_allclose(weights.groupby(given["sex"]).sum().T, [[4000, 6000]] * 11, rtol=1e-5)
    np.testing.assert_allclose(weights.groupby(given["device"]).sum().T, [[3000, 5000, 2000]] * 11, rtol=1e-5)
    np.testing.assert_allclose(result.raking[["asked", "achieved"]].T, [[4000, 6000, 5000, 2000, 3000]] * 2)
    raked = result.balance[result.balance["raked"]]
    np.testing.assert_allclose(raked["target"], [0.4, 0.6, 0.5, 0.2, 0.3])
    np.testing.assert_allclose(raked["gap_after"], 0, atol=1e-7)
    assert "raked to the known totals" in " ".join(result.findings)
    assert "(target 60.0%)" in result.plot().to_json()


def test_shares_keep_the_sum_of_the_weights_and_ranges_may_be_spelled_as_printed(frame, panel):
    table = pybridge.weights(panel, totals={"age": {"..39": 0.3, "40-64": 0.5, "65+": 0.2}}).table
    bands = np.digitize(answers(frame, table)["age"], [40, 65])
    np.testing.assert_allclose(np.bincount(bands, table["weight"]), [300, 500, 200])


def test_a_file_gives_totals_by_wave(frame, panel, tmp_path):
    path = tmp_path / "totals.csv"
    path.write_text(
        "Wave;Variable;Category;Total;Percent\n;sex;male;999;\n;sex;female;9999;\n2003;sex;male;300;\n"
        "2003;sex;female;700;\n2003;age;..49;;62,5\n2003;age;50..;;37,5\n2020;sex;male;1;\n"
    )
    table = pybridge.weights(panel, wave="all", totals_file=path).table
    given = answers(frame, table)
    np.testing.assert_allclose(
        table["weight"].groupby([table["wave"], given["sex"]]).sum(), [999, 9999] * 2 + [300, 700]
    )
    last = table["wave"] == 2003
    assert table["weight"][last & (given["age"] < 50)].sum() == pytest.approx(625)
    np.testing.assert_allclose(table["longitudinal_weight"][last].groupby(given["sex"]).sum(), [300, 700])
    only_last = pd.DataFrame({"wave": 2003, "variable": "sex", "category": ["male", "female"], "share": 0.5})
    with pytest.raises(InputError, match="no totals for wave 2001, 2002"):
        pybridge.weights(panel, wave="all", totals_file=only_last)


def test_codes_name_categories_and_refusals_need_no_total(frame, tmp_path):
    coded = frame[["pid", "year", "responded"]].assign(region=np.where(frame["pid"] % 10, 2 + frame["pid"] % 3, 1))
    labels = {"region": {1: "Refused", 2: "North", 3: "South", 4: "West"}}
    pyreadstat.write_sav(coded, tmp_path / "panel.sav", variable_value_labels=labels)
    panel = pybridge.load_panel(tmp_path / "panel.sav", id="pid", wave="year", reading={"missing": {"region": []}})
    result = pybridge.weights(panel, totals={"region": {2: 200, "south": 300, "4": 500}})
    sums = result.table["weight"].groupby(answers(coded, result.table)["region"]).sum()
    np.testing.assert_allclose(sums, [100, 180, 270, 450], rtol=0.01)
    assert result.raking["category"].tolist() == ["North", "South", "West", "no total"]
    np.testing.assert_allclose(result.raking["achieved_share"][:3], [0.2, 0.3, 0.5])
    assert any("“Refused” need no total" in note for note in result.notes)


@pytest.mark.parametrize(
    ("totals", "message"),
    [
        (TOTALS | {"sex": {"male": 4000, "female": 6020}}, "10,020 for sex, 10,000 for device"),
        ({"sex": {"male": 0.4, "female": 0.5}}, "add up to 90.00%"),
        ({"sex": {"men": 1, "female": 1}}, "name men.*categories are male, female"),
        ({"device": {"phone": 1, "tablet": 1}}, "leave out desktop"),
        ({"age": {"..40": 30, "40..": 70}}, r"overlap in \.\.40 and 40\.\."),
        ({"age": {"..39": 30, "45..": 70}}, "leave out the values between 39 and 45"),
        ({"age": {"25..39": 30, "40..": 70}}, "leave out the values below 25"),
        ({"pid": {"..1499": 10, "1500..": 10}, "hid": {"..249": 5, "250..": 15}}, "contradict the sample"),
    ],
)
def test_totals_that_cannot_be_right_are_refused_with_the_cause(panel, totals, message):
    with pytest.raises(InputError, match=message):
        pybridge.weights(panel, totals=totals)


@pytest.mark.parametrize("cells", [("49", "51"), ("49%", "51%"), ("0.49", "0.51")])
def test_percentages_may_be_written_as_a_spreadsheet_does(panel, tmp_path, cells):
    (tmp_path / "totals.csv").write_text("variable,category,percent\nsex,male,{}\nsex,female,{}\n".format(*cells))
    plain = pybridge.weights(panel, totals={"sex": {"male": 0.49, "female": 0.51}})
    pd.testing.assert_frame_equal(pybridge.weights(panel, totals_file=tmp_path / "totals.csv").table, plain.table)


def test_crossed_margins_are_met_cell_by_cell(frame, panel):
    cells = {"male*..39": 0.2, "male*40..": 0.3, "female * ..49": 0.4, "female * 50+": 0.1}
    result = pybridge.weights(panel, totals={"sex*age": cells, "device": TOTALS["device"]}, replicates=3)
    given = answers(frame, result.table)
    is_old = given["age"] >= np.where(given["sex"] == 1, 40, 50)
    sums = result.table.filter(regex="^(weight|replicate_)").groupby([given["sex"], is_old]).sum()
    np.testing.assert_allclose(sums.T, [[2000, 3000, 4000, 1000]] * 4, rtol=1e-5)
    assert result.raking["category"][:2].tolist() == ["male, up to 39", "male, 40 and over"]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"male*..39": 0.2, "male*40..": 0.3, "female*..39": 0.5}, r"leave out female\*40\.\., where"),
        ({"male*..39": 0.2, "male*30..": 0.3, "female*18..": 0.5}, "overlap"),
        ({"male": 0.5, "female*18..": 0.5}, "a category of each variable"),
    ],
)
def test_crossed_margins_that_do_not_cover_everybody_once_are_refused(panel, cells, message):
    with pytest.raises(InputError, match=message):
        pybridge.weights(panel, totals={"sex*age": cells})


def test_raking_stays_within_the_cap_or_names_the_margin_that_cannot(frame, panel):
    totals = {"sex": {"male": 0.5, "female": 0.5}, "age": {"..29": 0.22, "30..": 0.78}}
    free, capped = (pybridge.weights(panel, totals=totals, trim=trim).table for trim in (100, 3))
    assert free["weight"].max() > 3.2 * free["weight"].median()
    assert capped["weight"].max() == pytest.approx(3 * capped["weight"].median())
    assert np.average(answers(frame, capped)["age"] < 30, weights=capped["weight"]) == pytest.approx(0.22)
    with pytest.raises(InputError, match=r"totals of Age cannot be met with no adjustment above 1\.5 times"):
        pybridge.weights(panel, totals=totals, trim=1.5)


def test_a_cap_that_was_not_named_rises_to_let_the_totals_be_met(frame, panel):
    result = pybridge.weights(panel, totals={"age": {"..24": 0.5, "25..": 0.5}})
    weights = result.table["weight"]
    assert np.average(answers(frame, result.table)["age"] < 25, weights=weights) == pytest.approx(0.5)
    assert not weights.max() / weights.median() > result.waves["cap"].item() * (1 + 1e-9)
