"""From the members' risks and a user's options to the actions on a contact list."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pybridge.arrays import Floats, Ints, Mask
from pybridge.declarations.score import ScoreOptions
from pybridge.errors import InputError, nearest, spell
from pybridge.fieldwork.contacts import CONTACT, HELD_OUT, ContactPool, plan_contacts
from pybridge.fieldwork.evaluated_arms import EvaluatedArms
from pybridge.fieldwork.population import Population, describing_variables, households
from pybridge.fieldwork.power import Allocation, clustering_effect, household_correlation
from pybridge.panels import Panel
from pybridge.prediction.coming import ComingWave


@dataclass(frozen=True, eq=False)
class RankedMembers:
    """The members in order of risk."""

    #: The panel, with its open wave if it has one.
    panel: Panel
    coming: ComingWave
    people: Ints
    risk: Floats
    reachable: Mask
    #: Person × wave, for the whole panel: the misses that are held against people.
    missed: Mask


def arm_costs(options: ScoreOptions, evaluation: EvaluatedArms | None) -> dict[str, float]:
    """Each arm on offer, with its cost for one person."""
    if (options.arms or evaluation) and not options.budget:
        raise InputError(f"Arms need a budget to be paid from: {spell('score.budget')}.", option="score.budget")
    if any(not arm.strip() or arm == HELD_OUT for arm in options.arms):
        raise InputError(
            f"An arm needs a name other than “{HELD_OUT}”; {spell('score.holdout')} sets the share held out.",
            option="score.arms",
        )
    costs = options.arms or ({name: arm.cost for name, arm in evaluation.arms.items()} if evaluation else {CONTACT: 1})
    for arm, cost in costs.items():
        if evaluation and arm not in evaluation.arms:
            raise InputError(f"The evaluation has no arm {arm}. {nearest(arm, evaluation.arms)}", option="score.arms")
        if cost <= 0:
            raise InputError(
                f"The arm {arm} costs no more than holding out, so no budget limits it. Give the arms to choose from "
                f"and their costs with {spell('score.arms')}.",
                option="score.arms",
            )
    if 0 < options.budget < min(costs.values()):
        raise InputError("The budget does not pay for one person in the cheapest arm.", option="score.budget")
    return dict(costs)


def actions(
    members: RankedMembers,
    options: ScoreOptions,
    costs: dict[str, float],
    evaluation: EvaluatedArms | None,
    random: np.random.Generator,
) -> pd.DataFrame:
    """The columns that a budget adds to the list."""
    panel = members.panel
    people = members.people[members.reachable]
    if not len(people):
        raise InputError(
            f"Nobody is within reach. To consider those long gone, give {spell('score.answered_within', 0)}.",
            option="score.answered_within",
            value=0,
        )
    risk = members.risk[members.reachable]
    is_test = bool(options.arms) and not evaluation
    holdout = options.holdout
    if holdout is None:
        holdout = 1 / (len(costs) + 1) if is_test else 0
    is_experiment = holdout > 0 or (is_test and len(costs) > 1)
    unit = np.arange(len(people))
    if is_experiment or len(costs) > 1:
        unit = pd.factorize(households(panel, len(panel.waves) - 1)[people])[0]
    worth = _worth(members, options) if options.strategy == "representativeness" else None
    candidates = ContactPool(risk, unit, worth=worth)
    if evaluation:
        gain = evaluation.gains(panel, costs, people, risk, members.missed)
        candidates = replace(candidates, gain=evaluation.priorities(costs, gain, risk))
    contacts = plan_contacts(candidates, costs, options.budget, holdout, random)

    columns = pd.DataFrame({"action": contacts.action}, index=np.flatnonzero(members.reachable))
    if options.arms or evaluation:
        columns["cost"] = contacts.cost
    if evaluation:
        gets_arm = contacts.action[:, None] == np.array(list(costs), dtype=object)
        columns["expected_gain"] = (gain * gets_arm).sum(axis=1)
    if is_experiment:
        columns["stratum"] = contacts.stratum
    everybody = range(len(members.people))
    columns = pd.DataFrame(
        {name: column.reindex(everybody, fill_value="" if name == "action" else 0) for name, column in columns.items()}
    )
    return columns.assign(after_wave=panel.waves[-1]) if is_experiment else columns


def _worth(members: RankedMembers, options: ScoreOptions) -> Callable[[Floats], Floats]:
    """Make the function that values each added respondent by how much they would even out the response propensities."""
    panel = members.panel
    eligible = panel.eligible[:, -1] & panel.planned(len(panel.waves))
    eligible[members.people] = True
    population = Population.of(panel, eligible, describing_variables(panel, options.variables, [], "score.variables"))
    if not population.labels:
        raise InputError(
            f"No column of {panel.name} looks like age, sex or education. Name the variables to even out with "
            f"{spell('score.variables')}.",
            option="score.variables",
        )
    candidates = members.people[members.reachable]

    def worth(gained: Floats) -> Floats:
        chance = np.zeros(len(panel.ids))
        chance[members.people] = 1 - members.risk
        chance[candidates] += gained
        return np.asarray(population.shortfall(np.clip(chance, 0, 1))[candidates])

    return worth


def allocations_of(
    members: RankedMembers, action: pd.Series, arms: list[str], stratum: pd.Series | None, level: float
) -> dict[str, Allocation]:
    """Count each arm and those held out in its own strata, for the power calculation."""
    if stratum is None:
        return {}
    household = households(members.panel, len(members.panel.waves) - 1)
    correlation = 0.0
    if ordinary := set(members.coming.past) - set(members.coming.shocks):
        last = members.coming.past[max(ordinary)]
        if last.asked.any():
            correlation = household_correlation(
                (last.missed - last.risk)[last.asked], household[last.people[last.asked]]
            )
    allocations = {}
    for arm in arms:
        treated = (action == arm).to_numpy()
        held_out = ((action == HELD_OUT) & stratum.isin(stratum[treated])).to_numpy()
        if treated.any() and held_out.any():
            both = treated | held_out
            inflation = clustering_effect(household[members.people[both]], correlation)
            allocations[arm] = Allocation(int(treated.sum()), int(held_out.sum()), members.risk[both], inflation, level)
    return allocations
