"""Charts as SVG, PNG and PDF files."""

import multiprocessing
import signal
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, Any

import vl_convert

if TYPE_CHECKING:
    from pybridge.reporting.style import Chart

IMAGE_FORMATS = ("svg", "png", "pdf")
_ALTAIR_SETTINGS = threading.Lock()
_renderers: list[Connection] = []


def spec_of(chart: "Chart") -> dict[str, Any]:
    """The Vega-Lite specification. Checking it against the schema takes longer than drawing it, so tests do that."""
    import altair as alt

    with _ALTAIR_SETTINGS, alt.data_transformers.enable("default", max_rows=None):
        return chart.to_dict(validate=False)


def images(chart: "Chart", formats: Iterable[str]) -> dict[str, bytes]:
    """Format -> content."""
    request = (spec_of(chart), [suffix for suffix in formats if suffix in IMAGE_FORMATS])
    if not _renderers:
        return _render(*request)
    _renderers[0].send(request)
    return dict(_renderers[0].recv())


def image_files(name: str, chart: "Chart", formats: Iterable[str]) -> dict[str, bytes]:
    return {f"{name}.{suffix}": content for suffix, content in images(chart, formats).items()}


def render_on_another_core() -> None:
    """The renderer takes half a second to start and holds the interpreter's lock meanwhile, so a command that is
    otherwise done in two seconds starts it early, in a process of its own."""
    if not _renderers:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        context.Process(target=_serve, args=(theirs,), daemon=True).start()
        _renderers.append(ours)


def _serve(requests: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    axis = {"x": {"field": "x", "type": "quantitative"}}
    _render({"data": {"values": [{"x": 1}]}, "mark": "point", "encoding": axis}, ["png"])
    with suppress(EOFError, OSError):  # the command has ended
        while True:
            requests.send(_render(*requests.recv()))


def _render(spec: dict[str, Any], formats: list[str]) -> dict[str, bytes]:
    svg = vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])
    convert: dict[str, Callable[[], bytes]] = {
        "svg": svg.encode,
        "png": lambda: vl_convert.svg_to_png(svg, 2),
        "pdf": lambda: vl_convert.svg_to_pdf(svg),
    }
    return {suffix: convert[suffix]() for suffix in formats}
