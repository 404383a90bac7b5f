"""A trial under attrition: whether the arms lost different numbers or kinds of people, and bounds on its effects."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pybridge.arrays import Floats, Ints, Mask
from pybridge.declarations.robustness import RobustnessOptions
from pybridge.errors import InputError, spell
from pybridge.features.decisions import Decision
from pybridge.features.groups import FEWEST_TO_ESTIMATE
from pybridge.features.known import on_joining
from pybridge.features.usable import Named
from pybridge.numerics.arms import Trial
from pybridge.numerics.distributions import chi2_p
from pybridge.panels.grids import Measure
from pybridge.reanalysis import bounds
from pybridge.reanalysis.earlier_answers import EarlierAnswer, LassoPrediction, answers_from, predict
from pybridge.reanalysis.model import UserModel
from pybridge.reanalysis.sample import ModelSample
from pybridge.reanalysis.variables import find_measure
from pybridge.wording import amount, p_phrase

#: Arms that differ in the first answers with a smaller p-value were presumably treated before they gave them.
_ALREADY_TREATED = 0.01


@dataclass(frozen=True, eq=False)
class Baseline:
    """What is taken to precede treatment."""

    #: The prediction of the outcome at the model's last wave.
    prediction: LassoPrediction
    #: The first answer to the outcome, if that is among it.
    outcome: EarlierAnswer | None
    #: Set if the arms differed in their first answers, so that only the demographics are left.
    decision: Decision | None = None


@dataclass(frozen=True, eq=False)
class TrialCheck:
    """A trial's response rates, tests and bounds."""

    #: A row for each arm, the control first: how many were assigned, and what share are complete cases.
    response: pd.DataFrame
    #: By name, the p-values of the tests for differential and selective attrition.
    tests: dict[str, float]
    bounds: pd.DataFrame
    baseline: Baseline
    scale: tuple[float, float]
    decisions: tuple[Decision, ...]


def check_trial(
    model: UserModel,
    sample: ModelSample,
    options: RobustnessOptions,
    usable: Iterable[Named],
    demographics: Mapping[str, Measure],
) -> TrialCheck:
    """Test and bound a trial's effects at the model's last wave. The `usable` variables may tighten the bounds."""
    assert sample.trial
    followed = model.population[sample.members, model.last]
    trial = sample.trial.among(followed)
    people = sample.members[followed]
    outcome = model.outcome.grid[people, model.last]
    baseline = _baseline(model, trial, people, options, usable, demographics)
    predicted = None if baseline.prediction.values is None else baseline.prediction.values[people]
    compared = predicted if baseline.outcome is None else baseline.outcome.values[people]
    scale = _scale(model, options)
    arms = model.terms[0].factors[0].categories
    rows = _bounds(trial, outcome, predicted, scale, options.level)
    response, differential = _response(trial, np.isfinite(outcome), arms)
    decisions = [baseline.decision] if baseline.decision else []
    if not options.scale and not model.outcome.is_binary:
        decided = f"Manski's bounds take its scale to run from {amount(scale[0])} to {amount(scale[1])}"
        decisions.append(Decision(model.outcome.name, decided, "its answers span that range", "robustness.scale"))
    return TrialCheck(
        response=response,
        tests={"differential attrition": differential} | _selective_tests(trial, np.isfinite(outcome), compared),
        bounds=pd.DataFrame([{"arm": arms[arm], "term": model.names[arm - 1]} | row for arm, row in rows]),
        baseline=baseline,
        scale=scale,
        decisions=tuple(decisions),
    )


def _baseline(
    model: UserModel,
    trial: Trial,
    people: Ints,
    options: RobustnessOptions,
    usable: Iterable[Named],
    demographics: Mapping[str, Measure],
) -> Baseline:
    """Decide which answers precede treatment. In many trials the first wave already follows it, as in Project STAR."""
    outcome, arm = np.full((2, len(model.in_sample)), np.nan)
    outcome[people], arm[people] = model.outcome.grid[people, model.last], trial.arm

    def resting_on(chosen: Mapping[str, EarlierAnswer]) -> Baseline:
        others = {name: answer for name, answer in chosen.items() if name != options.arm}
        return Baseline(predict(others, outcome, arm), chosen.get(model.outcome.name))

    if options.baseline:
        return resting_on(_named_answers(model, options.baseline))
    # One column that treatment did affect, such as attendance, should not cost the first answer to the outcome.
    for measures in (usable, [next(model.variables()), *demographics.items()]):
        found = resting_on(_first_answers(model, measures))
        p_value = _balance_p_value(trial, people, found)
        if not p_value < _ALREADY_TREATED:
            return found
    reason = f"the arms already differ in their first answers ({p_phrase(p_value)})"
    decision = Decision("", "only the demographics are taken to precede treatment", reason, "robustness.baseline")
    return replace(resting_on(_first_answers(model, demographics.items())), outcome=None, decision=decision)


def _first_answers(model: UserModel, measures: Iterable[Named]) -> dict[str, EarlierAnswer]:
    """Those who joined at the model's own wave have no earlier answers."""
    has_earlier = model.in_sample & (model.panel.joined < model.last)
    return answers_from(measures, lambda grid: np.where(has_earlier, on_joining(model.panel, grid), np.nan))


def _balance_p_value(trial: Trial, people: Ints, baseline: Baseline) -> float:
    """Test the arms' balance on the predicted outcome, its first answer and the gaps, and give the smallest p-value."""
    used = [*baseline.prediction.answers.values(), *filter(None, [baseline.outcome])]
    gaps = np.isnan([answer.values[people] for answer in used]).sum(axis=0)
    summaries = (baseline.prediction.values, baseline.outcome.values if baseline.outcome else None)
    columns = [values[people] for values in summaries if values is not None] + [gaps * 1.0] * bool(np.ptp(gaps))
    return float(trial.balance(np.column_stack(columns)).p_values.min()) if columns else np.nan


def _named_answers(model: UserModel, names: Sequence[str]) -> dict[str, EarlierAnswer]:
    """Read the baseline that the user named.

    The outcome's first answer goes by the outcome's name, even in a wide file.
    """
    own = _first_answers(model, [next(model.variables())])
    named: dict[str, EarlierAnswer] = {}
    for name in names:
        found = own if name == model.outcome.name else _first_answers(model, [(name, find_measure(model.panel, name))])
        if not found:
            raise InputError(
                f"{name} is unknown or the same for all at the first wave, so it tells nothing of the time before "
                f"treatment. Leave it out of {spell('robustness.baseline')}.",
                option="robustness.baseline",
            )
        is_own = any(np.array_equal(found[name].values, each.values, equal_nan=True) for each in own.values())
        named |= own if is_own else found
    return named


def _scale(model: UserModel, options: RobustnessOptions) -> tuple[float, float]:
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
