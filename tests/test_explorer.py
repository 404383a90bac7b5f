"""Each page's job in a real browser, on an uploaded file."""

import io
import os
import shutil
import zipfile
from pathlib import Path
from urllib.parse import urlparse

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from playwright.sync_api import expect, sync_playwright

import pybridge
from tests.browser import CHROMIUM, QUIET, Visitor, explorer
from tests.test_hdm import lacking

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
    visitor.click("Event, references and merged categories")
    visitor.pick("Merge categories of educ", "low")
    visitor.pick("Merge categories of educ", "medium")
    visitor.pick("Reference of educ", "high")
    visitor.go("Data")
    visitor.go("Effects")
    visitor.click("Odds ratio")
    assert b"Odds ratio" in visitor.download("SVG")
    visitor.click("Findings")
    visitor.sees(f"Reference categories: {LABEL}: high")
    visitor.click("Table")
    options = {
        "interactions": "educ:online",
        "variables": {"educ": {"categories": {"basic": [0, 1]}}},
        "references": {"educ": "high"},
    }
    expected = pybridge.estimate_effects(survey_file, "dropout", ["educ", "online"], **options).table["estimate"]
    np.testing.assert_allclose(visitor.table("effects.csv")["estimate"], expected, rtol=1e-9)
    assert b"&lt;b&gt;Bildung" in visitor.download("Report (HTML)")
    (tmp_path / "study.toml").write_bytes(visitor.download("Save the study"))
    np.testing.assert_allclose(
        pybridge.run_study(tmp_path / "study.toml")["effects"].table["estimate"], expected, rtol=1e-9
    )

    visitor.go("Check against R")
    visitor.click("Run hdm")
    visitor.sees("PASSED" if not lacking("hdm", "sandwich") else "is not installed")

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
    expect(other.page.get_by_role("button", name="effects.csv")).to_have_count(0)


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
    visitor.sees("1 people to contact")
    np.testing.assert_allclose(visitor.table("risk.csv")["risk"], pybridge.score(panel).table["risk"], rtol=1e-9)
    visitor.click("Representativeness")
    np.testing.assert_allclose(
        visitor.table("r_indicator.csv")["r_indicator"],
        pybridge.representativeness(panel).table["r_indicator"],
        rtol=1e-9,
    )
    visitor.click("Weights")
    visitor.click("Export and code")
    with zipfile.ZipFile(io.BytesIO(visitor.download("All tables and charts"))) as files:
        np.testing.assert_allclose(
            pd.read_stata(files.open("weights.dta"))["weight"], pybridge.weights(panel).table["weight"], rtol=1e-9
        )

    visitor.page.get_by_role("spinbutton", name="Replicate weights").fill("2000")
    visitor.page.keyboard.press("Enter")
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
            guest.click("Open")
            guest.sees(answer)
