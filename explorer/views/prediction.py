"""Who will miss the next wave?"""

from typing import get_args

import streamlit as st

import pybridge
from pybridge.archive.column import show
from pybridge.declarations.backtest import BacktestOptions, LearnerName, Rule
from pybridge.panels import Panel
from pybridge.prediction.runner import Runner
from pybridge.reporting import prediction_charts as draw
from pybridge.studies.backtest import Backtest, run_backtest
from views.files import with_permitted_model
from views.panel_form import chosen_panel, has_panels, starting_model, variable_titles
from views.results import computed, download, show_chart, show_export, show_notes, show_table, tabs
from views.session import session
from views.widgets import Form, opened

_LEARNERS = (
    "recommended is pybridge's own model, and pretrained the same with no training on this panel. "
    "missed-last is the rule of thumb to beat. The others are the published study's, and take longer."
)
_RULES = (
    "latest-available trains on the source's last waves before the date of the target's wave; "
    "life-cycle on those that had ended at the same time since the source's own start."
)


def page() -> None:
    st.title("Prediction")
    if not has_panels():
        return
    panels, form = session().panels, Form("backtest", BacktestOptions)
    first, second, third = st.columns([1, 1, 2])
    with first:
        target = chosen_panel()
        form.check("Measure importance", "importance")
    with second:
        training, others = Form("training"), [name for name in panels if name != target.name]
        names = training.several(
            "Also train on",
            "sources",
            others,
            "None" if others else "Open another panel first",
            shown=[name for name in training.get("sources") or () if name in others],
            disabled=not others,
        )
        if sources := [panels[name] for name in names]:
            form.check("Every panel as a target", "all_pairs")
    with third:
        form.several("Learners", "learners", get_args(LearnerName), "Choose some", help=_LEARNERS)
        if sources:
            form.several("Rules", "rules", get_args(Rule), "Choose some", help=_RULES)
    if box := opened("More options"):
        with box:
            _more_options(form, target)
    if not (form.get("learners") and form.get("rules")):
        st.info("Choose at least one learner and one rule.")
        return
    options = BacktestOptions.parse(with_permitted_model(form.choices))
    run = computed(
        "backtest",
        (target, sources, options),
        lambda progress: run_backtest(target, sources, options, Runner(progress=progress)),
        "Run the backtest",
    )
    if run:
        _show(run)


def _more_options(form: Form, target: Panel) -> None:
    first, second, third = st.columns(3)
    with first:
        form.number("Test only this many first waves", "waves", 2, placeholder="All")
        form.number("Train the study's learners on at most this many waves", "window", 1)
    with second:
        form.number(
            "Share of highest risks flagged, for precision and recall", "top", 0.001, max_value=0.999, step=0.05
        )
        form.several("Results by subgroups of", "subgroups", variable_titles(target), "The demographics")
    with third:
        starting_model(form)
        form.number("Seed", "seed", 0)


def _show(run: Backtest) -> None:
    views = {
        "By wave": (_by_wave, run.table),
        "Curves": (_curves, run.curves),
        "Importance": (_importance, run.importance),
        "Transfer": (_transfer, run.transfer),
        "Subgroups": (_subgroups, run.subgroups),
        "Panels": (_panels, run.table),
        "Export and code": (_export, run.table),
    }
    view, _ = views[tabs("prediction", [name for name, (_, table) in views.items() if len(table)])]
    view(run)


def _by_wave(run: Backtest) -> None:
    metric = Form("display").one("Measure", "metric", draw.METRICS, width=340, label_visibility="collapsed")
    show_chart(metric, run.plot(metric))
    st.caption("Means over the waves, for each learner's best setting. The download has every wave and setting.")
    show_table("metrics", run.table, run.summary())
    show_notes(run.notes)


def _curves(run: Backtest) -> None:
    form = Form("display")
    with st.container(horizontal=True):
        target = form.one("Target", "target", run.curves["target"].unique(), width=260)
        waves = run.curves.loc[run.curves["target"] == target, "wave"].unique()
        wave = form.one("Wave", "wave", [show(wave) for wave in waves[::-1]], width=160)
    for column, curve in zip(st.columns(len(draw.CURVES)), draw.CURVES, strict=True):
        with column:
            show_chart(curve, run.plot_curves(curve, wave, target))


def _importance(run: Backtest) -> None:
    for level in ("block", "variable"):
        show_chart(f"importance_by_{level}", draw.importance_map(run.importance, level, run.simulated))
    show_table("importance", run.importance)


def _transfer(run: Backtest) -> None:
    learner = Form("display").one("Learner", "learner", run.transfer["learner"].unique(), width=260)
    show_chart("transfer", draw.transfer_matrix(run.transfer, learner, run.simulated))
    show_table("transfer", run.transfer)


def _subgroups(run: Backtest) -> None:
    groups = run.subgroups.groupby(["target", "variable", "subgroup"], sort=False)
    means = groups[["n", "miss_rate", "mean_risk", "auroc", "auroc_respondents"]].mean().round({"n": 0})
    st.caption("The recommended model, as means over the waves.")
    show_table("subgroups", run.subgroups, means.reset_index())


def _panels(run: Backtest) -> None:
    for name, chart in run.charts().items():
        if name in ("nonresponse", "fieldwork"):
            show_chart(name, chart())


def _export(run: Backtest) -> None:
    show_export("backtest", run)
    st.subheader("A starting model for other panels")
    panels = list(run.experiment.panels)
    if model := computed("model", panels, lambda _: pybridge.train_model(panels), "Train it on these panels"):
        download("model.json", "model.json", model.to_json)
