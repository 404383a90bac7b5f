"""How evenly do the panel's groups respond?"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from pybridge.columns import show
from pybridge.declarations.representativeness import RepresentativenessOptions
from pybridge.studies.request import Request
from pybridge.studies.result import PanelResult
from pybridge.weighting.balance import row_names
from pybridge.weighting.indicators import BaselineCategories, indicators
from pybridge.wording import counted, interval, series

if TYPE_CHECKING:
    from pybridge.reporting.style import Chart


@dataclass(frozen=True, eq=False, repr=False)
class Representativeness(PanelResult):
    """`table` has the R-indicator of each wave."""

    title = "Representativeness"
    #: The partial indicators, by wave, variable and category.
    partials: pd.DataFrame
    #: The confidence level of the intervals.
    level: float

    @property
    def findings(self) -> list[str]:
        last = self.table.iloc[-1]
        wave = self.table["wave"].iloc[-1]
        if last["mean_propensity"] == 1:
            return [f"All who are counted answered wave {show(wave)}, so its R-indicator is 1."]
        findings = [
            f"The R-indicator of wave {show(wave)} is {last['r_adjusted']:.2f} "
            f"({interval(last['r_low'], last['r_high'], self.level)}); at 1, all groups would respond alike."
        ]
        groups = self.partials[(self.partials["wave"] == wave) & (self.partials["category"] != "")]
        lacking = groups[groups["unconditional"] < 0].nsmallest(3, "unconditional")
        if len(lacking) and last["r_high"] < 1:
            findings.append(
                f"The most under-represented groups at wave {show(wave)} are {'; '.join(row_names(lacking))}."
            )
        return findings

    def prose(self) -> list[str]:
        method = (
            "The R-indicator is 1 less twice the standard deviation of response propensities, from a logit on the "
            "variables as they stood on joining, with any design weights. It covers everybody eligible, including "
            "those who have left the panel, and is adjusted for the spread that chance alone would cause. "
            "A group's partial indicator is negative if the group is under-represented."
        )
        return [*self.findings, method]

    def summary(self) -> pd.DataFrame:
        return self.table

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"r_indicator": self.table, "partial_indicators": self.partials}

    def plot_partials(self, wave: object = None) -> "Chart":
        from pybridge.reporting.weighting_charts import partials

        shown = self.table["wave"].iloc[-1] if wave is None else self.panel.waves[self.panel.position(wave)]
        return partials(self.partials, shown, self.simulated)

    def charts(self) -> dict[str, Callable[[], "Chart"]]:
        from pybridge.reporting.weighting_charts import r_indicator

        return {
            "r_indicator": partial(r_indicator, self.table, self.level, self.simulated),
            "partial_indicators": self.plot_partials,
        }


def run(request: Request, options: RepresentativenessOptions) -> Representativeness:
    panel = request.panel
    profile = BaselineCategories.of(panel, options.variables)
    table, partials = indicators(panel, profile, options.level, request.progress)
    notes = list(panel.notes)
    notes.append(f"The R-indicators rest on {series(profile.labels, 15)}, and compare only under the same variables.")
    if profile.undescribed.any():
        notes.append(
            f"Left out: {counted(profile.undescribed.sum(), 'person')} who missed the wave that would describe them."
        )
    return Representativeness(table, tuple(notes), panel, request.study, partials, options.level)
