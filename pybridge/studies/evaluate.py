"""What did the experiment do?"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pybridge.archive import Data, Dataset, as_dataset
from pybridge.columns import show
from pybridge.declarations.evaluate import EvaluateOptions
from pybridge.declarations.reading import Reading
from pybridge.declarations.score import UNIT_COST
from pybridge.errors import InputError, listing, nearest, spell
from pybridge.features.decisions import Decision
from pybridge.features.usable import future_notes
from pybridge.fieldwork import evaluated_arms, remarks
from pybridge.fieldwork.assignment_design import AssignmentDesign
from pybridge.fieldwork.assignments import (
    Assignment,
    arm_with_code,
    assignment_in_panel,
    held_out_arm,
    pooled,
    read_assignment,
)
from pybridge.fieldwork.contacts import HELD_OUT
from pybridge.fieldwork.design_columns import assignment_design
from pybridge.fieldwork.evaluated_arms import EvaluatedArm, EvaluatedArms, moderators
from pybridge.fieldwork.evaluation import Experiments, baseline_risk, could_answer, too_alike, trial_of
from pybridge.fieldwork.population import Population, describing_variables, groups_on_joining, households
from pybridge.fieldwork.uplift import RISK, fit_uplift
from pybridge.panels import Panel
from pybridge.panels.grids import Measure
from pybridge.prediction.columns import usable_columns
from pybridge.prediction.coming import past_risks
from pybridge.prediction.shocks import passing_shocks
from pybridge.reporting.display import POINTS, with_units
from pybridge.studies.field_result import FieldResult
from pybridge.studies.request import Request
from pybridge.studies.result import Result
from pybridge.weighting.grouping import groups_by
from pybridge.wording import amount, counted, fixed, interval, p_phrase, quoted, series, signed

if TYPE_CHECKING:
    from pybridge.reporting.style import Chart

_ONLY_IF_RANDOM = "These are effects only if the arms were drawn at random."
#: Arms whose balance has a p-value below this are taken not to have been drawn by lot alone.
_IMPROBABLE_IMBALANCE = 0.001


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(FieldResult):
    """`table` has a row for each arm. Effects and response rates are in percentage points."""

    title = "Evaluation of an experiment"
    #: The effects in each third of the predicted risks.
    tiers: pd.DataFrame
    #: The effects in each group of `by`.
    groups: pd.DataFrame
    #: The effects one to six waves after the arms were given; empty until such a wave is in.
    later: pd.DataFrame
    #: The effects of each wave's experiment alone; empty if there is only one.
    experiments: pd.DataFrame
    #: Each arm's effect on the whole panel's R-indicator; empty without variables.
    r_indicator: pd.DataFrame
    #: Each arm against the held out on what was known before: means in per cent, and standardised differences.
    balance: pd.DataFrame
    #: Everybody who took part. It serves as an assignment for a later evaluation.
    participants: pd.DataFrame
    #: What `score` needs to spend a budget by this evaluation.
    evaluated_arms: EvaluatedArms
    #: The files of the assignment.
    assignments: tuple[Dataset, ...]
    #: How the arms were compared, in a sentence.
    method: str

    @property
    def inputs(self) -> list[Dataset]:  # type: ignore[override]
        return [*self.panel.files, *self.assignments]

    @property
    def _level(self) -> float:
        return self.study.options(EvaluateOptions).level

    def overview(self) -> dict[str, object]:
        people = self.participants
        return {"arms": len(self.table), "people": people["id"].nunique(), "waves": people["wave"].nunique()}

    def prose(self) -> list[str]:
        return [*self.findings, self.method]

    def summary(self) -> pd.DataFrame:
        columns = ["arm", "n", "n_held_out", "effect", "conf_low", "conf_high", "p_value", "cost_per_added"]
        return with_units(self.table[columns], effect=POINTS, conf_low=POINTS, conf_high=POINTS)

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {
            "evaluation": self.table,
            "arm_balance": self.balance,
            "effect_by_risk": self.tiers,
            "effect_by_group": self.groups,
            "effect_later": self.later,
            "effect_by_experiment": self.experiments,
            "effect_on_r_indicator": self.r_indicator,
            "participants": self.participants,
        }
        return {name: table for name, table in tables.items() if len(table)}

    def charts(self) -> dict[str, Callable[[], "Chart"]]:
        from pybridge.reporting.fieldwork_charts import arm_balance, arm_effects, effects_over_time

        charts: dict[str, Callable[[], Chart]] = {
            "evaluation": partial(arm_effects, self.table, self.tiers, self._level, self.simulated)
        }
        if len(self.groups):
            charts["effect_by_group"] = partial(arm_effects, self.table, self.groups, self._level, self.simulated)
        if len(self.balance):
            charts["arm_balance"] = partial(arm_balance, self.balance, self.simulated)
        if len(self.later):
            charts["effect_later"] = partial(effects_over_time, self.table, self.later, self._level, self.simulated)
        return charts

    def more_files(self, formats: set[str]) -> dict[str, bytes]:
        return {evaluated_arms.FILE_NAME: self.evaluated_arms.to_json()}


def run(request: Request, options: EvaluateOptions) -> Evaluation:
    panel = request.panel
    sources = _assignments(request, options)
    assignment = _read(panel, sources, options)
    named = options.held_out
    if named is not None and options.arm and not sources:
        named = arm_with_code(panel, options.arm, named)
    held_out = held_out_arm(assignment.rows["arm"].unique().tolist(), named)
    _check_response_varies(panel, assignment.rows)

    waves = np.unique(assignment.rows["wave"]).tolist()
    on_columns: list[Decision] = []
    variables = describing_variables(panel, options.variables, on_columns, "evaluate.variables")
    populations = {wave: Population.of(panel, panel.eligible[:, wave], variables) for wave in waves}
    labels = populations[waves[0]].labels
    household = households(panel, max(waves[0] - 1, 0))
    rows = assignment.rows.assign(
        risk=_risks(request, assignment.rows, on_columns), cluster=household[assignment.rows["person"]]
    )
    unpredicted = [wave for wave in waves if labels and too_alike(rows.loc[rows["wave"] == wave, "risk"].to_numpy())]
    for wave in unpredicted:
        own = rows[rows["wave"] == wave]
        missed = ~panel.answered[own["person"].to_numpy(), wave]
        rows.loc[own.index, "risk"] = baseline_risk(populations[wave], own, missed, held_out, options.seed)

    drawn_by_score = bool(sources) and all("after_wave" in data.names for data in sources)
    design = assignment_design(panel, replace(assignment, rows=rows), held_out, options, drawn_by_score)
    rows = rows.assign(stratum=design.trial.block, cluster=design.trial.cluster)
    experiments = Experiments(panel, rows, held_out, options.level)
    _check_comparable(experiments, design)

    table = experiments.effects(_costs(rows, held_out, options))
    titles = {arm: assignment.title(arm) for arm in experiments.arms}
    evaluated = _evaluated_arms(request, experiments, table, variables, options.seed)
    r_indicator = experiments.on_r_indicator(populations, household) if labels else pd.DataFrame()
    balance, balance_p_value = experiments.balance(groups_on_joining(panel, variables))
    at_waves = f"at wave{'s' * (len(waves) > 1)} {series(show(panel.waves[wave]) for wave in waves)}"
    sentences = [_effect_sentence(row, titles[str(row.arm)], at_waves, options.level) for row in table.itertuples()]
    sentences += [_r_indicator_sentence(row, titles[str(row.arm)]) for row in r_indicator.itertuples()]
    is_unbalanced = balance_p_value < _IMPROBABLE_IMBALANCE
    on_balance = [_balance_sentence(balance, balance_p_value, is_unbalanced)] if balance_p_value >= 0 else []
    doubts = (*_short_waves(panel, waves), *(on_balance if is_unbalanced else []), *panel.warnings(waves))
    decisions = [*_held_out_decision(held_out, named), *design.decisions]
    method = _method_sentence(design)
    notes = [
        *doubts,
        *assignment.notes,
        *(remarks.as_sentence(each) for each in decisions if not each.decision.startswith("not used")),
        *([method] if design.blocks or design.clusters else []),
        *(note for note in panel.notes if note not in panel.warnings()),
        *([] if drawn_by_score else [_ONLY_IF_RANDOM]),
        *_notes(experiments, labels, bool(unpredicted and rows["dated"].all())),
        *future_notes(on_columns),
        *evaluated.assumptions(titles),
    ]
    return Evaluation(
        table,
        tuple(dict.fromkeys(notes)),
        panel,
        request.study,
        doubts=doubts,
        sentences=(*sentences, *([] if is_unbalanced else on_balance)),
        own_decisions=(*decisions, *on_columns),
        tiers=experiments.by_tier(),
        groups=experiments.by_group(groups_by(panel, options.by, "evaluate.by")) if options.by else pd.DataFrame(),
        later=experiments.by_wave_later(),
        experiments=experiments.by_experiment() if len(waves) > 1 else pd.DataFrame(),
        r_indicator=r_indicator,
        balance=balance,
        participants=_participants(panel, rows, design),
        evaluated_arms=evaluated,
        assignments=tuple(data for data in sources if data.files),
        method=method,
    )


def _read(panel: Panel, sources: list[Dataset], options: EvaluateOptions) -> Assignment:
    if sources:
        return pooled([read_assignment(panel, data, options.arm, options.wave) for data in sources])
    if options.arm:
        return pooled([assignment_in_panel(panel, options.arm, options.wave)])
    raise InputError(
        f"Give the list that score saved, or another table of ids and arms, as {spell('evaluate.assignment')}. "
        f"If a column of the panel holds the arm, name it with {spell('evaluate.arm')}.",
        option="evaluate.assignment",
    )


def _participants(panel: Panel, rows: pd.DataFrame, design: AssignmentDesign) -> pd.DataFrame:
    table = rows.assign(
        id=panel.ids[rows["person"]],
        wave=[panel.waves[wave] for wave in rows["wave"]],
        stratum=rows["stratum"] + 1,
        cluster=rows["cluster"] + 1 if design.clusters else np.nan,
    )
    return table[["id", "wave", "arm", "stratum", "cluster", "risk", "cost"]].dropna(axis=1, how="all")


def _assignments(request: Request, options: EvaluateOptions) -> list[Dataset]:
    given = request.objects.get("assignment", [request.file(path) for path in options.assignment])
    items = given if isinstance(given, list | tuple) else [given]
    return list(map(_as_assignment, items))


def _as_assignment(given: Data | Result) -> Dataset:
    """Of a saved result's folder or workbook, the list is the part called risk."""
    if isinstance(given, Result):
        return as_dataset(given.participants if isinstance(given, Evaluation) else given.table)
    if isinstance(given, str | Path) and Path(given, "risk.csv").is_file():
        return as_dataset(Path(given, "risk.csv"))
    try:
        return as_dataset(given)
    except InputError as refusal:
        if refusal.option != "reading.sheet":
            raise
        if refusal.value != "risk":
            raise InputError(
                "The assignment's workbook has several sheets. Save the one with ids and arms as a file of its own.",
                option="evaluate.assignment",
            ) from None
    return as_dataset(given, Reading(sheet="risk"))


def _risks(request: Request, rows: pd.DataFrame, decisions: list[Decision]) -> pd.Series:
    """The assignment's own, else as predicted from the waves before. Those without one get their wave's mean.

    An undated arm may have changed the waves before, and a risk predicted from them would take up its effect.
    """
    risk = rows["risk"].copy()
    to_predict = risk.isna() & rows["dated"]
    if to_predict.any():
        past = past_risks(request.panel, int(rows.loc[to_predict, "wave"].max()), request.progress)
        decisions += usable_columns(request.panel).decisions
        for wave, known in past.items():
            lacking = to_predict & (rows["wave"] == wave)
            risk[lacking] = rows.loc[lacking, "person"].map(pd.Series(known.risk, known.people))
    return risk.fillna(risk.groupby(rows["wave"]).transform("mean")).fillna(0.5)


def _check_response_varies(panel: Panel, rows: pd.DataFrame) -> None:
    """Many files hold only those who answered the first wave, where any arm has an effect of exactly 0."""
    asked = rows[could_answer(panel, rows)]
    people = asked["person"].to_numpy()
    if not len(asked) or not panel.answered[people, asked["wave"].to_numpy()].all():
        return
    last = int(asked["wave"].max())
    later = [show(panel.waves[wave]) for wave in range(last + 1, len(panel.waves)) if panel.missed[people, wave].any()]
    remedy = (
        f"To see the effect at the next wave that some missed, give {spell('evaluate.wave', later[0])}."
        if later
        else "Check that the assignment and the panel's file also hold those who did not answer."
    )
    raise InputError(
        f"Everybody in the experiment answered wave {show(panel.waves[last])}, so it cannot show an effect. {remedy}",
        option="evaluate.wave",
        value=later[0] if later else None,
    )


def _check_comparable(experiments: Experiments, design: AssignmentDesign) -> None:
    for arm in experiments.arms:
        rows = experiments.compared(arm)
        if rows.empty or trial_of(rows).smallest_arm < 2:
            units = f"clusters of {series(design.clusters)}" if design.clusters else "people"
            block = f" and in the same group of {series(design.blocks)}" if design.blocks else ""
            raise InputError(
                f"The arm {arm} cannot be compared with {experiments.held_out}: that takes two {units} on each side, "
                f"invited to the same wave{block}. Check the wave, or leave the arm out.",
                option="evaluate.assignment",
            )


def _costs(rows: pd.DataFrame, held_out: str, options: EvaluateOptions) -> dict[str, float]:
    """Each arm's cost for one person, beyond that of the held out."""
    costs = {str(arm): float(cost) for arm, cost in rows.groupby("arm")["cost"].mean().items()}
    for arm in options.costs:
        if arm not in costs:
            raise InputError(f"No arm is called {arm}. {nearest(arm, costs)}", option="evaluate.costs")
    costs |= options.costs
    base = np.nan_to_num(costs.pop(held_out))
    return {arm: UNIT_COST if np.isnan(cost) else cost - base for arm, cost in costs.items()}


def _evaluated_arms(
    request: Request, experiments: Experiments, table: pd.DataFrame, measures: dict[str, Measure], seed: int
) -> EvaluatedArms:
    panel = experiments.panel
    arms = {}
    labels = {RISK: "predicted risk"}
    effects: list[Any] = list(table.itertuples())
    for done, row in enumerate(effects):
        request.progress(done, len(table))
        rows = experiments.compared(row.arm)
        people = rows["person"].to_numpy()
        earliest = np.where(rows["dated"], rows["wave"], np.minimum(rows["wave"], panel.joined[people] + 1))
        known = moderators(panel, measures, panel.missed, people, earliest)
        uplift = fit_uplift(
            trial_of(rows), rows["answered"].to_numpy(), rows["risk"].to_numpy(), row.effect / 100, known, seed
        )
        labels |= {name: known[name].label for name in uplift.variables if name in known}
        arms[row.arm] = EvaluatedArm(
            cost=row.cost, effect=row.effect, conf_low=row.conf_low, conf_high=row.conf_high, uplift=uplift
        )
    return EvaluatedArms(arms=arms, labels=labels)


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


def _balance_sentence(balance: pd.DataFrame, p_value: float, is_unbalanced: bool) -> str:
    widest = balance.iloc[int(balance["std_difference"].abs().fillna(0).argmax())]
    where = quoted(": ".join(filter(None, [widest["variable"], widest["group"]])))
    gap = f"{fixed(abs(widest['std_difference']), 2)} standard deviations, in {where}"
    if not is_unbalanced:
        return f"Beforehand, the arms differed by at most {gap} ({p_phrase(p_value)} in a joint test of balance)."
    return (
        f"The arms differed beforehand by more than lots would explain ({p_phrase(p_value)}), and by up to {gap}. "
        f"If their chances depended on a column, name it with {spell('evaluate.blocks')}. If they were not drawn by "
        "lot, these differences in response need not be effects."
    )


def _method_sentence(design: AssignmentDesign) -> str:
    within = f" within the groups of {series(map(quoted, dict.fromkeys(design.blocks)))}" if design.blocks else ""
    clustered = f" Errors are clustered by {series(map(quoted, design.clusters))}." if design.clusters else ""
    return f"Each arm was compared with the held out{within}, adjusted for predicted risk.{clustered}"


def _held_out_decision(held_out: str, named: str | None) -> Iterator[Decision]:
    if held_out not in (named, HELD_OUT):
        yield Decision("", f"The arm {quoted(held_out)} is taken as held out", "of its name", "evaluate.held_out")


def _short_waves(panel: Panel, waves: list[int]) -> Iterator[str]:
    last = len(panel.waves) - 1
    if last in waves and last in passing_shocks(panel.answered, panel.missed):
        yield (
            f"Wave {show(panel.waves[last])} looks unfinished. If it is, these are effects on answering early, which "
            "may fade: evaluate again once it is closed."
        )


def _notes(experiments: Experiments, labels: list[str], unpredicted: bool) -> Iterator[str]:
    if unpredicted:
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
