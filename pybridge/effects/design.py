"""From a Dataset and the options to the rows, outcome, terms and controls of one analysis."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from pybridge.archive import Column, Dataset
from pybridge.arrays import Floats, Ints, Mask
from pybridge.declarations.effects import EffectsOptions
from pybridge.effects.controls import Controls as Controls
from pybridge.effects.controls import make_controls, wanted_controls
from pybridge.effects.outcome import make_outcome
from pybridge.effects.sampling import Sampling, make_sampling
from pybridge.effects.terms import Factor, Term, make_factor, make_terms, reference_dummies
from pybridge.effects.variables import Variables, rows_with
from pybridge.errors import InputError, listing

FEWEST_EVENTS = 10


@dataclass(frozen=True, eq=False)
class Design:
    options: EffectsOptions
    outcome: Floats
    outcome_label: str
    factors: list[Factor]
    terms: list[Term]
    #: Heading for each treatment or interaction that has one.
    groups: dict[str, str]
    sampling: Sampling
    controls: Controls
    #: The rows used, and how many were lost for each reason.
    rows: Ints
    lost: dict[str, int]

    @property
    def logit(self) -> bool:
        return self.options.model == "logit"

    @property
    def units(self) -> Floats:
        """The original units in one step of each term's column."""
        return np.array([term.unit for term in self.terms])

    @property
    def events(self) -> int:
        return _events(self.outcome, self.logit)

    @cached_property
    def base(self) -> Floats:
        """The intercept, then the terms: what every model holds."""
        return np.array([np.ones(len(self.outcome)), *(term.column() for term in self.terms)]).T

    @cached_property
    def targets(self) -> Floats:
        """What the controls are selected for: the terms, and the reference dummies, so that no category is special."""
        return np.column_stack([self.base[:, 1:], *reference_dummies(self.factors).values()])


def make_design(data: Dataset, options: EffectsOptions) -> Design:
    variables = Variables(data, options.variables)
    pairs = [variables.pair(text) for text in options.interactions]
    outcome = variables.find(options.outcome)
    treatments = _treatments(variables, [*options.treatments, *chain(*pairs)], outcome)
    design = {key: variables.find(name) for key in ("weights", "cluster", "strata") if (name := getattr(options, key))}
    wanted, left_out = wanted_controls(data, variables, options, outcome, treatments, list(design.values()))
    variables.load([outcome, *treatments, *design.values(), *wanted])  # one pass over the file

    needed = {name: variables.column(name) for name in (outcome, *treatments, *design.values())}
    rows, lost = _usable_rows(data, variables, options, needed, design.get("weights"))
    used = needed if len(rows) == data.rows else {name: column.take(rows) for name, column in needed.items()}
    values, label = make_outcome(used[outcome], options)
    factors = _factors(variables, options, [used[name] for name in treatments])
    terms = make_terms({factor.name: factor for factor in factors}, pairs)
    _require_events(values, options.model == "logit", len(terms))
    sampling = make_sampling(len(rows), **{key: used[name] for key, name in design.items()})
    taken = rows if len(rows) < data.rows else slice(None)  # a slice copies nothing
    controls = make_controls(variables, options, wanted, left_out, taken, values, factors)
    return Design(options, values, label, factors, terms, _groups(variables, options), sampling, controls, rows, lost)


def _treatments(variables: Variables, patterns: list[str], outcome: str) -> list[str]:
    """A pattern may also fit the outcome, which it is not meant to."""
    if joined := [text for text in patterns if ":" in text and text not in variables]:
        raise InputError(f"There is no column '{joined[0]}'. Name an interaction with --interaction (interactions=).")
    if any(variables.select([pattern]) == [outcome] for pattern in patterns):
        raise InputError(f"{outcome} is both the outcome and a treatment. Take it off the treatments.")
    return [name for name in dict.fromkeys(variables.select(patterns)) if name != outcome]


def _factors(variables: Variables, options: EffectsOptions, treatments: list[Column]) -> list[Factor]:
    references = {variables.find(name): code for name, code in options.references.items()}
    if stray := references.keys() - {column.name for column in treatments}:
        raise InputError(
            f"{listing(stray)} has a reference category but is no treatment. Add it or drop the reference."
        )
    return [make_factor(column, references.get(column.name), options.method == "hdm") for column in treatments]


def _groups(variables: Variables, options: EffectsOptions) -> dict[str, str]:
    def spelled(text: str) -> str:
        return variables.find(text) if text in variables or ":" not in text else ":".join(variables.pair(text))

    return {spelled(text): heading for heading, members in options.groups.items() for text in members}


def _require_events(outcome: Floats, logit: bool, terms: int) -> None:
    events, needed = _events(outcome, logit), max(FEWEST_EVENTS, 2 * terms)
    if events < needed:
        raise InputError(
            f"Too few events: {events} {'cases of the rarer outcome' if logit else 'rows'}, where at least {needed} "
            f"are needed ({FEWEST_EVENTS}, and two a term). Pool waves, or use fewer terms."
        )


def _events(outcome: Floats, logit: bool) -> int:
    """What limits a model's size: the cases of the rarer outcome, or a linear model's rows."""
    return int(min(outcome.sum(), len(outcome) - outcome.sum())) if logit else len(outcome)


def _usable_rows(
    data: Dataset, variables: Variables, options: EffectsOptions, needed: dict[str, Column], weights: str | None
) -> tuple[Ints, dict[str, int]]:
    tests: dict[str, Mask] = {
        f"outside the chosen codes of {name}": rows_with(variables.column(name), codes)
        for name, codes in options.where.items()
    }
    tests |= {f"{name} missing": column.present for name, column in needed.items()}
    if weights:
        column = needed[weights]
        if not column.is_number or not ((column.levels >= 0) & (column.levels < np.inf)).all():
            raise InputError(f"The weights in {weights} must be numbers of 0 or more. Check the column.")
        tests["weight 0"] = column.values != 0
    usable, lost = np.ones(data.rows, dtype=bool), {}
    for reason, passed in tests.items():
        if count := int(np.count_nonzero(usable & ~passed)):
            lost[reason] = count
        usable &= passed
    if not usable.any():
        reasons = listing(f"{reason} ({count:,})" for reason, count in lost.items()) or f"{data.name} has none"
        raise InputError(f"No rows are left: {reasons}. Choose columns that are filled for the same people.")
    return np.flatnonzero(usable), lost
