"""The contour plot of a term's estimate under an unobserved confounder."""

import altair as alt
import numpy as np
import pandas as pd

from pybridge.errors import InputError, nearest
from pybridge.hazard.fit import Fit
from pybridge.reporting.effect_text import full_labels, sample_text
from pybridge.reporting.style import COLOURS, GREY, INK, Chart, heading, shortened
from pybridge.wording import amount, figures

_SIZE = 360
_PERCENT = alt.Axis(format=".3~%", tickCount=5, grid=False)
#: Each contour is where the bias is this multiple of the estimate.
_MULTIPLES = (0.25, 0.5, 0.75, 1, 1.5, 2)


def default_term(fit: Fit) -> str | None:
    """Name the term with the clearest effect, among those that have a robustness value."""
    usable = fit.table[fit.details.sensitivity["robustness_value"].notna()]
    return None if usable.empty else str(usable["term"].iloc[int(usable["p_value"].argmin())])


def contour_chart(fit: Fit, term: str | None, simulated: bool) -> Chart:
    table = fit.details.sensitivity.dropna(subset="robustness_value").set_index("term")
    term = term or default_term(fit)
    if term is None or term not in table.index:
        raise InputError(f"There is no estimate of '{term}' to put to the test. {nearest(term or '', table.index)}")
    row = table[table.index == term].iloc[0]
    decimals = 1 if fit.design.logit else 2
    width, height = _limits(row)
    contours = _contours(row, width, height, decimals)
    x = alt.X("r2_treatment:Q", title=_axis_title("treatment"), scale=_from_zero(width), axis=_PERCENT)
    y = alt.Y("r2_outcome:Q", title=_axis_title("outcome"), scale=_from_zero(height), axis=_PERCENT)
    colour = alt.Color("is_zero:N", scale=alt.Scale(domain=[False, True], range=[GREY, COLOURS[5]]), legend=None)
    lines = alt.Chart(contours).mark_line(strokeWidth=1.3).encode(x=x, y=y, detail="multiple:N", color=colour)
    ends = alt.Chart(contours.groupby("multiple").tail(1))
    marks = alt.Chart(_marks(row, height, decimals)).encode(x=x, y=y)
    towards_centre = alt.ExprRef(f"datum.r2_treatment > {width / 2} ? 'right' : 'left'")
    unit = ", in percentage points" if fit.design.logit else ""
    title = heading(
        f"What an unobserved confounder would leave of “{full_labels(fit)[term]}”",
        sample_text(fit),
        f"Each line gives the effect on “{fit.design.outcome_label}”{unit}, if a confounder of that strength works in "
        "the estimate's favour. On the orange line nothing is left.",
        simulated=simulated,
        width=65,
    )
    return alt.layer(
        lines,
        ends.mark_text(align="left", dx=5, fontSize=10).encode(x=x, y=y, text="effect:N", color=colour),
        marks.mark_point(color=COLOURS[0], filled=True, size=60, opacity=1),
        marks.mark_text(color=INK, align=towards_centre, dy=-10, dx=4, fontSize=11).encode(text="text:N"),
        width=_SIZE,
        height=_SIZE,
        title=title,
    )


def _axis_title(variable: str) -> str:
    return f"Share of the {variable}'s residual variance that it explains"


def _from_zero(limit: float) -> alt.Scale:
    return alt.Scale(domain=[0, limit], nice=False)


def _limits(row: pd.Series) -> tuple[float, float]:
    """Give the ends of the axes, which hold the benchmark and leave the contours apart at the right edge."""
    width = float(np.clip(np.nanmax([2.2 * row["robustness_value"], 1.25 * row["r2_treatment"]]), 1e-6, 0.95))
    at_edge = (row["estimate"] / row["residual_ratio"]) ** 2 * (1 - width) / width
    return width, float(np.clip(np.nanmax([5 * at_edge, 1.25 * row["r2_outcome"]]), 1e-9, 1))


def _contours(row: pd.Series, width: float, height: float, decimals: int) -> pd.DataFrame:
    """Trace the lines of equal bias. A bias b needs R²_Y = (b / residual ratio)² · (1 − R²_D) / R²_D."""
    lines = []
    labelled_at = -height
    for multiple in _MULTIPLES:
        squared = (multiple * row["estimate"] / row["residual_ratio"]) ** 2
        start = max(squared / (height + squared), width / 1000)  # where the line enters the plot
        treatment = np.geomspace(min(start, width), width, 50)
        outcome = np.minimum(squared * (1 - treatment) / treatment, height)
        has_room = outcome[-1] - labelled_at > height / 35
        if multiple == 1 or (start < width and has_room):
            (effect,) = figures([row["estimate"] * (1 - multiple) + 0.0], abs(row["estimate"]) / 4, decimals)
            line = {"r2_treatment": treatment, "r2_outcome": outcome, "multiple": multiple}
            lines.append(pd.DataFrame(line | {"effect": effect * bool(has_room), "is_zero": multiple == 1}))
            labelled_at = outcome[-1]
    return pd.concat(lines, ignore_index=True)


def _marks(row: pd.Series, height: float, decimals: int) -> pd.DataFrame:
    """Mark the robustness value, if it is in sight, and the bound that the benchmark sets."""
    robust = row["robustness_value"]
    marks = [(robust, robust, f"robustness value ({robust:.2%})")] if robust <= height else []
    if np.isfinite(row["r2_treatment"]):
        bound = row["bound_low"] if row["estimate"] > 0 else row["bound_high"]
        (left,) = figures([bound], abs(row["estimate"]) / 4, decimals)
        text = f"{amount(row['benchmark_times'])} × {shortened(row['benchmark'], 30)} ({left})"
        marks.append((row["r2_treatment"], row["r2_outcome"], text))
    return pd.DataFrame(marks, columns=["r2_treatment", "r2_outcome", "text"])
