"""One way to cut a variable into groups, whose names point to nobody."""

import re

import numpy as np
import pandas as pd
import pytest

import pybridge
from pybridge.archive import as_dataset
from pybridge.features.groups import bands_of, bands_of_measure, groups_of_column
from tests.conftest import panel_of, simulated_long


@pytest.mark.parametrize(("scale", "decimals", "people"), [(1800, 2, 600), (1800, 0, 600), (2, 2, 80), (1800, 2, 5)])
def test_no_band_ends_at_a_value_that_few_people_hold(scale, decimals, people):
    for seed in range(20):
        values = np.round(scale * np.random.default_rng(seed).lognormal(0, 0.5, people), decimals)
        bands = bands_of(values, {})
        holders = [np.sum(values == float(number)) for number in re.findall(r"[\d.]+", " ".join(bands.labels))]
        assert not any(0 < count < 5 for count in holders)
        assert set(bands.cuts) <= set(bands_of(values, {}, halved=True).cuts)
        if people == 600:
            np.testing.assert_allclose(np.bincount(bands.groups(values).positions) / people, 0.25, atol=0.13)


def test_labelled_numbers_are_named_by_their_labels():
    values = np.repeat([1.0, 2, 3], 10)
    assert bands_of(values, {1: "low", 2: "middle", 3: "high"}).labels == ["low", "middle", "high"]


def test_midpoints_of_bands_are_cut_at_the_bands_and_named_by_their_ends():
    labels = {low + 2.0: f"{low} bis {low + 4} Jahre" for low in range(25, 65, 5)}
    bands = bands_of(np.repeat(list(labels), 10), labels)
    assert bands.labels == ["up to 34", "35 to 44", "45 to 54", "55 or more"]
    assert bands.groups(np.array([42, 47, 52, 57, np.nan])).positions.tolist() == [1, 2, 2, 3, -1]


def test_a_category_that_few_people_hold_is_not_named():
    jobs = pd.DataFrame({"job": ["Bishop", "Judge", "Judge", *["Clerk", "Nurse"] * 20]})
    groups = groups_of_column(as_dataset(jobs).column("job"))
    assert groups.labels == ["Clerk", "Nurse", "rare answers"]
    assert np.bincount(groups.positions).tolist() == [20, 20, 3]


@pytest.fixture(scope="module")
def with_a_bishop():
    frame = simulated_long(people=900)
    bishop = frame.groupby("pid")["responded"].sum().idxmax()
    return panel_of(
        frame.assign(job=np.where(frame["pid"] == bishop, "Bishop", np.where(frame["sex"] == 1, "Clerk", "Nurse")))
    )


@pytest.mark.parametrize(
    "analysis",
    [
        lambda panel: pybridge.estimate_effects(panel, "dropout", "job"),
        lambda panel: pybridge.estimate_effects(panel, "dropout", "age", keep="job", by="job"),
        lambda panel: pybridge.release(panel, ["job"], replicates=20),
        lambda panel: pybridge.response_rates(panel, by="job"),
        lambda panel: pybridge.backtest(panel, learners="recommended", subgroups="job"),
        lambda panel: pybridge.forecast(panel, by="job"),
    ],
)
def test_no_analysis_names_a_category_that_one_person_holds(with_a_bishop, analysis):
    assert not [name for name, content in analysis(with_a_bishop).files(["csv"]).items() if b"Bishop" in content]


def test_one_age_is_cut_alike_in_every_analysis(with_a_bishop):
    panel = with_a_bishop
    bands = set(bands_of_measure(panel.measure("age")).labels)
    assert len(bands) == 4
    assert set(pybridge.estimate_effects(panel, "dropout", "sex", by="age").by_group["subgroup"]) == bands
    assert bands <= set(pybridge.response_rates(panel, by="age").table["group"])
    assert bands <= set(pybridge.backtest(panel, learners="recommended", subgroups="age").subgroups["subgroup"])
