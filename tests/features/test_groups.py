"""One way to cut a variable into groups, whose names point to nobody."""

import re

import numpy as np
import pandas as pd
import pytest

from pybridge.archive import as_dataset
from pybridge.features.groups import bands_of, groups_of_column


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
