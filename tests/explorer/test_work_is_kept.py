"""Nothing that the visitor has chosen is lost or changed without a word."""

import numpy as np
import pandas as pd
import pytest

import pybridge
from pybridge.declarations import ANALYSES
from pybridge.studies.study import read_study
from tests.browser import Visitor

_HEIGHTS_FOR_A_SECOND = """async section => {
    const heights = [];
    for (const start = performance.now(); performance.now() - start < 1000; await new Promise(requestAnimationFrame))
        heights.push(section.offsetHeight);
    return heights;
}"""


def test_a_loaded_study_is_saved_whole(visitor, saved, recipe, tmp_path):
    study = {
        "panel": recipe,
        "sources": [recipe | {"name": "other", "exit_after": 2}],
        "effects": {"treatments": ["age"], "at_wave": "2002", "level": 0.9},
        "backtest": {"learners": ["missed-last"], "top": 0.2},
        "score": {"budget": 30},
    }
    path = saved(study)
    visitor.open(path)
    (tmp_path / "again.toml").write_bytes(visitor.download("Save the study"))
    assert read_study(tmp_path / "again.toml") == read_study(path)
    report = visitor.download("Report (HTML)").decode()
    assert all(f">{ANALYSES[name].title}" in report for name in ("effects", "backtest", "score"))


@pytest.mark.usefixtures("nothing_open")
def test_a_correction_reaches_the_panel_and_outlasts_other_files_and_a_reload(
    visitor, browser, server, long_file, survey_file, tmp_path
):
    visitor.upload(long_file)
    visitor.click("Panel")
    visitor.click("Use this panel")
    visitor.click("Codebook")
    visitor.type("Search names", "region")
    visitor.type("Add to: Missing codes", "4")
    visitor.go("Effects")
    assert visitor.list("Data").input_value() == "The panel: all waves"
    visitor.pick("Data", "wave 2001")
    visitor.pick("Treatments", "region")
    shown = visitor.table("effects.csv")
    corrected = pybridge.load_panel(long_file, id="pid", wave="year", reading={"missing": {"region": [4]}})
    assert shown["n"].tolist() == [300] * len(shown)

    visitor.open(survey_file)
    visitor.page.reload()
    visitor.sees("900 rows")
    visitor.pick("Open study", "long.dta")
    (tmp_path / "study.toml").write_bytes(visitor.download("Save the study"))
    rerun = pybridge.run_study(tmp_path / "study.toml")["effects"]
    assert rerun.study.panel.reading == corrected.recipe.reading
    np.testing.assert_allclose(rerun.table["estimate"], shown["estimate"], rtol=1e-9)

    stranger = Visitor(browser, server)
    stranger.lacks("Save the study")
    stranger.page.context.close()


@pytest.mark.usefixtures("nothing_open")
def test_typed_totals_outlast_a_look_at_another_panel(visitor, saved, recipe):
    visitor.open(saved(recipe | {"name": "other"}, "other.toml"))
    visitor.open(saved(recipe, "home.toml"))
    visitor.go("Weights")
    visitor.reveal("weights.totals")
    visitor.pick("Totals", "sex")
    visitor.type("for sex: male", "16.500.000")
    visitor.type("for sex: female", "1")
    visitor.field("for sex: female").fill("17,000,000")
    assert visitor.table("weights.csv")["weight"].sum() == pytest.approx(33_500_000)
    visitor.pick("Open study", "other")
    visitor.pick("Open study", "home")
    assert visitor.study()["weights"]["totals"] == {"sex": {"male": 16_500_000, "female": 17_000_000}}


def test_a_list_that_is_opened_right_after_its_section_stays_open(visitor, saved, recipe):
    """At the end of Streamlit's animation the section shrank for a frame, so the form scrolled and the list closed."""
    visitor.open(saved({"panel": recipe, "weights": {}}))
    visitor.form.get_by_text("Raking").click()
    visitor.list("Totals").wait_for()
    heights = visitor.form.locator("details", has_text="Raking").evaluate(_HEIGHTS_FOR_A_SECOND)
    assert heights == sorted(heights)
    assert heights[0] > 0.7 * heights[-1]
    visitor.click("Raking")


def test_a_saved_recipe_can_be_edited_and_an_edit_undone(visitor, saved, recipe):
    visitor.open(saved(recipe | {"weight": "design", "exit_after": 2}, "home.toml"))
    visitor.click("Sample design")
    visitor.pick("Household", "hid")
    panel = visitor.study()["panel"]
    assert (panel["weight"], panel["exit_after"], panel["household"]) == (["design"], 2, ["hid"])
    visitor.press("Undo")
    assert visitor.study()["panel"]["household"] == []


def test_escape_keeps_a_choice(visitor, saved, survey_file):
    effects = {"outcome": "online", "treatments": ["age"], "weights": "hours"}
    visitor.open(saved({"data": str(survey_file), "effects": effects}))
    visitor.click("Rows and sample design")
    for label in ("Outcome", "Weights", "Treatments"):
        visitor.open_list(label)
        visitor.page.keyboard.press("Escape")
        visitor.page.keyboard.press("Escape")
        visitor.settle()
    assert visitor.study()["effects"].items() >= effects.items()


def test_a_download_in_the_folder_of_waves_leaves_the_panel_as_it_is(visitor, tmp_path, long):
    (folder := tmp_path / "waves").mkdir()
    for year, rows in long[long["responded"] == 1].groupby("year"):
        rows[["pid", "age"]].to_csv(folder / f"wave_{year}.csv", index=False)
    visitor.open(folder)
    visitor.click("Panel")
    visitor.click("Use this panel")
    before = visitor.download("waves.csv")
    (folder / "waves.csv").write_bytes(before)
    pd.DataFrame({"id": [1, 2], "risk": [0.1, 0.2]}).to_csv(folder / "risk 2007.csv", index=False)
    assert visitor.download("waves.csv") == before
    (tmp_path / "recipe.toml").write_bytes(visitor.download("Save the recipe"))
    assert pybridge.load_panel(tmp_path / "recipe.toml").waves == list(range(2001, 2007))
