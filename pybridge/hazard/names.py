"""The names under which a panel's columns appear in the person-wave table."""

import re
from collections.abc import Iterable, Iterator

from pybridge.declarations.effects import EffectsOptions
from pybridge.guessing.wave_names import WAVE
from pybridge.hazard.series import MISSED, is_worked_out
from pybridge.panels import Panel
from pybridge.panels.catalogue import PanelColumn

_WAVE_PART = re.compile(rf"(?:(?:^|[_.])[a-z]|[_.]wave|[_.]welle)?_?{re.escape(WAVE)}", re.IGNORECASE)
_CLUSTER_ROLES = ("cluster", "household")


def panel_columns(
    panel: Panel, options: EffectsOptions, taken: Iterable[str], at_wave: int | None
) -> tuple[dict[str, str], set[str]]:
    """The table's name -> the panel's; and those of the names that are no controls unless the user names them.

    Over all waves, a wide file's series is one column, income_{wave}, which may be called income as in a long file.
    At one wave its columns keep their own names, as in the panel's cross-section.
    """
    data = panel.data
    mentioned = {name.casefold(): name for name in _mentioned(options)}
    in_files = {name.casefold(): name for name in data.names}
    series = {}
    for name in panel.columns:
        short = _WAVE_PART.sub("", name).strip("_.").casefold()
        is_called_short = WAVE in name and short in mentioned and short not in in_files
        if at_wave is None or WAVE not in name or is_called_short or name.casefold() in mentioned:
            series[mentioned[short] if is_called_short else name] = name
        else:
            series |= {own: own for _, own in data.locate([name])}
    if at_wave is not None:
        series = {name: source for name, source in series.items() if first_wave(panel, source) <= at_wave}
    hidden = {
        name for name, source in series.items() if (column := listed(panel, source)) and column.role in _CLUSTER_ROLES
    }

    # Keys, the status and single waves of a series are there only on request.
    present = set(map(str.casefold, series))
    requested = [in_files[key] for key in mentioned if key in in_files and key not in present]
    for name in requested:
        is_in_series = data.template_of(name) in panel.columns
        is_key = any(own == name for _, own in data.locate([*panel.recipe.wave, *panel.recipe.status.column]))
        is_known = at_wave is None or first_wave(panel, name) <= at_wave
        if is_known and (is_key or (is_in_series and name not in options.exclude)):
            series[name] = name
            hidden.add(name)
    for concept in panel.demographics:  # the recipe's age, sex and so on, too
        if concept in mentioned and concept not in present and is_worked_out(panel, concept):
            series[concept] = concept
            hidden.add(concept)
    made = {MISSED, *map(str.casefold, taken)}
    series = {name: source for name, source in series.items() if name.casefold() not in made}
    return {MISSED: MISSED} | series, hidden & series.keys()


def first_wave(panel: Panel, series: str) -> int:
    """The position of the first wave that holds a column."""
    column = panel.columns.get(series)
    return column.first_wave if column else panel.data.wave_of(series) or 0


def listed(panel: Panel, series: str) -> PanelColumn | None:
    """The panel's entry for a column, or for the series that it belongs to."""
    return panel.columns.get(series) or panel.columns.get(panel.data.template_of(series))


def _mentioned(options: EffectsOptions) -> Iterator[str]:
    yield from (*options.treatments, *(options.controls or ()), *options.keep, *options.exclude, *options.pairs)
    yield from (*options.where, *options.references, *options.benchmark)
    yield from filter(None, (options.by, options.weights, options.cluster, options.strata))
    yield from (name.strip() for text in options.interactions for name in text.split(":"))
    for name, recipe in options.variables.items():
        yield recipe.column or name
        yield from (column for rule in recipe.categories.values() if isinstance(rule, dict) for column in rule)
