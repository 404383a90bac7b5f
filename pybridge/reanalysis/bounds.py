"""Bounds on a trial's effect that assume nothing about the outcomes of those who are missing.

Each function takes a trial of two arms, and an outcome that is NaN for the missing.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from pybridge.arrays import Floats, Ints
from pybridge.numerics.arms import Trial
from pybridge.numerics.distributions import critical_value

#: The tightened bounds trim within up to this many groups of the predicted outcome, each with at least this many
#: respondents in either arm.
_MOST_CELLS = 5
_RESPONDENTS_A_CELL = 100


@dataclass(frozen=True)
class Bounds:
    """The lowest and the highest effect that the data allow, with their standard errors."""

    low: float
    high: float
    low_std_error: float
    high_std_error: float
    degrees_of_freedom: float

    @property
    def width(self) -> float:
        return self.high - self.low

    def interval(self, level: float) -> tuple[float, float]:
        """Give Imbens and Manski's (2004) interval, which holds the effect itself at this level, and not the whole
        range.
        """
        from scipy.optimize import brentq

        freedom = self.degrees_of_freedom
        apart = max(self.width, 0) / max(self.low_std_error, self.high_std_error, 1e-300)
        two_sided = float(critical_value(level, freedom))
        critical = brentq(lambda c: stdtr(freedom, c + apart) - stdtr(freedom, -c) - level, -1, two_sided + 1)
        return self.low - critical * self.low_std_error, self.high + critical * self.high_std_error


def manski(pair: Trial, outcome: Floats, lowest: float, highest: float) -> Bounds:
    """Give Manski's bounds: the missing of one arm get the scale's lowest value, and those of the other its highest."""
    ends = (np.where(pair.arm > 0, lowest, highest), np.where(pair.arm > 0, highest, lowest))
    low, high = (pair.compare(np.where(np.isnan(outcome), filling, outcome)) for filling in ends)
    errors = (low.std_errors[0], high.std_errors[0])
    return Bounds(low.estimates[0], high.estimates[0], *errors, low.degrees_of_freedom[0])


def lee(pair: Trial, outcome: Floats, cells: Ints | None = None) -> Bounds:
    """Lee's (2009) bounds on the effect for those who would answer in either arm. `cells` are trimmed one by one."""
    if cells is not None:
        pair = Trial.of(pair.arm, cells, pair.cluster, pair.weights)
    cells = np.zeros(len(outcome), dtype=int) if cells is None else cells
    high, high_error, freedom = _upper_bound(pair, outcome, cells)
    low, low_error, _ = _upper_bound(pair, -outcome, cells)
    return Bounds(min(-low, high), high, low_error, high_error, freedom)


def lee_with_covariates(pair: Trial, outcome: Floats, predicted: Floats) -> Bounds:
    """The narrowest of Lee's bounds on the outcome or its residual, trimmed as a whole or by the predicted outcome.

    The prediction rests on what was known before treatment. Those who answer in either arm then have the same
    predictions in both, so the effect on the residual is the effect on the outcome.
    """
    answers = np.bincount(pair.arm[np.isfinite(outcome)]).min()
    count = int(np.clip(answers // _RESPONDENTS_A_CELL, 1, _MOST_CELLS))
    cells = np.searchsorted(np.unique(np.quantile(predicted, np.arange(1, count) / count)), predicted)
    cells = np.unique(cells, return_inverse=True)[1]
    has_both_arms = np.bincount((2 * cells + pair.arm)[np.isfinite(outcome)], minlength=2 * cells.max() + 2).all()
    groupings = [None, cells] if cells.any() and has_both_arms else [None]
    candidates = [lee(pair, values, each) for values in (outcome - predicted, outcome) for each in groupings]
    narrowest = min(each.width for each in candidates)
    return next(each for each in candidates if np.isclose(each.width, narrowest))


def _upper_bound(pair: Trial, outcome: Floats, cells: Ints) -> tuple[float, float, float]:
    """The bound, its standard error and its degrees of freedom.

    Say the treated answer more, and q is the quantile of their outcomes at which they are trimmed. With S = 1 for an
    answer, the bound is the difference between the mean of S·max(Y − q, 0) among the treated and the mean of
    S·(Y − q) among the controls, over the controls' response rate. This splits ties at q exactly. And a small error
    in q does not move it, so its variance is that of a comparison of means (Semenova 2025).
    """
    answers = np.isfinite(outcome)
    excess = np.zeros(len(outcome))
    # ±1 for the respondents of the arm that is not trimmed, so that the arms' difference is their response rate.
    always = np.zeros(len(outcome))
    for cell in np.unique(cells):
        arms = [(cells == cell) & (pair.arm == arm) for arm in (0, 1)]
        rates = [np.average(answers[arm], weights=pair.weights[arm]) for arm in arms]
        larger = int(rates[1] >= rates[0])
        sign = 1 if larger else -1
        trimmed, whole = arms[larger] & answers, arms[1 - larger] & answers
        share = 1 - min(rates) / max(rates)
        cut = np.quantile(sign * outcome[trimmed], share, weights=pair.weights[trimmed], method="inverted_cdf")
        excess[trimmed] = sign * np.maximum(sign * outcome[trimmed] - cut, 0)
        excess[whole] = outcome[whole] - sign * cut
        always[whole] = -sign
    response_rate = pair.compare(always).estimates[0]
    bound = pair.compare(excess).estimates[0] / response_rate
    linearised = pair.compare((excess - bound * always) / response_rate)
    return float(bound), float(linearised.std_errors[0]), float(linearised.degrees_of_freedom[0])
