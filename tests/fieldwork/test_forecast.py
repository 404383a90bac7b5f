"""Forecasts of a panel's respondents, and recruitment for a target."""

from itertools import product

import numpy as np
import pytest

import pybridge
from pybridge import InputError
from pybridge.fieldwork.chain import answer_chances, states
from pybridge.fieldwork.recruitment import SimulatedWaves, plan_recruitment
from tests.fieldwork.simulated import answers, frame_of, load, panel_of


def test_the_chains_recursion_is_the_sum_over_all_paths():
    random, table = np.random.default_rng(0), states()
    risk, leaving, total = random.random((4, len(table))), random.random(len(table)) / 2, 0
    for path in product([False, True], repeat=3):
        state, chance = 5, 1.0
        for wave, missed in enumerate(path):
            chance *= risk[wave, state] * (1 - leaving[state]) if missed else 1 - risk[wave, state]
            state = (table.after_miss if missed else table.after_answer)[state]
        total += chance * (1 - risk[3, state])
    assert answer_chances(risk[:, :, None], leaving)[3, 5, 0] == pytest.approx(total)


def test_forecasts_come_true_overall_and_by_group():
    answered = answers(6000, 16)
    table = pybridge.forecast(panel_of(answered[:, :10]), by="sex").table.set_index("group")
    assert table.loc["all", "ahead"].tolist() == [1, 2, 3, 4, 5, 6]
    for group, people in {"all": slice(None), "female": slice(0, None, 2), "male": slice(1, None, 2)}.items():
        actual = answered[people, 10:].sum(axis=0)
        np.testing.assert_allclose(table.loc[group, "expected"][:3], actual[:3], rtol=0.05)
        assert (table.loc[group, "low"] <= actual).all()
        assert (actual <= table.loc[group, "high"])[:3].all()
    np.testing.assert_allclose(table.drop("all").groupby("ahead")["expected"].sum(), table.loc["all", "expected"])


def test_a_group_that_drops_out_faster_is_forecast_to_go_on_so():
    staying = np.random.default_rng(0).random((4000, 8)) < np.array([0.97, 0.85])[np.arange(4000) % 2, None]
    staying[:, 0] = True
    answered = np.logical_and.accumulate(staying, axis=1)
    table = pybridge.forecast(panel_of(answered), 3, by="sex").table.query("ahead == 3").set_index("group")
    assert table.at["female", "expected"] == pytest.approx(answered[::2, -1].sum() * 0.97**3, rel=0.06)
    assert table.at["male", "expected"] == pytest.approx(answered[1::2, -1].sum() * 0.85**3, rel=0.15)


def test_the_track_record_holds_the_forecasts_that_would_have_been_made():
    answered = answers(800, 12, shock=0.2)
    past = pybridge.forecast(panel_of(answered)).past.query("origin == 8")
    then = pybridge.forecast(panel_of(answered[:, :8]), 4).table
    np.testing.assert_allclose(past[["expected", "low", "high"]], then[["expected", "low", "high"]])
    counts = answered.sum(axis=0)
    assert past["actual"].tolist() == counts[8:].tolist()
    np.testing.assert_allclose(past["trend"], counts[7] * (counts[7] / counts[4]) ** (np.arange(1, 5) / 3))


def test_intervals_cover_and_widen_where_waves_are_erratic():
    def record(shock):
        runs = [pybridge.forecast(panel_of(answers(1500, 16, seed, shock))) for seed in range(4)]
        covered = np.mean([run.accuracy["covered"].mean() for run in runs])
        return covered, np.mean([(run.table["high"] - run.table["low"]).mean() for run in runs])

    (_, calm_width), (covered, erratic_width) = record(0), record(0.5)
    assert 80 < covered < 99
    assert erratic_width > 1.5 * calm_width


@pytest.mark.parametrize("marked", [False, True])
def test_a_half_finished_wave_does_not_move_the_forecast(marked):
    answered = answers(3000, 11)
    cut = answered[:, :10].copy()
    cut[:1500, -1] = False
    result = pybridge.forecast(panel_of(cut, open_wave=marked))
    assert result.table["expected"][0] == pytest.approx(answered[:, 10].sum(), rel=0.03)
    assert ("open_wave=True" in result.notes[0]) != marked


def test_an_exit_rule_ends_returns():
    answered = np.random.default_rng(0).random((3000, 5)) < 0.8
    answered[:, 0] = True
    staying = np.logical_and.accumulate(answered, axis=1)
    table = pybridge.forecast(panel_of(staying, exit_after=1), 3).table
    np.testing.assert_allclose(table["expected"], staying[:, -1].sum() * 0.8 ** np.arange(1, 4), rtol=0.07)


def rotating(waves):
    """300 join every wave and stay four waves, answering 100%, 80%, 80% and 80% of the time."""
    joined = np.repeat(np.arange(waves), 300)
    tenure = np.arange(waves) - joined[:, None]
    answered = (np.random.default_rng(0).random(tenure.shape) < 0.8) | (tenure == 0)
    return load(frame_of(answered, tenure=tenure).query("0 <= tenure < 4").drop(columns="tenure"), rotation=4)


def test_rotation_is_respected_for_members_and_recruits():
    result = pybridge.forecast(rotating(10), 8, target=1020, probability=0.5)
    assert result.table["members"].tolist() == [900, 600, 300, 0, 0, 0, 0, 0]
    np.testing.assert_allclose(result.table["expected"], 0.8 * result.table["members"], rtol=0.05)
    assert result.recruitment["recruit"].mean() == pytest.approx(300, rel=0.12)


def test_rests_are_respected():
    """Cohorts of 200 are asked twice, rest twice and are asked twice more; nine in ten stay at each invitation."""
    tenure = np.arange(12) - np.repeat(np.arange(12), 200)[:, None]
    asked = np.isin(tenure, [0, 1, 4, 5])
    leaves = (np.random.default_rng(0).random(tenure.shape) < 0.1) & asked & (tenure > 0)
    frame = frame_of(~np.logical_or.accumulate(leaves, axis=1))[asked.ravel()]
    panel = load(frame, rotation={"waves": 6, "rests": [3, 4]})
    result = pybridge.forecast(panel, 5, target=680, probability=0.5)
    assert result.table["members"].tolist() == [600, 400, 400, 400, 200]
    shares = [0.9 + 0.81 + 0.729, *[0.81 + 0.729] * 3, 0.729]
    np.testing.assert_allclose(result.table["expected"], 200 * np.array(shares), rtol=0.07)
    assert result.recruitment["recruit"].mean() == pytest.approx(200, rel=0.15)
    assert len(pybridge.score(panel).table) == 600


def test_recruits_who_drop_out_like_the_first_keep_the_target():
    answered = answers(4000, 16)
    counts = answered.sum(axis=0)
    target = int(counts[11] + counts[12]) // 2
    result = pybridge.forecast(panel_of(answered[:, :10]), target=target)
    below = (result.table["expected"] < target).idxmax() + 1
    assert below in (2, 3)
    assert f"fall below {target:,} respondents {below} waves ahead" in result.findings[1]
    plan = result.recruitment
    first = int(np.flatnonzero(plan["recruit"])[0])
    assert first <= 2
    recruits = np.append(np.zeros(first), plan["recruit"].sum() * counts[: 6 - first] / 4000)
    np.testing.assert_allclose(plan["expected"] - result.table["expected"], recruits)
    assert 0 <= (counts[10:] + recruits - target).min() < 0.1 * target
    assert 0.05 < plan["chance_below"].max() <= 0.1
    assert not pybridge.forecast(panel_of(answered[:, :10]), target=500).recruitment["recruit"].any()


def test_a_plan_is_the_smallest_that_is_safe_enough():
    respondents = np.linspace(1, 100, 100)[:, None] + np.array([200, 0])
    simulated = SimulatedWaves(respondents, np.zeros((100, 2)), np.array([0.5, 0.25]))
    plan = plan_recruitment(simulated, np.array([100, 100]), 0.9, every=2)
    assert plan.recruits[0] == 0
    assert plan.recruits[1] in (178, 180)  # the draw with 11, or 10, is lifted to 100 at half a respondent a recruit


def test_an_effective_target_counts_the_weights():
    answered = answers(2000, 8)
    frame = frame_of(answered, design=1.0 + 2 * (np.arange(2000) // 2 % 2)).drop(columns="sex")
    panel = load(frame, weight="design")
    table = pybridge.forecast(panel, target=1000, effective=True).table
    np.testing.assert_allclose(table["expected"] / table["effective"], 1.25, rtol=0.01)
    own = pybridge.forecast(panel, target=1000, effective=True, design_effect=2)
    assert (own.recruitment["needed"] == 2000).all()


def test_what_cannot_be_forecast_is_refused():
    with pytest.raises(InputError, match="only one closed wave"):
        pybridge.forecast(panel_of(answers(100, 1)))
    with pytest.raises(InputError, match="target="):
        pybridge.forecast(panel_of(answers(100, 4)), effective=True)


def test_small_odd_panels_give_sound_forecasts():
    answers_given = 0
    for seed in range(12):
        random = np.random.default_rng(seed)
        answered = random.random((random.integers(3, 40), random.integers(2, 8))) < random.uniform(0.2, 0.95)
        try:
            result = pybridge.forecast(panel_of(answered, exit_after=[None, 2][seed % 2]), by="sex", target=20)
        except InputError:
            continue
        answers_given += 1
        assert (np.diff(result.table[["low", "expected", "high", "members"]], axis=1) >= -1e-9).all()
    assert answers_given >= 9
