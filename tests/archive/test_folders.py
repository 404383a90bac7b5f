"""Folders and zip files."""

import zipfile

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from pybridge import InputError, estimate_effects, read_archive
from tests.archive.samples import NAN, WRITERS


def test_a_folder_or_zip_is_stacked_and_formats_are_not_counted_twice(tmp_path, table):
    (folder := tmp_path / "release").mkdir()
    for name in ("w10.sav", "w2.sav", "w2.dta"):
        WRITERS["f" + name[-4:]](table, folder / name)
    with zipfile.ZipFile(tmp_path / "release.ZIP", "w") as archive:
        for path in folder.iterdir():
            archive.write(path, f"release/{path.name}")
    for location in (folder, tmp_path / "release.ZIP"):
        assert read_archive(location).frame["source_file"].tolist() == ["w2.dta"] * 30 + ["w10.sav"] * 30


@pytest.mark.parametrize("paths", [("2019/f.csv", "2020/f.dta"), ("german/f.dta", "english/f.dta")])
def test_files_of_one_name_are_neither_dropped_nor_counted_twice(tmp_path, table, paths):
    for path in map(tmp_path.joinpath, paths):
        path.parent.mkdir()
        WRITERS[path.name](table, path)
    with pytest.raises(InputError, match="hold a file named f"):
        read_archive(tmp_path)


def test_results_saved_among_the_data_are_not_read_as_data(tmp_path, survey):
    survey.to_csv(tmp_path / "wave.csv", index=False)
    for folder in (tmp_path, tmp_path / "results"):
        estimate_effects(tmp_path, "dropout", "online").save(folder, ["csv"])
    assert [file.name for file in read_archive(tmp_path).files] == ["wave.csv"]


def test_a_release_in_several_formats_is_read_once(tmp_path, table):
    for name in ("ZA1_v1.csv", "ZA1_v1.sav", "ZA1_v1_Stata12.dta", "ZA1_v1_Stata14.dta"):
        WRITERS["f" + name[-4:]](table, tmp_path / name)
    data = read_archive(tmp_path)
    assert (data.name, data.rows) == ("ZA1_v1_Stata14.dta", 30)
    assert "ZA1_v1.csv, ZA1_v1.sav, ZA1_v1_Stata12.dta left out as the same data" in data.notes()[0]
    assert read_archive(tmp_path / "ZA1_v1_Stata14.dta").notes() == []


def test_downloads_among_the_data_are_not_read_as_data(tmp_path, table):
    for name in ("w1.csv", "w2.csv", "pybridge-codebook.csv"):
        table.to_csv(tmp_path / name, index=False)
    (tmp_path / "my list (1).csv").write_text("id,risk,rank\n1001,0.5,1\n")
    data = read_archive(tmp_path)
    assert [file.name for file in data.files] == ["w1.csv", "w2.csv"]
    assert "my list (1).csv" in data.notes()[0]
    assert read_archive(tmp_path / "my list (1).csv").rows == 1


def stacked(folder, *waves):
    for wave, (values, labels) in enumerate(waves):
        frame = pd.DataFrame({"v": np.array(values, dtype=float)})
        pyreadstat.write_sav(frame, folder / f"w{wave}.sav", variable_value_labels={"v": labels})
    return read_archive(folder)


def test_values_follow_their_labels_when_files_swap_codes(tmp_path):
    data = stacked(tmp_path, ([1, 2], {1: "web", 2: "paper"}), ([1, 1, 2], {1: "Paper", 2: "Web"}))
    column = data.column("v").check()
    assert [column.variable.label_of(code) for code in column.values] == ["web", "paper", "paper", "paper", "web"]
    assert "the files give the same labels different codes" in data.notes()[0]


def test_a_reworded_label_keeps_its_code(tmp_path):
    data = stacked(tmp_path, ([1, 2], {1: "web", 2: "paper"}), ([1, 2, 3], {1: "online", 2: "paper", 3: "phone"}))
    assert data.column("v").check().values.tolist() == [1, 2, 1, 2, 3]


def test_a_scale_that_a_later_file_reverses_is_refused_where_it_is_needed(tmp_path):
    data = stacked(tmp_path, ([1, 2, 5], {1: "low", 5: "high"}), ([1, 2, 5], {1: "high", 5: "low"}))
    assert data.describe()["kind"][0] == "text"
    with pytest.raises(InputError, match=r"labels of v belong to other codes in w1\.sav"):
        data.column("v").check()


def test_each_stacked_file_keeps_its_reasons_and_yields_to_the_user(tmp_path):
    data = stacked(tmp_path, ([1, 2, -1], {-1: "refused"}), ([3, -2, 4, NAN], {-2: "not asked"}))
    assert data.missing_reasons("v").dropna().tolist() == ["refused", "not asked", "empty"]
    assert data.describe(["v"])["missing_codes"][0] == "-1 refused (1); -2 not asked (1)"
    as_values = data.reread(data.reading.but(missing={"v": []})).frame["v"]
    np.testing.assert_array_equal(as_values, [1, 2, -1, 3, -2, 4, NAN])


def test_files_with_different_columns_are_stacked_by_name(tmp_path):
    (tmp_path / "w1.csv").write_text("id,age,remark\n1,30,\n2,40,\n")
    (tmp_path / "w2.csv").write_text("ID,pay,remark\n1,5,fine\n")
    frame = read_archive(tmp_path).frame.drop(columns="source_file").astype(object).fillna("")
    assert frame.to_dict("list") == {
        "id": [1, 2, 1],
        "age": [30, 40, ""],
        "remark": ["", "", "fine"],
        "pay": ["", "", 5],
    }
