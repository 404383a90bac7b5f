"""The whole check of one model, in the order in which a paper reports it."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
import pandas as pd

from pybridge.declarations.robustness import RobustnessOptions
from pybridge.declarations.weights import AdjustmentOptions
from pybridge.features.decisions import Decision
from pybridge.features.named import background
from pybridge.panels import Panel
from pybridge.panels.grids import Measure
from pybridge.progress import Progress
from pybridge.reanalysis.first_answers import first_answers
from pybridge.reanalysis.leavers import Contrast, first_wave_model, missing_cases, who_left
from pybridge.reanalysis.model import Model
from pybridge.reanalysis.reweighting import Reweighting, reweight
from pybridge.reanalysis.sample import Sample, sample_of
from pybridge.reanalysis.specification import specify
from pybridge.reanalysis.tipping import tipping_points
from pybridge.reanalysis.trials import TrialCheck, check_trial
from pybridge.weighting.variables import candidates


@dataclass(frozen=True, eq=False)
class Check:
    options: RobustnessOptions
    model: Model
    sample: Sample
    missing: pd.DataFrame
    who_left: Contrast
    first_wave: Contrast
    reweighting: Reweighting
    #: The value at which the finding is overturned; NaN for a mean without one.
    threshold: float
    tipping: pd.DataFrame
    trial: TrialCheck | None

    @property
    def decisions(self) -> list[Decision]:
        return [*self.model.decisions, *self.sample.decisions, *(self.trial.decisions if self.trial else ())]

    @property
    def tests(self) -> pd.DataFrame:
        """Every joint test that the data allow."""
        p_values = {
            "stayers against leavers": self.who_left.joint_p_value,
            "first-wave model, stayers against everybody": self.first_wave.joint_p_value,
            "weighted against unweighted": self.reweighting.joint_p_value,
            **(self.trial.tests if self.trial else {}),
        }
        return pd.DataFrame({"test": list(p_values), "p_value": list(p_values.values())}).dropna(ignore_index=True)

    @property
    def has_missing_cases(self) -> bool:
        return bool((self.missing["complete"] < self.missing["eligible"]).any())

    @cached_property
    def has_first_wave_of_own_kind(self) -> bool:
        """False if a model of change had no earlier change to look at, so that the first level stood in."""
        return self.model.first_rows()[1]

    @property
    def bounds_are_on_same_scale(self) -> bool:
        """Whether the arms' coefficients estimate what the bounds enclose: a difference in the outcome at one wave."""
        crossed = [factor.name for term in self.model.terms if len(term.parts) > 1 for factor in term.factors]
        return self.model.form == "wave" and not self.model.is_logit and self.options.arm not in crossed


def check(panel: Panel, options: RobustnessOptions, progress: Progress) -> Check:
    model = specify(panel.with_design(options.cluster, options.strata), options)
    sample = sample_of(model, options)
    demographics = background(panel)
    others = candidates(model.panel, AdjustmentOptions(predictors=options.predictors), demographics, [])
    answers = first_answers(model, chain(model.variables(), others))
    reweighting = reweight(model, sample, answers.values(), options, progress)
    first_wave = first_wave_model(model, sample)
    threshold = options.threshold if options.threshold is not None else 0.0 if _has_natural_zero(model) else np.nan
    return Check(
        options=options,
        model=model,
        sample=sample,
        missing=missing_cases(model, sample),
        who_left=who_left(model, sample, _described(model, demographics)),
        first_wave=first_wave,
        reweighting=reweighting,
        threshold=threshold,
        tipping=tipping_points(model, sample, reweighting, first_wave.table, threshold),
        trial=check_trial(model, sample, options, answers, demographics) if sample.trial else None,
    )


def _has_natural_zero(model: Model) -> bool:
    return bool(model.terms) or model.form == "change"


def _described(model: Model, demographics: dict[str, Measure]) -> dict[str, Measure]:
    """The model's variables, and the demographics that are not among them under another name."""
    own = dict(model.variables())
    taken = {name.casefold() for name in own}
    taken |= {column.demographic for name, column in model.panel.columns.items() if name.casefold() in taken}
    return own | {name: found for name, found in demographics.items() if name.casefold() not in taken}
