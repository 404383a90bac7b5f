"""A wave that is still in the field: who has not answered yet, and how many of them still will.

A person answers at all with probability p and, if so, by today with probability F. Given no answer yet, they still
answer with probability p (1 − F) / (1 − p F). The wave may be better or worse than predicted, which shifts the log-odds
of p, and faster or slower, which shifts those of F. Today's count cannot tell the two apart, so earlier waves say how
much each is apt to vary, and the answer is averaged over their joint posterior.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, softmax

from pybridge.arrays import Floats, Ints, Mask
from pybridge.numerics.regression import Prior, fit_logit
from pybridge.prediction.coming import WaveRisks

#: Only the latest waves say how this one will go.
EARLIER_WAVES = 8
#: Before the panel has a record: the spread of a wave's level and speed in log-odds, and what that counts for in waves.
_LEVEL_SD, _SPEED_SD, _PRIOR_WAVES = 0.25, 0.5, 2
_DEGREES = 4
#: Of the log-odds of p and F: people this close are worked out together.
_ROUNDING = 0.2
_GRID = np.sinh(np.linspace(-3, 3, 81))
_DRAWS = 4000


@dataclass(frozen=True, eq=False)
class Prospects:
    """For the people invited to the open wave."""

    #: The chance of never answering, given no answer yet; 0 for those who have answered.
    risk: Floats
    #: The chance of having answered by today, in a wave that goes as this one does overall.
    due: Floats
    #: By how much that chance was too low in the last waves, on average; it matters only summed over a group.
    habit: Floats
    #: How many waves `habit` is the mean of.
    habit_waves: int
    #: Draws of the final number of respondents.
    totals: Ints


def prospects(
    days: Floats, answered: Mask, past: Mapping[int, WaveRisks], people: Ints, risk: Floats, day: float, seed: int
) -> Prospects:
    """`days` and `answered` are person × wave, with the open wave last. `risk` is that of `people` before it began."""
    speeds, timing, surplus = _speeds(days, answered, past, people, risk, day)
    levels = np.array([_level(wave) for wave in past.values()][-EARLIER_WAVES:])
    level_sd = np.sqrt((_PRIOR_WAVES * _LEVEL_SD**2 + levels @ levels) / (_PRIOR_WAVES + len(levels)))
    # Speeds wander from wave to wave, so the best guess leans on the last, and its past errors give the spread.
    guess = speeds[0]
    squared_errors = 0.0
    for speed in speeds[1:]:
        squared_errors += (speed - guess) ** 2
        guess = (guess + speed) / 2
    speed_sd = np.sqrt((_PRIOR_WAVES * _SPEED_SD**2 + squared_errors) / (_PRIOR_WAVES + len(speeds) - 1))

    log_odds = np.column_stack([_log_odds_of_answer(risk), timing + guess])
    kinds, kind = np.unique(np.round(log_odds / _ROUNDING) * _ROUNDING, axis=0, return_inverse=True)
    is_in = answered[people, -1]
    done = np.bincount(kind, is_in)
    waiting = np.bincount(kind) - done
    ever = expit(kinds[:, 0] + level_sd * _GRID[:, None])  # level × kind
    by_today = expit(kinds[:, 1] + speed_sd * _GRID[:, None])  # speed × kind
    log_prior = np.log(np.gradient(_GRID)) - (_DEGREES + 1) / 2 * np.log1p(_GRID**2 / _DEGREES)
    log_posterior = np.empty((len(_GRID), len(_GRID)))
    for level, chance in enumerate(ever):
        arrived = np.clip(chance * by_today, 1e-12, 1 - 1e-12)
        log_posterior[level] = np.log(arrived) @ done + np.log1p(-arrived) @ waiting + log_prior + log_prior[level]

    random = np.random.default_rng(seed)
    cells = random.choice(log_posterior.size, _DRAWS, p=softmax(log_posterior.ravel()))
    cells, repeats = np.unique(cells, return_counts=True)
    drawn_ever = ever[cells // len(_GRID)]
    arrived = np.minimum(drawn_ever * by_today[cells % len(_GRID)], 1 - 1e-12)
    later = np.maximum(drawn_ever - arrived, 0) / (1 - arrived)  # cell × kind
    mean = np.repeat(later @ waiting, repeats)
    variance = np.repeat(later * (1 - later) @ waiting, repeats)
    still_to_come = np.clip(np.round(random.normal(mean, np.sqrt(variance))), 0, waiting.sum())

    # Each person's own risk takes back what the rounding lost, to first order.
    final_risk = np.clip(1 - repeats @ later / _DRAWS, 1e-9, 1 - 1e-9)[kind]
    lost = log_odds - kinds[kind]
    final_risk = expit(logit(final_risk) - lost[:, 0] + lost[:, 1] * expit(kinds[kind, 1]))
    due = (repeats @ arrived / _DRAWS)[kind]
    return Prospects(
        np.where(is_in, 0, final_risk),
        due,
        surplus[:, people].mean(axis=0),
        len(surplus),
        (is_in.sum() + still_to_come).astype(int),
    )


def _log_odds_of_answer(risk: Floats) -> Floats:
    return np.asarray(-logit(np.clip(risk, 1e-4, 1 - 1e-4)))


def _level(wave: WaveRisks) -> float:
    """By how much the log-odds of an answer were above their prediction, after one Newton step."""
    risk = wave.risk[wave.asked]
    return float(np.sum(risk - wave.missed[wave.asked]) / (np.sum(risk * (1 - risk)) + 1))


def _speeds(
    days: Floats, answered: Mask, past: Mapping[int, WaveRisks], people: Ints, risk: Floats, day: float
) -> tuple[Floats, Floats, Floats]:
    """A logit of having answered by `day`, among each earlier wave's respondents.

    Returns each wave's intercept; the rest of the log-odds for `people` in the open wave; and, as wave × person for the
    last three waves, who had answered by `day` less their chance of it.
    """
    waves = dated_waves(days, answered, past)
    blocks = []
    outcomes = []
    columns = {}
    for wave, habits in enumerate(_habits(days, answered, day)):
        if wave in waves:
            known = past[wave]
            dated = answered[known.people, wave] & np.isfinite(days[known.people, wave])
            intercepts = np.tile(np.equal(waves, wave), (dated.sum(), 1))
            columns[wave] = _timing_columns(habits[known.people], known.risk)
            blocks.append(np.column_stack([intercepts, columns[wave][dated]]))
            outcomes.append(days[known.people[dated], wave] <= day)
    design = np.vstack(blocks)
    slopes = design.shape[1] - len(waves)
    prior = Prior.ridge(np.array([5.0**-2] * len(waves) + [1.0] * slopes))
    early = np.concatenate(outcomes) * 1.0
    mode = fit_logit(design, early, np.ones(len(design)), prior=prior, tolerance=1e-3).coefficients
    speeds = mode[: len(waves)]
    surplus = np.zeros((len(waves), len(days)))
    for row, speed, wave in zip(surplus, speeds, waves, strict=True):
        known = past[wave]
        chance = (1 - known.risk) * expit(speed + columns[wave] @ mode[len(waves) :])
        residual = ((answered[known.people, wave] & (days[known.people, wave] <= day)) - chance)[known.asked]
        row[known.people[known.asked]] = residual - residual.mean()
    return speeds, _timing_columns(habits[people], risk) @ mode[len(waves) :], surplus[-3:]


def dated_waves(days: Floats, answered: Mask, past: Mapping[int, WaveRisks]) -> list[int]:
    """The latest closed waves with a prediction in which most respondents have a day."""
    dated = (answered & np.isfinite(days)).sum(axis=0) > answered.sum(axis=0) / 2
    return [wave for wave in past if dated[wave] and past[wave].asked.any()][-EARLIER_WAVES:]


def _timing_columns(habits: Floats, risk: Floats) -> Floats:
    log_odds = _log_odds_of_answer(risk)
    return np.column_stack([habits, np.clip(log_odds - np.median(log_odds), -4, 4) / 2])


def _habits(days: Floats, answered: Mask, day: float) -> Iterator[Floats]:
    """Before each wave, person × habit: how early they were last time and usually, against each wave's respondents."""
    last = np.zeros((len(days), 2))
    total = np.zeros((len(days), 2))
    count = np.zeros((len(days), 1))
    for wave in range(days.shape[1]):
        yield np.hstack([last, total / (count + 1)])
        dated = answered[:, wave] & np.isfinite(days[:, wave])
        if not dated.any():
            continue
        own = days[dated, wave]
        ordered = np.sort(own)
        rank = (np.searchsorted(ordered, own) + np.searchsorted(ordered, own, "right")) / len(own) - 1
        last[:] = 0
        last[dated] = np.column_stack([(own <= day) - np.mean(own <= day), rank])
        total = 0.8 * total + last
        count = 0.8 * count + dated[:, None]
