"""Showing a result: its findings and main chart first, then its tables, other charts, files and code."""

import io
import re
import zipfile
from collections.abc import Callable, Sequence
from functools import partial
from html import escape
from itertools import accumulate
from typing import get_args

import numpy as np
import pandas as pd
import streamlit as st

from pybridge.declarations.backtest import LEARNER_TITLES, RULE_TITLES
from pybridge.output import Format
from pybridge.reporting.display import column_title, header_and_rows
from pybridge.reporting.images import IMAGE_FORMATS, images, spec_of
from pybridge.reporting.style import Chart
from pybridge.reporting.tables import csv_file, word_file, xlsx_file
from pybridge.studies.code import reproduction
from pybridge.studies.result import PanelResult, Result
from views.downloads import download, file_name
from views.draft import Draft
from views.fields import pills, tabs
from views.messages import errors_in_place, literal, show_notes
from views.work import computed

#: A longer table scrolls in a box of its own.
_ROWS_IN_SIGHT = 40
_MOST_ROWS = 300
_MOST_COLUMNS = 30
#: Findings stand above the chart while they come to no more characters than this. The others follow it.
_LEADING_TEXT = 380

#: What draws each tab, by its title. None does without that tab.
Tabs = dict[str, Callable[[], None] | None]


def show_result(draft: Draft, name: str, result: Result, more: Tabs | None = None) -> None:
    """Show a result in tabs. `more` adds to those that every result has, or replaces them."""
    pages: Tabs = {"Result": partial(show_overview, result), **(more or {})}
    if len(result.charts()) > 1:
        pages.setdefault("More charts", partial(_other_charts, draft, name, result))
    pages.setdefault("Tables", partial(_all_tables, draft, name, result))
    pages.setdefault("Decisions", partial(_decisions, result))
    pages.setdefault("Export and code", partial(show_export, draft, name, result))
    drawn = {title: draw for title, draw in pages.items() if draw}
    drawn[tabs(draft, f"tab {name}", drawn)]()


def show_with_files_first(draft: Draft, name: str, result: Result) -> None:
    """Show a result whose purpose is its files, with their downloads on top."""

    def overview() -> None:
        files = st.container()
        show_overview(result)
        with files:  # they take a while to write, and the rest need not wait
            show_whole_downloads(draft, name, result)

    show_result(draft, name, result, {"Result": overview})


def show_overview(result: Result, chart: Callable[[], None] | None = None, omit: Sequence[str] = ()) -> None:
    """Show the findings, the main chart and the summary.

    `chart` draws in place of the main chart, and `omit` names columns for which the summary has no room.
    """
    tables = result.tables()
    of_people = [name for name, table in tables.items() if has_people(table)]
    on_top = [name for name in of_people if name in (next(iter(tables)), "bias_weights")]
    for name in on_top:
        show_files_of_people(result, name, tables[name])
    findings = result.findings
    leading = max(1, sum(length <= _LEADING_TEXT for length in accumulate(map(len, findings))))
    show_findings(findings[:leading])
    with errors_in_place():
        if chart:
            chart()
        elif charts := result.charts():
            name, draw = next(iter(charts.items()))
            show_chart(name, draw())
    show_notes(findings[leading:])
    for name in of_people:
        if name not in on_top:
            show_files_of_people(result, name, tables[name])
    name, table = next(iter(tables.items()))
    if has_people(table):
        show_table("summary", result.summary())
    else:
        show_table(
            name,
            table,
            in_plain_words(result.summary().drop(columns=list(omit), errors="ignore")),
            word=partial(own_word_file, result, name),
        )
    if notes := [note for note in result.other_notes if note not in findings]:
        st.subheader("Notes", anchor=False)
        show_notes(notes)


def in_plain_words(table: pd.DataFrame) -> pd.DataFrame:
    return table.replace({"learner": LEARNER_TITLES, "rule": RULE_TITLES})


def _decisions(result: Result) -> None:
    st.caption("What pybridge decided for you, and why. Where you know better, change the field in the last column.")
    table = result.decisions.rename(columns={"reason": "because", "option": "field"})
    show_table("decisions", result.decisions, table)


def show_findings(findings: list[str]) -> None:
    if findings:
        with st.container(key="findings"):
            show_notes(findings)


def has_people(table: pd.DataFrame) -> bool:
    return "id" in table or "household" in table


def own_word_file(result: Result, name: str) -> bytes | None:
    return result.more_files({"docx"}).get(f"{name}.docx")


def show_files_of_people(result: Result, name: str, table: pd.DataFrame) -> None:
    """Offer a table with a row for each person as downloads, to merge with the data. It is not shown."""
    with st.container(horizontal=True, vertical_alignment="center"):
        st.text(f"{column_title(name)}, {len(table):,} rows:", width="content")
        download(f"{name}.csv", f"{name}.csv", partial(csv_file, table))
        download("Excel", f"{name}.xlsx", partial(xlsx_file, {name: table}))
        for program, suffix in {"Stata": "dta", "SPSS": "sav"}.items():
            download(program, f"{name}.{suffix}", partial(_labelled_file, result, name, table, suffix))


def _labelled_file(result: Result, name: str, table: pd.DataFrame, suffix: str) -> bytes:
    """Write a table for Stata or SPSS, as the result's own file if it has one, since that has column labels."""
    assert isinstance(result, PanelResult)
    file = f"{name}.{suffix}"
    return result.more_files({suffix}).get(file) or result.labelled_files(name, table, {}, {suffix})[file]


def _other_charts(draft: Draft, topic: str, result: Result) -> None:
    charts = result.charts()
    names = {name: column_title(name) for name in list(charts)[1:]}
    name = pills(draft, f"chart {topic}", names)
    show_chart(name, charts[name]())


def _all_tables(draft: Draft, topic: str, result: Result) -> None:
    tables = result.tables()
    names = {name: column_title(name) for name in tables}
    name = pills(draft, f"table {topic}", names)
    if has_people(tables[name]):
        st.caption(
            literal(f"This table is of people, so it is not shown. It holds {', '.join(tables[name].columns[:12])}.")
        )
        show_files_of_people(result, name, tables[name])
    else:
        show_table(name, tables[name])


def show_chart(name: str, chart: Chart) -> None:
    # Streamlit would squeeze a single chart, with its title and legend, into the size meant for the plot alone.
    spec = spec_of(chart)
    if "vconcat" not in spec:
        outer = {key: spec.pop(key) for key in ("$schema", "config", "datasets", "title") if key in spec}
        spec = outer | {"vconcat": [spec]}
    st.vega_lite_chart(spec | {"autosize": {"type": "pad"}}, width="content")

    def image(suffix: str) -> bytes:
        return images(chart, [suffix])[suffix]

    with st.container(horizontal=True):
        for suffix in IMAGE_FORMATS:
            download(suffix.upper(), f"{name}.{suffix}", partial(image, suffix))


def show_table(
    name: str,
    table: pd.DataFrame,
    shown: pd.DataFrame | None = None,
    word: Callable[[], bytes | None] = lambda: None,
) -> None:
    """Show a table, or the part or summary of it in `shown`. Word holds that, CSV the whole, and Excel both."""
    summary = table if shown is None else shown
    if summary.empty:
        st.caption("This table has no rows.")
        return
    # Findings are about the latest wave, so a long table by wave starts with that.
    is_turned = len(summary) > _ROWS_IN_SIGHT and "wave" in summary
    ordered = summary.iloc[np.argsort(-pd.factorize(summary["wave"])[0], kind="stable")] if is_turned else summary
    header, rows = header_and_rows(ordered.iloc[:_MOST_ROWS, :_MOST_COLUMNS])
    cut = ""
    if (len(rows), len(header)) != summary.shape:
        cut = f"The first {len(rows):,} of {len(summary):,} rows and {len(header)} of {summary.shape[1]:,} columns."
    if is_turned or cut:
        st.caption("The latest wave comes first. " * is_turned + (cut and f"{cut} Excel and the CSV file have all."))
    st.html(_as_html(header, rows, summary))
    sheets = {name[:31]: summary} | ({} if shown is None else {"in full": table})
    with st.container(horizontal=True):
        download("Word", f"{name}.docx", lambda: word() or word_file(header, rows, cut))
        download("Excel", f"{name}.xlsx", partial(xlsx_file, sheets))
        download(f"{name}.csv", f"{name}.csv", partial(csv_file, table))


def _as_html(header: Sequence[str], rows: Sequence[Sequence[str]], table: pd.DataFrame) -> str:
    """Write a plain table, in which long labels wrap and so leave room for the numbers."""
    kinds = ["number" if dtype.kind in "fiu" else "words" for dtype in table.dtypes]

    def line(tag: str, texts: Sequence[str]) -> str:
        tagged = (f"<{tag} class={kind}>{escape(text)}</{tag}>" for kind, text in zip(kinds, texts, strict=False))
        return f"<tr>{''.join(tagged)}</tr>"

    head = line("th", header)
    body = "".join(line("td", texts) for texts in rows)
    box = "pybridge-table long" if len(rows) > _ROWS_IN_SIGHT else "pybridge-table"
    return f"<div class='{box}' tabindex=0><table><thead>{head}</thead><tbody>{body}</tbody></table></div>"


def show_whole_downloads(draft: Draft, name: str, result: Result) -> None:
    """Offer all files as one zip, and singly those that are no table or chart, such as the lines for Stata."""

    def everything() -> bytes:
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
            for file, data in result.files(get_args(Format)).items():
                archive.writestr(file, data)
        return content.getvalue()

    others = computed(draft, f"files of {name}", result, lambda _: result.more_files(set()), "Writing the files")
    with st.container(horizontal=True):
        download("All tables and charts, in every format", f"{name}.zip", everything)
        for file, content in others.items():
            download(file, file, partial(_with_download_names, result, file, content), key=f"other {file}")


def _with_download_names(result: Result, file: str, content: bytes) -> bytes:
    """Make the lines for Stata, SPSS and R read the tables under the names that their downloads have."""
    if not file.endswith((".do", ".sps", ".R")):
        return content
    tables = "|".join(map(re.escape, result.tables()))
    return re.sub(rf"\b(?:{tables})\.(?:csv|dta|sav)\b", lambda found: file_name(found[0]), content.decode()).encode()


def show_export(draft: Draft, name: str, result: Result) -> None:
    """Offer every file of a result, and the code that gives it again."""
    show_whole_downloads(draft, name, result)
    download("This analysis as a study file", f"{name}-study.toml", lambda: result.study.to_toml().encode())
    if draft.uploads:
        st.caption("The study names an uploaded file by its name alone. Keep the two in one folder.")
    for language, code in reproduction(result.study, file_name(f"{name}-study.toml")).items():
        st.caption(language)
        st.code(code, {"Command": "shell"}.get(language, language.lower()), wrap_lines=True)
