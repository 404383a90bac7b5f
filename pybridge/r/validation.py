"""Does method="hdm" give what the real hdm gives, on the user's own data?"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pybridge.archive import Dataset
from pybridge.arrays import Floats, Ints, Mask
from pybridge.declarations.effects import EffectsOptions
from pybridge.effects import hdm
from pybridge.effects.design import make_design
from pybridge.errors import listing
from pybridge.r.bridge import RMissingError
from pybridge.r.reference import Reference, ask_hdm, recording_of
from pybridge.studies.effects import Effects, rows_of, run_effects
from pybridge.studies.request import Request
from pybridge.studies.result import Result
from pybridge.studies.study import Study

if TYPE_CHECKING:
    from pybridge.reporting.style import Chart

TOLERANCE = 1e-6
#: In log-odds per standard deviation. Such a standard error comes from rounding, and changes with the rows' order.
_ABSURD_ERROR = 1000


@dataclass(frozen=True, eq=False, repr=False)
class Validation(Result):
    title = "Check against hdm"
    #: Term by term: hdm, our method="hdm", their difference, and our default.
    table: pd.DataFrame
    passed: bool
    verdict: str
    #: Whether hdm's figures are a recording, and not from a run on this machine.
    recorded: bool
    #: "hdm", "method=hdm" and "default" -> seconds.
    seconds: dict[str, float]
    notes: tuple[str, ...]
    study: Study
    inputs: list[Dataset]

    def summary(self) -> pd.DataFrame:
        shown = [
            "term",
            "hdm_estimate",
            "our_estimate",
            "hdm_std_error",
            "our_std_error",
            "difference",
            "same_controls",
        ]
        return self.table[[*shown, "default_estimate", "default_std_error"]]

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"validation": self.table}

    def plot(self) -> "Chart":
        from pybridge.reporting.effect_charts import side_by_side

        names = {
            "hdm": "hdm (recording)" if self.recorded else "hdm in R",
            "our": 'pybridge, method="hdm"',
            "default": "pybridge, default",
        }
        series = [
            self.table[["term", "label"]].assign(
                source=name, estimate=centre, conf_low=centre - half, conf_high=centre + half
            )
            for key, name in names.items()
            for centre, half in [(self.table[f"{key}_estimate"], 1.96 * self.table[f"{key}_std_error"])]
        ]
        return side_by_side(
            pd.concat(series), "source", "pybridge beside hdm", "Estimate ± 1.96 standard errors", self.simulated
        )

    def charts(self) -> dict[str, Callable[[], "Chart"]]:
        return {"validation": self.plot}


def run(request: Request, options: EffectsOptions) -> Validation:
    return run_validation(rows_of(request, options), request.study, lambda: request.progress(0, 1))


def run_validation(data: Dataset, study: Study, waiting: Callable[[], None] | None = None) -> Validation:
    options = study.options(EffectsOptions)
    plain = options.but(weights=None, cluster=None, strata=None, penalty="plug-in", method="double-selection")
    dropped = [name for name in (options.weights, options.cluster, options.strata) if name]
    plain = plain.but(exclude=[*plain.exclude, *dropped])
    notes = (
        [f"hdm takes no weights, clusters or strata, so all three estimates ignore {listing(dropped)}."]
        if dropped
        else []
    )
    problem = hdm.problem_of(make_design(data, plain.but(method="hdm")))
    try:
        theirs = Reference.of(problem, ask_hdm(problem, waiting), recorded=False)
    except RMissingError as missing:
        if (recording := recording_of(problem)) is None:
            raise
        theirs = recording
        notes.append(f"hdm's figures and time are a recording, made on another machine. {missing}")
    start = time.perf_counter()
    ours = hdm.run(problem)
    middle = time.perf_counter()
    default = run_effects(data, study.model_copy(update={"effects": plain}))
    seconds = {"hdm": theirs.seconds, "method=hdm": middle - start, "default": time.perf_counter() - middle}

    table, passed, verdict = compare(problem, theirs, ours)
    beside = default.table[["label", "estimate", "std_error"]].rename(
        columns={"estimate": "default_estimate", "std_error": "default_std_error"}
    )
    table = table.join(beside).assign(hdm_source="recording" if theirs.recorded else "live")
    table["why_default_differs"] = _why_default_differs(table, default)
    times = ", ".join(f"{name} {value:.3g} s" for name, value in seconds.items())
    notes += [f"{theirs.versions}. Times: {times}.", *dict.fromkeys(filter(None, table["why_default_differs"]))]
    return Validation(table, passed, verdict, theirs.recorded, seconds, (verdict, *notes), study, [data])


def compare(problem: hdm.Problem, theirs: Reference, ours: hdm.Answer) -> tuple[pd.DataFrame, bool, str]:
    """The table, whether it passes, and the verdict in words."""
    table, caveat = _terms(problem, theirs, ours), ""
    answered = np.isfinite(theirs.estimates) & ~ours.determined
    if problem.logit and answered.any() and not table["agrees"][answered].all():
        rough, exact, copies = theirs.for_outcome[answered.argmax()], ours.for_outcome[0], _copies(problem.x)
        if not _same(rough, exact, copies) and _same(theirs.converged, exact, copies):
            table = _terms(problem, theirs, hdm.run(problem, first_step=rough))
            caveat = (
                " That is given hdm's first lasso: glmnet stopped early, "
                f"and differs in {listing(np.array(problem.names)[rough != exact])}; "
                "run to convergence, it chooses what we do."
            )
    if not answered.any():
        return table, False, "FAILED: hdm has no usable estimate here, so nothing could be compared."
    whose = "a recording of hdm" if theirs.recorded else "hdm"
    if failed := listing(table["term"][~table["agrees"] & answered]):
        return table, False, f"FAILED: {failed} differ from {whose} by over {TOLERANCE:g} or in the controls chosen."
    if skipped := listing(table["term"][~answered]):
        caveat += f" Not compared, since hdm failed or the controls determine it: {skipped}."
    if broken := listing(table["term"][answered & ~_has_error(problem, theirs)]):
        caveat += f" hdm's standard error broke down, so only the estimate and controls are compared, for {broken}."
    agreement = f"agree with {whose} to {table['difference'][answered].max():.0e}"
    return table, True, f"PASSED: the results {agreement}, with the same controls.{caveat}"


def _has_error(problem: hdm.Problem, theirs: Reference) -> Mask:
    limit = _ABSURD_ERROR if problem.logit else np.inf
    return np.asarray(theirs.errors * problem.x[:, : problem.treatments].std(axis=0) < limit)


def _terms(problem: hdm.Problem, theirs: Reference, ours: hdm.Answer) -> pd.DataFrame:
    estimates, errors, copies = ours.solution.coefficients, ours.solution.uncertainty.errors, _copies(problem.x)
    own = np.eye(problem.treatments, len(problem.names), dtype=bool)
    chosen = [(each.for_outcome | each.for_term | problem.kept) & ~own for each in (theirs, ours)]
    same = np.array([_same(one, other, copies) for one, other in zip(*chosen, strict=True)])
    their_errors = np.where(_has_error(problem, theirs), theirs.errors, np.nan)
    size = np.fmax(1, np.fmax(np.abs(theirs.estimates), their_errors))  # relative above 1, as for effects in dollars
    error_gap = np.where(np.isnan(their_errors), 0, np.abs(errors - their_errors))
    difference = np.maximum(np.abs(estimates - theirs.estimates), error_gap) / size
    their_controls, our_controls = (["; ".join(np.array(problem.names)[row]) for row in rows] for rows in chosen)
    return pd.DataFrame(
        {
            "term": problem.names[: problem.treatments],
            "hdm_estimate": theirs.estimates,
            "our_estimate": estimates,
            "hdm_std_error": theirs.errors,
            "our_std_error": errors,
            "difference": difference,
            "same_controls": same,
            "hdm_controls": their_controls,
            "our_controls": our_controls,
            "agrees": same & (difference <= TOLERANCE),
        }
    )


def _copies(x: Floats) -> Ints:
    """For each column, the first that equals it up to origin, scale and sign. A lasso may choose any of them."""
    probes = np.random.default_rng(0).standard_normal((len(x), 2))
    marks = np.round(np.abs(x.T @ (probes - probes.mean(axis=0))) / np.maximum(x.std(axis=0), 1e-9)[:, None], 4)
    return np.asarray(np.unique(marks[:, 0] + 1j * marks[:, 1], return_inverse=True)[1])


def _same(one: Mask, other: Mask, copies: Ints) -> bool:
    return set(copies[one]) == set(copies[other])


def _why_default_differs(table: pd.DataFrame, default: Effects) -> list[str]:
    moved = ((table["default_estimate"] - table["hdm_estimate"]) / table["default_std_error"]).abs() > 0.1
    ratio = table["default_std_error"] / table["hdm_std_error"]
    resized = ~ratio.between(0.9, 1.1) & table["default_std_error"].notna()
    reasons = {
        "hdm's standard error depends on where the treatment's scale starts and on all but certain rows; "
        "the default's does not.": resized & default.design.logit,
        "The default removes the bias that many controls for few events give a logit; hdm does not.": (
            moved & default.bias_reduced
        ),
        "The default selects controls by a corrected rule and keeps all treatments in one model; hdm does not.": (
            moved | resized
        ),
    }
    return list(np.select(list(reasons.values()), list(reasons), "").tolist())
