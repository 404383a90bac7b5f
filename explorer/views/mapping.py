"""The form that turns the open file into a panel, with response by wave as the check."""

from typing import Any

import streamlit as st
import tomli_w

from pybridge.archive import Dataset
from pybridge.archive.column import distinct, plain
from pybridge.errors import InputError
from pybridge.options import parse_toml
from pybridge.panels import Recipe, build_panel
from pybridge.panels.draft import draft_recipe
from pybridge.panels.recipe import expand
from pybridge.reporting.prediction_charts import nonresponse
from views.results import computed, show_chart, show_notes, show_table
from views.session import session
from views.widgets import Form, titled

_STATUSES = ("responded", "partial", "not_responded", "not_invited", "exited", "ineligible")


def form(data: Dataset) -> None:
    state = session()
    location = state.location
    assert location is not None

    def first_guess(_: object) -> dict[str, Any]:
        try:
            return draft_recipe(location, data.reading, None, None, None)
        except InputError:
            return {"name": data.name.rpartition(".")[0] or data.name, "layout": "long"}

    draft = dict(computed("draft", data, first_guess) or {})
    left, right = st.columns([2, 3], gap="large")
    with left:
        if draft.get("layout") in ("long", "files"):
            draft = _fields(data, draft)
        draft |= {"reading": data.reading.given()} if data.reading.given() else {}
        with st.expander(
            "The whole recipe, with demographics and dates",
            expanded="based_on" in draft or draft.get("layout") == "wide",
        ):
            drafted = tomli_w.dumps(draft)
            text = Form("mapping").ask(
                st.text_area, "Edits hold until a field above changes", f"text {hash(drafted)}", drafted, height=360
            )
    with right:
        if "id" not in draft and "based_on" not in draft and text == drafted:
            st.info("Choose the person id and the wave.")
            return
        values = parse_toml(text.encode(), "The recipe") | {"path": data.path or data.name}
        recipe = Recipe.parse(expand(values, None), "The recipe")
        if panel := computed("mapped", (data, recipe), lambda _: build_panel(recipe, location)):
            if st.button("Use this panel", type="primary"):
                state.add(panel)
                st.switch_page(state.pages["prediction"])
            show_chart("nonresponse", nonresponse([panel]))
            show_notes(panel.notes)
            show_table("waves", panel.table)
            st.download_button("Save the recipe", recipe.to_toml(), "recipe.toml", on_click="ignore")


def _fields(data: Dataset, draft: dict[str, Any]) -> dict[str, Any]:
    form = Form("mapping")
    column: dict[str, Any] = {"options": data.names, "format_func": titled(data)}
    status = draft.pop("status", {})
    chosen = {"id": form.one("Person id", "id", default=draft.pop("id", None), optional=True, **column)}
    if draft["layout"] == "long":
        chosen["wave"] = form.one("Wave", "wave", default=draft.pop("wave", None), optional=True, **column)
    if name := form.one(
        "Who responded (none: a missed wave is an absent row)",
        "status",
        default=status.get("column"),
        optional=True,
        **column,
    ):
        found = data.column(name)
        codes = [plain(code) for code in distinct(found.raw)[:100]]
        known = status if name == status.get("column") else {"responded": [1], "not_responded": [0]}
        with st.popover("What its codes mean"):
            groups = {
                group: form.several(
                    group.replace("_", " ").capitalize(),
                    f"{name} {group}",
                    codes,
                    known.get(group, ()),
                    format_func=found.variable.label_of,
                )
                for group in _STATUSES
            }
        chosen["status"] = {"column": name} | {
            group: members for group, members in groups.items() if members or group in _STATUSES[::2]
        }
    chosen["covariates"] = form.several("Further predictors", "covariates", **column)
    chosen["weight"] = form.one("Design weight", "weight", optional=True, **column)
    chosen["exit_after"] = form.ask(
        st.number_input, "People leave after this many misses in a row", "exit_after", min_value=1, value=None
    )
    if first := form.ask(
        st.date_input,
        "Start of the first wave, if waves are not years or dates",
        "first",
        value=None,
        min_value="1950-01-01",
    ):
        chosen["fieldwork"] = {
            "first": first,
            "every_months": form.ask(st.number_input, "Months between waves", "months", 1, min_value=1),
        }
    return draft | {key: value for key, value in chosen.items() if value}
