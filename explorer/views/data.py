"""Open a file, read its codebook, and say how it makes a panel."""

import streamlit as st

from pybridge.archive import Upload
from pybridge.archive.origin import SUFFIXES
from pybridge.examples import EXAMPLES
from views import codebook, recipe_form
from views.fields import tabs
from views.locations import permitted, takes_paths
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
    path = ""
    if takes_paths():
        with st.form("path", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
            typed = st.text_input("Path of a file, folder, zip, recipe or study")
            path = typed.strip() if st.form_submit_button("Open") else ""
    else:
        st.caption("This explorer is open to a network and has no data folder, so it takes uploads only.")
    upload_key = f"upload {tab().uploads_taken}"
    file = st.file_uploader("Upload a file; it is held in memory", [*SUFFIXES, ".zip", ".toml"], key=upload_key)
    example = st.selectbox("Or a simulated example", EXAMPLES, None, key=f"example {tab().uploads_taken}")
    if not (path or example or file):
        return
    with st.spinner("Opening…"):
        if example and not path:
            opened = open_example(example)
        else:
            opened = open_file(Upload(file.name, file.getvalue()) if file and not path else permitted(path))
        # Noted before anything else is drawn, since a rerun can cut this one short there and would open it twice.
        tab().uploads_taken += 1
        tab().destination = first_page(opened)
