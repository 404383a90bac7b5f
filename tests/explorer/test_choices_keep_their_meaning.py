"""A choice among categories means the same people after the categories are grouped."""

import io

import docx
import numpy as np
import pandas as pd

import pybridge

GROUPS = "References and groups of values"


def test_a_filter_on_a_new_variable_keeps_its_people_through_a_merge(visitor, saved, survey_file, survey_frame):
    visitor.open(saved({"data": str(survey_file), "effects": {"treatments": ["age"]}}))
    visitor.click(GROUPS)
    visitor.type("New variable", "school")
    visitor.pick("school is made from", "degree")
    visitor.click("Rows and sample design")
    visitor.pick("Rows to use", "school")
    visitor.type("Add to: Codes of school", "1, 4")
    meant = {survey_frame["degree"].isin([1, 4]).sum()}

    visitor.pick("Group 1 of school", "4 · bachelor")
    assert set(visitor.table("effects.csv")["n"]) == meant
    assert visitor.study()["effects"]["where"] == {"school": ["bachelor", "none"]}
    visitor.pick("Group 1 of school", "3 · college")
    assert set(visitor.table("effects.csv")["n"]) == meant
    assert visitor.study()["effects"]["where"] == {"degree": [1, 4]}


def test_the_event_stays_the_same_when_the_outcome_is_grouped(visitor, saved, survey_file):
    effects = {"outcome": "degree", "event": [2], "treatments": ["age"], "controls": ["hours"]}
    expected = pybridge.estimate_effects(survey_file, **effects).table["estimate"]
    visitor.open(saved({"data": str(survey_file), "effects": effects}))
    visitor.click(GROUPS)
    visitor.pick("Group the values of", "degree")
    for merged in ("4 · bachelor", "5 · 9th grade"):
        visitor.pick("Group 1 of degree", merged)
    np.testing.assert_allclose(visitor.table("effects.csv")["estimate"], expected)

    visitor.pick("Group 1 of degree", "2 · high school")
    visitor.sees("the event is now all of bachelor + 9th grade + high school")
    visitor.press("Undo")
    np.testing.assert_allclose(visitor.table("effects.csv")["estimate"], expected)
    assert visitor.study()["effects"]["event"] == ["high school"]


def test_names_follow_their_ranges_and_overlaps_are_refused(visitor, saved, survey_file):
    visitor.open(saved({"data": str(survey_file), "effects": {"treatments": ["age"]}}))
    visitor.click(GROUPS)
    visitor.pick("Group the values of", "age")
    visitor.type("Cut age after", "29, 59")
    visitor.pick("Reference of age", "30 to 59")
    visitor.type("Group 1 of age", "..39")
    visitor.sees("already holds 30 to 39", visitor.form)
    visitor.lacks("effects.csv")

    visitor.type("Group 2 of age", "40..59")
    groups = {"up to 39": "..39", "40 to 59": "40..59", "60 or more": "60.."}
    options = {"variables": {"age": {"categories": groups}}, "references": {"age": "40 to 59"}}
    expected = pybridge.estimate_effects(survey_file, "dropout", "age", **options).table[["term", "estimate"]]
    pd.testing.assert_frame_equal(visitor.table("effects.csv")[["term", "estimate"]], expected)
    paper = docx.Document(io.BytesIO(visitor.download("Word"))).tables[0]
    for text in (visitor.download("SVG").decode(), " ".join(cell.text for row in paper.rows for cell in row.cells)):
        assert "up to 39" in text
        assert "up to 29" not in text
