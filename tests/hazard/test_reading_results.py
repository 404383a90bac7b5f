"""Charts, sentences and tables for people to read."""

import io
import json
from xml.etree import ElementTree

import docx
import numpy as np
import pandas as pd
import pyreadstat
import pytest
from scipy import stats

import pybridge
from pybridge.reporting.display import cell_format
from pybridge.reporting.effect_findings import _on_term
from pybridge.reporting.effect_tables import journal_table, side_by_side_table
from pybridge.reporting.images import images, spec_of
from pybridge.reporting.tables import xlsx_file
from pybridge.wording import figures
from tests.conftest import HOSTILE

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
    assert [row[0] for row in journal_table(fit.estimates).rows if len(row) == 1] == ["Other treatments", "Design"]


def test_findings_say_per_what_and_where_an_effect_holds(survey):
    data = survey.assign(incentive=10 + 10 * survey["online"], days=365 * survey["age"]).drop(columns=["online", "age"])
    fit = pybridge.estimate_effects(data, "dropout", ["incentive", "days"], interactions="incentive:days")
    rows = fit.table.to_dict("records")
    incentive, days = (_on_term(fit.estimates, fit.design.terms[place], rows[place]) for place in (0, 1))
    assert incentive.startswith("Each further unit of “incentive”")
    assert "where “days” is at its mean" in incentive
    assert f"odds ratio {fit.table['odds_ratio'][1]:.6f}" in days


@pytest.mark.parametrize(
    ("values", "error", "shown"),
    [((0.4251, -0.0009), 0.12, ["0.43", "0.00"]), ((1.000241, np.nan), 0.00003, ["1.00024", ""])],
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


@pytest.fixture(scope="module")
def paper(surveyed):
    frame, keys = surveyed
    frame = frame.assign(mode=frame["mode"].cat.rename_categories({"phone": HOSTILE}))
    return pybridge.estimate_effects(
        pybridge.load_panel(frame, **keys),
        "dropout",
        "mode",
        where={"z0": "-1.."},
        by="treated",
        beside="attrition",
        specifications={"Other": {"treatments": ["mode", "x0"], "weights": "none", "to_wave": 3}},
        scale="odds-ratio",
    )


def test_every_figure_and_table_names_the_sample_and_the_contrast(paper):
    sizes = paper.overview()
    rows = paper.rows()
    assert [sizes[name] for name in ("people", "person_waves", "events")] == [
        rows["id"].nunique(),
        len(rows),
        rows["dropout"].sum(),
    ]
    assert list(paper.charts()) == [
        "forest",
        "side_by_side",
        "by_group",
        "retention",
        "retention_2",
        "over_time",
        "sensitivity",
    ]
    titles = {name: " ".join(spec_of(chart())["title"]["subtitle"]) for name, chart in paper.charts().items()}
    for name, text in (titles | {"method": paper.prose()[-1]}).items():
        assert all(
            words in text
            for words in ("only where z0 is -1 or more", "weighted by design_weight", " people", " events")
        ), name
        assert name.startswith("retention") or f"{sizes['person_waves']:,} person-waves" in text
    assert "paper vs web" in repr(paper)
    for name in ("effects", "side_by_side", "by_group", "over_time", "sensitivity", "moved_by"):
        assert set(paper.tables()[name]["contrast"]) >= {"paper vs web"}, name


def test_no_chart_holds_a_row_for_each_person(paper):
    for chart in paper.charts().values():
        spec = spec_of(chart())
        assert max(map(len, spec["datasets"].values())) <= 300
        assert '"id"' not in json.dumps(spec["datasets"])


def test_models_stand_side_by_side_on_the_chosen_scale(paper):
    table = side_by_side_table(paper.estimates, paper.scale)
    models = [paper, *paper.estimates.others.values()]
    rows = {row[0].strip(): row[1:] for row in table.rows}
    assert table.header == ["", "Dropout", "Attrition", "Other"]
    assert rows["paper vs web"] == [f"{model.table['odds_ratio'][0]:.2f}" for model in models]
    assert rows["x0: per unit"][:2] == ["", ""]
    assert rows["Events"] == [f"{model.design.outcome.sum():,.0f}" for model in models]
    assert rows["Weights"] == ["design_weight", "design_weight", "none"]
    assert rows["At risk after wave"] == ["1 to 7", "1 to 5", "1 to 3"]
    files = paper.more_files({"docx", "tex"})
    (word,) = docx.Document(io.BytesIO(files["side_by_side.docx"])).tables
    assert [[cell.text for cell in row.cells] for row in word.rows] == [table.header, *table.rows]
    assert rb"\input{a}" not in files["side_by_side.tex"]


def test_another_scale_needs_no_refit_and_has_p_values_of_its_own(paper):
    points = paper.on_scale("points")
    assert points.estimates is paper.estimates
    assert 'scale = "points"' in points.study.to_toml()
    row = paper.table.iloc[0]
    cells = journal_table(points.estimates, points.scale).rows[1]
    assert cells[2:4] == [f"{row[name]:.1f}".replace("-", "−") for name in ("ame", "ame_std_error")]
    z = abs(row["ame"] / row["ame_std_error"])
    assert points.summary()["p_value"][0] == pytest.approx(2 * stats.t.sf(z, row["df"]))
