"""What users must be told of an analysis: why a term has no estimate, and the notes under the table."""

from collections import Counter

import numpy as np

from pybridge.arrays import Floats
from pybridge.effects import estimators
from pybridge.effects.design import Design
from pybridge.effects.regression import Regression, null_space, weighted_gram
from pybridge.effects.selection import Selection
from pybridge.errors import InputError, listing

_FEW_CLUSTERS = 30
_FEWEST_EFFECTIVE_UNITS = 3
_LITTLE_VARIATION = 0.1


def require_an_estimate(design: Design, problems: list[str]) -> None:
    if all(problems):
        others = ", nor can any other term" if len(problems) > 1 else ""
        raise InputError(
            f"{design.terms[0].name} cannot be estimated{others}: {problems[0]}. "
            "Merge small categories, choose another reference, or exclude the controls concerned."
        )


def unestimable(design: Design, selection: Selection, full: Regression) -> list[str]:
    """For each term, why the data do not pin it down; empty if they do."""
    estimable = full.estimable(estimators.term_columns(design, full))
    controls = design.controls.names(np.concatenate([design.controls.kept, selection.for_outcome, selection.added]))
    if design.logit and full.separated.mean() > 0.9:
        raise InputError(
            "Separation: the outcome is predicted perfectly from "
            f"{listing([*(t.name for t in design.terms), *controls], 12)}. "
            "Exclude the columns that were recorded with or after the outcome, or use fewer controls for so few events."
        )
    if not design.logit and np.std(full.residuals) < 1e-7 * np.std(design.outcome):
        raise InputError(
            "The outcome is an exact combination of the treatments and "
            f"{listing(controls, 12) or 'nothing else'}. Exclude its parts."
        )
    if estimable.all():
        return [""] * len(estimable)
    names = np.array(["", *(term.name for term in design.terms), *controls])
    aliases = np.abs(null_space(weighted_gram(full.columns, design.sampling.weights))) > 1e-5

    def cause(column: int) -> str:
        if not aliases[column].any():
            return "separation: everyone in its category, or in the reference, has the same outcome"
        partners = [name for name in names[aliases[:, aliases[column].argmax()]] if name not in ("", names[column])]
        if not partners:
            return "empty cell: nobody has this combination"
        return f"it is determined by {listing(partners)}" + (
            " (an empty cell)" if any(":" in name for name in [*partners, names[column]]) else ""
        )

    return ["" if fine else cause(column) for column, fine in enumerate(estimable, start=1)]


def all_problems(solution: estimators.Solution, known: list[str]) -> list[str]:
    """Add what shows only in the solution to the reasons known before it."""
    spread = solution.uncertainty
    thin = spread.degrees_of_freedom < _FEWEST_EFFECTIVE_UNITS - 1
    unsolved = ~np.isfinite(solution.coefficients) | ~(spread.errors > 0)
    reasons = [
        "too few clusters or heavily weighted rows carry its information",
        "no convergence: its estimating equation has no solution",
    ]
    found = np.select([thin, unsolved], reasons, "").tolist()
    return [first or second for first, second in zip(known, found, strict=True)]


def notes_on(design: Design, problems: list[str], left: Floats, chosen: int, bias_reduced: bool) -> list[str]:
    names = [term.name for term in design.terms]
    controls, rows = design.controls, len(design.outcome)
    events = f", {int(design.outcome.sum()):,} of them with the event" if design.logit else ""
    candidates = len(controls.optional) + len(controls.kept)
    notes = [
        f"Outcome: {design.outcome_label}. {rows:,} rows{events}. {chosen:,} of {candidates:,} control columns chosen."
    ]
    if design.lost:
        notes.append(
            "Rows left out: " + "; ".join(f"{reason} ({count:,})" for reason, count in design.lost.items()) + "."
        )
    for reason, count in Counter(controls.left_out.values()).items():
        columns = listing(name for name, why in controls.left_out.items() if why == reason)
        notes.append(
            f"Not used as {'a control, since it' if count == 1 else 'controls, since each'} {reason}: {columns}."
        )
    notes += [f"{name} is not estimable: {problem}." for name, problem in zip(names, problems, strict=True) if problem]
    if thin := [name for name, share in zip(names, left, strict=True) if share < _LITTLE_VARIATION]:
        notes.append(
            f"The controls leave under {_LITTLE_VARIATION:.0%} of the variation in {listing(thin)}: "
            "check that none is a recoding."
        )
    if bias_reduced:
        notes.append(
            f"With under {estimators.AMPLE_EVENTS} events for each chosen control, a plain logit's coefficients are "
            "too large, so these are bias-reduced (Firth 1993)."
        )
    centred = {
        factor: None for term in design.terms if len(term.parts) > 1 for factor, _ in term.parts if factor.centre
    }
    notes += [f"In interactions, {factor.name} is centred at its mean, {factor.centre:.4g}." for factor in centred]
    if design.sampling.cluster is not None and design.sampling.units < _FEW_CLUSTERS:
        notes.append(
            f"Only {design.sampling.units} clusters: the intervals are widened for that, and still approximate."
        )
    if design.sampling.strata is not None and (lone := int(np.sum(np.bincount(design.sampling.strata) == 1))):
        notes.append(f"{lone} strata hold a single cluster, which is compared with the overall mean.")
    if design.options.method == "hdm":
        notes.append(
            "method 'hdm' repeats hdm's recipe for comparison. Its standard errors depend on each treatment's origin."
        )
    return notes
