"""Average marginal effects, and the effects within subgroups that interactions imply."""

from itertools import product

import numpy as np
import pandas as pd

from pybridge.arrays import Floats
from pybridge.effects.design import Design
from pybridge.effects.regression import Regression, expit
from pybridge.effects.terms import Factor, Term

#: In standard deviations; the central difference is then exact to about 1e-9.
_STEP = 1e-4

_Setting = tuple[tuple[Factor, float], ...]


def marginal_effects(design: Design, fit: Regression) -> tuple[Floats, Floats]:
    """Each term's average effect on the probability, and its gradient in the coefficients, one column a term.

    A category is compared with the reference, a number is differentiated, and an interaction is the difference of
    such differences. Interactions follow the factors that are changed.
    """
    contrasts = [_contrast(term) for term in design.terms]
    settings = list(dict.fromkeys(setting for contrast in contrasts for setting in contrast))
    mixing = np.array([[contrast.get(setting, 0.0) for contrast in contrasts] for setting in settings])
    shares = design.sampling.weights / design.sampling.weights.sum()
    means, slopes = np.zeros(len(settings)), np.zeros((len(settings), len(shares)))
    corrections = np.zeros((len(fit.coefficients), len(settings)))
    for place, setting in enumerate(settings):
        values = {factor: value if factor.categories else factor.values + value for factor, value in setting}
        changes = {
            column: term.column(values) - fit.columns[:, column]
            for column, term in enumerate(design.terms, start=1)
            if any(factor in values for factor, _ in term.parts)
        }
        probabilities = expit(fit.index + sum(fit.coefficients[column] * change for column, change in changes.items()))
        # Rows that are predicted with certainty stay so, whatever the treatment.
        probabilities = np.where(fit.separated, design.outcome, probabilities)
        means[place], slopes[place] = shares @ probabilities, shares * probabilities * (1 - probabilities)
        for column, change in changes.items():
            corrections[column, place] = slopes[place] @ change
    return means @ mixing, fit.columns.T @ (slopes.T @ mixing) + corrections @ mixing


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


def subgroup_contrasts(terms: list[Term]) -> tuple[pd.DataFrame, Floats]:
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
    rows = [
        (terms[place].name, terms[place].label, moderator.name, f"{moderator.label}: {moderator.categories[level]}")
        for place, moderator, level in keys
    ]
    return pd.DataFrame(rows, columns=["term", "label", "moderator", "subgroup"]), weights.reshape(-1, len(terms))
