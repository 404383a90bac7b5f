"""Which of a table's columns may be controls, as far as the options, their names and their kinds tell."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from pybridge.columns import Column
from pybridge.declarations.effects import EffectsOptions
from pybridge.features.variables import Variables
from pybridge.guessing.later_waves import Timeline, after_treatment, timeline

# Each reason completes "because it".
LATE = "was measured at or after the outcome's wave"
AFTER_TREATMENT = "was measured after a treatment, to judge by its name"
KINDS = {"identifier": "is an id", "text": "is free text", "date": "is a date"}

#: An id is a set of categories, such as interviewers, if it has few enough values with enough rows each.
_MOST_GROUPS = 1_000
_ROWS_A_GROUP = 10
_ROWS_A_NAMED_GROUP = 3


@dataclass(frozen=True, eq=False)
class RequestedControls:
    """The controls that were asked for, before their values are seen."""

    #: In name order, so that the file's column order cannot matter.
    names: list[str]
    #: The controls that the user named in full. They stay candidates, or are refused.
    named: set[str]
    #: The controls that are always in the model, `levels` among them.
    kept: set[str]
    #: Categories that belong to the model, such as a hazard model's waves. They are never screened.
    levels: set[str]
    #: The columns of the sample's weights, and of its strata, whose values are categories.
    weights: str | None
    strata: str | None
    #: What the names tell of the columns' waves.
    timeline: Timeline
    #: Why each column that was asked for is no control.
    left_out: dict[str, str]
    #: For each treatment, why some columns are no controls for it.
    barred: Mapping[str, Mapping[str, str]]
    #: Whether the columns that know the future are left out already, as a panel's are.
    is_screened: bool = False

    def without(self, name: str) -> "RequestedControls":
        """Drop a control, unless the user named it."""
        return self if name in self.named else replace(self, names=[other for other in self.names if other != name])


def named_controls(variables: Variables, options: EffectsOptions) -> set[str]:
    """Give the controls that the user named in full. A pattern does not count as naming."""
    return {variables.find(name) for name in (*(options.controls or ()), *options.keep) if name in variables}


def asked_controls(variables: Variables, options: EffectsOptions) -> set[str]:
    """Give the controls that the options ask for and do not exclude, with their earlier values. By default all are."""
    asked = variables.names if options.controls is None else variables.select(options.controls)
    excluded = variables.with_earlier(variables.select(options.exclude))
    return variables.with_earlier([*asked, *variables.select(options.keep)]) - excluded


def requested_controls(
    variables: Variables,
    options: EffectsOptions,
    outcome: str,
    treatments: list[str],
    design: Mapping[str, str],
    levels: Sequence[str],
    barred: Mapping[str, Mapping[str, str]],
) -> RequestedControls:
    """Sort out the controls by the options and the names alone.

    `design` maps "weights", "cluster" and "strata" to their columns. Of these, only a cluster's id is no control.
    """
    named = named_controls(variables, options)
    made_into_treatments = variables.sources_of_all(treatments)
    taken = {outcome, *variables.sources(outcome), *treatments}
    taken |= {*made_into_treatments, design.get("cluster", outcome)} - named
    names = (asked_controls(variables, options) - taken) | set(levels)
    kept = (variables.with_earlier(variables.select(options.keep)) & names) | set(levels)
    open_to_screening = names - named - set(levels)

    by_name = Timeline(set(), set(), set())
    bars = {name: dict(barred.get(name, {})) for name in treatments}
    if not variables.data.source.precedes_outcome:
        stated = None if options.outcome_wave is None else str(options.outcome_wave)
        in_file = variables.data.names
        by_name = timeline(in_file, variables.sources(outcome), made_into_treatments, stated)
        is_dated = by_name.late or timeline(in_file, made_into_treatments, []).late
        for name in treatments if is_dated and options.method != "hdm" else ():
            after = after_treatment(in_file, variables.sources(outcome), variables.sources(name)) - by_name.late
            bars[name] |= dict.fromkeys(sorted(open_to_screening & after), AFTER_TREATMENT)
    late = dict.fromkeys(sorted(open_to_screening & by_name.late), LATE)
    ordered = in_name_order(names - late.keys())
    return RequestedControls(
        ordered, named & names, kept, set(levels), design.get("weights"), design.get("strata"), by_name, late, bars
    )


def in_name_order(names: Collection[str]) -> list[str]:
    return sorted(names, key=lambda name: (name.casefold(), name))


def unusable_kind(column: Column, named: bool, as_hdm: bool) -> str | None:
    """Why a column's kind keeps it from being a control.

    Dates become numbers and interviewers categories, except for hdm, which takes neither.
    """
    if as_hdm or column.kind not in KINDS:
        return KINDS.get(column.kind)
    if column.kind == "date":
        return None
    groups = len(column.levels)
    rows_needed = groups * (_ROWS_A_NAMED_GROUP if named else _ROWS_A_GROUP)
    are_groups = groups <= _MOST_GROUPS and column.valid >= rows_needed
    return None if are_groups and (named or column.kind == "identifier") else KINDS[column.kind]
