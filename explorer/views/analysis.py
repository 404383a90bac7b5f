"""The page of an analysis: its form in the sidebar and its result beside that. Both follow from its declaration."""

from collections.abc import Callable
from dataclasses import dataclass

import streamlit as st

from pybridge.archive import Dataset
from pybridge.declarations import Analysis, options_of
from pybridge.panels import Panel
from pybridge.panels.notes import Offer
from pybridge.studies.result import Result
from views import derive
from views.automatic import say_what_was_chosen
from views.catalogue import PanelCatalogue
from views.declared import show_form
from views.draft import Draft, filled
from views.fields import Form
from views.messages import errors_in_place, literal, show_warnings
from views.results import show_result
from views.work import NotStartedError
from views.workspace import open_draft, tab


def usual_form(form: Form) -> None:
    show_form(form, PanelCatalogue(derive.panel(form.draft)), {})


@dataclass(frozen=True)
class PageParts:
    """What draws an analysis's form and its result. One with richer fields or tabs replaces either default."""

    form: Callable[[Form], None] = usual_form
    result: Callable[[Draft, str, Result], None] = show_result


def page(analysis: Analysis, parts: PageParts) -> None:
    """Draw an analysis's page, or say what it still needs."""
    st.header(analysis.title, help=literal(analysis.summary), anchor=False)
    draft = open_draft()
    if draft is None or not (draft.has_panel or analysis.takes_table):
        st.text(analysis.summary)
        needs_data(draft)
        return
    # The data is read here, so that progress and refusals show in the middle of the page.
    data = derive.data(draft, analysis)
    with st.sidebar, errors_in_place():
        parts.form(Form(draft, (analysis.name,), analysis.options, analysis.name))
    given = filled(draft.get(analysis.name) or {})
    declared = options_of(analysis.options).values()
    required = [option.title for option in declared if option.required and not given.get(option.name)]
    result = None
    try:
        if lacking := [f"“{label}”" for label in dict.fromkeys([*tab().unanswered, *required])]:
            draft.check_readable(analysis.name)
            st.text(analysis.summary)
            st.info(literal(f"Fill in {' and '.join(lacking)} on the left."))
            return
        result = derive.result(draft, analysis)
    except NotStartedError:
        st.text(analysis.summary)
        return
    finally:
        say_what_was_chosen(draft, result)
    draft.include_unless_taken_out(analysis.name)
    show_warnings(draft, result.warnings, _offers(analysis, data))
    parts.result(draft, analysis.name, result)


def _offers(analysis: Analysis, data: Dataset | Panel) -> list[Offer]:
    """List the changes to the recipe that would change this result. Weights and rates leave no wave out."""
    offers = list(data.offers) if isinstance(data, Panel) else []
    if analysis.name in ("effects", "backtest", "score"):
        return offers
    return [
        Offer(each.sentence, "panel.dropped", None) if each.option == "panel.skip_outcomes" else each for each in offers
    ]


def needs_data(draft: Draft | None) -> None:
    st.info("This needs a panel. Say first how the file makes one." if draft else "Open a file first.")
    if st.button("Make it a panel" if draft else "Go to Data", icon=":material/arrow_forward:"):
        if draft:
            draft.display["data"] = "Panel"
        st.switch_page(tab().pages["data"])
