"""The names under which a panel's columns appear in the person-wave table."""

import re
from collections.abc import Iterable, Iterator, Mapping

from pybridge.declarations.effects import EffectsOptions
from pybridge.features.usable import describing_people
from pybridge.guessing.wave_names import WAVE
from pybridge.hazard.series import COUNT_OF_MISSES, MISSED, is_worked_out
from pybridge.panels import Panel
from pybridge.panels.catalogue import PanelColumn

_WAVE_PART = re.compile(rf"(?:(?:^|[_.])[a-z]|[_.]wave|[_.]welle)?_?{re.escape(WAVE)}", re.IGNORECASE)
_CLUSTER_ROLES = ("cluster", "household")


def table_names(
    panel: Panel, options: EffectsOptions, taken: Iterable[str], at_wave: int | None
) -> tuple[dict[str, str], set[str]]:
    """Map the table's names to the panel's. The set holds those that are controls only if the user names them.

    `taken` are the names of the table's own columns, and `at_wave` is the position of the wave if there is only one.
    """
    mentioned = {name.casefold(): name for name in _mentioned(options)}
    series = _ordinary_columns(panel, mentioned, at_wave)
    entries = {name: catalogue_entry(panel, source) for name, source in series.items()}
    cluster_ids = {name for name, entry in entries.items() if entry and entry.role in _CLUSTER_ROLES}

    present = set(map(str.casefold, series))
    requested = list(_on_request(panel, options, [key for key in mentioned if key not in present], at_wave))
    series |= {name: name for name in requested}
    only_if_named = {*cluster_ids, *requested}

    # A column of the files that has the name of one of the table's own stays a control, under a longer name.
    own = {MISSED, *map(str.casefold, taken)}
    for name in [name for name in series if name.casefold() in own]:
        source = series.pop(name)
        is_excluded = name.casefold() in map(str.casefold, options.exclude)
        if name not in only_if_named and not is_excluded and name in describing_people(panel):
            series[f"{name} (in the file)"] = source
    return {MISSED: COUNT_OF_MISSES} | series, only_if_named & series.keys()


def _ordinary_columns(panel: Panel, mentioned: Mapping[str, str], at_wave: int | None) -> dict[str, str]:
    """Name the columns that every model of the panel has.

    Over all waves, a wide file's series is one column, income_{wave}, which may be called income as in a long file.
    At one wave its columns keep their own names, as in the panel's cross-section.
    """
    in_files = set(map(str.casefold, panel.data.names))
    series = {}
    for name in panel.columns:
        stem = _WAVE_PART.sub("", name).strip("_.").casefold()
        if WAVE in name and stem in mentioned and stem not in in_files:
            series[mentioned[stem]] = name
        elif at_wave is None or WAVE not in name or name.casefold() in mentioned:
            series[name] = name
        else:
            series |= {own: own for _, own in panel.data.locate([name])}
    if at_wave is None:
        return series
    return {name: source for name, source in series.items() if first_wave(panel, source) <= at_wave}


def _on_request(panel: Panel, options: EffectsOptions, mentioned: list[str], at_wave: int | None) -> Iterator[str]:
    """Name the columns that the table has only if an option mentions them.

    They are the file's wave and status, a single wave of a series, and the recipe's age, sex and so on.
    """
    data = panel.data
    in_files = {name.casefold(): name for name in data.names}
    keys = {own for _, own in data.locate([*panel.recipe.wave, *panel.recipe.status.column])}
    for name in (in_files[key] for key in mentioned if key in in_files):
        is_in_series = data.template_of(name) in panel.columns and name not in options.exclude
        is_known = at_wave is None or first_wave(panel, name) <= at_wave
        if is_known and (name in keys or is_in_series):
            yield name
    yield from (concept for concept in panel.demographics if concept in mentioned and is_worked_out(panel, concept))


def first_wave(panel: Panel, series: str) -> int:
    """Give the position of the first wave that holds a column."""
    column = panel.columns.get(series)
    return column.first_wave if column else panel.data.wave_of(series) or 0


def catalogue_entry(panel: Panel, series: str) -> PanelColumn | None:
    """Give the panel's entry for a column, or for the series that it belongs to."""
    return panel.columns.get(series) or panel.columns.get(panel.data.template_of(series))


def _mentioned(options: EffectsOptions) -> Iterator[str]:
    """Yield every name of a column that the options hold."""
    yield from (*options.treatments, *(options.controls or ()), *options.keep, *options.exclude, *options.pairs)
    yield from (*options.where, *options.references, *options.benchmark)
    yield from filter(None, (*options.by, options.weights, options.cluster, options.strata))
    yield from (name.strip() for text in options.interactions for name in text.split(":"))
    for name, recipe in options.variables.items():
        yield recipe.column or name
        yield from (column for rule in recipe.categories.values() if isinstance(rule, dict) for column in rule)
