"""The hazard model against survey::svyglm, and the curves against survival::survfit."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pybridge
from tests.r.programs import lacking, r_program

CONTROLS = ["x0", "x1", "x2", "z0", "z1"]
#: What reference.R gave for these data, with survey 4.5 and survival 3.8.
MODEL = [[0.526159481996, 0.124238118361], [-0.121358217809, 0.139481920847], [-0.224002233562, 0.146426189106]]
LAST_POINTS = [[0.397290465174, 0.033392459232], [0.464322668071, 0.031554269162], [0.461728717161, 0.032811308992]]


@pytest.fixture(scope="module")
def ours(surveyed):
    frame, keys = surveyed
    panel = pybridge.load_panel(frame, **keys)

    def curves(**design):
        table = pybridge.estimate_effects(panel, "dropout", "mode", controls=[], strata="none", **design).retention
        return table[(table["adjustment"] == "plain") & (table["time"] > 0)]

    model = pybridge.estimate_effects(panel, "dropout", ["treated", "mode"], controls=CONTROLS, keep=CONTROLS).table
    return model, curves(), curves(weights="none", cluster="none")


def test_the_numbers_are_those_recorded_from_r(ours):
    model, weighted, _ = ours
    np.testing.assert_allclose(model[["estimate", "std_error"]], MODEL, atol=1e-8, rtol=0)
    last = weighted.loc[weighted["time"] == 5, ["retention", "std_error"]]
    np.testing.assert_allclose(last, LAST_POINTS, atol=1e-8, rtol=0)


def test_r_agrees_on_rows_that_it_stacks_itself(tmp_path, surveyed, ours):
    if reason := lacking("survey", "survival"):
        pytest.skip(reason)
    surveyed[0].to_csv(tmp_path / "long.csv", index=False)
    r_program("Rscript", Path(__file__).with_name("reference.R"), tmp_path)
    theirs, curves = (pd.read_csv(tmp_path / name) for name in ("model.csv", "curves.csv"))
    model, weighted, plain = ours
    pairs = [
        (model[["estimate", "std_error"]], theirs[["estimate", "std_error"]]),
        (weighted[["retention", "std_error"]], curves[["retention", "std_error"]]),
        (plain[["at_risk", "retention", "std_error"]], curves[["n.risk", "plain", "plain_error"]]),
        (plain[["conf_low", "conf_high"]], curves[["low", "high"]]),
    ]
    for found, expected in pairs:
        np.testing.assert_allclose(found, expected, atol=1e-8, rtol=0)
