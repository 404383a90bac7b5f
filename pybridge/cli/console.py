"""What the commands print. Labels are shown as text: no markup, and no terminal codes."""

import re
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from pybridge.errors import listing
from pybridge.output import DEFAULT_FORMATS

if TYPE_CHECKING:
    import pandas as pd

    from pybridge.studies.result import Result

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def say(*paragraphs: str) -> None:
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    for paragraph in paragraphs:
        print(textwrap.fill(_CONTROL.sub(" ", paragraph), width, subsequent_indent="  "))


def complain(message: str) -> NoReturn:
    print("Error: " + _CONTROL.sub(" ", message), file=sys.stderr)
    sys.exit(2)


def show_table(table: "pd.DataFrame") -> None:
    """Text to the left and numbers to the right, one line a row."""
    columns = []
    for name, column in table.items():
        cells = [str(name), *("" if empty else _cell(cell) for cell, empty in zip(column, column.isna(), strict=True))]
        width = max(map(len, cells))
        columns.append([cell.rjust(width) if column.dtype.kind in "fiu" else cell.ljust(width) for cell in cells])
    print("\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True)), end="\n\n")


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"
    return _CONTROL.sub(" ", str(value).replace("\n", " "))


def prepare_delivery(out: Path | None, formats: Sequence[str] | None) -> None:
    if out and formats != ["csv"]:
        from pybridge.reporting.images import render_on_another_core

        render_on_another_core()


def deliver(result: "Result", out: Path | None, formats: Sequence[str] | None = None) -> None:
    """Save the result and show its summary. Formats add to the usual ones, but csv alone leaves the charts out."""
    wanted = ["csv"] if formats == ["csv"] else [*DEFAULT_FORMATS, *(formats or ())]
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
def progress_bar() -> Iterator[Callable[[int, int], None]]:
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Working", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
