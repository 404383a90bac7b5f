"""The weights of several waves, gathered into the tables that are published."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pybridge.arrays import Array, Floats, Ints
from pybridge.columns import distinct, one_type
from pybridge.errors import InputError, spell
from pybridge.features.groups import FEWEST_TO_ESTIMATE
from pybridge.features.known import last_known
from pybridge.panels.grids import columns_of
from pybridge.weighting.balance import RAKING_COLUMNS, balance_table, design_effect
from pybridge.weighting.estimator import WaveWeights, WeightEstimator
from pybridge.weighting.preparation import Auxiliaries
from pybridge.weighting.previous import PublishedWeights
from pybridge.weighting.raking import rake, raking_table
from pybridge.weighting.replicates import WeightSet
from pybridge.weighting.sample import respondents

#: The limit on rows × replicates, which is 2 GB in single precision.
_MOST_CELLS = 500_000_000
#: Up to this many are widened to double precision, so that users' own sums lose nothing.
_MOST_DOUBLES = 20_000_000


@dataclass(frozen=True, eq=False)
class WeightTables:
    """The tables of a run of weights."""

    #: A row for each respondent and wave.
    weights: pd.DataFrame
    #: A row for each wave.
    waves: pd.DataFrame
    balance: pd.DataFrame
    #: Empty without totals.
    raking: pd.DataFrame
    #: The replicates of the cross-sectional weights; empty if those are the same as the weights, or have none.
    cross_sectional: pd.DataFrame
    #: A row for each household and wave, with its weight and replicates; empty without households.
    households: pd.DataFrame
    last: WaveWeights


@dataclass(frozen=True, eq=False)
class WavePart:
    """What one wave adds to the tables."""

    weights: WaveWeights
    #: A row for each respondent, and that row's replicates.
    rows: pd.DataFrame
    replicates: Floats
    #: The wave's part of each other table, by the name of its field in `WeightTables`.
    others: dict[str, pd.DataFrame]


@dataclass(frozen=True, eq=False)
class Weighting:
    """The waves that are to be weighted, and all that it takes."""

    estimator: WeightEstimator
    predictors: Auxiliaries
    waves: Sequence[int]
    #: Whether all waves were asked for. Only then do the tables have a column for the wave, and longitudinal weights.
    stacked: bool
    #: The wave from which a respondent must have answered every one.
    since: int | None
    published: PublishedWeights | None

    def is_published(self, wave: int) -> bool:
        return self.published is not None and wave in self.published.waves

    def part(self, wave: int) -> WavePart:
        """Weight one wave, or take its published weights. Several threads may call this at once."""
        estimator = self.estimator
        published = self.published if self.is_published(wave) else None
        weights = published.weights(estimator, wave, self.since) if published else estimator.weigh(wave, self.since)
        # Those of design weight 0 are listed too, so that a merge loses nobody.
        people = respondents(estimator.panel, wave, self.since)
        listed = _for_all(people, weights)
        columns: dict[str, Array] = {"id": estimator.panel.ids[people], "weight": listed.full}
        if self.stacked:
            is_known = published and "longitudinal_weight" in published.table
            unbroken = None if is_known else self._longitudinal(weights)
            columns["longitudinal_weight"] = _for_all(people, unbroken).full if unbroken else np.zeros(len(people))
        others = {}
        if not published or wave == self.waves[-1]:
            others["balance"] = balance_table(estimator, weights, self.predictors.described)
        if weights.margins:
            others["raking"] = raking_table(weights.margins, weights.before_raking.full, weights.final.full)
        if estimator.design.households:
            shared_columns, shared_tables = self._shared(weights, people, listed)
            columns |= shared_columns
            others |= shared_tables
        columns |= {name: values[people] for name, values in self._design_columns.items()}

        rows, replicates = pd.DataFrame(columns), listed.replicates
        if published:
            own = published.rows(wave)
            # Columns that were not published are filled in.
            places = pd.Index(people).get_indexer(pd.Index(published.person[own]))
            rows = rows.assign(id=0).reindex(places, fill_value=0).reset_index(drop=True)
            rows = rows.assign(
                **{name: published.table[name].to_numpy()[own] for name in columns if name in published.table}
            )
            made = np.where(places[:, None] >= 0, replicates[places], 0)
            replicates = published.replicates[own] if published.replicates.size else made
        others["waves"] = pd.DataFrame([_summary(weights, rows)])
        return WavePart(weights, rows, replicates, others)

    def gather(self, parts: Iterable[WavePart]) -> WeightTables:
        """Stack the waves' `parts` into tables.

        They come in turn, so that only a few are in memory beside the table.
        """
        panel = self.estimator.panel
        sizes = [
            len(
                self.published.rows(wave)
                if self.published and self.is_published(wave)
                else respondents(panel, wave, self.since)
            )
            for wave in self.waves
        ]
        replicates = _replicate_matrix(sum(sizes), self.estimator.design.draws.shape[1])
        pieces: dict[str, list[pd.DataFrame]] = {
            name: [] for name in ("weights", "waves", "balance", "raking", "cross_sectional", "households")
        }
        for wave, part, end in zip(self.waves, parts, np.cumsum(sizes), strict=True):
            replicates[end - len(part.rows) : end] = part.replicates
            for name, piece in (part.others | {"weights": part.rows}).items():
                if self.stacked or name == "waves":
                    piece.insert(int(piece.columns[0] in ("id", "household")), "wave", panel.waves[wave])
                pieces[name].append(piece)

        tables = {name: pd.concat(own, ignore_index=True) if own else pd.DataFrame() for name, own in pieces.items()}
        tables["weights"] = _with_replicates(tables["weights"], replicates)
        if tables["raking"].empty:
            tables["balance"] = tables["balance"].drop(columns=RAKING_COLUMNS)
        return WeightTables(**tables, last=part.weights)

    def _longitudinal(self, weights: WaveWeights) -> WaveWeights | None:
        """Weight those who answered every wave since they joined, unless they are too few."""
        estimator = self.estimator
        wave = weights.sample.wave
        sample = estimator.sample(wave, estimator.panel.joined)
        if self.since is not None or np.array_equal(sample.last_answer, weights.sample.last_answer):
            return weights
        if sample.responded.sum() < FEWEST_TO_ESTIMATE:
            return None
        try:
            return estimator.without_replicates().weigh(wave, estimator.panel.joined)
        except InputError as error:  # totals that fit all respondents may not fit these fewer
            raise InputError(f"Among those who answered every wave: {error}", option=error.option) from None

    def _shared(
        self, weights: WaveWeights, people: Ints, listed: WeightSet
    ) -> tuple[dict[str, Array], dict[str, pd.DataFrame]]:
        """Give the columns of cross-sectional and household weights, and the tables that hold their replicates."""
        estimator = self.estimator
        panel = estimator.panel
        households = estimator.design.households
        assert households is not None
        wave = weights.sample.wave
        shared = households.shared(panel, wave, people, listed)
        if shared is not listed and weights.margins:
            counted = shared.full > 0
            shared[counted] = rake(shared[counted], estimator.raking.margins(wave, people[counted]))[0]
        household, own = households.weights_of(panel, wave, people, shared)

        assert panel.household is not None
        # Somebody whose household is unknown has the weight of a household of one, but no row here.
        numbers = last_known(panel.household, people[np.unique(household, return_index=True)[1]], wave)
        known = np.isfinite(numbers)
        frame = pd.DataFrame({"household": self._household_ids[numbers[known].astype(int)]})
        tables = {"households": _with_replicates(frame.assign(household_weight=own.full[known]), own.replicates[known])}
        if households.moved_in.any() and shared.replicates.size:
            frame = pd.DataFrame({"id": panel.ids[people], "cross_sectional_weight": shared.full})
            tables["cross_sectional"] = _with_replicates(frame, shared.replicates)
        return {"cross_sectional_weight": shared.full, "household_weight": own.full[household]}, tables

    @cached_property
    def _household_ids(self) -> Array:
        """The files' own id for each of the panel's household numbers."""
        data = self.estimator.panel.data
        columns = columns_of(data.require(data.recipe.household, "household"))
        ids = distinct(np.concatenate(one_type([column.values for column in columns])))
        return ids.astype(int) if ids.dtype.kind == "f" and not (ids % 1).any() else ids

    @cached_property
    def _design_columns(self) -> dict[str, Array]:
        """Everybody's design weight, and their stratum and cluster under new numbers."""
        design = self.estimator.design
        sampling = design.sampling
        unit = np.arange(len(design.weights)) if sampling.cluster is None else sampling.cluster
        units = {} if sampling.strata is None else {"stratum": sampling.strata[unit] + 1}
        if sampling.cluster is not None:
            units["cluster"] = unit + 1
        if self.published:
            units = {name: self.published.numbered_alike(name, numbers) for name, numbers in units.items()}
        return {"design_weight": design.weights, **units}


def _for_all(people: Ints, weights: WaveWeights) -> WeightSet:
    """Give the final weights of these people, with 0 for those who have none."""
    listed = WeightSet.zeros(len(people), weights.final.replicates.shape[1])
    listed[np.searchsorted(people, weights.respondents)] = weights.final
    return listed


def _with_replicates(frame: pd.DataFrame, replicates: Floats) -> pd.DataFrame:
    names = [f"replicate_{number}" for number in range(1, replicates.shape[1] + 1)]
    table = pd.DataFrame(replicates, columns=names, copy=False)
    for position, (name, values) in enumerate(frame.items()):
        table.insert(position, name, values)
    return table


def _replicate_matrix(rows: int, replicates: int) -> Floats:
    if rows * replicates > _MOST_CELLS:
        raise InputError(
            f"{rows:,} rows with {replicates:,} replicates exceed the limit of {_MOST_CELLS:,} weights. "
            f"Lower {spell('weights.replicates')}, or weight one wave at a time: the replicates still line up.",
            option="weights.replicates",
            value=_MOST_CELLS // rows,
        )
    kind = np.float64 if rows * replicates <= _MOST_DOUBLES else np.float32
    return np.zeros((rows, replicates), dtype=kind, order="F")


def _summary(wave: WaveWeights, rows: pd.DataFrame) -> dict[str, Any]:
    weights = rows["weight"].to_numpy()
    effect = design_effect(weights)
    summary = {
        "eligible": len(wave.sample.people),
        "respondents": np.count_nonzero(weights),
        "sum_of_weights": weights.sum(),
        "design_effect_before": design_effect(wave.sample.design_weights[wave.sample.responded]),
        "design_effect": effect,
        "effective_size": np.count_nonzero(weights) / effect,
        "cap": wave.caps_reached.max() if len(wave.caps_reached) else np.nan,
        "capped": len(wave.caps_reached) if wave.is_new else np.nan,
        "shrinkage": max((each.trimming.shrinkage for each in wave.fits.values()), default=np.nan),
    }
    if "longitudinal_weight" in rows:
        unbroken = rows["longitudinal_weight"].to_numpy()
        summary["longitudinal_respondents"] = np.count_nonzero(unbroken)
        summary["longitudinal_design_effect"] = design_effect(unbroken) if unbroken.any() else np.nan
    return summary
