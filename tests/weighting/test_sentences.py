"""Each sentence of a release is tested against the numbers that it rests on."""

import re

import numpy as np
import pandas as pd
import pytest

import pybridge
from benchmarks.weights_designs import People
from pybridge import InputError
from pybridge.reporting.document import Bullets, Paragraph


def numbers(sentences, start):
    (sentence,) = [each for each in sentences if start in each]
    return [float(each.replace(",", "")) for each in re.findall(r"\d[\d,]*\.?\d*", sentence)]


@pytest.fixture(scope="module")
def frame():
    """The young leave, the old are oversampled, and one person missed the first wave."""
    people = People(np.random.default_rng(0), 2000, 3)
    people.income = np.round(3000 + 700 * people.wealth[:, :1] + 100 * people.random.standard_normal((2000, 3)))
    tenure = np.array(["owns", "rents", "Refused", "boat"])[np.digitize(np.arange(2000), [1200, 1900, 1992])]
    simulation = people.follow(people.sex, lambda wave: 0.5 + people.age / 200, tenure_of_home=tenure)
    frame = simulation.frame.assign(responded=1, design=lambda rows: np.where(rows["age"] > 60, 1.0, 2.0))
    late = pd.DataFrame({"pid": [9000, 9001], "wave": [1, 3], "responded": 0, "design": 1.0})
    return pd.concat([frame, late], ignore_index=True)


@pytest.fixture(scope="module")
def release(frame):
    panel = pybridge.load_panel(frame, id="pid", wave="wave", weight="design", missing={"tenure_of_home": []})
    totals = {"age": {"..49": 0.7, "50..": 0.3}}
    return pybridge.release(panel, ["age", "income", "tenure_of_home"], totals=totals, trim=3, replicates=30)


@pytest.fixture(scope="module")
def last(frame, release):
    """The last wave's respondents, with their answers and the weights that are handed out."""
    return release.table.query("wave == 3").merge(frame, left_on=["id", "wave"], right_on=["pid", "wave"])


def test_the_response_rate_is_one_number_everywhere(release, last):
    rate, asked, answered = numbers(release.findings, "The response rate")[-3:]
    assert (asked, answered) == (2002, len(last))
    assert rate == pytest.approx(100 * answered / asked, abs=0.05)
    assert not any("response_rate" in table for table in release.tables().values())


def test_the_design_effect_is_that_of_the_weights(release, last):
    count, _, eligible, effective, effect, before = numbers(release.findings, "stand for")
    assert (count, eligible) == (len(last), 2002)
    assert effective == pytest.approx(last["weight"].sum() ** 2 / (last["weight"] ** 2).sum(), abs=0.5)
    assert effect == pytest.approx(count / effective, abs=0.01)
    assert before == pytest.approx(count * (last["design"] ** 2).sum() / last["design"].sum() ** 2, abs=0.005)


def test_design_attrition_and_raking_are_told_apart(frame, release, last):
    _, weighted, _, plain, by_design, adjusted, raked, low, high = numbers(release.findings, "age at wave")
    first = frame.query("wave == 1 and responded == 1")
    assert plain == pytest.approx(last["age"].mean(), abs=0.005)
    assert by_design == pytest.approx(np.average(last["age"], weights=last["design"]), abs=0.005)
    assert adjusted == pytest.approx(np.average(first["age"], weights=first["design"]), abs=0.2)
    assert raked == weighted == pytest.approx(np.average(last["age"], weights=last["weight"]), abs=0.005)
    assert low < weighted < high < adjusted


def test_one_newcomer_who_did_not_answer_does_not_take_the_range_away(release):
    income = release.bias.table.query("variable == 'income'")
    assert income["proxy_correlation"].iloc[-1] > 0.9
    assert income["low"].notna().all()
    assert not any("no range" in note or "no limit" in note for note in (*release.notes, *release.findings))


def test_many_newcomers_who_did_not_answer_are_named_as_the_reason_for_no_range(frame):
    newcomers = frame.query("wave == 1").head(600).assign(wave=3, pid=lambda rows: rows["pid"] + 10_000)
    newcomers.loc[newcomers.index % 2 == 0, ["responded", "income", "age", "sex", "unemployed"]] = [0, *[np.nan] * 4]
    rows = pd.concat([frame, newcomers])[["pid", "wave", "responded", "income", "age", "sex"]]
    result = pybridge.attrition_bias(pybridge.load_panel(rows, id="pid", wave="wave"), "income", replicates=20)
    assert result.table["low"].isna().tolist() == [False, False, True]
    assert "newcomers who did not answer" in result.findings[0]
    assert not any("hardly predicts" in text for text in (*result.notes, *result.findings))


def test_the_shares_that_are_shown_add_up_among_those_who_answered(release, last):
    shares = release.bias.latest.query("variable == 'tenure_of_home'").set_index("category")["weighted"]
    given = last[last["tenure_of_home"] != "Refused"]
    assert shares.sum() == pytest.approx(1)
    assert shares["owns"] == pytest.approx(np.average(given["tenure_of_home"] == "owns", weights=given["weight"]))
    balance = release.weights.balance.query("wave == 3 and variable == 'tenure_of_home'")
    np.testing.assert_allclose(balance[["eligible", "before", "after"]].sum(), 1)


def test_the_cap_that_is_announced_is_that_of_the_raked_weights(release, last):
    adjustments = last["weight"] / last["design"]
    count, cap = numbers(release.notes, "capped at")[:2]
    assert adjustments.max() / adjustments.median() == pytest.approx(cap)
    assert count == (adjustments > 0.99 * cap * adjustments.median()).sum()


def test_the_report_says_nothing_twice(release):
    texts = [
        text
        for block in release.report.blocks
        for text in (
            [block.text] if isinstance(block, Paragraph) else block.items if isinstance(block, Bullets) else []
        )
    ]
    assert set(release.findings) <= set(texts)
    assert len(texts) == len(set(texts))


def test_groups_that_are_one_group_are_said_to_be(frame):
    rows = frame[frame["pid"] < 9000]
    rates = pybridge.response_rates(rows, "cohort", id="pid", wave="wave")
    for result in (rates, pybridge.weights(rates.panel, by="cohort")):
        assert any("one group" in note and "single cohort" in note for note in result.notes)


def test_a_release_asks_before_it_leaves_a_design_weight_unused(frame):
    rows = frame.assign(basewt=np.exp(np.sin(frame["pid"]))).drop(columns="design")
    panel = pybridge.load_panel(rows, id="pid", wave="wave")
    with pytest.raises(InputError, match=r"weight='basewt'.*no_design_weight=True"):
        pybridge.release(panel, "income")
    release = pybridge.release(panel, "income", no_design_weight=True, replicates=20)
    assert any("although basewt looks like one" in note for note in release.notes)


@pytest.mark.parametrize("missed", [1, 3])
def test_a_weight_that_is_zero_for_nonrespondents_weights_no_rate(missed):
    random = np.random.default_rng(0)
    took = random.random((800, 3)) < [0.8 if missed == 1 else 1, 0.8, 0.8]
    weight = random.uniform(0.5, 3, 800) * took[:, missed - 1]
    rows = [
        pd.DataFrame({"id": range(800), "wave": w + 1, "responded": took[:, w] * 1, "wt": weight}) for w in range(3)
    ]
    panel = pybridge.load_panel(pd.concat(rows).assign(sex=lambda f: f["id"] % 2), id="id", wave="wave", weight="wt")
    rates = pybridge.response_rates(panel)
    assert "rr2_weighted" not in rates.table
    assert any("wt, which is no design weight" in note for note in rates.notes)
    np.testing.assert_allclose(pybridge.representativeness(panel, "sex").table["mean_propensity"], took.mean(axis=0))


def test_the_r_indicator_does_not_follow_what_is_checked_for_bias(frame):
    rows = frame[["pid", "wave", "responded", "age", "income"]].set_axis(
        ["pid", "wave", "responded", "q1", "q2"], axis=1
    )
    panel = pybridge.load_panel(rows, id="pid", wave="wave")
    first, second = (pybridge.release(panel, name, replicates=20).representativeness for name in ("q1", "q2"))
    pd.testing.assert_frame_equal(first.table, second.table)


def test_a_lower_level_narrows_the_intervals(release):
    for level, ratio in ((0.95, 1), (0.5, 0.674 / 1.96)):
        table = pybridge.representativeness(release.panel, "age", level=level).table
        wide = pybridge.representativeness(release.panel, "age").table
        widths = [(each["r_high"] - each["r_low"]).iloc[-1] for each in (table, wide)]
        assert widths[0] / widths[1] == pytest.approx(ratio, rel=0.05)
    narrow, wide = (pybridge.attrition_bias(release.panel, "age", replicates=20, level=it).latest for it in (0.5, 0.95))
    assert wide["low"].item() < narrow["low"].item() < narrow["high"].item() < wide["high"].item()


def test_a_flag_that_only_leavers_have_is_not_said_to_be_adjusted_for(long):
    random = np.random.default_rng(0)
    two = long[long["year"] <= 2002]
    left = two.loc[(two["year"] == 2002) & (two["responded"] == 0), "pid"]
    flagged = two["pid"].isin(left[random.random(len(left)) < 0.3])
    result = pybridge.weights(pybridge.load_panel(two.assign(tried_again=flagged * 1), id="pid", wave="year"))
    decided = result.decisions.query("column == 'tried_again'")["decision"]
    assert decided.tolist() == ["“1” merged with “0”"]
    assert not any("for tried_again" in note for note in result.notes)
