"""Why a person's risk is high, in plain words."""

import numpy as np
import pandas as pd

from pybridge.arrays import Array, Ints
from pybridge.panels import Panel, Status
from pybridge.panels.status import answered, invited
from pybridge.prediction.features import CHANGES, HISTORY, HOUSEHOLD, ITEMS, Feature, Snapshot
from pybridge.prediction.recommended import Coefficients, contributions
from pybridge.weighting import baseline

#: On the log-odds scale: a smaller push is not worth naming.
_NOTABLE = 0.1
_MOST_REASONS = 3
#: A member is new for this many invitations.
_NEW_FOR = 3


def reasons(panel: Panel, coming: Snapshot, coefficients: Coefficients) -> list[str]:
    """The variables that most raise each person's risk above that of others who did as they did last time."""
    parts = contributions(coefficients, coming.features, coming.x, coming.answered_last)
    topics = [_topic(feature) for feature in coming.features]
    pushes = pd.DataFrame(parts.T).groupby(topics, sort=False).sum().T
    pushes -= pushes.groupby(coming.answered_last).transform("mean")
    pushes.loc[~coming.answered_last, HISTORY] = np.inf
    words = np.column_stack([_words(panel, coming.people, str(topic)) for topic in pushes])
    words[pushes.to_numpy() <= _NOTABLE] = ""
    strongest = np.argsort(-pushes.to_numpy(), axis=1, kind="stable")[:, :_MOST_REASONS]
    return ["; ".join(filter(None, row)) for row in np.take_along_axis(words, strongest, axis=1)]


def misses_in_a_row(status: Ints) -> Ints:
    """Each person's misses since their last answer. Waves without an invitation do not count."""
    since_answer = ~np.logical_or.accumulate(answered(status)[:, ::-1], axis=1)[:, ::-1]
    return np.asarray(((status == Status.NOT_RESPONDED) & since_answer).sum(axis=1))


def _topic(feature: Feature) -> str:
    words = {
        HISTORY: HISTORY,
        HOUSEHOLD: "the household's response so far",
        ITEMS: "the questions left unanswered",
        CHANGES: f"how {feature.variable} has changed",
    }
    return words.get(feature.block, feature.variable)


def _words(panel: Panel, people: Ints, topic: str) -> Array:
    """For the response history and for a variable, each person's own facts."""
    if topic == HISTORY:
        status = panel.status[people]
        misses, partial = (status == Status.NOT_RESPONDED).sum(axis=1), (status == Status.PARTIAL).any(axis=1)
        texts = map(_history_words, misses_in_a_row(status), misses, invited(status).sum(axis=1), partial)
        return np.array(list(texts), dtype=object)
    measures = (*panel.demographics.values(), *panel.covariates.values(), *panel.paradata.values())
    found = next((each for each in measures if each.label == topic), None)
    if found is None:
        return np.full(len(people), topic, dtype=object)
    places, values = pd.factorize(baseline.latest(found.grid, len(panel.waves) - 1)[people])
    shown = [found.categories[int(value)] if found.categories else f"{value:.7g}" for value in values]
    return np.array([f"{topic}: {text}" for text in (*shown, baseline.UNKNOWN)], dtype=object)[places]


def _history_words(run: int, misses: int, invitations: int, partial: bool) -> str:
    if run and run == invitations:
        return "has never answered"
    if run:
        return "missed the last wave" if run == 1 else f"missed the last {run} waves"
    if misses:
        return f"missed {misses} of {invitations} waves"
    if partial:
        return "answered only in part before"
    return "is new to the panel" if invitations <= _NEW_FOR else ""
