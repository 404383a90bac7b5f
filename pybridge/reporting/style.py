"""What all charts share. Charts are built from aggregates only, since a chart carries its data to the browser."""

import textwrap
from collections import Counter
from collections.abc import Iterable
from typing import Any

import altair as alt

from pybridge.columns import show

#: Okabe and Ito's colours, with grey for black and no yellow, which vanish on dark or light ground.
COLOURS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#999999"]
#: Legible on white and on near-black.
GREY = "#7A7A7A"
#: The colour of the page's text; in a saved chart, black.
INK = "currentColor"
LABEL_WIDTH = 54

Chart = alt.Chart | alt.LayerChart | alt.FacetChart | alt.VConcatChart | alt.HConcatChart


def shortened(text: str, width: int = LABEL_WIDTH) -> str:
    """Cut from the middle, since the items of a battery differ only at their ends."""
    if len(text) <= width:
        return text
    half = (width - 3) // 2
    start, end = text[:half].rsplit(" ", 1)[0], text[-half:].split(" ", 1)[-1]
    return f"{start} … {end}"


def wrapped(text: str, width: int = LABEL_WIDTH) -> str:
    """Wrap a text to at most two lines, keeping its start and its end."""
    lines = textwrap.wrap(text, width)
    if len(lines) > 2:
        end = " ".join(lines)[2 - width :]
        lines = [lines[0], "… " + end.split(" ", 1)[-1]]
    return "\n".join(lines)


def wrapped_term(text: str, width: int = LABEL_WIDTH) -> str:
    """Wrap a term such as "Subject: category vs reference". The reference, which terms share, is cut first."""
    start, versus, reference = text.rpartition(" vs ")
    for whole in (text, start + versus + shortened(reference, width // 2)):
        if not versus or len(textwrap.wrap(whole, width)) <= 2:
            return wrapped(whole, width)
    return wrapped(start, width)


def label_axis(**more: Any) -> alt.Axis:
    """Make an axis for `wrapped` labels."""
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


def wrapped_header(width: int, **more: Any) -> alt.Header:
    """Make a header for `wrapped` labels over small plots of this width in pixels."""
    lines = "split(datum.value, '\\n')"
    return alt.Header(title=None, labelExpr=lines, labelFontSize=11, labelColor=INK, labelLimit=width, **more)


def told_apart(labels: Iterable[str]) -> list[str]:
    """Number the labels that look the same, which would otherwise share a row of an axis."""
    labels = list(labels)
    uses = Counter(labels)
    return [f"{label} [{place}]" if uses[label] > 1 else label for place, label in enumerate(labels, start=1)]


def wave_axis(waves: Iterable[object]) -> alt.X:
    """Make an axis for a column `wave` that holds these waves as text."""
    order = alt.Scale(domain=[show(wave) for wave in dict.fromkeys(waves)])
    return alt.X(
        "wave:O", title="Wave", scale=order, axis=alt.Axis(labelAngle=0, labelOverlap="parity", labelSeparation=10)
    )


def colour(field: str, values: Iterable[str]) -> alt.Color:
    """Colour by a field. The legend goes on top, where a long chart's reader meets it first."""
    scale = alt.Scale(domain=list(dict.fromkeys(values)), range=COLOURS)
    return alt.Color(f"{field}:N", scale=scale, legend=alt.Legend(title=None, orient="top", labelLimit=320, columns=3))


def heading(text: str, *subtitles: str, simulated: bool = False, width: int = 95) -> alt.TitleParams:
    """Make a chart's title and subtitles, wrapped to `width` characters of the title."""
    return alt.TitleParams(
        textwrap.wrap(text + (" (simulated data)" if simulated else ""), width),
        subtitle=[line for subtitle in subtitles for line in textwrap.wrap(subtitle, width * 4 // 3)],
        anchor="start",
        subtitleColor=INK,
        offset=12,
    )
