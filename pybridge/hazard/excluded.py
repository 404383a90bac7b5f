"""Which columns of the person-wave table are no controls, beyond those that the user excludes."""

from collections.abc import Mapping

from pybridge.declarations.effects import EffectsOptions
from pybridge.errors import InputError
from pybridge.features.controls import named_controls
from pybridge.features.decisions import Decision
from pybridge.features.usable import future_in, is_left_out
from pybridge.features.variables import Variables
from pybridge.hazard.column_names import catalogue_entry
from pybridge.hazard.series import COUNT_OF_MISSES, is_worked_out, series_of
from pybridge.panels import Panel


def sources_of_demographics(panel: Panel, series: Mapping[str, str], treatments: list[str]) -> set[str]:
    """Find the columns that a treatment such as the recipe's age is made of.

    `series` maps the table's names to the panel's.
    """
    concepts = {series[name] for name in treatments if name in series and is_worked_out(panel, series[name])}
    entries = {name: catalogue_entry(panel, source) for name, source in series.items()}
    return {name for name, entry in entries.items() if entry and entry.demographic in concepts}


def knowing_the_future(
    panel: Panel,
    variables: Variables,
    options: EffectsOptions,
    series: Mapping[str, str],
    controls: set[str],
    decisions: list[Decision],
) -> set[str]:
    """Find the controls that the panel's leak screen leaves out, and add its verdicts to `decisions`.

    A derived variable knows what its sources know.
    """
    in_files = {name for name, source in series.items() if source != COUNT_OF_MISSES}
    sources = {name: [each for each in variables.sources(name) if each in in_files] for name in controls}
    panel.data.preload([series[source] for own in sources.values() for source in own])
    named = named_controls(variables, options)
    kept = set(variables.select(options.keep))

    def reason_of(source: str) -> str | None:
        if variables.data.variable(source).kind == "text":
            return None
        name = series[source]
        try:
            return future_in(panel, name, lambda: series_of(panel, name).grid, is_worked_out(panel, name))
        except InputError:  # coded differently from wave to wave, so the table leaves it out
            return None

    left_out = set()
    for name in sorted(controls):
        reason = next(filter(None, map(reason_of, sources[name])), None)
        option = "effects.keep" if name in kept else "effects.controls"
        if is_left_out(panel, name, reason, decisions, option if name in named else None):
            left_out.add(name)
    return left_out
