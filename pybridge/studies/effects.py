"""Why do people drop out? In a plain table, at one wave of a panel, or over all its waves."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from typing import TYPE_CHECKING

import pandas as pd

from pybridge.archive import Dataset
from pybridge.arrays import Floats
from pybridge.declarations.effects import EffectsOptions, Scale
from pybridge.effects import diagnostics
from pybridge.effects.design import Design
from pybridge.effects.models import SelectionModel
from pybridge.errors import InputError, nearest, spell
from pybridge.features.decisions import Decision, from_sentence, panel_decisions
from pybridge.hazard.fit import Fit, fit_effects
from pybridge.hazard.retention import Retention
from pybridge.hazard.sample import EffectsSample
from pybridge.hazard.subgroups import GroupEffects
from pybridge.panels import Panel
from pybridge.panels.panel import CrossSection
from pybridge.progress import Progress, unwatched
from pybridge.reporting import effect_findings, effect_notes, effect_tables, effect_text
from pybridge.reporting.display import POINTS, with_units
from pybridge.reporting.effect_scales import interval_on, on_scale, require_scale, scales_of
from pybridge.reporting.tables import latex_file, word_file
from pybridge.studies.request import Request
from pybridge.studies.result import Result
from pybridge.studies.study import Study

if TYPE_CHECKING:
    from pybridge.reporting.style import Chart

#: The retention charts that are saved. `plot_retention` draws any other.
_MOST_RETENTION_CHARTS = 4
#: Scale -> the summary's columns that are on it.
_SUMMARY = {
    "log-odds": ["unadjusted", "estimate", "std_error", "conf_low", "conf_high"],
    "odds-ratio": ["unadjusted", "odds_ratio", "odds_low", "odds_high"],
    "points": ["unadjusted", "ame", "ame_std_error", "ame_low", "ame_high"],
}
_UNITS = {"log-odds": "log-odds", "odds-ratio": "odds ratio", "points": POINTS}


@dataclass(frozen=True, eq=False, repr=False)
class Effects(Result):
    """`table` has a row for each term. The other tables, the charts and the sentences are made on request."""

    title = "Effects"
    #: The fitted model, from which the tables, charts and sentences are made.
    estimates: Fit
    #: One row a term. A term that cannot be estimated has no numbers, and its `note` says why.
    table: pd.DataFrame
    notes: tuple[str, ...]
    study: Study
    inputs: list[Dataset]
    #: The notes on how the files were read.
    file_notes: tuple[str, ...] = ()
    #: The notes for which there was no room. They are shown among the decisions.
    further_notes: tuple[str, ...] = ()

    def with_notes(self, notes: Sequence[str]) -> Effects:
        """Add notes on the files, and rank all notes again. Those past the limit go to `decisions`."""
        if self.notes and not notes:
            return self
        file_notes = (*self.file_notes, *notes)
        ranked = tuple(effect_notes.notes(self.estimates, file_notes))
        most = max(effect_notes.MOST_NOTES, len(self.warnings) + 1)
        return replace(self, notes=ranked[:most], file_notes=file_notes, further_notes=ranked[most:])

    def decided(self) -> Iterator[Decision]:
        yield from self.design.decisions
        yield from map(from_sentence, self.further_notes)
        if rows := self.sample.risk_set:
            yield from panel_decisions(rows.panel)
        elif isinstance(source := self.sample.data.source, CrossSection):
            yield from panel_decisions(source.panel)

    @property
    def covariance(self) -> pd.DataFrame:
        return self.estimates.covariance

    @property
    def tests(self) -> pd.DataFrame:
        """A Wald test for each treatment and interaction."""
        return self.estimates.tests

    @property
    def subgroups(self) -> pd.DataFrame:
        """The effect in each subgroup of an interaction: the main effect plus the interaction term."""
        return self.estimates.subgroups

    @property
    def selected(self) -> pd.DataFrame:
        """The controls that each step chose."""
        return self.estimates.selected

    @property
    def left_out(self) -> pd.DataFrame:
        """The columns that were not allowed as controls, and why."""
        return self.estimates.left_out

    @property
    def controls_chosen(self) -> int:
        return self.estimates.controls_chosen

    @property
    def bias_reduced(self) -> bool:
        return self.estimates.bias_reduced

    @property
    def others(self) -> dict[str, Fit]:
        """The models of the further outcomes and specifications, by their headings."""
        return self.estimates.others

    @property
    def failed(self) -> dict[str, str]:
        """Why each further model that has no estimates has none, by its heading."""
        return self.estimates.failed

    @property
    def design(self) -> Design:
        return self.estimates.design

    @property
    def sample(self) -> EffectsSample:
        return self.estimates.sample

    @property
    def influence(self) -> Floats:
        """Each row's contribution to the error of each estimate, as rows used × terms."""
        return self.estimates.influence

    @property
    def models(self) -> list[SelectionModel]:
        return self.estimates.models

    def model_of(self, term: int) -> SelectionModel:
        return self.estimates.model_of(term)

    def contrast(self, weights: Mapping[str, float]) -> pd.Series:
        """Estimate a linear combination of terms, such as {"educ=high": 1, "educ=medium": -1}."""
        return self.estimates.contrast(weights)

    @property
    def sensitivity(self) -> pd.DataFrame:
        """For each term, how strong an unobserved confounder would have to be, and its bounds under a benchmark."""
        return self.estimates.details.sensitivity

    @property
    def moved_by(self) -> pd.DataFrame:
        """For each term, the controls' contributions, which add up to its estimate less the unadjusted one."""
        return self.estimates.details.moved_by

    @property
    def suggested_exclude(self) -> list[str]:
        """The controls that the first finding names as changing an estimate much, as `exclude` takes them."""
        return self.estimates.details.suggested_exclude

    @property
    def retention(self) -> pd.DataFrame:
        """Kaplan-Meier curves by each treatment, plain and adjusted, with intervals and numbers at risk."""
        return self._retention.curves

    @property
    def retention_difference(self) -> pd.DataFrame:
        """For the treatments that never change, the difference in retention among all who joined, in points."""
        return self._retention.differences

    @property
    def over_time(self) -> pd.DataFrame:
        """The effects within periods of time in the panel."""
        return self._over_time.table

    @property
    def over_time_tests(self) -> pd.DataFrame:
        """Whether each treatment's effect is the same in all periods, and whether it has a linear trend."""
        return self._over_time.tests

    @property
    def by_group(self) -> pd.DataFrame:
        """The effects within each group of the option `by`."""
        return self._by_group.table

    @property
    def by_group_tests(self) -> pd.DataFrame:
        """Whether each treatment's effect is the same in all those groups."""
        return self._by_group.tests

    @property
    def side_by_side(self) -> pd.DataFrame:
        """This model's terms and those of the further outcomes and specifications, with their people and events."""
        return effect_tables.stacked_models(self.estimates)

    @cached_property
    def comparison(self) -> pd.DataFrame:
        """The unadjusted, naive post-lasso and all-controls estimates beside double selection's."""
        return diagnostics.comparison(self.design)

    @cached_property
    def penalty_path(self) -> pd.DataFrame:
        """The estimates from half to twice the penalty."""
        return diagnostics.penalty_path(self.design)

    @property
    def warnings(self) -> list[str]:
        return self.sample.warnings

    @property
    def findings(self) -> list[str]:
        return effect_findings.findings(self.estimates)

    @property
    def scale(self) -> Scale:
        """The scale of the summary, the charts and the tables for a paper."""
        chosen = self.study.options(EffectsOptions).scale
        offered = all(chosen in scales_of(model) for model in (self.estimates, *self.others.values()))
        return chosen if offered else "log-odds"

    def on_scale(self, scale: Scale) -> Effects:
        """The same result, shown on another scale."""
        options = self.study.options(EffectsOptions).but(scale=require_scale(self.estimates, scale))
        return replace(self, study=self.study.model_copy(update={"effects": options}))

    def rows(self) -> pd.DataFrame:
        """The rows that the model was fitted on, such as a panel's person-waves. These microdata are never saved."""
        data = self.sample.data
        columns = chain(data.scan(data.names), self.design.variables.scan(list(self.sample.earlier)))
        return pd.DataFrame({column.name: column.take(self.design.rows).values for column in columns})

    def explain_sensitivity(self, term: str) -> str:
        """A term's sensitivity to an unobserved confounder, in words."""
        if term not in (terms := self.table["term"].tolist()):
            raise InputError(f"There is no term '{term}'. {nearest(term, terms)}")
        return effect_findings.sensitivity_sentence(self.estimates, term)

    def plot(self, scale: Scale | None = None) -> Chart:
        """The forest plot, on the "log-odds", "odds-ratio" or "points" (percentage points) scale."""
        from pybridge.reporting.effect_charts import forest

        return forest(self.estimates, scale or self.scale, self.simulated)

    def plot_side_by_side(self, scale: Scale | None = None) -> Chart:
        from pybridge.reporting.effect_charts import models_forest

        return models_forest(self.estimates, scale or self.scale, self.simulated)

    def plot_by_group(self, scale: Scale | None = None) -> Chart:
        from pybridge.reporting.effect_charts import by_group_forest

        return by_group_forest(self.estimates, self._by_group, scale or self.scale, self.simulated)

    def plot_over_time(self, scale: Scale | None = None) -> Chart:
        from pybridge.reporting.hazard_charts import over_time_chart

        return over_time_chart(self.estimates, self._over_time, scale or self.scale, self.simulated)

    def plot_retention(self, variable: str | None = None) -> Chart:
        """The retention curves by a treatment, by default the first, or by the column of `by`."""
        from pybridge.reporting.hazard_charts import retention_chart

        found = self._retention
        name = self.design.variables.find(variable) if variable else self.design.factors[0].name
        if name not in set(found.curves["variable"]):
            reason = found.lacking.get(name, f"Name it as a treatment or with {spell('effects.by')}.")
            raise InputError(f"There are no retention curves by {name}. {reason}")
        return retention_chart(self.estimates, found, name, self.simulated)

    def plot_sensitivity(self, term: str | None = None) -> Chart:
        """The contour plot for a term, by default the one with the clearest effect."""
        from pybridge.reporting.sensitivity_charts import contour_chart

        return contour_chart(self.estimates, term, self.simulated)

    def summary(self) -> pd.DataFrame:
        table = on_scale(self.table, "points") if self.scale == "points" else self.table
        table = table.assign(term=self.table["term"].map(effect_text.subjects(self.estimates)))
        if self.scale != "log-odds":
            table["unadjusted"] = interval_on(self.estimates.details.unadjusted, self.scale)["estimate"]
        on_the_scale = _SUMMARY[self.scale][0 if effect_text.has_controls(self.estimates) else 1 :]
        beside = ["p_value"] if self.scale == "points" else ["p_value", "p_adjusted", "ame"]
        shown = table.filter(["term", "contrast", *on_the_scale, *beside])
        if not self.design.logit:
            return shown
        return with_units(shown, **dict.fromkeys(on_the_scale, _UNITS[self.scale]) | {"ame": POINTS})

    def overview(self) -> dict[str, object]:
        design = self.design
        sizes = {what.replace("-", "_"): count for what, count in effect_text.counts(self.estimates).items()}
        return {
            "outcome": design.outcome_label,
            "nobs": len(design.outcome),
            **sizes,
            "terms": len(design.terms),
            "controls_chosen": self.controls_chosen,
            "model": design.options.model,
            "method": design.options.method,
            **effect_text.design_text(self.estimates),
        }

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"effects": self.table, "tests": self.tests}
        if self.others:
            tables["side_by_side"] = self.side_by_side
        if self.estimates.within_groups:
            tables |= {"by_group": self.by_group, "by_group_tests": self.by_group_tests}
        tables["subgroups"] = self.subgroups
        if self.estimates.details.retention:
            tables |= {"retention": self.retention, "retention_difference": self.retention_difference}
        if self.estimates.details.over_time:
            tables |= {"over_time": self.over_time, "over_time_tests": self.over_time_tests}
        if self.models:
            tables |= {"sensitivity": self.sensitivity, "moved_by": self.moved_by}
        if self.study.compare:
            tables["compared"] = effect_text.against(self.estimates, self.study.compare)
        found = {name: table for name, table in tables.items() if len(table)}
        found |= {"selected_controls": self.selected, "left_out": self.left_out}
        found["covariance"] = self.covariance.rename_axis("term").reset_index(allow_duplicates=True)
        if self.design.options.diagnose:
            found |= {"other_controls": self.comparison, "penalty_path": self.penalty_path}
        return found

    def charts(self) -> dict[str, Callable[[], Chart]]:
        from pybridge.reporting import effect_charts as draw

        charts: dict[str, Callable[[], Chart]] = {"forest": self.plot}
        if self.others:
            charts["side_by_side"] = self.plot_side_by_side
        if self.estimates.within_groups:
            charts["by_group"] = self.plot_by_group
        if retention := self.estimates.details.retention:
            variables = retention.curves["variable"].unique()[:_MOST_RETENTION_CHARTS]
            for place, variable in enumerate(variables, start=1):  # a column's name may be no name for a file
                charts[f"retention_{place}" if place > 1 else "retention"] = partial(self.plot_retention, variable)
        if (over_time := self.estimates.details.over_time) and over_time.table["estimate"].notna().any():
            charts["over_time"] = self.plot_over_time
        if self.models and self.sensitivity["robustness_value"].notna().any():
            charts["sensitivity"] = self.plot_sensitivity
        if self.design.options.diagnose:
            charts["other_controls"] = lambda: draw.comparison_chart(self.estimates, self.comparison, self.simulated)
            charts["penalty_path"] = lambda: draw.penalty_chart(self.estimates, self.penalty_path, self.simulated)
            if len(self.subgroups):
                charts["subgroups"] = lambda: draw.subgroup_forest(self.estimates, self.simulated)
        return charts

    def prose(self) -> list[str]:
        return [*self.findings, effect_text.method_paragraph(self.estimates)]

    def more_files(self, formats: set[str]) -> dict[str, bytes]:
        writers = {"tex": latex_file, "docx": word_file}
        if not formats & writers.keys():
            return {}
        tables = {"effects": effect_tables.journal_table(self.estimates, self.scale)}
        if self.others or self.failed:
            tables["side_by_side"] = effect_tables.side_by_side_table(self.estimates, self.scale)
        return {
            f"{name}.{suffix}": writers[suffix](
                table.header, table.rows, "Simulated data. " * self.simulated + table.note
            )
            for name, table in tables.items()
            for suffix in sorted(formats & writers.keys())
        }

    @property
    def _retention(self) -> Retention:
        if self.estimates.details.retention is None:
            raise InputError("Retention curves need all of a panel's waves, and an outcome other than return.")
        return self.estimates.details.retention

    @property
    def _over_time(self) -> GroupEffects:
        if self.estimates.details.over_time is None:
            raise InputError("Change over time needs several waves of a panel, with enough events early and late.")
        return self.estimates.details.over_time

    @property
    def _by_group(self) -> GroupEffects:
        if self.estimates.within_groups is None:
            raise InputError(
                f"No subgroups were asked for. Name their column with {spell('effects.by')}.", option="effects.by"
            )
        return self.estimates.within_groups


def run(request: Request, options: EffectsOptions) -> Effects:
    return run_effects(request.data, request.study, request.progress)


def run_effects(data: Dataset | Panel, study: Study, progress: Progress = unwatched) -> Effects:
    options = study.options(EffectsOptions)
    if isinstance(data, Dataset) and isinstance(data.source, CrossSection):
        data = data.source.panel  # which knows when each control was measured, and the sample design
    fit = fit_effects(data, options, study.reading, progress)
    inputs = data.files if isinstance(data, Panel) else [data]
    return Effects(fit, fit.table, (), study, inputs).with_notes(())
