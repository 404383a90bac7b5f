"""The three questions, each one click from a finished example."""

import streamlit as st

import pybridge
from pybridge.examples.recruitment import STUDY
from views.files import open_file
from views.results import computed, show_chart
from views.session import session

_QUESTIONS = {
    "effects": (
        "Why do people drop out?",
        "Effects of mode, education or interviewers' ratings, with hundreds of controls chosen by double lasso.",
    ),
    "prediction": (
        "Who will miss the next wave?",
        "Models tested wave by wave, trained on the panel's own past or on another panel.",
    ),
    "fieldwork": (
        "What do we do about it?",
        "A contact list for a budget, attrition weights, and representativeness over the waves.",
    ),
}


def page() -> None:
    st.title("pybridge")
    st.write("Nonresponse in panel surveys. Your data stays on the machine that runs this page.")
    for column, (name, (question, answer)) in zip(st.columns(3, border=True), _QUESTIONS.items(), strict=True):
        column.subheader(question)
        column.container(height="stretch").write(answer)
        if column.button(f"See a simulated example of {name}", type="primary"):
            _open_example(name)
    st.page_link(session().pages["data"], label="Or open your own file", icon=":material/folder_open:")
    example = computed(
        "example", "recruitment", lambda _: pybridge.estimate_effects(pybridge.example("recruitment"), **STUDY).plot()
    )
    if example:
        show_chart("example", example)


def _open_example(name: str) -> None:
    state = session()
    with st.spinner("Generating the simulated data…"):
        if name == "effects":
            open_file(pybridge.example("recruitment").with_name("study.toml"), example=True)
        else:
            source, target = (pybridge.load_panel(pybridge.example(panel)) for panel in ("gesis", "gip"))
            state.add(source)
            state.add(target)
            learners = ["recommended", "missed-last", "logit", "gradient-boosting"]
            state.replace(
                training={"sources": [source.name]},
                backtest={"learners": learners},
                score={"budget": 100},
            )
            state.requested.add("backtest")
            state.topic("tabs")["fieldwork"] = "score"
    st.switch_page(state.pages[name])
