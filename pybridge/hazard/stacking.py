"""From a panel and the options to the Sample of a discrete-time hazard model."""

from functools import partial

import numpy as np

from pybridge.columns import show
from pybridge.declarations.effects import EffectsOptions
from pybridge.declarations.reading import Reading
from pybridge.effects.design import treatments_of
from pybridge.errors import InputError, NotEstimableError, listing, spell
from pybridge.features.controls import asked_controls, named_controls
from pybridge.features.decisions import LEFT_OUT, Decision
from pybridge.features.timing import first_recorded, last_renewal
from pybridge.features.usable import future_in, is_left_out
from pybridge.features.variables import Variables
from pybridge.hazard import made
from pybridge.hazard.moments import mediation_notes, moments_of, timed_controls, timing_text
from pybridge.hazard.names import first_wave, listed, panel_columns
from pybridge.hazard.outcomes import named_outcome
from pybridge.hazard.sample import RiskSet, Sample, Timing
from pybridge.hazard.series import MISSED, is_worked_out, series_of
from pybridge.hazard.table import Lookup, Made, person_waves
from pybridge.panels import Panel

#: What the user gives as weights, clusters or strata to do without the recipe's.
NONE = "none"
#: These are fixed on joining, though a few people's are recorded differently from wave to wave.
_INBORN = ("sex", "age")
_ASKED_LATE = "it was first asked after the treatments"
_ROLES = ("weights", "cluster", "strata")


def panel_sample(panel: Panel, options: EffectsOptions, reading: Reading) -> Sample:
    """The people at risk at each wave, with each control as it was known when its treatment was measured."""
    rows = risk_set(panel, options)
    design, options = with_design(panel, options, rows)
    own = [*made.keys(panel, rows.people, rows.waves), made.outcome(rows), *made.durations(rows), *design.values()]
    at_wave = None if rows.pooled else int(rows.waves[0])
    series, on_request = panel_columns(panel, options, [variable.name for variable, _ in own], at_wave)
    title = panel.name if rows.pooled else f"{panel.name} at wave {options.at_wave}"
    table = partial(person_waves, panel, title, rows.people, own, reading=reading)

    # The options are read against the table that has every column at its latest value.
    latest = {name: Lookup(its_series, rows.waves) for name, its_series in series.items()}
    variables = Variables(table(latest), options.variables)
    treatments = treatments_of(variables, options)
    named = named_controls(variables, options)

    # When each treatment was measured.
    grouping = [variables.find(options.by)] if options.by else []
    timings = {name: _timing(rows, variables.sources(name), series) for name in (*treatments, *grouping)}
    moments = moments_of(rows, {name: timings[name] for name in treatments}, options.controls_at)

    # Which columns are no controls.
    excluded = {*variables.select(options.exclude), made.ID}
    excluded |= (on_request | _behind_demographics(panel, series, treatments)) - named
    levels = _levels(rows, excluded | set(treatments))
    excluded |= {made.WAVE, made.TENURE}.difference(levels, named) if rows.pooled else {made.WAVE}
    asked = asked_controls(variables, options) - excluded - set(treatments)
    asked -= set(variables.sources_of_all(treatments)) - named
    decisions: list[Decision] = []
    excluded |= _knowing_the_future(panel, variables, options, series, asked, decisions)

    # A control that the user named keeps its latest value. The others go back to their treatments' time.
    kept_latest = [] if options.controls_at == "joining" else sorted(named)
    to_time = set(variables.sources_of_all(asked - excluded)) & series.keys()
    to_time -= set(variables.sources_of_all([*treatments, *kept_latest]))
    late = sorted(name for name in to_time if first_wave(panel, series[name]) > moments[0].waves.max())
    decisions += [Decision(name, LEFT_OUT, _ASKED_LATE, "effects.controls_at") for name in late]
    other_uses = [*options.where, *filter(None, (options.by, options.weights, options.cluster, options.strata))]
    timed = timed_controls(
        rows,
        moments,
        {name: series[name] for name in sorted(to_time.difference(late))},
        needed_latest=set(variables.sources_of_all(map(variables.find, other_uses))),
    )
    derived = set(options.variables).difference(kept_latest) & asked
    for bars in timed.barred.values():  # a derived control is as late as what it is made of
        bars |= {name: bars[source] for name in derived for source in variables.sources(name) if source in bars}

    return Sample(
        data=table(latest | timed.lookups),
        options=options.but(exclude=sorted(excluded.union(late))),
        risk_set=rows,
        levels=levels,
        barred=timed.barred,
        decisions=tuple(decisions),
        earlier=timed.earlier,
        timings=timings,
        from_recipe=tuple(design),
        lookups=latest | timed.lookups,
        timing_text=timing_text(moments, kept_latest),
        notes=(*rows.outcome.notes, *mediation_notes(moments)),
    )


def risk_set(panel: Panel, options: EffectsOptions) -> RiskSet:
    outcome = named_outcome(panel, options.outcome, options.misses)
    pooled = options.at_wave is None
    ends = {"from_wave": options.from_wave, "to_wave": options.to_wave} if pooled else {"at_wave": options.at_wave}
    positions = {key: panel.data.position(wave, spell(f"effects.{key}")) for key, wave in ends.items() if wave}
    first = positions.get("at_wave", positions.get("from_wave", 0))
    last = positions.get("at_wave", positions.get("to_wave", len(panel.waves) - 1))
    at_risk = outcome.at_risk
    people, waves = np.nonzero(at_risk[:, first : last + 1])
    if not len(people):
        possible = [show(panel.waves[wave]) for wave in np.flatnonzero(at_risk.any(axis=0))]
        where = f"after wave {show(panel.waves[first])}" if first == last else "in these waves"
        remedy = f"Choose among the waves {listing(possible, 12)}." if possible else "Choose another outcome."
        raise NotEstimableError(
            f"The outcome {outcome.name} is known for nobody {where}: it needs {outcome.among} and a later wave that "
            f"counts. {remedy}",
            option=f"effects.{next(iter(positions), 'outcome') if possible else 'outcome'}",
        )
    return RiskSet(panel, outcome, people, first + waves, pooled)


def with_design(panel: Panel, options: EffectsOptions, rows: RiskSet) -> tuple[dict[str, Made], EffectsOptions]:
    """The recipe's weights, clusters and strata where the user names none, and else people as clusters."""
    if options.method == "hdm":
        return {}, options
    from_recipe = {
        role: column
        for role, column in made.sample_design(panel, rows.people, rows.waves).items()
        if not getattr(options, role)
    }
    names = {role: getattr(options, role) for role in _ROLES}
    names = {role: None if name == NONE else name for role, name in names.items()}
    if names["cluster"] and names["cluster"].casefold() in map(str.casefold, panel.recipe.id):
        names["cluster"] = made.ID
    if options.independent_rows:
        from_recipe.pop("cluster", None)
    elif rows.pooled and not names["cluster"]:
        names["cluster"] = made.ID
    names |= {role: variable.name for role, (variable, _) in from_recipe.items()}
    return from_recipe, options.but(**names, independent_rows=not names["cluster"])


def _knowing_the_future(
    panel: Panel,
    variables: Variables,
    options: EffectsOptions,
    series: dict[str, str],
    controls: set[str],
    decisions: list[Decision],
) -> set[str]:
    """The controls that the panel's screen leaves out. A derived one knows what its sources know."""
    sources = {
        name: [each for each in variables.sources(name) if series.get(each, MISSED) != MISSED] for name in controls
    }
    panel.data.preload([series[source] for own in sources.values() for source in own])
    named = named_controls(variables, options)
    kept = set(variables.select(options.keep))

    def reason_of(source: str) -> str | None:
        if variables.data.variable(source).kind == "text":
            return None
        try:
            name = series[source]
            return future_in(panel, name, lambda: series_of(panel, name).grid, is_worked_out(panel, name))
        except InputError:  # coded differently from wave to wave, so the table leaves it out
            return None

    left_out = set()
    for name in sorted(controls):
        reason = next(filter(None, map(reason_of, sources[name])), None)
        option = ("effects.keep" if name in kept else "effects.controls") if name in named else None
        if is_left_out(panel, name, reason, decisions, option):
            left_out.add(name)
    return left_out


def _behind_demographics(panel: Panel, series: dict[str, str], treatments: list[str]) -> set[str]:
    """The columns that a treatment such as the recipe's age is made of."""
    concepts = {series[name] for name in treatments if name in series and is_worked_out(panel, series[name])}
    return {
        name for name, source in series.items() if (column := listed(panel, source)) and column.demographic in concepts
    }


def _timing(rows: RiskSet, sources: list[str], series: dict[str, str]) -> Timing:
    """A derived treatment is as late as the latest of its sources. The table's own columns change with each wave."""
    waves = int(rows.waves.max()) + 1
    if not set(sources) <= series.keys():
        return Timing(np.arange(waves), 0)
    grids = [series_of(rows.panel, series[source]).grid[:, :waves] for source in sources]
    renewals = [
        # Without answers to compare, only the first record renews it.
        last_renewal(grid, rows.panel.answered & (_demographic(rows.panel, series[source]) not in _INBORN))
        for source, grid in zip(sources, grids, strict=True)
    ]
    return Timing(np.max(renewals, axis=0), max(map(first_recorded, grids)))


def _demographic(panel: Panel, series: str) -> str | None:
    if is_worked_out(panel, series):
        return series
    column = listed(panel, series)
    return column.demographic if column else None


def _levels(rows: RiskSet, unwanted: set[str]) -> tuple[str, ...]:
    """Where everyone joined together, the waves are the times in the panel as well."""
    if not rows.pooled:
        return ()
    names = [made.WAVE]
    if np.ptp(rows.panel.joined[rows.people]) or made.WAVE in unwanted:
        names.append(made.TENURE)
    if rows.outcome.name == "return":
        names.append(made.AWAY)
    return tuple(name for name in names if name not in unwanted)
