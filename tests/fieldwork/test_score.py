"""Risks, contact lists, weights and R-indicators."""

import numpy as np
import pandas as pd
import pytest

import pybridge
from pybridge import InputError
from tests.conftest import panel_of, simulated_long


@pytest.fixture(scope="module")
def large():
    frame = simulated_long(people=4000)
    return frame.assign(design=1 + frame["pid"] % 3)


def test_scoring_a_panel_cut_before_its_last_wave_gives_the_backtests_predictions(long):
    expected = pybridge.backtest(panel_of(long, exit_after=2), learners="recommended").predictions.query(
        "wave == 2006 and learner == 'recommended'"
    )
    scores = pybridge.score(panel_of(long[long["year"] < 2006], exit_after=2)).table
    assert scores.set_index("id")["risk"].to_dict() == expected.set_index("id")["risk"].to_dict()
    assert scores["rank"].tolist() == list(range(1, len(scores) + 1))
    assert scores["risk"].is_monotonic_decreasing


def test_risks_are_calibrated_and_their_reasons_true(large):
    scores = pybridge.score(panel_of(large[large["year"] < 2006])).table.set_index("id")
    missed = 1 - large.pivot(index="pid", columns="year", values="responded").loc[scores.index]
    thirds = pd.qcut(scores["risk"], 3)
    np.testing.assert_allclose(
        scores["risk"].groupby(thirds, observed=True).mean(),
        missed[2006].groupby(thirds, observed=True).mean(),
        atol=0.04,
    )
    assert (scores["reasons"].str.startswith("missed the last") == (missed[2005] == 1)).all()


def test_a_panel_of_one_wave_is_scored_by_the_shipped_model_and_told_its_record(long):
    scores = pybridge.score(panel_of(long[long["year"] == 2001]))
    assert scores.table["risk"].nunique() > 10
    assert any("On panels it had not seen" in note for note in scores.notes)
    with pytest.raises(InputError, match="no model to start from"):
        pybridge.score(panel_of(long[long["year"] == 2001]), model="none")


def test_contact_lists_keep_the_budget_and_hold_out_at_random(large):
    panel = panel_of(large)
    first, again, other = (
        pybridge.score(panel, budget=300, holdout=0.25, seed=seed, answered_within=0).table for seed in (1, 1, 2)
    )
    assert first["action"][:400].value_counts().to_dict() == {"contact": 300, "hold out": 100}
    assert first.equals(again)
    assert not first["action"].equals(other["action"])
    last = large[large["year"] == 2006].set_index("pid")["responded"]
    assert last[pybridge.score(panel, budget=50, answered_within=1).table.query("action == 'contact'")["id"]].all()


def test_the_budget_is_not_spent_on_people_long_gone(large):
    table = pybridge.score(panel_of(large), budget=200).table
    recent = large[large["year"] > 2003].groupby("pid")["responded"].any()
    reachable = table[recent[table["id"]].to_numpy()]
    assert table.index[table["action"] == "contact"].tolist() == reachable.index[:200].tolist()
    assert reachable.index[0] > 0


def test_contacting_for_representativeness_raises_the_r_indicator_most(large):
    def r_indicator_if_half_of_the_contacts_answer(strategy, budget):
        chosen = pybridge.score(
            panel_of(large[large["year"] < 2006]), budget=budget, strategy=strategy, variables="age"
        ).table.query("action == 'contact'")["id"]
        helped = large.assign(
            responded=large["responded"].mask(large["pid"].isin(chosen[::2]) & (large["year"] == 2006), 1)
        )
        return pybridge.representativeness(panel_of(helped), "age").table["r_indicator"].iloc[-1]

    before, by_risk, by_balance = map(
        r_indicator_if_half_of_the_contacts_answer, ("risk", "risk", "representativeness"), (1, 300, 300)
    )
    assert by_balance > by_risk > before


def test_the_gains_curve_is_the_backtests(long):
    panel = panel_of(long)
    curves = pybridge.backtest(panel, learners=["recommended", "missed-last"]).curves
    expected = curves.query("curve == 'gains' and wave == 2006").reset_index(drop=True)
    gains = pybridge.score(panel).gains
    pd.testing.assert_frame_equal(gains, expected[gains.columns])
