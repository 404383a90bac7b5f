"""What the person-wave table holds: the right rows, each control at the right time, and the design."""

import numpy as np
import pandas as pd
import pytest

import pybridge
from benchmarks import hazard_designs as designs
from pybridge.errors import InputError
from pybridge.features.known import with_skips
from pybridge.features.timing import last_renewal
from tests.conftest import RECIPE
from tests.hazard.conftest import simulated_file, simulated_panel

NUMBERS = ["estimate", "std_error"]


def fitted(frame, keys, treatments="treated", outcome="dropout", **options):
    return pybridge.estimate_effects(pybridge.load_panel(frame, **keys), outcome, treatments, **options)


@pytest.mark.parametrize("name", ["censoring", "attrition among pauses", "competing refusals", "return"])
def test_with_the_true_controls_kept_it_is_the_plain_logit_on_the_simulations_own_rows(name):
    frame, keys, simulated = simulated_file(name)
    fit = fitted(
        frame,
        keys,
        outcome=simulated.design.outcome,
        controls="x*",
        keep="x*",
        exclude=["waves_away"] * (name == "return"),
    )
    assert fit.table["estimate"][0] == pytest.approx(designs.true_effect(simulated), abs=1e-5)


@pytest.mark.parametrize("name", ["waves_missed", "time_in_panel"])
def test_a_confounder_that_is_named_like_one_of_the_tables_own_columns_stays_a_control(name):
    frame, keys, _ = simulated_file("censoring")
    expected = fitted(frame, keys).table[NUMBERS]
    renamed = fitted(frame.rename(columns={"x0": name}), keys)
    pd.testing.assert_frame_equal(renamed.table[NUMBERS], expected)
    assert f"{name} (in the file)" in set(renamed.moved_by["control"])


def test_a_gap_is_filled_only_where_the_question_was_not_put():
    nan = np.nan
    grid = np.array([[1, nan, 2, nan], [3, nan, nan, nan], [5, nan, nan, nan]])
    answered = np.array([[1, 1, 1, 1], [1, 1, 1, 1], [1, 1, 0, 1]], dtype=bool)
    np.testing.assert_array_equal(with_skips(grid, answered), [[1, 1, 2, 2], [3, 3, nan, nan], [5, 5, 5, 5]])


def test_a_wave_renews_a_variable_if_more_than_slips_change():
    random = np.random.default_rng(0)
    grid = np.repeat(random.integers(0, 2, (2000, 1)), 6, axis=1) * 1.0
    grid[:500, 3:] = 1 - grid[:500, 3:]
    miscoded = np.where(random.random(grid.shape) < 0.005, 1 - grid, grid)
    answered = np.ones(grid.shape, dtype=bool)
    assert last_renewal(miscoded, answered).tolist() == [0, 0, 0, 3, 3, 3]
    assert last_renewal((random.random(grid.shape) < 0.02) * 1.0, answered).tolist() == [0, 1, 2, 3, 4, 5]


@pytest.fixture(scope="module")
def incentive():
    """A randomised incentive that works only by making people enjoy the later waves."""
    random = np.random.default_rng(0)
    people, waves = 3000, 6
    paid = random.integers(2, size=people)
    enjoyment = random.standard_normal((people, waves)) + np.outer(paid, np.arange(waves) > 0)
    answered = np.ones((people, waves), dtype=bool)
    answered[:, 1:] = random.logistic(size=(people, waves - 1)) > -1.2 - enjoyment[:, :-1]
    person, wave = np.indices(answered.shape).reshape(2, -1)
    frame = pd.DataFrame({"id": person + 1, "wave": wave + 1, "responded": answered.ravel() * 1, "paid": paid[person]})
    answers = {"enjoyment": enjoyment.ravel(), "mood": random.standard_normal(len(frame))}
    return frame.join(pd.DataFrame(answers).where(frame["responded"] == 1, axis=0)), {"id": "id", "wave": "wave"}


@pytest.mark.parametrize("waves", [{"from_wave": 2}, {"at_wave": 4}])
def test_the_controls_of_a_fixed_treatment_are_those_on_joining(incentive, waves):
    frame, _ = incentive
    whole = fitted(*incentive, "paid", **waves)
    rows = whole.rows()
    on_joining = frame[frame["wave"] == 1].set_index("id")["enjoyment"]
    np.testing.assert_array_equal(rows["enjoyment"], on_joining[rows["id"]])
    assert not rows["waves_missed"].any()
    raw = rows.groupby("paid")["dropout"].mean()
    assert whole.table["ame"][0] == pytest.approx(100 * (raw[1] - raw[0]), abs=0.5)
    assert whole.table["ame"][0] < -8
    for overruled in ({"controls_at": "latest"}, {"controls": "enjoyment"}):
        assert abs(fitted(*incentive, "paid", **waves, **overruled).table["ame"][0]) < 3


def test_a_cross_section_is_analysed_as_its_panels_wave(incentive):
    panel = pybridge.load_panel(incentive[0], **incentive[1])
    tables = (
        pybridge.estimate_effects(panel.cross_section(4), "dropout", "paid").table,
        pybridge.estimate_effects(panel, "dropout", "paid", at_wave=4).table,
    )
    pd.testing.assert_frame_equal(*tables)


def test_each_treatment_gets_the_controls_of_its_own_time(incentive):
    frame, keys = incentive
    frame = frame.assign(mood=frame["mood"] + frame["enjoyment"] - frame["paid"] * (frame["wave"] > 1))
    fit = fitted(frame, keys, ["paid", "mood"], from_wave=2)
    assert "enjoyment" not in fit.model_of(0).variables
    assert "enjoyment" in fit.model_of(1).variables
    assert fit.table["estimate"][0] < -0.6
    assert abs(fit.table["estimate"][1]) < 0.08
    assert any("holds mood fixed" in note for note in fit.notes)


def test_a_treatment_that_starts_at_one_wave_gets_that_waves_controls(incentive):
    frame, keys = incentive
    frame = frame.assign(paid=frame["paid"] * (frame["wave"] >= 3))
    rows = fitted(frame, keys, "paid", from_wave=4).rows().dropna(subset="enjoyment")
    at_third = frame[frame["wave"] <= 3].groupby("id")["enjoyment"].last()
    np.testing.assert_array_equal(rows["enjoyment"], at_third[rows["id"]])


@pytest.mark.parametrize("treatments", ["treated", "mode", ["mode", "treated"]])
def test_scrambling_the_future_changes_nothing(surveyed, treatments):
    frame, keys = surveyed
    random = np.random.default_rng(0)
    scrambled = frame.copy()
    for name in frame.columns.drop(["id", "wave", "status"]):
        later = frame["wave"] > 5
        scrambled.loc[later, name] = random.permutation(frame.loc[later, name].to_numpy())
    after_the_outcomes = frame["wave"] > 6
    scrambled.loc[after_the_outcomes, "status"] = random.integers(1, 4, after_the_outcomes.sum())
    before, after = (fitted(data, keys, treatments, to_wave=5) for data in (frame, scrambled))
    pd.testing.assert_frame_equal(before.table, after.table)
    pd.testing.assert_frame_equal(before.retention, after.retention)
    assert not fitted(scrambled, keys, treatments).table.equals(fitted(frame, keys, treatments).table)


def test_a_wide_file_gives_what_the_long_one_does():
    frame, keys, _ = simulated_file("time-varying confounding")
    wide = frame.drop(columns="home").pivot(index="id", columns="wave")
    wide.columns = [f"{name}_w{wave}" for name, wave in wide.columns]
    status = designs.STATUS | {"column": "status_w{wave}"}
    wide_keys = {"id": "id", "layout": "wide", "status": status}
    from_wide = fitted(wide.reset_index(), wide_keys)
    np.testing.assert_allclose(from_wide.table[NUMBERS], fitted(frame, keys).table[NUMBERS], rtol=1e-6)
    assert from_wide.table["term"].tolist() == ["treated"]
    one_wave = fitted(wide.reset_index(), wide_keys, "treated_w3", at_wave=5)
    assert {name[-1] for name in one_wave.design.controls.variables if "_w" in name} == {"1", "2", "3"}


def test_labels_and_the_recipes_design_come_along(surveyed):
    fit = fitted(*surveyed, "mode", references={"mode": "paper"}, where={"wave": "2..6"})
    assert fit.table["contrast"].tolist() == ["web vs paper", "phone vs paper"]
    assert fit.design.sampled_by == {"weights": "design_weight", "cluster": "home", "strata": "zone"}
    assert fit.sample.levels == ("wave", "time_in_panel")
    assert fit.design.sampling.units == fit.rows()["home"].nunique()
    plain = fitted(*surveyed, "mode", weights="none", strata="none", cluster="id")
    assert plain.design.sampled_by == {"cluster": "id"}
    for controls in (fit.design.controls, plain.design.controls):
        assert {"design_weight", "zone", "home"} & set(controls.variables) == {"design_weight", "zone"}


def test_households_are_clusters_at_one_wave_too():
    panel = simulated_panel("households")
    together, apart = (
        pybridge.estimate_effects(panel, "dropout", "treated", at_wave=1, cluster=cluster) for cluster in (None, "none")
    )
    assert together.design.sampled_by == {"cluster": "home"}
    assert together.table["std_error"][0] > apart.table["std_error"][0]


def test_a_column_whose_codes_change_meaning_is_no_control_and_no_treatment(tmp_path):
    frame, keys, _ = simulated_file("households")
    for wave, rows in frame.groupby("wave"):
        answers = pd.Categorical.from_codes((rows["x0"] > 0) * 1, ["no", "yes"][:: 1 if wave < 4 else -1])
        rows.drop(columns="wave").assign(owner=answers).to_stata(tmp_path / f"wave{wave}.dta", write_index=False)
    del keys["wave"]
    assert any("owner has codes that change from wave to wave" in note for note in fitted(tmp_path, keys).notes)
    with pytest.raises(InputError, match="so they are not one variable"):
        fitted(tmp_path, keys, "owner")


def test_a_saved_study_repeats_the_result(tmp_path, surveyed):
    frame, keys = surveyed
    frame.to_csv(tmp_path / "panel.csv", index=False)
    models = {"Late": {"from_wave": 4, "weights": "none"}}
    fit = fitted(tmp_path / "panel.csv", keys, outcome="attrition", misses=2, by="mode", specifications=models)
    fit.save(tmp_path / "out", ["csv"])
    again = pybridge.run_study(tmp_path / "out" / "rerun.toml")["effects"]
    pd.testing.assert_frame_equal(again.side_by_side, fit.side_by_side)
    assert not any("id" in table for table in fit.tables().values())


def test_item_nonresponse_stays_a_gap_and_a_question_that_was_not_put_is_carried(surveyed):
    frame, keys = surveyed
    frame = frame.assign(skipped=frame["z0"].where(frame["z1"] < 1), biennial=frame["z0"].where(frame["wave"] % 2 == 1))
    frame["once"] = frame["z1"].where(frame["wave"] == frame.groupby("id")["wave"].transform("min"))
    rows = fitted(frame, keys).rows().set_index(["id", "wave"])
    stored = frame.set_index(["id", "wave"])
    np.testing.assert_array_equal(rows["skipped"], stored["skipped"][rows.index])
    for name in ("biennial", "once"):
        np.testing.assert_array_equal(rows[name], stored.groupby("id")[name].ffill()[rows.index])


def test_a_column_that_forms_subgroups_or_chooses_rows_is_no_later_control_for_that(incentive):
    for use in ({"by": "enjoyment"}, {"where": {"enjoyment": "-9.."}}):
        fit = fitted(*incentive, "paid", from_wave=2, **use)
        assert "enjoyment" not in fit.model_of(0).variables
        assert "enjoyment (on joining)" in fit.design.controls.variables
        assert fit.table["ame"][0] < -8


def test_the_recipes_age_is_a_treatment_and_is_fixed_on_joining(long):
    born = long.assign(born=long["year"] - long["age"]).drop(columns="age")
    demographics = {"age": {"column": "born", "birth_year": True}, "sex": RECIPE["demographics"]["sex"]}
    panel = pybridge.load_panel(born, id="pid", wave="year", demographics=demographics)
    fit = pybridge.estimate_effects(panel, "dropout", "age")
    assert fit.sample.timing_text == "Controls are taken as known on joining."
    assert "born" not in fit.design.controls.variables
    as_column = pybridge.estimate_effects(pybridge.load_panel(long, id="pid", wave="year"), "dropout", "age")
    np.testing.assert_allclose(fit.table[NUMBERS], as_column.table[NUMBERS], rtol=1e-6)
    assert fit.table["conf_high"][0] < 0


def test_a_few_miscoded_waves_do_not_make_sex_change():
    frame, keys, _ = simulated_file("households")
    miscoded = (frame["id"] % 50 == 0) & (frame["wave"] > 1)
    frame["gender"] = 1 + (frame["id"] % 3 == 0).ne(miscoded)
    sex = {"column": "gender", "codes": {"male": [1], "female": [2]}}
    panel = pybridge.load_panel(frame, **keys, demographics={"sex": sex})
    for name in ("sex", "gender"):
        fit = pybridge.estimate_effects(panel, "dropout", name)
        assert fit.sample.timing_text == "Controls are taken as known on joining."
