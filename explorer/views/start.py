"""The user's questions, each with its analyses and one click from a finished example."""

import streamlit as st

from pybridge.declarations import ANALYSES, Analysis, Question, options_of
from views.messages import literal
from views.opening import open_example
from views.workspace import tab


def page() -> None:
    st.title("pybridge", anchor=False)
    st.write("Nonresponse in panel surveys. Your data stays on the machine that runs this page.")
    if st.button("Open your own file", icon=":material/folder_open:", type="primary"):
        st.switch_page(tab().pages["data"])
    answers = {question: [each for each in ANALYSES.values() if each.question is question] for question in Question}
    with_one = [question for question in Question if len(answers[question]) == 1]
    for row in (with_one, [question for question in Question if question not in with_one]):
        for question, card in zip(row, st.columns(len(row), border=True), strict=True):
            with card:
                st.subheader(question.value, anchor=False)
                for analysis in answers[question]:
                    _entry(analysis)


def _entry(analysis: Analysis) -> None:
    with st.container(gap=None):
        with st.container(horizontal=True, horizontal_alignment="distribute", vertical_alignment="center"):
            st.page_link(tab().pages[analysis.name], label=f"**{analysis.title}**")
            can_show = analysis.example_data and not _needs_a_file(analysis)
            wanted = can_show and st.button("See a simulated example", key=f"example-{analysis.name}", type="tertiary")
        st.caption(literal(analysis.summary))
    if wanted:
        with st.spinner("Generating the simulated data…"):
            _open_example(analysis)
        st.switch_page(tab().pages[analysis.name])


def _needs_a_file(analysis: Analysis) -> bool:
    return any(option.required and option.picks == "file" for option in options_of(analysis.options).values())


def _open_example(analysis: Analysis) -> None:
    source = open_example("gesis") if analysis.takes_sources else None
    draft = open_example(analysis.example_data)
    if draft.get(analysis.name) is None:
        draft.set((analysis.name,), analysis.options.parse(dict(analysis.example)).given())
        if source and source is not draft:
            draft.set(("sources",), [source.key])
    draft.include(analysis.name)
    draft.requested.add(analysis.function)
