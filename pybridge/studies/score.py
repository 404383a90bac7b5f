"""Who will miss the coming wave, and whom should we contact?"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from pybridge.archive.column import show
from pybridge.declarations.score import ScoreOptions
from pybridge.fieldwork.risks import risk_list
from pybridge.studies.request import Request
from pybridge.studies.result import PanelResult

if TYPE_CHECKING:
    from pybridge.reporting.style import Chart

_LABELS = {
    "id": "Person id",
    "risk": "Predicted probability of missing the coming wave",
    "rank": "Rank by risk, 1 = highest",
    "reasons": "What raises the risk",
    "action": "Contact, or hold out at random",
}


@dataclass(frozen=True, eq=False, repr=False)
class Scores(PanelResult):
    """`table` has a row for each active member: id, risk, rank, reasons and, with a budget, action."""

    title = "Risks for the coming wave"
    #: The backtest's gains curves at the last wave; empty if there is none yet.
    gains: pd.DataFrame

    def prose(self) -> list[str]:
        return ["Risks come from a logit on response history and covariates, updated by every wave so far."]

    def summary(self) -> pd.DataFrame:
        bands = pd.cut(
            self.table["risk"],
            [0, 0.05, 0.2, 0.5, 0.8, 1],
            labels=["up to 5%", "5 to 20%", "20 to 50%", "50 to 80%", "over 80%"],
            include_lowest=True,
        )
        return (
            self.table.groupby(bands, observed=False)["risk"]
            .agg(people="size", expected_misses="sum")
            .round()
            .astype(int)
            .reset_index()
        )

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"risk": self.table} | ({"gains": self.gains} if len(self.gains) else {})

    def charts(self) -> dict[str, Callable[[], "Chart"]]:
        from pybridge.reporting.fieldwork_charts import risk_histogram
        from pybridge.reporting.prediction_charts import curves

        charts: dict[str, Callable[[], Chart]] = {}
        if len(self.gains):
            subtitle = f"{self.panel.name}, wave {show(self.gains['wave'].iloc[0])}"
            charts["gains"] = partial(curves, self.gains, "gains", subtitle, self.simulated)
        return charts | {"risks": partial(risk_histogram, self.table["risk"], self.simulated)}

    def more_files(self, formats: set[str]) -> dict[str, bytes]:
        return self.labelled_files("risk", self.table, _LABELS, formats)


def run(request: Request, options: ScoreOptions) -> Scores:
    panel = request.panel
    table, gains, notes = risk_list(panel, options)
    return Scores(table, (*panel.notes, *notes), panel, request.study, gains)
