"""The columns of the person-wave table that follow from who took part, and from the recipe's design."""

import numpy as np

from pybridge.arrays import Floats, Ints
from pybridge.columns import Variable, show
from pybridge.features.known import last_known
from pybridge.features.usable import strata_of
from pybridge.hazard.outcomes import waves_away
from pybridge.hazard.sample import RiskSet
from pybridge.hazard.table import Made
from pybridge.panels import Panel

ID = "id"
WAVE = "wave"
TENURE = "time_in_panel"
AWAY = "waves_away"


def keys(panel: Panel, people: Ints, waves: Ints) -> list[Made]:
    """The person and the wave. Waves that are words are numbered in their order, with the words as labels."""
    ids = panel.ids[people]
    are_numbers = all(isinstance(wave, int) for wave in panel.waves)
    codes = np.array(panel.waves if are_numbers else range(1, len(panel.waves) + 1), dtype=float)
    labels = {} if are_numbers else dict(zip(codes.tolist(), map(show, panel.waves), strict=True))
    return [
        (Variable(ID, "Person id", kind="identifier"), ids if ids.dtype == object else ids.astype(float)),
        (Variable(WAVE, "Wave", labels, kind="categorical"), codes[waves]),
    ]


def outcome(rows: RiskSet) -> Made:
    label = rows.outcome.label
    if not rows.pooled:
        following = f"wave {show(rows.panel.waves[rows.waves[0] + 1])}"
        label = label.replace("the next wave", following) if "next" in label else f"{label}, from {following}"
    words = {0: "responded", 1: "missed"} if rows.outcome.name == "dropout" else {0: "no", 1: "yes"}
    happened = rows.outcome.happened[rows.people, rows.waves + 1]
    return Variable(rows.outcome.name, label, words), happened.astype(float)


def durations(rows: RiskSet) -> list[Made]:
    """Time in the panel and, for those who may return, the time since their last answer."""
    columns = [(Variable(TENURE, "Waves in the panel", kind="categorical"), rows.tenure.astype(float))]
    if rows.outcome.name == "return":
        away = waves_away(rows.panel)[rows.people, rows.waves]
        columns.append((Variable(AWAY, "Waves missed since the last answer", kind="categorical"), away.astype(float)))
    return columns


def sample_design(panel: Panel, people: Ints, waves: Ints) -> dict[str, Made]:
    """The recipe's weights, clusters and strata, each under the name of its column.

    People keep the cluster and stratum of their first row, so that all their rows lie in one cluster.
    """
    recipe = panel.recipe
    _, first_row, person = np.unique(people, return_index=True, return_inverse=True)

    def at_first_row(grid: Floats) -> Floats:
        return last_known(grid, people[first_row], waves[first_row])

    design = {}
    if panel.weight is not None:
        weights = last_known(panel.weight, people, waves)
        design["weights"] = (Variable(_name(recipe.weight), kind="numeric"), weights)
    grid, reference = (panel.household, recipe.household) if panel.cluster is None else (panel.cluster, recipe.cluster)
    if grid is not None:
        clusters = at_first_row(grid)
        alone = -1.0 - np.arange(len(clusters))  # for those whose household is not known
        clusters = np.where(np.isnan(clusters), alone, clusters)
        design["cluster"] = (Variable(_name(reference), kind="identifier"), clusters[person])
    if panel.strata is not None:
        measure = strata_of(panel)
        strata = at_first_row(measure.grid)
        if panel.cluster is None and grid is not None:  # someone who moves in joins the household's stratum
            _, first_member, household = np.unique(clusters, return_index=True, return_inverse=True)
            strata = strata[first_member][household]
        labels = dict(enumerate(measure.categories or ()))
        design["strata"] = (Variable(_name(recipe.strata), measure.label, labels, kind="identifier"), strata[person])
    return design


def _name(reference: list[str]) -> str:
    return reference[0].removeprefix("label:")
