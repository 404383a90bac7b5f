"""The two lassos: which controls predict the outcome, and which predict each treatment.

Each penalty is a threshold times the standard deviation of that column's score, so the threshold reads as a z value
and weights and clusters enter through the standard deviation.
"""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from pybridge.arrays import Floats, Ints
from pybridge.effects import kernels
from pybridge.effects.design import Design
from pybridge.effects.lasso import LinearLassos, LogitLasso
from pybridge.effects.regression import Regression, loss, regress

_MOST_ROUNDS = 15
#: Multiples of the plug-in penalty that cross-validation tries.
_GRID = np.geomspace(2, 0.125, 13)
_CLEAR_RISE = 0.001
#: A held-out loss needs no exact coefficients.
_ROUGH = 1e-3

#: One fold's held-out losses, for a multiple of the penalty and some of the targets.
_Trial = Callable[[float, Ints], Floats]


@dataclass(frozen=True, eq=False)
class Selection:
    for_outcome: Ints
    #: One for each of the design's targets.
    for_targets: list[Ints]
    #: The refit of step 1: intercept, terms, kept controls, then `for_outcome`.
    first: Regression

    @property
    def for_treatments(self) -> Ints:
        return np.unique(np.concatenate(self.for_targets))

    @property
    def added(self) -> Ints:
        """What step 2 adds to step 1."""
        return np.setdiff1d(self.for_treatments, self.for_outcome)


def treatment_threshold(rows: int, columns: int) -> float:
    return 1.1 * NormalDist().inv_cdf(1 - 0.05 / max(rows, columns * np.log(rows)))


def outcome_threshold(columns: int) -> float:
    """Lets in about one control by chance. A missed predictor of the outcome costs more than a needless one."""
    return NormalDist().inv_cdf(1 - 0.5 / max(columns, 2))


def select(design: Design, weights: Floats, scale: float = 1.0) -> Selection:
    """`weights` are the survey weights, with 0 for held-out rows. `scale` multiplies all penalties."""
    chosen, first = select_for_outcome(design, weights, scale)
    return Selection(chosen, select_for_targets(design, design.targets, first.information, scale), first)


def select_for_outcome(design: Design, weights: Floats, scale: float = 1.0) -> tuple[Ints, Regression]:
    """Step 1, and its refit."""
    controls, outcome = design.controls, design.outcome
    free = with_controls(design, design.base, controls.kept)
    start = _null_start(free, outcome, weights) if design.logit else None
    first = regress(free, outcome, weights, design.logit, start)
    if not len(controls.optional):
        return controls.optional, first
    if design.logit:
        lasso = _outcome_lasso(design, first, weights, scale)
        chosen, start = lasso.support, lasso.coefficients(lasso.support)
    else:
        # This lasso does not hold the terms, so controls that entered by chance would take up part of their effects.
        chosen, start = select_for_targets(design, outcome[:, None], weights, scale)[0], None
    return chosen, regress(with_controls(design, free, chosen), outcome, weights, design.logit, start)


def select_for_targets(design: Design, targets: Floats, weights: Floats, scale: float = 1.0) -> list[Ints]:
    """Step 2, and a linear model's step 1."""
    columns = len(design.controls.optional)
    if not columns or not weights.any():
        return [np.empty(0, dtype=int)] * targets.shape[1]
    threshold = treatment_threshold(int(np.count_nonzero(weights)), columns)
    return _linear_supports(design, targets, weights, scale * threshold)


def with_controls(design: Design, columns: Floats, controls: Ints) -> Floats:
    return np.vstack([columns.T, design.controls.matrix.take(controls).T]).T if len(controls) else columns


def _null_start(free: Floats, outcome: Floats, weights: Floats) -> Floats:
    share = np.clip(weights @ outcome / weights.sum(), 1e-6, 1 - 1e-6)
    return np.concatenate([[np.log(share / (1 - share))], np.zeros(free.shape[1] - 1)])


def _score_spread(design: Design, weights: Floats) -> Callable[[Floats], Floats]:
    """The function from row scores to each control's score standard deviation; infinite where it may not be chosen.

    The robust figure is near zero for a rare dummy whose rows happen to agree, so the homoskedastic one is its floor.
    """
    matrix, sampling = design.controls.matrix, design.sampling
    means = matrix.cross(weights[:, None])[:, 0] / weights.sum()
    variances = matrix.centred_squares(means, weights[:, None]) / weights.sum()
    closed = np.ones(len(matrix), dtype=bool)
    closed[design.controls.optional] = False
    closed |= variances[:, 0] < 1e-12

    def spread(scores: Floats) -> Floats:
        if sampling.cluster is None:
            # Single precision halves the time, and a penalty needs no more.
            robust = matrix.centred_squares(means, np.square(scores, dtype=np.float32))
        else:
            scores = np.ascontiguousarray(scores)
            robust = kernels.cluster_squares(
                matrix.numbers, matrix.starts, matrix.rows, means, scores, sampling.cluster, sampling.totals(scores)
            )
        result = np.sqrt(np.maximum(robust, variances * np.einsum("ij,ij->j", scores, scores)))
        result[closed] = np.inf
        return np.asarray(result)

    return spread


def _outcome_lasso(design: Design, null: Regression, weights: Floats, scale: float) -> LogitLasso:
    matrix, outcome = design.controls.matrix, design.outcome
    spread = _score_spread(design, null.information + 1e-12 * weights)((weights * null.residuals)[:, None])[:, 0]
    penalty = scale * outcome_threshold(len(design.controls.optional)) * np.maximum(spread, 1e-6)

    def trial(training: Floats) -> _Trial:
        lasso = LogitLasso(matrix, null.columns, null.coefficients, outcome, training)

        def held_out_loss(multiple: float, _: Ints) -> Floats:
            lasso.fit(penalty * multiple * training.sum() / weights.sum())
            return np.asarray((weights - training) @ loss(lasso.index, outcome))

        return held_out_loss

    if design.options.penalty == "cv":
        penalty = penalty * _cross_validate(design, weights, trial, _GRID[_GRID >= 0.25], 1)  # its threshold is low
    lasso = LogitLasso(matrix, null.columns, null.coefficients, outcome, weights)
    lasso.fit(penalty)
    return lasso


def _linear_supports(design: Design, targets: Floats, weights: Floats, threshold: float) -> list[Ints]:
    """The penalties depend on the residuals, so fit and update in turn until each support repeats itself."""
    matrix, kept = design.controls.matrix, design.controls.kept
    centred = targets - weights @ targets / weights.sum()
    standard = centred / np.maximum(np.sqrt(weights @ centred**2 / weights.sum()), 1e-9)
    lassos, spread = LinearLassos(matrix, kept, standard, weights), _score_spread(design, weights)
    everyone = np.arange(targets.shape[1])
    unsettled, residuals = everyone, lassos.targets
    seen: list[set[bytes]] = [set() for _ in everyone]
    # An exact fit leaves no residual, and a penalty of zero would let everything in.
    least = 1e-3 * np.sqrt(weights @ weights)
    penalty = np.empty((len(matrix), len(everyone)))
    for round_number in range(_MOST_ROUNDS):
        penalty[:, unsettled] = threshold * np.maximum(spread(weights[:, None] * residuals), least)
        lassos.fit(penalty[:, unsettled] * (1 if round_number else 0.5), unsettled)  # the first residuals are too large
        fresh = [target for target in unsettled if lassos.support(target).tobytes() not in seen[target]]
        for target in fresh:
            seen[target].add(lassos.support(target).tobytes())
        if not len(unsettled := np.array(fresh, dtype=int)):
            break
        residuals = lassos.residuals(unsettled, refit=True)

    def trial(training: Floats) -> _Trial:
        own = LinearLassos(matrix, kept, standard, training)

        def held_out_loss(multiple: float, which: Ints) -> Floats:
            own.fit(penalty[:, which] * multiple * training.sum() / weights.sum(), which, _ROUGH)
            return np.asarray((weights - training) @ own.residuals(which, refit=False) ** 2)

        return held_out_loss

    if design.options.penalty == "cv":
        lassos.fit(penalty * _cross_validate(design, weights, trial, _GRID, len(everyone)), everyone)
    return [lassos.support(target) for target in everyone]


def _cross_validate(
    design: Design, weights: Floats, trial: Callable[[Floats], _Trial], grid: Floats, targets: int
) -> Floats:
    """For each target, the largest multiple of the penalty whose loss is within a standard error of the least.

    A target's search ends once its loss rises, since the smallest penalties cost by far the most.
    """
    folds = design.options.folds
    fold = design.sampling.split(folds, design.outcome, np.random.default_rng([design.options.seed, 1]))
    trials = [trial(weights * (fold != number)) for number in range(folds)]
    losses, searching = np.zeros((len(grid), folds, targets)), np.arange(targets)
    for step, multiple in enumerate(grid):
        losses[step:, :, searching] = np.array([np.atleast_1d(each(multiple, searching)) for each in trials])
        means = losses[: step + 1, :, searching].mean(axis=1)
        searching = searching[means[-1] <= (1 + _CLEAR_RISE) * means.min(axis=0)]
        if not len(searching):
            break
    excess = losses - np.take_along_axis(losses, losses.mean(axis=1).argmin(axis=0)[None, None], axis=0)
    good_enough = excess.mean(axis=1) <= excess.std(axis=1, ddof=1) / np.sqrt(folds)
    return np.asarray(grid[good_enough.argmax(axis=0)])
