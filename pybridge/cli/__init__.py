"""The command line. Commands only gather options; they import the library when they run, so that --help is quick."""

import atexit
import gc
import sys
from typing import Annotated

import typer

import pybridge
from pybridge.cli import effects, files, panels, studies
from pybridge.cli.console import complain
from pybridge.errors import InputError

app = typer.Typer(
    epilog="To try a command without data, give example:gip or, for effects, example:recruitment as its file. "
    "Add --out FOLDER to save the results, and --format html for a report.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # they would print local variables, and so microdata
)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"pybridge {pybridge.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Why people drop out of a panel, who will miss the next wave, and what to do about it."""


for command in (
    files.describe,
    files.panel,
    effects.effects,
    effects.validate,
    panels.backtest,
    panels.train,
    panels.score,
    panels.weights,
    panels.representativeness,
    studies.run,
    studies.example,
    studies.explore,
):
    app.command(short_help=(command.__doc__ or "").partition(". ")[0].rstrip(".") + ".")(command)


def main() -> None:
    # Collecting the libraries' objects, while they load and again at exit, would take a quarter of a short command.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):  # a Windows pipe cannot carry every label
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        app(windows_expand_args=False)  # a pattern such as "a11*" stands for columns, not for files
    except InputError as error:
        complain(str(error))
    except MemoryError:
        complain("There is not enough memory. Name fewer columns, or close other programs.")
    except OSError as error:
        complain(
            f"{error.filename or 'A file'}: {error.strerror or error}. Check the path, permissions and free space."
        )
