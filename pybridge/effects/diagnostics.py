"""How much the estimates owe to the choice of controls."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pybridge.effects import estimators
from pybridge.effects.controls import ControlSet
from pybridge.effects.design import Design
from pybridge.effects.inference import odds_ratios
from pybridge.effects.margins import margins_of
from pybridge.effects.models import fit_model, fit_unadjusted, level_columns, with_reduced_bias
from pybridge.effects.variance import Sandwich
from pybridge.numerics.regression import Regression, regress

PENALTY_SCALES = (0.5, 0.7, 1.0, 1.4, 2.0)
#: The model with every control is tried only with this many events, or rows, for each coefficient.
_EVENTS_PER_COEFFICIENT = 1.5


def unadjusted_table(unadjusted: Sandwich) -> pd.DataFrame:
    """The terms without any control, on every scale, under the column names of the main table."""
    numbers = estimators.reported(unadjusted)
    if unadjusted.design.logit:
        one_if_estimated = np.where(np.isnan(numbers["estimate"]), np.nan, 1)
        numbers |= odds_ratios(numbers)
        numbers |= {name: values * one_if_estimated for name, values in margins_of(unadjusted, unadjusted.fit).items()}
    return pd.DataFrame(numbers)


def comparison(design: Design) -> pd.DataFrame:
    """The terms with no controls, with those that predict the outcome, with double selection's, and with all."""
    sets = design.controls.sets
    unadjusted = fit_unadjusted(design)
    models = [fit_model(design, controls, unadjusted) for controls in sets]
    fits: dict[str, list[Regression | None]] = {
        "unadjusted": [unadjusted] * len(sets),
        "naive post-lasso": [model.first for model in models],
        "double selection": [with_reduced_bias(model).fit for model in models],
        "all controls": [_with_all_controls(design, controls, unadjusted) for controls in sets],
    }
    tables = [_table(design, each).assign(estimator=name) for name, each in fits.items()]
    return pd.concat(tables, ignore_index=True)


def penalty_path(design: Design) -> pd.DataFrame:
    """Repeat double selection with both penalties scaled up and down."""
    unadjusted = fit_unadjusted(design)
    tables = []
    for scale in PENALTY_SCALES:
        models = (
            with_reduced_bias(fit_model(design, controls, unadjusted, scale)) for controls in design.controls.sets
        )
        tables.append(_table(design, [model.fit for model in models]).assign(penalty_scale=scale))
    return pd.concat(tables, ignore_index=True)


def _with_all_controls(design: Design, controls: ControlSet, unadjusted: Regression) -> Regression | None:
    """The regression on every candidate, each number as one line. It is None if the events are too few."""
    columns = np.concatenate([controls.kept, controls.optional[design.controls.matrix.is_plain[controls.optional]]])
    if design.events < _EVENTS_PER_COEFFICIENT * (len(columns) + len(design.terms)):
        return None
    x = unadjusted.regressors.beside(design.controls.matrix.take(columns[~np.isin(columns, level_columns(design))]))
    return regress(x.columns, design.outcome, design.sampling.weights, design.logit, levels=x.levels)


def _table(design: Design, fits: Sequence[Regression | None]) -> pd.DataFrame:
    """A table with a row for each term, taken from the fit of that term's set of controls."""
    parts = [_rows(design, fit).iloc[each.terms] for fit, each in zip(fits, design.controls.sets, strict=True)]
    return pd.concat(parts).sort_index()


def _rows(design: Design, fit: Regression | None) -> pd.DataFrame:
    names = pd.DataFrame([(term.name, term.label) for term in design.terms], columns=["term", "label"])
    if fit is None:
        return names.assign(note="Too many controls for the number of events")
    controls = fit.regressors.stored - len(design.terms) - 1
    after_selection = controls > 0 and len(design.controls.optional) > 0
    numbers = estimators.reported(Sandwich(design, fit, after_selection))
    return names.assign(**numbers, controls=controls, note=np.where(np.isnan(numbers["estimate"]), "Not estimable", ""))
