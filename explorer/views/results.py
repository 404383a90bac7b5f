"""Running an analysis, and showing what it gives."""

import io
import time
import zipfile
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeVar, get_args

import pandas as pd
import streamlit as st

from pybridge.output import Format
from pybridge.reporting.display import cell_format, column_title
from pybridge.reporting.images import IMAGE_FORMATS, images, spec_of
from pybridge.reporting.style import Chart
from pybridge.reporting.tables import csv_file
from pybridge.studies.code import reproduction
from pybridge.studies.result import Result
from views.errors import in_own_terms, literal
from views.jobs import Job, Progress
from views.session import session
from views.widgets import Form

_Made = TypeVar("_Made")
_MOST_ROWS, _ROW_HEIGHT = 500, 30


def computed(topic: str, inputs: Any, work: Callable[[Progress], _Made], button: str | None = None) -> _Made | None:
    """The result for these inputs: the kept one, or a new one. With `button`, slow work waits for a click."""
    state, place = session(), st.empty()
    if topic in state.jobs and state.jobs[topic].inputs != inputs:
        state.forget(topic)
    job = state.jobs.get(topic)
    if job is None or job.cancelled:
        label = button or ("Run again" if job else None)
        if label and topic not in state.requested and not place.button(label, type="primary", key=f"run {topic}"):
            return None
        state.requested.discard(topic)
        job = state.jobs[topic] = Job(inputs, work)
    if not job.ends_within(0.7):
        with place.container():
            bar = st.progress(job.share, "Working…")
            st.button("Cancel", key=f"cancel {topic}", on_click=job.cancel)
        while not job.ends_within(0.25):
            bar.progress(job.share, f"Working… {time.monotonic() - job.started:.0f} s")
    place.empty()
    if job.outcome.exception():
        state.forget(topic)
    made: _Made = job.outcome.result()
    if isinstance(made, Result):
        state.results[topic] = made
    return made


def download(label: str, name: str, content: Callable[[], bytes]) -> None:
    look: dict[str, Any] = {"on_click": "ignore", "type": "tertiary", "icon": ":material/download:"}
    st.download_button(literal(label), content, name, key=f"download {name}", **look)


def show_chart(name: str, chart: Chart) -> None:
    # Streamlit would squeeze a single chart, with its title and legend, into the size meant for the plot alone.
    spec = spec_of(chart)
    if "vconcat" not in spec:
        outer = {key: spec.pop(key) for key in ("$schema", "config", "datasets", "title")}
        spec = outer | {"vconcat": [spec]}
    st.vega_lite_chart(spec | {"autosize": {"type": "pad"}}, width="content")

    def image(suffix: str) -> bytes:
        return images(chart, [suffix])[suffix]

    with st.container(horizontal=True):
        for suffix in IMAGE_FORMATS:
            download(suffix.upper(), f"{name}.{suffix}", partial(image, suffix))


def show_table(
    name: str, table: pd.DataFrame, shown: pd.DataFrame | None = None, rows_in_sight: int = 20, **more: Any
) -> None:
    """`shown` is a part or a summary of the table; the download has all of it."""
    shown = table if shown is None else shown
    if len(shown) > _MOST_ROWS:
        st.caption(f"The first {_MOST_ROWS} of {len(shown):,} rows. The download has all.")
    rows = shown.head(_MOST_ROWS).reset_index(drop=True)
    formats: dict[Any, Any] = {title: cell_format(column) for title, column in rows.items() if column.dtype.kind == "f"}
    st.dataframe(
        rows.style.format(formats) if formats else rows,
        hide_index=True,
        column_config={str(title): column_title(str(title)) for title in rows},
        placeholder="",
        row_height=_ROW_HEIGHT,
        height="content" if len(rows) <= rows_in_sight else (rows_in_sight + 1) * _ROW_HEIGHT,
        **more,
    )
    download(f"{name}.csv", f"{name}.csv", lambda: csv_file(table))


def show_notes(notes: Iterable[str]) -> None:
    with st.container(gap="xsmall"):
        for note in notes:
            st.text(in_own_terms(note))


def show_export(name: str, result: Result) -> None:
    """Every file of a result, and the code that gives it again."""

    def everything() -> bytes:
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
            for file, data in result.files(get_args(Format)).items():
                archive.writestr(file, data)
        return content.getvalue()

    with st.container(horizontal=True):
        download("All tables and charts, in every format", f"{name}.zip", everything)
        download("This analysis as a study file", f"{name} study.toml", lambda: result.study.to_toml().encode())
    if not all(data.path for data in result.inputs) and not result.study.at_wave:
        st.caption("The data was uploaded, so the study names the file alone. Keep the two in one folder.")
    for language, code in reproduction(result.study, f"{name} study.toml").items():
        st.caption(language)
        st.code(code, {"Command": "shell"}.get(language, language.lower()), wrap_lines=True)


def tabs(topic: str, names: Iterable[str]) -> str:
    """Tabs of which only the open one is worked out."""
    look = {"widget": st.segmented_control, "required": True, "label_visibility": "collapsed"}
    return str(Form("tabs").one("Show", topic, names, **look))
