"""Can I still trust my mean?"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from pybridge.columns import show
from pybridge.declarations.bias import BiasOptions
from pybridge.errors import InputError, spell
from pybridge.features.decisions import Decision
from pybridge.features.groups import FEWEST_TO_ESTIMATE
from pybridge.features.named import as_categories_if_labelled, background, named
from pybridge.panels import Panel
from pybridge.panels.grids import Measure
from pybridge.reporting.effect_findings import MOST_FINDINGS
from pybridge.studies.request import Request
from pybridge.studies.result import PanelResult
from pybridge.studies.weights import WeightingRun, Weights
from pybridge.weighting import wording
from pybridge.weighting.balance import row_names
from pybridge.weighting.bias import COLUMNS, NEWCOMERS, WEAK_PROXY, BiasCheck, non_answers
from pybridge.weighting.pattern_mixture import WEAKEST_PROXY
from pybridge.weighting.tables import WavePart
from pybridge.wording import amount, figures, percent, quoted, series

if TYPE_CHECKING:
    from pybridge.reporting.style import Chart


@dataclass(frozen=True, eq=False, repr=False)
class Bias(PanelResult):
    """`table` has a row for each wave and variable, or for each of a variable's categories."""

    title = "Attrition bias"
    #: The weights that the estimates rest on.
    weights: Weights
    #: The confidence level of the intervals and ranges.
    level: float

    def decided(self) -> Iterable[Decision]:
        return self.weights.decided()

    @property
    def latest(self) -> pd.DataFrame:
        """The rows of the last wave at which each variable was asked."""
        last_wave = self.table.groupby("variable", sort=False)["wave"].transform("last")
        return self.table[self.table["wave"] == last_wave]

    @property
    def findings(self) -> list[str]:
        """A sentence on each variable that weighting moves most. A categorical one is told by its most moved share."""
        rows = self.latest.assign(name=row_names(self.latest, "label"))
        shifts = ((rows["weighted"] - rows["unweighted"]).abs() / rows["unweighted_std_error"]).fillna(0)
        most_moved = rows.loc[shifts.sort_values(ascending=False, kind="stable").index].drop_duplicates("variable")
        return [_finding(row) for _, row in most_moved.head(MOST_FINDINGS).iterrows()]

    def prose(self) -> list[str]:
        method = (
            "The weighted estimate is right if leaving depends only on what was observed. The range allows it to "
            "depend on the unseen answer too, wholly or in part, by Andridge and Little's proxy pattern-mixture model, "
            f"and includes the sampling error at {amount(100 * self.level)}%. The proxy is the answer as predicted "
            "from what was known on joining; the weaker it is, the wider the range. The gaps set the stayers' first "
            "answers against everybody's, in standard deviations. Since the weights are calibrated to those very "
            "answers, the cross-validated gap comes from weights that were made without the variable. Each estimate "
            "is among those who answered the question: the weights do not adjust for item nonresponse."
        )
        return [*self.findings, method]

    def summary(self) -> pd.DataFrame:
        rows = self.latest.assign(variable=row_names(self.latest, "label"))
        steps = ["unweighted", "design_weighted", "before_raking", "weighted"]
        return rows.filter(["variable", "wave", *steps, "std_error", "low", "high", "gap_cross_validated"])

    def tables(self) -> dict[str, pd.DataFrame]:
        # Under a name of their own, so that they displace no other result's files in the same folder.
        return {"bias": self.table, "bias_weights": self.weights.for_merging["weights"].table}

    def charts(self) -> dict[str, Callable[[], "Chart"]]:
        from pybridge.reporting import weighting_charts

        charts: dict[str, Callable[[], Chart]] = {
            "bias": partial(weighting_charts.bias, self.table, self.level, self.simulated)
        }
        if len(described := self.latest.dropna(subset="gap_before")):
            charts["first_answers"] = partial(weighting_charts.first_answers, described, self.simulated)
        return charts


def run(request: Request, options: BiasOptions) -> Bias:
    measures = _measures(request.panel, options)
    checked = list(dict.fromkeys([*options.checked_variables, *options.variables]))
    weighting_run = WeightingRun.of(request, options.but(checked_variables=checked), options.weights_by, "all")
    weighting = weighting_run.weighting
    check = BiasCheck(weighting.estimator, weighting.predictors, measures, options.folds, options.level, options.seed)
    rows: dict[int, list[dict[str, Any]]] = {}

    def check_wave(part: WavePart) -> None:
        rows[part.weights.sample.wave] = list(check.rows(part.weights))

    weights = weighting_run.run(check_wave)
    table = _table([row for wave in weighting.waves for row in rows[wave]], measures, weights)
    notes = [*weighting_run.notes, *wording.selection_notes(weighting.estimator, weighting.predictors)]
    return Bias(table, (*notes, *_notes(measures, table)), weights.panel, request.study, weights, options.level)


def _measures(panel: Panel, options: BiasOptions) -> dict[str, Measure]:
    measures = named(panel, options.variables or options.key_variables) or {
        name: as_categories_if_labelled(measure) for name, measure in background(panel).items()
    }
    if not measures:
        raise InputError(
            f"No column of {panel.name} looks like age, sex or education. Name the variables to check with "
            f"{spell('bias.variables')}.",
            option="bias.variables",
        )
    return measures


def _table(rows: list[dict[str, Any]], measures: dict[str, Measure], weights: Weights) -> pd.DataFrame:
    if not rows:
        raise InputError(
            f"Fewer than {FEWEST_TO_ESTIMATE} respondents gave {series(measures)} at any wave. Name other variables.",
            option="bias.variables",
        )
    table = pd.DataFrame(rows, columns=COLUMNS)
    position = {name: place for place, name in enumerate(measures)}
    table = table.sort_values("variable", key=lambda names: names.map(position), kind="stable", ignore_index=True)
    # A step that was not taken has no column.
    has_design = (
        weights.panel.weight is not None or not table["design_weighted"].sub(table["unweighted"]).abs().lt(1e-9).all()
    )
    return table.drop(columns=["design_weighted"] * (not has_design) + ["before_raking"] * weights.raking.empty)


def _notes(measures: dict[str, Measure], table: pd.DataFrame) -> Iterator[str]:
    if absent := [name for name in measures if name not in set(table["variable"])]:
        yield f"Left out, with under {FEWEST_TO_ESTIMATE} answers at every wave: {series(absent)}."
    if labels := dict.fromkeys(label for measure in measures.values() for label in non_answers(measure).values()):
        yield f"{series(map(quoted, labels), last='or')} counts as no answer, and is in no share's denominator."
    weak = table[table["no_range"] == WEAK_PROXY]
    if len(weak):
        yield (
            f"There is no range for {_estimates(weak)}: there, what was known on joining hardly predicts the answer "
            f"(the correlation is under {WEAKEST_PROXY}), so the data set no limit."
        )
    if len(waves := table.loc[table["no_range"] == NEWCOMERS, "wave"].drop_duplicates()):
        yield (
            f"Some estimates have no range at {wording.waves_named(waves)}, since too little is known of the people "
            "who joined then and did not answer."
        )


def _estimates(rows: pd.DataFrame) -> str:
    """Name each mean or share with its waves."""
    waves = rows["wave"].map(show).groupby(row_names(rows, "label"), sort=False).agg(list)
    return series(
        f"{name} at {f'wave {own[0]}' if len(own) == 1 else f'{len(own)} waves'}" for name, own in waves.items()
    )


def _finding(row: "pd.Series[Any]") -> str:
    def shown(column: str) -> str:
        return percent(row[column], 1) if row["category"] else figures([row[column]], row["std_error"], 2)[0]

    error = f"{100 * row['std_error']:.1f} points" if row["category"] else shown("std_error")
    sentence = f"{row['name']} at wave {show(row['wave'])} is {shown('weighted')} with weights (standard error {error})"
    sentence += f" and {shown('unweighted')} without."
    # Otherwise what the design or the raking moves would be read as attrition bias.
    steps = [f"the design weights take it to {shown('design_weighted')}"] if "design_weighted" in row else []
    if pd.notna(row.get("before_raking")):
        verb = "" if steps else "takes it "
        steps += [f"the attrition adjustment {verb}to {shown('before_raking')}", f"raking to {shown('weighted')}"]
    elif steps:
        steps.append(
            f"the other steps to {shown('weighted')}"
            if "before_raking" in row
            else f"the attrition adjustment to {shown('weighted')}"
        )
    if steps:
        sentence += f" From there, {series(steps)}."
    if row["no_range"] == NEWCOMERS:
        return (
            f"{sentence} Too little is known of the newcomers who did not answer, so no limit can be set to its bias."
        )
    if row["no_range"]:
        return f"{sentence} What was known on joining hardly predicts it, so no limit can be set to its bias."
    return (
        f"{sentence} If leaving depends on the unseen answer, it could lie between {shown('low')} and {shown('high')}."
    )
