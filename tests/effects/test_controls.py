"""The right controls, in the right shapes. The treatment has no effect, so whatever is left of one is bias."""

import numpy as np
import pandas as pd
import pytest

import pybridge
from pybridge import InputError
from pybridge.archive import as_dataset
from pybridge.numerics.regression import expit

ROWS = 4000


@pytest.fixture
def random():
    return np.random.default_rng(0)


def draw(random, log_odds):
    return (random.random(len(log_odds)) < expit(log_odds)) * 1.0


def confounded(random, z, **controls):
    return pd.DataFrame({"y": draw(random, -1 - 0.7 * z), "d": draw(random, z), **controls})


def z_value(data, treatments="d", **options):
    row = pybridge.estimate_effects(data, "y", treatments, **options).table.iloc[0]
    return abs(row["estimate"] / row["std_error"])


def left_out(data, treatments="d", **options):
    return dict(pybridge.estimate_effects(data, "y", treatments, **options).left_out.to_numpy())


def a_u(random):
    age = random.integers(18, 86, ROWS)
    return 1.2 - 1.2 * ((age - 50) / 20) ** 2, age


def a_threshold(random):
    x = random.standard_normal(ROWS)
    return 2.0 * (np.abs(x - 0.3) > 0.6) - 1, x


def wild_values(random):
    z = random.standard_normal(ROWS)
    return z, np.where(np.arange(ROWS) < 8, 1234567.5, 3000 + 900 * z)


def skewed(random):
    z = random.standard_normal(ROWS)
    return z, np.exp(2.5 * z)


def codes(count):
    def make(random):
        code = random.integers(0, count, ROWS)
        return random.standard_normal(count)[code], code + 1

    return make


@pytest.mark.parametrize("make", [a_u, a_threshold, wild_values, skewed, codes(16), codes(90)])
def test_a_confounder_is_found_in_the_shape_that_it_has(random, make):
    z, stored = make(random)
    data = confounded(random, z, x=stored)
    assert z_value(data) < 2.5
    assert z_value(data, shapes="linear", weak_confounders=False) > 3


def test_many_weak_confounders_are_summed(random):
    x = random.standard_normal((2000, 120))
    data = confounded(random, x[:, :70].sum(axis=1) / np.sqrt(70)).join(pd.DataFrame(x).add_prefix("x"))
    fit = pybridge.estimate_effects(data, "y", "d")
    assert fit.selected.query("step == 'weak'")["target"].tolist() == ["d"]
    assert z_value(data) < 2 < 4 < z_value(data, weak_confounders=False)


def test_a_persons_repeated_rows_are_no_sign_of_weak_confounders(random):
    person = np.arange(ROWS) // 10
    data = pd.DataFrame(random.standard_normal((400, 60))[person]).add_prefix("x")
    treatments = pd.DataFrame(random.integers(0, 2, (400, 8))[person]).add_prefix("d")
    data = data.join(treatments).assign(y=draw(random, np.full(ROWS, -1.0)), team=person)
    fit = pybridge.estimate_effects(data, "y", "d*", cluster="team")
    assert len(fit.selected.query("step == 'weak'")) <= 3


def test_a_steady_rise_over_labelled_categories_is_one_control(random):
    answer = random.integers(0, 11, 1200)
    data = confounded(random, (answer - 5) / 6, trust=pd.Categorical(answer))
    assert "trust (trend)" in set(pybridge.estimate_effects(data, "y", "d").selected["control"])


def test_a_kept_control_may_bend_unless_all_are_kept(random):
    z, age = a_u(random)
    data = confounded(random, z, age=age, idle=random.standard_normal(ROWS))
    assert z_value(data, keep="age") < 2.5 < 4 < z_value(data, keep=["age", "idle"])


def test_dates_and_interviewers_are_controls(random):
    z = random.standard_normal(ROWS)
    born = pd.Timestamp("1970-01-01") + pd.to_timedelta((z * 4000).round(), "D")
    assert z_value(confounded(random, z, born=born)) < 2.5
    interviewer = random.integers(0, 40, ROWS)
    data = confounded(random, random.standard_normal(40)[interviewer], interviewer_id=interviewer + 100)
    assert max(z_value(data), z_value(data, controls="interviewer_id")) < 2.5


def test_what_is_left_out_for_one_treatment_stays_in_for_the_other(random):
    employed = random.random(ROWS) < 0.65
    z = random.standard_normal(ROWS) * employed
    data = confounded(random, 1.3 * z, employed=employed, hours=np.where(employed, 38 + 9 * z, np.nan))
    fit = pybridge.estimate_effects(data, "y", ["d", "employed"])
    assert fit.left_out["reason"].item().endswith("(for employed only)")
    assert z_value(data, ["d", "employed"]) < 2.5
    without = pybridge.estimate_effects(data, "y", ["d", "employed"], exclude="hours")
    assert abs(without.table["estimate"][0]) > 0.3
    np.testing.assert_allclose(
        fit.table.loc[1, ["estimate", "ame"]].astype(float), without.table.loc[1, ["estimate", "ame"]].astype(float)
    )
    np.testing.assert_allclose(fit.influence.T @ fit.influence, fit.covariance, rtol=0.06, atol=1e-5)


def test_a_control_that_restates_one_category_stays_in_for_the_other_categories(random):
    z = random.standard_normal(ROWS)
    school = np.where(random.random(ROWS) < 0.1, 2, draw(random, 1.5 * np.sign(z))).astype(int)
    job = np.where(school == 2, "pupil", np.where(z > 0, "clerk", "worker"))
    data = pd.DataFrame({"y": draw(random, -1 - np.sign(z)), "school": pd.Categorical(school), "job": job})
    assert left_out(data, "school")["job"].endswith("(for school=2 only)")
    assert z_value(data, "school") < 2.5


@pytest.mark.parametrize("options", [{}, {"controls": "missed_last"}])
def test_a_strong_predictor_of_the_outcome_is_no_leak(random, options):
    missed = random.random(ROWS) < 0.3
    y = random.random(ROWS) < np.where(missed, 0.99, 0.15)
    assert (
        z_value(pd.DataFrame({"y": y, "d": draw(random, 0.5 - 1.5 * missed), "missed_last": missed}), **options) < 2.5
    )


def test_a_named_control_is_refused_where_a_patterns_match_is_left_out(random):
    data = confounded(
        random, np.zeros(ROWS), q_text=[f"said so {row}" for row in range(ROWS)], q_age=np.arange(ROWS) % 9
    )
    data["q_next"] = data["q_age"].where(data["y"] == 0)
    assert set(left_out(data, controls="q*")) == {"q_text", "q_next"}
    for name, reason in (("q_text", "free text"), ("q_next", "gives the outcome away")):
        with pytest.raises(InputError, match=f"{name} .*{reason}"):
            left_out(data, controls=name)


def test_a_recoding_goes_and_a_near_copy_stays(random):
    z = random.standard_normal(ROWS)
    data = confounded(random, np.zeros(ROWS)).assign(d=draw(random, 6 * z), strong=z)
    data["answered_online"] = (data["d"] == 1) ^ (random.random(ROWS) < 0.005)
    data["has_internet"] = (data["d"] == 1) ^ (random.random(ROWS) < 0.04)
    data["y"] = draw(random, -0.5 - 1.2 * data["has_internet"])
    assert set(left_out(data)) == {"answered_online"}
    assert pybridge.estimate_effects(data, "y", "d").design.controls.near_copies == [["has_internet"]]
    assert z_value(data) < 2.5 < 6 < z_value(data, exclude="has_internet")


def test_a_question_that_one_category_lacks_stays_in_for_the_others(random):
    z = random.standard_normal(ROWS)
    mode = np.where(random.random(ROWS) < 0.05, 2, draw(random, 1.2 * z)).astype(int)
    data = confounded(random, z, income=np.where(mode == 2, np.nan, z)).assign(d=pd.Categorical(mode))
    assert left_out(data)["income"].endswith("(for d=2 only)")
    assert z_value(data) < 2.5


@pytest.mark.parametrize("options", [{}, {"strata": "stratum"}])
def test_strata_are_controls_unless_the_treatment_is_nearly_constant_within_them(random, options):
    stratum = random.integers(0, 40, ROWS)
    risk = random.standard_normal(40)
    assert z_value(confounded(random, risk[stratum], stratum=stratum), **options) < 2.5
    nested = confounded(random, np.zeros(ROWS), stratum=stratum)
    nested["d"] = (risk[stratum] > 0) ^ (random.random(ROWS) < 0.03)
    assert "nearly constant" in left_out(nested, **options)["stratum"]


@pytest.mark.parametrize("strata", [4, 150, 400])
def test_a_treatment_drawn_within_many_small_strata_is_adjusted_for_all_of_them(random, strata):
    stratum = random.integers(0, strata, ROWS)
    data = confounded(random, random.standard_normal(strata)[stratum], stratum=stratum)
    assert z_value(data, strata="stratum") < 2.5


def test_a_design_weight_is_a_control_unless_the_sample_was_drawn_by_its_outcome(random):
    oversampled = random.random(ROWS) < 0.4
    data = confounded(random, 2.0 * oversampled - 1, w=np.where(oversampled, 0.5, 1.5), x=random.standard_normal(ROWS))
    assert z_value(data, weights="w") < 2.5 < 4 < z_value(data, weights="w", exclude="w")
    assert set(left_out(data.assign(w=np.exp(0.5 * data["y"] + data["x"])), weights="w")) == {"w"}


def test_a_clusters_id_is_no_control(random):
    data = confounded(random, np.zeros(ROWS), team=np.arange(ROWS) % 50, x=random.standard_normal(ROWS))
    assert pybridge.estimate_effects(data, "y", "d", cluster="team").design.controls.variables == ["x"]


def test_an_answer_that_a_few_break_offs_gave_too_is_a_later_column(random):
    data = confounded(random, random.standard_normal(ROWS))
    began = (data["y"] == 0) | (random.random(ROWS) < 0.05)
    assert set(left_out(data.assign(amount=np.where(began, random.poisson(12, ROWS), np.nan)))) == {"amount"}


def test_a_category_that_loses_everybody_does_not_cost_its_column(random):
    willing = random.choice(5, ROWS, p=[0.16, 0.14, 0.2, 0.25, 0.25])
    data = confounded(random, 2.0 - willing, willing=pd.Categorical(willing))
    data["y"] = (random.random(ROWS) < np.array([1, 0.5, 0.2, 0.08, 0.02])[willing]) * 1
    assert not left_out(data)
    assert z_value(data) < 2.5


def test_the_wave_that_an_outcome_follows_gives_controls_unless_its_answers_show_otherwise(random):
    z = random.standard_normal(ROWS)
    data = confounded(random, z, income_w1=z).rename(columns={"y": "dropout_w1"})
    assert pybridge.estimate_effects(data, "dropout_w1", "d").left_out.empty
    data["mood_w1"] = np.where(data["dropout_w1"] == 0, z, np.nan)
    assert set(pybridge.estimate_effects(data, "dropout_w1", "d").left_out["column"]) == {"income_w1", "mood_w1"}


def test_a_second_model_on_the_same_data_gives_what_a_first_would(survey):
    data = as_dataset(survey)
    pybridge.estimate_effects(data, "dropout", "age")
    shaped = data.cache["candidates"]
    second = pybridge.estimate_effects(data, "dropout", ["online", "educ"], exclude="x3")
    assert data.cache["candidates"] is shaped
    first = pybridge.estimate_effects(survey, "dropout", ["online", "educ"], exclude="x3")
    pd.testing.assert_frame_equal(second.table, first.table)


def test_age_in_any_coding_is_no_control_for_age_in_another(random):
    age = random.integers(18, 86, ROWS)
    band = np.digitize(age, [30, 45, 65])
    codings = {
        "age": age,
        "born": 2020 - age - random.integers(0, 2, ROWS),
        "band": pd.Categorical(band),
        "band_by_sex": pd.Categorical(2 * band + random.integers(0, 2, ROWS)),
        "senior": age >= 65,
    }
    data = confounded(random, np.zeros(ROWS), retired=draw(random, (age - 63) / 4), **codings).drop(columns="d")
    for treatment in ("age", "band", "senior"):
        assert set(left_out(data, treatment)) >= set(codings) - {treatment}
        assert "retired" not in left_out(data, treatment)


def test_gaps_that_merely_go_with_a_revealed_treatment_stay(random):
    user = random.random(ROWS) < 0.8
    data = confounded(random, np.zeros(ROWS)).assign(d=user * draw(random, np.ones(ROWS)))
    data["hours_online"] = np.where(user, random.random(ROWS), np.nan)
    data["email"] = np.where((data["d"] == 1) ^ (random.random(ROWS) < 0.005), random.random(ROWS), np.nan)
    assert set(left_out(data)) == {"email"}


def test_a_control_is_measured_no_later_than_its_treatment(random):
    names = ["out_w4", "early_w1", "late_w3", "q_w1", "q_w2", "q_w3"]
    data = pd.DataFrame(random.integers(0, 2, (800, 6)), columns=names)
    fit = pybridge.estimate_effects(data, "out_w4", ["early_w1", "late_w3"])
    assert fit.left_out["column"].tolist() == ["q_w2", "q_w3"]
    assert fit.left_out["reason"].str.endswith("(for early_w1 only)").all()


def test_renaming_the_controls_changes_no_estimate(survey):
    renamed = survey.rename(columns={f"x{place}": f"{chr(122 - place % 26)}item{place}x" for place in range(40)})
    before, after = (pybridge.estimate_effects(data, "dropout", ["age", "educ"]).table for data in (survey, renamed))
    np.testing.assert_allclose(after[["estimate", "std_error"]], before[["estimate", "std_error"]], rtol=1e-6)
