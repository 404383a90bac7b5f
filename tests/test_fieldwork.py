"""Risks, contact lists, weights and R-indicators."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import pybridge
from pybridge import InputError
from tests.conftest import simulated_long
from tests.test_prediction import panel_of


@pytest.fixture(scope="module")
def large():
    frame = simulated_long(people=4000)
    return frame.assign(design=1 + frame["pid"] % 3)


def test_scoring_a_panel_cut_before_its_last_wave_gives_the_backtests_predictions(long):
    expected = pybridge.backtest(panel_of(long, exit_after=2), learners="recommended").predictions.query(
        "wave == 2006 and learner == 'recommended'"
    )
    scores = pybridge.score(panel_of(long[long["year"] < 2006], exit_after=2)).table
    assert scores.set_index("id")["risk"].to_dict() == expected.set_index("id")["risk"].to_dict()
    assert scores["rank"].tolist() == list(range(1, len(scores) + 1))
    assert scores["risk"].is_monotonic_decreasing


def test_risks_are_calibrated_and_their_reasons_true(large):
    scores = pybridge.score(panel_of(large[large["year"] < 2006])).table.set_index("id")
    missed = 1 - large.pivot(index="pid", columns="year", values="responded").loc[scores.index]
    thirds = pd.qcut(scores["risk"], 3)
    np.testing.assert_allclose(
        scores["risk"].groupby(thirds, observed=True).mean(),
        missed[2006].groupby(thirds, observed=True).mean(),
        atol=0.04,
    )
    assert (scores["reasons"].str.startswith("missed the last") == (missed[2005] == 1)).all()


def test_a_panel_of_one_wave_is_scored_by_the_shipped_model_and_told_its_record(long):
    scores = pybridge.score(panel_of(long[long["year"] == 2001]))
    assert scores.table["risk"].nunique() > 10
    assert any("On panels it had not seen" in note for note in scores.notes)
    with pytest.raises(InputError, match="no model to start from"):
        pybridge.score(panel_of(long[long["year"] == 2001]), model="none")


def test_contact_lists_keep_the_budget_and_hold_out_at_random(large):
    panel = panel_of(large)
    first, again, other = (pybridge.score(panel, budget=300, holdout=0.25, seed=seed).table for seed in (1, 1, 2))
    assert first["action"][:400].value_counts().to_dict() == {"contact": 300, "hold out": 100}
    assert first.equals(again)
    assert not first["action"].equals(other["action"])
    last = large[large["year"] == 2006].set_index("pid")["responded"]
    assert last[pybridge.score(panel, budget=50, answered_within=1).table.query("action == 'contact'")["id"]].all()


def test_contacting_for_representativeness_raises_the_r_indicator_most(large):
    def r_indicator_if_half_of_the_contacts_answer(strategy, budget):
        chosen = pybridge.score(
            panel_of(large[large["year"] < 2006]), budget=budget, strategy=strategy, variables="age"
        ).table.query("action == 'contact'")["id"]
        helped = large.assign(
            responded=large["responded"].mask(large["pid"].isin(chosen[::2]) & (large["year"] == 2006), 1)
        )
        return pybridge.representativeness(panel_of(helped), "age").table["r_indicator"].iloc[-1]

    before, by_risk, by_balance = map(
        r_indicator_if_half_of_the_contacts_answer, ("risk", "risk", "representativeness"), (1, 300, 300)
    )
    assert by_balance > by_risk > before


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
    assert result.balance.set_index("variable").at["Age", "after"] == pytest.approx(
        np.average(first.loc[table.index, "age"], weights=table["weight"])
    )
    assert result.effective_size == pytest.approx(table["weight"].sum() ** 2 / (table["weight"] ** 2).sum())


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


def test_raking_meets_its_totals_in_every_replicate_and_replicates_show_the_error(large):
    totals = {"sex": {"male": 4000, "female": 6000}, "device": {"phone": 5000, "tablet": 2000, "desktop": 3000}}
    table = pybridge.weights(panel_of(large, household=[]), totals=totals, replicates=40).table.set_index("id")
    last, weights = large[large["year"] == 2006].set_index("pid").loc[table.index], table.drop(columns="design_weight")
    np.testing.assert_allclose(weights.groupby(last["sex"]).sum().T, [[4000, 6000]] * 41, rtol=1e-5)
    np.testing.assert_allclose(weights[last["device"] == "phone"].sum(), 5000, rtol=1e-5)
    assert (weights.T @ last["age"] / 10_000).std() == pytest.approx(last["age"].std() / np.sqrt(4000), rel=0.35)
    with pytest.raises(InputError, match="exactly its categories"):
        pybridge.weights(panel_of(large), totals={"sex": {"men": 1, "female": 1}})
    with pytest.raises(InputError, match="contradict"):
        pybridge.weights(panel_of(large), totals=totals | {"sex": {"male": 1, "female": 1}})


def test_the_r_indicator_and_its_partials_match_their_formulas(large):
    large = large.assign(old=pd.Categorical(large["age"] > 50))
    found = pybridge.representativeness(panel_of(large, weight="design"), ["old", "device"])
    data = large[large["year"] == 2001].assign(y=large.loc[large["year"] == 2006, "responded"].to_numpy())
    a = data["design"] / data["design"].mean()
    rho = smf.glm("y ~ C(old) + C(device)", data, family=sm.families.Binomial(), var_weights=a).fit().fittedvalues
    mean, row = np.average(rho, weights=a), found.table.iloc[-1]
    assert row["r_indicator"] == pytest.approx(1 - 2 * np.sqrt(a @ (rho - mean) ** 2 / (len(a) - 1)), abs=1e-8)
    assert row["r_low"] < row["r_indicator"] < row["r_adjusted"] < row["r_high"]

    def means(by):
        return (a * rho).groupby(data[by], observed=True).transform("sum") / a.groupby(
            data[by], observed=True
        ).transform("sum")

    partial = found.partials.query("wave == 2006 and variable == 'old'").set_index("category")
    young = data["old"] == False  # noqa: E712
    assert partial.at["", "unconditional"] == pytest.approx(np.sqrt(a @ (means("old") - mean) ** 2 / len(a)), abs=1e-8)
    assert partial.at["", "conditional"] == pytest.approx(np.sqrt(a @ (rho - means("device")) ** 2 / len(a)), abs=1e-8)
    assert partial["unconditional"].iloc[1] == pytest.approx(
        np.sqrt(a[young].sum() / len(a)) * (means("old")[young].iloc[0] - mean), abs=1e-8
    )
    assert partial["conditional"].iloc[1] == pytest.approx(
        np.sqrt((a * young) @ (rho - means("device")) ** 2 / len(a)), abs=1e-8
    )


def test_the_r_indicators_interval_matches_its_spread_over_samples():
    rows = pd.DataFrame(
        [
            pybridge.representativeness(panel_of(simulated_long(seed, 800, 2)), ["age", "device"]).table.iloc[-1]
            for seed in range(60)
        ]
    )
    assert ((rows["r_high"] - rows["r_low"]) / 3.92).mean() == pytest.approx(rows["r_adjusted"].std(), rel=0.25)
