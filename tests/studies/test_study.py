"""Study files, and the options in them."""

import tomllib
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pybridge
from pybridge import InputError
from pybridge.declarations.effects import EffectsOptions
from pybridge.examples import example_files
from pybridge.examples.recruitment import simulate
from pybridge.options import toml_text
from pybridge.output import write_files
from tests.conftest import simulated_survey


@given(
    st.recursive(
        st.text(' ,[]"\na\u2028') | st.integers(),
        lambda items: st.lists(items, max_size=3) | st.dictionaries(st.text("ab"), items, max_size=2),
    )
)
def test_toml_reads_back_as_it_was(value):
    assert tomllib.loads(toml_text({"key": value})) == {"key": value}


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
    with pytest.raises(InputError, match="give willing its column in variables="):
        pybridge.run_study(tmp_path / "study.toml")


def test_files_of_format_1_open():
    """These files stand for what users have stored. They are never edited; a new format gets samples of its own."""
    folder = Path(__file__).parents[1] / "format_1"
    results = pybridge.run_study(folder / "study.toml")
    assert set(results) == {"effects", "backtest", "score", "weights", "representativeness"}
    assert results["effects"].table["term"].tolist() == ["age", "device"]
    assert any("starting model is that of teacher" in note for note in results["score"].notes)


def test_a_study_of_every_analysis_opens_whole_with_its_list_model_and_evaluation():
    """As version 0.2.0 stored them."""
    file = Path(__file__).parents[1] / "format_1" / "every_analysis" / "study.toml"
    results = pybridge.run_study(file)
    assert len(results) == 11
    for name, result in results.items():
        stored = tomllib.loads(file.read_text(encoding="utf-8"))[name]
        in_use = tomllib.loads(result.study.to_toml())[name]
        files = {"model", "evaluation", "assignment"}
        if name == "weights":  # it never changed them
            del stored["folds"]
        assert {key: in_use[key] for key in stored.keys() - files} == {
            key: stored[key] for key in stored.keys() - files
        }
    assert results["evaluate"].table[["n", "n_held_out"]].to_numpy().tolist() == [[60, 60]]
    assert len(results["score"].contacts) == 20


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


def test_any_options_give_sound_numbers_or_a_refusal():
    survey = simulated_survey(rows=300, controls=6)
    values = (
        _WORDS | st.lists(_WORDS, max_size=2) | st.dictionaries(st.sampled_from(["educ", "age"]), _WORDS, max_size=1)
    )
    outcomes = Counter()

    @settings(max_examples=200)
    @given(st.dictionaries(st.sampled_from(sorted(EffectsOptions.model_fields)), values, max_size=2))
    def attempt(options):
        try:
            table = pybridge.estimate_effects(survey, **{"outcome": "dropout", "treatments": "online"} | options).table
        except InputError as error:
            assert str(error).endswith((".", "?"))
            outcomes["refused"] += 1
        else:
            known = table.dropna(subset="estimate")
            assert ((known["joint_low"] <= known["conf_low"] + 1e-12) & (known["conf_low"] < known["estimate"])).all()
            outcomes["estimated"] += len(known) > 0

    attempt()
    assert min(outcomes["estimated"], outcomes["refused"]) >= 5
