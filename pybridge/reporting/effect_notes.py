"""The notes under an effects table, the weightiest first. A result shows five, and lists the rest as decisions."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from pybridge.effects.design import Design
from pybridge.effects.models import AMPLE_EVENTS
from pybridge.errors import spell
from pybridge.features.controls import KINDS
from pybridge.features.decisions import LEFT_OUT
from pybridge.features.usable import future_notes
from pybridge.hazard.control_times import TOO_LATE
from pybridge.hazard.fit import Fit
from pybridge.hazard.survey_design import NONE
from pybridge.reporting.effect_text import counted_sample
from pybridge.wording import amount, as_clause, counted, fixed, percent, quoted, series

MOST_NOTES = 5
_FEW_CLUSTERS = 30
_LITTLE_VARIATION = 0.1
_MOST_NAMED = 4


def notes(fit: Fit, file_notes: Sequence[str] = ()) -> list[str]:
    """List the notes in order. `file_notes` say what was guessed in reading, or that a file has changed."""
    design = fit.design
    found = [
        *fit.sample.warnings,
        _on_the_model(fit),
        _on_what_has_no_estimate(fit),
        *file_notes,
        f"Only rows where {design.restriction}." if design.restriction else "",
        *design.notes,
        *future_notes(design.decisions),
        *fit.sample.notes,
        _on_rows_lost(design),
        *_on_the_sample_design(fit),
        _on_columns_left_out(design),
        *_on_terms(fit),
        *_on_the_method(fit),
    ]
    return list(dict.fromkeys(filter(None, found)))


def _on_the_model(fit: Fit) -> str:
    design = fit.design
    controls = design.controls
    sentences = [f"The model for {quoted(design.outcome_label)} rests on {counted_sample(fit)}."]
    if len(controls.optional):
        chosen = f"{fixed(fit.controls_chosen, 0)} of {counted(controls.count, 'candidate control column')}"
        weak_sum = ", and a weighted sum of the others" if any(len(model.weak_for) for model in fit.models) else ""
        sentences.append(f"It holds {chosen}{weak_sum}.")
    if controls.variables:
        sentences.append(fit.sample.timing_text)
    return " ".join(filter(None, sentences))


def _on_what_has_no_estimate(fit: Fit) -> str:
    by_reason = defaultdict(list)
    for term, note in zip(fit.design.terms, fit.table["note"].tolist(), strict=True):
        by_reason[note].append(term.name)
    sentences = [
        f"{series(terms, _MOST_NAMED)} {'is' if len(terms) == 1 else 'are'} {as_clause(note)}."
        for note, terms in by_reason.items()
        if note
    ]
    for heading, refusal in fit.failed.items():
        cause = refusal.partition(". ")[0].removesuffix(".")
        sentences.append(f"The model {quoted(heading)} has no estimates. {cause}.")
    return " ".join(sentences)


def _on_rows_lost(design: Design) -> str:
    reasons = "; ".join(f"{reason} ({fixed(count, 0)})" for reason, count in design.lost.items())
    return f"Rows left out: {reasons}." if reasons else ""


def _on_the_sample_design(fit: Fit) -> Iterator[str]:
    sampling = fit.design.sampling
    if roles := fit.sample.from_recipe:
        used = series(f"{fit.design.sampled_by[role]} as the {role}" for role in roles)
        without = series((spell(f"effects.{role}", NONE) for role in roles), last="or")
        yield f"The recipe gives {used}. To do without, use {without}."
    if sampling.cluster is not None and sampling.units < _FEW_CLUSTERS:
        yield f"There are only {sampling.units} clusters. The intervals are widened for that, and still approximate."
    if sampling.lone_strata:
        yield f"In {counted(sampling.lone_strata, 'stratum')}, a single cluster is compared with the overall mean."


def _on_columns_left_out(design: Design) -> str:
    """Name the unused columns that a reader might miss: not ids or text, nor those measured too late."""
    by_reason = defaultdict(list)
    for each in design.decisions:
        reason = each.reason.removeprefix("it ")
        is_expected = reason in (*KINDS.values(), TOO_LATE) or each.option == "effects.controls_at"
        if each.decision.partition(" for ")[0] == LEFT_OUT and not is_expected:
            by_reason[reason].append(each.column)
    clauses = [
        f"{'each of ' * (len(names) > 1)}{series(names, _MOST_NAMED)} {reason}" for reason, names in by_reason.items()
    ]
    return f"Not used as controls: {'; '.join(clauses)}." if clauses else ""


def _on_terms(fit: Fit) -> Iterator[str]:
    table = fit.table
    terms = fit.design.terms
    names = np.array([term.name for term in terms])
    if len(explained := names[table["variation_left"].to_numpy() < _LITTLE_VARIATION]):
        yield (
            f"The controls leave under {percent(_LITTLE_VARIATION)} of the variation in "
            f"{series(explained, _MOST_NAMED)}, so few people carry that comparison."
        )
    is_main = np.array([len(term.parts) == 1 for term in terms])
    is_opposed = table["estimate"].to_numpy() * np.asarray(table.get("ame", 0)) < 0
    if len(main_effects := names[is_opposed & is_main]):
        yield (
            f"Coefficient and marginal effect differ in sign for {series(main_effects)}. With an interaction, the "
            "coefficient holds where the other treatment is at its reference or mean, and the marginal effect averages "
            "over everybody."
        )
    if len(interactions := names[is_opposed & ~is_main]):
        yield (
            f"Coefficient and marginal effect differ in sign for {series(interactions)}. The coefficient compares "
            "odds ratios, the marginal effect compares points, and the groups start from different risks."
        )
    interacting = dict.fromkeys(factor for term in terms if len(term.parts) > 1 for factor in term.factors)
    if centred := [f"{factor.name} at {amount(factor.centre, 4)}" for factor in interacting if factor.centre]:
        yield f"Numbers are centred at their means in interactions: {series(centred)}."


def _on_the_method(fit: Fit) -> Iterator[str]:
    candidates = fit.design.controls.candidates
    chosen = dict.fromkeys(column for model in fit.models for column in model.selection.columns.tolist())
    if wild := [candidates.variable_of(column) for column in chosen if candidates.is_wild(column)]:
        yield (
            f"Far-out values were clipped in {series(wild)}, among the controls. If they are codes for no answer, "
            f"declare them with {spell('reading.missing')}."
        )
    if fit.design.options.method == "hdm":
        yield "The method “hdm” repeats hdm's recipe for comparison. Its errors depend on each treatment's origin" + (
            ", and take a person's waves as independent." if fit.sample.pooled else "."
        )
    if fit.bias_reduced:
        yield f"With under {AMPLE_EVENTS} events for each chosen control, the logit is bias-reduced (Firth 1993)."
