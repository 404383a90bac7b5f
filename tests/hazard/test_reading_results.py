"""Charts, sentences and tables for people to read."""

import io
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import pybridge
from pybridge.reporting.display import cell_format, figures
from pybridge.reporting.effect_tables import journal_table
from pybridge.reporting.images import images, spec_of
from pybridge.reporting.tables import xlsx_file

STEM = "Wie zufrieden sind Sie gegenwärtig, alles in allem betrachtet, mit dem folgenden Bereich Ihres Lebens: "


def texts(chart):
    return " ".join(ElementTree.fromstring(images(chart, ["svg"])["svg"]).itertext())


def test_long_and_unclean_labels_are_drawn_with_their_ends(tmp_path, survey):
    pyreadstat.write_sav(
        survey.assign(educ=survey["educ"].cat.codes),
        tmp_path / "survey.sav",
        column_labels={"educ": STEM + "Ausbildung \x01", "online": STEM + "Wohnung"},
        variable_value_labels={"educ": {0: "niedrig", 1: "mittel", 2: "hoch"}},
    )
    fit = pybridge.estimate_effects(
        tmp_path / "survey.sav", "dropout", ["educ", "online"], interactions="educ:online", diagnose=True
    )
    for chart in (chart for name, chart in fit.charts().items() if name != "sensitivity"):
        assert all(word in texts(chart()) for word in ("Ausbildung", "Wohnung", "mittel", "hoch"))
    assert "(vs niedrig)" in texts(fit.plot())


def test_the_forest_plot_holds_the_tables_numbers_under_their_headings(survey):
    fit = pybridge.estimate_effects(survey, "dropout", ["age", "educ", "online"], groups={"Design": "online"})
    (rows,) = spec_of(fit.plot("odds-ratio"))["datasets"].values()
    labels = ["Other treatments", "age (per unit)", "educ (vs low)", "medium", "high", "Design", "online (1 vs 0)"]
    assert [row["label"] for row in rows] == labels
    np.testing.assert_allclose([row["estimate"] for row in rows if row["figures"]], fit.table["odds_ratio"])
    assert [row[0] for row in journal_table(fit).rows if len(row) == 1] == ["Other treatments", "Design"]


def test_findings_say_per_what_and_where_an_effect_holds(survey):
    data = survey.assign(incentive=10 + 10 * survey["online"], days=365 * survey["age"]).drop(columns=["online", "age"])
    fit = pybridge.estimate_effects(data, "dropout", ["incentive", "days"], interactions="incentive:days")
    incentive, days = (
        next(sentence for sentence in fit.findings if sentence.startswith(f"Each further unit of “{name}”"))
        for name in ("incentive", "days")
    )
    assert "where “days” is at its mean" in incentive
    assert f"odds ratio {fit.table['odds_ratio'][1]:.6f}" in days


@pytest.mark.parametrize(
    ("values", "error", "shown"),
    [((0.4251, -0.0009), 0.12, ["0.43", "−0.00"]), ((1.000241, np.nan), 0.00003, ["1.000241", ""])],
)
def test_figures_have_the_decimals_that_their_error_needs(values, error, shown):
    assert figures(values, error, 2) == shown


def test_years_and_ids_are_not_shown_as_measurements():
    for name, value, shown in (("wave", 2001.0, "2001"), ("id", 20001290.5, "20001290.5"), ("p_value", 1e-9, "<0.001")):
        assert cell_format(pd.Series([value], name=name))(value) == shown


def test_roc_curves_start_at_the_origin(long):
    run = pybridge.backtest(pybridge.load_panel(long, id="pid", wave="year"), learners="recommended")
    points = max(spec_of(run.plot_curves("roc"))["datasets"].values(), key=len)
    assert (points[0]["x"], points[0]["y"]) == (0, 0)


def test_a_missing_date_is_an_empty_cell():
    table = pd.DataFrame({"start": pd.to_datetime(["2020-01-31", None]), "n": [1, 2]})
    assert pd.read_excel(io.BytesIO(xlsx_file({"waves": table})), engine="calamine")["start"].isna().tolist() == [
        False,
        True,
    ]
