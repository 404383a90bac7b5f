"""Who will miss the next wave, and how well can that be told?"""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from pybridge.archive import Dataset
from pybridge.archive.column import show
from pybridge.declarations.backtest import BacktestOptions
from pybridge.errors import InputError, nearest
from pybridge.output import write_files
from pybridge.panels import Panel
from pybridge.prediction import pretraining, summaries
from pybridge.prediction.experiment import Experiment
from pybridge.prediction.model import Model
from pybridge.prediction.runner import Runner
from pybridge.studies.request import PanelLike, Request, as_panels
from pybridge.studies.result import Result
from pybridge.studies.study import Study

if TYPE_CHECKING:
    from pybridge.reporting.style import Chart

_LEADING = ["target", "source", "rule", "learner", "setting", "wave", "n", "auroc", "precision", "recall"]
_ALWAYS = ["auroc_low", "auroc_high", "auroc_respondents", "pr_auc", "brier", "mean_risk"]


@dataclass(frozen=True, eq=False, repr=False)
class Backtest(Result):
    title = "Predicting nonresponse"
    #: One row for each target, source, rule, learner, setting and wave. Where there is no number, `note` says why.
    table: pd.DataFrame
    #: ROC, gains and calibration points of the targets' own models.
    curves: pd.DataFrame
    importance: pd.DataFrame
    #: Of `recommended`.
    subgroups: pd.DataFrame
    notes: tuple[str, ...]
    experiment: Experiment
    study: Study
    inputs: list[Dataset]

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Every member's risk before each tested wave. Microdata: worked out on request and never saved."""
        return self.experiment.predictions()

    @cached_property
    def means(self) -> pd.DataFrame:
        return summaries.by_learner(self.table)

    @cached_property
    def transfer(self) -> pd.DataFrame:
        return summaries.transfer(self.table)

    def plot(self, metric: str = "auroc") -> "Chart":
        from pybridge.reporting.prediction_charts import METRICS, by_wave

        if metric not in METRICS:
            raise InputError(f"There is no metric '{metric}'. {nearest(metric, METRICS)}")
        return by_wave(self.table, metric, self.simulated)

    def plot_curves(self, curve: str = "roc", wave: object = None, target: str | None = None) -> "Chart":
        """The "roc", "gains" or "calibration" curves of a target's own models at one wave, by default its last."""
        from pybridge.reporting.prediction_charts import CURVES, curves

        if curve not in CURVES or self.curves.empty:
            raise InputError(
                f"There are no '{curve}' curves. They need a wave with a prediction; choose from {', '.join(CURVES)}."
            )
        points = self.curves[self.curves["target"] == (target or self.curves["target"].iloc[0])]
        waves = points["wave"].map(show)
        chosen = show(wave) if wave is not None else next(iter(waves[::-1]), "")
        if chosen not in set(waves):
            raise InputError(f"There are no curves for wave {chosen} of that target. {nearest(chosen, waves)}")
        return curves(points[waves == chosen], curve, f"{points['target'].iloc[0]}, wave {chosen}", self.simulated)

    def summary(self) -> pd.DataFrame:
        crossed = ["target", "source", "rule"] if len(self.experiment.panels) > 1 else []
        return self.means[
            [*crossed, "learner", "setting", "waves", "auroc", "auroc_respondents", "precision", "recall", "brier"]
        ]

    def prose(self) -> list[str]:
        return [
            "Each wave's nonresponse was predicted from what was known before it, for the members invited to it. "
            "The study's "
            f"learners were trained on up to {self.experiment.options.window} earlier waves; "
            "'recommended' is a logit that is "
            "updated by every earlier wave. The table shows means over the same waves, for each learner's best setting."
        ]

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"metrics": self.table, "means": self.means, "transfer": self.transfer, "curves": self.curves}
        return {
            name: table
            for name, table in (tables | {"importance": self.importance, "subgroups": self.subgroups}).items()
            if len(table)
        }

    def charts(self) -> dict[str, Callable[[], "Chart"]]:
        from pybridge.reporting import prediction_charts as draw

        panels = self.experiment.panels
        charts: dict[str, Callable[[], Chart]] = {
            name: partial(self.plot, name) for name in ("auroc", "auroc_respondents", "precision", "recall")
        }
        charts |= {name: partial(self.plot_curves, name) for name in draw.CURVES if len(self.curves)}
        charts["nonresponse"] = partial(draw.nonresponse, panels)
        if any(panel.dates for panel in panels):
            charts["fieldwork"] = partial(draw.timeline, panels)
        if len(self.importance):
            charts |= {
                f"importance_by_{level}": partial(draw.importance_map, self.importance, level, self.simulated)
                for level in ("variable", "block")
            }
        if len(self.transfer):
            charts["transfer"] = partial(
                draw.transfer_matrix, self.transfer, self.transfer["learner"].iloc[0], self.simulated
            )
        return charts


def run(request: Request, options: BacktestOptions) -> Backtest:
    runner = Runner(request.scheduler, request.checkpoints, request.progress)
    return run_backtest(request.panel, request.sources, options, runner)


def run_backtest(panel: Panel, sources: list[Panel], options: BacktestOptions, runner: Runner) -> Backtest:
    experiment = Experiment(panel, sources, options)
    tables = experiment.run(runner)
    metrics = tables.pop("metrics")
    metrics = metrics.reindex(columns=list(dict.fromkeys([*_LEADING, *_ALWAYS, *metrics.columns.drop("note"), "note"])))
    notes = [f"{each.name}: {note}" for each in experiment.panels for note in each.notes] + experiment.notes
    notes.append(f"Precision and recall count the highest {options.top:.0%} of risks as predicted to miss.")
    study = Study(panel=panel.recipe, sources=[source.recipe for source in sources], backtest=options)
    inputs = [data for each in (panel, *sources) for data in each.files]
    return Backtest(metrics, **tables, notes=tuple(notes), experiment=experiment, study=study, inputs=inputs)


def train_model(panels: PanelLike | Sequence[PanelLike], path: str | os.PathLike[str] | None = None) -> Model:
    """Pre-train on some panels, for `backtest` and `score` to start from; with a path, save the model there."""
    if not (loaded := as_panels(panels)):
        raise InputError("A model needs at least one panel to learn from.")
    file = Path(path).expanduser() if path else None
    if file and file.exists() and file.suffix.lower() != ".json":
        raise InputError(f"{file} exists and is no model. Name the model's file, such as model.json.")
    model = pretraining.train(loaded)
    if file:
        write_files(file.parent, {file.name: model.to_json()})
    return model
