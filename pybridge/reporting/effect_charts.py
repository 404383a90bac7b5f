"""Forest plots and their diagnostics."""

import altair as alt
import numpy as np
import pandas as pd

from pybridge.effects.analysis import Estimates
from pybridge.effects.options import Scale
from pybridge.errors import InputError
from pybridge.reporting.style import COLOURS, GREY, Chart, axis_labels, colour, heading, label_axis, wrapped

_ROW_HEIGHT, _WIDTH = 26, 420
_ENDS = ["estimate", "conf_low", "conf_high", "joint_low", "joint_high"]


def forest(estimates: Estimates, scale: Scale = "log-odds", simulated: bool = False) -> Chart:
    table, design = estimates.table, estimates.design
    if scale not in ("log-odds", "odds-ratio", "points"):
        raise InputError(f"There is no scale '{scale}'. Choose log-odds, odds-ratio or points.")
    if (scale == "points" and "ame" not in table) or (scale == "odds-ratio" and not design.logit):
        raise InputError(f"This model has no effects on the {scale} scale. Use the default scale.")
    level = (
        f"{design.options.level:.0%}"
        if round(design.options.level * 100, 6) % 1 == 0
        else f"{design.options.level:.1%}"
    )
    rows = table[_ENDS].copy()
    legend = f"Thick: {level} intervals. Thin: intervals that hold for all terms at once."
    if scale == "points":
        rows = table[["ame", "ame_low", "ame_high", "ame_low", "ame_high"]].set_axis(_ENDS, axis=1)
        legend = f"Lines: {level} intervals."
    elif scale == "odds-ratio":
        rows = rows.clip(-50, 50).map(np.exp)
    main = ~table["variable"].isin([term.variable for term in design.terms if len(term.parts) > 1])
    versus = np.where(main & ~table["reference"].isin(["", "0"]), " (vs " + table["reference"] + ")", "")
    labels = table["label"].map(lambda label: label if len(label) <= 62 else f"{label[:30]}… {label[-30:]}") + versus
    rows = rows.assign(
        label=axis_labels(labels, table["term"]),
        group=table["group"].replace("", "Treatments"),
        remark=np.where(table["estimate"].isna(), "not estimable", ""),
    )
    axis = {
        "log-odds": _unit(estimates),
        "odds-ratio": "Odds ratio",
        "points": "Average marginal effect, percentage points",
    }[scale]
    x_scale = alt.Scale(type="log", nice=False, padding=12) if scale == "odds-ratio" else alt.Scale(nice=True)
    rows["null"] = 1 if scale == "odds-ratio" else 0
    base = alt.Chart(rows).encode(y=alt.Y("label:N", sort=None, axis=label_axis(grid=True, gridOpacity=0.35)))

    def x(field: str) -> alt.X:
        return alt.X(f"{field}:Q", title=axis, scale=x_scale)

    layers = alt.layer(
        alt.Chart(rows).mark_rule(color=GREY, strokeDash=[4, 3]).encode(x=x("null")),
        base.mark_rule(color=COLOURS[0], strokeWidth=1).encode(x=x("joint_low"), x2="joint_high:Q"),
        base.mark_rule(color=COLOURS[0], strokeWidth=3.5).encode(x=x("conf_low"), x2="conf_high:Q"),
        base.mark_point(color=COLOURS[0], fill="white", size=50, opacity=1).encode(
            x=x("estimate"),
            tooltip=[alt.Tooltip("label:N"), *(alt.Tooltip(f"{end}:Q", format=".3f") for end in _ENDS[:3])],
        ),
        base.mark_text(color=GREY, align="left", dx=6, fontStyle="italic").encode(x=x("null"), text="remark:N"),
    ).properties(width=_WIDTH, height=alt.Step(_ROW_HEIGHT))
    title = heading(
        f"Effects on “{design.outcome_label}”",
        f"{design.options.method}, n = {len(design.outcome):,}. {legend}",
        simulated=simulated,
    )
    if rows["group"].nunique() == 1:
        return layers.properties(title=title)
    header = alt.Header(
        title=None, labelOrient="top", labelAnchor="start", labelFontWeight="bold", labelFontSize=12, labelPadding=4
    )
    groups = alt.Row("group:N", sort=list(dict.fromkeys(rows["group"])), header=header)
    return layers.facet(row=groups, spacing=10).resolve_scale(y="independent").properties(title=title)


def side_by_side(rows: pd.DataFrame, by: str, title: str, axis: str, simulated: bool) -> Chart:
    """Several intervals for each term, told apart by the column `by`."""
    rows = rows.dropna(subset="estimate")
    terms = rows.drop_duplicates("term")
    names = dict(zip(terms["term"], axis_labels(terms["label"], terms["term"]), strict=True))
    data = rows[_ENDS[:3]].assign(label=rows["term"].map(names), series=rows[by].astype(str))
    order = list(dict.fromkeys(data["series"]))
    base = alt.Chart(data).encode(
        y=alt.Y("label:N", sort=None, axis=label_axis()),
        yOffset=alt.YOffset("series:N", sort=order),
        color=colour("series", order),
    )
    return alt.layer(
        alt.Chart(data).mark_rule(color=GREY, strokeDash=[4, 3]).encode(x=alt.datum(0)),
        base.mark_rule(strokeWidth=2).encode(x=alt.X("conf_low:Q", title=axis), x2="conf_high:Q"),
        base.mark_point(filled=True, opacity=1).encode(
            x="estimate:Q", tooltip=["series:N", alt.Tooltip("estimate:Q", format=".3f")]
        ),
    ).properties(width=_WIDTH, height=len(names) * (9 * len(order) + 12), title=heading(title, simulated=simulated))


def subgroup_forest(estimates: Estimates, simulated: bool) -> Chart:
    rows = estimates.subgroups.dropna(subset="estimate")
    data = rows[_ENDS[:3]].assign(label=rows["subgroup"].map(wrapped), effect=rows["label"])
    base = alt.Chart(data).encode(y=alt.Y("label:N", sort=None, axis=label_axis()))
    header = alt.Header(
        title=None, labelOrient="top", labelAnchor="start", labelFontWeight="bold", labelFontSize=12, labelPadding=2
    )
    layers = alt.layer(
        alt.Chart(data).mark_rule(color=GREY, strokeDash=[4, 3]).encode(x=alt.datum(0)),
        base.mark_rule(color=COLOURS[0], strokeWidth=3).encode(
            x=alt.X("conf_low:Q", title=_unit(estimates)), x2="conf_high:Q"
        ),
        base.mark_point(color=COLOURS[0], fill="white", size=50, opacity=1).encode(
            x="estimate:Q", tooltip=alt.Tooltip("estimate:Q", format=".3f")
        ),
    ).properties(width=_WIDTH, height=alt.Step(_ROW_HEIGHT))
    title = heading(
        "Effects within subgroups",
        "Main effect + interaction, with any other moderator at its reference or mean.",
        simulated=simulated,
    )
    groups = alt.Row("effect:N", sort=list(dict.fromkeys(data["effect"])), header=header)
    return layers.facet(row=groups, spacing=8).resolve_scale(y="independent").properties(title=title)


def comparison_chart(estimates: Estimates, rows: pd.DataFrame, simulated: bool) -> Chart:
    return side_by_side(rows, "estimator", "The same terms with other controls", _unit(estimates), simulated)


def penalty_chart(estimates: Estimates, rows: pd.DataFrame, simulated: bool) -> Chart:
    scaled = rows.assign(penalty=rows["penalty_scale"].map("{:g} × the penalty".format))
    return side_by_side(scaled, "penalty", "The estimates along a range of penalties", _unit(estimates), simulated)


def _unit(estimates: Estimates) -> str:
    return "Effect on the log-odds" if estimates.design.logit else "Effect on the outcome"
