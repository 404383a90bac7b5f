"""SPSS, Stata and Parquet files give the values that were meant, or a message that names the cause."""

import io
from datetime import date

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from pybridge import InputError, read_archive
from pybridge.archive import Upload
from tests.archive.samples import NAN, WRITERS, labelled, saved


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


def test_a_wrong_encoding_is_named_and_can_be_set(tmp_path, table):
    table.to_stata(tmp_path / "f.dta", version=118, write_index=False, variable_labels={"income": "HXhe"})
    upload = Upload("f.dta", (tmp_path / "f.dta").read_bytes().replace(b"HXhe", "Höhe".encode("cp1252")))
    assert read_archive(upload).variable("income").label == "Höhe"
    assert read_archive(upload, encoding="cp1252").variable("income").label == "Höhe"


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


def test_one_label_in_another_encoding_leaves_the_others_whole(tmp_path):
    frame = pd.DataFrame({"trust": [1.0, 2, 3, 5, 98], "town": ["Köln", "MXnster", "Köln", "Köln", "Köln"]})
    labels = {"trust": {1: "gering", 5: "hoch", 98: "weiß nicht"}}
    pyreadstat.write_sav(frame, tmp_path / "f.sav", column_labels=["Größe", "TXne"], variable_value_labels=labels)
    content = (tmp_path / "f.sav").read_bytes().replace(b"TXne", b"T\xf6ne").replace(b"MXnster", b"M\xfcnster")
    data = read_archive(Upload("f.sav", content))
    assert data.codebook["label"].tolist() == ["Größe", "Töne"]
    assert data.column("trust").missing == {98: "weiß nicht"}
    assert data.frame["town"].tolist()[:2] == ["Köln", "Münster"]
    assert "is read as Windows-1252" in data.notes()[0]
    with pytest.raises(InputError, match="not in the encoding utf-8") as refusal:
        read_archive(Upload("f.sav", content), encoding="utf-8")
    assert refusal.value.option == "reading.encoding"


def test_a_binary_long_string_does_not_block_a_stata_file():
    stream = io.BytesIO()
    frame = pd.DataFrame({"age": [31, 45, 52], "upload": ["PLACEHOLDER", "a remark", ""]})
    frame.to_stata(stream, version=118, write_index=False, convert_strl=["upload"])
    content = bytearray(stream.getvalue())
    start = content.index(b"GSO")
    content[start + 15] = 129  # the type of a binary cell
    content[start + 20 : start + 24] = b"\x89\x81\x90\xff"
    data = read_archive(Upload("f.dta", bytes(content)))
    assert data.frame["age"].tolist() == [31, 45, 52]
    assert data.column("upload").values.tolist()[1:] == ["a remark", None]


def test_changing_a_frame_changes_no_later_result(tmp_path, table):
    data = read_archive(saved(tmp_path, "f.dta", table))
    frame = data.frame
    frame.loc[1, "income"] = 0.0
    assert data.frame["income"][1] == table["income"][1]
