"""Attrition tests and bounds in a randomised trial."""

import numpy as np
import pytest
from scipy.stats import norm

import pybridge
from pybridge.examples.trial import EFFECT
from pybridge.numerics.arms import Trial
from pybridge.reanalysis import bounds
from tests.reanalysis.simulated import check, thinned, trial


def losing_the_low_controls(full):
    return thinned(full, -2 + 1.2 * (1 - full["arm"]) * (full["y"] < full["y"].median()))


def by_method(result):
    return result.bounds.set_index("method")


def test_lees_bounds_trim_the_arm_that_answered_more():
    outcome = np.array([1, 2, 3, 4, np.nan, 1, 2, 3, 4, 10.0])
    arm = np.repeat([0, 1], 5)
    found = bounds.lee(Trial.of(arm), outcome)
    assert (found.low, found.high) == pytest.approx((0, 19 / 4 - 2.5))
    mirrored = bounds.lee(Trial.of(1 - arm), outcome)
    assert (mirrored.low, mirrored.high) == pytest.approx((-found.high, -found.low))


def test_ties_are_split_so_that_a_yes_no_outcome_works():
    treated = np.repeat([1.0, 0], [45, 55])
    control = np.repeat([1, 0, np.nan], [40, 40, 20])
    found = bounds.lee(Trial.of(np.repeat([0, 1], 100)), np.append(control, treated))
    assert (found.low, found.high) == pytest.approx((25 / 80 - 0.5, 45 / 80 - 0.5))


def test_the_errors_of_lees_bounds_are_their_spread():
    random = np.random.default_rng(0)
    found = []
    for _ in range(300):
        arm = random.integers(2, size=800)
        outcome = np.where(random.random(800) < 0.6 + 0.2 * arm, random.normal(size=800), np.nan)
        found.append(bounds.lee(Trial.of(arm), outcome))
    assert np.mean([each.high_std_error for each in found]) == pytest.approx(np.std([each.high for each in found]), 0.1)


def test_manskis_bounds_fill_in_the_ends_of_the_scale_and_have_a_one_sided_margin():
    long = losing_the_low_controls(trial())
    row = by_method(check(long, "y", arm="arm", scale=[-10, 10])).loc["manski"]
    wide = long.pivot(index=["pid", "arm"], columns="year", values="y")[2002]
    treated, control = wide.xs(1, level="arm").fillna(-10), wide.xs(0, level="arm").fillna(10)
    error = np.hypot(treated.sem(), control.sem())
    assert row["low"] == pytest.approx(treated.mean() - control.mean())
    assert row["conf_low"] == pytest.approx(row["low"] - norm.ppf(0.95) * error, abs=1e-3)


def test_a_baseline_tightens_the_bounds_and_shows_selective_attrition():
    result = check(losing_the_low_controls(trial(6000)), "y", arm="arm")
    plain, tightened = (by_method(result).loc[name] for name in ("lee", "lee-covariates"))
    assert tightened["high"] - tightened["low"] < 0.75 * (plain["high"] - plain["low"])
    assert tightened["low"] < 1 < tightened["high"]
    tests = result.tests.set_index("test")["p_value"]
    assert tests["differential attrition"] < 0.001 and tests["selective attrition"] < 0.01


def test_a_first_wave_that_followed_treatment_is_not_taken_for_a_baseline():
    full = trial(4000)
    full["y"] += full["arm"] * (full["year"] == 2001)
    result = check(thinned(full, np.full(len(full), -1.5)), "y", arm="arm")
    row = by_method(result).loc["lee-covariates"]
    assert row["conf_low"] < 1 < row["conf_high"]
    assert "selective attrition" not in set(result.tests["test"])


@pytest.mark.parametrize("design", [{"blocks": "block"}, {"panel": {"strata": "block"}}])
def test_blocks_with_unequal_chances(design):
    result = check(losing_the_low_controls(trial(4000, chances=(0.2, 0.8))), "y", arm="arm", **design)
    row = result.table.iloc[0]
    assert abs(row["estimate"] - 1) < 2.5 * row["std_error"] < 0.15
    assert (result.bounds["conf_low"] < 1).all() and (result.bounds["conf_high"] > 1).all()


def test_several_columns_of_blocks_are_crossed():
    long = losing_the_low_controls(trial(1000, chances=(0.2, 0.8))).assign(site=lambda long: long["pid"] % 3)
    long["both"] = 3 * long["block"] + long["site"]
    apart, together = (check(long, "y", arm="arm", blocks=blocks) for blocks in (["block", "site"], "both"))
    assert apart.table["unweighted"][0] == pytest.approx(together.table["unweighted"][0])
    assert apart.table["unweighted"][0] != check(long, "y", arm="arm", blocks="block").table["unweighted"][0]


def test_assigned_clusters_widen_every_interval():
    full = trial(2000)
    full["village"] = full["pid"] // 25
    full["arm"] = full["village"] % 2
    full["y"] += np.random.default_rng(0).normal(size=100)[full["village"]]
    long = thinned(full, np.full(len(full), -1.5))
    alone, clustered = check(long, "y", arm="arm"), check(long, "y", arm="arm", cluster="village")
    assert clustered.table["std_error"][0] > 2.5 * alone.table["std_error"][0]
    assert by_method(clustered).loc["lee", "low_std_error"] > 1.5 * by_method(alone).loc["lee", "low_std_error"]


def test_several_arms_an_outcome_asked_once_and_a_control_arm_found_by_its_name():
    full = trial(3000)
    full["group"] = np.where(full["arm"] == 0, "control", np.where(full["pid"] % 2, "cash", "advice"))
    full["pretest"] = full["y"].where(full["year"] == 2001)
    full["passed"] = (full["y"] > 0.5).where(full["year"] == 2002).astype(float)
    long = losing_the_low_controls(full).drop(columns=["y", "arm"])
    result = check(long, "passed", arm="group")
    assert list(result.table["term"]) == ["group=advice", "group=cash"]
    assert list(result.bounds["arm"]) == ["advice"] * 3 + ["cash"] * 3
    truth = norm.cdf(0.5 / np.sqrt(1.25)) - norm.cdf(-0.5 / np.sqrt(1.25))
    assert (abs(result.table["estimate"] - truth) < 2.5 * result.table["std_error"]).all()
    assert result.first_wave.empty and "selective attrition" in set(result.tests["test"])


def test_a_scale_that_the_answers_exceed_is_refused():
    with pytest.raises(pybridge.InputError, match="between which all answers"):
        check(losing_the_low_controls(trial()), "y", arm="arm", scale=[0, 1])


def test_the_example_trial_is_biased_as_it_is_and_right_when_weighted():
    row = pybridge.robustness(pybridge.example("trial"), "wellbeing", arm="arm").table.iloc[0]
    assert row["unweighted_conf_high"] < EFFECT
    assert row["conf_low"] < EFFECT < row["conf_high"]


def test_those_who_were_assigned_and_never_answered_count_as_missing():
    wide = trial().pivot(index=["pid", "arm"], columns="year", values="y").add_prefix("y_").reset_index()
    wide.loc[(wide["arm"] == 0) & (wide["pid"] % 4 == 0), ["y_2001", "y_2002"]] = np.nan
    wide.loc[wide["pid"] % 7 == 0, "y_2002"] = np.nan
    panel = pybridge.load_panel(wide, id="pid", waves=[2001, 2002], answers=["y_{wave}"])
    result = pybridge.robustness(panel, "y", arm="arm", replicates=20)
    assert list(result.arms["assigned"]) == list(wide["arm"].value_counts().sort_index())
    assert result.tests.set_index("test").loc["differential attrition", "p_value"] < 0.001
