"""Retention among all who joined: curves by group, and the differences between groups.

A hazard compares those still at risk, who are a different selection in each group. These figures follow everyone from
the start, so they are free of that selection. The adjusted ones make each group look like all who joined.
"""

from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from pybridge.arrays import Floats, Ints, Mask
from pybridge.columns import Column, Variable, show
from pybridge.disclosure import SMALLEST_GROUP
from pybridge.effects.analysis import Estimates
from pybridge.effects.design import Design, make_design
from pybridge.effects.inference import pointwise
from pybridge.effects.models import fit_model, fit_unadjusted
from pybridge.errors import InputError
from pybridge.features.groups import Groups
from pybridge.features.known import known_only_from_answers
from pybridge.features.variables import Variables
from pybridge.hazard import survival
from pybridge.hazard.adjustment import adjusted_curves, weights_for_group
from pybridge.hazard.control_times import Timing
from pybridge.hazard.outcomes import PanelOutcome, dropout, followed
from pybridge.hazard.own_columns import AWAY, ID, TENURE, WAVE, key_columns
from pybridge.hazard.sample import EffectsSample
from pybridge.hazard.survey_design import design_columns
from pybridge.hazard.survival import Curve
from pybridge.hazard.table import Lookup, OwnColumn, person_waves
from pybridge.numerics.distributions import critical_value
from pybridge.numerics.sampling import Sampling
from pybridge.options import Code

MOST_GROUPS = 12
#: With a larger share of people unlike anyone in a group, its adjusted figures are flagged.
MOST_UNMATCHED = 0.05
RESPONDING = "responding"
_EVENT = "left during the follow-up"
_NUMBERS = ["std_error", "conf_low", "conf_high"]
_ABOUT = ["unmatched", "label", "since"]
_CURVES = ["variable", "group", "adjustment", "time", "at_risk", "events", "retention", *_NUMBERS, *_ABOUT]
_DIFFERENCES = [
    *("variable", "group", "reference", "measure", "adjustment", "time", "people"),
    *("estimate", *_NUMBERS, "p_value", *_ABOUT),
]


@dataclass(frozen=True, eq=False)
class Retention:
    """The retention curves of all treatments' groups, and their differences."""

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
    """What happened to each person, as grids of person × time since the start."""

    at_risk: Mask
    event: Mask
    #: Invited, or gone for a reason that counts as dropout.
    eligible: Mask
    answered: Mask


def retention(sample: EffectsSample, hazard: Estimates) -> Retention:
    """Draw the curves for each treatment, adjusted for the controls that the hazard model chose."""
    assert sample.risk_set
    outcome = sample.risk_set.outcome
    outcome = outcome if outcome.name == "attrition" else dropout(sample.risk_set.panel)
    measure = "not left" if outcome.name == "attrition" else "no wave missed"
    made_of = {item.name: item.factors for item in hazard.design.controls.candidates.items if item.factors}
    chosen = {source for model in hazard.models for name in model.variables for source in made_of.get(name, [name])}
    sample = replace(sample, options=sample.options.but(references=_references(sample, hazard.design)))
    curves, differences, lacking = [], [], {}
    for name, timing in sample.timings.items():
        try:
            found = _for_variable(sample, outcome, measure, name, timing, chosen)
        except InputError as refusal:
            lacking[name] = str(refusal)
            continue
        curves.append(found[0])
        differences += [found[1]] if timing.is_fixed else []
    return Retention(
        measure,
        pd.concat(curves, ignore_index=True) if curves else pd.DataFrame(columns=_CURVES),
        pd.concat(differences, ignore_index=True) if differences else pd.DataFrame(columns=_DIFFERENCES),
        lacking,
    )


def _references(sample: EffectsSample, design: Design) -> dict[str, Code]:
    """Give the hazard model's references, with which groups are compared even if they are not the first category."""
    moved = [factor for factor in design.factors if factor.note and sample.timings[factor.name].is_fixed]
    return sample.options.references | {factor.name: factor.reference for factor in moved}


def _for_variable(
    sample: EffectsSample, outcome: PanelOutcome, measure: str, name: str, timing: Timing, chosen: set[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Give one variable's curves and differences.

    People start on joining or, if the variable was first asked later, as that wave's respondents.
    """
    assert sample.risk_set
    if clocks := {name, *sample.options.where} & {WAVE, TENURE, AWAY}:
        raise InputError(f"Curves follow people through all their waves, which {min(clocks)} would cut up.")
    panel = sample.risk_set.panel
    last = int(sample.risk_set.waves.max()) + 1
    start = np.maximum(panel.joined, timing.first)
    people = np.flatnonzero(start < last)
    people = people[(panel.joined[people] >= timing.first) | panel.answered[people, timing.first]]
    histories = _histories(sample, outcome, people, start[people], last)
    design = _at_start(sample, name, people, start[people], np.asarray(histories.event.any(axis=1)), chosen)
    histories = _Histories(*(grid[design.rows] for grid in vars(histories).values()))
    groups = _groups(sample, design)
    members = {label: groups.positions == place for place, label in enumerate(groups.labels)}
    members = {label: member for label, member in members.items() if np.count_nonzero(member) >= SMALLEST_GROUP}
    if groups.labels[0] not in members or len(members) < 2:
        raise InputError(f"The reference, or every other group, has under {SMALLEST_GROUP} people.")
    curves, differences = _tables(design, histories, members, measure)
    since = "joining" if timing.first <= panel.joined.min() else f"wave {show(panel.waves[timing.first])}"
    about = {"variable": name, "label": design.factors[0].label, "since": since}
    return curves.assign(**about)[_CURVES], differences.assign(**about)[_DIFFERENCES]


def _tables(
    design: Design, histories: _Histories, members: dict[str, Mask], measure: str
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Tabulate the groups' curves, and their differences from the first group."""
    # Without strata this is the plain infinitesimal jackknife, as in R's survfit.
    sampling = replace(design.sampling, complex=design.sampling.strata is not None)
    weights = sampling.weights
    level = design.options.level
    controls = _chosen_columns(design)
    group_weights = [weights_for_group(member, controls, weights) for member in members.values()]
    unmatched = {label: group.unmatched for label, group in zip(members, group_weights, strict=True)}
    reference = next(iter(members))
    estimators = {
        measure: partial(survival.kaplan_meier, histories.at_risk, histories.event),
        RESPONDING: partial(survival.share_of, histories.eligible, histories.answered),
    }
    curves, differences = [], []
    for (what, curve_of), adjustment in product(estimators.items(), ("plain", "adjusted")):
        if adjustment == "plain":
            found = [curve_of(weights * member) for member in members.values()]
        else:
            found = adjusted_curves(curve_of, group_weights, controls, weights)
        for (group, member), curve in zip(members.items(), found, strict=True):
            names = {"group": group, "adjustment": adjustment, "measure": what, "reference": reference}
            if what == measure:
                table = _curve_table(curve, histories, member, sampling, level)
                curves.append(table.assign(**names, unmatched=unmatched[group] if adjustment == "adjusted" else np.nan))
            if group != reference:
                table = _difference_table(curve.less(found[0]), sampling, level)
                table["people"] = histories.eligible[member | members[reference]].sum(axis=0)[table["time"]]
                worst = max(unmatched[group], unmatched[reference]) if adjustment == "adjusted" else np.nan
                differences.append(table.assign(**names, unmatched=worst))
    return pd.concat(curves), pd.concat(differences)


def _histories(sample: EffectsSample, outcome: PanelOutcome, people: Ints, start: Ints, last: int) -> _Histories:
    assert sample.risk_set
    panel = sample.risk_set.panel
    waves = start[:, None] + np.arange(last - start.min() + 1)
    counted = waves <= last

    def since_start(grid: Mask) -> Mask:
        return np.asarray(grid[people[:, None], np.minimum(waves, last)] & counted)

    event = since_start(outcome.happened)
    events_before: Ints = np.cumsum(event, axis=1) - event
    at_risk = since_start(outcome.observed) & (events_before == 0)
    return _Histories(at_risk, event & at_risk, since_start(followed(panel)), since_start(panel.answered))


def _at_start(sample: EffectsSample, name: str, people: Ints, start: Ints, left: Mask, chosen: set[str]) -> Design:
    """Make a row for each person, with the hazard model's controls and its other treatments as known at the start."""
    assert sample.risk_set
    panel = sample.risk_set.panel
    options = sample.options
    design = [column for role, column in design_columns(panel, people, start).items() if role in sample.from_recipe]
    outcome = OwnColumn(Variable(_EVENT, kind="numeric"), left.astype(float))
    own = [*key_columns(panel, people, start), outcome, *design]
    lookups = {column: Lookup(lookup.series, start) for column, lookup in sample.lookups.items()}
    data = person_waves(panel, sample.data.name, people, own, lookups, sample.data.reading)

    wanted = (chosen | set(sample.timings) | {WAVE}) & {*data.names, *options.variables}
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
        cluster=None if options.cluster == ID else options.cluster,
        independent_rows=options.cluster in (None, ID),
        wild_values="keep",  # a number is only cut into groups
        weak_confounders=False,
    )
    return make_design(data, options)


def _known_by_answering(columns: list[Column], answered: Mask, counted: Mask) -> set[str]:
    """Find the columns that those who missed their first wave mostly lack, whose gaps would be the outcome."""
    among = counted | answered
    return {column.name for column in columns if known_only_from_answers(column.present[among], answered[among])}


def _groups(sample: EffectsSample, design: Design) -> Groups:
    """Group people by the treatment's categories with the reference first, or by the bands of a number."""
    factor = design.factors[0]
    if not factor.categories:
        return sample.groups_of(design, factor.name)
    if len(factor.categories) > MOST_GROUPS:
        raise InputError(f"It has over {MOST_GROUPS} categories.")
    return Groups(list(factor.categories), factor.values.astype(int))


def _chosen_columns(design: Design) -> Floats:
    """Give person × column: the intercept, and the controls that predict the group or leaving."""
    columns = fit_model(design, design.controls.sets[0], fit_unadjusted(design)).fit.columns
    return np.delete(columns, np.s_[1 : 1 + len(design.terms)], axis=1)


def _curve_table(curve: Curve, histories: _Histories, member: Mask, sampling: Sampling, level: float) -> pd.DataFrame:
    errors = np.sqrt(sampling.variances(curve.influence))
    # The regression can take an adjusted curve a little upwards, or past its bounds.
    shares = np.where(np.isnan(curve.shares), np.nan, np.fmin.accumulate(np.clip(curve.shares, 0, 1)))
    freedom = np.inf if sampling.cluster is None else sampling.degrees_of_freedom
    low, high = survival.log_log_interval(shares, errors, float(critical_value(level, freedom)))
    table = pd.DataFrame(
        {
            "time": range(len(errors)),
            "at_risk": histories.at_risk[member].sum(axis=0),
            "events": histories.event[member].sum(axis=0),
            "retention": shares,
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
    table = pd.DataFrame(pointwise(100 * difference.shares[times], 100 * errors[times], freedom, level))
    ends = ["estimate", "conf_low", "conf_high"]
    table[ends] = table[ends].clip(-100, 100)  # which a small group's interval can pass, and no two shares can
    return table.assign(time=times)
