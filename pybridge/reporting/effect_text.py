"""An effects model in words: whom it covers, and how it was estimated."""

import numpy as np
import pandas as pd

from pybridge.columns import show
from pybridge.effects.analysis import Estimates
from pybridge.effects.terms import Factor
from pybridge.hazard import own_columns
from pybridge.hazard.fit import Fit
from pybridge.hazard.subgroups import GroupEffects
from pybridge.wording import amount, counted, p_phrase, quoted, series

NO_GROUP = "Treatments"
SURVIVORS = (
    "The effects compare those still at risk, so one that fades can be selection of the survivors: the group with more "
    "events early is left with the people least prone to them."
)
_METHODS = {
    "double-selection": "double selection (Belloni, Chernozhukov and Wei 2016)",
    "optimal-instrument": "the optimal instrument (Belloni, Chernozhukov and Wei 2016)",
    "cross-fit": "cross-fit partialling-out",
    "hdm": "the double-selection recipe of hdm 0.3.2",
}
_SHORT_METHODS = {"cross-fit": "cross-fit partialling-out", "hdm": "hdm's recipe"}
_SINGULARS = {"people": "person", "person-waves": "person-wave", "rows": "row", "events": "event"}
_LEVELS = {
    own_columns.WAVE: "each wave",
    own_columns.TENURE: "each time in the panel",
    own_columns.AWAY: "each length of absence",
}


def headings(table: pd.DataFrame) -> pd.Series:
    """Give each term's group. Terms with none get a heading too, or they would seem to belong to the group above."""
    named = set(table["group"]) - {"", "Interactions"}
    return table["group"].replace("", "Other treatments" if named else NO_GROUP)


def level_text(estimates: Estimates) -> str:
    return f"{amount(100 * estimates.design.options.level, 4)}%"


def has_controls(estimates: Estimates) -> bool:
    """Say whether any control is in the model, besides the other treatments and the intercepts of the waves."""
    return len(estimates.selected) > 0


def is_per_unit(factor: Factor) -> bool:
    """Say whether the effect is one per unit. That includes a number with two values, though it has categories."""
    return not factor.categories or factor.unit != 1


def subjects(estimates: Estimates) -> dict[str, str]:
    """Give each term the labels of its treatments, to stand beside its contrast."""
    return {term.name: " × ".join(factor.label for factor in term.factors) for term in estimates.design.terms}


def full_labels(estimates: Estimates) -> dict[str, str]:
    """Give each term its treatments and its contrast, as in "Education: high vs low"."""
    subject = subjects(estimates)
    return {term.name: f"{subject[term.name]}: {term.contrast}" for term in estimates.design.terms}


def counts(fit: Fit) -> dict[str, int]:
    """Count people, person-waves and events, as far as the data tell them apart."""
    design = fit.design
    rows = len(design.outcome)
    if design.people:
        found = {"people": design.people, "person-waves" if fit.sample.pooled else "rows": rows}
    else:
        found = {"people" if fit.sample.risk_set else "rows": rows}
    return found | ({"events": int(design.outcome.sum())} if design.logit else {})


def waves_text(fit: Fit) -> str:
    """Name the waves whose people were followed to the next. The text is empty for a plain table."""
    rows = fit.sample.risk_set
    if rows is None:
        return ""
    used = rows.waves[fit.design.rows]
    first, last = (show(rows.panel.waves[wave]) for wave in (used.min(), used.max()))
    return first if first == last else f"{first} to {last}"


def design_text(fit: Fit) -> dict[str, str]:
    """Name the column that serves as the weights, the cluster and the strata, where there is one."""
    named = fit.design.sampled_by
    return {role: "person" if fit.sample.risk_set and name == own_columns.ID else name for role, name in named.items()}


def counted_sample(fit: Fit) -> str:
    """Put the sample's size into words, such as "1,220 people, 6,306 person-waves and 540 events"."""
    return series(counted(count, _SINGULARS[what]) for what, count in counts(fit).items())


def sample_text(fit: Fit) -> str:
    """Write the line under a table's or a figure's title: people, events, waves, restriction and weights."""
    parts = [counted_sample(fit)]
    if waves := waves_text(fit):
        parts.append(f"at risk after {'waves' if ' to ' in waves else 'wave'} {waves}")
    return "; ".join([*parts, *_design_phrases(fit)]) + "."


def _design_phrases(fit: Fit) -> list[str]:
    named = design_text(fit)
    parts = [f"only where {fit.design.restriction}"] if fit.design.restriction else []
    parts.append(f"weighted by {named['weights']}" if "weights" in named else "unweighted")
    parts += [f"clustered by {named['cluster']}"] if "cluster" in named else []
    parts += [f"stratified by {named['strata']}"] if "strata" in named else []
    return parts


def method_paragraph(fit: Fit) -> str:
    design = fit.design
    references = [f"{factor.label}: {factor.categories[0]}" for factor in design.factors if not is_per_unit(factor)]
    sentences = [
        *_model_sentences(fit),
        f"The sample has {sample_text(fit)}",
        *_control_sentences(fit),
        fit.sample.timing_text if design.controls.variables else "",
        "As events are few for the controls chosen, the logit is bias-reduced (Firth 1993)."
        if fit.bias_reduced
        else "",
        "Standard errors are design-based." if design.sampled_by else "",
        "Adjusted p-values are Romano and Wolf's.",
        f"Reference categories: {'; '.join(references)}." if references else "",
        "The estimates are causal only if nothing outside the model drives both a treatment and the outcome.",
    ]
    return " ".join(filter(None, sentences))


def method_in_brief(fit: Fit) -> str:
    """Write one sentence on the method for the foot of a table, whose own rows give the counts."""
    design = fit.design
    model = "logit" if design.logit else "linear model"
    model = f"discrete-time hazard {model}" if fit.sample.pooled else model
    model = f"bias-reduced {model}" if fit.bias_reduced else model
    controls = "without controls"
    if has_controls(fit):
        controls = f"with {counted(fit.controls_chosen, 'control column')}"
        if len(design.controls.optional):
            controls += f" ({_SHORT_METHODS.get(design.options.method, design.options.method.replace('-', ' '))})"
    parts = [f"{model.capitalize()} for {quoted(design.outcome_label)}, {controls}", *_design_phrases(fit)]
    return "; ".join(parts) + "."


def _control_sentences(fit: Fit) -> list[str]:
    controls = fit.design.controls
    if not controls.count:
        return ["The model holds no controls."]
    if not len(controls.optional):
        return [f"The model holds {counted(len(controls.kept), 'control column')}, as named and without selection."]
    penalty = "plug-in" if fit.design.options.penalty == "plug-in" else "cross-validated"
    shapes = " as lines, curves and dummies" if not controls.matrix.is_plain[controls.optional].all() else ""
    return [
        f"Lassos with a {penalty} penalty chose {fit.controls_chosen:,} of {controls.count:,} control columns, made "
        f"from {len(controls.variables):,} variables{shapes}; missing controls have a category or flag of their own.",
        "Where the other columns together predict a treatment, their ridge fit is a further control."
        if (fit.selected["step"] == "weak").any()
        else "",
    ]


def _model_sentences(fit: Fit) -> list[str]:
    design = fit.design
    family = "logit" if design.logit else "linear"
    estimated = f"for “{design.outcome_label}”, estimated by {_METHODS[design.options.method]}"
    rows = fit.sample.risk_set
    if rows is None or not rows.pooled:
        return [f"A {family} model {estimated}."]
    levels = [_LEVELS[name] for name in fit.sample.levels]
    if own_columns.WAVE in fit.sample.levels and not np.ptp(rows.panel.joined[rows.people]):
        levels[0] += " (which is also the time in the panel, as everyone joined together)"
    return [
        f"A discrete-time {family} hazard model {estimated}"
        + (f", with a level for {' and '.join(levels)}." if levels else "."),
        f"An effect is one on the {'log-odds' if design.logit else 'probability'} among those still at risk "
        f"({rows.outcome.among}).",
        "People who were not invited, had rotated out or were no longer eligible are censored.",
        *rows.outcome.notes,
    ]


def shown_tests(found: GroupEffects) -> pd.DataFrame:
    """Keep the tests that are worth showing. Between two periods, that of a trend repeats the joint test."""
    has_two = found.table["subgroup"].nunique() == 2
    return found.tests.drop(columns="trend_p_value", errors="ignore") if has_two else found.tests


def equality_text(found: GroupEffects) -> str:
    """Report the joint test that the coefficients are the same in all groups, and any test of a trend."""
    if not len(found.tests):
        return ""
    joint = shown_tests(found).iloc[-1].dropna()
    names = {"p_value": "Joint test of equal coefficients", "trend_p_value": "Linear trend"}
    return " ".join(f"{words}: {p_phrase(joint[name])}." for name, words in names.items() if name in joint)


def against(estimates: Estimates, others: dict[str, dict[str, float]]) -> pd.DataFrame:
    """Set our estimates beside others' for the same terms, such as a paper's."""
    ours = estimates.table[["term", "label", "contrast", "estimate", "conf_low", "conf_high"]]
    tables = [
        ours.assign(compared_with=name, their_estimate=ours["term"].map(values)) for name, values in others.items()
    ]
    table = pd.concat(tables, ignore_index=True).dropna(subset="their_estimate")
    return table.assign(within_our_interval=table["their_estimate"].between(table["conf_low"], table["conf_high"]))
