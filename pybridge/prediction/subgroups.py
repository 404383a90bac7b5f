"""How good a wave's risks were within groups of people."""

from collections.abc import Iterator, Sequence
from typing import Any

from pybridge.arrays import Floats, Ints
from pybridge.errors import InputError
from pybridge.features.groups import FEWEST_TO_ESTIMATE, groups_of_measure
from pybridge.features.known import last_known
from pybridge.panels import Panel
from pybridge.panels.grids import Measure
from pybridge.prediction.metrics import WaveOutcome

_MOST_SUBGROUPS = 12
_USUAL = ("age", "sex", "education")


def groupings(panel: Panel, names: Sequence[str]) -> list[Measure]:
    measures = {name: panel.measure(name) for name in names or [name for name in _USUAL if name in panel.demographics]}
    for name, measure in measures.items():
        if measure.categories and len(measure.categories) > _MOST_SUBGROUPS:
            raise InputError(
                f"{name} has {len(measure.categories)} categories, and subgroups take up to {_MOST_SUBGROUPS}. "
                "Choose another column."
            )
    return list(measures.values())


def subgroup_rows(
    measure: Measure, people: Ints, wave: int, risk: Floats, outcome: WaveOutcome
) -> Iterator[dict[str, Any]]:
    """People are grouped by what was known before the wave."""
    groups = groups_of_measure(measure, last_known(measure.grid, people, wave - 1))
    for place, label in enumerate(groups.labels):
        rows = groups.positions == place
        part = WaveOutcome(outcome.missed[rows], outcome.answered_last[rows], outcome.top)
        if rows.sum() >= FEWEST_TO_ESTIMATE and part.has_both:
            group = {"variable": measure.label, "subgroup": label, "n": int(rows.sum())}
            yield {**group, "miss_rate": part.missed.mean(), **part.metrics(risk[rows])}
