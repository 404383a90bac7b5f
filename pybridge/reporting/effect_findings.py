"""What an effects model found, in the sentences that lead its result."""

from collections.abc import Hashable, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd

from pybridge.effects.large_change import LargeChange
from pybridge.effects.terms import Term
from pybridge.errors import spell
from pybridge.hazard.control_times import ON_JOINING
from pybridge.hazard.fit import Fit, WithoutCopies
from pybridge.hazard.retention import MOST_UNMATCHED, RESPONDING
from pybridge.hazard.subgroups import ALL, GroupEffects
from pybridge.reporting.effect_text import SURVIVORS, full_labels, has_controls, is_per_unit, level_text, shown_tests
from pybridge.wording import amount, counted, figures, fixed, p_phrase, percent, quoted, series

Row = dict[Hashable, Any]
MOST_FINDINGS = 4
#: At most this many terms get a finding of their own. The tables hold the rest.
_MOST_TERMS = 2
#: A control is worth a sentence if it multiplies a standard error by at least this.
_LARGE_ERROR_RATIO = 1.3
#: Retention is reported at the last time that this share of the people has reached.
_FOLLOWED = 0.25


def findings(fit: Fit) -> list[str]:
    """Write the findings: any large change by the controls, then the clearest terms, then what qualifies them."""
    change = fit.details.large_change
    copies = fit.details.without_copies
    leading = {change.term: _on_large_change(fit, change)} if change else {}
    if copies:
        leading.setdefault(copies.term, _on_copies(fit, copies))
    closing = [*_on_subgroups(fit), *_on_time(fit)]
    table = fit.table.dropna(subset="estimate").sort_values("p_value", kind="stable")
    untold = table[~table["term"].isin(list(leading))]
    on_terms = _on_terms(fit, untold, MOST_FINDINGS - len(leading) - len(closing), after_others=bool(leading))

    clearest = table.iloc[0]
    is_clear = clearest["p_value"] < 1 - fit.design.options.level
    qualifying = chain(
        () if leading else _on_lost_precision(fit),
        _on_retention(fit, clearest["variable"]) if is_clear or len(table) == 1 else (),
        filter(None, (sensitivity_sentence(fit, term) for term in [clearest["term"]] if is_clear and fit.models)),
    )
    needed = [*leading.values(), *on_terms, *closing]
    return [*needed, *islice(qualifying, max(MOST_FINDINGS - len(needed), 0))][:MOST_FINDINGS]


def _on_large_change(fit: Fit, change: LargeChange) -> str:
    """Say how far the controls change an estimate, which of them do, and how to leave those out."""
    place = fit.table["term"].tolist().index(change.term)
    before = _with_interval(fit, fit.details.unadjusted.to_dict("records")[place])
    after = _with_interval(fit, fit.table.to_dict("records")[place])
    scope = _scope(fit, fit.design.terms[place])
    sentences = [
        f"The controls change the estimate for {quoted(full_labels(fit)[change.term])}{scope}.",
        f"Its {_measure(fit)} for {quoted(fit.design.outcome_label)} is {before} without them, and {after} with them.",
    ]
    if change.controls:
        names = series(_named(fit, name) for name in change.controls)
        sentences.append(f"{'Most' if change.share > 0.5 else 'Part'} of the difference comes from {names}.")
    else:
        sentences.append("Many controls each make a small part of the difference.")
    if (copies := fit.details.without_copies) and copies.term == change.term:
        sentences.append(_without_copies(fit, copies))
    if suggested := fit.details.suggested_exclude:
        sentences.append(_how_to_leave_out(suggested))
    if change.further:
        sentences.append(f"The controls also change {counted(change.further, 'other term')} much.")
    return " ".join(sentences)


def _on_copies(fit: Fit, copies: WithoutCopies) -> str:
    """Give a term's estimate with and without the controls that nearly copy its treatment."""
    place = fit.table["term"].tolist().index(copies.term)
    on_term = _on_term(fit, fit.design.terms[place], fit.table.to_dict("records")[place])
    remedy = _how_to_leave_out(fit.details.names_in_options(copies.controls))
    return f"{on_term} {_without_copies(fit, copies)} {remedy}"


def _without_copies(fit: Fit, copies: WithoutCopies) -> str:
    names = series((_named(fit, name) for name in copies.controls), 3)
    which = "a control that nearly copies" if len(copies.controls) == 1 else "controls that nearly copy"
    return f"Without {names}, {which} the treatment, the {_measure(fit)} is {_with_interval(fit, copies.row)}."


def _how_to_leave_out(names: list[str]) -> str:
    option = spell("effects.exclude", names)
    if len(names) == 1:
        return f"If that control follows from the treatment or restates it, leave it out with {option}."
    return f"If these controls follow from the treatment or restate it, leave them out with {option}."


def _on_terms(fit: Fit, table: pd.DataFrame, room: int, after_others: bool) -> list[str]:
    """Tell of the terms in `table`, which has the clearest first, in at most `room` findings."""
    terms = {term.name: term for term in fit.design.terms}
    clear = int((table["p_value"] < 1 - fit.design.options.level).sum())
    singly = max(min(clear, _MOST_TERMS, room - 1), 0)
    singly += len(table) == singly + 1
    sentences = [_on_term(fit, terms[row["term"]], row) for row in table.iloc[:singly].to_dict("records")]
    if len(table) > singly:
        rest = table["term"].iloc[singly:].tolist()
        sentences.append(_on_several(fit, rest, clear - singly, after_others or singly > 0))
    return sentences


def _on_several(fit: Fit, terms: list[str], clear: int, after_others: bool) -> str:
    """Tell in one sentence of several terms, of which the first `clear` have an interval that excludes zero."""
    subject = f"the {'other ' * after_others}{counted(len(terms), 'term')}"
    if not clear:
        return (
            f"Each of {subject} may go with higher or lower {_outcome(fit)}: their {level_text(fit)} intervals "
            "include both."
        )
    labels = full_labels(fit)
    names = series((quoted(labels[term]) for term in terms[:clear]), 3)
    if clear == len(terms):
        return f"The {level_text(fit)} intervals of {subject} exclude zero: {names}."
    return f"Of {subject}, the {level_text(fit)} interval excludes zero for {names}."


def sensitivity_sentence(fit: Fit, term: str) -> str:
    """Say how strong a confounder would have to be. The text is empty for a term without an estimate."""
    table = fit.details.sensitivity
    row = table[table["term"] == term].iloc[0]
    if np.isnan(row["robustness_value"]):
        return ""
    left = "what the controls leave unexplained" if has_controls(fit) else "the variation"
    sentence = (
        f"To explain away {quoted(full_labels(fit)[term])}, an unobserved confounder would have to account for "
        f"{percent(row['robustness_value'], 1)} of {left} in both it and the outcome."
    )
    if not row["benchmark"]:
        return sentence
    times = "" if row["benchmark_times"] == 1 else f"{amount(row['benchmark_times'])} times "
    benchmark = _named(fit, row["benchmark"])
    benchmark = benchmark if fit.design.options.benchmark else f"the strongest control, {benchmark},"
    confounder = f"One {times}as strong as {benchmark}"
    if not row["bound_low"] * row["bound_high"] > 0:
        return f"{sentence} {confounder} could do so."
    low, high = figures((row["bound_low"], row["bound_high"]), abs(row["estimate"]) / 4, 1 if fit.design.logit else 2)
    where = (f"at {low}" if low == high else f"between {low} and {high}") + " points" * fit.design.logit
    if row["bound_conf_low"] * row["bound_conf_high"] <= 0:
        return f"{sentence} {confounder} would leave it {where}, though the interval could then reach zero."
    return f"{sentence} {confounder} would leave it {where}, and its interval would still exclude zero."


def _named(fit: Fit, control: str) -> str:
    """Name a control by its label, with the name that options need."""
    items = fit.design.controls.candidates.items
    label = next((item.variable.label for item in items if item.name == control), "")
    name = control.replace(f" ({ON_JOINING})", f", {ON_JOINING}")
    return f"“{label}” ({name})" if label and label != control else control


def _outcome(fit: Fit) -> str:
    return f"{'odds' if fit.design.logit else 'values'} of {quoted(fit.design.outcome_label)}"


def _measure(fit: Fit) -> str:
    return "odds ratio" if fit.design.logit else "coefficient"


def _centre_and_interval(fit: Fit, row: Row) -> tuple[str, str]:
    names = ("odds_ratio", "odds_low", "odds_high") if fit.design.logit else ("estimate", "conf_low", "conf_high")
    centre, low, high = figures((row[name] for name in names), (row[names[2]] - row[names[1]]) / 4, 2)
    return centre, f"{level_text(fit)} CI {low} to {high}"


def _with_interval(fit: Fit, row: Row) -> str:
    return "{} ({})".format(*_centre_and_interval(fit, row))


def _on_term(fit: Fit, term: Term, row: Row) -> str:
    alpha = 1 - fit.design.options.level
    is_clear = row["p_value"] < alpha
    direction = "higher" if row["estimate"] > 0 else "lower"
    change = f"with {direction if is_clear else 'higher or lower'} {_outcome(fit)}"
    goes = "goes" if is_clear else "may go"
    factor = term.factors[0]
    if len(term.parts) > 1:
        claim = f"{quoted(term.label)}: the combination {goes} {change} than the separate effects imply"
    elif is_per_unit(factor):
        claim = f"Each further unit of {quoted(factor.label)} {goes} {change}"
    elif factor.categories == ("0", "1"):
        claim = f"{quoted(factor.label)} at 1 {goes} {change} than at 0"
    else:
        claim = f"{quoted(term.label)} {goes} {change} than {quoted(factor.categories[0])} does"
    scope = _scope(fit, term)
    size = "{} {}, {}".format(_measure(fit), *_centre_and_interval(fit, row))
    if np.isfinite(row.get("ame", np.nan)) and len(term.parts) == 1 and not scope and is_clear:
        points = "+" * (row["ame"] > 0) + figures([row["ame"]], row["ame_std_error"], 1)[0]
        size += f"; {points} points{' a wave' if fit.sample.pooled else ''}"
    caveat = " With this many terms, that could be chance." if is_clear and row["p_adjusted"] >= alpha else ""
    return f"{claim}{scope}{', given the controls' * has_controls(fit)} ({size}).{caveat}"


def _scope(fit: Fit, term: Term) -> str:
    """Say where a main effect holds: with the treatments that it interacts with at their reference or mean."""
    if len(term.parts) > 1:
        return ""
    factor = term.factors[0]
    together = (other.factors for other in fit.design.terms)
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
    """Say that the effects change with time, if they do. Nobody asked for this test, so no other result is told."""
    if found := fit.details.over_time:
        p_values = shown_tests(found).tail(1).filter(["p_value", "trend_p_value"]).to_numpy(float)
        if (p_values < 1 - fit.design.options.level).any():
            yield f"{_on_differences(fit, found, 'with time in the panel')} {SURVIVORS}"


def _on_differences(fit: Fit, found: GroupEffects, how: str) -> str:
    """Say whether the effects differ between groups. The joint test decides, so chance singles out no treatment."""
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
    subject = f"The effects of {series(differing)} differ" if differing else "The effects differ"
    return f"{subject} {how} ({evidence})."


def _on_retention(fit: Fit, treatment: str) -> Iterator[str]:
    """Tell of the treatment's clearest difference in retention."""
    found = fit.details.retention
    if found is None or not len(found.differences):
        return
    table = found.differences[found.differences["variable"] == treatment]
    table = table[(table["measure"] == RESPONDING) & (table["adjustment"] == "adjusted")]
    followed = table[table["people"] >= _FOLLOWED * table.groupby("group")["people"].transform("max")]
    for _, row in followed.groupby("group").tail(1).nsmallest(1, "p_value").iterrows():
        yield _retention_sentence(fit, row)


def _retention_sentence(fit: Fit, row: pd.Series) -> str:
    among = "all who joined" if row["since"] == "joining" else f"all who answered {row['since']}"
    size, low, high = figures((abs(row["estimate"]), row["conf_low"], row["conf_high"]), row["std_error"], 1)
    gap = f"{size} points {'higher' if row['estimate'] > 0 else 'lower'}"
    if row["estimate"] < 0:  # so that the interval is one for the size that is given
        low, high = figures((-row["conf_high"], -row["conf_low"]), row["std_error"], 1)
    extrapolates = bool(row["unmatched"] > MOST_UNMATCHED)
    return (
        f"Among {among}, the share who answered {counted(row['time'], 'wave')} later is {gap} for “{row['label']}: "
        f"{row['group']}” than for “{row['reference']}”{', given the controls' * has_controls(fit)} "
        f"({level_text(fit)} CI {low} to {high})."
    ) + " The groups overlap little on the controls, so this extrapolates." * extrapolates


def _on_lost_precision(fit: Fit) -> Iterator[str]:
    """Name the control that inflates a standard error most, if it does so by much."""
    table = fit.details.moved_by.dropna(subset="error_ratio")
    for row in table[table["error_ratio"] >= _LARGE_ERROR_RATIO].sort_values("error_ratio").tail(1).to_dict("records"):
        yield (
            f"The control {_named(fit, row['control'])} makes the standard error of "
            f"{quoted(full_labels(fit)[row['term']])} {fixed(row['error_ratio'], 1)} times as large. "
            + _how_to_leave_out(fit.details.names_in_options([row["control"]]))
        )
