"""A column's distribution, without the rare values that could point to a person."""

import altair as alt
import numpy as np
import pandas as pd

from pybridge.archive import Column
from pybridge.reporting.style import COLOURS, Chart, axis_labels, heading, label_axis

SMALLEST_CELL = 5
_MOST_BARS = 30


def distribution(column: Column, simulated: bool) -> Chart:
    if column.kind == "numeric" and len(column.levels) > _MOST_BARS:
        values = np.sort(column.values[np.isfinite(column.values)])
        low, high = values[[SMALLEST_CELL, -SMALLEST_CELL - 1]]
        step = 10.0 ** np.floor(np.log10(max(high - low, 1e-9) / 3))  # round edges, which are nobody's own value
        counts, edges = np.histogram(values, np.arange(np.floor(low / step), np.floor(high / step) + 2) * step)
        data = pd.DataFrame({"low": edges[:-1], "high": edges[1:], "rows": counts})
        encoding = {"x": alt.X("low:Q", bin="binned", title=None), "x2": "high:Q", "y": alt.Y("rows:Q", title="Rows")}
        height: int | alt.Step = 220
    else:
        counts = np.bincount(column.positions() + 1, minlength=len(column.levels) + 1)[1:]
        labels = column.variable.labels_of(column.levels.tolist())
        data = pd.DataFrame({"label": axis_labels(labels, map(str, range(len(labels))), 34), "rows": counts})
        data = data.loc[sorted(data["rows"].nlargest(_MOST_BARS).index)]
        encoding, height = (
            {"y": alt.Y("label:N", sort=None, axis=label_axis()), "x": alt.X("rows:Q", title="Rows")},
            alt.Step(24),
        )
    shown = data[data["rows"] >= SMALLEST_CELL]
    hidden = int(column.present.sum() - shown["rows"].sum())
    title = heading(
        column.title[:45], f"{hidden:,} rows with rare values are not shown." * bool(hidden), simulated=simulated
    )
    return (
        alt.Chart(shown).mark_bar(color=COLOURS[0]).encode(**encoding).properties(width=280, height=height, title=title)
    )
