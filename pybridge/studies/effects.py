"""Why do people drop out?"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from pybridge.archive import Data, Dataset, Reading, as_dataset
from pybridge.effects import diagnostics
from pybridge.effects.analysis import Estimates, analyse
from pybridge.effects.design import make_design
from pybridge.effects.options import EffectsOptions, Scale
from pybridge.reporting import effect_text
from pybridge.reporting.tables import latex_file, word_file
from pybridge.studies.result import Result
from pybridge.studies.study import Study, locate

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


def estimate_effects(data: Data, outcome: str, treatments: str | list[str], **options: Any) -> Effects:
    """Estimate each treatment's effect on the outcome, with controls chosen by double lasso.

    `data` is a path, a DataFrame or a Dataset. The options are those of a study's [effects] table (docs/effects.md):
    `controls` (by default all other usable columns), `exclude`, `keep`, `interactions`, `references`, `weights`,
    `cluster`, `strata`, `method` and more. The options of `read_archive` may be given too.
    """
    return run_effects(*effects_study(data, outcome, treatments, options))


def effects_study(
    data: Data, outcome: str, treatments: str | list[str], options: dict[str, Any]
) -> tuple[Dataset, Study]:
    given = {key: value for key, value in options.items() if value is not None}
    reading = Reading.parse({key: given.pop(key) for key in Reading.model_fields if key in given})
    effects = EffectsOptions.parse({"outcome": outcome, "treatments": treatments} | given)
    dataset = as_dataset(data, reading)
    return dataset, Study(effects=effects, **locate(dataset))


def run_effects(data: Dataset, study: Study) -> Effects:
    assert study.effects
    return Effects(**vars(analyse(make_design(data, study.effects))), study=study, inputs=[data])
