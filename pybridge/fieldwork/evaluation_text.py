"""The sentences in which an evaluation reports what it found and how."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from pybridge.columns import show
from pybridge.errors import listing, spell
from pybridge.features.decisions import Decision
from pybridge.fieldwork import remarks
from pybridge.fieldwork.assignment_design import AssignmentDesign
from pybridge.fieldwork.contacts import HELD_OUT
from pybridge.fieldwork.evaluation import Experiments, too_alike
from pybridge.panels import Panel
from pybridge.prediction.shocks import passing_shocks
from pybridge.wording import amount, counted, fixed, interval, p_phrase, quoted, series, signed

#: Arms whose balance has a p-value below this are taken not to have been drawn by lot alone.
_IMPROBABLE_IMBALANCE = 0.001


def effect_sentences(
    experiments: Experiments, table: pd.DataFrame, r_indicator: pd.DataFrame, titles: Mapping[str, str]
) -> Iterator[str]:
    """Each arm's effect on response, and then on the R-indicator."""
    waves = [show(experiments.panel.waves[wave]) for wave in sorted(experiments.rows["wave"].unique())]
    at_waves = f"at wave{'s' * (len(waves) > 1)} {series(waves)}"
    for row in table.itertuples():
        yield _effect_sentence(row, titles[str(row.arm)], at_waves, experiments.level)
    for row in r_indicator.itertuples():
        yield _r_indicator_sentence(row, titles[str(row.arm)])


def _effect_sentence(row: Any, title: str, at_waves: str, level: float) -> str:
    sentence = (
        f"{title} changed response {at_waves} by {signed(row.effect)} points "
        f"({interval(row.conf_low, row.conf_high, level, 1)}). Of {row.n:,} in the arm, {row.answered:,} answered "
        f"({row.response:.1f}%), against {row.answered_held_out:,} of {row.n_held_out:,} held out "
        f"({row.response_held_out:.1f}%)."
    )
    if row.conf_high < 0:
        return f"{sentence} It lost respondents."
    if row.conf_low <= 0:
        return f"{sentence} The experiment does not show that it added respondents."
    added = f"It added about {counted(row.added, 'respondent')}"
    if row.cost <= 0:
        return f"{sentence} {added} at no extra cost."
    each, low, high = map(amount, (row.cost_per_added, row.cost_per_added_low, row.cost_per_added_high))
    return f"{sentence} {added}, each for {each} ({low} to {high}) at a cost of {amount(row.cost)} a person."


def _r_indicator_sentence(row: Any, title: str) -> str:
    return (
        f"With {title} for all in the experiment, the panel's R-indicator is {fixed(row.r_arm, 3)}, against "
        f"{fixed(row.r_held_out, 3)} with all held out: a change of {signed(row.effect, 3)} "
        f"({fixed(row.conf_low, 3)} to {fixed(row.conf_high, 3)})."
    )


def balance_sentences(balance: pd.DataFrame, p_value: float) -> tuple[list[str], list[str]]:
    """Word the arms' balance: as a warning if chance can hardly explain it, and otherwise as a finding."""
    if pd.isna(p_value):
        return [], []
    widest = balance.iloc[int(balance["std_difference"].abs().fillna(0).argmax())]
    where = quoted(": ".join(filter(None, [widest["variable"], widest["group"]])))
    gap = f"{fixed(abs(widest['std_difference']), 2)} standard deviations, in {where}"
    if p_value >= _IMPROBABLE_IMBALANCE:
        return [], [f"Beforehand, the arms differed by at most {gap} ({p_phrase(p_value)} in a joint test of balance)."]
    warning = (
        f"The arms differed beforehand by more than lots would explain ({p_phrase(p_value)}), and by up to {gap}. "
        f"If their chances depended on a column, name it with {spell('evaluate.blocks')}. If they were not drawn by "
        "lot, these differences in response need not be effects."
    )
    return [warning], []


def design_notes(design: AssignmentDesign, drawn_by_score: bool) -> Iterator[str]:
    used = {*design.blocks, *design.clusters}
    yield from (remarks.as_sentence(decision) for decision in design.decisions if decision.column in used)
    if used:
        yield method_sentence(design)
    if not drawn_by_score:
        yield "These are effects only if the arms were drawn at random."


def method_sentence(design: AssignmentDesign) -> str:
    within = f" within the groups of {series(map(quoted, dict.fromkeys(design.blocks)))}" if design.blocks else ""
    clustered = f" Errors are clustered by {series(map(quoted, design.clusters))}." if design.clusters else ""
    return f"Each arm was compared with the held out{within}, adjusted for predicted risk.{clustered}"


def held_out_decision(held_out: str, named: str | None) -> Iterator[Decision]:
    if held_out not in (named, HELD_OUT):
        yield Decision("", f"The arm {quoted(held_out)} is taken as held out", "of its name", "evaluate.held_out")


def short_wave_warnings(panel: Panel, waves: list[int]) -> Iterator[str]:
    last = len(panel.waves) - 1
    if last in waves and last in passing_shocks(panel.answered, panel.missed):
        yield (
            f"Wave {show(panel.waves[last])} looks unfinished. If it is, these are effects on answering early, which "
            "may fade: evaluate again once it is closed."
        )


def comparison_notes(experiments: Experiments, labels: list[str], risk_is_from_baseline: bool) -> Iterator[str]:
    if risk_is_from_baseline and experiments.rows["dated"].all():
        yield "Earlier waves tell few of these people apart, so their risks come from the R-indicator's variables."
    if too_alike(experiments.rows["risk"].to_numpy()):
        yield "Most people have the same predicted risk, so there are no tiers of risk."
    compared = pd.concat(map(experiments.compared, experiments.arms)).index
    if left_out := len(experiments.rows) - compared.nunique():
        yield f"Left out: {counted(left_out, 'person')}, as not invited, not eligible, or in a block with one arm."
    if labels:
        yield f"The R-indicator rests on {listing(labels, 15)}."
    else:
        yield f"There is no R-indicator, for want of demographics; {spell('evaluate.variables')} names some."
