"""From a path in a study to a file that this visitor may read."""

import os
from pathlib import Path, PureWindowsPath

import streamlit as st

from pybridge.archive import Upload
from pybridge.errors import InputError
from views.draft import Draft

Location = Path | Upload

_LOOPBACK = ("127.0.0.1", "localhost", "::1")


class MovedError(InputError):
    """A study's data is not where the study says."""

    def __init__(self, draft: Draft, path: str, cause: str) -> None:
        super().__init__(f"{cause} Say where the data is now; all options are kept.")
        self.draft = draft
        self.path = path


def allowed_folder() -> Path | None:
    folder = os.environ.get("PYBRIDGE_FOLDER")
    return Path(folder).resolve() if folder else None


def takes_paths() -> bool:
    return allowed_folder() is not None or st.get_option("server.address") in _LOOPBACK


def permitted(text: str) -> Path:
    """A path that this visitor may open: any on a private explorer, else only those in the operator's folder."""
    if not takes_paths():
        raise InputError("This explorer is open to a network and has no data folder, so it takes uploads only.")
    path = Path(text.strip().strip("\"'")).expanduser()
    folder = allowed_folder()
    if folder is None:
        return path.resolve()
    path = (folder / path).resolve()
    if not path.is_relative_to(folder) or not all(inner.resolve().is_relative_to(folder) for inner in path.rglob("*")):
        raise InputError(
            "This explorer opens files from its data folder only. Give a path within it, or upload the file."
        )
    return path


def locate(draft: Draft, path: str) -> Location:
    """Every file that a study names passes through here before it is read."""
    if path in draft.uploads:
        return draft.uploads[path]
    if draft.example_folder and Path(path).resolve().is_relative_to(draft.example_folder):
        return Path(path)
    return permitted(path)


def locate_data(draft: Draft, path: str) -> Location:
    """A path that this visitor may not read counts as moved, so that nobody learns whether it exists."""
    if not path:
        raise MovedError(draft, path, "This recipe or study names no data.")
    try:
        location = locate(draft, path)
    except InputError as refusal:
        raise MovedError(draft, path, f"{PureWindowsPath(path).name} cannot be opened. {refusal}") from None
    if isinstance(location, Path) and not location.exists():
        raise MovedError(draft, path, f"There is no file {path}.")
    return location


def attach(draft: Draft, location: Location) -> str:
    """What the study is to record of a location."""
    if isinstance(location, Upload):
        draft.uploads[location.name] = location
        return location.name
    return str(location)
