"""Open a file, read its codebook, and map it to a panel."""

from typing import get_args

import streamlit as st

import pybridge
from pybridge.archive import Dataset, Reading, Upload, as_dataset
from pybridge.archive.origin import SUFFIXES
from pybridge.archive.reading import Kind
from pybridge.examples import EXAMPLES
from pybridge.panels import Recipe, build_panel
from pybridge.panels.loading import is_recipe_file
from pybridge.panels.recipe import read_recipe
from pybridge.reporting.data_charts import distribution
from views import mapping
from views.results import computed, show_chart, show_table, tabs
from views.session import permitted, session
from views.widgets import Form, errors_in_place, literal, titled

_SHOWN_COLUMNS = 500


def page() -> None:
    st.title("Data")
    state = session()
    with st.expander("Open a file", expanded=state.data is None), errors_in_place():
        _opener()
    if state.panels:
        st.text(f"Panels ready: {', '.join(state.panels)}")
    if data := state.data:
        st.text(f"{data.name}{' (simulated)' * data.simulated}: {data.rows:,} rows, {len(data.names):,} columns")
        if tabs("data", ["Codebook", "Make it a panel"]) == "Codebook":
            _codebook(data)
        else:
            mapping.form(data)


def _opener() -> None:
    state, form = session(), Form("opening")
    left, right = st.columns(2)
    with left:
        path = form.ask(st.text_input, "Path of a file, folder, zip or recipe", "path", "")
        by_path = st.button("Open", disabled=not path)
        example = st.selectbox("Or a simulated example", EXAMPLES, None, key=f"example {state.generation}")
    with right:
        file = st.file_uploader(
            "Or upload a file; it is held in memory", [*SUFFIXES, ".zip"], key=f"upload {state.generation}"
        )
        with st.popover("If a file needs help"):
            hints = {
                "encoding": form.ask(st.text_input, "Text encoding, such as cp1252", "encoding", ""),
                "decimal": form.one("Decimal mark", "decimal", [".", ","], optional=True),
                "sheet": form.ask(st.text_input, "Sheet", "sheet", ""),
            }
    if not (by_path or example or file):
        return
    location = (
        pybridge.example(example)
        if example
        else permitted(path)
        if by_path or not file
        else Upload(file.name, file.getvalue())
    )
    with st.spinner("Reading…"):
        if isinstance(location, Upload) or not is_recipe_file(location):
            state.open(
                location, as_dataset(location, Reading.parse({name: hint for name, hint in hints.items() if hint}))
            )
        else:
            recipe = Recipe.parse(read_recipe(location), location.name)
            state.add(build_panel(recipe, None if example or not recipe.path else permitted(recipe.path)))
    st.rerun()


def _codebook(data: Dataset) -> None:
    form = Form("codebook")
    left, right = st.columns([3, 2], gap="large")
    with left:
        found = data.search(form.ask(st.text_input, "Search names, labels and value labels", "search", ""))
        st.caption(
            f"Columns found: {len(found):,}"
            + f", of which the first {_SHOWN_COLUMNS} are shown" * (len(found) > _SHOWN_COLUMNS)
        )
        show_table("codebook", found, found.head(_SHOWN_COLUMNS))
    with right, errors_in_place():
        if name := form.one(
            "Look at a column",
            "column",
            found["name"].head(_SHOWN_COLUMNS).tolist(),
            optional=True,
            format_func=titled(data),
        ):
            _column(data, name)


def _column(data: Dataset, name: str) -> None:
    column, state = data.column(name), session()
    kinds = get_args(Kind)
    kind = st.selectbox("Kind", kinds, kinds.index(column.kind), key=f"kind {name} {state.generation}")
    if kind != column.kind:
        state.data = as_dataset(data, Reading(kinds={name: kind}))
        state.replace(effects=state.topic("effects"), check={})
        st.rerun()
    if column.kind in ("numeric", "categorical") and len(column.levels):
        show_chart("distribution", distribution(column, data.simulated))
    else:
        st.caption(literal(f"The values of a column of kind '{column.kind}' are not shown."))
    reasons = computed("reasons", (data, name), lambda _: data.missing_reasons(name).value_counts())
    if reasons is not None and len(reasons):
        show_table("missing", reasons.rename_axis("Missing, because").reset_index(name="rows"))
