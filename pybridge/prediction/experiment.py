"""A temporal backtest: every target's waves, predicted from its own past and from other panels."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pybridge.arrays import Floats
from pybridge.declarations.backtest import BacktestOptions
from pybridge.errors import InputError
from pybridge.panels import Panel
from pybridge.prediction import jobs
from pybridge.prediction.features import Feature, Snapshot, snapshots, walk
from pybridge.prediction.importance import importance_rows
from pybridge.prediction.jobs import Findings, Job, Test
from pybridge.prediction.learners import LEARNERS
from pybridge.prediction.metrics import Truth
from pybridge.prediction.model import Model, load_model
from pybridge.prediction.pretraining import carried_over, starting_point
from pybridge.prediction.recommended import Belief, Coefficients, learn, risk_of
from pybridge.prediction.runner import Runner
from pybridge.prediction.subgroups import groupings, subgroup_rows
from pybridge.prediction.windows import OWN, available, outcome_waves

_NO_PRIOR = "no starting model from another panel"


class Task(NamedTuple):
    """One wave of a target, predicted from the waves of a source that a rule allows."""

    target: Panel
    source: Panel
    rule: str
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


class Experiment:
    def __init__(self, target: Panel, sources: Sequence[Panel], options: BacktestOptions) -> None:
        self.options, self.panels = options, _with_own_names([target, *sources])
        self.targets = self.panels if options.all_pairs else self.panels[:1]
        self.notes: list[str] = []
        self._lessons: dict[tuple[Panel, tuple[float, ...]], list[dict[str, float]]] = {}
        self._groupings = {target: groupings(target, options.subgroups) for target in self.targets}
        self.tasks = [
            Task(target, source, rule, wave, available(source, target, rule, wave))
            for target in self.targets
            for source in (target, *(other for other in self.panels if other is not target))
            for rule in ((OWN,) if source is target else options.rules)
            for wave in outcome_waves(target)
            if wave < (options.waves or len(target.waves))
        ]
        self.known = {panel: snapshots(panel, False, len(panel.waves) - 1) for panel in self.panels}
        self._study_learners = [name for name in dict.fromkeys(options.learners) if name in LEARNERS]
        for panel in self.panels:
            if not any(self.known[panel][wave].missed.any() for wave in outcome_waves(panel)):
                raise InputError(
                    f"{panel.name} has no nonresponse to predict: it has one wave, "
                    "or everyone has a row in every wave. "
                    "If a column says who responded, name it with --responded (responded=)."
                )

    def run(self, runner: Runner) -> dict[str, pd.DataFrame]:
        """The tables metrics, curves, importance and subgroups."""
        found: dict[Task, Findings] = {
            task: {"metrics": [], "curves": [], "importance": [], "subgroups": []} for task in self.tasks
        }
        truths = {(task.target, task.wave): self._truth(task) for task in self.tasks if task.rule == OWN}
        for task, learner, risk, explain in self._local_risks():
            known, truth = self.known[task.target][task.wave], truths[task.target, task.wave]
            if not truth.has_both:
                continue
            jobs.record(found[task], learner, "default", risk[known.asked], truth, task.rule == OWN)
            if learner == "recommended" and task.rule == OWN:
                truths[task.target, task.wave] = replace(truth, rival=risk[known.asked])
                found[task]["subgroups"] = [
                    row
                    for measure in self._groupings[task.target]
                    for row in subgroup_rows(measure, known.people[known.asked], task.wave, risk[known.asked], truth)
                ]
                found[task]["importance"] = explain(truth) if self.options.importance else []
        plan = self._plan([task for task in self.tasks if truths[task.target, task.wave].has_both])
        for served, results in zip(
            plan, runner.run((self._job(tasks, truths) for tasks in plan), len(plan)), strict=True
        ):
            for tasks, result in zip(served, results, strict=True):
                for task in tasks:
                    found[task] |= {name: found[task][name] + rows for name, rows in result.items()}
        for task in self.tasks:
            found[task]["metrics"] = self._with_gaps(task, found[task]["metrics"], truths[task.target, task.wave])
        return {
            name: pd.DataFrame([key | row for task in self.tasks for key in [task.key] for row in found[task][name]])
            for name in found[self.tasks[0]]
        }

    def predictions(self) -> pd.DataFrame:
        """Every member's risk before each tested wave. This is microdata, and is worked out afresh and never saved."""
        rows = [(task, learner, "default", risk) for task, learner, risk, _ in self._local_risks()]
        truths = {(task.target, task.wave): self._truth(task) for task in self.tasks}
        for served in self._plan(self.tasks):
            for tasks, risks in zip(served, jobs.risks(self._job(served, truths)), strict=True):
                rows += [(task, *model, risk) for task in tasks for model, risk in risks.items()]
        tables = []
        for task, learner, setting, risk in rows:
            known = self.known[task.target][task.wave]
            people = {
                "id": task.target.ids[known.people],
                "risk": risk,
                "missed": np.where(known.asked, known.missed, np.nan),
            }
            tables.append(pd.DataFrame(task.key | {"learner": learner, "setting": setting} | people))
        return pd.concat(tables, ignore_index=True)

    def _truth(self, task: Task) -> Truth:
        known = self.known[task.target][task.wave]
        return Truth(known.missed[known.asked], known.answered_last[known.asked], self.options.top)

    def _local_risks(self) -> Iterator[tuple[Task, str, Floats, Any]]:
        """The risks that need no job, each with the function that gives its importance, if it has one."""
        learners = self.options.learners
        if "recommended" in learners or "pretrained" in learners:
            model = load_model(self.options.model)
            for target in self.targets:
                yield from (row for row in self._recommended_risks(target, model) if row[1] in learners)
        for task in self.tasks:
            if "missed-last" in learners and task.rule == OWN:
                yield task, "missed-last", ~self.known[task.target][task.wave].answered_last * 1.0, None

    def _recommended_risks(self, target: Panel, model: Model | None) -> Iterator[tuple[Task, str, Floats, Any]]:
        """One wave's rich features are held at a time, since all waves' would take most of the memory."""
        first = snapshots(target, True, 1)[1]
        prior, notes = starting_point(model, target, first)
        self.notes += [note for note in notes if note not in self.notes]
        taught = {
            source: self._learned(source, starting_point(model, target, first, [source])[0])
            for source in self.panels
            if source is not target
        }
        belief = Belief.starting_from(prior, first.features)
        tasks = [task for task in self.tasks if task.target is target]
        for wave, known in walk(target, True, max((task.wave for task in tasks), default=0)):
            predict = partial(risk_of, features=known.features, x=known.x, answered_last=known.answered_last)
            for task in (task for task in tasks if task.wave == wave):
                own = task.rule == OWN
                learned = belief.coefficients if own else carried_over(taught[task.source][: len(task.allowed)], known)
                if task.allowed or (prior and own):
                    yield task, "recommended", predict(learned), partial(_explain, learned, known, self.options.seed)
                if prior and own:
                    yield task, "pretrained", predict(prior), None
            if wave not in target.skipped:
                belief = belief.after(known)

    def _learned(self, source: Panel, prior: Coefficients) -> list[dict[str, float]]:
        """The coefficients after each of a source's outcomes, worked out once for all targets."""
        if (key := (source, tuple(prior.values()))) not in self._lessons:
            waves = (known for wave, known in walk(source, True, len(source.waves) - 1) if wave not in source.skipped)
            self._lessons[key] = learn(prior, snapshots(source, True, 1)[1].features, waves)[1:]
        return self._lessons[key]

    def features(self, task: Task) -> tuple[Feature, ...]:
        """The predictors that source and target share."""
        theirs = {feature.name for feature in self.known[task.target][1].features}
        return tuple(feature for feature in self.known[task.source][1].features if feature.name in theirs)

    def window(self, task: Task) -> list[Snapshot]:
        return [self.known[task.source][wave] for wave in task.allowed[-self.options.window :]]

    def _plan(self, tasks: list[Task]) -> list[list[list[Task]]]:
        """For each distinct training window, the target waves it serves, and for each the rules that chose it."""
        plan: dict[tuple[Any, ...], dict[tuple[Panel, int], list[Task]]] = {}
        for task in tasks if self._study_learners else []:
            window = self.window(task)
            if 0 < sum(known.missed.sum() for known in window) < sum(known.asked.sum() for known in window):
                served = plan.setdefault((*window, self.features(task)), {})
                served.setdefault((task.target, task.wave), []).append(task)
        return [list(served.values()) for served in plan.values()]

    def _job(self, served: list[list[Task]], truths: dict[tuple[Panel, int], Truth]) -> Job:
        features, window = self.features(served[0][0]), self.window(served[0][0])
        names = [feature.name for feature in features]
        tests = [
            Test(known.columns(names), known.asked, truths[task.target, task.wave], task.rule == OWN)
            for task, *_ in served
            for known in [self.known[task.target][task.wave]]
        ]
        x = np.vstack([known.columns(names, known.asked) for known in window])
        missed = np.concatenate([known.missed[known.asked] for known in window])
        return Job(list(features), x, missed, tests, self._study_learners, self.options.seed, self.options.importance)

    def _with_gaps(self, task: Task, rows: list[dict[str, Any]], truth: Truth) -> list[dict[str, Any]]:
        """The task's rows, and for each model without one a row that says why."""
        reason = "no training data" if not task.allowed else "the training waves have one class"
        note = reason if truth.has_both else "the wave has one class"
        present = {row["learner"] for row in rows}
        absent = [
            name
            for name in dict.fromkeys(self.options.learners)
            if name not in present and (task.rule == OWN or name not in ("missed-last", "pretrained"))
        ]
        gaps = [
            {
                "learner": name,
                "setting": setting,
                "note": _NO_PRIOR if name == "pretrained" and truth.has_both else note,
            }
            for name in absent
            for setting in (LEARNERS[name].settings if name in LEARNERS else ["default"])
        ]
        sizes = {"n": len(truth.missed), "missed": int(truth.missed.sum())}
        return [sizes | {"note": ""} | row for row in rows + gaps]


def _explain(coefficients: Coefficients, known: Snapshot, seed: int, truth: Truth) -> list[dict[str, Any]]:
    def predict(x: Floats) -> Floats:
        return risk_of(coefficients, known.features, x, x[:, 0] == 0)  # the first feature is "missed the last wave"

    return importance_rows("recommended", predict, known.features, known.x[known.asked], truth, seed)


def _with_own_names(panels: list[Panel]) -> list[Panel]:
    names = [panel.name for panel in panels]
    return [
        replace(panel, name=f"{panel.name} ({place + 1})") if panel.name in names[:place] else panel
        for place, panel in enumerate(panels)
    ]
