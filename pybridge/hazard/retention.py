"""Retention among all who joined: curves by group, and the differences between groups.

A hazard compares those still at risk, who are a different selection in each group. These figures follow everyone from
the start, so they are free of that selection. The adjusted ones weight each group to look like all who joined.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from pybridge.arrays import Floats, Ints, Mask
from pybridge.columns import Column, Variable, show
from pybridge.effects.analysis import Estimates
from pybridge.effects.design import Design, make_design
from pybridge.effects.inference import pointwise
from pybridge.effects.models import fit_model
from pybridge.effects.variables import Variables
from pybridge.errors import InputError
from pybridge.hazard import made, survival
from pybridge.hazard.groups import Groups, groups_of
from pybridge.hazard.outcomes import Outcome, dropout
from pybridge.hazard.sample import Sample, Timing
from pybridge.hazard.survival import Curve, Propensity
from pybridge.hazard.table import Lookup, person_waves
from pybridge.numerics.algebra import solve
from pybridge.numerics.regression import expit, fit_logit
from pybridge.numerics.sampling import Sampling

MOST_GROUPS = 12
#: A smaller group gets no curve, which would show single people's histories.
FEWEST_PEOPLE = 10
RESPONDING = "responding"
_EVENT = "left during the follow-up"
_CURVES = ["variable", "group", "adjustment", "time", "at_risk", "events", "retention", "std_error"]
_DIFFERENCES = ["variable", "group", "reference", "measure", "adjustment", "time", "people", "estimate", "std_error"]


@dataclass(frozen=True, eq=False)
class Retention:
    #: What it means to be retained, such as "no wave missed".
    measure: str
    #: A row for each variable, group, adjustment and time.
    curves: pd.DataFrame
    #: In percentage points, for the treatments that never change.
    differences: pd.DataFrame
    #: Variable -> why it has no curves.
    lacking: dict[str, str]


@dataclass(frozen=True, eq=False)
class _Histories:
    """Person × time since the start."""

    at_risk: Mask
    event: Mask
    #: Invited, or gone for a reason that counts as dropout.
    eligible: Mask
    answered: Mask


def retention(sample: Sample, hazard: Estimates) -> Retention:
    assert sample.risk_set
    outcome = sample.risk_set.outcome
    outcome = outcome if outcome.name == "attrition" else dropout(sample.risk_set.panel)
    measure = "not left" if outcome.name == "attrition" else "no wave missed"
    chosen = {name for model in hazard.models for name in model.variables}
    curves, differences, lacking = [], [], {}
    for name, timing in sample.timings.items():
        try:
            found = _for_variable(sample, outcome, measure, name, timing, chosen)
        except InputError as refusal:
            lacking[name] = str(refusal)
            continue
        curves.append(found[0])
        differences += [found[1]] if timing.is_fixed else []
    ends = ["conf_low", "conf_high"]
    return Retention(
        measure,
        pd.concat(curves, ignore_index=True) if curves else pd.DataFrame(columns=[*_CURVES, *ends]),
        pd.concat(differences, ignore_index=True) if differences else pd.DataFrame(columns=[*_DIFFERENCES, *ends]),
        lacking,
    )


def _for_variable(
    sample: Sample, outcome: Outcome, measure: str, name: str, timing: Timing, chosen: set[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """People start on joining or, if the variable was first asked later, as that wave's respondents."""
    assert sample.risk_set
    panel = sample.risk_set.panel
    last = int(sample.risk_set.waves.max()) + 1
    start = np.maximum(panel.joined, timing.first)
    people = np.flatnonzero(start < last)
    people = people[(panel.joined[people] >= timing.first) | panel.answered[people, timing.first]]
    histories = _histories(sample, outcome, people, start[people], last)
    design = _at_start(sample, name, people, start[people], histories.event.any(axis=1), chosen)
    histories = _Histories(*(grid[design.rows] for grid in vars(histories).values()))
    groups, reference = _groups(design)

    # Without strata this is the plain infinitesimal jackknife, as in R's survfit.
    sampling = replace(design.sampling, complex=design.sampling.strata is not None)
    critical = stdtrit(
        np.inf if sampling.cluster is None else sampling.degrees_of_freedom, (1 + design.options.level) / 2
    )
    measures: dict[str, Callable[[Mask, Floats], Curve]] = {
        measure: lambda member, weights: survival.kaplan_meier(
            histories.at_risk & member[:, None], histories.event, weights
        ),
        RESPONDING: lambda member, weights: survival.share_of(
            histories.eligible & member[:, None], histories.answered, weights
        ),
    }
    regressors = _chosen_columns(design)
    curves, differences = [], []
    baseline: dict[tuple[str, str], Curve] = {}
    for place in sorted(range(len(groups.labels)), key=lambda place: place != reference):
        member = groups.positions == place
        if np.count_nonzero(member) < FEWEST_PEOPLE:
            continue
        names = {"variable": name, "group": groups.labels[place]}
        for (what, adjustment), curve in _curves(measures, member, regressors, sampling.weights):
            if what == measure:
                table = _curve_table(curve, histories, member, sampling, critical)
                curves.append(table.assign(**names, adjustment=adjustment))
            if place == reference:
                baseline[what, adjustment] = curve
            elif (what, adjustment) in baseline:
                table = _difference_table(curve.less(baseline[what, adjustment]), sampling, design.options.level)
                compared = member | (groups.positions == reference)
                table["people"] = histories.eligible[compared].sum(axis=0)[table["time"]]
                differences.append(
                    table.assign(**names, reference=groups.labels[reference], measure=what, adjustment=adjustment)
                )
    if not differences:
        raise InputError(f"The reference, or every other group, has under {FEWEST_PEOPLE} people.")
    since = "joining" if timing.first <= panel.joined.min() else f"wave {show(panel.waves[timing.first])}"
    about = {"label": design.factors[0].label, "since": since}
    return (
        pd.concat(curves)[[*_CURVES, "conf_low", "conf_high"]].assign(**about),
        pd.concat(differences)[[*_DIFFERENCES, "conf_low", "conf_high", "p_value"]].assign(**about),
    )


def _histories(sample: Sample, outcome: Outcome, people: Ints, start: Ints, last: int) -> _Histories:
    assert sample.risk_set
    panel = sample.risk_set.panel
    waves = start[:, None] + np.arange(last - start.min() + 1)
    counted = (waves <= last) & (waves <= panel.planned_end[people, None]) & ~np.isin(waves, list(panel.skipped))

    def since_start(grid: Mask) -> Mask:
        return np.asarray(grid[people[:, None], np.minimum(waves, last)] & counted)

    event = since_start(outcome.happened)
    events_before = np.cumsum(event, axis=1) - event
    at_risk = since_start(outcome.observed) & (events_before == 0)
    return _Histories(at_risk, event & at_risk, since_start(panel.eligible), since_start(panel.answered))


def _at_start(sample: Sample, name: str, people: Ints, start: Ints, left: Mask, chosen: set[str]) -> Design:
    """A row for each person, with the hazard model's controls and its other treatments as known at the start."""
    assert sample.risk_set
    panel = sample.risk_set.panel
    options = sample.options
    design = [column for role, column in made.sample_design(panel, people, start).items() if role in sample.from_recipe]
    own = [*made.keys(panel, people, start), (Variable(_EVENT, kind="numeric"), left.astype(float)), *design]
    lookups = {column: Lookup(lookup.series, start) for column, lookup in sample.lookups.items()}
    lookups = {column: lookup for column, lookup in lookups.items() if lookup.series != made.MISSED}
    data = person_waves(panel, sample.data.name, people, own, lookups, sample.data.reading)

    wanted = (chosen | set(sample.timings) | {made.WAVE}) & {*data.names, *options.variables}
    variables = Variables(data, options.variables)
    wanted -= _known_by_answering(
        variables.load(sorted(wanted - {name})), panel.answered[people, start], variables.column(name).present
    )
    options = options.but(
        outcome=_EVENT,
        event=[],
        model="logit",
        method="double-selection",
        treatments=[name],
        interactions=[],
        references={key: code for key, code in options.references.items() if key.casefold() == name.casefold()},
        groups={},
        controls=None,
        keep=[],
        pairs=[],
        exclude=sorted({*data.names, *options.variables} - wanted),
        cluster=None if options.cluster == made.ID else options.cluster,
        independent_rows=options.cluster in (None, made.ID),
        wild_values="keep",  # a number is only cut into groups
        weak_confounders=False,
    )
    return make_design(data, options)


def _known_by_answering(columns: list[Column], answered: Mask, counted: Mask) -> set[str]:
    """The columns that people who missed their first wave mostly lack. As controls, their gaps would be the outcome."""
    silent = counted & ~answered
    if not silent.any():
        return set()
    return {column.name for column in columns if column.present[silent].mean() < column.present[answered].mean() / 2}


def _groups(design: Design) -> tuple[Groups, int]:
    """The groups, and the position of the one with which the others are compared."""
    factor = design.factors[0]
    if not factor.categories:
        return groups_of(design.variables.column(factor.name).take(design.rows)), 0
    if len(factor.categories) > MOST_GROUPS:
        raise InputError(f"It has over {MOST_GROUPS} categories.")
    return Groups(list(factor.categories), factor.values.astype(int)), 0


def _chosen_columns(design: Design) -> Floats:
    """Person × column: the intercept, and the controls that predict the group or leaving."""
    columns = fit_model(design, design.controls.sets[0]).fit.columns
    return np.delete(columns, np.s_[1 : 1 + len(design.terms)], axis=1)


def _curves(
    measures: dict[str, Callable[[Mask, Floats], Curve]], member: Mask, regressors: Floats, weights: Floats
) -> Iterator[tuple[tuple[str, str], Curve]]:
    fit = fit_logit(regressors, member * 1.0, weights)
    influence = solve(fit.hessian, (regressors * (weights * fit.residuals)[:, None]).T).T
    propensity = Propensity(member, expit(fit.index), regressors, influence)
    for name, curve_of in measures.items():
        yield (name, "plain"), curve_of(member, weights)
        if propensity.covers(weights):
            yield (name, "adjusted"), propensity.allowed_for(curve_of(member, weights * propensity.inverse))


def _curve_table(
    curve: Curve, histories: _Histories, member: Mask, sampling: Sampling, critical: float
) -> pd.DataFrame:
    errors = np.sqrt(sampling.variances(curve.influence))
    low, high = survival.log_log_interval(curve.shares, errors, critical)
    table = pd.DataFrame(
        {
            "time": range(len(errors)),
            "at_risk": histories.at_risk[member].sum(axis=0),
            "events": histories.event[member].sum(axis=0),
            "retention": curve.shares,
            "std_error": errors,
            "conf_low": low,
            "conf_high": high,
        }
    )
    return table.dropna(subset="retention")


def _difference_table(difference: Curve, sampling: Sampling, level: float) -> pd.DataFrame:
    errors = np.sqrt(sampling.variances(difference.influence))
    times = np.flatnonzero(np.isfinite(difference.shares) & (errors > 1e-12))
    freedom = np.full(len(times), sampling.degrees_of_freedom)
    return pd.DataFrame(
        {"time": times} | pointwise(100 * difference.shares[times], 100 * errors[times], freedom, level)
    )
