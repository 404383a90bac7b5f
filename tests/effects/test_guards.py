"""Never a confident wrong number: each hazard is handled, or refused by name."""

import numpy as np
import pandas as pd
import pytest

import pybridge
from pybridge import InputError
from tests.effects.test_estimates import effects, numbers


def left_out(fit):
    return dict(fit.left_out.to_numpy())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"treatments": "onlin"}, "no column 'onlin'. Did you mean online"),
        ({"treatments": "dropout"}, "both the outcome and a treatment"),
        ({"controls": "z*"}, "No column .* matches 'z\\*'"),
        ({"references": {"educ": "phd"}}, "Choose from low, medium, high"),
        ({"method": "lasso"}, "double-selection"),
        ({"clusters": "x0"}, "no option 'clusters'. Did you mean cluster"),
        ({"weights": "x0"}, "numbers of 0 or more"),
        ({"cluster": "x30"}, "Too few clusters"),
        ({"method": "hdm", "cluster": "age"}, "has no weights"),
        ({"interactions": "age"}, "must name two variables"),
        ({"interactions": "age:AGE"}, "must name two variables"),
        ({"interactions": "age:online:educ"}, "must name two variables"),
        ({"treatments": "online:age"}, "Name an interaction with"),
    ],
)
def test_bad_options_are_refused_by_name(survey, options, message):
    with pytest.raises(InputError, match=message):
        effects(survey, **options)


def test_bad_outcomes_and_treatments_are_refused_by_name(survey):
    with pytest.raises(InputError, match="age is not binary"):
        pybridge.estimate_effects(survey, "age", "online")
    with pytest.raises(InputError, match="online is constant"):
        effects(survey.assign(online=1))
    with pytest.raises(InputError, match="Too few events: 5"):
        effects(survey.assign(dropout=np.arange(len(survey)) < 5))
    with pytest.raises(InputError, match="no file"):
        effects("nowhere.sav")


def test_columns_that_give_the_outcome_away_are_left_out(survey):
    stayed, random = survey["dropout"] == 0, np.random.default_rng(0)
    noise = random.standard_normal(len(survey))
    leaks = {
        "status": pd.Categorical(np.where(stayed, "interview", random.choice(["refused", "moved"], len(survey)))),
        "next_answer": np.where(stayed, noise, np.nan),
        "asked_of_few": np.where(stayed & (noise > 1), noise, np.nan),
        "next_minutes": stayed * np.exp(2 * noise),
        "almost": stayed ^ (noise > 2.3),
    }
    fit = effects(survey.assign(**leaks))
    assert left_out(fit) == dict.fromkeys(leaks, "gives the outcome away")
    pd.testing.assert_frame_equal(fit.table, effects(survey).table)
    with pytest.raises(InputError, match="next_answer gives the outcome away"):
        effects(survey.assign(**leaks), keep="next_answer")


def test_a_strong_honest_predictor_stays(survey):
    strong = 2 * survey["dropout"] + np.random.default_rng(0).standard_normal(len(survey))
    fit = effects(survey.assign(strong=strong, flag=strong > 1))
    assert not left_out(fit)
    assert "strong" in set(fit.selected["control"])


def test_ids_and_text_are_no_controls(survey):
    rows = np.arange(len(survey))
    extra = {
        "lfd": 5000 + rows[::-1],
        "remark": [f"said {row}" for row in rows],
    }
    fit = effects(survey.assign(**extra, seen=pd.Timestamp("2020-01-01") + pd.to_timedelta(rows % 90, "D")))
    assert set(left_out(fit)) == set(extra)


def test_birth_year_beside_age_is_left_out_unless_named(survey):
    data = survey.assign(born=(2020 - survey["age"]).mask(survey.index % 5 == 0), degree=survey["educ"] != "low")
    assert set(left_out(effects(data))) == {"born", "degree"}
    table = effects(survey.assign(born=2020 - survey["age"]), controls=["born", "x0"]).table.set_index("term")
    assert "determined by born" in table.at["age", "note"]
    assert np.isnan(table.at["age", "estimate"])
    assert table["estimate"].drop("age").notna().all()


def test_questions_asked_in_one_mode_only_are_left_out(survey):
    assert (
        "only one of the two categories"
        in left_out(effects(survey.assign(browser=survey["x5"].where((survey["online"] == 1) & (survey["x6"] > 0)))))[
            "browser"
        ]
    )


@pytest.mark.parametrize("method", ["double-selection", "optimal-instrument", "cross-fit"])
def test_a_separated_term_does_not_cost_the_others(survey, method):
    survey["vip"] = (survey["dropout"] == 0) & (survey.index % 30 == 0)
    table = effects(survey, treatments=["online", "vip"], method=method, weak_confounders=False).table.set_index("term")
    assert "separation" in table.at["vip", "note"]
    without = effects(survey[~survey["vip"]], treatments="online", method=method, weak_confounders=False).table.iloc[0]
    assert table.at["online", "estimate"] == pytest.approx(without["estimate"], abs=0.06)
    with pytest.raises(InputError, match="vip cannot be estimated: separation"):
        effects(survey, treatments="vip")


def test_a_separated_category_costs_its_own_term_and_an_empty_cell_is_named(survey):
    separated = survey.assign(dropout=survey["dropout"] * (survey["educ"] != "low"))
    table = effects(separated).table
    assert table.loc[table["note"].str.contains("separation"), "contrast"].tolist() == ["low vs high"]
    table = effects(separated, references={"educ": "low"}).table
    assert table["note"].str.contains("separation").tolist() == [False, False, True, True]
    gap = survey[(survey["educ"] != "high") | (survey["online"] == 0)]
    table = effects(gap, interactions="online:educ").table.set_index("term")
    assert table.index[table["estimate"].isna()].tolist() == ["online:educ=high"]
    assert "empty cell" in table.at["online:educ=high", "note"]


def test_diagnostics_survive_a_penalty_so_low_that_the_controls_separate_the_outcome():
    data = pd.DataFrame(np.random.default_rng(0).standard_normal((50, 95))).add_prefix("x")
    path = pybridge.estimate_effects(data.assign(y=data.index % 2), "y", ["x0", "x1", "x2", "x3"]).penalty_path
    assert path.groupby("penalty_scale")["estimate"].count()[[0.5, 2]].tolist() == [0, 4]


def test_a_treatment_given_to_one_cluster_has_no_estimate(survey):
    team = np.arange(len(survey)) % 40
    table = effects(survey.assign(team=team, trained=team == 0), treatments=["online", "trained"], cluster="team").table
    assert table["note"].str.contains("too few clusters").tolist() == [False, True]


def test_patchy_controls_cost_no_rows_and_lost_rows_are_counted(survey):
    controls = survey.filter(regex="^x")
    survey[controls.columns] = controls.mask(np.random.default_rng(0).random(controls.shape) < 0.2)
    survey.loc[:9, "age"] = np.nan
    fit = effects(survey)
    assert fit.table["n"][0] == len(survey) - 10
    assert "Rows left out: age missing (10)." in fit.notes


@pytest.mark.parametrize(
    ("names", "options"),
    [
        (["bbza003a", "baaz054a", "baaz001a", "bbaz001a", "bcaz001a"], {}),
        (["out_w3", "d_w2", "q_w2", "q_w3", "q_w10"], {}),
        (["out_2020", "d", "q_2019", "q_2020", "q_2021"], {}),
        (["out", "baaz009a", "a11d001a", "bbaz001a", "bcaz001a"], {}),
        (["out", "d", "baaz001a", "bbaz001a", "bcaz001a"], {"outcome_wave": "bb"}),
    ],
)
def test_columns_of_the_outcomes_wave_and_later_are_left_out(survey, names, options):
    data = survey[["dropout", "online", "x0", "x1", "x2"]].set_axis(names, axis=1)
    fit = pybridge.estimate_effects(data, names[0], names[1], **options)
    assert left_out(fit) == dict.fromkeys(names[3:], "was measured at or after the outcome's wave")


def test_columns_that_are_merely_numbered_are_not_taken_for_waves(survey):
    data = survey[["dropout", "online", "x0", "x1"]].set_axis(["dropout", "w1", "w2", "vote2016"], axis=1)
    assert not left_out(pybridge.estimate_effects(data, "dropout", "w1"))


def test_merged_and_derived_categories(survey):
    merged = numbers(survey, variables={"educ": {"categories": {"basic": ["low", "medium"]}}})
    pd.testing.assert_frame_equal(merged, numbers(survey.assign(educ=survey["educ"] == "high")))
    derived = {"kind": {"categories": {"old online": {"age": "50..", "online": 1}}, "otherwise": "rest"}}
    table = numbers(survey, treatments="kind", variables=derived, references={"kind": "rest"})
    by_hand = survey.assign(kind=(survey["age"] >= 50) & (survey["online"] == 1)).drop(columns=["age", "online"])
    pd.testing.assert_frame_equal(table, numbers(by_hand, treatments="kind"))


def test_event_codes_and_row_filter(survey):
    coded = survey.assign(dropout=np.where(survey["dropout"] == 1, 211 + survey.index % 2 * 108, 11))
    pd.testing.assert_frame_equal(
        numbers(coded, event=["200.."], where={"x30": 0}), numbers(survey[survey["x30"] == 0])
    )


@pytest.mark.parametrize(
    ("stayed", "left"), [(1, 2), (False, True), ("nein", "ja"), ("No", "Yes"), ("stayed", "dropout"), ("0", "1")]
)
@pytest.mark.parametrize("factor", [False, True])
def test_the_event_is_the_value_that_says_yes_or_else_the_higher(survey, stayed, left, factor):
    coded = survey["dropout"].map({0: stayed, 1: left})
    coded = pd.Categorical(coded, [left, stayed]) if factor and str(left).isalpha() else coded
    pd.testing.assert_frame_equal(numbers(survey.assign(dropout=coded)), numbers(survey))


def test_an_event_that_all_have_is_refused(survey):
    with pytest.raises(InputError, match="Every row used has the event 0, 1"):
        effects(survey, event=[0, 1])


def test_a_number_with_two_values_says_that_its_effect_is_per_unit(survey):
    row = effects(survey.assign(online=10 + 10 * survey["online"])).table.iloc[1]
    assert row["label"] == "online, per unit"
    assert row["estimate"] == pytest.approx(numbers(survey).at["online", "estimate"] / 10)


def test_names_may_hold_colons(survey):
    options = {"treatments": ["age", "Q1: mode"], "interactions": "Q1: mode:age", "groups": {"Design": "Q1: mode"}}
    table = effects(survey.rename(columns={"online": "Q1: mode"}), **options).table
    plain = effects(survey, treatments=["age", "online"], interactions="online:age").table
    np.testing.assert_allclose(table["estimate"], plain["estimate"])
    assert table["group"].tolist() == ["", "Design", "Design"]


def test_modules_dealt_out_by_ballot_and_form_do_not_cost_the_form_its_precision(survey):
    random = np.random.default_rng(0)
    cell = random.integers(0, 6, len(survey))
    asked = {"a": (0, 1, 2), "b": (0, 1, 4), "c": (2, 3, 5), "d": (1, 2, 3), "e": (0, 3, 4), "ballot": (0, 1)}
    modules = {name: np.where(np.isin(cell, cells), random.random(len(cell)), np.nan) for name, cells in asked.items()}
    data = survey.assign(form=cell % 2)
    fit = effects(data.assign(**modules), treatments="form")
    assert left_out(fit) == dict.fromkeys(
        "abcde", "has gaps that, with those of other columns, determine the treatment"
    )
    assert fit.table["std_error"][0] == pytest.approx(numbers(data, treatments="form")["std_error"].iloc[0], rel=0.02)
