"""Charts as SVG, PNG and PDF files."""

import multiprocessing
import re
import signal
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from typing import TYPE_CHECKING, Any

import vl_convert

if TYPE_CHECKING:
    from pybridge.reporting.style import Chart

IMAGE_FORMATS = ("svg", "png", "pdf")
_ALTAIR_SETTINGS = threading.Lock()
_renderers: list[ProcessPoolExecutor] = []
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def spec_of(chart: "Chart") -> dict[str, Any]:
    """The Vega-Lite specification. Checking it against the schema takes longer than drawing it, so tests do that."""
    import altair as alt

    with _ALTAIR_SETTINGS, alt.data_transformers.enable("default", max_rows=None):
        return chart.to_dict(validate=False)


def images(chart: "Chart", formats: Iterable[str]) -> dict[str, bytes]:
    """Format -> content."""
    request = (spec_of(chart), [suffix for suffix in formats if suffix in IMAGE_FORMATS])
    return _renderers[0].submit(_render, *request).result() if _renderers else _render(*request)


def image_files(name: str, chart: "Chart", formats: Iterable[str]) -> dict[str, bytes]:
    return {f"{name}.{suffix}": content for suffix, content in images(chart, formats).items()}


def render_on_another_core() -> None:
    """The renderer takes half a second to start and holds the interpreter's lock meanwhile, so a command that is
    otherwise done in two seconds starts it early, in a process of its own."""
    if not _renderers:
        _renderers.append(ProcessPoolExecutor(1, multiprocessing.get_context("spawn")))
        _renderers[0].submit(_warm_up)


def _warm_up() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    axis = {"x": {"field": "x", "type": "quantitative"}}
    _render({"data": {"values": [{"x": 1}]}, "mark": "point", "encoding": axis}, ["png"])


def _fit_for_xml(value: Any) -> Any:
    """A label with a character that XML forbids makes the renderer abort the whole process."""
    if isinstance(value, dict):
        return {key: _fit_for_xml(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_fit_for_xml(item) for item in value]
    return _NOT_XML.sub("\N{REPLACEMENT CHARACTER}", value) if isinstance(value, str) else value


def _render(spec: dict[str, Any], formats: list[str]) -> dict[str, bytes]:
    svg = vl_convert.vegalite_to_svg(_fit_for_xml(spec), allowed_base_urls=[])
    convert: dict[str, Callable[[], bytes]] = {
        "svg": svg.encode,
        "png": lambda: vl_convert.svg_to_png(svg, 2),
        "pdf": lambda: vl_convert.svg_to_pdf(svg),
    }
    return {suffix: convert[suffix]() for suffix in formats}
