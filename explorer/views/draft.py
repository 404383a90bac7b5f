"""A study while it is being edited. Forms, results, downloads and the saved file all follow from it."""

import secrets
from collections import deque
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pybridge.archive import Upload
from pybridge.declarations import ANALYSES
from pybridge.errors import InputError
from views.jobs import Job

#: The keys that lead to a value, such as ("panel", "status", "column").
Address = tuple[str | int, ...]

#: Keys of `Draft.values` beside those of a study file.
INCLUDED = "included"  # the analyses that are saved; the options of the others are kept all the same
PROPOSAL = "proposal"  # a recipe that is not yet the study's panel
_UNDO_STEPS = 200


@dataclass(frozen=True)
class Unreadable:
    """Typed text that is no value. Nothing is worked out from the value that it was meant to replace."""

    text: str
    problem: str
    #: The field, as messages name it.
    option: str


@dataclass(eq=False)
class Draft:
    name: str
    #: As in a study file, except that `sources` lists other drafts by key, so that their corrections count here too.
    values: dict[str, Any]
    #: By file name, which is all that a study says of an upload.
    uploads: dict[str, Upload] = field(default_factory=dict)
    #: The folder of a simulated example, which may be read wherever it lies.
    example_folder: Path | None = None
    key: str = field(default_factory=lambda: secrets.token_hex(4))
    unreadable: dict[Address, Unreadable] = field(default_factory=dict)
    #: Open tabs, searches and the like, which change no result.
    display: dict[str, Any] = field(default_factory=dict)
    jobs: dict[str, Job] = field(default_factory=dict)
    #: Slow work that is to start without a click.
    requested: set[str] = field(default_factory=set)
    #: The files of the panel's folder when it was last built.
    panel_files: list[str] = field(default_factory=list)
    history: deque[dict[str, Any]] = field(default_factory=lambda: deque(maxlen=_UNDO_STEPS))

    def get(self, *address: str | int) -> Any:
        """A copy of the value; None if there is none."""
        value: Any = self.values
        for key in address:
            if isinstance(value, list) and isinstance(key, int) and key < len(value):
                value = value[key]
            else:
                value = value.get(key) if isinstance(value, dict) else None
        return deepcopy(value)

    def set(self, address: Address, value: Any) -> None:
        """None brings the default back."""
        *outer, key = address
        holder: Any = self.get(*outer) or {}
        if value is not None:
            holder[key] = value
        elif isinstance(holder, list):
            del holder[int(key)]
        else:
            holder.pop(key, None)
        if outer:
            self.set(tuple(outer), holder)
        else:
            self.values = holder  # a new table, so that the history keeps the old one

    def edit(self, address: Address, value: Any) -> None:
        """Set a value as the visitor does: a correction holds wherever the study reads that file."""
        self.unreadable = {key: text for key, text in self.unreadable.items() if key[: len(address)] != address}
        self.set(address, value)
        if address[:2] == ("panel", "reading") and self.get("data") == self.get("panel", "path"):
            self.set(address[1:], value)

    def discard_typed(self, address: Address) -> None:
        self.unreadable.pop(address, None)

    def undo(self) -> None:
        self.unreadable.clear()
        if self.history:
            self.values = self.history.pop()

    @property
    def has_panel(self) -> bool:
        return "panel" in self.values

    @property
    def path(self) -> str:
        """Of the panel's files, or else of the plain table."""
        return str(self.get("panel", "path") or "" if self.has_panel else self.get("data") or "")

    @property
    def reading(self) -> Address:
        """Where the corrections to the files at `path` are kept."""
        return ("panel", "reading") if self.has_panel else ("reading",)

    @property
    def analyses(self) -> list[str]:
        return [name for name in ANALYSES if name in self.values.get(INCLUDED, ())]

    def include(self, name: str, included: bool = True) -> None:
        others = [other for other in self.analyses if other != name]
        self.set((INCLUDED,), sorted([*others, name] if included else others))

    def check_readable(self, *tables: str) -> None:
        for address, typed in self.unreadable.items():
            if address[0] in tables:
                raise InputError(typed.problem, option=typed.option)


def filled(value: Any) -> Any:
    """A table without the entries that a form has only begun: a chosen column that has no codes or totals yet."""
    if isinstance(value, list):
        return [filled(item) for item in value if item != {}]
    if not isinstance(value, dict):
        return value
    entries = {key: filled(entry) for key, entry in value.items() if entry is not None}
    return {key: entry for key, entry in entries.items() if entry != {}}
