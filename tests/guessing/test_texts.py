"""Text that spells numbers, dates or ids."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from pybridge import InputError, estimate_effects, read_archive
from pybridge.archive import Upload
from tests.archive.samples import NAN, csv_data, saved


def test_a_typo_among_numbers_is_named_and_spellings_of_a_category_are_one():
    rows = [f"{row},5;{'Online' if row == 3 else 'online'}" for row in range(40)]
    upload = Upload("f.csv", "\n".join(["pay;mode", *rows, "12 Euro;online", "#DIV/0!;online"]).encode())
    frame = read_archive(upload).frame
    assert (frame["pay"].mean(), frame["pay"].count(), set(frame["mode"])) == (20, 40, {"online"})


def test_words_cannot_be_made_numeric():
    with pytest.raises(InputError, match="only words"):
        read_archive(Upload("f.csv", b"n,v\n1,low\n2,high\n"), kinds={"v": "numeric"}).column("v")


def test_digits_in_a_string_variable_are_numbers_but_ids_stay_text(tmp_path):
    ages = [str(18 + row % 40) for row in range(60)]
    frame = pd.DataFrame({"pid": [str(7001 + row) for row in range(60)], "age": ["-99", "k.A.", *ages[2:]]})
    data = read_archive(saved(tmp_path, "f.sav", frame))
    assert data.describe()["kind"].tolist() == ["identifier", "numeric"]
    assert data.frame["pid"][0] == "7001"
    np.testing.assert_array_equal(data.frame["age"][:3], [NAN, NAN, 20])
    assert data.missing_reasons("age").dropna().tolist() == ["unlabelled negative code", "k.A."]


def test_a_string_variable_keeps_its_labels_and_declared_codes_as_numbers(tmp_path):
    frame = pd.DataFrame({"v": ["1", "2", "4"]})
    labels = {"v": {"1": "yes", "2": "no"}}
    pyreadstat.write_sav(frame, tmp_path / "f.sav", variable_value_labels=labels, missing_ranges={"v": ["4"]})
    column = read_archive(tmp_path / "f.sav").column("v")
    assert column.variable.labels_of(column.levels) == ["yes", "no"]


@pytest.mark.parametrize(
    ("texts", "kind"),
    [
        (["1", "2", "3", "1,2", "1,3", "2,3"], "categorical"),
        (["1", "2", "1,2,3"], "categorical"),
        (["1", "1,5", "2", "2,5", "5"], "numeric"),
        (["1,3", "1,7", "2", "2,3", "3,3"], "numeric"),
        (["1,6", "1,7", "1,8", "2"], "numeric"),
        (["0", "1", "2", "3", "4", "5 or more"], "categorical"),
        (["3", "03", "11"], "numeric"),
        (["01067", "80331"], "categorical"),
        (["-66", "-99", "-66", "e-reader"], "categorical"),
        (["20160907", "20161001", *(str(20161010 + day) for day in range(12))], "date"),
    ],
)
@pytest.mark.parametrize("separator", ",;")
def test_kinds_of_text_that_looks_like_numbers(texts, kind, separator):
    assert csv_data(separator, v=texts * 10).column("v").kind == kind


@pytest.mark.parametrize(
    ("texts", "others", "numbers"),
    [
        (["1,5", "2.5"], ["a", "b"], [1.5, 2.5]),
        (["950", "2.500"], ["a", "b"], [950, 2500]),
        (["1.234", "2.500"], ["0,5", "1"], [1234, 2500]),
        (["1.234", "2.500"], ["0.5", "1"], [1.234, 2.5]),
    ],
)
def test_the_decimal_mark_is_taken_from_the_values(texts, others, numbers):
    assert csv_data(v=texts, other=others).frame["v"].tolist() == numbers


@pytest.mark.parametrize(
    ("texts", "cause"), [(["1.234", "2.500"], "decimals or thousands"), (["1", "(2)"], "brackets")]
)
def test_an_ambiguous_column_stops_only_an_analysis_that_needs_it(survey, tmp_path, texts, cause):
    frame = survey[["dropout", "online", "age"]].astype(int).assign(pay=np.resize(texts, len(survey)))
    frame.to_csv(tmp_path / "f.csv", sep=";", index=False)
    fit = estimate_effects(tmp_path / "f.csv", "dropout", "online")
    assert "numbers are kept as text" in fit.decisions.query("column == 'pay'")["decision"].tolist()
    with pytest.raises(InputError, match=cause):
        estimate_effects(tmp_path / "f.csv", "dropout", "pay")


def test_the_user_names_the_decimal_mark():
    assert csv_data(reading={"decimal": ","}, v=["1.234", "2.500"]).frame["v"].tolist() == [1234, 2500]


def test_peoples_own_words_among_numbers_show_nowhere():
    data = csv_data(v=[*range(20, 60), *range(30, 50), "ask my wife Erika"])
    assert data.describe(["v"])["missing_codes"][0] == "not a number (1)"
    assert "Erika" not in data.describe().to_string() + data.frequencies("v").to_string() + str(data.notes())


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("party_id", np.resize(np.arange(1, 8), 600), "numeric"),
        ("party_id", np.resize(np.arange(1, 16), 600), "numeric"),
        ("kid_id", np.linspace(0.5, 9, 600), "numeric"),
        ("pid", np.resize(np.arange(200), 600), "identifier"),
        ("v1", np.arange(600) + 5000, "identifier"),
        ("v1", np.arange(600) * 1000, "numeric"),
    ],
)
def test_an_id_needs_values_that_behave_like_one(name, values, kind):
    assert csv_data(**{name: values}).column(name).kind == kind
