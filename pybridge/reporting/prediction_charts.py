"""Backtests and panels as charts."""

from collections.abc import Sequence
from itertools import cycle
from typing import get_args

import altair as alt
import numpy as np
import pandas as pd

from pybridge.columns import show
from pybridge.declarations.backtest import LEARNER_TITLES, RULE_TITLES, LearnerName
from pybridge.panels import Panel
from pybridge.prediction.windows import OWN
from pybridge.reporting.style import COLOURS, GREY, Chart, colour, heading, label_axis, told_apart, wave_axis, wrapped

METRICS = {
    "auroc": "AUROC",
    "auroc_respondents": "AUROC among last wave's respondents",
    "precision": "Precision",
    "recall": "Recall",
    "pr_auc": "PR-AUC",
    "brier": "Brier score",
}
CURVES = {
    "roc": ("ROC curves", "Share of respondents flagged", "Share of nonrespondents flagged"),
    "gains": ("Gains curves", "Share flagged, highest risk first", "Share of nonrespondents flagged"),
    "calibration": ("Calibration", "Predicted risk", "Share who missed"),
}
#: In the order of the colours, of which the last is grey.
_LEARNERS = [LEARNER_TITLES[key] for key in sorted(get_args(LearnerName), key=lambda key: key == "pretrained")]
_CLASSIFIER_COLOURS = ("#332288", "#882255", "#999933", "#000000")
_MOST_BARS = 15
_HEADER = alt.Header(
    title=None, labelFontSize=12, labelFontWeight="bold", labelLimit=340, labelExpr="split(datum.value, '\\n')"
)
_LINE_WIDTH = alt.ExprRef(f"datum.learner == '{LEARNER_TITLES['recommended']}' ? 2.8 : 1.3")


def _titled(table: pd.DataFrame) -> pd.DataFrame:
    """Put the learners under their plain names."""
    return table.assign(learner=table["learner"].map(lambda key: LEARNER_TITLES.get(key, key)))


def _pairing(rows: pd.DataFrame) -> "pd.Series[str]":
    """Give each row the title of its plot: the target and source, and on a second line the rule."""
    source = ("from " + rows["source"] + "\n" + rows["rule"].map(RULE_TITLES)).where(
        rows["rule"] != OWN, "from its own waves"
    )
    return (rows["target"] + " " + source).str.replace(" (simulated)", "")


def _learner_colour(shown: pd.Series, columns: int = 3) -> alt.Color:
    """Colour by learner, so that each keeps its colour in every chart."""
    colours = {name: COLOURS[place % len(COLOURS)] for place, name in enumerate(_LEARNERS) if name in set(shown)}
    own_classifiers = [name for name in shown.unique() if name not in colours]
    colours |= dict(zip(own_classifiers, cycle(_CLASSIFIER_COLOURS)))
    scale = alt.Scale(domain=list(colours), range=list(colours.values()))
    return alt.Color(
        "learner:N", scale=scale, legend=alt.Legend(title=None, orient="bottom", columns=columns, symbolOpacity=1)
    )


def by_wave(metrics: pd.DataFrame, metric: str, simulated: bool) -> Chart:
    """Draw each target's own models, and a plot for each source and rule with an own model dashed in it."""
    metrics = _titled(metrics)
    learners = metrics["learner"].unique().tolist()
    benchmark = _LEARNERS[0] if _LEARNERS[0] in learners else learners[0]
    plots = [_target_by_wave(rows, metric, benchmark) for _, rows in metrics.groupby("target", sort=False)]
    notes = []
    if metrics.groupby("learner")["setting"].nunique().max() > 1:
        notes.append("Lines: the mean of a learner's settings. Bands: their range.")
    if (metrics["rule"] != OWN).any():
        notes.append(f"Dashed: {benchmark}, trained on the target's own waves.")
    whole = alt.vconcat(*plots) if len(plots) > 1 else plots[0]
    return whole.properties(title=heading(f"{METRICS[metric]} by wave", " ".join(notes), simulated=simulated))


def _lines_by_wave(rows: pd.DataFrame, metric: str, benchmark: str) -> pd.DataFrame:
    groups = rows.assign(plot=_pairing(rows), wave=rows["wave"].map(show)).groupby(
        ["plot", "rule", "learner", "wave"], sort=False
    )
    data = groups[metric].agg(value="mean", low="min", high="max").round(4).reset_index()
    is_own = data["rule"] == OWN
    own = data[is_own & (data["learner"] == benchmark)].set_index("wave")["value"]
    empty = data.groupby("plot")["value"].transform("count") == 0
    return data.assign(
        own=data["wave"].map(own).where(~is_own & ~data.duplicated(["plot", "wave"])),
        remark=np.where(empty & ~data.duplicated("plot"), "no training data", ""),
    )


def _target_by_wave(rows: pd.DataFrame, metric: str, benchmark: str) -> Chart:
    data = _lines_by_wave(rows, metric, benchmark)
    plots = data["plot"].unique().tolist()
    x, hue = wave_axis(rows["wave"]), _learner_colour(data["learner"])
    y = alt.Y("value:Q", title=METRICS[metric], scale=alt.Scale(zero=False))
    tooltip = ["learner:N", "wave:O", alt.Tooltip("value:Q", format=".3f")]
    # The later layers share these scales and axes, which Altair is slow to copy.
    layers = [
        alt.Chart().mark_area(opacity=0.2).encode(x=x, y="low:Q", y2="high:Q", color=hue),
        alt.Chart().mark_line(strokeWidth=_LINE_WIDTH).encode(x=x, y=y, color=hue),
        alt.Chart().mark_circle(size=22, opacity=1).encode(x="wave:O", y="value:Q", color="learner:N", tooltip=tooltip),
    ]
    if data["own"].notna().any():
        dashed = alt.Chart().mark_line(color=GREY, strokeDash=[5, 3]).transform_filter("isValid(datum.own)")
        layers.append(dashed.encode(x="wave:O", y="own:Q"))
    if data["remark"].any():
        layers.append(alt.Chart().mark_text(color=GREY, fontStyle="italic").encode(text="remark:N"))
    width, height = (540, 300) if len(plots) == 1 else (260, 200)
    return alt.FacetChart(
        data,
        spec=alt.layer(*layers, width=width, height=height),
        facet=alt.Facet("plot:N", sort=plots, header=_HEADER),
        columns=min(len(plots), 2),
    ).resolve_axis(x="independent")


def curves(points: pd.DataFrame, curve: str, subtitle: str, simulated: bool) -> Chart:
    """Draw a line for each learner, from one target and wave."""
    title, across, up = CURVES[curve]
    data = _titled(points.loc[points["curve"] == curve, ["learner", "x", "y"]])
    if curve == "roc":  # its points start at the recall with no false alarm
        data = pd.concat([data.drop_duplicates("learner").assign(x=0.0, y=0.0), data])
    unit, share = alt.Scale(domain=[0, 1]), alt.Axis(format=".0%", tickCount=5)
    diagonal = alt.Chart(pd.DataFrame({"x": [0, 1], "y": [0, 1]})).mark_line(
        color=GREY, strokeDash=[4, 3], strokeWidth=1
    )
    lines = (
        alt.Chart(data)
        .mark_line(point=curve == "calibration", strokeWidth=_LINE_WIDTH)
        .encode(
            x=alt.X("x:Q", title=across, scale=unit, axis=share),
            y=alt.Y("y:Q", title=up, scale=unit, axis=share),
            color=_learner_colour(data["learner"], columns=2),
        )
    )
    return alt.layer(diagonal.encode(x="x:Q", y="y:Q"), lines).properties(
        width=280, height=280, title=heading(title, subtitle, simulated=simulated, width=45)
    )


def predictor_bars(predictors: pd.DataFrame, simulated: bool) -> Chart:
    """Draw the variables that carry each target's recommended model."""
    plots = []
    for target, rows in predictors.groupby("target", sort=False):
        data = rows.head(_MOST_BARS)
        data = data.assign(label=told_apart(map(wrapped, data["predictor"])))
        bars = alt.Chart(data[["label", "column", "spread"]]).mark_bar(color=COLOURS[0])
        encoded = bars.encode(
            x=alt.X("spread:Q", title=f"Standard deviation of its part of the log-odds, {target}"),
            y=alt.Y("label:N", sort=None, axis=label_axis()),
            tooltip=["column:N", alt.Tooltip("spread:Q", format=".3f")],
        )
        plots.append(encoded.properties(width=340, height=alt.Step(26)))
    note = "Among the last wave's respondents. Check that each was truly known before the wave it predicts."
    whole = alt.vconcat(*plots) if len(plots) > 1 else plots[0]
    return whole.properties(title=heading("What carries the recommended model", note, simulated=simulated))


def importance_map(importance: pd.DataFrame, level: str, simulated: bool) -> Chart:
    rows = _titled(importance[importance["level"] == level])
    data = rows.groupby(["target", "learner", "predictor"], sort=False)["auroc_loss"].mean().reset_index()
    names = data["predictor"].unique()
    labels = dict(zip(names, told_apart(map(wrapped, names)), strict=True))
    data = data.assign(
        row=data["predictor"].map(labels), column=data["learner"], value=data["auroc_loss"], plot=data["target"]
    )
    data["dark"] = data["value"] > 0.35 * data["value"].max()
    order = data.groupby("row")["value"].mean().sort_values(ascending=False).index.tolist()
    note = "AUROC lost when it is shuffled, averaged over waves. Correlated predictors hide each other."
    return _heat_map(
        data,
        order,
        None,
        alt.Scale(scheme="blues", type="sqrt", domainMin=0, clamp=True),
        heading(f"Importance by {level}", note, simulated=simulated),
    )


def transfer_by_wave(comparisons: pd.DataFrame, learner: str, simulated: bool) -> Chart:
    """Draw what borrowing gained or lost at each wave, in a plot for each target, source and rule."""
    rows = comparisons[(comparisons["learner"] == learner) & comparisons["vs_own"].notna()]
    plots = [_gains_by_wave(of_target) for _, of_target in rows.groupby("target", sort=False)]
    note = f"{LEARNER_TITLES.get(learner, learner)} trained on the source, less without it. Bars: 95% intervals."
    whole = alt.vconcat(*plots) if len(plots) > 1 else plots[0]
    return whole.properties(title=heading("Did borrowing help?", note, simulated=simulated))


def _gains_by_wave(rows: pd.DataFrame) -> Chart:
    data = rows.assign(plot=_pairing(rows), wave=rows["wave"].map(show))
    plots = data["plot"].unique().tolist()
    x = wave_axis(rows.loc[data["plot"] == data["plot"].value_counts().idxmax(), "wave"])  # the others start later
    low = alt.Y("conf_low:Q", title="AUROC gained by borrowing")
    tooltip = ["wave:O", alt.Tooltip("vs_own:Q", format="+.3f")]
    layers = [
        alt.Chart().mark_rule(color=GREY).encode(y=alt.datum(0)),
        alt.Chart().mark_rule(color=COLOURS[0]).encode(x=x, y=low, y2="conf_high:Q"),
        alt.Chart().mark_circle(size=36, opacity=1, color=COLOURS[0]).encode(x=x, y="vs_own:Q", tooltip=tooltip),
    ]
    width, height = (540, 280) if len(plots) == 1 else (270, 170)
    return alt.FacetChart(
        data[["plot", "wave", "vs_own", "conf_low", "conf_high"]].round(4),
        spec=alt.layer(*layers, width=width, height=height),
        facet=alt.Facet("plot:N", sort=plots, header=_HEADER),
        columns=min(len(plots), 2),
    ).resolve_axis(x="independent")


def transfer_matrix(transfer: pd.DataFrame, learner: str, simulated: bool) -> Chart:
    rows = transfer[transfer["learner"] == learner]
    names = {key: rows[key].str.replace(" (simulated)", "") for key in ("source", "target")}
    data = (
        pd.DataFrame(
            {
                "row": names["source"].map(wrapped),
                "column": names["target"],
                "value": rows["vs_own"],
                "plot": rows["rule"].map(RULE_TITLES),
            }
        )
        .dropna()
        .assign(dark=False)
    )
    note = (
        f"{LEARNER_TITLES.get(learner, learner)}: mean AUROC when trained on the source (row), less the target's own."
    )
    reach = max(float(data["value"].abs().max()), 0.02) if len(data) else 1
    return _heat_map(
        data,
        None,
        "Target",
        alt.Scale(scheme="redblue", domain=[-1.6 * reach, 1.6 * reach]),
        heading("Which source to borrow from", note, simulated=simulated),
    )


def _heat_map(
    data: pd.DataFrame, order: list[str] | None, across: str | None, scale: alt.Scale, title: alt.TitleParams
) -> Chart:
    base = alt.Chart(data[["row", "column", "value", "plot", "dark"]]).encode(
        y=alt.Y("row:N", sort=order, axis=label_axis()),
        x=alt.X(
            "column:N",
            sort=None,
            title=across,
            axis=alt.Axis(labelAngle=-30, labelOverlap=False, ticks=False, domain=False),
        ),
    )
    cells = base.mark_rect(stroke="white").encode(color=alt.Color("value:Q", scale=scale, legend=None))
    text = base.mark_text(fontSize=10, color=alt.ExprRef("datum.dark ? 'white' : 'black'")).encode(
        text=alt.Text("value:Q", format=".3f")
    )
    layers = alt.layer(cells, text).properties(width=alt.Step(62), height=alt.Step(26))
    return layers.facet(alt.Facet("plot:N", sort=None, header=_HEADER), columns=3).properties(title=title)


def nonresponse(panels: Sequence[Panel]) -> Chart:
    tables = [panel.table.assign(panel=panel.name, number=range(1, len(panel.waves) + 1)) for panel in panels]
    data = pd.concat(tables)[["panel", "number", "wave", "response_rate", "invited"]]
    data = data.assign(wave=data["wave"].map(show), missed=1 - data["response_rate"])
    numbers = alt.X(
        "number:Q", title="Wave number", axis=alt.Axis(tickMinStep=1), scale=alt.Scale(zero=False, nice=False)
    )
    chart = (
        alt.Chart(data)
        .mark_line(point=True)
        .encode(
            x=numbers if len(panels) > 1 else wave_axis(panels[0].waves),
            y=alt.Y("missed:Q", title="Nonresponse among the invited", axis=alt.Axis(format=".0%")),
            color=colour("panel", data["panel"]),
            tooltip=["panel:N", "wave:N", "invited:Q", alt.Tooltip("missed:Q", format=".1%")],
        )
    )
    return chart.properties(
        width=520, height=260, title=heading("Nonresponse by wave", simulated=any(panel.simulated for panel in panels))
    )


def timeline(panels: Sequence[Panel]) -> Chart:
    rows = [
        (wrapped(panel.name), show(wave), str(start), str(end))
        for panel in panels
        for wave, (start, end) in panel.dates.items()
    ]
    chart = alt.Chart(pd.DataFrame(rows, columns=["panel", "wave", "start", "end"])).mark_bar(
        height=14, color=COLOURS[0], stroke=COLOURS[4], strokeWidth=0.6
    )
    encoded = chart.encode(
        x=alt.X("start:T", title=None),
        x2="end:T",
        y=alt.Y("panel:N", sort=None, axis=label_axis()),
        tooltip=["wave:N", "start:N", "end:N"],
    )
    return encoded.properties(
        width=620, height=alt.Step(28), title=heading("Fieldwork", simulated=any(panel.simulated for panel in panels))
    )
