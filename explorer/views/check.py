"""The current effects analysis, checked against R's hdm."""

import streamlit as st

from pybridge.r.validation import run_validation
from views.errors import literal
from views.results import computed, download, show_chart, show_notes, show_table
from views.session import session
from views.widgets import needs


def page() -> None:
    st.title("Check against R")
    st.write(
        "The design matrix of your effects analysis goes to the real hdm, in an R process of its own. "
        "hdm may need minutes for thousands of controls."
    )
    state = session()
    if "effects" not in state.results:
        needs("Estimate some effects first.", "effects")
        return
    data, study = inputs = state.jobs["effects"].inputs
    check = computed("check", inputs, lambda progress: run_validation(data, study, lambda: progress(0, 1)), "Run hdm")
    if check:
        (st.success if check.passed else st.error)(literal(check.verdict))
        show_notes(check.notes[1:])
        show_table("validation", check.table, check.summary())
        show_chart("validation", check.plot())
        download("This analysis as a study file", "effects study.toml", lambda: study.to_toml().encode())
        st.code('pybridge validate "effects study.toml"', "shell")
