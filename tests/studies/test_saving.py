"""Saving loses nothing, mixes nothing, and keeps text as text."""

import csv
import hashlib
import io
import json
import os
import re
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import Mock

import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pybridge
from pybridge import InputError
from pybridge.output import write_files
from pybridge.reporting.tables import csv_file
from tests.conftest import panel_of, simulated_long


def test_no_input_is_overwritten_and_a_full_disk_loses_nothing(tmp_path, long, monkeypatch):
    long.to_csv(tmp_path / "risk.csv", index=False)
    before = (tmp_path / "risk.csv").read_bytes()
    with pytest.raises(InputError, match="is an input"):
        pybridge.score(pybridge.load_panel(tmp_path / "risk.csv", id="pid", wave="year")).save(tmp_path, "csv")
    monkeypatch.setattr(os, "fsync", Mock(side_effect=[None, OSError(28, "No space left on device")]))
    with pytest.raises(InputError, match="No space left"):
        write_files(tmp_path, {"risk.csv": b"1", "other.csv": b"long"})
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_a_file_that_is_open_elsewhere_stops_the_save_before_anything_is_replaced(tmp_path, monkeypatch):
    write_files(tmp_path, {"risk.csv": b"old", "risk.xlsx": b"old"})
    real = Path.open

    def locked(path, *arguments):
        if path.name == "risk.xlsx":
            raise PermissionError(13, "Permission denied")
        return real(path, *arguments)

    with monkeypatch.context() as patch, pytest.raises(InputError, match=r"risk.xlsx.*Close it"):
        patch.setattr(Path, "open", locked)
        write_files(tmp_path, {"risk.csv": b"new", "risk.xlsx": b"new"})
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old", b"old"]


def test_saving_again_leaves_nothing_stale_and_keeps_the_users_edits(tmp_path, long, survey):
    first, second = (pybridge.score(panel_of(long), budget=budget) for budget in (10, 20))
    first.save(tmp_path, "dta")
    (tmp_path / "risk.csv").write_text("the interviewers' remarks")
    second.save(tmp_path, "csv")
    assert (pyreadstat.read_dta(tmp_path / "risk.dta")[0]["action"] == "contact").sum() == 20
    assert [path.read_text() for path in tmp_path.glob("*kept*")] == ["the interviewers' remarks"]
    for diagnose in (True, False):
        pybridge.estimate_effects(survey, "dropout", "online", diagnose=diagnose).save(tmp_path, "csv")
        assert (tmp_path / "penalty_path.csv").exists() == diagnose


def test_ids_come_out_as_they_went_in_and_are_never_formulas(long):
    ids = long["pid"].map(lambda number: "{=1+1}" if number == 1000 else f"00{number}")
    files = pybridge.score(panel_of(long.assign(pid=ids))).files("xlsx")
    assert set(pd.read_csv(io.BytesIO(files["risk.csv"]), dtype=str)["id"]) == set(ids)
    assert b"<f" not in zipfile.ZipFile(io.BytesIO(files["risk.xlsx"])).read("xl/worksheets/sheet1.xml")


def differing_from_the_record(folder):
    files = json.loads((folder / "run.json").read_text())["files"]
    return [
        name for name, digest in files.items() if hashlib.sha256((folder / name).read_bytes()).hexdigest() != digest
    ]


def test_saves_into_one_folder_at_one_moment_both_keep_their_records(tmp_path, long):
    results = [pybridge.score(panel_of(long)), pybridge.representativeness(panel_of(long))]
    for folder in (tmp_path / str(attempt) for attempt in range(5)):
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda result, folder=folder: result.save(folder, "csv"), results))
        recorded = {json.loads(path.read_text())["analysis"] for path in folder.glob("run*.json")}
        assert recorded == {"risk", "r_indicator"}
        assert not list(folder.glob(".*"))


class Killed(BaseException):
    """Stands for kill -9 among the renames."""


@pytest.mark.parametrize("stop", [KeyboardInterrupt, Killed])
def test_a_save_that_is_stopped_among_its_renames_never_mixes_two_results(tmp_path, long, monkeypatch, stop):
    old, new = (pybridge.score(panel_of(long), budget=budget) for budget in (10, 20))
    old.save(tmp_path, "csv")
    real, calls = os.replace, []

    def replace(source, target):
        calls.append(target)
        if len(calls) == 2:
            raise stop
        real(source, target)

    with monkeypatch.context() as patch, pytest.raises(stop):
        patch.setattr(os, "replace", replace)
        new.save(tmp_path, "csv")
    wanted = new.files("csv")
    assert all(path.read_bytes() == wanted[path.name] for path in tmp_path.iterdir() if path.is_file())
    if stop is Killed:
        write_files(tmp_path, {"other.txt": b""})
    assert differing_from_the_record(tmp_path) == []
    assert {path.name for path in tmp_path.iterdir()} - {"other.txt"} == set(wanted)


def test_what_a_killed_save_had_half_written_is_cleared_away(tmp_path):
    (tmp_path / ".pybridge.part").mkdir()
    (tmp_path / ".pybridge.part" / "risk.csv").write_text("id,risk\n1,0.")
    write_files(tmp_path, {"other.txt": b""})
    assert [path.name for path in tmp_path.iterdir()] == ["other.txt"]


@given(st.lists(st.text('=+-@1a,"\r\n\t ü', min_size=1), min_size=1, max_size=4))
def test_no_text_splits_a_csv_row_or_starts_a_formula(texts):
    table = pd.DataFrame({texts[0]: texts, "number": 0.1 + 0.2})
    rows = list(csv.reader(io.StringIO(csv_file(table).decode("utf-8-sig"), newline="")))
    assert [row[0].removeprefix("'") for row in rows] == [texts[0], *texts]
    assert not any(re.match(r"\s*([=@]|[+-]\D)", row[0]) for row in rows)
    assert {float(row[1]) for row in rows[1:]} == {0.1 + 0.2}


def test_inputs_of_one_name_are_each_recorded(tmp_path):
    def panel(name, seed, first):
        (tmp_path / name).mkdir(exist_ok=True)
        simulated_long(seed, first=first).to_csv(tmp_path / name / "long.csv", index=False)
        return pybridge.load_panel(tmp_path / name / "long.csv", id="pid", wave="year", name=name)

    pybridge.backtest(panel("a", 0, 2010), panel("b", 1, 2000), learners="logit").save(tmp_path / "out", "csv")
    panel("a", 2, 2010)
    notes = pybridge.run_study(tmp_path / "out" / "rerun.toml")["backtest"].notes
    assert [note.partition(" has changed")[0] for note in notes if "has changed" in note] == ["long.csv (1 of 2)"]
