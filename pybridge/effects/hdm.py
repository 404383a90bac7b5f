"""hdm 0.3.2's recipe, faults and all, so that its numbers can be reproduced. docs/hdm.md says where it goes wrong."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from pybridge.arrays import Floats, Ints, Mask
from pybridge.columns import Column
from pybridge.effects.design import Design
from pybridge.effects.estimators import Solution
from pybridge.effects.variance import Uncertainty, rescaled
from pybridge.errors import InputError, spell
from pybridge.numerics.algebra import independent, solve, weighted_gram
from pybridge.numerics.lasso import LogitLasso, coordinate_descent
from pybridge.numerics.penalty import treatment_threshold
from pybridge.numerics.regression import expit
from pybridge.numerics.regressors import Regressors

MOST_COLUMNS = 20_000
#: hdm holds several copies of its matrix, at eight bytes a cell.
MOST_CELLS = 200_000_000
FITTED_EXACTLY = "hdm's second lasso fits it exactly from the other columns, which leaves only rounding noise"


@dataclass(frozen=True, eq=False)
class HdmProblem:
    """The arguments of a call to hdm. The first `treatments` columns of x are the targets."""

    x: Floats
    y: Floats
    names: list[str]
    treatments: int
    kept: Mask
    logit: bool


@dataclass(frozen=True, eq=False)
class HdmResult:
    """What hdm would return for all targets."""

    solution: Solution
    #: Term × column: chosen for the outcome, and for the term.
    for_outcome: Mask
    for_term: Mask
    #: The share of each term's variance that the controls leave.
    variation_left: Floats

    @property
    def determined(self) -> Mask:
        """The terms that the second lasso reproduces exactly, whose standard errors are rounding noise."""
        return np.asarray(self.variation_left < 1e-9)


def problem_of(design: Design) -> HdmProblem:
    columns = [(term.name, values, False) for term, values in zip(design.terms, design.base[:, 1:].T, strict=True)]
    controls = design.controls
    items = [item for item in controls.candidates.items if item.name not in controls.left_out]
    most = min(MOST_COLUMNS, MOST_CELLS // len(design.outcome))
    for column in design.variables.scan([item.name for item in items if item.product is None]):
        kept = column.name in controls.kept_variables | controls.levels
        columns += [(name, values, kept) for name, values in _stored_columns(column.take(design.rows))]
        if len(columns) > most:
            break
    for item in items:
        if item.product is not None and controls.left_out.keys().isdisjoint(item.factors):
            columns.append((item.name, (item.product - item.product.mean()) / (item.product.std() or 1), False))
    if not 2 <= len(columns) <= most:
        raise InputError(
            f"With these rows, hdm's recipe takes 2 to {most:,} columns of treatments and controls. Name "
            f"{'more' if len(columns) < 2 else 'fewer'} with {spell('effects.controls')}, or use the default method.",
            option="effects.method",
            value="double-selection",
        )
    names, values, kept_columns = zip(*columns, strict=True)
    return HdmProblem(
        np.array(values).T, design.outcome, list(names), len(design.terms), np.array(kept_columns), design.logit
    )


def _stored_columns(column: Column) -> Iterator[tuple[str, Floats]]:
    """A control as R users hand it to hdm: numbers as they are, and dummies for all categories but the first."""
    values = column.values
    present = np.isfinite(values) if column.is_number else column.present
    if column.kind == "numeric":
        yield column.name, np.where(present, values, values[present].mean() if present.any() else 0)
    else:
        positions = column.positions()
        labels = column.variable.labels_of(column.levels.tolist())
        for place in range(1, len(labels)):
            yield f"{column.name}={labels[place]}" if len(labels) > 2 else column.name, (positions == place) * 1.0
    if not present.all():
        yield f"{column.name} missing", ~present * 1.0


def run(problem: HdmProblem, first_step: Mask | None = None) -> HdmResult:
    """Estimate each target's effect as hdm does.

    `first_step` replaces the logit lasso's choice, to trace a difference to glmnet's stopping rule.
    """
    x = problem.x
    y = problem.y
    n, p = x.shape
    deviations = x.std(axis=0)
    standard = (x - x.mean(axis=0)) / np.where(deviations > 0, deviations, np.inf)
    for_outcome = np.zeros((problem.treatments, p), dtype=bool)
    for_term = np.zeros((problem.treatments, p), dtype=bool)
    if problem.logit:
        if first_step is None:
            first_step = logit_lasso(standard, y).coefficients(np.arange(p))[1:] != 0
        for_outcome[:] = first_step
        index = glm(standard[:, first_step], y)[1]
        root_weights = np.sqrt(expit(index) * expit(-index))  # 1 − m would round to 0 for a near-certain row
        lasso = _RigorousLasso(x * root_weights[:, None], 2 * np.sqrt(n) * treatment_threshold(n, p - 1))
    else:
        lasso = _RigorousLasso(x, 2.2 * np.sqrt(n) * NormalDist().inv_cdf(1 - 0.1 / np.log(n) / (2 * (p - 1))))

    estimates = np.zeros(problem.treatments)
    variances = np.zeros(problem.treatments)
    variation_left = np.zeros(problem.treatments)
    scores = np.zeros((n, problem.treatments))
    for term in range(problem.treatments):
        for_term[term], residuals = lasso.fit(lasso.x[:, term], term)
        variation_left[term] = residuals.var() / max(lasso.x[:, term].var(), 1e-300)
        if not problem.logit:
            for_outcome[term] = lasso.fit(y - y.mean(), term)[0]
        chosen = (for_outcome[term] | for_term[term] | problem.kept) & (np.arange(p) != term)
        columns = np.column_stack([standard[:, term], standard[:, chosen]])
        if problem.logit:
            effect = _logit_effect(columns, y, x[:, term], residuals / root_weights)
        else:
            effect = _linear_effect(columns, y, x[:, term])
        estimates[term] = effect.slope / deviations[term] if deviations[term] else np.nan
        variances[term] = effect.variance
        scores[:, term] = effect.scores
    influence = scores * np.sqrt(variances) / np.maximum(np.linalg.norm(scores, axis=0), 1e-300)
    errors = Uncertainty(rescaled(scores.T @ scores, variances), np.full(problem.treatments, np.inf), influence)
    return HdmResult(Solution(estimates, errors), for_outcome, for_term, variation_left)


class _TermEffect(NamedTuple):
    #: The effect of one standard deviation of the treatment d.
    slope: float
    #: The variance of the effect of one unit of d.
    variance: float
    #: One for each row.
    scores: Floats


def _logit_effect(columns: Floats, y: Floats, d: Floats, instrument: Floats) -> _TermEffect:
    """Fit the final logit, whose first column is d standardised.

    hdm's variance is max(mean((y − m)²z²)/mean(wdz)², 1/mean(wd²))/n, for the means m and the weights w = m(1 − m).
    """
    beta, index = glm(columns, y)
    mean = expit(index)
    weight = mean * (1 - mean)
    scores = (y - mean) * instrument
    sandwich = np.mean(scores**2) / max(np.mean(weight * d * instrument) ** 2, 1e-300)
    model_based = 1 / max(np.mean(weight * d * d), 1e-300)
    return _TermEffect(beta[0], max(sandwich, model_based) / len(y), scores)


def _linear_effect(columns: Floats, y: Floats, d: Floats) -> _TermEffect:
    y = y - y.mean()
    d = d - d.mean()
    controls = columns[:, 1:]
    beta = _least_squares(columns, y)
    instrument = d - controls @ _least_squares(controls, d)
    scores = (y - columns @ beta) * instrument
    freedom = max(len(y) - columns.shape[1], 1)
    return _TermEffect(beta[0], np.mean(scores**2) / max(np.mean(instrument**2) ** 2, 1e-300) / freedom, scores)


@dataclass(frozen=True, eq=False)
class _Dense:
    """A matrix held row by row, for a lasso that must agree with glmnet to the last digit."""

    x: Floats

    def __len__(self) -> int:
        return int(self.x.shape[1])

    def take(self, columns: Ints) -> Floats:
        return self.x[:, columns]

    def cross(self, values: Floats) -> Floats:
        return self.x.T @ values


def logit_lasso(standard: Floats, y: Floats) -> LogitLasso:
    n, p = standard.shape
    intercept = Regressors(np.ones((n, 1)))
    lasso = LogitLasso(_Dense(standard), intercept, np.log([y.mean() / (1 - y.mean())]), y, np.ones(n))
    lasso.fit(np.full(p, np.sqrt(n) * treatment_threshold(n, p) / 4))
    return lasso


def _least_squares(columns: Floats, target: Floats) -> Floats:
    return solve(columns.T @ columns, columns.T @ target)


def glm(columns: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Fit a logit's slopes and index, starting and stopping as R's glm does. Under separation, hdm depends on both."""
    columns = np.column_stack([np.ones(len(y)), columns])
    columns_used = independent(columns.T @ columns, 1e-11)
    used = columns[:, columns_used]
    beta = np.zeros(columns.shape[1])
    index = np.log((y + 0.5) / (1.5 - y))
    mean, derivative, deviance = _binomial(index, y)
    for _ in range(25):
        gain = derivative / (mean * (1 - mean))
        weight = gain * derivative
        # Solving for the step loses fewer digits than solving for the coefficients.
        slope = used.T @ (weight * (index - columns @ beta) + gain * (y - mean))
        beta[columns_used] += solve(weighted_gram(used, weight), slope, 1e-15)
        index = columns @ beta
        before = deviance
        mean, derivative, deviance = _binomial(index, y)
        if abs(deviance - before) < 1e-8 * (deviance + 0.1):
            break
    return beta[1:], index


def _binomial(index: Floats, y: Floats) -> tuple[Floats, Floats, float]:
    """The mean, its derivative and the deviance, cut off and rounded as in R's binomial family.

    The derivative is mean·(1 − mean) but for rounding, which shows where a row is all but certain and yet mispredicted.
    """
    extreme = np.abs(index) > 30
    tiny = np.finfo(float).eps
    odds = np.where(extreme, tiny ** -np.sign(index), np.exp(np.clip(index, -30, 30)))
    mean = odds / (1 + odds)
    derivative = np.where(extreme, tiny, odds / (1 + odds) ** 2)
    return mean, derivative, -2 * float(np.log(np.where(y == 1, mean, 1 - mean)).sum())


class _RigorousLasso:
    """Post-lasso with heteroskedastic loadings, on columns centred by their plain means."""

    def __init__(self, x: Floats, level: float) -> None:
        self.x = x - x.mean(axis=0)
        self._level = level
        self._gram = self.x.T @ self.x
        self._squares = self.x**2

    def fit(self, target: Floats, without: int) -> tuple[Mask, Floats]:
        """Choose columns for a target, from all but `without`. Gives their mask, and the post-lasso's residuals."""
        cross = self.x.T @ target
        lengths = np.sqrt(np.diag(self._gram))
        closeness = np.abs(cross) / np.where(lengths > 0, lengths, np.inf)
        closeness[without] = -1
        nearest = np.argsort(-closeness, kind="stable")[: min(5, len(cross) - 1)]
        start, residuals = self._refit(nearest, cross, target)
        before = target.std(ddof=1)
        for round_number in range(15):
            loadings = np.sqrt(residuals**2 @ self._squares / len(target))
            penalty = self._level / 2 * loadings * (1 if round_number else 0.5)
            penalty[without] = np.inf
            beta = start[None].copy()
            coordinate_descent(self._gram, cross[None], penalty[None], beta, 1e-5, 999)
            chosen = np.abs(beta[0]) >= 1e-6
            residuals = self._refit(np.flatnonzero(chosen), cross, target)[1]
            after = residuals.std(ddof=1)
            if not chosen.any() or abs(after - before) < 1e-5:
                break
            before = after
        return chosen, residuals

    def _refit(self, columns: Ints, cross: Floats, target: Floats) -> tuple[Floats, Floats]:
        beta = np.zeros(len(cross))
        beta[columns] = solve(self._gram[np.ix_(columns, columns)], cross[columns], 1e-12)
        return beta, target - self.x[:, columns] @ beta[columns]
