"""The person-wave table's own columns: those that follow from who took part, and that no file holds."""

import numpy as np

from pybridge.arrays import Ints
from pybridge.columns import Variable, show
from pybridge.hazard.outcomes import waves_away
from pybridge.hazard.risk_set import RiskSet
from pybridge.hazard.table import OwnColumn
from pybridge.panels import Panel

ID = "id"
WAVE = "wave"
TENURE = "time_in_panel"
AWAY = "waves_away"


def key_columns(panel: Panel, people: Ints, waves: Ints) -> list[OwnColumn]:
    """Give each row's person and wave. Waves that are words are numbered in their order, with the words as labels."""
    ids = panel.ids[people]
    are_numbers = all(isinstance(wave, int) for wave in panel.waves)
    codes = np.array(panel.waves if are_numbers else range(1, len(panel.waves) + 1), dtype=float)
    labels = {} if are_numbers else dict(zip(codes.tolist(), map(show, panel.waves), strict=True))
    return [
        OwnColumn(Variable(ID, "Person id", kind="identifier"), ids if ids.dtype == object else ids.astype(float)),
        OwnColumn(Variable(WAVE, "Wave", labels, kind="categorical"), codes[waves]),
    ]


def outcome_column(rows: RiskSet) -> OwnColumn:
    """Give 1 for the rows whose event happens at the next wave. A model of one wave names that wave in the label."""
    label = rows.outcome.label
    if not rows.pooled:
        following = f"wave {show(rows.panel.waves[rows.waves[0] + 1])}"
        label = label.replace("the next wave", following) if "next" in label else f"{label}, from {following}"
    words = {0: "responded", 1: "missed"} if rows.outcome.name == "dropout" else {0: "no", 1: "yes"}
    happened = rows.outcome.happened[rows.people, rows.waves + 1]
    return OwnColumn(Variable(rows.outcome.name, label, words), happened.astype(float))


def duration_columns(rows: RiskSet) -> list[OwnColumn]:
    """Give the time in the panel and, for those who may return, the time since their last answer."""
    columns = [OwnColumn(Variable(TENURE, "Waves in the panel", kind="categorical"), rows.tenure.astype(float))]
    if rows.outcome.name == "return":
        variable = Variable(AWAY, "Waves missed since the last answer", kind="categorical")
        columns.append(OwnColumn(variable, waves_away(rows.panel)[rows.people, rows.waves].astype(float)))
    return columns
