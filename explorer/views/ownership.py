"""Only the owner opens the owner's files. Examples and uploads need no proof."""

import secrets

import streamlit as st

from views.server import ACCESS_CODE, CODE_HEADER, is_shared
from views.workspace import cookie, set_cookie, tab


def recognise_owner() -> None:
    """Look for the code: from the server, in the address that the command opened, or from before a reload."""
    if "code" in st.query_params:
        _accept(st.query_params["code"])
        del st.query_params["code"]
    tab().is_owner |= _is_code(st.context.headers.get(CODE_HEADER, "")) or _is_code(cookie("code"))
    set_cookie("code", ACCESS_CODE if tab().gave_code else None)


def ask_for_code(key: str) -> None:
    """Ask for the code, in the place where a path would be typed."""
    with st.form(f"code {key}", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        typed = st.text_input("Code for opening files by their path", type="password", autocomplete="off")
        is_sent = st.form_submit_button("Unlock")
    if is_sent and _accept(typed.strip().lower()):
        st.rerun()
    if is_sent:
        st.error("That is not the code. It is new each time the explorer starts.")
    source = "Whoever started the explorer has it." if is_shared() else "It is in the terminal that runs the explorer."
    st.caption(f"{source} Uploads and examples need no code.")


def _accept(text: str) -> bool:
    if _is_code(text):
        tab().is_owner = tab().gave_code = True
    return tab().is_owner


def _is_code(text: str) -> bool:
    return secrets.compare_digest(text.encode(), ACCESS_CODE.encode())
