"""Study files, saved models, examples and the explorer."""

import os
import runpy
import sys
from pathlib import Path
from typing import Any

import click

import pybridge
from pybridge.cli.console import deliver, prepare_delivery, progress_bar, say, show_table
from pybridge.cli.flags import Command, Flag, flags_for
from pybridge.cli.inputs import FORMATS, OUT, SET, open_panel, panel_keys
from pybridge.errors import InputError, listing, spelled
from pybridge.literals import toml_literal
from pybridge.output import write_files
from pybridge.shipped import shipped


@click.command(cls=Command, params=[click.Argument(["study"], type=Path), OUT, FORMATS])
def run(study: Path, out: Path | None, formats: list[str]) -> None:
    """Run a study file.

    With several analyses, each gets a folder of its own, and --format html gives one report on all of them.
    """
    prepare_delivery(out, formats)
    from pybridge.studies.request import forget_checkpoints
    from pybridge.studies.run import run_study

    checkpoints = out and out / ".checkpoints"
    with progress_bar() as progress, spelled(as_study_key):
        results = run_study(study, progress=progress, checkpoints=checkpoints)
    for name, result in results.items():
        deliver(result, out / name if out and len(results) > 1 else out, formats)
        print()
        if (compared := result.tables().get("compared")) is not None:
            show_table(compared.drop(columns="label"))
    if out and len(results) > 1 and "html" in formats:
        from pybridge.reporting.report import html_report

        write_files(
            out, {"report.html": html_report([part for result in results.values() for part in result.sections()])}
        )
        say(f"The report on all of them is {out / 'report.html'}.")
    if checkpoints:
        forget_checkpoints(checkpoints)


def as_study_key(address: str, value: object) -> str:
    """Spell an option as a study file has it."""
    table, _, name = address.partition(".")
    name = "status.column" if address == "panel.responded" else name
    key = name if value is None else f"{name} = {toml_literal(value)}"
    return f"{key} in the recipe" if table == "panel" else f"{key} under [{table}]"


_MODEL = Flag(["--out"], "The model's file.", metavar="MODEL.json", required=True)


@click.command(
    cls=Command,
    params=[click.Argument(["files"], nargs=-1, required=True), _MODEL, *flags_for("panel", "reading"), SET],
)
def train(files: tuple[str, ...], out: str, **arguments: Any) -> None:
    """Pre-train a model on some panels, for other commands' --model.

    The model's file holds coefficients and a description of the panels, and no microdata.
    """
    panels = [open_panel(file, panel_keys(arguments)) for file in files]
    with progress_bar("Training"):
        model = pybridge.train_model(panels, out)
    say(*model.card(), f"Wrote {out}.")


_FOLDER = Flag(["--out"], "A folder for the example's files.", metavar="FOLDER", required=True, type=Path)


@click.command(cls=Command, params=[click.Argument(["name"]), _FOLDER])
def example(name: str, out: Path) -> None:
    """Write an example's simulated data with its study or recipe.

    NAME is recruitment, gesis, gip, soep, mcs or freda; or gesis-recruitment-study, which is the study file of the
    published GESIS study, without data.
    """
    from pybridge.examples import example_files

    files, out = example_files(name), out.expanduser()
    if taken := [file for file in files if (out / file).exists()]:
        raise InputError(f"{out} already holds {listing(taken)}. Choose an empty folder.")
    say(f"Wrote {listing(path.name for path in write_files(out, files))} to {out}.")


_SERVING = [
    Flag(["--port"], "The port to listen on.", metavar="N", type=int),
    Flag(["--host"], "Serve others at this name or address. Paths then always need the printed code.", metavar="HOST"),
    Flag(
        ["--folder"],
        "Open files from this folder only. Without it, a shared explorer takes uploads only.",
        metavar="FOLDER",
        type=Path,
    ),
]


@click.command(cls=Command, params=[*_SERVING])
def explore(port: int | None, host: str | None, folder: Path | None) -> None:
    """Open the explorer in a browser, on this machine only."""
    if folder:
        if not folder.is_dir():
            raise InputError(f"There is no folder {folder}. Check the path.")
        os.environ["PYBRIDGE_FOLDER"] = str(folder.resolve())
    if host:
        os.environ["PYBRIDGE_SHARED"] = "1"
    # Flags outrank any Streamlit settings in the environment.
    flags = ["--server.address", host or "127.0.0.1", "--browser.gatherUsageStats", "false"]
    flags += ["--server.allowedHosts", host] if host else []
    flags += ["--server.port", str(port)] if port else []
    sys.argv = ["streamlit", "run", str(shipped("explorer")), *flags]
    runpy.run_module("streamlit", run_name="__main__")
