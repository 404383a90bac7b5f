"""A draft finds what is plain and leaves out the rest."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from pybridge.archive import Reading
from pybridge.panels import Recipe, build_panel
from pybridge.panels.draft import draft_recipe


def draft(tmp_path, rows, labels=None):
    pyreadstat.write_sav(rows, tmp_path / "f.sav", variable_value_labels=labels)
    return draft_recipe(tmp_path / "f.sav", Reading(), None, None, None)


def test_a_draft_finds_id_wave_status_and_demographics(tmp_path, long):
    keys = draft(tmp_path, long.assign(party_id=long["pid"] % 7), {"sex": {1: "Mann", 2: "Frau"}})
    assert (keys["id"], keys["wave"], keys["status"]["column"]) == ("pid", "year", "responded")
    assert keys["demographics"] == {
        "age": {"column": "age"},
        "sex": {"column": "sex", "codes": {"male": [1], "female": [2]}},
    }


@pytest.mark.parametrize("dated_by", ["year", "interview"])
def test_a_draft_finds_dates_years_and_years_of_birth(tmp_path, long, dated_by):
    rows = long[["pid", "responded"]].assign(
        birthday=pd.Timestamp("1970-01-01") + pd.to_timedelta(long["pid"], unit="D"),
        wave=long["year"] - 2000,
        birthyear=1950 + long["pid"] % 30,
    )
    rows[dated_by] = long["year"] if dated_by == "year" else pd.to_datetime(long["year"].astype(str))
    panel = build_panel(Recipe.parse(draft(tmp_path, rows)), tmp_path / "f.sav")
    assert [panel.dates[wave][0].year for wave in panel.waves] == list(range(2001, 2007))
    np.testing.assert_array_equal(panel.demographics["age"].grid[:, 2], 53 - panel.ids % 30)


@pytest.mark.parametrize(
    ("name", "labels", "expected"),
    [
        ("educ", ["Less than high school", "Some college", "Doctorate"], {"low": [1], "medium": [2], "high": [3]}),
        ("educ", ["Less than high school", "College, no bachelor's degree", "Bachelor's degree"], None),
        ("educ", ["Hauptschule", "Kein Abitur", "Abitur"], None),
        ("employment", ["Full-time", "Self-employed", "Unemployed"], {"employed": [1, 2], "not_employed": [3]}),
        ("employment", ["Full-time", "Full-time student", "Unemployed"], None),
        ("employment", ["Full-time", "Retired but working", "Unemployed"], None),
        ("marital", ["Married", "Living as a couple", "Single"], None),
        ("sex", ["Woman", "Man", "Diverse"], {"female": [1], "male": [2], "other": [3]}),
        ("age", ["18-29", "30-59", "60 and over"], None),
        ("age", [], None),
        ("income", ["Wages", "Pension", "Benefits"], None),
        ("hhsize", ["1-2", "3-4", "5 and more"], None),
    ],
)
def test_a_demographic_is_drafted_right_or_not_at_all(tmp_path, long, name, labels, expected):
    rows = long[["pid", "year", "responded"]].assign(**{name: long["pid"] % 3 + 1})
    found = draft(tmp_path, rows, {name: dict(enumerate(labels, start=1))} if labels else None).get("demographics", {})
    assert [mapping.get("codes", "amounts") for mapping in found.values()] == ([expected] if expected else [])
