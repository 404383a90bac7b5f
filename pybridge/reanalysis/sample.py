"""The weights, clusters and strata of the people in a model, and the design of their trial."""

from dataclasses import dataclass, replace

import numpy as np

from pybridge.arrays import Floats, Ints
from pybridge.declarations.robustness import RobustnessOptions
from pybridge.errors import InputError, spell
from pybridge.features.decisions import Decision
from pybridge.numerics.arms import Trial
from pybridge.numerics.groups import crossed
from pybridge.numerics.sampling import Sampling
from pybridge.panels import Panel
from pybridge.panels.grids import first_known_values
from pybridge.reanalysis.model import UserModel
from pybridge.reanalysis.variables import find_measure
from pybridge.weighting.design import cluster_numbers, design_weights, sampling_of, unit_numbers
from pybridge.wording import counted

_ROLES_OF_STRATA = {
    "blocks": ("taken as the trial's blocks", "the arms may have been drawn within them"),
    "clusters": ("taken as the units that were assigned", "all members of one are in the same arm"),
    "unused": ("not taken as the trial's blocks", "many lack an arm, and the chances are the same in all"),
}


@dataclass(frozen=True, eq=False)
class ModelSample:
    """The people in a model, with their weights and their design."""

    #: The panel with this design in place of the recipe's, so that the weights and their replicates follow it.
    panel: Panel
    #: (people,) The design weight, and 0 outside the model's sample. In a trial it is divided by the chance of one's
    #: own arm in the block, relative to that arm's share of everybody.
    weights: Floats
    sampling: Sampling
    #: The trial, if there is one. Its rows are the people of positive weight.
    trial: Trial | None = None
    decisions: tuple[Decision, ...] = ()

    @property
    def members(self) -> Ints:
        return np.flatnonzero(self.weights > 0)

    @property
    def degrees_of_freedom(self) -> int:
        """The design's degrees of freedom, for which only the units and strata that hold members count."""
        cluster, strata = self.sampling.cluster, self.sampling.strata
        units = np.unique(self.members if cluster is None else cluster[self.members])
        return max(len(units) - (1 if strata is None else len(np.unique(strata[units]))), 1)


def sample_of(model: UserModel, options: RobustnessOptions) -> ModelSample:
    panel = model.panel
    weights = design_weights(panel, model.in_sample) * model.in_sample
    if not options.arm:
        if options.blocks:
            raise InputError(
                f"Blocks belong to a trial. Name its {spell('robustness.arm')}.", option="robustness.blocks"
            )
        return ModelSample(replace(panel, weight=_at_every_wave(panel, weights)), weights, sampling_of(panel))

    members = np.flatnonzero(model.in_sample)
    trial, decisions = _trial(model, options, weights[members])
    has_every_arm = trial.chances.min(axis=1) > 0
    if not has_every_arm.all():
        left_out = f"{counted((~has_every_arm).sum(), 'person')} left out"
        decisions.append(Decision(", ".join(options.blocks), left_out, "their blocks lack an arm", "robustness.blocks"))
        if has_every_arm.mean() < 0.5:
            raise InputError(
                "Most people are in a block that lacks one of the arms, so they have nobody to be compared with. If "
                f"whole groups were assigned, name them with {spell('robustness.cluster')} and not as blocks.",
                option="robustness.blocks",
            )
        weights[members[~has_every_arm]] = 0
        members, trial = members[has_every_arm], trial.among(has_every_arm)
    arm_shares = np.bincount(trial.arm, weights[members]) / weights.sum()
    weights[members] *= arm_shares[trial.arm] / trial.chances[np.arange(len(members)), trial.arm]

    def grid_of(numbers: Ints | None) -> Floats | None:
        if numbers is None:
            return None
        everybody = np.full(len(weights), np.nan)
        everybody[members] = numbers
        return _at_every_wave(panel, everybody)

    cluster, strata = _variance_design(trial)
    weight = _at_every_wave(panel, weights)
    designed = replace(panel, weight=weight, household=None, cluster=grid_of(cluster), strata=grid_of(strata))
    return ModelSample(designed, weights, sampling_of(designed), trial, tuple(decisions))


def _trial(model: UserModel, options: RobustnessOptions, weights: Floats) -> tuple[Trial, list[Decision]]:
    panel, people = model.panel, model.in_sample
    arm = model.values[model.terms[0].factors[0]][people, 0]
    if np.isnan(arm).any():
        raise InputError(
            f"One arm of {options.arm} has no complete case, so nothing can be said of it. Choose the others with "
            f"{spell('robustness.where')}.",
            option="robustness.where",
        )
    cluster = cluster_numbers(panel, people)
    if options.blocks:
        values = [first_known_values(find_measure(panel, name).grid)[people] for name in options.blocks]
        block = crossed(*np.nan_to_num(values, nan=-np.inf))
        return Trial.of(arm.astype(int), block, cluster, weights), []
    trial = Trial.of(arm.astype(int), None, cluster, weights)
    if panel.strata is None:
        return trial, []
    trial, role = trial.with_strata(unit_numbers(panel, panel.strata, people))
    return trial, [Decision(panel.recipe.strata[0], *_ROLES_OF_STRATA[role], "robustness.blocks")]


def _variance_design(trial: Trial) -> tuple[Ints | None, Ints]:
    """The clusters and strata under which a weighted regression has the variance that the random assignment gives it.

    Each arm of each block is a sample of fixed size, and so a stratum. Matched pairs leave one unit in each of those,
    and then the pairs are the clusters.
    """
    cells = trial.block * trial.arms + trial.arm
    units = np.unique(np.column_stack([trial.cluster, cells]), axis=0)
    no_strata = np.zeros(len(cells), dtype=int)
    if len(units) > len(np.unique(trial.cluster)):  # the clusters were sampled, and cut across the arms
        return trial.cluster, no_strata
    if np.mean(np.bincount(units[:, 1])[units[:, 1]] == 1) > 0.5:
        return trial.block, no_strata
    return trial.sampling.cluster, cells


def _at_every_wave(panel: Panel, values: Floats) -> Floats:
    return np.broadcast_to(values[:, None], panel.status.shape)
