"""Does method="hdm" give what the real hdm gives, on the user's own data?"""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pybridge.archive import Dataset
from pybridge.declarations.effects import EffectsOptions
from pybridge.effects import hdm
from pybridge.effects.design import Design
from pybridge.errors import listing
from pybridge.progress import part_of
from pybridge.r.agreement import compare, of_full_rank
from pybridge.r.bridge import RMissingError
from pybridge.r.reference import HdmReference, ask_hdm, recording_of
from pybridge.studies.effects import Effects, run_effects
from pybridge.studies.request import Request
from pybridge.studies.result import Result
from pybridge.studies.study import Study
from pybridge.wording import amount, counted

if TYPE_CHECKING:
    from pybridge.reporting.style import Chart


#: The user's own estimates count as one of this many parts of the work, and hdm as the rest.
_PARTS = 10


@dataclass(frozen=True, eq=False, repr=False)
class Validation(Result):
    title = "Check against hdm"
    #: Term by term: the user's own estimates, hdm's, those of our method "hdm", and the difference of the last two.
    table: pd.DataFrame
    passed: bool
    verdict: str
    #: Whether hdm's figures are a recording, and not from a run on this machine.
    recorded: bool
    #: "hdm", "method=hdm" and "own" -> seconds.
    seconds: dict[str, float]
    notes: tuple[str, ...]
    study: Study
    inputs: list[Dataset]

    @property
    def findings(self) -> list[str]:
        return [self.verdict]

    def summary(self) -> pd.DataFrame:
        figures = [f"{source}_{figure}" for source in ("own", "hdm", "our") for figure in ("estimate", "std_error")]
        return self.table[["term", *figures, "same_controls", "agrees"]]

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"validation": self.table}

    def plot(self) -> "Chart":
        from pybridge.reporting.effect_charts import side_by_side

        sources = {
            "own": "Your estimates",
            "hdm": "hdm (recording)" if self.recorded else "hdm in R",
            "our": "pybridge's method “hdm”",
        }
        series = []
        for key, source in sources.items():
            estimate = self.table[f"{key}_estimate"]
            half = 1.96 * self.table[f"{key}_std_error"]
            ends = {"conf_low": estimate - half, "conf_high": estimate + half}
            series.append(self.table[["term", "label"]].assign(source=source, estimate=estimate, **ends))
        return side_by_side(
            pd.concat(series), "source", "pybridge beside hdm", "Estimate ± 1.96 standard errors", self.simulated
        )

    def charts(self) -> dict[str, Callable[[], "Chart"]]:
        return {"validation": self.plot}


def run(request: Request, options: EffectsOptions) -> Validation:
    start = time.perf_counter()
    own = run_effects(request.data, request.study, part_of(request.progress, 0, _PARTS))
    own_seconds = time.perf_counter() - start
    as_stored = hdm.problem_of(_design_for_hdm(own))
    problem = of_full_rank(as_stored)
    notes = []
    if dropped := len(as_stored.names) - len(problem.names):
        notes.append(f"Neither side was given {counted(dropped, 'control column')} that other columns determine.")
    if own.sample.pooled:
        notes.append("Both sides were given the person-waves as independent rows, with a dummy for each level.")

    def in_r(done: int, total: int) -> None:
        request.progress(total + (_PARTS - 1) * done, _PARTS * total)

    try:
        theirs = HdmReference.of(problem, ask_hdm(problem, in_r), recorded=False)
    except RMissingError as missing:
        if (recording := recording_of(problem)) is None:
            raise RMissingError(f"No check was made. {missing}") from None
        theirs = recording
        notes.append(f"hdm's figures and time were recorded on another machine. {missing}")
    start = time.perf_counter()
    ours = hdm.run(problem)
    seconds = {"hdm": theirs.seconds, "method=hdm": time.perf_counter() - start, "own": own_seconds}

    agreement = compare(problem, theirs, ours)
    notes.append(_on_own_estimates(own))
    beside = own.table[["term", "label", "estimate", "std_error"]]
    beside = beside.rename(columns={"estimate": "own_estimate", "std_error": "own_std_error"})
    table = agreement.table.merge(beside, how="left")
    table["label"] = table["label"].fillna(table["term"])
    table["hdm_source"] = "recording" if theirs.recorded else "live"
    table["why_own_differs"] = _why_own_differs(table, own)
    notes += dict.fromkeys(filter(None, table["why_own_differs"]))
    notes.append(
        f"{theirs.versions}. hdm took {amount(seconds['hdm'])} s, our copy of it {amount(seconds['method=hdm'])} s, "
        f"and your estimates {amount(own_seconds)} s."
    )
    return Validation(
        table, agreement.passed, agreement.verdict, theirs.recorded, seconds, tuple(notes), request.study, own.inputs
    )


def _design_for_hdm(own: Effects) -> Design:
    """The same rows, terms and candidates, without the sample design."""
    sample = own.sample
    moved = {factor.name: factor.reference for factor in own.design.factors if factor.note}
    options = sample.options.but(
        method="hdm",
        penalty="plug-in",
        weights=None,
        cluster=None,
        strata=None,
        exclude=[*sample.options.exclude, *own.design.sampled_by.values()],
        references=moved | sample.options.references,
    )
    return replace(sample, options=options).design(within=own.design.rows)


def _on_own_estimates(own: Effects) -> str:
    method = own.design.options.method
    if method == "hdm":
        return "Your own estimates come from that method."
    design = " with the sample design" if own.design.sampled_by else ""
    return f"Your own estimates come from the method “{method}”{design}, which hdm does not have."


def _why_own_differs(table: pd.DataFrame, own: Effects) -> list[str]:
    """For each term, the first reason that may explain why the user's own figures differ from hdm's."""
    design = own.design
    moved = ((table["own_estimate"] - table["hdm_estimate"]) / table["own_std_error"]).abs() > 0.1
    resized = ~(table["own_std_error"] / table["hdm_std_error"]).between(0.9, 1.1) & table["own_std_error"].notna()
    reasons = {
        f"Your estimates use the sample design ({listing(design.sampled_by.values())}); hdm cannot.": (
            (moved | resized) & design.sampling.complex
        ),
        "hdm's standard error depends on where the treatment's scale starts and on all but certain rows; yours does "
        "not.": resized & design.logit,
        "Your estimates are rid of the bias that many controls for few events give a logit; hdm's are not.": (
            moved & own.estimates.bias_reduced
        ),
        "Your controls may be curved and are chosen by a corrected rule, and all treatments stay in the model; in hdm "
        "neither holds.": moved | resized,
    }
    return list(np.select(list(reasons.values()), list(reasons), "").tolist())
