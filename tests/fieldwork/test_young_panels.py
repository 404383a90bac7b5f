"""What a forecast makes of few waves, of an open one, and of the time between waves."""

from datetime import date

import numpy as np
import pytest

import pybridge
from pybridge import InputError
from tests.fieldwork.simulated import answers, frame_of, load, panel_of, two_state_answers


def width(table):
    return (table["high"] - table["low"]).to_numpy()


@pytest.mark.parametrize("come_back", [0, 0.3])
def test_after_two_waves_the_intervals_hold_whether_or_not_people_return(come_back):
    answered = two_state_answers(come_back=come_back)
    result = pybridge.forecast(panel_of(answered[:, :2]), 3)
    actual = answered[:, 2:].sum(axis=0)
    assert ((result.table["low"] <= actual) & (actual <= result.table["high"])).all()
    assert width(result.table)[-1] < 1200
    assert "has not yet shown whether people return" in result.findings[1]


def test_the_exit_rule_or_the_third_wave_settles_whether_people_return():
    answered = two_state_answers(waves=4)
    unknown, never, asked_again = (
        pybridge.forecast(panel_of(answered[:, :2], exit_after=rule), 1).table for rule in (None, 1, 3)
    )
    assert never["high"][0] <= answered[:, 1].sum()
    assert never["expected"][0] < unknown["expected"][0] < asked_again["expected"][0]
    assert max(width(never), width(asked_again)) < width(unknown)
    third = pybridge.forecast(panel_of(answered[:, :3]), 1)
    assert third.table["expected"][0] == pytest.approx(answered[:, 3].sum(), rel=0.06)
    assert any("not expected back" in decision for decision in third.decisions["decision"])


@pytest.mark.parametrize("come_back", [0, 0.5])
def test_returns_in_an_open_wave_count_at_once_and_score_expects_the_same(come_back):
    answered = two_state_answers(waves=4, come_back=come_back)
    so_far = answered[:, :3].copy()
    so_far[::2, 2] = False
    panel = panel_of(so_far, open_wave=True)
    result = pybridge.forecast(panel, 1)
    assert result.table["low"][0] <= answered[:, 3].sum() <= result.table["high"][0]
    assert result.table["expected"][0] == pytest.approx(answered[:, 3].sum(), rel=0.2)
    assert not any("has not yet shown" in finding for finding in result.findings)
    assert (1 - pybridge.score(panel).table["risk"]).sum() == pytest.approx(result.table["expected"][0], abs=0.01)


@pytest.mark.parametrize("come_back", [0, 0.5])
def test_the_monitors_interval_holds_at_the_third_wave(come_back):
    held = []
    for seed in range(5):
        answered = two_state_answers(waves=3, come_back=come_back, seed=seed)
        days = np.where(answered, np.random.default_rng(seed + 9).geometric(0.2, answered.shape) - 1.0, np.nan)
        final = pybridge.monitor(load(frame_of(answered, late=days), days_late="late"), day=3).final.iloc[0]
        held.append(final["low"] <= answered[:, 2].sum() <= final["high"] < final["low"] + 500)
    assert sum(held) >= 4


def test_the_error_grows_with_the_horizon():
    for answered in (answers(4000, 12, shock=0.1), two_state_answers(4000, 8, stay=0.9)):
        table = pybridge.forecast(panel_of(answered), 6).table
        relative = width(table) / table["expected"].to_numpy()
        assert (np.diff(relative) > 0).all()
        assert relative[-1] > 2 * relative[0]


def test_a_calm_record_narrows_the_intervals():
    answered = two_state_answers(8000, 20, stay=0.85, come_back=0.4)
    young, old = (width(pybridge.forecast(panel_of(answered[:, :waves]), 1).table)[0] for waves in (5, 20))
    by_chance_alone = 2 * 1.645 * np.sqrt(8000 * 0.16)
    assert by_chance_alone < old < min(2.5 * by_chance_alone, young / 3)


@pytest.fixture(scope="module")
def yearly():
    """A tenth leaves for good every year from 2000 on."""
    frame = frame_of(two_state_answers(4000, 13, stay=0.9))
    return frame.assign(wave=frame["wave"] + 1999)


def test_a_longer_interval_is_expected_to_lose_more(yearly):
    panel = load(yearly[yearly["wave"] <= 2005])
    next_year = pybridge.forecast(panel, 2).table
    later = pybridge.forecast(panel, 2, coming_dates=[2008, date(2011, 1, 1)]).table
    actual = yearly.groupby("wave")["responded"].sum()[[2008, 2011]].to_numpy()
    assert (actual < next_year["low"]).all()
    assert ((later["low"] <= actual) & (actual <= later["high"])).all()
    assert (1 - pybridge.score(panel, coming_date=2008).table["risk"]).sum() == pytest.approx(later["expected"][0])


def test_the_last_interval_goes_on_and_the_forecast_says_so(yearly):
    result = pybridge.forecast(load(yearly[yearly["wave"].isin([*range(2000, 2004), 2006, 2009])]), 1)
    assert result.table["expected"][0] == pytest.approx(yearly.query("wave == 2012")["responded"].sum(), rel=0.07)
    assert "3 years apart" in result.notes[0]


def test_dates_that_cannot_be_used_are_refused(yearly):
    with pytest.raises(InputError, match="dates="):
        pybridge.forecast(panel_of(answers(100, 3)), coming_dates="2030-01-01")
    for dates, cause in {"2012": "all after 2012-01-01", "spring": "such as 2027-03-01"}.items():
        with pytest.raises(InputError, match=cause):
            pybridge.forecast(load(yearly), coming_dates=dates)
