"""Retention curves and differences, against sums by hand and a known truth."""

import numpy as np
import pandas as pd
import pytest

import pybridge
from benchmarks import hazard_designs as designs
from pybridge.errors import InputError
from pybridge.hazard import survival
from pybridge.hazard.adjustment import adjusted_curves, weights_for_group
from tests.hazard.conftest import simulated_file, simulated_panel


def at(table, **keys):
    (row,) = table[(table[list(keys)] == pd.Series(keys)).all(axis=1)].to_dict("records")
    return row


def test_kaplan_meier_and_greenwood_by_hand():
    at_risk = np.array([[1, 0, 0], [1, 1, 0], [1, 1, 0], [1, 1, 1], [1, 1, 1]], dtype=bool)
    event = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 0], [0, 0, 1], [0, 0, 0]], dtype=bool)
    curve = survival.kaplan_meier(at_risk, event, np.ones(5))
    np.testing.assert_allclose(curve.shares, [0.8, 0.6, 0.3])
    greenwood = curve.shares**2 * np.cumsum([1 / (5 * 4), 1 / (4 * 3), 1 / (2 * 1)])
    np.testing.assert_allclose((curve.influence**2).sum(axis=0), greenwood)


def test_the_influence_on_an_adjusted_share_is_its_derivative_in_a_persons_weight():
    random = np.random.default_rng(0)
    controls = np.column_stack([np.ones(200), random.standard_normal((200, 2))])
    member = controls[:, 1] + random.standard_normal(200) > 0
    stays = controls[:, 1:] + random.standard_normal((200, 2)) > 0
    weights = random.uniform(0.5, 2, 200)
    groups = [weights_for_group(group, controls, weights) for group in (member, ~member)]

    def curve(factors):
        held = [type(group)(group.weights * factors, 0) for group in groups]
        return adjusted_curves(
            lambda w: survival.share_of(np.ones_like(stays), stays, w), held, controls, weights * factors
        )[0]

    for person in range(6):
        nudged = curve(1 + 1e-6 * (np.arange(200) == person))
        slope = (nudged.shares - curve(np.ones(200)).shares) / 1e-6
        np.testing.assert_allclose(curve(np.ones(200)).influence[person], slope, atol=1e-7)


@pytest.fixture(scope="module")
def confounded():
    frame, keys, _ = simulated_file("unobserved frailty", people=8000, returning=-1)
    return frame, pybridge.estimate_effects(pybridge.load_panel(frame, **keys), "dropout", "treated")


@pytest.mark.parametrize("measure", ["no wave missed", "responding"])
def test_the_adjusted_difference_is_that_between_everyone_treated_and_nobody(confounded, measure):
    design = designs.Design(frailty=1.2, returning=-1)
    shares = []
    for forced in (1, 0):
        answered = designs.simulate(design, 60_000, np.random.default_rng(5), forced).status[:, :5] == designs.RESPONDED
        shares.append(answered.all(axis=1).mean() if measure == "no wave missed" else answered[:, -1].mean())
    truth = 100 * (shares[0] - shares[1])
    table = confounded[1].retention_difference
    adjusted, plain = (at(table, measure=measure, adjustment=how, time=4) for how in ("adjusted", "plain"))
    assert adjusted["conf_low"] < truth < adjusted["conf_high"] < 0
    assert plain["conf_high"] < truth - 5


def test_the_plain_difference_counts_all_who_joined_and_those_who_came_back(confounded):
    frame, fit = confounded
    arm = frame.groupby("id")["treated"].first()
    answered = frame[frame["wave"] == 8].set_index("id")["status"] == designs.RESPONDED
    shares = answered.groupby(arm).mean()
    row = at(fit.retention_difference, measure="responding", adjustment="plain", time=7)
    assert (row["estimate"], row["people"]) == (pytest.approx(100 * (shares[1] - shares[0])), 8000)
    assert any(sentence.startswith("Among all who joined, the share who answered 7 waves") for sentence in fit.findings)


def test_recruits_who_never_answer_count_and_their_gaps_adjust_nothing():
    frame, keys, _ = simulated_file("unobserved frailty", people=3000)
    frame["treated"] = frame.groupby("id")["treated"].transform("first")
    silent = (frame["id"] % 5 == 0) & (frame["treated"] == 1)
    frame.loc[silent, "status"] = designs.REFUSED
    frame.loc[silent, ["x0", "x1", "x2", "z0", "z1"]] = np.nan
    fit = pybridge.estimate_effects(pybridge.load_panel(frame, **keys), "dropout", "treated")
    for adjustment in ("plain", "adjusted"):
        assert at(fit.retention, group="1", adjustment=adjustment, time=0)["retention"] == pytest.approx(0.8, abs=0.02)


def test_a_changing_treatment_has_curves_by_its_first_value_and_no_difference():
    fit = pybridge.estimate_effects(simulated_panel("censoring"), "dropout", ["treated", "x0"])
    assert fit.retention_difference.empty
    assert fit.retention["time"].max() == 5  # people rotate out after six waves
    starts = fit.retention.query("variable == 'x0' and time == 0 and adjustment == 'plain'")
    assert len(starts) == 4  # quarters
    assert starts["at_risk"].sum() == 900


def test_there_are_no_curves_at_one_wave():
    fit = pybridge.estimate_effects(simulated_panel("households"), "dropout", "treated", at_wave=1)
    assert "retention" not in fit.tables()
    with pytest.raises(InputError, match="all of a panel's waves"):
        fit.plot_retention()


def test_differences_are_from_the_hazard_models_reference():
    """The first category has enough people, but they leave so soon that it is rare among the person-waves."""
    random = np.random.default_rng(0)
    group = np.repeat(["a", "b", "c"], [35, 700, 700])
    stays = np.minimum(random.geometric(np.where(group == "a", 0.8, 0.1)), 8)
    stays[:2] = 8
    person = np.repeat(np.arange(len(group)), stays)
    frame = pd.DataFrame({"pid": person, "group": group[person]})
    frame["wave"] = frame.groupby("pid").cumcount() + 1
    fit = pybridge.estimate_effects(pybridge.load_panel(frame, id="pid", wave="wave"), "dropout", "group")
    assert set(fit.table["reference"]) == set(fit.retention_difference["reference"]) == {"b"}


def test_no_difference_between_shares_passes_100_points():
    histories = ["aaa"] * 200 + ["aan"] * 3 + ["ann"] * 11 + ["aaa"]
    frame = pd.DataFrame(
        (person + 1, wave + 1, letter == "a", person >= 203)
        for person, history in enumerate(histories)
        for wave, letter in enumerate(history)
    ).set_axis(["id", "wave", "responded", "late"], axis=1)
    fit = pybridge.estimate_effects(pybridge.load_panel(frame, id="id", wave="wave"), "dropout", "late")
    last = fit.retention_difference.query("time == 2 and adjustment == 'plain'").iloc[0]
    assert (last["estimate"], last["conf_low"]) == pytest.approx((100 * (1 / 12 - 200 / 203), -100))
