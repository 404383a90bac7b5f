"""Which columns may be controls, and their matrix."""

from dataclasses import dataclass
from itertools import chain, combinations

import numpy as np

from pybridge.archive import Column, Dataset
from pybridge.arrays import Floats, Ints
from pybridge.declarations.effects import EffectsOptions
from pybridge.effects import screening
from pybridge.effects.matrix import MOST_CELLS, Matrix, build_matrix
from pybridge.effects.terms import Factor, Term, reference_dummies
from pybridge.effects.timing import too_late
from pybridge.effects.variables import Variables
from pybridge.errors import InputError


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


def wanted_controls(
    data: Dataset, variables: Variables, options: EffectsOptions, outcome: str, treatments: list[str], design: list[str]
) -> tuple[list[str], dict[str, str]]:
    """The controls asked for, in name order so that the file's column order cannot matter; less those measured late."""
    sources = {name: variables.sources(name) for name in (outcome, *treatments)}
    named = _named_exactly(variables, options)
    taken = {*sources, *chain(*sources.values()), *variables.select(options.exclude), *(set(design) - named)}
    asked = variables.names if options.controls is None else variables.select(options.controls)
    wanted = {*asked, *variables.select(options.keep)} - taken
    late: set[str] = set()
    if not data.source.precedes_outcome:
        stated = None if options.outcome_wave is None else str(options.outcome_wave)
        late = too_late(data.names, sources[outcome], [s for name in treatments for s in sources[name]], stated)
    late = (late & wanted) - named
    return sorted(wanted - late, key=lambda name: (name.casefold(), name)), dict.fromkeys(sorted(late), screening.LATE)


def _named_exactly(variables: Variables, options: EffectsOptions) -> set[str]:
    """Users mean the controls that they name one by one."""
    return {variables.find(name) for name in (*(options.controls or ()), *options.keep) if name in variables}


def make_controls(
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

    left_out |= _suspects(screening.Screen(matrix), factors, outcome, options.model == "logit", named)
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


def _suspects(
    screen: screening.Screen, factors: list[Factor], outcome: Floats, logit: bool, named: set[str]
) -> dict[str, str]:
    """Variable -> why its values bar it. Naming a control overrules every reason but a leak."""
    main_terms = [Term(((factor, level),)).column() for factor in factors for level in factor.levels]
    treatments = np.array([*main_terms, *reference_dummies(factors).values()]).T
    found = dict.fromkeys(sorted(screen.filtered(factors) - named), screening.FILTERED)
    found |= dict.fromkeys(sorted(screen.mirrors(treatments) - named), screening.MIRRORS)
    found |= dict.fromkeys(sorted(screen.leaks(outcome, logit)), screening.LEAKS)
    return found | dict.fromkeys(sorted(screen.routed(treatments, {*found, *named})), screening.ROUTED)


def _products(matrix: Matrix, usable: list[int], squares: bool, paired: set[str]) -> list[tuple[int, int]]:
    items = matrix.candidates
    crossed = [place for place in usable if items[place].variable in paired and items[place].role != "missing"]
    if len(crossed) ** 2 / 2 * matrix.height > MOST_CELLS:
        raise InputError(
            f"All pairs of {len(crossed):,} columns pass the limit of {MOST_CELLS:,} cells. Name fewer under pairs."
        )
    pairs = [(one, other) for one, other in combinations(crossed, 2) if items[one].variable != items[other].variable]
    return [(place, place) for place in usable if squares and items[place].role == "number"] + pairs
