"""method="hdm" against recordings of the real hdm everywhere, and against R itself where it is installed."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import pybridge
from pybridge import InputError
from pybridge.effects import hdm
from pybridge.examples.recruitment import STUDIES
from pybridge.r import agreement
from pybridge.r.bridge import call_r
from pybridge.r.reference import HdmReference, ask_hdm, recording_of
from r_reference.cases import CASES, problem
from tests.effects.test_estimates import effects
from tests.r.programs import PEERS


def compare(*arguments):
    found = agreement.compare(*arguments)
    return found.table, found.passed, found.verdict


@pytest.mark.parametrize("case", [*CASES, *STUDIES])
def test_agrees_with_the_recording_of_hdm(case):
    made = problem(case)
    table, passed, verdict = compare(made, recording_of(made), hdm.run(made))
    assert passed, verdict
    assert table["agrees"].all()
    assert "a recording" in verdict


@pytest.mark.parametrize("fault", ["estimates", "errors", "for_term"])
def test_the_verdict_fails_when_something_is_off(fault):
    made = problem(CASES[0])
    theirs = recording_of(made)
    wrong = getattr(theirs, fault).copy()
    wrong[1] = ~wrong[1] if fault == "for_term" else wrong[1] + 3e-6
    _, passed, verdict = compare(made, replace(theirs, **{fault: wrong}), hdm.run(made))
    assert not passed
    assert verdict.startswith("FAILED")
    assert "differ for x1," in verdict


@pytest.mark.parametrize("error", [np.nan, 3e26])
@pytest.mark.parametrize("estimates_agree", [True, False])
def test_where_hdms_standard_error_breaks_down_the_estimate_is_still_compared(error, estimates_agree):
    made = problem(CASES[0])
    theirs = recording_of(made)
    theirs = replace(theirs, errors=theirs.errors * error, estimates=theirs.estimates + 1e-5 * (not estimates_agree))
    _, passed, verdict = compare(made, theirs, hdm.run(made))
    assert passed == estimates_agree
    assert "broke down" in verdict


@pytest.mark.parametrize("glmnet_converges_to_ours", [True, False])
def test_a_different_first_lasso_passes_only_if_glmnet_stopped_early(glmnet_converges_to_ours):
    made = problem(CASES[0])
    exact = hdm.run(made)
    rough = exact.for_outcome[0] | (np.arange(len(made.names)) == 30)
    other = hdm.run(made, first_step=rough)
    theirs = replace(
        recording_of(made),
        estimates=other.solution.coefficients,
        errors=other.solution.uncertainty.errors,
        for_outcome=other.for_outcome,
        for_term=other.for_term,
        converged=exact.for_outcome[0] if glmnet_converges_to_ours else rough,
    )
    _, passed, verdict = compare(made, theirs, exact)
    assert passed == ("glmnet stopped early" in verdict) == glmnet_converges_to_ours


def test_the_public_method_reports_the_recorded_numbers():
    table = pybridge.estimate_effects(pybridge.example("recruitment"), method="hdm", **STUDIES["logit"]).table
    theirs = recording_of(problem("logit"))
    np.testing.assert_allclose(table[["estimate", "std_error"]].T, [theirs.estimates, theirs.errors], atol=1e-6)


def test_without_r_a_recording_is_shown_as_one_and_other_data_is_refused(survey, monkeypatch):
    monkeypatch.setenv("PYBRIDGE_R_PYTHON", "no-such-python")
    check = pybridge.validate(pybridge.example("recruitment"), **STUDIES["linear"])
    assert check.passed
    assert set(check.table["hdm_source"]) == {"recording"}
    assert check.verdict.startswith("No check was made in R")
    own = pybridge.estimate_effects(pybridge.example("recruitment"), **STUDIES["linear"]).table
    assert check.table["own_estimate"].tolist() == own["estimate"].tolist()
    with pytest.raises(InputError, match=r"No check was made.*conda env create"):
        pybridge.validate(survey, "dropout", "online")


@pytest.mark.parametrize("case", CASES[2:4])
def test_agrees_with_live_hdm(live_hdm, case):
    made = problem(case)
    assert compare(made, HdmReference.of(made, ask_hdm(made), recorded=False), hdm.run(made))[1]


def test_dummies_that_add_up_to_a_constant_do_not_spoil_the_check(live_hdm):
    """Only the treatment predicts the outcome, so that hdm's weights take two values."""
    random = np.random.default_rng(0)
    frame = pd.get_dummies(random.integers(4, size=2000), prefix="group", dtype=float)
    frame["web"] = random.integers(2, size=2000)
    frame["y"] = random.random(2000) < 0.1 + 0.2 * frame["web"]
    check = pybridge.validate(frame, "y", "web")
    assert check.verdict.startswith("PASSED:")
    assert check.table["hdm_std_error"][0] == pytest.approx(check.table["our_std_error"][0])


def test_a_term_that_is_not_compared_is_counted_and_gets_its_true_reason():
    made = problem(CASES[0])
    theirs = recording_of(made)
    theirs = replace(theirs, estimates=theirs.estimates * [1, np.nan, 1], recorded=False)
    _, passed, verdict = compare(made, theirs, hdm.run(made))
    assert passed
    assert verdict.startswith("PASSED for 2 of 3 terms")
    assert "For x1, nothing is compared, since hdm gave no estimate." in verdict


def test_a_model_over_all_waves_is_checked(live_hdm, long):
    check = pybridge.validate(pybridge.load_panel(long, id="pid", wave="year"), "dropout", "age")
    assert check.verdict.startswith("PASSED:")
    assert "wave=" in check.table["hdm_controls"][0]


def test_r_reports_its_steps(live_r, tmp_path):
    (script := tmp_path / "f.R").write_text('f <- function() { message("step done"); Sys.sleep(1); list(a = 1) }')
    seen = []
    call_r(script, "f", [], seen.append)
    assert seen[-1] == 1


def test_the_logit_lasso_is_glmnets(live_r):
    made = problem("correlated dummies, logit 1")
    beta = hdm.logit_lasso((made.x - made.x.mean(axis=0)) / made.x.std(axis=0), made.y).coefficients(
        np.arange(len(made.names))
    )[1:]
    assert np.count_nonzero(beta) > 2
    np.testing.assert_allclose(
        beta / made.x.std(axis=0),
        call_r(PEERS.with_name("hdm.R"), "converged_lasso", [], x=made.x, y=made.y)["beta"],
        atol=1e-6,
    )


def test_hdms_logit_rounds_as_glm_does_where_certain_rows_are_mispredicted(live_r, tmp_path):
    random = np.random.default_rng(0)
    x = np.append(random.standard_normal(3000), [14, 14.5, 15, 15.5, 16])
    y = np.append(random.logistic(size=3000) < 2 * x[:3000], [0] * 5)
    (script := tmp_path / "f.R").write_text("f <- function(x, y) list(index = predict(glm(c(y) ~ c(x), binomial)))")
    index = hdm.glm(x[:, None], y)[1]
    assert 25 < index[-1] < 30
    np.testing.assert_allclose(index, call_r(script, "f", [], x=x, y=y)["index"], atol=1e-8)


def test_estimates_and_errors_are_glms_and_sandwichs(live_r, survey):
    theirs = call_r(PEERS, "plain_logit", [], x=survey[["age", "online", "x0", "x1"]], y=survey["dropout"])
    table = effects(survey, treatments=["age", "online"], controls=[], keep=["x0", "x1"]).table
    np.testing.assert_allclose(
        table[["estimate", "std_error"]].T,
        [theirs["estimate"][1:3], np.maximum(theirs["model_based"], theirs["robust"])[1:3]],
        rtol=1e-6,
    )


@pytest.mark.parametrize("parts", ["weights", "cluster", "strata", "weights cluster", "weights cluster strata"])
def test_design_based_errors_are_surveys(live_r, survey, parts):
    rows = np.arange(len(survey))
    design = {
        "weights": np.exp(survey["x3"] / 2),
        "cluster": rows % 101,
        "strata": rows % 101 // 4,
    }  # one stratum has a lone cluster
    plain = {"weights": rows * 0 + 1, "cluster": rows, "strata": rows * 0}
    used = {name: design[name] for name in parts.split()}
    theirs = call_r(
        PEERS, "survey_logit", [], x=survey[["age", "online", "x0", "x1"]], y=survey["dropout"], **plain | used
    )
    fit = effects(
        survey.assign(**used),
        treatments=["age", "online"],
        controls=[],
        keep=["x0", "x1"],
        **{name: name for name in used},
    )
    np.testing.assert_allclose(fit.table["estimate"], theirs["estimate"][1:3], rtol=1e-6)
    np.testing.assert_allclose(fit.covariance, theirs["covariance"].reshape(5, 5)[1:3, 1:3], rtol=1e-6)


def test_r_can_fail_crash_or_be_cancelled_without_harm(live_r, tmp_path):
    (script := tmp_path / "f.R").write_text(
        'fails <- function() stop("no luck")\ncrashes <- function() tools::pskill(Sys.getpid(), '
        "9)\nsleeps <- function() Sys.sleep(600)\n"
    )

    def cancel(steps):
        raise TimeoutError

    for function, packages, message in (
        ("fails", [], "no luck"),
        ("crashes", [], "R crashed"),
        ("fails", ["nosuch"], r'install.packages\("nosuch"\)'),
    ):
        with pytest.raises(InputError, match=message):
            call_r(script, function, packages)
    with pytest.raises(TimeoutError):
        call_r(script, "sleeps", [], cancel)
