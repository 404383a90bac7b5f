"""Average marginal effects, and the effects within subgroups that interactions imply."""

from dataclasses import replace
from functools import cache
from itertools import product
from typing import Any

import numpy as np

from pybridge.arrays import Floats
from pybridge.effects import estimators
from pybridge.effects.design import Design
from pybridge.effects.inference import pointwise
from pybridge.effects.models import Model
from pybridge.effects.terms import Factor, Term
from pybridge.effects.variance import uncertainty
from pybridge.numerics.regression import Regression, expit, regress

#: In standard deviations; the central difference is then exact to about 1e-9.
_STEP = 1e-4

_Setting = tuple[tuple[Factor, float], ...]


def margin_columns(model: Model, solution: estimators.Solution) -> dict[str, Floats]:
    """The table's columns, in percentage points, from the same coefficients that the table shows."""
    design = model.design
    fit = model.fit
    widening = np.ones(len(design.terms))
    if design.options.method != "double-selection":
        fit = _around(design, model.fit, solution.coefficients)
        plain = estimators.coefficients_of(design, model.fit).uncertainty.errors
        widening = solution.uncertainty.errors / np.maximum(plain, 1e-300)
    effects, gradients = _marginal_effects(design, fit)
    spread = uncertainty(design, model.fit, model.fit.instruments(gradients))
    estimable = model.fit.estimable(gradients) & (spread.errors > 0) & (widening > 0)
    to_points = np.where(estimable, 100 / design.units, np.nan)
    numbers = pointwise(
        effects * to_points, spread.errors * widening * to_points, spread.degrees_of_freedom, design.options.level
    )
    names = {"ame": "estimate", "ame_std_error": "std_error", "ame_low": "conf_low", "ame_high": "conf_high"}
    return {name: numbers[source] for name, source in names.items()}


def _around(design: Design, full: Regression, coefficients: Floats) -> Regression:
    """The controls fitted again, with the terms held at another method's coefficients."""
    own = slice(1, 1 + len(design.terms))
    usable = full.estimable(estimators.term_columns(design, full)) & np.isfinite(coefficients)
    alpha = np.where(usable, coefficients, full.coefficients[own])
    others, start = np.delete(full.columns, own, axis=1), np.delete(full.coefficients, own)
    rest = regress(others, design.outcome, design.sampling.weights, True, start, offset=full.columns[:, own] @ alpha)
    return replace(full, coefficients=np.insert(rest.coefficients, 1, alpha), index=rest.index)


def _marginal_effects(design: Design, fit: Regression) -> tuple[Floats, Floats]:
    """Each term's average effect on the probability, and its gradient in the coefficients, one column a term.

    A category is compared with the reference, a number is differentiated, and an interaction is the difference of
    such differences. Interactions follow the factors that are changed.
    """
    contrasts = [_contrast(term) for term in design.terms]
    settings = list(dict.fromkeys(setting for contrast in contrasts for setting in contrast))
    mixing = np.array([[contrast.get(setting, 0.0) for contrast in contrasts] for setting in settings])
    shares = design.sampling.weights / design.sampling.weights.sum()
    slopes, means = np.zeros((len(settings), len(shares))), np.zeros(len(settings))
    changed: dict[tuple[int, int], float] = {}

    @cache
    def without(*factors: Factor) -> tuple[dict[int, Term], Floats]:
        """The terms that hold any of the factors, by column, and the index without them."""
        held = {column: term for column, term in enumerate(design.terms, start=1) if set(factors) & set(term.factors)}
        return held, fit.index - fit.columns[:, list(held)] @ fit.coefficients[list(held)]

    for place, setting in enumerate(settings):
        values = {factor: value if factor.categories else factor.values + value for factor, value in setting}
        held, rest = without(*values)
        new = {column: term.column(values) for column, term in held.items() if not _vanishes(term, values)}
        probabilities = expit(rest + sum(fit.coefficients[column] * new[column] for column in new))
        # Rows that are predicted with certainty stay so, whatever the treatment.
        probabilities[fit.separated] = design.outcome[fit.separated]
        means[place], slopes[place] = shares @ probabilities, shares * probabilities * (1 - probabilities)
        changed |= {(column, place): np.sum(slopes[place] * new[column]) if column in new else 0 for column in held}
    gradients = fit.columns.T @ slopes.T
    for cell, gradient in changed.items():
        gradients[cell] = gradient
    return means @ mixing, gradients @ mixing


def _vanishes(term: Term, values: dict[Factor, Any]) -> bool:
    """Whether one of the term's factors is set to another category."""
    return any(level is not None and values.get(factor, level) != level for factor, level in term.parts)


def _contrast(term: Term) -> dict[_Setting, float]:
    sides = [
        [((factor, _STEP), 0.5 / _STEP), ((factor, -_STEP), -0.5 / _STEP)]
        if level is None
        else [((factor, level), 1), ((factor, 0), -1)]
        for factor, level in term.parts
    ]
    return {
        tuple(setting for setting, _ in corner): float(np.prod([sign for _, sign in corner]))
        for corner in product(*sides)
    }


def subgroup_contrasts(terms: list[Term]) -> tuple[dict[str, list[str]], Floats]:
    """Main effect + interaction: each term's effect within each category of a factor that it interacts with."""
    main = {term.parts[0]: place for place, term in enumerate(terms) if len(term.parts) == 1}
    found: dict[tuple[int, Factor, int], dict[int, float]] = {}
    for place, term in enumerate(terms):
        for own, (moderator, level) in (term.parts, term.parts[::-1]) if len(term.parts) == 2 else ():
            if level is not None:
                found[main[own], moderator, 0] = {main[own]: 1}
                found[main[own], moderator, level] = {main[own]: 1, place: moderator.unit}
    keys = sorted(found, key=lambda key: (key[0], key[1].name, key[2]))
    weights = np.array([[found[key].get(place, 0) for place in range(len(terms))] for key in keys], dtype=float)
    names = {
        "term": [terms[place].name for place, _, _ in keys],
        "label": [terms[place].label for place, _, _ in keys],
        "moderator": [moderator.name for _, moderator, _ in keys],
        "subgroup": [f"{moderator.label}: {moderator.categories[level]}" for _, moderator, level in keys],
    }
    return names, weights.reshape(-1, len(terms))
