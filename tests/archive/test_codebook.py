"""Searching the codebook, frequency tables, and codes as users type them."""

import numpy as np
import pandas as pd
import pytest

from pybridge import InputError
from pybridge.archive import Variable, as_dataset, from_columns
from pybridge.codes import parse_codes
from pybridge.guessing.numerals import parse_number
from tests.archive.samples import NAN, labelled


def test_search_puts_the_most_relevant_columns_first():
    labels = {
        "coneduc": "confidence in education",
        "madeg": "mother's highest degree",
        "pets": "number of pets",
        "educ_1b": "highest year of school completed",
        "degree_1b": "r's highest degree",
        "wage": "hourly pay",
        "age": "age of respondent",
    }
    data = from_columns("gss", [(Variable(name, label), np.zeros(1)) for name, label in labels.items()])
    assert data.search("Education")["name"].tolist() == ["educ_1b", "degree_1b", "coneduc", "madeg"]
    assert data.search("age")["name"].tolist() == ["age", "wage"]
    assert data.search("mother degree")["name"].tolist() == ["madeg"]
    assert data.search("(").empty


def test_frequencies_add_up_and_pool_rare_values(tmp_path):
    data = labelled(tmp_path, [1] * 2 + [2] * 10 + [3, 4] + [98] * 5 + [NAN], {1: "low", 5: "high", 98: "don't know"})
    assert data.frequencies("v").fillna(0).round(1).to_numpy().tolist() == [
        ["1", "low", 2, 10, 14.3, ""],
        ["2", "", 10, 50, 71.4, ""],
        ["", "other values", 2, 10, 14.3, ""],
        ["98", "don't know", 5, 25, 0, "don't know"],
        ["", "", 1, 5, 0, "empty"],
    ]


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        ("9", [9]),
        ("90, 95", [90, 95]),
        ("-9 -8;99.5", [-9, -8, 99.5]),
        ("90 THRU 95, 99", ["90..95", 99]),
        ("90/95", ["90..95"]),
        ("90-95", ["90..95"]),
        ("-1 to -9", ["-9..-1"]),
        ("lo thru -1, 97..", ["..-1", "97.."]),
        (".a", [".a"]),
        ("", []),
    ],
)
def test_codes_as_users_type_them(text, codes):
    assert parse_codes(text) == codes


def test_words_are_no_list_of_codes():
    with pytest.raises(InputError, match="not a list of codes"):
        parse_codes("9th grade")


@pytest.mark.parametrize(
    ("word", "codes"),
    [(9, [9]), ("9", [9]), ("9th*", [5]), ("90, 95", [90, 95]), ("90 thru 95", [90, 92, 95]), ("1-9", [7]), (12, [])],
)
def test_a_number_means_the_code_and_never_a_label(word, codes):
    variable = Variable("v", value_labels={4: "12", 5: "9th grade", 6: "9", 7: "1-9"})
    assert variable.matching([word], [4.0, 5.0, 6.0, 7.0, 9.0, 90.0, 92.0, 95.0]) == codes


def test_numbers_as_users_type_them():
    assert [parse_number(text) for text in ("16.500.000", "16,500,000", "0,2", "1 200")] == [16.5e6, 16.5e6, 0.2, 1200]
    assert parse_number("16.500", whole=True) == 16500
    for text, message in (("16.500", "could mean 16.5000 or 16500"), ("many", "not a number")):
        with pytest.raises(InputError, match=message):
            parse_number(text)


def test_describe_shows_the_guess_about_yes_and_makes_none_from_a_name():
    weight = (Variable("design_weight"), np.random.default_rng(0).lognormal(0, 0.3, 200))
    online = (Variable("online", value_labels={1: "yes", 2: "no"}), np.resize([1.0, 2], 200))
    notes = from_columns("f", [weight, online]).describe()["note"]
    assert notes[0] == ""
    assert notes[1] == "The lower code is taken as yes, because 1 reads 'yes' and the other value 'no'."


def test_a_factor_keeps_its_order_and_every_level():
    frame = pd.DataFrame({"w": pd.Categorical(["b", None, "a"], ["b", "a"]), "n": pd.Categorical([-9, 98, None])})
    words, numbers = as_dataset(frame).load(["w", "n"])
    assert (words.levels.tolist(), words.values.tolist()) == (["b", "a"], ["b", None, "a"])
    np.testing.assert_array_equal(numbers.values, [-9, 98, NAN])
