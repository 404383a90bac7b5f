"""The numbers are right: against statsmodels and the optimality conditions, and under changes that must not matter."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import optimize, stats

import pybridge
from benchmarks.effects_coverage import coverage
from benchmarks.effects_designs import HARD, SPARSE
from pybridge.examples.recruitment import true_effects
from pybridge.numerics.regression import expit

TREATMENTS = ["age", "online", "educ"]
NUMBERS = [
    "estimate",
    "std_error",
    "p_value",
    "conf_low",
    "conf_high",
    "joint_low",
    "joint_high",
    "p_adjusted",
    "ame",
    "ame_std_error",
]


def effects(data, **options):
    return pybridge.estimate_effects(data, "dropout", options.pop("treatments", TREATMENTS), **options)


def numbers(data, **options):
    return effects(data, **options).table.set_index("term")[NUMBERS]


def test_with_all_controls_kept_it_is_statsmodels_logit(survey):
    x = sm.add_constant(survey[["age", "online"]].join(survey.filter(regex="^x")))
    plain, robust = (
        sm.Logit(survey["dropout"], x).fit(disp=0, tol=1e-12, cov_type=kind) for kind in ("nonrobust", "HC0")
    )
    ours = numbers(survey.drop(columns="educ"), treatments=["age", "online"], keep="*")
    np.testing.assert_allclose(ours["estimate"], plain.params[1:3], atol=1e-8)
    np.testing.assert_allclose(ours["std_error"], np.maximum(plain.bse, robust.bse)[1:3], rtol=1e-6)
    margins = [fit.get_margeff(dummy=True) for fit in (plain, robust)]
    np.testing.assert_allclose(ours["ame"] / 100, margins[0].margeff[:2], atol=1e-8)
    np.testing.assert_allclose(
        ours["ame_std_error"] / 100, np.maximum(margins[0].margeff_se, margins[1].margeff_se)[:2], rtol=1e-6
    )


def test_interactions_subgroups_and_their_margins_match_statsmodels(survey):
    fit = effects(survey, treatments=["online", "educ"], interactions="online:educ", controls=[], keep=["x0", "x1"])
    model = smf.logit("dropout ~ online * educ + x0 + x1", survey).fit(disp=0, tol=1e-12)
    table = fit.table.set_index("term")
    assert table.at["online:educ=high", "estimate"] == pytest.approx(model.params["online:educ[T.high]"], abs=1e-8)
    online_if_high = fit.subgroups.query("term == 'online' and subgroup == 'educ: high'").iloc[0]
    assert online_if_high["estimate"] == pytest.approx(model.params[["online", "online:educ[T.high]"]].sum(), abs=1e-8)
    assert online_if_high["std_error"] == pytest.approx(fit.contrast({"online": 1, "online:educ=high": 1})["std_error"])

    def share(**setting):
        return 100 * model.predict(survey.assign(**setting)).mean()

    assert table.at["educ=high", "ame"] == pytest.approx(share(educ="high") - share(educ="low"), abs=1e-6)
    second_difference = (
        share(educ="high", online=1)
        - share(educ="high", online=0)
        - share(educ="low", online=1)
        + share(educ="low", online=0)
    )
    assert table.at["online:educ=high", "ame"] == pytest.approx(second_difference, abs=1e-6)


def test_clustered_errors_and_wald_test_match_statsmodels(survey):
    survey["team"] = np.arange(len(survey)) % 60
    fit = effects(survey, treatments=["educ"], controls=[], keep=["x0"], cluster="team")
    model = smf.logit("dropout ~ educ + x0", survey).fit(
        disp=0, cov_type="cluster", cov_kwds={"groups": survey["team"], "use_correction": False}
    )
    covariance = model.cov_params().iloc[1:3, 1:3] * 60 / 59
    np.testing.assert_allclose(fit.covariance, covariance, rtol=1e-6)
    test = fit.tests.iloc[0]
    wald = model.params[1:3] @ np.linalg.solve(covariance, model.params[1:3])
    assert np.isnan(test["chi2"])
    assert test["f"] == pytest.approx(wald / 2 * test["denominator_df"] / (test["denominator_df"] + 1), rel=1e-6)
    assert test["p_value"] == pytest.approx(stats.f.sf(test["f"], 2, test["denominator_df"]))


def test_linear_model_matches_least_squares(survey):
    ours = pybridge.estimate_effects(
        survey, "age", "online", model="linear", controls=[], keep=["x0", "x1"]
    ).table.iloc[0]
    plain, robust = (smf.ols("age ~ online + x0 + x1", survey).fit(cov_type=kind) for kind in ("nonrobust", "HC1"))
    assert ours["estimate"] == pytest.approx(plain.params["online"], abs=1e-9)
    assert ours["std_error"] == pytest.approx(max(plain.bse["online"], robust.bse["online"]), rel=1e-9)


def crowded(seed, rows=1200, terms=14):
    """About 170 events, and five controls behind each treatment."""
    random = np.random.default_rng(seed)
    x = random.standard_normal((rows, 5 * terms))
    d = 0.32 * x.reshape(rows, terms, 5).sum(axis=2) + 0.7 * random.standard_normal((rows, terms))
    data = pd.DataFrame(x).add_prefix("x").join(pd.DataFrame(d).add_prefix("d"))
    return data.assign(dropout=random.logistic(size=rows) < 0.5 * d[:, :4].sum(axis=1) - 2.2)


def test_many_controls_for_few_events_do_not_inflate_the_estimates():
    def mean_of_true_halves(**options):
        return np.mean([numbers(crowded(seed), treatments="d*", **options)["estimate"][:4] for seed in range(12)])

    reduced = mean_of_true_halves()
    assert reduced == pytest.approx(0.5, abs=0.035)
    assert mean_of_true_halves(keep="x*") > 1.08 * reduced


def test_the_bias_reduced_estimates_maximise_firths_penalised_likelihood():
    data = crowded(0, rows=500, terms=4)
    fit = effects(data, treatments="d*", shapes="linear", weak_confounders=False)
    assert fit.bias_reduced
    x = sm.add_constant(data[[*fit.table["term"], *fit.selected["control"].unique()]])
    model = sm.Logit(data["dropout"], x)
    best = optimize.minimize(
        lambda beta: -model.loglike(beta) - np.linalg.slogdet(-model.hessian(beta))[1] / 2, np.zeros(x.shape[1])
    )
    np.testing.assert_allclose(fit.table["estimate"], best.x[1:5], atol=1e-5)


def test_with_ample_events_it_is_the_plain_logit_on_the_chosen_controls(survey):
    fit = effects(survey.drop(columns="educ"), treatments=["age", "online"], shapes="linear", weak_confounders=False)
    x = sm.add_constant(survey[["age", "online", *fit.selected["control"].unique()]])
    np.testing.assert_allclose(fit.table["estimate"], sm.Logit(survey["dropout"], x).fit(disp=0).params[1:3], atol=1e-8)


def test_noise_controls_do_not_shrink_a_linear_effect_in_a_small_sample():
    def estimate(seed):
        x = np.random.default_rng(seed).standard_normal((60, 102))
        x[:, 1] += 0.7 * x[:, 0]
        return pybridge.estimate_effects(pd.DataFrame(x).add_prefix("x"), "x1", "x0", model="linear").table["estimate"][
            0
        ]

    assert np.mean([estimate(seed) for seed in range(40)]) == pytest.approx(0.7, abs=0.05)


@pytest.mark.parametrize("method", ["double-selection", "optimal-instrument"])
@pytest.mark.parametrize(
    "change",
    [
        lambda d: d.assign(age=d["age"] + 2000, x0=d["x0"] - 1e4),
        lambda d: d.assign(x0=d["x0"] * 1e200, x1=d["x1"] * -1e-5, x39=d["x39"] * 7 + 3),
        lambda d: d.assign(x39=1 - d["x39"], x25=1 - d["x25"]),
        lambda d: d.sample(frac=1, random_state=1),
        lambda d: d[d.columns[::-1]],
    ],
    ids=["shifted", "rescaled", "flipped", "rows reordered", "columns reordered"],
)
def test_results_ignore_origin_scale_direction_and_order(survey, change, method):
    survey.loc[::7, "x1"] = np.nan
    options = {"interactions": "online:age", "method": method}
    pd.testing.assert_frame_equal(numbers(change(survey), **options), numbers(survey, **options), rtol=1e-6, atol=1e-8)


def test_a_flipped_rescaled_or_reordered_treatment_changes_only_its_sign_or_unit(survey):
    before = numbers(survey)
    after = numbers(
        survey.assign(online=1 - survey["online"], age=survey["age"] / 10), treatments=TREATMENTS[::-1]
    ).loc[before.index]
    factor = np.array([10, -1, 1, 1])
    np.testing.assert_allclose(after["estimate"], before["estimate"] * factor, rtol=1e-6)
    np.testing.assert_allclose(
        after["joint_high"] - after["joint_low"], (before["joint_high"] - before["joint_low"]) * abs(factor), rtol=1e-6
    )
    np.testing.assert_allclose(after["p_adjusted"], before["p_adjusted"], rtol=1e-6)


def test_another_reference_gives_the_same_contrasts(survey):
    low, high = numbers(survey)["estimate"], numbers(survey, references={"educ": "high"})["estimate"]
    assert high["educ=medium"] == pytest.approx(low["educ=medium"] - low["educ=high"], abs=1e-8)


def test_bands_of_independent_terms_are_sidaks():
    random = np.random.default_rng(1)
    data = (
        pd.DataFrame(random.standard_normal((20_000, 12))).add_prefix("d").assign(dropout=random.integers(0, 2, 20_000))
    )
    table = effects(data, treatments=list(data)[:12]).table
    np.testing.assert_allclose(
        (table["joint_high"] - table["estimate"]) / table["std_error"],
        stats.norm.ppf((1 + 0.95 ** (1 / 12)) / 2),
        atol=0.04,
    )
    assert table["p_adjusted"].min() == pytest.approx(1 - (1 - table["p_value"].min()) ** 12, abs=0.02)


@pytest.mark.parametrize(
    "options",
    [
        {"method": "optimal-instrument"},
        {"method": "cross-fit"},
        {"penalty": "cv"},
        {"squares": True, "pairs": ["x0", "x1", "x2"]},
    ],
)
@pytest.mark.parametrize("model", ["logit", "linear"])
def test_other_estimators_agree_with_the_default_within_sampling_error(survey, options, model):
    default, other = (effects(survey, model=model, **more).table for more in ({}, options))
    assert np.all(np.abs(other["estimate"] - default["estimate"]) < 0.6 * default["std_error"])
    np.testing.assert_allclose(other["std_error"], default["std_error"], rtol=0.1)


def test_the_score_interval_is_close_to_walds_in_a_large_sample(survey):
    table = effects(survey, method="optimal-instrument").table
    for end in ("low", "high"):
        assert np.all(np.abs(table[f"score_{end}"] - table[f"conf_{end}"]) < 0.2 * table["std_error"])


def test_cross_fitting_follows_its_seed(survey):
    first, again, other = (numbers(survey, method="cross-fit", repeats=1, seed=seed)["estimate"] for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


def test_squares_remove_confounding_that_is_not_linear():
    random = np.random.default_rng(2)
    x = random.standard_normal((4000, 10))
    d = x[:, 0] ** 2 + x[:, 1] * x[:, 2] + random.standard_normal(4000)
    data = (
        pd.DataFrame(x)
        .add_prefix("x")
        .assign(d=d, dropout=random.random(4000) < expit(0.6 * (x[:, 0] ** 2 + x[:, 1] * x[:, 2]) - 1))
    )
    assert effects(data, treatments="d").table["p_value"][0] < 1e-10
    fit = effects(data, treatments="d", squares=True, pairs="x*")
    assert abs(fit.table["estimate"][0]) < 0.1
    assert {"x0²", "x1 × x2"} <= set(fit.selected["control"])


def test_diagnostics_show_the_confounding_that_selection_removes():
    data, options, truth = SPARSE["confounded binary"](np.random.default_rng(3))
    fit = pybridge.estimate_effects(data, **options)
    estimates = fit.comparison.set_index("estimator")["estimate"]
    assert (
        estimates["double selection"]
        == fit.table["estimate"][0]
        == fit.penalty_path.set_index("penalty_scale")["estimate"][1.0]
    )
    assert estimates["unadjusted"] > truth["a"] + 0.2
    assert {"x0", "x10", "x20", "x30"} <= set(fit.selected.query("step == 'treatment'")["control"])
    assert 0.4 < fit.table["variation_left"][0] < 0.7


def test_the_example_study_has_the_published_shape_and_finds_its_true_effects():
    fit = pybridge.run_study(pybridge.example("recruitment").with_name("study.toml"))["effects"]
    assert (len(fit.table), fit.table["n"][0]) == (26, 5908)
    assert fit.table["term"].map(true_effects()).between(fit.table["joint_low"], fit.table["joint_high"]).all()
    assert fit.simulated


@pytest.mark.parametrize("name", ["confounded binary", "clusters", "weights"])
def test_intervals_cover_in_a_short_seeded_study(name):
    figures = coverage((SPARSE | HARD)[name], 30)
    assert min(figures["pointwise"], figures["joint"]) >= 0.8
    assert abs(figures["bias"]) < figures["length"] / 6


def test_progress_rises_from_the_first_column_read_to_the_end(survey):
    shares = []
    pybridge.estimate_effects(survey, "dropout", "online", progress=lambda done, total: shares.append(done / total))
    assert shares == sorted(shares)
    assert (shares[0], shares[-1]) == (0, 1)
    assert sum(0 < share < 0.5 for share in shares) > 30
