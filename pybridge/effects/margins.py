"""Average marginal effects, and the effects within subgroups that interactions imply."""

from dataclasses import replace
from itertools import product
from math import prod
from typing import Any

import numpy as np

from pybridge.arrays import Floats
from pybridge.effects import estimators
from pybridge.effects.design import Design
from pybridge.effects.inference import pointwise
from pybridge.effects.models import SelectionModel
from pybridge.effects.terms import Factor, Term
from pybridge.effects.variance import Sandwich
from pybridge.numerics.regression import Regression, expit, fit_logit

#: In standard deviations; the central difference is then exact to about 1e-9.
_STEP = 1e-4

#: Factors, each set to a category or, if it is a number, moved by an amount.
_Setting = tuple[tuple[Factor, float], ...]


def margin_columns(model: SelectionModel, solution: estimators.Solution) -> dict[str, Floats]:
    """The table's columns, in percentage points, from the same coefficients that the table shows."""
    design = model.design
    if design.options.method == "double-selection":
        return margins_of(model.sandwich, model.fit)
    plain = estimators.coefficients_of(model.sandwich).uncertainty.errors
    widening = solution.uncertainty.errors / np.maximum(plain, 1e-300)
    return margins_of(model.sandwich, _refitted_with_terms_fixed(design, model.fit, solution.coefficients), widening)


def margins_of(sandwich: Sandwich, at: Regression, widening: Floats | float = 1.0) -> dict[str, Floats]:
    """The marginal effects at the coefficients of `at`, with the sandwich's errors times `widening`."""
    design = sandwich.design
    effects, gradients = _marginal_effects(design, at)
    uncertainty = sandwich.of(sandwich.fit.instruments(gradients))
    estimable = sandwich.fit.estimable(gradients) & (uncertainty.errors * widening > 0)
    to_points = np.where(estimable, 100 / design.units, np.nan)
    numbers = pointwise(
        effects * to_points,
        uncertainty.errors * widening * to_points,
        uncertainty.degrees_of_freedom,
        design.options.level,
    )
    names = {"ame": "estimate", "ame_std_error": "std_error", "ame_low": "conf_low", "ame_high": "conf_high"}
    return {name: numbers[source] for name, source in names.items()}


def _refitted_with_terms_fixed(design: Design, fit: Regression, coefficients: Floats) -> Regression:
    """The controls fitted again, with the terms held at another method's coefficients."""
    terms = slice(1, 1 + len(design.terms))
    usable = fit.estimable(estimators.term_columns(design, fit)) & np.isfinite(coefficients)
    alpha = np.where(usable, coefficients, fit.coefficients[terms])
    controls = fit_logit(
        np.delete(fit.columns, terms, axis=1),
        design.outcome,
        design.sampling.weights,
        start=np.delete(fit.coefficients, terms),
        offset=fit.columns[:, terms] @ alpha,
        levels=fit.regressors.levels,
    )
    return replace(fit, coefficients=np.insert(controls.coefficients, 1, alpha), index=controls.index)


def _marginal_effects(design: Design, fit: Regression) -> tuple[Floats, Floats]:
    """Each term's average effect on the probability, and its gradient in the coefficients (coefficient × term).

    A category is compared with the reference, a number is differentiated, and an interaction is the difference of
    such differences. Each effect is thus a weighted sum of mean probabilities, each under one setting of the factors.
    """
    shares = design.sampling.weights / design.sampling.weights.sum()
    effects = np.zeros(len(design.terms))
    # A mean probability's gradient is the mean of p(1 − p)·x. One product with X gives it for all terms, and the few
    # columns that a setting changes are put right afterwards.
    slopes = np.zeros((len(design.terms), len(shares)))
    corrections = np.zeros((len(fit.coefficients), len(design.terms)))
    for setting, uses in _settings(design.terms).items():
        changes = _changes(design, fit, setting)
        probabilities = expit(fit.index + sum(fit.coefficients[column] * change for column, change in changes.items()))
        probabilities[fit.separated] = design.outcome[fit.separated]  # these stay certain, whatever the treatment
        slope = shares * probabilities * (1 - probabilities)
        changed = np.array([slope @ change for change in changes.values()])
        for place, weight in uses.items():
            effects[place] += weight * (shares @ probabilities)
            slopes[place] += weight * slope
            corrections[list(changes), place] += weight * changed
    return effects, fit.regressors.cross(slopes.T) + corrections


def _settings(terms: list[Term]) -> dict[_Setting, dict[int, float]]:
    """For each setting of the factors, give its weight in the effect of each term that uses it."""
    settings: dict[_Setting, dict[int, float]] = {}
    for place, term in enumerate(terms):
        for setting, weight in _contrast(term).items():
            settings.setdefault(setting, {})[place] = weight
    return settings


def _changes(design: Design, fit: Regression, setting: _Setting) -> dict[int, Floats]:
    """For each column of the fit that a setting touches, give the change in each row's value."""
    values = {factor: value if factor.categories else factor.values + value for factor, value in setting}
    return {
        column: (0.0 if _vanishes(term, values) else term.column(values)) - fit.columns[:, column]
        for column, term in enumerate(design.terms, start=1)
        if any(factor in values for factor, _ in term.parts)
    }


def _vanishes(term: Term, values: dict[Factor, Any]) -> bool:
    """Whether one of the term's factors is set to another category."""
    return any(level is not None and values.get(factor, level) != level for factor, level in term.parts)


def _contrast(term: Term) -> dict[_Setting, float]:
    """The settings whose mean probabilities make up the term's effect, each with its weight."""
    sides = [
        [((factor, _STEP), 0.5 / _STEP), ((factor, -_STEP), -0.5 / _STEP)]
        if level is None
        else [((factor, level), 1), ((factor, 0), -1)]
        for factor, level in term.parts
    ]
    return {tuple(setting for setting, _ in corner): prod(weight for _, weight in corner) for corner in product(*sides)}


def subgroup_contrasts(terms: list[Term]) -> tuple[dict[str, list[str]], Floats]:
    """Main effect + interaction: each term's effect within each category of a factor that it interacts with.

    Returns the columns that name the contrasts, and their weights (contrast × term).
    """
    main_effect = {term.parts[0]: place for place, term in enumerate(terms) if len(term.parts) == 1}
    # (main effect, moderator, its category) -> term -> weight
    contrasts: dict[tuple[int, Factor, int], dict[int, float]] = {}
    for place, term in enumerate(terms):
        for part, (moderator, level) in (term.parts, term.parts[::-1]) if len(term.parts) == 2 else ():
            if level is not None:
                main = main_effect[part]
                contrasts[main, moderator, 0] = {main: 1}
                contrasts[main, moderator, level] = {main: 1, place: moderator.unit}
    keys = sorted(contrasts, key=lambda key: (key[0], key[1].name, key[2]))
    weights = np.array([[contrasts[key].get(place, 0) for place in range(len(terms))] for key in keys], dtype=float)
    names = {
        "term": [terms[place].name for place, _, _ in keys],
        "label": [terms[place].label for place, _, _ in keys],
        "moderator": [moderator.name for _, moderator, _ in keys],
        "subgroup": [f"{moderator.label}: {moderator.categories[level]}" for _, moderator, level in keys],
    }
    return names, weights.reshape(-1, len(terms))
