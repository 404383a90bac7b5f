"""What the commands print. Labels are shown as text: no markup, and no terminal codes."""

import re
import shutil
import sys
import textwrap
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from pybridge.errors import listing
from pybridge.output import DEFAULT_FORMATS
from pybridge.progress import Progress

if TYPE_CHECKING:
    import pandas as pd

    from pybridge.studies.result import Result

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_SECONDS_WITHOUT_BAR = 1.5


def say(*paragraphs: str) -> None:
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    for paragraph in paragraphs:
        print(textwrap.fill(_CONTROL.sub(" ", paragraph), width, subsequent_indent="  "))


def complain(message: str) -> NoReturn:
    print("Error: " + _CONTROL.sub(" ", message), file=sys.stderr)
    sys.exit(2)


def show_table(table: "pd.DataFrame") -> None:
    from pybridge.reporting.display import as_text

    print(as_text(table), end="\n\n")


def prepare_delivery(out: Path | None, formats: Sequence[str] | None) -> None:
    """Start the chart renderer ahead of the analysis, if charts will be saved."""
    if out and formats != ["csv"]:
        from pybridge.reporting.renderer import render_on_another_core

        render_on_another_core()


def deliver(result: "Result", out: Path | None, formats: Sequence[str] | None = None) -> None:
    """Save the result and show its summary. Formats add to the usual ones, but csv alone leaves the charts out."""
    wanted = ["csv"] if formats == ["csv"] else [*DEFAULT_FORMATS, *(formats or ())]
    with progress_bar("Saving"):
        written = result.save(out, wanted) if out else []
    say(result.heading, "")
    for warning in result.warnings:
        say(warning, "")
    if result.findings:
        say(*result.findings, "")
    show_table(result.summary())
    say(*result.other_notes)
    if not out:
        say("Add --out FOLDER to save the results.")
        return
    say(f"Wrote {listing((path.name for path in written), 16)} to {out}.")
    if lacking := set(formats or ()) - {path.suffix[1:] for path in written}:
        say(f"This kind of result has no {listing(sorted(lacking))} file.")


@contextmanager
def progress_bar(title: str = "Working") -> Iterator[Progress]:
    """Show a bar on a terminal if the work takes a while. It moves to and fro until it is told the steps done."""
    steps: dict[str, Any] = {"total": None}
    finished = threading.Event()

    def draw() -> None:
        if not sys.stderr.isatty() or finished.wait(_SECONDS_WITHOUT_BAR):
            return
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task(title, **steps)
            while not finished.wait(0.1):
                bar.update(task, **steps)

    drawing = threading.Thread(target=draw, daemon=True)
    drawing.start()
    try:
        yield lambda done, total: steps.update(completed=done, total=total)
    finally:
        finished.set()
        drawing.join()
