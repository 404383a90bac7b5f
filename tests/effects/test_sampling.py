"""The sample design: clusters that nobody named, and the jackknife correction."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import pybridge


@pytest.fixture
def long():
    random = np.random.default_rng(0)
    person, wave = np.indices((300, 4)).reshape(2, -1)
    y = 2 * random.standard_normal(300)[person] + random.logistic(size=1200) > 1
    return pd.DataFrame({"pid": person + 1, "wave": wave + 1, "y": y, "d": person // 2 % 2, "x": random.random(1200)})


def error(data, **options):
    return pybridge.estimate_effects(data, "y", "d", **options).table["std_error"][0]


@pytest.mark.parametrize("names", [{}, {"pid": "who"}, {"wave": "when"}])
def test_repeated_persons_are_clustered_unasked(long, names):
    fit = pybridge.estimate_effects(long.rename(columns=names), "y", "d")
    assert fit.table["std_error"][0] == pytest.approx(error(long, cluster="pid"))
    assert fit.table["std_error"][0] > 1.3 * error(long, independent_rows=True)
    assert any(f"clustered by {names.get('pid', 'pid')} (300 clusters)" in note for note in fit.notes)


def test_people_in_households_are_clustered_by_household(long):
    design = pybridge.estimate_effects(long.assign(hid=(long["pid"] + 1) // 2), "y", "d").design
    assert (design.sampled_by, design.people) == ({"cluster": "hid"}, 300)


def test_a_cross_section_is_not_clustered(long):
    random = np.random.default_rng(1)
    data = long.assign(pid=np.arange(1200), income=random.integers(0, 300, 1200), interviewer_id=np.arange(1200) % 40)
    assert not pybridge.estimate_effects(data, "y", "d").design.sampled_by


def test_with_selection_the_clustered_error_is_the_jackknifes():
    random = np.random.default_rng(2)
    team = np.arange(1600) // 20
    x = pd.DataFrame(random.standard_normal((80, 13))[team] + 0.3 * random.standard_normal((1600, 13))).add_prefix("x")
    data = x.assign(y=random.standard_normal(80)[team] + random.standard_normal(1600), team=team)
    data["idle"] = random.integers(0, 2, 1600)
    options = {"model": "linear", "cluster": "team", "keep": "x*", "weak_confounders": False, "shapes": "linear"}
    fit = pybridge.estimate_effects(data, "y", "x0", **options)
    columns = sm.add_constant(data[["x0", *fit.selected["control"].unique()]])
    slopes = [np.linalg.lstsq(columns[team != out], data["y"][team != out])[0][1] for out in range(80)]
    jackknife = np.sqrt(79 * np.var(slopes))
    sandwich = pybridge.estimate_effects(data.drop(columns="idle"), "y", "x0", **options).table["std_error"][0]
    assert sandwich < 0.88 * jackknife
    assert fit.table["std_error"][0] == pytest.approx(jackknife, rel=0.05)
