"""Charts of balance and representativeness."""

import altair as alt
import numpy as np
import pandas as pd

from pybridge.archive.column import show
from pybridge.reporting.style import COLOURS, GREY, Chart, colour, heading, label_axis, told_apart, wave_axis, wrapped

_MOST_ROWS = 25
_FEW_TICKS = alt.Axis(tickCount=5)


def _labels(rows: pd.DataFrame) -> list[str]:
    named = rows["variable"] + (": " + rows["category"]).where(rows["category"] != "", "")
    return told_apart(map(wrapped, named))


def balance(table: pd.DataFrame, simulated: bool) -> Chart:
    rows = table.loc[table[["gap_before", "gap_after"]].abs().max(axis=1).nlargest(_MOST_ROWS).index]
    data = pd.DataFrame(
        {"label": _labels(rows), "Design weights": rows["gap_before"], "Attrition weights": rows["gap_after"]}
    )
    y = alt.Y("label:N", sort=data["label"].tolist(), axis=label_axis())
    long = data.melt("label", var_name="weights", value_name="gap")
    points = (
        alt.Chart(long)
        .mark_point(filled=True, size=55, opacity=1)
        .encode(
            y=y,
            x=alt.X("gap:Q", title="Respondents less eligible sample, in standard deviations", axis=_FEW_TICKS),
            color=colour("weights", ["Attrition weights", "Design weights"]),
            tooltip=["label:N", alt.Tooltip("gap:Q", format=".3f")],
        )
    )
    links = alt.Chart(long).mark_line(color=GREY, strokeWidth=1, opacity=0.5).encode(y=y, x="gap:Q", detail="label:N")
    zero = alt.Chart(pd.DataFrame({"gap": [0]})).mark_rule(color=GREY, strokeDash=[4, 3]).encode(x="gap:Q")
    note = (
        f"Baseline variables{f', the {_MOST_ROWS} least balanced before or after' if len(table) > _MOST_ROWS else ''}."
    )
    return alt.layer(zero, links, points).properties(
        width=420, height=alt.Step(26), title=heading("Balance before and after weighting", note, simulated=simulated)
    )


def r_indicator(table: pd.DataFrame, simulated: bool) -> Chart:
    data = table[["r_adjusted", "r_low", "r_high"]].assign(wave=table["wave"].map(show))
    base = alt.Chart(data).encode(x=wave_axis(table["wave"]))
    band = base.mark_area(color=COLOURS[0], opacity=0.2).encode(y="r_low:Q", y2="r_high:Q")
    line = base.mark_line(color=COLOURS[0], point=alt.OverlayMarkDef(color=COLOURS[0])).encode(
        y=alt.Y("r_adjusted:Q", title="R-indicator", scale=alt.Scale(zero=False)),
        tooltip=["wave:O", alt.Tooltip("r_adjusted:Q", format=".3f")],
    )
    note = "Bias-adjusted, with 95% intervals. At 1, all groups of the baseline variables respond alike."
    return alt.layer(band, line).properties(
        width=620, height=260, title=heading("Representativeness by wave", note, simulated=simulated)
    )


def partials(table: pd.DataFrame, wave: object, simulated: bool) -> Chart:
    rows = table[(table["wave"].map(show) == show(wave)) & (table["category"] != "")]
    data = pd.DataFrame(
        {
            "label": _labels(rows),
            "value": rows["unconditional"],
            "side": np.where(rows["unconditional"] < 0, "under-represented", "over-represented"),
        }
    )
    bars = (
        alt.Chart(data)
        .mark_bar(height=14)
        .encode(
            y=alt.Y("label:N", sort=None, axis=label_axis()),
            x=alt.X("value:Q", title="Unconditional partial R-indicator", axis=_FEW_TICKS),
            color=colour("side", ["over-represented", "under-represented"]),
            tooltip=["label:N", alt.Tooltip("value:Q", format=".3f")],
        )
    )
    return bars.properties(
        width=420, height=alt.Step(26), title=heading(f"Who unbalances wave {show(wave)}", simulated=simulated)
    )
