"""Charts as SVG, PNG and PDF files."""

import threading
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import vl_convert

if TYPE_CHECKING:
    from pybridge.reporting.style import Chart

IMAGE_FORMATS = ("svg", "png", "pdf")
_ALTAIR_SETTINGS = threading.Lock()


def spec_of(chart: "Chart") -> dict[str, Any]:
    """The Vega-Lite specification. Checking it against the schema takes longer than drawing it, so tests do that."""
    import altair as alt

    with _ALTAIR_SETTINGS, alt.data_transformers.enable("default", max_rows=None):
        return chart.to_dict(validate=False)


def svg_of(chart: "Chart") -> str:
    return vl_convert.vegalite_to_svg(spec_of(chart), allowed_base_urls=[])


def image_files(name: str, chart: "Chart", formats: Iterable[str]) -> dict[str, bytes]:
    wanted = [suffix for suffix in formats if suffix in IMAGE_FORMATS]
    svg = svg_of(chart) if wanted else ""
    convert = {
        "svg": str.encode,
        "png": lambda text: vl_convert.svg_to_png(text, scale=2),
        "pdf": vl_convert.svg_to_pdf,
    }
    return {f"{name}.{suffix}": convert[suffix](svg) for suffix in wanted}
