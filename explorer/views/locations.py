"""From a path in a study to a file that this visitor may read."""

import os
from pathlib import Path, PureWindowsPath

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from pybridge.archive import Upload
from pybridge.errors import InputError
from views.draft import Draft
from views.ownership import ask_for_code
from views.server import is_on_loopback
from views.workspace import tab

Location = Path | Upload

UPLOADS_ONLY = "This explorer is open to a network and has no data folder, so it takes uploads only."


class MovedError(InputError):
    """A study's data is not where the study says."""

    def __init__(self, draft: Draft, path: str, cause: str) -> None:
        super().__init__(f"{cause} Say where the data is now; all options are kept.")
        self.draft = draft
        self.path = path


def allowed_folder() -> Path | None:
    folder = os.environ.get("PYBRIDGE_FOLDER")
    return Path(folder).resolve() if folder else None


def serves_files() -> bool:
    return allowed_folder() is not None or is_on_loopback()


def takes_paths() -> bool:
    return serves_files() and tab().is_owner


def ask_for_path(label: str, button: str, key: str) -> Path | None:
    """Ask for a path, and give it once it is sent. A visitor who may not be the owner must first give the code."""
    if not takes_paths():
        if serves_files():
            ask_for_code(key)
        return None
    with st.form(key, border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        typed = st.text_input(label)
        is_sent = st.form_submit_button(button)
    return permitted(typed) if is_sent and typed.strip() else None


def as_upload(file: UploadedFile) -> Upload:
    """Take an uploaded file under its bare name. The browser chooses that name, so it must not pass for a path."""
    return Upload(PureWindowsPath(file.name).name, file.getvalue())


def permitted(text: str) -> Path:
    """Resolve a path, or refuse it. Only the owner opens paths, and only in the operator's folder if one is set."""
    if not serves_files():
        raise InputError(UPLOADS_ONLY)
    if not tab().is_owner:
        raise InputError("Opening a file by its path needs the explorer's code. Enter it on the Data page, or upload.")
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
    """Find a file that a study names. Every one passes through here before it is read."""
    if path in draft.uploads:
        return draft.uploads[path]
    if draft.example_folder and Path(path).resolve().is_relative_to(draft.example_folder):
        return Path(path)
    return permitted(path)


def locate_data(draft: Draft, path: str) -> Location:
    """Find a study's data. A forbidden path counts as moved, so that nobody learns whether it exists."""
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
    """Give what the study records of a location: a path, or the name under which it now keeps the upload."""
    return draft.keep_upload(location) if isinstance(location, Upload) else str(location)
