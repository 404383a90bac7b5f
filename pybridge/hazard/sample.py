"""The rows that effects are estimated on: a plain table's, or a panel's people at risk, at one wave or at all."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from pybridge.archive import Dataset
from pybridge.arrays import Ints
from pybridge.declarations.effects import EffectsOptions
from pybridge.effects.analysis import Estimates, analyse
from pybridge.effects.design import Design, make_design
from pybridge.features.decisions import LEFT_OUT, Decision, from_sentence
from pybridge.features.groups import Groups, groups_of_column, groups_of_measure
from pybridge.features.variables import Earlier
from pybridge.hazard.control_times import Timing
from pybridge.hazard.risk_set import RiskSet
from pybridge.hazard.series import series_of
from pybridge.hazard.table import Lookup, PersonWaves
from pybridge.progress import Progress, part_of, unwatched

_RECODED = "it has codes that change from wave to wave"


@dataclass(frozen=True, eq=False)
class EffectsSample:
    """A table and the options for it, from which the effects can be estimated as often as needed."""

    data: Dataset
    #: The user's options, with what the panel adds: its design, and the columns that are no controls.
    options: EffectsOptions
    #: None for a plain table.
    risk_set: RiskSet | None = None
    #: The columns that give the baseline hazard a level for each of their values.
    levels: tuple[str, ...] = ()
    #: Treatment -> control -> why it is left out for that treatment.
    barred: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    #: What was decided in making the table, such as why a column was added to the options' `exclude`.
    decisions: tuple[Decision, ...] = ()
    #: The controls that hold earlier values of others.
    earlier: Mapping[str, Earlier] = field(default_factory=dict)
    #: For each treatment, and for the columns that form subgroups.
    timings: Mapping[str, Timing] = field(default_factory=dict)
    #: The table's name of a column -> where it comes from.
    lookups: Mapping[str, Lookup] = field(default_factory=dict)
    #: Which of "weights", "cluster" and "strata" come from the recipe.
    from_recipe: tuple[str, ...] = ()
    #: When the controls were measured, in sentences.
    timing_text: str = ""
    notes: tuple[str, ...] = ()

    @property
    def pooled(self) -> bool:
        return self.risk_set is not None and self.risk_set.pooled

    @property
    def warnings(self) -> list[str]:
        """Warn of whole groups that stopped at one of the waves whose outcome is used."""
        rows = self.risk_set
        return rows.panel.warnings(np.unique(rows.waves + 1).tolist()) if rows else []

    def groups_of(self, design: Design, name: str) -> Groups:
        """A column's groups in the design's rows. A panel's number is cut as in every other analysis of that panel."""
        column = design.variables.column(name).take(design.rows)
        is_stored = column.name in self.lookups and column.name not in self.options.variables
        if self.risk_set and column.is_scale and is_stored:
            measure = series_of(self.risk_set.panel, self.lookups[column.name].series)
            if not measure.categories:
                return groups_of_measure(measure, column.values)
        return groups_of_column(column, design.controls.candidates.persons)

    def estimate(self, progress: Progress = unwatched, within: Ints | None = None) -> Estimates:
        """Estimate the effects on all rows, or only on the rows `within`."""
        return analyse(self.design(part_of(progress, 0, 2), within), part_of(progress, 1, 2))

    def design(self, progress: Progress = unwatched, within: Ints | None = None) -> Design:
        """Make the design as for a plain table, and add what only the panel knows: its people and its decisions."""
        persons = self.risk_set.people if self.risk_set else None
        design = make_design(self.data, self.options, self.levels, self.barred, within, self.earlier, progress, persons)
        recoded = self.data.source.recoded if isinstance(self.data.source, PersonWaves) else []
        decisions = [*self.decisions, *(Decision(name, LEFT_OUT, _RECODED) for name in recoded)]
        excluded = (each for each in decisions if each.decision.startswith(LEFT_OUT))
        left_out = design.controls.left_out | {each.column: each.reason.removeprefix("it ") for each in excluded}
        if self.timing_text and design.controls.variables:
            decisions.append(from_sentence(self.timing_text, option="effects.controls_at"))
        controls = replace(design.controls, left_out=left_out)
        design = replace(design, controls=controls, decisions=(*design.decisions, *decisions))
        if self.risk_set is not None and self.risk_set.pooled:
            design = replace(design, people=len(np.unique(self.risk_set.people[design.rows])))
        if self.risk_set is not None and not self.options.event:
            design = replace(design, outcome_label=self.data.variable(self.options.outcome).label)
        return design
