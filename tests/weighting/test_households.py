"""Weight sharing is unbiased for a population whose households change."""

import numpy as np
import pandas as pd
import pytest

import pybridge


def panel_of(*waves, **recipe):
    frame = pd.concat([rows.assign(wave=number) for number, rows in enumerate(waves, start=1)])
    frame["responded"] = frame.get("responded", 1)
    return pybridge.load_panel(frame, id="pid", wave="wave", household="hid", **recipe)


def couples(count=1000):
    people = np.arange(2 * count)
    return pd.DataFrame({"pid": people, "hid": people // 2, "dw": 100.0, "age": 18 + people * 7 % 60})


@pytest.mark.parametrize("own_weight", [0.0, 100.0])
def test_a_partner_who_moves_in_shares_the_households_weight_and_the_total_stays(own_weight):
    partners = pd.DataFrame({"pid": 5000 + np.arange(200), "hid": range(200), "dw": own_weight})
    partners["age"] = 18 + partners["hid"] % 30
    result = pybridge.weights(panel_of(couples(), pd.concat([couples(), partners]), weight="dw"), replicates=20)
    table = result.table.set_index("id")
    np.testing.assert_allclose(table.loc[[5000, 0, 1999], "weight"], [0, 100, 100])
    np.testing.assert_allclose(table.loc[[5000, 0, 1999], "cross_sectional_weight"], [200 / 3, 200 / 3, 100])
    np.testing.assert_allclose(table.loc[[5000, 0, 1999], "household_weight"], [200 / 3, 200 / 3, 100])

    own = table.filter(like="replicate_")
    shared = result.cross_sectional.set_index("id").filter(like="replicate_")
    np.testing.assert_allclose(shared.sum(), own.sum(), rtol=1e-4)
    np.testing.assert_allclose(shared.loc[5000], own.loc[0] * 2 / 3, rtol=1e-4)
    households = result.households.set_index("household")
    np.testing.assert_allclose(households.filter(like="replicate_").loc[0], shared.loc[0], rtol=1e-4)
    assert any("200 respondents had moved into" in note for note in result.notes)


def test_those_who_come_of_age_add_to_the_population_and_stand_for_their_like_in_lost_households():
    first = couples()
    stayers = first[first["hid"] % 4 > 0]
    children = pd.DataFrame({"pid": 5000 + np.arange(100), "hid": range(100), "dw": 0.0, "age": 18})
    seen = children[children["hid"] % 4 > 0]
    table = pybridge.weights(panel_of(first, pd.concat([stayers, seen]), weight="dw")).table
    assert table["cross_sectional_weight"][table["id"] >= 5000].sum() == pytest.approx(100 * len(children))
    assert table["cross_sectional_weight"][table["id"] < 5000].sum() == pytest.approx(100 * len(first))


def test_a_simulated_population_is_estimated_without_bias_and_with_the_right_error():
    """Of 30,000 singles, 12,000 form couples and earn more. A tenth is sampled, and a quarter of those leave."""
    random = np.random.default_rng(0)
    people = np.arange(30_000)
    home = np.where(people < 12_000, people // 2 * 2, people)
    income = random.normal(size=len(people)) + 2 * (people < 12_000)
    estimates = []
    for _ in range(12):
        drawn = random.random(len(people)) < 0.1
        followed = np.isin(home, home[drawn])
        answers = followed & (random.random(len(people)) < 0.75)
        first = pd.DataFrame({"pid": people, "hid": people, "dw": 10.0, "responded": 1})[drawn]
        second = pd.DataFrame({"pid": people, "hid": home, "dw": 10.0 * drawn, "responded": answers * 1})[followed]
        result = pybridge.weights(panel_of(first, second, weight="dw"), replicates=30)
        sets = result.cross_sectional.drop(columns="id").to_numpy()
        means = income[result.cross_sectional["id"].astype(int)] @ sets / sets.sum(axis=0)
        error = np.sqrt(np.mean((means[1:] - means[0]) ** 2))
        estimates.append([means[0], error, sets[:, 0].sum(), result.households["household_weight"].sum()])
    means, errors, persons, households = np.array(estimates).T
    assert means.mean() == pytest.approx(income.mean(), abs=0.02)
    assert 0.6 < errors.mean() / means.std(ddof=1) < 1.6
    assert persons.mean() == pytest.approx(30_000, rel=0.015)
    assert households.mean() == pytest.approx(24_000, rel=0.015)


def test_a_new_sample_that_reuses_household_numbers_is_not_taken_for_partners():
    again = couples(600).assign(pid=lambda frame: frame["pid"] + 5000)
    result = pybridge.weights(panel_of(couples(), pd.concat([couples(), again]), weight="dw"))
    assert (result.table["cross_sectional_weight"] == 100).all()
    assert any("taken for a new sample" in note for note in result.notes)


def test_the_cross_sectional_weights_meet_the_totals_too():
    partners = pd.DataFrame(
        {"pid": 5000 + np.arange(200), "hid": range(200), "dw": 0.0, "age": 25 + np.arange(200) % 9}
    )
    second = pd.concat([couples(), partners])
    totals = {"age": {"..39": 80_000, "40..": 130_000}}
    table = pybridge.weights(panel_of(couples(), second, weight="dw"), totals=totals).table
    is_old = second.set_index("pid")["age"][table["id"]].to_numpy() >= 40
    np.testing.assert_allclose(np.bincount(is_old, table["cross_sectional_weight"]), [80_000, 130_000])
