"""What each predictor adds to each person's risk, and which predictors carry the model."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pybridge.arrays import Floats
from pybridge.panels import Panel
from pybridge.panels.grids import Measure
from pybridge.prediction.columns import PredictorColumns
from pybridge.prediction.features import Feature
from pybridge.prediction.recommended import LEVEL, log_odds
from pybridge.prediction.updating import WavePrediction

#: A predictor is named in the summary if it has this spread, in log-odds, and is among this many with the largest.
_NOTABLE_SPREAD, _MOST_NAMED = 0.03, 6


@dataclass(frozen=True, eq=False)
class ModelVariable:
    """A variable in one of its roles: its value, or how it has changed."""

    label: str
    block: str
    #: None for the response history, the household's response and the unanswered questions.
    measure: Measure | None
    #: The name of its column; empty for those and for the common demographics.
    column: str = ""


def contributions(
    prediction: WavePrediction, panel: Panel, columns: PredictorColumns
) -> tuple[tuple[ModelVariable, ...], Floats]:
    """List the predictors, and give each one's part of each member's log-odds as member × predictor."""
    places: dict[tuple[str, str, str], list[int]] = {}
    features = prediction.known.features
    for place, feature in enumerate(features):
        places.setdefault((feature.variable, feature.block, feature.column), []).append(place)
    coefficients = {**prediction.coefficients, LEVEL: 0.0}
    parts = np.zeros((len(prediction.known.people), len(places)), order="F")
    for part, own in zip(parts.T, places.values(), strict=True):
        for known, chance in prediction.scenarios:
            part += chance * log_odds(coefficients, [features[at] for at in own], known.x[:, own], known.answered_last)
    return tuple(_predictor(features[own[0]], panel, columns) for own in places.values()), parts


def spreads(prediction: WavePrediction, predictors: tuple[ModelVariable, ...], parts: Floats) -> pd.DataFrame:
    """For each variable, the standard deviation of its part among the last wave's respondents; the largest first."""
    respondents = prediction.known.answered_last
    totals: dict[tuple[str, str], Floats] = {}
    for predictor, part in zip(predictors, parts[respondents].T, strict=True):
        key = (predictor.label, predictor.column)
        totals[key] = totals.get(key, 0) + part
    rows = [(*key, float(total.std())) for key, total in totals.items() if len(total) and np.ptp(total) > 0]
    return pd.DataFrame(sorted(rows, key=lambda row: -row[2]), columns=["predictor", "column", "spread"])


def what_carries_the_model(table: pd.DataFrame) -> list[str]:
    """Name the variables with the largest `spreads` in a sentence, if any is worth naming."""
    leading = table[table["spread"] >= _NOTABLE_SPREAD].head(_MOST_NAMED)
    names = [
        label if column.casefold() in ("", label.casefold()) else f"{label} ({column})"
        for label, column in zip(leading["predictor"], leading["column"], strict=True)
    ]
    opening = "Among the last wave's respondents, the recommended model rests mostly on"
    return [f"{opening}: {'; '.join(names)}."] if names else []


def _predictor(feature: Feature, panel: Panel, columns: PredictorColumns) -> ModelVariable:
    if feature.column:
        return ModelVariable(feature.variable, feature.block, columns.measures[feature.column], feature.column)
    demographic = next((each for each in panel.demographics.values() if each.label == feature.variable), None)
    return ModelVariable(feature.variable, feature.block, demographic)
