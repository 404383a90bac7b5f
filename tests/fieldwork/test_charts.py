"""Every chart of the fieldwork analyses is valid, and holds no person."""

import numpy as np
import pytest

import pybridge
from tests.fieldwork.simulated import answers, frame_of, load

ANALYSES = {
    "forecast": (
        lambda panel: pybridge.forecast(panel, by="sex", target=500),
        ["forecast", "forecast_by_group", "past_forecasts"],
    ),
    "score": (lambda panel: pybridge.score(panel, budget=90, arms={"a": 1, "b": 2}), ["gains", "risks", "power"]),
    "monitor": (lambda panel: pybridge.monitor(panel, day=2), ["returns", "groups_so_far"]),
    "evaluate": (
        lambda panel: pybridge.evaluate(panel, arm="arm", wave=4),
        ["evaluation", "arm_balance", "effect_later"],
    ),
}


@pytest.fixture(scope="module")
def panel():
    answered = answers(600, 6)
    late = np.where(answered, np.random.default_rng(0).poisson(2, answered.shape), np.nan)
    frame = frame_of(answered, late=late, arm=np.arange(600) // 2 % 2)
    return load(frame.assign(pid=frame["pid"] + 73_210_000), days_late="late")


@pytest.mark.parametrize("name", ANALYSES)
def test_charts_are_valid_and_hold_only_totals(panel, name):
    analyse, expected = ANALYSES[name]
    charts = analyse(panel).charts()
    assert list(charts) == expected
    for chart in charts.values():
        rows = [row for table in chart().to_dict()["datasets"].values() for row in table]
        assert 0 < len(rows) < 200
        assert not any(str(cell).startswith("73210") for row in rows for cell in row.values())
