"""How strongly each variable on its own goes with leaving."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc

from pybridge.arrays import Floats, Ints, Mask
from pybridge.features.groups import FEWEST_TO_ESTIMATE
from pybridge.panels import Panel
from pybridge.slips import RECODING_SLIPS, is_absent
from pybridge.weighting.predictors import Auxiliary, Occasions

#: A group enters a χ² test if its count of leavers has this variance.
_TESTABLE = 2


@dataclass(frozen=True)
class LeavingEvidence:
    """A variable's association with leaving in three tests, each as −log₁₀ of its p-value."""

    over_all_waves: float
    #: The strongest test at a single wave, with Bonferroni's correction for the number of waves.
    in_one_wave: float
    #: The test of a number's single values, beyond what its spline explains.
    as_codes: float

    @property
    def strength(self) -> float:
        return max(self.over_all_waves, self.in_one_wave, self.as_codes)


class LeavingScreen:
    """Tests variables against leaving, and finds their dead ends: the values whose holders all leave."""

    def __init__(self, panel: Panel, occasions: Occasions) -> None:
        self._occasions = occasions
        self._waves = len(panel.waves)
        answers_to_come = np.cumsum(panel.answered[:, ::-1], axis=1)[:, ::-1]
        rows = np.flatnonzero(occasions.answered & (occasions.wave < self._waves - 1))
        #: The answered occasions of those who were eligible for the next wave.
        self.rows = rows[panel.eligible[occasions.person[rows], occasions.wave[rows] + 1]]
        person = occasions.person[self.rows]
        self.wave = occasions.wave[self.rows]
        #: (rows, 2) Never answered again; missed the next wave.
        self.lost = np.column_stack(
            [answers_to_come[person, self.wave + 1] == 0, ~panel.answered[person, self.wave + 1]]
        ).astype(float)

        joiners = occasions.person[occasions.first_rows]
        self._never_answered = (answers_to_come[joiners, 0] == 0) * 1.0

    def evidence(self, predictor: Auxiliary) -> LeavingEvidence:
        band_count = len(predictor.band_names)
        cells = self.wave * band_count + predictor.band_at(self.rows)
        shape = (self._waves, band_count)
        sizes = np.bincount(cells, minlength=np.prod(shape)).reshape(shape)
        losses = [np.bincount(cells, lost, np.prod(shape)).reshape(shape) for lost in self.lost.T]
        on_joining = predictor.band_at(self._occasions.first_rows)
        # The gaps in a later wave's question mostly say who missed that wave, which the response history says better.
        tested = slice(None, -1 if (on_joining == band_count - 1).all() else None)

        pooled = [0.0]
        by_wave = [0.0]
        for lost in losses:
            excess, variance = _excess(lost[:, tested], sizes[:, tested])
            pooled.append(float(_minus_log_p(excess.sum(axis=0), variance.sum(axis=0))))
            by_wave.append(float(_minus_log_p(excess, variance).max() - np.log10(self._waves)))
        if not predictor.from_answers:
            never = np.bincount(on_joining, self._never_answered)
            by_wave.append(float(_minus_log_p(*_excess(never, np.bincount(on_joining)))))
        return LeavingEvidence(max(pooled), max(by_wave), self._as_codes(predictor))

    def has_dead_end(self, predictor: Auxiliary) -> bool:
        """Say whether all who reach some value leave, as at a panel's age limit."""
        return bool(self._loses_everybody(predictor.codes[self.rows], len(predictor.bands)).any())

    def with_dead_ends_merged(self, predictor: Auxiliary) -> Auxiliary:
        """Join each band that loses everybody to the most similar one that does not, whose respondents stand in for it.

        Of a number that is the nearest band. Of categories it is the one that loses most.
        """
        count = len(predictor.band_names)
        band = predictor.band_at(self.rows)
        is_dead = self._loses_everybody(band, count)
        sizes = np.bincount(band, minlength=count)
        living = np.flatnonzero(~is_dead[:-1] & (sizes[:-1] >= FEWEST_TO_ESTIMATE))
        if not is_dead[:-1].any() or not len(living):
            return predictor
        loss_rate = np.bincount(band, self.lost[:, 0], count)[living] / sizes[living]
        bands = predictor.bands.copy()
        shapes = predictor.shapes.copy()
        names = list(predictor.band_names)
        merged = []
        for dead in np.flatnonzero(is_dead[:-1]):
            distance = 0 if predictor.values is None else np.abs(living - dead)
            closest = living[np.argmin(distance - loss_rate / 2)]
            its_codes = np.flatnonzero(predictor.bands == closest)
            bands[predictor.bands == dead] = closest
            shapes[predictor.bands == dead] = shapes[its_codes[0] if closest > dead else its_codes[-1]]
            names[closest] += f" or {names[dead]}"
            merged.append((predictor.band_names[dead], predictor.band_names[closest]))
        return replace(predictor, bands=bands, shapes=shapes, band_names=names, merged=tuple(merged))

    def _loses_everybody(self, groups: Ints, count: int) -> Mask:
        stays = 1 - self.lost[:, 0]
        expected = np.bincount(groups, minlength=count) * stays.sum() / max(len(stays), 1)
        return is_absent(np.bincount(groups, stays, count), expected, RECODING_SLIPS)

    def _as_codes(self, predictor: Auxiliary) -> float:
        if not predictor.may_be_codes:
            return 0
        codes = predictor.codes[self.rows]
        sizes = np.bincount(codes, minlength=len(predictor.bands))
        lost = np.bincount(codes, self.lost[:, 0], len(predictor.bands))
        # Against the best that the spline can do.
        root = np.sqrt(sizes)
        basis = np.column_stack([np.ones(len(sizes)), predictor.shapes])
        coefficients = np.linalg.lstsq(basis * root[:, None], lost / np.maximum(root, 1))[0]
        rate = np.clip(basis @ coefficients, 0.01, 0.99)
        return float(_minus_log_p(lost - sizes * rate, sizes * rate * (1 - rate)))


def _excess(lost: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """Count each group's leavers beyond the rate of all groups along the last axis, and give that count's variance."""
    rate = lost.sum(axis=-1, keepdims=True) / np.maximum(sizes.sum(axis=-1, keepdims=True), 1)
    return lost - sizes * rate, sizes * rate * (1 - rate)


def _minus_log_p(excess: Floats, variance: Floats) -> Floats:
    """Give −log₁₀ p of Pearson's χ² over the last axis. Past the smallest p that a float holds, χ² breaks ties."""
    tested = variance >= _TESTABLE
    chi_squared = np.sum(tested * excess**2 / np.maximum(variance, _TESTABLE), axis=-1)
    p_value = chdtrc(np.maximum(tested.sum(axis=-1) - 1, 1), chi_squared)
    return np.asarray(np.where(p_value > 1e-300, -np.log10(np.maximum(p_value, 1e-300)), 300 + chi_squared / 1000))
