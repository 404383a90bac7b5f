"""Which weights make the respondents stand for everyone?"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from pybridge.declarations.weights import WeightOptions
from pybridge.errors import listing
from pybridge.panels import Panel
from pybridge.studies.request import Request
from pybridge.studies.result import PanelResult
from pybridge.weighting.attrition import Adjustment
from pybridge.weighting.balancing import design_effect

if TYPE_CHECKING:
    from pybridge.reporting.style import Chart

_LABELS = {"id": "Person id", "weight": "Design weight with attrition adjustment", "design_weight": "Design weight"}


@dataclass(frozen=True, eq=False, repr=False)
class Weights(PanelResult):
    """`table` has a row for each respondent: id, weight, design_weight and any replicate weights."""

    title = "Attrition weights"
    balance: pd.DataFrame

    def prose(self) -> list[str]:
        return [
            "Design weights were divided by cross-fitted response propensities, "
            "whose predictors were chosen by double selection, "
            "then trimmed and calibrated to the eligible sample. They correct only for what those predictors capture."
        ]

    @property
    def design_effect(self) -> float:
        return design_effect(self.table["weight"].to_numpy())

    @property
    def effective_size(self) -> float:
        return len(self.table) / self.design_effect

    def summary(self) -> pd.DataFrame:
        return self.balance.loc[
            self.balance["gap_before"].abs().nlargest(12).index, ["variable", "category", "eligible", "before", "after"]
        ]

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"weights": self.table, "balance": self.balance}

    def charts(self) -> dict[str, Callable[[], "Chart"]]:
        from pybridge.reporting.weighting_charts import balance

        return {"balance": partial(balance, self.balance, self.simulated)}

    def more_files(self, formats: set[str]) -> dict[str, bytes]:
        labels = dict.fromkeys(self.table, "Bootstrap replicate weight") | _LABELS
        return self.labelled_files("weights", self.table, labels, formats)


def run(request: Request, options: WeightOptions) -> Weights:
    panel = request.panel
    adjustment = Adjustment(panel, options)
    final, chosen = adjustment.weights(adjustment.design_weights)
    columns = {"id": panel.ids[adjustment.people], "weight": final, "design_weight": adjustment.design_weights}
    for number, values in enumerate(adjustment.replicates(), start=1):
        columns[f"replicate_{number}"] = values
        request.progress(number, options.replicates)
    table = pd.DataFrame(columns)[adjustment.respondents].reset_index(drop=True)
    notes = (*panel.notes, *_weight_notes(panel, options, adjustment, table, chosen))
    return Weights(table, notes, panel, request.study, adjustment.balance(final, chosen))


def _weight_notes(
    panel: Panel, options: WeightOptions, adjustment: Adjustment, table: pd.DataFrame, chosen: list[str]
) -> Iterator[str]:
    waves = f"every wave from {options.since} to" if options.since else "wave"
    yield (
        f"{len(table):,} people who answered {waves} {panel.waves[adjustment.wave]} stand for "
        f"{adjustment.people.sum():,} eligible people."
    )
    if not panel.recipe.weight:
        yield "No design weight is named (--weight, weight=), so everybody starts from 1."
    yield f"From {len(adjustment.predictors):,} variables, the lassos chose {listing(chosen, 15) or 'none'}."
    if adjustment.left_out:
        yield f"Not used, since each all but says who answered: {listing(adjustment.left_out, 15)}."
    before, after = (design_effect(table[column].to_numpy()) for column in ("design_weight", "weight"))
    yield f"Design effect {after:.2f} ({before:.2f} before); effective sample size {len(table) / after:,.0f}."
