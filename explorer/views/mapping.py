"""The form that turns the open file into a panel, with response by wave as the check."""

from contextlib import suppress
from pathlib import Path
from typing import Any, get_args

import streamlit as st

from pybridge.archive import Column, Dataset
from pybridge.archive.column import distinct
from pybridge.errors import InputError
from pybridge.panels import Panel, Recipe, build_panel
from pybridge.panels.draft import draft_recipe
from pybridge.panels.recipe import CATEGORIES, Concept, expand
from pybridge.reporting.display import column_title
from pybridge.reporting.prediction_charts import nonresponse
from views.errors import errors_in_place
from views.files import path_text
from views.results import computed, download, show_chart, show_notes, show_table
from views.session import session
from views.widgets import Form, code_titles, column_titles, edited_toml, filled, opened

_LAYOUTS = {"long": "A row for each person and wave", "wide": "A row for each person", "files": "A file for each wave"}
_STATUSES = ("responded", "partial", "not_responded", "not_invited", "exited", "ineligible")
_PER_WAVE = "Where each wave has its own column, type its name with {wave} for the wave, as in resp_{wave}."


def show(data: Dataset) -> None:
    state, form = session(), Form("mapping", Recipe)
    location = state.location
    assert location is not None
    if not form.choices:
        form.choices.update({"name": Path(location.name).stem} | _guess(data, form))
    left, right = st.columns([2, 3], gap="large")
    with left, errors_in_place():
        if "based_on" in form.choices:
            st.caption("These files fit a built-in recipe. Keys that you add to it replace its own.")
        else:
            _fields(data, form)
        if box := opened("The whole recipe as text"):
            with box:
                if (edited := edited_toml("Recipe", form.choices, height=360)) is not None:
                    Recipe.parse(expand(edited, None), "The recipe")
                    state.replace(mapping=edited)
                    st.rerun()
    with right, errors_in_place():
        if "based_on" not in form.choices and not (
            form.get("id") and (form.get("wave") or form.get("layout") != "long")
        ):
            st.info("Choose the layout, the person id and the wave.")
            return
        recipe = _recipe(form.choices, path_text(location), data)
        source = data if len(data.files) == 1 and data.name == location.name else location
        if panel := computed("mapping", (data, recipe), lambda _: build_panel(recipe, source)):
            st.caption("Check these numbers against the field report.")
            if st.button("Use this panel", type="primary"):
                state.add(panel)
                st.switch_page(state.pages["prediction"])
            show_panel(panel)


def show_panel(panel: Panel) -> None:
    show_chart("nonresponse", nonresponse([panel]))
    show_notes(panel.notes)
    table = panel.table
    show_table("waves", table, table[[name for name in table if name == "wave" or table[name].any()]])
    download("Save the recipe", "recipe.toml", lambda: panel.recipe.to_toml().encode())


def _recipe(choices: dict[str, Any], path: str, data: Dataset) -> Recipe:
    values = expand(filled(choices), None)
    values["demographics"] = {concept: entry for concept, entry in values.get("demographics", {}).items() if entry}
    if data.reading.given():
        values["reading"] = values.get("reading", {}) | data.reading.given()
    return Recipe.parse(values | {"path": path}, "The recipe")


def _guess(data: Dataset, form: Form) -> dict[str, Any]:
    """What the names and labels suggest, given the columns chosen so far."""
    location = session().location
    assert location is not None
    named = (form.get("id"), form.get("wave"), form.within("status").get("column"))
    with suppress(InputError):
        return draft_recipe(location, data.reading, *(name if isinstance(name, str) else None for name in named))
    return {}


def _fields(data: Dataset, form: Form) -> None:
    titles = column_titles(data)

    def guess_the_rest() -> None:
        if not form.get("demographics"):
            form.set("demographics", _guess(data, form).get("demographics"))

    form.text("Name", "name")
    layout = form.one("Layout", "layout", _LAYOUTS)
    form.maybe("Person id", "id", titles, "Choose one", then=guess_the_rest)
    if layout == "long":
        form.maybe("Wave", "wave", titles, "Choose one", then=guess_the_rest)
    _status(data, form, titles, wide=layout == "wide")
    lists: dict[str, Any] = {"options": titles, "accept_new_options": True}
    form.several("Further predictors", "covariates", **lists)
    if box := opened("Demographics"):
        with box:
            st.caption("Models travel between panels by these.")
            for concept in get_args(Concept):
                _demographic(data, form.within("demographics"), concept, titles)
    if box := opened("Design, exits and dates"):
        with box:
            form.maybe("Design weight", "weight", titles)
            form.maybe("Household", "household", titles)
            form.several("Paradata, for the recommended model alone", "paradata", **lists)
            form.several("Questions that count for item nonresponse", "items", **lists)
            form.number("People leave after this many misses in a row", "exit_after", 1, placeholder="Never")
            _schedule(form.within("fieldwork"))


def _status(data: Dataset, form: Form, titles: dict[str, str], wide: bool) -> None:
    status = form.within("status")

    def guess_codes() -> None:
        name = status.get("column")
        form.set("status", name and {"column": name})
        if name:
            form.set("status", _guess(data, form).get("status", {"column": name}))

    name = status.maybe(
        "Who responded",
        "column",
        titles,
        "Such as resp_{wave}" if wide else "Whoever has a row",
        then=guess_codes,
        accept_new_options=True,
        help=_PER_WAVE,
    )
    if name and (box := opened("What its codes mean")):
        with box:
            columns = _columns(data, name)
            codes = {code: title for each in columns for code, title in code_titles(each, distinct(each.raw)).items()}
            for group in _STATUSES:
                status.codes(column_title(group), group, columns[0], codes)


def _demographic(data: Dataset, demographics: Form, concept: str, titles: dict[str, str]) -> None:
    form, title = demographics.within(concept), column_title(concept)
    if isinstance(demographics.get(concept), list):
        st.caption(f"{title} has several columns; see the whole recipe.")
        return

    def save(name: str | None) -> None:
        demographics.set(concept, name and {"column": name})

    name = form.maybe(title, "column", titles, save=save, accept_new_options=True, help=_PER_WAVE)
    if name and concept in CATEGORIES:
        column = _columns(data, name)[0]
        with st.container(border=True):
            for category in (*CATEGORIES[concept], "other"):
                form.within("codes").codes(column_title(category), category, column, code_titles(column))
    elif name and concept == "age":
        form.check("It is the year of birth", "birth_year")


def _schedule(form: Form) -> None:
    def save(first: Any) -> None:
        form.set("first", first)
        if first and not (form.get("every_months") or form.get("every_days")):
            form.set("every_months", 1)

    note = "Training across panels needs dates. Waves that are years or dates give their own."
    look: dict[str, Any] = {"value": None, "min_value": "1940-01-01", "max_value": "2100-01-01", "help": note}
    if form.ask(st.date_input, "Start of the first wave", "first", save=save, **look):
        form.number("Months between waves", "every_months", 0)


def _columns(data: Dataset, reference: str) -> list[Column]:
    return data.load(data.select([reference.replace("{wave}", "*")]))
