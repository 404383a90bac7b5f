"""The recommended model: a logit that starts from other panels' coefficients and is updated by each wave in turn.

Every feature has one coefficient for everybody and one more for those who missed the last wave. Each wave also has a
level of its own, so that a bad month moves no other coefficient. The priors are the same for every panel.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from scipy.linalg import block_diag
from scipy.special import expit

from pybridge.arrays import Floats, Mask
from pybridge.prediction.bayes import posterior
from pybridge.prediction.features import CHANGES, COVARIATES, Feature, Snapshot

LEVEL, AFTER_A_MISS = "level", " | missed last"
#: Prior standard deviations: of a panel's level, of a coefficient, and of a wave's own level.
_LEVEL_SD, _SD, _WAVE_SD = 2.0, 0.3, 0.2
#: The variables of a block that a recipe can fill without end share this one, so that many cannot overfit.
_SHARED_SD = 0.5
#: The share of its prior variance that a coefficient drifts by from one wave to the next; the level drifts by more.
_DRIFT, _LEVEL_DRIFT = 0.003, 0.01
#: Pre-training thins larger panels; more rows would not move a hundred coefficients.
_MOST_ROWS = 500_000

Coefficients = Mapping[str, float]


def coefficient_names(features: Sequence[Feature]) -> list[str]:
    names = [feature.name for feature in features]
    return [LEVEL, *names, *(name + AFTER_A_MISS for name in names)]


def expanded(x: Floats, answered_last: Mask) -> Floats:
    return np.hstack([np.ones((len(x), 1)), x, x * ~answered_last[:, None]])


def risk_of(coefficients: Coefficients, features: Sequence[Feature], x: Floats, answered_last: Mask) -> Floats:
    """A coefficient that the model lacks counts as 0, and so does a feature that the panel lacks."""
    index = np.full(len(x), coefficients.get(LEVEL, 0.0))
    # Column by column, so that equal rows get equal risks to the last digit.
    for part in contributions(coefficients, features, x, answered_last).T:
        index += part
    return np.asarray(expit(index))


def contributions(coefficients: Coefficients, features: Sequence[Feature], x: Floats, answered_last: Mask) -> Floats:
    """Person × feature, on the log-odds scale."""
    common, after = (
        np.array([coefficients.get(feature.name + end, 0) for feature in features]) for end in ("", AFTER_A_MISS)
    )
    return np.asarray(x * np.where(answered_last[:, None], common, common + after))


@dataclass(frozen=True, eq=False)
class Belief:
    names: list[str]
    mean: Floats
    covariance: Floats
    drift: Floats

    @classmethod
    def starting_from(cls, prior: Coefficients, features: Sequence[Feature]) -> Belief:
        names = coefficient_names(features)
        sizes = Counter(block for block, _ in {(each.block, each.variable) for each in features})
        shared = {block: _SHARED_SD**2 / sizes[block] for block in (COVARIATES, CHANGES) if block in sizes}
        variances = np.array([_LEVEL_SD**2, *[shared.get(each.block, _SD**2) for each in features] * 2])
        drift = np.append(_LEVEL_DRIFT, _DRIFT * variances[1:])
        return cls(names, np.array([prior.get(name, 0.0) for name in names]), np.diag(variances), drift)

    @property
    def coefficients(self) -> dict[str, float]:
        return dict(zip(self.names, self.mean.tolist(), strict=True))

    def after(self, wave: Snapshot) -> Belief:
        if not wave.asked.any():
            return self
        x = expanded(wave.x[wave.asked], wave.answered_last[wave.asked])
        # Columns that no wave has spoken to stay out, so that a category that first appears later changes nothing now.
        known = np.flatnonzero(x.any(axis=0) | (np.count_nonzero(self.covariance, axis=1) > 1))
        precision = block_diag(np.linalg.inv(self.covariance[np.ix_(known, known)]), _WAVE_SD**-2)
        columns = np.column_stack([x[:, known], x[:, 0]])
        mode, hessian = posterior(
            columns, wave.missed[wave.asked] * 1.0, np.ones(len(x)), np.append(self.mean[known], 0), precision
        )
        mean, covariance = self.mean.copy(), self.covariance.copy()
        mean[known], covariance[np.ix_(known, known)] = mode[:-1], np.linalg.inv(hessian)[:-1, :-1]
        covariance[known, known] += self.drift[known]
        return Belief(self.names, mean, covariance, self.drift)


def learn(prior: Coefficients, features: Sequence[Feature], waves: Iterable[Snapshot]) -> list[dict[str, float]]:
    """The coefficients before any of `waves`, and after each."""
    beliefs = accumulate(waves, Belief.after, initial=Belief.starting_from(prior, features))
    return [belief.coefficients for belief in beliefs]


def learn_at_once(waves: Sequence[Snapshot]) -> dict[str, float]:
    """One set of coefficients for a panel's whole life, which suits another panel of any age."""
    belief = Belief.starting_from({}, waves[0].features)
    rows = [np.flatnonzero(wave.asked)[:: 1 + len(wave.asked) * len(waves) // _MOST_ROWS] for wave in waves]
    x = np.vstack([expanded(wave.x[own], wave.answered_last[own]) for wave, own in zip(waves, rows, strict=True)])
    missed = np.concatenate([wave.missed[own] for wave, own in zip(waves, rows, strict=True)])
    levels = np.repeat(np.eye(len(waves)), list(map(len, rows)), axis=0)
    # The waves' levels are nearly free here; else an ageing cohort's slow decline would pass for an effect of age.
    precision = np.diag(1 / np.append(np.diag(belief.covariance), np.ones(len(waves))))
    mode, _ = posterior(np.hstack([x, levels]), missed * 1.0, np.ones(len(x)), np.zeros(len(precision)), precision)
    return dict(zip(belief.names, mode.tolist(), strict=False))
