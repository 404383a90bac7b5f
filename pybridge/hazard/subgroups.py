"""Effects within groups of rows, and tests of whether they differ.

Each group gets a double lasso of its own. One model with interactions would make the controls act alike in all groups,
and show any difference in their effects as one in the treatment's (Blackwell and Olson 2022).
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pybridge.arrays import Floats, Ints, Mask
from pybridge.declarations.effects import EffectsOptions
from pybridge.effects.analysis import Estimates
from pybridge.effects.design import Design
from pybridge.effects.inference import wald_tests
from pybridge.effects.terms import Factor
from pybridge.effects.variance import rescaled
from pybridge.errors import InputError, spell
from pybridge.features.groups import Groups, cross_classified
from pybridge.hazard.sample import EffectsSample
from pybridge.progress import Progress, unwatched
from pybridge.wording import counted, series

#: In a table of tests, the row for all treatments together.
ALL = "(all treatments)"
MOST_SUBGROUPS = 30
_MOST_PERIODS = 5
#: A period holds at least this many events in all, and for each term.
_EVENTS_A_PERIOD = 50
_EVENTS_A_TERM = 10
_NUMBERS = [
    *("estimate", "std_error", "p_value", "conf_low", "conf_high", "odds_ratio", "odds_low", "odds_high"),
    *("ame", "ame_std_error", "ame_low", "ame_high", "df"),
]


@dataclass(frozen=True, eq=False)
class GroupEffects:
    """The same terms, estimated within each of several groups."""

    #: The title of the variable that forms the groups.
    label: str
    #: One row for each group and term, group by group.
    table: pd.DataFrame
    #: The covariance of the table's estimates. Groups are correlated through the people and clusters they share.
    covariance: Floats
    #: The tests of equal effects in all groups, for each treatment and for all together.
    tests: pd.DataFrame


def by_columns(sample: EffectsSample, whole: Estimates, progress: Progress) -> GroupEffects:
    """Estimate the effects within each group of the columns that the option `by` names."""
    design = whole.design
    names = list(dict.fromkeys(map(design.variables.find, design.options.by)))
    groups = cross_classified([_groups_of(sample, design, name) for name in names])
    if not 2 <= len(groups.labels) <= MOST_SUBGROUPS:
        raise InputError(
            f"{series(names)} make {counted(len(groups.labels), 'group')} in the rows used, and subgroups need 2 to "
            f"{MOST_SUBGROUPS}. Name fewer columns.",
            option="effects.by",
        )
    if {factor.name for factor in design.factors} <= set(names):
        which = "is the only treatment, so it" if len(design.factors) == 1 else "are the only treatments, so they"
        raise InputError(
            f"{series(factor.name for factor in design.factors)} {which} cannot form the subgroups too. Choose "
            "another column.",
            option="effects.by",
        )
    title = " × ".join(design.variables.column(name).title for name in names)
    return _within(sample, whole, title, groups, progress)


def _groups_of(sample: EffectsSample, design: Design, name: str) -> Groups:
    column = design.variables.column(name).take(design.rows)
    groups = sample.groups_of(design, name) if column.kind in ("numeric", "categorical") else None
    if groups is None or not 2 <= len(groups.labels) <= MOST_SUBGROUPS:
        raise InputError(
            f"{name} has {len(column.levels):,} values in the rows used, and subgroups need 2 to "
            f"{MOST_SUBGROUPS} categories or a number. Choose another column, or merge its categories with "
            f"{spell('effects.variables')}.",
            option="effects.by",
        )
    return groups


def over_time(sample: EffectsSample, whole: Estimates) -> GroupEffects | None:
    """The effects within periods of time in the panel, and a test of a trend; None if events are too few for two."""
    assert sample.risk_set
    design = whole.design
    tenure = sample.risk_set.tenure[design.rows]
    periods = _periods(tenure, design.outcome, design.events, len(design.terms))
    if len(periods.labels) < 2:
        return None
    found = _within(sample, whole, "Waves in the panel", periods, unwatched)
    mean_tenure = np.bincount(periods.positions, tenure) / np.bincount(periods.positions)
    table = found.table.assign(time=np.repeat(mean_tenure, len(design.terms)))
    trend = _tested(table, found.covariance, _slopes(table))
    tests = found.tests.assign(trend_chi2=trend["chi2"], trend_f=trend["f"], trend_p_value=trend["p_value"])
    return GroupEffects(found.label, table, found.covariance, tests)


def _periods(tenure: Ints, outcome: Floats, events: int, terms: int) -> Groups:
    """Cut the time in the panel into runs of waves with about equally many events."""
    enough = max(_EVENTS_A_PERIOD, _EVENTS_A_TERM * terms)
    times, positions = np.unique(tenure, return_inverse=True)
    counts = np.bincount(positions, outcome) * events / outcome.sum()
    period_of = np.zeros(len(times), dtype=int)
    period, held = 0, 0.0
    for place, count in enumerate(counts):
        period_of[place] = period
        held += count
        to_come = counts[place + 1 :].sum()
        periods_left = min(_MOST_PERIODS - period, len(times) - place)
        if held >= max(enough, 0.8 * (held + to_come) / periods_left) and to_come >= enough and periods_left > 1:
            period, held = period + 1, 0.0
    runs = [times[period_of == period] for period in np.unique(period_of)]
    return Groups([f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]) for run in runs], period_of[positions])


def _within(sample: EffectsSample, whole: Estimates, label: str, groups: Groups, progress: Progress) -> GroupEffects:
    design = whole.design
    tables = []
    influences = []
    for place, name in enumerate(groups.labels):
        progress(place, len(groups.labels))
        table, influence = _in_group(sample, whole, groups.positions == place)
        tables.append(table.assign(subgroup=name))
        influences.append(design.sampling.deviations(influence))
    table = pd.concat(tables, ignore_index=True)
    table = table[["term", "subgroup", *table.columns.drop(["term", "subgroup"])]]
    deviations = np.hstack(influences)
    covariance = rescaled(deviations.T @ deviations, np.nan_to_num(table["std_error"].to_numpy() ** 2))
    return GroupEffects(label, table, covariance, _tested(table, covariance, _differences(table)))


def _in_group(sample: EffectsSample, whole: Estimates, member: Mask) -> tuple[pd.DataFrame, Floats]:
    """Fit one group. This gives a row for each of the whole sample's terms, and each row's influence on them."""
    design = whole.design
    keys = ["variable", "contrast"]
    table = whole.table[["term", "label", *keys]]
    numbers = [name for name in _NUMBERS if name in whole.table]
    influence = np.zeros(whole.influence.shape)
    rows = design.rows[member]
    counts = {"n": len(rows)} | ({"events": int(design.outcome[member].sum())} if design.logit else {})
    if sample.risk_set:
        counts["people"] = len(np.unique(sample.risk_set.people[rows]))
    try:
        fit = replace(sample, options=_options_within(sample, design, member)).estimate(within=rows)
    except InputError as refusal:
        return table.assign(**dict.fromkeys(numbers, np.nan), **counts, note=f"Not estimable: {refusal}"), influence
    own = fit.table[[*keys, *numbers, "note"]].assign(place=range(len(fit.table)))
    table = table.merge(own, on=keys, how="left").fillna({"note": "Not estimable: the contrast is not in this group"})
    places = table.pop("place")
    cells = np.ix_(np.searchsorted(design.rows, fit.design.rows), np.flatnonzero(places.notna()))
    influence[cells] = np.nan_to_num(fit.influence[:, places.dropna().astype(int)])
    return table.assign(**counts), influence


def _options_within(sample: EffectsSample, design: Design, member: Mask) -> EffectsOptions:
    """Keep the whole sample's design and references, with those treatments whose contrasts the group holds."""
    options = sample.options
    variables = design.variables
    factors = [factor for factor in design.factors if _has_contrast(factor, member)]
    if not factors:
        raise InputError("No treatment varies in this group, or it lacks the reference category.")
    names = [factor.name for factor in factors]
    pairs = [text for text in options.interactions if set(variables.pair(text)) <= set(names)]
    references = {factor.name: factor.reference for factor in factors if factor.reference is not None}
    return options.but(
        treatments=names,
        interactions=pairs,
        references=references,
        groups={},
        where={},
        wild_values="keep",  # those of the whole sample were dealt with
        independent_rows="cluster" not in design.sampled_by,
        **design.sampled_by,
    )


def _has_contrast(factor: Factor, member: Mask) -> bool:
    values = factor.values[member]
    return bool(np.ptp(values) > 0 and (not factor.categories or (values == 0).any()))


def _differences(table: pd.DataFrame) -> list[tuple[str, Floats]]:
    """Each term's estimate in each group less that in its first group, as weights on the table's rows."""
    identity = np.eye(len(table))
    return [
        (rows["variable"].iloc[0], identity[other] - identity[rows.index[0]])
        for _, rows in table.dropna(subset="estimate").groupby("term", sort=False)
        for other in rows.index[1:]
    ]


def _slopes(table: pd.DataFrame) -> list[tuple[str, Floats]]:
    """Each term's slope on time, by least squares with the estimates' precisions as weights."""
    slopes = []
    for _, rows in table.dropna(subset="estimate").groupby("term", sort=False):
        if len(rows) > 1:
            precision = rows["std_error"] ** -2
            centred = rows["time"] - np.average(rows["time"], weights=precision)
            weights = np.zeros(len(table))
            weights[rows.index] = precision * centred / (precision @ centred**2)
            slopes.append((rows["variable"].iloc[0], weights))
    return slopes


def _tested(table: pd.DataFrame, covariance: Floats, contrasts: list[tuple[str, Floats]]) -> pd.DataFrame:
    """Test that the contrasts are zero, by Wald's test: for each treatment, and then for all."""
    variables = [variable for variable, _ in contrasts]
    weights = np.array([row for _, row in contrasts]).reshape(-1, len(table))
    estimates = table["estimate"].to_numpy()
    values = weights @ np.nan_to_num(estimates)
    freedom = np.where(weights != 0, table["df"], np.inf).min(axis=1, initial=np.inf)
    spread = weights @ covariance @ weights.T
    tests = [wald_tests(variables, values, spread, freedom)]
    if len(set(variables)) > 1:
        tests.append(wald_tests([ALL] * len(variables), values, spread, freedom))
    return pd.concat(tests, ignore_index=True).rename(columns={"terms": "contrasts"})
