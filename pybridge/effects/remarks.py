"""What users must be told of an analysis: why a term has no estimate, and the notes under the table."""

from collections.abc import Iterator

import numpy as np

from pybridge.arrays import Floats
from pybridge.effects import estimators
from pybridge.effects.controls import DESIGN, KINDS
from pybridge.effects.design import Design
from pybridge.effects.models import AMPLE_EVENTS, Model, level_columns
from pybridge.effects.screening import LEAKS
from pybridge.errors import InputError, NotEstimableError, listing, spell
from pybridge.numerics.algebra import null_space

_FEW_CLUSTERS = 30
_FEWEST_EFFECTIVE_UNITS = 3
_LITTLE_VARIATION = 0.1


def require_an_estimate(design: Design, problems: list[str]) -> None:
    if all(problems):
        others = ", nor can any other term" if len(problems) > 1 else ""
        raise NotEstimableError(
            f"{design.terms[0].name} cannot be estimated{others}: {problems[0]}. "
            "Merge small categories, choose another reference, or exclude the controls concerned."
        )


def unestimable(model: Model) -> list[str]:
    """For each term, why the data do not pin it down; empty if they do."""
    design = model.design
    fit = model.fit
    estimable = fit.estimable(estimators.term_columns(design, fit))
    controls = model.control_names
    if design.logit and fit.separated.mean() > 0.9:
        raise NotEstimableError(
            "Separation: the outcome is predicted perfectly from "
            f"{listing([*(t.name for t in design.terms), *controls], 12)}. "
            "Exclude the columns that were recorded with or after the outcome, or use fewer controls for so few events."
        )
    if not design.logit and np.std(fit.residuals) < 1e-7 * np.std(design.outcome):
        raise InputError(
            "The outcome is an exact combination of the treatments and "
            f"{listing(controls, 12) or 'nothing else'}. Exclude its parts."
        )
    if estimable.all():
        return [""] * len(estimable)
    names = np.array(
        ["", *(term.name for term in design.terms), *controls, *design.controls.names(level_columns(design))]
    )
    aliases = np.abs(null_space(fit.regressors.gram(design.sampling.weights))) > 1e-5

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


def notes_on(
    design: Design, models: list[Model], numbers: dict[str, Floats], problems: list[str], chosen: int
) -> list[str]:
    """`numbers` are the table's columns, and `chosen` is the number of control columns in the models."""
    return [
        *_on_rows(design, models, chosen),
        *design.notes,
        *_on_left_out(design),
        *_on_wild_controls(design, models),
        *_on_terms(design, numbers, problems),
        *_on_errors(design, models),
    ]


def _on_rows(design: Design, models: list[Model], chosen: int) -> Iterator[str]:
    people = f" of {design.people:,} people" if design.people else ""
    events = f", {int(design.outcome.sum()):,} of them with the event" if design.logit else ""
    weak = [design.terms[term].name for model in models for term in np.intersect1d(model.weak_for, model.terms)]
    sums = f", and for {listing(weak)} the sum of many weak ones" if weak else ""
    yield (
        f"Outcome: {design.outcome_label}. {len(design.outcome):,} rows{people}{events}. "
        f"{chosen:,} of {design.controls.count:,} control columns chosen{sums}."
    )
    if design.restriction:
        yield f"Only rows where {design.restriction}."
    if design.lost:
        yield "Rows left out: " + "; ".join(f"{reason} ({count:,})" for reason, count in design.lost.items()) + "."


def _on_left_out(design: Design) -> Iterator[str]:
    by_reason: dict[str, list[str]] = {}
    for name, reason in design.controls.left_out.items():
        by_reason.setdefault(reason, []).append(name)
    if DESIGN in by_reason and "weights" not in design.sampled_by and design.options.method != "hdm":
        yield (
            f"The estimates are unweighted, though by name and values {_each(by_reason.pop(DESIGN))} {DESIGN}, and so "
            f"no control. To apply one, name it with {spell('effects.weights')}, {spell('effects.strata')} or "
            f"{spell('effects.cluster')}."
        )
    if by_reason:
        clauses = "; ".join(f"{_each(names)} {reason}" for reason, names in by_reason.items())
        can_be_named = by_reason.keys() - {LEAKS, *KINDS.values()}
        remedy = f" To use one all the same, name it with {spell('effects.keep')}." if can_be_named else ""
        yield f"Not used as controls: {clauses}.{remedy}"


def _each(names: list[str]) -> str:
    return names[0] if len(names) == 1 else f"each of {listing(names)}"


def _on_wild_controls(design: Design, models: list[Model]) -> Iterator[str]:
    controls = design.controls
    chosen = np.unique([column for model in models for column in model.selection.columns]).astype(int)
    if wild := [controls.candidates.variable_of(column) for column in chosen if controls.candidates.is_wild(column)]:
        yield (
            f"Far-out values were clipped in {listing(wild)}, among the controls. "
            "If they are codes for no answer, declare them missing."
        )


def _on_terms(design: Design, numbers: dict[str, Floats], problems: list[str]) -> Iterator[str]:
    names = np.array([term.name for term in design.terms])
    for name, problem in zip(names, problems, strict=True):
        if problem:
            yield f"{name} is not estimable: {problem}."
    if len(explained := names[numbers["variation_left"] < _LITTLE_VARIATION]):
        yield (
            f"The controls leave under {_LITTLE_VARIATION:.0%} of the variation in {listing(explained)}. If those "
            f"in moved_by restate a treatment or follow from it, leave them out with {spell('effects.exclude')}."
        )
    interacting = dict.fromkeys(factor for term in design.terms if len(term.parts) > 1 for factor in term.factors)
    for factor in interacting:
        if factor.centre:
            yield f"In interactions, {factor.name} is centred at its mean, {factor.centre:.4g}."
    opposed = numbers["estimate"] * numbers.get("ame", 0) < 0
    is_main = np.array([len(term.parts) == 1 for term in design.terms])
    if len(main_effects := names[opposed & is_main]):
        yield (
            f"Coefficient and marginal effect differ in sign for {listing(main_effects)}. With an interaction, the "
            "coefficient holds where the other treatment is at its reference or mean, and the marginal effect averages "
            "over everybody; the table of subgroups shows each group."
        )
    if len(interactions := names[opposed & ~is_main]):
        yield (
            f"Coefficient and marginal effect differ in sign for {listing(interactions)}. The coefficient compares "
            "odds ratios, the marginal effect compares points, and the groups start from different risks."
        )


def _on_errors(design: Design, models: list[Model]) -> Iterator[str]:
    sampling = design.sampling
    if any(model.bias_reduced for model in models):
        yield f"With under {AMPLE_EVENTS} events for each chosen control, the logit is bias-reduced (Firth 1993)."
    if sampling.cluster is not None and sampling.units < _FEW_CLUSTERS:
        yield f"Only {sampling.units} clusters: the intervals are widened for that, and still approximate."
    if sampling.lone_strata:
        yield f"{sampling.lone_strata} strata hold a single cluster, which is compared with the overall mean."
    if design.options.method == "hdm":
        yield "The method 'hdm' repeats hdm's recipe for comparison. Its errors depend on each treatment's origin."
