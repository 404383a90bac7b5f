"""One analysis from design to tables."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count

import numpy as np
import pandas as pd

from pybridge.arrays import Floats
from pybridge.effects import estimability, estimators, hdm, inference
from pybridge.effects.design import Design
from pybridge.effects.estimators import Solution
from pybridge.effects.margins import margin_columns, subgroup_contrasts
from pybridge.effects.models import WEAK, SelectionModel, fit_model, fit_unadjusted, with_reduced_bias
from pybridge.effects.terms import Term
from pybridge.effects.variance import Sandwich, Uncertainty, rescaled
from pybridge.errors import InputError, nearest
from pybridge.numerics.algebra import solve
from pybridge.numerics.regression import Regression
from pybridge.progress import Progress, unwatched

#: The step that chose a control, what it was chosen for, and its name.
_Choice = tuple[str, str, str]


@dataclass(frozen=True, eq=False, repr=False)
class Estimates:
    """The effects of all terms, with the models that they come from."""

    #: One row a term. A term that cannot be estimated has no numbers, and its `note` says why.
    table: pd.DataFrame
    covariance: pd.DataFrame
    #: A Wald test for each treatment and interaction.
    tests: pd.DataFrame
    #: Main effect + interaction in each subgroup.
    subgroups: pd.DataFrame
    #: The controls that each step chose.
    selected: pd.DataFrame
    #: The columns that were not allowed as controls, and why.
    left_out: pd.DataFrame
    #: Whether some coefficients are Firth's, since events are few for the controls chosen.
    bias_reduced: bool
    design: Design
    #: The final regressions: one, or several if terms differ in their controls. There are none under method "hdm".
    models: list[SelectionModel]
    #: Row used × term: each row's share in the estimate's error, with its weight, in the table's units.
    influence: Floats
    #: The regression on the terms and the levels alone.
    unadjusted: Sandwich

    def contrast(self, weights: Mapping[str, float]) -> pd.Series:
        """Estimate a linear combination of terms, such as {"educ=high": 1, "educ=medium": -1}."""
        terms = self.table["term"].tolist()
        if unknown := [name for name in weights if name not in terms]:
            raise InputError(f"There is no term '{unknown[0]}'. {nearest(unknown[0], terms)}")
        if not any(weights.values()):
            raise InputError("A contrast needs at least one term with a weight other than 0.")
        combined = inference.combine(
            np.array([[weights.get(term, 0) for term in terms]], dtype=float),
            self.table["estimate"].to_numpy(),
            self.covariance.to_numpy(),
            self.table["df"].to_numpy(),
            self.design.options.level,
        )
        return pd.Series({name: values[0] for name, values in combined.items()})

    @cached_property
    def controls_chosen(self) -> int:
        """How many control columns the models hold, without the levels and the sums of weak controls."""
        return len(set(self.selected["control"].tolist()) - {WEAK})

    def model_of(self, term: int) -> SelectionModel:
        """The model that the term at this position is reported from."""
        return next(model for model in self.models if term in model.terms)


@dataclass(frozen=True, eq=False)
class _MethodResult:
    """What a method makes of every term, in the terms' internal units."""

    solution: Solution
    #: For each term, why it has no estimate; empty if it has one.
    problems: list[str]
    #: For each term, the share of its variance that the controls leave.
    variation_left: Floats
    selected: list[_Choice]
    #: The table's columns for marginal effects.
    margins: dict[str, Floats] = field(default_factory=dict)
    models: list[SelectionModel] = field(default_factory=list)


def analyse(design: Design, progress: Progress = unwatched) -> Estimates:
    """Estimate the design's terms by its method, with their intervals, bands and tests in the original units."""
    options = design.options
    unadjusted = Sandwich(design, fit_unadjusted(design), after_selection=False)
    result = _as_hdm(design) if options.method == "hdm" else _by_selection(design, unadjusted.fit, progress)
    problems = estimability.all_problems(result.solution, result.problems)
    estimability.require_an_estimate(design, problems)

    one_if_estimated = np.where([not problem for problem in problems], 1.0, np.nan)
    to_own_units = one_if_estimated / design.units
    uncertainty = result.solution.uncertainty
    estimates = result.solution.coefficients * to_own_units
    covariance = uncertainty.covariance * np.outer(to_own_units, to_own_units)
    freedom = uncertainty.degrees_of_freedom * one_if_estimated

    numbers = inference.pointwise(estimates, np.sqrt(np.diag(covariance)), freedom, options.level)
    numbers |= inference.simultaneous(estimates, covariance, freedom, options.level, options.seed)
    numbers |= {name: values * to_own_units for name, values in result.solution.extra.items()}
    if design.logit:
        numbers |= inference.odds_ratios(numbers)
    numbers |= {name: values * one_if_estimated for name, values in result.margins.items()}
    numbers |= _unadjusted_columns(unadjusted)
    numbers |= {"df": freedom, "variation_left": result.variation_left * one_if_estimated}

    names = [term.name for term in design.terms]
    left_out = design.controls.left_out
    subgroups, weights = subgroup_contrasts(design.terms)
    selected = pd.DataFrame(result.selected, columns=["step", "target", "control"])
    return Estimates(
        table=_table(design, numbers, problems),
        covariance=pd.DataFrame(covariance, index=names, columns=names),
        tests=inference.wald_tests([term.variable for term in design.terms], estimates, covariance, freedom),
        subgroups=pd.DataFrame(subgroups | inference.combine(weights, estimates, covariance, freedom, options.level)),
        selected=selected,
        left_out=pd.DataFrame({"column": list(left_out), "reason": list(left_out.values())}),
        bias_reduced=any(model.bias_reduced for model in result.models),
        design=design,
        models=result.models,
        influence=uncertainty.influence * to_own_units,
        unadjusted=unadjusted,
    )


def _unadjusted_columns(unadjusted: Sandwich) -> dict[str, Floats]:
    numbers = estimators.reported(unadjusted)
    names = {"estimate": "", "std_error": "_std_error", "conf_low": "_low", "conf_high": "_high", "p_value": "_p_value"}
    return {f"unadjusted{ending}": numbers[source] for source, ending in names.items()}


def _table(design: Design, numbers: dict[str, Floats], problems: list[str]) -> pd.DataFrame:
    terms = design.terms
    return pd.DataFrame(
        {
            "term": [term.name for term in terms],
            **numbers,
            "n": len(design.outcome),
            "label": [term.label for term in terms],
            "variable": [term.variable for term in terms],
            "reference": [term.reference for term in terms],
            "contrast": [term.contrast for term in terms],
            "group": [_group(design, term) for term in terms],
            "note": [f"Not estimable: {problem}" if problem else "" for problem in problems],
        }
    )


def _by_selection(design: Design, unadjusted: Regression, progress: Progress) -> _MethodResult:
    """Fit a model for each set of controls, and take each term from its own."""
    options = design.options
    sets = design.controls.sets
    steps = len(sets) * (2 + (options.folds * options.repeats if options.method == "cross-fit" else 0))
    done = count()

    def step_done() -> None:
        progress(next(done), steps)

    step_done()
    results = []
    for controls in sets:
        model = fit_model(design, controls, unadjusted)
        step_done()
        results.append(_from_model(model, step_done))
        step_done()
    return results[0] if len(results) == 1 else _joined_results(design, results)


def _from_model(model: SelectionModel, step_done: Callable[[], None]) -> _MethodResult:
    design = model.design
    problems = estimability.unestimable(model)
    if len(design.controls.sets) == 1:
        estimability.require_an_estimate(design, problems)
    if design.options.method == "optimal-instrument":
        solution = estimators.optimal_instrument(model)
    elif design.options.method == "cross-fit":
        solution = estimators.cross_fit(model, step_done)
    else:
        model = with_reduced_bias(model)
        solution = estimators.coefficients_of(model.sandwich)
    margins = margin_columns(model, solution) if design.logit else {}
    return _MethodResult(solution, problems, _variation_left(model), _selected(model), margins, [model])


def _joined_results(design: Design, results: list[_MethodResult]) -> _MethodResult:
    """Join the models' results, taking each term from its own model.

    The rows' influence gives the correlations across models.
    """
    source = np.zeros(len(design.terms), dtype=int)
    for place, result in enumerate(results):
        source[result.models[0].terms] = place

    def own(by_model: list[Floats]) -> Floats:
        return np.stack([by_model[place][..., term] for term, place in enumerate(source)], axis=-1)

    solutions = [result.solution for result in results]
    uncertainties = [solution.uncertainty for solution in solutions]
    influence = own([uncertainty.influence for uncertainty in uncertainties])
    covariance = rescaled(
        design.sampling.covariance(influence), own([uncertainty.errors**2 for uncertainty in uncertainties])
    )
    solution = Solution(
        own([each.coefficients for each in solutions]),
        Uncertainty(covariance, own([uncertainty.degrees_of_freedom for uncertainty in uncertainties]), influence),
        {name: own([each.extra[name] for each in solutions]) for name in solutions[0].extra},
    )
    return _MethodResult(
        solution,
        problems=[results[place].problems[term] for term, place in enumerate(source)],
        variation_left=own([result.variation_left for result in results]),
        selected=list(dict.fromkeys(choice for result in results for choice in result.selected)),
        margins={name: own([result.margins[name] for result in results]) for name in results[0].margins},
        models=[result.models[0] for result in results],
    )


def _as_hdm(design: Design) -> _MethodResult:
    problem = hdm.problem_of(design)
    result = hdm.run(problem)
    selected = [
        (step, term.name, problem.names[column])
        for step, chosen in (("outcome", result.for_outcome), ("treatment", result.for_term))
        for term, row in zip(design.terms, chosen, strict=True)
        for column in np.flatnonzero(row)
        if problem.names[column] != term.name
    ]
    problems = [hdm.FITTED_EXACTLY if determined else "" for determined in result.determined]
    return _MethodResult(result.solution, problems, result.variation_left, selected)


def _variation_left(model: SelectionModel) -> Floats:
    """The share of each term's weighted variance that the chosen controls do not explain."""
    gram = model.fit.hessian
    terms = np.arange(1, 1 + len(model.design.terms))
    controls = np.delete(np.arange(len(gram)), terms)
    cross = gram[np.ix_(controls, terms)]
    squares = np.diag(gram)[terms]
    unexplained = squares - np.sum(cross * solve(gram[np.ix_(controls, controls)], cross), axis=0)
    total = squares - gram[0, terms] ** 2 / gram[0, 0]
    return np.asarray(np.clip(unexplained / np.maximum(total, 1e-300), 0, 1))


def _selected(model: SelectionModel) -> list[_Choice]:
    """List the controls by the step that chose them. A term's own choices come from its own model only."""
    design = model.design
    selection = model.selection
    names = dict(zip(selection.columns.tolist(), model.control_names, strict=False))
    targets = design.target_names
    reported = {design.terms[term].variable for term in model.terms}
    references = [factor.name for factor in design.factors if len(factor.categories) > 2]
    own = [*model.terms, *(len(design.terms) + at for at, name in enumerate(references) if name in reported)]
    choices = [("kept", "", names[column]) for column in np.intersect1d(selection.kept, design.controls.kept)]
    choices += [("outcome", design.options.outcome, names[column]) for column in selection.for_outcome]
    choices += [("treatment", targets[at], names[column]) for at in own for column in selection.for_targets[at]]
    return choices + [("weak", targets[at], WEAK) for at in np.unique(model.weak_for) if at in own]


def _group(design: Design, term: Term) -> str:
    """An interaction goes with its own heading, else with one of its treatments', else under Interactions."""
    names = [factor.name for factor in term.factors]
    headings = [design.groups[key] for key in (":".join(names), ":".join(names[::-1]), *names) if key in design.groups]
    return headings[0] if headings else "Interactions" if len(names) > 1 else ""
