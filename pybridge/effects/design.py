"""From a Dataset and the options to the rows, outcome, terms and controls of one analysis."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from pybridge.archive import Dataset
from pybridge.arrays import Floats, Ints, Mask
from pybridge.columns import Column
from pybridge.declarations.effects import EffectsOptions
from pybridge.effects.controls import Controls, make_controls
from pybridge.effects.outcome import make_outcome
from pybridge.effects.rare_categories import rare_categories
from pybridge.effects.sampling import cluster_numbers, make_sampling, repeated_persons
from pybridge.effects.terms import Factor, Term, make_factor, make_terms, reference_dummies
from pybridge.effects.wild_values import dominance_note, wild_rows
from pybridge.errors import InputError, NotEstimableError, listing, spell
from pybridge.features.controls import requested_controls
from pybridge.features.decisions import Decision, from_sentence
from pybridge.features.variables import Earlier, Variables
from pybridge.numerics.sampling import Sampling
from pybridge.progress import Progress, unwatched

FEWEST_EVENTS = 10


@dataclass(frozen=True, eq=False)
class Design:
    """All that one analysis is estimated from: its rows, outcome, terms, controls and sample design."""

    options: EffectsOptions
    variables: Variables
    #: One value for each row used.
    outcome: Floats
    outcome_label: str
    factors: list[Factor]
    terms: list[Term]
    #: Heading for each treatment or interaction that has one.
    groups: dict[str, str]
    sampling: Sampling
    #: "weights", "cluster" or "strata" -> the column used for it, whether named or inferred.
    sampled_by: dict[str, str]
    #: How many different people the rows hold, if people were found to have several.
    people: int | None
    controls: Controls
    #: The rows used, and how many were lost for each reason.
    rows: Ints
    lost: dict[str, int]
    #: The rows that were asked for, in words; empty for all.
    restriction: str
    #: What was inferred on the way, in sentences.
    notes: tuple[str, ...]
    decisions: tuple[Decision, ...]

    @property
    def logit(self) -> bool:
        return self.options.model == "logit"

    @cached_property
    def units(self) -> Floats:
        """The original units in one step of each term's column."""
        return np.array([term.unit for term in self.terms])

    @property
    def events(self) -> int:
        """What limits a model's size: the cases of the rarer outcome, or a linear model's rows."""
        return _events(self.outcome, self.logit)

    @cached_property
    def base(self) -> Floats:
        """Row × column: the intercept, then the terms. Every model holds these."""
        base = np.ones((len(self.outcome), 1 + len(self.terms)), order="F")
        for place, term in enumerate(self.terms, start=1):
            base[:, place] = term.column()
        return base

    @cached_property
    def targets(self) -> Floats:
        """What the controls are selected for: the terms, and the reference dummies, so that no category is special."""
        references = reference_dummies(self.factors).values()
        return np.array([*self.base.T[1:], *references]).T if references else self.base[:, 1:]

    @property
    def target_names(self) -> list[str]:
        return [*(term.name for term in self.terms), *reference_dummies(self.factors)]


def make_design(
    data: Dataset,
    options: EffectsOptions,
    levels: Sequence[str] = (),
    barred: Mapping[str, Mapping[str, str]] | None = None,
    within: Ints | None = None,
    earlier: Mapping[str, Earlier] | None = None,
    progress: Progress = unwatched,
    persons: Ints | None = None,
) -> Design:
    """Read and check the columns that the options name, choose the rows, and make the terms and the controls.

    `levels` are categorical columns that every model holds and no screen judges, such as a hazard model's waves.
    `barred` maps a treatment to the controls that are left out for its terms alone, each with the reason. `within` are
    the rows of the data to start from, if not all. `earlier` are further controls, by name. `persons` numbers each
    row's person in a table that was made from a panel, whose columns the panel has screened.
    """
    variables = Variables(data, options.variables, earlier)
    pairs = [variables.pair(text) for text in options.interactions]
    outcome = variables.find(options.outcome)
    treatments = treatments_of(variables, options)
    roles = ("weights", "cluster", "strata")
    sampled_by = {role: variables.find(name) for role in roles if (name := getattr(options, role))}
    design_columns = list(sampled_by.values())
    wanted = requested_controls(variables, options, outcome, treatments, sampled_by, levels, barred or {})
    wanted = replace(wanted, is_screened=persons is not None)
    variables.prefetch([outcome, *treatments, *design_columns, *wanted.names])

    needed = {column.name: column.check() for column in variables.load([outcome, *treatments, *design_columns])}
    # The rows `within` come from an earlier fit. If that inferred the clusters, it also used rows without one.
    may_have_gaps = None if within is None else sampled_by.get("cluster")
    required = {name: column for name, column in needed.items() if name != may_have_gaps or name in treatments}
    usable, lost = _usable_rows(variables, options, required, treatments, sampled_by.get("weights"))

    notes: list[str] = []
    decisions: list[Decision] = []
    people = None
    infer_clusters = not (options.cluster or options.independent_rows or options.method == "hdm")
    in_use = {outcome, *treatments, *design_columns}
    if infer_clusters and (person := repeated_persons(variables, np.flatnonzero(usable), wanted.names, in_use)):
        needed[person.column.name] = person.column
        sampled_by["cluster"] = person.column.name
        people = person.people
        persons = cluster_numbers(person.column) if persons is None and people else persons
        notes.append(person.note)
        decisions.append(person.decision)
        if people or person.column.kind == "identifier":  # a name alone removes no column
            wanted = wanted.without(person.column.name)

    rare = {}
    with_reference = {variables.find(name) for name in options.references}
    for name in treatments:
        has_categories = needed[name].kind == "categorical" or name in with_reference
        if has_categories and (found := rare_categories(needed[name], usable, persons)):
            rare[name] = found.codes
            decisions.append(found.decision)
            lost |= {f"rare category of {name}": int(found.lost.sum())} if found.lost.any() else {}
            usable &= ~found.lost

    rows = np.flatnonzero(usable) if within is None else within[usable[within]]
    used = needed if len(rows) == data.rows else {name: column.take(rows) for name, column in needed.items()}
    values, label = make_outcome(used[outcome], options)
    factors = _factors(variables, options, [used[name] for name in treatments], values, rare)
    terms = make_terms({factor.name: factor for factor in factors}, pairs)
    _require_events(values, options.model == "logit", len(terms))
    notes += [factor.note for factor in factors]
    notes += [dominance_note(used[name]) for name in (outcome, *treatments) if name != outcome or not options.event]
    decisions += [from_sentence(each.note, each.name, "effects.references") for each in factors if each.note]

    design = {role: used[name] for role, name in sampled_by.items()}
    sampling = make_sampling(len(rows), **design)
    taken = rows if len(rows) < data.rows else slice(None)  # a slice copies nothing
    persons = None if persons is None else persons[rows]
    controls = make_controls(variables, options, wanted, taken, values, factors, terms, persons, progress)
    return Design(
        options=options,
        variables=variables,
        outcome=values,
        outcome_label=label,
        factors=factors,
        terms=terms,
        groups=_groups(variables, options),
        sampling=sampling,
        sampled_by=sampled_by,
        people=people,
        controls=controls,
        rows=rows,
        lost=lost,
        restriction=" and ".join(variables.in_words(name, codes) for name, codes in options.where.items()),
        notes=tuple(filter(None, notes)),
        decisions=(*decisions, *controls.decisions),
    )


def treatments_of(variables: Variables, options: EffectsOptions) -> list[str]:
    """List the treatments that were named, and those that occur in interactions.

    A pattern may also fit the outcome, which it is not meant to.
    """
    patterns = [*options.treatments, *chain(*map(variables.pair, options.interactions))]
    outcome = variables.find(options.outcome)
    if joined := [text for text in patterns if ":" in text and text not in variables]:
        raise InputError(
            f"There is no column '{joined[0]}'. Name an interaction with {spell('effects.interactions')}.",
            option="effects.treatments",
        )
    if any(variables.select([pattern]) == [outcome] for pattern in patterns):
        raise InputError(
            f"{outcome} is both the outcome and a treatment. Take it off the treatments.", option="effects.treatments"
        )
    return [name for name in dict.fromkeys(variables.select(patterns)) if name != outcome]


def _factors(
    variables: Variables, options: EffectsOptions, treatments: list[Column], outcome: Floats, rare: dict[str, list[Any]]
) -> list[Factor]:
    references = {variables.find(name): code for name, code in options.references.items()}
    if stray := references.keys() - {column.name for column in treatments}:
        raise InputError(
            f"{listing(stray)} has a reference category but is no treatment. Add it or drop the reference.",
            option=f"effects.references.{min(stray)}",
        )
    return [
        make_factor(column, references.get(column.name), outcome, options.method == "hdm", rare.get(column.name, ()))
        for column in treatments
    ]


def _groups(variables: Variables, options: EffectsOptions) -> dict[str, str]:
    def spelled(text: str) -> str:
        return variables.find(text) if text in variables or ":" not in text else ":".join(variables.pair(text))

    return {spelled(text): heading for heading, members in options.groups.items() for text in members}


def _require_events(outcome: Floats, logit: bool, terms: int) -> None:
    events = _events(outcome, logit)
    needed = max(FEWEST_EVENTS, 2 * terms)
    if events < needed:
        raise NotEstimableError(
            f"Too few events: {events} {'cases of the rarer outcome' if logit else 'rows'}, where at least {needed} "
            f"are needed ({FEWEST_EVENTS}, and two a term). Pool waves, or use fewer terms."
        )


def _events(outcome: Floats, logit: bool) -> int:
    return int(min(outcome.sum(), len(outcome) - outcome.sum())) if logit else len(outcome)


def _usable_rows(
    variables: Variables,
    options: EffectsOptions,
    needed: dict[str, Column],
    treatments: list[str],
    weights: str | None,
) -> tuple[Mask, dict[str, int]]:
    """The rows to use, and for each reason to leave rows out, how many it costs."""
    usable = np.ones(variables.data.rows, dtype=bool)
    lost: dict[str, int] = {}

    def require(reason: str, passed: Mask) -> None:
        if count := int(np.count_nonzero(usable & ~passed)):
            lost[reason] = count
            usable[~passed] = False

    for name, codes in options.where.items():
        require(f"outside the chosen codes of {name}", variables.rows_with(name, codes))
    for name, column in needed.items():
        require(f"{name} missing", column.present)
    if weights:
        require("weight 0", _checked_weights(needed[weights]) != 0)
    if options.wild_values != "keep" and options.method != "hdm":
        categorical = {variables.find(name) for name in options.references}
        for name in treatments:
            if needed[name].is_scale and name not in categorical:
                require(f"wild value of {name}", ~wild_rows(needed[name], usable, options.wild_values == "refuse"))
    if not usable.any():
        reasons = listing(f"{reason} ({count:,})" for reason, count in lost.items())
        raise NotEstimableError(
            f"No rows are left: {reasons or f'{variables.data.name} has none'}. "
            "Choose columns that are filled for the same people."
        )
    return usable, lost


def _checked_weights(column: Column) -> Floats:
    if not column.is_number or not ((column.levels >= 0) & (column.levels < np.inf)).all():
        raise InputError(
            f"The weights in {column.name} must be numbers of 0 or more. Check the column.", option="effects.weights"
        )
    return column.values
