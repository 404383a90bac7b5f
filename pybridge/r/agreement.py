"""Whether our method "hdm" and R's hdm agree on one problem, term by term."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pybridge.arrays import Array, Floats, Mask
from pybridge.effects import hdm
from pybridge.numerics.algebra import independent
from pybridge.numerics.matrix import fingerprints
from pybridge.r.reference import HdmReference
from pybridge.wording import counted, series

TOLERANCE = 1e-6
#: In log-odds per standard deviation. Such an error comes from a few rows whose weight is all but rounding, and its
#: sixth digit changes with the order of the rows.
_ABSURD_ERROR = 10


@dataclass(frozen=True, eq=False)
class Agreement:
    """How our method "hdm" compares with R's hdm."""

    #: A row for each term. `not_compared` says what was left out of its comparison, and why.
    table: pd.DataFrame
    passed: bool
    verdict: str


def of_full_rank(problem: hdm.HdmProblem) -> hdm.HdmProblem:
    """Drop the controls that are combinations of a constant and earlier columns, as R's lm would.

    A lasso's choice among such columns is arbitrary. If they add up to a constant, hdm's second lasso can even fit the
    weighted treatment exactly, which leaves rounding noise for a standard error. With more columns than rows, any
    column is a combination of others, and all stay.
    """
    rows, columns = problem.x.shape
    if columns >= rows:
        return problem
    is_treatment = np.arange(columns) < problem.treatments
    order = np.argsort(~(is_treatment | problem.kept), kind="stable")
    centred = problem.x[:, order] - problem.x.mean(axis=0)[order]
    stays = is_treatment.copy()
    stays[order] |= independent(centred.T @ centred) & (np.ptp(centred, axis=0) > 0)
    names = np.array(problem.names)[stays].tolist()
    return replace(problem, x=problem.x[:, stays], names=names, kept=problem.kept[stays])


def compare(problem: hdm.HdmProblem, theirs: HdmReference, ours: hdm.HdmResult) -> Agreement:
    table = _terms(problem, theirs, ours)
    caveats = []
    if problem.logit and _differing(table):
        glmnets_choice = theirs.for_outcome[np.isfinite(theirs.estimates).argmax()]
        our_choice = ours.for_outcome[0]
        copies = _copies(problem.x)
        if not _same(glmnets_choice, our_choice, copies) and _same(theirs.converged, our_choice, copies):
            table = _terms(problem, theirs, hdm.run(problem, first_step=glmnets_choice))
            borderline = series(np.array(problem.names)[glmnets_choice != our_choice])
            caveats.append(
                f"That is given hdm's first lasso: glmnet stopped early, and differs in {borderline}. "
                "Run to convergence, it chooses what we do."
            )
    for reason, terms in table[table["not_compared"] != ""].groupby("not_compared", sort=False)["term"]:
        caveats.append(f"For {series(terms)}, {reason}.")

    whose = "a recording of R's hdm" if theirs.recorded else "R's hdm"
    compared = int(table["agrees"].notna().sum())
    if differing := _differing(table):
        verdict = f"FAILED: pybridge's method “hdm” and {whose} differ for {series(differing)}, "
        verdict += "by over a millionth or in the controls chosen."
    elif not compared:
        verdict = "No term could be compared."
    else:
        some = f" for {compared} of {counted(len(table), 'term')}" * (compared < len(table))
        opening = "No check was made in R here, but" if theirs.recorded else f"PASSED{some}:"
        verdict = f"{opening} pybridge's method “hdm” agrees with {whose} to a millionth, with the same controls."
    return Agreement(table, compared > 0 and not differing, " ".join([verdict, *caveats]))


def _differing(table: pd.DataFrame) -> list[str]:
    return list(table.loc[~table["agrees"].fillna(True), "term"])


def _has_error(problem: hdm.HdmProblem, theirs: HdmReference) -> Mask:
    limit = _ABSURD_ERROR if problem.logit else np.inf
    return np.asarray(theirs.errors * problem.x[:, : problem.treatments].std(axis=0) < limit)


def _terms(problem: hdm.HdmProblem, theirs: HdmReference, ours: hdm.HdmResult) -> pd.DataFrame:
    estimates = ours.solution.coefficients
    errors = ours.solution.uncertainty.errors
    copies = _copies(problem.x)
    is_the_term = np.eye(problem.treatments, len(problem.names), dtype=bool)
    chosen = [(each.for_outcome | each.for_term | problem.kept) & ~is_the_term for each in (theirs, ours)]
    same = np.array([_same(one, other, copies) for one, other in zip(*chosen, strict=True)])
    their_errors = np.where(_has_error(problem, theirs), theirs.errors, np.nan)
    size = np.fmax(1, np.fmax(np.abs(theirs.estimates), their_errors))  # relative above 1, as for effects in dollars
    error_gap = np.where(np.isnan(their_errors), 0, np.abs(errors - their_errors))
    difference = np.maximum(np.abs(estimates - theirs.estimates), error_gap) / size
    their_controls, our_controls = (["; ".join(np.array(problem.names)[row]) for row in rows] for rows in chosen)
    omissions = {
        "nothing is compared, since hdm gave no estimate": ~np.isfinite(theirs.estimates),
        f"nothing is compared, since {hdm.FITTED_EXACTLY}": ours.determined,
        "only the estimate and the controls are compared, since hdm's standard error broke down": np.isnan(
            their_errors
        ),
    }
    is_compared = np.isfinite(theirs.estimates) & ~ours.determined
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
            "agrees": pd.Series(same & (difference <= TOLERANCE), dtype="boolean").where(is_compared),
            "not_compared": np.select(list(omissions.values()), list(omissions), ""),
        }
    )


def _copies(x: Floats) -> Array:
    """Give the columns marks that are equal for copies, since a lasso may choose any of these."""
    return fingerprints(lambda probes: x.T @ probes, len(x), x.var(axis=0))


def _same(one: Mask, other: Mask, copies: Array) -> bool:
    return set(copies[one]) == set(copies[other])
