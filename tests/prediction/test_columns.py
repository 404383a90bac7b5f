"""The recommended model finds the columns that matter, and neither noise nor the future."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal

from pybridge import InputError, backtest, load_panel
from pybridge.prediction import relevance
from pybridge.prediction.columns import usable_columns
from pybridge.prediction.running_values import RunningNumber
from tests.prediction.panels import long_frame, panel_from, responses


def among_respondents(panel):
    return backtest(panel, learners="recommended").means["auroc_respondents"].item()


@pytest.fixture(scope="module")
def telling():
    """Responses, and an answer that tells of the next wave."""
    minutes = np.random.default_rng(1).standard_normal((1500, 4))
    return responses(people=1500, waves=4, level=-1.5, push=np.roll(minutes, 1, axis=1)), minutes


def test_a_bare_file_is_used_whole_and_noise_does_no_harm(telling):
    responded, minutes = telling
    noise = {f"q{number}": grid for number, grid in enumerate(np.random.default_rng(2).normal(size=(200, 1500, 4)))}
    history_alone = among_respondents(panel_from(responded))
    whole = among_respondents(panel_from(responded, minutes=minutes))
    assert whole > history_alone + 0.1
    assert among_respondents(panel_from(responded, **noise)) == pytest.approx(history_alone, abs=0.02)

    run = backtest(panel_from(responded, minutes=minutes, **noise), learners="recommended")
    assert run.means["auroc_respondents"].item() == pytest.approx(whole, abs=0.005)
    assert run.predictors["column"].iloc[0] == "minutes"
    assert "rests mostly on: minutes" in run.findings[-1]


def test_a_recipe_that_lists_its_predictors_keeps_to_them(telling):
    responded, minutes = telling
    other = np.random.default_rng(2).normal(size=minutes.shape)
    listed = {"covariates": ["other"]}
    with_more = among_respondents(panel_from(responded, listed, minutes=minutes, other=other))
    assert with_more == among_respondents(panel_from(responded, listed, other=other))


def test_the_share_of_unanswered_questions_leaves_out_those_not_put_to_all():
    responded = responses(people=100, waves=2)
    first, second, filtered = np.random.default_rng(0).normal(size=(3, 100, 2))
    first[:2], second[1], filtered[:50] = np.nan, np.nan, np.nan
    columns = usable_columns(panel_from(responded, first=first, second=second, filtered=filtered))
    assert columns.unanswered[:3, 0].tolist() == [0.5, 1, 0]


def test_columns_that_know_the_future_are_named_and_left_out():
    random = np.random.default_rng(1)
    reluctance = random.standard_normal((2000, 1))
    responded = responses(people=2000, waves=6, level=-2, push=2 * reluctance)
    dies = np.where(random.random((2000, 1)) < 0.04, random.integers(2, 7, (2000, 1)), np.nan)
    responded &= ~(np.arange(1, 7) >= dies)
    weight = random.lognormal(size=(2000, 1))
    leaks = {
        "completed": responded.sum(axis=1, keepdims=True),
        "share_missed": 1 - responded.mean(axis=1, keepdims=True),
        "last_year": 2006 - responded[:, ::-1].argmax(axis=1, keepdims=True),
        "longitudinal_weight": weight * responded.all(axis=1, keepdims=True),
        "empty_unless_to_third": np.where(responded[:, :3].all(axis=1, keepdims=True), weight, np.nan),
        "last_answer_copied": np.where(responded[:, -1:], weight, np.nan),
        "next_status": np.roll(responded, -1, axis=1) * 1.0,
        "year_of_death": dies,
    }
    honest = {"reluctance": np.round(reluctance * 1.5), "completed_so_far": responded.cumsum(axis=1)}
    panel = panel_from(responded, **leaks, **honest)
    assert {each.column for each in usable_columns(panel).decisions} == set(leaks)
    run = backtest(panel, learners="recommended")
    assert any(all(name in note for name in leaks) for note in run.notes)
    assert run.means["auroc_respondents"].item() == among_respondents(panel_from(responded, **honest))

    named = backtest(panel_from(responded, {"paradata": ["next_status"]}, **leaks), learners="recommended")
    assert named.means["auroc_respondents"].item() > 0.95
    assert any("next_status" in note and "too good" in note for note in named.notes)


def test_a_demographic_that_knows_the_future_is_left_out_by_every_learner():
    responded = responses(people=1500, waves=4)
    asked_last = np.where(responded[:, -1:], np.random.default_rng(0).lognormal(size=(1500, 1)), np.nan)
    recipe = {"demographics": {"income": {"column": "pay"}}}
    learners = ["recommended", "logit"]
    run = backtest(panel_from(responded, recipe, pay=asked_last), learners=learners)
    pd.testing.assert_frame_equal(run.table, backtest(panel_from(responded), learners=learners).table)
    assert sum("Left out" in note and "income" in note for note in run.notes) == 1


def test_a_wide_file_gives_the_risks_of_the_long_one(telling):
    responded, minutes = telling
    wide = long_frame(responded, minutes=minutes).pivot(index="pid", columns="wave")
    wide.columns = [f"{name}_{wave}" for name, wave in wide.columns]
    panel = load_panel(wide.reset_index(), id="pid", responded="responded_{wave}")
    assert among_respondents(panel) == pytest.approx(among_respondents(panel_from(responded, minutes=minutes)))


def test_the_bayes_factors_are_ratios_of_normal_densities():
    information = np.array([[200.0, 80], [80, 100]])
    score = np.array([40.0, -5])
    # U ~ N(0, I + σ² I I)
    densities = [
        multivariate_normal.logpdf(score, cov=information + sd**2 * information @ information) for sd in relevance._SDS
    ]
    assert relevance._log_bayes_factors(score, information) == pytest.approx(np.array(densities) - densities[0])


def test_an_unusual_change_in_a_number_is_learned_and_moving_in_step_is_none():
    random = np.random.default_rng(0)
    late = random.random((2000, 6)) < 0.2
    responded = random.random((2000, 6)) > np.where(np.roll(late, 1, axis=1), 0.4, 0.1)
    years, born = np.arange(2001, 2007), random.uniform(1940, 1980, (2000, 1))
    frame = pd.DataFrame({"pid": np.repeat(np.arange(2000), 6), "year": np.tile(years, 2000)})
    frame = frame.assign(responded=responded.ravel() * 1, age=(years - born + late / 2).ravel())
    frame = frame.assign(steady=(years - born).ravel()).sample(frac=0.9, random_state=0)
    timed, steady = (load_panel(frame, id="pid", wave="year", covariates=name) for name in ("age", "steady"))
    aurocs = [backtest(panel, learners="recommended").table["auroc"].iloc[2:].mean() for panel in (timed, steady)]
    assert aurocs[0] > aurocs[1] + 0.05
    running = RunningNumber(steady.covariates["steady"].grid)
    for wave in range(6):
        running.record(wave, np.ones(len(steady.ids), dtype=bool))
    assert not running.change.any()
    assert not running.volatility.any()


def test_too_many_covariates_are_refused(long):
    many = pd.DataFrame(np.random.default_rng(0).normal(size=(len(long), 301))).add_prefix("v")
    with pytest.raises(InputError, match="fewer covariates"):
        backtest(load_panel(long.join(many), id="pid", wave="year", covariates="v*"))
