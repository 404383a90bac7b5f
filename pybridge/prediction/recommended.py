"""The recommended model: a Bayesian logit that starts from other panels' coefficients and is updated by each wave.

    logit P(miss) = level + x'β + missed_last · x'γ + δ_wave

Each wave has a level δ of its own, so that a bad month moves no other coefficient.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pybridge.arrays import Floats, Mask
from pybridge.numerics.algebra import weighted_gram
from pybridge.numerics.regression import Prior, expit, fit_logit
from pybridge.prediction.features import CHANGES, Feature, Snapshot

LEVEL = "level"
#: Ends the name of a coefficient in γ.
AFTER_A_MISS = " | missed last"

#: Prior standard deviations: of the level, of a wave's δ, and of a coefficient that means the same in every panel.
_LEVEL_SD, _WAVE_SD, _COMMON_SD = 2.0, 0.2, 0.3
#: The variables of a block that a recipe can fill without end share this prior standard deviation, so that many cannot
#: overfit.
_SHARED_SD = 0.5
#: For a panel's own columns, the prior standard deviation of γ as a share of that of β.
_AFTER_A_MISS_SHARE = 0.5
#: From one wave to the next the level drifts by this variance, and a common coefficient by this share of its prior's.
_LEVEL_DRIFT, _DRIFT = 0.01, 0.003
#: A wave whose level is this many standard deviations from the expected one is an outlier.
_OUTLYING = 3.5
#: Newton's method takes one last step once that would gain under half of this in log-likelihood.
_TOLERANCE = 0.5

Coefficients = Mapping[str, float]


class ModelTerm(NamedTuple):
    """One coefficient: of the level, or of a feature for everybody or for those who missed the last wave."""

    feature: Feature | None
    after_a_miss: bool = False

    @property
    def name(self) -> str:
        return LEVEL if self.feature is None else self.feature.name + (AFTER_A_MISS if self.after_a_miss else "")

    @property
    def column(self) -> str:
        return self.feature.column if self.feature else ""


def terms_of(features: Sequence[Feature]) -> list[ModelTerm]:
    return [
        ModelTerm(None),
        *(ModelTerm(feature, after_a_miss) for after_a_miss in (False, True) for feature in features),
    ]


def design(terms: Sequence[ModelTerm], known: Snapshot, rows: Mask) -> Floats:
    """Person × term, for some of the members."""
    places = {feature: place for place, feature in enumerate(known.features)}
    features = known.x.T if rows.all() else known.x.T.compress(rows, axis=1)
    missed_last = (~known.answered_last[rows]).astype(float)
    x = np.empty((len(missed_last), len(terms)), order="F")
    for column, term in zip(x.T, terms, strict=True):
        column[:] = features[places[term.feature]] if term.feature else 1
        if term.after_a_miss:
            column *= missed_last
    return x


def _gram_of(terms: Sequence[ModelTerm], known: Snapshot, rows: Mask) -> Callable[[Floats], Floats]:
    """Give a function from weights to the design's X'WX, at a quarter of the plain cost.

    A term of γ is a term of β times missed_last. So its products are those of β among the people who missed last.
    """
    places = {feature: place for place, feature in enumerate(dict.fromkeys(term.feature for term in terms))}
    plain_terms = [ModelTerm(feature) for feature in places]
    of_respondents = design(plain_terms, known, rows & known.answered_last)
    of_absentees = design(plain_terms, known, rows & ~known.answered_last)
    answered_last = known.answered_last[rows]
    place = np.array([places[term.feature] for term in terms])
    # Each pair of terms looks its product up among everybody (0), or among the absentees (1) if either is of γ.
    in_gamma = np.array([term.after_a_miss for term in terms])
    among = np.logical_or.outer(in_gamma, in_gamma).astype(int)
    cells = np.ravel_multi_index((among, place[:, None], place), (2, len(places), len(places)))

    def gram(weights: Floats) -> Floats:
        among_absentees = weighted_gram(of_absentees, weights[~answered_last])
        among_everybody = among_absentees + weighted_gram(of_respondents, weights[answered_last])
        return np.asarray(np.take([among_everybody, among_absentees], cells))

    return gram


def log_odds(coefficients: Coefficients, features: Sequence[Feature], x: Floats, answered_last: Mask) -> Floats:
    """Give each row's log-odds.

    A coefficient that the model lacks counts as 0, and so does a feature that the panel lacks.
    """
    common = np.full(len(x), coefficients.get(LEVEL, 0.0))
    after_a_miss = np.zeros(len(x))
    # Column by column, so that equal rows get equal risks to the last digit.
    for feature, values in zip(features, x.T, strict=True):
        if beta := coefficients.get(feature.name):
            common += np.float64(beta) * values
        if gamma := coefficients.get(feature.name + AFTER_A_MISS):
            after_a_miss += np.float64(gamma) * values
    return np.asarray(common + after_a_miss * ~answered_last)


def risk_of(coefficients: Coefficients, known: Snapshot) -> Floats:
    return np.asarray(expit(log_odds(coefficients, known.features, known.x, known.answered_last)))


def common_variances(terms: Sequence[ModelTerm]) -> Floats:
    """The prior variances of coefficients that can be carried from one panel to another."""

    def shared_block(feature: Feature) -> str | None:
        return "columns" if feature.column else CHANGES if feature.block == CHANGES else None

    variables: dict[str | None, set[str]] = {}
    for term in terms:
        if term.feature:
            variables.setdefault(shared_block(term.feature), set()).add(term.feature.variable)

    def variance(feature: Feature | None) -> float:
        if feature is None:
            return _LEVEL_SD**2
        block = shared_block(feature)
        return _SHARED_SD**2 / len(variables[block]) if block else _COMMON_SD**2

    return np.array([variance(term.feature) for term in terms])


class LevelShift(NamedTuple):
    """How far a wave's level lay from the expected one, in log-odds, with the sampling variance of that estimate."""

    shift: float
    variance: float

    @classmethod
    def of(cls, expected_log_odds: Floats, missed: Mask) -> LevelShift:
        ones = np.ones(len(missed))
        prior = Prior.ridge(np.array([_LEVEL_SD**-2]))
        fit = fit_logit(ones[:, None], missed * 1.0, ones, offset=expected_log_odds, prior=prior, tolerance=_TOLERANCE)
        return cls(float(fit.coefficients[0]), float(1 / fit.hessian[0, 0]))


@dataclass(frozen=True, eq=False)
class Posterior:
    """A normal approximation to what is known of the coefficients: log density = h'θ − θ'Λθ / 2.

    The priors of the panel's own columns are no part of h and Λ. They are estimated anew after each wave, and added.
    """

    #: The starting model. A term on which no wave has given evidence yet stays at its value there.
    prior: Coefficients
    terms: list[ModelTerm] = field(default_factory=list)
    #: The posterior mode, with the columns' priors.
    mode: Floats = field(default_factory=lambda: np.zeros(0))
    #: The vector h.
    linear: Floats = field(default_factory=lambda: np.zeros(0))
    #: The matrix Λ.
    precision: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    #: +1 or −1 if the latest wave's level was an outlier, by its direction; else 0.
    outlier: int = 0

    @property
    def coefficients(self) -> dict[str, float]:
        return {**self.prior, **dict(zip((term.name for term in self.terms), self.mode.tolist(), strict=True))}

    def after(self, known: Snapshot, rows: Mask, column_sds: Mapping[str, float], level_shift: LevelShift) -> Posterior:
        """The posterior once the outcomes of `rows` are in, by a Laplace approximation.

        `known` has the features of the model's columns. Those in `column_sds` have a prior of mean 0 and that standard
        deviation; all other features have the common prior.
        """
        terms = self._terms_to_fit(known, rows)
        is_common = np.array([term.column not in column_sds for term in terms])
        variance_of = _prior_variances(terms_of(known.features), column_sds)
        variances = np.array([variance_of[term] for term in terms])
        column_precision = np.diag(~is_common / variances)
        linear, precision = self._extended(terms, is_common / variances)
        precision += column_precision
        mean = np.linalg.solve(precision, linear)

        terms_and_delta = [*terms, ModelTerm(None)]
        x = design(terms_and_delta, known, rows)
        respondents = known.answered_last[rows]
        typical = respondents @ x[:, :-1] / max(respondents.sum(), 1)
        outlier = _outlier(level_shift, typical, precision)
        wave_variance = _WAVE_SD**2
        if outlier and outlier == self.outlier:  # twice in a row: the level itself has moved
            precision = _drifted(precision, np.append(level_shift.shift**2, np.zeros(len(terms) - 1)))
        elif outlier:
            wave_variance += level_shift.shift**2
        with_wave = np.pad(precision, (0, 1))
        with_wave[-1, -1] = 1 / wave_variance

        fit = fit_logit(
            x,
            known.missed[rows] * 1.0,
            np.ones(len(x)),
            start=np.append(mean, level_shift.shift),
            prior=Prior(np.append(mean, 0), with_wave),
            tolerance=_TOLERANCE,
            gram=_gram_of(terms_and_delta, known, rows),
        )
        mode = fit.coefficients[:-1]
        # δ is integrated out by the Schur complement.
        with_delta = fit.hessian[-1, :-1]
        precision = fit.hessian[:-1, :-1] - np.outer(with_delta, with_delta) / fit.hessian[-1, -1]
        precision = _drifted(precision, np.append(_LEVEL_DRIFT, (_DRIFT * variances * is_common)[1:]))
        return Posterior(self.prior, terms, mode, precision @ mode, precision - column_precision, outlier)

    def _terms_to_fit(self, known: Snapshot, rows: Mask) -> list[ModelTerm]:
        """List the terms that some row has. One that has been 0 for everybody stays out until it appears."""
        after_a_miss = rows & ~known.answered_last
        has_value = known.x.T != 0
        is_nonzero = np.hstack([True, (has_value & rows).any(axis=1), (has_value & after_a_miss).any(axis=1)])
        fitted_before = set(self.terms)
        candidates = zip(terms_of(known.features), is_nonzero, strict=True)
        return [term for term, nonzero in candidates if nonzero or term in fitted_before]

    def _extended(self, terms: Sequence[ModelTerm], prior_precisions: Floats) -> tuple[Floats, Floats]:
        """Carry h and Λ over to other terms.

        A new term starts from its prior, and leaving an old one out sets it to 0.
        """
        precision = np.diag(prior_precisions)
        linear = prior_precisions * [self.prior.get(term.name, 0.0) for term in terms]
        old_places = {term: place for place, term in enumerate(self.terms)}
        new = [place for place, term in enumerate(terms) if term in old_places]
        old = [old_places[terms[place]] for place in new]
        precision[np.ix_(new, new)] = self.precision[np.ix_(old, old)]
        linear[new] = self.linear[old]
        return linear, precision


def _outlier(level_shift: LevelShift, typical: Floats, precision: Floats) -> int:
    """The direction of a wave's shift, if it is too large for δ and the model's own uncertainty; else 0.

    `typical` is the mean row of the last wave's respondents.
    """
    expected_variance = typical @ np.linalg.solve(precision, typical) + _WAVE_SD**2 + level_shift.variance
    return int(np.sign(level_shift.shift)) if level_shift.shift**2 > _OUTLYING**2 * expected_variance else 0


def _prior_variances(terms: Sequence[ModelTerm], column_sds: Mapping[str, float]) -> dict[ModelTerm, float]:
    common = [term for term in terms if term.column not in column_sds]
    variances = dict(zip(common, common_variances(common).tolist(), strict=True))
    for term in terms:
        if term.feature and term.column in column_sds:
            share = _AFTER_A_MISS_SHARE if term.after_a_miss else 1
            variances[term] = (column_sds[term.column] * term.feature.scale * share) ** 2
    return variances


def _drifted(precision: Floats, drift: Floats) -> Floats:
    """(Λ⁻¹ + diag(drift))⁻¹, by Woodbury's identity."""
    moving = np.flatnonzero(drift)
    inner = np.diag(1 / drift[moving]) + precision[np.ix_(moving, moving)]
    return np.asarray(precision - precision[:, moving] @ np.linalg.solve(inner, precision[moving]))
