"""The result of an effects analysis."""

from functools import partial

import pandas as pd
import streamlit as st

from pybridge.declarations.effects import EffectsOptions
from pybridge.reporting import effect_charts
from pybridge.reporting.effect_text import method_paragraph
from pybridge.studies.effects import Effects
from pybridge.studies.result import Result
from views.draft import Draft
from views.fields import Form, view
from views.results import show_chart, show_overview, show_result, show_table
from views.work import computed

_SCALES = {"log-odds": "Log-odds", "odds-ratio": "Odds ratio", "points": "Percentage points"}


def show(draft: Draft, name: str, fit: Result) -> None:
    assert isinstance(fit, Effects)
    more = {"Result": partial(_overview, draft, fit), "Diagnostics": partial(_diagnostics, draft, fit)}
    show_result(draft, name, fit, more)


def _overview(draft: Draft, fit: Effects) -> None:
    def forest() -> None:
        scales = {scale: _SCALES[scale] for scale in effect_charts.scales_of(fit)}
        if len(scales) > 1:
            form = Form(draft, ("effects",), EffectsOptions)
            form.one("Scale", "scale", scales, widget=st.radio, horizontal=True, label_visibility="collapsed")
        name, draw = next(iter(fit.charts().items()))
        show_chart(name, draw())

    show_overview(fit, forest)
    st.subheader("Method", anchor=False)
    st.text(method_paragraph(fit))


def _diagnostics(draft: Draft, fit: Effects) -> None:
    views = {
        "variation": "Variation left",
        "selected": "Controls chosen",
        "left_out": "Columns left out",
        "other_controls": "Other controls",
        "penalty_path": "Other penalties",
    }
    chosen = view(draft, "Show", "diagnostic", views, st.pills, required=True, label_visibility="collapsed")
    if chosen == "variation":
        st.caption("The share of each term's variation that the controls leave. Little left means a fragile estimate.")
        show_table("variation", fit.table[["label", "variation_left", "note"]])
    elif chosen == "selected":
        show_table("selected_controls", fit.selected)
    elif chosen == "left_out":
        show_table("left_out", fit.left_out)
    else:
        _refits(draft, fit, chosen)


def _refits(draft: Draft, fit: Effects, name: str) -> None:
    def refit() -> pd.DataFrame:
        return fit.comparison if name == "other_controls" else fit.penalty_path

    table = computed(draft, name, fit, lambda _: refit())
    draw = effect_charts.comparison_chart if name == "other_controls" else effect_charts.penalty_chart
    show_chart(name, draw(fit, table, fit.simulated))
    show_table(name, table)
