"""A plain table in which people have a row for each wave. A treatment that is fixed gets its controls on joining."""

import numpy as np

from pybridge.archive import Dataset
from pybridge.arrays import Floats, Ints, Mask
from pybridge.columns import Column, plain
from pybridge.declarations.effects import EffectsOptions
from pybridge.effects.design import treatments_of
from pybridge.effects.sampling import columns_named_like, repeated_units
from pybridge.errors import listing, spell
from pybridge.features.controls import asked_controls, named_controls
from pybridge.features.timing import moved_apart
from pybridge.features.variables import Earlier, Variables
from pybridge.guessing.roles import named_like_wave
from pybridge.guessing.waves import in_time_order
from pybridge.hazard.control_times import LATEST, ON_JOINING, TOO_LATE, ControlTime, mediation_notes
from pybridge.hazard.sample import EffectsSample


def table_sample(data: Dataset, options: EffectsOptions) -> EffectsSample:
    """Take the table as it is, unless people have several rows and some control changes after a fixed treatment."""
    as_it_is = EffectsSample(data, options)
    if options.controls_at == "latest" or options.independent_rows or options.method == "hdm":
        return as_it_is
    wave_columns = set(columns_named_like(data, named_like_wave))
    if not wave_columns:
        return as_it_is
    variables = Variables(data, options.variables)
    outcome = variables.find(options.outcome)
    treatments = treatments_of(variables, options)
    asked = sorted(asked_controls(variables, options))
    found = repeated_units(variables, np.arange(data.rows), asked, {outcome, *treatments})
    if found is None or found.value.wave is None:
        return as_it_is
    people = data.column(found.value.person).positions()
    waves = _in_order(data.column(found.value.wave))
    if waves is None:
        return as_it_is

    columns = [variables.column(name) for name in treatments]
    first_row = _first_rows(people, waves, np.all([column.present for column in columns], axis=0))
    on_joining = options.controls_at == "joining"
    fixed = [column.name for column in columns if on_joining or _is_fixed(column, first_row, waves)]
    named = named_controls(variables, options)
    design = variables.select([name for name in (options.weights, options.cluster, options.strata) if name])
    sources = variables.sources_of_all([outcome, *treatments])
    others = {outcome, *treatments, *sources, *design, *wave_columns, *named}
    controls = sorted(set(asked) - others) if fixed else []
    changing = [column.name for column in variables.scan(controls) if _changes(column, first_row)]
    if not changing:
        return as_it_is

    times = [ControlTime(first_row, ON_JOINING, fixed)]
    if later := [name for name in treatments if name not in fixed]:
        times.insert(0, ControlTime(np.arange(data.rows), LATEST, later))
    earlier = {f"{name} ({ON_JOINING})": Earlier(name, first_row) for name in changing}
    # A benchmark has to be in the fixed treatments' model.
    own_names = {each.source: name for name, each in earlier.items()}
    benchmark = [own_names.get(name, name) for name in variables.select(options.benchmark)]
    return EffectsSample(
        data,
        options.but(benchmark=benchmark),
        barred={name: dict.fromkeys(changing, TOO_LATE) for name in fixed},
        earlier=earlier,
        timing_text=(
            f"Controls are taken as known on joining for {listing(fixed)}: from the first {found.value.wave} of each "
            f"{found.value.person}{', apart from those named' if named else ''}."
        ),
        notes=(
            *mediation_notes(times),
            f"To take each row's own values as controls, use {spell('effects.controls_at', 'latest')}.",
        ),
    )


def _in_order(wave: Column) -> Ints | None:
    """Give each row's position in time, and -1 in a gap; or None if the waves' values do not settle their order."""
    levels = [plain(level) for level in wave.levels]
    ordered = in_time_order(levels)
    if ordered is None:
        return None
    position = {level: place for place, level in enumerate(ordered)}
    return np.array([*map(position.get, levels), -1])[wave.positions()]


def _first_rows(people: Ints, waves: Ints, usable: Mask) -> Ints:
    """For each row, find its person's earliest usable one. A row that cannot be placed stands for itself."""
    first_row = np.arange(len(people))
    rows = np.flatnonzero(usable & (people >= 0) & (waves >= 0))
    rows = rows[np.argsort(waves[rows], kind="stable")]
    _, first, person = np.unique(people[rows], return_index=True, return_inverse=True)
    first_row[rows] = rows[first][person]
    return first_row


def _is_fixed(treatment: Column, first_row: Ints, waves: Ints) -> bool:
    """Tell whether a treatment keeps each person's first value, or changes alike for everyone as age does."""
    later = np.flatnonzero(first_row != np.arange(len(first_row)))
    values: Floats = treatment.values if treatment.is_number else treatment.positions() * 1.0
    first = first_row[later]
    at_each_wave = (waves[later] == wave for wave in np.unique(waves[later]))
    return len(later) > 0 and not any(
        moved_apart(values[later[at]], values[first[at]], waves[first[at]]) for at in at_each_wave
    )


def _changes(control: Column, first_row: Ints) -> bool:
    if control.kind == "text":
        return False
    values = control.values if control.is_number else control.positions()
    return not np.array_equal(values, values[first_row], equal_nan=True)
