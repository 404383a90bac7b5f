"""Effects in words, and as the rows of a journal's table."""

from collections.abc import Hashable
from typing import Any

import pandas as pd

from pybridge.effects.analysis import Estimates
from pybridge.effects.terms import Factor, Term
from pybridge.reporting.display import figures, p_text

NO_GROUP = "Treatments"
_METHODS = {
    "double-selection": "double selection (Belloni, Chernozhukov and Wei 2016)",
    "optimal-instrument": "the optimal instrument (Belloni, Chernozhukov and Wei 2016)",
    "cross-fit": "cross-fit partialling-out",
    "hdm": "the double-selection recipe of hdm 0.3.2",
}


def journal_table(estimates: Estimates) -> tuple[list[str], list[list[str]], str]:
    """Header, rows and note. A row of one cell is a group's heading."""
    table, margins = estimates.table, "ame" in estimates.table
    header = ["", "Estimate", "SE", f"{level_text(estimates)} CI", "p", "Adj. p", *(["AME (pp)"] if margins else [])]
    rows = []
    for group, members in table.groupby(headings(table), sort=False):
        rows += [[str(group)]] if table["group"].any() else []
        for term in members.to_dict("records"):
            numbers = (term[name] for name in ("estimate", "std_error", "conf_low", "conf_high"))
            estimate, error, low, high = figures(numbers, term["std_error"], 3)
            interval = f"[{low}, {high}]" if estimate else "not estimable"
            cells = [term["label"], estimate, error, interval, p_text(term["p_value"]), p_text(term["p_adjusted"])]
            if margins:
                cells += figures([term["ame"]], term["ame_std_error"], 1)
            rows.append(cells)
    return header, rows, method_paragraph(estimates)


def headings(table: pd.DataFrame) -> pd.Series:
    """Each term's group. Terms with none need a heading too, or they would seem to belong to the group above."""
    named = set(table["group"]) - {"", "Interactions"}
    return table["group"].replace("", "Other treatments" if named else NO_GROUP)


def level_text(estimates: Estimates) -> str:
    return f"{estimates.design.options.level * 100:g}%"


def is_per_unit(factor: Factor) -> bool:
    """A number with two values has categories, but its effect is per unit all the same."""
    return not factor.categories or factor.unit != 1


def method_paragraph(estimates: Estimates) -> str:
    design = estimates.design
    options, controls = design.options, design.controls
    sampling = {"weighted by": options.weights, "clustered by": options.cluster, "stratified by": options.strata}
    errors = ", ".join(f"{how} {name}" for how, name in sampling.items() if name)
    references = [f"{factor.label}: {factor.categories[0]}" for factor in design.factors if not is_per_unit(factor)]
    sentences = [
        f"{'Logit' if design.logit else 'Linear'} coefficients for “{design.outcome_label}”, estimated by "
        f"{_METHODS[options.method]} on {len(design.outcome):,} rows.",
        f"Lassos with a {'plug-in' if options.penalty == 'plug-in' else 'cross-validated'} penalty chose "
        f"{estimates.selected['control'].nunique():,} of {len(controls.optional) + len(controls.kept):,} control "
        "columns; missing controls have a category or flag of their own.",
        "As events are few for the controls chosen, the logit is bias-reduced (Firth 1993)."
        if estimates.bias_reduced
        else "",
        f"Standard errors are design-based ({errors})." if errors else "",
        "Adjusted p-values are Romano and Wolf's.",
        f"Reference categories: {'; '.join(references)}." if references else "",
        "The estimates are causal only if the controls capture all that drives both a treatment and the outcome.",
    ]
    return " ".join(filter(None, sentences))


def findings(estimates: Estimates) -> list[str]:
    """One sentence for each term whose interval excludes zero, and one for the rest."""
    table, design = estimates.table.dropna(subset="estimate"), estimates.design
    clear = table["p_value"] < 1 - design.options.level
    terms = {term.name: term for term in design.terms}
    sentences = [
        _finding(estimates, terms[row["term"]], row) for row in table[clear].sort_values("p_value").to_dict("records")
    ]
    if unclear := table.loc[~clear, "label"].tolist():
        several = f"{'the other' if sentences else 'any of the'} {len(unclear)} terms"
        subject = several if len(unclear) > 1 else f"“{unclear[0]}”"
        sentences.append(f"The data do not settle the direction of {subject}. That does not show an absence of effect.")
    return sentences


def _finding(estimates: Estimates, term: Term, row: dict[Hashable, Any]) -> str:
    design = estimates.design
    outcome = f"{'odds' if design.logit else 'values'} of “{design.outcome_label}”"
    change = f"{'higher' if row['estimate'] > 0 else 'lower'} {outcome}"
    factor = term.parts[0][0]
    if len(term.parts) > 1:
        claim = f"“{term.label}”: the two together go with {change} than their separate effects imply"
    elif is_per_unit(factor):
        claim = f"Each further unit of “{factor.label}” goes with {change}{_scope(estimates, factor)}"
    elif factor.categories == ("0", "1"):
        claim = f"“{factor.label}” at 1 goes with {change} than at 0{_scope(estimates, factor)}"
    else:
        claim = f"“{term.label}” goes with {change} than “{factor.categories[0]}” does{_scope(estimates, factor)}"
    names = ("odds_ratio", "odds_low", "odds_high") if design.logit else ("estimate", "conf_low", "conf_high")
    centre, low, high = figures((row[name] for name in names), (row[names[2]] - row[names[1]]) / 4, 2)
    size = f"{centre}, {level_text(estimates)} CI {low} to {high}"
    caveat = " With this many terms, that could be chance." if row["p_adjusted"] >= 1 - design.options.level else ""
    return f"{claim}, given the controls ({'odds ratio' if design.logit else 'coefficient'} {size}).{caveat}"


def _scope(estimates: Estimates, factor: Factor) -> str:
    """A main effect holds where the treatments that it interacts with are at their reference or mean."""
    together = ([part for part, _ in term.parts] for term in estimates.design.terms)
    moderators = dict.fromkeys(other for pair in together if factor in pair for other in pair if other is not factor)
    conditions = [
        f"“{other.label}” is " + (f"“{other.categories[0]}”" if other.categories else "at its mean")
        for other in moderators
    ]
    return f", where {' and '.join(conditions)}" if conditions else ""


def against(estimates: Estimates, others: dict[str, dict[str, float]]) -> pd.DataFrame:
    """Our estimates beside others' for the same terms, such as a paper's."""
    ours = estimates.table[["term", "label", "estimate", "conf_low", "conf_high"]]
    tables = [
        ours.assign(compared_with=name, their_estimate=ours["term"].map(values)) for name, values in others.items()
    ]
    table = pd.concat(tables, ignore_index=True).dropna(subset="their_estimate")
    return table.assign(within_our_interval=table["their_estimate"].between(table["conf_low"], table["conf_high"]))
