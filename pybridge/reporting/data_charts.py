"""A column's distribution, without the rare values that could point to a person."""

import altair as alt
import numpy as np
import pandas as pd

from pybridge.archive import Column
from pybridge.disclosure import SMALLEST_GROUP
from pybridge.reporting.style import COLOURS, Chart, heading, label_axis, told_apart, wrapped

_MOST_BARS = 30


def distribution(column: Column, simulated: bool) -> Chart:
    """Draw a histogram, or a bar for each category."""
    if column.kind == "numeric" and len(column.levels) > _MOST_BARS:
        data, height = _bins(column), 220
        encoding = {"x": alt.X("low:Q", bin="binned", title=None), "x2": "high:Q", "y": alt.Y("rows:Q", title="Rows")}
    else:
        data = _categories(column)
        height = 26 * max(len(data), 1)
        encoding = {"y": alt.Y("label:N", sort=None, axis=label_axis()), "x": alt.X("rows:Q", title="Rows")}
    hidden = int(column.present.sum() - data["rows"].sum())
    note = f"Rows with rarer values, not shown: {hidden:,}." if hidden else ""
    title = heading(column.title, note, simulated=simulated, width=50)
    bars = alt.Chart(data).mark_bar(color=COLOURS[0]).encode(**encoding, tooltip=alt.Tooltip("rows:Q", format=","))
    return bars.properties(width=260, height=height, title=title)


def _bins(column: Column) -> pd.DataFrame:
    """Count the rows in round bins, without the extremes and the bins that hold few people."""
    values = np.sort(column.values[np.isfinite(column.values)])
    low, high = values[[SMALLEST_GROUP, -SMALLEST_GROUP - 1]]
    step = 10.0 ** np.floor(np.log10(max(high - low, 1e-9) / 3))  # round edges, which are nobody's own value
    counts, edges = np.histogram(values, np.arange(np.floor(low / step), np.floor(high / step) + 2) * step)
    return pd.DataFrame({"low": edges[:-1], "high": edges[1:], "rows": counts})[counts >= SMALLEST_GROUP]


def _categories(column: Column) -> pd.DataFrame:
    """Count the rows of the commonest categories, without those that hold few people."""
    counts = pd.Series(np.bincount(column.positions() + 1, minlength=len(column.levels) + 1)[1:])
    shown = counts[counts >= SMALLEST_GROUP].nlargest(_MOST_BARS).sort_index()
    labels = column.variable.labels_of(column.levels[shown.index].tolist())
    return pd.DataFrame({"label": told_apart(wrapped(label, 34) for label in labels), "rows": shown})
