"""The result of an effects analysis."""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from pybridge.declarations.effects import EffectsOptions
from pybridge.options import as_list
from pybridge.reporting import effect_charts
from pybridge.reporting.effect_scales import scales_of
from pybridge.reporting.effect_tables import side_by_side_table
from pybridge.reporting.effect_text import method_paragraph
from pybridge.studies.effects import Effects
from pybridge.studies.result import Result
from pybridge.wording import series
from views.draft import Draft
from views.fields import Form, pills, view
from views.messages import edit_button
from views.results import Tabs, own_word_file, show_chart, show_findings, show_overview, show_result, show_table
from views.work import computed

_SCALES = {"log-odds": "Log-odds", "odds-ratio": "Odds ratio", "points": "Percentage points"}
_COMPARISONS = {
    "side_by_side": "Models side by side",
    "by_group": "Subgroups",
    "subgroups": "Within interactions",
    "compared": "Others' figures",
}


def show(draft: Draft, name: str, fit: Result) -> None:
    assert isinstance(fit, Effects)
    tables = fit.tables()
    more: Tabs = {"Result": partial(_overview, draft, fit), "More charts": None}
    if tables.keys() & {"retention", "over_time"}:
        more["Over the waves"] = partial(_over_the_waves, draft, fit)
    if tables.keys() & _COMPARISONS.keys():
        more["Comparisons"] = partial(_comparisons, draft, fit)
    if "sensitivity" in fit.charts():
        more["Sensitivity"] = partial(_sensitivity, draft, fit)
    show_result(draft, name, fit, more | {"Diagnostics": partial(_diagnostics, draft, fit)})


def _overview(draft: Draft, fit: Effects) -> None:
    def forest() -> None:
        if controls := fit.suggested_exclude:
            exclude = partial(
                draft.edit, ("effects", "exclude"), [*as_list(draft.get("effects", "exclude") or []), *controls]
            )
            edit_button(draft, f"Estimate without {series(controls)}", exclude)
        scales = {scale: _SCALES[scale] for scale in scales_of(fit.estimates)}
        if len(scales) > 1:
            look: dict[str, Any] = {"widget": st.radio, "horizontal": True, "label_visibility": "collapsed"}
            Form(draft, ("effects",), EffectsOptions).one("Scale", "scale", scales, shown=fit.scale, **look)
        show_chart("forest", fit.plot())

    show_overview(fit, forest)
    st.subheader("Method", anchor=False)
    st.text(method_paragraph(fit.estimates))


def _over_the_waves(draft: Draft, fit: Effects) -> None:
    tables = fit.tables()
    if "retention" in tables:
        variables = fit.retention["variable"].unique().tolist()
        show_chart("retention", fit.plot_retention(view(draft, "Retention by", "retention", variables, width=320)))
    if "retention_difference" in tables:
        st.subheader("Difference in retention, in points", anchor=False)
        table = fit.retention_difference
        at_the_end = table[table["time"] == table.groupby(["variable", "group"])["time"].transform("max")]
        key_columns = ["group", "reference", "measure", "adjustment", "time", "estimate", "conf_low", "conf_high"]
        show_table("retention_difference", table, at_the_end[key_columns])
    if "over_time" in fit.charts():
        show_chart("over_time", fit.plot_over_time())
        show_table("over_time_tests", fit.over_time_tests)


def _comparisons(draft: Draft, fit: Effects) -> None:
    tables = fit.tables()
    name = pills(draft, "comparison", {name: title for name, title in _COMPARISONS.items() if name in tables})
    if name == "side_by_side":
        show_chart(name, fit.plot_side_by_side())
        paper = side_by_side_table(fit.estimates, fit.scale)
        cells = pd.DataFrame(paper.rows, columns=["term", *paper.header[1:]])
        show_table(name, fit.side_by_side, cells, word=partial(own_word_file, fit, name))
    elif name == "by_group":
        show_chart(name, fit.plot_by_group())
        show_table("by_group_tests", fit.by_group_tests)
    else:
        if name == "subgroups":
            show_chart(name, effect_charts.subgroup_forest(fit.estimates, fit.simulated))
        show_table(name, tables[name])


def _sensitivity(draft: Draft, fit: Effects) -> None:
    assessed = fit.sensitivity.dropna(subset="robustness_value")["term"]
    clearest_first = fit.table[fit.table["term"].isin(assessed)].sort_values("p_value")
    term = view(draft, "Term", "term", dict(zip(clearest_first["term"], clearest_first["label"], strict=True)))
    show_findings([fit.explain_sensitivity(term)])
    show_chart("sensitivity", fit.plot_sensitivity(term))
    key_columns = ["label", "estimate", "robustness_value", "benchmark", "bound_low", "bound_high"]
    show_table("sensitivity", fit.sensitivity, fit.sensitivity[key_columns])
    st.subheader("The controls that moved this term most", anchor=False)
    moved = fit.moved_by[fit.moved_by["term"] == term]
    show_table("moved_by", fit.moved_by, moved[["control", "contribution", "std_error", "error_ratio"]])


def _diagnostics(draft: Draft, fit: Effects) -> None:
    views = {
        "variation": "Variation left",
        "selected": "Controls chosen",
        "left_out": "Columns left out",
        "other_controls": "Other controls",
        "penalty_path": "Other penalties",
    }
    chosen = pills(draft, "diagnostic", views)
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
    show_chart(name, draw(fit.estimates, table, fit.simulated))
    show_table(name, table)
