"""The comparison of a randomised trial's arms: effects, balance, and how the arms were drawn.

A sample's strata enter as blocks and not through the variance. Centring the scores within strata would remove the very
variation that the random assignment causes, and all of it in matched pairs.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from pybridge.arrays import Floats, Ints, Mask
from pybridge.numerics.algebra import solve
from pybridge.numerics.distributions import chi2_p, critical_value, two_sided_p
from pybridge.numerics.groups import cross_table, crossed, group_totals, linked_groups
from pybridge.numerics.sampling import Sampling
from pybridge.numerics.wald import Wald
from pybridge.slips import TIMING_SLIPS, is_absent

#: With fewer units on either side for each covariate, the slopes add more noise than they remove.
_UNITS_PER_COVARIATE = 20
#: Strata with equal chances become blocks only if at most this share of the rows then lacks an arm to compare with.
_AFFORDABLE_LOSS = 0.01
#: Below this p-value, the arms' chances are taken to differ between groups.
UNEQUAL_CHANCES = 0.01
#: A column with more values is no assignment.
MOST_ARMS = 20


@dataclass(frozen=True, eq=False)
class ArmEffects:
    """Each treated arm's mean outcome less the control arm's. It is NaN for an arm that shares no block with that."""

    estimates: Floats
    std_errors: Floats
    degrees_of_freedom: Floats
    #: Row × treated arm. An estimate's error is its column's sum, which `Sampling.covariance` turns into a variance.
    influence: Floats
    #: The p-value of the hypothesis that no arm differs from the control arm.
    joint_p_value: float

    @property
    def p_values(self) -> Floats:
        with np.errstate(invalid="ignore", divide="ignore"):
            return two_sided_p(self.estimates / self.std_errors, self.degrees_of_freedom)

    def interval(self, level: float) -> tuple[Floats, Floats]:
        margin = critical_value(level, self.degrees_of_freedom) * self.std_errors
        return self.estimates - margin, self.estimates + margin


@dataclass(frozen=True, eq=False)
class ArmBalance:
    """How alike the arms are on what was known before they were drawn."""

    #: Arm × covariate, with the blocks mixed alike in every arm.
    means: Floats
    #: Treated arm × covariate: the difference from the control arm within blocks, in standard deviations.
    differences: Floats
    #: For each covariate, the p-value of the hypothesis that all arms are alike.
    p_values: Floats
    #: The same for all covariates at once.
    joint_p_value: float


@dataclass(frozen=True, eq=False)
class Trial:
    """A randomised trial, with a row for each person who was assigned to an arm."""

    #: Each row's arm: 0 for the control arm, and 1 up to `arms` − 1 for the treated ones.
    arm: Ints
    arms: int
    #: Each row's block, numbered from 0 without gaps. Within a block everybody had the same chances.
    block: Ints
    #: The weights and the clusters.
    sampling: Sampling

    @classmethod
    def of(
        cls, arm: Ints, block: Ints | None = None, cluster: Ints | None = None, weights: Floats | None = None
    ) -> Trial:
        """Describe a trial whose blocks and clusters have any numbering. Weights must be above 0."""
        arm = np.asarray(arm, dtype=int)
        block = np.zeros(len(arm), dtype=int) if block is None else crossed(block)
        return cls(arm, max(int(arm.max(initial=0)) + 1, 2), block, Sampling.of(len(arm), weights, cluster))

    def among(self, rows: Mask) -> Trial:
        """The trial of some rows, with the arms numbered as before. There must be at least one row."""
        sampling = Sampling.of(int(rows.sum()), self.sampling.weights[rows], self.cluster[rows])
        return Trial(self.arm[rows], self.arms, crossed(self.block[rows]), sampling)

    def blocked_by(self, group: Ints) -> Trial:
        """The trial with every block split by these groups."""
        return Trial(self.arm, self.arms, crossed(self.block, group), self.sampling)

    def clustered_by(self, group: Ints) -> Trial:
        """The trial with the clusters that share a group joined into one."""
        sampling = Sampling.of(len(self.arm), self.sampling.weights, linked_groups(self.cluster, crossed(group)))
        return Trial(self.arm, self.arms, self.block, sampling)

    def with_strata(self, strata: Ints) -> tuple[Trial, Literal["clusters", "blocks", "unused"]]:
        """The trial within a sample's strata, and what they became.

        They are clusters if whole strata were assigned. Otherwise they are blocks, unless the chances are the same in
        all and so many strata lack an arm that comparing within them would waste people.
        """
        if self.is_constant_within(strata):
            return self.clustered_by(strata), "clusters"
        blocked = self.blocked_by(strata)
        is_affordable = blocked.comparable.sum() >= (1 - _AFFORDABLE_LOSS) * self.comparable.sum()
        if is_affordable or self.equal_chances_p_value(strata) < UNEQUAL_CHANCES:
            return blocked, "blocks"
        return self, "unused"

    @property
    def cluster(self) -> Ints:
        """Each row's cluster, or its own number if there are no clusters."""
        return np.arange(len(self.arm)) if self.sampling.cluster is None else self.sampling.cluster

    @cached_property
    def chances(self) -> Floats:
        """Row × arm: each arm's weighted share of the row's block."""
        totals = cross_table(self.block, self.arm, self.arms, self.sampling.weights)
        return np.asarray((totals / totals.sum(axis=1, keepdims=True))[self.block])

    @cached_property
    def weights(self) -> Floats:
        """The sampling weights over the chance of one's own arm, so that each arm stands for the whole of a block."""
        return np.asarray(self.sampling.weights / self.chances[np.arange(len(self.arm)), self.arm])

    def pair(self, arm: int) -> Mask:
        """Mark the rows of this arm and of the control arm, in the blocks that hold both."""
        return np.asarray(np.isin(self.arm, (0, arm)) & (self.chances[:, 0] > 0) & (self.chances[:, arm] > 0))

    @property
    def comparable(self) -> Mask:
        """The rows that enter some comparison."""
        return np.asarray(np.any([self.pair(arm) for arm in range(1, self.arms)], axis=0))

    @property
    def smallest_arm(self) -> int:
        """The number of clusters in the arm that has fewest, among the arms that have any."""
        return min(len(np.unique(self.cluster[self.arm == arm])) for arm in np.unique(self.arm))

    def compare(self, outcome: Floats, covariates: Floats | None = None) -> ArmEffects:
        """Each arm's effect on the outcome, adjusted for the covariates (row × covariate) by Lin's (2013) regression.

        Rows whose outcome is NaN are left out. A covariate that is NaN counts as its block's mean.
        """
        outcome = np.asarray(outcome, dtype=float)
        covariates = np.empty((len(outcome), 0)) if covariates is None else covariates.reshape(len(outcome), -1)
        seen = ~np.isnan(outcome)
        estimates, variances, freedom = np.full((3, self.arms - 1), np.nan)
        influence = np.zeros((len(outcome), self.arms - 1))
        observed = self.among(seen) if seen.any() else self
        for place in range(self.arms - 1):
            pair = observed.pair(place + 1)
            if not (seen.any() and pair.any()):
                continue
            rows = np.flatnonzero(seen)[pair]
            fit = _lin_regression(observed.among(pair), observed.weights[pair], outcome[rows], covariates[rows])
            estimates[place], variances[place], freedom[place], influence[rows, place] = fit
        totals = self.sampling.totals(influence)
        covariance = totals.T @ totals
        np.fill_diagonal(covariance, variances)
        joint = _joint_p_value(estimates, covariance, freedom)
        return ArmEffects(estimates, np.sqrt(variances), freedom, influence, joint)

    def balance(self, covariates: Floats) -> ArmBalance:
        """The arms' balance on the covariates (row × covariate). A value that is NaN tells nothing either way."""
        known = ~np.isnan(covariates)
        deviations = _within_blocks(covariates, self.block, self.sampling.weights)
        in_arm = (self.arm == np.arange(self.arms)[:, None]) * self.weights
        with np.errstate(invalid="ignore", divide="ignore"):
            means = in_arm @ np.nan_to_num(covariates) / (in_arm @ known)
            spread = np.sqrt(self.sampling.weights @ deviations**2 / (self.sampling.weights @ known))
            differences = np.array([self.compare(column).estimates for column in covariates.T]).T / spread
        sums, covariance = self._totals_and_covariance(deviations)
        count = covariates.shape[1]
        own = [np.arange(column, len(sums), count) for column in range(count)]
        p_values = np.array([Wald.of(sums[places], covariance[np.ix_(places, places)]).p_value() for places in own])
        return ArmBalance(means, differences, p_values, Wald.of(sums, covariance).p_value())

    def balance_p_value(self, covariates: Floats) -> float:
        """The p-value of the joint test in `balance`, without the work for the single covariates."""
        deviations = _within_blocks(covariates, self.block, self.sampling.weights)
        return Wald.of(*self._totals_and_covariance(deviations)).p_value()

    def equal_chances_p_value(self, group: Ints) -> float:
        """The p-value of the hypothesis that, within blocks, the arms' chances are the same in all groups.

        It is Pearson's test over the units that were assigned, with each group's expected counts from its blocks.
        """
        first = np.unique(crossed(self._assigned_unit, group), return_index=True)[1]
        arm, block, cell = self.arm[first], self.block[first], crossed(self.block[first], group[first])
        by_block = cross_table(block, arm, self.arms)
        observed = cross_table(cell, arm, self.arms)
        block_of_cell = block[np.unique(cell, return_index=True)[1]]
        shares = by_block / by_block.sum(axis=1, keepdims=True)
        expected = observed.sum(axis=1, keepdims=True) * shares[block_of_cell]
        pearson = np.bincount(block_of_cell, ((observed - expected) ** 2 / np.maximum(expected, 1e-12)).sum(axis=1))
        # The factor (n − 1)/n gives each block's statistic the mean of its χ² exactly, however sparse its table.
        statistic = pearson @ (1 - 1 / by_block.sum(axis=1))
        freedom = int((np.bincount(block_of_cell) - 1) @ (np.count_nonzero(by_block, axis=1) - 1))
        return chi2_p(float(statistic), freedom) if freedom else 1.0

    def is_constant_within(self, group: Ints) -> bool:
        """Whether, slips aside, the members of a group share their arm, and chance does not explain that."""
        cell = crossed(self.block, group)
        has_company = np.bincount(cell)[cell] > 1
        mixed = self._others_in_another_arm(cell)[has_company].sum()
        by_chance = self._others_in_another_arm(self.block)[has_company].sum()
        return bool(is_absent(mixed, by_chance, TIMING_SLIPS))

    def _others_in_another_arm(self, group: Ints) -> Floats:
        """For each row, the share of the others in its group whose arm differs."""
        counts = cross_table(group, self.arm, self.arms)
        size = counts.sum(axis=1)[group]
        return np.asarray((size - counts[group, self.arm]) / np.maximum(size - 1, 1))

    @cached_property
    def _assigned_unit(self) -> Ints:
        """Each row's unit of assignment: its cluster if whole clusters were assigned, and otherwise the row itself."""
        if self.is_constant_within(self.cluster):
            return crossed(self.block, self.cluster, self.arm)
        return np.arange(len(self.arm))

    def _totals_and_covariance(self, deviations: Floats) -> tuple[Floats, Floats]:
        """The treated arms' totals of each column, and their covariance if units were shuffled within blocks.

        These are the moments of Hansen and Bowers's (2008) test of balance. The totals run through the columns for the
        first treated arm, then for the second, and so on.
        """
        unit = self._assigned_unit
        first = np.unique(unit, return_index=True)[1]
        arm, block = self.arm[first], self.block[first]
        totals = group_totals(unit, deviations * self.sampling.weights[:, None])
        counts = cross_table(block, arm, self.arms)[block]
        size = counts.sum(axis=1)
        share = counts / size[:, None]
        correction = size / np.maximum(size - 1, 1)
        treated = range(1, self.arms)
        sums = np.concatenate([totals[arm == each].sum(axis=0) for each in treated])
        parts = [
            [totals.T * (correction * share[:, a] * ((a == b) - share[:, b])) @ totals for b in treated]
            for a in treated
        ]
        return sums, np.block(parts)


def _lin_regression(
    pair: Trial, weights: Floats, outcome: Floats, covariates: Floats
) -> tuple[float, float, float, Floats]:
    """The estimate τ of y = α(block) + τ t + β x + γ t x, its variance, its degrees of freedom and its influence.

    Here t is ±½ for the arm and the control arm, and x is centred within blocks. The variance is the cluster sandwich,
    with each cluster's score divided by √(1 − its leverage). Without clusters that is HC2.
    """
    treated = pair.arm > 0
    side = treated[:, None] - 0.5
    centred = _within_blocks(covariates, pair.block, pair.sampling.weights)
    centred = centred[:, centred.any(axis=0)]
    if pair.smallest_arm < _UNITS_PER_COVARIATE * centred.shape[1]:
        centred = centred[:, :0]
    design = _within_blocks(np.hstack([side, centred, side * centred]), pair.block, weights)
    response = _within_blocks(outcome[:, None], pair.block, weights)[:, 0]
    gram = design.T * weights @ design
    inverse = solve(gram, np.eye(len(gram)))
    coefficients = inverse @ (design.T @ (weights * response))
    loadings = weights * (design @ inverse[:, 0])  # the estimate is the sum of loadings × outcome
    leverage = _cluster_leverage(pair, weights, loadings, design, inverse)
    influence = loadings * (response - design @ coefficients) / np.sqrt(np.maximum(1 - leverage, 0.01))[pair.cluster]
    variance = float(np.sum(np.bincount(pair.cluster, influence) ** 2))
    is_share = np.isin(outcome, (0, 1)).all()
    if is_share and (variance < 1e-12 or not np.ptp(outcome[treated]) or not np.ptp(outcome[~treated])):
        variance = max(variance, _agresti_caffo_variance(outcome[treated]) + _agresti_caffo_variance(outcome[~treated]))
    units = pair.sampling.effective_units(loadings[:, None] ** 2 * np.column_stack([treated, ~treated]))
    return float(coefficients[0]), variance, max(float(units.min()) - 1, 1), influence


def _cluster_leverage(pair: Trial, weights: Floats, loadings: Floats, design: Floats, inverse: Floats) -> Floats:
    """For each cluster, the share of its score's variance that fitting the blocks and the slopes takes away."""
    cell = crossed(pair.cluster, pair.block)
    first = np.unique(cell, return_index=True)[1]
    by_cell = np.bincount(cell, loadings) ** 2 / np.bincount(pair.block, weights)[pair.block[first]]
    of_blocks = np.bincount(pair.cluster[first], by_cell)
    totals = group_totals(pair.cluster, design * loadings[:, None])
    of_slopes = (totals @ inverse * totals).sum(axis=1)
    return np.asarray((of_blocks + of_slopes) / np.maximum(np.bincount(pair.cluster, loadings**2 / weights), 1e-300))


def _agresti_caffo_variance(outcome: Floats) -> float:
    """An arm in which all did alike has no residuals, but its share is still uncertain."""
    share = (outcome.sum() + 1) / (len(outcome) + 2)
    return float(share * (1 - share) / (len(outcome) + 2))


def _joint_p_value(estimates: Floats, covariance: Floats, freedom: Floats) -> float:
    """Test that no arm has an effect. F's denominator gets the degrees of freedom of the arm that has fewest."""
    wald = Wald.of(estimates, covariance)
    return wald.p_value(np.nanmin(freedom) + wald.count - 1) if wald.count else np.nan


def _within_blocks(columns: Floats, block: Ints, weights: Floats) -> Floats:
    """Each column less its weighted mean in the row's block; 0 where it is NaN or differs only by rounding."""
    known = ~np.isnan(columns)
    filled = np.nan_to_num(columns)
    means = group_totals(block, filled * weights[:, None]) / np.maximum(
        group_totals(block, known * weights[:, None]), 1e-300
    )
    return np.where(known & ~np.isclose(filled, means[block], rtol=1e-12, atol=0), filled - means[block], 0)
