"""Risks, contact lists, weights and R-indicators."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import pybridge
from pybridge import InputError
from tests.conftest import panel_of, simulated_long
from tests.fieldwork.simulated import answers, frame_of, load
from tests.fieldwork.simulated import panel_of as bare_panel


@pytest.fixture(scope="module")
def large():
    frame = simulated_long(people=4000)
    return frame.assign(design=1 + frame["pid"] % 3)


def test_scoring_a_panel_cut_before_its_last_wave_gives_the_backtests_predictions(long):
    expected = pybridge.backtest(panel_of(long, exit_after=2), learners="recommended").predictions.query(
        "wave == 2006 and learner == 'recommended'"
    )
    scores = pybridge.score(panel_of(long[long["year"] < 2006], exit_after=2)).table
    assert set(scores["id"]) == set(expected["id"])
    # But for two shifts in log-odds, which make them add up to the forecast: one after an answer, one after a miss.
    shifts = logit(scores.set_index("id")["risk"]) - logit(expected.set_index("id")["risk"])
    assert shifts.round(5).nunique() == 2
    assert shifts.abs().max() < 0.3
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
    assert (scores["reasons"].str.startswith("Missed the last") == (missed[2005] == 1)).all()


def test_a_panel_of_one_wave_is_scored_by_the_shipped_model_and_told_its_record(long):
    scores = pybridge.score(panel_of(long[long["year"] == 2001]))
    assert scores.table["risk"].nunique() > 10
    assert any("panels it had not seen" in note for note in scores.notes)
    with pytest.raises(InputError, match="no model to start from"):
        pybridge.score(panel_of(long[long["year"] == 2001]), model="none")


def test_contact_lists_keep_the_budget_and_hold_out_at_random(large):
    panel = panel_of(large, household=[])
    first, again, other = (
        pybridge.score(panel, budget=300, holdout=0.25, seed=seed, answered_within=0).table for seed in (1, 1, 2)
    )
    assert first["action"][:400].value_counts().to_dict() == {"contact": 300, "hold out": 100}
    assert not first["action"][400:].any()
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
    gains = pybridge.score(panel, answered_within=0).gains.query("learner != 'by lot'")
    pd.testing.assert_frame_equal(gains[["learner", "x", "y"]], expected[["learner", "x", "y"]])


def test_the_gains_curve_promises_what_the_list_reached():
    answered = answers(2000, 10)
    contacts = pybridge.score(bare_panel(answered[:, :9]), budget=200).contacts
    reached = np.count_nonzero(~answered[contacts["id"].astype(int) - 1, 9])
    point = pybridge.score(bare_panel(answered)).gains.query("learner == 'recommended' and x == 0.1").iloc[0]
    assert point["contacted"] == 200
    assert point["reached"] == pytest.approx(reached, abs=4)
    assert point["y"] == pytest.approx(point["reached"] / np.count_nonzero(~answered[:, 9]))


def test_those_to_contact_get_a_file_of_their_own(long, tmp_path):
    scores = pybridge.score(panel_of(long), budget=40, holdout=0.2)
    scores.save(tmp_path, ["csv"])
    assert (
        pd.read_csv(tmp_path / "contacts.csv")["id"].tolist()
        == scores.table.query("action == 'contact'")["id"].tolist()
    )


def test_reasons_are_sentences_with_labels():
    answered = answers(3000, 5)
    answered[1::2, 1:] &= np.random.default_rng(0).random((1500, 4)) < 0.7
    table = pybridge.score(bare_panel(answered, covariates=["sex"])).table
    male = table["id"] % 2 == 0
    assert table.loc[male, "reasons"].str.contains("is “male”.", regex=False).mean() > 0.5
    assert not table["reasons"].str.contains("female").any()
    assert table["reasons"].str.fullmatch(r"|[A-Z“].*\.").all()


def test_a_new_budget_refits_nothing(long):
    panel, steps = panel_of(long), []
    pybridge.score(panel, budget=10, progress=lambda *step: steps.append(step))
    fitted = len(steps)
    pybridge.score(panel, budget=20, progress=lambda *step: steps.append(step))
    assert len(steps) == fitted > 0


def test_an_order_by_lot_is_called_one():
    scores = pybridge.score(load(frame_of(answers(200, 1)).drop(columns="sex")), budget=10)
    assert any("order of the list is a lot" in note for note in scores.notes)
    assert not scores.table["id"].is_monotonic_increasing


@pytest.mark.parametrize("marked", [False, True])
def test_a_half_finished_wave_is_not_held_against_anyone(marked):
    answered = answers(3000, 9)
    cut = answered[:, :8].copy()
    cut[:1500, -1] = False
    scores = pybridge.score(bare_panel(cut, open_wave=marked))
    assert (1 - scores.table["risk"]).sum() == pytest.approx(answered[:, 8].sum(), rel=0.04)
    assert ("open_wave=True" in scores.notes[0]) != marked
    assert sum(note.startswith("Wave 8 ") for note in scores.notes) == 1
    faithful = scores.table[answered[scores.table["id"].astype(int) - 1, :7].all(axis=1)]
    assert not faithful["reasons"].str.contains("Missed").any()
