"""From a panel and the options to the Sample of a discrete-time hazard model.

A default control holds what was known when the treatment was measured, since anything later may be the treatment's
consequence. The columns that the user names one by one hold their latest value.
"""

from dataclasses import dataclass
from itertools import chain

import numpy as np

from pybridge.archive import Dataset
from pybridge.arrays import Floats, Ints
from pybridge.columns import show
from pybridge.declarations.effects import EffectsOptions
from pybridge.declarations.reading import Reading
from pybridge.effects.variables import Variables
from pybridge.errors import InputError, listing, spell
from pybridge.hazard import made
from pybridge.hazard.names import first_wave, panel_columns
from pybridge.hazard.outcomes import named_outcome
from pybridge.hazard.sample import RiskSet, Sample, Timing
from pybridge.hazard.table import Lookup, Made, known_at, person_waves, series_of
from pybridge.hazard.timing import first_recorded, last_renewal
from pybridge.panels import Panel

#: What the user gives as weights, clusters or strata to do without the recipe's.
NONE = "none"
_ROLES = ("weights", "cluster", "strata")


@dataclass(frozen=True, eq=False)
class _Moment:
    """A time at which controls are taken."""

    #: For each row, the position of that wave.
    waves: Ints
    #: To follow "as known".
    words: str
    treatments: list[str]


def panel_sample(panel: Panel, options: EffectsOptions, reading: Reading) -> Sample:
    rows = risk_set(panel, options)
    design, options = with_design(panel, options, rows.people, rows.waves, rows.pooled)
    own = [*made.keys(panel, rows.people, rows.waves), made.outcome(rows), *made.durations(rows), *design.values()]
    taken = [made.MISSED, *(variable.name for variable, _ in own)]
    series, hidden = panel_columns(panel, options, taken, None if rows.pooled else int(rows.waves[0]))
    title = panel.name if rows.pooled else f"{panel.name} at wave {options.at_wave}"

    def table(lookups: dict[str, Lookup]) -> Dataset:
        from_files = {name: lookup for name, lookup in lookups.items() if lookup.series != made.MISSED}
        histories = [
            made.waves_missed(name, panel, rows.people, lookup.waves)
            for name, lookup in lookups.items()
            if lookup.series == made.MISSED
        ]
        return person_waves(panel, title, rows.people, own + histories, from_files, reading)

    latest = {name: Lookup(its_series, rows.waves) for name, its_series in {made.MISSED: made.MISSED, **series}.items()}
    variables = Variables(table(latest), options.variables)
    treatments = treatments_of(variables, options)
    timings = {name: _timing(rows, variables, latest, name) for name in treatments}
    moments = _moments(rows, timings, options.controls_at)
    if options.by:
        timings[variables.find(options.by)] = _timing(rows, variables, latest, variables.find(options.by))
    named = _named(variables, options, treatments)
    excluded = {*variables.select(options.exclude), made.ID, *(hidden - named)}
    levels = _levels(rows, excluded | set(treatments))
    excluded |= {made.WAVE, made.TENURE} - {*levels, *named} if rows.pooled else {made.WAVE}

    asked = variables.names if options.controls is None else variables.select(options.controls)
    defaults = {source for name in set(asked) - excluded for source in variables.sources(name)} & latest.keys() - named
    late = sorted(name for name in defaults if first_wave(panel, latest[name].series) > moments[0].waves.max())
    timed = {name: latest[name].series for name in sorted(defaults.difference(late))}
    lookups, barred = _timed_controls(rows, moments, timed)
    for bars in barred.values():  # a derived control is as late as what it is made of
        bars |= {
            name: bars[source] for name in set(asked) - named for source in variables.sources(name) if source in bars
        }

    earlier_copies = [name for name in lookups if name not in timed]
    options = options.but(
        controls=None if options.controls is None else [*options.controls, *earlier_copies],
        exclude=sorted(excluded.union(late)),
    )
    notes = [*rows.outcome.notes, *_mediation_notes(moments)]
    if late:
        notes.append(f"Not used as controls, since they were asked after the treatments: {listing(late)}.")
    return Sample(
        data=table(latest | lookups),
        options=options,
        risk_set=rows,
        levels=levels,
        barred=barred,
        timings=timings,
        from_recipe=tuple(design),
        lookups=latest | lookups,
        timing_text=_timing_text(moments, sorted(named & set(variables.select(_control_patterns(options))))),
        notes=tuple(notes),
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
        raise InputError(
            f"The outcome {outcome.name} is known for nobody {where}: it needs {outcome.among} and a later wave that "
            f"counts. {remedy}",
            option=f"effects.{next(iter(positions), 'outcome') if possible else 'outcome'}",
        )
    return RiskSet(panel, outcome, people, first + waves, pooled)


def with_design(
    panel: Panel, options: EffectsOptions, people: Ints, waves: Ints, repeated: bool
) -> tuple[dict[str, Made], EffectsOptions]:
    """The recipe's weights, clusters and strata where the user names none, and else people as clusters."""
    if options.method == "hdm":
        return {}, options
    from_recipe = {
        role: column for role, column in made.sample_design(panel, people, waves).items() if not getattr(options, role)
    }
    names = {role: getattr(options, role) for role in _ROLES}
    names = {role: None if name == NONE else name for role, name in names.items()}
    if names["cluster"] and names["cluster"].casefold() in map(str.casefold, panel.recipe.id):
        names["cluster"] = made.ID
    if options.independent_rows:
        from_recipe.pop("cluster", None)
    elif repeated and not names["cluster"]:
        names["cluster"] = made.ID
    names |= {role: variable.name for role, (variable, _) in from_recipe.items()}
    return from_recipe, options.but(**names, independent_rows=not names["cluster"])


def treatments_of(variables: Variables, options: EffectsOptions) -> list[str]:
    interacting = chain(*map(variables.pair, options.interactions))
    plain = [text for text in options.treatments if ":" not in text or text in variables]
    return [name for name in dict.fromkeys(variables.select([*plain, *interacting])) if name != options.outcome]


def _control_patterns(options: EffectsOptions) -> list[str]:
    return [*(options.controls or ()), *options.keep]


def _named(variables: Variables, options: EffectsOptions, treatments: list[str]) -> set[str]:
    """The columns that hold their latest value, with those that they are derived from."""
    in_full = [name for name in options.controls or () if name in variables]
    if options.controls_at == "joining":
        in_full = []
    roles = filter(None, (options.by, options.weights, options.cluster, options.strata))
    kept = options.keep if options.controls_at != "joining" else []
    names = variables.select([*treatments, *in_full, *kept, *options.where, *roles])
    return {*names, *(source for name in names for source in variables.sources(name))}


def _timing(rows: RiskSet, variables: Variables, latest: dict[str, Lookup], treatment: str) -> Timing:
    """A derived treatment is as late as the latest of its sources. The table's own columns change with each wave."""
    panel = rows.panel
    waves = int(rows.waves.max()) + 1
    renewed, first = np.zeros(waves, dtype=int), 0
    for source in variables.sources(treatment):
        if source not in latest or source == made.MISSED:
            return Timing(np.arange(waves), 0)
        grid = series_of(panel, latest[source].series).grid[:, :waves]
        renewed = np.maximum(renewed, last_renewal(grid, panel.answered))
        first = max(first, first_recorded(grid))
    return Timing(renewed, first)


def _moments(rows: RiskSet, timings: dict[str, Timing], controls_at: str) -> list[_Moment]:
    """The different times at which the treatments were measured, the latest first."""
    joining = made.first_answer(rows.panel)[rows.people]
    moments: list[_Moment] = []
    for name, timing in timings.items():
        waves = np.maximum(timing.renewed[rows.waves], joining)
        waves = {"treatment": waves, "joining": joining, "latest": rows.waves}[controls_at]
        if same := next((moment for moment in moments if np.array_equal(moment.waves, waves)), None):
            same.treatments.append(name)
        elif np.array_equal(waves, joining):
            moments.append(_Moment(waves, "on joining", [name]))
        elif np.array_equal(waves, rows.waves):
            moments.append(_Moment(waves, "at the wave before the outcome", [name]))
        elif timing.is_fixed:
            moments.append(_Moment(waves, f"at wave {show(rows.panel.waves[timing.first])}", [name]))
        else:
            moments.append(_Moment(waves, f"when {name} was last asked", [name]))
    return sorted(moments, key=lambda moment: -moment.waves.sum()) or [_Moment(rows.waves, "", [])]


def _timed_controls(
    rows: RiskSet, moments: list[_Moment], controls: dict[str, str]
) -> tuple[dict[str, Lookup], dict[str, dict[str, str]]]:
    """Each control at the latest moment under its own name, and a copy for each earlier one at which it differs.

    Also gives, for each treatment, the controls that are later than it.
    """
    panel = rows.panel
    lookups = {name: Lookup(series, moments[0].waves) for name, series in controls.items()}
    barred: dict[str, dict[str, str]] = {name: {} for moment in moments for name in moment.treatments}
    if len(moments) == 1:
        return lookups, barred
    panel.data.preload(list(controls.values()))
    for name, series in controls.items():
        values = _values_at(rows, series, moments)
        copies = {0: name}
        for place, moment in enumerate(moments[1:], start=1):
            is_new = not any(np.array_equal(values[place], values[other], equal_nan=True) for other in copies)
            if is_new and np.nan_to_num(values[place]).any():
                copies[place] = f"{name} ({moment.words})"
                lookups[copies[place]] = Lookup(series, moment.waves)
        for place, moment in enumerate(moments):
            for other, copy in copies.items():
                is_later = (moments[other].waves > moment.waves).any()
                if is_later and not np.array_equal(values[place], values[other], equal_nan=True):
                    for treatment in moment.treatments:
                        barred[treatment][copy] = "was measured after the treatment"
    return lookups, barred


def _values_at(rows: RiskSet, series: str, moments: list[_Moment]) -> list[Floats]:
    panel = rows.panel
    if series == made.MISSED:
        return [made.waves_missed(series, panel, rows.people, moment.waves)[1] for moment in moments]
    try:
        grid = series_of(panel, series).grid
    except InputError:  # coded differently from wave to wave, so the table leaves it out
        return [np.zeros(1)] * len(moments)
    return [known_at(panel, grid, rows.people, moment.waves) for moment in moments]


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


def _timing_text(moments: list[_Moment], named: list[str]) -> str:
    if len(moments) == 1:
        text = f"Controls are taken as known {moments[0].words}"
    else:
        times = (f"{moment.words} for {listing(moment.treatments)}" for moment in moments)
        text = f"Controls are taken as known {', and '.join(times)}"
    if named and any("before the outcome" not in moment.words for moment in moments):
        return f"{text}; those named ({listing(named)}) hold their latest values."
    return f"{text}."


def _mediation_notes(moments: list[_Moment]) -> list[str]:
    if len(moments) == 1:
        return []
    later = [name for moment in moments[:-1] for name in moment.treatments]
    return [
        f"The effect of {listing(moments[-1].treatments)} holds {listing(later)} fixed, which was measured later. For "
        "its whole effect, estimate it in a model of its own."
    ]
