"""Backtests and panels as charts."""

from collections.abc import Sequence

import altair as alt
import pandas as pd

from pybridge.archive.column import show
from pybridge.panels import Panel
from pybridge.prediction.windows import OWN
from pybridge.reporting.style import COLOURS, GREY, Chart, colour, heading, label_axis, wrapped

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
    "gains": ("Gains curves", "Share contacted, highest risk first", "Share of nonrespondents reached"),
    "calibration": ("Calibration", "Predicted risk", "Share who missed"),
}
_LEARNERS = [
    "recommended",
    "missed-last",
    "logit",
    "penalised-logit",
    "random-forest",
    "gradient-boosting",
    "pretrained",
]
_HEADER = alt.Header(title=None, labelFontSize=12, labelFontWeight="bold", labelLimit=340)


def _learner_colour(shown: pd.Series) -> alt.Color:
    """Each learner keeps its colour in every chart."""
    present = [name for name in _LEARNERS if name in set(shown)]
    scale = alt.Scale(domain=present, range=[COLOURS[_LEARNERS.index(name)] for name in present])
    return alt.Color(
        "learner:N", scale=scale, legend=alt.Legend(title=None, orient="bottom", columns=4, symbolOpacity=1)
    )


def by_wave(metrics: pd.DataFrame, metric: str, simulated: bool) -> Chart:
    """For each target, one plot of its own models, and one for each source and rule with the own model dashed."""
    plots = [_target_by_wave(rows, metric) for _, rows in metrics.groupby("target", sort=False)]
    crossed = (metrics["rule"] != OWN).any()
    note = "Lines: the mean of a learner's settings. Bands: their range." + " Dashed: the target's own model." * bool(
        crossed
    )
    return alt.vconcat(*plots).properties(title=heading(f"{METRICS[metric]} by wave", note, simulated=simulated))


def _target_by_wave(rows: pd.DataFrame, metric: str) -> Chart:
    waves = [show(wave) for wave in dict.fromkeys(rows["wave"])]
    plot = (rows["target"] + " from " + rows["source"] + ", " + rows["rule"]).where(
        rows["rule"] != OWN, rows["target"] + " from its own waves"
    )
    rows = rows.assign(plot=plot.str.replace(" (simulated)", ""), wave=rows["wave"].map(show))
    data = (
        rows.groupby(["plot", "rule", "learner", "wave"], sort=False)[metric]
        .agg(value="mean", low="min", high="max")
        .reset_index()
    )
    own = data[data["rule"] == OWN].dropna()
    benchmark = own[
        own["learner"]
        == (own["learner"].iloc[0] if "recommended" not in set(own["learner"]) and len(own) else "recommended")
    ]
    data["own"] = (
        data["wave"]
        .map(benchmark.set_index("wave")["value"])
        .where((data["rule"] != OWN) & ~data.duplicated(["plot", "wave"]))
    )
    data["remark"] = ((data.groupby("plot")["value"].transform("count") == 0) & ~data.duplicated("plot")).map(
        {True: "no training data", False: ""}
    )
    x = alt.X(
        "wave:O",
        title="Wave",
        scale=alt.Scale(domain=waves),
        axis=alt.Axis(labelAngle=0, labelOverlap="parity", labelSeparation=10),
    )
    scale, hue = alt.Scale(zero=False), _learner_colour(data["learner"])
    base = alt.Chart(data.round(4))
    line = base.encode(x=x, y=alt.Y("value:Q", title=METRICS[metric], scale=scale), color=hue)
    count = data["plot"].nunique()
    layers = alt.layer(
        base.mark_area(opacity=0.2).encode(x=x, y="low:Q", y2="high:Q", color=hue),
        line.mark_line().encode(
            strokeWidth=alt.condition("datum.learner == 'recommended'", alt.value(2.8), alt.value(1.2))
        ),
        line.mark_circle(size=22, opacity=1).encode(
            tooltip=["learner:N", "wave:O", alt.Tooltip("value:Q", format=".3f")]
        ),
        base.transform_filter("isValid(datum.own)").mark_line(color=GREY, strokeDash=[5, 3]).encode(x=x, y="own:Q"),
        base.mark_text(color=GREY, fontStyle="italic").encode(text="remark:N"),
    ).properties(width=620 if count == 1 else 290, height=300 if count == 1 else 200)
    return layers.facet(
        alt.Facet("plot:N", sort=list(dict.fromkeys(data["plot"])), header=_HEADER), columns=min(count, 3)
    ).resolve_axis(x="independent")


def curves(points: pd.DataFrame, curve: str, subtitle: str, simulated: bool) -> Chart:
    """One line a learner, from one target and wave."""
    title, across, up = CURVES[curve]
    data = points.loc[points["curve"] == curve, ["learner", "x", "y"]]
    unit, share = alt.Scale(domain=[0, 1]), alt.Axis(format=".0%")
    diagonal = (
        alt.Chart(pd.DataFrame({"x": [0, 1], "y": [0, 1]}))
        .mark_line(color=GREY, strokeDash=[4, 3], strokeWidth=1)
        .encode(x="x:Q", y="y:Q")
    )
    lines = (
        alt.Chart(data)
        .mark_line(point=curve == "calibration", strokeWidth=1.6)
        .encode(
            x=alt.X("x:Q", title=across, scale=unit, axis=share),
            y=alt.Y("y:Q", title=up, scale=unit, axis=share),
            color=_learner_colour(data["learner"]),
        )
    )
    return alt.layer(diagonal, lines).properties(
        width=340, height=340, title=heading(title, subtitle, simulated=simulated)
    )


def importance_map(importance: pd.DataFrame, level: str, simulated: bool) -> Chart:
    rows = importance[importance["level"] == level]
    data = rows.groupby(["target", "learner", "predictor"], sort=False)["auroc_loss"].mean().reset_index()
    data = data.assign(
        row=data["predictor"].map(wrapped), column=data["learner"], value=data["auroc_loss"], plot=data["target"]
    )
    order = data.groupby("row")["value"].mean().sort_values(ascending=False).index.tolist()
    note = "AUROC lost when it is shuffled, averaged over waves. Correlated predictors hide each other."
    return _heat_map(
        data,
        order,
        None,
        alt.Scale(scheme="blues", type="sqrt", domainMin=0, clamp=True),
        heading(f"Importance by {level}", note, simulated=simulated),
    )


def transfer_matrix(transfer: pd.DataFrame, learner: str, simulated: bool) -> Chart:
    rows = transfer[transfer["learner"] == learner]
    names = {key: rows[key].str.replace(" (simulated)", "") for key in ("source", "target")}
    data = pd.DataFrame(
        {"row": names["source"].map(wrapped), "column": names["target"], "value": rows["vs_own"], "plot": rows["rule"]}
    ).dropna()
    note = f"Mean AUROC of '{learner}' trained on the source (row), less the target's own, on the same waves."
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
    base = alt.Chart(data[["row", "column", "value", "plot"]]).encode(
        y=alt.Y("row:N", sort=order, axis=label_axis()),
        x=alt.X("column:N", sort=None, title=across, axis=alt.Axis(labelAngle=-30, ticks=False, domain=False)),
    )
    strong = 0.35 * float(data["value"].max()) if order else float("1e9")
    cells = base.mark_rect(stroke="white").encode(color=alt.Color("value:Q", scale=scale, legend=None))
    text = base.mark_text(fontSize=10).encode(
        text=alt.Text("value:Q", format=".3f"),
        color=alt.condition(alt.datum.value > strong, alt.value("white"), alt.value("black")),
    )
    layers = alt.layer(cells, text).properties(width=alt.Step(62), height=alt.Step(26))
    return layers.facet(alt.Facet("plot:N", sort=None, header=_HEADER), columns=3).properties(title=title)


def nonresponse(panels: Sequence[Panel]) -> Chart:
    tables = [panel.table.assign(panel=panel.name, number=range(1, len(panel.waves) + 1)) for panel in panels]
    data = pd.concat(tables)[["panel", "number", "wave", "response_rate", "invited"]]
    data = data.assign(wave=data["wave"].map(show), missed=1 - data["response_rate"])
    x = alt.X("number:Q", title="Wave number", axis=alt.Axis(tickMinStep=1), scale=alt.Scale(zero=False, nice=False))
    single = alt.X(
        "wave:O", sort=None, title="Wave", axis=alt.Axis(labelAngle=0, labelOverlap="parity", labelSeparation=10)
    )
    chart = (
        alt.Chart(data)
        .mark_line(point=True)
        .encode(
            x=x if len(panels) > 1 else single,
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
