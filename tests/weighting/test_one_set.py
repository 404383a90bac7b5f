"""A study defines its weights once, and every result hands out exactly those."""

import numpy as np
import pandas as pd
import pytest

import pybridge
from benchmarks.weights_designs import DESIGNS

STUDY = """
[panel]
path = "long.csv"
id = "pid"
wave = "wave"

[weights]
wave = "all"
replicates = 20
by = "sex"
folds = 5
totals.sex = { 0 = 0.3, 1 = 0.7 }

[bias]
variables = ["unemployed"]
replicates = 20
trim = 4

[release]
variables = ["income"]
replicates = 20
"""


@pytest.fixture
def frame(tmp_path):
    frame = DESIGNS["changing"](np.random.default_rng(0), 800).frame
    frame.to_csv(tmp_path / "long.csv", index=False)
    return frame


def test_weights_bias_and_release_share_one_set_which_a_saved_result_makes_again(frame, tmp_path):
    (tmp_path / "study.toml").write_text(STUDY)
    results = pybridge.run_study(tmp_path / "study.toml")
    table = results["weights"].table
    pd.testing.assert_frame_equal(results["bias"].weights.table, table, check_exact=True)
    pd.testing.assert_frame_equal(results["release"].table, table, check_exact=True)
    assert all("checks unemployed and income for bias" in " ".join(each.notes) for each in results.values())

    results["bias"].save(tmp_path / "bias", ["csv"])
    last = pd.read_csv(tmp_path / "bias" / "bias_weights.csv").merge(frame).query("wave == 4")
    assert np.average(last["sex"], weights=last["weight"]) == pytest.approx(0.7)
    share = np.average(last["unemployed"], weights=last["weight"])
    assert results["bias"].latest["weighted"].item() == pytest.approx(share, rel=1e-12)
    again = pybridge.run_study(tmp_path / "bias" / "rerun.toml")["bias"]
    pd.testing.assert_frame_equal(again.weights.table, table, check_exact=True)


def test_tables_that_disagree_are_refused(frame, tmp_path):
    (tmp_path / "study.toml").write_text(STUDY + "trim = 3")
    with pytest.raises(pybridge.InputError, match=r"\[bias\] and \[release\] differ in trim"):
        pybridge.run_study(tmp_path / "study.toml")


def test_a_checked_variable_that_knows_the_future_is_checked_but_is_no_key(frame):
    panel = pybridge.load_panel(
        frame.assign(waves=frame.groupby("pid")["wave"].transform("size")), id="pid", wave="wave"
    )
    result = pybridge.attrition_bias(panel, "waves", replicates=20)
    np.testing.assert_array_equal(result.weights.table["weight"], pybridge.weights(panel, wave="all").table["weight"])
