"""The estimate on the complete cases, and under weights that are made for the model.

A coefficient is biased when leaving depends on the outcome differently at different values of a regressor. Each
person's score, the residual times the regressor, measures just that. So the weights are calibrated on the scores that
people had at the last wave that they answered, besides all that they usually adjust for.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pybridge.arrays import Floats, Mask
from pybridge.declarations.robustness import RobustnessOptions
from pybridge.declarations.weights import AdjustmentOptions
from pybridge.errors import InputError, spell
from pybridge.features.decisions import Decision
from pybridge.features.groups import FEWEST_TO_ESTIMATE
from pybridge.features.known import last_known
from pybridge.numerics.algebra import solve
from pybridge.numerics.distributions import critical_value, two_sided_p
from pybridge.numerics.wald import Wald
from pybridge.progress import Progress
from pybridge.reanalysis.estimation import Estimate, estimate, standard_errors
from pybridge.reanalysis.model import ModelRows, UserModel
from pybridge.reanalysis.sample import ModelSample
from pybridge.reanalysis.scores import EXPECTED_RESIDUAL
from pybridge.weighting.tailored import TailoredWeights, tailored_weights

#: In standard errors. Where nobody is missing, the two estimates differ by less than this.
_ROUNDING = 1e-6


@dataclass(frozen=True, eq=False)
class Reweighting:
    """The model's estimates before and after weighting for attrition."""

    #: The estimate under the design weights alone.
    unweighted: Estimate
    weighted: Estimate
    #: A row for each term.
    table: pd.DataFrame
    #: The p-value of the hypothesis that weighting changes none of the finding's coefficients.
    joint_p_value: float
    #: Row × (1 + replicates), for the rows of `weighted`.
    weights: Floats
    #: Whether earlier answers told anything of the model's residuals.
    has_scores: bool
    #: The labels of the further variables that the weights adjust for.
    adjusted_for: list[str]
    decisions: list[Decision]
    notes: list[str]


def estimate_unweighted(model: UserModel, sample: ModelSample) -> Estimate:
    """Fit the model to its complete cases, under the design weights alone."""
    rows = model.rows(model.observed & (sample.weights > 0)[:, None])
    return _estimate(model, rows, sample.weights[rows.people])


def reweight(
    model: UserModel,
    sample: ModelSample,
    unweighted: Estimate,
    scores: dict[str, Floats],
    options: RobustnessOptions,
    progress: Progress,
) -> Reweighting:
    """Weight the complete cases on the `scores`, refit the model, and test how far its coefficients moved."""
    tailored = _weights_for(model, sample, scores, options, progress)

    rows = model.rows(model.weighted & (sample.weights > 0)[:, None])
    rows = rows.take(np.isin(rows.waves, list(tailored.at_wave)))
    weights = np.empty((len(rows), 1 + options.replicates))
    for wave, of_wave in tailored.at_wave.items():
        weights[rows.waves == wave] = of_wave[rows.people[rows.waves == wave]]
    weighted = _estimate(model, rows, weights[:, 0])

    shifts = _shifts(weighted, weights)
    rescaled, rescaled_shifts = _with_waves_rescaled(model, unweighted, tailored.design, rows, weights)

    errors_unweighted = standard_errors(sample.sampling, unweighted.influence(len(sample.weights)), unweighted.is_known)
    freedom_unweighted = unweighted.degrees_of_freedom(sample.sampling, sample.degrees_of_freedom)
    before = _inference(unweighted.coefficients, errors_unweighted, freedom_unweighted, options.level)
    # The replicates' own noise adds to that of having few clusters.
    freedom = 1 / (1 / weighted.degrees_of_freedom(sample.sampling, sample.degrees_of_freedom) + 1 / options.replicates)
    joint_freedom = 1 / (1 / sample.degrees_of_freedom + 1 / options.replicates)
    after = _inference(weighted.coefficients, _replicate_errors(shifts), freedom, options.level)

    has_moved = np.abs(weighted.coefficients - rescaled) > _ROUNDING * errors_unweighted
    difference = (weighted.coefficients - rescaled) * has_moved
    noise = _noise_of_adjustments(_unexplained_scores(weighted, scores), weights, tailored.design[rows.people])
    difference_shifts = _without_double_counting(shifts - rescaled_shifts, noise) * has_moved
    moved = _inference(difference, _replicate_errors(difference_shifts), freedom, options.level)
    focus = difference_shifts[:, model.focus]

    names = {"term": model.names, "label": model.labels, "contrast": [term.contrast for term in model.terms] or [""]}
    parts = (
        pd.DataFrame(names),
        before.add_prefix("unweighted_").rename(columns={"unweighted_estimate": "unweighted"}),
        after,
        moved[["estimate", "std_error", "p_value"]].add_prefix("difference_"),
        pd.DataFrame({"from_wave_sizes": rescaled - unweighted.coefficients} if len(model.row_waves) > 1 else {}),
    )
    return Reweighting(
        unweighted=unweighted,
        weighted=weighted,
        table=pd.concat(parts, axis=1).rename(columns={"difference_estimate": "difference"}),
        joint_p_value=Wald.of(difference[model.focus], focus.T @ focus / len(focus)).p_value(joint_freedom),
        weights=weights,
        has_scores=EXPECTED_RESIDUAL in scores,
        adjusted_for=tailored.adjusted_for,
        decisions=tailored.decisions,
        notes=tailored.notes,
    )


def _shifts(fit: Estimate, weights: Floats) -> Floats:
    """Replicate × term: how far each replicate's estimate lies from the full sample's, whose weights come first.

    One Newton step stands in for each refit, and cannot fail for a rare category.
    """
    return np.asarray(weights[:, 1:].T @ fit.scores)


def _unexplained_scores(fit: Estimate, keys: dict[str, Floats]) -> Floats:
    """Give row × term: the part of each score that the keys, as last known before its wave, do not explain."""
    rows = fit.rows
    known = [last_known(grid, rows.people, np.maximum(rows.waves - 1, 0)) for grid in keys.values()]
    columns = np.nan_to_num(np.column_stack([np.ones(len(rows)), *known]))
    return np.asarray(fit.scores - columns @ solve(columns.T @ columns, columns.T @ fit.scores))


def _noise_of_adjustments(unexplained: Floats, weights: Floats, design: Floats) -> Floats:
    """Give each term's variance that comes from chance in the adjustments times chance in the scores.

    One replicate's changes to the adjustments are paired with another's draws, which are independent of them.
    """
    is_drawn = design[:, 1:] > 0
    adjustments = weights / _positive(design)
    changes = (adjustments[:, 1:] - adjustments[:, :1]) * is_drawn
    other_draws = np.roll(design[:, 1:], 1, axis=1) - design[:, :1]
    return np.asarray(_replicate_errors((changes * other_draws).T @ unexplained) ** 2 / is_drawn.mean())


def _without_double_counting(shifts: Floats, noise: Floats) -> Floats:
    """Shrink the replicates' shifts by twice the `noise`.

    The bootstrap counts the variance of a product of two errors three times, where once is right.
    """
    share_of_noise = noise / _positive(_replicate_errors(shifts) ** 2)
    return np.asarray(shifts * np.sqrt(1 - 2 * np.minimum(share_of_noise, 1 / 3)))


def _with_waves_rescaled(
    model: UserModel, unweighted: Estimate, design: Floats, weighted_rows: ModelRows, weights: Floats
) -> tuple[Floats, Floats]:
    """Refit the complete cases with each wave counting as much as it does when weighted; also give the shifts.

    Even random dropout makes later waves count less, and so moves a coefficient that differs between waves. The test
    of the difference is about who left, and sets that part aside. At one wave nothing changes.
    """
    rows = unweighted.rows
    rescaled = design[rows.people]
    if len(model.row_waves) == 1:
        return unweighted.coefficients, _shifts(unweighted, rescaled)
    for wave in model.row_waves:
        totals = rescaled[rows.waves == wave].sum(axis=0)
        rescaled[rows.waves == wave] *= weights[weighted_rows.waves == wave].sum(axis=0) / _positive(totals)
    fit = estimate(rows, rescaled[:, 0], model.is_logit)
    return fit.coefficients, _shifts(fit, rescaled)


def _replicate_errors(shifts: Floats) -> Floats:
    """Give the standard errors that the replicates imply."""
    return np.asarray(np.sqrt(np.mean(shifts**2, axis=0)))


def _inference(estimates: Floats, errors: Floats, freedom: Floats, level: float) -> pd.DataFrame:
    errors = np.where(np.isnan(estimates), np.nan, errors)
    margins = critical_value(level, freedom) * errors
    columns = {
        "estimate": estimates,
        "std_error": errors,
        "conf_low": estimates - margins,
        "conf_high": estimates + margins,
        "p_value": two_sided_p(estimates / np.where(errors > 0, errors, np.nan), freedom),
    }
    return pd.DataFrame(columns)


def _estimate(model: UserModel, rows: ModelRows, weights: Floats) -> Estimate:
    if len(rows) < FEWEST_TO_ESTIMATE:
        raise InputError(
            f"Only {len(rows)} rows are left of people who answered the model's waves without a gap. Choose a later "
            f"{spell('robustness.since')} or fewer terms.",
            option="robustness.since",
        )
    fit = estimate(rows, weights, model.is_logit)
    if np.isfinite(fit.coefficients).any() and np.ptp(rows.outcome):
        return fit
    if not np.ptp(rows.outcome):
        problem = f"{model.outcome.name} does not vary in this model. Choose another outcome, or another kind of model."
    elif model.form == "within":
        problem = f"No term varies within persons. For a fixed one, use {spell('robustness.model', 'change')}."
    else:
        problem = "The terms repeat one another, or predict the outcome with certainty. Leave some out."
    raise InputError(problem, option="robustness.terms")


def _weights_for(
    model: UserModel, sample: ModelSample, scores: dict[str, Floats], options: RobustnessOptions, progress: Progress
) -> TailoredWeights:
    arms = None
    if sample.trial:
        arms = np.zeros(len(sample.weights), dtype=int)
        arms[sample.members] = sample.trial.arm
    adjustment = AdjustmentOptions(
        predictors=options.predictors, trim=options.trim, replicates=options.replicates, seed=options.seed
    )
    return tailored_weights(
        sample.panel,
        model.row_waves,
        scores=scores,
        answered=_counted_answers(model),
        groups=arms,
        options=adjustment,
        progress=progress,
    )


def _counted_answers(model: UserModel) -> Mask:
    """Person × wave: who counts as a respondent.

    At the model's waves, somebody who skipped one of its variables does not.
    """
    is_wanting = model.at(model.row_waves) & model.population & ~model.weighted
    return np.asarray(model.panel.answered & ~is_wanting)


def _positive(weights: Floats) -> Floats:
    return np.where(weights > 0, weights, 1)
