"""Spending a budget where it buys most: the greedy solution of a multiple-choice knapsack.

A unit is a person or a household. It gets at most one arm.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pybridge.arrays import Floats, Ints

NO_ARM = -1
#: Where a respondent's worth depends on who else is contacted, it is worked out anew this many times.
_BATCHES = 20


@dataclass(frozen=True, eq=False)
class SpendingSteps:
    """Each step gives a unit an arm, or moves it from a cheaper arm to a dearer one."""

    unit: Ints
    arm: Ints
    added_cost: Floats
    added_gain: Floats

    def __len__(self) -> int:
        return len(self.unit)

    def __getitem__(self, chosen: Ints | slice) -> SpendingSteps:
        return SpendingSteps(self.unit[chosen], self.arm[chosen], self.added_cost[chosen], self.added_gain[chosen])

    def arms(self, units: int) -> Ints:
        """Each unit's arm after all the steps."""
        arms = np.full(units, NO_ARM)
        touched, last = np.unique(self.unit[::-1], return_index=True)
        arms[touched] = self.arm[::-1][last]
        return arms


def worthwhile_steps(gain: Floats, cost: Floats) -> SpendingSteps:
    """The upper convex hull of each unit's arms, from cheap to dear. Both arguments are unit × arm."""
    units = np.arange(len(gain))
    paid = np.zeros(len(gain))
    gained = np.zeros(len(gain))
    rounds = []
    for _ in range(gain.shape[1]):
        added_cost = cost - paid[:, None]
        added_gain = gain - gained[:, None]
        yields = np.divide(added_gain, added_cost, out=np.zeros(gain.shape), where=added_cost > 0)
        best = yields.argmax(axis=1)
        moving = units[yields[units, best] > 0]
        cells = (moving, best[moving])
        rounds.append((moving, best[moving], added_cost[cells], added_gain[cells]))
        paid[moving] = cost[cells]
        gained[moving] = gain[cells]
    return SpendingSteps(*map(np.concatenate, zip(*rounds, strict=True)))


def spend(gain: Floats, cost: Floats, budget: float, worth: Callable[[Ints], Floats] | None = None) -> SpendingSteps:
    """The steps that the budget pays for, the best first. Of equally good units, the earlier goes first.

    `worth` gives the worth of an added respondent in each unit, given the arms so far; without it, all are worth 1.
    """
    steps = worthwhile_steps(gain, cost)
    first_of_unit = np.unique(steps.unit, return_index=True)[1]
    is_first = np.isin(np.arange(len(steps)), first_of_unit)
    taken: list[int] = []
    spent = 0.0
    for allowance in np.linspace(0, budget * (1 + 1e-12), _BATCHES + 1 if worth else 2)[1:]:
        unit_worth = worth(steps[np.array(taken, dtype=int)].arms(len(gain))) if worth else np.ones(len(gain))
        priority = unit_worth[steps.unit] * steps.added_gain / steps.added_cost
        # Money left over goes to those who would unbalance the panel least, but never to a dearer arm for them.
        waiting = np.setdiff1d(np.flatnonzero((priority > 0) | is_first), taken)
        too_dear: set[int] = set()
        cheapest = steps.added_cost[waiting].min(initial=np.inf)
        for step in waiting[np.lexsort((steps.unit[waiting], -priority[waiting]))].tolist():
            if spent + cheapest > allowance:
                break
            if spent + steps.added_cost[step] > allowance and allowance < budget:
                break  # the next batch can pay for it
            if spent + steps.added_cost[step] > allowance or steps.unit[step] in too_dear:
                too_dear.add(steps.unit[step])
            else:
                taken.append(step)
                spent += steps.added_cost[step]
    return steps[np.array(taken, dtype=int)]
