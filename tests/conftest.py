import os

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

import pybridge
from pybridge.shipped import shipped
from tests.r.programs import lacking, r_program

HOSTILE = '=HYPERLINK("x") <script>alert(1)</script> 50% \\input{a} [b](c)'

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["PYBRIDGE_CACHE"] = str(tmp_path_factory.mktemp("cache"))


def simulated_survey(seed=0, rows=1500, controls=40):
    random = np.random.default_rng(seed)
    x = random.standard_normal((rows, controls))
    x[:, controls // 2 :] = x[:, controls // 2 :] > 0.4
    frame = pd.DataFrame(x).add_prefix("x")
    age = np.round(45 + 8 * x[:, 0] + 10 * random.standard_normal(rows))
    online = (x[:, 1] + random.standard_normal(rows) > 0) * 1.0
    level = np.digitize(x[:, 2] + 1.5 * random.standard_normal(rows), [-0.7, 0.7])
    index = -0.8 - 0.02 * (age - 45) + 0.5 * online - 0.3 * level + 0.5 * x[:, 0] + 0.4 * x[:, 1] - 0.6 * x[:, -1]
    return frame.assign(
        dropout=(random.random(rows) < 1 / (1 + np.exp(-index))) * 1.0,
        age=age,
        online=online,
        educ=pd.Categorical.from_codes(level, ["low", "medium", "high"]),
    )


def simulated_long(seed=0, people=500, waves=6, first=2001):
    """A full grid with a `responded` column, households of two, and covariates that are empty in missed waves."""
    random = np.random.default_rng(seed)
    age, reluctance = random.integers(18, 80, people), random.standard_normal(people)
    missed = reluctance[:, None] - (age[:, None] - 45) / 30 + random.logistic(size=(people, waves)) > 1.5
    missed[:, 0] = False
    person, wave = np.indices(missed.shape).reshape(2, -1)
    frame = pd.DataFrame(
        {"pid": 1000 + person, "year": first + wave, "responded": 1.0 - missed.ravel(), "hid": person // 2}
    )
    answers = {
        "age": age[person] + wave,
        "sex": 1 + person % 2,
        "minutes": np.round(20 + 4 * reluctance[person] + 3 * random.standard_normal(len(person)), 1),
        "device": random.choice(["phone", "tablet", "desktop"], len(person)),
    }
    return frame.join(pd.DataFrame(answers).where(frame["responded"] == 1, axis=0))


RECIPE = {
    "id": "pid",
    "wave": "year",
    "household": "hid",
    "covariates": ["minutes", "device"],
    "items": ["minutes", "device"],
    "demographics": {
        "age": {"column": "age"},
        "sex": {"column": "sex", "codes": {"male": 1, "female": 2}},
        "income": {"column": "minutes"},
    },
}


def panel_of(frame, name="target", **options):
    return pybridge.load_panel(frame, name=name, **RECIPE | options)


@pytest.fixture(scope="session")
def live_r():
    """CI sets PYBRIDGE_REQUIRE_R, so that these tests cannot be skipped there."""
    if reason := lacking("glmnet", "sandwich", "survey", "haven", "reticulate"):
        (pytest.fail if os.environ.get("PYBRIDGE_REQUIRE_R") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def r_library(live_r, tmp_path_factory):
    """A library that holds the R package."""
    library = tmp_path_factory.mktemp("library")
    r_program("R", "CMD", "INSTALL", "-l", library, shipped("r_reference") / "pybridge")
    return library


@pytest.fixture
def live_hdm():
    if reason := lacking("hdm", "sandwich"):
        pytest.skip(reason)


@pytest.fixture
def survey():
    return simulated_survey()


@pytest.fixture
def long():
    return simulated_long()
