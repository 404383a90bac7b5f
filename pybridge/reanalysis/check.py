"""The whole check of one model, in the order in which a paper reports it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
import pandas as pd

from pybridge.arrays import Mask
from pybridge.declarations.robustness import RobustnessOptions
from pybridge.declarations.weights import AdjustmentOptions
from pybridge.features.decisions import Decision
from pybridge.features.named import background
from pybridge.features.usable import Named
from pybridge.panels import Panel
from pybridge.progress import Progress
from pybridge.reanalysis.leavers import LeaversComparison, first_wave_model, missing_cases, who_left
from pybridge.reanalysis.model import UserModel
from pybridge.reanalysis.reweighting import Reweighting, estimate_unweighted, reweight
from pybridge.reanalysis.sample import ModelSample, sample_of
from pybridge.reanalysis.scores import key_scores, predicting_residuals
from pybridge.reanalysis.specification import specify
from pybridge.reanalysis.tipping import tipping_points
from pybridge.reanalysis.trials import TrialCheck, check_trial
from pybridge.weighting.candidates import candidates


@dataclass(frozen=True, eq=False)
class RobustnessCheck:
    """Everything that was found about one model under attrition."""

    options: RobustnessOptions
    model: UserModel
    sample: ModelSample
    missing: pd.DataFrame
    who_left: LeaversComparison
    first_wave: LeaversComparison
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
    def is_rare(self) -> Mask:
        """For each term, whether it rests on too few people to be shown."""
        return np.asarray(self.reweighting.unweighted.is_rare | self.reweighting.weighted.is_rare)

    def shown(self, table: pd.DataFrame) -> pd.DataFrame:
        """Leave the rare terms out of a table of terms, since even a category's name can point to a person."""
        return table[~self.is_rare].reset_index(drop=True) if len(table) else table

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


def check_robustness(panel: Panel, options: RobustnessOptions, progress: Progress) -> RobustnessCheck:
    panel = panel.with_design(options.cluster, options.strata)
    model = specify(panel, options)
    sample = sample_of(model, options)
    demographics = background(panel)

    def usable() -> Iterable[Named]:
        others = candidates(panel, AdjustmentOptions(predictors=options.predictors), demographics, [])
        return chain(model.variables(), demographics.items(), others)

    unweighted = estimate_unweighted(model, sample)
    predictive = predicting_residuals(model, unweighted, usable)
    reweighting = reweight(
        model, sample, unweighted, key_scores(model, sample, unweighted, predictive), options, progress
    )
    first_wave = first_wave_model(model, sample)
    threshold = options.threshold if options.threshold is not None else 0.0 if _has_natural_zero(model) else np.nan
    return RobustnessCheck(
        options=options,
        model=model,
        sample=sample,
        missing=missing_cases(model, sample),
        who_left=who_left(model, sample, chain(model.variables(), demographics.items(), predictive.items())),
        first_wave=first_wave,
        reweighting=reweighting,
        threshold=threshold,
        tipping=tipping_points(model, sample, reweighting, first_wave.table, threshold),
        trial=check_trial(model, sample, options, usable(), demographics) if sample.trial else None,
    )


def _has_natural_zero(model: UserModel) -> bool:
    return bool(model.terms) or model.form == "change"
