"""The controls of each term, as columns of one matrix. The features say which columns may be controls."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain

import numpy as np

from pybridge.arrays import Floats, Ints, Mask
from pybridge.declarations.effects import EffectsOptions
from pybridge.effects.candidates import Candidates, candidates_for, values_of, with_computed, with_products
from pybridge.effects.stratum_means import stratum_means
from pybridge.effects.terms import Factor, Term
from pybridge.errors import InputError, listing, spell
from pybridge.features import screening
from pybridge.features.controls import KINDS, LATE, RequestedControls
from pybridge.features.decisions import LEFT_OUT, Decision
from pybridge.features.leaks import GIVES_AWAY
from pybridge.features.recodings import NESTED
from pybridge.features.variables import Variables
from pybridge.numerics.matrix import Matrix
from pybridge.numerics.shapes import Shape
from pybridge.progress import Progress


@dataclass(frozen=True, eq=False)
class ControlSet:
    """Terms that have the same controls, and so come from one model."""

    #: Positions in the design's terms.
    terms: Ints
    #: The matrix columns that a lasso may choose, and those that are always in.
    optional: Ints
    kept: Ints


@dataclass(frozen=True, eq=False)
class Controls:
    """The candidate controls of all terms, and why other columns are none."""

    candidates: Candidates
    #: Each term is in one.
    sets: list[ControlSet]
    kept_variables: set[str]
    levels: set[str]
    #: Column -> why it is no control, for all terms or for those that the reason names.
    left_out: dict[str, str]
    #: For each term, the candidates that come close to it without determining it.
    near_copies: list[list[str]]
    decisions: list[Decision]

    @property
    def matrix(self) -> Matrix:
        return self.candidates.matrix

    @cached_property
    def optional(self) -> Ints:
        """The matrix columns that a lasso may choose for some term."""
        return np.unique(np.concatenate([each.optional for each in self.sets]))

    @cached_property
    def kept(self) -> Ints:
        """The matrix columns that the user keeps in the model. The levels are not among them."""
        kept = np.concatenate([each.kept for each in self.sets])
        return np.setdiff1d(kept, self.candidates.columns_of(self.levels))

    @property
    def count(self) -> int:
        return len(self.optional) + len(self.kept)

    @property
    def variables(self) -> list[str]:
        """The file's columns that are candidates for some term."""
        items = (
            self.candidates.items[place] for place in np.unique(self.matrix.predictor[[*self.optional, *self.kept]])
        )
        return [item.name for item in items if not item.factors]

    def names(self, columns: Ints) -> list[str]:
        return [self.candidates.name_of(column) for column in columns]


def make_controls(
    variables: Variables,
    options: EffectsOptions,
    wanted: RequestedControls,
    rows: Ints | slice,
    outcome: Floats,
    factors: list[Factor],
    terms: list[Term],
    persons: Ints | None,
    progress: Progress,
) -> Controls:
    """Shape the requested columns, screen them against the outcome and the treatments, and sort out each term's.

    `persons` numbers the person of each of the rows, if people have several.
    """
    # With every control kept, the user has written down the model.
    curved = options.shapes == "flexible" and options.method != "hdm" and not wanted.kept.issuperset(wanted.names)
    treatments = [factor.name for factor in factors]
    candidates, unusable = candidates_for(variables, options, wanted, treatments, rows, outcome, curved, progress)
    candidates = replace(candidates, persons=persons)
    names = [item.name for item in candidates.items]
    values = partial(values_of, variables, names, rows)

    left_out = wanted.left_out | unusable
    if not wanted.is_screened:
        is_exact = screening.against_outcome(candidates.matrix, values, outcome, binary=options.model == "logit")
        left_out |= _leaks(variables, wanted, {names[place]: exact for place, exact in is_exact.items()})
    if wanted.weights in set(names) - wanted.named - left_out.keys():
        place = names.index(wanted.weights)
        columns = np.column_stack([term.column() for term in terms])
        if screening.weight_follows_outcome(candidates.matrix, place, next(values([place])), outcome, columns):
            left_out[names[place]] = GIVES_AWAY
    ignored = np.array([name in wanted.named or name in wanted.levels or name in left_out for name in names], bool)
    as_arrays = [screening.TreatmentValues(factor.values, len(factor.categories)) for factor in factors]
    verdicts = screening.against_treatments(candidates.matrix, values, as_arrays, ignored)
    by_main_effect, near = _by_name(factors, verdicts, names, wanted)
    bars = _bars_by_term(factors, terms, by_main_effect, all_alike=options.method == "hdm")

    remaining = [name for name in names if name not in left_out]
    squared = remaining if options.squares and not curved else []
    paired = variables.with_earlier(variables.select(options.pairs)).intersection(remaining)
    candidates = with_products(candidates, squared, paired)
    if wanted.strata in set(remaining) - wanted.kept and options.method != "hdm":
        strata = next(values([names.index(wanted.strata)]))
        candidates = with_computed(candidates, list(stratum_means(wanted.strata, strata, terms)))
    sets = []
    barred_names = [frozenset(found.keys() & remaining) for found in bars]
    for barred in dict.fromkeys(barred_names):
        members = np.flatnonzero([each == barred for each in barred_names])
        sets.append(_control_set(candidates, members, {*left_out, *barred}, wanted.kept))

    near_copies = [
        sorted(near[term.parts[0]] - barred.keys()) if len(term.parts) == 1 else []
        for term, barred in zip(terms, bars, strict=True)
    ]
    barred_for_some = list(_barred_for(bars, terms, remaining))
    decisions = _decisions(left_out, barred_for_some, terms, near_copies)
    for name, reason, concerned in barred_for_some:
        left_out.setdefault(name, f"{reason} (for {listing(concerned)} only)" if concerned else reason)
    return Controls(candidates, sets, wanted.kept - wanted.levels, wanted.levels, left_out, near_copies, decisions)


def _decisions(
    left_out: Mapping[str, str],
    barred_for_some: list[tuple[str, str, list[str]]],
    terms: list[Term],
    near_copies: list[list[str]],
) -> list[Decision]:
    """Record why columns are no controls, for all terms or for some, and which near copies stay in."""
    decisions = [Decision(name, LEFT_OUT, f"it {reason}", _overruled_by(reason)) for name, reason in left_out.items()]
    for name, reason, concerned in barred_for_some:
        decision = f"{LEFT_OUT} for {listing(concerned, len(concerned))}" if concerned else LEFT_OUT
        decisions.append(Decision(name, decision, f"it {reason}", "effects.keep"))
    for term, copies in zip(terms, near_copies, strict=True):
        reason = f"it is close to {term.name}, but does not determine it"
        decisions += [Decision(name, "kept as a candidate", reason, "effects.exclude") for name in copies]
    return decisions


def _leaks(variables: Variables, wanted: RequestedControls, is_exact: Mapping[str, bool]) -> dict[str, str]:
    """Decide which of the columns that give the outcome away are left out, and refuse a named one that does so exactly.

    A column that is only close to the outcome may be its earlier value. It stays if it is named or comes first.
    """
    for name in sorted(wanted.named):
        if is_exact.get(name):
            raise InputError(
                f"{name} {GIVES_AWAY}, so it cannot be a control. Take it off the controls or, if it came first, "
                f"use {spell('effects.where')} to keep the rows whose outcome it leaves open.",
                option="effects.keep" if name in wanted.kept else "effects.controls",
            )
    trusted = set(is_exact) if variables.data.source.precedes_outcome else wanted.named | wanted.timeline.early
    leaks = {name for name, exact in is_exact.items() if exact or name not in trusted} - wanted.levels
    # An earlier value of the outcome's copy gives away too few rows to be caught itself.
    found = dict.fromkeys(sorted(variables.with_earlier(leaks)), GIVES_AWAY)
    if leaks & wanted.timeline.preceding:  # then that wave is the outcome's own after all
        found = dict.fromkeys(sorted(wanted.timeline.preceding.intersection(wanted.names) - wanted.named), LATE) | found
    return found


def _overruled_by(reason: str) -> str | None:
    return {LATE: "effects.outcome_wave", GIVES_AWAY: None}.get(
        reason, "reading.kinds" if reason in KINDS.values() else None
    )


#: A treatment and one of its categories, or None for a number.
_MainEffect = tuple[Factor, int | None]


def _by_name(
    factors: list[Factor], verdicts: list[list[screening.TermVerdicts]], names: list[str], wanted: RequestedControls
) -> tuple[dict[_MainEffect, dict[str, str]], dict[_MainEffect, set[str]]]:
    """Turn the screen's verdicts into names: each main effect's barred controls with their reasons, and its near
    copies.
    """
    barred, near = {}, {}
    for factor, by_level in zip(factors, verdicts, strict=True):
        for level, found in zip(factor.levels, by_level, strict=True):
            near[factor, level] = {names[place] for place in found.near_copies}
            barred[factor, level] = {names[place]: reason for place, reason in found.barred.items()}
            barred[factor, level] |= wanted.barred[factor.name]
        if wanted.strata and any(wanted.strata in near[factor, level] for level in factor.levels):
            for level in factor.levels:
                barred[factor, level][wanted.strata] = NESTED
    return barred, near


def _bars_by_term(
    factors: list[Factor], terms: list[Term], main_effects: Mapping[_MainEffect, dict[str, str]], all_alike: bool
) -> list[dict[str, str]]:
    """Give each term's barred controls, with their reasons.

    Treatments that interact share their controls, since main effect and interaction are read together.
    """
    linked = {factor: frozenset(factors if all_alike else ()) for factor in factors}
    for pair in {tuple(term.factors) for term in terms if len(term.parts) > 1}:
        group = frozenset(chain(pair, *(linked[factor] for factor in pair)))
        linked |= dict.fromkeys(group, group)
    shared = {
        group: dict(chain(*(found.items() for (factor, _), found in main_effects.items() if factor in group)))
        for group in set(linked.values())
    }
    return [shared[group] if (group := linked[term.factors[0]]) else main_effects[term.parts[0]] for term in terms]


def _control_set(candidates: Candidates, terms: Ints, barred: set[str], kept: set[str]) -> ControlSet:
    """Choose the matrix columns for some terms.

    A kept control enters as it is stored, and the lassos may add its curves.
    """
    matrix = candidates.matrix

    def marked(flags: list[bool]) -> Mask:
        return np.array(flags, dtype=bool)[matrix.predictor]

    allowed = marked([barred.isdisjoint(item.factors or [item.name]) for item in candidates.items])
    as_stored = np.isin(matrix.shape, [Shape.LINE, Shape.LEVEL, Shape.EITHER, Shape.GAP])
    always = allowed & as_stored & marked([item.name in kept for item in candidates.items])
    # Of columns that are copies, the earliest stays.
    by_priority = [always, allowed & ~always & matrix.is_plain, allowed & ~always & ~matrix.is_plain]
    distinct = matrix.distinct(np.concatenate([np.flatnonzero(group) for group in by_priority]))
    return ControlSet(terms, distinct[~always[distinct]], distinct[always[distinct]])


def _barred_for(
    bars: list[dict[str, str]], terms: list[Term], names: Sequence[str]
) -> Iterator[tuple[str, str, list[str]]]:
    """Yield each control that is barred for some term, the reason, and the treatments or terms concerned if not all."""
    for name in sorted(set(chain(*bars)).intersection(names), key=str.casefold):
        reason = next(found[name] for found in bars if name in found)
        spared = {term.variable for term, found in zip(terms, bars, strict=True) if name not in found}
        concerned = [
            term.name if term.variable in spared else term.variable
            for term, found in zip(terms, bars, strict=True)
            if name in found
        ]
        yield name, reason, list(dict.fromkeys(concerned)) if spared else []
