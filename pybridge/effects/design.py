"""From a Dataset and the options to the rows, outcome, terms and controls of one analysis."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import chain, combinations

import numpy as np

from pybridge.archive import Column, Dataset
from pybridge.archive.column import show
from pybridge.arrays import Floats, Ints, Mask
from pybridge.effects import screening
from pybridge.effects.matrix import MOST_CELLS, Matrix, build_matrix
from pybridge.effects.options import EffectsOptions
from pybridge.effects.sampling import Sampling, make_sampling
from pybridge.effects.terms import Factor, Term, make_factor, make_terms
from pybridge.effects.timing import too_late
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
    def events(self) -> int:
        return _events(self.outcome, self.logit)

    @cached_property
    def base(self) -> Floats:
        """The intercept, then the terms: what every model holds."""
        return np.array([np.ones(len(self.outcome)), *(term.column() for term in self.terms)]).T

    @cached_property
    def targets(self) -> Floats:
        """What the controls are selected for: the terms, and the reference dummies, so that no category is special."""
        return np.column_stack([self.base[:, 1:], *_reference_dummies(self.factors)])


@dataclass(frozen=True, eq=False)
class Controls:
    columns: list[Column]
    matrix: Matrix
    #: The matrix columns that a lasso may choose, and those that are always in.
    optional: Ints
    kept: Ints
    kept_variables: set[str]
    #: Column -> why it is no control.
    left_out: dict[str, str]

    def names(self, columns: Ints) -> list[str]:
        return [self.matrix.candidates[column].name for column in columns]


def make_design(data: Dataset, options: EffectsOptions) -> Design:
    variables = Variables(data, options.variables)
    pairs = [(variables.find(first), variables.find(second)) for first, second in options.interacting]
    outcome = variables.find(options.outcome)
    treatments = _treatments(variables, [*options.treatments, *chain(*pairs)], outcome)
    design = {key: variables.find(name) for key in ("weights", "cluster", "strata") if (name := getattr(options, key))}
    wanted, left_out = _wanted_controls(data, variables, options, outcome, treatments, list(design.values()))
    variables.load([outcome, *treatments, *design.values(), *wanted])  # one pass over the file

    needed = {name: variables.column(name) for name in (outcome, *treatments, *design.values())}
    rows, lost = _usable_rows(data, variables, options, needed, design.get("weights"))
    used = needed if len(rows) == data.rows else {name: column.take(rows) for name, column in needed.items()}
    values, label = _outcome(used[outcome], options)
    references = {variables.find(name): code for name, code in options.references.items()}
    if stray := references.keys() - set(treatments):
        raise InputError(
            f"{listing(stray)} has a reference category but is no treatment. Add it or drop the reference."
        )
    factors = {name: make_factor(used[name], references.get(name), options.method == "hdm") for name in treatments}
    terms = make_terms(factors, pairs)
    if (events := min(values.sum(), len(values) - values.sum()) if options.model == "logit" else len(values)) < max(
        FEWEST_EVENTS, 2 * len(terms)
    ):
        raise InputError(
            f"Too few events: {int(events)} "
            f"{'cases of the rarer outcome' if options.model == 'logit' else 'rows'} cannot "
            f"support {len(terms)} terms (at least {FEWEST_EVENTS}, and two a term). Pool waves, or use fewer terms."
        )
    sampling = make_sampling(len(rows), *(used.get(design.get(key, "")) for key in ("weights", "cluster", "strata")))
    controls = _screen(
        variables,
        options,
        wanted,
        left_out,
        rows if len(rows) < data.rows else slice(None),
        values,
        list(factors.values()),
    )
    groups = {
        ":".join(variables.find(part.strip()) for part in name.split(":")): heading
        for heading, names in options.groups.items()
        for name in names
    }
    return Design(options, values, label, list(factors.values()), terms, groups, sampling, controls, rows, lost)


def _treatments(variables: Variables, patterns: list[str], outcome: str) -> list[str]:
    """A pattern may also fit the outcome, which it is not meant to."""
    if any(variables.select([pattern]) == [outcome] for pattern in patterns):
        raise InputError(f"{outcome} is both the outcome and a treatment. Take it off the treatments.")
    return [name for name in dict.fromkeys(variables.select(patterns)) if name != outcome]


def _events(outcome: Floats, logit: bool) -> int:
    """What limits a model's size: the cases of the rarer outcome, or a linear model's rows."""
    return int(min(outcome.sum(), len(outcome) - outcome.sum())) if logit else len(outcome)


def _wanted_controls(
    data: Dataset, variables: Variables, options: EffectsOptions, outcome: str, treatments: list[str], design: list[str]
) -> tuple[list[str], dict[str, str]]:
    """The controls asked for, in name order so that the file's column order cannot matter; less those measured late."""
    sources = {name: variables.sources(name) for name in (outcome, *treatments)}
    taken = {*sources, *(source for names in sources.values() for source in names), *variables.select(options.exclude)}
    named = _named_exactly(variables, options)
    taken |= set(design) - named
    asked = variables.names if options.controls is None else variables.select(options.controls)
    wanted = {
        *asked,
        *variables.select(options.keep),
        *variables.select(options.pairs if options.controls is None else []),
    } - taken
    late: set[str] = set()
    if not data.source.precedes_outcome:
        stated = None if options.outcome_wave is None else str(options.outcome_wave)
        late = too_late(data.names, sources[outcome], [s for name in treatments for s in sources[name]], stated)
    late = (late & wanted) - named
    return sorted(wanted - late, key=lambda name: (name.casefold(), name)), dict.fromkeys(sorted(late), screening.LATE)


def _named_exactly(variables: Variables, options: EffectsOptions) -> set[str]:
    """Users mean the controls that they name one by one."""
    return set(
        variables.select([name for name in (*(options.controls or ()), *options.keep) if not {"*", "?"} & set(name)])
    )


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


def _outcome(column: Column, options: EffectsOptions) -> tuple[Floats, str]:
    levels = column.levels.tolist()
    if len(levels) < 2:
        raise InputError(f"The outcome {column.name} is constant in the rows used. Choose an outcome that varies.")
    if options.event:
        events = column.variable.matching(options.event, levels)
        return rows_with(
            column, options.event
        ) * 1.0, f"{column.title}: {listing(column.variable.labels_of(events), 3)}"
    if options.model == "linear" and column.is_number:
        if not np.isfinite(column.levels).all():
            raise InputError(f"The outcome {column.name} holds infinite values. Set them to missing.")
        return np.array(column.values), column.title
    if len(levels) > 2:
        coded = column.kind == "categorical" or (column.kind == "numeric" and len(levels) <= 10)
        raise InputError(
            f"The outcome {column.name} is not binary: it has {len(levels):,} values"
            f"{f' ({listing(map(show, levels))})' if coded else ''}. Name the codes that count as the event with "
            '--event (event=), or use --model linear (model="linear") for a continuous outcome.'
        )
    return (column.positions() == 1) * 1.0, f"{column.title} = {column.variable.label_of(levels[1])}"


def _screen(
    variables: Variables,
    options: EffectsOptions,
    wanted: list[str],
    left_out: dict[str, str],
    rows: Ints | slice,
    outcome: Floats,
    factors: list[Factor],
) -> Controls:
    named, kept = _named_exactly(variables, options), set(variables.select(options.keep))
    columns = variables.load(wanted)
    for column in columns:
        if column.kind in screening.KINDS:
            left_out[column.name] = screening.KINDS[column.kind]
        elif column.name not in named and screening.describes_design(column):
            left_out[column.name] = screening.DESIGN
    matrix = build_matrix([column for column in columns if column.name not in left_out], rows, len(outcome))

    screen = screening.Screen(matrix)
    main_terms = [Term(((factor, level),)).column() for factor in factors for level in factor.levels]
    mirrors = screen.mirrors(np.array([*main_terms, *_reference_dummies(factors)]).T)
    left_out |= dict.fromkeys(sorted(screen.filtered(factors) - named), screening.FILTERED)
    left_out |= dict.fromkeys(sorted(mirrors - named), screening.MIRRORS)
    left_out |= dict.fromkeys(sorted(screen.leaks(outcome, options.model == "logit")), screening.LEAKS)
    if barred := sorted(kept & named & left_out.keys()):
        raise InputError(f"{barred[0]} {left_out[barred[0]]}, so it cannot be kept as a control. Take it off keep.")

    usable = [place for place, candidate in enumerate(matrix.candidates) if candidate.variable not in left_out]
    if products := _products(matrix, usable, options.squares, set(variables.select(options.pairs))):
        matrix = matrix.with_products(products)
        usable = [place for place, candidate in enumerate(matrix.candidates) if candidate.variable not in left_out]
    always = np.array([item.variable in kept and item.role != "product" for item in matrix.candidates], dtype=bool)
    order = screening.distinct_columns(matrix, np.array(sorted(usable, key=lambda place: not always[place]), dtype=int))
    remaining = [column for column in columns if column.name not in left_out]
    return Controls(remaining, matrix, order[~always[order]], order[always[order]], kept, left_out)


def _products(matrix: Matrix, usable: list[int], squares: bool, paired: set[str]) -> list[tuple[int, int]]:
    items = matrix.candidates
    crossed = [place for place in usable if items[place].variable in paired and items[place].role != "missing"]
    if len(crossed) ** 2 / 2 * matrix.height > MOST_CELLS:
        raise InputError(
            f"All pairs of {len(crossed):,} columns pass the limit of {MOST_CELLS:,} cells. Name fewer under pairs."
        )
    pairs = [(one, other) for one, other in combinations(crossed, 2) if items[one].variable != items[other].variable]
    return [(place, place) for place in usable if squares and items[place].role == "number"] + pairs


def _reference_dummies(factors: list[Factor]) -> list[Floats]:
    return [(factor.values == 0) * 1.0 for factor in factors if len(factor.categories) > 2]
