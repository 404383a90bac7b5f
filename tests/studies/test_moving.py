"""A project folder can be moved, with its data, models and results."""

from pathlib import Path

import pandas as pd
import pytest

import pybridge
from pybridge.archive.origin import relative_path
from tests.conftest import panel_of, simulated_long


def test_a_saved_result_runs_again_after_its_project_has_moved(tmp_path, long):
    project = tmp_path / "project"
    (project / "data").mkdir(parents=True)
    for name, frame in (("target", long), ("source", simulated_long(seed=1, people=300, first=1990))):
        frame.to_csv(project / "data" / f"{name}.csv", index=False)
    target, source = (
        pybridge.load_panel(project / "data" / name, id="pid", wave="year") for name in ("target.csv", "source.csv")
    )
    pybridge.train_model(panel_of(simulated_long(seed=2, people=400), "other"), project / "model.json")
    run = pybridge.backtest(target, source, learners="recommended", model=project / "model.json")
    run.save(project / "results" / "backtest", ["csv"])
    assert str(tmp_path) not in (project / "results" / "backtest" / "rerun.toml").read_text()

    moved = project.rename(tmp_path / "deposited")
    again = pybridge.run_study(moved / "results" / "backtest" / "rerun.toml")["backtest"]
    pd.testing.assert_frame_equal(again.table, run.table)


@pytest.mark.parametrize(
    ("data", "folder", "written"),
    [
        ("/home/ada/project/data/f.dta", "/home/ada/project/results", "../data/f.dta"),
        ("/home/ada/f.dta", "/home/ada", "f.dta"),
        ("/home/ada/archive/f.dta", "/home/ada/project", "/home/ada/archive/f.dta"),
        ("/central/f.dta", "/home/ada/project", "/central/f.dta"),
    ],
)
def test_only_a_path_within_the_project_becomes_relative(monkeypatch, data, folder, written):
    monkeypatch.setenv("HOME", "/home/ada")
    monkeypatch.setattr(Path, "resolve", lambda path: path)
    assert relative_path(data, Path(folder)) == written
