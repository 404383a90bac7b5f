"""The pages do what someone who knows Stata expects at the first try."""

import re

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from tests.conftest import simulated_long


def test_enter_takes_the_best_match_and_the_next_click_counts(visitor, saved, survey_frame, tmp_path):
    frame = survey_frame.rename(columns={"x0": "wage_in_the_last_month", "x1": "marriage"})
    frame[["wage_in_the_last_month", "marriage", "age", "hours", "dropout"]].to_csv(tmp_path / "few.csv", index=False)
    visitor.open(saved({"data": "few.csv", "effects": {"treatments": ["hours"]}}))
    visitor.open_list("Treatments").press_sequentially("age")
    expect(visitor.page.get_by_role("option").first).to_have_text("age")
    visitor.page.keyboard.press("Enter")
    visitor.settle()
    section = visitor.form.get_by_text("Method", exact=True).bounding_box()
    visitor.page.mouse.click(section["x"] + 10, section["y"] + 8, delay=150)
    visitor.type("Confidence level", "90")
    effects = visitor.study()["effects"]
    assert (effects["treatments"], effects["level"]) == (["hours", "age"], 0.9)


def test_enter_in_a_list_of_one_choice_takes_the_match_and_not_the_letters(visitor, saved, recipe):
    visitor.open(saved(recipe, "home.toml"))
    visitor.click("Sample design")
    visitor.open_list("Strata").fill("regi")
    visitor.page.keyboard.press("Enter")
    visitor.settle()
    assert visitor.study()["panel"]["strata"] == ["region"]


def test_the_codebook_sums_up_a_number_and_takes_an_exact_name(visitor, survey_frame, tmp_path):
    survey_frame.assign(age_squared=survey_frame["age"] ** 2).to_csv(tmp_path / "ages.csv", index=False)
    visitor.open(tmp_path / "ages.csv")
    visitor.type("Search names", "age")
    visitor.sees("Columns found: 1.")
    summary = visitor.main.get_by_text("standard deviation").inner_text()
    ages = survey_frame["age"]
    shown = [round(float(number), 2) for number in re.findall(r"\d+\.?\d*", summary)]
    assert shown == [round(each, 2) for each in (ages.mean(), ages.std(), ages.min(), ages.max(), len(ages))]
    visitor.click("Also list 1 other match")
    visitor.sees("Columns found: 2.")


def test_evaluate_starts_with_a_list_of_columns(visitor, saved, recipe, long_file):
    frame = pd.read_stata(long_file, convert_categoricals=False)
    frame.assign(letter=frame["pid"] // 4 * 7919 % 101 % 2).to_stata(long_file, write_index=False)
    visitor.open(saved(recipe, "home.toml"))
    visitor.go("Evaluate an experiment")
    visitor.sees("Fill in “Column of arms”")
    expect(visitor.page.get_by_test_id("stAlertContentError")).to_have_count(0)
    visitor.pick("Column of arms", "letter")
    visitor.sees("Export and code")


def test_downloads_and_the_report_are_named_after_the_study(visitor, saved, recipe):
    visitor.open(saved({"panel": recipe | {"name": "Life 2005"}, "weights": {}, "rates": {}}))
    visitor.sees("Chosen: 2005", visitor.form)
    assert visitor.name_of_download("Save the study") == "Life-2005-study.toml"
    assert visitor.name_of_download("weights.csv") == "pybridge-Life-2005-weights.csv"
    report = visitor.download("Report (HTML)").decode()
    assert all(text in report for text in ("Report on Life 2005", ">Weights<", ">Response rates<", "long.dta"))
    visitor.click("Decisions")
    visitor.sees("What pybridge decided for you")
    visitor.click("Export and code")
    assert b"pybridge-Life-2005-weights." in visitor.download(re.compile(r"weights\S*\.do"))


def test_a_long_table_shows_the_wave_of_the_finding(visitor, saved, tmp_path):
    frame = simulated_long(people=1200, waves=8)
    frame.assign(district=[f"d{pid % 45}" for pid in frame["pid"]]).to_csv(tmp_path / "districts.csv", index=False)
    visitor.open(saved({"panel": {"path": "districts.csv", "id": "pid", "wave": "year"}, "rates": {"by": "district"}}))
    visitor.sees("The first 300 of")
    assert visitor.rows()[1][0] == "2008"


def test_one_click_leaves_out_the_control_that_moved_an_estimate(visitor, saved, tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(1500, 3)), columns=["trust", "noise", "other"])
    frame["online"] = (frame["trust"] + random.normal(size=1500) > 0) * 1
    frame["dropout"] = (1.5 * frame["trust"] + random.logistic(size=1500) > 0) * 1
    frame.to_csv(tmp_path / "confounded.csv", index=False)
    visitor.open(saved({"data": "confounded.csv", "effects": {"treatments": ["online"], "exclude": ["other"]}}))
    visitor.press("Estimate without trust")
    assert visitor.study()["effects"]["exclude"] == ["other", "trust"]
    assert visitor.table("effects.csv")["estimate"][0] > 1
