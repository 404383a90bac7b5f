"""Forest plots and their diagnostics."""

from collections.abc import Hashable
from typing import Any, get_args

import altair as alt
import numpy as np
import pandas as pd

from pybridge.declarations.effects import Scale
from pybridge.effects.analysis import Estimates
from pybridge.effects.terms import Factor, Term
from pybridge.errors import InputError
from pybridge.reporting.display import figures
from pybridge.reporting.effect_text import NO_GROUP, headings, is_per_unit, level_text
from pybridge.reporting.style import (
    COLOURS,
    GREY,
    INK,
    LABEL_WIDTH,
    Chart,
    colour,
    heading,
    label_axis,
    shortened,
    told_apart,
    wrapped,
)

#: In pixels.
_WIDTH, _CHARACTER_WIDTH, _INDENT = 340, 5.6, 14
_POINTWISE, _JOINT = ["estimate", "conf_low", "conf_high"], ["joint_low", "joint_high"]


def scales_of(estimates: Estimates) -> list[Scale]:
    """The scales on which these effects can be drawn. A linear model's own scale goes by the first name."""
    offered = {"log-odds": True, "odds-ratio": estimates.design.logit, "points": "ame" in estimates.table}
    return [scale for scale in get_args(Scale) if offered[scale]]


def forest(estimates: Estimates, scale: Scale = "log-odds", simulated: bool = False) -> Chart:
    table, design = estimates.table, estimates.design
    if scale not in scales_of(estimates):
        raise InputError(f"This model has no scale '{scale}'. Choose {' or '.join(scales_of(estimates))}.")
    rows, axis = table[_POINTWISE + _JOINT], _unit(estimates)
    legend = f"Thick, and in brackets: {level_text(estimates)} intervals. Thin: for all terms at once."
    if scale == "points":
        rows, axis = table[["ame", "ame_low", "ame_high"]].set_axis(_POINTWISE, axis=1), "Effect in percentage points"
        legend = f"Average marginal effects, with {level_text(estimates)} intervals."
    elif scale == "odds-ratio":
        rows, axis = rows.clip(-50, 50).map(np.exp), "Odds ratio"
    subheadings, labels = zip(*map(_term_labels, design.terms), strict=True)
    rows = rows.assign(
        group=headings(table), variable=table["variable"], subheading=subheadings, label=labels, term=table["label"]
    )
    title = heading(
        f"Effects on “{design.outcome_label}”",
        f"Method: {design.options.method}, n = {len(design.outcome):,}. {legend}",
        simulated=simulated,
    )
    return _intervals(rows, axis, ratio=scale == "odds-ratio").properties(title=title)


def subgroup_forest(estimates: Estimates, simulated: bool) -> Chart:
    found = estimates.subgroups
    rows = found[_POINTWISE].assign(
        group=NO_GROUP,
        variable=found["label"],
        subheading=found["label"].map(wrapped),
        label=found["subgroup"].map(wrapped),
        term=found["subgroup"],
    )
    title = heading(
        "Effects within subgroups",
        f"Main effect + interaction, with any other moderator at its reference or mean. {level_text(estimates)} CIs.",
        simulated=simulated,
    )
    return _intervals(rows, _unit(estimates)).properties(title=title)


def side_by_side(rows: pd.DataFrame, by: str, title: str, axis: str, simulated: bool) -> Chart:
    """Several intervals for each term, told apart by the column `by`."""
    rows = rows.dropna(subset="estimate")
    terms = rows.drop_duplicates("term")
    names = dict(zip(terms["term"], told_apart(terms["label"].map(wrapped)), strict=True))
    data = rows[_POINTWISE].assign(label=rows["term"].map(names), series=rows[by].astype(str))
    order = data["series"].unique().tolist()
    base = alt.Chart(data).encode(
        y=alt.Y("label:N", sort=None, axis=label_axis()),
        yOffset=alt.YOffset("series:N", sort=order),
        color=colour("series", order),
    )
    layers = alt.layer(
        _null_line(data, 0),
        base.mark_rule(strokeWidth=2).encode(x=_x("conf_low", alt.Axis(title=axis, tickCount=5)), x2="conf_high:Q"),
        base.mark_point(filled=True, opacity=1).encode(
            x=_x("estimate"), tooltip=["series:N", alt.Tooltip("estimate:Q", format=".3~g")]
        ),
    )
    return layers.resolve_axis(x="independent").properties(
        width=420, height=len(names) * (8 * len(order) + 12), title=heading(title, simulated=simulated)
    )


def comparison_chart(estimates: Estimates, rows: pd.DataFrame, simulated: bool) -> Chart:
    return side_by_side(rows, "estimator", "The same terms with other controls", _unit(estimates), simulated)


def penalty_chart(estimates: Estimates, rows: pd.DataFrame, simulated: bool) -> Chart:
    scaled = rows.assign(penalty=rows["penalty_scale"].map("{:g} × the penalty".format))
    return side_by_side(scaled, "penalty", "The estimates along a range of penalties", _unit(estimates), simulated)


def _unit(estimates: Estimates) -> str:
    return "Effect on the log-odds" if estimates.design.logit else "Effect on the outcome"


def _joined(first: str, second: str) -> str:
    return f"{first} {second}" if len(first + second) < LABEL_WIDTH else f"{shortened(first)}\n{shortened(second)}"


def _term_labels(term: Term) -> tuple[str, str]:
    """A subheading for the terms of one treatment, if it has several, and this term's label."""
    factors = [factor for factor, _ in term.parts]
    factor, level = term.parts[0]
    if len(factors) > 1:
        if all(len(each.levels) == 1 for each in factors):
            first, second = (Term((part,)).label for part in term.parts)
            return "", _joined(first, f"× {second}")
        categories = [each.categories[place] for each, place in term.parts if place and not _is_number(each)]
        return _joined(factor.label, f"× {factors[1].label}"), wrapped(" × ".join(categories))
    if level is None or is_per_unit(factor):
        return "", wrapped(f"{factor.label} (per unit)")
    if _is_number(factor):
        return "", wrapped(factor.label)
    versus = f"(vs {factor.categories[0]})"
    if len(factor.levels) > 1:
        return _joined(factor.label, versus), wrapped(factor.categories[level])
    return "", _joined(f"{factor.label}:", f"{factor.categories[level]} {versus}")


def _is_number(factor: Factor) -> bool:
    return is_per_unit(factor) or factor.categories == ("0", "1")


def _figures(estimate: float, low: float, high: float) -> str:
    if np.isnan(estimate):
        return "not estimable"
    return "{}  [{}, {}]".format(*figures((estimate, low, high), (high - low) / 4, 2))


def _x(field: str, axis: alt.Axis | None = None, ratio: bool = False) -> alt.X:
    return alt.X(f"{field}:Q", axis=axis, scale=alt.Scale(type="log" if ratio else "linear", nice=False, padding=10))


def _ticks(rows: pd.DataFrame, ratio: bool) -> dict[str, Any]:
    """Vega crowds a wide log axis with 0.3, 0.4, 0.5 and so on."""
    if not ratio:
        return {"tickCount": 5}
    span = max(rows["conf_high"].max(), 1) / min(rows["conf_low"].min(), 1)
    steps = (1,) if span > 300 else (1, 2, 5) if span > 8 else (1, 1.5, 2, 3, 5, 7)
    values = [float(f"{step}e{power}") for power in range(-6, 7) for step in steps]
    return {"values": values, "format": "~g"} if span > 2 else {"tickCount": 5, "format": "~g"}


def _null_line(rows: pd.DataFrame, null: int) -> alt.Chart:
    """It carries a second axis on top, since a long chart's own is out of sight."""
    top = alt.Axis(title=None, orient="top", grid=False, **_ticks(rows, null == 1))
    one_row = alt.Chart(rows).transform_aggregate(terms="count()").transform_calculate(none=str(null))
    return one_row.mark_rule(color=GREY, strokeDash=[4, 3]).encode(x=_x("none", top, null == 1))


def _with_headings(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows sorted into their groups and variables, each below a row that names it."""
    grouped = (rows["group"] != NO_GROUP).any()
    lines: list[dict[Hashable, Any]] = []
    for group, members in rows.groupby("group", sort=False):
        if grouped:
            lines.append({"label": wrapped(str(group)), "role": "heading"})
        for _, terms in members.groupby("variable", sort=False):
            if subheading := terms["subheading"].iloc[0]:
                lines.append({"label": subheading, "role": "subheading"})
            lines += terms.assign(role="member" if subheading else "term").to_dict("records")
    return pd.DataFrame(lines).drop(columns=["group", "variable", "subheading"]).fillna({"figures": ""})


def _intervals(rows: pd.DataFrame, axis: str, ratio: bool = False) -> alt.LayerChart:
    """Labels, intervals and figures side by side, with the rows sorted into their groups."""
    rows = _with_headings(rows.assign(figures=[_figures(*row) for row in rows[_POINTWISE].to_numpy()]))
    rows = rows.assign(row=range(len(rows)))
    lines = rows["label"].str.split("\n")
    label_width = _CHARACTER_WIDTH * lines.explode().str.len().max() + _INDENT
    guides = alt.Axis(title=None, labels=False, ticks=False, domain=False, grid=True, gridOpacity=0.35)
    base = alt.Chart(rows).encode(y=alt.Y("row:O", axis=guides, scale=alt.Scale(domain=rows["row"].tolist())))
    labels = base.mark_text(
        color=INK,
        align="left",
        x=-label_width - 8,
        dx=alt.ExprRef(f"datum.role == 'member' ? {_INDENT} : 0"),
        fontSize=11,
        fontWeight=alt.ExprRef("datum.role == 'heading' ? 'bold' : 'normal'"),
        lineBreak="\n",
        lineHeight=11,
        dy=alt.ExprRef("indexof(datum.label, '\\n') < 0 ? 0 : -5.5"),
    )
    bottom = alt.Axis(title=axis, **_ticks(rows, ratio))
    layers = [
        _null_line(rows, int(ratio)),
        labels.encode(text="label:N"),
        base.mark_text(color=INK, align="left", x=_WIDTH + 10, fontSize=11).encode(text="figures:N"),
        base.mark_rule(color=COLOURS[0], strokeWidth=3.5).encode(x=_x("conf_low", bottom, ratio), x2="conf_high:Q"),
    ]
    if "joint_low" in rows:
        layers.append(base.mark_rule(color=COLOURS[0]).encode(x=_x("joint_low", ratio=ratio), x2="joint_high:Q"))
    points = base.mark_point(color=COLOURS[0], fill="white", size=50, opacity=1)
    layers.append(points.encode(x=_x("estimate", ratio=ratio), tooltip="term:N"))
    height = (26 if lines.map(len).max() > 1 else 19) * len(rows)
    return alt.layer(*layers, width=_WIDTH, height=height).resolve_axis(x="independent")
