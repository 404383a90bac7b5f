"""All state is the study's, and Undo takes back one step of it."""

import re

import numpy as np
import pytest

import pybridge
from pybridge.declarations import ANALYSES
from tests.conftest import panel_of, simulated_long


def analyses_in(study):
    return study.keys() & ANALYSES.keys()


def test_a_look_at_the_contents_changes_nothing(visitor, saved, recipe):
    visitor.open(saved({"panel": recipe, "rates": {}}))
    visitor.press("Contents")
    visitor.sees("Close this study")
    visitor.page.keyboard.press("Escape")
    visitor.go("Forecast")
    visitor.type("Waves ahead", "3")
    visitor.go("Representativeness")
    assert analyses_in(visitor.study()) == {"rates", "forecast", "representativeness"}

    visitor.press("Undo")
    visitor.sees("Undone: the change to “Waves ahead”")
    study = visitor.study()
    assert analyses_in(study) == {"rates", "forecast", "representativeness"}
    assert study["forecast"]["horizon"] != 3
    visitor.press("Redo")
    visitor.press("Contents")
    visitor.page.get_by_test_id("stPopoverBody").get_by_text("Representativeness").click()
    visitor.settle()
    visitor.page.keyboard.press("Escape")
    study = visitor.study()
    assert (analyses_in(study), study["forecast"]["horizon"]) == ({"rates", "forecast"}, 3)


@pytest.mark.usefixtures("nothing_open")
def test_one_correction_is_undone_at_a_time_and_so_is_closing(visitor, survey_file):
    visitor.upload(survey_file)
    visitor.type("Search names", "degree")
    visitor.pick("Missing codes", "5 · 9th grade")
    visitor.type("Search names", "hours")
    visitor.type("Add to: Missing codes", "90")
    visitor.type("Add to: Missing codes", "ninety")
    visitor.press("Undo")
    assert visitor.study()["reading"]["missing"] == {"degree": [5], "hours": [90]}
    visitor.press("Undo")
    visitor.sees("Undone: the change to “Missing codes of hours”")
    assert visitor.study()["reading"]["missing"] == {"degree": [5]}

    visitor.press("Contents")
    visitor.press("Close this study")
    visitor.lacks("Save the study")
    visitor.press("Undo")
    assert visitor.study()["reading"]["missing"] == {"degree": [5]}
    visitor.press("Contents")
    visitor.press("Close this study")
    visitor.press("Drop it and its uploads")
    visitor.lacks(re.compile(r"\bUndo\b"))


def test_the_recipe_on_screen_is_saved_before_it_is_used(visitor, long_file, tmp_path):
    visitor.open(long_file)
    visitor.click("Panel")
    counts, button = visitor.main.locator(".pybridge-table"), visitor.main.get_by_text("Use this panel")
    assert counts.first.bounding_box()["y"] < button.bounding_box()["y"]
    visitor.type("Name", "on screen")
    (tmp_path / "study.toml").write_bytes(visitor.download("Save the study") + b"\n[rates]\n")
    rates = pybridge.run_study(tmp_path / "study.toml")["rates"]
    assert (rates.panel.name, len(rates.panel.waves)) == ("on screen", 5)


@pytest.mark.usefixtures("nothing_open")
def test_two_studies_keep_their_own_models_of_one_name(visitor, saved, recipe, tmp_path):
    for seed, name in enumerate(("north", "south")):
        (tmp_path / name).mkdir()
        pybridge.train_model(panel_of(simulated_long(seed=seed + 5, people=300), name), tmp_path / name / "model.json")
        visitor.open(saved(recipe | {"name": name}, f"{name}.toml"))
        visitor.go("Starting model")
        visitor.upload(tmp_path / name / "model.json")
    visitor.go("Contact list")
    for name in ("north", "south"):
        visitor.pick("Open study", name)
        expected = pybridge.score(tmp_path / f"{name}.toml", model=str(tmp_path / name / "model.json")).table["risk"]
        np.testing.assert_allclose(visitor.table("risk.csv")["risk"], expected, rtol=1e-9)


def test_the_default_comes_back_only_for_the_reference_at_fault(visitor, saved, survey_file):
    effects = {"treatments": ["degree", "online"], "references": {"degree": 7, "online": 1}}
    visitor.open(saved({"data": str(survey_file), "effects": effects}))
    visitor.press("Use the default")
    assert visitor.study()["effects"]["references"] == {"online": 1}
    visitor.sees("Chosen: none", visitor.form)


def test_new_entries_of_a_table_can_be_typed_into(visitor, saved, recipe):
    visitor.open(saved({"panel": recipe, "score": {"budget": 120, "holdout": 0.2}}))
    for arm in ("letter", "call"):
        visitor.pick("Arms", arm, new=True)
    visitor.type("Cost of call", "2")
    assert {"letter", "call"} <= set(visitor.table("risk.csv")["action"])

    visitor.go("Weights")
    visitor.reveal("weights.totals")
    visitor.pick("Totals", "age")
    for ages, total in {"..49": "600", "50..": "400"}.items():
        visitor.pick("Values or ranges of age", ages, new=True)
        assert visitor.field(f"for age: {ages}").input_value() == ""
        visitor.type(f"for age: {ages}", total)
    assert visitor.table("weights.csv")["weight"].sum() == pytest.approx(1000)


def test_one_set_of_weights_serves_all_publishing_pages(visitor, saved, recipe, tmp_path):
    bias = {"variables": ["minutes"], "replicates": 20, "totals": {"sex": {"male": 300, "female": 700}}}
    visitor.open(saved({"panel": recipe, "bias": bias}))
    visitor.reveal("bias.trim")
    visitor.type("Cap", "4")
    visitor.press("Run")
    on_bias = visitor.table("bias_weights.csv").query("wave == 2005")["weight"]
    visitor.go("Weights")
    assert visitor.field("Cap").input_value() == "4"
    download, finding = visitor.main.get_by_text("weights.csv"), visitor.main.locator(".st-key-findings")
    assert download.first.bounding_box()["y"] < finding.bounding_box()["y"]
    on_weights = visitor.table("weights.csv")["weight"]
    assert on_weights.sum() == pytest.approx(1000)
    np.testing.assert_allclose(on_weights, on_bias)
    (tmp_path / "study.toml").write_bytes(visitor.download("Save the study"))
    np.testing.assert_allclose(pybridge.run_study(tmp_path / "study.toml")["weights"].table["weight"], on_weights)
