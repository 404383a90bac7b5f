"""The bias that attrition leaves in a mean: as far as the first answers show it, and as far as it could go unseen."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pybridge.arrays import Floats, Mask
from pybridge.disclosure import SMALLEST_GROUP
from pybridge.features.groups import FEWEST_TO_ESTIMATE, RARE
from pybridge.features.known import on_joining
from pybridge.guessing.reasons import is_reason
from pybridge.numerics.distributions import critical_value
from pybridge.panels.grids import Measure, carried_forward
from pybridge.weighting.cross_validation import CrossValidation
from pybridge.weighting.estimator import WaveWeights, WeightEstimator
from pybridge.weighting.pattern_mixture import cross_fitted, is_known, means, pattern_mixture
from pybridge.weighting.predictors import columns_at
from pybridge.weighting.preparation import Auxiliaries
from pybridge.weighting.replicates import WeightSet, std_errors
from pybridge.weighting.sample import EligibleSample

COLUMNS = [
    *("variable", "label", "category", "wave", "n", "unweighted", "unweighted_std_error", "design_weighted"),
    *("before_raking", "weighted", "std_error", "low", "high", "pattern_mixture", "proxy_correlation", "no_range"),
    *("first_mean", "gap_before", "gap_after", "gap_cross_validated"),
]
#: Why an estimate has no range.
WEAK_PROXY = "weak proxy"
NEWCOMERS = "newcomers without answers"


@dataclass(frozen=True, eq=False)
class WaveAnswers:
    """One variable at one wave. Arrays are (sample, categories), and NaN where no answer was given."""

    #: [""] for a number.
    categories: list[str]
    values: Floats
    on_joining: Floats


def non_answers(measure: Measure) -> dict[int, str]:
    """Find the categories, such as "Refused", that say why there is no answer."""
    return {place: label for place, label in enumerate(measure.categories or ()) if is_reason(label)}


class BiasCheck:
    """Works out, wave by wave, how far attrition moves some variables' means and how much bias could be left."""

    def __init__(
        self,
        estimator: WeightEstimator,
        predictors: Auxiliaries,
        measures: Mapping[str, Measure],
        folds: int,
        level: float,
        seed: int,
    ) -> None:
        self.measures = measures
        self._estimator = estimator
        self._predictors = predictors
        self._critical_value = float(critical_value(level))
        grids = {
            name: np.where(np.isin(measure.grid, list(non_answers(measure))), np.nan, measure.grid)
            for name, measure in measures.items()
        }
        self._first_answers = {name: on_joining(estimator.panel, grid) for name, grid in grids.items()}
        self._grids = {name: _carried_if_asked_once(grid) for name, grid in grids.items()}
        self._cross_validation = CrossValidation(estimator, measures, folds)
        self._fold_of_person = np.random.default_rng(seed).permutation(len(estimator.panel.ids)) % folds

    def rows(self, wave: WaveWeights) -> Iterator[dict[str, Any]]:
        """Yield a row for each variable that was asked at the wave, or for each of its categories."""
        sample = wave.sample
        panel = self._estimator.panel
        responded = sample.responded
        asked = {name: answers for name in self.measures if (answers := self._answers(name, sample))}
        if not asked:
            return
        # Each of these has the full sample in column 0, and then the replicates.
        drawn = WeightSet.drawn(np.ones(len(responded)), self._estimator.design.draws[sample.people]).columns
        design = drawn * wave.base_weights[:, None]
        unweighted = drawn[responded]
        weighted = wave.final.columns
        unraked = wave.before_raking.columns if wave.margins else weighted
        newcomers = panel.joined[sample.people] == sample.wave
        proxies = self._proxies(asked, sample, newcomers)
        # Published weights cannot be made again.
        cross_validated = self._cross_validation.weights(wave) if wave.is_new else {}

        for name, answers in asked.items():
            values = answers.values
            plain = means(values[responded], unweighted)
            design_weighted = means(values, design[:, :1])
            estimates = means(values[responded], weighted)
            before_raking = means(values[responded], unraked) if wave.margins else estimates
            unseen = pattern_mixture(values, proxies[name], responded, newcomers, design)
            if_selective = unseen.means + estimates - before_raking
            corrected = estimates - _seen_bias(answers, wave)[:, None]
            low, high = self._range([estimates, if_selective, corrected], is_share=any(answers.categories))
            columns = {
                "unweighted": plain[:, 0],
                "unweighted_std_error": std_errors(plain),
                "design_weighted": design_weighted[:, 0],
                "before_raking": before_raking[:, 0] if wave.is_new else np.full(len(low), np.nan),
                "weighted": estimates[:, 0],
                "std_error": std_errors(estimates),
                "low": low,
                "high": high,
                "pattern_mixture": if_selective[:, 0],
                "proxy_correlation": unseen.correlations,
                "no_range": np.where(np.isfinite(low), "", np.where(unseen.lacks_newcomers, NEWCOMERS, WEAK_PROXY)),
            } | _first_answer_gaps(answers.on_joining, wave, cross_validated.get(name))
            common = {"variable": name, "label": self.measures[name].label, "wave": panel.waves[sample.wave]}
            common["n"] = np.count_nonzero(is_known(values))
            for place, category in enumerate(answers.categories):
                yield common | {"category": category} | {key: own[place].item() for key, own in columns.items()}

    def _answers(self, name: str, sample: EligibleSample) -> WaveAnswers | None:
        """Collect a variable's answers at the sample's wave and on joining, or give None if too few gave one."""
        answers = np.where(sample.responded, self._grids[name][sample.people, sample.wave], np.nan)
        first_answers = self._first_answers[name][sample.people]
        labels = self.measures[name].categories
        if np.isfinite(answers).sum() < FEWEST_TO_ESTIMATE:
            return None
        if not labels:
            return WaveAnswers([""], answers[:, None], first_answers[:, None])
        if not (members := _shown_categories(self.measures[name], answers)):
            return None

        def dummies(codes: Floats) -> Floats:
            is_member = np.column_stack([np.isin(codes, own) for own in members.values()])
            return np.where(np.isnan(codes)[:, None], np.nan, is_member)

        return WaveAnswers(list(members), dummies(answers), dummies(first_answers))

    def _proxies(self, asked: Mapping[str, WaveAnswers], sample: EligibleSample, newcomers: Mask) -> dict[str, Floats]:
        """Predict everybody's answers (sample, categories) from what was known of them on joining."""
        used = {each.name: each for each in self._predictors.selection.answers}
        keys = {each.name: each for each in self._predictors.keys}
        # Variables that the same people gave, and that have the same predictors, share one regression.
        alike = defaultdict(list)
        for name, answers in asked.items():
            lacks_itself = name in keys and name not in used
            alike[is_known(answers.values).tobytes(), name if lacks_itself else None].append(name)

        proxies: dict[str, Floats] = {}
        for (_, lacking), names in alike.items():
            predictors = [*used.values(), *([keys[lacking]] if lacking else [])]
            # A newcomer's first answers are the very ones that are to be predicted.
            unasked = [each for each in predictors if not each.from_answers]
            values = np.hstack([asked[name].values for name in names])
            predicted = np.zeros(values.shape)
            for group, usable in ((~newcomers, predictors), (newcomers, unasked)):
                if not sample.responded[group].all():
                    people = sample.people[group]
                    x = columns_at(usable, self._estimator.occasions.joining[people])
                    predicted[group] = cross_fitted(x, values[group], self._fold_of_person[people])
            ends = np.cumsum([len(asked[name].categories) for name in names])
            proxies |= dict(zip(names, np.hsplit(predicted, ends[:-1]), strict=True))
        return proxies

    def _range(self, estimates: list[Floats], is_share: bool) -> tuple[Floats, Floats]:
        """Span the confidence intervals of several estimates (categories, sets), and all that lies between them."""
        ends = np.array(
            [each[:, 0] + side * self._critical_value * std_errors(each) for each in estimates for side in (-1, 1)]
        )
        bounded = np.clip(ends, 0, 1) if is_share else ends
        return bounded.min(axis=0), bounded.max(axis=0)


def _shown_categories(measure: Measure, answers: Floats) -> dict[str, list[int]]:
    """Give each row's name and categories. The rare ones share a row, so that the shares add up."""
    labels = measure.categories or ()
    counts = np.bincount(answers[np.isfinite(answers)].astype(int), minlength=len(labels))
    common = np.flatnonzero(counts >= FEWEST_TO_ESTIMATE).tolist()
    rare = np.flatnonzero((counts > 0) & (counts < FEWEST_TO_ESTIMATE)).tolist()
    if len(labels) == len(common) == 2:  # one share says it all
        common = common[1:]
    members = {labels[place]: [place] for place in common}
    if rare and common:
        may_be_named = len(rare) == 1 and counts[rare[0]] >= SMALLEST_GROUP
        members[labels[rare[0]] if may_be_named else RARE] = rare
    return members


def _carried_if_asked_once(grid: Floats) -> Floats:
    """Carry a variable that each person gives only once into all later waves."""
    return carried_forward(grid) if np.isfinite(grid).sum(axis=1).max() == 1 else grid


def _seen_bias(answers: WaveAnswers, wave: WaveWeights) -> Floats:
    """Multiply the gap that the weights leave in the first answers by the slope of the answers on the first answers.

    It is near 0 unless a group has no respondents left, for whom neither the weights nor the proxy can speak.
    """
    first = answers.on_joining
    both = is_known(answers.values) & is_known(first)
    if both.sum() < FEWEST_TO_ESTIMATE:
        return np.zeros(first.shape[1])
    centred = first[both] - first[both].mean(axis=0)
    squares = np.where(np.ptp(centred, axis=0) > 0, np.sum(centred**2, axis=0), np.inf)
    slopes = np.sum(centred * answers.values[both], axis=0) / squares
    everybody = means(first, wave.base_weights[:, None])
    stayers = means(first[wave.sample.responded], wave.before_raking.full[:, None])
    return np.asarray((stayers - everybody)[:, 0] * slopes)


def _first_answer_gaps(first: Floats, wave: WaveWeights, cross_validated_weights: Floats | None) -> dict[str, Floats]:
    """Give everybody's means on joining, and how far the stayers' lie from them in standard deviations.

    Raking is left out, since it moves the respondents away from their own sample on purpose.
    """
    known = is_known(first)
    responded = wave.sample.responded
    if known[responded].sum() < FEWEST_TO_ESTIMATE:
        return {}
    everybody = means(first, wave.base_weights[:, None])
    spread = np.sqrt(means((first - everybody.T) ** 2, wave.base_weights[:, None]))
    spread[np.ptp(first[known], axis=0) == 0] = np.nan
    cross_validated = np.zeros(responded.sum()) if cross_validated_weights is None else cross_validated_weights
    weights = np.column_stack([wave.base_weights[responded], wave.before_raking.full, cross_validated])
    before, after, cross_validated_gap = (np.round((means(first[responded], weights) - everybody) / spread, 9) + 0.0).T
    return {
        "first_mean": everybody[:, 0],
        "gap_before": before,
        "gap_after": after,
        "gap_cross_validated": cross_validated_gap,
    }
