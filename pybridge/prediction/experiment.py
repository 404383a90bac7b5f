"""A temporal backtest: every target's waves, predicted from its own past and from other panels."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pybridge.arrays import Floats
from pybridge.declarations.backtest import BacktestOptions
from pybridge.errors import InputError, spell
from pybridge.features.decisions import Decision
from pybridge.numerics.regression import expit
from pybridge.panels import Panel
from pybridge.panels.status import Status
from pybridge.prediction import jobs
from pybridge.prediction.columns import PredictorColumns, choice_note, listed_columns, usable_columns
from pybridge.prediction.contributions import contributions, spreads
from pybridge.prediction.features import Feature, Snapshot, study_snapshots
from pybridge.prediction.importance import importance_rows
from pybridge.prediction.jobs import Job, TableRows, TestWave
from pybridge.prediction.learners import LEARNERS, Learner, why_boosting_cannot_run
from pybridge.prediction.metrics import WaveOutcome
from pybridge.prediction.model import SavedModel
from pybridge.prediction.pretraining import carried_over, starting_notes, starting_point, transferable_features
from pybridge.prediction.recommended import Coefficients, log_odds
from pybridge.prediction.runner import Runner
from pybridge.prediction.shocks import passing_shocks, shock_notes
from pybridge.prediction.subgroups import groupings, subgroup_rows
from pybridge.prediction.updating import WavePrediction, predictions
from pybridge.prediction.windows import OWN, available, outcome_waves

_TABLES = ("metrics", "curves", "importance", "subgroups")
#: These learn nothing from a source, so they are tested once, under the rule "own".
_UNTRAINED = ("missed-last", "pretrained")


class Task(NamedTuple):
    """One wave of a target, predicted from the waves of a source that a rule allows."""

    target: Panel
    source: Panel
    rule: str
    #: Positions among the target's waves, and among the source's.
    wave: int
    allowed: tuple[int, ...]

    @property
    def key(self) -> dict[str, Any]:
        return {
            "target": self.target.name,
            "source": self.source.name,
            "rule": self.rule,
            "wave": self.target.waves[self.wave],
        }


class _ModelRisk(NamedTuple):
    """The risks of "recommended" or "pretrained" for a task's members."""

    task: Task
    learner: str
    risk: Floats
    prediction: WavePrediction
    columns: PredictorColumns


#: The tasks that one training window serves: a list for each wave of a target, with the rules that chose the window.
_WindowTasks = list[list[Task]]


@dataclass
class BacktestTables:
    """The rows of a backtest's tables, which are filled in as the learners finish."""

    rows: dict[Task, TableRows]
    #: What the people did, by target and wave.
    outcomes: dict[tuple[Panel, int], WaveOutcome]
    notes: list[str]
    #: For each target, the variables that carry its recommended model before the last tested wave.
    spreads: dict[Panel, pd.DataFrame] = field(default_factory=dict)
    #: Which columns were left out of the predictors, and why.
    decisions: list[Decision] = field(default_factory=list)

    def outcome(self, task: Task) -> WaveOutcome:
        return self.outcomes[task.target, task.wave]

    def table(self, name: str) -> pd.DataFrame:
        keyed = [(task.key, tables[name]) for task, tables in self.rows.items()]
        return pd.DataFrame([key | row for key, rows in keyed for row in rows])

    def predictors(self) -> pd.DataFrame:
        tables = [table.assign(target=panel.name)[["target", *table]] for panel, table in self.spreads.items()]
        return pd.concat(tables or [pd.DataFrame(columns=["target"])], ignore_index=True)


class Experiment:
    """One backtest: its panels, the tasks that the rules allow, and the learners."""

    def __init__(
        self,
        target: Panel,
        sources: Sequence[Panel],
        options: BacktestOptions,
        model: SavedModel | None,
        learners: Sequence[str],
        classifiers: Mapping[str, Learner],
    ) -> None:
        """`learners` are the built-in ones, and `classifiers` the user's own."""
        self.options = options
        self.model = model
        self.panels = _with_own_names([target, *sources])
        self.targets = self.panels if options.all_pairs else self.panels[:1]
        for panel in self.panels:
            _check_has_nonresponse(panel)
        self._listed = {panel: listed_columns(panel) for panel in self.panels}
        #: For the targets of the recommended model, what was decided about all columns.
        self._usable: dict[Panel, PredictorColumns] = {}
        self.tasks = [
            Task(target, source, rule, wave, available(source, target, rule, wave))
            for target in self.targets
            for source in (target, *(other for other in self.panels if other is not target))
            for rule in ((OWN,) if source is target else dict.fromkeys(options.rules))
            for wave in outcome_waves(target)[: options.waves]
        ]
        self.learners = list(dict.fromkeys([*learners, *classifiers]))
        #: The learners that are trained on a window of waves.
        self._windowed = {name: LEARNERS[name] for name in learners if name in LEARNERS} | dict(classifiers)
        #: Learner -> why it cannot run on this machine.
        self._unavailable = {}
        if "gradient-boosting" in learners and (reason := why_boosting_cannot_run()):
            if len(self.learners) == 1:
                raise InputError(reason, option="backtest.learners")
            self._unavailable["gradient-boosting"] = reason
        self._groupings = {target: groupings(target, options.subgroups) for target in self.targets}
        #: The study's predictors, by panel and wave.
        self.known = {
            panel: study_snapshots(panel, listed.demographics, listed.covariates_of(panel))
            for panel, listed in self._listed.items()
        }
        self._source_fits: dict[tuple[Panel, tuple[float, ...]], list[Coefficients]] = {}

    def run(self, runner: Runner) -> BacktestTables:
        results = BacktestTables(
            rows={task: {name: [] for name in _TABLES} for task in self.tasks},
            outcomes={(task.target, task.wave): self._outcome(task) for task in self.tasks if task.rule == OWN},
            notes=list(self._unavailable.values()),
        )
        scored = [task for task in self.tasks if results.outcome(task).has_both]
        plan = self._plan(scored)
        model_steps = len(results.outcomes) if "recommended" in self.learners else 0

        def report(done: int) -> None:
            if runner.progress:
                runner.progress(done, model_steps + len(plan))

        # The recommended model comes first, since every other is compared with it.
        self._score_models(results, report)
        for panel in self.panels:
            columns = self._usable.get(panel, self._listed[panel])
            results.notes += self.about(panel, columns.notes)
            results.decisions += columns.decisions
        for task in scored:
            if "missed-last" in self.learners and task.rule == OWN:
                outcome = results.outcome(task)
                jobs.record(results.rows[task], "missed-last", "default", ~outcome.answered_last * 1.0, outcome, True)
        if plan:
            self._score_windowed(results, plan, replace(runner, progress=lambda done, _: report(model_steps + done)))
        for task, rows in results.rows.items():
            rows["metrics"] = self._with_gaps(task, rows["metrics"], results.outcome(task))
        return results

    def predictions(self) -> pd.DataFrame:
        """Every member's risk before each tested wave. This is microdata, and is worked out afresh and never saved."""
        risks = [(each.task, each.learner, "default", each.risk) for each in self._model_risks([])]
        for task in self.tasks:
            if "missed-last" in self.learners and task.rule == OWN:
                risks.append((task, "missed-last", "default", ~self.known[task.target][task.wave].answered_last * 1.0))
        outcomes = {(task.target, task.wave): self._outcome(task) for task in self.tasks}
        for served in self._plan(self.tasks):
            for tasks, by_model in zip(served, jobs.risks(self._job(served, outcomes)), strict=True):
                risks += [(task, *model, risk) for task in tasks for model, risk in by_model.items()]
        tables = []
        for task, learner, setting, risk in risks:
            known = self.known[task.target][task.wave]
            people = {
                "id": task.target.ids[known.people],
                "risk": risk,
                "missed": np.where(known.asked, known.missed, np.nan),
            }
            tables.append(pd.DataFrame(task.key | {"learner": learner, "setting": setting} | people))
        return pd.concat(tables or [pd.DataFrame()], ignore_index=True)

    def about(self, panel: Panel, notes: Iterable[str]) -> list[str]:
        """A panel's notes, under its name if there are several panels."""
        return [f"{panel.name}: {note}" if len(self.panels) > 1 else note for note in notes]

    def features(self, task: Task) -> tuple[Feature, ...]:
        """The study's predictors that source and target share."""
        of_target = {feature.name for feature in self.known[task.target][1].features}
        return tuple(feature for feature in self.known[task.source][1].features if feature.name in of_target)

    def window(self, task: Task) -> list[Snapshot]:
        return [self.known[task.source][wave] for wave in task.allowed[-self.options.window :]]

    def _outcome(self, task: Task) -> WaveOutcome:
        known = self.known[task.target][task.wave]
        return WaveOutcome(known.missed[known.asked], known.answered_last[known.asked], self.options.top)

    def _score_models(self, results: BacktestTables, report: Callable[[int], None]) -> None:
        """Add the rows of "recommended" and "pretrained"."""
        last_waves = {task.target: task.wave for task in self.tasks}
        waves_done = 0
        for task, learner, member_risk, prediction, columns in self._model_risks(results.notes):
            outcome = results.outcome(task)
            risk = member_risk[prediction.known.asked]
            if outcome.has_both:
                jobs.record(results.rows[task], learner, "default", risk, outcome, task.rule == OWN)
            if learner != "recommended" or task.rule != OWN:
                continue
            if outcome.has_both:
                results.outcomes[task.target, task.wave] = replace(outcome, recommended_risk=risk)
                results.rows[task] |= self._details(task, prediction, outcome)
            if task.wave == last_waves[task.target]:
                results.spreads[task.target] = spreads(prediction, *contributions(prediction, task.target, columns))
            waves_done += 1
            report(waves_done)

    def _score_windowed(self, results: BacktestTables, plan: list[_WindowTasks], runner: Runner) -> None:
        """Add the rows of the learners that are trained on a window of waves."""
        finished = runner.run((self._job(served, results.outcomes) for served in plan), len(plan))
        for served, tables_by_test in zip(plan, finished, strict=True):
            for tasks, tables in zip(served, tables_by_test, strict=True):
                for task, name in product(tasks, tables):
                    results.rows[task][name] += tables[name]

    def _model_risks(self, notes: list[str]) -> Iterator[_ModelRisk]:
        """Yield the risks wave by wave, the target's own recommended model first, and add what the user should know to
        `notes`.
        """
        if "recommended" not in self.learners and "pretrained" not in self.learners:
            return
        for target in self.targets:
            columns = usable_columns(target)
            self._usable[target] = columns.only_listed()
            features = transferable_features(target, columns)
            prior = starting_point(self.model, features, [target])
            model_notes = starting_notes(self.model, target, features, looks_back=True)
            shocks = passing_shocks(target.answered, target.status == Status.NOT_RESPONDED)
            notes += [*self.about(target, shock_notes(target, shocks)), *model_notes]
            if "recommended" in self.learners:
                notes += self.about(target, choice_note(columns))
            source_fits = {
                source: self._fits_on(source, starting_point(self.model, features, [target, source]))
                for source in self.panels
                if source is not target and "recommended" in self.learners
            }
            tasks = [task for task in self.tasks if task.target is target]
            for prediction in predictions(target, columns, prior, tasks[-1].wave):
                for task in (task for task in tasks if task.wave == prediction.wave):
                    if "recommended" in self.learners and task.rule == OWN and (task.allowed or prior):
                        yield _ModelRisk(task, "recommended", prediction.risk, prediction, columns)
                    elif "recommended" in self.learners and task.allowed:
                        coefficients = carried_over(source_fits[task.source][: len(task.allowed)], features)
                        yield _ModelRisk(task, "recommended", prediction.risk_under(coefficients), prediction, columns)
                    if "pretrained" in self.learners and task.rule == OWN and prior:
                        yield _ModelRisk(task, "pretrained", prediction.risk_under(prior), prediction, columns)

    def _fits_on(self, source: Panel, prior: Coefficients) -> list[Coefficients]:
        """The coefficients after each of a source's outcomes, worked out once for all targets.

        Only the columns that its recipe lists are used: two panels' other columns may share a name by chance.
        """
        key = (source, tuple(prior.values()))
        if key not in self._source_fits:
            outcomes = outcome_waves(source)
            before_each_wave = predictions(source, self._listed[source], prior, len(source.waves))
            self._source_fits[key] = [each.coefficients for each in before_each_wave if each.wave - 1 in outcomes]
        return self._source_fits[key]

    def _details(self, task: Task, prediction: WavePrediction, outcome: WaveOutcome) -> TableRows:
        """The recommended model's results by subgroup, and its permutation importance."""
        known = prediction.known
        people = known.people[known.asked]
        subgroups = [
            row
            for measure in self._groupings[task.target]
            for row in subgroup_rows(measure, people, task.wave, prediction.risk[known.asked], outcome)
        ]
        if not self.options.importance:
            return {"subgroups": subgroups}

        def predict(x: Floats) -> Floats:
            answered_last = x[:, 0] == 0  # the first feature is "missed the last wave"
            return expit(log_odds(prediction.coefficients, known.features, x, answered_last))

        x = known.x[known.asked]
        importance = importance_rows("recommended", predict, known.features, x, outcome.missed, self.options.seed)
        return {"subgroups": subgroups, "importance": importance}

    def _can_train(self, task: Task) -> bool:
        """Whether the window holds both misses and answers."""
        window = self.window(task)
        return bool(0 < sum(known.missed.sum() for known in window) < sum(known.asked.sum() for known in window))

    def _plan(self, tasks: list[Task]) -> list[_WindowTasks]:
        """Group the tasks by their training window, so that each window is fitted once."""
        if not self._windowed.keys() - self._unavailable.keys():
            return []
        plan: dict[tuple[Any, ...], dict[tuple[Panel, int], list[Task]]] = {}
        for task in filter(self._can_train, tasks):
            served = plan.setdefault((*self.window(task), self.features(task)), {})
            served.setdefault((task.target, task.wave), []).append(task)
        return [list(served.values()) for served in plan.values()]

    def _job(self, served: _WindowTasks, outcomes: Mapping[tuple[Panel, int], WaveOutcome]) -> Job:
        features = self.features(served[0][0])
        window = self.window(served[0][0])
        names = [feature.name for feature in features]
        tests = []
        for task, *_ in served:
            known = self.known[task.target][task.wave]
            tests.append(
                TestWave(known.columns(names), known.asked, outcomes[task.target, task.wave], task.rule == OWN)
            )
        return Job(
            features=list(features),
            x=np.vstack([known.columns(names, known.asked) for known in window]),
            missed=np.concatenate([known.missed[known.asked] for known in window]),
            tests=tests,
            learners={name: learner for name, learner in self._windowed.items() if name not in self._unavailable},
            seed=self.options.seed,
            importance=self.options.importance,
        )

    def _with_gaps(self, task: Task, rows: list[dict[str, Any]], outcome: WaveOutcome) -> list[dict[str, Any]]:
        """The task's rows, and for each model without one a row that says why."""
        present = {row["learner"] for row in rows}
        absent = [
            name for name in self.learners if name not in present and (task.rule == OWN or name not in _UNTRAINED)
        ]
        gaps = [
            {"learner": name, "setting": setting, "note": self._why_absent(name, task, outcome)}
            for name in absent
            for setting in (self._windowed[name].settings if name in self._windowed else ["default"])
        ]
        sizes = {
            "n": len(outcome.missed),
            "missed": int(outcome.missed.sum()),
            "training_waves": len(task.allowed) if self._can_train(task) else 0,
        }
        return [sizes | {"note": ""} | row for row in rows + gaps]

    def _why_absent(self, learner: str, task: Task, outcome: WaveOutcome) -> str:
        if learner in self._unavailable:
            return "LightGBM could not be loaded; on macOS it needs libomp"
        if not outcome.has_both:
            return "the wave has one class"
        if learner == "pretrained":
            return "no starting model from another panel"
        return "the training waves have one class" if task.allowed else "no training data"


def _check_has_nonresponse(panel: Panel) -> None:
    if not (panel.status[:, outcome_waves(panel)] == Status.NOT_RESPONDED).any():
        raise InputError(
            f"{panel.name} has no nonresponse to predict: it has one wave, or everyone has a row in every wave. "
            f"If a column says who responded, name it with {spell('panel.responded')}.",
            option="panel.responded",
        )


def _with_own_names(panels: list[Panel]) -> list[Panel]:
    names = [panel.name for panel in panels]
    return [
        replace(panel, name=f"{panel.name} ({place + 1})") if panel.name in names[:place] else panel
        for place, panel in enumerate(panels)
    ]
