"""The sample that respondents should stand for, and the groups within it."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pybridge.arrays import Floats, Ints, Mask
from pybridge.features import usable
from pybridge.features.decisions import Decision
from pybridge.features.groups import Groups, groups_of_measure
from pybridge.features.known import last_known, on_joining
from pybridge.features.named import background, named
from pybridge.numerics.regression import Prior, Regression, expit, fit_logit
from pybridge.panels import Panel
from pybridge.panels.grids import Measure
from pybridge.weighting.design import design_weights
from pybridge.weighting.indicators import BaselineCategories

#: The group of a row that is about everybody.
EVERYBODY = "all"


@dataclass(frozen=True, eq=False)
class Population:
    """The people whom respondents should stand for, with the variables of their R-indicator."""

    #: Among all the panel's people.
    people: Mask
    #: For `people`: an intercept and the baseline variables' dummies.
    dummies: Floats
    #: For `people`: the design weights, with a mean of 1.
    weights: Floats
    labels: list[str]

    @classmethod
    def of(cls, panel: Panel, people: Mask, names: Collection[str]) -> Population:
        """Describe some people by the variables that `describing_variables` gave, of which there may be none."""
        if names:
            profile = BaselineCategories.of(panel, list(names))
            people = people & ~profile.undescribed
            dummies = profile.dummies(people)
            labels = profile.labels
        else:
            dummies = np.ones((people.sum(), 1))
            labels = []
        weights = design_weights(panel, people)[people]
        return cls(people, dummies, weights / weights.mean(), labels)

    def response_model(self, response: Floats, weights: Floats) -> Regression:
        """The R-indicator's logit. The slight ridge only keeps a category finite in which all or none answer."""
        ridge = Prior.ridge(np.full(self.dummies.shape[1], 1e-4))
        return fit_logit(self.dummies, response, weights, prior=ridge, tolerance=1e-6)

    def shortfall(self, chance: Floats) -> Floats:
        """For all the panel's people: by how much one more respondent like them would even out the propensities."""
        propensity = expit(self.response_model(chance[self.people], self.weights).index)
        shortfall = np.zeros(len(self.people))
        shortfall[self.people] = self.weights * (np.average(propensity, weights=self.weights) - propensity)
        return shortfall

    def design_effect(self, chance: Floats, staying: Mask) -> float:
        """Give Kish's design effect of design weight over propensity, if people answer with these chances."""
        chance = chance[self.people]
        if not chance.any():
            return 1
        propensity = expit(self.response_model(chance, self.weights * staying[self.people]).index)
        final = self.weights / np.maximum(propensity, 0.01)
        return float(chance.sum() * (chance @ final**2) / (chance @ final) ** 2)


def describing_variables(
    panel: Panel, names: Sequence[str], decisions: list[Decision], option: str = ""
) -> dict[str, Measure]:
    """The variables that `option` names, or else the demographics known on joining. None of them knows the future."""
    measures = named(panel, names) or {
        name: measure
        for name, measure in background(panel).items()
        if np.isfinite(on_joining(panel, measure.grid)).any()
    }
    return dict(usable.screened(panel, measures.items(), decisions, names, option))


def groups_on_joining(panel: Panel, measures: Mapping[str, Measure]) -> list[tuple[str, Groups]]:
    """Each variable's label, and everybody's group by it."""
    return [
        (measure.label, groups_of_measure(measure, on_joining(panel, measure.grid)).with_unknown())
        for measure in measures.values()
    ]


def households(panel: Panel, wave: int) -> Ints:
    """Each person's household as last known at this wave, numbered from 0. Without one, a person is their own."""
    own = -1.0 - np.arange(len(panel.ids))
    if panel.household is None:
        return np.arange(len(own))
    household = last_known(panel.household, np.arange(len(own)), wave)
    return np.asarray(np.unique(np.where(np.isnan(household), own, household), return_inverse=True)[1])
