"""What do we do about it?"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from pybridge.archive import Dataset
from pybridge.archive.column import show
from pybridge.archive.writing import labelled_file
from pybridge.errors import listing
from pybridge.fieldwork.attrition import Adjustment
from pybridge.fieldwork.balancing import design_effect
from pybridge.fieldwork.indicators import Profile, indicators
from pybridge.fieldwork.options import RepresentativenessOptions, ScoreOptions, WeightOptions
from pybridge.fieldwork.risks import risk_list
from pybridge.options import without_none
from pybridge.panels import Panel
from pybridge.studies.backtest import PanelLike, as_panel, with_model_path
from pybridge.studies.result import Result
from pybridge.studies.study import Study

if TYPE_CHECKING:
    from pybridge.reporting.style import Chart

_LABELS = {
    "id": "Person id",
    "risk": "Predicted probability of missing the coming wave",
    "rank": "Rank by risk, 1 = highest",
    "reasons": "What raises the risk",
    "action": "Contact, or hold out at random",
    "weight": "Design weight with attrition adjustment",
    "design_weight": "Design weight",
}


@dataclass(frozen=True, eq=False, repr=False)
class _OfPanel(Result):
    table: pd.DataFrame
    notes: tuple[str, ...]
    panel: Panel
    study: Study

    @property
    def inputs(self) -> list[Dataset]:  # type: ignore[override]
        return self.panel.files

    def plot(self) -> "Chart":
        return next(iter(self.charts().values()))()

    def _for_merging(self, name: str, formats: set[str]) -> dict[str, bytes]:
        title = f"{'Simulated: ' * self.simulated}pybridge {name}"
        labels = {column: _LABELS.get(column, "Bootstrap replicate weight") for column in self.table.columns}
        return {
            f"{name}.{suffix}": labelled_file(self.table, f".{suffix}", title, labels, {})
            for suffix in formats & {"sav", "dta"}
        }


@dataclass(frozen=True, eq=False, repr=False)
class Scores(_OfPanel):
    """`table` has a row for each active member: id, risk, rank, reasons and, with a budget, action."""

    title = "Risks for the coming wave"
    #: The backtest's gains curves at the last wave; empty if there is none yet.
    gains: pd.DataFrame

    def prose(self) -> list[str]:
        return ["Risks come from a logit on response history and covariates, updated by every wave so far."]

    def summary(self) -> pd.DataFrame:
        bands = pd.cut(
            self.table["risk"],
            [0, 0.05, 0.2, 0.5, 0.8, 1],
            labels=["up to 5%", "5 to 20%", "20 to 50%", "50 to 80%", "over 80%"],
            include_lowest=True,
        )
        return (
            self.table.groupby(bands, observed=False)["risk"]
            .agg(people="size", expected_misses="sum")
            .round()
            .astype(int)
            .reset_index()
        )

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"risk": self.table} | ({"gains": self.gains} if len(self.gains) else {})

    def charts(self) -> dict[str, Callable[[], "Chart"]]:
        from pybridge.reporting.fieldwork_charts import risk_histogram
        from pybridge.reporting.prediction_charts import curves

        charts: dict[str, Callable[[], Chart]] = {}
        if len(self.gains):
            subtitle = f"{self.panel.name}, wave {show(self.gains['wave'].iloc[0])}"
            charts["gains"] = partial(curves, self.gains, "gains", subtitle, self.simulated)
        return charts | {"risks": partial(risk_histogram, self.table["risk"], self.simulated)}

    def more_files(self, formats: set[str]) -> dict[str, bytes]:
        return self._for_merging("risk", formats)


@dataclass(frozen=True, eq=False, repr=False)
class Weights(_OfPanel):
    """`table` has a row for each respondent: id, weight, design_weight and any replicate weights."""

    title = "Attrition weights"
    balance: pd.DataFrame

    def prose(self) -> list[str]:
        return [
            "Design weights were divided by cross-fitted response propensities, "
            "whose predictors were chosen by double selection, "
            "then trimmed and calibrated to the eligible sample. They correct only for what those predictors capture."
        ]

    @property
    def design_effect(self) -> float:
        return design_effect(self.table["weight"].to_numpy())

    @property
    def effective_size(self) -> float:
        return len(self.table) / self.design_effect

    def summary(self) -> pd.DataFrame:
        return self.balance.loc[
            self.balance["gap_before"].abs().nlargest(12).index, ["variable", "category", "eligible", "before", "after"]
        ]

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"weights": self.table, "balance": self.balance}

    def charts(self) -> dict[str, Callable[[], "Chart"]]:
        from pybridge.reporting.fieldwork_charts import balance

        return {"balance": partial(balance, self.balance, self.simulated)}

    def more_files(self, formats: set[str]) -> dict[str, bytes]:
        return self._for_merging("weights", formats)


@dataclass(frozen=True, eq=False, repr=False)
class Representativeness(_OfPanel):
    """`table` has the R-indicator of each wave."""

    title = "Representativeness"
    partials: pd.DataFrame

    def prose(self) -> list[str]:
        return [
            "The R-indicator is 1 less twice the standard deviation of response propensities from a "
            "design-weighted logit on baseline variables."
        ]

    def summary(self) -> pd.DataFrame:
        return self.table

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"r_indicator": self.table, "partial_indicators": self.partials}

    def plot_partials(self, wave: object = None) -> "Chart":
        from pybridge.reporting.fieldwork_charts import partials

        return partials(
            self.partials, self.panel.waves[-1 if wave is None else self.panel.position(wave)], self.simulated
        )

    def charts(self) -> dict[str, Callable[[], "Chart"]]:
        from pybridge.reporting.fieldwork_charts import r_indicator

        return {
            "r_indicator": partial(r_indicator, self.table, self.simulated),
            "partial_indicators": self.plot_partials,
        }


def score(panel: PanelLike, **options: Any) -> Scores:
    """Each active member's risk of missing the coming wave. The options are those of a study's [score] table."""
    loaded, parsed = as_panel(panel), ScoreOptions.parse(with_model_path(options))
    table, gains, notes = risk_list(loaded, parsed)
    return Scores(table, (*loaded.notes, *notes), loaded, Study(panel=loaded.recipe, score=parsed), gains)


def weights(panel: PanelLike, *, progress: Callable[[int, int], None] | None = None, **options: Any) -> Weights:
    """Attrition weights for one wave's respondents, or with `since` for those who answered a run of waves.

    The options are those of a study's [weights] table (docs/fieldwork.md).
    """
    loaded, parsed = as_panel(panel), WeightOptions.parse(without_none(options))
    adjustment = Adjustment(loaded, parsed)
    final, chosen = adjustment.weights(adjustment.design_weights)
    columns = {"id": loaded.ids[adjustment.people], "weight": final, "design_weight": adjustment.design_weights}
    for number, values in enumerate(adjustment.replicates(), start=1):
        columns[f"replicate_{number}"] = values
        if progress:
            progress(number, parsed.replicates)
    table = pd.DataFrame(columns)[adjustment.respondents].reset_index(drop=True)
    notes = (*loaded.notes, *_weight_notes(loaded, parsed, adjustment, table, chosen))
    return Weights(table, notes, loaded, Study(panel=loaded.recipe, weights=parsed), adjustment.balance(final, chosen))


def _weight_notes(
    panel: Panel, options: WeightOptions, adjustment: Adjustment, table: pd.DataFrame, chosen: list[str]
) -> Iterator[str]:
    waves = f"every wave from {options.since} to" if options.since else "wave"
    yield (
        f"{len(table):,} people who answered {waves} {panel.waves[adjustment.wave]} stand for "
        f"{adjustment.people.sum():,} eligible people."
    )
    if not panel.recipe.weight:
        yield "No design weight is named (--weight, weight=), so everybody starts from 1."
    yield f"From {len(adjustment.predictors):,} variables, the lassos chose {listing(chosen, 15) or 'none'}."
    if adjustment.left_out:
        yield f"Not used, since each all but says who answered: {listing(adjustment.left_out, 15)}."
    before, after = (design_effect(table[column].to_numpy()) for column in ("design_weight", "weight"))
    yield f"Design effect {after:.2f} ({before:.2f} before); effective sample size {len(table) / after:,.0f}."


def representativeness(panel: PanelLike, variables: str | list[str] | None = None) -> Representativeness:
    """The R-indicator of each wave on one fixed set of baseline variables, and its partial indicators."""
    loaded, parsed = as_panel(panel), RepresentativenessOptions.parse(without_none({"variables": variables}))
    profile = Profile.of(loaded, parsed.variables)
    table, partials = indicators(loaded, profile)
    notes = [*loaded.notes, f"On {listing(profile.labels, 15)}. R-indicators compare only under the same variables."]
    if profile.undescribed.any():
        notes.append(f"Left out: {profile.undescribed.sum():,} people who missed the wave that would describe them.")
    study = Study(panel=loaded.recipe, representativeness=parsed)
    return Representativeness(table, tuple(notes), loaded, study, partials)
