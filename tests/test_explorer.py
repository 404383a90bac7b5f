"""Each page's job in a real browser, on an uploaded file."""

import io
import os
import shutil
import threading
import zipfile
from concurrent.futures import CancelledError
from pathlib import Path
from urllib.parse import urlparse

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from playwright.sync_api import expect, sync_playwright

import pybridge
from pybridge.shipped import shipped
from tests.browser import CHROMIUM, QUIET, Visitor, explorer
from tests.r.programs import lacking

LABEL = "![x](/label.png) <b>Bildung</b> **fett**"


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    with explorer(folder) as port:
        yield port
    assert not [path for path in folder.rglob("*") if path.is_file()], "an upload was left on disk"


@pytest.fixture
def visitor(browser, server):
    guest = Visitor(browser, server)
    yield guest
    expect(guest.page.get_by_text("pybridge failed here")).to_have_count(0)
    assert {
        urlparse(address).hostname for address in guest.addresses if not address.startswith(("data:", "blob:"))
    } == {"127.0.0.1"}
    assert not [address for address in guest.addresses if "label.png" in address]
    guest.page.context.close()


@pytest.fixture
def survey_file(tmp_path, survey):
    frame = survey.assign(educ=survey["educ"].cat.codes)
    pyreadstat.write_sav(
        frame,
        tmp_path / "survey.sav",
        column_labels={"educ": LABEL},
        variable_value_labels={"educ": {0: "low", 1: "medium", 2: "high"}},
    )
    return tmp_path / "survey.sav"


def test_it_listens_on_loopback_only(server):
    listening = [
        line.split()[1]
        for name in ("tcp", "tcp6")
        if (table := Path("/proc/net", name)).exists()
        for line in table.read_text().splitlines()
        if line.split()[3] == "0A"
    ]
    if not listening:
        pytest.skip("this system does not list its sockets in /proc")
    assert [address for address in listening if address.endswith(f":{server:04X}")] == [f"0100007F:{server:04X}"]


def test_the_start_page_shows_a_result_and_leads_to_three_examples(visitor):
    for question, result in (
        ("effects", "Survey mode"),
        ("prediction", "AUROC by wave (simulated data)"),
        ("fieldwork", "100 people to contact"),
    ):
        visitor.go("Start")
        visitor.sees("(simulated data)")
        visitor.click(f"See a simulated example of {question}")
        visitor.sees(result)


def test_effects_from_an_upload(visitor, browser, server, survey_file, tmp_path):
    visitor.upload(survey_file)
    visitor.type("Search names", "MEDIUM")
    assert visitor.table("codebook.csv")["name"].tolist() == ["educ"]
    visitor.pick("Look at a column", "educ")
    visitor.sees(LABEL)
    visitor.go("Effects")
    visitor.pick("Treatments", "educ")
    visitor.pick("Treatments", "online")
    visitor.pick("Interactions", "educ × online")
    visitor.click("References and merged categories")
    visitor.pick("Merge categories of educ", "low")
    visitor.pick("Merge categories of educ", "medium")
    visitor.pick("Reference of educ", "high")
    visitor.click("Groups in plots and tables")
    visitor.pick("Headings", "Survey design", new=True)
    visitor.pick("Under Survey design", "online")
    visitor.click("Rows and sample design")
    visitor.pick("Use only some rows", "age")
    visitor.pick("Codes of age", "30..70", new=True)
    visitor.go("Data")
    visitor.go("Effects")
    visitor.click("Odds ratio")
    plot = visitor.download("SVG")
    assert b"Odds ratio" in plot and b"Survey design" in plot
    visitor.click("Findings")
    visitor.sees(f"Reference categories: {LABEL}: high")
    visitor.click("Table")
    options = {
        "interactions": "educ:online",
        "variables": {"educ": {"categories": {"basic": [0, 1]}}},
        "references": {"educ": "high"},
        "where": {"age": "30..70"},
    }
    expected = pybridge.estimate_effects(survey_file, "dropout", ["educ", "online"], **options).table["estimate"]
    np.testing.assert_allclose(visitor.table("effects.csv")["estimate"], expected, rtol=1e-9)
    assert b"&lt;b&gt;Bildung" in visitor.download("Report (HTML)")
    (tmp_path / "study.toml").write_bytes(visitor.download("Save the study"))
    rerun = pybridge.run_study(tmp_path / "study.toml")["effects"]
    np.testing.assert_allclose(rerun.table["estimate"], expected, rtol=1e-9)
    assert rerun.study.effects.scale == "odds-ratio"

    visitor.go("Check against R")
    visitor.click("Run hdm")
    visitor.sees("PASSED" if not lacking("hdm", "sandwich") else "is not installed")
    visitor.go("Effects")
    visitor.pick("Treatments", "x39")
    assert b"x39" in visitor.download("Save the study")
    assert b"PASSED" not in visitor.download("Report (HTML)")

    other = Visitor(browser, server)
    other.go("Effects")
    other.sees("Open a file first.")
    other.go("Data")
    other.upload(survey_file)
    other.click("Load a study")
    other.upload(tmp_path / "study.toml", "stSidebar")
    other.click("Table")
    np.testing.assert_allclose(other.table("effects.csv")["estimate"], expected, rtol=1e-9)
    other.pick("Outcome", "age")
    other.sees("The outcome age is not binary")
    expect(other.page.get_by_text("--event")).to_have_count(0)
    expect(other.page.get_by_role("button", name="Report (HTML)")).to_have_count(0)
    expect(other.page.get_by_role("button", name="effects.csv")).to_have_count(0)


def test_a_study_is_run_as_written_and_follows_its_file(visitor, tmp_path, survey):
    frame = survey.assign(educ=survey["educ"].cat.codes.where(survey["x5"] < 1, -9))
    labels = {"educ": {-9: "refused", 0: "low", 1: "medium", 2: "high"}}
    pyreadstat.write_sav(frame, tmp_path / "survey.sav", variable_value_labels=labels)
    study = tmp_path / "study.toml"
    study.write_text(
        'data = "survey.sav"\n[effects]\noutcome = "DROPOUT"\ntreatments = ["EDUC"]\n'
        "variables.educ.categories = { other = [-9, 0] }\n"
    )

    def agrees():
        expected = pybridge.run_study(study)["effects"].table
        pd.testing.assert_frame_equal(visitor.table("effects.csv")[["estimate", "n"]], expected[["estimate", "n"]])

    visitor.type("Path of a file", str(study))
    visitor.click("References and merged categories")
    visitor.click("Table")
    agrees()
    pyreadstat.write_sav(frame.head(1000), tmp_path / "survey.sav", variable_value_labels=labels)
    visitor.click("Forest plot")
    visitor.sees("n = 1,000")
    visitor.click("Table")
    agrees()

    study.write_text(study.read_text().replace('["EDUC"]', '["educ", "income"]'))
    visitor.click("Load a study")
    visitor.upload(study, "stSidebar")
    visitor.sees("has no column 'income'")


def test_cancelling_stops_an_effects_fit(monkeypatch, survey):
    monkeypatch.syspath_prepend(shipped("explorer"))
    from views.jobs import Job

    cancelled = threading.Event()
    job = Job(None, lambda _: cancelled.wait() and pybridge.estimate_effects(survey, "dropout", "online"))
    job.cancel()
    cancelled.set()
    assert isinstance(job.outcome.exception(), CancelledError)


def test_a_panel_from_an_upload(visitor, tmp_path, long):
    pyreadstat.write_dta(long, tmp_path / "long.dta")
    visitor.upload(tmp_path / "long.dta")
    visitor.click("Make it a panel")
    visitor.pick("Further predictors", "minutes")
    panel = pybridge.load_panel(
        tmp_path / "long.dta", id="pid", wave="year", covariates="minutes", demographics={"age": {"column": "age"}}
    )
    assert visitor.table("waves.csv")["responded"].tolist() == panel.table["responded"].tolist()
    visitor.click("Use this panel")
    visitor.click("Run the backtest")
    visitor.sees("AUROC by wave")
    np.testing.assert_allclose(
        visitor.table("metrics.csv")["auroc"], pybridge.backtest(panel).table["auroc"], rtol=1e-9
    )
    visitor.click("Measure importance")
    expect(visitor.page.get_by_text("AUROC by wave")).to_have_count(0)
    visitor.click("Run the backtest")
    visitor.sees("AUROC by wave")
    visitor.click("Importance")
    visitor.sees("Importance by block")

    visitor.go("Fieldwork")
    visitor.page.get_by_role("slider", name="Budget").press("ArrowRight")
    visitor.sees("to contact, of whom")
    np.testing.assert_allclose(visitor.table("risk.csv")["risk"], pybridge.score(panel).table["risk"], rtol=1e-9)
    visitor.click("Representativeness")
    np.testing.assert_allclose(
        visitor.table("r_indicator.csv")["r_indicator"],
        pybridge.representativeness(panel).table["r_indicator"],
        rtol=1e-9,
    )
    visitor.click("Weights")
    visitor.click("Rake to known totals")
    visitor.pick("Variables with totals", "age")
    for ages, total in (("..49", "600"), ("50..", "400")):
        visitor.pick("Values or ranges of age", ages, new=True)
        visitor.type("Total for age", total, "spinbutton")
    visitor.click("Export and code")
    raked = pybridge.weights(panel, totals={"age": {"..49": 600, "50..": 400}})
    with zipfile.ZipFile(io.BytesIO(visitor.download("All tables and charts"))) as files:
        np.testing.assert_allclose(pd.read_stata(files.open("weights.dta"))["weight"], raked.table["weight"], rtol=1e-9)

    visitor.type("Replicate weights", "2000", "spinbutton")
    visitor.page.get_by_role("button", name="Make the weights").click()
    visitor.click("Cancel")
    visitor.sees("Make the weights")


def test_an_operators_folder_confines_paths(browser, tmp_path, survey_file):
    (folder := tmp_path / "allowed").mkdir()
    shutil.copy(survey_file, folder / "inside.sav")
    (folder / "recipe.toml").write_text("path = '../survey.sav'\nid = 'x0'\nwave = 'online'\n")
    with explorer(tmp_path, PYBRIDGE_FOLDER=str(folder)) as port:
        guest = Visitor(browser, port)
        for path, answer in (
            (survey_file, "data folder only"),
            ("../survey.sav", "data folder only"),
            ("recipe.toml", "data folder only"),
            ("inside.sav", "1,500 rows"),
        ):
            guest.type("Path of a file", str(path))
            guest.sees(answer)
