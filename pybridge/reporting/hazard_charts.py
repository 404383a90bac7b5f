"""Retention curves, and effects over time in the panel."""

import altair as alt
import pandas as pd

from pybridge.declarations.effects import Scale
from pybridge.errors import listing
from pybridge.hazard.fit import Fit
from pybridge.hazard.retention import MOST_UNMATCHED, Retention
from pybridge.hazard.subgroups import GroupEffects
from pybridge.reporting.effect_scales import POINTWISE, on_scale, require_scale, scale_title
from pybridge.reporting.effect_text import SURVIVORS, design_text, equality_text, full_labels, level_text, sample_text
from pybridge.reporting.style import (
    COLOURS,
    GREY,
    INK,
    Chart,
    heading,
    label_axis,
    shortened,
    told_apart,
    wrapped_header,
    wrapped_term,
)
from pybridge.wording import counted

#: In pixels, for each of two panels in a row.
_WIDTH = 250
#: The numbers at risk are printed for at most this many times.
_MOST_TIMES = 7
#: Further groups repeat the colours with other dashes.
_DASHES = [[1, 0], [5, 3]]


def retention_chart(fit: Fit, found: Retention, variable: str, simulated: bool) -> Chart:
    curves = found.curves[found.curves["variable"] == variable]
    groups = curves["group"].unique().tolist()
    names = dict(zip(groups, told_apart(shortened(group, 28) for group in groups), strict=True))
    curves = curves.assign(group=curves["group"].map(names))
    order = list(names.values())
    last = int(curves["time"].max())
    times = list(range(0, last + 1, -(-(last + 1) // _MOST_TIMES)))
    x_scale = alt.Scale(domain=[0, last], nice=False, padding=14)
    x = alt.X(
        "time:Q", title=f"Waves since {curves['since'].iloc[0]}", scale=x_scale, axis=alt.Axis(values=times, format="d")
    )
    y_scale = alt.Scale(domain=[max(curves["conf_low"].min() - 0.02, 0), 1], nice=False)
    legend = alt.Legend(title=None, orient="top", columns=4, symbolType="stroke", symbolOpacity=1)
    colour = alt.Color("group:N", scale=alt.Scale(domain=order, range=COLOURS), legend=legend)
    dashes = [_DASHES[place // len(COLOURS)] for place in range(len(order))]
    dash = alt.StrokeDash("group:N", scale=alt.Scale(domain=order, range=dashes), legend=legend)

    def panel(adjustment: str, title: str, axis: alt.Axis) -> Chart:
        rows = curves.loc[curves["adjustment"] == adjustment, ["group", "time", "retention", "conf_low", "conf_high"]]
        base = alt.Chart(rows).encode(x=x, color=colour)
        bands = base.mark_area(opacity=0.15, interpolate="step-after").encode(
            y=alt.Y("conf_low:Q", scale=y_scale, axis=axis), y2="conf_high:Q"
        )
        lines = base.mark_line(interpolate="step-after").encode(y="retention:Q", strokeDash=dash)
        return alt.layer(bands, lines, width=_WIDTH, height=220, title=alt.TitleParams(title, fontSize=12))

    plain = curves[curves["adjustment"] == "plain"]
    at_risk = alt.Chart(plain.loc[plain["time"].isin(times), ["group", "time", "at_risk"]])
    numbers = at_risk.mark_text(color=INK, fontSize=10).encode(
        x=alt.X("time:Q", scale=x_scale, axis=None),
        y=alt.Y("group:N", sort=order, axis=label_axis()),
        text=alt.Text("at_risk:Q", format=","),
    )
    numbers = numbers.properties(
        width=_WIDTH,
        height=15 * len(order),
        title=alt.TitleParams("Number at risk", fontSize=11, anchor="start", frame="group"),
    )
    left = panel("plain", "Plain", alt.Axis(format="%", title=f"Share with {found.measure}".replace("with not", "not")))
    right = panel("adjusted", "Adjusted for the controls", alt.Axis(format="%", title=None))
    unmatched = curves.loc[curves["unmatched"] > MOST_UNMATCHED, "group"].unique().tolist()
    weights = design_text(fit).get("weights")
    people = plain.groupby("group")["at_risk"].max().sum()
    facts = [
        f"{counted(people, 'person')}, {counted(plain['events'].sum(), 'event')}",
        f"weighted by {weights}" if weights else "unweighted",
    ]
    facts += [f"only where {fit.design.restriction}"] if fit.design.restriction else []
    title = heading(
        f"Retention by “{curves['label'].iloc[0]}”",
        f"{'; '.join(facts)}.",
        f"Kaplan-Meier curves with {level_text(fit)} intervals, for the groups as they were at the start.",
        f"The adjustment extrapolates for {listing(unmatched)}: many people are unlike anyone there."
        if unmatched
        else "",
        simulated=simulated,
        width=80,
    )
    return alt.hconcat(alt.vconcat(left, numbers, spacing=8), right, title=title)


def over_time_chart(fit: Fit, found: GroupEffects, scale: Scale, simulated: bool) -> Chart:
    """Draw a plot for each term, with the estimate over all waves as a dashed line."""
    labels = full_labels(fit)
    names = dict(zip(labels, told_apart(wrapped_term(label, 44) for label in labels.values()), strict=True))
    overall = on_scale(fit.table, require_scale(fit, scale)).set_index("term")["estimate"]
    table = on_scale(found.table, scale).dropna(subset="estimate")
    is_ratio = scale == "odds-ratio"
    rows: pd.DataFrame = table[["subgroup", *POINTWISE]].assign(
        term=table["term"].map(names), overall=table["term"].map(overall), none=int(is_ratio)
    )
    periods = alt.Scale(domain=found.table["subgroup"].unique().tolist())
    x = alt.X("subgroup:O", title=found.label, scale=periods, axis=alt.Axis(labelAngle=0))
    y_scale = alt.Scale(type="log" if is_ratio else "linear", nice=False, padding=8)
    y = alt.Y("conf_low:Q", title=scale_title(fit, scale), scale=y_scale, axis=alt.Axis(tickCount=4))
    base = alt.Chart()
    layers = alt.layer(
        base.mark_rule(color=GREY).encode(y="none:Q"),
        base.mark_rule(color=COLOURS[1], strokeDash=[4, 3]).encode(y="overall:Q"),
        base.mark_rule(color=COLOURS[0], strokeWidth=2).encode(x=x, y=y, y2="conf_high:Q"),
        base.mark_point(color=COLOURS[0], fill="white", size=45, opacity=1).encode(x=x, y="estimate:Q"),
        data=rows,
    ).properties(width=_WIDTH, height=150)
    title = heading(
        f"Effects on “{fit.design.outcome_label}” by time in the panel",
        sample_text(fit),
        f"{level_text(fit)} intervals; dashed: all waves together. {equality_text(found)}",
        SURVIVORS,
        simulated=simulated,
        width=80,
    )
    facet = alt.Facet("term:N", sort=list(names.values()), header=wrapped_header(_WIDTH + 40))
    return layers.facet(facet, columns=2, title=title).resolve_scale(y="independent").resolve_axis(x="independent")
