"""Response rates, retention and flows."""

import numpy as np
import pandas as pd
import pytest

import pybridge

CASES = {"I": 50, "P": 10, "R": 14, "NC": 9, "O": 3, "UO": 8, "NE": 6}
STATUS = {
    "column": "outcome",
    "responded": ["I"],
    "partial": ["P"],
    "not_responded": ["R", "NC", "O", "UO"],
    "ineligible": ["NE"],
    "kinds": {"refusal": ["R"], "noncontact": ["NC"], "other": ["O"], "unknown_eligibility": ["UO"]},
}
#: From R's outcomerate package: outcomerate(x, e = eligibility_rate(x)), with x <- rep(names(CASES), CASES).
OUTCOMERATE = {
    "rr1": 0.53191489,
    "rr2": 0.63829787,
    "rr3": 0.53488372,
    "rr4": 0.64186047,
    "rr5": 0.58139535,
    "rr6": 0.69767442,
    "coop1": 0.64935065,
    "coop2": 0.77922078,
    "coop3": 0.67567568,
    "coop4": 0.81081081,
    "ref1": 0.14893617,
    "ref2": 0.14976744,
    "ref3": 0.1627907,
    "con1": 0.81914894,
    "con2": 0.82372093,
    "con3": 0.89534884,
}


def coded_panel(**options):
    outcomes = np.repeat(list(CASES), list(CASES.values()))
    frame = pd.DataFrame(
        {"pid": np.tile(range(100), 2), "wave": np.repeat([1, 2], 100), "outcome": [*"I" * 100, *outcomes]}
    )
    frame["design"] = np.where(frame["pid"] < 50, 3.0, 1.0)
    return pybridge.load_panel(frame, id="pid", wave="wave", status=STATUS, **options)


def test_the_rates_are_those_of_outcomerate():
    row = pybridge.response_rates(coded_panel()).table.iloc[1]
    assert len(OUTCOMERATE) == 16
    assert row[list(OUTCOMERATE)].to_dict() == pytest.approx(OUTCOMERATE, abs=1e-7)
    assert not any("weighted" in name for name in row.index)


def test_weighted_rates_have_names_of_their_own():
    row = pybridge.response_rates(coded_panel(weight="design")).table.iloc[1]
    assert row[["rr1", "rr1_weighted", "retention_weighted"]].tolist() == pytest.approx([50 / 94, 150 / 194, 160 / 194])


def test_retention_and_flows_by_cohort():
    histories = {"111": 30, "101": 10, "110": 20, "100": 40, "011": 15, "010": 5}
    people = np.repeat(list(histories), list(histories.values()))
    rows = [(pid, wave + 1) for pid, history in enumerate(people) for wave in range(3) if history[wave] == "1"]
    result = pybridge.response_rates(
        pybridge.load_panel(pd.DataFrame(rows, columns=["pid", "wave"]), id="pid", wave="wave"), "cohort"
    )
    last = result.table[result.table["wave"] == 3]
    shown = ["issued", "rr2", "retention", "cumulative_retention", "unbroken_retention"]
    np.testing.assert_allclose(last[shown], [[100, 0.4, 0.6, 0.4, 0.3], [20, 0.75, 0.75, 0.75, 0.75]])
    assert result.table["wave"].tolist() == [1, 2, 2, 3, 3]
    assert result.overall["retention"].iloc[-1] == pytest.approx(45 / 70)
    flows = result.flows[result.flows["wave"] == 3].set_index(["from", "to"])["people"].to_dict()
    assert flows == {
        ("answered", "answered"): 45,
        ("answered", "missed"): 25,
        ("missed", "answered"): 10,
        ("missed", "missed"): 40,
    }
    assert not {"coop1", "ref1", "con1"} & set(result.table)
    assert any("or contact, since the status codes do not tell refusal or noncontact" in note for note in result.notes)


def test_people_who_left_count_against_retention_but_are_no_longer_issued(large):
    panel = pybridge.load_panel(large, id="pid", wave="year", exit_after=1)
    by_sex = pybridge.response_rates(panel, ["sex", "device"])
    last = by_sex.overall.iloc[-1]
    assert last["issued"] < last["eligible"] == 4000
    assert last["cumulative_retention"] == last["responded"] / 4000
    assert by_sex.table.query("wave == 2006")["responded"].agg(["size", "sum"]).tolist() == [6, last["responded"]]


def test_nobodys_own_words_name_a_group_or_enter_a_refusal(long):
    job = np.where(
        long["pid"] % 100, np.where(long["pid"] % 2, "clerk", "nurse"), "Mayor of " + long["pid"].astype(str)
    )
    panel = pybridge.load_panel(long.assign(job=job), id="pid", wave="year")
    assert set(pybridge.response_rates(panel, "job").table["group"]) == {"clerk", "nurse", "rare answers"}
    with pytest.raises(pybridge.InputError, match="leave out rare answers, where"):
        pybridge.weights(panel, wave=2001, totals={"job": {"clerk": 1, "nurse": 1}})


def test_no_rate_is_shown_for_a_handful_of_people(long):
    panel = pybridge.load_panel(long.assign(place=np.where(long["pid"] < 1003, "isle", "city")), id="pid", wave="year")
    result = pybridge.response_rates(panel, "place")
    assert set(result.table["group"]) == {"city"}
    assert result.overall["eligible"].max() == result.table["eligible"].max() + 3


def test_notes_tell_how_leavers_and_newcomers_enter_the_rates():
    """Of 100 members, 60 answer wave 2, 30 miss it and 10 have left; 50 newcomers all answer."""
    codes = [*"I" * 100, *"I" * 60, *"R" * 30, *"X" * 10, *"I" * 50]
    frame = pd.DataFrame({"pid": [*range(100), *range(150)], "wave": np.repeat([1, 2], [100, 150]), "code": codes})
    status = {"column": "code", "responded": ["I"], "not_responded": ["R"], "exited": ["X"]}
    notes = " ".join(pybridge.response_rates(pybridge.load_panel(frame, id="pid", wave="wave", status=status)).notes)
    assert "at the next wave (10 people)" in notes
    assert "73.3% with its 50 newcomers, and 60.0% without" in notes


def test_kinds_that_no_miss_has_give_no_cooperation_rate():
    frame = pd.DataFrame({"pid": np.tile(range(10), 2), "wave": np.repeat([1, 2], 10), "responded": [1] * 17 + [0] * 3})
    panel = pybridge.load_panel(frame, id="pid", wave="wave", status={"kinds": {"refusal": [2], "noncontact": [3]}})
    assert "coop1" not in pybridge.response_rates(panel).table
