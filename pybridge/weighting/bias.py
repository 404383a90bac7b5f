"""The bias that attrition leaves in a mean: as far as the first answers show it, and as far as it could go unseen."""

from collections.abc import Iterator, Mapping
from statistics import NormalDist
from typing import Any

import numpy as np

from pybridge.arrays import Floats, Ints, Mask
from pybridge.numerics.algebra import weighted_gram
from pybridge.panels.grids import Measure, carried_forward
from pybridge.weighting import baseline
from pybridge.weighting.adjustment import Adjustment, WaveWeights
from pybridge.weighting.predictors import columns_at

_Z = NormalDist().inv_cdf(0.975)
#: The range divides by the proxy's correlation, so under this it says nothing.
WEAKEST_PROXY = 0.1
#: A predictor that explains this share of a variable's variance is that variable over again.
_COPY = 0.9
COLUMNS = [
    *("variable", "label", "category", "wave", "n", "unweighted", "unweighted_std_error", "design_weighted"),
    *("weighted", "std_error", "low", "high", "pattern_mixture", "proxy_correlation"),
    *("first_mean", "gap_before", "gap_after", "gap_cross_validated"),
]


class BiasCheck:
    def __init__(self, adjustment: Adjustment, measures: Mapping[str, Measure], folds: int, seed: int) -> None:
        self.adjustment = adjustment
        self.measures = measures
        self._own_predictors = {key.name: key for key in adjustment.keys}
        self._first_answers = {
            name: baseline.as_numbers(measure, baseline.on_joining(adjustment.panel, measure.grid))
            for name, measure in measures.items()
        }
        names = list(measures)
        #: The variables that are withheld from the weights together, each with its copies.
        self._withheld = [
            [copy for name in names[fold::folds] for copy in (name, *self._copies(name))]
            for fold in range(min(folds, len(names)))
        ]
        self._fold_of_variable = {name: position % folds for position, name in enumerate(names)}
        self._fold_of_person = np.random.default_rng(seed).permutation(len(adjustment.panel.ids)) % folds

    def rows(self, wave: WaveWeights) -> Iterator[dict[str, Any]]:
        """One for each variable that was asked at the wave, or for each of its categories."""
        sample = wave.sample
        panel = self.adjustment.panel
        draws = self.adjustment.draws[sample.people]
        blind = [
            self.adjustment.weigh(sample, replicated=False, without=names).before_raking for names in self._withheld
        ]
        # Each of these has the full sample in column 0, and then the replicates.
        unweighted = np.column_stack([np.ones(len(draws)), draws])
        design = unweighted * wave.base_weights[:, None]
        weighted = np.column_stack([wave.weights, wave.replicates])
        unraked = np.column_stack([wave.before_raking, wave.replicates_before_raking])
        newcomers = panel.joined[sample.people] == sample.wave

        for name, measure in self.measures.items():
            answers = np.where(sample.responded, _answers(measure, sample.wave)[sample.people], np.nan)
            known = np.isfinite(answers)
            if known.sum() < baseline.SMALLEST_GROUP:
                continue
            columns = baseline.as_numbers(measure, answers)
            proxies = self._proxies(name, np.column_stack(list(columns.values())), known, wave, newcomers)
            given = known[sample.responded]
            for (category, values), proxy in zip(columns.items(), proxies.T, strict=True):
                if category and values[known].sum() < baseline.SMALLEST_GROUP:
                    continue
                plain = _means(values[known], unweighted[known])
                estimate = _means(values[known], weighted[given])
                unseen, correlation = _if_unseen(values, proxy, sample.responded, newcomers, design)
                unseen += estimate - _means(values[known], unraked[given])
                low, high = _range(estimate, unseen, is_share=bool(category))
                first_answers = self._first_answers[name][category][sample.people]
                yield {
                    "variable": name,
                    "label": measure.label,
                    "category": category,
                    "wave": panel.waves[sample.wave],
                    "n": int(known.sum()),
                    "unweighted": plain[0],
                    "unweighted_std_error": _std_error(plain),
                    "design_weighted": np.average(values[known], weights=wave.base_weights[known]),
                    "weighted": estimate[0],
                    "std_error": _std_error(estimate),
                    "low": low,
                    "high": high,
                    "pattern_mixture": unseen[0],
                    "proxy_correlation": correlation,
                } | _first_answer_gaps(first_answers, wave, blind[self._fold_of_variable[name]])

    def _copies(self, name: str) -> Iterator[str]:
        """The predictors that restate a variable, such as its recoding."""
        joining = self.adjustment.occasions.joining
        values = np.column_stack(list(self._first_answers[name].values()))
        known = np.isfinite(values[:, 0]) & (joining >= 0)
        if known.sum() < baseline.SMALLEST_GROUP:
            return
        centred = values[known] - values[known].mean(axis=0)
        for predictor in self.adjustment.selection.answers:
            bands = predictor.band_at(joining[known])
            sizes = np.maximum(np.bincount(bands), 1)
            between = sum(np.sum(np.bincount(bands, column) ** 2 / sizes) for column in centred.T)
            if not predictor.parts and between > _COPY * np.sum(centred**2):
                yield predictor.name

    def _proxies(self, name: str, answers: Floats, known: Mask, wave: WaveWeights, newcomers: Mask) -> Floats:
        """Everybody's predicted answers (sample, columns), from what was known of them on joining."""
        by_name = {each.name: each for each in self.adjustment.selection.answers}
        if name in self._own_predictors:
            by_name[name] = self._own_predictors[name]
        predictors = list(by_name.values())
        # A newcomer's first answers are the very ones that are to be predicted.
        unasked = [each for each in predictors if not each.from_answers]
        proxies = np.zeros(answers.shape)
        for group, usable in ((~newcomers, predictors), (newcomers, unasked)):
            if not wave.sample.responded[group].all():
                people = wave.sample.people[group]
                x = columns_at(usable, self.adjustment.occasions.joining[people]).astype(float)
                proxies[group] = _cross_fitted(x, answers[group], known[group], self._fold_of_person[people])
        return proxies


def _answers(measure: Measure, wave: int) -> Floats:
    """A variable that each person gives only once holds from then on."""
    is_given_once = np.isfinite(measure.grid).sum(axis=1).max() == 1
    return np.asarray((carried_forward(measure.grid) if is_given_once else measure.grid)[:, wave])


def _cross_fitted(x: Floats, answers: Floats, training: Mask, folds: Ints) -> Floats:
    """Ridge predictions, each from the other folds: a fit to a person's own answer would overstate the proxy."""
    predictions = np.zeros(answers.shape)
    if training.sum() < baseline.SMALLEST_GROUP or not x.shape[1]:
        return predictions
    x = x - x[training].mean(axis=0)
    centred = np.where(training[:, None], answers - answers[training].mean(axis=0), 0)
    gram = weighted_gram(x, training * 1.0)
    ridge = np.diag(1 + x.shape[1] * np.diag(gram) / training.sum())
    moments = x.T @ centred
    for fold in np.unique(folds):
        own = folds == fold
        own_gram = weighted_gram(x[own], training[own] * 1.0)
        predictions[own] = x[own] @ np.linalg.solve(gram - own_gram + ridge, moments - x[own].T @ centred[own])
    return predictions


def _if_unseen(values: Floats, proxy: Floats, responded: Mask, newcomers: Mask, design: Floats) -> tuple[Floats, float]:
    """The mean if response depends on the unseen answer alone, and the larger group's proxy correlation.

    Earlier members and newcomers have different proxies, and so a model each. `design` is (sample, sets).
    """
    groups = [group for group in (~newcomers, newcomers) if np.isfinite(values[group]).sum() >= baseline.SMALLEST_GROUP]
    groups = sorted(groups, key=np.count_nonzero) or [np.ones(len(values), dtype=bool)]
    fits = [_pattern_mixture(values[group], proxy[group], responded[group], design[group]) for group in groups]
    sizes = np.array([design[group].sum(axis=0) for group in groups])
    means = np.array([mean for mean, _ in fits])
    return np.sum(sizes * means, axis=0) / np.maximum(sizes.sum(axis=0), 1e-300), fits[-1][1]


def _pattern_mixture(values: Floats, proxy: Floats, responded: Mask, design: Floats) -> tuple[Floats, float]:
    """Andridge and Little's (2011) mean at λ = ∞ under each set of weights, and the proxy's correlation.

    μ = ȳ_r + (s_yy / s_xy)·(x̄ − x̄_r), where x is the proxy and r the respondents.
    """
    known = np.isfinite(values)
    weights = design[known]
    observed = _means(values[known], weights)
    if responded.all():
        return observed, np.nan
    if not np.ptp(values[known]) or not np.ptp(proxy[known]):
        return observed * np.nan, np.nan

    y = values[known] - observed[0]
    x = proxy[known]
    variance_y = _means(y**2, weights) - _means(y, weights) ** 2
    variance_x = _means(x**2, weights) - _means(x, weights) ** 2
    covariance = _means(x * y, weights) - _means(x, weights) * _means(y, weights)
    correlation = float(covariance[0] / np.sqrt(variance_x[0] * variance_y[0]))
    if correlation < WEAKEST_PROXY:
        return observed * np.nan, correlation
    shift = _means(proxy, design) - _means(proxy[responded], design[responded])
    # A replicate's covariance may come near 0 by chance.
    return observed + shift * variance_y / np.maximum(covariance, covariance[0] / 4), correlation


def _range(at_random: Floats, unseen: Floats, is_share: bool) -> tuple[float, float]:
    """Both estimates' 95% intervals, and all that lies between them."""
    ends = [each[0] + side * _Z * _std_error(each) for each in (at_random, unseen) for side in (-1, 1)]
    bounded = np.clip(ends, 0, 1) if is_share else np.array(ends)
    return float(bounded.min()), float(bounded.max())


def _first_answer_gaps(values: Floats, wave: WaveWeights, blind_weights: Floats) -> dict[str, float]:
    """Everybody's mean on joining, and how far the stayers' lies from it in standard deviations.

    Raking is left out, since it moves the respondents away from their own sample on purpose.
    """
    known = np.isfinite(values)
    responded = wave.sample.responded
    given = known[responded]
    if given.sum() < baseline.SMALLEST_GROUP or not np.ptp(values[known]):
        return {}
    everybody = np.average(values[known], weights=wave.base_weights[known])
    spread = np.sqrt(np.average((values[known] - everybody) ** 2, weights=wave.base_weights[known]))
    weights = np.column_stack([wave.base_weights[responded], wave.before_raking, blind_weights])
    gaps = np.round((_means(values[known & responded], weights[given]) - everybody) / spread, 9) + 0.0
    return {"first_mean": everybody, "gap_before": gaps[0], "gap_after": gaps[1], "gap_cross_validated": gaps[2]}


def _means(values: Floats, weights: Floats) -> Floats:
    """Under each column of `weights`; NaN where a replicate drew nobody."""
    totals = weights.sum(axis=0)
    return np.asarray(values @ weights / np.where(totals > 0, totals, np.nan))


def _std_error(estimates: Floats) -> float:
    """From the full sample's estimate, followed by the replicates'."""
    errors = estimates[1:] - estimates[0]
    errors = errors[np.isfinite(errors)]
    return float(np.sqrt(np.mean(errors**2))) if len(errors) else np.nan
