"""The recommended model over a panel's waves: it predicts one, learns from it, and goes on to the next."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pybridge.arrays import Floats, Ints
from pybridge.numerics.regression import expit
from pybridge.panels import Panel
from pybridge.panels.status import Status
from pybridge.prediction import relevance
from pybridge.prediction.columns import PredictorColumns
from pybridge.prediction.features import Snapshot
from pybridge.prediction.recommended import AFTER_A_MISS, Coefficients, LevelShift, Posterior, log_odds, risk_of
from pybridge.prediction.recommended_features import KnownSoFar, feature_name, scale_of
from pybridge.prediction.shocks import chance_of_own_miss, passing_shocks


@dataclass(frozen=True, eq=False)
class WavePrediction:
    """What the model makes of the members before one wave, from the earlier waves alone."""

    wave: int
    known: Snapshot
    coefficients: Coefficients
    #: The odd waves so far, each with the share of the panel that it did not reach.
    shocks: Mapping[int, float]
    #: After an odd wave: the members as they would be had all answered it, and each one's chance of not having been
    #: reached, which is 0 for those who did answer.
    if_reached: tuple[Snapshot, Floats] | None = None

    @property
    def scenarios(self) -> list[tuple[Snapshot, Floats]]:
        """The possible states of the members, each with every member's chance of being in it."""
        if self.if_reached is None:
            return [(self.known, np.ones(len(self.known.people)))]
        return [(self.known, 1 - self.if_reached[1]), self.if_reached]

    @cached_property
    def risk(self) -> Floats:
        return self.risk_under(self.coefficients)

    def risk_under(self, coefficients: Coefficients) -> Floats:
        return np.asarray(sum(chance * risk_of(coefficients, known) for known, chance in self.scenarios))


@dataclass(frozen=True, eq=False)
class _Fit:
    posterior: Posterior
    evidence: Mapping[str, relevance.ColumnEvidence] = field(default_factory=dict)
    #: The panel's own columns that are in the model, each with the prior standard deviation of its coefficients.
    column_sds: Mapping[str, float] = field(default_factory=dict)


def predictions(
    panel: Panel, columns: PredictorColumns, prior: Coefficients, last: int, last_wave_open: bool = False
) -> Iterator[WavePrediction]:
    """Yield the prediction for each wave position from 1 to `last`, which may be that of the coming wave."""
    so_far = KnownSoFar(panel, columns)
    has_missed = panel.status == Status.NOT_RESPONDED
    # Whether the latest wave was a passing shock shows only with the next one, so the fit without it is kept too.
    fit = fit_before = _Fit(Posterior(prior))
    shocks: dict[int, float] = {}
    previous_risk = np.full(len(panel.ids), np.nan)
    for wave in range(1, last + 1):
        so_far.advance()
        prediction = _predict(so_far, fit_before if wave - 1 in shocks else fit, shocks, previous_risk)
        yield prediction
        if wave == last:
            return
        shocks = passing_shocks(panel.answered[:, : wave + 1], has_missed[:, : wave + 1])
        if last_wave_open and wave == len(panel.waves) - 1:
            shocks[wave] = _share_outstanding(prediction)
        if wave - 1 not in shocks:
            fit_before = fit
        fit = fit_before if wave in panel.skipped else _learn(so_far, fit_before, shocks)
        # Those who join at this wave have no risk before it, and count as average.
        previous_risk = np.full(len(panel.ids), prediction.risk.mean() if len(prediction.risk) else 0.5)
        previous_risk[prediction.known.people] = prediction.risk


def _predict(so_far: KnownSoFar, fit: _Fit, shocks: Mapping[int, float], previous_risk: Floats) -> WavePrediction:
    latest = so_far.wave - 1
    excused = [wave for wave in shocks if wave != latest]
    # All listed columns are there, since another panel's coefficients may be tried on them.
    columns = dict.fromkeys([*so_far.columns.listed, *fit.column_sds])
    known = so_far.snapshot(so_far.history(excused), columns)
    if latest not in shocks:
        return WavePrediction(so_far.wave, known, fit.posterior.coefficients, shocks)
    missed_latest = so_far.panel.status[known.people, latest] == Status.NOT_RESPONDED
    not_reached = missed_latest * (1 - chance_of_own_miss(previous_risk[known.people], shocks[latest]))
    reached = so_far.snapshot(so_far.history_if_all_had_answered(excused), columns)
    return WavePrediction(so_far.wave, known, fit.posterior.coefficients, shocks, (reached, not_reached))


def _learn(so_far: KnownSoFar, fit: _Fit, shocks: Mapping[int, float]) -> _Fit:
    """Update the fit with the outcome of the wave at `so_far.wave`."""
    history = so_far.history([wave for wave in shocks if wave < so_far.wave])
    carried = _carried_columns(so_far, fit.posterior.prior)
    known = so_far.snapshot(history, [*carried, *fit.column_sds])
    rows = known.asked
    if so_far.wave - 1 in shocks:  # it is not known how those who missed an odd wave would have answered it
        rows = rows & (so_far.panel.status[known.people, so_far.wave - 1] != Status.NOT_RESPONDED)
    if not rows.any():
        return fit

    # The wave's level and the columns are judged on the last wave's respondents, whose answers are fresh.
    respondents = rows & known.answered_last
    coefficients = fit.posterior.coefficients
    expected = log_odds(coefficients, known.features, known.x, known.answered_last)[respondents]
    level_shift = LevelShift.of(expected, known.missed[respondents])
    candidates = [name for name in so_far.columns_so_far() if name not in carried]
    evidence = fit.evidence
    if candidates and respondents.any():
        people = known.people[respondents]
        columns = (_scaled(so_far, name, people, coefficients) for name in candidates)
        evidence = relevance.updated(evidence, columns, known.missed[respondents], expit(expected + level_shift.shift))
    column_sds = relevance.prior_sds(evidence)
    if column_sds.keys() != fit.column_sds.keys():
        known = so_far.snapshot(history, [*carried, *column_sds])
    return _Fit(fit.posterior.after(known, rows, column_sds, level_shift), evidence, column_sds)


def _carried_columns(so_far: KnownSoFar, prior: Coefficients) -> list[str]:
    """The listed columns for which the starting model has coefficients. They need no evidence to enter."""
    nobody = np.zeros(0, dtype=int)
    return [
        name
        for name in so_far.columns.listed
        if any(
            feature.name in prior or feature.name + AFTER_A_MISS in prior
            for feature, _ in so_far.column_features(name, nobody)
        )
    ]


def _scaled(so_far: KnownSoFar, name: str, people: Ints, coefficients: Coefficients) -> tuple[str, Floats, Floats]:
    """A column's features and coefficients, on scales on which all of its coefficients have the same prior."""
    shapes = so_far.column_shapes(name, people)
    scales = np.array(list(map(scale_of, shapes)), dtype=np.float32)
    current = np.array([coefficients.get(feature_name(name, shape), 0.0) for shape in shapes])
    x = np.array(list(shapes.values()), dtype=np.float32)
    x *= scales[:, None]
    return name, x.T, current / scales


def _share_outstanding(prediction: WavePrediction) -> float:
    """Of the answers expected in an open wave, the share that is not in yet."""
    known = prediction.known
    expected = (1 - prediction.risk[known.asked]).sum()
    return float(max(1 - (known.asked & ~known.missed).sum() / expected, 0)) if expected else 0.0
