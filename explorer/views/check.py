"""The current effects analysis, checked against R's hdm."""

import streamlit as st

from pybridge.r.validation import run_validation
from views.results import computed, show_chart, show_notes, show_table
from views.session import session
from views.widgets import literal


def page() -> None:
    st.title("Check against R")
    st.write(
        "The design matrix of your effects analysis goes to the real hdm, in an R process of its own. "
        "hdm may need minutes for thousands of controls."
    )
    state = session()
    if "effects" not in state.results:
        st.info("Estimate some effects first.")
        st.page_link(state.pages["effects"], label="Go to Effects")
        return
    data, study = inputs = state.results["effects"][0]
    if check := computed(
        "check", inputs, lambda progress: run_validation(data, study, lambda: progress(0, 1)), "Run hdm"
    ):
        (st.success if check.passed else st.error)(literal(check.verdict))
        show_notes(check.notes[1:])
        show_table("validation", check.table)
        show_chart("validation", check.plot())
        st.code('pybridge validate "effects study.toml"', "shell")
