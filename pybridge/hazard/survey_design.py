"""The weights, clusters and strata of the person-wave table."""

import numpy as np

from pybridge.arrays import Floats, Ints
from pybridge.columns import Variable
from pybridge.declarations.effects import EffectsOptions
from pybridge.features.known import last_known
from pybridge.features.usable import strata_of
from pybridge.hazard.own_columns import ID
from pybridge.hazard.risk_set import RiskSet
from pybridge.hazard.table import OwnColumn
from pybridge.panels import Panel

#: What the user gives as weights, clusters or strata to do without the recipe's.
NONE = "none"


def with_design(rows: RiskSet, options: EffectsOptions) -> tuple[dict[str, OwnColumn], EffectsOptions]:
    """Use the recipe's weights, clusters and strata where the user names none. Without any, people are the clusters.

    This gives the recipe's columns that are used, and the options with the names of all three filled in.
    """
    if options.method == "hdm":
        return {}, options
    panel = rows.panel
    in_recipe = design_columns(panel, rows.people, rows.waves)
    from_recipe = {role: column for role, column in in_recipe.items() if not getattr(options, role)}
    given = {"weights": options.weights, "cluster": options.cluster, "strata": options.strata}
    names = {role: None if name == NONE else name for role, name in given.items()}
    if names["cluster"] and names["cluster"].casefold() in map(str.casefold, panel.recipe.id):
        names["cluster"] = ID
    if options.independent_rows:
        from_recipe.pop("cluster", None)
    elif rows.pooled and not names["cluster"]:
        names["cluster"] = ID
    names |= {role: column.variable.name for role, column in from_recipe.items()}
    return from_recipe, options.but(**names, independent_rows=not names["cluster"])


def design_columns(panel: Panel, people: Ints, waves: Ints) -> dict[str, OwnColumn]:
    """Give the recipe's columns for "weights", "cluster" and "strata", under their names in the file.

    People keep the cluster and stratum of their first row, so that all their rows lie in one cluster.
    """
    recipe = panel.recipe
    _, first_row, person = np.unique(people, return_index=True, return_inverse=True)

    def at_first_row(grid: Floats) -> Floats:
        return last_known(grid, people[first_row], waves[first_row])

    design = {}
    if panel.weight is not None:
        weights = last_known(panel.weight, people, waves)
        design["weights"] = OwnColumn(Variable(_name(recipe.weight), kind="numeric"), weights)
    grid, reference = (panel.household, recipe.household) if panel.cluster is None else (panel.cluster, recipe.cluster)
    if grid is not None:
        clusters = at_first_row(grid)
        alone = -1.0 - np.arange(len(clusters))  # for those whose household is not known
        clusters = np.where(np.isnan(clusters), alone, clusters)
        design["cluster"] = OwnColumn(Variable(_name(reference), kind="identifier"), clusters[person])
    if panel.strata is not None:
        measure = strata_of(panel)
        strata = at_first_row(measure.grid)
        if panel.cluster is None and grid is not None:  # someone who moves in joins the household's stratum
            _, first_member, household = np.unique(clusters, return_index=True, return_inverse=True)
            strata = strata[first_member][household]
        labels = dict(enumerate(measure.categories or ()))
        variable = Variable(_name(recipe.strata), measure.label, labels, kind="identifier")
        design["strata"] = OwnColumn(variable, strata[person])
    return design


def _name(reference: list[str]) -> str:
    return reference[0].removeprefix("label:")
