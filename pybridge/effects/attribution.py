"""What the controls did to each term: how they take it from its unadjusted estimate to its adjusted one.

A control's *contribution* is minus its coefficient times the slope of its regression on the terms, under the final
fit's weights. In a linear model these add up to the adjusted estimate less the unadjusted one (Gelbach 2016). In a
logit, controls also change the scale (Karlson, Holm and Breen 2012), so the row "rescaling" completes the sum.

A control's *shift* is what taking it alone out of the final regression would undo. With V the inverse Hessian and G its
columns, a term t's coefficient becomes β[t] − V[t, G] V[G, G]⁻¹ β[G], and its variance V[t, t] − V[t, G] V[G, G]⁻¹
V[G, t]. That is exact for least squares, and one Newton step for a logit. It misses controls that stand in for others.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pybridge.arrays import Array, Floats, Ints
from pybridge.effects import estimators
from pybridge.effects.analysis import Estimates
from pybridge.effects.models import WEAK, SelectionModel
from pybridge.numerics.algebra import independent, solve
from pybridge.numerics.regression import expit

#: The rows that are no single control.
OTHERS = "other controls"
METHOD = "method"
RESCALING = "rescaling"
#: The most controls that are listed for a term: by their contribution, and by their cost in precision.
_MOST_BY_CONTRIBUTION = 8
_MOST_BY_ERROR = 3
_COLUMNS = [
    *("term", "control", "contribution", "std_error", "source", "shift", "shift_in_errors", "error_ratio"),
    *("estimate_without", "label", "contrast"),
]


def attribution(estimates: Estimates) -> pd.DataFrame:
    """Tabulate the contributions to each term: its leading controls, and then the rest.

    `source` is "chosen" or "weak sum" for a single control.

    `error_ratio` is the model-based standard error with the control over that without it.
    """
    table = estimates.table
    is_estimated = table["estimate"].notna().to_numpy()
    unadjusted = estimators.coefficients_of(estimates.unadjusted).uncertainty.influence / estimates.design.units
    parts = {}
    for model in estimates.models:
        if model.variables:
            decomposition = _Decomposition(model)
            alone = _without_each(model)
            for term in model.terms[is_estimated[model.terms]].tolist():
                parts[term] = _rows_of(estimates, decomposition, term, alone[alone["place"] == term], unadjusted)
    if not parts:
        return pd.DataFrame(columns=_COLUMNS)
    found = pd.concat([parts[term].assign(place=term) for term in sorted(parts)], ignore_index=True)
    terms = table.iloc[found["place"]].reset_index(drop=True)
    return found.assign(
        **{name: terms[name] for name in ("term", "label", "contrast")},
        shift_in_errors=found["shift"] / terms["std_error"],
        estimate_without=terms["estimate"] - found["shift"],
    )[_COLUMNS]


@dataclass(frozen=True, eq=False)
class _Decomposition:
    """The controls' part in a model's index, variable by variable.

    A weak sum is a combination of the matrix's columns, less its fit on the chosen ones. Its coefficient is passed on
    to those columns, so that each part belongs to one of the user's variables.
    """

    model: SelectionModel

    @cached_property
    def names(self) -> Array:
        """The variables, in the order of the matrix's predictors."""
        return np.array([item.name for item in self.model.design.controls.candidates.items])

    @cached_property
    def owners(self) -> Ints:
        """For each chosen column, its variable."""
        return np.asarray(self.model.design.controls.matrix.predictor[self.model.selection.columns])

    @cached_property
    def _chosen(self) -> slice:
        """The places of the chosen columns among the coefficients."""
        start = self.model.design.base.shape[1]
        return slice(start, start + len(self.owners))

    @cached_property
    def _weak(self) -> slice:
        return slice(self._chosen.stop, self.model.fit.regressors.stored)

    @cached_property
    def _weak_on_chosen(self) -> Floats:
        """Chosen column × weak sum: the coefficients of the fit that was taken off each sum."""
        model = self.model
        fit = model.fit
        taken_off = model.design.controls.matrix.times(model.weak.coefficients) - fit.columns[:, self._weak]
        places = np.r_[0, self._chosen, fit.regressors.stored : fit.regressors.width]
        cross = fit.regressors.cross(fit.information[:, None] * taken_off)[places]
        return solve(fit.hessian[np.ix_(places, places)], cross)[1 : 1 + len(self.owners)]

    @cached_property
    def _base_inverse(self) -> Floats:
        """The inverse Gram matrix of the unadjusted model's regressors, under the final fit's weights."""
        fit = self.model.fit
        places = np.r_[: self._chosen.start, fit.regressors.stored : fit.regressors.width]
        return solve(fit.hessian[np.ix_(places, places)], np.eye(len(places)))

    def slope_weights(self, term: int) -> Floats:
        """For each row, its weight in the term's slope when any column is regressed on the terms and the levels."""
        return np.asarray(
            self.model.fit.information * self.model.unadjusted.regressors.times(self._base_inverse[1 + term])
        )

    def gradients(self, slope_weights: Floats) -> Floats:
        """Variable × coefficient: the variables' contributions are these times the coefficients."""
        model = self.model
        matrix = model.design.controls.matrix
        slopes = model.fit.regressors.cross(slope_weights)[self._chosen]
        gradients = np.zeros((len(self.names), model.fit.regressors.width))
        gradients[self.owners, np.r_[self._chosen]] = -slopes
        if len(model.weak_for):
            of_sums = gradients[:, self._weak]
            np.subtract.at(of_sums, matrix.predictor, matrix.cross(slope_weights[:, None]) * model.weak.coefficients)
            np.add.at(of_sums, self.owners, slopes[:, None] * self._weak_on_chosen)
        return gradients

    def parts_of_index(self, members: Floats) -> Floats:
        """Row × group: each group's part in the index. `members` is variable × group, 1 for a group's variables."""
        model = self.model
        matrix = model.design.controls.matrix
        beta = model.fit.coefficients
        if not len(model.weak_for):
            return np.asarray(model.fit.columns[:, self._chosen] @ (beta[self._chosen, None] * members[self.owners]))
        of_chosen = beta[self._chosen] - self._weak_on_chosen @ beta[self._weak]
        of_matrix = model.weak.coefficients @ beta[self._weak]
        through_chosen = model.fit.columns[:, self._chosen] @ (of_chosen[:, None] * members[self.owners])
        return np.asarray(through_chosen + matrix.times(of_matrix[:, None] * members[matrix.predictor]))

    def influence(self, slope_weights: Floats, gradients: Floats, members: Floats) -> Floats:
        """Row × group: each row's share in the error of a group's contribution, through coefficients and slopes."""
        fit = self.model.fit
        base = self.model.unadjusted.regressors
        parts = self.parts_of_index(members)
        residuals = parts - base.times(self._base_inverse @ base.cross(fit.information[:, None] * parts))
        through_slopes = -slope_weights[:, None] * residuals
        of_groups = gradients.T @ members
        if self.model.design.logit:  # the weights p(1 − p) of the slopes depend on the coefficients too
            of_groups += fit.regressors.cross((1 - 2 * expit(fit.index))[:, None] * through_slopes)
        return np.asarray(self.model.sandwich.influence(fit.instruments(of_groups)) + through_slopes)


def _rows_of(
    estimates: Estimates, decomposition: _Decomposition, term: int, alone: pd.DataFrame, unadjusted: Floats
) -> pd.DataFrame:
    """Tabulate one term's contributions.

    `alone` has the term's rows of `_without_each`, and `unadjusted` is each row's influence on the unadjusted
    estimates.
    """
    design = estimates.design
    model = decomposition.model
    names = decomposition.names
    slope_weights = decomposition.slope_weights(term) / design.units[term]
    gradients = decomposition.gradients(slope_weights)
    contributions = gradients @ model.fit.coefficients

    by_size = np.argsort(-np.abs(contributions), kind="stable")
    by_size = by_size[gradients[by_size].any(axis=1)]
    costly = alone[alone["control"] != WEAK].nlargest(_MOST_BY_ERROR, "error_ratio")["control"]
    listed = by_size[(np.arange(len(by_size)) < _MOST_BY_CONTRIBUTION) | np.isin(names[by_size], costly)]
    members = (np.arange(len(names))[:, None] == listed) * 1.0
    labels = names[listed].tolist()
    if len(listed) < len(by_size):
        members = np.column_stack([members, 1 - members.sum(axis=1)])
        labels.append(OTHERS)
    values = list(contributions @ members)
    influences = list(decomposition.influence(slope_weights, gradients, members).T)

    for label, value, influence in _remainders(estimates, model, term, unadjusted[:, term]):
        is_last = label == RESCALING
        values.append(value - is_last * contributions.sum())
        influences.append(influence - is_last * np.sum(influences[: members.shape[1]], axis=0))
        labels.append(label)
    sources = np.where(np.isin(listed, decomposition.owners), "chosen", "weak sum").tolist()
    rows = pd.DataFrame(
        {
            "control": labels,
            "contribution": values,
            "std_error": np.sqrt(design.sampling.variances(np.array(influences).T)),
            "source": sources + [""] * (len(labels) - len(sources)),
        }
    )
    return rows.merge(alone.drop(columns="place"), how="left", on="control")


def _remainders(
    estimates: Estimates, model: SelectionModel, term: int, unadjusted_influence: Floats
) -> Iterator[tuple[str, float, Floats]]:
    """Yield the parts of the change that belong to no control, each with its label and the rows' influence.

    They are the step from the final regression to another method's estimate, and that from the unadjusted logit to the
    final one.
    """
    design = estimates.design
    row = estimates.table.iloc[term]
    estimate = row["estimate"]
    influence = estimates.influence[:, term]
    if design.options.method != "double-selection":
        pick = estimators.term_columns(design, model.fit)[:, [term]] / design.units[term]
        own_estimate = float(model.fit.coefficients @ pick[:, 0])
        own_influence = model.sandwich.influence(model.fit.instruments(pick))[:, 0]
        yield METHOD, estimate - own_estimate, influence - own_influence
        estimate, influence = own_estimate, own_influence
    if design.logit:
        yield RESCALING, estimate - row["unadjusted"], influence - unadjusted_influence


def _without_each(model: SelectionModel) -> pd.DataFrame:
    """Work out what leaving out each control would do: a row for each term and control, with its `shift` and
    `error_ratio`.
    """
    design = model.design
    fit = model.fit
    levels = fit.regressors.levels.count
    # Of aliased columns, a control gives way to a level.
    order = np.r_[: design.base.shape[1], fit.regressors.stored : fit.regressors.width]
    order = np.r_[order, design.base.shape[1] : fit.regressors.stored]
    kept = order[independent(fit.hessian[np.ix_(order, order)])]
    variance = np.linalg.inv(fit.hessian[np.ix_(kept, kept)])
    # The same fit, written without the aliased columns.
    coefficients = variance @ fit.hessian[kept] @ fit.coefficients
    owners = np.array([""] * design.base.shape[1] + model.variables + [""] * levels)[kept]
    terms = model.terms[np.isin(1 + model.terms, kept)]
    places = np.flatnonzero(np.isin(kept, 1 + terms))
    residual_squares = fit.information @ fit.residuals**2
    rows = []
    for control in sorted(set(owners.tolist()) - {""}):
        group = np.flatnonzero(owners == control)
        precision = np.linalg.inv(variance[np.ix_(group, group)])
        cross = variance[np.ix_(places, group)]
        shifts = cross @ precision @ coefficients[group] / design.units[terms]
        variance_with = np.diag(variance)[places]
        variance_without = variance_with - np.sum(cross @ precision * cross, axis=1)
        if not design.logit:  # the residuals grow by what the control explained
            variance_without *= 1 + coefficients[group] @ precision @ coefficients[group] / residual_squares
        ratios = np.sqrt(variance_with / variance_without)
        rows += [(term, control, *figures) for term, *figures in zip(terms, shifts, ratios, strict=True)]
    table = pd.DataFrame(rows, columns=["place", "control", "shift", "error_ratio"])
    return table.astype({"shift": float, "error_ratio": float})
