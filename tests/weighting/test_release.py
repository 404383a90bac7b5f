"""A release holds every part, and its files work in the programs that they are for."""

import io

import docx
import numpy as np
import pandas as pd
import pytest

import pybridge
from pybridge.reporting.document import Document, Table
from tests.conftest import panel_of, simulated_long
from tests.r.programs import r_program

MARKUP = "<script>alert(1)</script>"


@pytest.fixture(scope="module")
def panel():
    frame = simulated_long(people=600, waves=3)
    return panel_of(frame.assign(device=frame["device"].replace("phone", MARKUP)))


def test_a_release_saves_its_parts_and_one_report_in_two_formats(panel, tmp_path):
    options = {"replicates": 20, "totals": {"sex": {"male": 0.4, "female": 0.6}}}
    release = pybridge.release(panel, ["minutes", "device"], by="device", **options)
    alone = pybridge.weights(panel, wave="all", key_variables=["age", "sex", "income", "minutes", "device"], **options)
    pd.testing.assert_frame_equal(release.table, alone.table)
    assert sum("raked to" in finding for finding in release.findings) == 1
    assert sum("with weights" in finding for finding in release.findings) == 2
    names = {path.name for path in release.save(tmp_path, ["csv"])}
    tables = {f"{name}.csv" for name in ("weights", "rates", "flows", "bias", "r_indicator", "balance", "raking")}
    assert names >= tables | {"report.html", "report.docx", "weights.do", "weights.sps", "weights.R"}

    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    word = docx.Document(tmp_path / "report.docx")
    cells = [cell.text for table in word.tables for row in table.rows for cell in row.cells]
    rate = f"{panel.answered[:, -1].mean():.1%}"
    assert rate in cells
    assert f"<td>{rate}</td>" in page
    assert MARKUP in cells
    assert MARKUP not in page
    assert page.count("<img") == len(word.inline_shapes) == len(release.charts())
    assert "weight=" in " ".join(release.notes)
    assert "kinds" not in page
    assert "weight=" not in page  # advice to the producer is not for the data's users


def test_the_lines_for_r_declare_the_replicates_as_they_are_meant(panel, tmp_path, live_r):
    result = pybridge.weights(panel, replicates=10)
    result.save(tmp_path, ["csv"])
    code = 'source("weights.R"); cat(survey::SE(survey::svymean(~id, design)))'
    table = result.table
    means = np.array(
        [np.average(table["id"], weights=table[name]) for name in table.filter(regex="^(weight|replicate_)")]
    )
    expected = np.sqrt(np.mean((means[1:] - means[0]) ** 2))
    assert float(r_program("Rscript", "-e", code, cwd=tmp_path)) == pytest.approx(expected, rel=1e-5)


def test_the_lines_for_r_keep_leading_zeros_and_bear_a_stratum_of_one(tmp_path, live_r):
    frame = simulated_long(people=100, waves=2)
    frame = frame.assign(area=(frame["pid"] == 1000) * 1, pid="00" + frame["pid"].astype(str))
    result = pybridge.weights(pybridge.load_panel(frame, id="pid", wave="year"), wave=2001, strata="area")
    result.save(tmp_path, ["csv"])
    code = 'source("weights.R"); cat(weights$id[1], survey::SE(survey::svymean(~stratum, design)) > 0)'
    assert r_program("Rscript", "-e", code, cwd=tmp_path) == "001000 TRUE"


def test_a_table_that_is_too_wide_for_the_page_is_split_in_word():
    header = ["Wave", *(f"rate{number}" for number in range(26))]
    word = docx.Document(io.BytesIO(Document("", "", [Table("Rates", header, [["2001", *["100.0%"] * 26]])]).word()))
    titles = [[cell.text for cell in table.rows[0].cells] for table in word.tables]
    assert [title for own in titles for title in own[1:]] == header[1:]
    assert {own[0] for own in titles} == {"Wave"}
    assert min(column.width.cm for table in word.tables for column in table.columns) > 1.2
