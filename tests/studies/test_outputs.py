"""The command line, study files, and what is written."""

import io
import json
import os
import re
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path
from unittest.mock import Mock

import docx
import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pybridge
from pybridge import InputError
from pybridge.cli import main
from pybridge.declarations.effects import EffectsOptions
from pybridge.examples import example_files
from pybridge.examples.recruitment import simulate
from pybridge.options import toml_text
from pybridge.output import write_files
from pybridge.reporting.images import spec_of
from pybridge.studies.code import reproduction
from tests.conftest import panel_of, simulated_long, simulated_survey

HOSTILE = '=HYPERLINK("x") <script>alert(1)</script> 50% \\input{a} [b](c)'
PANEL = "long.dta --id pid --wave year --covariate age"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys, survey, long):
    """Runs a command in a folder that holds survey.sav and long.dta; gives its status and all that it printed."""
    monkeypatch.chdir(tmp_path)
    labels = {"educ": {0: "low", 1: "medium", 2: HOSTILE}}
    pyreadstat.write_sav(
        survey.assign(educ=survey["educ"].cat.codes),
        "survey.sav",
        column_labels={"educ": HOSTILE},
        variable_value_labels=labels,
    )
    pyreadstat.write_dta(long, "long.dta")

    def command(line):
        monkeypatch.setattr(sys, "argv", ["pybridge", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, "".join(capsys.readouterr())

    return command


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
    assert fit.table["label"][0] in [cell.text for cell in docx.Document("out/effects.docx").tables[0].column_cells(0)]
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
        ("backtest long.dta --out out", "--id and --wave"),
        (f"backtest {PANEL} --learner forest --out out", "random-forest"),
        (f"weights {PANEL} --total 4", "COLUMN:GROUP=N"),
        (f"train {PANEL} --out survey.sav", "is no model"),
        ("run survey.sav", "survey.sav is not"),
    ],
)
def test_a_refusal_is_one_message_with_status_2_and_writes_nothing(run, command, message, caplog):
    status, printed = run(command)
    assert (status, printed.count("\n"), Path("out").exists(), caplog.text) == (2, 1, False, "")
    assert message in printed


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


def test_analyses_share_a_folder_and_a_rerun_says_what_has_changed(run, long):
    assert run(f"score {PANEL} --out out --format csv")[0] == run(f"weights {PANEL} --out out --format csv")[0] == 0
    assert list(pybridge.run_study("out/rerun.toml")) == ["score"]
    assert "has changed" not in run("run out/rerun_weights.toml --out out --format csv")[1]
    pyreadstat.write_dta(long[long["pid"] > 1000], "long.dta")
    study = Path("out/rerun_weights.toml")
    study.write_text(study.read_text("utf-8").partition("trim")[0], "utf-8")
    assert re.findall(r"(\S+) has changed", run(f"run {study}")[1]) == ["long.dta", "rerun_weights.toml"]
    Path("out/run.json").write_text("{damaged")
    assert run(f"score {PANEL} --out out --format csv")[0] == run("run out/rerun.toml")[0] == 0


def test_studies_and_recipes_are_told_apart(run):
    assert run("panel long.dta --out recipe.toml")[0] == run("score recipe.toml --out out --format csv")[0] == 0
    assert "is a recipe, not a study" in run("run recipe.toml")[1]
    assert "is a study, not a recipe" in run("weights out/rerun.toml")[1]


@given(
    st.recursive(
        st.text(' ,[]"\na\u2028') | st.integers(),
        lambda items: st.lists(items, max_size=3) | st.dictionaries(st.text("ab"), items, max_size=2),
    )
)
def test_toml_reads_back_as_it_was(value):
    assert tomllib.loads(toml_text({"key": value})) == {"key": value}


def test_ids_come_out_as_they_went_in_and_are_never_formulas(long):
    ids = long["pid"].map(lambda number: "{=1+1}" if number == 1000 else f"00{number}")
    files = pybridge.score(panel_of(long.assign(pid=ids))).files("xlsx")
    assert set(pd.read_csv(io.BytesIO(files["risk.csv"]), dtype=str)["id"]) == set(ids)
    assert b"<f" not in zipfile.ZipFile(io.BytesIO(files["risk.xlsx"])).read("xl/worksheets/sheet1.xml")


def test_charts_are_valid_and_no_chart_or_report_holds_a_person(survey):
    panel = panel_of(simulated_long(people=3000).assign(pid=lambda frame: frame["pid"] + 987_650_000))
    results = [
        pybridge.estimate_effects(
            survey, "dropout", ["online", "educ"], interactions="online:educ", diagnose=True, groups={"Mode": "online"}
        ),
        pybridge.backtest(
            panel, panel_of(simulated_long(1, first=1995), "source"), learners=["recommended", "logit"], importance=True
        ),
        pybridge.score(panel, budget=10),
        pybridge.weights(panel),
        pybridge.representativeness(panel),
    ]
    for result in results:
        for chart in result.charts().values():
            assert chart().to_dict(validate=True)
            assert max(map(len, spec_of(chart())["datasets"].values())) < 200
        assert not re.search(rb"98765\d{4}", result.files("html")["report.html"])


def test_generated_python_reproduces_the_result(tmp_path, survey):
    survey.rename(columns={"online": HOSTILE}).to_parquet(tmp_path / "it's.parquet")
    fit, scope = (
        pybridge.estimate_effects(
            tmp_path / "it's.parquet", "dropout", HOSTILE, exclude="x1*", kinds={"x39": "categorical"}
        ),
        {},
    )
    exec(reproduction(fit.study, "study.toml")["Python"], scope)
    pd.testing.assert_frame_equal(scope["fit"].table, fit.table)


def test_the_published_study_runs_on_a_simulated_file_in_its_layout(tmp_path):
    frame, _, _ = simulate()
    ease = {1: "sehr schwer", 2: "eher schwer", 3: "eher leicht", 4: "sehr leicht"}
    living = frame["living"].astype(int)
    columns = {
        "a12a006a": 11 + 308 * frame["dropout"],
        "a11d056b": 2013 - frame["age"],
        "a11d054a": 1 + frame["female"],
        "a11d057d": 1 + frame["foreign"],
        "a11d082b": np.array([3, 4, 8, 9])[frame["education"].astype(int)],
        "a11a169b": 2 - frame["online"],
        "a11d079b": np.array([1, 4, 1, 2, 3])[living],
        "a11d080a": np.array([2, 1, 1, -88, 1])[living],
        "a11d081a": np.array([-88, 2, 1, -88, 2])[living],
        "r1": frame["willing"],
        "r2": 2 + frame["persuade"],
        "r3": 2 + frame["follow_up"],
        "r4": frame["likely"],
    } | {f"a11c{place:03}a": frame[name] for place, name in enumerate(frame.columns[-303:])}
    labels = {
        "r1": "Antwortbereitschaft",
        "r2": "Überzeugung zum Interview",
        "r3": "Überzeugung zur Folgebefragung",
        "r4": "Wahrscheinlichkeit der Teilnahme",
    }
    values = {
        "r1": {0: "mittelmäßig", 1: "gut", 2: "schlecht"},
        "r2": ease,
        "r3": ease,
        "r4": {0: "eher unwahrscheinlich", 1: "eher wahrscheinlich", 2: "sehr wahrscheinlich"},
    }
    write_files(tmp_path, example_files("gesis-recruitment-study"))
    pyreadstat.write_sav(
        pd.DataFrame(columns, dtype=float),
        data := tmp_path / "ZA5665_a1_a11-a12_v41-0-0.sav",
        column_labels=labels,
        variable_value_labels=values,
    )
    fit = pybridge.run_study(tmp_path / "study.toml")["effects"]
    own = pybridge.run_study(pybridge.example("recruitment").with_name("study.toml"))["effects"]
    np.testing.assert_allclose(fit.table["estimate"], own.table["estimate"], atol=0.02)
    assert len(fit.tables()["compared"]) == 24
    pyreadstat.write_sav(pd.DataFrame(columns, dtype=float), data)
    with pytest.raises(InputError, match=r"set column under \[effects.variables.willing\]"):
        pybridge.run_study(tmp_path / "study.toml")


def test_a_damaged_example_is_generated_again():
    path = pybridge.example("recruitment")
    path.write_bytes(path.read_bytes()[:-100])
    assert pybridge.read_archive(pybridge.example("recruitment")).rows == 5908


def test_damaged_machine_code_is_compiled_again(tmp_path):
    (tmp_path / "sums.py").write_text("from pybridge.compiled import compiled\n@compiled\ndef twice(x): return 2 * x")

    def value_and_cache_hits():
        code = "from sums import twice; print(twice(21), len(twice.stats.cache_hits))"
        settings = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "PYTHONPATH": str(tmp_path)}
        return subprocess.check_output([sys.executable, "-c", code], env=settings, text=True).split()

    assert value_and_cache_hits() == ["42", "0"]
    (cached,) = tmp_path.rglob("*.nbc")
    cached.write_bytes(cached.read_bytes()[:200] + bytes(300) + cached.read_bytes()[500:])
    assert [value_and_cache_hits(), value_and_cache_hits()] == [["42", "0"], ["42", "1"]]


def test_files_of_format_1_open():
    """These files stand for what users have stored. They are never edited; a new format gets samples of its own."""
    folder = Path(__file__).parents[1] / "format_1"
    results = pybridge.run_study(folder / "study.toml")
    assert list(results) == ["effects", "backtest", "score", "weights", "representativeness"]
    assert results["effects"].table["term"].tolist() == ["age", "device"]
    assert any("starts from a model of teacher" in note for note in results["score"].notes)


def test_help_and_import_load_no_numerical_library():
    code = "import sys, pybridge.cli; print(sorted({'numpy', 'pandas', 'streamlit'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"


_WORDS = st.sampled_from(
    [
        "age",
        "online",
        "educ",
        "dropout",
        "x1",
        "x*",
        "*",
        "",
        "age:online",
        "low",
        "linear",
        "hdm",
        "cv",
        0,
        1,
        3,
        0.9,
        True,
    ]
)


@given(
    st.dictionaries(
        st.sampled_from(sorted(EffectsOptions.model_fields)),
        _WORDS | st.lists(_WORDS, max_size=2) | st.dictionaries(st.sampled_from(["educ", "age"]), _WORDS, max_size=1),
        max_size=2,
    )
)
def test_any_options_give_sound_numbers_or_a_refusal(options):
    try:
        table = pybridge.estimate_effects(
            simulated_survey(rows=300, controls=6), **{"outcome": "dropout", "treatments": "online"} | options
        ).table
        known = table[table["note"] == ""]
        assert ((known["joint_low"] <= known["conf_low"] + 1e-12) & (known["conf_low"] < known["estimate"])).all()
    except InputError as error:
        assert str(error).endswith((".", "?"))
