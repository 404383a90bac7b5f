"""Charts as SVG, PNG and PDF files."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from pybridge.output import Content
from pybridge.reporting.renderer import rendering

if TYPE_CHECKING:
    from pybridge.reporting.style import Chart

IMAGE_FORMATS = ("svg", "png", "pdf")
_ALTAIR_SETTINGS = threading.Lock()


def spec_of(chart: "Chart") -> dict[str, Any]:
    """Give the Vega-Lite specification, unchecked. The check takes longer than the drawing, so the tests do it."""
    import altair as alt

    with _ALTAIR_SETTINGS, alt.data_transformers.enable("default", max_rows=None):
        return chart.to_dict(validate=False)


def images(chart: "Chart", formats: Iterable[str]) -> dict[str, bytes]:
    """Render a chart, and give its content in each format."""
    return rendering(spec_of(chart), list(formats))()


def image_files(charts: Mapping[str, Callable[[], "Chart"]], formats: Iterable[str]) -> dict[str, Content]:
    """Start rendering the charts, and give each file's content by name. Reading a content waits for it."""
    suffixes = [suffix for suffix in formats if suffix in IMAGE_FORMATS]
    started = {name: rendering(spec_of(draw()), suffixes) for name, draw in charts.items()}
    return {f"{name}.{suffix}": _once_done(wait, suffix) for name, wait in started.items() for suffix in suffixes}


def _once_done(wait: Callable[[], dict[str, bytes]], suffix: str) -> Iterator[bytes]:
    yield wait()[suffix]
