"""The command line. Commands only gather options; they import the library when they run, so that --help is quick."""

import atexit
import gc
import sys

import click

import pybridge
from pybridge.cli.analyses import command_for
from pybridge.cli.console import complain
from pybridge.cli.describe import describe
from pybridge.cli.flags import as_flag
from pybridge.cli.panel import panel
from pybridge.cli.studies import example, explore, run, train
from pybridge.cli.validate import validate
from pybridge.declarations import ANALYSES, Question
from pybridge.errors import InputError, spelled

_SECTIONS: dict[str, list[click.Command]] = {"What is in my files?": [describe, panel]}
for _question in Question:
    _SECTIONS[_question.value] = [command_for(each) for each in ANALYSES.values() if each.question is _question]
_SECTIONS[Question.WHY.value].append(validate)
_SECTIONS[Question.WHO.value].append(train)
_SECTIONS["Also"] = [run, example, explore]


class _Commands(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, commands in _SECTIONS.items():
            formatter.write(f"\n{heading}\n")
            with formatter.indentation():
                formatter.write_dl([(f"{each.name:18}", each.get_short_help_str(200)) for each in commands])


@click.group(
    "pybridge",
    cls=_Commands,
    commands=[command for commands in _SECTIONS.values() for command in commands],
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 110},
    epilog="To try a command without data, give it example:gip as its file; that panel is simulated. "
    "Add --out FOLDER to save the results, and --format html for a report.",
)
@click.version_option(pybridge.__version__, message="pybridge %(version)s")
def commands() -> None:
    """Why people drop out of a panel, who will miss the next wave, and what to do about it."""


def main() -> None:
    # Collecting the libraries' objects, while they load and again at exit, would take a quarter of a short command.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    # Where Jupyter has installed this checker of web addresses, Altair would spend up to four seconds on loading it.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    for stream in (sys.stdout, sys.stderr):  # a Windows pipe cannot carry every label
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        with spelled(as_flag):
            commands(prog_name="pybridge", windows_expand_args=False)  # "a11*" stands for columns, not for files
    except InputError as error:
        complain(str(error))
    except MemoryError:
        complain("There is not enough memory. Name fewer columns, or close other programs.")
    except OSError as error:
        complain(
            f"{error.filename or 'A file'}: {error.strerror or error}. Check the path, permissions and free space."
        )
