"""Assigning arms, their power, evaluating them, and spending by the evaluation."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.proportion import power_proportions_2indep

import pybridge
from pybridge import InputError
from pybridge.fieldwork.evaluated_arms import MISSED_LAST, EvaluatedArm, EvaluatedArms
from pybridge.fieldwork.evaluation import _on_indicator
from pybridge.fieldwork.power import Allocation, clustering_effect, household_correlation
from pybridge.fieldwork.randomising import randomise
from pybridge.fieldwork.spending import spend
from pybridge.fieldwork.uplift import Condition, Interaction, Moderator, UpliftModel, fit_uplift
from pybridge.numerics.arms import Trial
from pybridge.weighting.indicators import propensity_spread, r_indicator
from tests.fieldwork.simulated import frame_of, load, panel_of

PEOPLE = 6000
MALE = np.arange(PEOPLE) % 2 == 1


@pytest.fixture(scope="module")
def answered():
    """Risks of 10 to 60%, and 15 points more for men, that stay as they are."""
    random = np.random.default_rng(0)
    grid = random.random((PEOPLE, 8)) > (random.uniform(0.1, 0.6, PEOPLE) + 0.15 * MALE)[:, None]
    grid[:, 0] = True
    return grid


@pytest.fixture(scope="module")
def before(answered):
    return panel_of(answered[:, :5])


@pytest.fixture(scope="module")
def listed(before):
    return pybridge.score(before, budget=12_000, arms={"letter": 1, "voucher": 5}, answered_within=0)


def treated(answered, table, shares, wave=5):
    """The grid after each arm has won over its share of those who would have missed the wave."""
    grid = answered.copy()
    action = table.set_index("id")["action"].reindex(np.arange(PEOPLE) + 1).to_numpy()
    for arm, share in shares.items():
        grid[:, wave] |= (action == arm) & (np.random.default_rng(wave).random(PEOPLE) < share)
    return grid


@pytest.fixture(scope="module")
def after(answered, listed):
    """A letter wins over 70% of women and no men; a voucher 80% of both."""
    return panel_of(treated(answered, listed.table, {"letter": 0.7 * ~MALE, "voucher": 0.8}))


@pytest.fixture(scope="module")
def evaluation(after, listed):
    return pybridge.evaluate(after, listed)


def test_arms_are_dealt_evenly_within_strata_of_risk_and_within_the_budget(listed):
    table = listed.table
    assert table["action"].value_counts().to_dict() == {"letter": 2000, "voucher": 2000, "hold out": 2000}
    assert table["cost"].sum() == 12_000
    assert np.ptp(pd.crosstab(table["stratum"], table["action"]).to_numpy(), axis=1).max() <= 2
    assert np.ptp(table.groupby("action")["risk"].mean()) < 0.003
    assert set(listed.contacts["id"]) == set(table.query("action != 'hold out'")["id"])


def test_every_unit_has_the_same_chances():
    random = np.random.default_rng(0)
    stratum, size = np.repeat([1, 2], 10), np.tile([1, 1, 1, 2, 3], 4)
    draws = np.array([randomise(stratum, size, np.array([0.4, 0.4, 0.2]), random) for _ in range(2000)])
    np.testing.assert_allclose((draws == 2).mean(axis=0), 0.2, atol=0.035)


@pytest.mark.parametrize("seed", range(3))
def test_households_stay_together(answered, seed):
    household = np.sort(np.random.default_rng(seed).integers(0, 400, 900))
    panel = load(frame_of(answered[:900, :4], hid=household), household="hid")
    table = pybridge.score(panel, budget=700, arms={"a": 1, "b": 6}, answered_within=0, seed=seed).table
    assert (table.groupby(household[table["id"].astype(int) - 1])["action"].nunique() == 1).all()
    assert 670 <= table["cost"].sum() <= 700


def test_power_is_that_of_two_proportions():
    split = Allocation(200, 86, np.full(286, 0.25))
    assert split.power(0.05) == pytest.approx(power_proportions_2indep(0.05, 0.75, 200, 86 / 200).power, abs=0.02)
    assert split.power(0.05) == pytest.approx(0.15, abs=0.005)
    assert split.power(split.smallest_effect()) == pytest.approx(0.8, abs=0.01)
    assert Allocation(*split.people_needed(0.05), split.risk).power(0.05) == pytest.approx(0.8, abs=0.002)
    assert np.isnan(Allocation(5, 5, np.full(10, 0.1)).smallest_effect())


def test_couples_who_act_alike_count_as_one():
    household = np.arange(400) // 2
    residual = np.random.default_rng(0).standard_normal(200)[household]
    assert clustering_effect(household, household_correlation(residual, household)) == pytest.approx(2)


def test_the_list_states_its_power(before):
    result = pybridge.score(before, budget=200, holdout=0.3)
    risk = result.table.query("action != ''")["risk"].to_numpy()
    assert "With 200 people in the arm and 86 held out" in result.findings[-1]
    assert f"Its power to detect 5 points is {Allocation(200, 86, risk).power(0.05):.0%}" in result.findings[-1]
    lenient = pybridge.score(before, budget=200, holdout=0.3, level=0.8)
    assert lenient.power["power"][0] > result.power["power"][0] + 0.1


def test_intervals_cover_with_households_and_unequal_chances():
    random, covered = np.random.default_rng(0), []
    household = np.arange(600) // 3
    stratum = (household >= 100) * 1
    risk = 0.3 + 0.4 * stratum + random.uniform(-0.1, 0.1, 200)[household]
    for _ in range(400):
        arm = (random.random(200) < np.repeat([0.3, 0.8], 100))[household]
        outcome = random.random(200)[household] > risk * (1 - 0.2 * arm)
        low, high = Trial.of(arm, stratum, household).compare(outcome, risk).interval(0.95)
        covered.append(low <= 0.2 * risk.mean() <= high)
    assert 0.92 <= np.mean(covered) <= 0.975


def test_an_evaluation_finds_the_effects_their_cost_and_where_they_lie(answered, evaluation):
    missed = ~answered[:, 5]
    table = evaluation.table.set_index("arm")
    truth = pd.Series({"letter": 70 * (missed & ~MALE).mean(), "voucher": 80 * missed.mean()})[table.index]
    assert ((table["conf_low"] < truth) & (truth < table["conf_high"])).all()
    assert (table["conf_high"] - table["conf_low"] < 6).all()
    assert table.at["voucher", "cost_per_added"] == pytest.approx(500 / table.at["voucher", "effect"])
    tiers = evaluation.tiers.query("arm == 'voucher'")
    np.testing.assert_allclose(tiers["effect"], 80 * tiers["mean_risk"], atol=7)
    assert tiers["effect"].is_monotonic_increasing
    assert evaluation.later.query("arm == 'voucher'")["waves_later"].tolist() == [1, 2]
    assert (evaluation.later["effect"].abs() < 4).all()


def test_the_effect_on_the_r_indicator_is_that_of_treating_everybody(answered, evaluation):
    women, men = (1 - answered[people, 5].mean() for people in (~MALE, MALE))
    table = evaluation.r_indicator.set_index("arm")
    # With two equal groups, the R-indicator is 1 less the gap between their rates.
    for arm, gap in {"letter": men - 0.3 * women, "voucher": 0.2 * (men - women)}.items():
        assert table.at[arm, "effect"] == pytest.approx((men - women) - gap, abs=0.07)
    # The two gaps are differences of four independent shares of 1,000 people each.
    error = np.sqrt(sum(share * (1 - share) for share in (women, men, 0.2 * women, 0.2 * men)) / 1000)
    assert table.at["voucher", "conf_high"] - table.at["voucher", "effect"] == pytest.approx(1.96 * error, rel=0.15)
    assert table.at["letter", "conf_high"] < 0 < table.at["voucher", "conf_low"]


@pytest.mark.parametrize("suffix", ["csv", "dta", "sav", "xlsx"])
def test_the_saved_list_gives_the_same_evaluation(answered, tmp_path, suffix):
    scores = pybridge.score(panel_of(answered[:500, :3]), budget=300, arms={"+5 euros": 2}, holdout=0.4)
    scores.save(tmp_path, [suffix])
    later = panel_of(answered[:500, :5])
    from_file = pybridge.evaluate(later, tmp_path / f"risk.{suffix}").table
    pd.testing.assert_frame_equal(from_file, pybridge.evaluate(later, scores.table).table, rtol=1e-5)
    assert from_file["arm"].tolist() == ["+5 euros"]


def test_the_next_waves_list_does_not_destroy_an_experiment(answered, tmp_path):
    for seed in (0, 1):
        pybridge.score(panel_of(answered[:300, :3]), budget=50, holdout=0.5, seed=seed).save(tmp_path, ["csv"])
    drawn = (tmp_path / "risk.csv").read_bytes()
    pybridge.score(panel_of(answered[:300, :4]), budget=50).save(tmp_path, ["csv"])
    assert {file.name: file.read_bytes() for file in tmp_path.glob("experiment*")} == {"experiment_after_3.csv": drawn}


def test_any_table_of_ids_and_arms_will_do(answered):
    arm = np.random.default_rng(1).integers(0, 2, PEOPLE)
    grid = answered[:, :3].copy()
    grid[:, 1] |= arm == 1
    result = pybridge.evaluate(panel_of(grid), pd.DataFrame({"pid": np.arange(PEOPLE) + 1, "treat": arm}), wave=2)
    assert result.table["effect"][0] == pytest.approx(100 - 100 * grid[arm == 0, 1].mean(), abs=0.7)
    assert any("“0” is taken as held out" in note for note in result.notes)
    own = pybridge.evaluate(load(frame_of(grid, treat=arm)), arm="treat", wave=2, costs={1: 10})
    assert own.table["effect"][0] == pytest.approx(result.table["effect"][0], abs=0.3)
    assert own.table["cost"][0] == 10


def test_experiments_of_several_waves_pool(answered):
    grid, lists = answered.copy(), []
    for wave, holdout in ((4, 0.2), (6, 0.7)):
        lists.append(pybridge.score(panel_of(grid[:, :wave]), budget=800, holdout=holdout, seed=wave).table)
        grid = treated(grid, lists[-1], {"contact": 0.4}, wave)
    result = pybridge.evaluate(panel_of(grid), lists)
    alone = result.experiments
    assert alone["wave"].tolist() == [5, 7]
    assert result.table["arm"].tolist() == ["contact"]
    sizes = alone["n"] + alone["n_held_out"]
    assert result.table["effect"][0] == pytest.approx(np.average(alone["effect"], weights=sizes), abs=0.1)
    assert result.table["std_error"][0] < alone["std_error"].min()
    again = pybridge.evaluate(panel_of(grid), result.participants)
    assert again.table["effect"][0] == pytest.approx(result.table["effect"][0])


def test_what_cannot_be_evaluated_is_refused_with_its_cause(answered, before, after, listed):
    table = listed.table
    for panel, assignment, cause in [
        (before, table, "not yet in"),
        (panel_of(answered[:, :6], open_wave=True), table, "not yet in"),
        (after, table.assign(id=table["id"] + 3), "3 of the 6,000 ids"),
        (after, table.query("action == 'letter'"), "nobody to compare with"),
        (after, listed.contacts, "was held out"),
        (after, pybridge.score(before), "made without"),
        (after, [table, table.assign(action=table["action"].to_numpy()[::-1])], "Two arms at the same wave"),
    ]:
        with pytest.raises(InputError, match=cause):
            pybridge.evaluate(panel, assignment)


def test_the_greedy_choice_is_within_one_step_of_the_best():
    random = np.random.default_rng(0)
    for _ in range(10):
        gain, cost = random.uniform(-0.2, 1, (6, 2)), np.tile([1.0, 3.0], (6, 1))
        gains, costs = (np.column_stack([each, np.zeros(6)]) for each in (gain, cost))
        arms = spend(gain, cost, 8).arms(6)
        choices = np.array(list(product(range(3), repeat=6)))
        spent = costs[range(6), arms].sum()
        best = gains[range(6), choices].sum(axis=1)[costs[range(6), choices].sum(axis=1) <= 8].max()
        assert spent <= 8
        assert gains[range(6), arms].sum() > 0.9 * best


def test_the_budget_goes_where_it_works(after, evaluation, tmp_path):
    evaluation.save(tmp_path, ["csv"])
    small = pybridge.score(after, budget=500, evaluation=tmp_path / "evaluation.json").table
    assert small.equals(pybridge.score(after, budget=500, evaluation=evaluation).table)
    chosen = small.query("action != ''")
    assert (chosen["action"] == "letter").all()
    assert MALE[chosen["id"].astype(int) - 1].mean() < 0.02
    assert chosen["expected_gain"].sum() == pytest.approx(0.7 * chosen["risk"].sum(), rel=0.3)
    large = pybridge.score(after, budget=9000, evaluation=evaluation).table.query("action == 'voucher'")
    assert MALE[large["id"].astype(int) - 1].mean() > 0.95


def test_one_common_effect_is_assumed_and_said_where_nothing_differs(answered, before):
    table = pybridge.score(before, budget=1000, holdout=0.5).table
    panel = panel_of(treated(answered, table, {"contact": 0.4})[:, :6])
    result = pybridge.score(panel, budget=200, evaluation=pybridge.evaluate(panel, table))
    assert any("assumes one common effect" in note for note in result.notes)
    assert set(result.contacts["id"]) == set(pybridge.score(panel, budget=200).contacts["id"])


def test_a_harmful_arm_goes_to_nobody(answered, before):
    table = pybridge.score(before, budget=1000, holdout=0.5).table
    panel = panel_of(treated(answered, table, {"hold out": 0.4})[:, :6])
    assert pybridge.score(panel, budget=200, evaluation=pybridge.evaluate(panel, table)).contacts.empty


def test_noise_is_seldom_taken_for_differences():
    random, used = np.random.default_rng(0), []
    for _ in range(30):
        risk, arm = random.uniform(0.1, 0.7, 600), random.random(600) < 0.5
        trial, outcome = Trial.of(arm), random.random(600) > risk * (1 - 0.3 * arm)
        noise = {name: Moderator(name, random.standard_normal(600)) for name in "abcd"}
        used.append(bool(fit_uplift(trial, outcome, risk, trial.compare(outcome, risk).estimates[0], noise, 0).terms))
    assert np.mean(used) <= 0.2


def test_the_held_out_arm_of_a_labelled_column_may_be_named_by_its_code():
    panel = pybridge.load_panel(pybridge.example("gip"))
    assert pybridge.evaluate(panel, arm="incentive", held_out=2).table["arm"].tolist() == ["hold out", "voucher"]


def test_an_experiment_is_evaluated_after_everybody_has_rotated_out(answered):
    frame = frame_of(answered[:600, :4], treat=np.arange(600) // 2 % 2)
    ended, going_on = (pybridge.evaluate(load(frame, rotation=waves), arm="treat", wave=3) for waves in (4, 0))
    pd.testing.assert_frame_equal(ended.table, going_on.table)


def test_an_answer_that_is_not_in_yet_is_no_miss_to_an_evaluation(answered, tmp_path):
    term = Interaction(conditions=[Condition(variable=MISSED_LAST, low=0.5, high=0.5)], of_risk=True, coefficient=0.5)
    arm = EvaluatedArm(
        cost=1, effect=5, conf_low=1, conf_high=9, uplift=UpliftModel(common=(0, 0, 0), terms=[term], support=3)
    )
    (tmp_path / "evaluation.json").write_bytes(EvaluatedArms(arms={"call": arm}).to_json())
    grid = answered[:600, :5].copy()
    grid[:300, -1] = False
    contacts = pybridge.score(
        panel_of(grid, open_wave=True), budget=600, evaluation=tmp_path, answered_within=0
    ).contacts
    assert set(contacts["id"] - 1) == set(np.flatnonzero(~grid[:, -2] & ~grid[:, -1]))


def test_no_power_is_stated_for_an_effect_above_the_risk():
    faithful = np.random.default_rng(0).random((1000, 4)) < 0.97
    result = pybridge.score(panel_of(faithful), budget=500, holdout=0.5)
    assert result.power[["power", "needed"]].isna().all(axis=None)
    assert "No arm can add 5 points" in result.findings[-1]


@pytest.mark.parametrize("as_table", [False, True])
def test_an_arm_of_unknown_date_is_not_adjusted_for_the_response_that_it_changed(as_table):
    """The arm keeps 20 points more at wave 2, and nobody returns, so at wave 4 the whole effect lies in the past."""
    random = np.random.default_rng(0)
    arm = random.integers(0, 2, PEOPLE)
    stays = random.random((PEOPLE, 4)) < 0.95
    stays[:, 0] = True
    stays[:, 1] = random.random(PEOPLE) < 0.6 + 0.2 * arm
    grid = stays.cumprod(axis=1).astype(bool)
    panel = load(frame_of(grid, treat=arm), status={"absent": "not_responded"})
    table = pd.DataFrame({"pid": np.arange(PEOPLE) + 1, "treat": arm})
    result = pybridge.evaluate(panel, table if as_table else None, arm="treat")
    assert result.table["effect"][0] == pytest.approx(
        100 * (grid[arm == 1, 3].mean() - grid[arm == 0, 3].mean()), abs=0.3
    )
    assert result.table["conf_low"][0] < 20 * 0.95**2 < result.table["conf_high"][0]


def test_an_arm_first_recorded_at_the_last_wave_was_given_there(answered):
    arm = np.full(answered.shape, np.nan)
    arm[:, -1] = np.random.default_rng(0).integers(0, 2, PEOPLE)
    panel = load(frame_of(answered, treat=arm))
    named = pybridge.evaluate(panel, arm="treat", wave=8)
    pd.testing.assert_frame_equal(pybridge.evaluate(panel, arm="treat").table, named.table)


def test_the_error_of_a_change_in_the_r_indicator_is_right_when_much_of_the_spread_is_noise():
    random = np.random.default_rng(0)
    people = np.arange(800)
    dummies = np.eye(20)[people % 20]
    dummies[:, 0] = 1
    chance = np.linspace(0.55, 0.85, 20)[people % 20]
    spreads = [
        propensity_spread(dummies, (random.random(800) < chance) * 1.0, np.ones(800), people) for _ in range(400)
    ]
    estimates = [r_indicator(spread.variance - spread.bias) for spread in spreads]
    errors = [np.linalg.norm(_on_indicator(spread)) for spread in spreads]
    assert np.mean(errors) == pytest.approx(np.std(estimates), rel=0.08)
