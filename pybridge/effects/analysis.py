"""One analysis from design to tables."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pybridge.arrays import Floats, Ints
from pybridge.effects import estimators, hdm, inference
from pybridge.effects.design import Design
from pybridge.effects.estimators import Solution
from pybridge.effects.margins import marginal_effects, subgroup_contrasts
from pybridge.effects.regression import Regression, null_space, regress, solve, weighted_gram
from pybridge.effects.selection import Selection, select
from pybridge.effects.variance import instruments, uncertainty
from pybridge.errors import InputError, listing, nearest

_FEW_CLUSTERS = 30
_FEWEST_EFFECTIVE_UNITS = 3
_LITTLE_VARIATION = 0.1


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
    if options.method == "hdm":
        solution, left, problems, selected = _as_hdm(design)
    else:
        selection = select(design, design.sampling.weights)
        full = estimators.refit(design, selection)
        problems = _unestimable(design, selection, full)
        _require_an_estimate(names, problems)
        if options.method == "optimal-instrument":
            solution = estimators.optimal_instrument(design, selection, full)
        elif options.method == "cross-fit":
            solution = estimators.cross_fit(design, full)
        else:
            solution = estimators.coefficients_of(design, full)
        left, selected = _variation_left(design, full), _selected(design, selection)
        margins = _margins(design, full, solution, units) if design.logit else {}
    freedom = solution.uncertainty.degrees_of_freedom
    for place in np.flatnonzero(freedom < _FEWEST_EFFECTIVE_UNITS - 1):
        problems[place] = problems[place] or "too few clusters or rows carry its information"
    for place in np.flatnonzero(~np.isfinite(solution.coefficients) | ~(solution.uncertainty.errors > 0)):
        problems[place] = problems[place] or "no convergence: its estimating equation has no solution"
    _require_an_estimate(names, problems)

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
        tuple(_notes(design, names, problems, left * known, len({row[2] for row in selected}))),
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
    problems = ["the controls determine it" if share < 1e-9 else "" for share in answer.variation_left]
    return answer.solution, answer.variation_left, problems, selected


def _require_an_estimate(names: list[str], problems: list[str]) -> None:
    if all(problems):
        raise InputError(
            f"{names[0]} cannot be estimated{', nor can any other term' if len(names) > 1 else ''}: {problems[0]}. "
            "Merge small categories, or exclude the controls concerned."
        )


def _unestimable(design: Design, selection: Selection, full: Regression) -> list[str]:
    """For each term, why the data do not pin it down; empty if they do."""
    estimable = full.estimable(estimators.term_columns(design, full))
    controls = design.controls.names(np.concatenate([design.controls.kept, selection.for_outcome, selection.added]))
    if design.logit and full.separated.mean() > 0.9:
        raise InputError(
            "Separation: the outcome is predicted perfectly from "
            f"{listing([*(t.name for t in design.terms), *controls], 12)}. "
            "Exclude the columns that were recorded with or after the outcome, or keep fewer controls."
        )
    if not design.logit and np.std(full.residuals) < 1e-7 * np.std(design.outcome):
        raise InputError(
            "The outcome is an exact combination of the treatments and "
            f"{listing(controls, 12) or 'nothing else'}. Exclude its parts."
        )
    if estimable.all():
        return [""] * len(estimable)
    names = np.array(["", *(term.name for term in design.terms), *controls])
    aliases = np.abs(null_space(weighted_gram(full.columns, design.sampling.weights))) > 1e-5

    def cause(column: int) -> str:
        if not aliases[column].any():
            return "separation: everyone in its category, or in the reference, has the same outcome"
        partners = [name for name in names[aliases[:, aliases[column].argmax()]] if name not in ("", names[column])]
        if not partners:
            return "empty cell: nobody has this combination"
        return f"it is determined by {listing(partners)}" + (
            " (an empty cell)" if any(":" in name for name in [*partners, names[column]]) else ""
        )

    return ["" if fine else cause(column) for column, fine in enumerate(estimable, start=1)]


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


def _notes(design: Design, names: list[str], problems: list[str], left: Floats, chosen: int) -> list[str]:
    controls, rows = design.controls, len(design.outcome)
    events = f", {int(design.outcome.sum()):,} of them with the event" if design.logit else ""
    candidates = len(controls.optional) + len(controls.kept)
    notes = [
        f"Outcome: {design.outcome_label}. {rows:,} rows{events}. {chosen:,} of {candidates:,} control columns chosen."
    ]
    if design.lost:
        notes.append(
            "Rows left out: " + "; ".join(f"{reason} ({count:,})" for reason, count in design.lost.items()) + "."
        )
    for reason, count in Counter(controls.left_out.values()).items():
        columns = listing(name for name, why in controls.left_out.items() if why == reason)
        notes.append(
            f"Not used as {'a control, since it' if count == 1 else 'controls, since each'} {reason}: {columns}."
        )
    notes += [f"{name} is not estimable: {problem}." for name, problem in zip(names, problems, strict=True) if problem]
    if thin := [name for name, share in zip(names, left, strict=True) if share < _LITTLE_VARIATION]:
        notes.append(
            f"The controls leave under {_LITTLE_VARIATION:.0%} of the variation in {listing(thin)}: "
            "check that none is a recoding."
        )
    if (
        design.logit
        and design.options.method != "cross-fit"
        and chosen > min(design.outcome.sum(), rows - design.outcome.sum()) / 5
    ):
        notes.append(
            "There are under five events for each chosen control, which inflates a logit's estimates. "
            "Compare with cross-fit."
        )
    centred = {
        factor: None for term in design.terms if len(term.parts) > 1 for factor, _ in term.parts if factor.centre
    }
    notes += [f"In interactions, {factor.name} is centred at its mean, {factor.centre:.4g}." for factor in centred]
    if design.sampling.cluster is not None and design.sampling.units < _FEW_CLUSTERS:
        notes.append(
            f"Only {design.sampling.units} clusters: the intervals are widened for that, and still approximate."
        )
    if design.sampling.strata is not None and (lone := int(np.sum(np.bincount(design.sampling.strata) == 1))):
        notes.append(f"{lone} strata hold a single cluster, which is compared with the overall mean.")
    if design.options.method == "hdm":
        notes.append(
            "method 'hdm' repeats hdm's recipe for comparison. Its standard errors depend on each treatment's origin."
        )
    return notes
