"""Forest plots and their diagnostics."""

from collections.abc import Hashable
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from pybridge.declarations.effects import Scale
from pybridge.effects.terms import Factor, Term
from pybridge.hazard.fit import Fit
from pybridge.hazard.subgroups import GroupEffects
from pybridge.reporting.effect_scales import POINTWISE, interval_on, on_scale, require_scale, scale_title
from pybridge.reporting.effect_tables import model_title, models_of, stacked_models
from pybridge.reporting.effect_text import (
    NO_GROUP,
    equality_text,
    full_labels,
    has_controls,
    headings,
    is_per_unit,
    level_text,
    sample_text,
)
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
    wrapped_term,
)
from pybridge.wording import amount, figures

#: In pixels.
_WIDTH = 300
_CHARACTER_WIDTH = 5.6
_INDENT = 14
_UNADJUSTED_BELOW = 7
_JOINT = ["joint_low", "joint_high"]
_UNADJUSTED = [f"unadjusted_{name}" for name in POINTWISE]


def forest(fit: Fit, scale: Scale = "log-odds", simulated: bool = False) -> Chart:
    table = fit.table
    rows = on_scale(table, require_scale(fit, scale))[POINTWISE]
    legend = f"Thick, and in brackets: {level_text(fit)} intervals. Thin: for all terms at once."
    if scale == "points":
        legend = f"Average marginal effects, with {level_text(fit)} intervals."
    else:
        rows = rows.join(table[_JOINT].clip(-50, 50).map(np.exp) if scale == "odds-ratio" else table[_JOINT])
    if has_controls(fit):
        rows = rows.join(pd.DataFrame(interval_on(fit.details.unadjusted, scale)).add_prefix("unadjusted_"))
        legend += " Grey, and in the last column: unadjusted, without any control."
    subheadings, labels = zip(*map(_term_labels, fit.design.terms), strict=True)
    rows = rows.assign(
        group=headings(table), variable=table["variable"], subheading=subheadings, label=labels, term=table["label"]
    )
    title = heading(
        f"Effects on “{fit.design.outcome_label}”",
        sample_text(fit),
        f"Method: {fit.design.options.method}. {legend}",
        simulated=simulated,
    )
    return _intervals(rows, scale_title(fit, scale), ratio=scale == "odds-ratio").properties(title=title)


def subgroup_forest(fit: Fit, simulated: bool) -> Chart:
    """Draw the effects within subgroups that the model's interactions imply."""
    title = heading(
        "Effects within subgroups",
        sample_text(fit),
        f"Main effect + interaction, with any other moderator at its reference or mean. {level_text(fit)} intervals.",
        simulated=simulated,
    )
    return _nested_forest(fit, fit.subgroups, fit.subgroups["subgroup"], "log-odds").properties(title=title)


def by_group_forest(fit: Fit, groups: GroupEffects, scale: Scale, simulated: bool) -> Chart:
    title = heading(
        f"Effects on “{fit.design.outcome_label}”, by “{groups.label}”",
        sample_text(fit),
        f"Each group has a model of its own. {level_text(fit)} intervals. {equality_text(groups)}",
        simulated=simulated,
    )
    chart = _nested_forest(fit, groups.table, groups.table["subgroup"], require_scale(fit, scale))
    return chart.properties(title=title)


def models_forest(fit: Fit, scale: Scale, simulated: bool) -> Chart:
    models = models_of(fit)
    table = stacked_models(fit)
    for model in models.values():
        require_scale(model, scale)
    lines = [
        f"{model_title(name)}: “{model.design.outcome_label}”; {sample_text(model)}" for name, model in models.items()
    ]
    lines += [f"{model_title(name)}: not estimable." for name in fit.failed]
    title = heading("The models side by side", *lines, f"{level_text(fit)} intervals.", simulated=simulated)
    terms = table["subject"] + ": " + table["contrast"]
    return _nested_forest(fit, table, table["model"].map(model_title), scale, terms).properties(title=title)


def _nested_forest(
    fit: Fit, table: pd.DataFrame, members: pd.Series, scale: Scale, terms: pd.Series | None = None
) -> alt.LayerChart:
    """Draw each term as a subheading, over one interval for each of `members`."""
    terms = table["term"].map(full_labels(fit)) if terms is None else terms
    rows = on_scale(table, scale)[POINTWISE].assign(
        group=NO_GROUP, variable=terms, subheading=terms.map(wrapped_term), label=members.map(wrapped), term=members
    )
    return _intervals(rows, scale_title(fit, scale), ratio=scale == "odds-ratio")


def side_by_side(rows: pd.DataFrame, by: str, title: str, axis: str, simulated: bool, subtitle: str = "") -> Chart:
    """Draw several intervals for each term, told apart by the column `by`."""
    rows = rows.dropna(subset="estimate")
    terms = rows.drop_duplicates("term")
    names = dict(zip(terms["term"], told_apart(terms["label"].map(wrapped_term)), strict=True))
    data = rows[POINTWISE].assign(label=rows["term"].map(names), series=rows[by].astype(str))
    order = data["series"].unique().tolist()
    base = alt.Chart().encode(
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
        data=data,
    )
    return layers.resolve_axis(x="independent").properties(
        width=420, height=len(names) * (8 * len(order) + 12), title=heading(title, subtitle, simulated=simulated)
    )


def comparison_chart(fit: Fit, rows: pd.DataFrame, simulated: bool) -> Chart:
    return _diagnostic(fit, rows, "estimator", "The same terms with other controls", simulated)


def penalty_chart(fit: Fit, rows: pd.DataFrame, simulated: bool) -> Chart:
    scaled = rows.assign(penalty=rows["penalty_scale"].map(amount) + " × the penalty")
    return _diagnostic(fit, scaled, "penalty", "The estimates along a range of penalties", simulated)


def _diagnostic(fit: Fit, rows: pd.DataFrame, by: str, title: str, simulated: bool) -> Chart:
    labelled = rows.assign(label=rows["term"].map(full_labels(fit)))
    return side_by_side(labelled, by, title, scale_title(fit, "log-odds"), simulated, sample_text(fit))


def _joined(first: str, second: str) -> str:
    return f"{first} {second}" if len(first + second) < LABEL_WIDTH else f"{shortened(first)}\n{shortened(second)}"


def _term_labels(term: Term) -> tuple[str, str]:
    """Give a subheading for the terms of one treatment, if it has several, and this term's label."""
    factors = [factor for factor, _ in term.parts]
    factor, level = term.parts[0]
    if len(factors) > 1:
        if all(len(each.levels) == 1 for each in factors):
            first, second = (_term_labels(Term((part,)))[1].replace("\n", " ") for part in term.parts)
            return "", _joined(first, f"× {second}")
        return _joined(factor.label, f"× {factors[1].label}"), wrapped(term.contrast)
    if level is None or is_per_unit(factor):
        return "", wrapped(f"{factor.label} (per unit)")
    if _is_number(factor):
        return "", wrapped(f"{factor.label} (1 vs 0)")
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
    """Choose an axis's ticks. Left to itself, Vega crowds a wide log axis with 0.3, 0.4, 0.5 and so on."""
    if not ratio:
        return {"tickCount": 5}
    span = max(rows["conf_high"].max(), 1) / min(rows["conf_low"].min(), 1)
    steps = (1,) if span > 300 else (1, 2, 5) if span > 8 else (1, 1.5, 2, 3, 5, 7)
    values = [float(f"{step}e{power}") for power in range(-6, 7) for step in steps]
    return {"values": values, "format": "~g"} if span > 2 else {"tickCount": 5, "format": "~g"}


def _null_line(rows: pd.DataFrame, null: int) -> alt.Chart:
    """Draw the line of no effect. It carries a second axis on top, since a long chart's own is out of sight."""
    top = alt.Axis(title=None, orient="top", grid=False, **_ticks(rows, null == 1))
    one_row = alt.Chart().transform_aggregate(terms="count()").transform_calculate(none=str(null))
    return one_row.mark_rule(color=GREY, strokeDash=[4, 3]).encode(x=_x("none", top, null == 1))


def _with_headings(rows: pd.DataFrame) -> pd.DataFrame:
    """Sort the rows into their groups and variables, each below a row that names it."""
    grouped = (rows["group"] != NO_GROUP).any()
    lines: list[dict[Hashable, Any]] = []
    for group, members in rows.groupby("group", sort=False):
        if grouped:
            lines.append({"label": wrapped(str(group)), "role": "heading"})
        for _, terms in members.groupby("variable", sort=False):
            if subheading := terms["subheading"].iloc[0]:
                lines.append({"label": subheading, "role": "subheading"})
            lines += terms.assign(role="member" if subheading else "term").to_dict("records")
    return (
        pd.DataFrame(lines)
        .drop(columns=["group", "variable", "subheading"])
        .fillna({"figures": "", "unadjusted_figures": ""})
    )


def _unadjusted_layers(base: alt.Chart, ratio: bool, figures_at: float) -> list[alt.Chart]:
    estimate, low, high = _UNADJUSTED
    return [
        base.mark_rule(color=GREY, yOffset=_UNADJUSTED_BELOW).encode(x=_x(low, ratio=ratio), x2=f"{high}:Q"),
        base.mark_point(color=GREY, shape="diamond", filled=True, size=40, opacity=1, yOffset=_UNADJUSTED_BELOW).encode(
            x=_x(estimate, ratio=ratio)
        ),
        base.mark_text(color=GREY, align="left", x=figures_at, fontSize=11).encode(text="unadjusted_figures:N"),
    ]


def _intervals(rows: pd.DataFrame, axis: str, ratio: bool = False) -> alt.LayerChart:
    """Draw labels, intervals and figures side by side, with the rows sorted into their groups."""
    with_unadjusted = _UNADJUSTED[0] in rows
    rows = rows.assign(figures=[_figures(*row) for row in rows[POINTWISE].to_numpy()])
    if with_unadjusted:
        centres = [figures([centre], (high - low) / 4, 2)[0] for centre, low, high in rows[_UNADJUSTED].to_numpy()]
        rows = rows.assign(unadjusted_figures=centres)
    rows = _with_headings(rows)
    rows = rows.assign(row=range(len(rows)))
    lines = rows["label"].str.split("\n")
    label_width = _CHARACTER_WIDTH * lines.explode().str.len().max() + _INDENT
    guides = alt.Axis(title=None, labels=False, ticks=False, domain=False, grid=True, gridOpacity=0.35)
    base = alt.Chart().encode(y=alt.Y("row:O", axis=guides, scale=alt.Scale(domain=rows["row"].tolist())))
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
    if with_unadjusted:
        layers += _unadjusted_layers(base, ratio, _WIDTH + 24 + _CHARACTER_WIDTH * rows["figures"].str.len().max())
    points = base.mark_point(color=COLOURS[0], fill="white", size=50, opacity=1)
    layers.append(points.encode(x=_x("estimate", ratio=ratio), tooltip="term:N"))
    height = (26 if with_unadjusted or lines.map(len).max() > 1 else 19) * len(rows)
    return alt.layer(*layers, data=rows, width=_WIDTH, height=height).resolve_axis(x="independent")
