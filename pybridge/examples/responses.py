"""Simulated panellists, and how they respond over the waves."""

from dataclasses import dataclass

import numpy as np

from pybridge.arrays import Floats, Ints, Mask


@dataclass(frozen=True)
class Process:
    """A simulated panel's response process, in the log-odds of missing a wave."""

    level: float
    #: Standard deviations of the lasting and the drifting part of a person's reluctance.
    lasting: float
    drifting: float
    after_a_miss: float
    per_wave: float
    #: The effects of age (per 15 years), education (per step) and marriage.
    demographics: tuple[float, float, float]
    #: The chance that a miss is a silent withdrawal.
    withdrawal: float
    #: The share of the noise that a household has in common.
    shared: float = 0.0


@dataclass(frozen=True, eq=False)
class People:
    household: Ints
    age: Floats
    female: Mask
    #: 0 low, 1 medium, 2 high.
    education: Ints
    married: Mask
    household_size: Ints
    employed: Mask
    income: Floats

    def __len__(self) -> int:
        return len(self.age)


def draw_people(count: int, ages: tuple[int, int], per_household: float, random: np.random.Generator) -> People:
    age = random.integers(*ages, count, endpoint=True).astype(float)
    education = np.digitize(random.standard_normal(count) - (age - 45) / 40, [-0.55, 0.35])
    married = random.random(count) < np.clip((age - 20) / 35, 0.03, 0.7)
    employed = random.random(count) < np.where(age < 63, 0.65 + 0.08 * education, 0.12)
    income = np.round(np.exp(6.9 + 0.2 * education + 0.5 * employed + 0.45 * random.standard_normal(count)), -1)
    household = np.cumsum(random.random(count) < 1 / per_household)
    return People(
        household,
        age,
        random.random(count) < 0.52,
        education,
        married,
        1 + married + random.binomial(3, 0.22, count),
        employed,
        income,
    )


def draw_misses(people: People, waves: int, process: Process, random: np.random.Generator) -> Mask:
    """Person × wave: who would miss the wave if invited."""
    return draw_responses(people, waves, process, random)[0]


def draw_responses(people: People, waves: int, process: Process, random: np.random.Generator) -> tuple[Mask, Floats]:
    """Person × wave: who would miss the wave if invited, and their standardised reluctance at the time."""

    def noise() -> Floats:
        common = random.standard_normal(people.household.max() + 1)[people.household]
        return np.asarray(
            np.sqrt(process.shared) * common + np.sqrt(1 - process.shared) * random.standard_normal(len(people))
        )

    traits = np.column_stack([(people.age - people.age.mean()) / 15, people.education - 1, people.married - 0.5])
    lasting = traits @ process.demographics + process.lasting * noise()
    missed = np.zeros((len(people), waves), dtype=bool)
    reluctance = np.zeros(missed.shape)
    drift = noise()
    missed_last = np.zeros(len(people), dtype=bool)
    withdrawn = np.zeros(len(people), dtype=bool)
    for wave in range(waves):
        drift = 0.8 * drift + 0.6 * noise()
        reluctance[:, wave] = lasting + process.drifting * drift
        log_odds = process.level + reluctance[:, wave] + process.after_a_miss * missed_last + process.per_wave * wave
        missed_last = withdrawn | (log_odds + 0.12 * random.standard_normal() + 1.7 * noise() > 0)
        missed[:, wave] = missed_last
        withdrawn |= missed_last & (random.random(len(people)) < process.withdrawal)
    return missed, (reluctance - reluctance.mean()) / reluctance.std()
