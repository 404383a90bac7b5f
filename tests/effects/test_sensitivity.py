"""The sensitivity to an unobserved confounder, and which controls moved a term."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import pybridge
from benchmarks.sensitivity import planted
from pybridge.effects import omitted
from pybridge.errors import InputError
from pybridge.reporting.images import spec_of

CONTROLS = ["x0", "x1", "x2", "x3"]


@pytest.fixture(scope="module")
def linear():
    return planted(np.random.default_rng(0), 500, logit=False)[0]


def least_squares(frame, controls=CONTROLS, treatment="treated", **options):
    return pybridge.estimate_effects(frame, "y", treatment, model="linear", controls=controls, keep=controls, **options)


def test_the_linear_model_gives_what_pysensemakr_gave(linear):
    """Recorded from version 0.0.8 by `python -m benchmarks.sensitivity --pysensemakr`."""
    row = least_squares(linear, benchmark=["x0", "x1"], benchmark_times=2).sensitivity.iloc[0]
    exact = ["robustness_value", "partial_r2", "r2_treatment", "r2_outcome", "bound_low"]
    assert row[exact].tolist() == pytest.approx(
        [0.257307017834, 0.081848078816, 0.176369490484, 0.19737946506, 0.192724090969], abs=1e-10
    )
    assert row["adjusted_std_error"] == pytest.approx(0.092150398432, abs=1e-10)
    assert row["robustness_value_interval"] == pytest.approx(0.18916975, abs=1e-6)


def test_a_confounder_of_the_robustness_values_strength_leaves_nothing(linear):
    frame = linear.assign(dose=7 * linear["treated"] + linear["x9"])
    share = least_squares(frame, treatment="dose").sensitivity["robustness_value"][0]
    others = sm.add_constant(frame[CONTROLS])
    treatment = sm.OLS(frame["dose"], others).fit().resid
    outcome = sm.OLS(frame["y"], others.join(frame["dose"])).fit().resid
    noise = sm.OLS(frame["x20"], others.join(frame[["dose", "y"]])).fit().resid
    parts = np.sqrt([share, (1 - share) * share, (1 - share) ** 2])
    frame["hidden"] = sum(
        part * values / values.std() for part, values in zip(parts, (treatment, outcome, noise), strict=True)
    )
    assert least_squares(frame, [*CONTROLS, "hidden"], "dose").table["estimate"][0] == pytest.approx(0, abs=1e-10)


def test_the_robustness_value_of_a_very_clear_effect_is_where_the_treatment_runs_out_of_variance():
    assert omitted.robustness_value(4.0, 0.5) == pytest.approx((16 - 0.25) / 17)
    assert omitted.robustness_value(0.1, 0.2) == 0
    assert omitted.as_strong_as(omitted.Strength(0.4, 0.1), times=2) is None


def test_in_a_logit_the_bound_in_points_reaches_the_truth_under_a_planted_confounder():
    frame, effect = planted(np.random.default_rng(1), 40_000, logit=True)
    fit = pybridge.estimate_effects(frame[[*CONTROLS, "treated", "y"]], "y", "treated")
    row = fit.sensitivity.iloc[0]
    assert (row["benchmark"], row["estimate"]) == ("x0", fit.table["ame"][0])
    assert fit.table["ame_low"][0] > effect + 2
    assert row["bound_conf_low"] < effect < row["bound_low"] + 1
    assert f"between {row['bound_low']:.1f} and {row['bound_high']:.1f} points" in fit.explain_sensitivity("treated")


def test_weights_count_as_repeated_rows(linear):
    times = 1 + linear.index % 3
    weighted = least_squares(linear.assign(w=times), weights="w").sensitivity
    repeated = least_squares(linear.loc[linear.index.repeat(times)]).sensitivity
    columns = ["robustness_value", "bound_low"]
    np.testing.assert_allclose(weighted[columns], repeated[columns])


def test_a_benchmark_need_not_have_been_chosen_but_must_be_a_control(survey):
    plain, named = (pybridge.estimate_effects(survey, "dropout", "online", benchmark=name) for name in (None, "x9"))
    assert "x9" not in plain.model_of(0).variables
    pd.testing.assert_frame_equal(plain.table, named.table)
    assert 0 < named.sensitivity["r2_treatment"][0] < plain.sensitivity["r2_treatment"][0] / 20
    with pytest.raises(InputError, match="x9 is not among the controls"):
        pybridge.estimate_effects(survey, "dropout", "online", benchmark="x9", exclude="x9")


def test_without_controls_there_is_a_robustness_value_and_no_bound(linear):
    fit = least_squares(linear, [])
    assert fit.sensitivity["robustness_value"][0] > 0.2
    assert np.isnan(fit.sensitivity["bound_low"][0])
    assert fit.moved_by.empty
    assert spec_of(fit.plot_sensitivity())


def test_the_contour_of_zero_passes_through_the_robustness_value(linear):
    fit = least_squares(linear)
    points = pd.DataFrame(max(spec_of(fit.plot_sensitivity())["datasets"].values(), key=len)).query("is_zero")
    share = fit.sensitivity["robustness_value"][0]
    assert np.interp(share, points["r2_treatment"], points["r2_outcome"]) == pytest.approx(share, rel=0.01)


def test_a_controls_shift_is_what_leaving_it_out_would_undo(linear):
    frame = linear.assign(dose=7 * linear["treated"] + linear["x9"], band=pd.qcut(linear["x0"], 3, labels=list("abc")))
    moved = least_squares(frame, ["band", "x1", "x2"], "dose").moved_by
    assert moved["control"][0] == "band"
    columns = sm.add_constant(pd.get_dummies(frame[["dose", "band", "x1", "x2"]], drop_first=True, dtype=float))
    whole = sm.OLS(frame["y"], columns).fit()
    for row in moved.to_dict("records"):
        kept = [name for name in columns if not name.startswith(row["control"])]
        without = sm.OLS(frame["y"], columns[kept]).fit()
        assert row["estimate_without"] == pytest.approx(without.params["dose"])
        assert row["error_ratio"] == pytest.approx(whole.bse["dose"] / without.bse["dose"], rel=0.003)


def test_the_findings_name_a_control_that_moves_a_logit_or_costs_it_precision(survey):
    frame = survey.assign(echo=survey["online"] + 0.3 * np.random.default_rng(1).standard_normal(len(survey)))
    both, without = (
        pybridge.estimate_effects(frame, "dropout", "online", controls=names, keep=names)
        for names in (["x1", "echo"], ["echo"])
    )
    row = both.moved_by.set_index("control").loc["x1"]
    assert row["estimate_without"] == pytest.approx(without.table["estimate"][0], abs=0.02)
    assert any("The control echo makes the standard error" in sentence for sentence in without.findings)


def test_a_bounds_interval_allows_for_the_error_in_the_benchmark(linear):
    """Against the jackknife over 25 groups of rows, which are the clusters too."""
    frame = linear.assign(block=linear.index % 25)
    fit = least_squares(frame, benchmark="x0", benchmark_times=3, cluster="block")
    without = pd.concat(
        least_squares(frame[frame["block"] != block], benchmark="x0", benchmark_times=3).sensitivity
        for block in range(25)
    )
    row, term = fit.sensitivity.iloc[0], fit.table.iloc[0]
    critical = (term["conf_high"] - term["estimate"]) / term["std_error"]
    for end in ("low", "high"):
        error = abs(row[f"bound_conf_{end}"] - row[f"bound_{end}"]) / critical
        assert error == pytest.approx(np.sqrt(24 * without[f"bound_{end}"].var(ddof=0)), rel=0.05)
        assert error > 1.2 * row["adjusted_std_error"]
