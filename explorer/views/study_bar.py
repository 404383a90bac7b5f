"""The row above every page: which study is open, undoing an edit, and saving it or its report."""

import streamlit as st

from pybridge.declarations import ANALYSES, options_of
from pybridge.errors import InputError
from pybridge.reporting.report import html_report
from views import derive
from views.downloads import download
from views.draft import INCLUDED, Draft
from views.fields import Form
from views.messages import literal
from views.workspace import open_draft, tab, workspace


def show() -> None:
    if (draft := open_draft()) is None:
        return
    with st.container(horizontal=True, vertical_alignment="center", key="study-bar"):
        _switcher(draft)
        with st.popover("Contents", type="tertiary"):
            _contents(draft)
        can_undo = bool(draft.history or draft.unreadable)
        st.button("Undo", icon=":material/undo:", type="tertiary", on_click=draft.undo, disabled=not can_undo)
        download("Save the study", "study.toml", lambda: derive.study(draft, _begun(draft)).to_toml().encode())
        download("Report (HTML)", "report.html", lambda: _report(draft))
    if left_out := draft.display.get("left out"):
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
        on_change=lambda: tab().show(drafts[st.session_state["open study"]]),
        label_visibility="collapsed",
        width=220,
    )


def _contents(draft: Draft) -> None:
    titles = {name: analysis.title for name, analysis in ANALYSES.items()}
    note = "An analysis joins the study when you run it. One that you take out keeps its options."
    Form(draft, ()).several("Analyses that are saved and reported", INCLUDED, titles, help=note, select_all=False)
    st.button(
        "Close this study and drop its uploads", icon=":material/close:", on_click=workspace().close, args=(draft,)
    )


def _begun(draft: Draft) -> list[str]:
    """The study's analyses, apart from those that cannot run as they are and of which nothing was chosen."""

    def is_blank(name: str) -> bool:
        has_required = any(option.required for option in options_of(ANALYSES[name].options).values())
        return has_required and not draft.get(name)

    return [name for name in draft.analyses if not is_blank(name)]


def _report(draft: Draft) -> bytes:
    if not (names := _begun(draft)):
        raise InputError("The study has no result yet. Run an analysis first.")
    draft.requested |= {ANALYSES[name].function for name in names}
    try:
        return html_report([part for name in names for part in derive.result(draft, ANALYSES[name]).sections()])
    finally:
        draft.requested.clear()


def _say_left_out(draft: Draft, names: list[str]) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.info(
            literal(
                f"New in the folder, and left out since it fits no wave: {', '.join(names)}. "
                "The panel keeps to its earlier files; see “Files and waves” on the Data page."
            )
        )
        st.button("Dismiss", type="tertiary", on_click=draft.display.pop, args=("left out", None))
