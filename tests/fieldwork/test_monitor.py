"""A wave that is still in the field."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import pybridge
from pybridge import InputError
from tests.fieldwork.simulated import answers, frame_of, load


@pytest.fixture(scope="module")
def field():
    """Who answers, and on which day. Some people are always slow."""
    answered, random = answers(4000, 7), np.random.default_rng(1)
    days = np.floor(np.exp(1.3 + 0.7 * random.standard_normal((4000, 1)) + 0.5 * random.standard_normal((4000, 7))))
    return answered, days


def cut(answered, days, day):
    so_far = answered.copy()
    so_far[:, -1] &= days[:, -1] <= day
    return load(frame_of(so_far, late=np.where(so_far, days, np.nan)), days_late="late", open_wave=True)


@pytest.mark.parametrize("day", [1, 4, 10])
def test_the_final_count_and_the_open_cases_risks_come_true(field, day):
    answered, days = field
    result = pybridge.monitor(cut(answered, days, day))
    final, cases = result.final.iloc[0], result.table
    is_in = answered[:, -1] & (days[:, -1] <= day)
    assert (final["day"], final["answered"]) == (day, is_in.sum())
    assert final["low"] <= answered[:, -1].sum() <= final["high"] < final["low"] + 300
    assert final["expected"] == pytest.approx(answered[:, -1].sum(), rel=0.02)
    people = cases["id"].astype(int) - 1
    assert sorted(people) == np.flatnonzero(~is_in).tolist()
    assert cases["risk"].is_monotonic_decreasing
    missed = ~answered[people, -1]
    assert roc_auc_score(missed, cases["risk"]) > roc_auc_score(missed, cases["risk_before"])
    curves = result.returns.set_index(["wave", "day"])["answered"]
    assert curves[6, day] == (answered[:, 5] & (days[:, 5] <= day)).sum()


def test_a_closed_wave_is_replayed_without_its_future(field):
    answered, days = field
    replay = pybridge.monitor(load(frame_of(answered, late=np.where(answered, days, np.nan)), days_late="late"), day=4)
    live = pybridge.monitor(cut(answered, days, 4))
    assert replay.final["expected"][0] == pytest.approx(live.final["expected"][0], rel=1e-3)


def test_a_group_that_falls_behind_is_named(field):
    answered, days = field
    assert not pybridge.monitor(cut(answered, days, 4)).groups["slower_than_usual"].any()
    delayed = days.copy()
    delayed[::2, -1] += 2
    groups = pybridge.monitor(cut(answered, delayed, 4)).groups
    assert groups.loc[groups["slower_than_usual"], "group"].tolist() == ["female"]


def test_one_mistyped_date_does_not_end_the_wave(field):
    answered, days = field
    so_far = answered.copy()
    so_far[:, -1] &= days[:, -1] <= 4
    late = np.where(so_far, days, np.nan)
    late[so_far[:, -1].argmax(), -1] = 369
    assert pybridge.monitor(load(frame_of(so_far, late=late), days_late="late", open_wave=True)).final["day"][0] == 4


def test_it_needs_an_open_wave_and_dates(field):
    with pytest.raises(InputError, match="open_wave=True"):
        pybridge.monitor(load(frame_of(field[0][:200])))
    with pytest.raises(InputError, match="interview_date="):
        pybridge.monitor(load(frame_of(field[0][:200]), open_wave=True))


def test_interviews_without_a_date_do_not_make_earlier_waves_or_a_group_look_slow(field):
    answered, days = field
    gaps = days.copy()
    gaps[::2, :-1] = np.where(np.random.default_rng(0).random((2000, 6)) < 0.6, np.nan, days[::2, :-1])
    dated, partly = (pybridge.monitor(cut(answered, each, 4)) for each in (days, gaps))
    assert partly.final["earlier_rate"][0] == pytest.approx(dated.final["earlier_rate"][0], abs=1)
    np.testing.assert_allclose(partly.groups["usual"], dated.groups["usual"], atol=1.5)
    assert not partly.groups["slower_than_usual"].any()


@pytest.mark.parametrize("delay", [4, 20])
def test_no_group_is_behind_in_a_wave_that_starts_late_for_all(field, delay):
    answered, days = field
    delayed = days.copy()
    delayed[:, -1] += delay
    assert not pybridge.monitor(cut(answered, delayed, 4), day=4).groups["slower_than_usual"].any()


def test_a_column_of_lateness_is_proposed_and_a_scheduled_day_refused(field):
    answered, days = field[0][:300], field[1][:300]
    own_start = np.arange(300)[:, None] % 20 + 30 * np.arange(7)
    scheduled = np.datetime64("2024-01-01") + own_start.astype("timedelta64[D]")
    frame = frame_of(answered, day=scheduled, days_late=np.where(answered, days, np.nan))
    with pytest.raises(InputError, match="give days_late='days_late'"):
        pybridge.monitor(load(frame), day=3)
    with pytest.raises(InputError, match=r"day holds the scheduled day.*days_late='days_late'"):
        pybridge.monitor(load(frame, interview_date="day"), day=3)
    frame["came_in"] = frame["day"] + pd.to_timedelta(frame.pop("days_late"), "D")
    with pytest.raises(InputError, match="give interview_date='came_in'"):
        pybridge.monitor(load(frame), day=3)
