"""The user's model as rows of a regression. Every kind of model is a set of rows, each of one person at one wave."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pybridge.arrays import Floats, Ints, Mask
from pybridge.declarations.robustness import Form
from pybridge.effects.terms import Factor, Term
from pybridge.features.decisions import Decision
from pybridge.panels import Panel
from pybridge.panels.grids import Measure
from pybridge.reanalysis.variables import ModelOutcome, as_first_asked, series_named

MEAN = "mean"


@dataclass(frozen=True, eq=False)
class ModelRows:
    """The rows of a regression, each of one person at one wave."""

    #: (rows,) Positions in the panel's ids and waves. A person's rows are together, in the order of their waves.
    people: Ints
    waves: Ints
    outcome: Floats
    #: Row × term. A mean has one column of ones.
    columns: Floats
    has_intercept: bool

    def __len__(self) -> int:
        return len(self.people)

    def take(self, chosen: Mask) -> "ModelRows":
        parts = (self.people, self.waves, self.outcome, self.columns)
        people, waves, outcome, columns = (part[chosen] for part in parts)
        return ModelRows(people, waves, outcome, columns, self.has_intercept)

    @property
    def is_first(self) -> Mask:
        """Whether a row is its person's earliest."""
        return np.asarray(np.diff(self.people, prepend=-1) != 0)


@dataclass(frozen=True, eq=False)
class UserModel:
    """The regression, mean or trial whose result is to be checked."""

    panel: Panel
    form: Form
    is_logit: bool
    outcome: ModelOutcome
    terms: list[Term]
    #: The regressors as the files have them, by name.
    regressors: dict[str, Measure]
    #: Person × wave for each factor: a number in its own units, or a position among the factor's categories.
    values: dict[Factor, Floats]
    #: The positions of the waves that the model uses.
    waves: list[int]
    #: (people,) Those who can be in the model at some wave: they have a design weight and, in a trial, an arm.
    in_sample: Mask
    #: Person × wave: those for whom the model is meant, whether they answered or not.
    population: Mask
    #: The positions of the terms that the finding is about.
    focus: list[int]
    decisions: tuple[Decision, ...]

    @property
    def last(self) -> int:
        return self.waves[-1]

    @property
    def names(self) -> list[str]:
        return [term.name for term in self.terms] or [MEAN]

    @property
    def labels(self) -> list[str]:
        return [term.label for term in self.terms] or [f"Mean of {self.outcome.label}"]

    @cached_property
    def complete(self) -> Mask:
        """Person × wave: whether the outcome and all regressors are known."""
        return np.asarray(np.isfinite([self.outcome.grid, *self.values.values()]).all(axis=0))

    @cached_property
    def observed(self) -> Mask:
        """Person × wave: who is a complete case of the model. A change needs the first wave's answers too."""
        if self.form == "change":
            return np.asarray(self.population & np.isfinite(self.outcome.grid) & self.complete[:, [self.waves[0]]])
        return np.asarray(self.population & self.complete)

    @cached_property
    def weighted(self) -> Mask:
        """Person × wave: the complete cases that get a weight.

        A row within persons rests on all the earlier ones. After a gap it is therefore not the row that the person
        would have given without attrition, and no weight could mend that.
        """
        if self.form != "within":
            return self.observed
        has_begun = np.logical_or.accumulate(self.panel.answered, axis=1)
        gaps = self.at(self.waves) & self.population & has_begun & ~self.observed
        return np.asarray(self.observed & ~np.logical_or.accumulate(gaps, axis=1))

    @property
    def row_waves(self) -> list[int]:
        """The waves that give rows. The first wave of a change, or of a model within persons, gives none."""
        return self.waves[1:] if self.form in ("change", "within") else self.waves

    def at(self, waves: Sequence[int]) -> Mask:
        """Mark these positions among the panel's waves."""
        return np.isin(np.arange(len(self.panel.waves)), waves)

    def rows(self, cases: Mask) -> ModelRows:
        """The model's rows for these complete cases (person × wave)."""
        return self._in_form(cases & self.at(self.waves))

    def first_rows(self) -> tuple[ModelRows, bool]:
        """Each person's earliest row before the last wave, and whether the rows are of the model's own kind.

        With two waves there is no earlier change to look at, and the outcome's level stands in for it.
        """
        before = np.arange(len(self.panel.waves)) < self.last
        rows = self._in_form(self.observed & before & (self.form != "within" or self.at(self.waves)))
        is_own_kind = len(rows) > 0 or self.form in ("wave", "pooled")
        if not is_own_kind:
            rows = self.levels(self.observed & before)
        rows = rows.take(rows.is_first)
        # A model may hold the first answer to its own outcome, which at that wave would explain everything.
        is_outcome = (rows.columns == rows.outcome[:, None]).all(axis=0) & bool(self.terms)
        return replace(rows, columns=rows.columns * ~is_outcome), is_own_kind

    def levels(self, cases: Mask) -> ModelRows:
        """The outcome and the terms as they are at each of these cells."""
        people, waves = np.nonzero(cases)
        return ModelRows(people, waves, self.outcome.grid[people, waves], self.columns(people, waves), bool(self.terms))

    def columns(self, people: Ints, waves: Ints | int) -> Floats:
        """Row × term."""
        setting = {factor: grid[people, waves] for factor, grid in self.values.items()}
        return np.column_stack([term.column(setting) for term in self.terms] or [np.ones(len(people))])

    def variables(self) -> Iterator[tuple[str, Measure]]:
        """Give the outcome and the regressors, labelled as they were first asked."""
        first = as_first_asked(self.panel, self.outcome.series, Measure(self.outcome.title, self.outcome.grid))
        yield self.outcome.name, replace(first, label=replace(self.outcome, title=first.label).label)
        for name, found in self.regressors.items():
            yield name, as_first_asked(self.panel, series_named(self.panel, name), found)

    def _in_form(self, cases: Mask) -> ModelRows:
        if self.form == "change":
            start = self.waves[0]
            people, waves = np.nonzero(cases & (np.arange(cases.shape[1]) > start))
            change = self.outcome.grid[people, waves] - self.outcome.grid[people, start]
            return ModelRows(people, waves, change, self.columns(people, start), bool(self.terms))
        rows = self.levels(cases)
        return orthogonal_deviations(rows) if self.form == "within" else rows


def orthogonal_deviations(rows: ModelRows) -> ModelRows:
    """Each row less the mean of the person's k earlier rows, times √(k / (k + 1)): Helmert's transformation.

    Least squares on these rows is the fixed-effects estimator. Unlike a deviation from the person's overall mean, a
    row here does not depend on later waves, so the weight of its own wave is the right one for it.
    """
    values = np.column_stack([rows.outcome, rows.columns])
    first_row = np.flatnonzero(rows.is_first)[np.cumsum(rows.is_first) - 1]
    values = values - values[first_row]  # so that what never changes is exactly 0
    sums_before = np.cumsum(values, axis=0) - values
    earlier = (np.arange(len(rows)) - first_row)[:, None]
    means_before = (sums_before - sums_before[first_row]) / np.maximum(earlier, 1)
    deviations = (values - means_before) * np.sqrt(earlier / (earlier + 1))
    return ModelRows(rows.people, rows.waves, deviations[:, 0], deviations[:, 1:], False).take(~rows.is_first)
