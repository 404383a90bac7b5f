"""The saved lines run in R and in PSPP, and merge everybody with the panel's own file."""

import os
import shutil
import subprocess

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import pybridge
from tests.conftest import panel_of, simulated_long
from tests.r.programs import r_program


@pytest.fixture(scope="module")
def frame():
    frame = simulated_long(people=200, waves=2)
    starts = np.array(["00", "-é", "=x", "NA"])[frame["pid"] % 4]
    return frame.assign(pid=starts + frame["pid"].astype(str))


@pytest.fixture
def pspp():
    if not shutil.which("pspp"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PSPP is not installed")


def saved(frame, folder, formats):
    """Save the weights beside the answers, and give the weighted sum of the respondents' ages."""
    result = pybridge.weights(pybridge.load_panel(frame, id="pid", wave="year"), wave="all", replicates=3)
    result.save(folder, formats)
    pyreadstat.write_sav(frame[["pid", "year", "age"]], folder / "answers.sav")
    merged = result.table.merge(frame, left_on=["id", "wave"], right_on=["pid", "year"])
    return merged["weight"] @ merged["age"]


def test_the_lines_for_r_merge_text_ids_under_their_own_name(frame, tmp_path, live_r):
    expected = saved(frame, tmp_path, ["csv"])
    lines = (tmp_path / "weights.R").read_text().replace("# weights <- merge", "weights <- merge")
    code = f'answers <- haven::read_sav("answers.sav")\n{lines}\ncat(survey::svytotal(~age, design))'
    (tmp_path / "run.R").write_text(code)
    assert float(r_program("Rscript", "run.R", cwd=tmp_path)) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("formats", [["csv"], ["sav"]])
def test_the_lines_for_spss_merge_text_ids_under_their_own_name(frame, tmp_path, pspp, formats):
    expected = saved(frame, tmp_path, formats)
    lines = (tmp_path / "weights.sps").read_text().replace("* MATCH FILES", "MATCH FILES")
    sort = "SET LOCALE='UTF-8'.\nGET FILE='answers.sav'.\nSORT CASES BY pid year.\nSAVE OUTFILE='answers.sav'.\n"
    # PSPP has no complex samples.
    (tmp_path / "run.sps").write_text(sort + lines[: lines.index("CSPLAN")] + "SAVE OUTFILE='merged.sav'.\n")
    done = subprocess.run(["pspp", "run.sps"], cwd=tmp_path, capture_output=True, text=True)
    assert not done.returncode, done.stdout
    merged = pyreadstat.read_sav(tmp_path / "merged.sav")[0]
    assert merged["weight"] @ merged["age"] == pytest.approx(expected)


def test_the_lines_for_r_declare_the_households_replicates(tmp_path, live_r):
    result = pybridge.weights(panel_of(simulated_long(people=200, waves=2)), replicates=10)
    result.save(tmp_path, ["csv"])
    sets = result.households.drop(columns="household").to_numpy()
    totals = result.households["household"] @ sets
    code = 'source("household_weights.R"); cat(survey::SE(survey::svytotal(~hid, design)))'
    expected = np.sqrt(np.mean((totals[1:] - totals[0]) ** 2))
    assert float(r_program("Rscript", "-e", code, cwd=tmp_path)) == pytest.approx(expected, rel=1e-4)


def test_a_name_that_a_program_would_not_take_enters_no_lines(tmp_path):
    frame = simulated_long(people=100, waves=2).rename(columns={"pid": 'p"); quit('})
    pybridge.weights(pybridge.load_panel(frame, id='p"); quit(', wave="year")).save(tmp_path, ["csv"])
    assert list(pd.read_csv(tmp_path / "weights.csv")) == ["id", "weight", "design_weight"]
    assert not any("quit" in (tmp_path / f"weights.{suffix}").read_text() for suffix in ("R", "do", "sps"))


def test_an_id_of_two_columns_is_saved_as_both(tmp_path):
    frame = simulated_long(people=100, waves=2).assign(line=lambda rows: rows["pid"] % 2).drop(columns="pid")
    result = pybridge.weights(pybridge.load_panel(frame, id="hid+line", wave="year"), wave="all")
    result.save(tmp_path, ["csv"])
    merged = pd.read_csv(tmp_path / "weights.csv").merge(frame, on=["hid", "line", "year"])
    assert len(merged) == len(result.table) == merged["responded"].sum()
    assert "merge 1:1 hid line year" in (tmp_path / "weights.do").read_text()
