"""Open a file, read its codebook, and map it to a panel."""

from pathlib import Path

import streamlit as st

import pybridge
from pybridge.archive import Reading, Upload
from pybridge.archive.origin import SUFFIXES
from pybridge.examples import EXAMPLES
from views import codebook, mapping
from views.errors import errors_in_place
from views.files import open_file, permitted
from views.results import tabs
from views.session import session
from views.widgets import Form


def page() -> None:
    st.title("Data")
    state = session()
    empty = state.data is None and not state.panels
    key = f"opener {len(state.opened)} {len(state.panels)}"  # a new one closes it
    with st.expander("Open a file", expanded=empty, key=key), errors_in_place():
        _opener()
    if empty:
        return
    data = state.data
    tab = tabs("data", [*(["Codebook", "Make it a panel"] if data else []), *(["Panels"] if state.panels else [])])
    if data is None or tab == "Panels":
        mapping.show_panel(state.panels[Form("display").one("Panel", "panel", reversed(state.panels), width=340)])
        return
    st.text(f"{data.name}{' (simulated)' if data.simulated else ''}: {data.rows:,} rows, {len(data.names):,} columns")
    if tab == "Codebook":
        codebook.show(data)
    else:
        mapping.show(data)


def _opener() -> None:
    state, hints = session(), Form("reading")
    left, right = st.columns(2, gap="large")
    with left:
        with st.form("path", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
            path = st.text_input("Path of a file, folder, zip, recipe or study")
            by_path = st.form_submit_button("Open") and path.strip()
        example = st.selectbox("Or a simulated example", EXAMPLES, None, key=f"example {state.generation}")
    with right:
        file = st.file_uploader(
            "Or upload a file; it is held in memory", [*SUFFIXES, ".zip", ".toml"], key=f"upload {state.generation}"
        )
        with st.popover("Encoding, decimal mark and sheet"):
            hints.text("Text encoding", "encoding", placeholder="Such as cp1252")
            hints.maybe("Decimal mark", "decimal", {".": "Point", ",": "Comma"}, "As the file suggests")
            hints.text("Sheet", "sheet")
    location: Path | Upload
    if by_path:
        location = permitted(path)
    elif example:
        location = pybridge.example(example)
    elif file:
        location = Upload(file.name, file.getvalue())
    else:
        return
    with st.spinner("Reading…"):
        destination = open_file(location, Reading.parse(hints.choices), example=bool(example) and not by_path)
    state.replace(reading={})  # they were meant for this file, and would garble the next
    st.switch_page(state.pages[destination])
