"""How strong an unobserved confounder would have to be, to change each term's conclusion.

A logit's effects are judged in percentage points. The bias comes from the linear probability model with the same
controls, whose coefficient is a weighted average of the marginal effects. The bound is then that of Chernozhukov and
others (2022) for the partially linear model, which in a linear model is Cinelli and Hazlett's (2020).
"""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pybridge.arrays import Array, Floats, Ints
from pybridge.effects import omitted
from pybridge.effects.analysis import Estimates
from pybridge.effects.design import Design
from pybridge.effects.models import WEAK, SelectionModel
from pybridge.effects.omitted import Strength
from pybridge.errors import InputError, listing, spell
from pybridge.numerics.algebra import independent, side_by_side, weighted_gram
from pybridge.numerics.regressors import Centring

COLUMNS = [
    *("term", "estimate", "robustness_value", "robustness_value_interval", "partial_r2", "benchmark"),
    *("benchmark_times", "r2_treatment", "r2_outcome", "bound_low", "bound_high", "bound_conf_low", "bound_conf_high"),
    *("adjusted_std_error", "residual_ratio", "label", "contrast", "note"),
]
#: The position of the outcome among the columns.
_OUTCOME = -1


@dataclass(frozen=True, eq=False)
class _LeastSquares:
    """The linear regression of the outcome on one model's columns, less the aliased ones."""

    design: Design
    #: Row × column, with the outcome last.
    columns: Floats
    #: For each regressor, its position among the model's, and the control behind it ("" for intercept and terms).
    positions: Ints
    owners: Array
    #: The inverse Gram matrix of the regressors, and of the regressors followed by the outcome.
    precision: Floats
    with_outcome: Floats
    #: The rows less the regressors and the levels.
    freedom: int

    def strength_of(self, controls: list[str], place: int) -> Strength:
        """R²(D ~ controls | the other regressors) and R²(Y ~ controls | D, the other regressors)."""
        of_regressors, of_outcome = self._explained_by(controls)
        return Strength(float(of_regressors[place]), of_outcome)

    def strongest(self, place: int) -> list[str]:
        """The control whose omission could bias the term most. The list is empty if the model holds none."""
        return (
            [max(self._bias_factors, key=lambda control: self._bias_factors[control][place])]
            if self._bias_factors
            else []
        )

    def squares(self, target: int, without: list[str]) -> Floats:
        """Each row's share in the target's residual sum of squares, which is its influence on that sum's log."""
        precision = self.with_outcome if target == _OUTCOME else self.precision
        group = np.flatnonzero(np.isin(self.owners, without))
        squares = self.design.sampling.weights * omitted.residuals(self.columns, precision, target, group) ** 2
        return np.asarray(squares / squares.sum())

    @cached_property
    def outcome_squares(self) -> Floats:
        return self.squares(_OUTCOME, [])

    @cached_property
    def _bias_factors(self) -> dict[str, Floats]:
        """Control -> the bias factor that its omission would give each regressor."""
        controls = sorted(set(self.owners.tolist()) - {"", WEAK, *self.design.controls.levels})
        return {control: omitted.bias_factor(*self._explained_by([control])) for control in controls}

    def _explained_by(self, controls: list[str]) -> tuple[Floats, float]:
        group = np.flatnonzero(np.isin(self.owners, controls))
        return omitted.partial_r2(self.precision, group), float(omitted.partial_r2(self.with_outcome, group)[_OUTCOME])


@dataclass(frozen=True, eq=False)
class _ReportedEffect:
    """A term as it is reported: in percentage points, or in a linear model's own units."""

    #: Its position among the regressors of the least squares.
    place: int
    estimate: float
    error: float
    #: The interval's half-width in standard errors.
    critical: float
    #: Each row's influence on the term's coefficient.
    influence: Floats
    #: sd(Y | D, X) / sd(D | X), in the estimate's units.
    residual_ratio: float
    freedom: int
    #: A chance cannot change by over 100 points, between two categories or over a number's standard deviation.
    limit: float

    def possible(self, value: float) -> float:
        return float(np.clip(value, -self.limit, self.limit))


def sensitivity(estimates: Estimates) -> pd.DataFrame:
    """A table of each term's robustness value, and its bounds under a benchmark."""
    if not estimates.models:
        raise InputError(
            f"The method 'hdm' has no sensitivity analysis. Leave {spell('effects.method')} at its default.",
            option="effects.method",
            value="double-selection",
        )
    named = benchmark_of(estimates.design)
    rows = estimates.table[["term", "label", "contrast", "note"]].assign(benchmark="").to_dict("records")
    reported = estimates.table.to_dict("records")
    for model in estimates.models:
        fit = _least_squares(model, named)
        for term in model.terms:
            if effect := _effect(estimates, fit, term, reported[term]):
                benchmark = named or fit.strongest(effect.place)
                rows[term] |= _robustness(effect) | _bounds(fit, effect, benchmark)
    return pd.DataFrame(rows, columns=COLUMNS)


def benchmark_of(design: Design) -> list[str]:
    """The controls that the user named as the benchmark."""
    named = design.variables.select(design.options.benchmark)
    if named and (strays := set(named) - set(design.controls.variables)):
        raise InputError(
            f"{listing(sorted(strays))} is not among the controls, so it cannot be the benchmark. Choose a control, or "
            f"name it under {spell('effects.keep')}.",
            option="effects.benchmark",
        )
    return named


def _least_squares(model: SelectionModel, benchmark: list[str]) -> _LeastSquares:
    """Regress the outcome on a model's columns, and on a benchmark that the lassos passed over.

    A control's strength is defined within the regression.
    """
    design = model.design
    candidates = design.controls.candidates
    unchosen = np.intersect1d(candidates.columns_of(set(benchmark) - set(model.variables)), model.controls.optional)
    added = unchosen[candidates.matrix.is_plain[unchosen]]
    owners = [""] * design.base.shape[1] + model.variables + [candidates.variable_of(column) for column in added]
    columns = side_by_side(model.fit.columns, candidates.matrix.take(added), design.outcome[:, None])
    levels = model.fit.regressors.levels
    if levels.count:  # least squares within the levels has the same coefficients and residuals
        Centring(design.sampling.weights, levels).apply(columns.T[1:])
    gram = weighted_gram(columns, design.sampling.weights)
    regressors = np.flatnonzero(independent(gram[:-1, :-1]))
    with_outcome = np.append(regressors, len(gram) - 1)
    return _LeastSquares(
        design=design,
        columns=columns if len(with_outcome) == len(gram) else columns[:, with_outcome],
        positions=regressors,
        owners=np.array(owners)[regressors],
        precision=np.linalg.inv(gram[np.ix_(regressors, regressors)]),
        with_outcome=np.linalg.inv(gram[np.ix_(with_outcome, with_outcome)]),
        freedom=max(len(columns) - len(regressors) - max(levels.count - len(levels.codes), 0), 2),
    )


def _effect(estimates: Estimates, fit: _LeastSquares, term: int, row: dict[Hashable, Any]) -> _ReportedEffect | None:
    """A term's effect from its `row` of the table, or None if it has no estimate."""
    design = estimates.design
    estimate = row["ame" if design.logit else "estimate"]
    error = row["ame_std_error" if design.logit else "std_error"]
    if np.isnan(estimate) or 1 + term not in fit.positions:
        return None
    place = int(np.searchsorted(fit.positions, 1 + term))
    in_points = 100 if design.logit else 1
    spread_ratio = np.sqrt(fit.precision[place, place] / fit.with_outcome[_OUTCOME, _OUTCOME])
    return _ReportedEffect(
        place=place,
        estimate=estimate,
        error=error,
        critical=(row["ame_high" if design.logit else "conf_high"] - estimate) / error,
        influence=estimates.influence[:, term],
        residual_ratio=spread_ratio * in_points / design.terms[term].unit,
        freedom=fit.freedom,
        limit=100 * len(design.terms[term].parts) / design.terms[term].unit if design.logit else np.inf,
    )


def _robustness(effect: _ReportedEffect) -> dict[Hashable, Any]:
    partial_f = abs(effect.estimate) / effect.residual_ratio
    half_width = effect.critical * effect.error * np.sqrt(effect.freedom / (effect.freedom - 1))
    return {
        "estimate": effect.estimate,
        "robustness_value": omitted.robustness_value(partial_f),
        "robustness_value_interval": omitted.robustness_value(partial_f, half_width / effect.residual_ratio),
        "partial_r2": partial_f**2 / (1 + partial_f**2),
        "residual_ratio": effect.residual_ratio,
    }


def _bounds(fit: _LeastSquares, effect: _ReportedEffect, benchmark: list[str]) -> dict[Hashable, Any]:
    if not set(benchmark) & set(fit.owners):
        return {"note": "There is no benchmark among this term's controls"}
    times = fit.design.options.benchmark_times
    row: dict[Hashable, Any] = {"benchmark": ", ".join(benchmark), "benchmark_times": times}
    observed = fit.strength_of(benchmark, effect.place)
    confounder = omitted.as_strong_as(observed, times)
    if confounder is None:
        return row | {"note": "A confounder so strong would explain all of the term, so there is no bound"}
    bias = float(omitted.bias_factor(confounder.treatment, confounder.outcome)) * effect.residual_ratio

    # The bias is itself an estimate. Taken as known, it gives intervals that cover too seldom.
    on_bias = bias * _influence_on_log_bias(fit, effect.place, benchmark, observed)
    covariance = fit.design.sampling.covariance(np.array([effect.influence, on_bias]).T)
    with_estimate = covariance[0, 1] * effect.error / np.sqrt(covariance[0, 0])
    apart = effect.error**2 + covariance[1, 1]
    low_error = np.sqrt(apart - 2 * with_estimate)
    high_error = np.sqrt(apart + 2 * with_estimate)
    return row | {
        "r2_treatment": confounder.treatment,
        "r2_outcome": confounder.outcome,
        "bound_low": effect.possible(effect.estimate - bias),
        "bound_high": effect.possible(effect.estimate + bias),
        "bound_conf_low": effect.possible(effect.estimate - bias - effect.critical * low_error),
        "bound_conf_high": effect.possible(effect.estimate + bias + effect.critical * high_error),
        "adjusted_std_error": effect.error * omitted.error_factor(confounder, effect.freedom),
    }


def _influence_on_log_bias(fit: _LeastSquares, place: int, benchmark: list[str], observed: Strength) -> Floats:
    """Each row's influence on the log of the bias, by the delta method.

    The bias is a function of four residual sums of squares: of D and of Y, each with and without the benchmark. With
    R² = 1 − with / without, d log R² = (1 − R²) / R² · (d log without − d log with).
    """
    elasticities = omitted.elasticities(observed, fit.design.options.benchmark_times)
    with_benchmark = {place: fit.squares(place, []), _OUTCOME: fit.outcome_squares}
    influence = (with_benchmark[_OUTCOME] - with_benchmark[place]) / 2  # through the residual ratio
    for target, r2, elasticity in zip(
        with_benchmark, (observed.treatment, observed.outcome), elasticities, strict=True
    ):
        influence += elasticity * (1 - r2) / max(r2, 1e-12) * (fit.squares(target, benchmark) - with_benchmark[target])
    return np.asarray(influence)
