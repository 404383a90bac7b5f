"""Every refusal says what to do, where it can be done."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from pybridge.declarations.backtest import RULE_TITLES


def test_a_study_whose_data_has_moved_offers_to_locate_it(visitor, saved, survey_file):
    visitor.open(saved({"data": "gone/survey.sav", "effects": {"treatments": ["age"], "level": 0.9}}))
    visitor.type("Where the data is now", str(survey_file))
    assert set(visitor.table("effects.csv")["n"]) == {900}
    study = visitor.study()
    assert (study["data"], study["effects"]["level"]) == (str(survey_file), 0.9)


@pytest.mark.usefixtures("nothing_open")
def test_an_uploaded_study_asks_for_its_recipe_and_its_data(visitor, saved, recipe, long_file):
    visitor.upload(saved({"panel": "home.toml", "score": {"budget": 20}}))
    visitor.sees("The study names the recipe home.toml")
    visitor.upload(saved(recipe | {"path": "long.dta"}, "home.toml"))
    visitor.upload(long_file)
    assert (visitor.table("risk.csv")["action"] == "contact").sum() == 20


def _by_month(folder, answers):
    for year, month in zip(range(2001, 2005), ("January", "February", "March", "April"), strict=True):
        answers.loc[answers["year"] == year, ["pid", "age"]].to_csv(folder / f"{month}.csv", index=False)
    return folder


def _by_letter(folder, answers):
    wide = answers.assign(resp=1).pivot(index="pid", columns="year", values="resp").fillna(0)
    wide.set_axis([f"{letter}_resp" for letter in "abcd"], axis=1).to_csv(folder / "wide.csv")
    return folder / "wide.csv"


def _with_a_profile(folder, answers):
    for year, rows in answers.groupby("year"):
        rows[["pid", "minutes"]].to_csv(folder / f"wave{year - 2000}.csv", index=False)
    answers.drop_duplicates("pid")[["pid", "sex"]].to_csv(folder / "profile.csv", index=False)
    return folder


@pytest.mark.parametrize("write", [_by_month, _by_letter, _with_a_profile])
def test_the_form_makes_a_panel_of_other_layouts(visitor, tmp_path, long, write):
    answers = long[(long["responded"] == 1) & (long["year"] <= 2004)]
    visitor.open(write(tmp_path, answers))
    visitor.click("Panel")
    if (mend := visitor.page.get_by_role("button", name="Set “Waves, in order”")).count():
        mend.first.click()
    visitor.click("Use this panel")
    assert visitor.table("waves.csv")["responded"].tolist() == answers.groupby("year").size().tolist()


def test_a_message_stands_beside_its_field_and_one_click_mends_it(visitor, saved, recipe):
    visitor.open(saved({"panel": recipe, "weights": {"wave": "2003"}}))
    visitor.reveal("weights.seed")
    visitor.type("Seed", "-1")
    expect(visitor.form.get_by_test_id("stAlert")).to_be_in_viewport()
    visitor.sees("“Seed”", visitor.form)
    visitor.click("Use the default")
    visitor.sees("weights.csv")
    assert not re.search(r"--[a-z]|\[\[|load_panel|\w=", visitor.main.inner_text())


def test_a_fault_in_a_closed_section_opens_it(visitor, saved, survey_file):
    visitor.open(saved({"data": str(survey_file), "effects": {"treatments": ["age"], "weights": "x0"}}))
    expect(visitor.form.get_by_test_id("stAlert")).to_be_in_viewport()
    expect(visitor.list("Weights")).to_be_visible()


@pytest.mark.usefixtures("nothing_open")
def test_the_run_button_comes_back_when_rules_and_source_are_removed(visitor, saved, recipe):
    backtest = {"learners": ["missed-last"]}
    visitor.open(saved({"panel": recipe, "sources": [recipe | {"name": "other"}], "backtest": backtest}))
    for choice in (RULE_TITLES["latest-available"], RULE_TITLES["life-cycle"], "other"):
        visitor.remove(choice)
    visitor.click("Run the backtest")
    assert set(visitor.table("metrics.csv")["learner"]) == {"missed-last"}


@pytest.mark.usefixtures("nothing_open")
def test_go_to_leads_to_the_field_in_the_study_that_has_the_fault(visitor, saved, recipe, long, tmp_path):
    long[["pid", "responded"]].assign(year=long["year"] - 2000).to_csv(tmp_path / "undated.csv", index=False)
    source = {"name": "undated", "path": "undated.csv", "id": "pid", "wave": "year", "status": {"column": "responded"}}
    visitor.open(saved({"panel": recipe, "sources": [source], "backtest": {"learners": ["logit"]}}))
    visitor.click("Run the backtest")
    visitor.press("Go to “Dates” of undated")
    assert visitor.list("Open study").input_value() == "undated"
    expect(visitor.form.get_by_text("needs fieldwork dates")).to_be_in_viewport()

    visitor.go("Wave in the field")
    visitor.type("Day of fieldwork", "3")
    visitor.press("Go to “Interview date”")
    expect(visitor.list("Interview date")).to_be_in_viewport()


def test_a_fault_in_a_demographic_stands_below_that_one(visitor, saved, recipe):
    faulty = recipe["demographics"] | {"sex": {"column": "sex", "codes": {"male": [7], "female": [8]}}}
    visitor.open(saved(recipe | {"demographics": faulty}, "home.toml"))
    assert visitor.list("Sex").bounding_box()["y"] < visitor.form.get_by_test_id("stAlert").bounding_box()["y"]


def test_a_warning_offers_only_what_changes_the_page_that_shows_it(visitor, saved, long, tmp_path):
    stops = (long["pid"] * 7919 % 101 < 45) & (long["year"] >= 2004)
    long[~stops & (long["responded"] == 1)][["pid", "year"]].to_csv(tmp_path / "drop.csv", index=False)
    visitor.open(saved({"panel": {"path": "drop.csv", "id": "pid", "wave": "year"}, "rates": {}}))
    visitor.sees("Sudden, lasting drop")
    assert not re.search("COLUMN|CODE|Set “Waves left out”", visitor.main.inner_text())
    visitor.press("Go to “Dropped groups”")
    expect(visitor.form.get_by_text("Sudden, lasting drop")).to_be_in_viewport()
    visitor.press("Set “Waves left out”")
    visitor.go("Response rates")
    visitor.sees("but weights and rates count as dropouts")


def test_a_missing_code_reaches_the_demographics(visitor, saved, recipe):
    visitor.open(saved({"panel": recipe, "rates": {"by": "sex"}}))
    visitor.go("Data")
    visitor.click("Codebook")
    visitor.type("Search names", "sex")
    visitor.pick("Missing codes", "1 · male")
    visitor.go("Response rates")
    assert "male" not in {group.split()[-1] for group in visitor.table("rates.csv")["group"]}


def test_a_refused_panel_has_a_button_for_each_reading(visitor, long, tmp_path):
    answers = long[long["responded"] == 1][["pid", "year", "age"]]
    without_id = answers.sample(frac=0.1, random_state=0).assign(pid=None)
    pd.concat([answers, without_id]).to_csv(tmp_path / "diary.csv", index=False)
    visitor.open(tmp_path / "diary.csv")
    visitor.click("Panel")
    visitor.lacks("load_panel")
    visitor.press("Read it this way")
    visitor.click("Use this panel")
    assert visitor.table("waves.csv")["responded"].tolist() == answers.groupby("year").size().tolist()
