"""Three ways from a model's controls to its terms' coefficients, in the terms' internal units."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from pybridge.arrays import Floats, Ints
from pybridge.effects.design import Design
from pybridge.effects.inference import pointwise
from pybridge.effects.models import SelectionModel, select
from pybridge.effects.variance import Sandwich, Uncertainty
from pybridge.errors import InputError
from pybridge.numerics.algebra import solve
from pybridge.numerics.distributions import critical_value
from pybridge.numerics.regression import Regression, expit, regress

#: The optimal instrument searches this many standard errors around step 1's estimate.
_SEARCH_RADIUS = 12
_BISECTIONS = 40
_MOST_STEPS = 100


@dataclass(frozen=True, eq=False)
class Solution:
    """A method's coefficients, with their uncertainty."""

    #: One for each of the design's terms.
    coefficients: Floats
    uncertainty: Uncertainty
    #: Further columns for the table, in the coefficients' units.
    extra: dict[str, Floats] = field(default_factory=dict)


def term_columns(design: Design, fit: Regression) -> Floats:
    """Coefficient × term: the combinations that pick out each term's coefficient."""
    return np.eye(len(fit.coefficients))[:, 1 : 1 + len(design.terms)]


def coefficients_of(sandwich: Sandwich) -> Solution:
    """The regression's own coefficients. On the final model, this is double selection."""
    fit = sandwich.fit
    picks = term_columns(sandwich.design, fit)
    return Solution(fit.coefficients @ picks, sandwich.of(fit.instruments(picks)))


def reported(sandwich: Sandwich) -> dict[str, Floats]:
    """A regression's own coefficients, errors, p-values and intervals, in the terms' original units."""
    design = sandwich.design
    estimable = sandwich.fit.estimable(term_columns(design, sandwich.fit))
    solution = coefficients_of(sandwich)
    uncertainty = solution.uncertainty
    to_own_units = np.where(estimable & (uncertainty.errors > 0), 1 / design.units, np.nan)
    return pointwise(
        solution.coefficients * to_own_units,
        uncertainty.errors * to_own_units,
        uncertainty.degrees_of_freedom,
        design.options.level,
    )


def optimal_instrument(model: SelectionModel) -> Solution:
    """Solve Σ w·(y − logistic(α·d + x'β))·z = 0 for each term's α, with everything else held at step 1.

    The instrument z is the term's residual on all other columns, under step 1's weights.
    """
    design = model.design
    first = model.first
    final = model.fit
    weights = design.sampling.weights[:, None]
    informative = ~final.separated
    gram = final.regressors.gram(first.information * informative)
    instrument = final.regressors.times(solve(gram, term_columns(design, final))) * informative[:, None]
    # Moving a term along its weighted mean would move the intercept too, and make the result depend on its origin.
    terms = design.base[:, 1:]
    centred_terms = terms - first.information @ terms / first.information.sum()

    def fitted(shift: Floats) -> Floats:
        index = first.index[:, None] + centred_terms * shift
        return expit(index) if design.logit else index

    def statistic(shift: Floats) -> Floats:
        scores = weights * (design.outcome[:, None] - fitted(shift)) * instrument
        return np.asarray(scores.sum(axis=0) / np.sqrt(np.maximum(design.sampling.variances(scores), 1e-300)))

    start = first.coefficients[1 : 1 + len(design.terms)]
    radius = _SEARCH_RADIUS * coefficients_of(model.sandwich).uncertainty.errors
    shift = _bisect(statistic, 0, np.zeros(len(start)), radius)
    centre = np.nan_to_num(shift)
    means = fitted(centre)
    variance_function = means * (1 - means) if design.logit else 1
    derivative = np.sum(weights * variance_function * centred_terms * instrument, axis=0)
    instrument /= np.where(derivative == 0, 1, derivative)
    uncertainty = model.sandwich.of(instrument, design.outcome[:, None] - means)
    critical = critical_value(design.options.level, np.maximum(uncertainty.degrees_of_freedom, 1))
    ends = {
        "score_low": start + np.nan_to_num(_bisect(statistic, critical, centre, radius), nan=-np.inf),
        "score_high": start + np.nan_to_num(_bisect(statistic, -critical, centre, radius), nan=np.inf),
    }
    return Solution(start + shift, uncertainty, ends)


def _bisect(falling: Callable[[Floats], Floats], value: Floats | float, centre: Floats, radius: Floats) -> Floats:
    """Where a falling function has the value, by bisection; NaN if that is not within the radius of the centre."""
    low = centre - radius
    high = centre + radius
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        above = falling(middle) > value
        low = np.where(above, middle, low)
        high = np.where(above, high, middle)
    return np.where(np.abs(low - centre) < 0.9999 * radius, (low + high) / 2, np.nan)


def cross_fit(model: SelectionModel, step_done: Callable[[], None]) -> Solution:
    """Select and fit the controls on the other folds, solve one moment equation, and average over splits.

    The variance is the mean of the splits' variances plus the variance between their estimates.
    """
    options = model.design.options
    random = np.random.default_rng(options.seed)
    splits = [_one_split(model, random, step_done) for _ in range(options.repeats)]
    estimates = np.array([split.coefficients for split in splits])
    deviations = np.nan_to_num(estimates - estimates.mean(axis=0))
    uncertainty = Uncertainty(
        np.mean([split.uncertainty.covariance for split in splits], axis=0) + deviations.T @ deviations / len(splits),
        np.mean([split.uncertainty.degrees_of_freedom for split in splits], axis=0),
        np.mean([split.uncertainty.influence for split in splits], axis=0),
    )
    return Solution(estimates.mean(axis=0), uncertainty)


def _one_split(model: SelectionModel, random: np.random.Generator, step_done: Callable[[], None]) -> Solution:
    """Solve Σ w·(y − logistic(d'α + nuisance))·z = 0 by Newton's method, with nuisance and z from the other folds."""
    design = model.design
    outcome = design.outcome
    informative = ~model.fit.separated
    weights = design.sampling.weights * informative
    estimable = model.fit.estimable(term_columns(design, model.fit))
    places = 1 + np.flatnonzero(estimable)
    terms = design.base[:, places]
    alpha = model.fit.coefficients[places]
    nuisance = np.zeros(len(outcome))
    instrument = np.zeros(terms.shape)
    fold = design.sampling.split(design.options.folds, outcome, random)
    for number in range(design.options.folds):
        held_out = fold == number
        fold_nuisance, fold_instrument = _nuisances(model, weights * ~held_out, places)
        nuisance[held_out] = fold_nuisance[held_out]
        instrument[held_out] = fold_instrument[held_out]
        step_done()

    for _ in range(_MOST_STEPS):
        index = nuisance + terms @ alpha
        fitted = expit(index) if design.logit else index
        information = weights * fitted * (1 - fitted) if design.logit else weights
        jacobian = instrument.T @ (information[:, None] * terms)
        inverse = np.linalg.pinv(jacobian)
        step = inverse @ (instrument.T @ (weights * (outcome - fitted)))
        alpha = alpha + (np.clip(step, -1, 1) if design.logit else step)
        if np.abs(step).max(initial=0) < 1e-9 * (1 + np.abs(alpha).max(initial=0)):
            break
    else:
        raise InputError(
            "Cross-fitting did not converge. Merge small categories, or use the default method.",
            option="effects.method",
            value="double-selection",
        )
    alpha[np.diag(inverse @ jacobian) < 0.99] = np.nan  # it diverged, so that the equation no longer depends on it
    coefficients = np.full(len(estimable), np.nan)
    coefficients[estimable] = alpha
    scaled_instruments = np.zeros((len(outcome), len(estimable)))
    scaled_instruments[:, estimable] = informative[:, None] * instrument @ inverse.T
    return Solution(coefficients, model.sandwich.of(scaled_instruments, (outcome - fitted)[:, None]))


def _nuisances(model: SelectionModel, training: Floats, places: Ints) -> tuple[Floats, Floats]:
    """Fit on the training rows, and give each row's index without the terms at `places`, and their instruments."""
    design = model.design
    selection, first = select(design, model.controls, model.unadjusted, training)
    terms = design.base[:, places]
    if first.estimable(np.eye(len(first.coefficients))[:, places]).all():
        nuisance = first.index - terms @ first.coefficients[places]
    else:  # a small cell is empty in this fold, and its runaway coefficient would spill into the rest
        offset = terms @ model.fit.coefficients[places]
        controls = first.regressors.without(places)
        refit = regress(controls.columns, design.outcome, training, design.logit, offset=offset, levels=controls.levels)
        nuisance = refit.index - offset
    # The controls for weak confounders work only as fits to the rows themselves, so they come from all rows.
    weak = model.fit.columns[:, model.fit.regressors.stored - len(model.weak_for) :]
    others = first.regressors.beside(design.controls.matrix.take(selection.added), weak).without(places)
    slopes = solve(others.gram(first.information), others.cross(first.information[:, None] * terms))
    return nuisance, terms - others.times(slopes)
