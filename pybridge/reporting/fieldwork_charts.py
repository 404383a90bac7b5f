"""Charts of contact lists, experiments and a wave in the field."""

from functools import partial

import altair as alt
import numpy as np
import pandas as pd

from pybridge.columns import show
from pybridge.reporting.style import COLOURS, GREY, Chart, colour, heading, label_axis, told_apart, wrapped
from pybridge.wording import amount

_FEW_TICKS = alt.Axis(tickCount=5)
_PERCENT = alt.Axis(format=".0%", tickCount=5)
_MOST_GROUPS = 20
_ORDERS = {"recommended": "By risk", "missed-last": "Last wave's absentees first", "by lot": "By lot"}


def _rule(channel: str, value: float) -> alt.Chart:
    """Draw a dashed reference line at a value of the "x" or the "y" axis."""
    chart = alt.Chart(pd.DataFrame({"at": [value]})).mark_rule(color=GREY, strokeDash=[4, 3])
    return chart.encode(x="at:Q") if channel == "x" else chart.encode(y="at:Q")


def risk_histogram(risks: pd.Series, simulated: bool) -> Chart:
    counts, edges = np.histogram(risks, 20, (0, 1))
    bars = alt.Chart(pd.DataFrame({"low": edges[:-1], "high": edges[1:], "people": counts})).mark_bar(color=COLOURS[0])
    x = alt.X("low:Q", bin="binned", title="Risk of missing the coming wave", axis=_PERCENT)
    return bars.encode(x=x, x2="high:Q", y=alt.Y("people:Q", title="People")).properties(
        width=420, height=260, title=heading("Risks", "All active members.", simulated=simulated)
    )


def gains(curves: pd.DataFrame, contacts: int, simulated: bool) -> Chart:
    data = curves.drop_duplicates(["learner", "contacted"])
    data = data[["contacted", "reached", "y"]].assign(order=data["learner"].map(_ORDERS))
    lines = (
        alt.Chart(data)
        .mark_line()
        .encode(
            x=alt.X("contacted:Q", title="People contacted", axis=_FEW_TICKS),
            y=alt.Y("reached:Q", title="Of those, people who missed the wave", axis=_FEW_TICKS),
            color=colour("order", _ORDERS.values()),
            tooltip=[
                alt.Tooltip("contacted:Q", format=",.0f"),
                alt.Tooltip("reached:Q", format=",.0f"),
                alt.Tooltip("y:Q", title="Share of all misses", format=".1%"),
            ],
        )
    )
    note = f"At wave {show(curves['wave'].iloc[0])}, from what was known before it."
    if data["y"].max() < 0.995:
        note += f" The people passed over as long gone make up another {1 - data['y'].max():.0%} of all misses."
    marks = [_rule("x", contacts)] if contacts else []
    note += " The dashed line is this list's length." * bool(contacts)
    return alt.layer(*marks, lines).properties(
        width=420, height=280, title=heading("Whom a list would have reached", note, simulated=simulated, width=60)
    )


def power(curves: pd.DataFrame, wanted: float, level: float, simulated: bool) -> Chart:
    sure = curves.groupby("effect")["power"].min() > 0.995
    lines = (
        alt.Chart(curves[curves["effect"] <= (sure.idxmax() if sure.any() else np.inf)])
        .mark_line()
        .encode(
            x=alt.X("effect:Q", title="True effect, in points of response", axis=_FEW_TICKS),
            y=alt.Y("power:Q", title="Chance of detecting it", axis=_PERCENT, scale=alt.Scale(domain=[0, 1])),
            color=colour("arm", curves["arm"]),
            strokeDash=alt.StrokeDash("arm:N", sort=None, legend=None),  # arms of one size share a curve
            tooltip=["arm:N", "effect:Q", alt.Tooltip("power:Q", format=".0%")],
        )
    )
    note = f"Each arm against the held out, in a two-sided test at {amount(100 - 100 * level)}%."
    return alt.layer(_rule("y", wanted), lines).properties(
        width=420, height=260, title=heading("What the experiment can show", note, simulated=simulated)
    )


_EFFECT_TITLE = "Effect on response, in points"
_EFFECT_COLUMNS = ["arm", "effect", "conf_low", "conf_high"]
_EFFECT_TOOLTIP = ["arm:N", *(alt.Tooltip(f"{name}:Q", format=".1f") for name in _EFFECT_COLUMNS[1:])]


def arm_effects(table: pd.DataFrame, parts: pd.DataFrame, level: float, simulated: bool) -> Chart:
    """Draw each arm's effect on everybody, and on the tiers of risk or the groups in `parts`."""
    data = table[_EFFECT_COLUMNS].assign(people="Everybody")
    if len(parts):
        names = "Risk in the " + parts["tier"] if "tier" in parts else parts["group"]
        shown = names.unique().tolist()[:_MOST_GROUPS]
        labels = told_apart(wrapped(name, 40) for name in ["Everybody", *shown])[1:]
        data = pd.concat([data, parts[_EFFECT_COLUMNS].assign(people=names.map(dict(zip(shown, labels, strict=True))))])
        data = data.dropna(subset="people")
    base = alt.Chart(data).encode(
        y=alt.Y("people:N", sort=data["people"].unique().tolist(), axis=label_axis()),
        yOffset=alt.YOffset("arm:N", sort=table["arm"].tolist()),
        color=colour("arm", table["arm"]),
    )
    x = partial(alt.X, title=_EFFECT_TITLE, axis=_FEW_TICKS)
    intervals = base.mark_rule(strokeWidth=2).encode(x=x("conf_low:Q"), x2="conf_high:Q")
    points = base.mark_point(filled=True, size=60, opacity=1).encode(x=x("effect:Q"), tooltip=_EFFECT_TOOLTIP)
    note = f"Against the held out, with {level:.0%} intervals."
    return alt.layer(_rule("x", 0), intervals, points).properties(
        width=400,
        height=data["people"].nunique() * (26 + 12 * len(table)),
        title=heading("What each arm did", note, simulated=simulated),
    )


def effects_over_time(table: pd.DataFrame, later: pd.DataFrame, level: float, simulated: bool) -> Chart:
    data = pd.concat([table[_EFFECT_COLUMNS].assign(waves_later=0), later[[*_EFFECT_COLUMNS, "waves_later"]]])
    base = alt.Chart(data).encode(
        x=alt.X("waves_later:O", title="Waves after the one at which the arm was given", axis=alt.Axis(labelAngle=0)),
        xOffset=alt.XOffset("arm:N", sort=table["arm"].tolist()),
        color=colour("arm", table["arm"]),
    )
    y = partial(alt.Y, title=_EFFECT_TITLE, axis=_FEW_TICKS)
    intervals = base.mark_rule(strokeWidth=2).encode(y=y("conf_low:Q"), y2="conf_high:Q")
    points = base.mark_point(filled=True, size=60, opacity=1).encode(y=y("effect:Q"), tooltip=_EFFECT_TOOLTIP)
    note = f"Against the held out, with {level:.0%} intervals."
    return alt.layer(_rule("y", 0), intervals, points).properties(
        width=420, height=260, title=heading("Whether the effect lasts", note, simulated=simulated)
    )


def arm_balance(balance: pd.DataFrame, simulated: bool) -> Chart:
    names = balance["variable"] + (": " + balance["group"]).where(balance["group"] != "", "")
    widest = balance["std_difference"].abs().groupby(names, sort=False).max().nlargest(_MOST_GROUPS)
    shown = names[names.isin(widest.index)].unique().tolist()
    labels = dict(zip(shown, told_apart(wrapped(name, 40) for name in shown), strict=True))
    data = balance[["arm", "std_difference"]].assign(label=names.map(labels)).dropna()
    reach = max(0.2, float(widest.max()))
    points = (
        alt.Chart(data)
        .mark_point(filled=True, size=55, opacity=0.85)
        .encode(
            y=alt.Y("label:N", sort=list(labels.values()), axis=label_axis(grid=True)),
            x=alt.X(
                "std_difference:Q",
                title="Arm less held out, in standard deviations",
                scale=alt.Scale(domain=[-reach, reach], nice=True),
                axis=_FEW_TICKS,
            ),
            color=colour("arm", balance["arm"]),
            tooltip=["label:N", "arm:N", alt.Tooltip("std_difference:Q", format=".2f")],
        )
    )
    note = "On what was known before the arms were given, within blocks."
    note += f" The {len(shown)} widest gaps." * (names.nunique() > len(shown))
    return alt.layer(_rule("x", 0), points).properties(
        width=350, height=alt.Step(26), title=heading("How alike the arms were", note, simulated=simulated)
    )


def returns_by_day(returns: pd.DataFrame, final: pd.DataFrame, simulated: bool) -> Chart:
    wave = show(final["wave"].iloc[0])
    data = returns[["day", "rate"]].assign(wave=returns["wave"].map(show))
    names = [f"Wave {wave}", "Earlier waves"]
    data["kind"] = np.where(data["wave"] == wave, *names)
    x = alt.X("day:Q", title="Day of fieldwork", axis=alt.Axis(tickMinStep=1, format="d"))
    y = partial(alt.Y, title="Answered so far, % of those invited", axis=_FEW_TICKS)
    hue = alt.Color("kind:N", scale=alt.Scale(domain=names, range=[COLOURS[0], GREY]))
    hue = hue.legend(title=None, orient="top", symbolOpacity=1)
    tooltip = ["wave:N", "day:Q", alt.Tooltip("rate:Q", format=".1f")]
    earlier = alt.Chart(data[data["wave"] != wave]).mark_line(strokeWidth=1, opacity=0.6)
    current = alt.Chart(data[data["wave"] == wave]).mark_line(strokeWidth=3, point=alt.OverlayMarkDef(size=20))
    shares = 100 * final[["expected", "low", "high"]].div(final["invited"], axis=0)
    end = alt.Chart(shares.assign(day=data["day"].max())).encode(x=x)
    note = "The diamond and its bar are the expected final rate and its interval."
    return alt.layer(
        earlier.encode(x=x, y=y("rate:Q"), color=hue, detail="wave:N", tooltip=tooltip),
        current.encode(x=x, y=y("rate:Q"), color=hue, tooltip=tooltip),
        end.mark_rule(color=COLOURS[0], strokeWidth=3).encode(y=y("low:Q"), y2="high:Q"),
        end.mark_point(shape="diamond", filled=True, size=90, color=COLOURS[0], opacity=1).encode(y=y("expected:Q")),
    ).properties(width=540, height=280, title=heading("Returns by day", note, simulated=simulated))


def group_progress(groups: pd.DataFrame, simulated: bool) -> Chart:
    rows = groups.sort_values("slower_than_usual", ascending=False, kind="stable")[:_MOST_GROUPS].sort_values("gap")
    labels = told_apart(wrapped(text, 40) for text in rows["variable"] + ": " + rows["group"])
    kinds = {"So far": rows["rate"], "Usual at this pace": rows["usual"], "Expected in the end": rows["expected_final"]}
    data = pd.DataFrame({"label": labels, **kinds}).melt("label", var_name="kind", value_name="rate")
    points = (
        alt.Chart(data)
        .mark_point(filled=True, size=55, opacity=0.85)
        .encode(
            y=alt.Y("label:N", sort=labels, axis=label_axis(grid=True)),
            x=alt.X("rate:Q", title="Answered, % of those invited", scale=alt.Scale(zero=False), axis=_FEW_TICKS),
            color=colour("kind", kinds),
            tooltip=["label:N", "kind:N", alt.Tooltip("rate:Q", format=".1f")],
        )
    )
    note = "The groups are as on joining, and the lowest so far come first."
    return points.properties(
        width=350, height=alt.Step(26), title=heading("Groups that lag", note, simulated=simulated)
    )
