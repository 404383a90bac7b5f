"""How an experiment's arms were assigned: within which blocks, and for which clusters.

The user and the panel's recipe may say so. Beyond that, every column that goes with the arm is examined, since a block
that is overlooked biases the effect, and a cluster that is overlooked understates its error.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from pybridge.arrays import Array, Floats, Ints
from pybridge.errors import InputError, spell
from pybridge.features.decisions import Decision
from pybridge.features.groups import bands_of
from pybridge.numerics.arms import UNEQUAL_CHANCES, Trial
from pybridge.numerics.groups import cross_table
from pybridge.wording import counted, quoted, signed

#: An adjustment matters if it moves an effect by this many standard errors.
_SHIFT_THAT_MATTERS = 0.5
#: A number whose values are shared by fewer people than this on average is compared in bands.
_FEWEST_FOR_A_VALUE = 10
#: A column is tested in full if the z score of its plain association with the arm is above this.
_WORTH_TESTING = 2.5


@dataclass(frozen=True, eq=False)
class DesignColumn:
    """A column that may have had a part in the random assignment, with a value for each row of the experiment."""

    name: str
    values: Array
    #: Whether it was certainly known before the arms were drawn, so that adjusting for it cannot hide an effect.
    precedes_assignment: bool = False

    @cached_property
    def groups(self) -> Ints:
        """A group for each value, and −1 where there is none."""
        return np.asarray(pd.factorize(self.values)[0])

    @property
    def clusters(self) -> Ints:
        """Each row's cluster: its value's group, or a group of its own if it has no value."""
        groups = self.groups
        return np.where(groups < 0, -1 - np.arange(len(groups)), groups)

    def blocks(self, fewest: int = _FEWEST_FOR_A_VALUE) -> Ints:
        """Give each row's block: its value's group, or its band if a number's values have under `fewest` rows on
        average.
        """
        groups = self.groups
        if self.values.dtype.kind != "f" or fewest * (groups.max() + 1) <= np.count_nonzero(groups >= 0):
            return groups
        return bands_of(self.values[groups >= 0], {}, halved=True).groups(self.values).positions


@dataclass(eq=False)
class AssignmentDesign:
    """The trial of all who were assigned, which gains blocks and clusters as they are named or found."""

    trial: Trial
    #: What to call each treated arm.
    titles: Sequence[str]
    #: For each row: 1 or 0, or NaN for those who could not answer.
    answered: Floats
    risk: Floats
    decisions: list[Decision] = field(default_factory=list)
    #: The columns that the comparison uses.
    blocks: list[str] = field(default_factory=list)
    clusters: list[str] = field(default_factory=list)

    def use_blocks(self, column: DesignColumn) -> None:
        self.trial = self.trial.blocked_by(column.blocks(fewest=2))
        self.blocks.append(column.name)

    def use_clusters(self, column: DesignColumn) -> None:
        self.trial = self.trial.clustered_by(column.clusters)
        self.clusters.append(column.name)

    def use_strata(self, column: DesignColumn) -> None:
        self.trial, role = self.trial.with_strata(column.groups)
        if role == "blocks":
            self.blocks.append(column.name)
        elif role == "clusters":
            self.clusters.append(column.name)
            self._record(column, "taken for the unit of assignment", "each of its groups has one arm")
        else:
            self._record(column, "not used as blocks", "many of its groups lack an arm, and their chances are alike")

    def examine(self, columns: Iterable[DesignColumn]) -> None:
        """Allow for those of the columns that go with the arm, the most clearly related first."""
        suspects, tested = self._suspects(columns)
        threshold = UNEQUAL_CHANCES / max(tested, 1)
        # Clusters come first, since whatever differs between clusters seems to go with the arm until they are known.
        for column in sorted(suspects, key=lambda column: column.groups.max()):
            if self._is_unit_of_assignment(column) and self._p_value(column.clusters) < threshold:
                self.use_clusters(column)
                self._record(column, "taken for the unit of assignment", "each of its groups has one arm")
        for column in sorted(suspects, key=lambda column: not column.precedes_assignment):
            if column.name not in self.clusters and self._p_value(column.blocks()) < threshold:
                self._allow_for_unequal_chances(column)

    def _suspects(self, columns: Iterable[DesignColumn]) -> tuple[list[DesignColumn], int]:
        """The columns that pass a quick and lenient screen, the strongest first, and how many were screened."""
        suspects = []
        screened = 0
        for column in columns:
            screened += 1
            strength = _association(self.trial, column.groups)
            if (bands := column.blocks()) is not column.groups:
                strength = max(strength, _association(self.trial, bands))
            if strength > _WORTH_TESTING:
                suspects.append((strength, column))
        return [column for _, column in sorted(suspects, key=lambda pair: -pair[0])], screened

    def _p_value(self, groups: Ints) -> float:
        """Test whether the arms' chances differ between the groups, among all and among those who responded alike.

        The larger p-value counts. The second test clears a column that only records the response, and so goes with any
        arm that has an effect.
        """
        by_response = self.trial.blocked_by(np.nan_to_num(self.answered, nan=-1))
        return max(trial.equal_chances_p_value(groups) for trial in (self.trial, by_response))

    def _is_unit_of_assignment(self, column: DesignColumn) -> bool:
        """Whether each arm holds several whole groups. With one group in an arm, a column only describes the arms."""
        groups, arm = column.groups, self.trial.arm
        has_several = all(len(np.unique(groups[(arm == each) & (groups >= 0)])) > 1 for each in np.unique(arm))
        return has_several and self.trial.is_constant_within(column.clusters)

    def _allow_for_unequal_chances(self, column: DesignColumn) -> None:
        """Use a column as blocks if it preceded the assignment. Otherwise ask, if the choice would move an effect."""
        blocked = self.trial.blocked_by(column.blocks())
        if not blocked.comparable.any() or self.trial.is_constant_within(column.groups):
            self._record(column, "not used as blocks", "it only restates the arm", "evaluate.blocks")
            return
        if column.precedes_assignment:
            self.trial = blocked
            self.blocks.append(column.name)
            self._record(column, "used as blocks", "the arms' shares differ between its groups", None)
            return
        without, within = (trial.compare(self.answered, self.risk) for trial in (self.trial, blocked))
        shifts = np.nan_to_num(np.abs(within.estimates - without.estimates) / without.std_errors)
        if shifts.max() < _SHIFT_THAT_MATTERS:
            reason = "it goes with the arm, but comparing within its groups hardly changes an effect"
            self._record(column, "not used as blocks", reason, "evaluate.blocks")
            return
        arm = int(shifts.argmax())
        raise InputError(
            f"The arms' shares differ between the {counted(column.blocks().max() + 1, 'group')} of "
            f"{quoted(column.name)}, and the answer depends on why. If the lots were drawn within those groups, give "
            f"{spell('evaluate.blocks', column.name)}: the effect of {self.titles[arm]} is then "
            f"{signed(100 * within.estimates[arm])} points. If the column was recorded after the lots were drawn, give "
            f"{spell('evaluate.exclude', column.name)}: the effect is {signed(100 * without.estimates[arm])} points.",
            option="evaluate.blocks",
        )

    def _record(
        self, column: DesignColumn, decision: str, reason: str, option: str | None = "evaluate.exclude"
    ) -> None:
        self.decisions.append(Decision(column.name, decision, reason, option))


def _association(trial: Trial, groups: Ints) -> float:
    """Pearson's χ² of arm and group as a z score. It ignores blocks and clusters, which makes it quick."""
    table = cross_table(groups + 1, trial.arm, trial.arms)
    table = table[table.any(axis=1)]
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / len(groups)
    freedom = (table.shape[0] - 1) * (table.shape[1] - 1)
    return float((np.sum((table - expected) ** 2 / expected) - freedom) / np.sqrt(2 * freedom)) if freedom else 0.0
