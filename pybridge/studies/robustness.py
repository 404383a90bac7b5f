"""Does attrition bias my finding?"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pybridge.declarations.robustness import RobustnessOptions
from pybridge.disclosure import SMALLEST_GROUP
from pybridge.errors import listing, spell
from pybridge.features.decisions import Decision
from pybridge.reanalysis.check import RobustnessCheck, check_robustness
from pybridge.reanalysis.scores import MOST_SCORES
from pybridge.reporting import robustness_text
from pybridge.reporting.tables import latex_file, word_file
from pybridge.studies.request import Request
from pybridge.studies.result import PanelResult
from pybridge.weighting.declaring import design_lines
from pybridge.wording import capitalised, counted, series

if TYPE_CHECKING:
    from pybridge.reporting.style import Chart

_BOUNDS = ["arm", "term", "method", "low", "high", "conf_low", "conf_high", "low_std_error", "high_std_error"]
_WEIGHTS = "model_weights"
_CAPTION = "Sensitivity of the estimates to attrition"
_LABELS = {"id": "Person id", "wave": "Wave", "weight": "Attrition weight, made for one model"}


@dataclass(frozen=True, eq=False, repr=False)
class Robustness(PanelResult):
    """`table` has a row for each term: without attrition weights (`unweighted`) and with them (`estimate`)."""

    title = "Your finding under attrition"
    check: RobustnessCheck

    @property
    def missing(self) -> pd.DataFrame:
        """For each wave of the model: the complete cases, and attrition apart from item nonresponse."""
        return self.check.missing

    @property
    def who_left(self) -> pd.DataFrame:
        """The first answers of stayers and leavers, with standardised differences."""
        return self.check.who_left.table

    @property
    def first_wave(self) -> pd.DataFrame:
        """The same model on people's first answers: for everybody, for the later stayers and for the leavers."""
        return self.check.shown(self.check.first_wave.table)

    @property
    def tipping(self) -> pd.DataFrame:
        """The coefficient that the leavers would need to overturn each finding, beside their gap at the first wave."""
        return self.check.shown(self.check.tipping)

    @property
    def tests(self) -> pd.DataFrame:
        """The p-values of the joint tests."""
        return self.check.tests

    @property
    def bounds(self) -> pd.DataFrame:
        """Lee's and Manski's bounds on each arm's effect; empty without an arm."""
        return self.check.trial.bounds if self.check.trial else pd.DataFrame(columns=_BOUNDS)

    @property
    def arms(self) -> pd.DataFrame:
        """Each arm's share with an outcome, and its difference from the control arm's; empty without an arm."""
        return self.check.trial.response if self.check.trial else pd.DataFrame()

    @cached_property
    def weights(self) -> pd.DataFrame:
        """A row for each weighted row of the model, with its replicate weights.

        A model within persons also has its transformed variables, since no program's fixed effects would give them.
        """
        model, reweighting = self.check.model, self.check.reweighting
        rows = reweighting.weighted.rows
        columns = {"id": self.panel.ids[rows.people]}
        if model.form in ("pooled", "within"):
            columns["wave"] = pd.Index(self.panel.waves)[rows.waves].to_numpy()
        columns["weight"] = reweighting.weights[:, 0]
        if model.form == "within":
            columns["outcome"] = rows.outcome
            columns |= {f"term_{place}": column for place, column in enumerate(rows.columns.T, start=1)}
        names = [f"replicate_{number}" for number in range(1, reweighting.weights.shape[1])]
        return pd.concat([pd.DataFrame(columns), pd.DataFrame(reweighting.weights[:, 1:], columns=names)], axis=1)

    @property
    def paragraph(self) -> str:
        """A reply to a referee, which says what is assumed."""
        return "These data are simulated. " * self.simulated + robustness_text.paragraph(self.check)

    @property
    def findings(self) -> list[str]:
        return [robustness_text.headline(self.check), *robustness_text.findings(self.check)]

    def prose(self) -> list[str]:
        return [*self.findings, *filter(None, [robustness_text.assumptions(self.check)])]

    def decided(self) -> Iterable[Decision]:
        return [*self.check.decisions, *self.check.reweighting.decisions]

    def overview(self) -> dict[str, object]:
        counts = self.missing.drop(columns="wave").sum().to_dict()
        return {"wave": self.missing["wave"].iloc[-1], **{str(name): count for name, count in counts.items()}}

    def summary(self) -> pd.DataFrame:
        shown = ["term", "unweighted", "estimate", "std_error", "conf_low", "conf_high", "difference_p_value"]
        return self.table[shown]

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {
            "robustness": self.table,
            "missing": self.missing,
            "who_left": self.who_left,
            "first_wave": self.first_wave,
            "tipping": self.tipping,
            "tests": self.tests,
            "arms": self.arms,
            "bounds": self.bounds,
            _WEIGHTS: self.weights,
        }
        return {name: table for name, table in tables.items() if len(table)}

    def charts(self) -> dict[str, Callable[[], "Chart"]]:
        from pybridge.reporting import robustness_charts

        charts: dict[str, Callable[[], Chart]] = {
            "robustness": partial(robustness_charts.forest, self.check, self.simulated)
        }
        if len(self.who_left):
            charts["who_left"] = partial(robustness_charts.who_left, self.check, self.simulated)
        return charts

    def more_files(self, formats: set[str]) -> dict[str, bytes]:
        header, rows, note = robustness_text.table_for_print(self.check)
        files = {"reply.txt": f"{self.paragraph}\n".encode()}
        if "tex" in formats:
            files["robustness.tex"] = latex_file(header, rows, "Simulated data. " * self.simulated + note)
        if "docx" in formats:
            files["robustness.docx"] = word_file(
                header, rows, self.paragraph, _CAPTION + " (simulated)" * self.simulated
            )
        files |= {name: text.encode() for name, text in design_lines(self.weights, formats, name=_WEIGHTS).items()}
        terms = {f"term_{place}": name for place, name in enumerate(self.check.model.names, start=1)}
        labels = dict.fromkeys(map(str, self.weights.columns), "Bootstrap replicate weight") | _LABELS | terms
        return files | self.labelled_files(
            _WEIGHTS, self.weights, labels | {"outcome": self.check.model.outcome.name}, formats
        )


def run(request: Request, options: RobustnessOptions) -> Robustness:
    check = check_robustness(request.panel, options, request.progress)
    notes = (*request.panel.warnings(), *_notes(check), *check.reweighting.notes)
    return Robustness(check.shown(check.reweighting.table), notes, request.panel, request.study, check)


def _notes(check: RobustnessCheck) -> Iterator[str]:
    model, table = check.model, check.shown(check.reweighting.table)
    if rare := [term.variable for term, is_rare in zip(model.terms, check.is_rare, strict=False) if is_rare]:
        yield (
            f"In the model but not shown: {counted(len(rare), 'term')} of {series(dict.fromkeys(rare))}, resting on "
            f"fewer than {SMALLEST_GROUP} people{' each' * (len(rare) > 1)}."
        )
    if lost := table.loc[table["estimate"].isna(), "term"].tolist():
        cause = "does not vary within persons, or repeats" if model.form == "within" else "repeats"
        certain = ", or predicts the outcome with certainty" * model.is_logit
        yield f"There is no estimate of {listing(lost)}: each {cause} other terms{certain}."
    if len(model.focus) > MOST_SCORES:
        yield (
            f"The weights are made for the first {MOST_SCORES} terms. Name those that your finding is about with "
            f"{spell('robustness.focus')}."
        )
    if unused := len(check.reweighting.unweighted.rows) - len(check.reweighting.weighted.rows):
        cause = "that come after a person's first gap" if model.form == "within" else "of waves with few respondents"
        yield f"The weighted estimate leaves out {counted(unused, 'row')} {cause}; the weights stand in for them."
    if not len(check.first_wave.table) and np.isfinite(check.tipping["gap_assumed"]).any():
        yield "Too few stayers or leavers gave the model's variables at an earlier wave for it to be fitted there."
    if check.trial and (ineligible := len(check.sample.members) - check.trial.response["assigned"].sum()):
        yield (
            f"Left out of the trial: {counted(ineligible, 'person')} whom the panel does not count at that wave, as "
            "after a death. The bounds assume that the arm had no part in this."
        )
    if check.trial and not check.trial.baseline.prediction.answers:
        yield (
            "Nothing that is known to precede treatment predicts the outcome, so the tightened bounds are the plain "
            f"ones and selective attrition is not tested. Name such variables with {spell('robustness.baseline')}."
        )
    for each in check.decisions:
        if each.option in ("robustness.baseline", "robustness.scale", "robustness.blocks", "robustness.event", None):
            sentence = f"{each.column}: {each.decision}" if each.column else capitalised(each.decision)
            remedy = f" To decide otherwise, use {spell(each.option)}." if each.option else ""
            yield f"{sentence}, because {each.reason}.{remedy}"
