"""Open a file, read its codebook, and say how it makes a panel."""

import streamlit as st

from pybridge.archive import Upload
from pybridge.archive.origin import SUFFIXES
from pybridge.examples import EXAMPLES
from views import codebook, recipe_form
from views.draft import Draft
from views.fields import tabs
from views.locations import permitted, takes_paths
from views.messages import errors_in_place
from views.opening import first_page, open_example, open_file
from views.workspace import open_draft, tab


def page() -> None:
    draft = open_draft()
    # A new key closes the fold once a file is open.
    with st.expander("Open a file", expanded=draft is None, key=f"opener {tab().uploads_taken}"), errors_in_place():
        if opened := _opener():
            tab().uploads_taken += 1
            st.switch_page(tab().pages[first_page(opened) if opened is not draft else "data"])
    if draft is None:
        return
    pages = {"Codebook": codebook.show, "Panel": recipe_form.show}
    draft.display.setdefault("data", "Panel" if draft.has_panel else "Codebook")
    pages[tabs(draft, "data", pages)](draft)


def _opener() -> Draft | None:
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
    with st.spinner("Opening…"):
        if path:
            return open_file(permitted(path))
        if example:
            return open_example(example)
        return open_file(Upload(file.name, file.getvalue())) if file else None
