"""Each group's curve as it would be if the group looked like everyone on the controls. Arrays only.

Members are weighted by the inverse of their chance of being in the group (Cole and Hernán 2004). The weights are
capped, and the difference in the controls that they leave is removed by a regression:

    S_g(t) = weighted curve of g + (mean of x − weighted mean of x in g)' β(t).

That is the augmented estimator of Robins, Rotnitzky and Zhao (1994), which holds if either model does.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pybridge.arrays import Floats, Mask
from pybridge.hazard.survival import Curve
from pybridge.numerics.algebra import solve, weighted_gram
from pybridge.numerics.regression import expit, fit_logit

#: Nobody counts for more than this many times the group's average, so that no curve hangs on a few people.
_LARGEST_WEIGHT = 10
#: Someone has no counterpart in a group if their chance of being in it is under this multiple of its share.
_REMOTE = 0.02


@dataclass(frozen=True, eq=False)
class GroupWeights:
    """The inverse-probability weights that make one group stand for everyone."""

    #: For each person; 0 outside the group.
    weights: Floats
    #: The share of all people who have no counterpart in the group. For them the regression extrapolates.
    unmatched: float


def weights_for_group(member: Mask, controls: Floats, weights: Floats) -> GroupWeights:
    """Weight a group's members by the inverse of their propensity. `controls` is person × column, with an intercept."""
    share = np.average(member, weights=weights)
    chance = expit(fit_logit(controls, member * 1.0, weights).index)
    unmatched = np.average(chance < _REMOTE * share, weights=weights)
    return GroupWeights(member * weights / np.maximum(chance, share / _LARGEST_WEIGHT), float(unmatched))


def adjusted_curves(
    curve_of: Callable[[Floats], Curve], group_weights: list[GroupWeights], controls: Floats, weights: Floats
) -> list[Curve]:
    """Each group's doubly robust curve. `curve_of` gives the plain curve under any weights.

    β(t) is the within-group regression of the pseudo-values (Andersen, Klein and Rosthøj 2003) on the controls. A
    person's pseudo-value lies as far from the group's curve as their influence, times the group's weight over theirs.
    """
    within = np.zeros(controls.shape)
    weighted_outcomes = np.zeros(curve_of(weights).influence.shape)
    for group in group_weights:
        member = group.weights > 0
        within[member] = controls[member] - np.average(controls[member], axis=0, weights=weights[member])
        weighted_outcomes += curve_of(weights * member).influence * weights[member].sum()
    within[np.abs(within) < 1e-9] = 0  # rounding must not pass for variation in a column that the groups determine
    gram = weighted_gram(within, weights)
    slopes = solve(gram, within.T @ weighted_outcomes)
    weighted_residuals = weighted_outcomes - weights[:, None] * (within @ slopes)
    predicted = controls @ slopes
    overall = _mean(predicted, weights)

    curves = []
    for group in group_weights:
        weighted = curve_of(group.weights)
        correction = overall.less(_mean(predicted, group.weights))
        imbalance = weights @ controls / weights.sum() - group.weights @ controls / group.weights.sum()
        through_slopes = (within @ solve(gram, imbalance))[:, None] * weighted_residuals
        curves.append(
            Curve(weighted.shares + correction.shares, weighted.influence + correction.influence + through_slopes)
        )
    return curves


def _mean(values: Floats, weights: Floats) -> Curve:
    shares = weights / weights.sum()
    means = shares @ values
    return Curve(means, shares[:, None] * (values - means))
