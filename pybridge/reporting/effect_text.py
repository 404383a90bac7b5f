"""Effects in words, and as the rows of a journal's table."""

import numpy as np
import pandas as pd

from pybridge.effects.analysis import Estimates

_METHODS = {
    "double-selection": "double selection (Belloni, Chernozhukov and Wei 2016)",
    "optimal-instrument": "the optimal instrument (Belloni, Chernozhukov and Wei 2016)",
    "cross-fit": "cross-fit partialling-out",
    "hdm": "the double-selection recipe of hdm 0.3.2",
}


def number(value: float, decimals: int = 3) -> str:
    """Fixed decimals, and more where they would hide a small value."""
    if not np.isfinite(value):
        return ""
    text = f"{value:.2g}" if 0 < abs(value) < 0.5 * 10**-decimals or abs(value) >= 1e7 else f"{value:.{decimals}f}"
    return text.replace("-", "−")


def p_text(value: float) -> str:
    return "" if np.isnan(value) else "<0.001" if value < 0.001 else f"{value:.3f}"


def journal_table(estimates: Estimates) -> tuple[list[str], list[list[str]], str]:
    """Header, rows and note. A row of one cell is a group's heading."""
    table = estimates.table
    header = ["", "Estimate", "SE", f"{estimates.design.options.level * 100:g}% CI", "p", "Adj. p"] + ["AME (pp)"] * (
        "ame" in table
    )
    rows = []
    for group, members in table.groupby("group", sort=False):
        rows += [[str(group)]] if group else []
        for term in members.to_dict("records"):
            interval = (
                f"[{number(term['conf_low'])}, {number(term['conf_high'])}]" if not term["note"] else "not estimable"
            )
            cells = [
                number(term["estimate"]),
                number(term["std_error"]),
                interval,
                p_text(term["p_value"]),
                p_text(term["p_adjusted"]),
            ]
            rows.append([term["label"], *cells, *([number(term["ame"], 1)] if "ame" in table else [])])
    return header, rows, method_paragraph(estimates)


def method_paragraph(estimates: Estimates) -> str:
    design = estimates.design
    options, controls = design.options, design.controls
    sampling = {"weighted by": options.weights, "clustered by": options.cluster, "stratified by": options.strata}
    errors = ", ".join(f"{how} {name}" for how, name in sampling.items() if name)
    references = "; ".join(f"{factor.label}: {factor.categories[0]}" for factor in design.factors if factor.categories)
    return (
        f"{'Logit' if design.logit else 'Linear'} coefficients for {design.outcome_label}, estimated by "
        f"{_METHODS[options.method]} on {len(design.outcome):,} rows. Lassos with a "
        f"{'plug-in' if options.penalty == 'plug-in' else 'cross-validated'} penalty chose "
        f"{estimates.selected['control'].nunique():,} of {len(controls.optional) + len(controls.kept):,} control "
        "columns; "
        f"missing controls have a category or flag of their own. "
        + (f"Standard errors are design-based ({errors}). " if errors else "")
        + "Adjusted p-values are Romano and Wolf's. "
        + (f"Reference categories: {references}. " if references else "")
        + "The estimates are causal only if the controls capture all that drives both a treatment and the outcome."
    )


def findings(estimates: Estimates) -> list[str]:
    """One sentence for each term whose interval excludes zero, and one for the rest."""
    table, design = estimates.table.dropna(subset="estimate"), estimates.design
    alpha, sentences = 1 - design.options.level, []
    moderated = {factor.name for term in design.terms if len(term.parts) > 1 for factor, _ in term.parts}
    terms = {term.name: term for term in design.terms}
    for row in table[table["p_value"] < alpha].sort_values("p_value").to_dict("records"):
        (factor, level), *other = terms[row["term"]].parts
        size = (
            f"odds ratio {number(row['odds_ratio'], 2)}, {number(row['odds_low'], 2)} to {number(row['odds_high'], 2)}"
            if design.logit
            else f"{number(row['estimate'])}, {number(row['conf_low'])} to {number(row['conf_high'])}"
        )
        direction = ("higher" if row["estimate"] > 0 else "lower") + (
            " odds of the event" if design.logit else " values of the outcome"
        )
        if other:
            claim = f"{row['label']}: the two together go with {direction} than their separate effects imply"
        elif level is None:
            claim = f"{row['label']}: each further unit goes with {direction}"
        else:
            claim = f"{row['label']} goes with {direction} than {factor.categories[0]}"
        scope = ", in the reference group of its interactions" if not other and factor.name in moderated else ""
        caveat = "" if row["p_adjusted"] < alpha else " With this many terms, that could be chance."
        sentences.append(f"{claim}{scope}, given the controls ({size}).{caveat}")
    if unclear := int((table["p_value"] >= alpha).sum()):
        which = "the other" if sentences else "any of the"
        subject = (
            f"{which} {unclear} terms" if unclear > 1 else str(table.loc[table["p_value"] >= alpha, "label"].iloc[0])
        )
        sentences.append(f"The data do not settle the direction of {subject}. That is no evidence of no effect.")
    return sentences


def against(estimates: Estimates, others: dict[str, dict[str, float]]) -> pd.DataFrame:
    """Our estimates beside others' for the same terms, such as a paper's."""
    ours = estimates.table[["term", "label", "estimate", "conf_low", "conf_high"]]
    tables = [
        ours.assign(compared_with=name, their_estimate=ours["term"].map(values)) for name, values in others.items()
    ]
    table = pd.concat(tables, ignore_index=True).dropna(subset="their_estimate")
    return table.assign(within_our_interval=table["their_estimate"].between(table["conf_low"], table["conf_high"]))
