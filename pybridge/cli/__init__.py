"""The command line. Commands only gather options; they import the library when they run, so that --help is quick."""

import atexit
import gc
import sys

import typer

from pybridge.cli import effects, files, panels, studies
from pybridge.cli.console import complain
from pybridge.errors import InputError

app = typer.Typer(
    help="Why people drop out of a panel, who will miss the next wave, and what to do about it.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # they would print local variables, and so microdata
)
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
    app.command()(command)


def main() -> None:
    # Collecting the libraries' objects, while they load and again at exit, would take a quarter of a short command.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):  # a Windows pipe cannot carry every label
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        app()
    except InputError as error:
        complain(str(error))
    except MemoryError:
        complain("There is not enough memory. Name fewer columns, or close other programs.")
    except OSError as error:
        complain(f"{error.filename or 'A file'}: {error.strerror}. Check the path and its permissions.")
