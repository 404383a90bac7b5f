"""Effects as the rows of a journal's table. A row of one cell is a heading."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from pybridge.declarations.effects import Scale
from pybridge.hazard.fit import Fit
from pybridge.hazard.outcomes import NAMES
from pybridge.reporting.display import column_title
from pybridge.reporting.effect_scales import POINTWISE, interval_on, on_scale, require_scale, scale_title
from pybridge.reporting.effect_text import (
    counts,
    design_text,
    has_controls,
    headings,
    level_text,
    method_in_brief,
    subjects,
    waves_text,
)
from pybridge.wording import figures, p_text

_INDENT = "\N{NO-BREAK SPACE}" * 3
_ESTIMATE = {"log-odds": "Log-odds", "odds-ratio": "Odds ratio", "points": "AME (points)"}
_DECIMALS = {"log-odds": 3, "odds-ratio": 2, "points": 1}
#: What the foot of the table says of a column, by its title.
_KEYS = {
    "Unadjusted": "Unadjusted: without controls.",
    "Adj. p": "Adj. p: Romano-Wolf.",
    "AME (points)": "AME: average marginal effect, in percentage points.",
}


@dataclass(frozen=True)
class JournalTable:
    header: list[str]
    rows: list[list[str]]
    note: str


def journal_table(fit: Fit, scale: Scale = "log-odds") -> JournalTable:
    table = on_scale(fit.table, require_scale(fit, scale))
    table = table.assign(subject=table["term"].map(subjects(fit)))
    if has_controls(fit):
        table["unadjusted_on_scale"] = interval_on(fit.details.unadjusted, scale)["estimate"]
    titles = list(_cells(table.to_dict("records")[0], scale, level_text(fit)))
    rows = []
    for group, members in table.groupby(headings(table), sort=False):
        rows += [[str(group)]] if table["group"].any() else []
        for _, terms in members.groupby("variable", sort=False):
            above, stubs = _stubs(terms, len(titles))
            rows += above
            for stub, term in zip(stubs, terms.to_dict("records"), strict=True):
                rows.append([stub, *_cells(term, scale, level_text(fit)).values()])
    rows += [[what.capitalize(), f"{count:,}", *[""] * (len(titles) - 1)] for what, count in counts(fit).items()]
    note = " ".join([method_in_brief(fit), *(key for title, key in _KEYS.items() if title in titles)])
    return JournalTable(["", *titles], rows, note)


def _stubs(terms: pd.DataFrame, columns: int) -> tuple[list[list[str]], list[str]]:
    """Give the row that names a treatment of several terms, if there is one, and each term's first cell."""
    subject = terms["subject"].iloc[0]
    if len(terms) == 1:
        return [], [f"{subject}: {terms['contrast'].iloc[0]}"]
    return [[subject, *[""] * columns]], [_INDENT + contrast for contrast in terms["contrast"]]


def _cells(term: dict[Hashable, Any], scale: Scale, level: str) -> dict[str, str]:
    """Give a term's cells by column title. Adjusted p-values belong to coefficients, so marginal effects have none."""
    estimate, interval = _estimate_and_interval(term, scale)
    cells = {}
    if "unadjusted_on_scale" in term:
        cells["Unadjusted"] = figures([term["unadjusted_on_scale"]], _error(term), _DECIMALS[scale])[0]
    cells[_ESTIMATE[scale] if "odds_ratio" in term else "Estimate"] = estimate
    if "std_error" in term:
        cells["SE"] = figures([term["std_error"]], _error(term), _DECIMALS[scale])[0]
    cells |= {f"{level} CI": interval, "p": p_text(term["p_value"])}
    if scale != "points":
        cells["Adj. p"] = p_text(term["p_adjusted"])
    if scale != "points" and "ame" in term:
        cells[_ESTIMATE["points"]] = figures([term["ame"]], term["ame_std_error"], 1)[0]
    return cells


def _error(term: dict[Hashable, Any]) -> float:
    """Take a quarter of the interval as a rough standard error, which decides the decimals on any scale."""
    return float(term["conf_high"] - term["conf_low"]) / 4


def _estimate_and_interval(term: dict[Hashable, Any], scale: Scale) -> tuple[str, str]:
    estimate, low, high = figures((term[name] for name in POINTWISE), _error(term), _DECIMALS[scale])
    return estimate, f"[{low}, {high}]" if estimate else "not estimable"


def models_of(fit: Fit) -> dict[str, Fit]:
    """Give each model by its heading, the main one first. That one goes by its outcome if the outcomes differ."""
    outcome = fit.design.options.outcome
    others = fit.others.values()
    by_outcome = bool(fit.design.options.beside) or any(other.design.options.outcome != outcome for other in others)
    heading = outcome if by_outcome else "Main model"
    return {f"{heading} (main)" if heading in fit.others else heading: fit} | fit.others


def model_title(heading: str) -> str:
    """Put a heading that is the name of a panel's outcome, such as unknown_eligibility, into words."""
    return column_title(heading) if heading in NAMES else heading


def stacked_models(fit: Fit) -> pd.DataFrame:
    """Stack the models' tables, which gives a row for each model and term."""
    tables = []
    for heading, model in models_of(fit).items():
        sizes = {what.replace("-", "_"): count for what, count in counts(model).items()}
        table = model.table.assign(
            subject=model.table["term"].map(subjects(model)), outcome=model.design.outcome_label, **sizes
        )
        table.insert(0, "model", heading)
        tables.append(table)
    return pd.concat(tables, ignore_index=True)


def side_by_side_table(fit: Fit, scale: Scale = "log-odds") -> JournalTable:
    """Set the models in columns, with each interval under its estimate."""
    models = models_of(fit)
    for model in models.values():
        require_scale(model, scale)
    table = on_scale(stacked_models(fit), scale)
    columns = [*models, *fit.failed]
    rows = []
    for _, of_variable in table.groupby("variable", sort=False):
        contrasts = of_variable.drop_duplicates("contrast")
        above, stubs = _stubs(contrasts, len(columns))
        rows += above
        for stub, (_, terms) in zip(stubs, of_variable.groupby("contrast", sort=False), strict=True):
            by_model = {term["model"]: _estimate_and_interval(term, scale) for term in terms.to_dict("records")}
            by_model |= dict.fromkeys(fit.failed, ("", "not estimable"))
            estimates, intervals = zip(*(by_model.get(heading, ("", "")) for heading in columns), strict=True)
            rows += [[stub, *estimates], ["", *intervals]]

    facts = [*map(_facts, models.values()), *({} for _ in fit.failed)]
    for title in dict.fromkeys(title for each in facts for title in each):
        rows.append([title, *(each.get(title, "") for each in facts)])
    described = [text for heading, model in fit.others.items() for text in _differences(heading, model, fit)]
    note = [
        f"{scale_title(fit, scale)}, with {level_text(fit)} intervals in brackets.",
        f"“{model_title(next(iter(models)))}”: {method_in_brief(fit)}",
        *described,
    ]
    return JournalTable(["", *map(model_title, columns)], rows, " ".join(note))


def _facts(model: Fit) -> dict[str, str]:
    named = design_text(model)
    facts = {what.capitalize(): f"{count:,}" for what, count in counts(model).items()}
    facts |= {"At risk after wave": waves_text(model), "Weights": named.get("weights", "none")}
    facts |= {"Clusters": named.get("cluster", ""), "Controls chosen": str(model.controls_chosen)}
    return {title: text for title, text in facts.items() if text}


def _differences(heading: str, other: Fit, main: Fit) -> list[str]:
    """Say how a further model differs from the main one, where its column does not show it."""
    design = other.design
    parts = []
    if design.outcome_label != main.design.outcome_label:
        parts.append(f"has the outcome “{design.outcome_label}”")
    if design.restriction != main.design.restriction:
        parts.append(f"is only where {design.restriction}" if design.restriction else "has no restriction")
    if design.options.method != main.design.options.method:
        parts.append(f"uses the method {design.options.method}")
    if set(design.controls.variables) != set(main.design.controls.variables):
        parts.append(f"has {len(design.controls.variables):,} variables as candidate controls")
    return [f"“{model_title(heading)}” {'; it '.join(parts)}."] if parts else []
