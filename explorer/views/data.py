"""Open a file, read its codebook, and say how it makes a panel."""

import streamlit as st

from pybridge.archive.origin import SUFFIXES
from pybridge.examples import EXAMPLES
from views import codebook, recipe_form
from views.fields import tabs
from views.locations import UPLOADS_ONLY, as_upload, ask_for_path, serves_files
from views.messages import errors_in_place
from views.opening import first_page, open_example, open_file
from views.workspace import open_draft, tab


def page() -> None:
    draft = open_draft()
    # A new key closes the fold once a file is open.
    with st.expander("Open a file", expanded=draft is None, key=f"opener {tab().uploads_taken}"), errors_in_place():
        _opener()
    if destination := tab().destination:
        tab().destination = ""
        st.switch_page(tab().pages[destination])
    if draft is None:
        return
    pages = {"Codebook": codebook.show, "Panel": recipe_form.show}
    draft.display.setdefault("data", "Panel" if draft.has_panel else "Codebook")
    pages[tabs(draft, "data", pages)](draft)


def _opener() -> None:
    path = None
    with st.container(), errors_in_place():
        path = ask_for_path("Path of a file, folder, zip, recipe or study", "Open", "path")
    if not serves_files():
        st.caption(UPLOADS_ONLY)
    upload_key = f"upload {tab().uploads_taken}"
    file = st.file_uploader("Upload a file; it is held in memory", [*SUFFIXES, ".zip", ".toml"], key=upload_key)
    example = st.selectbox("Or a simulated example", EXAMPLES, None, key=f"example {tab().uploads_taken}")
    if not (path or example or file):
        return
    with st.spinner("Opening…"):
        location = path or (as_upload(file) if file else None)
        opened = open_file(location) if location else open_example(str(example))
        # Noted before anything else is drawn, since a rerun can cut this one short there and would open it twice.
        tab().uploads_taken += 1
        tab().destination = first_page(opened)
