"""A wave that is still in the field: who has not answered yet, and how many of them still will.

A person answers at all with probability p and, if so, by today with probability F. Given no answer yet, they still
answer with probability p (1 − F) / (1 − p F). The wave may be better or worse than predicted, which shifts the log-odds
of p, and faster or slower, which shifts those of F. Today's count cannot tell the two apart, so earlier waves say how
much each is apt to vary, and the answer is averaged over their joint posterior. Those who missed the last wave have a
further shift of their own, which may be so large that none of them returns.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from pybridge.arrays import Floats, Ints, Mask
from pybridge.fieldwork.next_wave import NextWave, adding_up_to
from pybridge.fieldwork.predictive import T_DEGREES_OF_FREEDOM
from pybridge.numerics.regression import Prior, expit, fit_logit, logit
from pybridge.prediction.coming import WaveRisks

#: Only the latest waves say how this one will go.
_EARLIER_WAVES = 8
#: Today's rates are set beside those of this many waves.
LATEST_WAVES = 3
#: Each new wave leaves this share of the weight of a person's earlier days.
_MEMORY = 0.8
#: Before the panel has a record: the spread of a wave's speed in log-odds, and what that counts for in waves.
_SPEED_SD, _PRIOR_WAVES = 0.5, 2
#: Absentees are often fielded apart, so their speed may differ from the others' by this much in log-odds.
_ABSENTEES_PACE = 2.0
#: The shifts that are tried, in units of their spread; closer together near 0.
_GRID = np.sinh(np.linspace(-3, 3, 81))
_RETURN_GRID = _GRID[10:-10:6]
_DRAWS = 4000


@dataclass(frozen=True, eq=False)
class OpenWave:
    """What to expect of the people who were invited to it."""

    #: The chance of never answering, given no answer yet; 0 for those who have answered.
    risk: Floats
    #: The chance of having answered by today, in a wave that goes as this one does overall.
    due: Floats
    #: By how much that chance was too low in the last waves, on average; it matters only summed over a group.
    usual_excess: Floats
    #: The variance that `usual_excess` has by chance alone.
    usual_excess_variance: Floats
    #: Draws of the final number of respondents.
    totals: Ints


@dataclass(frozen=True, eq=False)
class _Timing:
    """Who answers by today, if at all. All but `speeds` are for the people invited to the open wave."""

    #: Each earlier wave's intercept.
    speeds: Floats
    #: The log-odds without an intercept.
    log_odds: Floats
    #: This field and the next are those of `OpenWave`.
    usual_excess: Floats
    usual_excess_variance: Floats


@dataclass(frozen=True, eq=False)
class _CountsOnGrid:
    """For some people, in each cell of level × speed: the evidence of their count so far, and the count to come."""

    log_likelihood: Floats
    mean_later: Floats
    variance_later: Floats


def open_wave(
    days: Floats,
    answered: Mask,
    past: Mapping[int, WaveRisks],
    people: Ints,
    risk: Floats,
    forecast: NextWave,
    day: float,
    seed: int,
) -> OpenWave:
    """Predict how the open wave will end, from the count that is in by `day`.

    `days` and `answered` are person × wave, with the open wave last. `risk` is that of `people` before the wave began,
    if this is a panel to which absentees return.
    """
    timing = _timing(days, answered, past, people, risk, day)
    speed, speed_sd = _coming_speed(timing.speeds)
    # The first prediction knew nothing of this panel, so its error says little of later ones.
    level_sd = _mean_size([_level(wave) for wave in past.values()][1:][-_EARLIER_WAVES:], forecast.level_sd)
    is_in, absent = answered[people, -1], forecast.absent[people]
    log_odds_ever = _log_odds_of_answer(risk) + level_sd * _GRID[:, None]  # level × person
    by_today = expit(timing.log_odds + speed + speed_sd * _GRID[:, None])  # speed × person
    return_shifts = [*forecast.return_sd * _RETURN_GRID, -np.inf]

    others = _counts(expit(log_odds_ever[:, ~absent]), by_today[:, ~absent], is_in[~absent].sum())
    ever_if_absent = [expit(log_odds_ever[:, absent] + shift) for shift in return_shifts]
    absentees = [_counts(ever, by_today[:, absent], is_in[absent].sum(), _ABSENTEES_PACE) for ever in ever_if_absent]
    # From here on, the cells are return × level × speed.
    return_prior = np.append((1 - forecast.no_returns) * _prior(_RETURN_GRID), forecast.no_returns)
    log_prior = np.log(np.einsum("r,l,s->rls", return_prior, _prior(_GRID), _prior(_GRID)) + 1e-300)
    posterior = softmax(log_prior + others.log_likelihood + [each.log_likelihood for each in absentees])
    mean_later = others.mean_later + np.array([each.mean_later for each in absentees])
    variance_later = others.variance_later + np.array([each.variance_later for each in absentees])

    random = np.random.default_rng(seed)
    cells = random.choice(posterior.size, _DRAWS, p=posterior.ravel())
    later = random.normal(mean_later.ravel()[cells], np.sqrt(variance_later.ravel()[cells]))
    later = np.clip(later, 0, np.count_nonzero(~is_in))

    chance_ever = posterior.sum(axis=(0, 2)) @ expit(log_odds_ever)
    chance_ever[absent] = np.einsum("rl,rlp->p", posterior.sum(axis=2), ever_if_absent)
    chance_by_today = posterior.sum(axis=(0, 1)) @ by_today
    never_given_silence = (1 - chance_ever + 1e-9) / (1 - chance_ever * chance_by_today + 1e-9)
    final_risk = np.zeros(len(people))
    final_risk[~is_in] = adding_up_to(never_given_silence[~is_in], np.count_nonzero(~is_in) - later.mean())
    due = adding_up_to(chance_ever * chance_by_today, is_in.sum())
    return OpenWave(
        final_risk, due, timing.usual_excess, timing.usual_excess_variance, is_in.sum() + later.round().astype(int)
    )


def _counts(ever: Floats, by_today: Floats, count_in: int, pace_sd: float = 0) -> _CountsOnGrid:
    """Work out the counts so far and to come, which are about jointly normal, for each level and speed.

    `ever` is level × person, and `by_today` is speed × person. Only the count is evidence: who exactly is in would tell
    level from speed too, but only if p and F were right for every kind of person.
    """
    mean_in = ever @ by_today.T
    mean_later = ever @ (1 - by_today).T
    variance_in = mean_in - ever**2 @ (by_today**2).T + 0.25
    variance_in += (pace_sd * mean_in * mean_later / (mean_in + mean_later + 1e-9)) ** 2  # by the delta method
    variance_later = mean_later - ever**2 @ ((1 - by_today) ** 2).T
    covariance = -(ever**2) @ (by_today * (1 - by_today)).T
    # The count that a cell stands for varies within it, which matters where the panel is large.
    variance_in += sum(step**2 for step in np.gradient(mean_in)) / 12
    excess = count_in - mean_in
    return _CountsOnGrid(
        -(excess**2 / variance_in + np.log(variance_in)) / 2,
        mean_later + covariance / variance_in * excess,
        np.maximum(variance_later - covariance**2 / variance_in, 0),
    )


def _prior(grid: Floats) -> Floats:
    """The probability of each point's surroundings under Student's t."""
    return np.asarray(
        softmax(np.log(np.gradient(grid)) - (T_DEGREES_OF_FREEDOM + 1) / 2 * np.log1p(grid**2 / T_DEGREES_OF_FREEDOM))
    )


def _coming_speed(speeds: Floats) -> tuple[float, float]:
    """Predict the open wave's speed, with its spread. Speeds wander, so the last wave's counts most."""
    guess = speeds[0]
    errors = []
    for speed in speeds[1:]:
        errors.append(speed - guess)
        guess = (guess + speed) / 2
    return float(guess), _mean_size(errors, _SPEED_SD)


def _mean_size(errors: Sequence[float], prior: float) -> float:
    """Give the errors' mean size, shrunk towards the prior. That is the scale of t with 4 degrees of freedom."""
    return float((_PRIOR_WAVES * prior + np.abs(errors).sum()) / (_PRIOR_WAVES + len(errors)))


def _level(wave: WaveRisks) -> float:
    """By how much the log-odds of an answer were above their prediction, after one Newton step."""
    risk = wave.risk[wave.asked]
    return float(np.sum(risk - wave.missed[wave.asked]) / (np.sum(risk * (1 - risk)) + 1))


def _log_odds_of_answer(risk: Floats) -> Floats:
    return np.asarray(-logit(np.clip(risk, 1e-4, 1 - 1e-4)))


def _timing(
    days: Floats, answered: Mask, past: Mapping[int, WaveRisks], people: Ints, risk: Floats, day: float
) -> _Timing:
    """Fit a logit of having answered by `day` among each earlier wave's respondents, and apply it to the open wave."""
    waves = dated_waves(days, answered, past)
    open_wave = days.shape[1] - 1
    wanted = {*waves, open_wave}
    earliness = {wave: each for wave, each in enumerate(_earliness(days, answered, day)) if wave in wanted}
    blocks = []
    outcomes = []
    columns = {}
    for wave in waves:
        known = past[wave]
        dated = answered[known.people, wave] & np.isfinite(days[known.people, wave])
        intercepts = np.tile(np.equal(waves, wave), (dated.sum(), 1))
        columns[wave] = _timing_columns(earliness[wave][known.people], known.risk)
        blocks.append(np.column_stack([intercepts, columns[wave][dated]]))
        outcomes.append(days[known.people[dated], wave] <= day)
    design = np.vstack(blocks)
    prior = Prior.ridge(np.where(np.arange(design.shape[1]) < len(waves), 5.0**-2, 1.0))
    early = np.concatenate(outcomes) * 1.0
    mode = fit_logit(design, early, np.ones(len(design)), prior=prior, tolerance=1e-3).coefficients
    speeds, slopes = np.split(mode, [len(waves)])

    latest = list(zip(waves, speeds, strict=True))[-LATEST_WAVES:]
    usual_excess = np.zeros(len(days))
    usual_excess_variance = np.zeros(len(days))
    for wave, speed in latest:
        known = past[wave]
        asked = known.people[known.asked]
        early_if_at_all = expit(speed + columns[wave][known.asked] @ slopes)
        chance = (1 - known.risk[known.asked]) * early_if_at_all
        # An answer without a date counts by the chance that it was in by then.
        is_dated = np.isfinite(days[asked, wave])
        residual = answered[asked, wave] * np.where(is_dated, days[asked, wave] <= day, early_if_at_all) - chance
        usual_excess[asked] += (residual - residual.mean()) / len(latest)
        usual_excess_variance[asked] += chance * (1 - chance) / len(latest) ** 2
    log_odds = _timing_columns(earliness[open_wave][people], risk) @ slopes
    return _Timing(speeds, log_odds, usual_excess[people], usual_excess_variance[people])


def dated_waves(days: Floats, answered: Mask, past: Mapping[int, WaveRisks]) -> list[int]:
    """The latest closed waves with a prediction in which most respondents have a day."""
    dated = (answered & np.isfinite(days)).sum(axis=0) > answered.sum(axis=0) / 2
    return [wave for wave in past if dated[wave] and past[wave].asked.any()][-_EARLIER_WAVES:]


def _timing_columns(earliness: Floats, risk: Floats) -> Floats:
    log_odds = _log_odds_of_answer(risk)
    return np.column_stack([earliness, np.clip(log_odds - np.median(log_odds), -4, 4) / 2])


def _earliness(days: Floats, answered: Mask, day: float) -> Iterator[Floats]:
    """Before each wave, person × 4: how early they were last time, and usually.

    Each is measured twice against the wave's respondents: by being in by `day`, and by the rank of their day.
    """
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
        total = _MEMORY * total + last
        count = _MEMORY * count + dated[:, None]
