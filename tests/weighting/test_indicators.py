"""R-indicators and their partials."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import pybridge
from tests.conftest import panel_of, simulated_long


def test_the_r_indicator_and_its_partials_match_their_formulas(large):
    large = large.assign(old=pd.Categorical(large["age"] > 50))
    found = pybridge.representativeness(panel_of(large, weight="design"), ["old", "device"])
    data = large[large["year"] == 2001].assign(y=large.loc[large["year"] == 2006, "responded"].to_numpy())
    a = data["design"] / data["design"].mean()
    rho = smf.glm("y ~ C(old) + C(device)", data, family=sm.families.Binomial(), var_weights=a).fit().fittedvalues
    mean, row = np.average(rho, weights=a), found.table.iloc[-1]
    assert row["r_indicator"] == pytest.approx(1 - 2 * np.sqrt(a @ (rho - mean) ** 2 / (len(a) - 1)), abs=1e-8)
    assert row["r_low"] < row["r_indicator"] < row["r_adjusted"] < row["r_high"]

    def means(by):
        return (a * rho).groupby(data[by], observed=True).transform("sum") / a.groupby(
            data[by], observed=True
        ).transform("sum")

    partial = found.partials.query("wave == 2006 and variable == 'old'").set_index("category")
    young = data["old"] == False  # noqa: E712
    assert partial.at["", "unconditional"] == pytest.approx(np.sqrt(a @ (means("old") - mean) ** 2 / len(a)), abs=1e-8)
    assert partial.at["", "conditional"] == pytest.approx(np.sqrt(a @ (rho - means("device")) ** 2 / len(a)), abs=1e-8)
    assert partial["unconditional"].iloc[1] == pytest.approx(
        np.sqrt(a[young].sum() / len(a)) * (means("old")[young].iloc[0] - mean), abs=1e-8
    )
    assert partial["conditional"].iloc[1] == pytest.approx(
        np.sqrt((a * young) @ (rho - means("device")) ** 2 / len(a)), abs=1e-8
    )


def test_the_r_indicators_interval_matches_its_spread_over_samples():
    rows = pd.DataFrame(
        [
            pybridge.representativeness(panel_of(simulated_long(seed, 800, 2)), ["age", "device"]).table.iloc[-1]
            for seed in range(60)
        ]
    )
    assert ((rows["r_high"] - rows["r_low"]) / 3.92).mean() == pytest.approx(rows["r_adjusted"].std(), rel=0.25)


def test_variables_known_only_from_answers_do_not_pass_for_imbalance(large):
    silent = large["pid"] % 4 == 0
    missed_first = large.copy()
    missed_first.loc[silent & (large["year"] == 2001), ["responded", "age", "sex", "minutes"]] = [0, *[np.nan] * 3]
    found, expected = (pybridge.representativeness(panel_of(frame), "sex") for frame in (missed_first, large[~silent]))
    pd.testing.assert_frame_equal(found.table, expected.table)
    assert any("Left out: 1,000 people" in note for note in found.notes)


def test_copying_everybody_within_their_household_does_not_narrow_the_interval(long):
    twice = pd.concat([long, long.assign(pid=long["pid"] + 5000)])
    once, copied = (
        pybridge.representativeness(panel_of(frame, household="hid"), "age").table for frame in (long, twice)
    )
    np.testing.assert_allclose(copied[["r_low", "r_high"]], once[["r_low", "r_high"]], atol=1e-3)


def test_the_adjustment_removes_the_spread_that_chance_causes():
    random = np.random.default_rng(0)
    frame = simulated_long(people=600, waves=21).assign(group=lambda frame: "g" + (frame["pid"] % 12).astype(str))
    frame["responded"] = ((frame["year"] == 2001) | (random.random(len(frame)) < 0.5)) * 1.0
    table = pybridge.representativeness(pybridge.load_panel(frame, id="pid", wave="year"), "group").table[1:]
    # By chance the propensities' variance is p(1 − p)·(groups − 1) / n.
    assert (((1 - table["r_indicator"]) / 2) ** 2).mean() == pytest.approx(0.25 * 11 / 600, rel=0.25)
    assert table["r_adjusted"].median() > 0.95


def test_where_everybody_answered_the_partials_are_exactly_zero(large):
    partials = pybridge.representativeness(panel_of(large, weight="design")).partials
    assert (partials.loc[partials["wave"] == 2001, ["unconditional", "conditional"]] == 0).all(axis=None)


def test_sampling_units_may_be_numbered_within_strata():
    frame = simulated_long(people=1200, waves=2)
    frame = frame.assign(stratum=frame["pid"] % 30, unit=1 + frame["pid"] // 30 % 2, own=frame["pid"] % 60)
    within, throughout = (
        pybridge.representativeness(panel_of(frame, cluster=name, strata="stratum")).table for name in ("unit", "own")
    )
    pd.testing.assert_frame_equal(within, throughout)
    release = pybridge.release(panel_of(frame), ["age"], cluster="unit", strata="stratum", replicates=20)
    pd.testing.assert_frame_equal(release.representativeness.table, throughout)
    assert not any("describe the sample's design" in note for note in release.notes)
