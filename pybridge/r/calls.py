"""What the R package calls. A refusal comes back as a value, which R raises as an error of its own."""

import threading
from collections.abc import Callable
from functools import wraps
from typing import Any

import pandas as pd

import pybridge
from pybridge.archive import Data
from pybridge.declarations import ANALYSES
from pybridge.errors import InputError, nearest, spelled
from pybridge.literals import r_literal
from pybridge.panels import LayoutError, Panel
from pybridge.progress import Progress
from pybridge.r.transfer import as_frame, as_labelled, as_vectors
from pybridge.shipped import located
from pybridge.studies.result import Result


def as_argument(address: str, value: object) -> str:
    """R's spelling of an option."""
    table, _, name = address.partition(".")
    argument = f"{name} =" if value is None else f"{name} = {r_literal(value)}"
    return f"`{argument}` in panel()" if table == "panel" else f"`{argument}`"


def _for_r(function: Callable[..., Any]) -> Callable[..., dict[str, Any]]:
    @wraps(function)
    def call(*arguments: Any) -> dict[str, Any]:
        try:
            with spelled(as_argument):
                return {"value": function(*arguments)}
        except InputError as error:
            return {"error": str(error), "option": error.option}

    return call


@_for_r
def load_panel(data: Any, options: dict[str, Any]) -> Panel:
    def call(reading: dict[str, Any]) -> str:
        arguments = [f"{name} = {r_literal(value)}" for name, value in reading.items()]
        return f"panel({', '.join([r_literal(data) if isinstance(data, str) else 'data', *arguments])})"

    try:
        return pybridge.load_panel(_data(data), **options)
    except LayoutError as error:
        raise InputError(error.worded(call), option=error.option) from None


@_for_r
def describe_panel(panel: Panel) -> dict[str, Any]:
    heading = f"{panel.name}: {len(panel.ids):,} people, {len(panel.waves)} waves"
    return {"heading": heading, "table": as_vectors(panel.table.dropna(axis=1, how="all")), "notes": list(panel.notes)}


@_for_r
def analyse(name: str, data: Any, options: dict[str, Any], progress: Progress | None) -> dict[str, Any]:
    arguments = {option: _with_frames(value) for option, value in options.items()}
    if progress:
        arguments["progress"] = _on_main_thread(progress)
    analysis = ANALYSES[name]
    for option in analysis.positional:
        arguments.setdefault(option, None)
    function = getattr(pybridge, analysis.function)
    return _reply(name, function(data if isinstance(data, Panel) else _data(data), **arguments))


@_for_r
def run_study(path: str, progress: Progress | None) -> dict[str, Any]:
    results = pybridge.run_study(path, progress=progress and _on_main_thread(progress))
    return {name: _reply(name, result) for name, result in results.items()}


@_for_r
def train_model(panels: list[Panel], path: str) -> list[str]:
    return list(pybridge.train_model(panels, path).card())


@_for_r
def save(result: Result, folder: str, formats: list[str]) -> list[str]:
    return [str(path) for path in result.save(folder, formats)]


@_for_r
def picture(result: Result, name: str | None, title: str | None, options: dict[str, Any]) -> bytearray:
    """One of the result's charts as a PNG file; without a name, the main one."""
    from pybridge.reporting.images import images
    from pybridge.reporting.style import heading

    charts = result.charts()
    if name is not None and name not in charts:
        raise InputError(f"There is no chart '{name}'. {nearest(name, charts)}")
    chart = charts[name]() if name else result.plot(**options)
    titled = chart.properties(title=heading(title, simulated=result.simulated)) if title else chart
    return bytearray(images(titled, ["png"])["png"])


def _data(data: str | list[dict[str, Any]]) -> Data:
    return located(data) if isinstance(data, str) else as_labelled(data)


def _with_frames(value: Any) -> Any:
    """An option's value, in which R has marked each data frame."""
    if isinstance(value, list):
        return [_with_frames(item) for item in value]
    return as_frame(value["pybridge_table"]) if isinstance(value, dict) and "pybridge_table" in value else value


def _on_main_thread(progress: Progress) -> Progress:
    """Pass on progress from the main thread only, since R may not be entered from another."""

    def report(done: int, total: int) -> None:
        if threading.current_thread() is threading.main_thread():
            progress(done, total)

    return report


def _reply(name: str, result: Result) -> dict[str, Any]:
    return {
        "kind": name,
        "heading": result.heading,
        "table": as_vectors(result.table),
        "tables": {key: as_vectors(table) for key, table in result.tables().items() if table is not result.table},
        "summary": as_vectors(result.summary()),
        "overview": as_vectors(pd.DataFrame([result.overview()])),
        "findings": [*result.warnings, *result.findings],
        "notes": list(result.notes),
        "simulated": result.simulated,
        "python": result,
    }
