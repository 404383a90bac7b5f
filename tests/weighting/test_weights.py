"""Attrition weights remove the bias that they should, and their replicates give the error."""

import threading

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

import pybridge
from benchmarks.weights_designs import DESIGNS, People
from pybridge import InputError
from pybridge.weighting import schedule
from tests.conftest import panel_of, simulated_long


def simulated(name, people=20_000, seed=0):
    return DESIGNS[name](np.random.default_rng(seed), people)


def bias_left(simulation, table, column="weight"):
    before = simulation.outcome[table["id"][table[column] > 0].astype(int)].mean() - simulation.truth
    return (simulation.estimate(table, column) - simulation.truth) / before


@pytest.mark.parametrize("name", DESIGNS)
def test_default_weights_remove_the_bias_of_dropout_that_follows_the_observed_past(name):
    simulation = simulated(name, 8000 if name == "many_columns" else 20_000)
    table = pybridge.weights(simulation.panel()).table
    assert abs(bias_left(simulation, table)) < 0.2
    assert table["weight"].sum() == pytest.approx(simulation.eligible.sum())


def test_longitudinal_weights_use_the_latest_answers_and_are_zero_after_a_miss():
    simulation = simulated("returners")
    last = pybridge.weights(simulation.panel(), wave="all").table.query("wave == 6")
    assert set(last["id"][last["longitudinal_weight"] > 0]) == set(np.flatnonzero(simulation.answered.all(axis=1)))
    assert abs(bias_left(simulation, last, "longitudinal_weight")) < 0.1
    since = pybridge.weights(simulation.panel(), since=1).table
    np.testing.assert_allclose(since["weight"], last["longitudinal_weight"][last["longitudinal_weight"] > 0])


def test_a_region_coded_as_a_number_acts_as_categories():
    people = People(np.random.default_rng(0), 10_000, 2)
    region = people.random.integers(1, 17, people.count)
    simulation = people.follow(region % 2, lambda wave: 0.5 + 0.3 * (region % 2), place=region)
    assert abs(bias_left(simulation, pybridge.weights(simulation.panel()).table)) < 0.05


def test_the_weights_of_groups_are_their_inverse_response_rates():
    people = People(np.random.default_rng(0), 6000, 2)
    simulation = people.follow(people.sex, lambda wave: 0.4 + 0.4 * people.sex)
    table = pybridge.weights(simulation.panel(), predictors="sex").table
    rates = pd.Series(simulation.answered[:, 1]).groupby(people.sex).mean().to_numpy()
    np.testing.assert_allclose(table["weight"], 1 / rates[people.sex[table["id"].astype(int)]], rtol=1e-3)


def test_what_predicts_a_key_variable_is_chosen_though_it_does_not_predict_leaving():
    people = People(np.random.default_rng(0), 2000, 2)
    cause = people.noise(1)
    later = np.column_stack([np.full(people.count, np.nan), cause + people.noise(1)])
    panel = people.follow(cause, lambda wave: 0.7, cause=cause, key=later).panel()
    for keys, expected in ((None, False), ("key", True)):
        assert (
            pybridge.weights(panel, key_variables=keys).balance.set_index("variable").loc["cause", "chosen"].all()
            == expected
        )


@pytest.mark.parametrize(
    ("recipe", "used"),
    [({"covariates": "age", "predictors": "all"}, True), ({"paradata": "age", "predictors": "listed"}, False)],
)
def test_the_recipe_says_whether_columns_that_it_does_not_list_are_used(recipe, used):
    frame = simulated("time_varying", 500).frame.rename(columns={"unemployed": "x"})
    balance = pybridge.weights(pybridge.load_panel(frame, id="pid", wave="wave", **recipe)).balance
    assert balance.query("variable == 'x'")["used"].tolist() == [used]


def test_waves_that_are_weighted_at_once_come_out_the_same_and_can_be_cancelled(monkeypatch):
    def cancel(done, total):
        if done:
            raise KeyboardInterrupt

    panel = simulated("returners", 500).panel()
    one_by_one = pybridge.weights(panel, wave="all", replicates=3).table
    monkeypatch.setattr(schedule, "_WORTH_THREADS", 0)
    pd.testing.assert_frame_equal(pybridge.weights(panel, wave="all", replicates=3).table, one_by_one)
    before = set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt):
        pybridge.weights(panel, wave="all", progress=cancel)
    assert set(threading.enumerate()) <= before


def test_variables_known_of_everybody_adjust_for_those_who_never_answered():
    random = np.random.default_rng(0)
    urban = random.integers(0, 2, 4000)
    answered = random.random(4000) < 0.9 - 0.5 * urban
    frame = pd.DataFrame({"pid": range(4000), "wave": 1, "responded": answered * 1, "urban": urban})
    frame["opinion"] = np.where(answered, random.standard_normal(4000), np.nan)
    result = pybridge.weights(pybridge.load_panel(frame, id="pid", wave="wave"))
    assert np.average(urban[answered], weights=result.table["weight"]) == pytest.approx(urban.mean(), abs=0.002)
    assert not any("says who answered" in note for note in result.notes)


def test_weights_stand_in_for_leavers_but_not_for_the_dead(large):
    late = large["year"] > 2003
    coded = large.assign(
        responded=np.select(
            [late & (large["pid"] % 10 == 0), late & (large["pid"] % 10 == 1)], [8, 9], large["responded"]
        )
    )
    assert pybridge.weights(panel_of(coded, status={"column": "responded", "exited": 8, "ineligible": 9})).table[
        "weight"
    ].sum() == pytest.approx(3600)


def test_newcomers_do_not_stand_in_for_those_who_left(large):
    newcomers = simulated_long(1, people=1500, waves=1, first=2006).assign(pid=lambda frame: frame["pid"] + 10_000)
    weights = pybridge.weights(panel_of(pd.concat([large, newcomers]))).table.set_index("id")["weight"]
    ages = large[large["year"] == 2001].set_index("pid")["age"]
    assert (weights[newcomers["pid"]] == 1).all()
    assert (weights * ages).sum() / len(ages) == pytest.approx(ages.mean(), abs=0.1)


def test_replicates_draw_whole_units_that_are_numbered_within_strata(long):
    frame = long.assign(stratum=long["pid"] % 10, unit=1 + long["pid"] // 10 % 2)
    table = pybridge.weights(panel_of(frame), cluster="unit", strata="stratum", replicates=4).table
    drawn = (table.filter(like="replicate") > 0).groupby([table["id"] % 10, table["id"] // 10 % 2]).mean()
    assert drawn.isin([0, 1]).all(axis=None)
    assert (drawn.groupby(level=0).sum() == 1).all(axis=None)


@pytest.mark.parametrize("since", [None, 2003])
def test_weights_remove_attrition_bias(large, since):
    result = pybridge.weights(panel_of(large, weight="design"), since=since)
    first, table = large[large["year"] == 2001].set_index("pid"), result.table.set_index("id")
    answered = large[large["year"] >= (since or 2006)].groupby("pid")["responded"].all()
    assert set(table.index) == set(answered.index[answered])
    assert table["weight"].sum() == pytest.approx(first["design"].sum())
    for name in ("age", "minutes"):
        truth = np.average(first[name], weights=first["design"])
        before, after = (
            np.average(first.loc[table.index, name], weights=table[column]) - truth
            for column in ("design_weight", "weight")
        )
        assert abs(after) < 0.05 * abs(before)
    assert result.balance.query("category == ''").set_index("variable").at["Age", "after"] == pytest.approx(
        np.average(first.loc[table.index, "age"], weights=table["weight"])
    )
    assert result.effective_size == pytest.approx(table["weight"].sum() ** 2 / (table["weight"] ** 2).sum())


def test_a_column_that_says_who_stayed_is_left_out_and_named(large):
    last = large["pid"].map(large[large["year"] == 2006].set_index("pid")["responded"])
    frame = large.assign(stayed=last, waves_done=large.groupby("pid")["responded"].transform("sum"))
    frame = frame.assign(panel_weight=0.7 + large["pid"] % 7 / 10, remark="no. " + large.index.astype(str))
    result = pybridge.weights(pybridge.load_panel(frame, id="pid", wave="year", weight="design", household="hid"))
    assert set(result.balance["variable"].str.lower()) == {
        "age",
        "sex",
        "minutes",
        "device",
        "design weight",
        "panel_weight",
    }
    assert any("takes part later: stayed, waves_done." in note for note in result.notes)


def test_balance_shows_distributions_and_variables_that_were_not_used():
    simulation = simulated("curved", 6000)
    result = pybridge.weights(simulation.panel(), predictors="sex")
    age = result.balance[result.balance["variable"].str.lower() == "age"]
    assert not age["used"].any()
    ages = simulation.frame.query("wave == 1").set_index("pid")["age"]
    everybody = ages.value_counts(normalize=True).sort_index().cumsum()
    weighted = result.table["weight"].groupby(ages[result.table["id"]].to_numpy()).sum().cumsum() / len(ages)
    assert age["distance_after"].iloc[0] == pytest.approx((weighted - everybody).abs().max())
    assert abs(age["gap_after"].iloc[0]) < 0.05  # the mean alone would look balanced
    assert age["gap_after"].abs().max() > 0.1
    assert "Still furthest out of balance" in result.findings[-1]


def test_a_named_cap_holds_after_calibration_and_is_announced(large):
    capped, free = (pybridge.weights(panel_of(large), trim=trim) for trim in (1.5, 100))
    assert capped.table["weight"].max() / capped.table["weight"].median() == pytest.approx(1.495, abs=0.005)
    assert free.table["weight"].max() / free.table["weight"].median() > 2
    at_cap = (capped.table["weight"] > 1.485 * capped.table["weight"].median()).sum()
    assert any(note.startswith(f"{at_cap} adjustments are capped at 1.5 times") for note in capped.notes)
    assert not any("capped" in note for note in free.notes)


def test_a_history_that_tells_nothing_of_the_answers_is_capped_or_shrunk():
    people = People(np.random.default_rng(0), 1000, 8)
    reluctance = people.noise(2.5)
    simulation = people.follow(people.sex, lambda wave: expit(1 - reluctance), lambda last: expit(-reluctance))
    chosen, free = (pybridge.weights(simulation.panel(), trim=trim) for trim in (None, 1000))
    assert chosen.design_effect < free.design_effect - 0.02
    assert any("least estimated error" in note for note in chosen.notes)


def test_a_design_weight_of_zero_is_kept_and_counts_for_nothing(large):
    outsider = large["pid"] % 20 == 0
    table = pybridge.weights(panel_of(large.assign(design=large["design"] * ~outsider), weight="design")).table
    assert ((table["weight"] == 0) == (table["id"] % 20 == 0)).all()
    assert table["weight"].sum() == pytest.approx(large[~outsider].query("year == 2001")["design"].sum())
    with pytest.raises(InputError, match="is not for 200 people"):
        pybridge.weights(panel_of(large.assign(design=large["design"].mask(outsider, -1)), weight="design"))


def test_all_waves_are_the_single_waves_with_one_set_of_draws():
    panel = simulated("refreshment", 1500).panel()
    steps = []
    stacked = pybridge.weights(panel, wave="all", replicates=60, progress=lambda *step: steps.append(step)).table
    assert list(stacked.columns[:4]) == ["id", "wave", "weight", "longitudinal_weight"]
    assert steps == sorted(steps)
    assert steps[-1][0] == steps[-1][1] > 6
    single = pybridge.weights(panel, wave=3, replicates=60).table
    pd.testing.assert_frame_equal(stacked.query("wave == 3")[single.columns].reset_index(drop=True), single)
    drawn = (stacked.filter(like="replicate_") > 0).groupby(stacked["id"]).nunique()
    assert (drawn == 1).all(axis=None)


def test_replicates_give_the_error_of_a_calibrated_mean_and_of_its_change():
    people = People(np.random.default_rng(0), 4000, 2)
    people.income = np.column_stack([people.wealth[:, 0], 0.9 * people.wealth[:, 0] + people.noise(0.3)])
    panel = people.follow(people.sex, lambda wave: 0.5).panel()
    table = pybridge.weights(panel, wave="all", replicates=300).table
    weights = table.filter(regex="^(weight|replicate_)")
    income = people.income[table["id"].astype(int), table["wave"] - 1]
    means = weights.mul(income, axis=0).groupby(table["wave"]).sum() / weights.groupby(table["wave"]).sum()

    def std_error(estimates):
        return np.sqrt(np.mean((estimates.iloc[1:] - estimates.iloc[0]) ** 2))

    # Two-phase sampling: what the first wave predicts varies over all 4,000, and the rest over the 2,000 who stay.
    assert std_error(means.loc[2]) == pytest.approx(np.sqrt(0.81 / 4000 + 0.09 / 2000), rel=0.12)
    assert std_error(means.loc[2] - means.loc[1]) == pytest.approx(np.sqrt(0.01 / 4000 + 0.09 / 2000), rel=0.15)


def test_replicates_repeat_the_calibration_to_later_answers():
    people = People(np.random.default_rng(0), 4000, 3)
    people.income = people.random.standard_normal((4000, 3))
    panel = people.follow(people.sex, lambda wave: 1.0 if wave == 1 else 0.5).panel()
    table = pybridge.weights(panel, wave="all", replicates=50).table
    weights = table.filter(like="replicate_")
    second_answers = people.income[table["id"].astype(int), 1]
    means = weights.mul(second_answers, axis=0).groupby(table["wave"]).sum() / 4000
    assert (means.loc[3] - means.loc[2]).std() < 0.25 * means.loc[2].std()


@pytest.mark.parametrize("shares", [None, {"1": 0.25, "2": 0.75}])
def test_cohorts_of_one_population_are_combined(shares):
    simulation = simulated("refreshment", 3000)
    cohort = 1 + (simulation.joined > 0)
    frame = simulation.frame.assign(sample=cohort[simulation.frame["pid"]])
    frame["design"] = 1e6 / np.bincount(cohort)[frame["sample"]]

    def weights(**cohorts):
        panel = pybridge.load_panel(
            frame, id="pid", wave="wave", weight="design", cohorts={"column": "sample"} | cohorts
        )
        result = pybridge.weights(panel, replicates=5)
        return result, result.table["weight"].groupby(cohort[result.table["id"].astype(int)])

    apart, own = weights()
    np.testing.assert_allclose(own.sum(), 1e6)
    assert any("add up to 2,000,000" in note for note in apart.notes)
    together, combined = weights(same_population=True, **{"shares": shares} if shares else {})
    sizes = own.sum() ** 2 / own.apply(lambda each: each @ each)
    np.testing.assert_allclose(combined.sum() / 1e6, list(shares.values()) if shares else sizes / sizes.sum())
    np.testing.assert_allclose(together.table.filter(like="replicate_").sum(), 1e6, rtol=1e-4)


@given(
    st.integers(0, 99),
    st.sampled_from([2, 25, 60, 250]),
    st.integers(1, 4),
    st.sampled_from(["as it is", "staggered", "all answer", "empty ages", "one outlier", "no columns"]),
    st.fixed_dictionaries(
        {},
        optional={
            "trim": st.sampled_from([1, 2]),
            "replicates": st.just(2),
            "strata": st.sampled_from(["pid", "responded"]),
            "key_variables": st.just("responded"),
        },
    ),
)
def test_any_small_panel_with_enough_respondents_is_weighted(seed, people, waves, quirk, options):
    frame = simulated_long(seed, people, waves)
    frame = {
        "as it is": frame,
        "staggered": frame[frame["year"] - 2001 >= frame["pid"] % min(waves, 2)],
        "all answer": frame.assign(responded=1.0),
        "empty ages": frame.assign(age=np.nan),
        "one outlier": frame.assign(minutes=frame["minutes"].mask(frame["pid"] == 1001, 1e9)),
        "no columns": frame[["pid", "year", "responded"]],
    }[quirk]
    panel = pybridge.load_panel(frame, id="pid", wave="year")
    counts = frame.groupby("year")["responded"].agg(["sum", "size"]).query("sum >= 20")
    if counts.empty:
        with pytest.raises(InputError, match="too few to weight"):
            pybridge.weights(panel, wave="all", **options)
        return
    table = pybridge.weights(panel, wave="all", **options).table
    assert (table["weight"] > 0).all()
    assert table.drop(columns="id").ge(0).all(axis=None)
    np.testing.assert_allclose(table.groupby("wave")["weight"].agg(["size", "sum"]), counts)


def test_within_groups_each_groups_respondents_stand_for_it():
    people = People(np.random.default_rng(0), 4000, 2)
    moods = {f"q{number}": np.round(people.noise(1), 2) for number in range(4)}
    simulation = people.follow(
        people.sex, lambda wave: expit(1 + 0.4 * sum(moods.values()) * (1 - 2 * people.sex)), **moods
    )
    result = pybridge.weights(simulation.panel(), by="sex", replicates=5)
    stayers = result.table["id"].astype(int)
    for sex in (0, 1):
        weights = result.table["weight"] * (people.sex[stayers] == sex)
        assert weights.sum() == pytest.approx((people.sex == sex).sum())
        for mood in moods.values():
            assert np.average(mood[stayers], weights=weights) == pytest.approx(mood[people.sex == sex].mean(), abs=0.02)
    before = result.balance.query("variable == 'q0' and category == ''").set_index("group")["gap_before"]
    assert before["0"] > 0.05 > -0.05 > before["1"]
    pd.testing.assert_frame_equal(pybridge.weights(simulation.panel(), by=["sex"], replicates=5).table, result.table)


def test_groups_with_few_respondents_or_none_are_named():
    people = People(np.random.default_rng(0), 600, 2)
    place = np.array(["city", "isle", "reef"])[np.digitize(np.arange(600), [580, 592])]
    result = pybridge.weights(
        people.follow(people.sex, lambda wave: 0.7 * (place != "reef"), place=place).panel(), by="place"
    )
    assert result.table["weight"].sum() == pytest.approx(592)
    assert {"Nobody in “reef” answered, so nobody stands for them."} < set(result.notes)
    assert any("Fewer than 20 people answered in “isle”" in note for note in result.notes)


def test_no_cap_is_chosen_that_would_bias_an_answer():
    """Capping these weights at 3 would lower their variance, and lose half of the hard-to-reach group."""
    simulation = simulated("rare_group", 3000)
    result = pybridge.weights(simulation.panel())
    migrant = simulation.frame.query("wave == 1")["migrant"].to_numpy()
    share = np.average(migrant[result.table["id"].astype(int)], weights=result.table["weight"])
    assert share == pytest.approx(migrant.mean(), abs=0.005)


def test_trimming_in_a_small_panel_gives_up_little_of_the_bias_that_the_weights_remove():
    """Here a cap of 5 lowers the variance most, and would leave a sixth of the bias."""
    simulations = [simulated("rare_group", 1000, seed) for seed in (0, 3, 9)]
    assert np.mean([bias_left(each, pybridge.weights(each.panel()).table) for each in simulations]) < 0.1


def test_replicates_repeat_the_last_calibration():
    """A replicate's draws are its weights at the first wave, which everybody answered."""
    people = People(np.random.default_rng(0), 3000, 2)
    panel = people.follow(people.sex, lambda wave: 0.5).panel()
    table = pybridge.weights(panel, wave="all", replicates=50, key_variables="age", trim=1.2).table
    weights = table.filter(like="replicate_")
    shares = weights.mul(people.age[table["id"].astype(int)] > 50, axis=0).groupby(table["wave"]).sum() / 3000
    assert (shares.loc[2] - shares.loc[1]).std() < 0.2 * shares.loc[1].std()
