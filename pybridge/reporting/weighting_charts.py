"""Charts of weights, response rates, representativeness and bias."""

from functools import partial

import altair as alt
import numpy as np
import pandas as pd

from pybridge.columns import show
from pybridge.numerics.distributions import critical_value
from pybridge.reporting.style import (
    COLOURS,
    GREY,
    Chart,
    colour,
    heading,
    label_axis,
    told_apart,
    wave_axis,
    wrapped,
    wrapped_header,
)
from pybridge.weighting.balance import least_balanced, row_names
from pybridge.weighting.rates import NEW, STATES
from pybridge.wording import amount

_MOST_ROWS = 20
_MOST_PANELS = 8
_LABEL_WIDTH = 46
_TITLE_WIDTH = 70
_STEPS = {
    "weighted": "Weighted",
    "unweighted": "Unweighted",
    "design_weighted": "Design weights",
    "before_raking": "Before raking",
}
#: The name of the figures that have only the design weights, if there are any.
_BEFORE = "Before the adjustment"
_FEW_TICKS = alt.Axis(tickCount=5)
_PERCENT = alt.Axis(format="%", tickCount=5)


def _title(text: str, *subtitles: str, simulated: bool) -> alt.TitleParams:
    return heading(text, *subtitles, simulated=simulated, width=_TITLE_WIDTH)


def _labels(names: pd.Series) -> list[str]:
    return told_apart(wrapped(name, _LABEL_WIDTH) for name in names)


def _around_zero(values: pd.Series, least: float) -> alt.Scale:
    """Make a scale that holds the values and ±`least`, so that a trifle never looks like a finding."""
    return alt.Scale(domain=[min(-least, float(values.min())), max(least, float(values.max()))], nice=True)


def _dots(data: pd.DataFrame, x: alt.X, number_format: str) -> alt.LayerChart:
    """Draw a row for each label, with a linked dot for each other column. The first column is drawn on top."""
    series = list(data.columns.drop("label"))
    long = data.melt("label", series[::-1], var_name="weights", value_name="value").dropna()
    base = alt.Chart(long).encode(x=x, y=alt.Y("label:N", sort=data["label"].tolist(), axis=label_axis()))
    points = base.mark_point(filled=True, size=55, opacity=1).encode(
        color=colour("weights", series), tooltip=["label:N", "weights:N", alt.Tooltip("value:Q", format=number_format)]
    )
    return alt.LayerChart(
        layer=[base.mark_line(color=GREY, strokeWidth=1, opacity=0.5).encode(detail="label:N"), points]
    )


def balance(table: pd.DataFrame, wave: object, simulated: bool) -> Chart:
    rows = least_balanced(table, _MOST_ROWS)
    names = row_names(rows) + np.where(rows["used"], "", " (not used)")
    series = {"Final weights": rows["gap_after"], _BEFORE: rows["gap_before"]}
    note = "The least balanced answers on joining, against the eligible sample."
    if "raked" in rows and rows["raked"].any():
        names += [f" (target {target:.1%})" if target > 0 else "" for target in rows["target"]]
        series["Before raking"] = rows["gap_before_raking"]
        note = (
            "Raked categories are set against their targets. The others are set against the eligible sample, from "
            "which raking moves them on purpose."
        )
    data = pd.DataFrame({"label": _labels(names)} | series)
    scale = _around_zero(pd.concat(series.values()), 0.1)
    x = alt.X("value:Q", title="Gap, in standard deviations", axis=_FEW_TICKS, scale=scale)
    zero = alt.Chart(pd.DataFrame({"value": [0]})).mark_rule(color=GREY, strokeDash=[4, 3]).encode(x=x)
    return alt.layer(zero, _dots(data, x, ".3f")).properties(
        width=330, height=alt.Step(26), title=_title(f"Balance at wave {show(wave)}", note, simulated=simulated)
    )


def raking(table: pd.DataFrame, wave: object, simulated: bool) -> Chart:
    rows = table.dropna(subset="asked_share").head(3 * _MOST_ROWS)
    labels = _labels(row_names(rows))
    data = pd.DataFrame({"label": labels, "Achieved": rows["achieved_share"], "Before raking": rows["share_before"]})
    x = alt.X("value:Q", title="Share of the weights", axis=_PERCENT)
    targets = (
        alt.Chart(pd.DataFrame({"label": labels, "value": rows["asked_share"]}))
        .mark_tick(color=GREY, thickness=2, size=20, opacity=1)
        .encode(x=x, y=alt.Y("label:N", sort=labels, axis=label_axis()))
    )
    title = _title(f"Raking at wave {show(wave)}", "The grey marks are the shares asked for.", simulated=simulated)
    return alt.layer(targets, _dots(data, x, ".1%")).properties(width=330, height=alt.Step(26), title=title)


def _lines(long: pd.DataFrame, y: alt.Y, number_format: str, title: alt.TitleParams) -> Chart:
    """Draw lines from the columns wave, series and value."""
    return (
        alt.Chart(long.assign(wave=long["wave"].map(show)).dropna())
        .mark_line(point=True)
        .encode(
            x=wave_axis(long["wave"]),
            y=y,
            color=colour("series", long["series"]),
            tooltip=["wave:O", "series:N", alt.Tooltip("value:Q", format=number_format)],
        )
        .properties(width=540, height=240, title=title)
    )


def effective_sizes(waves: pd.DataFrame, simulated: bool) -> Chart:
    names = {"respondents": "Respondents", "effective_size": "Effective sample size"}
    long = waves.rename(columns=names).melt("wave", list(names.values()), var_name="series")
    note = "The effective size is that of an unweighted sample which would be as precise."
    return _lines(
        long, alt.Y("value:Q", title="People"), ",.0f", _title("What weighting costs", note, simulated=simulated)
    )


def rates(table: pd.DataFrame, simulated: bool) -> Chart:
    names = {"rr2": "Response rate (RR2)", "retention": "From the wave before", "cumulative_retention": "Since joining"}
    long = table.rename(columns=names).melt("wave", list(names.values()), var_name="series")
    y = alt.Y("value:Q", title=None, axis=_PERCENT, scale=alt.Scale(domain=[0, 1]))
    return _lines(long, y, ".1%", _title("Response and retention", "Unweighted.", simulated=simulated))


def rates_by_group(table: pd.DataFrame, simulated: bool) -> Chart:
    sizes = table.groupby("group", sort=False)["eligible"].max()
    rows = table[table["group"].isin(sizes.nlargest(len(COLOURS)).index)]
    labels = dict(
        zip(sizes.index, told_apart(wrapped(name, 28).replace("\n", " ") for name in sizes.index), strict=True)
    )
    long = pd.DataFrame(
        {"wave": rows["wave"], "series": rows["group"].map(labels), "value": rows["cumulative_retention"]}
    )
    note = "The share of those who answered on joining who answered the wave."
    note += f" The {len(COLOURS)} largest groups." * (len(sizes) > len(COLOURS))
    y = alt.Y("value:Q", title=None, axis=_PERCENT, scale=alt.Scale(domain=[0, 1]))
    return _lines(long, y, ".1%", _title("Retention since joining, by group", note, simulated=simulated))


def flows(table: pd.DataFrame, simulated: bool) -> Chart:
    """Draw a bar for each wave, and between the bars a ribbon for each flow."""
    waves = list(dict.fromkeys(table["wave"]))
    order = {state: place for place, state in enumerate([*STATES, NEW])}
    data = table.assign(
        position=table["wave"].map({wave: place for place, wave in enumerate(waves)}),
        origin=table["from"].map(order),
        destination=table["to"].map(order),
    ).drop(columns="wave")
    data["arrives"] = data.sort_values(["destination", "origin"]).groupby("position")["people"].cumsum()
    data["leaves"] = data.sort_values(["origin", "destination"]).groupby("position")["people"].cumsum()

    half = 0.17
    bars = data.groupby(["position", "to"], as_index=False).agg(people=("people", "sum"), top=("arrives", "max"))
    bars = bars.assign(
        x=bars["position"] - half,
        right=bars["position"] + half,
        bottom=bars["top"] - bars["people"],
        state=bars["to"],
        wave=[show(waves[position]) for position in bars["position"]],
    )
    moved = data[data["from"] != NEW].rename_axis("flow").reset_index()
    ribbons = pd.concat(
        [
            moved.assign(x=moved["position"] - 1 + half, top=moved["leaves"]),
            moved.assign(x=moved["position"] - half, top=moved["arrives"]),
        ]
    )
    ribbons = ribbons.assign(bottom=ribbons["top"] - ribbons["people"], state=ribbons["from"])

    x = alt.X("x:Q", axis=None, scale=alt.Scale(domain=[-0.5, len(waves) - 0.5], nice=False, zero=False))
    y = alt.Y("bottom:Q", title="People")
    present = [state for state in STATES if state in set(bars["state"])]
    fill = colour("state", present)
    named = bars.drop_duplicates("position").iloc[:: -(-len(waves) * max(map(len, bars["wave"])) // 55)]
    layers = [
        alt.Chart(ribbons[["flow", "x", "top", "bottom", "state", "from", "to", "people"]])
        .mark_area(opacity=0.35)
        .encode(x=x, y=y, y2="top:Q", color=fill, detail="flow:N", tooltip=["from:N", "to:N", "people:Q"]),
        alt.Chart(bars)
        .mark_rect()
        .encode(x=x, x2="right:Q", y=y, y2="top:Q", color=fill, tooltip=["wave:N", "state:N", "people:Q"]),
        alt.Chart(named.assign(x=named["position"], bottom=0))
        .mark_text(dy=11, fontSize=10, color=GREY)
        .encode(x=x, y=y, text="wave:N"),
    ]
    note = "Each bar is a wave. A ribbon has the colour of the state that its people come from."
    return alt.layer(*layers).properties(
        width=540, height=300, title=_title("Flows between waves", note, simulated=simulated)
    )


def bias(table: pd.DataFrame, level: float, simulated: bool) -> Chart:
    """Draw a plot for each mean or share."""
    keys = [table["variable"], row_names(table, "label")]
    estimates = table.assign(estimate=table.groupby(keys, sort=False).ngroup(), name=keys[1])
    rows = estimates[estimates["estimate"].isin(_most_shifted(estimates))]
    is_share = rows["category"] != ""
    names = (rows["name"] + np.where(is_share, ", in %", "")).groupby(rows["estimate"]).first()
    titles = pd.Series(told_apart(wrapped(name, 40) for name in names), names.index)
    margin = float(critical_value(level)) * rows["std_error"]
    steps = {title: rows[column] for column, title in _STEPS.items() if column in rows}
    values = rows[["low", "high"]].assign(**steps, bottom=rows["weighted"] - margin, top=rows["weighted"] + margin)
    data = values.mul(np.where(is_share, 100, 1), axis=0)
    data = data.assign(wave=rows["wave"].map(show), plot=rows["estimate"].map(titles))

    y = partial(alt.Y, title=None, scale=alt.Scale(zero=False), axis=_FEW_TICKS)
    base = alt.Chart().encode(x=wave_axis(table["wave"]).title(None))
    ranges = base.mark_rule(color=GREY, opacity=0.3, strokeWidth=min(14, 150 / table["wave"].nunique()))
    lines = base.transform_fold([*reversed(steps)], ["series", "value"])
    plot = alt.layer(
        ranges.encode(y=y("low:Q"), y2="high:Q"),
        base.mark_rule(color=COLOURS[0]).encode(y=y("bottom:Q"), y2="top:Q"),
        lines.mark_line(point=alt.OverlayMarkDef(size=18), strokeWidth=1.5).encode(
            y=y("value:Q"),
            color=colour("series", list(steps)),
            tooltip=["wave:O", "series:N", alt.Tooltip("value:Q", format=",.4~r")],
        ),
        width=245 if len(titles) > 1 else 540,
        height=150,
    )
    note = f"Thin lines are {amount(100 * level)}% intervals. "
    note += "Grey bars are the ranges if dropout depends on the unseen answer."
    if len(titles) < estimates["estimate"].nunique():
        note += f" The {len(titles)} means and shares that weighting moves most."
    facet = alt.Facet("plot:N", sort=titles.tolist(), header=wrapped_header(285, labelFontWeight="bold"))
    title = _title("Estimates before and after weighting", note, simulated=simulated)
    plots = alt.FacetChart(data, spec=plot, facet=facet, columns=2, title=title)
    return plots.resolve_scale(y="independent").resolve_axis(x="independent")


def _most_shifted(estimates: pd.DataFrame) -> pd.Index:
    """Pick the estimates that weighting moves most. Each variable's first category comes before any second."""
    shifts = (estimates["weighted"] - estimates["unweighted"]).abs() / estimates["unweighted_std_error"]
    totals = estimates.assign(shift=shifts).groupby("estimate").agg({"variable": "first", "shift": "sum"})
    totals["turn"] = totals.groupby("variable")["shift"].rank(method="first", ascending=False)
    return totals.sort_values(["turn", "shift"], ascending=[True, False]).index[:_MOST_PANELS]


def first_answers(table: pd.DataFrame, simulated: bool) -> Chart:
    """Draw the stayers' gaps in their first answers, at each variable's latest wave."""
    rows = table.loc[table["gap_before"].abs().nlargest(_MOST_ROWS).index]
    series = {
        "Weights made without it": rows["gap_cross_validated"],
        _BEFORE: rows["gap_before"],
        "Adjusted for attrition": rows["gap_after"],
    }
    data = pd.DataFrame({"label": _labels(row_names(rows, "label"))} | series)
    scale = _around_zero(pd.concat(series.values()), 0.1)
    x = alt.X("value:Q", title="Stayers less everybody, in standard deviations", axis=_FEW_TICKS, scale=scale)
    zero = alt.Chart(pd.DataFrame({"value": [0]})).mark_rule(color=GREY, strokeDash=[4, 3]).encode(x=x)
    note = "Weights that were made without a variable show how they serve those that they have not seen."
    return alt.layer(zero, _dots(data, x, ".3f")).properties(
        width=330, height=alt.Step(26), title=_title("The stayers' first answers", note, simulated=simulated)
    )


def r_indicator(table: pd.DataFrame, level: float, simulated: bool) -> Chart:
    data = table[["r_adjusted", "r_low", "r_high"]].assign(wave=table["wave"].map(show))
    base = alt.Chart(data).encode(x=wave_axis(table["wave"]))
    band = base.mark_area(color=COLOURS[0], opacity=0.2).encode(y="r_low:Q", y2="r_high:Q")
    line = base.mark_line(color=COLOURS[0], point=alt.OverlayMarkDef(color=COLOURS[0])).encode(
        y=alt.Y("r_adjusted:Q", title="R-indicator", scale=alt.Scale(zero=False, domainMax=1)),
        tooltip=["wave:O", alt.Tooltip("r_adjusted:Q", format=".3f")],
    )
    note = f"Bias-adjusted, with {amount(100 * level)}% intervals. At 1, all groups of the variables respond alike."
    return alt.layer(band, line).properties(
        width=540, height=240, title=_title("Representativeness by wave", note, simulated=simulated)
    )


def partials(table: pd.DataFrame, wave: object, simulated: bool) -> Chart:
    rows = table[(table["wave"].map(show) == show(wave)) & (table["category"] != "")]
    notes = [f"The {_MOST_ROWS} groups that are furthest off."] * (len(rows) > _MOST_ROWS)
    rows = rows[rows.index.isin(rows["unconditional"].abs().nlargest(_MOST_ROWS).index)]
    values = rows["unconditional"]
    side = np.where(values < 0, "under-represented", "over-represented")
    bars = (
        alt.Chart(pd.DataFrame({"label": _labels(row_names(rows)), "value": values, "side": side}))
        .mark_bar(height=14)
        .encode(
            y=alt.Y("label:N", sort=None, axis=label_axis()),
            x=alt.X(
                "value:Q", title="Unconditional partial R-indicator", axis=_FEW_TICKS, scale=_around_zero(values, 0.01)
            ),
            color=colour("side", ["over-represented", "under-represented"]),
            tooltip=["label:N", alt.Tooltip("value:Q", format=".3f")],
        )
    )
    notes = notes if values.any() else ["All groups answered alike."]
    return bars.properties(
        width=330, height=alt.Step(26), title=_title(f"Who unbalances wave {show(wave)}", *notes, simulated=simulated)
    )
