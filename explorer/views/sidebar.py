"""The sidebar: what is open, the report, and the session as a study file and back."""

from typing import Any

import streamlit as st

from pybridge.archive import Upload
from pybridge.reporting.report import html_report
from pybridge.studies.study import ANALYSES, Study
from views.files import open_file
from views.results import show_notes
from views.session import session


def show() -> None:
    state = session()
    results = {topic: state.results[topic] for topic in (*ANALYSES, "check") if topic in state.results}
    _list("Open file", [state.data.name] if state.data else [])
    _list("Panels", list(state.panels))
    _list("Results", [result.title for result in results.values()])
    if results:
        look: dict[str, Any] = {"on_click": "ignore", "width": "stretch"}
        st.download_button(
            "Report (HTML)", lambda: html_report([each.section() for each in results.values()]), "report.html", **look
        )
        studies = [result.study for topic, result in results.items() if topic != "check"]
        if studies[0].at_wave and studies[0].panel != studies[-1].panel:
            st.caption("A study has one panel and the effects use another. Save them under their Export and code.")
            studies = studies[1:]
        st.download_button("Save the study", lambda: _merged(studies), "study.toml", **look)
    with st.expander("Load a study"):
        file = st.file_uploader("Study file", ["toml"], key=f"study {state.generation}", max_upload_size=10)
    if file:
        st.switch_page(state.pages[open_file(Upload(file.name, file.getvalue()))])


def _list(heading: str, names: list[str]) -> None:
    if names:
        with st.container(gap=None):
            st.caption(heading)
            show_notes(names)


def _merged(studies: list[Study]) -> bytes:
    return Study.parse({key: value for study in studies for key, value in study.given().items()}).to_toml().encode()
