"""What the contact list and an evaluation add to the page that every result has."""

from functools import partial

import streamlit as st

from pybridge.archive import Upload
from pybridge.studies.result import Result
from pybridge.studies.score import Scores
from views.draft import Draft
from views.locations import attach
from views.messages import change_to
from views.results import show_overview, show_result, show_table
from views.workspace import one_step, tab

_EVALUATION = "evaluation.json"


def contact_result(draft: Draft, name: str, scores: Result) -> None:
    assert isinstance(scores, Scores)
    show_result(draft, name, scores, {"The list": partial(_people, scores)})


def _people(scores: Scores) -> None:
    """The one table of people that is shown."""
    if len(scores.contacts):
        show_table("contacts", scores.contacts)
    else:
        show_table("risk", scores.table)


def evaluation_result(draft: Draft, name: str, evaluation: Result) -> None:
    def overview() -> None:
        show_overview(evaluation)
        if st.button("Plan the next contacts with this evaluation", icon=":material/arrow_forward:"):
            upload = Upload(_EVALUATION, evaluation.more_files(set())[_EVALUATION])
            with one_step(draft, change_to("Evaluation")):
                draft.edit(("score", "evaluation"), attach(draft, upload))
            st.switch_page(tab().pages["score"])

    show_result(draft, name, evaluation, {"Result": overview})
