"""The algebra of an omitted variable in least squares (Cinelli and Hazlett 2020, JRSS B 82). Arrays only.

D is a term, Y the outcome, X the other regressors and Z the confounder. Z's strength is two partial R²: the share of
D's residual variance that it explains, R²(D ~ Z | X), and that of Y's, R²(Y ~ Z | D, X).
"""

from dataclasses import dataclass

import numpy as np

from pybridge.arrays import Floats, Ints


@dataclass(frozen=True)
class Strength:
    """How much a confounder Z explains, as two partial R²."""

    #: R²(D ~ Z | X).
    treatment: float
    #: R²(Y ~ Z | D, X).
    outcome: float


def partial_r2(precision: Floats, group: Ints) -> Floats:
    """For each column t, the share of its residual variance that the columns in `group` explain, given all others.

    `precision` is the inverse of the columns' Gram matrix, so 1 / P[t, t] is t's residual sum of squares. Without the
    group G, P[t, t] falls by P[t, G] P[G, G]⁻¹ P[G, t].
    """
    cross = precision[group]
    return np.asarray(np.sum(cross * np.linalg.solve(cross[:, group], cross), axis=0) / np.diag(precision))


def residuals(columns: Floats, precision: Floats, target: int, without: Ints) -> Floats:
    """The residuals of column `target` on all others, X·P[:, t] / P[t, t], once `without` is taken out of P."""
    through = np.linalg.solve(precision[np.ix_(without, without)], precision[without, target])
    combination = precision[:, target] - precision[:, without] @ through
    return np.asarray(columns[:, : len(precision)] @ combination / combination[target])


def bias_factor(treatment: Floats | float, outcome: Floats | float) -> Floats:
    """Equation 8: |bias| = √(R²_Y · R²_D / (1 − R²_D)) · sd(Y | D, X) / sd(D | X). This is the first factor."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(np.sqrt(np.divide(outcome * treatment, 1 - treatment)))


def error_factor(strength: Strength, freedom: float) -> float:
    """Equation 12: the standard error with Z among the regressors, over that without it."""
    return float(np.sqrt((1 - strength.outcome) / (1 - strength.treatment) * freedom / (freedom - 1)))


def robustness_value(partial_f: float, critical_f: float = 0.0) -> float:
    """The least strength, the same for D and Y, at which Z takes the estimate to zero (equation 9).

    `partial_f` is |estimate| · sd(D | X) / sd(Y | D, X). With `critical_f`, the interval's half-width on that scale,
    it is the strength at which the interval reaches zero (equation 18).
    """
    excess = partial_f - critical_f
    if excess <= 0:
        return 0.0
    if partial_f * critical_f > 1:  # explaining less of Y leaves a wider interval, and does more harm than the bias
        return (partial_f**2 - critical_f**2) / (1 + partial_f**2)
    return float((np.sqrt(excess**4 + 4 * excess**2) - excess**2) / 2)


def as_strong_as(observed: Strength, times: float) -> Strength | None:
    """The most that Z can explain if it is `times` as strong as an observed control (equation 22).

    None if no variable could be so strong, as the control leaves too little of D to explain.
    """
    if (1 + times) * observed.treatment >= 1:
        return None
    treatment = times * observed.treatment / (1 - observed.treatment)
    # Given D, Z and the control are correlated even though they are not otherwise: D is their common effect.
    induced = treatment * observed.treatment / (1 - times * observed.treatment)
    multiple = (np.sqrt(times) + np.sqrt(induced)) ** 2 / (1 - induced)
    return Strength(treatment, min(float(multiple * observed.outcome / (1 - observed.outcome)), 1.0))


def elasticities(observed: Strength, times: float) -> tuple[float, float]:
    """The change in the bound's log bias factor, per change in the log of each of the control's two partial R²."""

    def log_factor(treatment: float, outcome: float) -> float:
        confounder = as_strong_as(Strength(treatment, outcome), times)
        assert confounder  # a weaker control allows whatever a stronger one does
        return float(np.log(max(float(bias_factor(confounder.treatment, confounder.outcome)), 1e-300)))

    step = 1e-6
    here = log_factor(observed.treatment, observed.outcome)
    return (
        (here - log_factor(observed.treatment * (1 - step), observed.outcome)) / step,
        (here - log_factor(observed.treatment, observed.outcome * (1 - step))) / step,
    )
