"""Double selection's two lassos: which columns predict the outcome, and which predict each treatment."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from pybridge.arrays import Floats, Ints
from pybridge.numerics.algebra import side_by_side
from pybridge.numerics.lasso import LinearLassos, LogitLasso, columns_to_admit
from pybridge.numerics.matrix import Matrix
from pybridge.numerics.penalty import PlugInPenalty, outcome_threshold, treatment_threshold
from pybridge.numerics.regression import Regression, logit_loss, regress
from pybridge.numerics.regression import logit as log_odds
from pybridge.numerics.regressors import NO_FIXED_EFFECTS, FixedEffects
from pybridge.numerics.shapes import Shape

_MOST_ROUNDS = 25
#: How many robust deviations are worked out for a target in the first round. The number doubles with each round.
_FIRST_DEVIATIONS = 30
#: Multiples of the plug-in penalty that cross-validation tries.
_GRID = np.geomspace(2, 0.125, 13)
_CLEAR_RISE = 0.001
#: A held-out loss needs no exact coefficients.
_ROUGH = 1e-3

#: One fold's held-out losses, for a multiple of the penalty and some of the targets.
_HeldOutLoss = Callable[[float, Ints], Floats]


@dataclass(frozen=True, eq=False)
class Selector:
    """Chooses columns of a matrix. In its methods, rows of weight 0 take no part."""

    matrix: Matrix
    #: The columns that may be chosen, and those that are always in.
    optional: Ints
    kept: Ints = field(default_factory=lambda: np.empty(0, dtype=int))
    #: Each row's cluster, numbered from 0.
    cluster: Ints | None = None
    #: Each row's fold, to scale the plug-in penalties by cross-validation.
    folds: Ints | None = None
    #: Multiplies all penalties.
    scale: float = 1.0
    #: Dummies that every regression holds.
    levels: FixedEffects = NO_FIXED_EFFECTS

    def for_outcome(
        self, outcome: Floats, weights: Floats, base: Floats | None = None, logit: bool = True
    ) -> tuple[Ints, Regression]:
        """Step 1: the chosen columns, and the unpenalised refit on `base`, the kept columns and the chosen ones.

        `base` (row × column) is unpenalised and starts with the intercept. By default it is the intercept alone.
        """
        base = np.ones((len(outcome), 1)) if base is None else base
        free = side_by_side(base, self.matrix.take(self.kept))
        return self.for_outcome_given(
            fit_from_mean(free, outcome, weights, logit, self.levels), outcome, weights, logit
        )

    def for_outcome_given(
        self, null: Regression, outcome: Floats, weights: Floats, logit: bool
    ) -> tuple[Ints, Regression]:
        """Step 1 for a caller who has `null`, the regression on all that is unpenalised."""
        if not len(self.optional):
            return self.optional, null
        if logit:
            lasso = self._logit_lasso(null, outcome, weights)
            chosen = self._with_lines(lasso.support)
            start = lasso.coefficients(chosen)
            del lasso  # frees its columns
        else:
            # This lasso does not hold the treatments, so columns let in by chance would take up part of their effects.
            chosen = self.for_targets(outcome[:, None], weights)[0]
            start = None
        columns = side_by_side(null.columns, self.matrix.take(chosen))
        return chosen, regress(columns, outcome, weights, logit, start, levels=self.levels)

    def for_targets(self, targets: Floats, weights: Floats) -> list[Ints]:
        """Step 2: the columns that a weighted linear lasso chooses for each column of `targets` (row × target)."""
        if not len(self.optional) or not weights.any():
            return [np.empty(0, dtype=int)] * targets.shape[1]
        rows = int(np.count_nonzero(weights))
        thresholds = self._thresholds(lambda columns: treatment_threshold(max(rows, 2), columns))
        penalty = PlugInPenalty(self.matrix, thresholds, weights, self.cluster, targets.shape[1])
        lassos = LinearLassos(self.matrix, self.kept, _standardised(targets, weights), weights, self.levels)
        # An exact fit leaves no residual, and a penalty of zero would let everything in.
        least_norm = 1e-3 * np.sqrt(weights @ weights)
        _iterate_penalties(lassos, penalty, least_norm)
        everyone = np.arange(targets.shape[1])
        if self.folds is not None:
            penalty.set_scores(lassos.refit_scores(everyone), everyone, least_norm)
            penalty.update_all()
            lassos.fit(self._validated_for_targets(penalty.values, _standardised(targets, weights), weights), everyone)
        return [self._with_lines(lassos.support(target)) for target in everyone.tolist()]

    def _with_lines(self, chosen: Ints) -> Ints:
        """Add the main line of each chosen curve, unless that line is kept anyway.

        A curve is only what it adds to it.
        """
        is_in = np.zeros(len(self.matrix), dtype=bool)
        is_in[chosen] = True
        is_in[self.matrix.parent[chosen[self.matrix.shape[chosen] > Shape.GAP]]] = True
        is_in[self.kept] = False
        return np.flatnonzero(is_in)

    def _thresholds(self, rule: Callable[[int], float]) -> Floats:
        """Give each column's z threshold.

        Plain columns compete among themselves, so that offering curves does not make lines harder to choose.
        """
        plain = self.matrix.is_plain[self.optional]
        thresholds = np.full(len(self.matrix), np.inf)
        thresholds[self.optional] = np.where(plain, rule(int(plain.sum())), rule(4 * len(plain)))
        return np.asarray(self.scale * thresholds)

    def _logit_lasso(self, null: Regression, outcome: Floats, weights: Floats) -> LogitLasso:
        information = null.information + 1e-12 * weights
        penalty = PlugInPenalty(self.matrix, self._thresholds(outcome_threshold), information, self.cluster, 1)
        penalty.set_scores((weights * null.residuals)[None], np.zeros(1, dtype=int), least_norm=1e-6)
        lasso = LogitLasso(self.matrix, null.regressors, null.coefficients, outcome, weights)
        if self.folds is not None:
            penalty.update_all()
            lasso.fit(self._validated_for_outcome(penalty.values[:, 0], null, outcome, weights))
            return lasso

        def penalty_at(slopes: Floats) -> Floats:
            penalty.update(slopes[:, None], most=len(slopes))
            return np.array(penalty.values[:, 0])

        lasso.fit(penalty_at, tolerance=_ROUGH)
        return lasso

    def _validated_for_outcome(self, penalty: Floats, null: Regression, outcome: Floats, weights: Floats) -> Floats:
        """Scale the outcome's plug-in penalty by cross-validation."""

        def trial(training: Floats) -> _HeldOutLoss:
            lasso = LogitLasso(self.matrix, null.regressors, null.coefficients, outcome, training)

            def held_out_loss(multiple: float, _: Ints) -> Floats:
                lasso.fit(penalty * multiple * training.sum() / weights.sum(), _ROUGH)
                return np.asarray((weights - training) @ logit_loss(lasso.index, outcome))

            return held_out_loss

        return penalty * self._cross_validate(weights, trial, _GRID[_GRID >= 0.25], 1)  # its threshold is low already

    def _validated_for_targets(self, penalty: Floats, targets: Floats, weights: Floats) -> Floats:
        """Scale each target's plug-in penalty by cross-validation."""

        def trial(training: Floats) -> _HeldOutLoss:
            lassos = LinearLassos(self.matrix, self.kept, targets, training, self.levels)

            def held_out_loss(multiple: float, which: Ints) -> Floats:
                lassos.fit(penalty[:, which] * multiple * training.sum() / weights.sum(), which, _ROUGH)
                return np.asarray((weights - training) @ lassos.residuals(targets, which) ** 2)

            return held_out_loss

        return penalty * self._cross_validate(weights, trial, _GRID, targets.shape[1])

    def _cross_validate(
        self, weights: Floats, trial: Callable[[Floats], _HeldOutLoss], grid: Floats, targets: int
    ) -> Floats:
        """For each target, the largest multiple of the penalty whose loss is within a standard error of the least.

        A target's search ends once its loss rises, since the smallest penalties cost by far the most.
        """
        assert self.folds is not None
        trials = [trial(weights * (self.folds != fold)) for fold in np.unique(self.folds)]
        losses = np.zeros((len(grid), len(trials), targets))
        searching = np.arange(targets)
        for step, multiple in enumerate(grid):
            losses[step:, :, searching] = np.array([np.atleast_1d(each(multiple, searching)) for each in trials])
            means = losses[: step + 1, :, searching].mean(axis=1)
            searching = searching[means[-1] <= (1 + _CLEAR_RISE) * means.min(axis=0)]
            if not len(searching):
                break
        best = losses.mean(axis=1).argmin(axis=0)
        excess = losses - np.take_along_axis(losses, best[None, None], axis=0)
        good_enough = excess.mean(axis=1) <= excess.std(axis=1, ddof=1) / np.sqrt(len(trials))
        return np.asarray(grid[good_enough.argmax(axis=0)])


def _standardised(targets: Floats, weights: Floats) -> Floats:
    standard = targets - weights @ targets / weights.sum()
    standard /= np.maximum(np.sqrt(np.einsum("i,ij,ij->j", weights, standard, standard) / weights.sum()), 1e-9)
    return np.asarray(standard)


def fit_from_mean(columns: Floats, outcome: Floats, weights: Floats, logit: bool, levels: FixedEffects) -> Regression:
    """A regression whose first column is the intercept. A logit's search starts at the share of events."""
    start = np.zeros(columns.shape[1] + levels.count)
    start[0] = log_odds(np.clip(weights @ outcome / weights.sum(), 1e-6, 1 - 1e-6))
    return regress(columns, outcome, weights, logit, start, levels=levels)


def _iterate_penalties(lassos: LinearLassos, penalty: PlugInPenalty, least_norm: float) -> None:
    """Fit the lassos and update their penalties in turn, until each support repeats itself.

    The penalties depend on the post-lasso residuals.
    """
    unsettled = np.arange(lassos.beta.shape[1])
    seen: list[set[bytes]] = [set() for _ in unsettled]
    for round_number in range(_MOST_ROUNDS):
        slopes = lassos.slopes(unsettled)
        penalty.set_scores(lassos.refit_scores(unsettled), unsettled, least_norm)
        waiting = penalty.update(slopes, most=_FIRST_DEVIATIONS * 2**round_number)
        penalty.forget_scores()
        limits = penalty.values * (1 if round_number else 0.7)  # the first residuals are too large
        lassos.admit(columns_to_admit(np.where(waiting, 0, slopes), limits, lassos.working))
        lassos.fit_working_set(limits, unsettled)

        slopes[lassos.working] = 0
        goes_on = np.asarray((np.abs(slopes) > limits).any(axis=0))
        for place, target in enumerate(unsettled.tolist()):
            support = lassos.support(target).tobytes()
            goes_on[place] |= support not in seen[target] and (round_number > 0 or len(support) > 0)
            seen[target].add(support)
        unsettled = unsettled[goes_on]
        if not len(unsettled):
            return
