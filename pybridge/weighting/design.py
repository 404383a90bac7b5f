"""The sample's design: the weights that everything starts from, the units that are resampled, and the cohorts."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pybridge.arrays import Floats, Ints, Mask
from pybridge.columns import Variable, show
from pybridge.disclosure import SMALLEST_GROUP
from pybridge.errors import InputError, spell
from pybridge.features.groups import FEWEST_TO_ESTIMATE
from pybridge.features.known import answered_on_joining, cohort_numbers, ever_eligible, joining_wave, on_joining
from pybridge.guessing.roles import design_role, may_be_design
from pybridge.numerics.sampling import Sampling
from pybridge.panels import Panel
from pybridge.slips import TIMING_SLIPS
from pybridge.weighting.households import Households
from pybridge.weighting.replicates import bootstrap_draws
from pybridge.weighting.sample import EligibleSample, merge_small_groups
from pybridge.wording import counted


@dataclass(frozen=True, eq=False)
class SampleDesign:
    """Everybody's design weight, cluster and stratum, with the bootstrap's draws."""

    #: (people,) 0 marks somebody who is no member of the sample.
    weights: Floats
    sampling: Sampling
    #: (people, replicates) What each replicate multiplies a person's design weight by, at every wave.
    draws: Floats
    #: None unless the recipe names a household.
    households: Households | None

    @classmethod
    def of(
        cls, panel: Panel, waves: list[int], replicates: int, seed: int, zero_may_enter: bool = True
    ) -> "SampleDesign":
        """Read the design.

        With `zero_may_enter`, somebody of weight 0 in a sampled household is taken to have entered it.
        """
        weights = design_weights(panel, ever_eligible(panel, waves))
        households = None
        if panel.household is not None:
            households = Households.of(panel, weights, zero_may_enter and not nonresponse_in(panel, weights))
            weights = households.design_weights
        sampling = sampling_of(panel)
        return cls(weights, sampling, bootstrap_draws(sampling, replicates, seed), households)


def design_weights(panel: Panel, people: Mask) -> Floats:
    """Give everybody's design weight, which must be known for `people`. Somebody with 0 is no part of the sample."""
    if panel.weight is None:
        return np.ones(len(panel.ids))
    weights = on_joining(panel, panel.weight)
    is_sound = (weights >= 0) & (weights < np.inf)
    if lacking := np.sum(people & ~is_sound):
        raise InputError(
            f"The design weight {panel.recipe.weight[0]} must be a number of at least 0 in each person's first wave, "
            f"and is not for {counted(lacking, 'person')}. Fill it in, or leave out {spell('panel.weight')}.",
            option="panel.weight",
        )
    return np.where(is_sound, weights, 0)


def nonresponse_in(panel: Panel, weights: Floats) -> str:
    """Say in a clause whose nonresponse the weights already reflect, by being 0 for them; empty for design weights."""
    is_zero = weights == 0

    def marks(missed: Mask, answered: Mask) -> bool:
        if missed.sum() < SMALLEST_GROUP or not answered.any():
            return False
        return bool(is_zero[missed].mean() >= 1 - TIMING_SLIPS and is_zero[answered].mean() < 0.5)

    started = answered_on_joining(panel)
    missed_first = panel.missed[np.arange(len(weights)), joining_wave(panel)]
    # Only those who joined at the same waves are compared, since all who later enter a household may have 0.
    if marks(missed_first, started & np.isin(panel.joined, panel.joined[missed_first])):
        return "it is 0 for those who missed their first wave"
    for wave, name in enumerate(panel.waves):
        if marks(started & panel.missed[:, wave], panel.answered[:, wave]):
            return f"it is 0 for those who missed wave {show(name)}"
    return ""


def true_design_weights(panel: Panel) -> Floats | None:
    """Give the recipe's weights if they can weight a response rate, for which nonrespondents need one too."""
    if panel.weight is None:
        return None
    weights = design_weights(panel, ever_eligible(panel))
    return None if nonresponse_in(panel, weights) else weights


def unused_design_weights(panel: Panel) -> list[str]:
    """Find the columns that look like a design weight and would serve as one, if the recipe names none."""
    if panel.weight is not None:
        return []
    found = []
    for name, column in panel.columns.items():
        if column.role or not may_be_design(Variable(name, column.label)):
            continue
        part, stored = panel.data.locate([name])[0]
        if (role := design_role(part.data.column(stored))) and role.value == "weight":
            weights = on_joining(panel, panel.measure(name).grid)
            if (weights[ever_eligible(panel)] >= 0).all() and not nonresponse_in(panel, weights):
                found.append(name)
    return found


def unit_numbers(panel: Panel, grid: Floats, people: Mask) -> Ints:
    """Number the clusters or strata of `people` on joining from 0. A person without one is a unit of their own."""
    numbers = pd.factorize(on_joining(panel, grid)[people], sort=True)[0]
    return np.where(numbers < 0, numbers.max() + np.cumsum(numbers < 0), numbers)


def cluster_numbers(panel: Panel, people: Mask) -> Ints | None:
    """Number the recipe's sampling units, or else its households. Give None if it names neither."""
    grid = panel.household if panel.cluster is None else panel.cluster
    return None if grid is None else unit_numbers(panel, grid, people)


def sampling_of(panel: Panel) -> Sampling:
    """Give the units that are resampled, and the strata within which they were drawn."""
    cluster = cluster_numbers(panel, np.ones(len(panel.ids), dtype=bool))
    if panel.strata is not None:
        strata = np.nan_to_num(on_joining(panel, panel.strata), nan=-np.inf)  # the unknown are one stratum
        return Sampling.of(len(panel.ids), cluster=cluster, strata=strata)
    # Each cohort was drawn on its own, so that its size is no matter of chance. A cluster is of its earliest member's.
    units = np.arange(len(panel.ids)) if cluster is None else cluster
    cohort_of_unit = np.full(units.max() + 1, len(panel.cohorts))
    np.minimum.at(cohort_of_unit, units, cohort_numbers(panel))
    strata = merge_small_groups(cohort_of_unit, np.ones(len(cohort_of_unit), dtype=bool), FEWEST_TO_ESTIMATE)[units]
    return Sampling.of(len(panel.ids), cluster=cluster, strata=strata if strata.any() else None)


def cohort_factors(panel: Panel, sample: EligibleSample, weights: Floats) -> Floats:
    """Give each member of the sample the factor that combines the cohorts of one population.

    Each such cohort estimates the population in full, so it gets a share λ of it, with Σ λ = 1. Unless the recipe gives
    the shares, they go by Kish's effective size under the respondents' `weights`, which gives the least variance. The
    combined weights add up to Σ λ·N, where N is a cohort's design total.
    """
    cohort = cohort_numbers(panel)[sample.people]
    count = len(panel.cohorts) + 1
    sums = np.bincount(cohort[sample.responded], weights, count)
    combined = [number for number, each in enumerate(panel.cohorts) if each.same_population and sums[number] > 0]
    factors = np.ones(count)
    if len(combined) > 1:
        given = [panel.cohorts[number].share for number in combined]
        effective_sizes = sums[combined] ** 2 / np.bincount(cohort[sample.responded], weights**2, count)[combined]
        shares = effective_sizes if None in given else np.array(given, dtype=float)
        shares = shares / shares.sum()
        factors[combined] = shares * (shares @ sums[combined]) / sums[combined]
    return factors[cohort]
