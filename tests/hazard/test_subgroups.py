"""Effects within subgroups and periods, and their tests."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pybridge
from pybridge.errors import InputError
from tests.hazard.conftest import simulated_panel


def test_each_group_is_its_own_model_and_the_test_compares_them(survey):
    fit = pybridge.estimate_effects(survey, "dropout", ["educ", "age"], by="online")
    alone = [pybridge.estimate_effects(survey, "dropout", ["educ", "age"], where={"online": code}) for code in (0, 1)]
    expected = pd.concat(each.table for each in alone)
    np.testing.assert_allclose(
        fit.by_group[["estimate", "std_error", "ame", "n"]], expected[["estimate", "std_error", "ame", "n"]]
    )
    difference = (alone[1].table["estimate"] - alone[0].table["estimate"]).to_numpy()
    chi2 = difference @ np.linalg.solve(alone[0].covariance + alone[1].covariance, difference)
    assert fit.by_group_tests["variable"].tolist() == ["educ", "age", "(all treatments)"]
    assert fit.by_group_tests.iloc[-1].dropna().tolist()[1:] == pytest.approx([3, chi2, stats.chi2.sf(chi2, 3)])


def test_a_control_that_acts_differently_by_group_makes_no_difference_in_the_effect():
    random = np.random.default_rng(0)
    x, group = random.standard_normal(6000), random.integers(2, size=6000)
    treated = x + random.standard_normal(6000) > 0
    frame = pd.DataFrame({"x": x, "group": group, "treated": treated * 1})
    frame["y"] = (random.logistic(size=6000) < np.where(group, x, -x)) * 1
    assert pybridge.estimate_effects(frame, "y", "treated", by="group").by_group_tests["p_value"][0] > 0.05
    frame["y"] = (random.logistic(size=6000) < x + 0.6 * treated * group) * 1
    fit = pybridge.estimate_effects(frame, "y", "treated", by="group")
    assert fit.by_group_tests["p_value"][0] < 0.001
    assert any(sentence.startswith("The effects of “treated” differ between") for sentence in fit.findings)


def test_groups_that_share_their_clusters_are_correlated(survey):
    twice = pd.concat([survey.assign(copy=copy, home=range(len(survey))) for copy in (0, 1)], ignore_index=True).drop(
        index=0
    )
    covariance = pybridge.estimate_effects(
        twice, "dropout", "online", by="copy", cluster="home"
    ).estimates.within_groups.covariance
    assert covariance[0, 1] == pytest.approx(covariance[0, 0], rel=0.02)


def test_a_group_keeps_the_reference_and_loses_only_what_it_lacks(survey):
    survey["site"] = np.where((survey["educ"] != "medium") & (survey.index % 2 == 0), "north", "south")
    survey.loc[:5, "site"] = "tiny"
    fit = pybridge.estimate_effects(survey, "dropout", "educ", by="site", references={"educ": "high"})
    table = fit.by_group.set_index(["subgroup", "contrast"])
    assert table.index[table["estimate"].notna()].tolist() == [
        ("north", "low vs high"),
        ("south", "low vs high"),
        ("south", "medium vs high"),
    ]
    assert table.loc[("tiny", "low vs high"), "note"].startswith("Not estimable")
    assert fit.by_group_tests["contrasts"].tolist() == [1]


def test_several_columns_are_crossed_as_in_the_other_analyses():
    random = np.random.default_rng(0)
    columns = {"treated": [0, 1], "sex": ["female", "male"], "site": ["north", "south"]}
    frame = pd.DataFrame({name: random.choice(values, 2000) for name, values in columns.items()})
    frame["y"] = (random.logistic(size=2000) < frame["treated"]) * 1
    frame.loc[:99, "site"] = None
    both = frame.assign(both=frame["sex"] + ", " + frame["site"])

    def subgroups(data, by):
        return pybridge.estimate_effects(data, "y", "treated", controls=[], by=by).by_group

    assert subgroups(frame, ["sex"]).equals(subgroups(frame, "sex"))
    pd.testing.assert_frame_equal(subgroups(frame, ["sex", "site"]), subgroups(both, "both"))


@pytest.mark.parametrize(("by", "words"), [("online", "the only treatment"), ("same", "subgroups need 2 to")])
def test_a_column_that_forms_no_subgroups_is_refused(survey, by, words):
    with pytest.raises(InputError, match=words):
        pybridge.estimate_effects(survey.assign(same=1), "dropout", "online", by=by)


def test_selection_of_the_survivors_shows_as_an_effect_that_fades():
    panel = simulated_panel("unobserved frailty", people=8000, frailty=2, effect=2)
    fit = pybridge.estimate_effects(panel, "dropout", "treated")
    periods = fit.over_time
    assert (periods["n"].sum(), periods["events"].sum()) == (fit.overview()["person_waves"], fit.overview()["events"])
    assert periods["subgroup"][0] == "1"
    assert periods["estimate"].iloc[-1] < periods["estimate"].iloc[0] - 0.3
    # One exit a person leaves the periods all but uncorrelated.
    slope, covariance = np.polyfit(periods["time"], periods["estimate"], 1, w=1 / periods["std_error"], cov="unscaled")
    assert fit.over_time_tests["trend_f"][0] == pytest.approx(slope[0] ** 2 / covariance[0, 0], rel=0.1)
    assert any("differ with time" in sentence and "selection of the survivors" in sentence for sentence in fit.findings)
