"""Downloads that hold what the page shows.

Streamlit's own button hands over what was on the page before the click, although the click may also confirm a value
that was typed. So a click here first draws the page anew, and the file is made from that very page.
"""

import re
import secrets
from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from pybridge.archive.origin import SUFFIXES
from views.messages import errors_in_place, literal
from views.workspace import open_draft, run_script, tab


def download(
    label: str, name: str, content: Callable[[], bytes], key: str = "", as_named: bool = False, **look: Any
) -> None:
    """Draw a download button. The file is named after the study, unless it is to be saved `as_named`."""
    key = f"download {key or name}"

    look = {"type": "tertiary", "icon": ":material/download:"} | look
    st.button(literal(label), key=key, on_click=partial(setattr, tab(), "wanted_file", key), **look)
    if tab().wanted_file == key:
        with errors_in_place():
            with st.spinner("Making the file…"):
                file = content()
            _start_download(name if as_named else file_name(name), file)
        tab().wanted_file = ""


def file_name(name: str) -> str:
    """Name a file after the study, as in "gss-study.toml".

    A table's name starts with "pybridge-", so that it is never taken for a panel's wave.
    """
    draft = open_draft()
    study = re.sub(r"\.[a-z]{2,7}(?=$| \()", "", draft.name) if draft else ""
    parts = ["pybridge" * name.endswith(SUFFIXES), *re.findall(r"\w+", study)[:8], name]
    return "-".join(filter(None, parts))


def _start_download(name: str, content: bytes) -> None:
    key = f"download-file-{secrets.token_hex(4)}"
    with st.container(key=key):  # hidden by the style sheet
        st.download_button("Save", content, name, key=f"{key} file", on_click="ignore")
        run_script(
            f"""if (!window['{key}']) window['{key}'] = setInterval(() => {{
                const button = document.querySelector('.st-key-{key} button');
                if (button) {{ clearInterval(window['{key}']); button.click(); }}
            }}, 30)"""
        )


def report_unanswered_click() -> None:
    """Say so if the download button that was clicked is no longer on the page."""
    if tab().wanted_file:
        tab().wanted_file = ""
        tab().notices.append("Nothing was downloaded, since there is no result for the changed options yet.")
