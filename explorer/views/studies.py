"""The sidebar: a session's choices to a study file and back, and the report."""

from pathlib import Path
from typing import Any

import streamlit as st

from pybridge.archive import Upload, as_dataset
from pybridge.errors import InputError
from pybridge.options import parse_toml
from pybridge.panels import Panel, Recipe, build_panel
from pybridge.reporting.report import html_report
from pybridge.studies.study import ANALYSES, Study, study_from
from views.session import allowed_folder, permitted, session


def sidebar() -> None:
    state = session()
    results = state.current_results
    if state.data:
        st.caption("Open file")
        st.text(state.data.name)
    if results:
        st.download_button(
            "Report (HTML)",
            lambda: html_report([result.section() for result in results]),
            "report.html",
            on_click="ignore",
            width="stretch",
        )
        st.download_button(
            "Save the study",
            lambda: _merged([result.study for result in results]),
            "study.toml",
            on_click="ignore",
            width="stretch",
        )
    with st.expander("Load a study"):
        file = st.file_uploader("Study file", ["toml"], key=f"study {state.generation}", max_upload_size=10)
    if file:
        study = study_from(parse_toml(file.getvalue(), file.name), allowed_folder() or Path.cwd(), file.name, permitted)
        adopt(study, confined=True)
        st.switch_page(state.pages["effects" if study.effects else "prediction" if study.backtest else "fieldwork"])


def _merged(studies: list[Study]) -> bytes:
    """The analyses run so far, as one study. A study has one panel, so those of another are left to their own files."""
    values: dict[str, Any] = {}
    for study in studies:
        if not (study.panel and values.get("panel", study.panel.given()) != study.panel.given()):
            values |= study.given()
    return Study.parse(values).to_toml().encode()


def adopt(study: Study, confined: bool = False) -> None:
    """Open a study's data and take over its choices. An upload stands in for a file of the same name."""
    state = session()

    def located(path: str) -> Path | Upload:
        if isinstance(state.location, Upload) and Path(path).name in ("", state.location.name):
            return state.location
        if not path:
            raise InputError(
                "The study does not say where its data is. Upload the data first, then load the study again."
            )
        return permitted(path) if confined else Path(path)

    def panel(recipe: Recipe) -> Panel:
        return build_panel(recipe, located(recipe.path))

    for options in (study.backtest, study.score):
        if confined and options and options.model not in (None, "none"):
            permitted(str(options.model))
    target, sources = study.panel and panel(study.panel), [panel(source) for source in study.sources]
    if study.effects and not study.at_wave:
        location = located(study.data)
        state.open(location, as_dataset(location, study.reading))
    for each in (*sources, *([target] if target else [])):
        state.add(each)
    state.replace(
        **{name: options.given() for name in ANALYSES if (options := getattr(study, name))}, compare=dict(study.compare)
    )
    if target:
        state.replace(panel={"target": target.name, "sources": [source.name for source in sources]})
    state.replace(section={"panel": target.name, "wave": study.at_wave} if target and study.at_wave else {})
