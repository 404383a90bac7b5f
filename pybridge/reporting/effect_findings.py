"""What an effects model found, in the sentences that lead its result."""

from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from pybridge.effects.models import WEAK
from pybridge.effects.terms import Factor, Term
from pybridge.errors import listing, spell
from pybridge.hazard.fit import Fit
from pybridge.hazard.moments import ON_JOINING
from pybridge.hazard.retention import MOST_UNMATCHED, RESPONDING
from pybridge.hazard.subgroups import ALL, GroupEffects
from pybridge.reporting.effect_text import SURVIVORS, full_labels, is_per_unit, level_text, p_phrase, shown_tests
from pybridge.wording import figures

Row = dict[Hashable, Any]
#: Of each kind of further sentence, no more than these lead a result. The tables hold the rest.
_MOST = 3
#: A control is worth a sentence if it moves an estimate by so many standard errors, or widens its error so much.
_LARGE_SHIFT = 1.0
_LARGE_ERROR_RATIO = 1.3
#: Retention is reported at the last time that this share of the people has reached.
_FOLLOWED = 0.25


def findings(fit: Fit) -> list[str]:
    """A sentence for each term whose interval excludes zero, one for the rest, and then what qualifies them."""
    table = fit.table.dropna(subset="estimate")
    is_clear = table["p_value"] < 1 - fit.design.options.level
    clear = table[is_clear].sort_values("p_value")
    terms = {term.name: term for term in fit.design.terms}
    sentences = [_finding(fit, terms[row["term"]], row) for row in clear.to_dict("records")]
    if unclear := table.loc[~is_clear, "term"].map(full_labels(fit)).tolist():
        several = f"{'the other' if sentences else 'the'} {len(unclear)} terms"
        subject = several if len(unclear) > 1 else f"“{unclear[0]}”"
        sentences.append(f"The data do not settle the direction of {subject}. That does not show an absence of effect.")
    sentences += _on_subgroups(fit)
    sentences += _on_time(fit)
    sentences += _on_retention(fit)
    if fit.models:
        sentences += _on_controls(fit)
        sentences += filter(None, (sensitivity_sentence(fit, term) for term in clear["term"][:1]))
    return sentences


def sensitivity_sentence(fit: Fit, term: str) -> str:
    """Empty for a term without an estimate."""
    table = fit.details.sensitivity
    row = table[table["term"] == term].iloc[0]
    if np.isnan(row["robustness_value"]):
        return ""
    sentence = (
        f"To explain away “{full_labels(fit)[term]}”, an unobserved confounder would have to account for "
        f"{_percent(row['robustness_value'])} of what the controls leave unexplained in both it and the outcome"
    )
    if row["robustness_value_interval"] > 0:
        sentence += f" ({_percent(row['robustness_value_interval'])} to bring the interval to zero)"
    if not row["benchmark"]:
        return f"{sentence}."
    times = "" if row["benchmark_times"] == 1 else f"{row['benchmark_times']:g} times "
    benchmark = _named(fit, row["benchmark"])
    benchmark = benchmark if fit.design.options.benchmark else f"the strongest control, {benchmark},"
    if np.isnan(row["bound_low"]):
        return f"{sentence}. One {times}as strong as {benchmark} could explain any effect."
    low, high = figures((row["bound_low"], row["bound_high"]), abs(row["estimate"]) / 4, 1 if fit.design.logit else 2)
    if row["bound_low"] * row["bound_high"] <= 0:
        verdict = "so it could explain the effect"
    elif row["bound_conf_low"] * row["bound_conf_high"] <= 0:
        verdict = "though the interval could then reach zero"
    else:
        verdict = "and its interval would still exclude zero"
    unit = " points" if fit.design.logit else ""
    where = f"at {low}" if low == high else f"between {low} and {high}"
    return f"{sentence}. One {times}as strong as {benchmark} would leave it {where}{unit}, {verdict}."


def _named(fit: Fit, control: str) -> str:
    """A control by its label, with the name that options need."""
    items = fit.design.controls.candidates.items
    label = next((item.variable.label for item in items if item.name == control), "")
    name = control.replace(f" ({ON_JOINING})", f", {ON_JOINING}")
    return f"“{label}” ({name})" if label and label != control else control


def _percent(share: float) -> str:
    return f"{share:.1%}" if share >= 0.001 else "under 0.1%"


def _finding(fit: Fit, term: Term, row: Row) -> str:
    design = fit.design
    outcome = f"{'odds' if design.logit else 'values'} of “{design.outcome_label}”"
    change = f"{'higher' if row['estimate'] > 0 else 'lower'} {outcome}"
    factor = term.factors[0]
    if len(term.parts) > 1:
        claim = f"“{term.label}”: the two together go with {change} than their separate effects imply"
    elif is_per_unit(factor):
        claim = f"Each further unit of “{factor.label}” goes with {change}{_scope(fit, factor)}"
    elif factor.categories == ("0", "1"):
        claim = f"“{factor.label}” at 1 goes with {change} than at 0{_scope(fit, factor)}"
    else:
        claim = f"“{term.label}” goes with {change} than “{factor.categories[0]}” does{_scope(fit, factor)}"
    names = ("odds_ratio", "odds_low", "odds_high") if design.logit else ("estimate", "conf_low", "conf_high")
    centre, low, high = figures((row[name] for name in names), (row[names[2]] - row[names[1]]) / 4, 2)
    size = f"{'odds ratio' if design.logit else 'coefficient'} {centre}, {level_text(fit)} CI {low} to {high}"
    if np.isfinite(row.get("ame", np.nan)) and len(term.parts) == 1 and not _scope(fit, factor):
        size += f"; {_signed(row['ame'], row['ame_std_error'])} points{' a wave' if fit.sample.pooled else ''}"
    caveat = " With this many terms, that could be chance." if row["p_adjusted"] >= 1 - design.options.level else ""
    return f"{claim}, given the controls ({size}).{caveat}"


def _signed(value: float, error: float) -> str:
    return "+" * (value > 0) + figures([value], error, 1)[0]


def _scope(fit: Fit, factor: Factor) -> str:
    """A main effect holds where the treatments that it interacts with are at their reference or mean."""
    together = (term.factors for term in fit.design.terms)
    moderators = dict.fromkeys(other for pair in together if factor in pair for other in pair if other is not factor)
    conditions = [
        f"“{other.label}” is " + (f"“{other.categories[0]}”" if other.categories else "at its mean")
        for other in moderators
    ]
    return f", where {' and '.join(conditions)}" if conditions else ""


def _on_subgroups(fit: Fit) -> Iterator[str]:
    if found := fit.within_groups:
        yield _on_differences(fit, found, f"between the groups of “{found.label}”")


def _on_time(fit: Fit) -> Iterator[str]:
    if found := fit.details.over_time:
        p_values = found.tests.tail(1)[["p_value", "trend_p_value"]].to_numpy(float)
        may_change = (p_values < 1 - fit.design.options.level).any()
        yield _on_differences(fit, found, "with time in the panel") + (f" {SURVIVORS}" if may_change else "")


def _on_differences(fit: Fit, found: GroupEffects, how: str) -> str:
    """The joint test decides, so that one of many treatments is not singled out by chance."""
    tests = shown_tests(found).dropna(subset="p_value")
    if not len(tests):
        return f"There are too few events to tell whether the effects differ {how}."
    alpha = 1 - fit.design.options.level
    joint = tests.iloc[-1]
    columns = {"p_value": "joint test", "trend_p_value": "linear trend"}
    evidence = "; ".join(f"{words}: {p_phrase(joint[name])}" for name, words in columns.items() if name in joint)
    if joint["p_value"] >= alpha:
        if joint.get("trend_p_value", 1) < alpha:
            return f"Only the test of a trend suggests that the effects differ {how} ({evidence})."
        return f"The data do not show that the effects differ {how} ({evidence})."
    labels = {term.variable: " × ".join(factor.label for factor in term.factors) for term in fit.design.terms}
    differing = [f"“{labels[name]}”" for name in tests.loc[tests["p_value"] < alpha, "variable"] if name != ALL]
    subject = f"The effects of {listing(differing)} differ" if differing else "The effects differ"
    return f"{subject} {how} ({evidence})."


def _on_retention(fit: Fit) -> Iterator[str]:
    """Each treatment's clearest difference if its interval excludes zero; failing any, the clearest of all."""
    found = fit.details.retention
    if found is None or not len(found.differences):
        return
    treatments = [factor.name for factor in fit.design.factors]
    table = found.differences[found.differences["variable"].isin(treatments)]
    table = table[(table["measure"] == RESPONDING) & (table["adjustment"] == "adjusted")]
    pairs = ["variable", "group"]
    followed = table[table["people"] >= _FOLLOWED * table.groupby(pairs)["people"].transform("max")]
    clearest = followed.groupby(pairs).tail(1).sort_values("p_value").drop_duplicates("variable")
    count = np.clip((clearest["p_value"] < 1 - fit.design.options.level).sum(), 1, _MOST)
    for _, row in clearest.head(count).iterrows():
        yield _retention_sentence(fit, row)


def _retention_sentence(fit: Fit, row: pd.Series) -> str:
    among = "all who joined" if row["since"] == "joining" else f"all who answered {row['since']}"
    size, low, high = figures((abs(row["estimate"]), row["conf_low"], row["conf_high"]), row["std_error"], 1)
    later = f"{row['time']} {'wave' if row['time'] == 1 else 'waves'} later"
    direction = "higher" if row["estimate"] > 0 else "lower"
    caveat = " The groups overlap little on the controls, so this extrapolates." * bool(
        row["unmatched"] > MOST_UNMATCHED
    )
    return (
        f"Among {among}, the share who answered {later} is {size} points {direction} for “{row['label']}: "
        f"{row['group']}” than for “{row['reference']}”, given the controls ({level_text(fit)} CI {low} to {high})."
        f"{caveat}"
    )


def _on_controls(fit: Fit) -> Iterator[str]:
    """The one control that moves an estimate most, and the one that costs most precision, if they matter."""
    table = fit.details.moved_by
    table = table[~table["control"].isin([*fit.sample.levels, WEAK])]
    if not len(table):
        return
    labels = full_labels(fit)
    unit = "log-odds" if fit.design.logit else "coefficient"
    row = table.iloc[int(table["shift_in_errors"].abs().argmax())]
    if abs(row["shift_in_errors"]) >= _LARGE_SHIFT:
        values = (row["estimate_without"], row["estimate_without"] + row["shift"])
        before, after = figures(values, abs(row["shift"] / row["shift_in_errors"]), 2)
        yield (
            f"The control that matters most is {_named(fit, row['control'])}: it moves "
            f"“{labels[row['term']]}” from {before} to {after} ({unit})."
        )
    row = table.iloc[int(table["error_ratio"].argmax())]
    if row["error_ratio"] >= _LARGE_ERROR_RATIO:
        yield (
            f"The control {_named(fit, row['control'])} makes the standard error of “{labels[row['term']]}” "
            f"{row['error_ratio']:.1f} times as large. If it follows from the treatment, leave it out with "
            f"{spell('effects.exclude')}."
        )
