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
from pybridge.effects.models import WEAK, Model, fit_model, fit_unadjusted, with_reduced_bias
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
    models: list[Model]
    #: Row used × term: each row's share in the estimate's error, with its weight, in the table's units.
    influence: Floats
    #: The regression on the terms and the levels alone.
    unadjusted: Sandwich

    def contrast(self, weights: Mapping[str, float]) -> pd.Series:
        """A linear combination of terms, such as {"educ=high": 1, "educ=medium": -1}."""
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

    def model_of(self, term: int) -> Model:
        """The model that the term at this position is reported from."""
        return next(model for model in self.models if term in model.terms)


@dataclass(frozen=True, eq=False)
class _Answer:
    """What a method makes of every term, in the terms' internal units."""

    solution: Solution
    #: For each term, why it has no estimate; empty if it has one.
    problems: list[str]
    #: For each term, the share of its variance that the controls leave.
    variation_left: Floats
    selected: list[_Choice]
    #: The table's columns for marginal effects.
    margins: dict[str, Floats] = field(default_factory=dict)
    models: list[Model] = field(default_factory=list)


def analyse(design: Design, progress: Progress = unwatched) -> Estimates:
    options = design.options
    unadjusted = Sandwich(design, fit_unadjusted(design), after_selection=False)
    answer = _as_hdm(design) if options.method == "hdm" else _by_selection(design, unadjusted.fit, progress)
    problems = estimability.all_problems(answer.solution, answer.problems)
    estimability.require_an_estimate(design, problems)

    one_if_estimated = np.where([not problem for problem in problems], 1.0, np.nan)
    to_own_units = one_if_estimated / design.units
    spread = answer.solution.uncertainty
    estimates = answer.solution.coefficients * to_own_units
    covariance = spread.covariance * np.outer(to_own_units, to_own_units)
    freedom = spread.degrees_of_freedom * one_if_estimated

    numbers = inference.pointwise(estimates, np.sqrt(np.diag(covariance)), freedom, options.level)
    numbers |= inference.simultaneous(estimates, covariance, freedom, options.level, options.seed)
    numbers |= {name: values * to_own_units for name, values in answer.solution.extra.items()}
    if design.logit:
        numbers |= inference.odds_ratios(numbers)
    numbers |= {name: values * one_if_estimated for name, values in answer.margins.items()}
    numbers |= _unadjusted_columns(unadjusted)
    numbers |= {"df": freedom, "variation_left": answer.variation_left * one_if_estimated}

    names = [term.name for term in design.terms]
    left_out = design.controls.left_out
    subgroups, weights = subgroup_contrasts(design.terms)
    selected = pd.DataFrame(answer.selected, columns=["step", "target", "control"])
    return Estimates(
        table=_table(design, numbers, problems),
        covariance=pd.DataFrame(covariance, index=names, columns=names),
        tests=inference.wald_tests([term.variable for term in design.terms], estimates, covariance, freedom),
        subgroups=pd.DataFrame(subgroups | inference.combine(weights, estimates, covariance, freedom, options.level)),
        selected=selected,
        left_out=pd.DataFrame({"column": list(left_out), "reason": list(left_out.values())}),
        bias_reduced=any(model.bias_reduced for model in answer.models),
        design=design,
        models=answer.models,
        influence=spread.influence * to_own_units,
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


def _by_selection(design: Design, unadjusted: Regression, progress: Progress) -> _Answer:
    options = design.options
    sets = design.controls.sets
    steps = len(sets) * (2 + (options.folds * options.repeats if options.method == "cross-fit" else 0))
    done = count()

    def step_done() -> None:
        progress(next(done), steps)

    step_done()
    answers = []
    for controls in sets:
        model = fit_model(design, controls, unadjusted)
        step_done()
        answers.append(_from_model(model, step_done))
        step_done()
    return answers[0] if len(answers) == 1 else _merged(design, answers)


def _from_model(model: Model, step_done: Callable[[], None]) -> _Answer:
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
    return _Answer(solution, problems, _variation_left(model), _selected(model), margins, [model])


def _merged(design: Design, answers: list[_Answer]) -> _Answer:
    """Join the models' answers, taking each term from its own model.

    The rows' influence gives the correlations across models.
    """
    source = np.zeros(len(design.terms), dtype=int)
    for place, answer in enumerate(answers):
        source[answer.models[0].terms] = place

    def own(by_model: list[Floats]) -> Floats:
        return np.stack([by_model[place][..., term] for term, place in enumerate(source)], axis=-1)

    solutions = [answer.solution for answer in answers]
    spreads = [solution.uncertainty for solution in solutions]
    influence = own([spread.influence for spread in spreads])
    covariance = rescaled(design.sampling.covariance(influence), own([spread.errors**2 for spread in spreads]))
    solution = Solution(
        own([each.coefficients for each in solutions]),
        Uncertainty(covariance, own([spread.degrees_of_freedom for spread in spreads]), influence),
        {name: own([each.extra[name] for each in solutions]) for name in solutions[0].extra},
    )
    return _Answer(
        solution,
        problems=[answers[place].problems[term] for term, place in enumerate(source)],
        variation_left=own([answer.variation_left for answer in answers]),
        selected=list(dict.fromkeys(choice for answer in answers for choice in answer.selected)),
        margins={name: own([answer.margins[name] for answer in answers]) for name in answers[0].margins},
        models=[answer.models[0] for answer in answers],
    )


def _as_hdm(design: Design) -> _Answer:
    problem = hdm.problem_of(design)
    answer = hdm.run(problem)
    selected = [
        (step, term.name, problem.names[column])
        for step, chosen in (("outcome", answer.for_outcome), ("treatment", answer.for_term))
        for term, row in zip(design.terms, chosen, strict=True)
        for column in np.flatnonzero(row)
        if problem.names[column] != term.name
    ]
    problems = [hdm.FITTED_EXACTLY if determined else "" for determined in answer.determined]
    return _Answer(answer.solution, problems, answer.variation_left, selected)


def _variation_left(model: Model) -> Floats:
    """The share of each term's weighted variance that the chosen controls do not explain."""
    gram = model.fit.hessian
    terms = np.arange(1, 1 + len(model.design.terms))
    controls = np.delete(np.arange(len(gram)), terms)
    cross = gram[np.ix_(controls, terms)]
    squares = np.diag(gram)[terms]
    unexplained = squares - np.sum(cross * solve(gram[np.ix_(controls, controls)], cross), axis=0)
    total = squares - gram[0, terms] ** 2 / gram[0, 0]
    return np.asarray(np.clip(unexplained / np.maximum(total, 1e-300), 0, 1))


def _selected(model: Model) -> list[_Choice]:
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
