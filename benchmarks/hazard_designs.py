"""Simulated panels with a known cause of dropout, and their true effects.

A design's truth is a plain logit on its true confounders in a very large panel. The simulation records its own rows
at risk as it goes, so the truth owes nothing to the code that it checks.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from pybridge.arrays import Floats, Mask

WAVES, CONFOUNDERS = 8, 3
RESPONDED, REFUSED, NOT_REACHED, NOT_INVITED, DIED, LEFT = 1, 2, 3, 4, 5, 6
STATUS = {
    "column": "status",
    "responded": [RESPONDED],
    "not_responded": [REFUSED, NOT_REACHED],
    "not_invited": [NOT_INVITED],
    "ineligible": [DIED],
    "exited": [LEFT],
    "kinds": {"refusal": [REFUSED], "noncontact": [NOT_REACHED]},
}
#: Each wave's shift in the log-odds of a miss.
SHOCKS = np.array([0, 0.4, 0, -0.2, 0.3, -0.3, 0, 0.2])


@dataclass(frozen=True)
class Design:
    outcome: str = "dropout"
    #: Whether the treatment follows the confounders from wave to wave, or is fixed on joining.
    varying: bool = False
    #: The standard deviation of a person's own, unobserved log-odds.
    frailty: float = 0.0
    #: People live in threes, who share the treatment, a frailty and each wave's luck.
    households: bool = False
    #: Three entry cohorts that rotate out after six waves, deaths that depend on a confounder, and waves off.
    censoring: bool = False
    #: The log-odds of coming back after a miss.
    returning: float = -np.inf
    effect: float = 0.5


DESIGNS = {
    "time-varying confounding": Design(varying=True, returning=0),
    "unobserved frailty": Design(frailty=1.2),
    "households": Design(households=True, frailty=0.5, returning=-0.5),
    "censoring": Design(varying=True, censoring=True, returning=-0.5),
    "all four": Design(varying=True, frailty=0.8, households=True, censoring=True),
    "attrition among pauses": Design("attrition", frailty=0.7, censoring=True, returning=-0.5),
    "competing refusals": Design("refusal", varying=True, returning=0),
    "return": Design("return", returning=-0.3),
}


@dataclass(frozen=True, eq=False)
class Simulated:
    design: Design
    #: Person × wave; 0 before joining and after rotating out.
    status: Floats
    treatment: Floats
    #: Confounder × person × wave.
    confounders: Floats
    joined: Floats


def simulate(design: Design, people: int, random: np.random.Generator, forced: int | None = None) -> Simulated:
    """`forced` gives everyone that treatment."""
    home = np.arange(people) // 3 if design.households else np.arange(people)

    def shared() -> Floats:
        return random.standard_normal(people)[home]

    confounders = np.empty((CONFOUNDERS, people, WAVES))
    confounders[:, :, 0] = [shared(), *random.standard_normal((CONFOUNDERS - 1, people))]
    for wave in range(1, WAVES):
        fresh = 0.6 * random.standard_normal((CONFOUNDERS, people))
        confounders[:, :, wave] = 0.8 * confounders[:, :, wave - 1] + fresh if design.varying else confounders[:, :, 0]
    pull = 0.5 * confounders.sum(axis=0)
    treatment = (pull + shared()[:, None] + design.varying * random.standard_normal((people, WAVES)) > 0) * 1.0
    if forced is not None:
        treatment[:] = forced
    joined = random.integers(0, 3, people)[home] if design.censoring else np.zeros(people, dtype=int)
    own = design.frailty * random.standard_normal(people) + design.households * 0.7 * shared()

    status = np.zeros((people, WAVES))
    status[joined == 0, 0] = RESPONDED
    away = np.zeros(people, dtype=bool)
    for wave in range(1, WAVES):
        tenure = wave - joined
        cause = design.effect * treatment[:, wave - 1] + 0.8 * pull[:, wave - 1] + own
        index = -2.4 + cause + SHOCKS[wave] + 0.5 * (tenure == 1) + design.households * 0.8 * shared()
        # A multinomial logit, in which only refusals depend on the treatment.
        rival = -2.2 - pull[:, wave - 1] if design.outcome == "refusal" else np.full(people, -np.inf)
        choice = (np.array([np.zeros(people), index, rival]) + random.gumbel(size=(3, people))).argmax(axis=0)
        comes_back = random.random(people) < expit(design.returning - cause)
        now = np.where(away, np.where(comes_back, RESPONDED, NOT_REACHED), 1 + choice)
        if design.censoring:
            now[random.random(people) < 0.05] = NOT_INVITED
            dies = random.random(people) < expit(-4.5 + confounders[0, :, wave - 1])
            now[dies | (status[:, wave - 1] == DIED)] = DIED
            now[tenure >= 6] = 0
        status[:, wave] = np.where(tenure > 0, now, RESPONDED * (tenure == 0))
        away = _missed(status[:, wave]) | (away & (status[:, wave] == NOT_INVITED))
    return Simulated(design, status, treatment, confounders, joined)


def long_file(panel: Simulated, noise: int, random: np.random.Generator) -> pd.DataFrame:
    """As a survey holds it: answers only where someone responded, among `noise` irrelevant ones."""
    person, wave = np.nonzero(panel.status)
    status = panel.status[person, wave]
    answers = {"treated": panel.treatment[person, wave]}
    answers |= {f"x{number}": grid[person, wave] for number, grid in enumerate(panel.confounders)}
    answers |= {f"z{number}": random.standard_normal(len(person)) for number in range(noise)}
    answers = {name: np.where(status == RESPONDED, values, np.nan) for name, values in answers.items()}
    return pd.DataFrame({"id": person + 1, "wave": wave + 1, "home": person // 3 + 1, "status": status} | answers)


def recipe(design: Design) -> dict[str, Any]:
    keys: dict[str, Any] = {"id": "id", "wave": "wave", "status": STATUS}
    keys |= {"household": "home"} if design.households else {"future": "home"}
    return keys | ({"rotation": 6} if design.censoring else {})


def true_effect(panel: Simulated) -> float:
    """The treatment's coefficient in a logit on the confounders, with a level for each wave and time in the panel."""
    at_risk, event = _rows_at_risk(panel)
    person, wave = np.nonzero(at_risk)
    levels = [wave, wave - panel.joined[person]]
    columns = [panel.treatment[person, wave], *panel.confounders[:, person, wave]]
    columns += [values == level for values in levels for level in np.unique(values)]
    regressors, outcome = np.column_stack(columns), event[person, wave]
    coefficients = np.zeros(len(columns))
    for _ in range(8):
        fitted = expit(regressors @ coefficients)
        hessian = regressors.T @ (regressors * (fitted * (1 - fitted))[:, None])
        coefficients += np.linalg.pinv(hessian, 1e-10) @ (regressors.T @ (outcome - fitted))
    return float(coefficients[0])


def _missed(status: Floats) -> Mask:
    return np.isin(status, (REFUSED, NOT_REACHED))


def _rows_at_risk(panel: Simulated) -> tuple[Mask, Mask]:
    """Person × wave, but for the last wave: who is at risk, and who has the event at the next wave."""
    answered, missed = panel.status == RESPONDED, _missed(panel.status)
    invited, outcome = answered | missed, panel.design.outcome
    if outcome == "return":
        return missed[:, :-1] & invited[:, 1:], answered[:, 1:]
    if outcome == "refusal":
        refused = panel.status[:, 1:] == REFUSED
        return answered[:, :-1] & (answered[:, 1:] | refused), refused
    at_risk = answered[:, :-1] & invited[:, 1:]
    if outcome == "dropout":
        return at_risk, missed[:, 1:]
    followed = np.column_stack([invited[:, wave:].sum(axis=1) >= 3 for wave in range(1, WAVES)])
    return at_risk & followed, np.column_stack([~answered[:, wave:].any(axis=1) for wave in range(1, WAVES)])
