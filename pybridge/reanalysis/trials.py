"""A trial under attrition: whether the arms lost different numbers or kinds of people, and bounds on its effects."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pybridge.arrays import Floats, Mask
from pybridge.declarations.robustness import RobustnessOptions
from pybridge.errors import InputError, listing, spell
from pybridge.features.decisions import Decision
from pybridge.features.groups import FEWEST_TO_ESTIMATE
from pybridge.numerics import matrix
from pybridge.numerics.arms import Trial
from pybridge.numerics.distributions import chi2_p
from pybridge.numerics.selection import Selector
from pybridge.panels.grids import Measure
from pybridge.reanalysis import bounds
from pybridge.reanalysis.estimation import estimate
from pybridge.reanalysis.leavers import numeric_columns
from pybridge.reanalysis.model import Model, Rows
from pybridge.reanalysis.sample import Sample
from pybridge.reanalysis.variables import find_measure
from pybridge.weighting.baseline import on_joining
from pybridge.wording import amount, p_phrase

#: Arms that differ in the first answers with a smaller p-value were presumably treated before they gave them.
_ALREADY_TREATED = 0.01


@dataclass(frozen=True, eq=False)
class TrialCheck:
    #: A row for each arm, the control first: how many were assigned, and what share are complete cases.
    response: pd.DataFrame
    #: By name, the p-values of the tests for differential and selective attrition.
    tests: dict[str, float]
    bounds: pd.DataFrame
    #: The labels of what the tightened bounds take to precede treatment, and of what the selective tests compare.
    covariates: list[str]
    compared: str
    scale: tuple[float, float]
    #: Whether the arms differed in their first answers, so that those were not taken to precede treatment.
    differed_at_first: bool
    decisions: tuple[Decision, ...]


def check_trial(
    model: Model,
    sample: Sample,
    options: RobustnessOptions,
    demographics: Mapping[str, Measure],
    others: Iterable[tuple[str, Measure]],
) -> TrialCheck:
    """It concerns the outcome at the model's last wave. `others` are further columns that might tighten the bounds."""
    assert sample.trial
    followed = model.population[sample.members, model.last]
    trial = sample.trial.among(followed)
    people = sample.members[followed]
    outcome = model.outcome.grid[people, model.last]
    known = _FirstAnswers(model, trial, people, outcome)
    baseline, decisions = _baseline(model, known, options, demographics, others)
    predicted = known.prediction(baseline)
    first_outcome = known.of(baseline[model.outcome.name]) if model.outcome.name in baseline else None
    compared = predicted if first_outcome is None else first_outcome
    scale = _scale(model, options)
    arms = model.terms[0].factors[0].categories
    rows = _bounds(trial, outcome, predicted, scale, options.level)
    table = pd.DataFrame([{"arm": arms[arm], "term": model.names[arm - 1]} | row for arm, row in rows])
    response, differential = _response(trial, np.isfinite(outcome), arms)
    if not options.scale and not model.outcome.is_binary:
        decided = f"Manski's bounds take its scale to run from {amount(scale[0])} to {amount(scale[1])}"
        decisions.append(Decision(model.outcome.name, decided, "its answers span that range", "robustness.scale"))
    return TrialCheck(
        response=response,
        tests={"differential attrition": differential} | _selective_tests(trial, np.isfinite(outcome), compared),
        bounds=table,
        covariates=[found.label for found in baseline.values()],
        compared="" if compared is None else "predicted outcome" if first_outcome is None else "first outcome",
        scale=scale,
        differed_at_first=any(each.option == "robustness.baseline" for each in decisions),
        decisions=tuple(decisions),
    )


@dataclass(frozen=True, eq=False)
class _FirstAnswers:
    """What was known of the trial's people on joining, and what it says of their outcome."""

    model: Model
    trial: Trial
    people: np.ndarray
    outcome: Floats

    def of(self, found: Measure) -> Floats:
        """Those who joined at the model's own wave have no earlier answers."""
        values = on_joining(self.model.panel, found.grid)[self.people]
        return np.where(self.model.panel.joined[self.people] < self.model.last, values, np.nan)

    def varying(self, measures: Iterable[tuple[str, Measure]]) -> dict[str, Measure]:
        return {name: found for name, found in measures if len(pd.unique(pd.Series(self.of(found)).dropna())) > 1}

    def predictive(self, measures: Mapping[str, Measure]) -> dict[str, Measure]:
        """Those that a lasso chooses for the outcome, given the arm."""
        kinds = [(self.of(found), "categories" if found.categories else "number") for found in measures.values()]
        columns = [matrix.Predictor(*each) for each in (*kinds, (self.trial.arm * 1.0, "categories"))]  # type: ignore[arg-type]
        shapes = matrix.build_matrix(columns, len(self.people))
        is_arm = shapes.predictor == len(measures)
        selector = Selector(shapes, optional=np.flatnonzero(~is_arm), kept=np.flatnonzero(is_arm))
        chosen = selector.for_targets(np.nan_to_num(self.outcome)[:, None], np.isfinite(self.outcome) * 1.0)[0]
        return {
            name: found for place, (name, found) in enumerate(measures.items()) if place in shapes.predictor[chosen]
        }

    def prediction(self, measures: Mapping[str, Measure]) -> Floats | None:
        """The part of the outcome that these predict, apart from the arm. None if there are none."""
        if not measures:
            return None
        columns = [each for found in measures.values() for each in numeric_columns(found, self.of(found)).values()]
        x = np.nan_to_num(np.transpose(columns) - np.nanmean(columns, axis=1))
        x = np.column_stack([self.trial.arm[:, None] == np.arange(1, self.trial.arms), x])
        seen = np.isfinite(self.outcome)
        rows = Rows(self.people, self.people * 0, self.outcome, x, True).take(seen)
        fit = estimate(rows, self.trial.weights[seen], is_logit=False)
        slopes = slice(self.trial.arms - 1, None)
        return np.asarray(x[:, slopes] @ fit.slopes[slopes])


def _baseline(
    model: Model,
    known: _FirstAnswers,
    options: RobustnessOptions,
    demographics: Mapping[str, Measure],
    others: Iterable[tuple[str, Measure]],
) -> tuple[dict[str, Measure], list[Decision]]:
    """The variables that are taken to precede treatment. In many trials the first wave follows it, as in STAR."""
    first_outcome = known.varying([(model.outcome.name, Measure(model.outcome.label, model.outcome.grid))])
    if options.baseline:
        named = {name: first_outcome.get(name) or find_measure(model.panel, name) for name in options.baseline}
        if unknown := [name for name in named if name not in known.varying(named.items())]:
            raise InputError(
                f"{listing(unknown)} is unknown or the same for all at the first wave, so it was not measured before "
                f"treatment. Leave it out of {spell('robustness.baseline')}.",
                option="robustness.baseline",
            )
        return named, []
    answers = known.varying((model.regressors | dict(demographics) | dict(others)).items())
    answers.pop(str(options.arm), None)
    chosen = first_outcome | known.predictive(first_outcome | _without_copies(known, answers, first_outcome))
    if not chosen:
        return {}, []
    summaries = [known.prediction(chosen), *map(known.of, first_outcome.values())]
    p_value = known.trial.balance(np.column_stack(summaries)).p_values.min()
    if not p_value < _ALREADY_TREATED:
        return chosen, []
    decided = "only the demographics are taken to precede treatment"
    reason = f"the arms already differ in their first answers ({p_phrase(p_value)})"
    return known.varying(demographics.items()), [Decision("", decided, reason, "robustness.baseline")]


def _without_copies(
    known: _FirstAnswers, measures: Mapping[str, Measure], of: Mapping[str, Measure]
) -> dict[str, Measure]:
    taken = [known.of(found) for found in of.values()]
    is_new = lambda found: not any(np.array_equal(known.of(found), each, equal_nan=True) for each in taken)  # noqa: E731
    return {name: found for name, found in measures.items() if name not in of and is_new(found)}


def _scale(model: Model, options: RobustnessOptions) -> tuple[float, float]:
    seen = (float(np.nanmin(model.outcome.grid)), float(np.nanmax(model.outcome.grid)))
    if not options.scale:
        return seen
    if len(options.scale) != 2 or min(options.scale) > seen[0] or max(options.scale) < seen[1]:
        raise InputError(
            f"{spell('robustness.scale')} takes two numbers between which all answers to {model.outcome.name} lie. "
            "Widen it, or declare the codes outside it missing.",
            option="robustness.scale",
        )
    return min(options.scale), max(options.scale)


def _response(trial: Trial, stays: Mask, arms: tuple[str, ...]) -> tuple[pd.DataFrame, float]:
    """Each arm's share with an outcome, and the p-value of the hypothesis that it is the same in all."""
    comparison = trial.compare(stays * 1.0)
    columns = {
        "arm": arms,
        "assigned": np.bincount(trial.arm),
        "with_outcome": np.bincount(trial.arm[stays], minlength=trial.arms),
        "response_rate": np.bincount(trial.arm, trial.weights * stays) / np.bincount(trial.arm, trial.weights),
        "difference": np.append(np.nan, comparison.estimates),
        "std_error": np.append(np.nan, comparison.std_errors),
        "p_value": np.append(np.nan, comparison.p_values),
    }
    return pd.DataFrame(columns), np.nan if stays.all() else comparison.joint_p_value


def _selective_tests(trial: Trial, stays: Mask, before: Floats | None) -> dict[str, float]:
    """Whether the arms were alike before treatment, among the stayers and among the leavers.

    Both must hold for the stayers to form a valid trial (Ghanem, Hirshleifer and Ortiz-Becerra). The two groups share
    nobody, so Fisher's rule combines their p-values.
    """
    if before is None:
        return {}
    groups = {"stayers": stays & np.isfinite(before), "leavers": ~stays & np.isfinite(before)}
    tests = {
        f"selective attrition, among {name}": trial.among(rows).balance(before[rows, None]).joint_p_value
        for name, rows in groups.items()
        if rows.sum() >= FEWEST_TO_ESTIMATE
    }
    known = [max(p_value, 1e-300) for p_value in tests.values() if not np.isnan(p_value)]
    return {"selective attrition": chi2_p(-2 * np.log(known).sum(), 2 * len(known))} | tests if known else {}


def _bounds(
    trial: Trial, outcome: Floats, predicted: Floats | None, scale: tuple[float, float], level: float
) -> Iterator[tuple[int, dict[str, object]]]:
    for arm in range(1, trial.arms):
        rows = trial.pair(arm)
        pair = Trial.of(trial.arm[rows] > 0, trial.block[rows], trial.cluster[rows], trial.sampling.weights[rows])
        plain = bounds.lee(pair, outcome[rows])
        methods = {
            "lee": plain,
            "lee-covariates": plain
            if predicted is None
            else bounds.lee_with_covariates(pair, outcome[rows], predicted[rows]),
            "manski": bounds.manski(pair, outcome[rows], *scale),
        }
        for method, found in methods.items():
            conf_low, conf_high = found.interval(level)
            ends = {"low": found.low, "high": found.high, "conf_low": conf_low, "conf_high": conf_high}
            yield (
                arm,
                {"method": method}
                | ends
                | {"low_std_error": found.low_std_error, "high_std_error": found.high_std_error},
            )
