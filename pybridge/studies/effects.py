"""Why do people drop out?"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

from pybridge.archive import Dataset, as_dataset
from pybridge.declarations.effects import EffectsOptions, Scale
from pybridge.effects import diagnostics
from pybridge.effects.analysis import Estimates, analyse
from pybridge.effects.design import make_design
from pybridge.errors import InputError, spell
from pybridge.reporting import effect_text
from pybridge.reporting.tables import latex_file, word_file
from pybridge.studies.request import Request
from pybridge.studies.result import Result
from pybridge.studies.study import Study

if TYPE_CHECKING:
    from pybridge.reporting.report import Section
    from pybridge.reporting.style import Chart


@dataclass(frozen=True, eq=False, repr=False)
class Effects(Result, Estimates):
    title = "Effects"
    study: Study
    inputs: list[Dataset]

    @cached_property
    def comparison(self) -> pd.DataFrame:
        """The unadjusted, naive post-lasso and all-controls estimates beside double selection's."""
        return diagnostics.comparison(self.design)

    @cached_property
    def penalty_path(self) -> pd.DataFrame:
        """The estimates from half to twice the penalty."""
        return diagnostics.penalty_path(self.design)

    @property
    def findings(self) -> list[str]:
        return effect_text.findings(self)

    def plot(self, scale: Scale = "log-odds") -> "Chart":
        """The forest plot, on the "log-odds", "odds-ratio" or "points" (percentage points) scale."""
        from pybridge.reporting.effect_charts import forest

        return forest(self, scale, self.simulated)

    def summary(self) -> pd.DataFrame:
        shown = ("term", "estimate", "std_error", "conf_low", "conf_high", "p_value", "p_adjusted", "ame")
        return self.table[[name for name in shown if name in self.table]]

    def section(self) -> "Section":
        return replace(super().section(), table=self.summary().assign(term=self.table["label"]))

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {
            "effects": self.table,
            "tests": self.tests,
            "selected_controls": self.selected,
            "left_out": self.left_out,
        }
        tables["covariance"] = self.covariance.rename_axis("term").reset_index(allow_duplicates=True)
        if len(self.subgroups):
            tables["subgroups"] = self.subgroups
        if self.study.compare:
            tables["compared"] = effect_text.against(self, self.study.compare)
        if self.design.options.diagnose:
            tables |= {"other_controls": self.comparison, "penalty_path": self.penalty_path}
        return tables

    def charts(self) -> dict[str, Callable[[], "Chart"]]:
        from pybridge.reporting import effect_charts as draw

        charts: dict[str, Callable[[], Chart]] = {"forest": lambda: self.plot(self.design.options.scale)}
        if self.design.options.diagnose:
            charts["other_controls"] = lambda: draw.comparison_chart(self, self.comparison, self.simulated)
            charts["penalty_path"] = lambda: draw.penalty_chart(self, self.penalty_path, self.simulated)
            if len(self.subgroups):
                charts["subgroups"] = lambda: draw.subgroup_forest(self, self.simulated)
        return charts

    def prose(self) -> list[str]:
        return [*self.findings, effect_text.method_paragraph(self)]

    def more_files(self, formats: set[str]) -> dict[str, bytes]:
        header, rows, note = effect_text.journal_table(self)
        note = "Simulated data. " * self.simulated + note
        writers = {"tex": latex_file, "docx": word_file}
        return {f"effects.{suffix}": writers[suffix](header, rows, note) for suffix in formats & writers.keys()}


def run(request: Request, options: EffectsOptions) -> Effects:
    return run_effects(rows_of(request, options), request.study)


def rows_of(request: Request, options: EffectsOptions) -> Dataset:
    """The table that the effects are estimated on."""
    if isinstance(request.data, Dataset):
        return request.data
    if options.at_wave is None:
        raise InputError(f"For a panel, name the wave with {spell('effects.at_wave')}.", option="effects.at_wave")
    return as_dataset(request.data.cross_section(options.at_wave), request.study.reading)


def run_effects(data: Dataset, study: Study) -> Effects:
    return Effects(**vars(analyse(make_design(data, study.options(EffectsOptions)))), study=study, inputs=[data])
