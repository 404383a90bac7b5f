"""Charts for the work before and during a wave."""

import altair as alt
import numpy as np
import pandas as pd

from pybridge.reporting.style import COLOURS, Chart, heading

_FEW_TICKS = alt.Axis(tickCount=5)


def risk_histogram(risks: pd.Series, simulated: bool) -> Chart:
    counts, edges = np.histogram(risks, 20, (0, 1))
    bars = alt.Chart(pd.DataFrame({"low": edges[:-1], "high": edges[1:], "people": counts})).mark_bar(color=COLOURS[0])
    x = alt.X("low:Q", bin="binned", title="Risk of missing the coming wave", axis=alt.Axis(format=".0%", tickCount=5))
    return bars.encode(x=x, x2="high:Q", y=alt.Y("people:Q", title="People")).properties(
        width=280, height=280, title=heading("Risks", "All active members.", simulated=simulated)
    )
