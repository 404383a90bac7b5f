"""What do we publish with the data?"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import islice
from typing import TYPE_CHECKING

import pandas as pd

from pybridge.declarations.rates import RateOptions
from pybridge.declarations.release import ReleaseOptions
from pybridge.declarations.representativeness import RepresentativenessOptions
from pybridge.errors import InputError, spell
from pybridge.features.decisions import Decision
from pybridge.features.named import background
from pybridge.panels import Panel
from pybridge.reporting.display import with_units
from pybridge.studies import bias, rates, representativeness, weights
from pybridge.studies.request import Request
from pybridge.studies.result import PanelResult, Result
from pybridge.weighting.design import unused_design_weights
from pybridge.weighting.indicators import baseline_columns

if TYPE_CHECKING:
    from pybridge.reporting.document import Document
    from pybridge.reporting.style import Chart

#: More cohorts than this, as in a rotating panel, are not shown one by one unless that is asked for.
_MOST_COHORTS = 7
#: Without demographics, the R-indicator rests on this many columns.
_INDICATOR_COLUMNS = 6


@dataclass(frozen=True, eq=False, repr=False)
class Release(PanelResult):
    """`table` has the weights of all waves. Saving always writes report.html and report.docx."""

    title = "Data release"
    weights: weights.Weights
    rates: rates.Rates
    representativeness: representativeness.Representativeness
    bias: bias.Bias

    @property
    def parts(self) -> list[Result]:
        return [self.weights, self.rates, self.representativeness, self.bias]

    def decided(self) -> Iterable[Decision]:
        return self.weights.decided()

    @property
    def findings(self) -> list[str]:
        """The first finding of each part, with that on raking and those on any variables that were named."""
        is_raked = len(self.weights.raking) > 0
        is_asked = bool(self.study.options(ReleaseOptions).variables)
        return [
            *self.rates.findings[:1],
            *self.representativeness.findings[:1],
            *self.weights.findings[: 2 if is_raked else 1],
            *self.bias.findings[: None if is_asked else 1],
        ]

    def summary(self) -> pd.DataFrame:
        table = self.rates.overall[["wave", "responded", "rr2", "cumulative_retention"]]
        table = table.merge(self.representativeness.table[["wave", "r_adjusted"]], how="left")
        table = table.merge(self.weights.waves[["wave", "design_effect", "effective_size"]], how="left")
        return with_units(table.rename(columns={"r_adjusted": "r_indicator"}), effective_size="people")

    def tables(self) -> dict[str, pd.DataFrame]:
        others = {name: table for part in self.parts[:-1] for name, table in part.tables().items()}
        return others | {"bias": self.bias.table}

    def charts(self) -> dict[str, Callable[[], "Chart"]]:
        return dict(self._charts)

    @cached_property
    def _charts(self) -> dict[str, Callable[[], "Chart"]]:
        """The parts' charts, each drawn only once although both its own file and the report show it."""
        return {name: cache(draw) for part in self._in_reading_order for name, draw in part.charts().items()}

    @property
    def _in_reading_order(self) -> list[Result]:
        return [self.rates, self.representativeness, self.weights, self.bias]

    @cached_property
    def report(self) -> "Document":
        from pybridge.studies.release_report import Report

        parts = (self.rates, self.representativeness, self.bias)
        return Report(*parts, self.findings, self.charts(), list(self.tables())).document()

    def more_files(self, formats: set[str]) -> dict[str, bytes]:
        return self.weights.more_files(formats) | {"report.html": self.report.html(), "report.docx": self.report.word()}


def run(request: Request, options: ReleaseOptions) -> Release:
    panel = request.panel
    if not options.no_design_weight:
        _ask_for_design_weight(panel)
    by = options.by or options.weights_by or (["cohort"] if 1 < len(panel.cohorts) <= _MOST_COHORTS else [])
    request = replace(request, data=panel.with_design(options.cluster, options.strata))
    response = rates.run(request, RateOptions(by=by))
    bias_left = bias.run(request, options)
    weighted = bias_left.weights
    # The R-indicator never rests on the variables that are checked, or it would change with the question asked.
    profile = options.indicator_variables
    if not profile and not background(panel):
        profile = list(islice(baseline_columns(panel), _INDICATOR_COLUMNS))
    evenness = representativeness.run(request, RepresentativenessOptions(variables=profile, level=options.level))
    notes = dict.fromkeys(note for part in (weighted, response, evenness, bias_left) for note in part.notes)
    return Release(weighted.table, tuple(notes), weighted.panel, request.study, weighted, response, evenness, bias_left)


def _ask_for_design_weight(panel: Panel) -> None:
    if unused := unused_design_weights(panel):
        raise InputError(
            f"{unused[0]} looks like a design weight, but none is named, so every published weight would start from 1. "
            f"Name it with {spell('panel.weight', unused[0])}, or publish without one with "
            f"{spell('release.no_design_weight', True)}.",
            option="panel.weight",
            value=unused[0],
        )
