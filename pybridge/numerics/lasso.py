"""Lassos over a working set: only columns that break the optimality conditions are ever made row by row.

A lasso minimises loss + Σ penalty·|β|. At its solution, each column's slope x'W(y − fitted) is at most its penalty.
"""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from pybridge.arrays import Floats, Ints, Mask
from pybridge.compiled import compiled
from pybridge.errors import InputError
from pybridge.numerics.algebra import solve
from pybridge.numerics.regression import expit, logit_loss
from pybridge.numerics.regressors import NO_FIXED_EFFECTS, Centring, FixedEffects, Regressors

_FIRST_ENTRANTS = 10
#: Slopes outside the working set are a little off for finely valued numbers, so near misses are let in too.
NEAR_PENALTY = 0.95
_TOLERANCE = 1e-10
_MOST_SWEEPS = 5_000
_MOST_NEWTON_STEPS = 500


class ColumnSource(Protocol):
    """What a lasso asks of a matrix."""

    def __len__(self) -> int: ...
    def take(self, columns: Ints) -> Floats: ...
    def cross(self, values: Floats) -> Floats: ...


class LinearLassos:
    """Weighted linear lassos of many targets (row × target). Intercept, levels and `kept` columns are unpenalised."""

    def __init__(
        self,
        matrix: ColumnSource,
        kept: Ints,
        targets: Floats,
        weights: Floats,
        levels: FixedEffects = NO_FIXED_EFFECTS,
    ) -> None:
        self._matrix = matrix
        self._centring = Centring(weights, levels)
        self._roots = np.sqrt(weights)
        self._free = len(kept)
        #: The matrix columns in play, starting with the kept ones.
        self.working = np.empty(0, dtype=int)
        #: Working column × target.
        self.beta = np.empty((0, targets.shape[1]))
        # Targets and working columns are held centred and times √weight, one to a row, in the batches they came in.
        self._targets = np.array(targets.T, order="C")
        self._centring.apply(self._targets)
        self._targets *= self._roots
        self._batches: list[Floats] = []
        self._gram = np.empty((0, 0))
        self._cross = np.empty((0, targets.shape[1]))
        self.admit(kept)
        self.beta = solve(self._gram, self._cross)

    def fit(self, penalty: Floats, which: Ints, tolerance: float = _TOLERANCE) -> None:
        """Solve the targets in `which` over all columns. `penalty` is column × each of those targets."""
        while True:
            self.fit_working_set(penalty, which, tolerance)
            newcomers = columns_to_admit(self.slopes(which), penalty, self.working)
            if not len(newcomers):
                return
            self.admit(newcomers)

    def fit_working_set(self, penalty: Floats, which: Ints, tolerance: float = _TOLERANCE) -> None:
        """Solve the targets in `which` over the working set alone."""
        self.beta[:, which] = solve_lasso(
            self._gram, self._cross[:, which], penalty[self.working], self.beta[:, which], self._free, tolerance
        )

    def support(self, target: int) -> Ints:
        """The penalised columns in a target's solution."""
        return np.sort(self.working[self._free :][self.beta[self._free :, target] != 0])

    def slopes(self, which: Ints) -> Floats:
        """Column × target: x'W(target − fitted)."""
        return self._matrix.cross(self._scores(self.beta[:, which], which).T)

    def refit_scores(self, which: Ints) -> Floats:
        """Target × row: weight × the residual of least squares on the target's support, which is the post-lasso."""
        beta = np.zeros((len(self.working), len(which)))
        is_free = np.arange(len(self.working)) < self._free
        for place, target in enumerate(which):
            used = np.flatnonzero(is_free | (self.beta[:, target] != 0))
            beta[used, place] = solve(self._gram[used][:, used], self._cross[used, target])
        return self._scores(beta, which)

    def residuals(self, targets: Floats, which: Ints) -> Floats:
        """Row × target in `which`, for rows of weight 0 too. `targets` are all those that the lassos were made for."""
        active = self.beta[:, which].any(axis=1)
        residuals: Floats = targets[:, which] - self._matrix.take(self.working[active]) @ self.beta[active][:, which]
        self._centring.apply(residuals.T)
        return residuals

    def admit(self, columns: Ints) -> None:
        """Add columns of the matrix to the working set, with coefficients of 0."""
        if not len(columns):
            return
        batch = self._matrix.take(columns).T
        self._centring.apply(batch)
        batch *= self._roots
        self._batches.append(batch)
        products = np.vstack([earlier @ batch.T for earlier in self._batches])
        self._gram = np.hstack([np.vstack([self._gram, products[: len(self.working)].T]), products])
        self._cross = np.vstack([self._cross, batch @ self._targets.T])
        self.beta = np.vstack([self.beta, np.zeros((len(columns), self.beta.shape[1]))])
        self.working = np.concatenate([self.working, columns])

    def _scores(self, beta: Floats, which: Ints) -> Floats:
        """Target × row: weight × the residual under the coefficients `beta`."""
        scores: Floats = self._targets[which]
        start = 0
        for batch in self._batches:
            _subtract_fit(scores, np.ascontiguousarray(batch), beta[start : start + len(batch)].copy())
            start += len(batch)
        scores *= self._roots
        return scores


class LogitLasso:
    """The weighted lasso logit by proximal Newton steps, beside the unpenalised regressors `free`."""

    def __init__(self, matrix: ColumnSource, free: Regressors, start: Floats, outcome: Floats, weights: Floats) -> None:
        self._matrix = matrix
        self._outcome = outcome
        self._weights = weights
        self._regressors = free
        #: The matrix columns in play.
        self.working = np.empty(0, dtype=int)
        #: Of the free columns, of the working ones, and of the levels.
        self.beta = start.copy()
        self.index = free.times(start)

    @property
    def _penalised(self) -> slice:
        """The places of the working columns' coefficients."""
        return slice(self._regressors.stored - len(self.working), self._regressors.stored)

    @property
    def support(self) -> Ints:
        """The matrix columns whose coefficient is not 0."""
        return np.sort(self.working[self.beta[self._penalised] != 0])

    def coefficients(self, columns: Ints) -> Floats:
        """The coefficients of the free columns, of the matrix's `columns`, and of the levels, in that order."""
        penalised = self._penalised
        dense = np.zeros(len(self._matrix))
        dense[self.working] = self.beta[penalised]
        return np.concatenate([self.beta[: penalised.start], dense[columns], self.beta[penalised.stop :]])

    def fit(self, penalty: Floats | Callable[[Floats], Floats], tolerance: float = 1e-7) -> None:
        """Solve from the last solution. `penalty` has one entry a column, or gives these from the columns' slopes."""
        settled = False
        for _ in range(_MOST_NEWTON_STEPS):
            fitted = expit(self.index)
            scores = self._weights * (self._outcome - fitted)
            slopes = self._matrix.cross(scores[:, None])
            limits = penalty(slopes[:, 0]) if callable(penalty) else penalty
            newcomers = columns_to_admit(slopes, limits[:, None], self.working)
            if len(newcomers):
                self.beta = np.insert(self.beta, self._regressors.stored, np.zeros(len(newcomers)))
                self.working = np.concatenate([self.working, newcomers])
                self._regressors = self._regressors.beside(self._matrix.take(newcomers))
            elif settled:
                return
            in_play = np.zeros(len(self.beta))
            in_play[self._penalised] = limits[self.working]
            settled = self._step(in_play, fitted, scores) < tolerance
        raise InputError("The lasso did not converge. Look for extreme values among the predictors, or name fewer.")

    def _step(self, penalty: Floats, fitted: Floats, scores: Floats) -> float:
        """One damped step towards the lasso of the loss's quadratic approximation; returns its Newton decrement."""
        x = self._regressors
        gram = x.gram(self._weights * np.maximum(fitted * (1 - fitted), 1e-9))
        cross = x.cross(scores) + gram @ self.beta
        order = np.roll(np.arange(x.width), x.levels.count)  # the unpenalised come first
        free = x.width - len(self.working)
        step = -self.beta
        step[order] += solve_lasso(
            gram[np.ix_(order, order)], cross[order, None], penalty[order, None], self.beta[order, None], free
        )[:, 0]
        change = x.times(step)

        def objective(size: float) -> float:
            loss = self._weights @ logit_loss(self.index + size * change, self._outcome)
            return float(loss + penalty @ np.abs(self.beta + size * step))

        size = 1.0
        if np.abs(change).max() > 0.5:  # smaller steps cannot overshoot
            before = objective(0)
            while objective(size) > before + 1e-9 and size > 1e-6:
                size /= 2
        self.beta = self.beta + size * step
        self.index = self.index + size * change
        return float(step @ gram @ step) if size > 1e-6 else 0.0


def columns_to_admit(slopes: Floats, penalty: Floats, working: Ints) -> Ints:
    """Choose the columns whose slopes most exceed their penalties, for each target.

    A larger working set admits more.
    """
    excess = np.abs(slopes) / np.maximum(penalty, 1e-300)
    excess[working] = 0
    return np.flatnonzero(
        mark_largest(excess, NEAR_PENALTY, _FIRST_ENTRANTS + len(working) // slopes.shape[1]).any(axis=1)
    )


def mark_largest(values: Floats, above: float, most: int) -> Mask:
    """In each column, mark the `most` largest values that are over `above`, and any that tie with them."""
    marked = values > above
    for column in np.flatnonzero(marked.sum(axis=0) > most):
        least = np.sort(values[marked[:, column], column])[-most]
        marked[:, column] = values[:, column] >= least * (1 - 1e-9)
    return marked


def solve_lasso(
    gram: Floats, cross: Floats, penalty: Floats, start: Floats, free: int, tolerance: float = _TOLERANCE
) -> Floats:
    """Minimise ½ β'Gβ − c'β + Σ penalty·|β| for each column c of `cross`. The first `free` β are unpenalised.

    The free columns are solved exactly and partialled out, since coordinate descent crawls on correlated ones.
    """
    penalised = len(gram) - free
    on_free = solve(gram[:free, :free], np.hstack([gram[:free, free:], cross[:free]]))
    columns_on_free = on_free[:, :penalised]
    targets_on_free = on_free[:, penalised:]
    partial_gram = gram[free:, free:] - gram[free:, :free] @ columns_on_free
    partial_cross = cross[free:] - gram[free:, :free] @ targets_on_free
    spanned = np.diag(partial_gram) <= 1e-10 * np.diag(gram)[free:]
    limits = np.where(spanned[:, None], np.inf, penalty[free:])
    beta = start[free:].T.copy()
    coordinate_descent(partial_gram.copy(), partial_cross.T.copy(), limits.T.copy(), beta, tolerance, _MOST_SWEEPS)
    return np.vstack([targets_on_free - columns_on_free @ beta.T, beta.T])


@compiled
def coordinate_descent(
    gram: Floats, cross: Floats, penalty: Floats, beta: Floats, tolerance: float, most_sweeps: int
) -> None:
    """Coordinate descent on ½ β'Gβ − c'β + Σ penalty·|β|, in place, for each row of `cross`, `penalty` and `beta`."""
    size = len(gram)
    for target in range(len(beta)):
        b = beta[target]
        slope = cross[target].copy()
        for j in range(size):
            if b[j] != 0:
                for i in range(size):
                    slope[i] -= gram[j, i] * b[j]
        for _ in range(most_sweeps):
            moved = 0.0
            for j in range(size):
                pull = slope[j] + gram[j, j] * b[j]
                excess = abs(pull) - penalty[target, j]
                step = (np.copysign(excess, pull) / gram[j, j] if excess > 0 and gram[j, j] > 0 else 0.0) - b[j]
                if step != 0:
                    b[j] += step
                    moved += abs(step)
                    for i in range(size):
                        slope[i] -= gram[j, i] * step
            if moved < tolerance:
                break


@compiled
def _subtract_fit(targets: Floats, columns: Floats, beta: Floats) -> None:
    """targets −= β'·columns, in place, skipping the zeros that make up most of β."""
    for target in range(len(targets)):
        for column in range(len(columns)):
            coefficient = beta[column, target]
            if coefficient != 0:
                for row in range(targets.shape[1]):
                    targets[target, row] -= coefficient * columns[column, row]
