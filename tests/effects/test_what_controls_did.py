"""The unadjusted estimate, the controls' contributions, and the finding that tells of them."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit

import pybridge
from pybridge.reporting.effect_tables import journal_table
from pybridge.reporting.images import spec_of


def mediated(seed, rows=3000):
    """School lowers dropout only through the degree and the income that follow from it."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.standard_normal((rows, 6))).add_prefix("x")
    school = (random.random(rows) < 0.4) * 1.0
    degree = 1.5 * school + random.standard_normal(rows)
    income = school + 0.3 * degree + random.standard_normal(rows)
    index = -0.5 - 0.4 * degree - 0.3 * income + 0.5 * frame["x0"]
    outcomes = {"y": (random.random(rows) < expit(index)) * 1.0, "score": index + random.standard_normal(rows)}
    return frame.assign(school=school, degree=degree, income=income, **outcomes)


def with_all(frame, outcome, treatments="school", **options):
    names = ["degree", "income", "x0"]
    return pybridge.estimate_effects(frame, outcome, treatments, controls=names, keep=names, **options)


def test_the_unadjusted_estimate_is_the_plain_logit_on_every_scale():
    frame = mediated(0)
    fit = pybridge.estimate_effects(frame, "y", ["school", "x1"], exclude="score")
    plain = sm.Logit(frame["y"], sm.add_constant(frame[["school", "x1"]])).fit(disp=0)
    np.testing.assert_allclose(fit.table["unadjusted"], plain.params[1:], rtol=1e-6)
    np.testing.assert_allclose(fit.table["unadjusted_std_error"], plain.bse[1:], rtol=0.02)
    points = 100 * plain.get_margeff(dummy=True).margeff
    np.testing.assert_allclose(fit.on_scale("points").summary()["unadjusted"], points, rtol=1e-5)
    (rows,) = spec_of(fit.plot("odds-ratio"))["datasets"].values()
    np.testing.assert_allclose([row["unadjusted_estimate"] for row in rows], np.exp(plain.params[1:]), rtol=1e-6)
    table = journal_table(fit.estimates)
    assert (table.header[1], table.rows[0][1]) == ("Unadjusted", f"−{-plain.params['school']:.3f}")
    assert len(table.note.split()) < 45


def test_a_linear_contribution_is_minus_the_coefficient_times_the_slope():
    frame = mediated(1).assign(x1=lambda frame: 7 * frame["x1"] + frame["degree"])
    treatments = ["school", "x1"]
    moved = with_all(frame, "score", treatments, model="linear").moved_by.set_index(["term", "control"])
    full = sm.OLS(frame["score"], sm.add_constant(frame[[*treatments, "degree", "income", "x0"]])).fit()
    assert len(moved) == 6
    for (term, control), row in moved.iterrows():
        slope = sm.OLS(frame[control], sm.add_constant(frame[treatments])).fit().params[term]
        assert row["contribution"] == pytest.approx(-full.params[control] * slope)


@pytest.mark.parametrize("options", [{}, {"method": "cross-fit", "repeats": 1}, {"method": "optimal-instrument"}])
@pytest.mark.parametrize(("outcome", "model"), [("y", "logit"), ("score", "linear")])
def test_contributions_add_up(outcome, model, options):
    frame = mediated(2).drop(columns={"y", "score"} - {outcome})
    fit = pybridge.estimate_effects(frame, outcome, ["school", "x1"], model=model, **options)
    sums = fit.moved_by.groupby("term", sort=False)["contribution"].sum()
    np.testing.assert_allclose(sums, fit.table["estimate"] - fit.table["unadjusted"], atol=1e-9)


def test_the_errors_of_contributions_are_their_spread_over_samples():
    tables = pd.concat(with_all(mediated(seed, 1500), "y").moved_by for seed in range(80)).groupby("control")
    np.testing.assert_allclose(tables["std_error"].mean(), tables["contribution"].std(), rtol=0.25)


def test_the_sum_of_weak_controls_is_traced_to_its_columns():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.standard_normal((3000, 120))).add_prefix("x")
    weak = frame.iloc[:, :40].sum(axis=1) * 0.05
    frame["d"] = weak + random.standard_normal(3000)
    frame["y"] = weak + random.standard_normal(3000)
    fit = pybridge.estimate_effects(frame, "y", "d", model="linear")
    assert (fit.selected["step"] == "weak").any()
    traced = fit.moved_by[fit.moved_by["source"] == "weak sum"]
    assert len(traced) >= 2
    assert set(traced["control"]) <= set(frame.columns[:40])
    change = fit.table["estimate"][0] - fit.table["unadjusted"][0]
    assert fit.moved_by["contribution"].sum() == pytest.approx(change, rel=1e-3)


def test_the_first_finding_gives_both_estimates_and_the_way_to_leave_the_controls_out():
    frame = mediated(3).drop(columns="score")
    fit = pybridge.estimate_effects(frame, "y", "school")
    assert fit.suggested_exclude == ["degree", "income"]
    for figure in np.exp(fit.table.loc[0, ["unadjusted", "estimate"]].astype(float)):
        assert f" {figure:.2f} (95% CI" in fit.findings[0]
    assert "exclude=['degree', 'income']" in fit.findings[0]
    again = pybridge.estimate_effects(frame, "y", "school", exclude=fit.suggested_exclude)
    assert again.suggested_exclude == []
    assert again.findings[0].startswith("“school” at 1 goes with lower odds")


def test_no_finding_speaks_of_controls_that_the_model_lacks():
    fit = pybridge.estimate_effects(mediated(4)[["y", "school"]], "y", "school")
    assert "control" not in " ".join(fit.findings)
    assert "unadjusted" not in fit.summary()


def test_many_clear_terms_give_four_findings_at_most():
    frame = mediated(5)
    fit = pybridge.estimate_effects(frame.drop(columns="score"), "y", ["degree", "income", "x0", "x1", "x2"])
    assert len(fit.findings) <= 4
    assert all(f"“{name}" in " ".join(fit.findings) for name in ("degree", "income", "x0"))


def test_a_near_copy_stays_in_and_the_finding_gives_the_estimate_without_it():
    frame = mediated(6)[["y", "school", "x0"]]
    frame["reported"] = np.abs(frame["school"] - (np.random.default_rng(0).random(len(frame)) < 0.04))
    fit = pybridge.estimate_effects(frame, "y", "school")
    without = pybridge.estimate_effects(frame, "y", "school", exclude="reported").table.iloc[0]
    assert fit.suggested_exclude == ["reported"]
    assert f"the odds ratio is {without['odds_ratio']:.2f} (95% CI {without['odds_low']:.2f} to" in fit.findings[0]


def test_notes_beyond_five_are_among_the_decisions():
    frame = mediated(7).assign(left=lambda frame: frame["y"], team=lambda frame: frame.index % 20)
    frame["x1"] = frame["x1"].mask(frame.index < 9)
    frame["x2"] += 5
    options = {"where": {"x3": "-2.."}, "cluster": "team", "interactions": "x1:x2", "exclude": "score"}
    fit = pybridge.estimate_effects(frame, "y", ["school", "x1", "x2"], **options)
    assert len(fit.notes) == 5
    assert fit.decisions["decision"].str.contains("centred at their means").any()


def test_a_further_outcome_without_events_costs_only_its_column():
    frame = mediated(8).drop(columns="score").assign(never=0.0, seldom=lambda frame: (frame.index < 3) * 1.0)
    fit = pybridge.estimate_effects(frame, "y", "school", beside=["never", "seldom"], controls="x*")
    assert fit.table["estimate"].notna().all()
    assert any("“never” has no estimates" in note and "“seldom” has no estimates" in note for note in fit.notes)
    assert fit.more_files({"tex"})["side_by_side.tex"].count(b"not estimable") == 2
    with pytest.raises(pybridge.InputError, match="nevre"):
        pybridge.estimate_effects(frame, "y", "school", beside="nevre")
