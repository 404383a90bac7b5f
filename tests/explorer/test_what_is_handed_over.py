"""Results and downloads are those of the options and files as they are now."""

import io
import zipfile

import docx
import numpy as np
import pandas as pd
import pyreadstat
import pytest

import pybridge
from tests.conftest import panel_of, simulated_long
from tests.explorer.conftest import DEGREES, LABEL
from tests.r.programs import lacking


@pytest.mark.parametrize("filter_first", [True, False])
def test_a_filter_and_a_merge_keep_the_same_people(visitor, saved, survey_file, survey_frame, filter_first):
    def keep_some():
        visitor.click("Rows and sample design")
        visitor.pick("Rows to use", "degree")
        visitor.type("Add to: Codes of degree", "2 thru 5")

    def merge():
        visitor.click("References and groups of values")
        visitor.pick("Group the values of", "degree")
        visitor.pick("Group 1 of degree", "3 · college")
        visitor.pick("Group 1 of degree", "4 · bachelor")
        visitor.type("Name of group 1", "studied")

    visitor.open(saved({"data": str(survey_file), "effects": {"treatments": ["degree"]}}))
    for step in (keep_some, merge) if filter_first else (merge, keep_some):
        step()
    assert visitor.options("Reference of degree")[1:] == ["studied", "high school", "9th grade"]
    visitor.pick("Reference of degree", "high school")
    table = visitor.table("effects.csv")
    assert table["term"].tolist() == ["degree=studied", "degree=9th grade"]
    assert set(table["n"]) == {survey_frame["degree"].between(2, 5).sum()}


def test_a_download_holds_what_was_typed_without_enter(visitor, saved, recipe):
    visitor.open(saved({"panel": recipe, "score": {"budget": 100}}))
    panel = pybridge.load_panel(saved(recipe, "recipe.toml"))
    for holdout, delay in ((0.2, 0), (0.3, 150)):
        visitor.field("Share held out").fill(str(holdout))
        handed = visitor.table("risk.csv", delay)
        expected = pybridge.score(panel, budget=100, holdout=holdout).table
        assert handed["action"].fillna("").tolist() == expected["action"].tolist()
    visitor.field("Share held out").fill("a fifth")
    visitor.press("risk.csv")
    visitor.sees("Nothing was downloaded")
    visitor.sees("Discard what was typed", visitor.form)


def test_word_excel_and_the_chart_follow_the_scale(visitor, saved, survey_file):
    visitor.open(saved({"data": str(survey_file), "effects": {"treatments": ["online", "degree"]}}))
    visitor.click("Odds ratio")
    ratio = pybridge.estimate_effects(survey_file, "dropout", ["online", "degree"]).table["odds_ratio"][0]
    assert f"{ratio:.2f}" in visitor.rows()[1]
    assert b"Odds ratio" in visitor.download("SVG")
    sheet = pd.read_excel(io.BytesIO(visitor.download("Excel")), engine="calamine")
    assert np.isclose(sheet.select_dtypes("number").iloc[0, 1], ratio)  # after the unadjusted one
    words = [
        cell.text for row in docx.Document(io.BytesIO(visitor.download("Word"))).tables[0].rows for cell in row.cells
    ]
    assert any(np.isclose(float(word), ratio, atol=0.006) for word in words if word.replace(".", "", 1).isdigit())
    assert b"&lt;b&gt;Bildung" in visitor.download("Report (HTML)")
    visitor.click("Export and code")
    with zipfile.ZipFile(io.BytesIO(visitor.download("All tables and charts"))) as files:
        assert b'scale = "odds-ratio"' in files.read("rerun.toml")


@pytest.mark.usefixtures("nothing_open")
def test_typed_missing_codes_are_codes(visitor, survey_file, survey_frame):
    visitor.upload(survey_file)
    visitor.type("Search names", "bachelor")
    visitor.sees(LABEL, visitor.main)
    assert "5 · 9th grade" in visitor.options("Missing codes")
    visitor.type("Add to: Missing codes", "9")
    visitor.type("Search names", "hours")
    visitor.type("Add to: Missing codes", "90, 95")
    assert visitor.study()["reading"]["missing"] == {"degree": [9], "hours": [90, 95]}
    visitor.type("Add to: Missing codes", "91 thru 94")
    assert visitor.table("codebook.csv")["missing"].tolist() == [(survey_frame["hours"] >= 90).sum()]


def test_a_number_is_cut_into_named_groups(visitor, saved, survey_file, survey_frame):
    visitor.open(saved({"data": str(survey_file), "effects": {"treatments": ["age"]}}))
    visitor.click("References and groups of values")
    visitor.pick("Group the values of", "age")
    visitor.type("Cut age after", "39, 54")
    visitor.pick("Reference of age", "55 or more")
    visitor.type("Name of group 1", "young")
    groups = {"young": "..39", "40 to 54": "40..54", "55 or more": "55.."}
    options = {"variables": {"age": {"categories": groups}}, "references": {"age": "55 or more"}}
    expected = pybridge.estimate_effects(survey_file, "dropout", "age", **options).table[["term", "estimate"]]
    pd.testing.assert_frame_equal(visitor.table("effects.csv")[["term", "estimate"]], expected)


def test_a_changed_data_file_is_read_again(visitor, saved, survey_file, survey_frame):
    visitor.open(saved({"data": "survey.sav", "effects": {"outcome": "DROPOUT", "treatments": ["AGE"]}}))
    assert set(visitor.table("effects.csv")["n"]) == {900}
    pyreadstat.write_sav(survey_frame.head(700), survey_file, variable_value_labels={"degree": DEGREES})
    assert set(visitor.table("effects.csv")["n"]) == {700}


@pytest.mark.usefixtures("nothing_open")
def test_models_are_trained_uploaded_chosen_and_read_again(visitor, saved, recipe, tmp_path):
    home = saved(recipe, "home.toml")
    model = tmp_path / "model.json"

    def agrees(path):
        visitor.go("Contact list")
        expected = pybridge.score(pybridge.load_panel(home), model=str(path)).table["risk"]
        np.testing.assert_allclose(visitor.table("risk.csv")["risk"], expected, rtol=1e-9)
        return expected

    pybridge.train_model(panel_of(simulated_long(seed=5, people=300), "first"), model)
    visitor.open(saved({"panel": recipe, "score": {"model": "model.json"}}))
    first = agrees(model)
    pybridge.train_model(panel_of(simulated_long(seed=6, people=300), "second"), model)
    assert not np.allclose(agrees(model), first)

    pybridge.train_model(panel_of(simulated_long(seed=7, people=300), "third"), tmp_path / "sent.json")
    visitor.go("Starting model")
    visitor.upload(tmp_path / "sent.json")
    visitor.sees("third")
    agrees(tmp_path / "sent.json")
    visitor.go("Starting model")
    visitor.pick("Panels to learn from", "home")
    visitor.click("Train and use it")
    visitor.sees("It is trained")
    assert visitor.study()["score"]["model"] == "model of home.json"


def test_the_check_shows_the_own_estimates_first_and_says_what_it_compared(visitor, saved, survey_file):
    effects = {"treatments": ["online"], "weights": "hours"}
    visitor.open(saved({"data": str(survey_file), "effects": effects}))
    on_effects = visitor.rows()
    visitor.go("Check against R")
    assert visitor.rows() == on_effects
    visitor.click("Run the check")
    if lacking("hdm", "sandwich"):
        visitor.sees("No check was made")
        visitor.lacks("PASSED")
    else:
        visitor.sees("PASSED")
        assert "hdm" in visitor.main.get_by_test_id("stAlert").inner_text().split("agree")[0]


def test_the_check_takes_all_waves_and_leaves_the_effects_as_they_are(visitor, saved, recipe):
    visitor.open(saved({"panel": recipe, "effects": {"treatments": ["age"], "controls": ["minutes", "region"]}}))
    before = visitor.study()
    visitor.go("Check against R")
    visitor.click("Run the check")
    visitor.sees("No check was made" if lacking("hdm", "sandwich") else "PASSED")
    visitor.lacks("Set “")
    assert visitor.study() == before
