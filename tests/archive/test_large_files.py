"""The fast reader of large files gives exactly what pyreadstat gives."""

import struct

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from pybridge import InputError, read_archive
from pybridge.archive import Upload, large_files, statfiles
from tests.archive.samples import NAN

ROWS = 2500


def awkward_table():
    random = np.random.default_rng(0)
    small = random.integers(-3, 8, ROWS).astype(float)
    gaps = random.random(ROWS) < 0.1
    return pd.DataFrame(
        {
            "long_text": "x" * 300,
            "small": np.where(gaps, NAN, small),
            "grows": np.append(small[:-2], [0.5, 300]),  # fits a byte until the last chunk
            "edge": np.resize([-128.0, 127, NAN, 5], ROWS),
            "amount": np.where(gaps, 999999.25, random.lognormal(7, 1, ROWS)),
            "none": NAN,
            "day": np.where(gaps, -1, 21915 + small),
            "town": random.choice(["Köln", "", "Ulm"], ROWS),
        }
    )


def write(path):
    frame = awkward_table()
    if path.name == "old.dta":
        frame.assign(long_text="x", tiny=np.int8(-5), single=np.float32(0.1)).to_stata(
            path, version=114, write_index=False
        )
    elif path.suffix == ".dta":
        frame["marked"] = pd.Series(np.resize(np.array([1, "a", 2, "z"], dtype=object), ROWS))
        pyreadstat.write_dta(frame, path, missing_user_values={"marked": ["a", "z"]}, variable_format={"day": "%td"})
    else:
        pyreadstat.write_sav(
            frame,
            path,
            column_labels={"small": "Odd length", "town": "A string"},
            missing_ranges={"town": ["Ulm"], "small": [{"lo": -9, "hi": -1}, 7], "amount": [999999.25]},
            variable_value_labels={"small": {-1: "refused", 7: "7"}},
            compress=path.suffix == ".zsav",
            row_compress=path.name == "packed.sav",
        )


@pytest.mark.parametrize("name", ["f.dta", "old.dta", "f.sav", "packed.sav", "f.zsav"])
def test_both_readers_give_the_same_cells_and_decisions(tmp_path, monkeypatch, name):
    write(tmp_path / name)
    upload = Upload(name, (tmp_path / name).read_bytes())
    reference = read_archive(upload)
    expected = reference.load(reference.names)
    described = reference.describe()

    monkeypatch.setattr(statfiles, "LARGE_FILE_CELLS", 0)
    monkeypatch.setattr(large_files, "_CELLS_PER_CHUNK", 1)
    monkeypatch.setattr(large_files, "_BYTES_PER_PASS", 3 * ROWS)
    for location in (tmp_path / name, upload):
        data = read_archive(location)
        assert "small" in data.source._for_large_file(data.names)
        for column, wanted in zip(data.load(data.names), expected, strict=True):
            np.testing.assert_array_equal(column.raw, wanted.raw)
            np.testing.assert_array_equal(column.values, wanted.values)
        pd.testing.assert_frame_equal(data.describe(), described)


def test_a_scale_takes_one_byte_a_cell(tmp_path):
    write(tmp_path / "f.sav")
    column = read_archive(tmp_path / "f.sav").column("small")
    assert column.cells.slots.nbytes == ROWS
    assert column.stored.slots is column.cells.slots
    rows = np.flatnonzero(column.values != 3)
    part = column.take(rows)
    np.testing.assert_array_equal(part.values, column.values[rows])
    assert part.levels.tolist() == [0, 1, 2, 4, 5, 6]


@pytest.mark.parametrize("name", ["f.sav", "packed.sav", "f.zsav"])
@pytest.mark.parametrize("kept", [0.5, 0.97])
def test_a_large_file_that_is_cut_off_is_refused_when_it_is_read(tmp_path, monkeypatch, name, kept):
    write(tmp_path / name)
    content = (tmp_path / name).read_bytes()
    monkeypatch.setattr(statfiles, "LARGE_FILE_CELLS", 0)
    monkeypatch.setattr(statfiles, "_MOST_BYTES_TO_PROVE", 0)
    for column in ("grows", "town"):
        with pytest.raises(InputError, match="incomplete"):
            read_archive(Upload(name, content[: int(kept * len(content))])).column(column)


def test_valid_files_that_the_fast_reader_rejects_or_could_misname_are_read(tmp_path, monkeypatch):
    monkeypatch.setattr(statfiles, "LARGE_FILE_CELLS", 0)
    write(tmp_path / "packed.sav")
    content = bytearray((tmp_path / "packed.sav").read_bytes())
    content[80:84] = struct.pack("<i", -1)  # the case count may be left open
    start = content.find(struct.pack("<4i", 7, 16, 8, 2))
    del content[start : start + 32]
    uncounted = read_archive(Upload("f.sav", bytes(content)))
    pd.testing.assert_frame_equal(uncounted.frame, read_archive(tmp_path / "packed.sav").frame)

    marked = pd.DataFrame({"x": np.resize(np.array([1, "a", "z", 2], dtype=object), ROWS), "x_null": 1})
    pyreadstat.write_dta(marked, tmp_path / "f.dta", missing_user_values={"x": ["a", "z"]})
    assert read_archive(tmp_path / "f.dta").describe()["missing_codes"].tolist() == [".a (625); .z (625)", ""]


def test_a_fast_reader_that_stops_giving_stata_marks_is_refused(tmp_path, monkeypatch):
    write(tmp_path / "f.dta")
    monkeypatch.setattr(statfiles, "LARGE_FILE_CELLS", 0)
    monkeypatch.setattr(large_files, "_LETTERS", [letter.upper() for letter in large_files._LETTERS])
    large_files._check_that_marks_are_given.cache_clear()
    with pytest.raises(InputError, match=r"does not report Stata's missing values \.a to \.z"):
        read_archive(tmp_path / "f.dta").describe(["marked"])
