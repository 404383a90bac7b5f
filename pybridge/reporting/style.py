"""What all charts share. Charts are built from aggregates only, since a chart carries its data to the browser."""

import textwrap
from collections.abc import Iterable
from typing import Any

import altair as alt
import pandas as pd

#: Okabe and Ito's colours, less the black and yellow that vanish on dark or light ground.
COLOURS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#999999", "#8C6BB1"]
GREY = "#888888"

Chart = alt.Chart | alt.LayerChart | alt.FacetChart | alt.VConcatChart | alt.HConcatChart


def wrapped(text: str, width: int = 54, lines: int = 2) -> str:
    return "\n".join(textwrap.wrap(text, width, max_lines=lines, placeholder=" …")) or text


def label_axis(**more: Any) -> alt.Axis:
    """An axis for `wrapped` labels."""
    return alt.Axis(
        title=None,
        labelExpr="split(datum.label, '\\n')",
        labelLimit=420,
        labelFontSize=11,
        labelLineHeight=11,
        labelOffset=alt.ExprRef("-5.5 * (length(split(datum.label, '\\n')) - 1)"),
        labelOverlap=False,
        labelFlush=False,
        ticks=False,
        domain=False,
        labelPadding=8,
        **more,
    )


def axis_labels(labels: Iterable[str], fallbacks: Iterable[str], width: int = 54) -> list[str]:
    """Wrapped labels; where two would look the same and so share a row, each gets its fallback too."""
    texts = pd.Series([wrapped(label, width) for label in labels], dtype=object)
    repeated = texts.duplicated(keep=False)
    return [
        f"{text} [{extra}]" if twice else text for text, extra, twice in zip(texts, fallbacks, repeated, strict=True)
    ]


def colour(field: str, values: Iterable[str], title: str | None = None) -> alt.Color:
    scale = alt.Scale(domain=list(dict.fromkeys(values)), range=COLOURS)
    return alt.Color(
        f"{field}:N", scale=scale, legend=alt.Legend(title=title, orient="bottom", labelLimit=320, columns=3)
    )


def heading(text: str, *subtitles: str, simulated: bool = False) -> alt.TitleParams:
    lines = [line for subtitle in subtitles for line in textwrap.wrap(subtitle, 110)]
    return alt.TitleParams(
        textwrap.wrap(text + (" (simulated data)" if simulated else ""), 85),
        subtitle=lines,
        anchor="start",
        subtitleColor=GREY,
        offset=12,
    )
