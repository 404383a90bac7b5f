"""Who is at risk of each outcome, on histories that can be followed by eye."""

import numpy as np
import pandas as pd
import pytest

import pybridge
from pybridge.errors import InputError
from pybridge.hazard.outcomes import named_outcome, waves_away
from tests.hazard.conftest import panel_from, simulated_panel

LOYAL = "aaaaaaa"


def rows_of(history, outcome, misses=None, **keys):
    """One character for each wave but the last: the outcome at the next wave, or a dot if the person is not at risk."""
    found = named_outcome(panel_from([history, LOYAL, LOYAL, "arnaaaa"], **keys), outcome, misses)
    cells = zip(found.at_risk[0], found.happened[0, 1:], strict=True)
    return "".join(str(int(event)) if at_risk else "." for at_risk, event in cells)


@pytest.mark.parametrize(
    ("history", "expected"),
    [
        ("aaranna", "01.1.."),
        ("aa-arrr", "0..1.."),  # a wave without an invitation is no miss
        ("aaadddd", "00...."),
        ("aaawwww", "001..."),  # withdrawing is dropout
        ("..aaraa", "..01.0"),
    ],
)
def test_dropout_is_a_miss_after_an_answer(history, expected):
    assert rows_of(history, "dropout") == expected


@pytest.mark.parametrize(
    ("history", "misses", "expected"),
    [
        (LOYAL, None, "0000.."),  # in the last waves even the loyal are censored
        ("aarnrnr", None, "01...."),
        ("aarnrna", None, "00...."),  # a long pause
        ("aaaaarn", None, "0000.."),
        ("aawwwww", None, "01...."),
        ("aarnddd", None, "0....."),
        ("aarnraa", 3, "01...."),  # those who have left do not come back into the risk set
        ("aranaar", 2, "0.0.0."),
        ("ar-naaa", 2, "1....."),  # misses in a row are those of invitations in a row
        ("aaaaarn", 2, "00001."),
    ],
)
def test_attrition_tells_a_pause_from_an_exit(history, misses, expected):
    assert rows_of(history, "attrition", misses) == expected


def test_attrition_is_censored_before_the_planned_end_for_leavers_too():
    panel = panel_from(["aaaaa..", "aaaww..", "aawww..", "..aaaaa"], rotation=5)
    outcome = named_outcome(panel, "attrition")
    assert outcome.at_risk.sum(axis=1).tolist() == [2, 2, 2, 2]
    assert (outcome.at_risk & outcome.happened[:, 1:]).sum(axis=1).tolist() == [0, 0, 1, 0]


def test_an_exit_rule_says_how_long_an_absence_must_last():
    assert rows_of("aaaaarn", "attrition", exit_after=2) == "00001."


@pytest.mark.parametrize(
    ("history", "expected"),
    [("arnaran", ".01.1."), ("rnaarnr", "....00"), ("arwwwww", "......"), ("ar-aaaa", "......")],
)
def test_only_former_respondents_who_are_invited_can_return(history, expected):
    assert rows_of(history, "return") == expected


def test_an_absence_is_counted_from_the_last_answer():
    assert waves_away(panel_from(["arnar-n", LOYAL]))[0].tolist() == [0, 1, 2, 0, 1, 1, 2]


def test_each_kind_of_nonresponse_censors_the_others():
    assert rows_of("aaranaa", "refusal") == "01...0"
    assert rows_of("aaranaa", "noncontact") == "0..1.0"


def test_withdrawing_straight_after_an_answer_is_a_refusal():
    assert rows_of("aaawwww", "refusal") == "001..."
    assert rows_of("aaawwww", "noncontact") == "00...."


def test_a_skipped_wave_has_no_outcome():
    assert rows_of("aaraaaa", "dropout", skip_outcomes=[3]) == "0..000"


@pytest.mark.parametrize(
    ("outcome", "options", "words", "at_fault"),
    [
        ("break_off", {}, "does not say which status codes mean break_off", "effects.outcome"),
        ("atrition", {}, "Did you mean attrition", "effects.outcome"),
        ("attrition", {"misses": 9}, "the most is 7", "effects.misses"),
        ("dropout", {"misses": 2}, "defines the outcome attrition", "effects.misses"),
        ("return", {}, "Too few events", None),
        ("dropout", {"at_wave": 8}, "Choose among the waves 1, 2", "effects.at_wave"),
        ("dropout", {"from_wave": 5, "to_wave": 3}, "known for nobody", "effects.from_wave"),
        ("dropout", {"at_wave": 2, "to_wave": 3}, "not both", "effects.at_wave"),
    ],
)
def test_an_outcome_that_cannot_be_had_is_refused_with_the_remedy(outcome, options, words, at_fault):
    panel = simulated_panel("unobserved frailty", people=120, returning=-6)
    with pytest.raises(InputError, match=words) as refusal:
        pybridge.estimate_effects(panel, outcome, "treated", **options)
    assert at_fault in (None, refusal.value.option)


def test_a_panel_of_one_wave_is_refused():
    with pytest.raises(InputError, match="has one wave"):
        pybridge.estimate_effects(panel_from(["a", "a", "r"]), "dropout", "waves_missed")


def test_a_plain_table_has_no_waves_to_restrict(survey):
    with pytest.raises(InputError, match="applies to a panel"):
        pybridge.estimate_effects(survey, "dropout", "age", from_wave=2)


@pytest.mark.parametrize("wave", [1, 2])
def test_a_later_answer_as_the_outcome_leads_to_the_check_of_a_finding(wave):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"arm": random.integers(0, 2, 300), "mood_w1": random.normal(size=300)})
    table["mood_w2"] = np.where(random.random(300) < 0.7, random.normal(size=300), np.nan)
    with pytest.raises(InputError, match=r"robustness with outcome='mood_w2' and wave=2"):
        pybridge.estimate_effects(pybridge.load_panel(table), "mood_w2", "arm", at_wave=wave)
