"""One analysis from design to tables."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pybridge.arrays import Floats, Ints
from pybridge.effects import estimators, hdm, inference
from pybridge.effects.design import Design
from pybridge.effects.estimators import Solution
from pybridge.effects.margins import marginal_effects, subgroup_contrasts
from pybridge.effects.regression import Regression, regress, solve
from pybridge.effects.remarks import notes_on, require_an_estimate, unestimable
from pybridge.effects.selection import Selection, select
from pybridge.effects.variance import instruments, uncertainty
from pybridge.errors import InputError, nearest

_FEWEST_EFFECTIVE_UNITS = 3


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


def analyse(design: Design) -> Estimates:
    options, terms = design.options, design.terms
    names, units = [term.name for term in terms], np.array([term.unit for term in terms])
    margins: dict[str, Floats] = {}
    bias_reduced = False
    if options.method == "hdm":
        solution, left, problems, selected = _as_hdm(design)
    else:
        selection = select(design, design.sampling.weights)
        full = estimators.refit(design, selection)
        problems = unestimable(design, selection, full)
        require_an_estimate(names, problems)
        if options.method == "optimal-instrument":
            solution = estimators.optimal_instrument(design, selection, full)
        elif options.method == "cross-fit":
            solution = estimators.cross_fit(design, full)
        else:
            solution = estimators.double_selection(design, full)
            bias_reduced = estimators.is_crowded(design, full)
        left, selected = _variation_left(design, full), _selected(design, selection)
        margins = _margins(design, full, solution, units) if design.logit else {}
    freedom = solution.uncertainty.degrees_of_freedom
    for place in np.flatnonzero(freedom < _FEWEST_EFFECTIVE_UNITS - 1):
        problems[place] = problems[place] or "too few clusters or rows carry its information"
    for place in np.flatnonzero(~np.isfinite(solution.coefficients) | ~(solution.uncertainty.errors > 0)):
        problems[place] = problems[place] or "no convergence: its estimating equation has no solution"
    require_an_estimate(names, problems)

    known = np.where([not problem for problem in problems], 1.0, np.nan)
    estimates, freedom = solution.coefficients / units * known, freedom * known
    covariance = solution.uncertainty.covariance * np.outer(known / units, known / units)
    numbers = inference.pointwise(estimates, np.sqrt(np.diag(covariance)), freedom, options.level)
    numbers |= inference.simultaneous(estimates, covariance, freedom, options.level, options.seed)
    numbers |= {name: values / units * known for name, values in solution.extra.items()}
    if design.logit:
        ends = {"odds_ratio": "estimate", "odds_low": "conf_low", "odds_high": "conf_high"}
        numbers |= {name: np.exp(np.minimum(numbers[source], 700)) for name, source in ends.items()}
    numbers |= {name: values * known for name, values in margins.items()}
    table = pd.DataFrame(
        {
            "term": names,
            **numbers,
            "df": freedom,
            "variation_left": left * known,
            "n": len(design.outcome),
            "label": [term.label for term in terms],
            "variable": [term.variable for term in terms],
            "reference": [term.reference for term in terms],
            "group": [_group(design, term.variable) for term in terms],
            "note": [f"Not estimable: {problem}" if problem else "" for problem in problems],
        }
    )
    subgroups, weights = subgroup_contrasts(terms)
    left_out = design.controls.left_out
    return Estimates(
        table,
        pd.DataFrame(covariance, index=names, columns=names),
        inference.wald_tests([term.variable for term in terms], estimates, covariance, freedom),
        pd.concat(
            [subgroups, pd.DataFrame(inference.combine(weights, estimates, covariance, freedom, options.level))], axis=1
        ),
        pd.DataFrame(selected, columns=["step", "target", "control"]),
        pd.DataFrame({"column": list(left_out), "reason": list(left_out.values())}),
        bias_reduced,
        tuple(notes_on(design, problems, left * known, len({row[2] for row in selected}), bias_reduced)),
        design,
    )


def _as_hdm(design: Design) -> tuple[Solution, Floats, list[str], list[tuple[str, str, str]]]:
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
    return answer.solution, answer.variation_left, problems, selected


def _variation_left(design: Design, full: Regression) -> Floats:
    """The share of each term's weighted variance that the chosen controls do not explain."""
    terms = np.arange(1, 1 + len(design.terms))
    others, gram = np.delete(np.arange(len(full.hessian)), terms), full.hessian
    cross, squares = gram[np.ix_(others, terms)], np.diag(gram)[terms]
    unexplained = squares - np.sum(cross * solve(gram[np.ix_(others, others)], cross), axis=0)
    return np.asarray(np.clip(unexplained / np.maximum(squares - gram[0, terms] ** 2 / gram[0, 0], 1e-300), 0, 1))


def _selected(design: Design, selection: Selection) -> list[tuple[str, str, str]]:
    references = [f"{factor.name}={factor.categories[0]}" for factor in design.factors if len(factor.categories) > 2]
    targets = [term.name for term in design.terms] + references
    chosen: list[tuple[str, str, Ints]] = [
        ("kept", "", design.controls.kept),
        ("outcome", design.options.outcome, selection.for_outcome),
    ]
    chosen += [("treatment", name, columns) for name, columns in zip(targets, selection.for_targets, strict=True)]
    return [(step, target, name) for step, target, columns in chosen for name in design.controls.names(columns)]


def _margins(design: Design, full: Regression, solution: Solution, units: Floats) -> dict[str, Floats]:
    """In percentage points. Other methods' coefficients are held fixed while the controls' are fitted again."""
    fit, own = full, slice(1, 1 + len(units))
    alpha = np.where(
        full.estimable(estimators.term_columns(design, full)) & np.isfinite(solution.coefficients),
        solution.coefficients,
        full.coefficients[own],
    )
    widening = np.ones(len(units))
    if design.options.method != "double-selection":
        others = np.delete(full.columns, own, axis=1)
        rest = regress(
            others,
            design.outcome,
            design.sampling.weights,
            True,
            np.delete(full.coefficients, own),
            full.columns[:, own] @ alpha,
        )
        fit = replace(full, coefficients=np.insert(rest.coefficients, 1, alpha), index=rest.index)
        widening = solution.uncertainty.errors / np.maximum(
            estimators.coefficients_of(design, full).uncertainty.errors, 1e-300
        )
    effects, gradients = marginal_effects(design, fit)
    spread = uncertainty(design, full, instruments(full, gradients))
    scale = np.where(full.estimable(gradients) & (spread.errors > 0) & (widening > 0), 100 / units, np.nan)
    found = inference.pointwise(
        effects * scale, spread.errors * widening * scale, spread.degrees_of_freedom, design.options.level
    )
    return {
        "ame": found["estimate"],
        "ame_std_error": found["std_error"],
        "ame_low": found["conf_low"],
        "ame_high": found["conf_high"],
    }


def _group(design: Design, variable: str) -> str:
    """An interaction goes with its own heading, else with one of its treatments', else under Interactions."""
    parts = variable.split(":") if variable not in {factor.name for factor in design.factors} else [variable]
    keys = [variable, ":".join(parts[::-1]), *parts]
    return next((design.groups[key] for key in keys if key in design.groups), "Interactions" if len(parts) > 1 else "")
