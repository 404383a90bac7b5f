"""The effects analysis, checked against R's hdm."""

import streamlit as st

from pybridge.declarations import ANALYSES, CHECK
from pybridge.r.bridge import RMissingError
from pybridge.r.validation import Validation
from pybridge.studies.result import Result
from views import derive
from views.downloads import download, file_name
from views.messages import literal, show_notes
from views.results import show_chart, show_table
from views.workspace import open_draft, tab


def page() -> None:
    st.header(CHECK.title, anchor=False)
    draft = open_draft()
    if draft is None or not draft.get("effects", "treatments"):
        st.info("Estimate some effects first.")
        st.page_link(tab().pages["effects"], label="Go to Effects", icon=":material/arrow_forward:")
        return
    own = derive.result(draft, ANALYSES["effects"])
    st.subheader("Your estimates, as on the Effects page", anchor=False)
    show_table("effects", own.table, own.summary())
    st.subheader("The check", anchor=False)
    st.text(
        "R's package hdm offers one estimator, which pybridge also has as the method “hdm”. The check gives both the "
        "same data and compares them, and then says why your estimates differ. hdm may need minutes for thousands of "
        "controls."
    )
    try:
        check = derive.result(draft, CHECK)
    except RMissingError as missing:
        st.warning(literal(str(missing)))
        return
    _show(check)


def _show(check: Result) -> None:
    assert isinstance(check, Validation)
    box = st.warning if check.recorded else st.success if check.passed else st.error
    box(literal(check.verdict))
    show_notes(note for note in check.notes if note != check.verdict)
    show_chart("validation", check.plot())
    show_table("validation", check.table, check.summary())
    download("This analysis as a study file", "effects-study.toml", lambda: check.study.to_toml().encode())
    st.code(f"pybridge validate {file_name('effects-study.toml')}", "shell")
