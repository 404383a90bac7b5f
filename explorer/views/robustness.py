"""What the check of a finding adds to the page that every result has: the reply, and the weights to take away."""

from functools import partial

import streamlit as st

from pybridge.studies.result import Result
from pybridge.studies.robustness import Robustness
from views.downloads import download
from views.draft import Draft
from views.messages import show_notes
from views.results import own_word_file, show_chart, show_files_of_people, show_findings, show_result, show_table


def show(draft: Draft, name: str, result: Result) -> None:
    assert isinstance(result, Robustness)
    show_result(draft, name, result, {"Result": partial(_overview, result), "Reply": partial(_reply, result)})


def _overview(result: Robustness) -> None:
    headline, *steps = result.findings
    show_findings([headline])
    show_chart("robustness", result.plot())
    show_notes(steps)
    show_table("robustness", result.table, result.summary(), word=partial(own_word_file, result, "robustness"))
    if result.other_notes:
        st.subheader("Notes", anchor=False)
        show_notes(result.other_notes)
    show_files_of_people(result, "model_weights", result.weights)


def _reply(result: Robustness) -> None:
    st.caption("A paragraph for your reply to a referee. The button in its corner copies it.")
    st.code(result.paragraph, language=None, wrap_lines=True)
    with st.container(horizontal=True):
        download("Table for Word", "robustness.docx", lambda: result.more_files({"docx"})["robustness.docx"])
        download("Table for LaTeX", "robustness.tex", lambda: result.more_files({"tex"})["robustness.tex"])
