"""Which of a file's columns tell of nonresponse, and how much: empirical Bayes on their score statistics.

The coefficients of column g's features are taken to be N(0, σ_g²), with σ_g one of a few values, 0 among them. How
common each value is, is estimated from all columns together (Stephens 2017). So where nearly all columns are noise,
a column needs strong evidence to count, and where most matter, weak evidence will do.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pybridge.arrays import Floats, Ints, Mask

#: The values that σ may take, on the log-odds scale.
_SDS = np.array([0, 0.025, 0.05, 0.1, 0.17, 0.3])
#: Imaginary columns with each of those values, which steady the estimate in a file of few columns.
_PSEUDO_COLUMNS = np.array([2, 1, 1, 1, 0.5, 0.25])
_EM_STEPS = 100
#: Columns enter the model, the strongest first, until they have this many features.
_MOST_FEATURES = 150
#: A column with a smaller σ would change no risk to speak of.
_SMALLEST_SD = 0.02
#: A column is linked if it correlates with one of the leading columns by this many standard errors.
_LINK_Z = 5
_LEADING_COLUMNS = 50
#: The people on whom those correlations are measured.
_MOST_LINK_ROWS = 5_000


@dataclass(frozen=True, eq=False)
class ColumnEvidence:
    """The log-likelihood of one column's coefficients β over the waves so far, as U'β − β'Iβ / 2."""

    #: U, one number a feature.
    score: Floats
    #: I, feature × feature.
    information: Floats
    #: The log Bayes factor of each of `_SDS` against 0.
    log_factors: Floats
    #: Whether it has been seen to go with one of the leading columns.
    linked: bool = False

    @cached_property
    def size(self) -> int:
        """The number of its features that vary."""
        return int(np.count_nonzero(self.information.diagonal() > 1e-3))


def updated(
    evidence: Mapping[str, ColumnEvidence], columns: Iterable[tuple[str, Floats, Floats]], missed: Mask, risk: Floats
) -> dict[str, ColumnEvidence]:
    """The evidence after one more wave.

    Each of `columns` is a name, its features (person × feature) and their coefficients in the model that gave `risk`.
    """
    residual: Floats = (missed - risk).astype(np.float32)
    weight = (risk * (1 - risk)).astype(np.float32)
    share = weight / weight.sum()
    root_weight = np.sqrt(weight)[:, None]
    step = 1 + len(missed) // _MOST_LINK_ROWS
    totals = {}
    ranks = {}
    for name, x, coefficients in columns:
        weighted = x - share @ x
        own_score = residual @ weighted
        weighted *= root_weight
        information = (weighted.T @ weighted).astype(float)
        # The column's own part is added back, so that it is judged against all the other predictors.
        score = own_score + information @ coefficients
        if name in evidence:
            score = score + evidence[name].score
            information = information + evidence[name].information
        totals[name] = (score, information)
        ranks[name] = x[::step, 0].copy()
    log_factors = _log_factors_of_all(list(totals.values()))
    linked = _linked(np.array(list(ranks.values())), log_factors.max(axis=1))
    return {
        name: ColumnEvidence(*totals[name], factors, linked=is_linked or (name in evidence and evidence[name].linked))
        for name, factors, is_linked in zip(totals, log_factors, linked.tolist(), strict=True)
    }


def prior_sds(evidence: Mapping[str, ColumnEvidence]) -> dict[str, float]:
    """The posterior mean of σ for each column that enters the model.

    A column that goes with nothing else in the file is far more often noise, so those have frequencies of their own.
    """
    sds: dict[str, float] = {}
    for linked in (True, False):
        names = [name for name, each in evidence.items() if each.linked == linked and each.size]
        if names:
            chances = _posterior_chances(np.array([evidence[name].log_factors for name in names]))
            sds |= dict(zip(names, (chances @ _SDS).tolist(), strict=True))
    chosen = {}
    room = _MOST_FEATURES
    for name in sorted(sds, key=lambda name: -sds[name]):
        if room > 0 and sds[name] >= _SMALLEST_SD:
            chosen[name] = sds[name]
            room -= evidence[name].size
    return {name: chosen[name] for name in evidence if name in chosen}


def _log_factors_of_all(totals: list[tuple[Floats, Floats]]) -> Floats:
    """Column × σ, from each column's U and I. Columns with equally many features are worked out together."""
    sizes = np.array([len(score) for score, _ in totals])
    log_factors = np.empty((len(totals), len(_SDS)))
    for size in np.unique(sizes):
        places = np.flatnonzero(sizes == size)
        scores, informations = zip(*(totals[place] for place in places), strict=True)
        log_factors[places] = _log_bayes_factors(np.array(scores), np.array(informations))
    return log_factors


def _log_bayes_factors(score: Floats, information: Floats) -> Floats:
    """log BF(σ) = Σ_k [σ² z_k² / (1 + σ² λ_k) − log(1 + σ² λ_k)] / 2, where I = V diag(λ) V' and z = V'U."""
    eigenvalues, eigenvectors = np.linalg.eigh(information)
    rotated = score[..., None, :] @ eigenvectors
    variances = _SDS[:, None] ** 2
    inflation = 1 + variances * np.maximum(eigenvalues[..., None, :], 0)
    return np.asarray((variances * rotated**2 / inflation - np.log(inflation)).sum(axis=-1) / 2)


def _posterior_chances(log_factors: Floats) -> Floats:
    """Column × σ, with the frequencies of σ fitted by EM."""
    factors = np.exp(log_factors - log_factors.max(axis=1, keepdims=True))
    frequencies = _PSEUDO_COLUMNS
    for _ in range(_EM_STEPS):
        previous = frequencies
        frequencies = previous * ((1 / (factors @ previous)) @ factors) + _PSEUDO_COLUMNS
        if np.abs(frequencies - previous).max() < 0.01:
            break
    joint = factors * frequencies
    return np.asarray(joint / joint.sum(axis=1, keepdims=True))


def _linked(ranks: Floats, strength: Floats) -> Mask:
    """Whether each row of `ranks` (column × person) correlates with a leading column, or with one that does."""
    unit = ranks - ranks.mean(axis=1, keepdims=True)
    lengths = np.sqrt(np.einsum("cp,cp->c", unit, unit))
    unit /= np.maximum(lengths[:, None], 1e-6)

    def correlates_with(references: Ints) -> Mask:
        correlations = unit @ unit[references].T
        correlations[references, np.arange(len(references))] = 0
        return np.asarray(np.abs(correlations).max(axis=1, initial=0) * np.sqrt(ranks.shape[1]) > _LINK_Z)

    strongest_first = np.argsort(-strength, kind="stable")
    directly = correlates_with(strongest_first[:_LEADING_COLUMNS])
    return directly | correlates_with(strongest_first[directly[strongest_first]][:_LEADING_COLUMNS])
