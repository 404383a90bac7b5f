"""Charts as SVG, PNG and PDF files."""

import json
import multiprocessing
import os
import re
import signal
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

import vl_convert

if TYPE_CHECKING:
    from pybridge.reporting.style import Chart

IMAGE_FORMATS = ("svg", "png", "pdf")
_REMEMBERED_CHARTS = 40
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
    return next(_rendered([chart], formats))


def image_files(charts: Mapping[str, Callable[[], "Chart"]], formats: Iterable[str]) -> dict[str, bytes]:
    rendered = zip(charts, _rendered((draw() for draw in charts.values()), formats), strict=True)
    return {f"{name}.{suffix}": content for name, found in rendered for suffix, content in found.items()}


def _rendered(charts: Iterable["Chart"], formats: Iterable[str]) -> Iterator[dict[str, bytes]]:
    """With a second core, one chart is rendered while the next is built."""
    render = partial(_render, formats=[suffix for suffix in formats if suffix in IMAGE_FORMATS])
    specs = map(spec_of, charts)
    return _renderers[0].map(render, specs) if _renderers else map(render, specs)


def render_on_another_core() -> None:
    """The renderer takes half a second to start and holds the interpreter's lock meanwhile, so a command that is
    otherwise done in two seconds starts it early, in a process of its own."""
    if not _renderers:
        _renderers.append(ProcessPoolExecutor(1, multiprocessing.get_context("spawn")))
        _renderers[0].submit(_warm_up)


def _warm_up() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    axis = {"x": {"field": "x", "type": "quantitative"}}
    _render({"data": {"values": [{"x": 1}]}, "mark": "point", "encoding": axis}, ["png"])


def _end_with_parent() -> None:
    """A pool's worker would outlive a command that was killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _fit_for_xml(value: Any) -> Any:
    """A label with a character that XML forbids makes the renderer abort the whole process."""
    if isinstance(value, dict):
        return {key: _fit_for_xml(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_fit_for_xml(item) for item in value]
    return _NOT_XML.sub("\N{REPLACEMENT CHARACTER}", value) if isinstance(value, str) else value


def _render(spec: dict[str, Any], formats: list[str]) -> dict[str, bytes]:
    svg = _as_svg(json.dumps(_fit_for_xml(spec)))
    return {suffix: _converted(svg, suffix) for suffix in formats}


# A result's files, its HTML report and its Word report show the same charts, which are drawn only once.
@lru_cache(maxsize=_REMEMBERED_CHARTS)
def _as_svg(spec: str) -> str:
    return vl_convert.vegalite_to_svg(json.loads(spec), allowed_base_urls=[])


@lru_cache(maxsize=_REMEMBERED_CHARTS)
def _converted(svg: str, suffix: str) -> bytes:
    if suffix == "svg":
        return svg.encode()
    return vl_convert.svg_to_png(svg, 2) if suffix == "png" else vl_convert.svg_to_pdf(svg)
