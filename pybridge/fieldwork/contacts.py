"""Whom to contact for a budget."""

import numpy as np

from pybridge.arrays import Array, Floats, Ints
from pybridge.declarations.score import ScoreOptions
from pybridge.fieldwork.reasons import misses_in_a_row
from pybridge.numerics.regression import expit, regress
from pybridge.panels import Panel
from pybridge.weighting import baseline
from pybridge.weighting.indicators import Profile

_BATCHES = 20


def plan(
    panel: Panel, options: ScoreOptions, members: Ints, risk: Floats, random: np.random.Generator
) -> tuple[Array, list[str]]:
    """The action for each of `members`, who come in order of rank: "contact", "hold out" or ""."""
    gone = misses_in_a_row(panel.status[members]) >= (options.answered_within or np.inf)
    reachable = np.flatnonzero(~gone)
    count = min(round(options.budget / (1 - options.holdout)), len(reachable))
    if options.strategy == "risk":
        chosen = reachable[:count]
    else:
        chosen = _most_balancing(panel, Profile.of(panel, options.variables), members, risk, reachable, count)
    held = random.permutation(chosen)[: max(count - options.budget, round(count * options.holdout))]
    action = np.full(len(risk), "", dtype=object)
    action[chosen], action[held] = "contact", "hold out"

    notes = [
        f"{count - len(held):,} people to contact, of whom {risk[action == 'contact'].sum():,.0f} are expected to "
        "miss the wave if nothing is done. A risk does not say whom a contact will persuade"
        + (f": compare them afterwards with the {len(held):,} held out." if len(held) else "; a hold-out group would.")
    ]
    if gone.any():
        notes.append(
            f"The {gone.sum():,} people who missed their last {options.answered_within} waves or more are passed "
            "over. To consider them too, give --answered-within 0 (answered_within=0)."
        )
    return action, notes


def _most_balancing(panel: Panel, profile: Profile, members: Ints, risk: Floats, reachable: Ints, count: int) -> Ints:
    """Those whose answer is most in doubt and most lacking. Batch by batch, as if a contact halved the risk."""
    people = baseline.eligible(panel, len(panel.waves) - 1)
    people[members] = True
    rows = np.searchsorted(np.flatnonzero(people), members)
    x, weights = profile.dummies(people), baseline.design_weights(panel, people)[people]
    weights, expected, chosen = weights / weights.mean(), np.zeros(len(x)), np.zeros(len(risk), dtype=bool)
    for target in np.linspace(0, count, _BATCHES + 1)[1:].round().astype(int):
        expected[rows] = 1 - np.where(chosen, risk / 2, risk)
        propensity = expit(regress(x, expected, weights, logit=True).index)
        shortfall = weights * (np.average(propensity, weights=weights) - propensity)
        left = reachable[~chosen[reachable]]
        by_gain = np.argsort(-(shortfall[rows] * risk)[left], kind="stable")
        chosen[left[by_gain[: target - chosen.sum()]]] = True
    return np.flatnonzero(chosen)
