"""The row above every page: which study is open, undoing an edit, and saving it or its report."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import streamlit as st

from pybridge.declarations import ANALYSES, options_of
from pybridge.errors import InputError
from pybridge.reporting.report import Section, html_report
from views import derive
from views.downloads import download
from views.draft import INCLUDED, Draft
from views.fields import Form
from views.messages import literal
from views.workspace import ClosedStudy, later, open_draft, tab, workspace


class _Move(NamedTuple):
    """What a click on Undo or Redo would take back or bring back."""

    description: str
    make: Callable[[], object]


def show() -> None:
    draft = open_draft()
    if draft is None and not workspace().closed:
        return
    with st.container(horizontal=True, vertical_alignment="center", key="study-bar"):
        if draft:
            _switcher(draft)
            _contents(draft)
        _history_button("Undo", "Undone", _next_undo(draft))
        if draft:
            _history_button("Redo", "Redone", _next_redo(draft))
            download("Save the study", "study.toml", partial(_study_file, draft))
            download("Report (HTML)", "report.html", partial(_report, draft))
    for closed in workspace().closed:
        _say_closed(closed)
    if draft and (left_out := draft.display.get("left out")):
        _say_left_out(draft, left_out)


def _switcher(draft: Draft) -> None:
    drafts = dict(workspace().drafts)
    if st.session_state.get("open study") != draft.key:
        st.session_state["open study"] = draft.key
    st.selectbox(
        "Open study",
        list(drafts),
        format_func=lambda key: drafts[key].name,
        key="open study",
        on_change=later(lambda: tab().show(drafts[st.session_state["open study"]])),
        label_visibility="collapsed",
        width=170,
    )


def _contents(draft: Draft) -> None:
    """Draw the list of the study's analyses, but only while it is open: a hidden field would resend its value."""
    popover = st.popover("Contents", type="tertiary", key=f"contents {draft.key}", on_change="rerun")
    if not popover.open:
        return
    included = Form(draft, (INCLUDED,))
    with popover, st.container(gap="xxsmall"):
        st.caption("These are saved and reported. One joins when you run it, and keeps its options if you take it out.")
        for name, analysis in ANALYSES.items():
            if name in included.given or draft.get(name):
                save = partial(draft.include, name)
                included.switch(analysis.title, name, save=save, step=f"the choice of “{analysis.title}” in Contents")
        st.button("Close this study", icon=":material/close:", on_click=later(partial(workspace().close, draft)))


def _next_undo(draft: Draft | None) -> _Move | None:
    """Find what Undo takes back: text that could not be read, or else the latest edit or closing."""
    if draft and draft.unreadable:
        address, typed = next(reversed(draft.unreadable.items()))
        return _Move(f"the typing of “{typed.text[:40]}”", partial(draft.discard_typed, address))
    step = draft.history.done[-1] if draft and draft.history.done else None
    closed = next(reversed(workspace().closed), None)
    if closed and (step is None or step.made_at <= closed.closed_at):
        return _Move(f"the closing of {closed.draft.name}", partial(_reopen, closed))
    return _Move(step.description, draft.undo) if draft and step else None


def _next_redo(draft: Draft) -> _Move | None:
    return _Move(draft.history.undone[-1].description, draft.redo) if draft.history.undone else None


def _history_button(label: str, past: str, move: _Move | None) -> None:
    def make() -> None:
        # The page may be a step behind after a double click, so the move is looked up anew.
        draft = open_draft()
        if due := _next_undo(draft) if label == "Undo" else draft and _next_redo(draft):
            due.make()
            tab().notices.append(f"{past}: {due.description}.")

    hint = literal(f"{label} {move.description}") if move else None
    icon = f":material/{label.lower()}:"
    st.button(label, key=label, icon=icon, type="tertiary", on_click=later(make), disabled=not move, help=hint)


def _reopen(closed: ClosedStudy) -> None:
    workspace().forget(closed)
    tab().show(workspace().add(closed.draft))


def _say_closed(closed: ClosedStudy) -> None:
    key = closed.draft.key
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(literal(f"{closed.draft.name} is closed, and still in memory."), width="content")
        st.button("Open it again", key=f"reopen {key}", type="tertiary", on_click=later(partial(_reopen, closed)))
        forget = later(partial(workspace().forget, closed))
        st.button("Drop it and its uploads", key=f"forget {key}", type="tertiary", on_click=forget)


def _begun(draft: Draft) -> list[str]:
    """List the study's analyses, without those that need a choice and have none."""

    def is_blank(name: str) -> bool:
        has_required = any(option.required for option in options_of(ANALYSES[name].options).values())
        return has_required and not draft.get(name)

    return [name for name in draft.analyses if not is_blank(name)]


def _study_file(draft: Draft) -> bytes:
    """Write the study. A recipe that makes a panel is in it, whether or not "Use this panel" has been pressed."""
    if derive.has_working_proposal(draft):
        draft = replace(draft)
        draft.adopt_proposal()
    return derive.study(draft, _begun(draft)).to_toml().encode()


def _report(draft: Draft) -> bytes:
    if not (names := _begun(draft)):
        raise InputError("The study has no result yet. Run an analysis first.")
    draft.requested |= {ANALYSES[name].function for name in names}
    try:
        sections = [section for name in names for section in _sections(draft, name)]
        return html_report(sections, title=f"Report on {draft.name}")
    finally:
        draft.requested.clear()


def _sections(draft: Draft, name: str) -> list[Section]:
    """Give an analysis's parts of the report, the first headed as its page is."""
    result = derive.result(draft, ANALYSES[name])
    first, *others = result.sections()
    return [replace(first, title=first.title.replace(result.title, ANALYSES[name].title)), *others]


def _say_left_out(draft: Draft, names: list[str]) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.info(
            literal(
                f"New in the folder, and left out since it fits no wave: {', '.join(names)}. "
                "The panel keeps to its earlier files; see “Files and waves” on the Data page."
            )
        )
        st.button("Dismiss", type="tertiary", on_click=draft.display.pop, args=("left out", None))
