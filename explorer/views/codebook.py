"""Searching the columns, reading one's frequencies, and correcting how it is read."""

from functools import partial
from typing import get_args

import pandas as pd
import streamlit as st

from pybridge.archive import Column, Dataset, Reading
from pybridge.columns import plain
from pybridge.columns import show as show_code
from pybridge.declarations import options_of
from pybridge.declarations.reading import Kind
from pybridge.disclosure import SMALLEST_GROUP
from pybridge.reporting.data_charts import distribution
from pybridge.reporting.tables import csv_file, xlsx_file
from pybridge.wording import amount, counted
from views import derive
from views.catalogue import Catalogue, code_titles
from views.declared import show_field
from views.downloads import download
from views.draft import Draft
from views.fields import Form, view
from views.messages import errors_in_place, literal
from views.results import show_chart, show_table

_LISTED_COLUMNS = 100
_HOW_TO_READ = [name for name in Reading.model_fields if name not in ("kinds", "missing")]


def show(draft: Draft) -> None:
    reading = Form(draft, draft.reading, Reading)
    finder = st.sidebar.container()
    with st.sidebar:
        if fold := reading.section("How the file is read", _HOW_TO_READ):
            with fold:
                for name in _HOW_TO_READ:
                    show_field(reading, options_of(Reading)[name], Catalogue([]))
    files = {data.name: data for data in derive.files(draft)}
    with finder:
        data = files[view(draft, "File", "file", list(files)) if len(files) > 1 else next(iter(files))]
        chosen = _find_column(draft, data)
    st.text(f"{data.name}{' (simulated)' if data.simulated else ''}: {data.rows:,} rows, {len(data.names):,} columns")
    if chosen:
        _column(reading, data, chosen)


def _find_column(draft: Draft, data: Dataset) -> str | None:
    """Draw the search, and give the column that was clicked, or else the best match."""
    search_key = f"search {draft.key}"
    st.session_state.setdefault(search_key, draft.display.get("search", ""))
    words = st.text_input("Search names and labels", key=search_key, type="search", live=True) or ""
    if words != draft.display.get("search", ""):
        draft.display |= {"search": words, "column": None}
    found = data.search(words)
    is_exact = found["name"].str.casefold() == words.strip().casefold()
    others = len(found) - is_exact.sum()
    if is_exact.any() and not (others and st.checkbox(f"Also list {counted(others, 'other match', 'other matches')}")):
        found = found[is_exact]
    listed = found.head(_LISTED_COLUMNS)
    rest = f", of which the first {_LISTED_COLUMNS} are listed" if len(found) > len(listed) else ""
    st.caption(f"Columns found: {len(found):,}{rest}.")
    titles = {
        name: f"**{literal(name)}** {literal(label)}"
        for name, label in zip(listed["name"], listed["label"], strict=True)
    }
    with st.container(height=420, border=False, key="columns"):
        name = view(draft, "Column", "column", titles, st.radio, label_visibility="collapsed") if titles else None
    with st.container(horizontal=True):
        download("Codebook in Excel", "codebook.xlsx", lambda: xlsx_file({"codebook": _described(data, found)}))
        download("codebook.csv", "codebook.csv", lambda: csv_file(_described(data, found)))
    return name


def _described(data: Dataset, found: pd.DataFrame) -> pd.DataFrame:
    """Add each column's kind and missing codes to the codebook's rows."""
    return found.merge(data.describe(found["name"]).drop(columns="label"), on="name") if len(found) else found


def _column(reading: Form, data: Dataset, name: str) -> None:
    variable = data.variable(name)
    st.subheader(literal(f"{name} · {variable.label}" if variable.label else name), anchor=False)
    left, right = st.columns([1, 2])
    with left:
        # Drawn before the column is read, so that a kind that does not fit can be taken back.
        kinds = reading.within("kinds")
        guess = "" if kinds.get(name) else f": {data.column(name).kind}"
        reason = None if kinds.get(name) else f"Because {data.column(name).kind_reason}."
        kinds.one(f"Kind of {name}", name, get_args(Kind), none=f"As found{guess}", help=reason)
    column = data.column(name)
    column.check()
    if column.kind not in ("numeric", "categorical"):
        st.caption("The values of a column of this kind are not shown.")
        return
    with right, errors_in_place():
        _missing_codes(reading.within("missing"), column)
        reading.draft.check_readable(str(reading.address[0]))
    if column.kind == "numeric" and column.is_number and column.valid >= SMALLEST_GROUP:
        st.text(_summary(column))
    show_table("frequencies", data.frequencies(name))
    if len(column.levels):
        show_chart("distribution", distribution(column, data.simulated))


def _summary(column: Column) -> str:
    """Summarise a number as Stata's summarize does."""
    values = pd.Series(column.values[column.present])
    low, high = (show_code(round(float(end), 4)) for end in (values.min(), values.max()))
    spread = f"Mean {amount(values.mean(), 5)}, standard deviation {amount(values.std(), 5)}"
    return f"{spread}, from {low} to {high}, in {counted(len(values), 'row')}."


def _missing_codes(missing: Form, column: Column) -> None:
    name = column.name
    corrected = missing.get(name)
    missing.codes(
        f"Missing codes of {name}",
        name,
        [column],
        code_titles([column], with_missing=True),
        shown=[plain(code) for code in column.missing] if corrected is None else corrected,
        save=partial(missing.draft.edit, (*missing.address, name)),  # an empty list is a correction too
    )
    if corrected is not None:
        missing.button("Back to the codes that were found", name, partial(missing.set, name, None))
        labelled = column.variable.value_labels
        known = [*column.missing, *labelled]
        if unheld := [str(code) for code in corrected if not column.variable.matching([code], known)]:
            st.caption(literal(f"No row holds {', '.join(unheld)}."))
