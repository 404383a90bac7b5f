"""Which weights make the respondents stand for everyone?"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pybridge.archive import Dataset, as_dataset
from pybridge.columns import show
from pybridge.declarations.weights import AdjustmentOptions, WeightOptions
from pybridge.errors import InputError, spell
from pybridge.features.by import groups_by, one_group_notes
from pybridge.features.decisions import Decision
from pybridge.features.groups import FEWEST_TO_ESTIMATE
from pybridge.reporting.display import with_units
from pybridge.studies.request import Request
from pybridge.studies.result import PanelResult
from pybridge.weighting import wording
from pybridge.weighting.balance import least_balanced
from pybridge.weighting.declaring import design_lines
from pybridge.weighting.design import SampleDesign
from pybridge.weighting.merging import Mergeable, mergeable
from pybridge.weighting.preparation import Auxiliaries, estimator_of, weighable
from pybridge.weighting.previous import OPTION as PREVIOUS
from pybridge.weighting.previous import REPLICATE, PublishedWeights
from pybridge.weighting.raking import Raking
from pybridge.weighting.schedule import StepCounter, weighted_in_order
from pybridge.weighting.tables import WavePart, Weighting
from pybridge.wording import counted, series

if TYPE_CHECKING:
    from pybridge.reporting.style import Chart

_LABELS = {
    "id": "Person id",
    "wave": "Wave",
    "weight": "Design weight with attrition adjustment",
    "longitudinal_weight": "Weight for those who answered every wave so far; else 0",
    "cross_sectional_weight": "Weight shared with those who moved into the household",
    "household": "Household id",
    "household_weight": "Weight of the household; count each household once",
    "design_weight": "Design weight",
    "stratum": "Sampling stratum, renumbered",
    "cluster": "Sampling unit, renumbered",
}


@dataclass(frozen=True, eq=False, repr=False)
class Weights(PanelResult):
    """`table` has a row for each respondent, or for all waves a row for each respondent and wave."""

    title = "Attrition weights"
    #: Each variable's distribution on joining, among the eligible and among respondents before and after weighting.
    balance: pd.DataFrame
    #: Each weighted wave's respondents, sum, design effect, cap and shrinkage.
    waves: pd.DataFrame
    #: The totals that were asked for and achieved; empty without raking.
    raking: pd.DataFrame
    #: The cross-sectional weights with their own replicates; empty unless there are replicates and somebody moved in.
    cross_sectional: pd.DataFrame
    #: A row for each household with a respondent, with its weight and replicates; empty without households.
    households: pd.DataFrame
    sentences: tuple[str, ...]
    choices: tuple[Decision, ...]

    def decided(self) -> Iterable[Decision]:
        return self.choices

    @property
    def findings(self) -> list[str]:
        return list(self.sentences)

    @property
    def warnings(self) -> list[str]:
        """The panel's warnings on the waves up to the last weighted one."""
        return [warning for warning in self.panel.warnings() if warning in self.notes]

    def prose(self) -> list[str]:
        replicates = sum(name.startswith("replicate_") for name in self.table.columns)
        return [*self.findings, *wording.method(len(self.raking) > 0, replicates, len(self.households) > 0)]

    @property
    def design_effect(self) -> float:
        """Kish's design effect of the last weighted wave."""
        return float(self.waves["design_effect"].iloc[-1])

    @property
    def effective_size(self) -> float:
        """The effective sample size of the last weighted wave."""
        return float(self.waves["effective_size"].iloc[-1])

    def overview(self) -> dict[str, object]:
        last = self.waves.iloc[-1]
        return {name: last[name] for name in ("wave", "eligible", "respondents", "design_effect", "effective_size")}

    def at_last_wave(self, table: pd.DataFrame) -> pd.DataFrame:
        """Keep the rows of one of its tables that belong to the last weighted wave."""
        return table[table["wave"] == self.waves["wave"].iloc[-1]].drop(columns="wave") if "wave" in table else table

    def summary(self) -> pd.DataFrame:
        if "wave" in self.table:
            sizes = self.waves[["wave", "eligible", "respondents", "design_effect", "effective_size"]]
            return with_units(sizes, effective_size="people")
        shown = ["group", "variable", "category", "eligible", "target", "before", "after"]
        return least_balanced(self.balance, 12).filter(shown).replace({"category": {"": "mean"}})

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {name: each.table for name, each in self.for_merging.items()}
        tables |= {"balance": self.balance, "design_effects": self.waves}
        return tables | ({"raking": self.raking} if len(self.raking) else {})

    @cached_property
    def for_merging(self) -> dict[str, Mergeable]:
        """The tables of weights as they are saved, by the names of their files."""
        tables = {
            "weights": self.table,
            "cross_sectional_weights": self.cross_sectional,
            "household_weights": self.households,
        }
        return {name: mergeable(table, self.panel) for name, table in tables.items() if len(table)}

    def charts(self) -> dict[str, Callable[[], "Chart"]]:
        from pybridge.reporting import weighting_charts

        wave = self.waves["wave"].iloc[-1]
        charts = {"balance": partial(weighting_charts.balance, self.at_last_wave(self.balance), wave, self.simulated)}
        if len(self.raking):
            charts["raking"] = partial(weighting_charts.raking, self.at_last_wave(self.raking), wave, self.simulated)
        if len(self.waves) > 1:
            charts["effective_size"] = partial(weighting_charts.effective_sizes, self.waves, self.simulated)
        return dict(charts)

    def more_files(self, formats: set[str]) -> dict[str, bytes]:
        files: dict[str, bytes] = {}
        for name, each in self.for_merging.items():
            labels = dict.fromkeys(map(str, each.table.columns), "Bootstrap replicate weight") | _LABELS
            labels |= {own: _LABELS[key] for own, key in each.keys.items()}
            files |= self.labelled_files(name, each.table, labels, formats)
            programs = design_lines(each.table, formats, name, list(each.keys))
            files |= {file: text.encode() for file, text in programs.items()}
        return files


@dataclass(frozen=True, eq=False)
class WeightingRun:
    """A study's one set of weights, ready to be made. Weights, bias and release all start from it."""

    request: Request
    weighting: Weighting
    steps: StepCounter
    #: What is known before any wave is weighted.
    notes: list[str]

    @classmethod
    def of(
        cls, request: Request, options: AdjustmentOptions, by: Sequence[str], wave: str | None, since: str | None = None
    ) -> "WeightingRun":
        panel = request.panel.with_design(options.cluster, options.strata)
        request = replace(request, data=panel)
        first = None if since is None else panel.position(since)
        stacked = (wave or "").casefold() == "all"
        last = len(panel.waves) - 1 if stacked or wave is None else panel.position(wave)
        if first is not None and first > last:
            raise InputError(
                f"Wave {since} comes after wave {show(panel.waves[last])}. "
                f"Swap {spell('weights.since')} and {spell('weights.wave')}.",
                option="weights.since",
            )
        wanted = list(range(first or 0, last + 1)) if stacked else [last]

        published = _published(request, options)
        design = SampleDesign.of(panel, wanted, _replicates(options, published), options.seed)
        design = published.lined_up(design, panel) if published else design
        kept = [each for each in wanted if published and each in published.waves]
        waves = sorted({*weighable(panel, design, wanted, first), *kept})
        new = [each for each in waves if each not in kept]
        groups = groups_by(panel, by, "weights.by") if by else None

        runs = (2 if stacked and first is None else 1) * (len(groups.labels) if groups else 1)
        steps = StepCounter(request.progress, total=max(runs * sum(each + 1 for each in new), 1))
        raking = Raking.of(panel, new, options.totals, _totals_file(request, options))
        predictors = Auxiliaries.of(panel, options, steps)
        estimator = estimator_of(panel, design, predictors, groups, options.trim, raking, steps)

        notes = wording.opening_notes(panel, waves[-1]) + (one_group_notes(panel, by, groups) if groups else [])
        if passed_over := [show(panel.waves[each]) for each in wanted if each not in waves]:
            notes.append(
                f"Wave {series(passed_over)} has no weights, since fewer than {FEWEST_TO_ESTIMATE} people answered."
            )
        return cls(request, Weighting(estimator, predictors, waves, stacked, first, published), steps, notes)

    def run(self, with_each: Callable[[WavePart], None] | None = None) -> Weights:
        """Make the weights. `with_each` is given each wave's part as it is made, perhaps in several threads at once."""
        weighting = self.weighting
        panel = self.request.panel

        def part_of(wave: int) -> WavePart:
            part = weighting.part(wave)
            if with_each:
                with_each(part)
            return part

        with weighted_in_order(part_of, weighting.waves, len(panel.ids), self.steps) as parts:
            tables = weighting.gather(parts)
        self.steps.finish()
        return Weights(
            table=tables.weights,
            notes=(*self.notes, *wording.notes(weighting, tables)),
            panel=panel,
            study=self.request.study,
            balance=tables.balance,
            waves=tables.waves,
            raking=tables.raking,
            cross_sectional=tables.cross_sectional,
            households=tables.households,
            sentences=tuple(wording.findings(weighting, tables)),
            choices=tuple(wording.decisions(weighting.estimator, weighting.predictors)),
        )


def run(request: Request, options: WeightOptions) -> Weights:
    return WeightingRun.of(request, options, options.by, options.wave, options.since).run()


def _totals_file(request: Request, options: AdjustmentOptions) -> Dataset | None:
    if "totals_file" in request.objects:
        return as_dataset(request.objects["totals_file"])
    return as_dataset(request.file(options.totals_file)) if options.totals_file else None


def _published(request: Request, options: AdjustmentOptions) -> PublishedWeights | None:
    """Take the earlier weights from a result, a table, a file or a result's folder."""
    given = request.objects.get("previous")
    if isinstance(given, pd.DataFrame):
        return PublishedWeights.of(given, f"The table given as {spell(PREVIOUS)}", request.panel)
    if given is not None:
        result = getattr(given, "weights", given)
        if not isinstance(result, Weights):
            raise InputError(f"Give {spell(PREVIOUS)} earlier weights, their table, or a path.", option=PREVIOUS)
        table = result.table if "wave" in result.table else result.table.assign(wave=result.waves["wave"].iloc[0])
        return PublishedWeights.of(table, f"The result given as {spell(PREVIOUS)}", request.panel)
    if not options.previous:
        return None
    file = request.file(options.previous)
    if not (isinstance(file, Path) and file.is_dir()):
        return PublishedWeights.of(_as_stored(as_dataset(file)), file.name, request.panel)
    table = _as_stored(as_dataset(file / "weights.csv"))
    if "wave" not in table and (file / "design_effects.csv").is_file():
        table["wave"] = _as_stored(as_dataset(file / "design_effects.csv"))["wave"].iloc[0]
    return PublishedWeights.of(table, "weights.csv", request.panel)


def _as_stored(file: Dataset) -> pd.DataFrame:
    """Read the weights' columns as they are stored, so that a weight of 999 is not taken for a missing code."""
    names = [name for name in file.names if name in _LABELS or REPLICATE.fullmatch(name)]
    return pd.DataFrame({column.name: np.asarray(column.raw) for column in file.scan(names)})


def _replicates(options: AdjustmentOptions, published: PublishedWeights | None) -> int:
    """Give the number of replicates. New waves get as many as the published ones have."""
    count = published.replicates.shape[1] if published else 0
    if count and options.given().get("replicates", count) != count:
        raise InputError(
            f"The published weights have {counted(count, 'replicate')}, and new waves need as many. "
            f"Leave out {spell('weights.replicates')}.",
            option="weights.replicates",
            value=count,
        )
    return count or options.replicates
