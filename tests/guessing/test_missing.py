"""Missing codes are told from answers by where they lie, and only then by their labels."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from pybridge import estimate_effects, read_archive
from tests.archive.samples import NAN, csv_data, labelled


@pytest.mark.parametrize(
    ("values", "labels", "missing", "kind"),
    [
        (
            [1, 2, -99, -111],
            {1: "ja", 2: "nein", -99: "Item nonresponse", -111: "Ambiguous answer"},
            [-99, -111],
            "categorical",
        ),
        (
            [1, 2, -1, -2],
            {1: "[1] ja", 2: "[2] nein", -1: "[-1] keine Angabe", -2: "[-2] trifft nicht zu"},
            [-1, -2],
            "categorical",
        ),
        ([-3, -2, -1, 0, 3, -9], {-3: "sehr schlecht", 3: "sehr gut", -9: "keine Angabe"}, [-9], "numeric"),
        ([-2, -1, 0, 1, 2], {-2: "trifft nicht zu", 2: "trifft zu"}, [], "numeric"),
        ([-3, -2, -1, 0, 1, 2, 3, -8], {-8: "[-8] Frage nicht gestellt"}, [-8], "numeric"),
        ([-1, 0, 1, 2], {-1: "worse", 0: "same", 1: "better", 2: "much better"}, [], "categorical"),
        ([-1500, -99, 250, 900, -1], {-1: "no answer"}, [-1], "numeric"),
        ([-10000, -20, 5, 900], {-10000: "loss of 10,000 or more"}, [], "numeric"),
        ([0, 1, 2, 7, -7], {-7: "brak danych"}, [-7], "numeric"),
        ([18, 45, 80, -99], {80: "80 and over"}, [-99], "numeric"),
        ([0, 5, 10, 98], {0: "none", 10: "all", 98: "don't know"}, [98], "numeric"),
        ([1, 2, 3, 4, 5, 98], {1: "gering", 5: "hoch", 98: "Ik weet het niet"}, [98], "numeric"),
        ([1, 2, 3, 4, 5, 97], {1: "1 gering", 5: "5 hoch", 97: "97 Nutze ich nie"}, [97], "numeric"),
        ([18, 40, 65, 90, 999], {999: "brak odpowiedzi"}, [999], "numeric"),
        ([1, 2, 3, 4, 5, 6, 7, 8, 9], {1: "left", 7: "right", 8: "EOS", 9: "EVV"}, [8, 9], "numeric"),
        ([1, 2, 3, 4, 5, 6], {1: "low", 5: "high", 6: "Don't know"}, [6], "numeric"),
        ([1, 2, 3, 4], {1: "yes", 2: "no", 3: "weiß  nicht", 4: "Refused"}, [3, 4], "categorical"),
        ([0, 1, 2, 3, 4], {0: "IAP"}, [0], "numeric"),
        ([1, 2, 3], {1: "yes", 2: "don't know", 3: "no"}, [], "categorical"),
        ([1, 2, 3], {1: "employed", 2: "unemployed", 3: "Not in the labor force"}, [], "categorical"),
        ([1, 2, 3], {1: "appropriate", 2: "neither", 3: "Inappropriate"}, [], "categorical"),
        ([1, 2, 3], {1: "web", 2: "paper", 3: "no response"}, [], "categorical"),
        ([1, 2, 3], {1: "participated", 2: "did not", 3: "don't know"}, [3], "categorical"),
        ([1, 2, 95], {1: "Health", 2: "Jobs", 95: "Medical errors"}, [], "categorical"),
        ([1, 2, 7, 8], {1: "Yes", 2: "No", 7: "Refusal", 8: "Nie wiem"}, [7], "categorical"),
        ([0, 1, 2, 3, 4, 5], {0: "low", 4: "high", 5: "Can't say"}, [5], "numeric"),
        ([0, 1, 2, 3, 4, 5], {0: "none", 4: "four", 5: "more than 4"}, [], "numeric"),
        ([18, 45, 60, 85, 99], {99: "Odmowa"}, [99], "numeric"),
        ([1, 40, 60, 85, 99], {1: "poorest", 99: "richest"}, [], "numeric"),
        ([1, 2, 3, 4], {1: "yes", 2: "no", 3: "don't know", 4: "not asked"}, [3, 4], "categorical"),
        (
            [1, 2, -1, -2],
            {1: "ja", 2: "nein", -1: "keine Angabe", -2: "nicht Teil des Programms"},
            [-1, -2],
            "categorical",
        ),
        ([1, 2, -1, -2], {1: "tak", 2: "nie", -1: "odmowa", -2: "nie wiem", -3: "brak"}, [-1, -2], "categorical"),
        ([-2, -1, 1, 2], {-2: "very bad", -1: "bad", 1: "good", 2: "very good"}, [], "categorical"),
        ([1, 2, 3, 8, -8], {1: "a", 2: "b", 3: "c", 8: "d", -8: "nie wiem"}, [-8], "categorical"),
        ([1, 2, 3], {1: "Applies", 2: "Rather not applies", 3: "Does not apply at all"}, [], "categorical"),
        ([1, 2, 3], {1: "given", 2: "pending", 3: "consent refused"}, [], "categorical"),
        ([0, 1], {0: "took part", 1: "refused"}, [], "categorical"),
        ([1, 2, 3], {1: "complete", 2: "partial", 3: "refusal"}, [], "categorical"),
        ([1, 2, 3], {1: "trifft zu", 2: "teils", 3: "trifft nicht zu"}, [], "categorical"),
        ([1, 2, 3, 97], {1: "low", 2: "middle", 3: "high", 97: "no income of my own"}, [], "categorical"),
        ([1, 2, 8, 99], {1: "Economy", 2: "Health", 8: "Terrorism", 99: "Refused"}, [99], "categorical"),
        ([1, 2, 8, 9], {1: "Weather", 2: "Wear", 8: "Human error", 9: "Refuse collection"}, [], "categorical"),
        ([0, 10, 20, 40, 97], {97: "97 or more"}, [], "numeric"),
        ([0, 5, 20, 100], {0: "never", 100: "always"}, [], "numeric"),
        ([1, 2, 3, 4, 9], {1: "left", 9: "right"}, [], "numeric"),
        ([1, 2, 3, -8], {1: "a", 2: "b", 3: "c", -8: "-8. DK (-8) in V161156"}, [-8], "categorical"),
        ([1, 2, 3], {1: "interview", 2: "refused", 3: "not reached"}, [], "categorical"),
        ([1, 2, 3, -2, -3], {1: "kaum", 2: "teils", 3: "Trifft zu", -3: "Trifft nicht zu"}, [-2, -3], "categorical"),
        ([1, 2, 3, 4, 5, -1, -2, -3], {1: "nie", 5: "tak", -3: "nie dotyczy"}, [-1, -2, -3], "numeric"),
        ([0, 1, -1, -2, -3], {0: "nein", 1: "ja", -3: "Trifft nicht zu"}, [-1, -2, -3], "categorical"),
    ],
)
def test_missing_codes_are_told_from_answers(tmp_path, values, labels, missing, kind):
    column = labelled(tmp_path, values, labels).column("v")
    np.testing.assert_array_equal(column.values, np.where(np.isin(values, missing), NAN, values))
    assert column.kind == kind


@pytest.mark.parametrize(
    ("values", "missing"),
    [
        ([1, 2, 3, 4, 5, 97, 98], [97, 98]),
        ([18, 45, 80, 999, -9], [999, -9]),
        ([18, 45, 80, 97, 99], []),
        ([*range(11), -1, -2, -8] * 10, [-8]),
        ([*range(11), 6666, 9999], [6666, 9999]),
        ([*range(11), 2024, -1000], [2024, -1000]),
        ([0, 1, 2, 3, 4, 12, 52, 365], []),
        ([*range(0, 101, 5), -99, -89, -88], [-99, -89, -88]),
        ([*[0] * 300, *[1] * 150, *[2] * 80, 3, 4, 7, -1, -1, -1, -2, *[-4, -5, -6, -7] * 6], []),
        ([*range(1, 6), -1, -2], [-1, -2]),
        ([0, 450, 1200.5, -1], [-1]),
        ([-5, 0, 5, 10, 20], []),
        ([-3, -1, 1, 3], []),
        ([-2, -1, 1, 2], []),
        ([-1, 0, 1], []),
        ([-7, -6, -5, -4, -2, -1, *range(8)], []),
        ([-2, -1, 0, 1, 2, -9, -99], [-9, -99]),
        ([-12.5, -9, -1, 0, 3, 20, -999], [-999]),
        ([-1500, -99, 250, 900], []),
        ([96, 97, 98, 99, 0, 1, 2], []),
        ([1, -99, -77], [-99, -77]),
    ],
)
def test_codes_without_labels_are_told_by_their_place(values, missing):
    assert sorted(csv_data(v=values).column("v").missing) == sorted(missing)


def test_a_digit_apart_above_a_short_scale_is_missing_if_many_columns_have_it():
    scale, children = [1, 2, 3, 4, 5, 8, 9], [0, 1, 2, 3, 4, 7, 7]
    assert csv_data(trust=scale, children=children).column("trust").missing == {}
    data = csv_data(trust=scale, mood=scale, health=scale, children=children)
    assert data.frame[["trust", "mood", "health", "children"]].mean().tolist() == [3, 3, 3, 24 / 7]
    assert "(8, 9), because they lie apart above short scales in many columns" in data.notes()[0]
    among_many = csv_data(trust=scale, mood=scale, health=scale, **{f"q{place}": [*range(7)] for place in range(40)})
    assert among_many.column("trust").missing == {}


def test_codes_that_adjoin_a_scale_are_missing_if_other_columns_use_them_so():
    satisfaction = [*range(11), -1, -2] * 2
    alone = csv_data(v=satisfaction)
    assert alone.column("v").missing == {}
    assert alone.notes()[0].startswith("Possible codes count as values in v (-2, -1), because")
    beside_age = csv_data(age=[*range(20, 31), -1, -2] * 2, v=satisfaction, mood=[-2, -1, 0, 1, 2, *[0] * 21])
    assert beside_age.frame["v"].mean() == 5
    assert beside_age.frame["mood"].count() == 26


def test_a_high_code_that_the_file_keeps_for_no_answer_is_missing_under_any_label(tmp_path):
    frame = pd.DataFrame({f"q{number}": [1.0, 2, 97, 98] for number in range(6)})
    labels = {name: {1: "ja", 2: "nein", 97: "Besitze ich nicht", 98: "Weiß nicht"} for name in frame}
    labels["q0"][98] = "Kann mich nicht entscheiden"
    pyreadstat.write_dta(frame, tmp_path / "f.dta", variable_value_labels=labels)
    assert read_archive(tmp_path / "f.dta").column("q0").levels.tolist() == [1, 2, 97]
    assert read_archive(tmp_path / "f.dta", kinds={"q0": "numeric"}).column("q0").levels.tolist() == [1, 2]


def test_every_guess_shows_with_its_reason_and_yields_to_the_user(survey, tmp_path):
    survey["trust"] = np.resize([1, 2, 3, 4, 5, 98], len(survey))
    survey[["dropout", "online", "trust"]].to_csv(tmp_path / "f.csv", index=False)
    reason = "(98), because they look like codes and lie far above the other values"
    assert reason in read_archive(tmp_path / "f.csv").describe(["trust"])["note"][0]
    guessed = estimate_effects(tmp_path / "f.csv", "dropout", "trust")
    assert guessed.table["n"][0] == 1250
    assert any(f"in trust {reason}" in note for note in guessed.notes)
    named = read_archive(tmp_path / "f.csv", missing={"trust": [5]})
    assert named.column("trust").levels.tolist() == [1, 2, 3, 4, 98]
    assert named.notes() == []


def test_a_result_leaves_many_reasons_to_describe():
    data = csv_data(age=[*range(20, 29), -1, -1, -2, 999], mood=[*range(12), -1], trust=[1, 2, 3] * 4 + [98])
    described = data.describe().attrs["notes"][0]
    assert described.count("because") == 3
    data.load(data.names)
    assert data.notes()[0].startswith("Codes count as missing in age, mood, trust (-2, -1, 98, 999)")
