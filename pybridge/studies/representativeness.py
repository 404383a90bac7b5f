"""How evenly do the panel's groups respond?"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from pybridge.declarations.representativeness import RepresentativenessOptions
from pybridge.errors import listing
from pybridge.studies.request import Request
from pybridge.studies.result import PanelResult
from pybridge.weighting.indicators import Profile, indicators

if TYPE_CHECKING:
    from pybridge.reporting.style import Chart


@dataclass(frozen=True, eq=False, repr=False)
class Representativeness(PanelResult):
    """`table` has the R-indicator of each wave."""

    title = "Representativeness"
    partials: pd.DataFrame

    def prose(self) -> list[str]:
        return [
            "The R-indicator is 1 less twice the standard deviation of response propensities from a "
            "design-weighted logit on baseline variables."
        ]

    def summary(self) -> pd.DataFrame:
        return self.table

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"r_indicator": self.table, "partial_indicators": self.partials}

    def plot_partials(self, wave: object = None) -> "Chart":
        from pybridge.reporting.weighting_charts import partials

        return partials(
            self.partials, self.panel.waves[-1 if wave is None else self.panel.position(wave)], self.simulated
        )

    def charts(self) -> dict[str, Callable[[], "Chart"]]:
        from pybridge.reporting.weighting_charts import r_indicator

        return {
            "r_indicator": partial(r_indicator, self.table, self.simulated),
            "partial_indicators": self.plot_partials,
        }


def run(request: Request, options: RepresentativenessOptions) -> Representativeness:
    panel = request.panel
    profile = Profile.of(panel, options.variables)
    table, partials = indicators(panel, profile)
    notes = [*panel.notes, f"On {listing(profile.labels, 15)}. R-indicators compare only under the same variables."]
    if profile.undescribed.any():
        notes.append(f"Left out: {profile.undescribed.sum():,} people who missed the wave that would describe them.")
    return Representativeness(table, tuple(notes), panel, request.study, partials)
