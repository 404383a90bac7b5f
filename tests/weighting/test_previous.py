"""Published weights stay as they are, and the new waves' replicates line up with theirs."""

import numpy as np
import pandas as pd
import pytest

import pybridge
from benchmarks.weights_designs import DESIGNS
from pybridge import InputError


@pytest.fixture(scope="module")
def frame():
    """A refreshment sample joins at wave 4. The ids are text, and some look like formulas."""
    frame = DESIGNS["refreshment"](np.random.default_rng(0), 1200).frame
    return frame.assign(pid=np.where(frame["pid"] % 7, "0", "-x") + frame["pid"].astype(str), area=frame["pid"] // 6)


def panel_up_to(frame, wave, **recipe):
    return pybridge.load_panel(frame[frame["wave"] <= wave], id="pid", wave="wave", **recipe)


@pytest.mark.parametrize("form", ["result", "table", "folder", "weights.csv", "weights.dta", "weights.sav"])
def test_the_published_rows_stay_in_whatever_form_they_are_given(frame, tmp_path, form):
    published = pybridge.weights(panel_up_to(frame, 3), wave="all", replicates=5)
    published.save(tmp_path, ["csv", "dta", "sav"])
    previous = {"result": published, "table": published.table, "folder": tmp_path}.get(form, tmp_path / form)
    result = pybridge.weights(panel_up_to(frame, 5), wave="all", previous=previous)
    kept = result.table[result.table["wave"] <= 3]
    pd.testing.assert_frame_equal(kept[published.table.columns], published.table, check_exact=True)
    afresh = pybridge.weights(panel_up_to(frame, 5), wave="all").table
    np.testing.assert_array_equal(result.table.query("wave > 3")["weight"], afresh.query("wave > 3")["weight"])
    assert any("3 waves are kept as they were. Only those of waves 4 and 5 are new" in note for note in result.notes)


@pytest.mark.parametrize("recipe", [{}, {"cluster": "area"}])
def test_replicates_line_up_although_people_have_joined_or_been_deleted(frame, recipe):
    frame = frame.assign(area=frame["area"] + 1000 * (frame.groupby("pid")["wave"].transform("min") == 1))
    published = pybridge.weights(panel_up_to(frame, 3, **recipe), wave="all", replicates=20).table
    remaining = frame[frame["pid"] != published["id"].iloc[0]]
    result = pybridge.weights(panel_up_to(remaining, 5, **recipe), wave="all", previous=published, seed=1)
    table = result.table
    assert (table["id"] == published["id"].iloc[0]).any()
    draws = table.filter(like="replicate_").div(table["weight"], axis=0)
    assert ((draws > 0).groupby(table["id"]).nunique() == 1).all(axis=None)
    old, new = (draws[table["wave"] == wave].set_axis(table["id"][table["wave"] == wave]) for wave in (1, 5))
    both = old.index.intersection(new.index)
    assert np.corrcoef(old.loc[both].to_numpy().ravel(), new.loc[both].to_numpy().ravel())[0, 1] > 0.95
    if recipe:
        assert (table.groupby("id")["cluster"].nunique() == 1).all()
        assert table["cluster"].nunique() == frame["area"].nunique()


def test_a_release_rests_on_the_published_weights_and_needs_totals_only_for_new_waves(frame):
    published = pybridge.weights(panel_up_to(frame, 4), wave="all", totals={"sex": {0: 0.3, 1: 0.7}})
    totals = pd.DataFrame({"wave": 5, "variable": "sex", "category": [0, 1], "share": 0.5})
    release = pybridge.release(panel_up_to(frame, 5), "sex", previous=published, totals_file=totals, replicates=20)
    np.testing.assert_allclose(release.bias.table["weighted"], [0.7, 0.7, 0.7, 0.7, 0.5])
    np.testing.assert_array_equal(release.table.query("wave <= 4")["weight"], published.table["weight"])
    assert (release.table.filter(like="replicate_").groupby(release.table["wave"]).sum() > 0).all(axis=None)
    assert release.report.html()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda table: table.drop(columns="wave"), "no column wave"),
        (lambda table: table.assign(wave=table["wave"] + 10), "which the panel lacks"),
        (lambda table: table.assign(id="y" + table["id"]), "not those of the waves' respondents"),
        (lambda table: pd.concat([table, table.head(1)]), "several rows"),
        (lambda table: table.assign(weight=table["weight"].mask(table.index == 3)), "a gap, text or a negative"),
        (lambda table: table.drop(columns="replicate_2"), "have 1 replicate, and new waves need as many"),
    ],
)
def test_weights_that_cannot_be_the_published_ones_are_refused(frame, spoil, message):
    published = pybridge.weights(panel_up_to(frame, 2), wave="all", replicates=2).table
    with pytest.raises(InputError, match=message):
        pybridge.weights(panel_up_to(frame, 3), wave="all", previous=spoil(published), replicates=2)
