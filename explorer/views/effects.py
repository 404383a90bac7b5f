"""Why do people drop out?"""

from dataclasses import replace

import pandas as pd
import streamlit as st

from pybridge.declarations.effects import EffectsOptions
from pybridge.reporting import effect_charts
from pybridge.reporting.effect_text import method_paragraph
from pybridge.studies.effects import Effects, run_effects
from pybridge.studies.study import Study, locate
from views.effects_form import chosen_data, chosen_options
from views.errors import errors_in_place
from views.results import computed, show_chart, show_export, show_notes, show_table, tabs
from views.session import session
from views.widgets import Form, needs

_LONGEST_LABEL = 55
_SCALES = {"log-odds": "Log-odds", "odds-ratio": "Odds ratio", "points": "Percentage points"}


def page() -> None:
    st.title("Effects")
    state = session()
    if state.data is None and not state.panels:
        needs("Open a file first.")
        return
    left, right = st.columns([1, 2.3], gap="medium")
    with left:
        if (data := chosen_data()) is None:
            return
        options = chosen_options(data)
    with right, errors_in_place():
        if options is None:
            st.info("Choose an outcome and at least one treatment.")
            return
        # The scale and the diagnostics change what is shown and saved, not the fit.
        fitted = options.but(scale="log-odds", diagnose=False)
        study = Study(effects=fitted, compare=state.topic("compare"), **locate(data))
        slow = options.method in ("cross-fit", "hdm") or options.penalty == "cv"
        if fit := computed("effects", (data, study), lambda _: run_effects(data, study), "Estimate" if slow else None):
            state.results["effects"] = shown = _as_shown(fit, options)
            _show(shown)


def _as_shown(fit: Effects, options: EffectsOptions) -> Effects:
    """So that the report, the downloads and the code give the plot that is on the page."""
    if options.scale not in effect_charts.scales_of(fit):
        options = options.but(scale="log-odds")
    if options == fit.design.options:
        return fit
    study = fit.study.model_copy(update={"effects": options})
    return replace(fit, design=replace(fit.design, options=options), study=study)


def _show(fit: Effects) -> None:
    subgroups = ["Subgroups"] if len(fit.subgroups) else []
    tab = tabs("effects", ["Forest plot", "Findings", "Table", *subgroups, "Diagnostics", "Export and code"])
    display = Form("effects", EffectsOptions, refits=False)
    if tab == "Forest plot":
        if len(scales := {scale: _SCALES[scale] for scale in effect_charts.scales_of(fit)}) > 1:
            display.one("Scale", "scale", scales, widget=st.radio, horizontal=True, label_visibility="collapsed")
        show_chart("forest", fit.plot(fit.design.options.scale))
        show_notes(fit.notes)
    elif tab == "Findings":
        show_notes(fit.findings)
        st.subheader("Method")
        st.text(method_paragraph(fit))
    elif tab == "Table":
        _tables(fit)
    elif tab == "Subgroups":
        show_chart("subgroups", effect_charts.subgroup_forest(fit, fit.simulated))
        show_table("subgroups", fit.subgroups)
    elif tab == "Diagnostics":
        _diagnostics(fit)
    else:
        display.check("Include the diagnostics", "diagnose")
        show_export("effects", fit)


def _short_labels(fit: Effects) -> pd.Series:
    """A cell cuts a long label before its category, so such a term goes by its name."""
    return fit.table["label"].where(fit.table["label"].str.len() <= _LONGEST_LABEL, fit.table["term"])


def _tables(fit: Effects) -> None:
    show_table("effects", fit.table, fit.summary().assign(term=_short_labels(fit)))
    st.subheader("Each treatment as a whole")
    show_table("tests", fit.tests)
    if fit.study.compare:
        st.subheader("Beside other figures")
        show_table("compared", fit.tables()["compared"])


def _diagnostics(fit: Effects) -> None:
    views = {
        "variation": "Variation left",
        "selected": "Controls chosen",
        "left_out": "Columns left out",
        "other_controls": "Other controls",
        "penalty_path": "Other penalties",
    }
    view = Form("display").one(
        "Show", "diagnostic", views, widget=st.radio, horizontal=True, label_visibility="collapsed"
    )
    if view == "variation":
        st.caption("The share of each term's variation that the controls leave. Little left means a fragile estimate.")
        table = fit.table[["term", "variation_left", "note"]]
        show_table("variation", table, table.assign(term=_short_labels(fit)))
    elif view == "selected":
        show_table("selected_controls", fit.selected)
    elif view == "left_out":
        show_table("left_out", fit.left_out)
    elif tables := computed("diagnostics", session().jobs["effects"], lambda _: _sensitivity(fit)):
        draw = effect_charts.comparison_chart if view == "other_controls" else effect_charts.penalty_chart
        show_chart(view, draw(fit, tables[view], fit.simulated))
        show_table(view, tables[view])


def _sensitivity(fit: Effects) -> dict[str, pd.DataFrame]:
    return {"other_controls": fit.comparison, "penalty_path": fit.penalty_path}
