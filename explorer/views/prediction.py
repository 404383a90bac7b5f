"""The backtest's form and result."""

from functools import partial

import streamlit as st

from pybridge.columns import show
from pybridge.reporting import prediction_charts as draw
from pybridge.studies.backtest import Backtest
from pybridge.studies.result import Result
from views import derive
from views.catalogue import PanelCatalogue
from views.declared import show_form
from views.draft import Draft
from views.fields import Form, view
from views.results import Tabs, show_chart, show_overview, show_result
from views.workspace import workspace

#: Options that mean nothing without another panel to train on.
_NEED_SOURCES = ("rules", "all_pairs")


def backtest_form(form: Form) -> None:
    draft = form.draft
    catalogue = PanelCatalogue(derive.panel(draft))
    others = {key: other.name for key, other in workspace().drafts.items() if other.has_panel and other is not draft}
    sources = [source.key for source in derive.sources(draft)]

    def choose(keys: list[str]) -> None:
        draft.set(("sources",), keys)
        for name in () if keys else _NEED_SOURCES:
            form.set(name, None)

    placeholder = "None" if others else "Open another panel first"
    form.several("Also train on", "sources", others, sources, save=choose, placeholder=placeholder, disabled=not others)
    hidden = [name for name in _NEED_SOURCES if not sources and name not in form.given]
    show_form(form, catalogue, dict.fromkeys(hidden))


def backtest_result(draft: Draft, name: str, run: Result) -> None:
    assert isinstance(run, Backtest)
    omit = ["setting", "brier", *(["target"] if run.table["target"].nunique() == 1 else ["precision", "recall"])]
    more: Tabs = {"Result": partial(show_overview, run, partial(_by_wave, draft, run), omit)}
    if len(run.curves):
        more["Curves"] = partial(_curves, draft, run)
    show_result(draft, name, run, more)


def _by_wave(draft: Draft, run: Backtest) -> None:
    metric = view(draft, "Measure", "metric", draw.METRICS, width=340, label_visibility="collapsed")
    show_chart(metric, run.plot(metric))


def _curves(draft: Draft, run: Backtest) -> None:
    with st.container(horizontal=True):
        curve = view(
            draft, "Curve", "curve", {name: name.capitalize() for name in draw.CURVES} | {"roc": "ROC"}, width=160
        )
        target = view(draft, "Target", "target", run.curves["target"].unique(), width=240)
        waves = run.curves.loc[run.curves["target"] == target, "wave"].unique()
        wave = view(draft, "Wave", "wave", [show(wave) for wave in waves[::-1]], width=140)
    show_chart(curve, run.plot_curves(curve, wave, target))
