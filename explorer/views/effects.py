"""Why do people drop out?"""

from typing import Any

import streamlit as st

from pybridge.reporting import effect_charts
from pybridge.reporting.effect_text import method_paragraph
from pybridge.studies.effects import Effects, run_effects
from pybridge.studies.study import Study, locate
from views.effects_form import chosen_data, chosen_options
from views.results import computed, show_chart, show_export, show_notes, show_table, tabs
from views.session import session
from views.widgets import Form, errors_in_place, needs

_SCALES = {"log-odds": "Log-odds", "odds-ratio": "Odds ratio", "points": "Percentage points"}


def page() -> None:
    st.title("Effects")
    state = session()
    left, right = st.columns([1, 2.2], gap="medium")
    kept, options = state.results.pop("effects", None), None
    with left, errors_in_place():
        if (data := chosen_data()) is None:
            needs("Open a file first.")
            return
        options = chosen_options(data)
    with right, errors_in_place():
        if data is None or options is None:
            st.info("Choose an outcome and at least one treatment.")
            return
        state.results |= {"effects": kept} if kept else {}
        study = Study(effects=options, compare=state.topic("compare"), **locate(data))
        slow = options.method == "cross-fit" or options.penalty == "cv"
        if fit := computed("effects", (data, study), lambda _: run_effects(data, study), "Estimate" if slow else None):
            _show(fit)


def _show(fit: Effects) -> None:
    tab = tabs(
        "effects",
        [
            "Forest plot",
            "Findings",
            "Table",
            *["Subgroups"] * bool(len(fit.subgroups)),
            "Diagnostics",
            "Export and code",
        ],
    )
    if tab == "Forest plot":
        show_chart("forest", fit.plot(_scale(fit) if fit.design.logit else "log-odds"))
        show_notes(fit.notes)
    elif tab == "Findings":
        show_notes([*fit.findings, method_paragraph(fit)])
    elif tab == "Table":
        show_table("effects", fit.table, fit.summary())
        st.subheader("Each treatment as a whole")
        show_table("tests", fit.tests)
        if fit.study.compare:
            st.subheader("Beside other figures")
            show_table("compared", fit.tables()["compared"])
    elif tab == "Subgroups":
        show_chart("subgroups", effect_charts.subgroup_forest(fit, fit.simulated))
        show_table("subgroups", fit.subgroups)
    elif tab == "Diagnostics":
        _diagnostics(fit)
    else:
        show_export("effects", fit)


def _diagnostics(fit: Effects) -> None:
    st.subheader("Variation that the controls leave")
    show_table("variation", fit.table[["term", "variation_left", "note"]])
    for column, title, name, table in zip(
        st.columns(2),
        ("Chosen", "Not allowed"),
        ("selected_controls", "left_out"),
        (fit.selected, fit.left_out),
        strict=True,
    ):
        with column:
            st.subheader(f"{title} as controls")
            show_table(name, table)
    if tables := computed("diagnostics", fit, lambda _: (fit.comparison, fit.penalty_path)):
        show_chart("other_controls", effect_charts.comparison_chart(fit, tables[0], fit.simulated))
        show_chart("penalty_path", effect_charts.penalty_chart(fit, tables[1], fit.simulated))


def _scale(fit: Effects) -> Any:
    scales = [scale for scale in _SCALES if scale != "points" or "ame" in fit.table]
    look: dict[str, Any] = {"format_func": _SCALES.get, "horizontal": True, "label_visibility": "collapsed"}
    return Form("display").one("Scale", "scale", scales, fit.design.options.scale, widget=st.radio, **look)
