"""The commands, as a user types them."""

import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import docx
import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

import pybridge
from pybridge import InputError
from tests.conftest import HOSTILE, panel_of

PANEL = "long.dta --id pid --wave year --covariate age"


def test_effects_writes_every_format_with_labels_as_text(run):
    formats = " ".join(f"--format {name}" for name in ("xlsx", "tex", "docx", "svg", "png", "pdf", "html"))
    assert (
        run(
            "effects survey.sav --outcome dropout --treatment educ --treatment online --interaction online:educ "
            f"--diagnose --out out {formats}"
        )[0]
        == 0
    )
    fit = pybridge.estimate_effects("survey.sav", "dropout", ["educ", "online"], interactions="online:educ")
    written = pd.read_csv("out/effects.csv")
    np.testing.assert_allclose(written["estimate"], fit.table["estimate"], rtol=1e-12)
    assert written["label"][0].startswith("'=HYPERLINK")
    cells = [cell for sheet in openpyxl.load_workbook("out/effects.xlsx") for row in sheet.iter_rows() for cell in row]
    assert {cell.data_type for cell in cells} == {"s", "n"}
    assert fit.table["label"][0] in {cell.value for cell in cells}
    assert HOSTILE in [cell.text for cell in docx.Document("out/effects.docx").tables[0].column_cells(0)]
    assert r"50\% \textbackslash{}input\{a\}" in Path("out/effects.tex").read_text("utf-8")
    assert all("<script" not in Path(f"out/{name}").read_text("utf-8") for name in ("report.html", "forest.svg"))
    assert (Path("out/forest.png").read_bytes()[1:4], Path("out/forest.pdf").read_bytes()[:4]) == (b"PNG", b"%PDF")


@pytest.mark.parametrize(
    ("command", "table"),
    [
        (
            "effects survey.sav --outcome dropout --treatment educ --reference educ=medium --method cross-fit "
            "--set repeats=1 --seed 3",
            "effects",
        ),
        (f"backtest {PANEL} --learner random-forest --source long.dta", "metrics"),
        (f"score {PANEL} --budget 20 --holdout 0.5", "risk"),
        (f"weights {PANEL} --replicates 2 --set cluster=hid --total sex:1=4 --total sex:2=6", "weights"),
        ("weights long.dta --id pid --wave year", "weights"),
        ("effects long.dta --id pid --wave year --at-wave 2002 --treatment minutes", "effects"),
        ("representativeness long.dta --id pid --wave year --variable sex", "r_indicator"),
    ],
)
def test_what_a_command_saves_reruns_to_the_same_numbers(run, command, table):
    assert (
        run(f"{command} --out first --format csv")[0] == run("run first/rerun.toml --out second --format csv")[0] == 0
    )
    assert Path(f"first/{table}.csv").read_bytes() == Path(f"second/{table}.csv").read_bytes()
    assert len(next(iter(json.loads(Path("first/run.json").read_text())["sha256"].values()))) == 64
    assert not list(Path("first").glob(".*"))


def test_a_drafted_recipe_feeds_the_other_commands(run):
    status, printed = run("panel long.dta --out recipe.toml")
    assert (status, "not_responded" in printed) == (0, True)
    assert (
        run("effects recipe.toml --at-wave 2002 --treatment minutes --out out --format csv")[0]
        == run("run out/rerun.toml")[0]
        == 0
    )
    assert run("train recipe.toml --out model.json")[0] == run("score recipe.toml --model model.json")[0] == 0
    assert run("panel long.dta --out recipe.toml") == (
        2,
        "Error: recipe.toml exists already, and may hold your edits. Choose another name.\n",
    )
    assert "categorical" in run("describe survey.sav --search medium")[1]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("describe surveys.sav", "no file surveys.sav. Did you mean survey.sav?"),
        ("effects survey.sav --outcome dropot --treatment age --out out", "Did you mean dropout?"),
        ("effects survey.sav --outcome age --treatment online --out out", "not binary"),
        ("effects survey.sav --outcome dropout --treatment age --out out --format eps", "no format 'eps'"),
        ("effects survey.sav --outcome dropout --treatment age --out long.dta", "Cannot write to long.dta"),
        ("backtest survey.sav --out out", "--id and --wave"),
        (f"backtest {PANEL} --learner forest --out out", "random-forest"),
        (f"weights {PANEL} --total 4", "COLUMN:GROUP=N"),
        (f"train {PANEL} --out survey.sav", "is no pybridge model"),
        ("run survey.sav", "survey.sav is not"),
    ],
)
def test_a_refusal_is_one_message_with_status_2_and_writes_nothing(run, command, message, caplog):
    status, printed = run(command)
    assert (status, printed.count("\n"), Path("out").exists(), caplog.text) == (2, 1, False, "")
    assert message in printed


def test_analyses_share_a_folder_and_a_rerun_says_what_has_changed(run, long):
    assert run(f"score {PANEL} --out out --format csv")[0] == run(f"weights {PANEL} --out out --format csv")[0] == 0
    assert list(pybridge.run_study("out/rerun.toml")) == ["score"]
    assert "has changed" not in run("run out/rerun_weights.toml --out out --format csv")[1]
    pyreadstat.write_dta(long[long["pid"] > 1000], "long.dta")
    study = Path("out/rerun_weights.toml")
    study.write_text(study.read_text("utf-8").replace("seed = 0", "seed = 1"), "utf-8")
    assert re.findall(r"(\S+) has changed", run(f"run {study}")[1]) == ["long.dta", "rerun_weights.toml"]
    Path("out/run.json").write_text("{damaged")
    assert run(f"score {PANEL} --out out --format csv")[0] == run("run out/rerun.toml")[0] == 0


def test_studies_and_recipes_are_told_apart(run):
    assert run("panel long.dta --out recipe.toml")[0] == run("score recipe.toml --out out --format csv")[0] == 0
    assert "is a recipe, not a study" in run("run recipe.toml")[1]
    assert "is a study, not a recipe" in run("weights out/rerun.toml")[1]


def test_help_and_import_load_no_numerical_library():
    code = "import sys, pybridge.cli; print(sorted({'numpy', 'pandas', 'streamlit'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"


def test_a_flag_that_takes_one_value_is_refused_twice(run):
    effects = "effects survey.sav --outcome dropout --treatment online"
    assert run(f"{effects} --seed 1 --seed 2") == (2, "Error: --seed takes one value, and was given 2. Give it once.\n")
    for twice in (
        "--weight x1 --weights x2",
        "--out a --out b",
        "--seed 1 --set seed=2",
        "--kind x1=text --kind x1=date",
    ):
        status, printed = run(f"{effects} {twice}")
        assert (status, "Give it on" in printed) == (2, True), twice


@pytest.mark.parametrize(
    "command", ["weights w.csv --id pid --wave year", "effects s.csv --outcome dropout --treatment online"]
)
def test_weight_and_weights_are_one_flag(run, long, survey, command):
    long.assign(w=1 + long["pid"] % 3).to_csv("w.csv", index=False)
    survey.assign(w=1 + survey.index % 3).to_csv("s.csv", index=False)
    weighted = run(f"{command} --weight w")
    assert weighted == run(f"{command} --weights w") != run(command)
    assert weighted[0] == 0


def test_set_reaches_the_analysis_the_reading_and_the_recipe(run):
    settings = "--set budget=7 --set kinds.sex=categorical --set status.absent=exited"
    assert run(f"score {PANEL} {settings} --missing age=98,99 --out out --format csv")[0] == 0
    study = tomllib.loads(Path("out/rerun.toml").read_text("utf-8"))
    assert study["score"]["budget"] == 7
    assert study["panel"]["status"]["absent"] == "exited"
    assert study["panel"]["reading"] == {"kinds": {"sex": "categorical"}, "missing": {"age": ["98", "99"]}}
    assert "Did you mean budget" in run(f"score {PANEL} --set budgte=7")[1]


def test_each_interface_spells_the_option_at_fault_its_own_way(run, long):
    assert run(f"score {PANEL} --answered-within -1")[1].startswith("Error: --answered-within should be greater")
    with pytest.raises(InputError, match=r"^answered_within= should be") as refusal:
        pybridge.score(panel_of(long), answered_within=-1)
    assert refusal.value.option == "score.answered_within"


def test_a_missing_argument_gives_no_traceback(run):
    status, printed = run("effects")
    assert (status, "Missing argument 'FILE'" in printed) == (2, True)


@pytest.mark.parametrize("command", ["panel long.dta", f"train {PANEL} --out model.json"])
def test_a_mistyped_key_of_a_recipe_is_refused(run, command):
    status, printed = run(f"{command} --set exit_aftr=2")
    assert (status, "Did you mean exit_after" in printed) == (2, True)
