"""What do we do about it?"""

from typing import Any

import streamlit as st

import pybridge
from pybridge.archive.column import show
from pybridge.fieldwork.options import RepresentativenessOptions, ScoreOptions, WeightOptions
from pybridge.panels import Panel
from views.prediction import chosen_panel
from views.results import computed, show_chart, show_export, show_notes, show_table, tabs
from views.widgets import Form

_SHOWN_PEOPLE = 500


def page() -> None:
    st.title("Fieldwork")
    left, right = st.columns([1, 2.2], gap="medium")
    with left:
        if (panel := chosen_panel()) is None:
            return
    views = {"Contact list": _contacts, "Weights": _weights, "Representativeness": _representativeness}
    with right:
        view = views[tabs("fieldwork", list(views))]
    name, result = view(panel, left, right)
    if result:
        with right.expander("Export and code"):
            show_export(name, result)


def _variables(panel: Panel) -> list[str]:
    return list(dict.fromkeys([*panel.demographics, *(name for data in panel.files for name in data.names)]))


def _contacts(panel: Panel, left: Any, right: Any) -> tuple[str, Any]:
    form, members = Form("score", ScoreOptions), max(int(panel.members(len(panel.waves)).sum()), 1)
    with left:
        form.ask(
            st.slider,
            "Budget: people to contact",
            "budget",
            fit=lambda budget: min(budget, members),
            min_value=0,
            max_value=members,
        )
        form.one("Choose by", "strategy", ["risk", "representativeness"])
        form.ask(
            st.number_input,
            "Only people who answered one of the last … waves",
            "answered_within",
            min_value=1,
            value=None,
        )
        form.ask(st.slider, "Share held out at random", "holdout", fit=float, min_value=0.0, max_value=0.9, step=0.05)
    options = ScoreOptions.parse(form.choices)
    with right:
        if scores := computed("score", (panel, options), lambda _: pybridge.score(panel, **options.given())):
            table = scores.table
            listed = table[table["action"] != ""] if "action" in table else table
            show_table("risk", table, listed.head(_SHOWN_PEOPLE))
            show_notes(scores.notes)
            # The charts do not depend on the budget, so moving its slider does not repeat the backtest.
            charts = computed(
                "gains", (panel, options.model), lambda _: {name: chart() for name, chart in scores.charts().items()}
            )
            for name, chart in (charts or {}).items():
                show_chart(name, chart)
    return "risk", scores


def _weights(panel: Panel, left: Any, right: Any) -> tuple[str, Any]:
    form, waves = Form("weights", WeightOptions), [show(wave) for wave in panel.waves]
    with left:
        form.one("Wave", "wave", waves[::-1])
        form.one("Only those who answered every wave since", "since", waves, optional=True)
        form.several("Predictors (none: all of the recipe's)", "predictors", _variables(panel), accept_new_options=True)
        form.several(
            "Key variables (none: the demographics)", "key_variables", _variables(panel), accept_new_options=True
        )
        form.ask(st.number_input, "Trim at this multiple of the median", "trim", fit=float, min_value=1.0, step=1.0)
        form.ask(st.number_input, "Replicate weights", "replicates", min_value=0, max_value=2000, step=50)
    options = WeightOptions.parse(form.choices)
    with right:
        button = "Make the weights" if options.replicates else None
        if weights := computed(
            "weights",
            (panel, options),
            lambda progress: pybridge.weights(panel, progress=progress, **options.given()),
            button,
        ):
            show_notes(weights.notes)
            show_chart("balance", weights.plot())
            show_table("balance", weights.balance)
            show_table(
                "weights", weights.table, weights.table[["weight", "design_weight"]].describe().T.reset_index(names="")
            )
    return "weights", weights


def _representativeness(panel: Panel, left: Any, right: Any) -> tuple[str, Any]:
    with left:
        variables = Form("representativeness", RepresentativenessOptions).several(
            "Baseline variables (none: the demographics)", "variables", _variables(panel), accept_new_options=True
        )
        wave = Form("display").one("Partial indicators at wave", "partials", [show(wave) for wave in panel.waves[::-1]])
    with right:
        if found := computed(
            "representativeness", (panel, variables), lambda _: pybridge.representativeness(panel, variables)
        ):
            show_chart("r_indicator", found.plot())
            show_chart("partial_indicators", found.plot_partials(wave))
            show_table("r_indicator", found.table)
            show_table("partial_indicators", found.partials)
            show_notes(found.notes)
    return "representativeness", found
