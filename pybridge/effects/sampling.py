"""The sample design from the file's columns, and the clusters that nobody named."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pybridge.archive import Dataset
from pybridge.arrays import Ints
from pybridge.columns import Column, Variable
from pybridge.errors import InputError, spell
from pybridge.features.decisions import Decision
from pybridge.features.variables import Variables
from pybridge.guessing.guess import Guess
from pybridge.guessing.repeated import RepeatedUnit, may_identify, repeated_unit
from pybridge.guessing.roles import named_like_wave
from pybridge.numerics.sampling import Sampling

FEWEST_CLUSTERS = 10


@dataclass(frozen=True, eq=False)
class RepeatedPersons:
    """An id that several rows share, and by which the errors are therefore clustered."""

    #: The id, in all rows.
    column: Column
    #: None if the id may be a household's.
    people: int | None
    note: str
    decision: Decision


def make_sampling(
    rows: int, weights: Column | None = None, cluster: Column | None = None, strata: Column | None = None
) -> Sampling:
    sampling = Sampling.of(
        rows,
        None if weights is None else weights.values,
        None if cluster is None else cluster_numbers(cluster),
        None if strata is None else strata.positions(),
    )
    if cluster is not None and sampling.strata is not None:
        _require_nesting(cluster, sampling)
    if (cluster or strata) and sampling.degrees_of_freedom + 1 < FEWEST_CLUSTERS:
        raise InputError(
            f"Too few clusters: {sampling.units:,} leave {sampling.degrees_of_freedom} degrees of freedom, and "
            f"standard errors need at least {FEWEST_CLUSTERS - 1}. Name smaller clusters (with their strata, if they "
            "are numbered within strata), or keep the column as a control instead.",
            option="effects.cluster",
        )
    return sampling


def columns_named_like(data: Dataset, fits: Callable[[Variable], object]) -> list[str]:
    """Find the columns whose name or label fits. A file has thousands, so the answer is kept for the next model."""
    if fits not in data.cache:
        data.cache[fits] = [name for name in data.names if fits(data.variable(name))]
    return list(data.cache[fits])


def repeated_units(
    variables: Variables, rows: Ints, controls: list[str], in_use: set[str]
) -> Guess[RepeatedUnit] | None:
    """The id of people or households that have several of the rows. `in_use` are columns with another role."""
    data = variables.data
    times = data.load(columns_named_like(data, named_like_wave))
    # Beside a wave, the values alone can show an id, whatever it is called.
    unnamed = {name for name in controls if times and name in data}
    names = set(columns_named_like(data, may_identify))
    return repeated_unit(variables.scan(sorted((names | unnamed) - in_use)), times, rows)


def repeated_persons(variables: Variables, rows: Ints, controls: list[str], in_use: set[str]) -> RepeatedPersons | None:
    found = repeated_units(variables, rows, controls, in_use)
    if found is None:
        return None
    column = variables.data.column(found.value.name)
    note = found.note(
        f"Standard errors are clustered by {column.name} ({len(column.take(rows).levels):,} clusters)",
        f"Name other clusters with {spell('effects.cluster')}, or none with {spell('effects.independent_rows', True)}.",
    )
    decision = Decision(column.name, "taken as the clusters", found.reason, "effects.cluster")
    return RepeatedPersons(column, found.value.people, note, decision)


def cluster_numbers(cluster: Column) -> Ints:
    """Number each row's cluster. A row without an id is a cluster of its own."""
    positions = cluster.positions()
    return np.where(positions < 0, len(positions) + np.arange(len(positions)), positions)


def _require_nesting(cluster: Column, sampling: Sampling) -> None:
    """Refuse clusters that span strata, as interviewers may.

    Units that are numbered afresh in each stratum are fine.
    """
    assert sampling.strata is not None
    numbers = len(np.unique(cluster_numbers(cluster)))
    if sampling.units > numbers > 2 * np.bincount(sampling.strata).max():
        raise InputError(
            f"Some clusters of {cluster.name} span several strata, so the two cannot be combined. "
            "Drop the strata, which errs on the safe side.",
            option="effects.strata",
        )
