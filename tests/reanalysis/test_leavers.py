"""Who left, the model at the first wave, the tipping point, and what is said and saved."""

import numpy as np
import pytest
import statsmodels.formula.api as smf

from pybridge.declarations.robustness import RobustnessOptions
from pybridge.panels import load_panel
from pybridge.reanalysis.leavers import first_wave_model, who_left
from pybridge.reanalysis.sample import sample_of
from pybridge.reanalysis.specification import specify
from tests.reanalysis.simulated import check, everybody, thinned

FULL = everybody()
LONG = thinned(FULL, -1.2 + 0.7 * np.clip(FULL["y"] * FULL["x"], -2, 2))
FIRST = FULL[FULL["year"] == 2001].assign(left=lambda rows: ~rows["pid"].isin(LONG.query("year == 2003")["pid"]))


@pytest.fixture(scope="module")
def result():
    return check(LONG, "y", ["x"])


def test_who_left_gives_the_standardised_difference_of_first_answers(result):
    groups = FIRST.groupby("left")["x"]
    expected = groups.mean().diff().iloc[1] / np.sqrt(groups.var(ddof=0).mean())
    assert result.who_left.set_index("variable").loc["x", "standardised_difference"] == pytest.approx(expected)


def test_the_first_wave_model_sets_stayers_against_everybody_and_against_leavers(result):
    row = result.first_wave.iloc[0]
    crossed = smf.ols("y ~ x * left", FIRST).fit(cov_type="HC0")
    assert row["everybody"] == pytest.approx(smf.ols("y ~ x", FIRST).fit().params["x"])
    assert row["stayers"] == pytest.approx(crossed.params["x"])
    assert row["gap"] == pytest.approx(crossed.params["x:left[T.True]"])
    assert row["gap_std_error"] == pytest.approx(crossed.bse["x:left[T.True]"], rel=1e-3)
    assert row["p_value"] < 0.001


def test_under_random_dropout_the_first_wave_tests_keep_their_level():
    options = RobustnessOptions(outcome="y", terms=["x", "educ"])
    statistics, p_values = [], []
    for seed in range(80):
        full = everybody(people=400, waves=2, seed=seed)
        model = specify(load_panel(thinned(full, np.full(len(full), -1.0), seed), id="pid", wave="year"), options)
        sample = sample_of(model, options)
        first = first_wave_model(model, sample)
        statistics += list(first.table["difference"] / first.table["std_error"])
        p_values += [first.joint_p_value, who_left(model, sample, model.variables()).joint_p_value]
    assert 0.85 < np.std(statistics) < 1.15
    assert 0.42 < np.mean(p_values) < 0.58


def test_leavers_with_the_needed_mean_bring_everybody_to_the_threshold():
    row = check(LONG, "y", threshold=1).tipping.iloc[0]
    assert row["missing_share"] == pytest.approx(FIRST["left"].mean())
    assert np.where(FIRST["left"], row["leavers_needed"], row["stayers"]).mean() == pytest.approx(1)


def test_leavers_with_the_needed_coefficient_make_the_finding_vanish(result):
    last = FULL[FULL["year"] == 2003]
    left = FIRST["left"].to_numpy()
    stayers = smf.ols("y ~ x", last[~left]).fit()
    imagined = stayers.predict(last) + left * result.tipping["gap_needed"][0] * (last["x"] - last["x"].mean())
    assert abs(smf.ols("y ~ x", last.assign(y=imagined)).fit().params["x"]) < 0.1 * stayers.params["x"]


def test_the_paragraph_gives_the_figures_and_what_is_assumed(result):
    row = result.table.iloc[0]
    assert f"{row['unweighted']:.3f}" in result.paragraph and f"{row['estimate']:.3f}" in result.paragraph
    assert "only if" in result.paragraph and "no bias" not in result.paragraph and "nan" not in result.paragraph


def test_without_attrition_nothing_moves_and_nothing_is_tested():
    result = check(FULL, "y", ["x"])
    assert result.table["estimate"][0] == pytest.approx(result.table["unweighted"][0])
    assert result.tests.empty and "no attrition to check" in result.paragraph


def test_the_table_the_reply_and_the_weights_are_saved_and_labels_stay_text(tmp_path):
    result = check(LONG.rename(columns={"x": "x_%&"}), "y", ["x_%&"])
    names = {path.name for path in result.save(tmp_path, ["tex", "docx", "dta"])}
    assert {"robustness.docx", "model_weights.csv", "model_weights.dta", "model_weights.R", "reply.txt"} <= names
    assert r"x\_\%\&" in (tmp_path / "robustness.tex").read_text()
    assert (tmp_path / "reply.txt").read_text().strip() == result.paragraph
