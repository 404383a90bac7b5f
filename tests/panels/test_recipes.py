"""The built-in recipes, on files with the codes and the oddities of the real releases."""

from datetime import date

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import pybridge
from pybridge import InputError, load_panel
from pybridge.examples.layouts import panel_files
from pybridge.output import write_files
from pybridge.panels import Nonresponse
from tests.panels.making import letters


@pytest.mark.parametrize(
    ("name", "waves", "first"),
    [
        ("gesis", 21, date(2013, 6, 19)),
        ("gip", 21, date(2012, 9, 1)),
        ("soep", 21, date(1984, 1, 1)),
        ("mcs", 16, date(2020, 3, 20)),
        ("freda", 3, date(2021, 4, 1)),
    ],
)
def test_built_in_recipes_recognise_and_read_the_simulated_releases(tmp_path, name, waves, first):
    write_files(tmp_path, panel_files(name, scale=0.1))
    panel = load_panel(tmp_path)
    assert (len(panel.waves), len(panel.dates), panel.dates[panel.waves[0]][0]) == (waves, waves, first)
    assert {"age", "sex", "education", "marital_status"} <= panel.demographics.keys()
    assert 25 < np.nanmean(panel.demographics["age"].grid) < 65
    assert "simulated" in panel.name
    assert not panel.warnings()
    assert panel.table.equals(load_panel(tmp_path / f"{name}.toml").table)


CAMPUS = pd.DataFrame(
    {
        "z000001z": [1, 2, 3, 4, 5],
        "a11d054a": [1, 2, 2, 1, 1],
        "a11d089c": [1, 5, 12, 2, 1],
        "a11d096b": [97, 1, 15, 98, -99],
        "a12a006a": [11, 11, 12, 11, 11],
        "a12q001a": [5, 4, -99, 2, 1],
        "baza006a": [11, 227, 21121, 212, 319],
        "bazq001a": [3, -33, -33, -77, -33],
        "bazb001a": [-99, -33, -33, 1, -33],
        "bazb002a": [-88, -33, -33, 1, -33],
    }
)
CAMPUS_LABELS = {
    "a11d089c": {5: "Ein-Euro-Job bei Bezug von Arbeitslosengeld", 12: "Nicht erwerbstätig"},
    "a11d096b": {97: "Kein eigenes Einkommen", 98: "Weiß nicht", -99: "Item nonresponse"},
    "baza006a": {11: "Complete", 227: "Completed questionnaire but not returned during field period"},
}


@pytest.mark.parametrize("suffix", ["sav", "dta", "csv"])
def test_a_verified_code_outranks_its_label_and_its_looks(tmp_path, suffix):
    path = tmp_path / f"ZA5666_v1.{suffix}"
    if suffix == "csv":
        CAMPUS.to_csv(path, sep=";", index=False)
    else:
        getattr(pyreadstat, f"write_{suffix}")(CAMPUS, path, variable_value_labels=CAMPUS_LABELS)
    panel = load_panel(path)
    assert letters(panel) == ["RR", "RM", "PM", "RM", "RM"]
    kinds = [Nonresponse(kind).name for kind in panel.nonresponse[:, 1]]
    assert kinds == ["NONE", "NONCONTACT", "REFUSAL", "BREAK_OFF", "UNKNOWN_ELIGIBILITY"]
    assert panel.demographics["employment"].grid[:, 0].tolist() == [1, 1, 0, 1, 1]
    np.testing.assert_array_equal(panel.demographics["income"].grid[:, 0], [0, 1, 15, np.nan, np.nan])
    np.testing.assert_array_equal(panel.paradata["zq001a"].numbers[:2], [[5, 3], [4, np.nan]])
    assert panel.item_nonresponse[0].tolist() == [0, 0.5]  # the filtered question was not asked


def test_an_unknown_status_stops_a_recipe_and_an_unknown_demographic_code_does_not(tmp_path):
    CAMPUS.replace(319, 4711).to_csv(tmp_path / "ZA5666.csv", index=False)
    with pytest.raises(InputError, match=r"does not know: 4711\. Add each to"):
        load_panel(tmp_path)
    many = CAMPUS.sample(50, replace=True, random_state=0).assign(z000001z=range(50), a11d089c=[1, 10] * 25)
    many.iloc[0, 1] = 3
    many.to_csv(tmp_path / "ZA5666.csv", index=False)
    panel = load_panel(tmp_path)
    assert np.isnan(panel.demographics["sex"].grid[:, 0]).tolist() == [True] + [False] * 49
    assert "employment" not in panel.demographics
    assert sum("does not know" in note for note in panel.notes) == 2


def test_an_unverified_recipe_stops_at_a_contradicting_label(tmp_path):
    for wave in (1, 2):
        frame = pd.DataFrame({"id": [1, 2, 3], "sex": [1, 2, 2], "age": 30})[: 4 - wave]
        labels = {"sex": {1: "weiblich", 2: "männlich"}}
        pyreadstat.write_dta(frame, tmp_path / f"FREDAanchor{wave}.dta", variable_value_labels=labels)
    with pytest.raises(InputError, match="as male, but its label reads as female"):
        load_panel(tmp_path)


def test_gesis_pieces_are_joined_and_cohorts_stacked(tmp_path):
    pieces = {
        "a1_a11-a12": {"z000001a": [1, 2], "a11d054a": [1, 2], "a12a006a": [11, 11]},
        "a1_da-df": {"z000001a": [2, 1], "daza006a": [319, 11], "dbza006a": [-22, 12]},
        "d1": {"z000001a": [7], "d11d054a": [2], "daza006a": [-11], "dbza006a": [11]},
    }
    for name, columns in pieces.items():
        pyreadstat.write_dta(pd.DataFrame(columns), tmp_path / f"ZA5665_{name}_v99-0-0.dta")
    panel = load_panel(tmp_path)
    assert letters(panel) == ["RRP", "RMX", "..R"]
    assert np.nanmax(panel.demographics["sex"].grid, axis=1).tolist() == [0, 1, 1]


def test_soep_leavers_children_the_long_dead_and_reasons(tmp_path):
    netto = {1: [10, 10, 10, 10], 2: [10, 40], 3: [21, 21, 16, 30], 4: [10, 99], 5: [10, -3, 12], 6: [10, 30, 30, 90]}
    years = [1984, 1985, 2022, 2023]
    rows = [(pid, year, code) for pid, codes in netto.items() for year, code in zip(years, codes, strict=False)]
    tracking = pd.DataFrame(rows, columns=["pid", "syear", "netto"]).assign(hid=1, sex=1)
    tracking["gebjahr"] = np.where(tracking["pid"] == 4, 1882, 1960)
    pyreadstat.write_dta(tracking, tmp_path / "ppathl.dta")
    results = pd.DataFrame({"pid": [2, 6, 6], "syear": [1985, 1985, 2022], "perg": [4, 8, -2]})
    pyreadstat.write_dta(results, tmp_path / "pbrutto.dta")
    panel = load_panel(tmp_path)
    assert letters(panel) == ["RRRR", "RMXX", "..RM", "RIII", "RNRX", "RMMX"]
    np.testing.assert_array_equal(panel.demographics["age"].grid[3], [102, 103, np.nan, np.nan])
    assert panel.nonresponse[[1, 5, 5], [1, 1, 2]].tolist() == [1, Nonresponse.NONCONTACT, Nonresponse.UNSPECIFIED]


def test_gip_drops_its_additional_sample_by_its_code_and_reads_day_numbers(tmp_path):
    present = {1: "RRRRR", 2: " RRR ", 21: " RRR "}
    for place, wave in enumerate(range(54, 59)):
        people = [sample for sample, rows in present.items() if rows[place] == "R"]
        day = (date(2021, 7, 1) - date(1960, 1, 1)).days + 61 * place
        frame = pd.DataFrame({"id_g": people, "sample": people, "dDatum": day + np.arange(len(people))})
        pyreadstat.write_dta(frame.assign(**{f"QE{wave}001": 3}), tmp_path / f"GIP_W{wave}_V1.dta")
    panel = load_panel(tmp_path)
    assert letters(panel) == ["RRRRR", ".RRRM", ".RRRD"]
    assert panel.dates[54][0] == date(2021, 7, 1)
    assert panel.days_to_answer[:, 1].tolist() == [0, 1, 2]
    assert panel.columns["QE{wave}001"].waves == (0, 1, 2, 3, 4)


def test_the_simulated_recruitment_study_is_the_same_table_for_spss_and_stata():
    spss = pybridge.read_archive(pybridge.example("recruitment"))
    stata = pybridge.read_archive(pybridge.example("recruitment").with_suffix(".dta"))
    assert stata.simulated
    pd.testing.assert_frame_equal(stata.frame, spss.frame)
    pd.testing.assert_frame_equal(stata.codebook, spss.codebook)
