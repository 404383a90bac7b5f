"""Every declared analysis has a page that reads well on a small screen, and gives what the library gives."""

import re

import pytest

import pybridge
from pybridge.declarations import ANALYSES
from pybridge.reporting.tables import csv_file
from tests.conftest import simulated_long

_OTHER_INTERFACES = re.compile(r"--[a-z]|\[\[|\[\{|load_panel|`|\b(?:COLUMN|NAME|CODE)\b|\b[a-z_]+=(?:\s|$|['\"\[\d])")
#: The share of its own width at which a chart is drawn.
_CHART_SCALE = "svg => svg.getBoundingClientRect().width / svg.viewBox.baseVal.width"


@pytest.mark.parametrize("name", ANALYSES)
def test_an_example_leads_with_its_finding_and_chart(visitor, name):
    visitor.go("Start")
    visitor.page.locator(f".st-key-example-{name} button").locator("visible=true").click()
    visitor.sees("Export and code")
    visitor.page.wait_for_url(f"**/{name}")
    chart = visitor.main.locator("svg.marks").first
    finding = visitor.main.locator(".st-key-findings")
    table = visitor.main.locator(".pybridge-table").first
    assert finding.bounding_box()["y"] < chart.bounding_box()["y"] < 600
    assert chart.evaluate(_CHART_SCALE) > 0.8
    assert table.evaluate("box => box.scrollWidth <= box.clientWidth")
    assert not _OTHER_INTERFACES.findall(visitor.main.inner_text())
    assert "simulated" in visitor.main.inner_text()


def test_a_page_gives_the_table_that_its_saved_study_gives(visitor, saved, recipe, tmp_path):
    visitor.open(saved(recipe, "home.toml"))
    visitor.go("Forecast")
    visitor.type("Waves ahead", "3")
    visitor.pick("Groups", "sex")
    handed = visitor.download("forecast.csv")
    assert handed == csv_file(pybridge.forecast(pybridge.load_panel(tmp_path / "home.toml"), horizon=3, by="sex").table)
    (tmp_path / "study.toml").write_bytes(visitor.download("Save the study"))
    assert handed == csv_file(pybridge.run_study(tmp_path / "study.toml")["forecast"].table)


def test_slow_work_shows_progress_and_can_be_cancelled(visitor, saved, tmp_path):
    simulated_long(people=5000, waves=8).to_csv(tmp_path / "large.csv", index=False)
    visitor.open(saved({"panel": {"path": "large.csv", "id": "pid", "wave": "year"}, "weights": {"wave": "all"}}))
    visitor.reveal("weights.replicates")
    visitor.field("Replicates").fill("2000")
    visitor.page.keyboard.press("Enter")
    visitor.page.get_by_role("button", name="Cancel").wait_for()
    visitor.lacks("weights.csv")
    visitor.press("Cancel")
    visitor.sees("Start again")
