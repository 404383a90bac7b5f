"""Whom to contact for a budget, with which arm, and whom to hold out."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from pybridge.arrays import Array, Floats, Ints
from pybridge.fieldwork.randomising import randomise, risk_strata
from pybridge.fieldwork.spending import NO_ARM, spend

CONTACT = "contact"
HELD_OUT = "hold out"
#: Without an evaluation, a contact is taken to win over this share of those who would miss. It matters only to how
#: fast a group's shortfall closes.
ASSUMED_SHARE = 0.5


@dataclass(frozen=True, eq=False)
class ContactPool:
    """The people within reach, in order of rank."""

    risk: Floats
    #: Those who share a number get the same action. Numbered from 0.
    unit: Ints
    #: Person × arm: what an arm adds to the chance of an answer. None if nothing is known, and arms go by lot.
    gain: Floats | None = None
    #: From each person's gain so far to the worth of their answer; None if all are worth the same.
    worth: Callable[[Floats], Floats] | None = None


@dataclass(frozen=True, eq=False)
class Contacts:
    """The action for each person of the pool."""

    #: An arm's name, HELD_OUT or "".
    action: Array
    cost: Floats
    #: The stratum within which the action was drawn; 0 if none was.
    stratum: Ints


def plan_contacts(
    candidates: ContactPool, costs: Mapping[str, float], budget: float, holdout: float, random: np.random.Generator
) -> Contacts:
    """Choose whom to contact, and draw who is held out.

    Those cost nothing, so as many are chosen as the budget allows.
    """
    prices = np.array(list(costs.values()), dtype=float)
    by_lot = candidates.gain is None
    # Arms that go by lot are one offer at their mean price, until the lots are drawn.
    offer_prices = prices.mean(keepdims=True) if by_lot else prices
    gain = ASSUMED_SHARE * candidates.risk[:, None] if candidates.gain is None else candidates.gain
    unit = candidates.unit
    size = np.bincount(unit)
    unit_risk = np.bincount(unit, candidates.risk) / size
    unit_gain = np.column_stack([np.bincount(unit, column) for column in gain.T])

    def unit_worth(offers: Ints) -> Floats:
        assert candidates.worth
        gained = np.where(offers[unit] == NO_ARM, 0, gain[np.arange(len(unit)), offers[unit]])
        return np.asarray(np.bincount(unit, candidates.worth(gained * (1 - holdout))) / size)

    rounding = offer_prices.min() / 2 if holdout else 0
    allowance = budget / (1 - holdout) + rounding
    steps = spend(unit_gain, np.outer(size, offer_prices), allowance, unit_worth if candidates.worth else None)

    lots = len(prices) if by_lot else 1
    shares = np.array([*[(1 - holdout) / lots] * lots, holdout])
    names = np.array([*costs, HELD_OUT, ""], dtype=object)
    while True:
        offers = steps.arms(len(size))
        chosen = np.flatnonzero(offers != NO_ARM)
        stratum = np.zeros(len(size), dtype=int)
        stratum[chosen] = risk_strata(unit_risk[chosen], offers[chosen], shares[shares > 0].min())
        drawn = randomise(stratum[chosen], size[chosen], shares, random)
        action = np.full(len(size), len(names) - 1)
        action[chosen] = np.where(drawn == lots, len(prices), drawn if by_lot else offers[chosen])
        cost = np.append(prices, [0, 0])[action[unit]]
        if cost.sum() <= budget * (1 + 1e-12):
            return Contacts(names[action[unit]], cost, stratum[unit])
        steps = steps[:-1]  # the draw gave dear arms to more than their share of people
