"""Three ways from the selected controls to the treatments' coefficients, in the terms' internal units."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import stdtrit

from pybridge.arrays import Floats, Ints, Mask
from pybridge.effects.design import Design
from pybridge.effects.regression import Regression, expit, reduce_bias, regress, solve, weighted_gram
from pybridge.effects.selection import Selection, select, with_controls
from pybridge.effects.variance import Uncertainty, instruments, uncertainty
from pybridge.errors import InputError

#: The optimal instrument searches this many standard errors around step 1's estimate.
_SEARCH_RADIUS = 12
#: With fewer events for each chosen control, a plain logit's coefficients are inflated by over about 1%.
AMPLE_EVENTS = 20


@dataclass(frozen=True, eq=False)
class Solution:
    coefficients: Floats
    uncertainty: Uncertainty
    #: Further columns for the table, in the coefficients' units.
    extra: dict[str, Floats] = field(default_factory=dict)


def term_columns(design: Design, fit: Regression) -> Floats:
    """The combinations that pick out each term's coefficient."""
    return np.eye(len(fit.coefficients))[:, 1 : 1 + len(design.terms)]


def refit(design: Design, selection: Selection) -> Regression:
    """The outcome on all terms and on every control that either step chose."""
    first, added = selection.first, selection.added
    if not len(added):
        return first
    start = np.concatenate([first.coefficients, np.zeros(len(added))])
    columns = with_controls(design, first.columns, added)
    return regress(
        columns, design.outcome, design.sampling.weights, design.logit, None if first.separated.any() else start
    )


def coefficients_of(design: Design, fit: Regression) -> Solution:
    picks = term_columns(design, fit)
    return Solution(fit.coefficients @ picks, uncertainty(design, fit, instruments(fit, picks)))


def is_crowded(design: Design, full: Regression) -> bool:
    """Whether the lassos chose so many controls that the plain logit is biased away from zero."""
    chosen = len(full.coefficients) - design.base.shape[1] - len(design.controls.kept)
    return design.logit and design.events < AMPLE_EVENTS * chosen


def double_selection(design: Design, full: Regression) -> Solution:
    if is_crowded(design, full):
        full = reduce_bias(full, design.outcome, design.sampling.weights)
    return coefficients_of(design, full)


def optimal_instrument(design: Design, selection: Selection, full: Regression) -> Solution:
    """Each term solves its own orthogonal score, with everything else held at step 1."""
    first, weights, terms = selection.first, design.sampling.weights, design.base[:, 1:]
    picks = term_columns(design, full)
    instrument = full.columns @ solve(weighted_gram(full.columns, first.information * ~full.separated), picks)
    instrument *= ~full.separated[:, None]
    # Moving a term along its weighted mean would move the intercept too, and make the result depend on its origin.
    direction = terms - first.information @ terms / first.information.sum()

    def residuals(shift: Floats) -> Floats:
        index = first.index[:, None] + direction * shift
        return np.asarray(design.outcome[:, None] - (expit(index) if design.logit else index))

    def statistic(shift: Floats) -> Floats:
        scores = weights[:, None] * residuals(shift) * instrument
        return np.asarray(scores.sum(axis=0) / np.sqrt(np.maximum(np.diag(design.sampling.covariance(scores)), 1e-300)))

    def where_statistic_is(value: Floats | float, centre: Floats, radius: Floats) -> Floats:
        """By bisection; NaN if the statistic does not cross the value within the radius."""
        low, high = centre - radius, centre + radius
        for _ in range(40):
            middle = (low + high) / 2
            above = statistic(middle) > value
            low, high = np.where(above, middle, low), np.where(above, high, middle)
        return np.where(np.abs(low - centre) < 0.9999 * radius, (low + high) / 2, np.nan)

    start = first.coefficients[1 : 1 + len(design.terms)]
    radius = _SEARCH_RADIUS * coefficients_of(design, full).uncertainty.errors
    shift = where_statistic_is(0, np.zeros(len(start)), radius)
    found = np.nan_to_num(shift)
    at_solution = residuals(found)
    fitted = design.outcome[:, None] - at_solution
    slope = np.sum(weights[:, None] * (fitted * (1 - fitted) if design.logit else 1) * direction * instrument, axis=0)
    spread = uncertainty(design, full, instrument / np.where(slope == 0, 1, slope), at_solution)
    critical = stdtrit(np.maximum(spread.degrees_of_freedom, 1), (1 + design.options.level) / 2)
    ends = {
        name: start + np.nan_to_num(where_statistic_is(sign * critical, found, radius), nan=-sign * np.inf)
        for name, sign in (("score_low", 1), ("score_high", -1))
    }
    return Solution(start + shift, spread, ends)


def cross_fit(design: Design, full: Regression) -> Solution:
    """Select and fit the controls on the other folds, solve one moment equation, and average over splits."""
    random = np.random.default_rng(design.options.seed)
    pilot = coefficients_of(design, full).coefficients
    estimable = full.estimable(term_columns(design, full))
    splits = [_one_split(design, full, pilot, estimable, random) for _ in range(design.options.repeats)]
    estimates = np.array([split.coefficients for split in splits])
    deviations = np.nan_to_num(estimates - estimates.mean(axis=0))
    within = np.mean([split.uncertainty.covariance for split in splits], axis=0)
    between = deviations.T @ deviations / len(splits)
    freedom = np.mean([split.uncertainty.degrees_of_freedom for split in splits], axis=0)
    return Solution(estimates.mean(axis=0), Uncertainty(within + between, freedom))


def _one_split(
    design: Design, full: Regression, pilot: Floats, estimable: Mask, random: np.random.Generator
) -> Solution:
    outcome, weights = design.outcome, design.sampling.weights * ~full.separated
    own = 1 + np.flatnonzero(estimable)
    terms, alpha = design.base[:, own], pilot[estimable]
    rest, instrument = np.zeros(len(outcome)), np.zeros(terms.shape)
    fold = design.sampling.split(design.options.folds, outcome, random)
    for number in range(design.options.folds):
        held = fold == number
        rest[held], instrument[held] = (part[held] for part in _nuisances(design, weights * ~held, own, alpha))

    for _ in range(100):
        index = rest + terms @ alpha
        fitted = expit(index) if design.logit else index
        information = weights * fitted * (1 - fitted) if design.logit else weights
        jacobian = instrument.T @ (information[:, None] * terms)
        inverse = np.linalg.pinv(jacobian)
        step = inverse @ (instrument.T @ (weights * (outcome - fitted)))
        alpha = alpha + (np.clip(step, -1, 1) if design.logit else step)
        if np.abs(step).max() < 1e-9 * (1 + np.abs(alpha).max()):
            break
    else:
        raise InputError("Cross-fitting did not converge. Merge small categories, or use the default method.")
    alpha[np.diag(inverse @ jacobian) < 0.99] = np.nan  # it ran off until the equation no longer felt it
    coefficients, leverage = np.full(len(pilot), np.nan), np.zeros((len(outcome), len(pilot)))
    coefficients[estimable], leverage[:, estimable] = alpha, ~full.separated[:, None] * instrument @ inverse.T
    return Solution(coefficients, uncertainty(design, full, leverage, (outcome - fitted)[:, None]))


def _nuisances(design: Design, training: Floats, own: Ints, pilot: Floats) -> tuple[Floats, Floats]:
    """From the training rows, each row's index without the terms in columns `own`, and those terms' instruments."""
    selection = select(design, training)
    first, terms = selection.first, design.base[:, own]
    if first.estimable(np.eye(len(first.coefficients))[:, own]).all():
        rest = first.index - terms @ first.coefficients[own]
    else:  # a small cell is empty in this fold, and its runaway coefficient would spill into the rest
        controls, offset = np.delete(first.columns, own, axis=1), terms @ pilot
        rest = regress(controls, design.outcome, training, design.logit, offset=offset).index - offset
    others = np.delete(with_controls(design, first.columns, selection.added), own, axis=1)
    through = solve(weighted_gram(others, first.information), others.T @ (first.information[:, None] * terms))
    return rest, terms - others @ through
