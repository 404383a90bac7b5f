"""One model's estimates with what a paper shows beside them."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pybridge.archive import Dataset
from pybridge.columns import plain, show
from pybridge.declarations.effects import EffectsOptions
from pybridge.declarations.hazard import Specification
from pybridge.declarations.reading import Reading
from pybridge.effects.analysis import Estimates
from pybridge.effects.attribution import attribution
from pybridge.effects.design import Design
from pybridge.effects.diagnostics import unadjusted_table
from pybridge.effects.large_change import LargeChange, large_change
from pybridge.effects.sensitivity import benchmark_of, sensitivity
from pybridge.errors import InputError, NotEstimableError, nearest, spell
from pybridge.hazard.column_names import first_wave
from pybridge.hazard.long_table import table_sample
from pybridge.hazard.outcomes import NAMES, needs_waves
from pybridge.hazard.retention import Retention, retention
from pybridge.hazard.sample import EffectsSample
from pybridge.hazard.stacking import panel_sample
from pybridge.hazard.subgroups import GroupEffects, by_columns, over_time
from pybridge.hazard.survey_design import NONE
from pybridge.panels import Panel
from pybridge.panels.panel import CrossSection
from pybridge.progress import Progress, part_of
from pybridge.wording import series

#: Each further model is a whole analysis, and a page holds no more columns.
MOST_MODELS = 8
_ON_PANELS = ("at_wave", "from_wave", "to_wave", "misses")


@dataclass(frozen=True, eq=False)
class WithoutCopies:
    """A term estimated again, without the controls that come close to being copies of it."""

    term: str
    #: Those of them that its model holds.
    controls: list[str]
    #: The term's row in the table of the new fit.
    row: dict[Hashable, Any]


@dataclass(frozen=True, eq=False)
class Details:
    """The parts of a result that take further fits, and so are worked out when they are first asked for."""

    sample: EffectsSample
    estimates: Estimates

    @cached_property
    def sensitivity(self) -> pd.DataFrame:
        return sensitivity(self.estimates)

    @cached_property
    def moved_by(self) -> pd.DataFrame:
        return attribution(self.estimates)

    @cached_property
    def unadjusted(self) -> pd.DataFrame:
        return unadjusted_table(self.estimates.unadjusted)

    @cached_property
    def large_change(self) -> LargeChange | None:
        return large_change(self.estimates.table, self.moved_by, self.estimates.design.options.level)

    @cached_property
    def without_copies(self) -> WithoutCopies | None:
        """Refit one term whose model holds near copies: the one that the controls change most, or the clearest."""
        estimates = self.estimates
        table = estimates.table.dropna(subset="estimate").sort_values("p_value", kind="stable")
        held = {
            table["term"][place]: sorted(set(estimates.design.controls.near_copies[place]) & set(model.variables))
            for place in table.index
            for model in estimates.models
            if place in model.terms
        }
        changed = [self.large_change.term] if self.large_change else []
        term = next((term for term in (*changed, *held) if held[term]), None)
        if term is None:
            return None
        options = self.sample.options
        excluded = [*options.exclude, *self.names_in_options(held[term])]
        again = replace(self.sample, options=options.but(exclude=excluded, benchmark=[])).estimate().table
        rows = again[again["term"] == term].dropna(subset="estimate").to_dict("records")
        return WithoutCopies(term, held[term], rows[0]) if rows else None

    @property
    def suggested_exclude(self) -> list[str]:
        """The controls that the first finding names, as `exclude` takes them."""
        change, copies = self.large_change, self.without_copies
        controls = change.controls if change else []
        if copies and (not change or change.term == copies.term):
            controls = [*controls, *copies.controls]
        return self.names_in_options(controls)

    def names_in_options(self, controls: list[str]) -> list[str]:
        """Give what `exclude` takes to leave these controls out: the columns behind earlier values and products."""
        items = {item.name: item for item in self.estimates.design.controls.candidates.items}
        names = [name for control in controls for name in items[control].factors or [control]]
        earlier = self.sample.earlier
        return list(dict.fromkeys(earlier[name].source if name in earlier else name for name in names))

    @cached_property
    def over_time(self) -> GroupEffects | None:
        return over_time(self.sample, self.estimates) if self.sample.pooled else None

    @cached_property
    def retention(self) -> Retention | None:
        rows = self.sample.risk_set
        return (
            retention(self.sample, self.estimates) if rows and rows.pooled and rows.outcome.name != "return" else None
        )


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Estimates):
    """The estimates of the main model, with its subgroups and the further models beside it."""

    sample: EffectsSample
    details: Details
    #: The effects within the groups of the option `by`.
    within_groups: GroupEffects | None
    #: Heading -> a further model, to be shown beside this one.
    others: dict[str, "Fit"]
    #: Heading -> why that further model has no estimates.
    failed: dict[str, str]


def fit_effects(data: Dataset | Panel, options: EffectsOptions, reading: Reading, progress: Progress) -> Fit:
    """Estimate the main model, its subgroups and any further models."""
    further = _further_models(options)
    if options.misses and all(each.outcome.casefold() != "attrition" for each in (options, *further.values())):
        raise InputError(
            f"{spell('effects.misses')} defines the outcome attrition, which no model here has. Choose that outcome, "
            "or leave the number out.",
            option="effects.misses",
        )
    parts = 1 + bool(options.by) + len(further)
    sample = make_sample(data, options, reading)
    samples = {}
    failed: dict[str, str] = {}
    for heading, its_options in further.items():  # so that a mistake in one is refused before the long work
        with _in_model(heading, options, failed):
            samples[heading] = make_sample(data, its_options, reading)

    estimates = sample.estimate(part_of(progress, 0, parts))
    benchmark_of(estimates.design)  # a mistake in it is refused now, and not when the result is saved
    within_groups = by_columns(sample, estimates, part_of(progress, 1, parts)) if options.by else None
    others = {}
    for place, (heading, its_sample) in enumerate(samples.items(), start=parts - len(further)):
        with _in_model(heading, options, failed):
            others[heading] = _fit_further_model(estimates.design, its_sample, part_of(progress, place, parts))
    return replace(_fit(sample, estimates), within_groups=within_groups, others=others, failed=failed)


@contextmanager
def _in_model(heading: str, options: EffectsOptions, failed: dict[str, str]) -> Iterator[None]:
    """Note a further model's failure if the data hold too little for it, and refuse a mistake in it by name."""
    try:
        yield
    except NotEstimableError as reason:
        failed[heading] = str(reason)
    except InputError as refusal:
        at_fault = "effects.specifications" if heading in options.specifications else "effects.beside"
        raise InputError(f"In the model “{heading}”: {refusal}", option=at_fault) from refusal


def _fit_further_model(main: Design, sample: EffectsSample, progress: Progress) -> Fit:
    """Fit a further model, with the main one's references wherever its own rows have both outcomes in that category."""
    estimates = sample.estimate(progress)
    design = estimates.design
    wanted = {factor.name: factor for factor in main.factors if factor.reference is not None}
    references = {}
    for factor in design.factors:
        if factor.name in wanted and wanted[factor.name].categories[0] in factor.categories[1:]:
            place = factor.categories.index(wanted[factor.name].categories[0])
            if np.ptp(design.outcome[factor.values == place]) > 0:
                references[factor.name] = wanted[factor.name].reference
    if references:
        sample = replace(sample, options=sample.options.but(references=sample.options.references | references))
        estimates = sample.estimate()
    return _fit(sample, estimates)


def make_sample(data: Dataset | Panel, options: EffectsOptions, reading: Reading) -> EffectsSample:
    """Choose the rows and columns to estimate on, from a panel or a plain table."""
    if options.at_wave is not None and (options.from_wave or options.to_wave):
        raise InputError(
            f"Give either one wave with {spell('effects.at_wave')} or a range of waves, not both.",
            option="effects.at_wave",
        )
    if isinstance(data, Panel):
        if options.at_wave is None or options.outcome.casefold() in NAMES:
            return panel_sample(data, options.but(outcome=options.outcome.casefold()), reading)
        return _answer_at_wave(data, options, reading)
    remedy = f"Open it as a panel, with {spell('panel.id')} and {spell('panel.wave')} or a recipe."
    for name in _ON_PANELS:
        if getattr(options, name) is not None:
            raise InputError(
                f"{spell(f'effects.{name}')} applies to a panel, and {data.name} was opened as a plain table. {remedy}",
                option=f"effects.{name}",
            )
    if needs_waves(data, options):
        raise InputError(
            f"{data.name} has no column '{options.outcome}', and only a panel has that outcome by name. {remedy} "
            f"Or name the outcome's column with {spell('effects.outcome')}. {nearest(options.outcome, data.names)}",
            option="effects.outcome",
        )
    without = {role: None for role in ("weights", "cluster", "strata") if getattr(options, role) == NONE}
    return table_sample(data, options if NONE in data else options.but(**without))


def _answer_at_wave(panel: Panel, options: EffectsOptions, reading: Reading) -> EffectsSample:
    """Take an answer at one wave as the outcome. Such a user often has a trial, so the notes point to `robustness`."""
    place = panel.data.position(options.at_wave, spell("effects.at_wave"))
    asked = max(place, first_wave(panel, options.outcome))
    wave = panel.waves[asked]
    model = [spell("robustness.outcome", options.outcome), spell("robustness.wave", plain(wave))]
    advice = (
        f"use the analysis robustness with {series(model)}. Give it a trial's arm as {spell('robustness.arm')}, "
        f"and other predictors as {spell('robustness.terms')}."
    )
    if asked > place or place + 1 == len(panel.waves):
        cause = f"This analysis follows a wave's respondents to the next wave, and wave {show(wave)} is the last."
        if asked > place:
            cause = f"{options.outcome} was not asked by wave {show(panel.waves[place])}."
        raise InputError(
            f"{cause} For effects on {options.outcome} at wave {show(wave)}, and whether attrition biases them, "
            f"{advice}",
            option="effects.outcome",
        )
    note = (
        f"The outcome is {options.outcome} as answered at wave {show(wave)}, by those who were still in the panel at "
        f"the next. To allow for attrition, {advice}"
    )
    return EffectsSample(panel.cross_section(options.at_wave).reread(reading), options, notes=(note,))


def _fit(sample: EffectsSample, estimates: Estimates) -> Fit:
    if isinstance(source := sample.data.source, CrossSection) and sample.options.outcome.casefold() not in NAMES:
        label = f"{estimates.design.outcome_label} at wave {show(source.wave)}"
        estimates = replace(estimates, design=replace(estimates.design, outcome_label=label))
    details = Details(sample, estimates)
    shared = {field.name: getattr(estimates, field.name) for field in fields(estimates)}
    return Fit(**shared, sample=sample, details=details, within_groups=None, others={}, failed={})


def _further_models(options: EffectsOptions) -> dict[str, EffectsOptions]:
    wanted = {name: Specification(outcome=name) for name in options.beside if name != options.outcome}
    wanted |= options.specifications
    if len(wanted) >= MOST_MODELS:
        raise InputError(
            f"{len(wanted) + 1} models cannot stand side by side; the limit is {MOST_MODELS}. Make two tables.",
            option="effects.specifications" if options.specifications else "effects.beside",
        )
    return {heading: _changed(options, specification) for heading, specification in wanted.items()}


def _changed(options: EffectsOptions, specification: Specification) -> EffectsOptions:
    """Apply a further model's changes to the options, and drop what belonged to a treatment or an outcome that it
    lacks.
    """
    changes = specification.given()
    if specification.treatments is not None:
        kept = set(map(str.casefold, specification.treatments))
        pairs = [text for text in options.interactions if set(text.casefold().split(":")) <= kept]
        references = {name: code for name, code in options.references.items() if name.casefold() in kept}
        changes = {"interactions": pairs, "references": references, "groups": {}} | changes
    if specification.outcome is not None:
        changes["event"] = []
    if specification.at_wave is not None:
        changes |= {"from_wave": None, "to_wave": None}
    return options.but(**changes, by=[], beside=[], specifications={}, benchmark=[])
