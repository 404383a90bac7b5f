"""The menus, and the steps of drawing a page."""

import gc
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path

import streamlit as st

from pybridge.declarations import ANALYSES, CHECK, Question
from pybridge.errors import spelled
from pybridge.studies.compiling import compile_ahead
from views import (
    analysis,
    check,
    data,
    effects,
    effects_form,
    fieldwork,
    models,
    prediction,
    results,
    robustness,
    start,
    study_bar,
)
from views.analysis import PageParts
from views.downloads import report_unanswered_click
from views.messages import as_field, errors_in_place, lead_to_wanted_field, show_notices
from views.ownership import recognise_owner
from views.workspace import keep_for_reload, make_pending_edits, run_script, tab

#: The analyses that add to the page which their declaration gives them.
_OWN_PARTS = {
    "effects": PageParts(effects_form.show, effects.show),
    "backtest": PageParts(prediction.backtest_form, prediction.backtest_result),
    "score": PageParts(result=fieldwork.contact_result),
    "evaluate": PageParts(fieldwork.evaluation_form, fieldwork.evaluation_result),
    "robustness": PageParts(result=robustness.show),
    "release": PageParts(result=results.show_with_files_first),
}
#: The questions, short enough for the menu to fit a small screen.
_MENUS = {
    Question.WHY: "Causes",
    Question.WHO: "Prediction",
    Question.FIELD: "Fieldwork",
    Question.RELEASE: "Publishing",
    Question.ROBUST: "Your finding",
}
_FOLDER = Path(__file__).parents[1]

# Streamlit collects garbage after each click, which frees closed studies. Passing over the libraries' objects halves
# the server's work. No data is open yet.
gc.freeze()
# The first analysis after installing would wait for this, so it is done while the visitor picks a file.
threading.Thread(target=compile_ahead, daemon=True).start()


def draw() -> None:
    st.set_page_config(page_title="pybridge", page_icon="📋", layout="wide", initial_sidebar_state=300)
    st.html(_FOLDER / "style.css")
    run_script((_FOLDER / "lists.js").read_text())
    current = st.navigation(_menus(), position="top")
    tab().places.clear()
    tab().unanswered.clear()
    recognise_owner()
    with spelled(as_field):
        with st.container():
            with errors_in_place():
                make_pending_edits()
            with errors_in_place():
                study_bar.show()
        keep_for_reload()
        with errors_in_place():
            current.run()
        lead_to_wanted_field()
    report_unanswered_click()
    show_notices()


def _menus() -> dict[str, list[st.Page]]:
    pages = {"start": st.Page(start.page, title="Start", default=True)}
    menus = {"": [pages["start"]]}

    def add(question: Question | None, name: str, title: str, page: Callable[[], None]) -> None:
        pages[name] = st.Page(page, title=title, url_path=name)
        menus.setdefault(_MENUS[question] if question else "", []).append(pages[name])

    add(None, "data", "Data", data.page)
    for name, declared in ANALYSES.items():
        page = partial(analysis.page, declared, _OWN_PARTS.get(name, PageParts()))
        add(declared.question, name, declared.title, page)
    add(Question.WHY, "check", CHECK.title, check.page)
    add(Question.WHO, "models", "Starting model", models.page)
    tab().pages = pages
    return menus
