"""How much the estimates owe to the choice of controls."""

import numpy as np
import pandas as pd

from pybridge.effects import estimators, inference
from pybridge.effects.design import Design
from pybridge.effects.regression import Regression, regress
from pybridge.effects.selection import select, with_controls

PENALTY_SCALES = (0.5, 0.7, 1.0, 1.4, 2.0)
#: The model with every control is tried only with this many events, or rows, for each coefficient.
_EVENTS_PER_COEFFICIENT = 1.5


def comparison(design: Design) -> pd.DataFrame:
    """The terms with no controls, with those that predict the outcome, with double selection's, and with all."""
    weights, controls, outcome = design.sampling.weights, design.controls, design.outcome
    selection = select(design, weights)
    fits: dict[str, Regression | None] = {
        "unadjusted": regress(design.base, outcome, weights, design.logit),
        "naive post-lasso": selection.first,
        "double selection": estimators.refit(design, selection),
        "all controls": None,
    }
    everything = np.concatenate([controls.kept, controls.optional])
    events = min(outcome.sum(), len(outcome) - outcome.sum()) if design.logit else len(outcome)
    if events >= _EVENTS_PER_COEFFICIENT * (len(everything) + len(design.terms)):
        fits["all controls"] = regress(with_controls(design, design.base, everything), outcome, weights, design.logit)
    return pd.concat([_rows(design, fit).assign(estimator=name) for name, fit in fits.items()], ignore_index=True)


def penalty_path(design: Design) -> pd.DataFrame:
    """Double selection with both penalties scaled."""
    tables = []
    for scale in PENALTY_SCALES:
        fit = estimators.refit(design, select(design, design.sampling.weights, scale))
        tables.append(_rows(design, fit).assign(penalty_scale=scale))
    return pd.concat(tables, ignore_index=True)


def _rows(design: Design, fit: Regression | None) -> pd.DataFrame:
    names = pd.DataFrame({"term": [term.name for term in design.terms], "label": [term.label for term in design.terms]})
    if fit is None:
        return names.assign(note="Too many controls for the number of events")
    estimable = fit.estimable(estimators.term_columns(design, fit))
    scale = np.where(estimable, 1 / np.array([term.unit for term in design.terms]), np.nan)
    solution = estimators.coefficients_of(design, fit)
    spread = solution.uncertainty
    numbers = inference.pointwise(
        solution.coefficients * scale, spread.errors * scale, spread.degrees_of_freedom, design.options.level
    )
    controls = len(fit.coefficients) - len(design.terms) - 1
    return names.assign(**numbers, controls=controls, note=np.where(estimable, "", "Not estimable"))
