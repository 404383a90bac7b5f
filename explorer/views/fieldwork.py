"""What do we do about it?"""

from collections.abc import Sequence
from typing import Any

import streamlit as st

import pybridge
from pybridge.archive.column import show
from pybridge.declarations.representativeness import RepresentativenessOptions
from pybridge.declarations.score import ScoreOptions
from pybridge.declarations.weights import WeightOptions
from pybridge.panels import Panel
from pybridge.studies.representativeness import Representativeness
from pybridge.studies.score import Scores
from pybridge.studies.weights import Weights
from views.errors import errors_in_place, literal
from views.files import with_permitted_model
from views.panel_form import chosen_panel, has_panels, starting_model, variable_titles
from views.results import computed, show_chart, show_export, show_notes, show_table, tabs
from views.widgets import Form, filled, opened

_TABS = {"score": "Contact list", "weights": "Weights", "representativeness": "Representativeness"}
_STRATEGIES = {"risk": "Highest risk", "representativeness": "Groups most lacking"}


def page() -> None:
    st.title("Fieldwork")
    if not has_panels():
        return
    topic = tabs("fieldwork", _TABS)
    ask, answer = {
        "score": (_contact_options, _contacts),
        "weights": (_weight_options, _weights),
        "representativeness": (_representativeness_options, _representativeness),
    }[topic]
    left, right = st.columns([1, 2.3], gap="medium")
    with left:
        panel = chosen_panel()
        choices = ask(panel)
    with right, errors_in_place():
        if (result := answer(panel, choices)) and (box := opened("Export and code")):
            with box:
                show_export("risk" if topic == "score" else topic, result)


def _contact_options(panel: Panel) -> dict[str, Any]:
    form, members = Form("score", ScoreOptions), int(panel.members(len(panel.waves)).sum())
    most = max(members, form.get("budget"), 1)
    form.ask(st.slider, "Budget: people to contact", "budget", min_value=0, max_value=most)
    form.number("The exact number", "budget", 0, step=10, label_visibility="collapsed")
    if form.one("Choose by", "strategy", _STRATEGIES) == "representativeness":
        form.several("Groups by", "variables", variable_titles(panel), "The demographics")
    note = "Those long gone have the highest risks. 0 passes over nobody."
    form.number("Pass over people after this many misses in a row", "answered_within", 0, help=note)
    note = "They are chosen but not contacted, so that you can measure what a contact does."
    form.number("Share held out at random", "holdout", 0.0, max_value=0.9, step=0.05, help=note)
    if box := opened("Model and seed"):
        with box:
            starting_model(form)
            form.number("Seed", "seed", 0)
    return form.choices


def _contacts(panel: Panel, choices: dict[str, Any]) -> Scores | None:
    options = ScoreOptions.parse(with_permitted_model(choices))
    if scores := computed("score", (panel, options), lambda _: pybridge.score(panel, **options.given())):
        table = scores.table
        show_table("risk", table, table[table["action"] != ""] if "action" in table else table, rows_in_sight=10)
        show_notes(scores.notes)
        for column, (name, chart) in zip(st.columns(2), scores.charts().items(), strict=False):
            with column:
                show_chart(name, chart())
    return scores


def _weight_options(panel: Panel) -> dict[str, Any]:
    form, waves, titles = Form("weights", WeightOptions), [show(wave) for wave in panel.waves], variable_titles(panel)
    form.one("Wave", "wave", waves[::-1])
    form.maybe("Only those who answered every wave since", "since", waves, "No: all of this wave")
    form.several("Predictors", "predictors", titles, "The recipe's", accept_new_options=True)
    note = "What the survey is about. Whatever predicts these is adjusted for too."
    form.several("Key variables", "key_variables", titles, "The demographics", accept_new_options=True, help=note)
    form.number("Trim at this multiple of the median", "trim", 1.0, step=1.0)
    if form.number("Replicate weights", "replicates", 0, max_value=2000, step=50):
        form.maybe("Cluster", "cluster", titles, "The recipe's households")
        form.maybe("Strata", "strata", titles)
    if box := opened("Rake to known totals"):
        with box, errors_in_place():
            for name in form.tables("Variables with totals", "totals", titles):
                _totals(form.within("totals"), name, panel.measure(name).categories or ())
    if box := opened("Folds and seed"):
        with box:
            form.number("Folds", "folds", 2)
            form.number("Seed", "seed", 0)
    return form.choices


def _totals(totals: Form, name: str, categories: Sequence[str]) -> None:
    """A total for each category; a number has no categories, so the visitor types ranges."""
    if not categories:
        label = literal(f"Values or ranges of {name}")
        totals.tables(label, name, [], placeholder="Such as 18..29", accept_new_options=True)
    for category in dict.fromkeys([*categories, *totals.within(name).choices]):
        totals.within(name).number(literal(f"Total for {name}: {category}"), category, 0.0, step=100.0, format="%.12g")


def _weights(panel: Panel, choices: dict[str, Any]) -> Weights | None:
    choices = filled(choices)
    totals = {name: entries for name, entries in choices.get("totals", {}).items() if entries}
    options = WeightOptions.parse(choices | {"totals": totals})
    weights = computed(
        "weights",
        (panel, options),
        lambda progress: pybridge.weights(panel, progress=progress, **options.given()),
        "Make the weights" if options.replicates else None,
    )
    if weights:
        show_notes(weights.notes)
        spread = weights.table[["weight", "design_weight"]].describe(percentiles=[0.5]).T
        show_table("weights", weights.table, spread.rename(columns={"50%": "median"}).reset_index(names="column"))
        show_chart("balance", weights.plot())
        show_table("balance", weights.balance, weights.balance.round({"gap_before": 3, "gap_after": 3}))
    return weights


def _representativeness_options(panel: Panel) -> dict[str, Any]:
    form = Form("representativeness", RepresentativenessOptions)
    form.several("Baseline variables", "variables", variable_titles(panel), "The demographics", accept_new_options=True)
    return form.choices


def _representativeness(panel: Panel, choices: dict[str, Any]) -> Representativeness | None:
    options = RepresentativenessOptions.parse(choices)
    found = computed(
        "representativeness", (panel, options), lambda _: pybridge.representativeness(panel, **options.given())
    )
    if found:
        show_notes(found.notes)
        show_chart("r_indicator", found.plot())
        show_table("r_indicator", found.table)
        waves = [show(wave) for wave in panel.waves[::-1]]
        wave = Form("display").one("Partial indicators at wave", "partials", waves, width=220)
        show_chart("partial_indicators", found.plot_partials(wave))
        show_table("partial_indicators", found.partials, found.partials[found.partials["wave"].map(show) == wave])
    return found
