"""From a Vega-Lite specification to SVG, PNG and PDF, through vl-convert."""

import json
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import lru_cache
from typing import Any

import vl_convert

from pybridge.text import NOT_XML

#: The renderer carries the first, so a chart looks the same on every machine. Arial has the same widths.
_FONT = "Liberation Sans, Arial, sans-serif"
_REMEMBERED_CHARTS = 40
_other_core: list[ProcessPoolExecutor] = []


def rendering(spec: dict[str, Any], formats: list[str]) -> Callable[[], dict[str, bytes]]:
    """Start rendering a chart. Calling the result waits for it, and gives its content in each format."""
    if _other_core:
        return _other_core[0].submit(_render, spec, formats).result
    images = _render(spec, formats)
    return lambda: images


def render_on_another_core() -> None:
    """Start the renderer early, in a process of its own.

    It takes half a second to start and holds the interpreter's lock meanwhile, which a command of two seconds feels.
    """
    if not _other_core:
        _other_core.append(ProcessPoolExecutor(1, multiprocessing.get_context("spawn")))
        _other_core[0].submit(_warm_up)


def _warm_up() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    axis = {"x": {"field": "x", "type": "quantitative"}}
    _render({"data": {"values": [{"x": 1}]}, "mark": "point", "encoding": axis}, ["png"])


def _end_with_parent() -> None:
    """End this worker when the command ends. It would otherwise outlive a command that was killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _render(spec: dict[str, Any], formats: list[str]) -> dict[str, bytes]:
    svg = _as_svg(json.dumps(_fit_for_xml(spec)))
    return {suffix: _converted(svg, suffix) for suffix in formats}


def _fit_for_xml(value: Any) -> Any:
    """Replace the characters that XML forbids. A label with one makes the renderer abort the whole process."""
    if isinstance(value, dict):
        return {key: _fit_for_xml(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_fit_for_xml(item) for item in value]
    return NOT_XML.sub("\N{REPLACEMENT CHARACTER}", value) if isinstance(value, str) else value


# A result's files, its HTML report and its Word report show the same charts, which are drawn only once.
@lru_cache(maxsize=_REMEMBERED_CHARTS)
def _as_svg(spec: str) -> str:
    return vl_convert.vegalite_to_svg(json.loads(spec), config={"font": _FONT}, allowed_base_urls=[])


@lru_cache(maxsize=_REMEMBERED_CHARTS)
def _converted(svg: str, suffix: str) -> bytes:
    if suffix == "svg":
        return svg.encode()
    return vl_convert.svg_to_png(svg, scale=2) if suffix == "png" else vl_convert.svg_to_pdf(svg)
