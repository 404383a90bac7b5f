"""The forest plot of a finding as it is, weighted and bounded; and the plot of who left."""

from collections.abc import Iterator

import altair as alt
import pandas as pd

from pybridge.reanalysis.check import RobustnessCheck
from pybridge.reporting.robustness_text import (
    BOUND_NAMES,
    bounds_of,
    model_in_words,
    reported,
    term_format,
    term_headings,
)
from pybridge.reporting.style import COLOURS, GREY, INK, Chart, heading, label_axis, shortened, told_apart, wrapped
from pybridge.wording import amount, p_phrase

_WIDTH = 380
_MOST_TERMS = 12
_MOST_COMPARISONS = 30
#: Bounds get their own axis if their interval is this many times the estimate's, which they would squeeze to a dot.
_FAR_WIDER = 8
_COLOURS = {"Complete cases": GREY, "Weighted": COLOURS[0]} | dict.fromkeys(BOUND_NAMES.values(), COLOURS[5])


def forest(check: RobustnessCheck, simulated: bool) -> Chart:
    """Draw each term's estimates and bounds. Each term has an axis of its own, since each has its own unit."""
    panels = [
        _panel(title, rows, check.threshold)
        for place in reported(check)[:_MOST_TERMS]
        for title, rows in _parts(check, place)
    ]
    marks = f"Lines are {amount(100 * check.options.level)}% intervals" + ", and bars are bounds." * bool(check.trial)
    scale = " Coefficients are log-odds." * check.model.is_logit
    title = heading(
        "The estimates before and after weighting for attrition" + ", with bounds" * bool(check.trial),
        f"The model is {model_in_words(check)}.{scale} {marks.rstrip('.')}.",
        simulated=simulated,
        width=90,
    )
    return alt.vconcat(*panels, title=title, spacing=14)


def who_left(check: RobustnessCheck, simulated: bool) -> Chart:
    table = check.who_left.table.dropna(subset="standardised_difference")
    table = table.loc[table["standardised_difference"].abs().nlargest(_MOST_COMPARISONS).index]
    data = pd.DataFrame({"label": told_apart(map(wrapped, table["label"])), "size": table["standardised_difference"]})
    bars = alt.Chart(data).mark_bar(color=COLOURS[0], height=10)
    x = alt.X("size:Q", title="Leavers less stayers, in standard deviations")
    joint = check.who_left.joint_p_value
    title = heading(
        "How the leavers differed in their first answers",
        *([] if pd.isna(joint) else [f"Joint test: {p_phrase(joint)}."]),
        simulated=simulated,
    )
    y = alt.Y("label:N", sort=None, axis=label_axis())
    return bars.encode(x=x, y=y).properties(width=_WIDTH, height=alt.Step(26), title=title)


def _parts(check: RobustnessCheck, place: int) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield one term's rows, under a title for each axis that they need."""
    shown, row = term_format(check, place), check.reweighting.table.iloc[place]
    title = shortened(term_headings(check)[place], 80)
    unweighted = (row["unweighted"], row["unweighted"], row["unweighted_conf_low"], row["unweighted_conf_high"])
    weighted = (row["estimate"], row["estimate"], row["conf_low"], row["conf_high"])
    entries = {"Complete cases": unweighted, "Weighted": weighted}
    for _, bound in bounds_of(check, place).iterrows():
        entries[BOUND_NAMES[bound["method"]]] = tuple(bound[["low", "high", "conf_low", "conf_high"]])
    rows = pd.DataFrame(entries.values(), columns=["low", "high", "conf_low", "conf_high"]).assign(row=list(entries))
    is_bound = rows.index >= 2
    rows["text"] = [
        f"{shown.between(low, high) if bound else shown(low)}  [{shown(conf_low)}, {shown(conf_high)}]"
        for bound, (low, high, conf_low, conf_high) in zip(is_bound, entries.values(), strict=True)
    ]
    lengths = rows["conf_high"] - rows["conf_low"]
    is_apart = is_bound & ((lengths > _FAR_WIDER * lengths[1]) | (not check.bounds_are_on_same_scale))
    yield title, rows[~is_apart]
    if is_apart.any():
        where = "on a wider axis" if check.bounds_are_on_same_scale else "on the outcome at the last wave"
        yield f"{title}, {where}", rows[is_apart]


def _panel(title: str, rows: pd.DataFrame, threshold: float) -> Chart:
    colour = alt.Color("row:N", scale=alt.Scale(domain=list(_COLOURS), range=list(_COLOURS.values())), legend=None)
    base = alt.Chart(rows).encode(
        y=alt.Y("row:N", scale=alt.Scale(domain=list(rows["row"])), axis=label_axis(minExtent=130))
    )
    scale = alt.Scale(zero=False, padding=10, nice=False)
    x = alt.X("conf_low:Q", title=None, scale=scale, axis=alt.Axis(tickCount=6, grid=False))
    layers = [
        base.mark_rule(strokeWidth=1.5).encode(x=x, x2="conf_high:Q", color=colour),
        base.mark_rule(strokeWidth=7).encode(x="low:Q", x2="high:Q", color=colour),
        base.transform_filter("datum.low == datum.high")
        .mark_point(filled=True, size=70, opacity=1)
        .encode(x="low:Q", color=colour),
        base.mark_text(align="left", dx=10, fontSize=11, color=INK).encode(x=alt.value(_WIDTH), text="text:N"),
    ]
    if pd.notna(threshold):
        line = alt.Chart(pd.DataFrame({"at": [threshold]})).mark_rule(color=GREY, strokeDash=[3, 3]).encode(x="at:Q")
        layers.insert(0, line)
    named = alt.TitleParams(title, anchor="start", fontSize=12, frame="group", color=INK)
    return alt.layer(*layers, width=_WIDTH, height=22 * len(rows), title=named)
