"""Searching the columns, looking at one, and correcting how it is read."""

from typing import Any, get_args

import streamlit as st

from pybridge.archive import Dataset, Reading, as_dataset
from pybridge.archive.column import distinct, plain
from pybridge.declarations.reading import Kind
from pybridge.reporting.data_charts import distribution
from pybridge.reporting.tables import csv_file
from views.errors import errors_in_place
from views.results import computed, download, show_chart, show_table
from views.session import session
from views.widgets import Form, code_titles, column_titles

_SHOWN_COLUMNS = 500


def show(data: Dataset) -> None:
    form = Form("codebook")
    left, right = st.columns([3, 2], gap="large")
    with left:
        words = form.text("Search names, labels and value labels", "search")
        found = data.search(words)
        names = found["name"].head(_SHOWN_COLUMNS).tolist()
        rest = f", of which the first {_SHOWN_COLUMNS} are shown" if len(found) > _SHOWN_COLUMNS else ""
        st.caption(f"Columns found: {len(found):,}{rest}. Click one to look at it.")
        key = f"codebook {words} {session().generation}"

        def clicked() -> None:
            for row, _ in st.session_state[key].selection.cells:
                form.set("column", names[row])

        show_table(
            "codebook", found, found.head(_SHOWN_COLUMNS), key=key, on_select=clicked, selection_mode="single-cell"
        )
        download(
            "Kinds and missing codes of these columns", "columns.csv", lambda: csv_file(data.describe(found["name"]))
        )
    with right, errors_in_place():
        titles = column_titles(data)
        if name := form.maybe("Look at a column", "column", {name: titles[name] for name in names}, "Choose one"):
            _column(data, name)


def _column(data: Dataset, name: str) -> None:
    column, form = data.column(name), Form("column").within(name)

    def reread(**correction: Any) -> None:
        corrected = as_dataset(data, Reading.parse(correction))
        corrected.column(name)  # a correction that does not fit is refused before it is kept
        session().data = corrected
        if "panel" not in session().topic("section"):
            session().forget("effects")

    form.one("Kind", "kind", get_args(Kind), shown=column.kind, save=lambda kind: reread(kinds={name: kind}))
    if column.kind in ("numeric", "categorical"):
        form.several(
            "Codes that count as missing",
            "missing",
            code_titles(column, distinct(column.raw)) or code_titles(column, column.variable.value_labels),
            shown=[plain(code) for code in column.missing],
            save=lambda codes: reread(missing={name: codes}),
            accept_new_options=True,
            help="Choose codes, or type a number or a range such as 997..999.",
        )
        if len(column.levels):
            show_chart("distribution", distribution(column, data.simulated))
    else:
        st.caption("The values of a column of this kind are not shown.")
    reasons = computed("reasons", (data, name), lambda _: data.missing_reasons(name).value_counts())
    if reasons is not None and len(reasons):
        show_table("missing", reasons.rename_axis("Missing, because").reset_index(name="rows"))
