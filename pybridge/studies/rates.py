"""How many answered, and how many stayed?"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pybridge.columns import show
from pybridge.declarations.rates import RateOptions
from pybridge.disclosure import SMALLEST_GROUP
from pybridge.errors import spell
from pybridge.features.by import groups_by, one_group_notes
from pybridge.features.groups import FEWEST_TO_ESTIMATE
from pybridge.features.known import answered_on_joining, on_joining
from pybridge.panels import Nonresponse, Panel
from pybridge.studies.request import Request
from pybridge.studies.result import PanelResult
from pybridge.weighting.design import nonresponse_in, true_design_weights
from pybridge.weighting.rates import available_rates, flows_table, rates_table
from pybridge.wording import counted, series

if TYPE_CHECKING:
    from pybridge.reporting.style import Chart

EXAMPLE_KINDS = {"refusal": [2], "noncontact": [3]}
_SHOWN = ["wave", "group", "issued", "responded", "rr1", "rr2", "coop1", "con1", "retention", "cumulative_retention"]


@dataclass(frozen=True, eq=False, repr=False)
class Rates(PanelResult):
    """`table` has a row for each wave and group. Without groups, the group is "all"."""

    title = "Response rates"
    #: The rates of the whole panel, with a row for each wave.
    overall: pd.DataFrame
    #: How many people went from each state to each other, by wave.
    flows: pd.DataFrame

    @property
    def is_grouped(self) -> bool:
        return self.table is not self.overall

    @property
    def findings(self) -> list[str]:
        last = self.overall.iloc[-1]
        if not last["issued"]:
            return [f"Nobody was asked at wave {show(last['wave'])}."]
        findings = [
            f"The response rate (AAPOR's RR2) of wave {show(last['wave'])} is {last['rr2']:.1%}: "
            f"{last['issued']:,} people were asked, and {last['responded']:,} answered."
        ]
        if pd.notna(last["retention"]) and pd.notna(last["cumulative_retention"]):
            findings.append(
                f"Of those who had answered the wave before, {last['retention']:.1%} answered wave "
                f"{show(last['wave'])}. Of those who had answered on joining, {last['cumulative_retention']:.1%} did, "
                f"and {last['unbroken_retention']:.1%} have never missed a wave."
            )
        groups = self.table[(self.table["wave"] == last["wave"]) & (self.table["issued"] >= FEWEST_TO_ESTIMATE)]
        if groups["rr2"].nunique() > 1:
            lowest = groups.nsmallest(1, "rr2").iloc[0]
            highest = groups.nlargest(1, "rr2").iloc[0]
            findings.append(
                f"Among groups of {FEWEST_TO_ESTIMATE} or more, the last wave's response rate ranges from "
                f"{lowest['rr2']:.1%} ({lowest['group']}) to {highest['rr2']:.1%} ({highest['group']})."
            )
        return findings

    def prose(self) -> list[str]:
        method = (
            "The rates follow AAPOR's Standard Definitions, among the cases issued for each wave. RR1 counts complete "
            "interviews, and RR2 partial ones too. They do not include nonresponse to the panel's recruitment. "
            "Retention is the share of the previous wave's respondents who answered, and cumulative retention the "
            "share of those who answered on joining. Both count people who have left the panel as lost, and leave out "
            "the ineligible and those who were not invited by design."
        )
        return [*self.findings, method]

    def summary(self) -> pd.DataFrame:
        shown = self.table.filter(_SHOWN)
        if shown["rr1"].equals(shown["rr2"]):
            shown = shown.drop(columns="rr1")
        return shown if self.is_grouped else shown.drop(columns="group")

    def tables(self) -> dict[str, pd.DataFrame]:
        return (
            {"rates": self.table} | ({"overall_rates": self.overall} if self.is_grouped else {}) | {"flows": self.flows}
        )

    def charts(self) -> dict[str, Callable[[], "Chart"]]:
        from pybridge.reporting import weighting_charts

        charts: dict[str, Callable[[], Chart]] = {
            "flows": partial(weighting_charts.flows, self.flows, self.simulated),
            "rates": partial(weighting_charts.rates, self.overall, self.simulated),
        }
        if self.is_grouped:
            charts["retention_by_group"] = partial(weighting_charts.rates_by_group, self.table, self.simulated)
        return charts


def run(request: Request, options: RateOptions) -> Rates:
    panel = request.panel
    weights = true_design_weights(panel)
    overall = rates_table(panel, np.zeros(len(panel.ids), dtype=int), ["all"], weights)
    table = overall
    notes = [*panel.notes, *_notes(panel, overall)]
    if options.by:
        groups = groups_by(panel, options.by, "rates.by")
        table = rates_table(panel, groups.positions, groups.labels, weights)
        is_small = table["eligible"] + table["ineligible"] < SMALLEST_GROUP
        if is_small.any():
            table = table[~is_small].reset_index(drop=True)
            notes.append(f"Groups of fewer than {SMALLEST_GROUP} people are not shown, but count in the overall rates.")
        notes += one_group_notes(panel, options.by, groups)
    if panel.weight is not None and weights is None:
        clause = nonresponse_in(panel, on_joining(panel, panel.weight))
        notes.append(f"No rate is weighted by {panel.recipe.weight[0]}, which is no design weight: {clause}.")
    return Rates(table, tuple(notes), panel, request.study, overall, flows_table(panel))


def _newcomers_note(panel: Panel, overall: pd.DataFrame) -> Iterator[str]:
    """Say if the file holds only the recruits who answered, since that lifts the rate of each wave with recruits."""
    late = (panel.joined > 0) & (panel.joined < len(panel.waves))
    if not late.any() or not answered_on_joining(panel)[late].all():
        return
    wave = panel.joined[late].max()
    newcomers = np.count_nonzero(panel.joined == wave)
    row = overall[overall["wave"] == panel.waves[wave]].iloc[0]
    if row["issued"] > newcomers:
        others = (row["responded"] - newcomers) / (row["issued"] - newcomers)
        yield (
            f"All newcomers answered the wave at which they joined, which lifts its rates. The RR2 of wave "
            f"{show(row['wave'])} is {row['rr2']:.1%} with its {newcomers:,} newcomers, and {others:.1%} without them."
        )


def _notes(panel: Panel, overall: pd.DataFrame) -> Iterator[str]:
    available = available_rates(panel)
    families = {"cooperation": "coop1", "refusal": "ref1", "contact": "con1"}
    if lacking := [family for family, rate in families.items() if rate not in available]:
        untold = [
            name for name in ("refusal", "noncontact") if Nonresponse[name.upper()] not in panel.nonresponse_kinds
        ]
        yield (
            f"There are no rates of {series(lacking, last='or')}, since the status codes do not tell "
            f"{' or '.join(untold)} from other nonresponse. If you have such codes, name them, as in "
            f"{spell('panel.status.kinds', EXAMPLE_KINDS)}."
        )
    if leavers := np.count_nonzero(panel.missed & ~panel.invited):
        yield (
            "Whoever left the panel straight after an answer counts as asked, and as a nonrespondent, at the next "
            f"wave ({counted(int(leavers), 'person')}). The panel's own table does not count them as invited, so its "
            "rates are higher."
        )
    yield from _newcomers_note(panel, overall)
    if (panel.nonresponse == Nonresponse.UNKNOWN_ELIGIBILITY).any():
        yield (
            "Cases of unknown eligibility count in RR3 and RR4 as often as the wave's resolved cases were eligible, "
            "within each group."
        )
    if "con1" in overall and (count := overall["unspecified"].sum()):
        yield f"For {count:,} misses the codes give no reason. They count as eligible and not contacted."
    if not panel.recipe.status.column:
        yield "A missed wave is an absent row, so deaths and people who were not invited count as nonresponse too."
