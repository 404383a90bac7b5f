"""How strong an unobserved confounder would have to be, to change each term's conclusion.

A logit's effects are judged in percentage points. The bias comes from the linear probability model with the same
controls, whose coefficient is a weighted average of the marginal effects. The bound is then that of Chernozhukov and
others (2022) for the partially linear model, which in a linear model is Cinelli and Hazlett's (2020).
"""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pybridge.arrays import Floats, Ints
from pybridge.effects import omitted
from pybridge.effects.analysis import Estimates
from pybridge.effects.design import Design
from pybridge.effects.models import WEAK, Model
from pybridge.effects.omitted import Strength
from pybridge.errors import InputError, listing, spell
from pybridge.numerics.algebra import independent, side_by_side, weighted_gram

COLUMNS = [
    *("term", "estimate", "robustness_value", "robustness_value_interval", "partial_r2"),
    *("benchmark", "benchmark_times", "r2_treatment", "r2_outcome"),
    *("bound_low", "bound_high", "bound_conf_low", "bound_conf_high", "residual_ratio", "label", "contrast", "note"),
]


@dataclass(frozen=True, eq=False)
class _LeastSquares:
    """The outcome on one model's columns, less the aliased ones."""

    #: For each column, its position among the model's, and the control behind it ("" for intercept and terms).
    columns: Ints
    owners: list[str]
    #: The inverse Gram matrix of the columns, and of the columns followed by the outcome.
    precision: Floats
    with_outcome: Floats

    def strength_of(self, controls: list[str], term: int) -> Strength:
        """R²(D ~ controls | the other columns) and R²(Y ~ controls | D, the other columns)."""
        group = np.flatnonzero(np.isin(self.owners, controls))
        return Strength(
            omitted.partial_r2(self.precision, term, group), omitted.partial_r2(self.with_outcome, -1, group)
        )


def sensitivity(estimates: Estimates) -> pd.DataFrame:
    """One row for each term."""
    design = estimates.design
    if not estimates.models:
        raise InputError(
            f"The method 'hdm' has no sensitivity analysis. Leave {spell('effects.method')} at its default.",
            option="effects.method",
            value="double-selection",
        )
    named = benchmark_of(design)
    reported = estimates.table.to_dict("records")
    rows = [{key: term[key] for key in ("term", "label", "contrast", "note")} | {"benchmark": ""} for term in reported]
    for model in estimates.models:
        fit = _least_squares(model, named)
        for term in model.terms:
            if not reported[term]["note"]:
                rows[term] |= _for_term(design, fit, term, reported[term], named)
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


def _least_squares(model: Model, benchmark: list[str]) -> _LeastSquares:
    """A benchmark that the lassos did not choose is added, since its strength is that within the regression."""
    design = model.design
    candidates = design.controls.candidates
    unchosen = candidates.columns_of(set(benchmark) - set(model.variables))
    added = unchosen[candidates.matrix.is_plain[unchosen]]
    owners = [""] * design.base.shape[1] + model.variables + [candidates.variable_of(column) for column in added]
    columns = side_by_side(model.fit.columns, candidates.matrix.take(added), design.outcome[:, None])
    gram = weighted_gram(columns, design.sampling.weights)
    kept = np.flatnonzero(independent(gram[:-1, :-1]))
    with_outcome = np.append(kept, len(gram) - 1)
    return _LeastSquares(
        columns=kept,
        owners=[owners[column] for column in kept],
        precision=np.linalg.inv(gram[np.ix_(kept, kept)]),
        with_outcome=np.linalg.inv(gram[np.ix_(with_outcome, with_outcome)]),
    )


def _for_term(
    design: Design, fit: _LeastSquares, term: int, reported: dict[Hashable, Any], named: list[str]
) -> dict[str, Any]:
    names = ("ame", "ame_low", "ame_high") if design.logit else ("estimate", "conf_low", "conf_high")
    estimate, low, high = (reported[name] for name in names)
    if np.isnan(estimate) or 1 + term not in fit.columns:
        return {"note": "No marginal effect could be estimated"}
    place = int(np.searchsorted(fit.columns, 1 + term))
    freedom = max(len(design.outcome) - len(fit.columns), 2)
    # sd(Y | D, X) / sd(D | X), in the estimate's units
    residual_ratio = np.sqrt(fit.precision[place, place] / fit.with_outcome[-1, -1]) / design.units[term]
    residual_ratio *= 100 if design.logit else 1
    half_width = (high - low) / 2
    partial_f = abs(estimate) / residual_ratio
    critical_f = half_width / residual_ratio * np.sqrt(freedom / (freedom - 1))
    row: dict[str, Any] = {
        "estimate": estimate,
        "robustness_value": omitted.robustness_value(partial_f),
        "robustness_value_interval": omitted.robustness_value(partial_f, critical_f),
        "partial_r2": partial_f**2 / (1 + partial_f**2),
        "residual_ratio": residual_ratio,
    }

    benchmark = named or _strongest(design, fit, place)
    if not benchmark:
        return row | {"note": "No control was chosen, so none can serve as the benchmark"}
    times = design.options.benchmark_times
    row |= {"benchmark": ", ".join(benchmark), "benchmark_times": times}
    confounder = omitted.as_strong_as(fit.strength_of(benchmark, place), times)
    if confounder is None:
        return row | {"note": "A confounder so strong would explain all of the term, so there is no bound"}
    bias = float(omitted.bias_factor(confounder.treatment, confounder.outcome)) * residual_ratio
    margin = bias + half_width * omitted.error_factor(confounder, freedom)
    return row | {
        "r2_treatment": confounder.treatment,
        "r2_outcome": confounder.outcome,
        "bound_low": estimate - bias,
        "bound_high": estimate + bias,
        "bound_conf_low": estimate - margin,
        "bound_conf_high": estimate + margin,
    }


def _strongest(design: Design, fit: _LeastSquares, term: int) -> list[str]:
    """The control whose omission could bias the term most. The list is empty if the model holds none."""

    def harm(control: str) -> float:
        strength = fit.strength_of([control], term)
        return float(omitted.bias_factor(strength.treatment, strength.outcome))

    controls = sorted(set(fit.owners) - {"", WEAK, *design.controls.levels})
    return [max(controls, key=harm)] if controls else []
