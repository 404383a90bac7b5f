"""Who will miss the next wave?"""

from typing import get_args

import streamlit as st

from pybridge.archive.column import show
from pybridge.panels import Panel
from pybridge.prediction.options import BacktestOptions, LearnerName, Rule
from pybridge.prediction.runner import Runner
from pybridge.reporting import prediction_charts as draw
from pybridge.studies.backtest import Backtest, run_backtest
from views.results import computed, show_chart, show_export, show_notes, show_table, tabs
from views.session import session
from views.widgets import Form, needs


def chosen_panel() -> Panel | None:
    panels = session().panels
    if not panels:
        needs("Make a file a panel first, or open a recipe or a simulated example.")
        return None
    return panels[Form("panel").one("Panel", "target", list(panels))]


def page() -> None:
    st.title("Prediction")
    panels, form = session().panels, Form("backtest", BacktestOptions)
    first, second, third = st.columns([1, 1, 1.6])
    with first:
        if (target := chosen_panel()) is None:
            return
        form.ask(st.checkbox, "Measure importance", "importance")
    with second:
        sources = [
            panels[name]
            for name in Form("panel").several(
                "Also train on", "sources", [name for name in panels if name != target.name]
            )
        ]
        if sources:
            form.ask(st.checkbox, "Every panel as a target", "all_pairs")
    with third:
        form.several("Learners", "learners", get_args(LearnerName))
        if sources:
            form.several("Rules", "rules", get_args(Rule))
    options = BacktestOptions.parse(form.choices)
    run = computed(
        "backtest",
        (target, sources, options),
        lambda progress: run_backtest(target, sources, options, Runner(progress=progress)),
        "Run the backtest",
    )
    if run:
        _show(run)


def _show(run: Backtest) -> None:
    optional = {
        "Curves": run.curves,
        "Importance": run.importance,
        "Transfer": run.transfer,
        "Subgroups": run.subgroups,
    }
    tab, form = (
        tabs(
            "prediction",
            ["By wave", *(name for name, table in optional.items() if len(table)), "Panels", "Export and code"],
        ),
        Form("display"),
    )
    if tab == "By wave":
        metric = form.one("Measure", "metric", list(draw.METRICS), format_func=draw.METRICS.get, width=340)
        show_chart(metric, run.plot(metric))
        show_table("metrics", run.table, run.summary())
        show_notes(run.notes)
    elif tab == "Curves":
        with st.container(horizontal=True):
            target = form.one("Target", "target", run.curves["target"].unique().tolist(), width=260)
            wave = form.one(
                "Wave",
                "wave",
                [show(wave) for wave in run.curves.loc[run.curves["target"] == target, "wave"].unique()[::-1]],
                width=160,
            )
        with st.container(horizontal=True):
            for curve in draw.CURVES:
                with st.container(width=480):
                    show_chart(curve, run.plot_curves(curve, wave, target))
    elif tab == "Importance":
        for level in ("block", "variable"):
            show_chart(f"importance_by_{level}", draw.importance_map(run.importance, level, run.simulated))
    elif tab == "Transfer":
        learner = form.one("Learner", "learner", run.transfer["learner"].unique().tolist(), width=260)
        show_chart("transfer", draw.transfer_matrix(run.transfer, learner, run.simulated))
        show_table("transfer", run.transfer)
    elif tab == "Subgroups":
        means = run.subgroups.groupby(["target", "variable", "subgroup"], sort=False)[
            ["n", "miss_rate", "mean_risk", "auroc", "auroc_respondents"]
        ].mean()
        st.caption("The recommended model, as means over the waves.")
        show_table("subgroups", run.subgroups, means.reset_index())
    elif tab == "Panels":
        for name, chart in run.charts().items():
            if name in ("nonresponse", "fieldwork"):
                show_chart(name, chart())
    else:
        show_export("backtest", run)
