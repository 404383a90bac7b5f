"""Risks, contact lists, weights and R-indicators."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st

import pybridge
from pybridge import InputError
from tests.conftest import panel_of, simulated_long


@pytest.fixture(scope="module")
def large():
    frame = simulated_long(people=4000)
    return frame.assign(design=1 + frame["pid"] % 3)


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


def test_a_bare_file_is_weighted_on_its_usable_columns_and_profiled_on_its_background(large):
    last = large["pid"].map(large[large["year"] == 2006].set_index("pid")["responded"])
    frame = large.assign(stayed=last, panel_weight=1 + large["pid"] % 7 / 10, remark="no. " + large.index.astype(str))
    panel = pybridge.load_panel(frame, id="pid", wave="year", weight="design", household="hid")
    result = pybridge.weights(panel)
    balance = result.balance.set_index("variable")
    assert set(map(str.lower, balance.index)) == {"age", "sex", "minutes", "device"}
    assert balance["gap_after"].abs().max() < 0.02 * balance["gap_before"].abs().max()
    assert any(note.endswith("says who answered: stayed.") for note in result.notes)
    assert set(pybridge.representativeness(panel).partials["variable"].str.lower()) == {"age", "sex"}
    assert set(pybridge.weights(panel, predictors="m*", key_variables="minutes").balance["variable"]) == {"minutes"}


def test_newcomers_do_not_stand_in_for_those_who_left(large):
    newcomers = simulated_long(1, people=1500, waves=1, first=2006).assign(pid=lambda frame: frame["pid"] + 10_000)
    weights = pybridge.weights(panel_of(pd.concat([large, newcomers]))).table.set_index("id")["weight"]
    ages = large[large["year"] == 2001].set_index("pid")["age"]
    assert (weights[newcomers["pid"]] == 1).all()
    assert (weights * ages).sum() / len(ages) == pytest.approx(ages.mean(), abs=0.1)


def test_the_cap_on_weights_still_holds_after_calibration(large):
    capped, free = (pybridge.weights(panel_of(large), trim=trim) for trim in (1.5, 100))
    assert capped.table["weight"].max() / capped.table["weight"].median() == pytest.approx(1.495, abs=0.005)
    assert free.table["weight"].max() / free.table["weight"].median() > 2
    assert capped.balance["gap_after"].abs().max() < 0.2 * capped.balance["gap_before"].abs().max()


def test_a_number_is_raked_by_ranges(large):
    table = pybridge.weights(panel_of(large), totals={"age": {"..39": 30, "40..64": 50, "65..": 20}}).table
    bands = np.digitize(large[large["year"] == 2006].set_index("pid").loc[table["id"], "age"], [40, 65])
    np.testing.assert_allclose(np.bincount(bands, table["weight"]), [30, 50, 20], rtol=1e-5)
    with pytest.raises(InputError, match="cover each once"):
        pybridge.weights(panel_of(large), totals={"age": {"..40": 30, "40..": 70}})


def test_replicates_draw_whole_units_that_are_numbered_within_strata(long):
    frame = long.assign(stratum=long["pid"] % 10, unit=1 + long["pid"] // 10 % 2)
    table = pybridge.weights(panel_of(frame), cluster="unit", strata="stratum", replicates=4).table
    drawn = (table.filter(like="replicate") > 0).groupby([table["id"] % 10, table["id"] // 10 % 2]).mean()
    assert drawn.isin([0, 1]).all(axis=None)
    assert (drawn.groupby(level=0).sum() == 1).all(axis=None)


def test_variables_known_only_from_answers_do_not_pass_for_imbalance(large):
    silent = large["pid"] % 4 == 0
    missed_first = large.copy()
    missed_first.loc[silent & (large["year"] == 2001), ["responded", "age", "sex", "minutes"]] = [0, *[np.nan] * 3]
    found, expected = (pybridge.representativeness(panel_of(frame)) for frame in (missed_first, large[~silent]))
    pd.testing.assert_frame_equal(found.table, expected.table)
    assert any("Left out: 1,000 people" in note for note in found.notes)


def test_copying_everybody_within_their_household_does_not_narrow_the_interval(long):
    twice = pd.concat([long, long.assign(pid=long["pid"] + 5000)])
    once, copied = (
        pybridge.representativeness(panel_of(frame, household="hid"), "age").table for frame in (long, twice)
    )
    np.testing.assert_allclose(copied[["r_low", "r_high"]], once[["r_low", "r_high"]], atol=1e-3)


@given(
    st.integers(0, 99),
    st.sampled_from([2, 25, 60, 250]),
    st.integers(1, 4),
    st.sampled_from(["as it is", "staggered", "all answer", "empty ages", "one outlier", "no columns"]),
    st.fixed_dictionaries(
        {},
        optional={
            "since": st.sampled_from([2001, 2002]),
            "trim": st.sampled_from([1, 2]),
            "replicates": st.just(2),
            "strata": st.sampled_from(["device", "hid"]),
            "key_variables": st.sampled_from(["device", "minutes"]),
            "totals": st.just({"device": {"phone": 1, "tablet": 1, "desktop": 8}}),
        },
    ),
)
def test_any_small_panel_gives_sound_fieldwork_or_a_refusal(seed, people, waves, quirk, options):
    frame = simulated_long(seed, people, waves)
    frame = {
        "as it is": frame,
        "staggered": frame[frame["year"] - 2001 >= frame["pid"] % 3],
        "all answer": frame.assign(responded=1.0),
        "empty ages": frame.assign(age=np.nan),
        "one outlier": frame.assign(minutes=frame["minutes"].mask(frame["pid"] == 1001, 1e9)),
        "no columns": frame[["pid", "year", "responded"]],
    }[quirk]

    def weights(panel):
        table = pybridge.weights(panel, **options).table
        return (table["weight"] > 0).all() and (table.drop(columns="id") < np.inf).all(axis=None)

    def risks(panel):
        table = pybridge.score(panel, budget=5, strategy="representativeness", holdout=0.3).table
        return table["risk"].between(0, 1).all() and (table["action"] == "contact").sum() <= 5

    def indicators(panel):
        return pybridge.representativeness(panel).table.eval("0 <= r_low <= r_adjusted <= r_high <= 1").all()

    for is_sound in (weights, risks, indicators):
        try:
            assert is_sound(pybridge.load_panel(frame, id="pid", wave="year"))
        except InputError as error:
            assert str(error).endswith((".", "?"))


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
