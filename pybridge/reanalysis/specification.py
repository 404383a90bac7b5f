"""From the user's options to a model."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pybridge.arrays import Floats, Mask
from pybridge.columns import Column, show
from pybridge.declarations.robustness import RobustnessOptions
from pybridge.effects.terms import Factor, Term, make_factor, make_terms
from pybridge.errors import InputError, listing, nearest, spell
from pybridge.features.decisions import Decision
from pybridge.features.groups import FEWEST_TO_ESTIMATE
from pybridge.features.known import ever_eligible
from pybridge.guessing.arms import is_control_label
from pybridge.guessing.kinds import MOST_CATEGORIES
from pybridge.numerics.arms import MOST_ARMS
from pybridge.options import Code
from pybridge.panels import Panel, Status
from pybridge.panels.grids import Measure, first_known_values
from pybridge.reanalysis.model import UserModel
from pybridge.reanalysis.variables import (
    ModelOutcome,
    as_column,
    carried_where_unasked,
    find_measure,
    find_outcome,
    has_codes,
    inside_logarithm,
    label_at,
    series_named,
    without_copies_of_the_last,
)
from pybridge.weighting.design import design_weights
from pybridge.wording import counted, quoted


def specify(panel: Panel, options: RobustnessOptions) -> UserModel:
    if options.arm:
        panel = _with_everybody_assigned(panel, options.arm)
    outcome = find_outcome(panel, options.outcome, options.event)
    last = _last_wave(panel, outcome, options)
    outcome = without_copies_of_the_last(panel, outcome, last)
    waves = _waves(panel, outcome, options, last)
    outcome = replace(outcome, title=label_at(panel, outcome.series, waves) or outcome.title)
    names, pairs = _names_and_pairs(panel, options)
    regressors = {name: _regressor(panel, name, options, waves) for name in names}
    in_sample = design_weights(panel, ever_eligible(panel, waves)) > 0
    if options.arm:
        in_sample &= np.isfinite(regressors[options.arm].grid[:, 0])
    if options.model == "change":
        in_sample &= panel.eligible[:, waves[0]]
    subgroup = _subgroup(panel, options, waves[0])
    if subgroup.shape[1] == 1:
        in_sample &= subgroup[:, 0]
    population = panel.eligible & in_sample[:, None] & subgroup
    at_waves = np.isin(np.arange(len(panel.waves)), waves)
    _check_logarithms(panel, [options.outcome, *names], population & panel.answered & at_waves)

    complete = np.isfinite([outcome.grid, *(each.grid for each in regressors.values())]).all(axis=0)
    # A change is regressed on the terms as they were at its start.
    cases = population & complete & (np.arange(len(panel.waves)) == waves[0] if options.model == "change" else at_waves)
    _check_enough(panel, outcome, regressors, cases, waves[0] if options.model == "change" else last)
    factors = {name: _factor(name, found, options, cases, outcome) for name, found in regressors.items()}
    terms = make_terms({name: factor for name, (factor, _) in factors.items()}, pairs)
    return UserModel(
        panel=panel,
        form=options.model,
        is_logit=_is_logit(outcome, terms, options),
        outcome=outcome,
        terms=terms,
        regressors=regressors,
        values=dict(factors.values()),
        waves=waves,
        in_sample=in_sample,
        population=population,
        focus=_focus(terms, options),
        decisions=(*outcome.decisions, *_reference_decisions([factor for factor, _ in factors.values()], options)),
    )


def _with_everybody_assigned(panel: Panel, arm: str) -> Panel:
    """Count whoever has an arm as invited, though a panel may count people only from their first answer on."""
    is_assigned = np.logical_or.accumulate(np.isfinite(find_measure(panel, arm).grid), axis=1)
    is_missing = is_assigned & (panel.status == Status.NOT_RECRUITED)
    if not is_missing.any():
        return panel
    status = np.where(is_missing, Status.NOT_RESPONDED, panel.status).astype(panel.status.dtype)
    return replace(panel, status=status, cohorts=[])


def _assigned_arm(panel: Panel, name: str) -> Measure:
    """Each person's first known arm, at every wave. Those who changed arms later count where they were assigned."""
    found = find_measure(panel, name)
    return replace(found, grid=np.repeat(first_known_values(found.grid)[:, None], len(panel.waves), axis=1))


def _last_wave(panel: Panel, outcome: ModelOutcome, options: RobustnessOptions) -> int:
    if not outcome.asked:
        raise InputError(
            f"Fewer than {FEWEST_TO_ESTIMATE} respondents gave {outcome.name} at any wave. Choose another outcome.",
            option="robustness.outcome",
        )
    if options.wave is None:
        return outcome.asked[-1] if outcome.named_wave is None else outcome.named_wave
    return _asked_wave(panel, outcome, options.wave, "wave")


def _asked_wave(panel: Panel, outcome: ModelOutcome, wave: str, option: str) -> int:
    position = panel.position(wave)
    if position not in outcome.asked:
        asked = listing((show(panel.waves[each]) for each in outcome.asked), 12)
        raise InputError(
            f"Fewer than {FEWEST_TO_ESTIMATE} respondents gave {outcome.name} at wave {wave}. Set "
            f"{spell(f'robustness.{option}')} to one of {asked}.",
            option=f"robustness.{option}",
        )
    return position


def _waves(panel: Panel, outcome: ModelOutcome, options: RobustnessOptions, last: int) -> list[int]:
    if options.model == "wave":
        if options.since is not None:
            raise InputError(
                f"A model at one wave has no first wave. Leave out {spell('robustness.since')}, or set "
                f"{spell('robustness.model')} to pooled, change or within.",
                option="robustness.since",
            )
        return [last]
    first = outcome.asked[0] if options.since is None else _asked_wave(panel, outcome, options.since, "since")
    if first >= last:
        raise InputError(
            f"This model needs {outcome.name} at two waves or more, and wave {show(panel.waves[first])} does not come "
            f"before wave {show(panel.waves[last])}. Choose other waves, or {spell('robustness.model', 'wave')}.",
            option="robustness.model",
        )
    return [first, last] if options.model == "change" else [wave for wave in outcome.asked if first <= wave <= last]


def _names_and_pairs(panel: Panel, options: RobustnessOptions) -> tuple[list[str], list[tuple[str, str]]]:
    """The regressors, the arm first, and their interactions. An interaction brings its main effects with it."""
    names = [options.arm] if options.arm else []
    pairs = []
    for text in options.terms:
        is_one_column = bool(panel.data.locate([text]))
        parts = [text] if is_one_column else [part.strip() for part in text.replace("*", ":").split(":")]
        if len(parts) > 2 or not all(parts) or len(set(parts)) < len(parts):
            raise InputError(
                f"The term '{text}' must be one variable or two different ones, as in sex:age. "
                "A square is written age^2. Make any other product in the data.",
                option="robustness.terms",
            )
        names += parts
        pairs += [(parts[0], parts[1])] if len(parts) == 2 else []
    if options.outcome in names and options.model != "change" and panel.recipe.layout != "wide":
        raise InputError(
            f"{options.outcome} is both the outcome and a term. For an earlier answer to it, name the term "
            f"{options.outcome}@{show(panel.waves[0])}.",
            option="robustness.terms",
        )
    for option in ("references", "categorical"):
        if stray := [name for name in getattr(options, option) if name not in names]:
            raise InputError(
                f"{spell(f'robustness.{option}')} names {stray[0]}, which is no term of the model. "
                + (nearest(stray[0], names) if names else "Leave it out."),
                option=f"robustness.{option}",
            )
    return list(dict.fromkeys(names)), pairs


def _regressor(panel: Panel, name: str, options: RobustnessOptions, waves: list[int]) -> Measure:
    if name == options.arm:
        return _assigned_arm(panel, name)
    found = carried_where_unasked(panel, find_measure(panel, name))
    return replace(found, label=label_at(panel, series_named(panel, name), waves) or found.label)


def _subgroup(panel: Panel, options: RobustnessOptions, first: int) -> Mask:
    """Mark who meets `where`, as person × wave.

    It is person × 1 for people who are randomised or followed over time, since they belong where they began.
    """
    fits = np.ones(panel.answered.shape, dtype=bool)
    for name, codes in options.where.items():
        fits &= has_codes(name, find_measure(panel, name), codes)
    if not options.arm and options.model in ("wave", "pooled"):
        return fits
    start = np.clip(panel.joined, 0 if options.arm else first, len(panel.waves) - 1)
    return np.asarray(fits[np.arange(len(fits)), start, None])


def _check_logarithms(panel: Panel, names: list[str], cells: Mask) -> None:
    """Refuse the logarithm of a value of 0 or less.

    Somebody who earns nothing is not missing, and needs no stand-in.
    """
    for inner in filter(None, (inside_logarithm(panel, name) for name in names)):
        if count := int(np.count_nonzero(find_measure(panel, inner).grid[cells] <= 0)):
            raise InputError(
                f"{inner} is 0 or less in {counted(count, 'answer')}, and these have no logarithm. Choose the rows "
                f"to use with {spell('robustness.where')}, or take {inner} as it is.",
                option="robustness.where",
            )


def _check_enough(panel: Panel, outcome: ModelOutcome, regressors: dict[str, Measure], cases: Mask, wave: int) -> None:
    count = cases[:, wave].sum()
    if count >= FEWEST_TO_ESTIMATE:
        return
    has_outcome = np.isfinite(outcome.grid[:, wave])
    given = {name: np.isfinite(found.grid[has_outcome, wave]).sum() for name, found in regressors.items()}
    rarest = min(given, key=given.__getitem__, default=None)
    cause = f" Of the {has_outcome.sum():,} who gave {outcome.name}, {given[rarest]:,} have {rarest}." if rarest else ""
    raise InputError(
        f"At wave {show(panel.waves[wave])} the model has {counted(count, 'complete case')}, and needs "
        f"{FEWEST_TO_ESTIMATE}.{cause} Choose another wave, fewer terms or a wider group.",
        option="robustness.terms",
    )


def _factor(
    name: str, found: Measure, options: RobustnessOptions, cases: Mask, outcome: ModelOutcome
) -> tuple[Factor, Floats]:
    """A regressor, and its values at every cell of the grid. Numbers keep their own origin and unit."""
    is_arm = name == options.arm
    cells = found.grid[cases]
    column = as_column(name, found, cells, categorical=is_arm or name in options.categorical)
    most = MOST_ARMS if is_arm else MOST_CATEGORIES
    if len(column.levels) < 2 or (column.kind != "numeric" and len(column.levels) > most):
        raise InputError(
            f"{name} has {counted(len(column.levels), 'value')} among the complete cases, and "
            f"{'the arm' if is_arm else 'a categorical term'} needs 2 to {most}. Choose another column."
            if len(column.levels) > 1
            else f"{name} has one value among the complete cases, so it can have no effect. Leave it out.",
            option="robustness.arm" if is_arm else "robustness.terms",
        )
    reference: Code | None = options.references.get(name)
    if is_arm and reference is None:
        reference = _control_arm(column)
    factor = make_factor(column, reference, outcome.grid[cases], as_stored=False)
    if column.kind == "numeric" and reference is None:
        return factor, found.grid
    seen, first = np.unique(cells, return_index=True)
    places = np.minimum(np.searchsorted(seen, found.grid), len(seen) - 1)
    return factor, np.where(seen[places] == found.grid, factor.values[first][places], np.nan)


def _control_arm(column: Column) -> Code | None:
    """The code of the one arm that is called a control, if there is one."""
    called = [code for code in column.levels.tolist() if is_control_label(column.variable.label_of(code))]
    return called[0] if len(called) == 1 else None


def _reference_decisions(factors: list[Factor], options: RobustnessOptions) -> Iterator[Decision]:
    for factor in factors:
        if factor.reference is not None and factor.name not in options.references:
            role = "the control arm" if factor.name == options.arm else "the reference"
            reason = "none was named, and its label or its place suggests it"
            yield Decision(factor.name, f"{quoted(factor.categories[0])} is {role}", reason, "robustness.references")


def _is_logit(outcome: ModelOutcome, terms: list[Term], options: RobustnessOptions) -> bool:
    can_be_logit = outcome.is_binary and options.model in ("wave", "pooled")
    if options.family == "logit" and not can_be_logit:
        raise InputError(
            f"A logit needs a model at one wave or a pooled one. Use {spell('robustness.family', 'linear')}."
            if outcome.is_binary
            else f"A logit needs a yes/no outcome. Name the codes of {outcome.name} that count as yes with "
            f"{spell('robustness.event')}.",
            option="robustness.family",
        )
    if options.model == "within" and not terms:
        raise InputError(
            f"A model within persons needs terms. For the mean change, use {spell('robustness.model', 'change')}.",
            option="robustness.terms",
        )
    return options.family == "logit" if options.family else can_be_logit and bool(terms) and not options.arm


def _focus(terms: list[Term], options: RobustnessOptions) -> list[int]:
    named = options.focus or ([options.arm] if options.arm else [])
    known = [name for term in terms for name in (term.name, term.variable)]
    if stray := [name for name in named if name not in known]:
        raise InputError(
            f"{stray[0]} is no term of the model. " + (nearest(stray[0], known) if known else "Leave it out."),
            option="robustness.focus",
        )
    if not named:
        return list(range(len(terms) or 1))
    places = (place for name in named for place, term in enumerate(terms) if name in (term.name, term.variable))
    return list(dict.fromkeys(places))
