import os
import sys
from urllib.parse import urlparse

import numpy as np
import pyreadstat
import pytest
from playwright.sync_api import sync_playwright

from pybridge.options import toml_text
from pybridge.shipped import shipped
from tests.browser import CHROMIUM, QUIET, Visitor, explorer
from tests.conftest import simulated_long, simulated_survey

sys.path.insert(0, str(shipped("explorer")))

#: A label that would fetch an image if it were taken for Markdown.
LABEL = "![x](/label.png) <b>Bildung</b> **fett**"
DEGREES = {1: "none", 2: "high school", 3: "college", 4: "bachelor", 5: "9th grade"}


@pytest.fixture(scope="package")
def browser():
    if not CHROMIUM:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture(scope="package")
def server(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    with explorer(folder) as started:
        yield started
    assert not [path for path in folder.rglob("*") if path.is_file()], "an upload was left on disk"


@pytest.fixture(scope="package")
def returning_visitor(browser, server):
    """One browser window for all tests, since loading Streamlit's scripts takes longer than most of them."""
    return Visitor(browser, server)


@pytest.fixture
def visitor(returning_visitor, request):
    """Earlier tests' studies stay open, as a user's would, unless the test asks for `nothing_open`."""
    guest = returning_visitor
    if "nothing_open" in request.fixturenames:
        guest.start_afresh()
    yield guest
    guest.lacks("pybridge failed here")
    hosts = {urlparse(address).hostname for address in guest.addresses if not address.startswith(("data:", "blob:"))}
    assert hosts == {"127.0.0.1"}
    assert not [address for address in guest.addresses if "label.png" in address]


@pytest.fixture
def nothing_open():
    """Asks `visitor` to start as a new one."""


@pytest.fixture
def survey_frame():
    frame = simulated_survey(rows=900, controls=6).drop(columns="educ")
    random = np.random.default_rng(1)
    degree = random.choice([*DEGREES, 9], len(frame))
    return frame.assign(degree=degree, hours=random.choice([*range(20, 60), 90, 92, 95], len(frame)))


@pytest.fixture
def survey_file(tmp_path, survey_frame):
    path = tmp_path / "survey.sav"
    pyreadstat.write_sav(survey_frame, path, column_labels={"degree": LABEL}, variable_value_labels={"degree": DEGREES})
    return path


@pytest.fixture
def long_file(tmp_path):
    frame = simulated_long(people=400, waves=5)
    frame = frame.assign(design=1 + frame["pid"] % 3, region=1 + frame["pid"] % 4)
    path = tmp_path / "long.dta"
    pyreadstat.write_dta(frame, path, variable_value_labels={"sex": {1: "male", 2: "female"}})
    return path


@pytest.fixture
def recipe(long_file):
    demographics = {"age": {"column": "age"}, "sex": {"column": "sex", "codes": {"male": [1], "female": [2]}}}
    return {"name": "home", "path": str(long_file), "id": "pid", "wave": "year", "demographics": demographics}


@pytest.fixture
def saved(tmp_path):
    """Writes a study or a recipe, and gives its path."""

    def save(values, name="study.toml"):
        (tmp_path / name).write_text(toml_text(values))
        return tmp_path / name

    return save
