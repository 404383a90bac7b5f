"""Who will miss the next wave, and how well can that be told?"""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import pandas as pd

from pybridge.archive import Dataset
from pybridge.columns import show
from pybridge.declarations.backtest import BacktestOptions, LearnerName
from pybridge.errors import InputError, listing, nearest
from pybridge.features.decisions import Decision, panel_decisions, reading_decisions
from pybridge.output import write_files
from pybridge.prediction import pretraining, summaries
from pybridge.prediction.contributions import what_carries_the_model
from pybridge.prediction.experiment import Experiment
from pybridge.prediction.learners import Learner
from pybridge.prediction.model import SavedModel, check_may_be_replaced, load_model
from pybridge.prediction.runner import Runner
from pybridge.prediction.windows import OWN
from pybridge.studies.backtest_findings import how_well, leading_learner, on_borrowing
from pybridge.studies.request import PanelLike, Request, as_panels
from pybridge.studies.result import Result
from pybridge.studies.study import Study
from pybridge.wording import percent

if TYPE_CHECKING:
    from pybridge.reporting.style import Chart

_LEADING = ["target", "source", "rule", "learner", "setting", "wave", "n", "auroc", "precision", "recall"]
#: These columns stand in the table even if no wave could be predicted.
_ALWAYS = ["auroc_low", "auroc_high", "auroc_std_error", "auroc_respondents", "pr_auc", "brier", "mean_risk"]


@dataclass(frozen=True, eq=False, repr=False)
class Backtest(Result):
    title = "Predicting nonresponse"
    #: One row for each target, source, rule, learner, setting and wave. Where there is no number, `note` says why.
    table: pd.DataFrame
    #: ROC, gains and calibration points of the targets' own models.
    curves: pd.DataFrame
    #: How much each variable, and each block of variables, counts in the fitted models.
    importance: pd.DataFrame
    #: How well the recommended model did within each subgroup.
    subgroups: pd.DataFrame
    #: The variables of `recommended` before the last tested wave, by how far each moves the respondents' log-odds.
    predictors: pd.DataFrame
    notes: tuple[str, ...]
    #: What was decided about the columns from which the features are made.
    column_decisions: tuple[Decision, ...]
    experiment: Experiment
    study: Study
    inputs: list[Dataset]

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Every member's risk before each tested wave. Microdata: worked out on request and never saved."""
        return self.experiment.predictions()

    @cached_property
    def means(self) -> pd.DataFrame:
        """One row for each target, source, rule and learner, in its best setting."""
        if len(self.experiment.panels) == 1:
            return self._means
        return summaries.with_own_beside(self._means, self.transfer_by_wave)

    @cached_property
    def transfer(self) -> pd.DataFrame:
        """Each borrowed model's mean AUROC beside that of the target's own model on the same waves."""
        return summaries.transfer(self.means)

    @cached_property
    def transfer_by_wave(self) -> pd.DataFrame:
        """Each borrowed model's AUROC beside the target's own, at each wave."""
        return summaries.transfer_by_wave(self.table, self._means)

    @cached_property
    def _means(self) -> pd.DataFrame:
        return summaries.by_learner(self.table)

    def plot(self, metric: str = "auroc") -> "Chart":
        """Chart one of the table's metrics by wave."""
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
        if len(self.experiment.panels) > 1 and len(self.transfer):
            table = self.transfer
            names = ["target"] * (len(self.experiment.targets) > 1) + ["source", "rule", "learner"]
            figures = ["auroc", "auroc_own", "vs_own", "conf_low", "conf_high"]
        else:
            table = self.means
            names = ["learner", "setting"]
            figures = ["auroc", "auroc_respondents", "precision", "recall", "brier"]
        return table[[*names, "waves", *figures, *(["note"] if table["note"].any() else [])]]

    @property
    def warnings(self) -> list[str]:
        experiment = self.experiment
        return [warning for panel in experiment.panels for warning in experiment.about(panel, panel.warnings())]

    @property
    def findings(self) -> list[str]:
        own = self.means[(self.means["rule"] == OWN) & self.means["auroc"].notna()]
        if len(self.transfer):
            return [*on_borrowing(self.transfer, self.transfer_by_wave), *how_well(own)]
        return [*how_well(own), *(what_carries_the_model(self.predictors) if len(self.predictors) else [])]

    def decided(self) -> Iterable[Decision]:
        return self.column_decisions

    def _decided_on_opening(self) -> Iterable[Decision]:
        of_panels = (decision for panel in self.experiment.panels for decision in panel_decisions(panel))
        return [*of_panels, *reading_decisions(self.inputs)]

    def overview(self) -> dict[str, object]:
        """The first learner's means on the first target, from that panel's own waves."""
        shown = self.means[["target", "learner", "waves", "auroc", "auroc_respondents"]]
        return {str(name): value for row in shown.head(1).to_dict("records") for name, value in row.items()}

    def prose(self) -> list[str]:
        return [
            *self.findings,
            "Each wave's nonresponse was predicted from what was known before it, for the members invited to it. "
            f"The published learners were trained on up to {self.experiment.options.window} earlier waves; "
            "the recommended model is a logit that is updated by every earlier wave. The table shows each learner's "
            "best setting. Means are over the waves with training data, and a borrowed model is compared with the "
            "target's own on the waves at which both had some.",
        ]

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {
            "metrics": self.table,
            "means": self.means,
            "transfer": self.transfer,
            "transfer_by_wave": self.transfer_by_wave if len(self.transfer) else self.transfer,
            "predictors": self.predictors,
            "curves": self.curves,
            "importance": self.importance,
            "subgroups": self.subgroups,
        }
        return {name: table for name, table in tables.items() if len(table)}

    def charts(self) -> dict[str, Callable[[], "Chart"]]:
        from pybridge.reporting import prediction_charts as draw

        panels = self.experiment.panels
        charts: dict[str, Callable[[], Chart]] = {
            name: partial(self.plot, name) for name in ("auroc", "auroc_respondents", "precision", "recall")
        }
        if len(self.predictors):
            charts["predictors"] = partial(draw.predictor_bars, self.predictors, self.simulated)
        charts |= {name: partial(self.plot_curves, name) for name in draw.CURVES if len(self.curves)}
        charts["nonresponse"] = partial(draw.nonresponse, panels)
        if any(panel.dates for panel in panels):
            charts["fieldwork"] = partial(draw.timeline, panels)
        if len(self.importance):
            charts |= {
                f"importance_by_{level}": partial(draw.importance_map, self.importance, level, self.simulated)
                for level in ("variable", "block")
            }
        if len(compared := self.transfer.dropna(subset="vs_own")):
            learner = leading_learner(compared)
            charts = {
                "transfer_by_wave": partial(draw.transfer_by_wave, self.transfer_by_wave, learner, self.simulated)
            } | charts
            charts["transfer"] = partial(draw.transfer_matrix, compared, learner, self.simulated)
        return charts


def run(request: Request, options: BacktestOptions) -> Backtest:
    learners: Sequence[str] = options.learners
    classifiers: dict[str, Learner] = {}
    notes = []
    if "learners" in request.objects:
        from pybridge.prediction.classifiers import split_learners

        learners, classifiers = split_learners(request.objects["learners"], reserved=get_args(LearnerName))
        # A study file cannot hold a classifier. With no other learner, its rerun gives the recommended model.
        options = options.but(learners=learners or ["recommended"])
        notes.append(f"A saved study does not repeat your own classifiers: {listing(classifiers)}.")
    model = load_model(request.file(options.model) if options.model else None)
    experiment = Experiment(request.panel, request.sources, options, model, learners, classifiers)
    results = experiment.run(Runner(request.scheduler, request.checkpoints, request.progress))

    metrics = results.table("metrics")
    metrics = metrics.reindex(columns=list(dict.fromkeys([*_LEADING, *_ALWAYS, *metrics.columns.drop("note"), "note"])))
    panels = experiment.panels
    notes = [
        *(note for panel in panels for note in experiment.about(panel, panel.notes)),
        *results.notes,
        *notes,
        f"Precision and recall count the highest {percent(options.top)} of risks as predicted to miss.",
    ]
    return Backtest(
        metrics,
        curves=results.table("curves"),
        importance=results.table("importance"),
        subgroups=results.table("subgroups"),
        predictors=results.predictors(),
        notes=tuple(dict.fromkeys(notes)),
        column_decisions=tuple(results.decisions),
        experiment=experiment,
        study=Study(panel=request.panel.recipe, sources=[each.recipe for each in request.sources], backtest=options),
        inputs=[data for panel in panels for data in panel.files],
    )


def train_model(panels: PanelLike | Sequence[PanelLike], path: str | os.PathLike[str] | None = None) -> SavedModel:
    """Fit the recommended model on some panels, so that `backtest` and `score` can start from it on another.

    The model holds coefficients for the response history, the household's response, the unanswered questions, the
    common demographics, and the covariates and paradata that each recipe lists. It holds no microdata.

    Parameters
    ----------
    panels
        One panel or several, each a loaded panel, or the path of a recipe or of files that a built-in recipe knows.
    path
        The JSON file in which to save the model. An earlier model there is replaced, and any other file is refused.
        By default nothing is saved.

    Returns
    -------
    SavedModel
        `card()` describes each panel that it learned from, and `to_json()` gives the content of its file.

    Examples
    --------
    >>> import pybridge
    >>> model = pybridge.train_model(pybridge.example("mcs"), "model.json")  # simulated data
    >>> risks = pybridge.score(pybridge.example("freda"), model="model.json")
    """
    file = Path(path).expanduser() if path else None
    if file:
        check_may_be_replaced(file)
    loaded = as_panels(panels)
    if not loaded:
        raise InputError("A model needs at least one panel to learn from.")
    model = pretraining.train(loaded)
    if file:
        write_files(file.parent, {file.name: model.to_json()})
    return model
