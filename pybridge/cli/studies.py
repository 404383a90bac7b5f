"""Study files, examples and the explorer."""

import os
import runpy
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument

from pybridge.cli import options as o
from pybridge.cli.console import deliver, prepare_delivery, progress_bar, say, show_table
from pybridge.errors import InputError, listing
from pybridge.output import write_files
from pybridge.shipped import shipped


def run(
    study: Annotated[Path, Argument(help="A study file (.toml).", show_default=False)],
    out: o.Out = None,
    format: o.Formats = None,
) -> None:
    """Run a study file. With several analyses, each gets a folder of its own, and --format html one report."""
    prepare_delivery(out, format)
    from pybridge.prediction.runner import Runner
    from pybridge.studies.run import run_study

    with progress_bar() as progress:
        runner = Runner(checkpoints=out and out / ".checkpoints", progress=progress)
        results = run_study(study, runner)
    for name, result in results.items():
        deliver(result, out / name if out and len(results) > 1 else out, format)
        print()
        if (compared := result.tables().get("compared")) is not None:
            show_table(compared.drop(columns="label"))
    if out and len(results) > 1 and "html" in (format or ()):
        from pybridge.reporting.report import html_report

        write_files(out, {"report.html": html_report([result.section() for result in results.values()])})
        say(f"The report on all of them is {out / 'report.html'}.")
    runner.clear()


def example(
    name: Annotated[
        str, Argument(help="recruitment, gesis, gip, soep, mcs, freda (all simulated), or gesis-recruitment-study.")
    ],
    out: Annotated[Path, o.text("A folder for the example's files.", "FOLDER")],
) -> None:
    """Write an example's simulated data with its study or recipe, or the study file of the published GESIS study."""
    from pybridge.examples import example_files

    files, out = example_files(name), out.expanduser()
    if taken := [file for file in files if (out / file).exists()]:
        raise InputError(f"{out} already holds {listing(taken)}. Choose an empty folder.")
    say(f"Wrote {listing(path.name for path in write_files(out, files))} to {out}.")


def explore(
    port: Annotated[int | None, o.text("The port to listen on.", "N")] = None,
    host: Annotated[str | None, o.text("Serve others at this name or address. There is no login.", "HOST")] = None,
    folder: Annotated[
        Path | None,
        o.text("Open files from this folder only. Without it, a shared explorer takes uploads only.", "FOLDER"),
    ] = None,
) -> None:
    """Open the explorer in a browser, on this machine only."""
    if folder:
        if not folder.is_dir():
            raise InputError(f"There is no folder {folder}. Check the path.")
        os.environ["PYBRIDGE_FOLDER"] = str(folder.resolve())
    # Flags outrank any Streamlit settings in the environment.
    flags = ["--server.address", host or "127.0.0.1", "--browser.gatherUsageStats", "false"]
    flags += ["--server.allowedHosts", host] if host else []
    flags += ["--server.port", str(port)] if port else []
    sys.argv = ["streamlit", "run", str(shipped("explorer")), *flags]
    runpy.run_module("streamlit", run_name="__main__")
