"""What the contact list and an evaluation add to the page that every result has."""

from contextlib import suppress
from functools import partial

import streamlit as st

from pybridge.archive import Upload, as_dataset
from pybridge.archive.origin import origins
from pybridge.declarations import options_of
from pybridge.declarations.evaluate import EvaluateOptions
from pybridge.errors import InputError
from pybridge.options import as_list
from pybridge.studies.result import Result
from pybridge.studies.score import Scores
from views import derive
from views.catalogue import Catalogue, PanelCatalogue
from views.declared import show_field, show_form
from views.downloads import file_name
from views.draft import Draft
from views.fields import Form
from views.locations import attach, locate
from views.messages import change_to
from views.results import show_overview, show_result, show_table
from views.work import computed
from views.workspace import one_step, tab

_EVALUATION = "evaluation.json"


def contact_result(draft: Draft, name: str, scores: Result) -> None:
    assert isinstance(scores, Scores)
    show_result(draft, name, scores, {"The list": partial(_people, scores)})


def _people(scores: Scores) -> None:
    """Show the contact list, which is the only table of people that is ever shown."""
    if len(scores.contacts):
        show_table("contacts", scores.contacts)
    else:
        show_table("risk", scores.table)


def evaluation_form(form: Form) -> None:
    """Draw the form, with the arms' column chosen among the assignment's columns, or else the panel's."""
    of_panel = PanelCatalogue(derive.panel(form.draft))
    assignment = _assignment(form)
    declared = options_of(EvaluateOptions)

    def arm() -> None:
        option = declared["arm"]
        columns = (assignment or of_panel).titles
        form.one(option.title, "arm", columns, "Automatic" if assignment else "", help=option.help)
        st.caption("A column of the assignment." if assignment else "A column of the panel. Or give an assignment.")

    def held_out() -> None:
        option = declared["held_out"]
        if arms := () if assignment or not form.get("arm") else of_panel.categories(form.get("arm")):
            form.one(option.title, "held_out", arms, "Automatic", help=option.help)
        else:
            show_field(form, option, of_panel)

    show_form(form, of_panel, {"arm": arm, "held_out": held_out}, {"arm": "", "held_out": "", "assignment": ""})


def _assignment(form: Form) -> Catalogue | None:
    """List the columns of the first assignment. If it cannot be read, the analysis says why."""
    if not (paths := as_list(form.get("assignment") or [])):
        return None
    with suppress(InputError):
        location = locate(form.draft, paths[0])
        return Catalogue([computed(form.draft, "assignment", origins(location), lambda _: as_dataset(location))])
    return Catalogue([])


def evaluation_result(draft: Draft, name: str, evaluation: Result) -> None:
    def overview() -> None:
        show_overview(evaluation)
        if st.button("Plan the next contacts with this evaluation", icon=":material/arrow_forward:"):
            upload = Upload(file_name(_EVALUATION), evaluation.more_files(set())[_EVALUATION])
            with one_step(draft, change_to("Evaluation")):
                draft.edit(("score", "evaluation"), attach(draft, upload))
            st.switch_page(tab().pages["score"])

    show_result(draft, name, evaluation, {"Result": overview})
