"""An evaluation follows the way in which the lots were drawn."""

import numpy as np
import pandas as pd
import pytest

import pybridge
from pybridge import InputError
from tests.fieldwork.simulated import frame_of, load

PEOPLE = 2400
IDS = np.arange(PEOPLE) + 1
POINT = np.arange(PEOPLE) // 40


def panel_with(answered, options=None, **columns):
    """Three waves, with these answers at the last."""
    grid = np.column_stack([np.ones(PEOPLE, bool), np.random.default_rng(9).random(PEOPLE) < 0.6, answered])
    return load(frame_of(grid, **columns), **options or {})


def lots(treated, **columns):
    return pd.DataFrame({"id": IDS, "arm": np.where(treated, "letter", "control"), "wave": 3, **columns})


@pytest.fixture(scope="module")
def by_point():
    """Whole sampling points get a letter that does nothing. Gives the arm, the answers and the right error."""
    random = np.random.default_rng(1)
    answered = random.random(PEOPLE) < random.uniform(0.3, 0.85, 60)[POINT]
    means = answered.reshape(30, 2, 40).mean(axis=2)
    return POINT % 2 == 1, answered, 100 * np.sqrt(means.var(axis=0, ddof=1).sum() / 30)


@pytest.fixture(scope="module")
def by_block():
    """The letter does nothing, but is likelier in the blocks that respond better."""
    random = np.random.default_rng(2)
    block = random.integers(3, size=PEOPLE)
    treated = random.random(PEOPLE) < np.array([0.2, 0.5, 0.9])[block]
    return block, treated, random.random(PEOPLE) < np.array([0.3, 0.5, 0.7])[block]


@pytest.mark.parametrize("where", ["recipe", "panel", "assignment"])
def test_arms_drawn_by_cluster_get_the_clusters_error(by_point, where):
    treated, answered, error = by_point
    panel = panel_with(
        answered, {"cluster": "point"} if where == "recipe" else {}, point=POINT * (where != "assignment")
    )
    result = pybridge.evaluate(panel, lots(treated, **({"point": POINT} if where == "assignment" else {})))
    assert result.table["std_error"][0] == pytest.approx(error, rel=0.05)
    assert ("point" in result.decisions["column"].tolist()) == (where != "recipe")
    again = pybridge.evaluate(panel_with(answered), result.participants)
    assert again.table["std_error"][0] == pytest.approx(error, rel=0.05)


def test_units_that_are_numbered_anew_in_each_stratum_are_told_apart(by_point):
    treated, answered, _ = by_point
    panel = panel_with(answered, {"cluster": "unit", "strata": "layer"}, unit=POINT % 2, layer=POINT // 2)
    differences = np.diff(answered.reshape(30, 2, 40).mean(axis=2))
    error = pybridge.evaluate(panel, lots(treated)).table["std_error"][0]
    assert error == pytest.approx(100 * differences.std(ddof=1) / np.sqrt(30), rel=0.05)


def test_unequal_chances_within_the_panels_strata_or_a_block_are_allowed_for(by_block):
    block, treated, answered = by_block
    right = pybridge.evaluate(panel_with(answered), lots(treated, stratum=block)).table.iloc[0]
    assert right["conf_low"] < 0 < right["conf_high"]
    for result in (
        pybridge.evaluate(panel_with(answered, {"strata": "region"}, region=block), lots(treated)),
        pybridge.evaluate(panel_with(answered), lots(treated, Block=block)),
        pybridge.evaluate(panel_with(answered), lots(treated, site=block), blocks="site"),
        pybridge.evaluate(panel_with(answered, education=block), lots(treated)),
    ):
        assert result.table["effect"][0] == pytest.approx(right["effect"], abs=0.5)


def test_a_column_that_goes_with_the_arm_and_changes_the_answer_is_asked_about(by_block):
    block, treated, answered = by_block
    with pytest.raises(InputError, match=r"blocks='site'.*exclude='site': the effect is \+1\d\.\d points"):
        pybridge.evaluate(panel_with(answered), lots(treated, site=block))
    assert pybridge.evaluate(panel_with(answered), lots(treated, site=block), exclude="site").table["effect"][0] > 10


def test_columns_that_record_the_arm_or_the_response_change_nothing():
    random = np.random.default_rng(3)
    treated = random.random(PEOPLE) < 0.5
    answered = random.random(PEOPLE) < 0.5 + 0.2 * treated
    later = {
        "completed": answered * 1,
        "amount": treated * 5,
        "sent_on": np.where(treated, random.integers(1, 9, PEOPLE), np.nan),
        "version": treated * random.integers(1, 4, PEOPLE),
        "noise": random.random(PEOPLE),
    }
    panel = panel_with(answered, ever_again=answered * 1)
    plain = pybridge.evaluate(panel_with(answered), lots(treated)).table.iloc[0]
    row = pybridge.evaluate(panel, lots(treated, **later)).table.iloc[0]
    assert [row["effect"], row["std_error"]] == pytest.approx([plain["effect"], plain["std_error"]], rel=0.02)


def test_the_counts_are_raw_and_the_balance_is_within_blocks(by_block):
    block, treated, answered = by_block
    result = pybridge.evaluate(panel_with(answered, education=block), lots(treated, stratum=block))
    assert result.table["response"][0] == pytest.approx(100 * answered[treated].mean())
    assert f"Of {treated.sum():,} in the arm, {answered[treated].sum():,} answered" in result.findings[0]
    assert set(result.balance["variable"]) >= {"sex", "predicted risk"}
    assert result.balance["std_difference"].abs().max() < 0.15
    assert not result.warnings


def test_arms_that_were_not_drawn_by_lot_are_doubted(by_block):
    result = pybridge.evaluate(panel_with(by_block[2]), lots(np.arange(PEOPLE) % 2 == 1))  # all the men
    assert "more than lots would explain" in result.warnings[0]


def test_a_wave_that_all_answered_is_refused_and_the_finding_names_wave_and_column(by_block):
    panel = panel_with(by_block[2], prepaid=np.where(by_block[1], "Yes", "No"))
    with pytest.raises(InputError, match="wave='2'"):
        pybridge.evaluate(panel, arm="prepaid", wave=1)
    assert (
        pybridge.evaluate(panel, arm="prepaid", wave=2).findings[0].startswith("“prepaid” changed response at wave 2")
    )


def test_an_arm_without_a_cost_costs_1(by_block):
    panel = panel_with(by_block[2])
    table = pd.DataFrame({"id": IDS, "arm": np.array(["control", "call", "voucher"])[IDS % 3], "wave": 3})
    costs = pybridge.evaluate(panel, table, costs={"voucher": 5}).table.set_index("arm")["cost"]
    assert costs.to_dict() == {"call": 1, "voucher": 5}
    for arms in ({"call": None, "letter": 1}, ["call", "letter"]):
        assert pybridge.score(panel, budget=100, arms=arms).contacts["action"].value_counts().tolist() == [50, 50]


def test_households_that_the_recipe_does_not_name_are_found_by_their_id():
    random = np.random.default_rng(4)
    household = np.arange(PEOPLE) // 3
    treated, answered = ((random.random(PEOPLE // 3) < 0.6)[household] for _ in range(2))
    named, found = (
        pybridge.evaluate(panel_with(answered, options, hh_id=household + 10_000), lots(treated)).table["std_error"][0]
        for options in ({"household": "hh_id"}, {})
    )
    assert found == pytest.approx(named, rel=0.02)
    assert named > 3


def test_an_id_of_two_columns_is_read_from_the_assignment(by_block):
    _, treated, answered = by_block
    parts = {"house": IDS // 2, "line": IDS % 2}
    frame = frame_of(np.column_stack([IDS > 0, answered]), **parts).drop(columns="pid")
    panel = pybridge.load_panel(frame, id="house+line", wave="wave", responded="responded")
    table = pybridge.evaluate(panel, pd.DataFrame(parts | {"arm": treated * 1})).table
    assert table["answered"][0] == answered[treated].sum()


def test_the_effects_are_given_for_each_group():
    random = np.random.default_rng(5)
    treated, is_man = random.random(PEOPLE) < 0.5, IDS % 2 == 0
    answered = random.random(PEOPLE) < 0.5 + 0.3 * treated * is_man
    result = pybridge.evaluate(panel_with(answered), lots(treated), by="sex")
    assert result.groups.set_index("group")["effect"].to_dict() == pytest.approx({"female": 0, "male": 30}, abs=6)
    assert "male" in result.charts()["effect_by_group"]().to_json()
