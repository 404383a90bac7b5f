"""Charts as SVG, PNG and PDF files."""

import threading
from collections.abc import Iterable
from typing import TYPE_CHECKING

import vl_convert

if TYPE_CHECKING:
    from pybridge.reporting.style import Chart

IMAGE_FORMATS = ("svg", "png", "pdf")


def svg_of(chart: "Chart") -> str:
    import altair as alt

    with alt.data_transformers.enable("default", max_rows=None):
        return vl_convert.vegalite_to_svg(chart.to_dict(validate=False), allowed_base_urls=[])


def image_files(name: str, chart: "Chart", formats: Iterable[str]) -> dict[str, bytes]:
    wanted = [suffix for suffix in formats if suffix in IMAGE_FORMATS]
    svg = svg_of(chart) if wanted else ""
    convert = {"svg": str.encode, "png": lambda text: vl_convert.svg_to_png(text, scale=2), "pdf": vl_convert.svg_to_pdf}
    return {f"{name}.{suffix}": convert[suffix](svg) for suffix in wanted}  # type: ignore[operator]


def warm_up() -> None:
    """Start the renderer on another core while the numbers are worked out."""
    spec = {"data": {"values": [{"x": 1}]}, "mark": "point", "encoding": {"x": {"field": "x", "type": "quantitative"}}}
    threading.Thread(target=vl_convert.vegalite_to_svg, args=(spec,)).start()
