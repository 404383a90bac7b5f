"""Why a person's risk is high, in plain sentences."""

from functools import cache

import numpy as np
import pandas as pd

from pybridge.arrays import Array, Ints, Mask
from pybridge.features.known import last_known
from pybridge.panels import Panel, Status
from pybridge.prediction.coming import ComingWave
from pybridge.prediction.contributions import ModelVariable
from pybridge.prediction.features import CHANGES, HISTORY, HOUSEHOLD, ITEMS
from pybridge.wording import amount

#: On the log-odds scale: a smaller contribution is not worth naming.
_NOTABLE = 0.1
_MOST_REASONS = 3
#: A member is new for this many invitations.
_NEW_FOR = 3


def own_misses(panel: Panel, passed_over: list[int]) -> Mask:
    """Person × wave: the misses that are held against people, which those at the waves `passed_over` are not."""
    missed = np.array(panel.missed)
    missed[:, passed_over] = False
    return missed


def misses_in_a_row(answered: Mask, missed: Mask) -> Ints:
    """Each person's misses since their last answer. Waves without an invitation do not count."""
    since_answer = ~np.logical_or.accumulate(answered[:, ::-1], axis=1)[:, ::-1]
    return np.asarray((missed & since_answer).sum(axis=1))


def reasons(panel: Panel, coming: ComingWave, missed: Mask) -> Array:
    """Up to three things that most raise each person's risk above that of others who did as they did last time."""
    people = coming.people
    run = misses_in_a_row(panel.answered[people], missed[people])
    raises = np.array(coming.contributions, dtype=np.float32)
    for alike in (coming.answered_last, ~coming.answered_last):
        if alike.any():
            raises[alike] -= raises[alike].mean(axis=0)
    for place, predictor in enumerate(coming.predictors):
        if predictor.block == HISTORY:
            raises[run > 0, place] = np.inf

    sentences = np.full((len(people), _MOST_REASONS), "", dtype=object)
    rows = np.arange(len(people))
    for order in range(min(_MOST_REASONS, len(coming.predictors))):
        strongest = raises.argmax(axis=1)
        notable = raises[rows, strongest] > _NOTABLE
        for place in np.unique(strongest[notable]):
            own = notable & (strongest == place)
            sentences[own, order] = _sentences(panel, missed, people[own], coming.predictors[place])
        raises[rows, strongest] = -np.inf
    return np.array([" ".join(filter(None, dict.fromkeys(row))) for row in sentences.tolist()], dtype=object)


def _sentences(panel: Panel, missed: Mask, people: Ints, predictor: ModelVariable) -> Array | list[str] | str:
    if predictor.block == HISTORY:
        answered = panel.answered[people]
        facts = [
            misses_in_a_row(answered, missed[people]),
            missed[people].sum(axis=1),
            answered.sum(axis=1),
            (panel.status[people] == Status.PARTIAL).any(axis=1),
        ]
        return list(map(_history_sentence, *(fact.tolist() for fact in facts)))
    if predictor.block == HOUSEHOLD:
        return "The response of others in the household raises the risk."
    if predictor.block == ITEMS:
        return "The share of questions left unanswered raises the risk."
    subject = f"“{predictor.label}”"
    if predictor.block == CHANGES:
        return f"The way that {subject} has changed raises the risk."
    if predictor.measure is None or predictor.measure.is_date:  # a count of days would tell a reader nothing
        return f"{subject} raises the risk."

    known = last_known(predictor.measure.grid, np.arange(len(panel.ids)), len(panel.waves) - 1)
    places, values = pd.factorize(known[people])
    if predictor.measure.categories:
        states = [f"“{predictor.measure.categories[int(value)]}”" for value in values]
    else:
        low, high = np.nanquantile(known, [0.25, 0.75]).tolist() if len(values) else (0, 0)
        states = [
            _number(value) + (", which is low" * (value < low) or ", which is high" * (value > high))
            for value in values.tolist()
        ]
    return np.array([f"{subject} is {state}." for state in (*states, "not known")], dtype=object)[places]


def _number(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 1000 else amount(value, 4)  # a year takes no comma


@cache
def _history_sentence(run: int, misses: int, answers: int, partial: bool) -> str:
    if run and not answers:
        return "Has never answered."
    if run:
        return "Missed the last wave." if run == 1 else f"Missed the last {run} waves."
    if misses:
        return f"Missed {misses} of {misses + answers} waves."
    if partial:
        return "Answered only in part before."
    return "Is new to the panel." if answers <= _NEW_FOR else ""
