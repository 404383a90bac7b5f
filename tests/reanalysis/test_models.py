"""The user's model is the one that other programs fit, and the weights take its bias away."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import pybridge
from tests.reanalysis.simulated import check, everybody, thinned

FULL = everybody()
LONG = thinned(FULL, -1.2 + 0.7 * np.clip(FULL["y"] * FULL["x"], -2, 2))
LAST = LONG[LONG["year"] == 2003]


def with_weights(result, long):
    weights = result.weights.rename(columns={"id": "pid", "wave": "year"})
    return long.merge(weights, on=[key for key in ("pid", "year") if key in weights])


def test_categories_and_interactions_have_the_usual_coefficients_and_robust_errors():
    result = check(LONG, "y", ["educ", "female:x"])
    assert list(result.table["term"]) == ["educ=middle", "educ=high", "female", "x", "female:x"]
    plain = smf.ols("y ~ educ + female * x", LAST).fit(cov_type="HC0")
    np.testing.assert_allclose(result.table["unweighted"], plain.params[1:])
    np.testing.assert_allclose(result.table["unweighted_std_error"], plain.bse[1:], rtol=1e-3)
    rows = with_weights(result, LAST)
    weighted = smf.wls("y ~ educ + female * x", rows, weights=rows["weight"]).fit()
    np.testing.assert_allclose(result.table["estimate"], weighted.params[1:])


def test_a_yes_no_outcome_gets_a_logit_but_its_mean_is_a_share():
    np.testing.assert_allclose(
        check(LONG, "happy", ["x"]).table["unweighted"], smf.logit("happy ~ x", LAST).fit(disp=0).params["x"]
    )
    np.testing.assert_allclose(check(LONG, "happy").table["unweighted"], LAST["happy"].mean())


def test_a_pooled_model_clusters_by_person_and_can_have_a_dummy_for_each_wave():
    result = check(LONG, "y", ["x", "wave"], model="pooled")
    plain = smf.ols("y ~ x + C(year)", LONG).fit(cov_type="cluster", cov_kwds={"groups": LONG["pid"]})
    row = result.table.set_index("term")
    np.testing.assert_allclose(row.loc[["x", "wave=2003"], "unweighted"], plain.params[["x", "C(year)[T.2003]"]])
    np.testing.assert_allclose(row.loc["x", "unweighted_std_error"], plain.bse["x"], rtol=2e-3)


def test_within_persons_is_the_fixed_effects_estimate_even_with_gaps():
    gappy = LONG.drop(LONG[LONG["year"] == 2002].sample(frac=0.2, random_state=0).index)
    result = check(gappy, "y", ["x", "female"], model="within")
    demeaned = gappy[["y", "x"]] - gappy.groupby("pid")[["y", "x"]].transform("mean")
    assert result.table["unweighted"][0] == pytest.approx(smf.ols("y ~ x - 1", demeaned).fit().params["x"])
    assert np.isnan(result.table["estimate"][1]) and any("no estimate of female" in note for note in result.notes)
    handed_out = smf.wls("outcome ~ term_1 - 1", result.weights, weights=result.weights["weight"]).fit()
    assert result.table["estimate"][0] == pytest.approx(handed_out.params["term_1"])


def test_a_change_score_and_an_earlier_answer_as_a_term():
    wide = LONG.pivot(index="pid", columns="year", values=["y", "x"]).dropna()
    wide.columns = [f"{name}{year}" for name, year in wide.columns]
    change = smf.ols("I(y2003 - y2002) ~ x2002", wide).fit().params["x2002"]
    assert check(LONG, "y", ["x"], model="change", since=2002).table["unweighted"][0] == pytest.approx(change)
    lagged = check(LONG, "y", ["x", "y@2001"])
    np.testing.assert_allclose(lagged.table["unweighted"], smf.ols("y2003 ~ x2003 + y2001", wide).fit().params[1:])
    at_first = smf.ols("y ~ x", LONG[LONG["year"] == 2001]).fit().params["x"]
    assert lagged.first_wave["everybody"][0] == pytest.approx(at_first)


@pytest.mark.parametrize(("outcome", "model"), [("y", "wave"), ("happy", "wave"), ("y", "pooled")])
def test_the_weights_remove_a_bias_that_hides_in_the_product_of_outcome_and_term(outcome, model):
    full = everybody(people=8000, seed=1)
    long = thinned(full, -1.2 + 0.7 * np.clip((full["y"] - 0.3) * full["x"], -2, 2))
    truth = check(full, outcome, ["x"], model=model, replicates=20).table["estimate"][0]
    row = check(long, outcome, ["x"], model=model).table.iloc[0]
    assert abs(row["unweighted"] - truth) > 4 * row["std_error"]
    assert abs(row["estimate"] - truth) < 2 * row["std_error"]
    assert row["difference_p_value"] < 0.001


def test_what_random_dropout_does_by_shrinking_later_waves_is_not_put_down_to_who_left():
    full = everybody(people=4000)
    full["y"] += full["x"] * (full["year"] - 2001)
    row = check(thinned(full, np.full(len(full), -0.5)), "y", ["x"], model="pooled").table.iloc[0]
    assert row["from_wave_sizes"] == pytest.approx(1 - (0.62 + 2 * 0.62**2) / (1 + 0.62 + 0.62**2), abs=0.03)
    assert row["unweighted"] + row["from_wave_sizes"] + row["difference"] == pytest.approx(row["estimate"])
    assert row["difference_p_value"] > 0.01


def test_item_nonresponse_is_counted_apart_and_weighted_for():
    full = everybody(people=6000)
    earlier = full.groupby("pid")["y"].shift()
    skips = (full["year"] == 2003) & (earlier > 0.5) & (full["pid"] % 2 == 0)
    long = full.assign(y=full["y"].mask(skips))[(full["pid"] > 100) | (full["year"] == 2001)]
    result = check(long, "y")
    counts = result.missing.iloc[0]
    assert (counts["eligible"], counts["attrition"]) == (6000, 100)
    assert counts["item_nonresponse"] == (skips & (full["pid"] > 100)).sum()
    truth = full.loc[full["year"] == 2003, "y"].mean()
    assert abs(result.table["estimate"][0] - truth) < 0.15 * abs(result.table["unweighted"][0] - truth)


def test_those_outside_the_subgroup_are_not_missing():
    result = check(LONG.assign(y=LONG["y"].where(LONG["female"] == 1)), "y", ["x"], where={"female": 1})
    women = LAST[LAST["female"] == 1]
    assert result.table["unweighted"][0] == pytest.approx(smf.ols("y ~ x", women).fit().params["x"])
    assert result.missing["item_nonresponse"][0] == 0
    assert result.missing["eligible"][0] == FULL["female"].sum() / 3


def test_the_panels_weights_and_clusters_come_along():
    long = LONG.assign(w=1 + LONG["pid"] % 5, psu=LONG["pid"] // 10)
    row = check(long, "y", ["x"], panel={"weight": "w", "cluster": "psu"}).table.iloc[0]
    last = long[long["year"] == 2003]
    plain = smf.wls("y ~ x", last, weights=last["w"]).fit(cov_type="cluster", cov_kwds={"groups": last["psu"]})
    assert row["unweighted"] == pytest.approx(plain.params["x"])
    assert row["unweighted_std_error"] == pytest.approx(plain.bse["x"], rel=0.01)


def test_a_term_that_was_asked_once_is_carried_forward():
    once = LONG.assign(female=LONG["female"].where(LONG["year"] == 2001))
    assert check(once, "y", ["female"]).table["unweighted"][0] == check(LONG, "y", ["female"]).table["unweighted"][0]


def test_an_outcome_that_is_copied_onto_earlier_rows_is_not_taken_for_an_earlier_answer():
    final = LONG["pid"].map(LAST.set_index("pid")["y"])
    copied = check(LONG.assign(y=final), "y", ["x"])
    once = check(LONG.assign(y=final.where(LONG["year"] == 2003)), "y", ["x"])
    assert copied.first_wave.empty
    assert copied.table["estimate"][0] == pytest.approx(once.table["estimate"][0], abs=0.01)


def test_a_wide_file_gives_the_same_by_stem_or_by_column():
    wide = LONG.pivot(index="pid", columns="year", values=["y", "x"])
    wide.columns = [f"{name}_{year}" for name, year in wide.columns]
    wide = wide.assign(**{f"resp_{year}": wide[f"y_{year}"].notna() * 1 for year in (2001, 2002, 2003)})
    panel = pybridge.load_panel(wide.reset_index(), id="pid", responded="resp_{wave}")
    expected = check(LONG, "y", ["x"], wave=2002)
    for result in (pybridge.robustness(panel, "y", ["x"], wave=2002), pybridge.robustness(panel, "y_2002", ["x"])):
        assert result.table["unweighted"][0] == pytest.approx(expected.table["unweighted"][0])
        pd.testing.assert_frame_equal(result.first_wave, expected.first_wave)


@pytest.mark.parametrize(
    ("outcome", "terms", "options", "message"),
    [
        ("y", ["nothing"], {}, "nothing"),
        ("y", [], {"family": "logit"}, "yes/no outcome"),
        ("educ", [], {}, "count as yes"),
        ("y", ["x:female:educ"], {}, "one variable or two"),
        ("y", ["female"], {"model": "within"}, "No term varies within persons"),
        ("y", [], {"model": "within"}, "needs terms"),
        ("y", ["x"], {"model": "change", "wave": 2001}, "two waves or more"),
        ("y", ["x"], {"since": 2001}, "no first wave"),
        ("y", ["x"], {"focus": "z"}, "no term of the model"),
        ("y", ["x"], {"references": {"educ": "low"}}, "no term of the model"),
        ("y", ["y"], {}, "both the outcome and a term"),
        ("y", ["female"], {"where": {"female": 1}}, "one value"),
        ("y", [], {"arm": "x"}, "needs 2 to 20"),
        ("y", [], {"blocks": "educ"}, "belong to a trial"),
    ],
)
def test_a_model_that_cannot_be_fitted_is_refused_with_the_cause(outcome, terms, options, message):
    with pytest.raises(pybridge.InputError, match=message):
        check(LONG, outcome, terms, **options)
