"""The estimate as it is, and under weights that are made for the model.

A coefficient is biased when leaving depends on the outcome differently at different values of a regressor. Each
person's score, the residual times the regressor, measures just that. So the weights are calibrated on the scores that
people had at the last wave that they answered, besides all that they usually adjust for.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pybridge.arrays import Floats, Mask
from pybridge.declarations.robustness import RobustnessOptions
from pybridge.declarations.weights import AdjustmentOptions
from pybridge.errors import InputError, spell
from pybridge.features.decisions import Decision
from pybridge.features.groups import FEWEST_TO_ESTIMATE
from pybridge.numerics.distributions import critical_value, two_sided_p
from pybridge.progress import Progress
from pybridge.reanalysis.estimation import Estimate, estimate, joint_p_value, standard_errors
from pybridge.reanalysis.first_answers import FirstAnswer
from pybridge.reanalysis.model import Model, Rows
from pybridge.reanalysis.sample import Sample
from pybridge.reanalysis.scores import key_scores
from pybridge.weighting.tailored import TailoredWeights, tailored_weights


@dataclass(frozen=True, eq=False)
class Reweighting:
    as_it_is: Estimate
    weighted: Estimate
    #: A row for each term.
    table: pd.DataFrame
    #: Of the hypothesis that weighting changes none of the finding's coefficients.
    joint_p_value: float
    #: Row × (1 + replicates), for the rows of `weighted`.
    weights: Floats
    #: The labels of the further variables that the weights adjust for.
    adjusted_for: list[str]
    decisions: list[Decision]
    notes: list[str]


def reweight(
    model: Model, sample: Sample, answers: Iterable[FirstAnswer], options: RobustnessOptions, progress: Progress
) -> Reweighting:
    in_sample = (sample.weights > 0)[:, None]
    rows = model.rows(model.observed & in_sample)
    as_it_is = _estimate(model, rows, sample.weights[rows.people])
    made = _weights_for(model, sample, key_scores(model, sample, as_it_is, answers), options, progress)
    rows = model.rows(model.weighted & in_sample)
    rows = rows.take(np.isin(rows.waves, list(made.at_wave)))
    weights = np.empty((len(rows), 1 + options.replicates))
    for wave, of_wave in made.at_wave.items():
        weights[rows.waves == wave] = of_wave[rows.people[rows.waves == wave]]
    weighted = _estimate(model, rows, weights[:, 0])

    # One Newton step from the full sample's fit stands in for each refit, and cannot fail for a rare category.
    shifts = weights[:, 1:].T @ weighted.scores
    shifts_as_it_is = made.design[:, 1:].T @ (as_it_is.influence(len(sample.weights)) / _positive(made.design[:, :1]))
    errors = np.where(np.isfinite(weighted.coefficients), np.sqrt(np.mean(shifts**2, axis=0)), np.nan)
    errors_as_it_is = standard_errors(
        sample.sampling, as_it_is.influence(len(sample.weights)), np.isfinite(as_it_is.coefficients)
    )
    # The replicates' own noise adds to that of having few clusters.
    freedom = 1 / (1 / sample.degrees_of_freedom + 1 / options.replicates)
    has_moved = np.abs(weighted.coefficients - as_it_is.coefficients) > 1e-6 * errors_as_it_is
    difference = (weighted.coefficients - as_it_is.coefficients) * has_moved
    covariance = (shifts - shifts_as_it_is).T @ (shifts - shifts_as_it_is) / options.replicates
    difference_errors = np.where(np.isfinite(difference), np.sqrt(covariance.diagonal()), np.nan)

    margins = critical_value(options.level, freedom) * errors
    margins_as_it_is = critical_value(options.level, sample.degrees_of_freedom) * errors_as_it_is
    with np.errstate(invalid="ignore", divide="ignore"):
        columns = {
            "term": model.names,
            "label": model.labels,
            "contrast": [term.contrast for term in model.terms] or [""],
            "unweighted": as_it_is.coefficients,
            "unweighted_std_error": errors_as_it_is,
            "unweighted_conf_low": as_it_is.coefficients - margins_as_it_is,
            "unweighted_conf_high": as_it_is.coefficients + margins_as_it_is,
            "estimate": weighted.coefficients,
            "std_error": errors,
            "conf_low": weighted.coefficients - margins,
            "conf_high": weighted.coefficients + margins,
            "p_value": two_sided_p(weighted.coefficients / errors, freedom),
            "difference": difference,
            "difference_std_error": difference_errors,
            "difference_p_value": two_sided_p(difference / difference_errors, freedom),
        }
    focus = [place for place in model.focus if has_moved[place]]
    joint = joint_p_value(difference[focus], covariance[np.ix_(focus, focus)], freedom)
    return Reweighting(
        as_it_is, weighted, pd.DataFrame(columns), joint, weights, made.adjusted_for, made.decisions, made.notes
    )


def _estimate(model: Model, rows: Rows, weights: Floats) -> Estimate:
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
    model: Model, sample: Sample, scores: dict[str, Floats], options: RobustnessOptions, progress: Progress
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


def _counted_answers(model: Model) -> Mask:
    """Person × wave. At the model's own waves, somebody who skipped one of its variables counts as missing."""
    is_wanting = model.at(model.row_waves) & model.population & ~model.weighted
    return np.asarray(model.panel.answered & ~is_wanting)


def _positive(weights: Floats) -> Floats:
    return np.where(weights > 0, weights, 1)
