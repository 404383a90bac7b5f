"""Weights for people who enter sampled households, and for the households, by weight sharing (Lavallée 1995)."""

from dataclasses import dataclass

import numpy as np

from pybridge.arrays import Floats, Ints, Mask
from pybridge.columns import Variable
from pybridge.disclosure import SMALLEST_GROUP
from pybridge.features.known import cohort_numbers
from pybridge.guessing import demographics
from pybridge.numerics.calibration import sums_by
from pybridge.panels import Panel
from pybridge.panels.cohorts import UNKNOWN
from pybridge.panels.grids import carried_forward, first_known_values
from pybridge.weighting.replicates import WeightSet

#: If more of the households gain somebody at one wave, their numbers have been given out again.
_MOST_HOUSEHOLDS_ENTERED = 1 / 3
#: Newcomers of the youngest ages have come of age if they are this many times as common as those a little older.
_HEAP = 3


@dataclass(frozen=True, eq=False)
class Households:
    """Who lives together, and who was not drawn but entered a household that was. Arrays are over all people."""

    #: Person × wave: the last known household, numbered from 0. Somebody with none is a household of their own.
    numbers: Ints
    #: Who moved in. They could have been drawn elsewhere, so their household shares its weight with them.
    moved_in: Mask
    #: Who came of age. They were too young to be drawn, so they add to the population and join the sample.
    came_of_age: Mask
    #: The positions of the waves whose newcomers only seem to enter households.
    renumbered: list[int]
    #: The design weights, with 0 for those who moved in. Those who came of age without one inherit their household's.
    design_weights: Floats

    @classmethod
    def of(cls, panel: Panel, design_weights: Floats, zero_may_enter: bool) -> "Households":
        """Sort each wave's newcomers into those who moved in, came of age or were drawn.

        A host is a sample member at home.
        """
        numbers = _numbers(panel)
        first_asked = panel.eligible.argmax(axis=1)
        is_asked = panel.eligible.any(axis=1)
        is_unweighted = (design_weights == 0) & zero_may_enter
        cohort = cohort_numbers(panel)
        plan = panel.recipe.cohorts
        has_named_cohorts = bool(plan and plan.column and panel.data.locate(plan.column))
        is_young = _too_young_to_be_drawn(panel, first_asked)

        weights = design_weights.copy()
        moved_in = np.zeros(len(weights), dtype=bool)
        came_of_age = np.zeros(len(weights), dtype=bool)
        renumbered = []
        count = numbers.max() + 1
        for wave, home in enumerate(numbers.T):
            arrives = is_asked & (panel.joined == wave)
            hosts = (weights > 0) & (panel.joined <= wave)
            earlier = panel.joined < wave
            is_settled = np.bincount(home[earlier], minlength=count) > 0
            has_hosts = np.bincount(home[hosts], minlength=count) > 0
            enters = arrives & np.where(is_unweighted, has_hosts[home], is_settled[home] & (weights > 0))
            hosts &= ~enters
            if has_named_cohorts:
                hosts_cohort = np.zeros(count, dtype=int)
                hosts_cohort[home[earlier]] = cohort[earlier]
                enters &= is_unweighted | (hosts_cohort[home] == cohort) | _is_unknown(panel)[cohort]
            entered = np.unique(home[enters & ~is_unweighted])
            if len(entered) > _MOST_HOUSEHOLDS_ENTERED * np.count_nonzero(is_settled):
                renumbered.append(wave)
                enters &= is_unweighted

            inheriting = enters & is_young & (is_unweighted | (panel.weight is None))
            if inheriting.any():
                weights[inheriting] = _means_by(home[hosts], weights[hosts], count)[home[inheriting]]
                weights[inheriting] *= _unseen_factor(panel, wave, hosts, inheriting, home, weights)
            came_of_age |= enters & is_young
            moved_in |= enters & ~is_young
            weights[moved_in] = 0
        return cls(numbers, moved_in, came_of_age, renumbered, weights)

    def shared(self, panel: Panel, wave: int, respondents: Ints, weights: WeightSet) -> WeightSet:
        """Give the cross-sectional weights of a wave's respondents, whose own `weights` are 0 if they moved in.

        Each member of the sample gives 1/L of their weight to each person who moved in, where L counts both kinds of
        people in the household. What goes to nonrespondents is spread over those who moved in and answered.
        """
        home = self.numbers[:, wave]
        count = home.max() + 1
        present = panel.eligible[:, wave]
        members = present & (self.design_weights > 0)
        member_count = np.bincount(home[members], minlength=count)
        entrant_count = np.bincount(home[present & self.moved_in], minlength=count)
        members_share = member_count / np.maximum(member_count + entrant_count, 1)

        own_home = home[respondents]
        entrants = (self.moved_in & ~self.without_hosts(panel, wave))[respondents]
        if not entrants.any():
            return weights
        columns = weights.columns
        given_away = (1 - members_share[own_home]) @ columns

        # An entrant's part is 1/L of what their hosts would weigh if all of them had answered.
        answering = np.bincount(own_home, weights.full > 0, count)
        host_weights = sums_by(own_home, count, columns) / np.maximum(answering, 1)[:, None]
        mean_adjustment = weights.full.sum() / self.design_weights[respondents].sum()
        design_means = _means_by(home[members], self.design_weights[members], count)
        host_weights[answering == 0] = mean_adjustment * design_means[answering == 0, None]
        parts = (host_weights * members_share[:, None])[own_home[entrants]]

        reached = parts.sum(axis=0)
        columns *= np.where(reached > 0, members_share[own_home, None], 1)
        columns[entrants] = parts * given_away / np.where(reached > 0, reached, np.inf)
        return WeightSet(columns[:, 0], columns[:, 1:].astype(weights.replicates.dtype))

    def without_hosts(self, panel: Panel, wave: int) -> Mask:
        """Say who moved in, but no longer lives with a member of the sample whose weight they could share."""
        home = self.numbers[:, wave]
        return np.asarray(self.moved_in & ~np.isin(home, home[panel.eligible[:, wave] & (self.design_weights > 0)]))

    def weights_of(self, panel: Panel, wave: int, respondents: Ints, shared: WeightSet) -> tuple[Ints, WeightSet]:
        """Give each respondent's household, numbered from 0, and the households' weights.

        A household's weight is the sum of its respondents' cross-sectional weights, divided by its eligible people.
        """
        home = self.numbers[:, wave]
        counted = panel.eligible[:, wave] & ((self.design_weights > 0) | self.moved_in)
        homes, place = np.unique(home[respondents], return_inverse=True)
        sizes = np.maximum(np.bincount(home[counted], minlength=home.max() + 1)[homes], 1)
        sums = WeightSet(np.bincount(place, shared.full), sums_by(place, len(homes), shared.replicates))
        return place, sums.times(1 / sizes)


def _numbers(panel: Panel) -> Ints:
    assert panel.household is not None
    known = carried_forward(panel.household)
    own = np.nanmax(known, initial=-1) + 1 + np.arange(len(known))
    return np.where(np.isnan(known), own[:, None], known).astype(np.int32)


def _means_by(groups: Ints, values: Floats, count: int) -> Floats:
    return np.bincount(groups, values, count) / np.maximum(np.bincount(groups, minlength=count), 1)


def _is_unknown(panel: Panel) -> Mask:
    """Say for each cohort number whether it is that of the people whom the cohort column leaves out."""
    return np.array([*(cohort.name == UNKNOWN for cohort in panel.cohorts), True])


def _unseen_factor(panel: Panel, wave: int, hosts: Mask, inheriting: Mask, home: Ints, weights: Floats) -> float:
    """Give the factor by which those who come of age stand for their like in households that no longer answer."""
    answers = (np.bincount(home, hosts & panel.answered[:, wave]) > 0)[home]
    eligible = hosts & panel.eligible[:, wave]
    if not weights[inheriting & answers].any():
        return 1
    share_of_inheriting = np.average(answers[inheriting], weights=weights[inheriting])
    share_of_hosts = np.average(answers[eligible], weights=weights[eligible])
    return max(float(share_of_inheriting / share_of_hosts), 1)


def _too_young_to_be_drawn(panel: Panel, first_asked: Ints) -> Mask:
    """Find those who were listed before they were first asked, or who enter in a heap at the panel's lowest age."""
    assert panel.household is not None
    was_listed = (np.isfinite(panel.household) & (np.arange(len(panel.waves)) < first_asked[:, None])).any(axis=1)
    ages = _ages_when_first_asked(panel, first_asked)
    if np.isnan(ages).all():
        return np.asarray(was_listed)
    years_over = ages - np.nanquantile(ages, 0.002, method="lower")
    is_youngest = years_over < 2
    late = (panel.joined > 0) & ~was_listed
    youngest_a_year = np.count_nonzero(late & is_youngest) / 2
    older_a_year = np.count_nonzero(late & (years_over >= 2) & (years_over < 12)) / 10
    is_heap = youngest_a_year > max(_HEAP * older_a_year, SMALLEST_GROUP)
    return np.asarray(np.where(np.isnan(ages), was_listed, is_youngest & (was_listed | is_heap)))


def _ages_when_first_asked(panel: Panel, first_asked: Ints) -> Floats:
    columns = (Variable(name, column.label) for name, column in panel.columns.items())
    names = ["age"] if "age" in panel.demographics else demographics.demographic_candidates(columns).get("age", [])
    measure = panel.measure(names[0]) if names else None
    if measure is None or measure.categories:
        return np.full(len(first_asked), np.nan)
    is_later = (np.arange(len(panel.waves)) >= first_asked[:, None]) & panel.eligible
    return first_known_values(np.where(is_later, measure.grid, np.nan))
