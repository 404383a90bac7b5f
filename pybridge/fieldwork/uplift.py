"""The uplift model: how much an arm adds to each person's chance of answering.

An arm's gain in a person's chance of answering is one common effect plus differences between people. The common effect
is averaged over three scales on which it may be the same for all. The differences are learned by Nie and Wager's
R-learner, with a sum of single effects (Wang, Sarkar, Carbonetto and Stephens) over simple conditions, and are kept
only as far as they predict in held-out folds.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from pydantic import FiniteFloat
from scipy.special import softmax

from pybridge.arrays import Floats, Ints, Mask
from pybridge.features.groups import FEWEST_TO_ESTIMATE
from pybridge.numerics.arms import Trial
from pybridge.numerics.regression import Prior, expit, fit_logit, logit
from pybridge.options import Options

#: The name under which the predicted risk is itself a variable.
RISK = "(risk)"
#: The prior probability of each of `_scales`. The first chooses the highest risks, and yields only to evidence.
_SCALE_PRIOR = (0.85, 0.05, 0.1)
_FOLDS = 10
_SINGLE_EFFECTS = 4
_SWEEPS = 5
#: The prior standard deviation of the change in the share won over, for one standard deviation of a condition.
_PRIOR_SD = 0.15
#: The prior probabilities that a single effect is absent, is one of risk, of another variable, or of a pair.
_ABSENT, _OF_RISK, _OF_ONE, _OF_PAIR = 0.4, 0.15, 0.35, 0.1
_MOST_PAIRED = 20
_MOST_TERMS = 40
#: The differences are used if their z statistic in the held-out folds is above this.
_SUPPORT_NEEDED = 1.28
_FEWEST_CLUSTERS = 50


@dataclass(frozen=True, eq=False)
class Moderator:
    """A variable as known before the wave. A categorical one holds positions in `categories`; NaN is unknown."""

    label: str
    values: Floats
    categories: tuple[str, ...] | None = None


class Condition(Options):
    """A feature of a variable: 1 for a category or, for a number, 0 up to `low`, 1 above `high` and a line between."""

    variable: str
    category: str | None = None
    low: FiniteFloat = 0
    high: FiniteFloat = 0

    def values(self, moderators: Mapping[str, Moderator]) -> Floats:
        moderator = moderators[self.variable]
        if self.category is not None:
            places = [place for place, name in enumerate(moderator.categories or ()) if name == self.category]
            return np.isin(moderator.values, places) * 1.0
        if self.high > self.low:
            return np.nan_to_num(np.clip((moderator.values - self.low) / (self.high - self.low), 0, 1), nan=0.5)
        return np.where(np.isnan(moderator.values), 0.5, moderator.values > self.low)


class Interaction(Options):
    conditions: list[Condition]
    #: Whether the coefficient is a share of the risk, or else a gain of its own.
    of_risk: bool
    coefficient: FiniteFloat


class UpliftModel(Options):
    """One arm's model. It holds no person's data."""

    #: The coefficients of the common effect, one for each of `_scales`.
    common: tuple[FiniteFloat, FiniteFloat, FiniteFloat]
    #: The differences between people, the strongest first; empty unless held-out data supports them.
    terms: list[Interaction] = []
    #: The z statistic of the differences in the held-out folds; None if there were too few people to look.
    support: FiniteFloat | None = None

    @property
    def variables(self) -> list[str]:
        return list(dict.fromkeys(condition.variable for term in self.terms for condition in term.conditions))

    def gain(self, risk: Floats, moderators: Mapping[str, Moderator]) -> Floats:
        """What the arm adds to each person's chance of answering."""
        moderators = {**moderators, RISK: Moderator("predicted risk", risk)}
        gain = _scales(risk) @ np.array(self.common)
        for term in self.terms:
            gain += term.coefficient * _product(term.conditions, moderators) * (risk if term.of_risk else 1)
        return np.asarray(np.minimum(gain, risk))


def _scales(risk: Floats) -> Floats:
    """Row × scale: the gain from the same share of every risk, the same points, and the same small log-odds."""
    return np.column_stack([risk, np.ones(len(risk)), risk * (1 - risk)])


def fit_uplift(
    trial: Trial, answered: Mask, predicted_risk: Floats, effect: float, moderators: Mapping[str, Moderator], seed: int
) -> UpliftModel:
    """Fit one arm's model, on a trial of that arm and the held out. The model keeps to the arm's mean `effect`."""
    held_out = trial.arm == 0
    risk = _calibrated(predicted_risk, ~answered, held_out)
    scales = _scales(risk)
    alone = effect / scales.mean(axis=0)  # each scale's coefficient, if it is the right one
    moderators = {**moderators, RISK: Moderator("predicted risk", risk)}
    candidates, prior = _candidates(moderators)
    if trial.smallest_arm < _FEWEST_CLUSTERS or not candidates:
        return UpliftModel(common=(alone[0], 0, 0))
    basis = np.column_stack([_product(conditions, moderators) for conditions in candidates])
    spread = np.maximum(basis.std(axis=0), 0.05)
    standardised = (basis - basis.mean(axis=0)) / spread

    # The R-learner's equation, y − m(x) = (t − chance) gain(x), with each row scaled to unit variance.
    exposure: Floats = trial.arm - trial.chances[:, 1]
    single = [len(conditions) == 1 for conditions in candidates]
    baseline = _baseline(answered, predicted_risk, standardised[:, single], exposure * risk * alone[0])
    precision = 1 / (baseline * (1 - baseline) + 0.05)
    precision /= np.mean(precision * (answered - baseline) ** 2) + 1e-9
    exposure = exposure * np.sqrt(precision)
    outcome = (answered - baseline) * np.sqrt(precision)

    squared_errors = ((outcome[:, None] - exposure[:, None] * scales * alone) ** 2).sum(axis=0)
    scale_weights = softmax(np.log(_SCALE_PRIOR) - squared_errors / 2)
    common = alone * scale_weights
    # Each condition enters twice: as a share of the risk, and as a gain of the same mean size for everybody.
    multipliers = np.column_stack([risk, np.full(len(risk), risk.mean())])
    differences = np.hstack([standardised * multipliers[:, [0]], standardised * multipliers[:, [1]]])
    shape = exposure * (scales @ (scale_weights / scales.mean(axis=0)))
    design = _residuals_on(shape, exposure[:, None] * differences)
    sizes, support = _cross_validated_effects(
        design, _residuals_on(shape, outcome), np.tile(prior / 2, 2), trial.cluster, seed
    )
    if support < _SUPPORT_NEEDED:
        return UpliftModel(common=tuple(common), support=support)

    terms = []
    kept = np.argsort(-np.abs(sizes))[:_MOST_TERMS]
    for column in kept:
        place = column % len(candidates)
        of_risk = bool(column < len(candidates))
        coefficient = sizes[column] / spread[place] * (1 if of_risk else risk.mean())
        terms.append(Interaction(conditions=candidates[place], of_risk=of_risk, coefficient=coefficient))
        common[0 if of_risk else 1] -= coefficient * basis[:, place].mean()
    common -= scale_weights / scales.mean(axis=0) * np.mean(differences[:, kept] @ sizes[kept])
    return UpliftModel(common=tuple(common), terms=terms, support=support)


def _calibrated(risk: Floats, missed: Mask, held_out: Mask) -> Floats:
    """The predicted risks, shifted in log-odds so that the held out missed as often as predicted."""
    log_odds = logit(np.clip(risk, 0.001, 0.999))
    ones = np.ones(held_out.sum())
    shift = fit_logit(
        ones[:, None], missed[held_out] * 1.0, ones, offset=log_odds[held_out], prior=Prior.ridge(np.ones(1))
    )
    return np.asarray(expit(log_odds + shift.coefficients[0]))


def _cross_validated_effects(
    design: Floats, outcome: Floats, prior: Floats, cluster: Ints, seed: int
) -> tuple[Floats, float]:
    """The coefficients, shrunk by the slope of their predictions in held-out folds, and that slope's z statistic."""
    gram = design.T @ design
    products = design.T @ outcome
    fold = (np.random.default_rng(seed).permutation(cluster.max() + 1) % _FOLDS)[cluster]
    predicted = np.zeros(len(outcome))
    for rows in (fold == each for each in range(_FOLDS)):
        part = design[rows]
        predicted[rows] = part @ _single_effects(gram - part.T @ part, products - part.T @ outcome[rows], prior)
    agreement = np.bincount(cluster, predicted * outcome)
    slope = np.clip(agreement.sum() / (predicted @ predicted + 1e-12), 0, 1)
    return slope * _single_effects(gram, products, prior), float(agreement.sum() / (np.linalg.norm(agreement) + 1e-12))


def _residuals_on(column: Floats, values: Floats) -> Floats:
    """The residuals of a regression of `values` on `column`."""
    return np.asarray(values - np.multiply.outer(column, column @ values) / (column @ column))


def _product(conditions: Sequence[Condition], moderators: Mapping[str, Moderator]) -> Floats:
    return np.asarray(np.prod([condition.values(moderators) for condition in conditions], axis=0))


def _baseline(answered: Mask, risk: Floats, conditions: Floats, common_effect: Floats) -> Floats:
    """m(x), the chance of an answer whatever the arm: a line in risk, and a firm ridge on all single conditions."""
    design = np.column_stack([np.ones(len(conditions)), risk, conditions])
    penalty = np.diag([1e-6, 1e-6, *np.full(conditions.shape[1], 20.0 * conditions.shape[1])])
    coefficients = np.linalg.solve(design.T @ design + penalty, design.T @ (answered - common_effect))
    return np.asarray(np.clip(design @ coefficients, 0.01, 0.99))


def _single_effects(gram: Floats, products: Floats, prior: Floats) -> Floats:
    """The posterior mean of the coefficients, by iterative Bayesian stepwise selection at unit error variance."""
    variance = 1 / (np.diag(gram) + _PRIOR_SD**-2)
    effects = np.zeros((_SINGLE_EFFECTS, len(products)))
    for _ in range(_SWEEPS):
        for effect in effects:
            unexplained = products - gram @ (effects.sum(axis=0) - effect)
            mean = variance * unexplained
            log_bayes_factor = (np.log(variance / _PRIOR_SD**2) + mean**2 / variance) / 2
            inclusion = softmax(np.append(log_bayes_factor + np.log(prior), np.log(_ABSENT)))[:-1]
            effect[:] = inclusion * mean
    return np.asarray(effects.sum(axis=0))


def _candidates(moderators: Mapping[str, Moderator]) -> tuple[list[list[Condition]], Floats]:
    """Every variable's conditions, and pairs of their most even splits, each with its prior probability."""
    by_variable = {name: list(_conditions(name, moderators)) for name in moderators}
    by_variable = {name: conditions for name, conditions in by_variable.items() if conditions}
    candidates = []
    prior = []
    for name, conditions in by_variable.items():
        mass = _OF_RISK if name == RISK else _OF_ONE / max(len(by_variable) - 1, 1)
        candidates += [[condition] for condition in conditions]
        prior += [mass / len(conditions)] * len(conditions)
    splits = [
        min(conditions, key=lambda condition: -condition.values(moderators).var())
        for conditions in by_variable.values()
    ]
    pairs = [list(pair) for pair in combinations(splits[-_MOST_PAIRED:], 2)]
    return candidates + pairs, np.array(prior + [_OF_PAIR / max(len(pairs), 1)] * len(pairs))


def _conditions(name: str, moderators: Mapping[str, Moderator]) -> Iterator[Condition]:
    moderator = moderators[name]
    known = moderator.values[np.isfinite(moderator.values)]
    if len(known) < 2 * FEWEST_TO_ESTIMATE or not np.ptp(known):
        return
    if moderator.categories:
        categories = moderator.categories[1:] if len(moderator.categories) == 2 else moderator.categories
        splits = [Condition(variable=name, category=category) for category in categories]
    else:
        quantiles = np.quantile(known, [0.05, 0.2, 0.35, 0.5, 0.65, 0.8, 0.95])
        # Rounded, so that a saved model holds nobody's own value.
        width = quantiles[-1] - quantiles[0] or np.ptp(known)
        low, *cuts, high = quantiles.round(1 - int(np.floor(np.log10(width)))).tolist()
        if len(np.unique(known)) == 2:
            cuts = [float(np.unique(known).mean())]
        elif high > low:
            yield Condition(variable=name, low=low, high=high)
        splits = [Condition(variable=name, low=cut, high=cut) for cut in dict.fromkeys(cuts)]
    for condition in splits:
        values = condition.values(moderators)
        if min(np.sum(values == 1), np.sum(values == 0)) >= FEWEST_TO_ESTIMATE:
            yield condition
