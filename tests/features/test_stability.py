"""Names, slips and odd small groups change no decision. `benchmarks.stability` does the same on real files."""

import numpy as np
import pandas as pd
import pytest

from benchmarks import stability
from tests.conftest import simulated_survey
from tests.prediction.panels import long_frame, responses


def table():
    """With a recoding, a near copy, a filtered question and a leak."""
    frame = simulated_survey(rows=3000, controls=12)
    random = np.random.default_rng(1)
    more = {
        "web": 2 - frame["online"],
        "internet": (frame["online"] == 1) ^ (random.random(3000) < 0.04),
        "browser": frame["x3"].where(frame["online"] == 1),
        "later": frame["x4"].where(frame["dropout"] == 0),
    }
    return stability.Study(frame.join(pd.DataFrame(more).astype(float)), "dropout", "online")


def panel():
    """A fixed treatment, with a control that changes and a leak."""
    random = np.random.default_rng(1)
    paid = random.integers(0, 2, (1500, 1))
    mood = random.standard_normal((1500, 5)) + paid * (np.arange(5) > 0)
    responded = responses(people=1500, waves=5, level=-1.5, push=-0.5 * np.roll(mood, 1, axis=1))
    columns = {"paid": paid, "mood": mood, "born": random.integers(1940, 1990, (1500, 1))}
    frame = long_frame(responded, **columns, total=responded.sum(axis=1, keepdims=True))
    return stability.Study(frame, {"id": "pid", "wave": "wave", "responded": "responded"}, "paid")


@pytest.mark.parametrize("study", [table, panel])
@pytest.mark.parametrize("seed", range(2))
def test_renaming_the_controls_changes_no_number(study, seed):
    assert stability.after_renaming(study(), np.random.default_rng(seed)) < 1e-6


@pytest.mark.parametrize("study", [table, panel])
def test_slips_and_an_odd_group_flip_no_decision(study):
    _, flipped, shifts = zip(*stability.after_changes(study(), 3, np.random.default_rng(0)), strict=True)
    assert not set().union(*flipped)
    assert np.median(np.concatenate(shifts)) < 1 / 3
