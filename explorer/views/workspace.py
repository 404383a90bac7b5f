"""A browser's open studies. They live in the server's memory and nowhere else, and outlast a reload."""

import secrets
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pybridge.archive import Upload
from views.draft import Draft
from views.history import Step

#: After this long without a click, a browser's studies and uploads are dropped.
_IDLE_SECONDS = 12 * 3600


@dataclass(frozen=True)
class ClosedStudy:
    draft: Draft
    closed_at: float = field(default_factory=time.monotonic)


@dataclass(eq=False)
class Workspace:
    #: The secret in the browser's cookie.
    token: str = field(default_factory=lambda: secrets.token_urlsafe(32))
    drafts: dict[str, Draft] = field(default_factory=dict)
    #: The key of the draft that was last looked at, with which a reloaded page starts.
    latest: str = ""
    #: Each study that waits for a recipe, by the name of that recipe's file.
    waiting: dict[str, Path | Upload] = field(default_factory=dict)
    #: Recipe files by name, for uploaded studies that name them.
    recipes: dict[str, dict[str, Any]] = field(default_factory=dict)
    #: The closed studies, kept so that closing can be undone.
    closed: list[ClosedStudy] = field(default_factory=list)
    expiry: threading.Timer | None = None

    def add(self, draft: Draft) -> Draft:
        taken = {other.name for other in self.drafts.values() if other is not draft}
        names = (draft.name if number == 1 else f"{draft.name} ({number})" for number in count(1))
        draft.name = next(name for name in names if name not in taken)
        self.drafts[draft.key] = draft
        return draft

    def close(self, draft: Draft) -> None:
        if self.drafts.pop(draft.key, None):
            self.closed.append(ClosedStudy(draft))
        for job in draft.jobs.values():
            job.cancel()
        draft.jobs = {}

    def forget(self, closed: ClosedStudy) -> None:
        self.closed = [other for other in self.closed if other is not closed]


@dataclass(frozen=True)
class Place:
    """Where a field is on the page, so that a message can stand beside it."""

    label: str
    #: The empty space below the field; None while its section is closed.
    below: DeltaGenerator | None
    #: The key of the closed section that holds it.
    section: str = ""
    #: Of a field that is left on "Automatic": how its value is chosen.
    rule: str = ""


@dataclass(eq=False)
class Tab:
    """What belongs to one browser tab alone."""

    workspace: Workspace
    chosen: str
    #: Whether it may open files by their path, and whether it gave the code for that.
    is_owner: bool = False
    gave_code: bool = False
    pages: dict[str, Any] = field(default_factory=dict)
    #: What the visitor has asked for, and is yet to be done; see `later`.
    pending: deque[Callable[[], object]] = field(default_factory=deque)
    pending_lock: threading.Lock = field(default_factory=threading.Lock)
    #: Sentences on what an edit did, to be shown once.
    notices: list[str] = field(default_factory=list)
    #: The option whose field a "Go to" button leads to, with the message that is to stand there.
    wanted_field: tuple[str, str] | None = None
    #: Where each option, such as "weights.trim", has its field. It is filled anew as the page is drawn.
    places: dict[str, Place] = field(default_factory=dict)
    #: The labels of the lists on the page that need a choice and have none.
    unanswered: list[str] = field(default_factory=list)
    #: The sections that a message has opened, each with that message, so that it can be closed again.
    opened_for: dict[str, str] = field(default_factory=dict)
    sections_to_open: set[str] = field(default_factory=set)
    #: The download that was clicked and is yet to be handed over.
    wanted_file: str = ""
    #: The page to go to, now that a file is open.
    destination: str = ""
    #: Part of each uploader's key; raising it empties them.
    uploads_taken: int = 0

    def show(self, draft: Draft) -> None:
        self.chosen = self.workspace.latest = draft.key


_workspaces: dict[str, Workspace] = {}


def _cookie_name(purpose: str) -> str:
    """Name a cookie with the port, since browsers share cookies among the ports of a host."""
    return f"pybridge_{purpose}_{st.get_option('server.port')}"


def cookie(purpose: str) -> str:
    return st.context.cookies.get(_cookie_name(purpose), "")


def set_cookie(purpose: str, secret: str | None) -> None:
    """Set a cookie. None leaves it as it is, with an empty script that keeps the rest of the page in place."""
    script = (
        f"document.cookie = '{_cookie_name(purpose)}={secret}; path=/; SameSite=Strict'"
        " + (location.protocol == 'https:' ? '; Secure' : '')"
    )
    run_script(script if secret else "0")


def tab() -> Tab:
    if "pybridge" not in st.session_state:
        known = _workspaces.get(cookie("studies")) or Workspace()
        st.session_state["pybridge"] = Tab(known, known.latest)
    found: Tab = st.session_state["pybridge"]
    return found


def workspace() -> Workspace:
    return tab().workspace


def open_draft() -> Draft | None:
    drafts = workspace().drafts
    return drafts.get(tab().chosen) or next(reversed(drafts.values()), None)


def keep_for_reload() -> None:
    kept = workspace()
    _workspaces[kept.token] = kept
    if draft := open_draft():
        tab().show(draft)
    if kept.expiry:
        kept.expiry.cancel()
    kept.expiry = threading.Timer(_IDLE_SECONDS, _workspaces.pop, (kept.token, None))
    kept.expiry.daemon = True
    kept.expiry.start()
    set_cookie("studies", kept.token)


def run_script(script: str) -> None:
    """Run JavaScript in the page. It must hold none of the user's text."""
    st.html(f"<script class='pybridge'>{script}</script>", unsafe_allow_javascript=True)


def later(edit: Callable[[], object]) -> Callable[[], None]:
    """Make a widget's callback that only notes the edit, for `make_pending_edits`.

    When the next click arrives, Streamlit cuts a callback short at its first use of Streamlit, and never repeats it.
    """
    return partial(tab().pending.append, edit)


def make_pending_edits() -> None:
    """Make the noted edits. One that the next click cuts short stays in the queue, for that click's run."""
    this = tab()
    with this.pending_lock:
        while this.pending:
            try:
                this.pending[0]()
            except Exception:  # Streamlit's interruptions are not among these
                this.pending.popleft()
                raise
            this.pending.popleft()


@contextmanager
def one_step(draft: Draft, description: str) -> Iterator[None]:
    """Make the edits inside whole or not at all, as one step for Undo."""
    before = draft.values
    try:
        yield
    except BaseException:
        draft.values = before
        raise
    if draft.values != before:
        draft.history.record(Step(description, before, draft.values))
