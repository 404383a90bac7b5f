"""What did the experiment do?"""

from collections.abc import Callable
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
from pybridge.errors import InputError, nearest, spell
from pybridge.features.by import groups_by
from pybridge.features.decisions import Decision
from pybridge.features.usable import future_notes
from pybridge.fieldwork import evaluated_arms, remarks
from pybridge.fieldwork import evaluation_text as text
from pybridge.fieldwork.assignment_design import AssignmentDesign
from pybridge.fieldwork.assignments import (
    Assignment,
    arm_with_code,
    assignment_in_panel,
    held_out_arm,
    pooled,
    read_assignment,
)
from pybridge.fieldwork.design_columns import assignment_design
from pybridge.fieldwork.evaluated_arms import EvaluatedArm, EvaluatedArms, moderators
from pybridge.fieldwork.evaluation import Experiments, baseline_risk, could_answer, too_alike, trial_of
from pybridge.fieldwork.population import Population, describing_variables, groups_on_joining, households
from pybridge.fieldwork.uplift import RISK, fit_uplift
from pybridge.panels import Panel
from pybridge.panels.grids import Measure
from pybridge.prediction.coming import past_risks
from pybridge.reporting.display import POINTS, with_units
from pybridge.studies.field_result import FieldResult
from pybridge.studies.request import Request
from pybridge.studies.result import Result
from pybridge.wording import series

if TYPE_CHECKING:
    from pybridge.reporting.style import Chart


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
    column_decisions: list[Decision] = []
    variables = describing_variables(panel, options.variables, column_decisions, "evaluate.variables")
    populations = {wave: Population.of(panel, panel.eligible[:, wave], variables) for wave in waves}
    labels = populations[waves[0]].labels
    household = households(panel, max(waves[0] - 1, 0))
    rows = assignment.rows.assign(cluster=household[assignment.rows["person"]])
    rows["risk"] = _predicted_risks(request, rows)
    risk_is_from_baseline = bool(labels) and any(too_alike(own.to_numpy()) for _, own in rows.groupby("wave")["risk"])
    if risk_is_from_baseline:
        rows["risk"] = _with_baseline_risks(panel, rows, populations, held_out, options.seed)

    drawn_by_score = bool(sources) and all("after_wave" in data.names for data in sources)
    design = assignment_design(
        panel, replace(assignment, rows=rows), held_out, options, drawn_by_score, column_decisions
    )
    rows = rows.assign(stratum=design.trial.block, cluster=design.trial.cluster)
    experiments = Experiments(panel, rows, held_out, options.level)
    _check_comparable(experiments, design, options)

    table = experiments.effects(_costs(rows, held_out, options))
    titles = {arm: assignment.title(arm) for arm in experiments.arms}
    evaluated = _evaluated_arms(request, experiments, table, variables, options.seed)
    r_indicator = experiments.on_r_indicator(populations, household) if labels else pd.DataFrame()
    balance, balance_p_value = experiments.balance(groups_on_joining(panel, variables))
    imbalance, on_balance = text.balance_sentences(balance, balance_p_value)
    doubts = (*text.short_wave_warnings(panel, waves), *imbalance, *panel.warnings(waves))
    on_held_out = list(text.held_out_decision(held_out, named))
    notes = [
        *doubts,
        *assignment.notes,
        *map(remarks.as_sentence, on_held_out),
        *text.design_notes(design, drawn_by_score),
        *(note for note in panel.notes if note not in panel.warnings()),
        *text.comparison_notes(experiments, labels, risk_is_from_baseline),
        *future_notes(column_decisions),
        *evaluated.assumptions(titles),
    ]
    return Evaluation(
        table,
        tuple(dict.fromkeys(notes)),
        panel,
        request.study,
        doubts=doubts,
        sentences=(*text.effect_sentences(experiments, table, r_indicator, titles), *on_balance),
        own_decisions=(*on_held_out, *design.decisions, *column_decisions),
        tiers=experiments.by_tier(),
        groups=experiments.by_group(groups_by(panel, options.by, "evaluate.by")) if options.by else pd.DataFrame(),
        later=experiments.by_wave_later(),
        experiments=experiments.by_experiment() if len(waves) > 1 else pd.DataFrame(),
        r_indicator=r_indicator,
        balance=balance,
        participants=_participants(panel, rows, design),
        evaluated_arms=evaluated,
        assignments=tuple(data for data in sources if data.files),
        method=text.method_sentence(design),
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
    """Read an assignment. In a saved result's folder or workbook, it is the table called risk."""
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


def _predicted_risks(request: Request, rows: pd.DataFrame) -> pd.Series:
    """Give each participant's risk: the assignment's own, or else as predicted from the waves before.

    An undated arm may have changed the waves before, and a risk predicted from them would take up its effect. Whoever
    has no risk gets their wave's mean.
    """
    risk = rows["risk"].copy()
    to_predict = risk.isna() & rows["dated"]
    if to_predict.any():
        past = past_risks(request.panel, int(rows.loc[to_predict, "wave"].max()), request.progress)
        for wave, known in past.items():
            lacking = to_predict & (rows["wave"] == wave)
            risk[lacking] = rows.loc[lacking, "person"].map(pd.Series(known.risk, known.people))
    return risk.fillna(risk.groupby(rows["wave"]).transform("mean")).fillna(0.5)


def _with_baseline_risks(
    panel: Panel, rows: pd.DataFrame, populations: dict[int, Population], held_out: str, seed: int
) -> pd.Series:
    """Predict the risks from the baseline variables at each wave where the history tells few people apart."""
    risk = rows["risk"].copy()
    for wave, population in populations.items():
        own = rows[rows["wave"] == wave]
        if too_alike(own["risk"].to_numpy()):
            missed = ~panel.answered[own["person"].to_numpy(), wave]
            risk[own.index] = baseline_risk(population, own, missed, held_out, seed)
    return risk


def _check_response_varies(panel: Panel, rows: pd.DataFrame) -> None:
    """Refuse an experiment in which everybody answered, as in a file that holds only a first wave's respondents."""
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


def _check_comparable(experiments: Experiments, design: AssignmentDesign, options: EvaluateOptions) -> None:
    for arm in experiments.arms:
        rows = experiments.compared(arm)
        if rows.empty or trial_of(rows).smallest_arm < 2:
            units = f"clusters of {series(design.clusters)}" if design.clusters else "people"
            block = f" and in the same group of {series(design.blocks)}" if design.blocks else ""
            raise InputError(
                f"The arm {arm} cannot be compared with {experiments.held_out}: that takes two {units} on each side, "
                f"invited to the same wave{block}. Check the wave, or leave the arm out.",
                option="evaluate.assignment" if options.assignment else "evaluate.arm",
            )


def _costs(rows: pd.DataFrame, held_out: str, options: EvaluateOptions) -> dict[str, float]:
    """Give each arm's cost for one person, beyond that of the held out."""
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
    """Fit each arm's uplift model, which says for whom it adds most."""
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
