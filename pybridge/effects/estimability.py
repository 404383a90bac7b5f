"""Why a term has no estimate."""

import numpy as np

from pybridge.effects import estimators
from pybridge.effects.design import Design
from pybridge.effects.models import SelectionModel, level_columns
from pybridge.errors import InputError, NotEstimableError, listing
from pybridge.numerics.algebra import null_space

_FEWEST_EFFECTIVE_UNITS = 3


def require_an_estimate(design: Design, problems: list[str]) -> None:
    if all(problems):
        others = ", nor can any other term" if len(problems) > 1 else ""
        raise NotEstimableError(
            f"{design.terms[0].name} cannot be estimated{others}: {problems[0]}. "
            "Merge small categories, choose another reference, or exclude the controls concerned."
        )


def unestimable(model: SelectionModel) -> list[str]:
    """For each term, why the data do not pin it down; empty if they do."""
    design = model.design
    fit = model.fit
    estimable = fit.estimable(estimators.term_columns(design, fit))
    controls = model.control_names
    if design.logit and fit.separated.mean() > 0.9:
        raise NotEstimableError(
            "Separation: the outcome is predicted perfectly from "
            f"{listing([*(t.name for t in design.terms), *controls], 12)}. "
            "Exclude the columns that were recorded with or after the outcome, or use fewer controls for so few events."
        )
    if not design.logit and np.std(fit.residuals) < 1e-7 * np.std(design.outcome):
        raise InputError(
            "The outcome is an exact combination of the treatments and "
            f"{listing(controls, 12) or 'nothing else'}. Exclude its parts."
        )
    if estimable.all():
        return [""] * len(estimable)
    names = np.array(
        ["", *(term.name for term in design.terms), *controls, *design.controls.names(level_columns(design))]
    )
    aliases = np.abs(null_space(fit.regressors.gram(design.sampling.weights))) > 1e-5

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


def all_problems(solution: estimators.Solution, known: list[str]) -> list[str]:
    """Add what shows only in the solution to the reasons known before it."""
    uncertainty = solution.uncertainty
    thin = uncertainty.degrees_of_freedom < _FEWEST_EFFECTIVE_UNITS - 1
    unsolved = ~np.isfinite(solution.coefficients) | ~(uncertainty.errors > 0)
    reasons = [
        "too few clusters or heavily weighted rows carry its information",
        "no convergence: its estimating equation has no solution",
    ]
    found = np.select([thin, unsolved], reasons, "").tolist()
    return [first or second for first, second in zip(known, found, strict=True)]
