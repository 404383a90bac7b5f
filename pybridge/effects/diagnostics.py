"""How much the estimates owe to the choice of controls."""

from collections.abc import Callable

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
    tables = {
        "unadjusted": _rows(design, regress(design.base, outcome, weights, design.logit)),
        "naive post-lasso": _rows(design, selection.first),
        "double selection": _rows(design, estimators.refit(design, selection), estimators.double_selection),
        "all controls": _names(design).assign(note="Too many controls for the number of events"),
    }
    everything = np.concatenate([controls.kept, controls.optional])
    if design.events >= _EVENTS_PER_COEFFICIENT * (len(everything) + len(design.terms)):
        columns = with_controls(design, design.base, everything)
        tables["all controls"] = _rows(design, regress(columns, outcome, weights, design.logit))
    return pd.concat([table.assign(estimator=name) for name, table in tables.items()], ignore_index=True)


def penalty_path(design: Design) -> pd.DataFrame:
    """Double selection with both penalties scaled."""
    tables = []
    for scale in PENALTY_SCALES:
        fit = estimators.refit(design, select(design, design.sampling.weights, scale))
        tables.append(_rows(design, fit, estimators.double_selection).assign(penalty_scale=scale))
    return pd.concat(tables, ignore_index=True)


def _names(design: Design) -> pd.DataFrame:
    return pd.DataFrame([(term.name, term.label) for term in design.terms], columns=["term", "label"])


def _rows(
    design: Design,
    fit: Regression,
    estimator: Callable[[Design, Regression], estimators.Solution] = estimators.coefficients_of,
) -> pd.DataFrame:
    estimable = fit.estimable(estimators.term_columns(design, fit))
    scale = np.where(estimable, 1 / design.units, np.nan)
    solution = estimator(design, fit)
    spread = solution.uncertainty
    numbers = inference.pointwise(
        solution.coefficients * scale, spread.errors * scale, spread.degrees_of_freedom, design.options.level
    )
    controls = len(fit.coefficients) - len(design.terms) - 1
    return _names(design).assign(**numbers, controls=controls, note=np.where(estimable, "", "Not estimable"))
