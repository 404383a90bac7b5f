"""A name raises the question of a role, and the values answer it."""

import numpy as np
import pandas as pd
import pytest

from pybridge.archive import as_dataset
from pybridge.guessing.roles import design_role
from pybridge.guessing.status_words import status_of_label
from pybridge.guessing.yes_no import yes_code

RANDOM = np.random.default_rng(0)
SKEWED = RANDOM.lognormal(0, 0.6, 500)


def column(name, values):
    return as_dataset(pd.DataFrame({name: values})).column(name)


@pytest.mark.parametrize(
    ("name", "values", "role"),
    [
        ("wtssall", SKEWED / SKEWED.mean(), "weight"),
        ("phrf", 2000 * SKEWED, "weight"),
        ("design_weight", RANDOM.choice([50, 100], 500), "weight"),
        ("vstrat", RANDOM.integers(1, 40, 500), "stratum"),
        ("psu", RANDOM.integers(1, 3, 500), "sampling unit"),
        ("wtp", 20 * SKEWED, None),
        ("overweight", RANDOM.integers(0, 2, 500), None),
        ("weight", RANDOM.normal(78, 15, 500), None),
        ("birthweight", RANDOM.normal(3400, 550, 500), None),
        ("weight_change", RANDOM.normal(1, 3, 500), None),
        ("strategy", RANDOM.integers(1, 4, 500), None),
        ("ratio", SKEWED / SKEWED.mean(), None),
    ],
)
def test_design_roles(name, values, role):
    guess = design_role(column(name, values))
    assert (guess and guess.value) == role


@pytest.mark.parametrize(
    ("values", "yes"),
    [
        (["ja", "nein"], "ja"),
        (["No, never", "Yes, once"], "Yes, once"),
        (["insured", "uninsured"], "insured"),
        (["mentioned", "not mentioned"], "mentioned"),
        ([0, 1], 1),
        ([1, 2], None),
        (["north", "south"], None),
    ],
)
def test_the_code_for_yes(values, yes):
    guess = yes_code(column("x", values * 10))
    assert (guess and guess.value) == yes


@pytest.mark.parametrize(
    ("label", "status"),
    [
        ("1.resp (living)", "responded"),
        ("Completed questionnaire but not returned", None),
        ("Completed after a refusal", None),
        ("Partial or break-off with sufficient information", "partial"),
        ("Eligible, not interviewed", "not_responded"),
        ("Refusal: death in the family", None),
        ("Nonresponse, unknown if dead", None),
        ("Not interviewed: deceased", "ineligible"),
        ("No refusal", None),
        ("Rotated out", "out_by_design"),
    ],
)
def test_status_labels(label, status):
    assert status_of_label(label) == status
