"""From a panel and the options to the Sample of a discrete-time hazard model.

1. The people at risk at each wave become the rows of one table.
2. Each treatment is dated: it may be fixed on joining, or be measured afresh at some waves.
3. The columns that cannot be controls are excluded.
4. Each control is taken as it was known when the treatment was measured, since a later value may be its consequence.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from pybridge.declarations.effects import EffectsOptions
from pybridge.declarations.reading import Reading
from pybridge.effects.design import treatments_of
from pybridge.features.controls import asked_controls, named_controls
from pybridge.features.decisions import LEFT_OUT, Decision
from pybridge.features.variables import Variables
from pybridge.hazard.column_names import first_wave, table_names
from pybridge.hazard.control_times import (
    ControlTime,
    TimedControls,
    control_times,
    mediation_notes,
    timed_controls,
    timing_of,
    timing_text,
)
from pybridge.hazard.excluded import knowing_the_future, sources_of_demographics
from pybridge.hazard.own_columns import AWAY, ID, TENURE, WAVE, duration_columns, key_columns, outcome_column
from pybridge.hazard.risk_set import RiskSet, risk_set
from pybridge.hazard.sample import EffectsSample
from pybridge.hazard.survey_design import with_design
from pybridge.hazard.table import Lookup, person_waves
from pybridge.panels import Panel


@dataclass(frozen=True, eq=False)
class _ResolvedOptions:
    """The user's options, read against the table that has every column at its latest value."""

    rows: RiskSet
    options: EffectsOptions
    variables: Variables
    #: The table's name of each column of the panel -> the panel's name for it.
    series: Mapping[str, str]
    treatments: list[str]
    #: The controls that the user named in full.
    named: set[str]


def panel_sample(panel: Panel, options: EffectsOptions, reading: Reading) -> EffectsSample:
    """Stack the people at risk at each wave, with each control as it was known when its treatment was measured."""
    rows = risk_set(panel, options)
    design, options = with_design(rows, options)
    own = [*key_columns(panel, rows.people, rows.waves), outcome_column(rows), *duration_columns(rows)]
    own += design.values()
    at_wave = None if rows.pooled else int(rows.waves[0])
    series, only_if_named = table_names(panel, options, [column.variable.name for column in own], at_wave)
    title = panel.name if rows.pooled else f"{panel.name} at wave {options.at_wave}"
    table_with = partial(person_waves, panel, title, rows.people, own, reading=reading)
    latest = {name: Lookup(source, rows.waves) for name, source in series.items()}
    variables = Variables(table_with(latest), options.variables)
    treatments = treatments_of(variables, options)
    resolved = _ResolvedOptions(rows, options, variables, series, treatments, named_controls(variables, options))

    subgroups = [variables.find(name) for name in options.by]
    timings = {name: timing_of(rows, variables.sources(name), series) for name in (*treatments, *subgroups)}
    times = control_times(rows, {name: timings[name] for name in treatments}, options.controls_at)

    excluded, levels = _excluded_and_levels(resolved, only_if_named)
    controls = asked_controls(variables, options) - excluded - set(treatments)
    controls -= set(variables.sources_of_all(treatments)) - resolved.named
    decisions: list[Decision] = []
    leaks = knowing_the_future(panel, variables, options, series, controls, decisions)

    # A control that the user named keeps its latest value, unless all are to be taken on joining.
    kept_latest = [] if options.controls_at == "joining" else sorted(resolved.named)
    timed, asked_later = _at_their_times(resolved, times, controls - leaks, kept_latest)
    reason = "it was first asked after the treatments"
    decisions += [Decision(name, LEFT_OUT, reason, "effects.controls_at") for name in asked_later]

    lookups = latest | timed.lookups
    return EffectsSample(
        data=table_with(lookups),
        options=options.but(exclude=sorted({*excluded, *leaks, *asked_later})),
        risk_set=rows,
        levels=levels,
        barred=timed.barred,
        decisions=tuple(decisions),
        earlier=timed.earlier,
        timings=timings,
        from_recipe=tuple(design),
        lookups=lookups,
        timing_text=timing_text(times, kept_latest),
        notes=(*rows.outcome.notes, *mediation_notes(times)),
    )


def _excluded_and_levels(resolved: _ResolvedOptions, only_if_named: set[str]) -> tuple[set[str], tuple[str, ...]]:
    """Find the columns that are no controls whatever their values, and those that make the baseline hazard."""
    rows = resolved.rows
    excluded = {*resolved.variables.select(resolved.options.exclude), ID}
    excluded |= only_if_named - resolved.named
    excluded |= sources_of_demographics(rows.panel, resolved.series, resolved.treatments) - resolved.named
    if not rows.pooled:
        return excluded | {WAVE}, ()
    levels = _baseline_levels(rows, unwanted=excluded | set(resolved.treatments))
    return excluded | {WAVE, TENURE}.difference(levels, resolved.named), levels


def _baseline_levels(rows: RiskSet, unwanted: set[str]) -> tuple[str, ...]:
    """Name the columns that give the baseline hazard a level for each of their values.

    Where everyone joined together, the waves are the times in the panel as well.
    """
    names = [WAVE]
    has_cohorts = np.ptp(rows.panel.joined[rows.people]) > 0
    if has_cohorts or WAVE in unwanted:
        names.append(TENURE)
    if rows.outcome.name == "return":
        names.append(AWAY)
    return tuple(name for name in names if name not in unwanted)


def _at_their_times(
    resolved: _ResolvedOptions, times: list[ControlTime], controls: set[str], kept_latest: list[str]
) -> tuple[TimedControls, list[str]]:
    """Take the controls back to the treatments' times. The list holds those that nobody had been asked by then."""
    variables, options, series = resolved.variables, resolved.options, resolved.series
    columns = set(variables.sources_of_all(controls)) & series.keys()
    columns -= set(variables.sources_of_all([*resolved.treatments, *kept_latest]))
    last_time = times[0].waves.max()
    asked_later = sorted(name for name in columns if first_wave(resolved.rows.panel, series[name]) > last_time)
    to_take_back = {name: series[name] for name in sorted(columns.difference(asked_later))}

    other_uses = [*options.where, *filter(None, (*options.by, options.weights, options.cluster, options.strata))]
    needed_latest = set(variables.sources_of_all(map(variables.find, other_uses)))
    timed = timed_controls(resolved.rows, times, to_take_back, needed_latest)

    derived = controls.intersection(options.variables).difference(kept_latest)
    for barred in timed.barred.values():  # a derived control is as late as what it is made of
        barred |= {name: barred[source] for name in derived for source in variables.sources(name) if source in barred}
    return timed, asked_later
