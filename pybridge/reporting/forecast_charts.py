"""Fan charts of a panel's respondents."""

import json
from functools import partial

import altair as alt
import numpy as np
import pandas as pd

from pybridge.columns import show
from pybridge.fieldwork.population import EVERYBODY
from pybridge.reporting.style import COLOURS, GREY, Chart, colour, heading, shortened, told_apart

_MOST_WAVES_SHOWN = 24
_MOST_GROUPS_SHOWN = 12
_MEMBERS, _RECRUITS, _SO_FAR, _TARGET = "Today's members", "With recruits", "So far", "Target"


def _waves(history: pd.DataFrame, horizon: int, ticks: int) -> alt.X:
    """Make the axis of waves: past ones by their names, and coming ones as +1, +2 and so on."""
    names = dict(zip(history["ahead"], history["wave"], strict=True))
    first = min(names)
    labels = [names.get(step, f"+{step}") for step in range(first, horizon + 1)]
    every = -(-len(labels) * max(4, *map(len, labels)) // (4 * ticks))
    axis = alt.Axis(
        values=[step for step in range(first, horizon + 1) if step % every == 0],
        labelExpr=f"{json.dumps(labels)}[datum.value + {-first}]",
        grid=False,
    )
    return alt.X("ahead:Q", title="Wave", axis=axis, scale=alt.Scale(domain=[first, horizon], nice=False))


def _from_last_wave(history: pd.DataFrame, coming: pd.DataFrame) -> pd.DataFrame:
    """Put a row for the last ordinary wave before the forecast's rows, so that the fan opens from it."""
    last = history[history["ordinary"]].iloc[-1]
    start = {"ahead": last["ahead"], **dict.fromkeys(("expected", "low", "high"), last["respondents"])}
    return pd.concat([pd.DataFrame([start]), coming[list(start)]], ignore_index=True)


def fan(history: pd.DataFrame, bands: pd.DataFrame, recruitment: pd.DataFrame, simulated: bool) -> Chart:
    history = history[history["group"] == EVERYBODY].tail(_MOST_WAVES_SHOWN)
    x = _waves(history, int(bands["ahead"].max()), 16)
    y = partial(alt.Y, title="Respondents", scale=alt.Scale(zero=False))
    fans = [_from_last_wave(history, band) for _, band in bands.groupby("level")]
    layers = [
        alt.Chart(band).mark_area(color=COLOURS[0], opacity=0.18).encode(x=x, y=y("low:Q"), y2="high:Q")
        for band in fans
    ]
    so_far = history.rename(columns={"respondents": "expected"})
    lines = {_SO_FAR: so_far[so_far["ordinary"]], _MEMBERS: fans[-1]}
    if len(recruitment):
        lines[_TARGET] = recruitment.assign(expected=recruitment["needed"])
        if recruitment["recruit"].any():
            lines[_RECRUITS] = recruitment[recruitment["recruit"].cumsum() > 0]
    data = pd.concat(rows[["ahead", "expected"]].assign(line=name) for name, rows in lines.items())
    colours = {_SO_FAR: GREY, _MEMBERS: COLOURS[0], _TARGET: COLOURS[5], _RECRUITS: COLOURS[2]}
    scale = alt.Scale(domain=list(lines), range=[colours[name] for name in lines])
    layers.append(
        alt.Chart(data)
        .mark_line(point=alt.OverlayMarkDef(size=18))
        .encode(
            x=x,
            y=y("expected:Q"),
            color=alt.Color("line:N", scale=scale, legend=alt.Legend(title=None, orient="top")),
            tooltip=["line:N", alt.Tooltip("expected:Q", title="Respondents", format=",.0f")],
        )
    )
    levels = " and ".join(f"{level:.0%}" for level in bands["level"].unique())
    note = f"The bands are {levels} intervals." + " Odd or open waves are not drawn." * (not history["ordinary"].all())
    return alt.layer(*layers).properties(
        width=540, height=280, title=heading("Respondents, past and forecast", note, simulated=simulated)
    )


def groups(history: pd.DataFrame, table: pd.DataFrame, level: float, simulated: bool) -> Chart:
    first = table[(table["group"] != EVERYBODY) & (table["ahead"] == 1)]
    names = first.nlargest(_MOST_GROUPS_SHOWN, "members").sort_index()["group"].tolist()
    titles = told_apart(shortened(name, 28) for name in names)
    parts = []
    for name, title in zip(names, titles, strict=True):
        own = history[history["group"] == name].tail(_MOST_WAVES_SHOWN // 2)
        coming = _from_last_wave(own, table[table["group"] == name])
        parts += [own.loc[own["ordinary"], ["ahead", "respondents"]].assign(group=title), coming.assign(group=title)]
    base = alt.Chart().encode(x=_waves(own, int(table["ahead"].max()), 5))
    y = partial(alt.Y, title="Respondents", scale=alt.Scale(zero=False), axis=alt.Axis(tickCount=4))
    layers = alt.layer(
        base.mark_area(color=COLOURS[0], opacity=0.2).encode(y=y("low:Q"), y2="high:Q"),
        base.mark_line(color=GREY).encode(y=y("respondents:Q")),
        base.mark_line(color=COLOURS[0]).encode(y=y("expected:Q")),
        data=pd.concat(parts, ignore_index=True).sort_values("ahead", kind="stable"),
    ).properties(width=220, height=130)
    note = f"With {level:.0%} intervals." + f" The {len(names)} largest groups." * (len(first) > len(names))
    return (
        layers.facet(alt.Facet("group:N", title=None, sort=titles), columns=2)
        .resolve_scale(y="independent")
        .properties(title=heading("Respondents by group", note, simulated=simulated))
    )


def track_record(past: pd.DataFrame, level: float, simulated: bool) -> Chart:
    def error(column: str) -> pd.Series:
        return past[column] / past["actual"] - 1

    covered = past["actual"].between(past["low"], past["high"])
    names = [f"inside its {level:.0%} interval", "outside"]
    spread = past.groupby("ahead").cumcount() / past["ahead"].value_counts().max() - 0.5
    data = pd.DataFrame(
        {
            "place": past["ahead"] + 0.6 * spread,
            "error": error("expected"),
            "count": np.where(covered, *names),
            "origin": past["origin"].map(show),
        }
    )
    points = (
        alt.Chart(data)
        .mark_circle(size=36, opacity=0.8)
        .encode(
            x=alt.X(
                "place:Q",
                title="Waves ahead (within each, earlier forecasts to the left)",
                axis=alt.Axis(tickMinStep=1, format="d", grid=False),
                scale=alt.Scale(domain=[0.5, past["ahead"].max() + 0.5], nice=False),
            ),
            y=alt.Y("error:Q", title="Forecast less actual count", axis=alt.Axis(format="+.0%", tickCount=6)),
            color=colour("count", names),
            tooltip=[alt.Tooltip("origin:N", title="Made after wave"), alt.Tooltip("error:Q", format="+.1%")],
        )
    )
    zero = alt.Chart(pd.DataFrame({"error": [0]})).mark_rule(color=GREY).encode(y="error:Q")
    note = "Each point is a forecast from an earlier wave, made without what came after."
    return alt.layer(zero, points).properties(
        width=540, height=260, title=heading("How the method did on this panel's past", note, simulated=simulated)
    )
