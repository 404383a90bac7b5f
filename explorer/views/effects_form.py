"""Choosing the data, outcome, treatments and controls of an effects analysis."""

from itertools import combinations
from typing import Any, get_args

import streamlit as st

from pybridge.archive import Dataset
from pybridge.archive.column import plain, show
from pybridge.effects.options import Derived, EffectsOptions, Method
from pybridge.effects.terms import MOST_CATEGORIES
from pybridge.effects.variables import Variables
from views.results import computed
from views.session import session
from views.widgets import Form, literal, titled


def chosen_data() -> Dataset | None:
    """The open file, or what a panel knew at one wave."""
    state, form = session(), Form("section")
    if not state.panels:
        return state.data
    name = form.one(
        "Take the data from a panel", "panel", list(state.panels), optional=True, placeholder="No: from the open file"
    )
    if name is None:
        return state.data
    panel = state.panels[name]
    wave = form.one("What was known at wave", "wave", [show(wave) for wave in panel.waves[:-1]])
    return computed("section", (panel, wave), lambda _: panel.cross_section(wave))


def chosen_options(data: Dataset) -> EffectsOptions | None:
    form = Form("effects", EffectsOptions)
    _spell_as_in_file(data, form.choices)
    names = list(dict.fromkeys([*form.stored("variables"), *data.names]))
    column: dict[str, Any] = {"options": names, "format_func": titled(data)}
    outcome = form.one("Outcome", "outcome", default="dropout", optional=True, **column)
    treatments = form.several("Treatments", "treatments", **column)
    if not outcome or not treatments:
        return None
    with st.expander("Event, references and merged categories"):
        _categories(data, form, outcome, treatments)
    stored = [
        pair for pair in form.stored("interactions") if {part.strip() for part in pair.split(":")} <= set(treatments)
    ]
    pairs = [f"{one}:{other}" for one, other in combinations(treatments, 2) if f"{other}:{one}" not in stored]
    form.several(
        "Interactions",
        "interactions",
        list(dict.fromkeys(stored + pairs)),
        format_func=lambda pair: pair.replace(":", " × "),
    )
    with st.expander("Controls"):
        st.caption("Type a word of a name or label and select all matches, or enter a pattern such as a11\\*.")
        for label, name in (
            ("Only these (none: all other usable columns)", "controls"),
            ("Never these", "exclude"),
            ("Always these", "keep"),
        ):
            had_none = form.choices.get(name) == []
            if not form.several(label, name, accept_new_options=True, **column) and name == "controls" and not had_none:
                form.choices[name] = None
        form.ask(st.checkbox, "Add the squares of numeric controls", "squares")
    with st.expander("Sample design and method"):
        for name in ("weights", "cluster", "strata"):
            form.one(name.capitalize(), name, optional=True, **column)
        form.one("Model", "model", ["logit", "linear"])
        form.one("Method", "method", get_args(Method))
        form.one("Penalty", "penalty", ["plug-in", "cv"])
    groups = {
        heading: [name for name in members if name.split(":")[0] in treatments]
        for heading, members in form.stored("groups").items()
    }
    return EffectsOptions.parse(form.choices | {"groups": groups})


def _spell_as_in_file(data: Dataset, choices: dict[str, Any]) -> None:
    """A loaded study may use patterns, or another letter case, than the lists that the widgets offer."""
    for key in ("outcome", "weights", "cluster", "strata"):
        if choices.get(key) and choices[key] in data:
            choices[key] = data.find(choices[key])
    named = [
        *choices.get("treatments", ()),
        *(part.strip() for pair in choices.get("interactions", ()) for part in pair.split(":")),
    ]
    found = [each for name in named for each in (data.select([name]) if name in data or "*" in name else [name])]
    choices["treatments"] = list(dict.fromkeys(found))


def _categories(data: Dataset, form: Form, outcome: str, treatments: list[str]) -> None:
    derived = dict(form.stored("variables"))

    def column(name: str) -> Any:
        return Variables(data, {key: Derived.parse(recipe) for key, recipe in derived.items()}).column(name)

    data.load(name for name in (outcome, *treatments) if name in data)
    if len((found := column(outcome)).levels) <= MOST_CATEGORIES:
        codes = [plain(code) for code in found.levels]
        form.choices["event"] = found.variable.matching(form.stored("event"), codes)
        form.several("The event (none: the higher of two values)", "event", codes, format_func=found.variable.label_of)
    references: dict[str, Any] = {}
    for name in treatments:
        if name in data and data.column(name).kind == "categorical" and set(derived.get(name, {})) <= {"categories"}:
            merged = _merges(data, name, derived.pop(name, {}).get("categories", {}))
            derived |= {name: {"categories": merged}} if merged else {}
        stored = form.stored("references").get(name)
        if ((found := column(name)).kind == "categorical" or stored is not None) and len(
            found.levels
        ) <= MOST_CATEGORIES:
            codes = [plain(code) for code in found.levels]
            default = next(iter(found.variable.matching([stored], codes)), None) if stored is not None else None
            code = Form("references").one(
                literal(f"Reference of {name}"),
                f"{name} {session().generation}",
                codes,
                default,
                format_func=found.variable.label_of,
            )
            references |= {name: code} if codes and (code != codes[0] or found.kind != "categorical") else {}
    form.choices |= {"variables": derived, "references": references}


def _merges(data: Dataset, name: str, stored: dict[str, list[Any]]) -> dict[str, list[Any]]:
    """One list for each merged category, and an empty one for the next."""
    found, merged = data.column(name), {}
    codes = [plain(code) for code in found.levels[:MOST_CATEGORIES]]
    groups = {heading: found.variable.matching(members, codes) for heading, members in stored.items()}
    for place in range(len(codes) // 2 + len(groups) if len(codes) > 2 or groups else 0):
        heading, default = list(groups.items())[place] if place < len(groups) else ("", [])
        label = literal(f"Merge {'more ' * bool(place)}categories of {name}")
        members = Form("merges").several(
            label, f"{name} {place} {session().generation}", codes, default, format_func=found.variable.label_of
        )
        if not members:
            break
        merged[heading if members == default else " + ".join(found.variable.labels_of(members))] = members
        codes = [code for code in codes if code not in members]
    return merged
