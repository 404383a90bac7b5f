"""Planted leaks are treated alike by every analysis, in long and wide files, and honest columns stay."""

import numpy as np
import pandas as pd
import pytest

import pybridge
from pybridge import InputError
from pybridge.features import usable
from pybridge.features.leaks import PanelScreen
from tests.prediction.panels import panel_from, responses

PEOPLE, WAVES = 2000, 6


def planted(responded, random):
    """Six kinds of leak, each person × 1 or person × wave."""
    weight = random.lognormal(size=(len(responded), 1))
    return {
        "count": responded.sum(axis=1, keepdims=True) * 1.0,
        "last": 2006.0 - responded[:, ::-1].argmax(axis=1, keepdims=True),
        "factor": weight * responded.all(axis=1, keepdims=True),
        "followup": np.where(responded[:, 2:].any(axis=1, keepdims=True), weight, np.nan),
        "upcoming": np.roll(responded, -1, axis=1) * 1.0,
        "died": np.where(~responded[:, -2:].any(axis=1, keepdims=True) & (weight > 1), np.round(weight * 3), np.nan),
    }


@pytest.fixture(scope="module")
def simulated():
    random = np.random.default_rng(1)
    reluctance = random.standard_normal((PEOPLE, 1))
    responded = responses(people=PEOPLE, waves=WAVES, level=-2, push=reluctance)
    responded &= np.arange(WAVES) < random.geometric(0.06, (PEOPLE, 1))
    honest = {"reluctance": np.round(reluctance * 1.5), "paid": random.integers(0, 2, (PEOPLE, 1)) * 1.0}
    return responded, honest, planted(responded, random)


def wide_panel(responded, **columns):
    frame = pd.DataFrame(
        {"pid": np.arange(len(responded))} | {f"resp_w{w + 1}": responded[:, w] * 1 for w in range(WAVES)}
    )
    for name, grid in columns.items():
        if grid.shape[1] == 1:
            frame[name] = grid[:, 0]
        else:
            frame = frame.assign(
                **{f"{name}_w{w + 1}": np.where(responded[:, w], grid[:, w], np.nan) for w in range(WAVES)}
            )
    return pybridge.load_panel(frame, id="pid", responded="resp_w{wave}")


ANALYSES = {
    "effects": lambda panel: pybridge.estimate_effects(panel, "dropout", "paid"),
    "effects at one wave": lambda panel: pybridge.estimate_effects(panel, "dropout", "paid", at_wave=panel.waves[1]),
    "backtest": lambda panel: pybridge.backtest(panel, learners="recommended"),
    "score": pybridge.score,
    "weights": lambda panel: pybridge.weights(panel, replicates=0),
}


@pytest.mark.parametrize("layout", [panel_from, wide_panel])
def test_every_analysis_gives_what_it_would_without_the_leaks(simulated, layout):
    responded, honest, leaks = simulated
    clean, leaking = layout(responded, **honest), layout(responded, **honest, **leaks)
    for title, analysis in ANALYSES.items():
        result = analysis(leaking)
        pd.testing.assert_frame_equal(result.table, analysis(clean).table, obj=title)
        flagged = result.decisions.loc[result.decisions["decision"] == usable.KNOWS_FUTURE, "column"]
        assert {name.split("_")[0] for name in flagged} == set(leaks), title


def reason(responded, grid):
    panel = panel_from(responded, x=grid)
    return PanelScreen(panel).reason(panel.measure("x").grid)


@pytest.mark.parametrize("seed", range(3))
def test_miscoded_cells_hide_no_leak_and_make_none(simulated, seed):
    responded, honest, leaks = simulated
    random = np.random.default_rng(seed)
    for name, grid in (honest | leaks).items():
        miscoded = np.broadcast_to(grid, responded.shape).copy()
        slips = random.random(miscoded.shape) < 0.005
        miscoded[slips] = random.choice(miscoded.ravel(), slips.sum())
        assert bool(reason(responded, miscoded)) == (name in leaks), name


def test_a_named_leak_is_refused_and_the_remedy_works(simulated):
    responded, honest, leaks = simulated
    calls = [
        lambda panel: pybridge.estimate_effects(panel, "dropout", "paid", keep="count"),
        lambda panel: pybridge.weights(panel, key_variables="count", replicates=0),
    ]
    for call in calls:
        with pytest.raises(InputError, match=r"count .*gives the outcome away.*paradata"):
            call(panel_from(responded, **honest, **leaks))
        decisions = call(panel_from(responded, {"paradata": ["count"]}, **honest, **leaks)).decisions
        assert usable.TRUSTED in set(decisions.query("column == 'count'")["decision"])
    with pytest.raises(InputError, match=r"count .*gives the outcome away"):
        pybridge.score(panel_from(responded, {"covariates": ["count"]}, **leaks))
    by_pattern = panel_from(responded, {"covariates": ["cou*", "paid"]}, **honest, **leaks)
    assert list(usable.listed(by_pattern, [])) == ["paid"]


@pytest.mark.parametrize("answers", [True, False])
def test_a_category_that_loses_everybody_or_nobody_does_not_cost_its_column(answers):
    responded = responses(people=3000, waves=5)
    region = np.arange(3000)[:, None] % 4
    responded[region[:, 0] == 0, 1:] = answers
    assert reason(responded, region * 1.0) is None


@pytest.mark.parametrize("level", [-4.5, -2])
def test_a_failed_mailing_is_no_leak(level):
    responded = responses(people=3000, waves=5, level=level)
    by_post = np.arange(3000)[:, None] % 3 == 0
    responded[:, 2:3] &= ~by_post
    assert reason(responded, by_post * 1.0) is None


def test_a_year_of_birth_is_no_leak_where_the_oldest_pass_an_age_limit():
    born = np.random.default_rng(0).integers(1937, 1976, (4000, 1))
    responded = responses(people=4000, waves=6) & (2001 + np.arange(6) - born <= 64)
    assert reason(responded, born * 1.0) is None


def test_keen_members_who_all_happen_to_answer_one_wave_are_no_leak():
    random = np.random.default_rng(0)
    keen = np.arange(600)[:, None] < 180
    responded = random.random((600, 12)) > np.where(keen, 0.025, 0.2)
    responded[:, 0] = True
    responded[:180, 2] = True
    assert reason(responded, keen * 1.0) is None
    assert reason(responded, np.where(keen, random.random((600, 1)), np.nan)) is None


def test_a_first_answer_that_was_copied_to_earlier_waves_is_known_only_from_then_on():
    random = np.random.default_rng(0)
    responded = random.random((2000, 4)) < random.choice([0, 0.7], (2000, 1), p=[0.2, 0.8])
    person, wave = np.indices(responded.shape).reshape(2, -1)
    height = np.where(responded.any(axis=1), random.normal(170, 9, 2000), np.nan)
    frame = pd.DataFrame({"pid": person, "wave": wave, "responded": responded.ravel() * 1, "height": height[person]})
    measures = dict(usable.unlisted(pybridge.load_panel(frame, id="pid", wave="wave"), []))
    np.testing.assert_array_equal(np.isfinite(measures["height"].grid), responded.cumsum(axis=1) > 0)
