"""The command of each declared analysis."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import click

from pybridge.cli.console import deliver, prepare_delivery, progress_bar
from pybridge.cli.flags import Command, Flag, as_flag, flags_for, settings, values_of
from pybridge.cli.inputs import FILE, FILE_HELP, FORMATS, OUT, SET, open_panel, panel_keys
from pybridge.declarations import Analysis, Reading, options_of
from pybridge.errors import InputError
from pybridge.shipped import located

if TYPE_CHECKING:
    from pybridge.studies.result import Result

_SOURCE = Flag(
    ["--source", "--sources", "sources"],
    "Another panel to train on: a recipe, or a file with the same columns. May be repeated.",
    several=True,
    metavar="FILE",
)
_SCHEDULER = Flag(
    ["--scheduler"],
    "Run on your Dask cluster. Predictors travel to it, ids never.",
    section="Further options",
    metavar="ADDRESS",
)


def command_for(analysis: Analysis) -> click.Command:
    """Make the command that runs an analysis."""

    def run(file: str, **arguments: Any) -> None:
        prepare_delivery(arguments["out"], arguments["formats"])
        deliver(result_of(analysis, file, arguments), arguments["out"], arguments["formats"])
        if analysis.takes_sources and arguments["out"]:
            from pybridge.studies.request import forget_checkpoints

            forget_checkpoints(arguments["out"] / ".checkpoints")

    return Command(
        analysis.name,
        callback=run,
        params=[FILE, *flags_of(analysis)],
        help=f"{analysis.summary}\n\n{FILE_HELP}",
        short_help=analysis.summary,
        epilog=f"\b\nFor example, on simulated data:\n  {example_command(analysis)}",
    )


def flags_of(analysis: Analysis) -> list[Flag]:
    of_sources = [_SOURCE, _SCHEDULER] if analysis.takes_sources else []
    return [*flags_for(analysis.name, "panel", "reading"), *of_sources, OUT, FORMATS, SET]


def example_command(analysis: Analysis) -> str:
    flags = [as_flag(f"{analysis.name}.{name}", value) for name, value in analysis.example.items()]
    return " ".join(["pybridge", analysis.name, f"example:{analysis.example_data}", *flags])


def result_of(analysis: Analysis, file: str, arguments: Mapping[str, Any]) -> "Result":
    """Open the file as a panel or a table, as the arguments call for, and run the analysis on it."""
    from pybridge.panels.loading import is_recipe_file
    from pybridge.studies.request import call

    options, keys = _options_and_panel_keys(analysis, arguments)
    is_panel = not analysis.takes_table or is_recipe_file(located(file)) or keys.keys() - {"reading"}
    data = open_panel(file, keys) if is_panel or "at_wave" in options else located(file)
    if analysis.takes_table:
        options |= keys.get("reading", {})
    if analysis.takes_sources:
        options["sources"] = [
            open_panel(source, {} if is_recipe_file(located(source)) else keys) for source in arguments["sources"]
        ]
        options["scheduler"] = arguments["scheduler"]
        options["checkpoints"] = arguments["out"] and arguments["out"] / ".checkpoints"
    with progress_bar() as progress:
        return call(analysis, data, options | {"progress": progress})


def _options_and_panel_keys(analysis: Analysis, arguments: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Sort the arguments. A key of --set belongs to the analysis, else to the reading, else to the recipe."""
    from pybridge.panels.recipe import Recipe

    flagged = values_of(analysis.name, arguments)
    of_panel = {*Reading.model_fields, *Recipe.model_fields} - options_of(analysis.options).keys()
    # The analysis also gets any key that nobody knows, and refuses it.
    set_options = {name: value for name, value in settings(arguments["settings"]).items() if name not in of_panel}
    if twice := set_options.keys() & flagged.keys():
        raise InputError(f"{min(twice)} is given both as a flag and with --set. Give it once.")
    return flagged | set_options, panel_keys(arguments, apart_from=set_options)
