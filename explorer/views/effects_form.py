"""Choosing the data, outcome, treatments and controls of an effects analysis."""

from contextlib import suppress
from functools import partial
from itertools import combinations
from typing import Any, get_args

import streamlit as st

from pybridge.archive import Dataset, as_dataset
from pybridge.archive.column import show
from pybridge.declarations.effects import Derived, EffectsOptions, Method
from pybridge.effects.variables import Variables
from pybridge.errors import InputError
from views.errors import errors_in_place, literal
from views.results import computed
from views.session import session
from views.widgets import Form, code_titles, column_titles, edited_toml, filled, opened

_DERIVED_EXAMPLE = """[age]
column = "birth_year"
subtract_from = 2014

[abroad]
column = "country"
categories = { no = [1] }
otherwise = "yes"
"""


def chosen_data() -> Dataset | None:
    """The open file, or what a panel knew at one wave."""
    state, form = session(), Form("section")
    if not state.panels:
        return state.data
    sources = ({"": state.data.name} if state.data else {}) | {name: f"Panel: {name}" for name in state.panels}

    def start_afresh(name: str) -> None:
        state.replace(section={"panel": name} if name else {}, effects={}, compare={})

    if not (name := form.one("Data", "panel", sources, save=start_afresh)):
        return state.data
    form.set("panel", name)
    panel, reading = state.panels[name], form.get("reading")
    note = "The outcome dropout is 1 for this wave's respondents who missed the next."
    wave = form.one("What was known at wave", "wave", [show(wave) for wave in panel.waves[:-1]], help=note)
    if wave is None:
        raise InputError("This panel has one wave, so nobody has dropped out yet.")
    return computed("section", (panel, wave), lambda _: as_dataset(panel.cross_section(wave), reading))


def chosen_options(data: Dataset) -> EffectsOptions | None:
    form = Form("effects", EffectsOptions)
    titles = {name: name for name in form.get("variables")} | column_titles(data)
    variables = Variables(data, {name: Derived.parse(recipe) for name, recipe in form.get("variables").items()})
    _spell_as_in_file(data, form, variables)

    if outcome := form.maybe("Outcome", "outcome", titles, "Choose one", then=lambda: form.set("event", None)):
        with suppress(InputError):  # the fit says what is wrong
            column = variables.column(outcome)
            codes = code_titles(column)
            default = "Yes, or else the higher value" if len(codes) == 2 else "Choose codes, unless the model is linear"
            note = "The codes whose odds are explained, such as those for dropping out."
            form.codes("The event", "event", column, codes, placeholder=default, help=note)
    treatments = form.several(
        "Treatments",
        "treatments",
        titles,
        "Type a name or a label",
        then=partial(_drop_what_was_theirs, form, variables, form.get("treatments") or []),
        select_all=50,
        help="The variables whose effects you want. All other usable columns are candidate controls.",
    )
    if len(treatments) > 1:
        _interactions(form, treatments)
    sections = {
        "References and merged categories": partial(_categories, data, form, variables, treatments),
        "Controls": partial(_controls, form, titles),
        "Rows and sample design": partial(_sample, form, variables, titles),
        "Method": partial(_method, form),
        "Groups in plots and tables": partial(_groups, form, treatments),
        "Derived variables": partial(_derived, form),
    }
    for label, section in sections.items():
        if box := opened(label):
            with box, errors_in_place():
                section()
    return EffectsOptions.parse(filled(form.choices)) if outcome and treatments else None


def _pair(variables: Variables, interaction: str) -> tuple[str, ...]:
    """The two treatments; none if it names no pair, which the fit will say."""
    with suppress(InputError):
        return variables.pair(interaction)
    return ()


def _spell_as_in_file(data: Dataset, form: Form, variables: Variables) -> None:
    """A loaded study may use patterns, or another letter case, than the lists that the widgets offer."""

    def spelled(name: str) -> str:
        return data.find(name) if name in data else name

    if not form.choices and "dropout" in data:
        form.set("outcome", "dropout")
    for key in ("outcome", "weights", "cluster", "strata"):
        form.set(key, form.get(key) and spelled(form.get(key)))
    for key in ("references", "variables"):
        form.set(key, {spelled(name): entry for name, entry in form.get(key).items()})
    pairs = {text: _pair(variables, text) for text in form.get("interactions")}
    form.set("interactions", [":".join(pair) or text for text, pair in pairs.items()])
    named = [*(form.get("treatments") or ()), *(name for pair in pairs.values() for name in pair)]
    with suppress(InputError):
        named = [each for name in named for each in (data.select([name]) if "*" in name else [spelled(name)])]
    form.set("treatments", list(dict.fromkeys(named)))


def _drop_what_was_theirs(form: Form, variables: Variables, before: list[str]) -> None:
    """A treatment that is taken off takes its interactions, reference, merges and place in a group along."""
    left = set(form.get("treatments") or ())

    def stays(name: str) -> bool:
        return name in left or set(_pair(variables, name) or [name]) <= left

    form.set("interactions", list(filter(stays, form.get("interactions"))))
    form.set("references", {name: code for name, code in form.get("references").items() if name in left})
    for name in set(before) - left:
        if _only_merges(form.get("variables").get(name, {})):
            form.within("variables").set(name, None)
    for heading, members in list(form.get("groups").items()):
        form.within("groups").set(heading, list(filter(stays, members or ())))


def _interactions(form: Form, treatments: list[str]) -> None:
    stored = form.get("interactions")
    pairs = [pair[::-1] if ":".join(pair[::-1]) in stored else pair for pair in combinations(treatments, 2)]
    form.several("Interactions", "interactions", {":".join(pair): " × ".join(pair) for pair in pairs})


def _categories(data: Dataset, form: Form, variables: Variables, treatments: list[str]) -> None:
    categorical = [column for column in variables.load(treatments) if column.kind == "categorical"]
    if not categorical:
        st.caption("No treatment is categorical. A column's kind can be corrected on the Data page.")
    for column in categorical:
        name, codes = column.name, code_titles(column)
        stored = form.get("references").get(name)
        shown = None if stored is None else next(iter(column.variable.matching([stored], codes)), None)
        form.within("references").one(literal(f"Reference of {name}"), name, codes, shown=shown)
        if name in data and _only_merges(form.get("variables").get(name, {})):
            _merges(data, form, name)


def _only_merges(recipe: dict[str, Any]) -> bool:
    rules = recipe.get("categories", {}).values()
    return set(recipe) <= {"categories"} and all(isinstance(rule, list) for rule in rules)


def _merges(data: Dataset, form: Form, name: str) -> None:
    """One list for each merged category, and an empty one for the next."""
    column, merges = data.column(name), form.within("variables").within(name).within("categories")
    codes, groups = code_titles(column), list(merges.choices.items())

    def save(place: int, members: list[Any]) -> None:
        heading = " + ".join(codes.get(code, str(code)) for code in members)
        changed = {
            title: group for title, group in [*groups[:place], (heading, members), *groups[place + 1 :]] if group
        }
        form.within("variables").set(name, changed and {"categories": changed})
        form.within("references").set(name, None)  # merging renumbers the categories

    lists: list[list[Any]] = [*(members for _, members in groups), []]
    for place, members in enumerate(lists):
        others = [code for _, group in groups[:place] + groups[place + 1 :] for code in group]
        taken = column.variable.matching(others, codes)
        free = {code: title for code, title in codes.items() if code not in taken}
        if members or (len(free) > 1 and len(codes) > 2):
            label = literal(f"Merge {'more ' if place else ''}categories of {name}")
            merges.several(label, str(place), free, shown=members, save=partial(save, place))


def _controls(form: Form, titles: dict[str, str]) -> None:
    def save_none(none: bool) -> None:
        form.set("controls", None)
        form.choices.update({"controls": []} if none else {})

    st.caption("Type a word of a name or label and select all matches, or enter a pattern such as a11\\*.")
    lists: dict[str, Any] = {"options": titles, "accept_new_options": True}
    if not form.check("Let the lassos choose none", "controls", shown=form.get("controls") == [], save=save_none):
        form.several("Choose among these", "controls", placeholder="All other usable columns", **lists)
    form.several("Never these", "exclude", **lists)
    form.several("Always these", "keep", **lists)
    form.several("Add the pairwise products of", "pairs", **lists)
    form.check("Add the squares of numeric controls", "squares")
    note = "As column names spell it. Columns of this wave or a later one are no controls."
    form.text("The outcome's wave", "outcome_wave", placeholder="From its name", help=note)


def _sample(form: Form, variables: Variables, titles: dict[str, str]) -> None:
    for name in ("weights", "cluster", "strata"):
        form.maybe(name.capitalize(), name, titles)
    for name in form.tables("Use only some rows, by", "where", titles, placeholder="All rows"):
        column, label = variables.column(name), literal(f"Codes of {name} to use")
        form.within("where").codes(label, name, column, code_titles(column), placeholder="Codes, or a range: 18..65")


def _method(form: Form) -> None:
    form.one("Model", "model", ["logit", "linear"])
    method = form.one("Estimator", "method", get_args(Method))
    penalty = form.one("Penalty", "penalty", {"plug-in": "plug-in", "cv": "cross-validated"})
    form.number("Confidence level", "level", 0.5, max_value=0.999, step=0.01, format="%.3f")
    if method == "cross-fit" or penalty == "cv":
        form.number("Folds", "folds", 2)
    if method == "cross-fit":
        form.number("Repeats", "repeats", 1)
    form.number("Seed", "seed", 0)


def _groups(form: Form, treatments: list[str]) -> None:
    for heading in form.tables("Headings", "groups", [], placeholder="Type a heading", accept_new_options=True):
        form.within("groups").several(literal(f"Under {heading}"), heading, [*treatments, *form.get("interactions")])


def _derived(form: Form) -> None:
    label = "The variables of a study, in TOML"
    if (edited := edited_toml(label, form.get("variables"), height=240, placeholder=_DERIVED_EXAMPLE)) is not None:
        form.set("variables", {name: Derived.parse(recipe, name).given() for name, recipe in edited.items()})
        session().forget("effects")
        st.rerun()
