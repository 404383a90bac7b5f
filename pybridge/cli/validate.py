"""The check against R's hdm."""

import sys
from dataclasses import replace
from typing import Any

import click

from pybridge.cli.analyses import flags_of, result_of
from pybridge.cli.console import deliver, progress_bar
from pybridge.cli.flags import Command, values_of
from pybridge.declarations import CHECK
from pybridge.errors import InputError
from pybridge.shipped import located


@click.command(cls=Command, params=[click.Argument(["file"], required=False), *flags_of(CHECK)])
def validate(file: str | None, **arguments: Any) -> None:
    """Check our numbers against R's hdm on the same design matrix.

    FILE is a study, or data with the options of `pybridge effects`. Without it, the simulated examples are checked.
    The command exits with 1 if the numbers differ, or none could be compared.
    """
    results = _results(file, arguments)
    for name, result in results.items():
        deliver(result, arguments["out"] and arguments["out"] / name, arguments["formats"])
    sys.exit(0 if all(result.passed for result in results.values()) else 1)


def _results(file: str | None, arguments: dict[str, Any]) -> dict[str, Any]:
    from pybridge.examples.recruitment import STUDIES
    from pybridge.panels.loading import is_recipe_file
    from pybridge.studies.request import call, perform
    from pybridge.studies.run import requests
    from pybridge.studies.study import read_study

    if file is None:
        with progress_bar() as progress:
            example = located("example:recruitment")
            return {name: call(CHECK, example, options | {"progress": progress}) for name, options in STUDIES.items()}
    if not is_recipe_file(file) or values_of(CHECK.name, arguments):
        return {"": result_of(CHECK, file, arguments)}
    study = read_study(located(file))
    if CHECK.name not in study.analyses:
        raise InputError("The study has no [effects] table, so there is nothing to compare with hdm.")
    request = dict(requests(study.only(CHECK.name)))[CHECK.name]
    with progress_bar() as progress:
        return {"": perform(CHECK, replace(request, progress=progress))}
