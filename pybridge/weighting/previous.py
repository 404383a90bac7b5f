"""Weights that were published before. They stay as they are, and the new waves' replicates line up with theirs."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pybridge.arrays import Array, Floats, Ints
from pybridge.columns import show
from pybridge.errors import InputError, listing, spell
from pybridge.features.known import cohort_numbers
from pybridge.numerics.calibration import sums_by
from pybridge.panels import Panel
from pybridge.weighting.design import SampleDesign, cohort_factors
from pybridge.weighting.estimator import WaveWeights, WeightEstimator
from pybridge.weighting.replicates import WeightSet

OPTION = "weights.previous"
REPLICATE = re.compile(r"replicate_\d+")
WEIGHTS = ("weight", "longitudinal_weight", "cross_sectional_weight", "household_weight", "design_weight")
UNITS = ("stratum", "cluster")


@dataclass(frozen=True, eq=False)
class PublishedWeights:
    """The weights that were published before. Each array has an entry for each of their rows."""

    #: The ids, in the type of the panel's own, and those of the columns WEIGHTS and UNITS that were published.
    table: pd.DataFrame
    replicates: Floats
    #: The position of the wave in the panel, and that of the person, which is -1 if they are no longer in it.
    wave: Ints
    person: Ints

    @classmethod
    def of(cls, table: pd.DataFrame, name: str, panel: Panel) -> "PublishedWeights":
        """Check a table of weights against the panel. `name` is what messages call it."""
        if lacking := [column for column in ("id", "wave", "weight") if column not in table]:
            raise InputError(
                f"{name} has no column {listing(lacking)}. Give {spell(OPTION)} the weights of all waves as they were "
                "saved, or the folder that holds them.",
                option=OPTION,
            )
        codes, waves = pd.factorize(table["wave"], use_na_sentinel=False)
        positions = {show(wave): position for position, wave in enumerate(panel.waves)}
        if unknown := [show(wave) for wave in waves if show(wave) not in positions]:
            raise InputError(
                f"{name} has wave {listing(unknown)}, which the panel lacks. Open the panel with all waves.",
                option=OPTION,
            )
        wave = np.array([positions[show(each)] for each in waves], dtype=int)[codes]

        ids = _typed_like(table["id"], panel.ids)
        person = pd.Index(panel.ids).get_indexer(pd.Index(ids))
        if not len(person) or np.mean(panel.answered[person, wave] & (person >= 0)) < 0.5:
            raise InputError(
                f"Most ids in {name} are not those of the waves' respondents. Give this panel's weights.", option=OPTION
            )
        if pd.DataFrame({"id": ids, "wave": wave}).duplicated().any():
            raise InputError(f"{name} has several rows for one person and wave. Keep one.", option=OPTION)

        kept = [column for column in (*WEIGHTS, *UNITS) if column in table]
        replicates = [column for column in table.columns if REPLICATE.fullmatch(str(column))]
        numbers = table[kept + replicates].apply(pd.to_numeric, errors="coerce")
        if len(faulty := numbers.columns[~(numbers.ge(0) & numbers.lt(np.inf)).all()]):
            raise InputError(
                f"{name} has a gap, text or a negative number in {listing(faulty)}. Mend it.", option=OPTION
            )
        own = numbers[kept].reset_index(drop=True).assign(id=ids)
        return cls(own, numbers[replicates].to_numpy(dtype=float), wave, person)

    @property
    def waves(self) -> list[int]:
        return list(np.unique(self.wave).tolist())

    def rows(self, wave: int) -> Ints:
        return np.flatnonzero(self.wave == wave)

    def weights(self, estimator: WeightEstimator, wave: int, unbroken_from: int | None) -> WaveWeights:
        """Set a wave's published weights against the panel as it is now. A respondent without a row has 0."""
        panel = estimator.panel
        sample = estimator.sample(wave, unbroken_from)
        respondents = sample.people[sample.responded]
        rows = self.rows(wave)
        rows = rows[self.person[rows] >= 0]
        by_person = WeightSet.zeros(len(panel.ids), self.replicates.shape[1])
        by_person[self.person[rows]] = WeightSet(self.table["weight"].to_numpy()[rows], self.replicates[rows])
        weights = by_person[respondents]
        if estimator.design.draws.size and not self.replicates.size:
            weights = estimator.adjust(wave, unbroken_from).final.moved_to(weights.full)

        cohort = cohort_numbers(panel)
        totals = np.bincount(cohort[sample.people], sample.design_weights)
        sums = np.bincount(cohort[respondents], weights.full, len(totals))
        uncombined = weights.full * (totals / np.where(sums > 0, sums, np.inf))[cohort[respondents]]
        return WaveWeights(
            sample, sample.design_weights * cohort_factors(panel, sample, uncombined), weights, weights, []
        )

    def lined_up(self, design: SampleDesign, panel: Panel) -> SampleDesign:
        """Give the design with the bootstrap draws that made the published replicates.

        The seed gives the same draws only while the panel has the same people. Otherwise they are read off the
        replicates, each of which is its weight, times the draw, times a calibration's correction near 1.
        """
        if not self.replicates.size:
            return design
        weights = self.table["weight"].to_numpy()
        usable = np.flatnonzero((self.person >= 0) & (weights > 0))
        usable = usable[np.argsort(self.wave[usable], kind="stable")]
        people, first = np.unique(self.person[usable], return_index=True)  # the first wave has the least correction
        ratios = self.replicates[usable[first]] / weights[usable[first], None]
        if np.array_equal(ratios > 0, design.draws[people] > 0):
            return design

        sampling = design.sampling
        unit = np.arange(len(panel.ids)) if sampling.cluster is None else sampling.cluster
        stratum = np.zeros(sampling.units, dtype=int) if sampling.strata is None else sampling.strata
        strata = stratum.max() + 1
        is_old = np.bincount(unit, panel.joined <= self.wave.max()) > 0
        old_units = np.bincount(stratum[is_old], minlength=strata)
        # A stratum of n units counts each draw n / (n − 1) times, and a lone unit twice.
        one_draw = np.maximum(old_units, 2) / np.maximum(old_units - 1, 1)

        draws = design.draws[np.unique(unit, return_index=True)[1]]
        seen = np.bincount(unit[people], minlength=sampling.units)
        means = sums_by(unit[people], sampling.units, ratios)[seen > 0] / seen[seen > 0, None]
        step = one_draw[stratum[seen > 0], None]
        draws[seen > 0] = step * np.maximum(np.round(means / step), means > 0)
        # Old units without a published weight share what is left of their stratum's total.
        unseen = is_old & (seen == 0)
        left = np.maximum(old_units[:, None] - sums_by(stratum[seen > 0], strata, draws[seen > 0]), 0)
        drawn = sums_by(stratum[unseen], strata, draws[unseen])
        draws[unseen] *= (left / np.where(drawn > 0, drawn, np.inf))[stratum[unseen]]
        return replace(design, draws=draws[unit])

    def numbered_alike(self, column: str, numbers: Ints) -> Ints:
        """Give everybody's stratum or cluster its published number, and new ones the numbers that follow."""
        if column not in self.table:
            return numbers
        old = self.table[column].to_numpy().astype(int)
        renumbered = np.zeros(numbers.max() + 1, dtype=int)
        renumbered[numbers[self.person[self.person >= 0]]] = old[self.person >= 0]
        new = np.setdiff1d(numbers, np.flatnonzero(renumbered))
        renumbered[new] = old.max() + 1 + np.arange(len(new))
        return np.asarray(renumbered[numbers])


def _typed_like(ids: pd.Series, own: Array) -> Array:
    """Give the ids the type of the panel's. A CSV file has an apostrophe before text that looks like a formula."""
    if own.dtype.kind in "fiu":
        numbers = pd.to_numeric(ids, errors="coerce")
        return np.asarray(numbers if numbers.isna().any() else numbers.astype(own.dtype))
    codes, values = pd.factorize(ids, use_na_sentinel=False)
    known = set(own.tolist())
    texts = [text if text in known else text.removeprefix("'") for text in map(show, values)]
    return np.array(texts, dtype=object)[codes]
