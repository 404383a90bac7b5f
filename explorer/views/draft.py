"""A study while it is being edited. Forms, results, downloads and the saved file all follow from it."""

import secrets
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import chain, count
from pathlib import Path
from typing import Any

from pybridge.archive import Upload
from pybridge.declarations import ANALYSES
from pybridge.errors import InputError
from views.history import UndoHistory
from views.jobs import BackgroundJob

#: The keys that lead to a value, such as ("panel", "status", "column").
Address = tuple[str | int, ...]

#: Keys of `Draft.values` beside those of a study file.
INCLUDED = "included"  # analysis -> whether it is saved; the options of the others are kept all the same
PROPOSAL = "proposal"  # a recipe that is not yet the study's panel


@dataclass(frozen=True)
class Unreadable:
    """Typed text that is no value. Nothing is worked out from the value that it was meant to replace."""

    text: str
    problem: str
    #: The field, as messages name it.
    option: str
    #: The study as it was when the text was refused.
    values: dict[str, Any]


@dataclass(eq=False)
class Draft:
    """The values of a study's forms, with its uploads, its results and the history of its edits."""

    name: str
    #: As in a study file, except that `sources` lists other drafts by key, so that their corrections count here too.
    values: dict[str, Any]
    #: The uploads by file name, which is all that a study says of an upload.
    uploads: dict[str, Upload] = field(default_factory=dict)
    #: The folder of a simulated example, which may be read wherever it lies.
    example_folder: Path | None = None
    key: str = field(default_factory=lambda: secrets.token_hex(4))
    unreadable: dict[Address, Unreadable] = field(default_factory=dict)
    #: Open tabs, searches and the like, which change no result.
    display: dict[str, Any] = field(default_factory=dict)
    jobs: dict[str, BackgroundJob] = field(default_factory=dict)
    #: Slow work that is to start without a click.
    requested: set[str] = field(default_factory=set)
    #: The files of the panel's folder when it was last built.
    panel_files: list[str] = field(default_factory=list)
    #: Those of the uploads that are starting models.
    models: list[str] = field(default_factory=list)
    #: What each choice among a variable's categories means in the file's own codes; see `regrouping`.
    file_codes: dict[Address, Any] = field(default_factory=dict)
    #: What the latest result chose for each automatic option, in words.
    chosen: dict[str, str] = field(default_factory=dict)
    history: UndoHistory = field(default_factory=UndoHistory)

    def __post_init__(self) -> None:
        self.values = {INCLUDED: {}} | self.values

    def get(self, *address: str | int) -> Any:
        """Give a copy of the value at an address, or None if there is none."""
        value: Any = self.values
        for key in address:
            if isinstance(value, list) and isinstance(key, int) and key < len(value):
                value = value[key]
            else:
                value = value.get(key) if isinstance(value, dict) else None
        return deepcopy(value)

    def set(self, address: Address, value: Any) -> None:
        """Set an option. None brings its default back."""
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
        self.values = self.history.undo(self.values)

    def redo(self) -> None:
        self.values = self.history.redo(self.values)

    def keep_upload(self, upload: Upload) -> str:
        """Keep an upload, and give its name in the study. Two of one name are both kept, for the sake of Undo."""
        path = Path(upload.name)
        names = chain([path.name], (f"{path.stem} ({number}){path.suffix}" for number in count(1)))
        name = next(name for name in names if name not in self.uploads or self.uploads[name].content == upload.content)
        self.uploads.setdefault(name, upload if name == upload.name else Upload(name, upload.content))
        return name

    def keep_model(self, model: Upload) -> str:
        name = self.keep_upload(model)
        self.models = list(dict.fromkeys([*self.models, name]))
        return name

    def adopt_proposal(self) -> None:
        """Make the proposed recipe the study's panel. Effects that were chosen for the plain file stay on it."""
        self.set(("panel",), self.get(PROPOSAL) | {"path": self.path, "reading": self.get("reading") or {}})
        self.set((PROPOSAL,), None)
        if not self.get("effects", "treatments"):
            for address in (("data",), ("reading",), ("effects",), (INCLUDED, "effects")):
                self.set(address, None)

    @property
    def has_panel(self) -> bool:
        return "panel" in self.values

    @property
    def path(self) -> str:
        """Give the path of the panel's files, or else of the plain table."""
        return str(self.get("panel", "path") or "" if self.has_panel else self.get("data") or "")

    @property
    def reading(self) -> Address:
        """Where the corrections to the files at `path` are kept."""
        return ("panel", "reading") if self.has_panel else ("reading",)

    @property
    def analyses(self) -> list[str]:
        return [name for name in ANALYSES if self.get(INCLUDED, name)]

    def include(self, name: str, included: bool = True) -> None:
        self.set((INCLUDED, name), included)

    def include_unless_taken_out(self, name: str) -> None:
        if self.get(INCLUDED, name) is None:
            self.include(name)

    def check_readable(self, *tables: str) -> None:
        """Refuse if a field in one of these tables holds text that could not be read."""
        for address, typed in self.unreadable.items():
            if address[0] in tables:
                raise InputError(typed.problem, option=typed.option)


class OtherStudyError(InputError):
    """A fault in another study, such as one to train on. It has to be mended there."""

    def __init__(self, draft: Draft, error: InputError) -> None:
        super().__init__(str(error), option=error.option)
        self.draft = draft


def filled(value: Any) -> Any:
    """Drop the entries that a form has only begun, such as a chosen column that has no codes or totals yet."""
    if isinstance(value, list):
        return [filled(item) for item in value if item != {}]
    if not isinstance(value, dict):
        return value
    entries = {key: filled(entry) for key, entry in value.items() if entry is not None}
    return {key: entry for key, entry in entries.items() if entry != {}}
