"""The regression that double selection ends in: the outcome on all terms and on every control that a step chose."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pybridge.arrays import Floats, Ints
from pybridge.effects.controls import ControlSet
from pybridge.effects.design import Design
from pybridge.effects.variance import Sandwich
from pybridge.numerics.regression import Regression, fit_linear, fit_logit
from pybridge.numerics.regressors import Regressors
from pybridge.numerics.ridge import DENSE_PARTS, WeakSums, no_sums, weak_confounders
from pybridge.numerics.selection import Selector, fit_from_mean
from pybridge.numerics.shapes import Shape

#: With fewer events for each chosen control, a plain logit's coefficients are inflated by over about 1%.
AMPLE_EVENTS = 20
WEAK = "many weak controls"


@dataclass(frozen=True, eq=False)
class ChosenControls:
    """A model's matrix columns, by the step that put them in.

    Levels, such as a hazard model's waves, are not listed.
    """

    kept: Ints
    for_outcome: Ints
    #: One for each of the design's targets.
    for_targets: list[Ints]

    @cached_property
    def added(self) -> Ints:
        """The columns that step 2 chose and step 1 did not."""
        return np.setdiff1d(np.concatenate(self.for_targets), self.for_outcome)

    @property
    def columns(self) -> Ints:
        """All the controls' columns, in the order in which they enter the regression."""
        return np.concatenate([self.kept, self.for_outcome, self.added])


@dataclass(frozen=True, eq=False)
class SelectionModel:
    """The regressions of double selection for one set of controls."""

    design: Design
    controls: ControlSet
    selection: ChosenControls
    #: Step 1's refit. Its stored columns are the first of `fit`'s.
    first: Regression
    #: The final regression, on the intercept, all the design's terms, `selection.columns` and the weak sums.
    fit: Regression
    weak: WeakSums
    unadjusted: Regression
    #: Whether `fit` is Firth's logit.
    bias_reduced: bool = False

    @property
    def terms(self) -> Ints:
        """The positions of the terms that are reported from this model."""
        return self.controls.terms

    @property
    def weak_for(self) -> Ints:
        """For each control that sums many weak confounders, the design's target that it is for."""
        return self.weak.targets

    @cached_property
    def sandwich(self) -> Sandwich:
        return Sandwich(self.design, self.fit, after_selection=len(self.design.controls.optional) > 0)

    @cached_property
    def control_names(self) -> list[str]:
        """The name of each control column that `fit` stores."""
        return self.design.controls.names(self.selection.columns) + self._weak_names

    @cached_property
    def variables(self) -> list[str]:
        """The variable behind each control column that `fit` stores."""
        chosen = map(self.design.controls.candidates.variable_of, self.selection.columns)
        return [*chosen, *[WEAK] * len(self.weak_for)]

    @property
    def is_crowded(self) -> bool:
        """Whether the lassos chose so many controls that the plain logit is biased away from zero."""
        chosen = len(self.selection.for_outcome) + len(self.selection.added) + len(self.weak_for)
        return self.design.logit and self.design.events < AMPLE_EVENTS * chosen

    @property
    def _weak_names(self) -> list[str]:
        targets = self.design.target_names
        return [f"{WEAK} of {targets[target]}" for target in self.weak_for]


def level_columns(design: Design) -> Ints:
    """The matrix columns that are the levels' dummies."""
    controls = design.controls
    columns = np.intersect1d(controls.sets[0].kept, controls.candidates.columns_of(controls.levels))
    return columns[np.isin(controls.matrix.shape[columns], [Shape.LEVEL, Shape.EITHER])]


def fit_unadjusted(design: Design) -> Regression:
    """The outcome on the terms and the levels, with no control. Every model starts from it."""
    levels = design.controls.matrix.as_levels(level_columns(design))
    return fit_from_mean(design.base, design.outcome, design.sampling.weights, design.logit, levels)


def select(
    design: Design, controls: ControlSet, unadjusted: Regression, training: Floats | None = None, scale: float = 1.0
) -> tuple[ChosenControls, Regression]:
    """Run both lassos, and give the controls that they chose with step 1's refit.

    `training` replaces the rows' weights, and is 0 for held-out rows. `scale` multiplies the penalties.
    """
    options = design.options
    sampling = design.sampling
    folds = None
    if options.penalty == "cv":
        folds = sampling.split(options.folds, design.outcome, np.random.default_rng([options.seed, 1]))
    kept = controls.kept[~np.isin(controls.kept, level_columns(design))]
    levels = unadjusted.regressors.levels
    selector = Selector(design.controls.matrix, controls.optional, kept, sampling.cluster, folds, scale, levels)
    if training is None and not len(kept):
        for_outcome, first = selector.for_outcome_given(unadjusted, design.outcome, sampling.weights, design.logit)
    else:
        weights = sampling.weights if training is None else training
        for_outcome, first = selector.for_outcome(design.outcome, weights, design.base, design.logit)
    return ChosenControls(kept, for_outcome, selector.for_targets(design.targets, first.information)), first


def fit_model(design: Design, controls: ControlSet, unadjusted: Regression, scale: float = 1.0) -> SelectionModel:
    """Choose the controls, add a sum of weak confounders where the data show a need, and fit the final regression."""
    selection, first = select(design, controls, unadjusted, scale=scale)
    matrix = design.controls.matrix
    in_first = first.regressors.stored
    chosen = in_first + len(selection.added)
    # Each regression holds the first columns of one array. Room that is never written to takes no memory.
    columns = np.empty((len(design.outcome), chosen + DENSE_PARTS * design.targets.shape[1]), order="F")
    columns[:, :in_first] = first.columns
    first = replace(first, regressors=Regressors(columns[:, :in_first], first.regressors.levels))
    matrix.take(selection.added, out=columns[:, in_first:chosen])

    looks_for_weak = design.options.weak_confounders and len(controls.optional) > 0
    fit = _extended(design, first, columns[:, :chosen], one_step=looks_for_weak)
    weak = no_sums(matrix)
    if looks_for_weak:
        places = np.delete(np.arange(fit.regressors.width), np.s_[1 : 1 + len(design.terms)])
        weak, sums = weak_confounders(
            matrix, controls.optional, selection.columns, fit, places, design.targets, design.sampling
        )
        in_all = chosen + len(weak.targets)
        columns[:, chosen:in_all] = sums
        fit = _extended(design, fit, columns[:, :in_all])
    return SelectionModel(design, controls, selection, first, fit, weak, unadjusted)


def with_reduced_bias(model: SelectionModel) -> SelectionModel:
    """Refit a crowded model by Firth's logit. Rows that the plain logit predicts with certainty stay out.

    Firth's fitted probabilities lean towards ½, which would inflate the marginal effects, so the intercept is fitted
    again until they average the observed rate (Puhr and others 2017).
    """
    plain = model.fit
    if not model.is_crowded or plain.separated.all():
        return model
    outcome = model.design.outcome
    weights = model.design.sampling.weights * ~plain.separated
    # Each step is costly with many columns. There, the last is one that moves a coefficient by about 0.01 standard
    # errors, and it leaves an error of under a tenth of that.
    width = len(plain.coefficients)
    tolerance = 1e-4 * width if width > 50 else 1e-11
    firth = fit_logit(
        plain.columns,
        outcome,
        weights,
        start=plain.coefficients,
        firth=True,
        tolerance=tolerance,
        levels=plain.regressors.levels,
        first_hessian=plain.hessian,
    )
    level = fit_logit(plain.columns[:, :1], outcome, weights, offset=firth.index)
    coefficients = firth.coefficients.copy()
    coefficients[0] += level.coefficients[0]
    residuals = np.where(plain.separated, plain.residuals, firth.residuals)
    fit = replace(firth, coefficients=coefficients, index=level.index, residuals=residuals, separated=plain.separated)
    return replace(model, fit=fit, bias_reduced=True)


def _extended(design: Design, fit: Regression, columns: Floats, one_step: bool = False) -> Regression:
    """Refit on `columns`, which begin with the fit's own.

    With `one_step`, take only one Newton step towards that fit.
    """
    stored = fit.regressors.stored
    more = columns.shape[1] - stored
    outcome = design.outcome
    weights = design.sampling.weights
    levels = fit.regressors.levels
    if not design.logit:
        return fit_linear(columns, outcome, weights, levels=levels)
    if fit.separated.any():  # at such coefficients, sound columns would look aliased
        return fit_from_mean(columns, outcome, weights, True, levels) if more else fit
    start = np.insert(fit.coefficients, stored, np.zeros(more))
    if one_step:
        return fit_logit(columns, outcome, weights, start=start, tolerance=np.inf, levels=levels)
    near = Regressors(columns, levels).bordered(fit.hessian, fit.information, more)
    return fit_logit(columns, outcome, weights, start=start, levels=levels, first_hessian=near)
