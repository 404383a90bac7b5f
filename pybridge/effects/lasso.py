"""Lassos over a working set: only columns that violate the optimality conditions ever enter a Gram matrix."""

from typing import SupportsIndex

import numpy as np

from pybridge.arrays import Floats, Ints
from pybridge.effects import kernels
from pybridge.effects.matrix import Matrix
from pybridge.effects.regression import expit, loss, solve, weighted_gram
from pybridge.errors import InputError

_FIRST_ENTRANTS = 4
_TOLERANCE, _MOST_SWEEPS = 1e-10, 5_000
_MOST_NEWTON_STEPS = 500


def minimise(
    gram: Floats, cross: Floats, penalty: Floats, start: Floats, free: int, tolerance: float = _TOLERANCE
) -> Floats:
    """The lasso on a Gram matrix whose first `free` columns are unpenalised. One column of `cross` for each target.

    The free columns are solved exactly and partialled out, since coordinate descent crawls on correlated ones.
    """
    through = solve(gram[:free, :free], np.hstack([gram[:free, free:], cross[:free]]))
    to_columns, to_targets = through[:, : len(gram) - free], through[:, len(gram) - free :]
    rest = gram[free:, free:] - gram[free:, :free] @ to_columns
    pull = cross[free:] - gram[free:, :free] @ to_targets
    spanned = np.diag(rest) <= 1e-10 * np.diag(gram)[free:]
    beta = np.ascontiguousarray(start[free:].T).copy()
    limits = np.ascontiguousarray(np.where(spanned[:, None], np.inf, penalty[free:]).T)
    kernels.descend(np.ascontiguousarray(rest), np.ascontiguousarray(pull.T), limits, beta, tolerance, _MOST_SWEEPS)
    return np.vstack([to_targets - to_columns @ beta.T, beta.T])


def _entrants(slope: Floats, penalty: Floats, present: Ints) -> Ints:
    """The worst violators of each target's optimality conditions; more of them as the working set grows."""
    excess = np.abs(slope) / np.maximum(penalty, 1e-300)
    excess[present] = 0
    violating = np.flatnonzero((excess > 1 + 1e-9).any(axis=1))
    worst = np.argsort(-excess[violating], axis=0, kind="stable")[: _FIRST_ENTRANTS + len(present) // slope.shape[1]]
    return violating[np.unique(worst[np.take_along_axis(excess[violating], worst, axis=0) > 1 + 1e-9])]


class LinearLassos:
    """Weighted lassos of many targets on one matrix, sharing one weighted Gram matrix that grows on demand."""

    def __init__(self, matrix: Matrix, kept: Ints, targets: Floats, weights: Floats) -> None:
        self._matrix, self._weights, self._free = matrix, weights, len(kept)
        self.targets = targets - weights @ targets / weights.sum()
        sums = matrix.cross(np.column_stack([weights, weights[:, None] * self.targets]))
        self.means, self._cross = sums[:, 0] / weights.sum(), sums[:, 1:]
        self.working = np.empty(0, dtype=int)
        self._gram = np.empty((len(matrix), 0))
        self.beta = np.empty((0, targets.shape[1]))
        self._admit(kept)

    def fit(self, penalty: Floats, which: Ints, tolerance: float = _TOLERANCE) -> None:
        """Solve the targets in `which`, from their last solution. `penalty` has a column for each of them."""
        while True:
            own = self.working
            self.beta[:, which] = minimise(
                self._gram[own], self._cross[own][:, which], penalty[own], self.beta[:, which], self._free, tolerance
            )
            entrants = _entrants(self._cross[:, which] - self._gram @ self.beta[:, which], penalty, own)
            if not len(entrants):
                return
            self._admit(entrants)

    def support(self, target: SupportsIndex) -> Ints:
        """The penalised columns in a target's solution."""
        return np.sort(self.working[self._free :][self.beta[self._free :, target] != 0])

    def residuals(self, which: Ints, refit: bool) -> Floats:
        beta = self.beta[:, which]
        if refit:
            for place, target in enumerate(which):
                used = np.flatnonzero((np.arange(len(beta)) < self._free) | (beta[:, place] != 0))
                beta[used, place] = solve(
                    self._gram[np.ix_(self.working[used], used)], self._cross[self.working[used], target]
                )
        active = beta.any(axis=1)
        fitted = beta[active].T @ self._centred(self.working[active]).T
        return np.asarray(np.subtract(self.targets.T[which], fitted, out=fitted).T)

    def _centred(self, columns: Ints) -> Floats:
        taken = self._matrix.take(columns)
        taken -= self.means[columns]
        return taken

    def _admit(self, columns: Ints) -> None:
        if not len(columns):
            return
        weighted = self._centred(columns)
        weighted *= self._weights[:, None]
        self.working = np.concatenate([self.working, columns])
        self._gram = np.hstack([self._gram, self._matrix.cross(weighted)])
        self.beta = np.vstack([self.beta, np.zeros((len(columns), self.beta.shape[1]))])


class LogitLasso:
    """Proximal Newton steps on a working set, beside unpenalised columns."""

    def __init__(self, matrix: Matrix, free: Floats, start: Floats, outcome: Floats, weights: Floats) -> None:
        self._matrix, self._outcome, self._weights, self._free = matrix, outcome, weights, free.shape[1]
        self._columns, self.beta = free, start.copy()
        self.working = np.empty(0, dtype=int)
        self.index = free @ start

    @property
    def support(self) -> Ints:
        return np.sort(self.working[self.beta[self._free :] != 0])

    def coefficients(self, columns: Ints) -> Floats:
        """Of the free columns, then of `columns`."""
        dense = np.zeros(len(self._matrix))
        dense[self.working] = self.beta[self._free :]
        return np.concatenate([self.beta[: self._free], dense[columns]])

    def fit(self, penalty: Floats) -> None:
        """Solve from the last solution."""
        settled = False
        for _ in range(_MOST_NEWTON_STEPS):
            fitted = expit(self.index)
            scores = self._weights * (self._outcome - fitted)
            entrants = _entrants(self._matrix.cross(scores[:, None]), penalty[:, None], self.working)
            if len(entrants):
                self.working = np.concatenate([self.working, entrants])
                self._columns = np.vstack([self._columns.T, self._matrix.take(entrants).T]).T
                self.beta = np.concatenate([self.beta, np.zeros(len(entrants))])
            elif settled:
                return
            settled = self._step(np.concatenate([np.zeros(self._free), penalty[self.working]]), fitted, scores)
        raise InputError("The lasso did not converge. Look for extreme values among the controls, or name fewer.")

    def _step(self, penalty: Floats, fitted: Floats, scores: Floats) -> bool:
        """One damped step; whether it was negligible."""
        gram = weighted_gram(self._columns, self._weights * np.maximum(fitted * (1 - fitted), 1e-9))
        pull = self._columns.T @ scores + gram @ self.beta
        step = minimise(gram, pull[:, None], penalty[:, None], self.beta[:, None], self._free)[:, 0] - self.beta
        change = self._columns @ step

        def objective(size: float) -> float:
            return float(
                self._weights @ loss(self.index + size * change, self._outcome)
                + penalty @ np.abs(self.beta + size * step)
            )

        size, negligible = 1.0, step @ gram @ step < 1e-7
        if np.abs(change).max() > 0.5:  # smaller steps cannot overshoot
            current = objective(0)
            while objective(size) > current + 1e-9 and size > 1e-6:
                size /= 2
        self.beta, self.index = self.beta + size * step, self.index + size * change
        return bool(negligible or size <= 1e-6)
