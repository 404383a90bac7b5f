"""Running an analysis, and showing what it gives."""

import io
import threading
import zipfile
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from functools import partial
from typing import Any, TypeVar, get_args

import altair as alt
import pandas as pd
import streamlit as st

from pybridge.reporting.images import IMAGE_FORMATS, images, spec_of
from pybridge.reporting.style import Chart
from pybridge.reporting.tables import csv_file
from pybridge.studies.code import reproduction
from pybridge.studies.result import Format, Result
from views.session import session
from views.widgets import Form

_Made = TypeVar("_Made")
Progress = Callable[[int, int], None]


def computed(topic: str, inputs: Any, work: Callable[[Progress], _Made], button: str | None = None) -> _Made | None:
    """The result for these inputs: the kept one, or a new one. With `button`, slow work waits for a click."""
    state = session()
    if topic in state.results and state.results[topic][0] == inputs:
        return state.results[topic][1]  # type: ignore[no-any-return]
    state.results.pop(topic, None)
    place = st.empty()
    if st.session_state.get(f"cancel {topic}"):
        st.session_state[f"cancelled {topic}"] = inputs
    waits = button or ("Run" if st.session_state.get(f"cancelled {topic}") == inputs else None)
    if (
        waits
        and not state.topic("at once").pop(topic, False)
        and not place.button(waits, type="primary", key=f"run {topic}")
    ):
        return None
    state.results[topic] = (inputs, _with_progress(topic, work, place))
    return state.results[topic][1]  # type: ignore[no-any-return]


def _with_progress(topic: str, work: Callable[[Progress], _Made], place: Any) -> _Made:
    """Any click makes Streamlit raise from the next widget call here, which tells the work to stop."""
    stopped, share = threading.Event(), [0.0]

    def progress(done: int, total: int) -> None:
        if stopped.is_set():
            raise CancelledError
        share[0] = done / total

    pool = ThreadPoolExecutor(1)
    running = pool.submit(work, progress)
    try:
        if not wait([running], 0.7).done:
            with place.container():
                bar = st.progress(0, "Working…")
                st.button("Cancel", key=f"cancel {topic}")
            while not wait([running], 0.25).done:
                bar.progress(share[0], "Working…")
    finally:
        stopped.set()
        pool.shutdown(wait=False)
    place.empty()
    return running.result()


def _download(label: str, name: str, content: Callable[[], bytes]) -> None:
    st.download_button(
        label, content, name, key=f"download {name}", on_click="ignore", type="tertiary", icon=":material/download:"
    )


def show_chart(name: str, chart: Chart) -> None:
    # Streamlit would squeeze a single chart, with its title and legend, into the size meant for the plot alone.
    whole = chart if isinstance(chart, alt.VConcatChart) else alt.vconcat(chart)
    st.vega_lite_chart(spec_of(whole) | {"autosize": {"type": "pad"}}, width="content")

    def image(suffix: str) -> bytes:
        return images(chart, [suffix])[suffix]

    with st.container(horizontal=True):
        for suffix in IMAGE_FORMATS:
            _download(suffix.upper(), f"{name}.{suffix}", partial(image, suffix))


def show_table(name: str, table: pd.DataFrame, shown: pd.DataFrame | None = None) -> None:
    """`shown` is a part of the table; the download has all of it."""
    shown = table if shown is None else shown
    digits = {
        str(title): st.column_config.NumberColumn(format="%.4g")
        for title, column in shown.items()
        if column.dtype.kind == "f"
    }
    st.dataframe(shown, hide_index=True, column_config=digits, placeholder="")
    _download(f"{name}.csv".replace("_", r"\_"), f"{name}.csv", lambda: csv_file(table))


def show_notes(notes: Iterable[str]) -> None:
    for note in notes:
        st.text(note)


def show_export(name: str, result: Result) -> None:
    """Every file of a result, and the code that gives it again."""

    def everything() -> bytes:
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
            for file, data in result.files(get_args(Format)).items():
                archive.writestr(file, data)
        return content.getvalue()

    with st.container(horizontal=True):
        _download("All tables and charts, in every format", f"{name}.zip", everything)
        _download("This analysis as a study file", f"{name} study.toml", lambda: result.study.to_toml().encode())
    if not all(data.path for data in result.inputs) and not result.study.at_wave:
        st.caption("The data was uploaded, so the study names the file alone. Keep the two in one folder.")
    for language, code in reproduction(result.study, f"{name} study.toml").items():
        st.caption(language)
        st.code(code, {"Command": "shell"}.get(language, language.lower()))


def tabs(topic: str, names: list[str]) -> str:
    """Tabs of which only the open one is worked out."""
    return str(Form("tabs").one("Show", topic, names, widget=st.segmented_control, label_visibility="collapsed"))
