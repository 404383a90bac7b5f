"""The columns of a plain wide table that were measured too late."""

import pytest

from pybridge import InputError
from pybridge.guessing.later_waves import after_treatment, timeline


@pytest.mark.parametrize(
    ("outcome", "treatment", "early", "late"),
    [
        ("dropout_w2", "online_w1", "age age_w1", "calls_w2 w3_calls callsW3"),
        ("b_dropout", "a_online", "a_age n_children", "b_calls c_calls c_answered"),
        ("dropout_b", "online_a", "age_a", "calls_c"),
        ("resp_3", "age", "resp_2 q1 q2 q3 q4 q5 q6 mood_2", "resp_4 resp_5 mood_3 mood_4"),
        ("resp3", "age", "resp1 resp2 inc1 inc2", "resp4 inc3 inc4"),
        ("r2status", "r1online", "r1status", "r3status r3calls"),
        ("dropout_2", "online_1", "age_1", "calls_3 calls_2"),
        ("resp_2020", "age", "resp_2019 inc19", "resp_2021 inc20 inc21"),
        ("t2_dropout", "t1_online", "t1_age", "t3_calls"),
        ("dropout", "a_online", "a_resp a_age", "b_resp b_calls"),
        ("a12a006a", "a11d054a", "a11c019a", "a12q001a bazq001a"),
        ("resp_jan", "online", "resp_nov resp_dec calls_dec market", "resp_feb calls_feb jan_calls"),
        ("bresp", "aonline", "age ainc children", "cresp binc cinc"),
        ("r2dropout", "online", "r1age q3income", "r3calls r2mood"),
        ("dropout2", "online1", "age1 q7", "calls3"),
        ("x_2_dropout", "x_1_online", "y_1_age", "y_3_calls"),
        ("q2dropout", "q1online", "q3income", ""),
        ("dropout_after_w1", "online_w1", "income_w1", "calls_w2"),
        ("dropout_after_w2", "online", "income_w1 income_w2", "calls_w3"),
        ("dropout_w2", "incentive_w2", "age", "incentive_w2 calls_w2"),
        ("lost", "online", "cost most", ""),
        ("q5", "q1", "q2 q6 q7", ""),
        ("y_dropout", "x_online", "z_age", ""),
        ("dropout", "vote2012", "vote2016 trust_1 trust_2", ""),
    ],
)
def test_later_waves_are_found_from_the_series_of_the_outcomes_name(outcome, treatment, early, late):
    names = [outcome, treatment, *early.split(), *late.split()]
    assert timeline(names, [outcome], [treatment]).late - {outcome} == set(late.split())


def test_a_stated_wave_outranks_the_names():
    names = ["dropout_w3", "age_w1", "age_w2"]
    assert timeline(names, ["dropout_w3"], ["age_w1"], "2").late == {"dropout_w3", "age_w2"}
    months = ["resp_jan", "resp_feb", "resp_mar"]
    assert timeline(months, ["resp_mar"], [], "Feb").late == {"resp_feb", "resp_mar"}
    with pytest.raises(InputError, match="wave like 2019"):
        timeline(names, ["dropout_w3"], ["age_w1"], "2019")


def test_the_waves_after_a_treatment():
    names = ["a_online", "a_age", "b_mood", "c_dropout"]
    assert set(after_treatment(names, ["c_dropout"], ["a_online"])) == {"b_mood", "c_dropout"}
