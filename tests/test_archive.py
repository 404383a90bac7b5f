"""Files as they really come give the values that were meant, or a message that names the cause."""

import zipfile
from datetime import date

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pybridge import InputError, estimate_effects, read_archive
from pybridge.archive import Upload

NAN = np.nan


def labelled(tmp_path, values, labels, **options):
    pyreadstat.write_sav(
        pd.DataFrame({"v": np.array(values, dtype=float)}),
        tmp_path / "f.sav",
        variable_value_labels={"v": labels},
        **options,
    )
    return read_archive(tmp_path / "f.sav")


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
        ([1, 2, 3], {1: "interview", 2: "refused", 3: "not reached"}, [], "categorical"),
    ],
)
def test_missing_codes_are_told_from_answers(tmp_path, values, labels, missing, kind):
    column = labelled(tmp_path, values, labels).column("v")
    np.testing.assert_array_equal(column.values, np.where(np.isin(values, missing), NAN, values))
    assert column.kind == kind


def test_declared_missing_values_keep_their_reasons_and_can_be_overridden(tmp_path):
    data = labelled(
        tmp_path, [1, 4, 999991, NAN, 2], {4: "weiß nicht"}, missing_ranges={"v": [4, {"lo": 999990, "hi": 999999}]}
    )
    assert data.missing_reasons("V").fillna("").tolist() == ["", "weiß nicht", "declared missing", "empty", ""]
    assert set(data.describe()["missing_codes"][0].split("; ")) == {"4 weiß nicht (1)", "999991 declared missing (1)"}
    other = read_archive(tmp_path / "f.sav", missing={"v": [2, "100.."]}, kinds={"v": "categorical"}).column("v")
    np.testing.assert_array_equal(other.values, [1, 4, NAN, NAN, NAN])
    assert other.kind == "categorical"


def test_statas_extended_missing_values_beside_a_plain_one(tmp_path):
    frame = pd.DataFrame({"v": pd.Series([1, 2, "a", None, 3], dtype=object)})
    pyreadstat.write_dta(
        frame, tmp_path / "f.dta", missing_user_values={"v": ["a"]}, variable_value_labels={"v": {"a": "refused"}}
    )
    data = read_archive(tmp_path / "f.dta")
    np.testing.assert_array_equal(data.frame["v"], [1, 2, NAN, NAN, 3])
    assert data.missing_reasons("v").dropna().tolist() == ["refused", "empty"]


def test_missing_codes_and_wild_values_never_become_dates(tmp_path):
    frame = pd.DataFrame({"day": [21915, -1, 99999999, 21916], "month": [720, 721, 722, 723]}, dtype=float)
    pyreadstat.write_dta(frame, tmp_path / "f.dta", variable_format={"day": "%td", "month": "%tm"})
    data = read_archive(tmp_path / "f.dta")
    assert data.frame["day"].dt.date.tolist() == [date(2020, 1, 1), pd.NaT, pd.NaT, date(2020, 1, 2)]
    assert data.frame["month"][1] == pd.Timestamp("2020-02-01")
    assert data.missing_reasons("day")[2] == "impossible date"


def test_two_codes_with_one_label_stay_apart(tmp_path):
    data = labelled(tmp_path, [1, 3, 4], {1: "niedrig", 3: "höher", 4: "höher"})
    assert data.variable("v").labels_of([1, 3, 4]) == ["niedrig", "höher [3]", "höher [4]"]
    assert "share a label" in data.describe()["note"][0]


@pytest.fixture
def table():
    rows = np.arange(30)
    return pd.DataFrame(
        {"id": 1001.0 + rows, "income": np.where(rows % 7, 1234.5 + 100.25 * rows, NAN), "mood": rows % 7 - 3.0}
    )


WRITERS = {
    "f.sav": pyreadstat.write_sav,
    "F.ZSAV": lambda frame, path: pyreadstat.write_sav(frame.rename(columns=str.upper), path, compress=True),
    "f.por": pyreadstat.write_por,
    "f.dta": pyreadstat.write_dta,
    "old.dta": lambda frame, path: frame.to_stata(
        path, version=114, write_index=False, value_labels={"mood": {3: "very good"}}
    ),
    "f.parquet": pd.DataFrame.to_parquet,
    "f.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "title.xlsx": lambda frame, path: frame.to_excel(path, index=False, startrow=3, startcol=1),
    "f.csv": lambda frame, path: frame.to_csv(path, index=False),
    "german.csv": lambda frame, path: frame.to_csv(
        path, index=False, sep=";", decimal=",", lineterminator="\r\n", na_rep="k.A."
    ),
    "unicode.txt": lambda frame, path: frame.to_csv(path, index=False, sep="\t", encoding="utf-16", na_rep="."),
    "titled.csv": lambda frame, path: path.write_text(
        "Panel, 2020\n\n" + frame.to_csv(index=False).replace("\n", "\n,,\n"), "utf-8-sig"
    ),
    "codes.csv": lambda frame, path: frame.fillna(-99).to_csv(path, index=False, quoting=1),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_table(tmp_path, table, name):
    WRITERS[name](table, tmp_path / name)
    for location in (tmp_path / name, Upload(name, (tmp_path / name).read_bytes())):
        data = read_archive(location)
        pd.testing.assert_frame_equal(data.to_frame(table.columns).rename(columns=str.lower), table)
        assert data.describe()["kind"].tolist() == ["identifier", "numeric", "numeric"]


@pytest.mark.parametrize("name", ["f.sav", "F.ZSAV", "f.por", "f.dta", "old.dta", "f.parquet", "f.xlsx"])
@pytest.mark.parametrize("lost", [0.4, 0.02])
def test_a_truncated_file_is_refused(tmp_path, table, name, lost):
    WRITERS[name](pd.concat([table] * 10), tmp_path / name)
    content = (tmp_path / name).read_bytes()
    with pytest.raises(InputError, match="incomplete"):
        read_archive(Upload(name, content[: int(len(content) * (1 - lost))]))


def test_a_stata_file_cut_inside_its_labels_is_refused(tmp_path, table):
    WRITERS["old.dta"](table, tmp_path / "old.dta")
    with pytest.raises(InputError, match="incomplete"):
        read_archive(Upload("old.dta", (tmp_path / "old.dta").read_bytes()[:-50]))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("f.dta", b"", "is empty"),
        ("f.dta", b"$FL2" + b" " * 200, "really an SPSS file"),
        ("f.sav", b"<html>Please log in</html>", "a web page"),
        ("f.csv", b"a,b,c\n1,2,3\n4,5,6\n7,8", "has 2 cells"),
        ("f.csv", b"a,b\n1,2\n3,4,5\n6,7\n", "has 3 cells"),
        ("f.csv", b'a,b\n1,"x\n2,y\n', "never closed"),
        ("f.rds", b"\x1f\x8b\x08", "not in a format"),
    ],
)
def test_bad_files_are_refused_with_their_cause(name, content, message):
    with pytest.raises(InputError, match=message):
        read_archive(Upload(name, content)).describe()


def test_a_wrong_encoding_is_named_and_can_be_set(tmp_path, table):
    table.to_stata(tmp_path / "f.dta", version=118, write_index=False, variable_labels={"income": "HXhe"})
    upload = Upload("f.dta", (tmp_path / "f.dta").read_bytes().replace(b"HXhe", "Höhe".encode("cp1252")))
    assert read_archive(upload).variable("income").label == "Höhe"
    assert read_archive(upload, encoding="cp1252").variable("income").label == "Höhe"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_ids_umlauts_thousands_and_dates_survive_in_text(encoding):
    text = "id;big;Größe;pay;day\n007;12345678901234567891;mäßig €;1.234;31.01.2020\n"
    text += "010;12345678901234567892;groß;2.500,5;1.2.2020\n"
    row = read_archive(Upload("f.csv", text.encode(encoding))).frame.iloc[0]
    assert row.to_dict() == {
        "id": "007",
        "big": "12345678901234567891",
        "Größe": "mäßig €",
        "pay": 1234,
        "day": pd.Timestamp("2020-01-31"),
    }


def test_a_typo_among_numbers_is_named_and_spellings_of_a_category_are_one():
    rows = [f"{row},5;{'Online' if row == 3 else 'online'}" for row in range(40)]
    upload = Upload("f.csv", "\n".join(["pay;mode", *rows, "12 Euro;online", "#DIV/0!;online"]).encode())
    frame = read_archive(upload).frame
    assert (frame["pay"].mean(), frame["pay"].count(), set(frame["mode"])) == (20, 40, {"online"})


def test_a_folder_or_zip_is_stacked_and_formats_are_not_counted_twice(tmp_path, table):
    (folder := tmp_path / "release").mkdir()
    for name in ("w10.sav", "w2.sav", "w2.dta"):
        WRITERS["f" + name[-4:]](table, folder / name)
    with zipfile.ZipFile(tmp_path / "release.ZIP", "w") as archive:
        for path in folder.iterdir():
            archive.write(path, f"release/{path.name}")
    for location in (folder, tmp_path / "release.ZIP"):
        assert read_archive(location).frame["source_file"].tolist() == ["w2.dta"] * 30 + ["w10.sav"] * 30


def test_values_are_read_once_on_demand_and_never_from_a_changed_file(tmp_path, table, monkeypatch):
    pyreadstat.write_dta(table, tmp_path / "f.dta")
    data, reads, real = read_archive(tmp_path / "f.dta"), [], pyreadstat.read_dta
    monkeypatch.setattr(
        pyreadstat,
        "read_dta",
        lambda *given, **options: reads.append(options.get("usecols")) or real(*given, **options),
    )
    assert data.search("MOO")["name"].tolist() == ["mood"]
    assert data.column("mood") is read_archive(tmp_path / "f.dta").column("mood")
    assert reads == [["mood"]]
    pyreadstat.write_dta(table[:5], tmp_path / "f.dta")
    with pytest.raises(InputError, match="has changed"):
        data.column("income")
    assert read_archive(tmp_path / "f.dta").rows == 5


def test_a_file_past_the_limits_is_refused():
    with pytest.raises(InputError, match="the limits are"):
        read_archive(Upload("f.csv", b",".join(b"c%d" % number for number in range(120_001))))


@given(
    st.lists(
        st.tuples(
            st.integers(0, 10**5).map(lambda number: 10 * number),
            st.none() | st.integers(0, 10**7).map(lambda cents: cents / 100 + 0.005 * (cents % 100 == 0) * 100),
            st.text("abäß ,;\"'", min_size=1).map(lambda text: f"x{text}y"),
        ),
        min_size=1,
        max_size=8,
    ),
    st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("\t", ","), (";", ".")]),
    st.sampled_from(["", "Survey 2020\n\n"]),
)
def test_any_table_reads_back_from_any_csv_dialect(rows, marks, title):
    frame = pd.DataFrame(rows, columns=["n", "amount", "word"]).astype({"amount": float})
    content = title + frame.to_csv(index=False, sep=marks[0], decimal=marks[1])
    pd.testing.assert_frame_equal(read_archive(Upload("f.csv", content.encode())).frame, frame, check_dtype=False)


@given(
    st.sampled_from(["f.csv", "f.sav", "f.dta", "f.zip", "f.xlsx"]),
    st.sampled_from([b"", b"$FL2", b"<stata_dta>", b"r\2\1", b"PK\3\4", b"a,b\n"]),
    st.binary(max_size=300),
)
def test_any_bytes_give_a_table_or_a_refusal(name, start, rest):
    try:
        data = read_archive(Upload(name, start + rest))
        assert len(data.describe()) == len(data.names)
    except InputError as error:
        assert name in str(error) or "olumn" in str(error)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.234,50 €", "-12,00 €", ""], [1234.5, -12, NAN]),
        (["12,5%", "50 %", "k.A."], [0.125, 0.5, NAN]),
        (["WAHR", "FALSCH", "1"], [1, 0, 1]),
        (["1\u00a0234,5", "\u22122,5", "1e3"], [1234.5, -2.5, 1000]),
        (["5 €", "5 $", "5 £"], ["5 €", "5 $", "5 £"]),
        (["01.2020", "10.2020", "1.2021"], ["01.2020", "10.2020", "1.2021"]),
        (["very good", "Very good", "very good"], ["very good"] * 3),
        ([' "007"', ' "008"', '"a\r\nb"'], ["007", "008", "a\nb"]),
    ],
)
def test_cells_as_a_spreadsheet_saves_them(cells, values):
    text = "n;v\r\n" + "".join(f"{row};{cell}\r\n" for row, cell in enumerate(cells))
    np.testing.assert_equal(read_archive(Upload("f.csv", text.encode("utf-8-sig"))).frame["v"].tolist(), values)


@pytest.mark.parametrize(
    "text",
    [
        "a,b,\n1,2\n3,4\n",
        "a,b\n1,2,\n3,4,\n",
        "a,b\n-,-\n1,2\n  \n,\na,b\n3,4",
        '"A title\nof two lines"\n\nsep=,\na,b\r1,2\r3,4\r',
    ],
)
def test_rows_that_hold_no_data_are_skipped(text):
    assert read_archive(Upload("f.csv", text.encode())).frame.to_dict("list") == {"a": [1, 3], "b": [2, 4]}


@pytest.mark.parametrize("name", ["f.csv", "f.xlsx"])
def test_a_spreadsheets_day_numbers_are_dates_where_the_name_or_the_user_says_so(tmp_path, name):
    days = [43831, -99, 43862]
    WRITERS[name](pd.DataFrame({"int_date": days, "start": days, "dDatum": [21915, 21916, 21917]}), tmp_path / name)
    assert read_archive(tmp_path / name).describe()["kind"].tolist() == ["date", "numeric", "numeric"]
    frame = read_archive(tmp_path / name, kinds={"start": "date"}).frame
    for column in ("int_date", "start"):
        assert frame[column].dt.date.tolist() == [date(2020, 1, 1), pd.NaT, date(2020, 2, 1)]


def test_parquet_keeps_a_factors_order_and_long_ids_and_names_damage(tmp_path):
    levels = ["low", "medium", "high"]
    frame = pd.DataFrame(
        {"educ": pd.Categorical(levels, levels), "id": pd.array([2**63 + 1, None, 1], "UInt64"), "l": [[1, 2], [], [3]]}
    )
    content = frame.to_parquet()
    data = read_archive(Upload("f.parquet", content))
    assert data.column("educ").levels.tolist() == levels
    assert data.column("id").values.tolist() == [str(2**63 + 1), None, "1"]
    assert len(data.describe()) == 3
    with pytest.raises(InputError, match="damaged"):
        read_archive(Upload("f.parquet", content[:4] + bytes(200) + content[204:])).describe()


@pytest.mark.parametrize(
    "text", ["31jan2020 00:30:00", "2020-01-31T00:30:00+01:00", "1/31/2020 12:30 AM", "31.01.20 00:30"]
)
def test_dates_as_other_programs_export_them(text):
    frame = read_archive(Upload("f.csv", f"n,at\n1,{text}\n".encode())).frame
    assert frame["at"][0] == pd.Timestamp("2020-01-31 00:30")


@pytest.mark.parametrize("paths", [("2019/f.csv", "2020/f.dta"), ("german/f.dta", "english/f.dta")])
def test_files_of_one_name_are_neither_dropped_nor_counted_twice(tmp_path, table, paths):
    for path in map(tmp_path.joinpath, paths):
        path.parent.mkdir()
        WRITERS[path.name](table, path)
    with pytest.raises(InputError, match="hold a file named f"):
        read_archive(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("words", [["5 € net", "5 £ net"], ["ÖV", "Köln"], ["Ã la", "né"]])
def test_text_is_never_read_in_another_encoding(encoding, words):
    text = "n;v\r\n" + "".join(f"{number};{word}\r\n" for number, word in enumerate(words))
    assert read_archive(Upload("f.csv", text.encode(encoding))).frame["v"].tolist() == words


def test_an_encoding_that_is_unknown_or_does_not_fit_is_refused():
    upload = Upload("f.csv", "n,v\n1,Köln\n".encode("cp1252"))
    for encoding, message in (("utf-8", "not text in utf-8"), ("ansi?", "known encoding")):
        with pytest.raises(InputError, match=message):
            read_archive(upload, encoding=encoding)


def test_results_saved_among_the_data_are_not_read_as_data(tmp_path, survey):
    survey.to_csv(tmp_path / "wave.csv", index=False)
    for folder in (tmp_path, tmp_path / "results"):
        estimate_effects(tmp_path, "dropout", "online").save(folder, ["csv"])
    assert [file.name for file in read_archive(tmp_path).files] == ["wave.csv"]


def test_words_cannot_be_made_numeric():
    with pytest.raises(InputError, match="only words"):
        read_archive(Upload("f.csv", b"n,v\n1,low\n2,high\n"), kinds={"v": "numeric"}).column("v")
