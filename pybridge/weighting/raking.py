"""Raking a wave's respondents to known totals, within the cap."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pybridge.archive import Dataset
from pybridge.arrays import Floats, Ints
from pybridge.errors import InputError, spell
from pybridge.features.known import last_known, measure_named
from pybridge.numerics import calibration
from pybridge.panels import Panel
from pybridge.panels.grids import Measure
from pybridge.weighting.margins import CROSSED, Margin
from pybridge.weighting.replicates import WeightSet
from pybridge.weighting.totals import Totals, population, totals_by_wave
from pybridge.weighting.trimming import CAPS, Cap
from pybridge.wording import amount, series

NO_TOTAL = "no total"
#: A share counts as met if it is missed by less than this.
_MET = 1e-6
#: A cap that was not named rises if raking would press more of the respondents against it.
_MOST_CAPPED = 0.05


@dataclass(frozen=True, eq=False)
class Raking:
    """The totals of each wave that will be weighted, and the variables that they count."""

    waves: list[object]
    totals: Mapping[int, list[Totals]]
    #: By the name that the totals give: one variable, or those that it crosses.
    measures: Mapping[str, dict[str, Measure]]

    @classmethod
    def of(
        cls, panel: Panel, waves: list[int], given: Mapping[str, Mapping[str, float]], file: Dataset | None
    ) -> "Raking":
        totals = totals_by_wave(panel, waves, given, file)
        measures = {}
        for name in dict.fromkeys(each.variable for own in totals.values() for each in own):
            parts = [name] if name in panel.columns else [part.strip() for part in name.split(CROSSED)]
            measures[name] = {part: measure_named(panel, part) for part in parts}
        return cls(panel.waves, totals, measures)

    def margins(self, wave: int, respondents: Ints) -> list[Margin]:
        """Sort the respondents into the categories of the wave's totals, by their latest answers."""
        margins = []
        for totals in self.totals.get(wave, []):
            measures = self.measures[totals.variable]
            values = [last_known(measure.grid, respondents, wave) for measure in measures.values()]
            margins.append(Margin.of(totals, measures, values, self.waves[wave]))
        return margins


def rake(
    weights: WeightSet, margins: list[Margin], cap: Cap | None = None, may_raise_cap: bool = False
) -> tuple[WeightSet, Cap | None]:
    """Give the raked weights, and the cap that they meet.

    Those whom no total counts keep their share. With shares alone, the weights keep their sum.
    """
    places = [margin.places for margin in margins]
    shares = _shares(weights.full[:, None], margins)
    raked, misses = calibration.rake(weights.full[:, None], places, shares)
    if misses[0] > _MET:
        raise InputError(
            "The totals contradict the sample: no weights meet them all. Rake to fewer variables, or coarser ones.",
            option="weights.totals",
        )
    full = raked[:, 0]
    if cap is not None and cap.is_finite:
        full, cap = _within_cap(weights.full, margins, cap, may_raise_cap) or (full, replace(cap, multiple=np.inf))

    # Each replicate starts from the full sample's factors, and is then raked itself.
    replicates = weights.moved_to(full).replicates
    size = population([margin.totals for margin in margins])
    if replicates.size:
        replicates = calibration.rake(replicates, places, _shares(weights.replicates, margins))[0]
        sums = size or weights.replicates.sum(axis=0, dtype=float)
        replicates *= (sums / np.maximum(replicates.sum(axis=0, dtype=float), 1e-30)).astype(replicates.dtype)
    return WeightSet(full * (size / full.sum() if size else 1), replicates), cap


def _within_cap(weights: Floats, margins: list[Margin], cap: Cap, may_raise: bool) -> tuple[Floats, Cap] | None:
    """Rake under the cap, or under the lowest that will do if it may rise. None means that no cap will do."""
    places = [margin.places for margin in margins]
    shares = [each[:, 0] for each in _shares(weights[:, None], margins)]
    most_capped = max(_MOST_CAPPED, cap.binds(weights).mean())
    for least in (1, *sorted(CAPS)[1:]):
        tried = replace(cap, multiple=np.maximum(cap.multiple, least))
        raked, misses = calibration.rake_within(weights, places, shares, tried.ceilings)
        if misses.max() > _MET and not may_raise:
            unmet = [margin.label for margin, miss in zip(margins, misses, strict=True) if miss > misses.max() / 2]
            raise InputError(
                f"The totals of {series(unmet)} cannot be met with no adjustment above {amount(np.max(cap.multiple))} "
                f"times the median. Raise {spell('weights.trim')} or leave it out, or join the smallest categories.",
                option="weights.trim",
            )
        if misses.max() <= _MET and (not may_raise or tried.binds(raked).mean() <= most_capped):
            return raked, tried
    return None


def _shares(weights: Floats, margins: list[Margin]) -> list[Floats]:
    """Give the shares (categories, sets) to reach, for several sets of weights (respondents, sets)."""
    sums = np.maximum(weights.sum(axis=0, dtype=float), 1e-30)
    shares = []
    for margin in margins:
        uncounted = weights[margin.places == len(margin.names)].sum(axis=0, dtype=float) / sums
        shares.append(np.vstack([np.outer(margin.shares, 1 - uncounted), uncounted]))
    return shares


def raking_table(margins: list[Margin], before: Floats, after: Floats) -> pd.DataFrame:
    """Show what was asked and what was achieved. Shares are among those whom a total counts."""
    pieces = []
    for margin in margins:
        sums_before = margin.sums(before)
        sums_after = margin.sums(after)
        asked = margin.shares * after.sum() if margin.totals.are_shares else list(margin.totals.amounts.values())
        columns = {
            "variable": margin.label,
            "category": [*margin.names, NO_TOTAL],
            "asked": np.append(asked, np.nan),
            "achieved": sums_after,
            "asked_share": np.append(margin.shares, np.nan),
            "share_before": np.append(sums_before[:-1] / sums_before[:-1].sum(), np.nan),
            "achieved_share": np.append(sums_after[:-1] / sums_after[:-1].sum(), np.nan),
        }
        pieces.append(pd.DataFrame(columns)[sums_after > 0])
    return pd.concat(pieces, ignore_index=True)
