"""One analysis from design to tables."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from pybridge.arrays import Floats, Ints
from pybridge.effects import estimators, hdm, inference
from pybridge.effects.design import Design
from pybridge.effects.estimators import Solution
from pybridge.effects.margins import margin_columns, subgroup_contrasts
from pybridge.effects.regression import Regression, solve
from pybridge.effects.remarks import all_problems, notes_on, require_an_estimate, unestimable
from pybridge.effects.selection import Selection, select
from pybridge.effects.terms import Term, reference_dummies
from pybridge.errors import InputError, nearest


@dataclass(frozen=True, eq=False, repr=False)
class Estimates:
    #: One row a term. A term that cannot be estimated has no numbers, and its `note` says why.
    table: pd.DataFrame
    covariance: pd.DataFrame
    #: A Wald test for each treatment and interaction.
    tests: pd.DataFrame
    #: Main effect + interaction in each subgroup.
    subgroups: pd.DataFrame
    #: The controls that each lasso chose.
    selected: pd.DataFrame
    #: The columns that were not allowed as controls, and why.
    left_out: pd.DataFrame
    #: Whether the coefficients are Firth's, since events are few for the controls chosen.
    bias_reduced: bool
    notes: tuple[str, ...]
    design: Design

    def contrast(self, weights: Mapping[str, float]) -> pd.Series:
        """A linear combination of terms, such as {"educ=high": 1, "educ=medium": -1}."""
        terms = self.table["term"].tolist()
        if unknown := [name for name in weights if name not in terms]:
            raise InputError(f"There is no term '{unknown[0]}'. {nearest(unknown[0], terms)}")
        if not any(weights.values()):
            raise InputError("A contrast needs at least one term with a weight other than 0.")
        row = np.array([[weights.get(term, 0) for term in terms]], dtype=float)
        estimates, freedom = self.table["estimate"].to_numpy(), self.table["df"].to_numpy()
        combined = inference.combine(row, estimates, self.covariance.to_numpy(), freedom, self.design.options.level)
        return pd.Series({name: values[0] for name, values in combined.items()})


@dataclass(frozen=True, eq=False)
class _Found:
    """What a method found, in the terms' internal units."""

    solution: Solution
    #: For each term, why it has no estimate; empty if it has one.
    problems: list[str]
    variation_left: Floats
    #: Step, target and control.
    selected: list[tuple[str, str, str]]
    margins: dict[str, Floats] = field(default_factory=dict)
    bias_reduced: bool = False


def analyse(design: Design) -> Estimates:
    options, terms = design.options, design.terms
    found = _as_hdm(design) if options.method == "hdm" else _by_selection(design)
    solution, problems = found.solution, all_problems(found.solution, found.problems)
    require_an_estimate(design, problems)

    known = np.where([not problem for problem in problems], 1.0, np.nan)
    scale, freedom, left = (
        known / design.units,
        solution.uncertainty.degrees_of_freedom * known,
        found.variation_left * known,
    )
    estimates, covariance = solution.coefficients * scale, solution.uncertainty.covariance * np.outer(scale, scale)
    numbers = inference.pointwise(estimates, np.sqrt(np.diag(covariance)), freedom, options.level)
    numbers |= inference.simultaneous(estimates, covariance, freedom, options.level, options.seed)
    numbers |= {name: values * scale for name, values in solution.extra.items()}
    if design.logit:
        ends = {"odds_ratio": "estimate", "odds_low": "conf_low", "odds_high": "conf_high"}
        numbers |= {name: np.exp(np.minimum(numbers[source], 700)) for name, source in ends.items()}
    numbers |= {name: values * known for name, values in found.margins.items()}

    names, left_out = [term.name for term in terms], design.controls.left_out
    subgroups, weights = subgroup_contrasts(terms)
    chosen = len({control for _, _, control in found.selected})
    return Estimates(
        table=_table(design, numbers | {"df": freedom, "variation_left": left}, problems),
        covariance=pd.DataFrame(covariance, index=names, columns=names),
        tests=inference.wald_tests([term.variable for term in terms], estimates, covariance, freedom),
        subgroups=pd.DataFrame(subgroups | inference.combine(weights, estimates, covariance, freedom, options.level)),
        selected=pd.DataFrame(found.selected, columns=["step", "target", "control"]),
        left_out=pd.DataFrame({"column": list(left_out), "reason": list(left_out.values())}),
        bias_reduced=found.bias_reduced,
        notes=tuple(notes_on(design, problems, left, chosen, found.bias_reduced)),
        design=design,
    )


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
            "group": [_group(design, term) for term in terms],
            "note": [f"Not estimable: {problem}" if problem else "" for problem in problems],
        }
    )


def _by_selection(design: Design) -> _Found:
    method, selection = design.options.method, select(design, design.sampling.weights)
    full = estimators.refit(design, selection)
    problems = unestimable(design, selection, full)
    require_an_estimate(design, problems)
    if method == "optimal-instrument":
        solution = estimators.optimal_instrument(design, selection, full)
    elif method == "cross-fit":
        solution = estimators.cross_fit(design, full)
    else:
        solution = estimators.double_selection(design, full)
    return _Found(
        solution,
        problems,
        _variation_left(design, full),
        _selected(design, selection),
        margins=margin_columns(design, full, solution) if design.logit else {},
        bias_reduced=method == "double-selection" and estimators.is_crowded(design, full),
    )


def _as_hdm(design: Design) -> _Found:
    problem = hdm.problem_of(design)
    answer = hdm.run(problem)
    selected = [
        (step, term.name, problem.names[column])
        for step, chosen in (("outcome", answer.for_outcome), ("treatment", answer.for_term))
        for term, row in zip(design.terms, chosen, strict=True)
        for column in np.flatnonzero(row)
        if problem.names[column] != term.name
    ]
    problems = ["the controls determine it" if determined else "" for determined in answer.determined]
    return _Found(answer.solution, problems, answer.variation_left, selected)


def _variation_left(design: Design, full: Regression) -> Floats:
    """The share of each term's weighted variance that the chosen controls do not explain."""
    terms = np.arange(1, 1 + len(design.terms))
    others, gram = np.delete(np.arange(len(full.hessian)), terms), full.hessian
    cross, squares = gram[np.ix_(others, terms)], np.diag(gram)[terms]
    unexplained = squares - np.sum(cross * solve(gram[np.ix_(others, others)], cross), axis=0)
    return np.asarray(np.clip(unexplained / np.maximum(squares - gram[0, terms] ** 2 / gram[0, 0], 1e-300), 0, 1))


def _selected(design: Design, selection: Selection) -> list[tuple[str, str, str]]:
    targets = [*(term.name for term in design.terms), *reference_dummies(design.factors)]
    chosen: list[tuple[str, str, Ints]] = [
        ("kept", "", design.controls.kept),
        ("outcome", design.options.outcome, selection.for_outcome),
    ]
    chosen += [("treatment", name, columns) for name, columns in zip(targets, selection.for_targets, strict=True)]
    return [(step, target, name) for step, target, columns in chosen for name in design.controls.names(columns)]


def _group(design: Design, term: Term) -> str:
    """An interaction goes with its own heading, else with one of its treatments', else under Interactions."""
    names = [factor.name for factor in term.factors]
    headings = [design.groups[key] for key in (":".join(names), ":".join(names[::-1]), *names) if key in design.groups]
    return headings[0] if headings else "Interactions" if len(names) > 1 else ""
