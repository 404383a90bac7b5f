"""Who will miss the coming wave, and whom should we contact?"""

import csv
import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pybridge.columns import show
from pybridge.declarations.score import ScoreOptions
from pybridge.errors import InputError, listing, spell
from pybridge.fieldwork import evaluated_arms, remarks
from pybridge.fieldwork.coming_dates import coming_dates, spacing_decisions
from pybridge.fieldwork.contact_list import RankedMembers, actions, allocations_of, arm_costs
from pybridge.fieldwork.contacts import HELD_OUT
from pybridge.fieldwork.evaluated_arms import EvaluatedArms
from pybridge.fieldwork.gains import gains_curves, within_reach
from pybridge.fieldwork.next_wave import can_forecast, next_wave
from pybridge.fieldwork.power import POWER, Allocation, power_table
from pybridge.fieldwork.reasons import own_misses, reasons
from pybridge.output import DEFAULT_FORMATS, write_files
from pybridge.prediction.coming import coming_wave
from pybridge.reporting.display import with_units
from pybridge.studies.field_result import FieldResult
from pybridge.studies.request import Request
from pybridge.wording import amount, counted, quoted

if TYPE_CHECKING:
    from pybridge.reporting.style import Chart

_LABELS = {
    "id": "Person id",
    "risk": "Predicted probability of missing the coming wave",
    "rank": "Rank by risk, 1 = highest",
    "reasons": "What raises the risk",
    "action": "The arm, or hold out",
    "cost": "Cost of the action",
    "expected_gain": "What the action is expected to add to the probability of an answer",
    "stratum": "Stratum of the random assignment",
    "after_wave": "The last wave before the one that this list is for",
}
#: The effects, in points, at which the power chart is drawn.
_POWER_CURVE = np.arange(0.5, 40.1, 0.5)


@dataclass(frozen=True, eq=False, repr=False)
class Scores(FieldResult):
    """`table` has a row for each active member: id, risk, rank, reasons and, with a budget, action."""

    title = "Risks for the coming wave"
    #: What the list would have reached at the last wave; empty if no wave could be predicted yet.
    gains: pd.DataFrame
    #: Each arm of an experiment against the held out.
    allocations: dict[str, Allocation]

    @property
    def contacts(self) -> pd.DataFrame:
        """Only the people to contact, for the field team."""
        action = self.table.get("action", pd.Series("", self.table.index))
        columns = [name for name in ("id", "action", "risk", "rank", "reasons") if name in self.table]
        return self.table.loc[~action.isin(["", HELD_OUT]), columns].reset_index(drop=True)

    @property
    def power(self) -> pd.DataFrame:
        """Each arm's smallest detectable effect in points, and the people that it takes to detect `detect`."""
        return power_table(self.allocations, self.study.options(ScoreOptions).detect)

    def overview(self) -> dict[str, object]:
        return {"members": len(self.table), "expected_misses": self.table["risk"].sum(), "contacts": len(self.contacts)}

    def prose(self) -> list[str]:
        return [
            *self.findings,
            "Risks come from a logit on response history and earlier answers, updated by every wave. They are "
            "shifted to add up to the forecast for the coming wave.",
        ]

    def summary(self) -> pd.DataFrame:
        bands = pd.cut(
            self.table["risk"],
            [0, 0.05, 0.2, 0.5, 0.8, 1],
            labels=["up to 5%", "5 to 20%", "20 to 50%", "50 to 80%", "over 80%"],
            include_lowest=True,
        )
        counts = {"people": 1, "expected_misses": self.table["risk"]}
        if "action" in self.table:
            counts["to_contact"] = ~self.table["action"].isin(["", HELD_OUT])
        table = pd.DataFrame(counts).groupby(bands, observed=False).sum().reset_index()
        return with_units(table, expected_misses="people")

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"contacts": self.contacts, "power": self.power, "gains": self.gains}
        return {"risk": self.table} | {name: table for name, table in tables.items() if len(table)}

    def charts(self) -> dict[str, Callable[[], "Chart"]]:
        from pybridge.reporting import fieldwork_charts

        charts: dict[str, Callable[[], Chart]] = {}
        if len(self.gains):
            charts["gains"] = partial(fieldwork_charts.gains, self.gains, len(self.contacts), self.simulated)
        charts["risks"] = partial(fieldwork_charts.risk_histogram, self.table["risk"], self.simulated)
        if self.allocations:
            level = self.study.options(ScoreOptions).level
            charts["power"] = lambda: fieldwork_charts.power(self._power_curves(), POWER, level, self.simulated)
        return charts

    def _power_curves(self) -> pd.DataFrame:
        return pd.DataFrame(
            {"arm": arm, "effect": points, "power": allocation.power(points / 100)}
            for arm, allocation in self.allocations.items()
            for points in _POWER_CURVE[100 * allocation.largest_effect >= _POWER_CURVE]
        )

    def save(self, folder: str | os.PathLike[str], formats: Iterable[str] = DEFAULT_FORMATS) -> list[Path]:
        """Save like any result, but keep an earlier wave's experiment in the folder as experiment_after_WAVE.csv."""
        last_wave = show((self.panel.with_open_wave or self.panel).waves[-1])
        kept = _keep_earlier_experiment(Path(folder).expanduser() / "risk.csv", last_wave)
        return [*super().save(folder, formats), *kept]

    def more_files(self, formats: set[str]) -> dict[str, bytes]:
        files = self.labelled_files("risk", self.table, _LABELS, formats)
        return files | (self.labelled_files("contacts", self.contacts, _LABELS, formats) if len(self.contacts) else {})


def _keep_earlier_experiment(file: Path, last_wave: str) -> list[Path]:
    """Copy a saved list aside if it records an earlier wave's experiment, whose lots could not be drawn again."""
    if not file.is_file():
        return []
    with file.open(encoding="utf-8-sig", errors="replace", newline="") as lines:
        wave = next(csv.DictReader(lines), {}).get("after_wave")
    if not wave or wave == last_wave:
        return []
    content = file.read_bytes()
    stem = "experiment_after_" + re.sub(r"\W+", "-", wave)[:40]
    names = (file.with_name(f"{stem}{f'_{number}' * (number > 1)}.csv") for number in count(1))
    kept = next(name for name in names if not name.exists() or name.read_bytes() == content)
    return write_files(file.parent, {kept.name: content})


def run(request: Request, options: ScoreOptions) -> Scores:
    panel = request.panel
    evaluation = _evaluation(request, options)
    costs = arm_costs(options, evaluation)
    whole = panel.with_open_wave or panel
    model = request.file(options.model) if options.model else None
    coming = coming_wave(whole, model, last_wave_open=whole is not panel, progress=request.progress)
    dates = coming_dates(panel, [options.coming_date] if options.coming_date else [], "score.coming_date")
    risk, shocks = coming.risk, coming.shocks
    if can_forecast(panel):
        forecast = next_wave(panel, dates)
        risk = forecast.calibrated(coming.people, risk)
        shocks = {wave: share for wave, share in shocks.items() if wave in forecast.shocks}
    spacing = tuple(spacing_decisions(panel, dates, 1, "score.coming_date"))
    missed = own_misses(whole, [*shocks, *range(len(panel.waves), len(whole.waves))])
    random = np.random.default_rng(options.seed)
    order = np.lexsort((random.random(len(risk)), -risk))  # ties are drawn, so low ids are not favoured
    order = order[whole.planned(len(whole.waves))[coming.people[order]]]  # the design may rest some
    people = coming.people[order]
    reachable = within_reach(whole.answered[people], missed[people], options.answered_within)
    members = RankedMembers(whole, coming, people, risk[order], reachable, missed)
    table = pd.DataFrame(
        {
            "id": whole.ids[people],
            "risk": members.risk,
            "rank": np.arange(len(people)) + 1,
            "reasons": "" if coming.by_lot else reasons(whole, coming, missed)[order],
        }
    )
    sentences = [_headline(members)]
    doubts = (*remarks.unfinished_wave(panel, shocks), *panel.warnings())
    notes = [*doubts, *map(remarks.as_sentence, spacing), *remarks.earlier_shocks(whole, shocks), *panel.notes]
    if coming.basis:
        notes.append(" ".join(coming.basis))
    notes += coming.notes
    if coming.by_lot:
        notes.append("Nothing tells these members apart yet, so the order of the list is a lot.")

    allocations: dict[str, Allocation] = {}
    if options.budget:
        table = table.join(actions(members, options, costs, evaluation, random))
        allocations = allocations_of(members, table["action"], list(costs), table.get("stratum"), options.level)
        sentences += _plan_sentences(table, costs, options, evaluation)
        sentences += _power_sentences(power_table(allocations, options.detect))
        notes += _plan_notes(members, table, options, evaluation, costs)
    else:
        notes.append(f"Nobody is chosen for contact without a budget: {spell('score.budget')}.")
    gains = gains_curves(panel, coming, whole.answered, missed, options.answered_within)
    return Scores(
        table,
        tuple(dict.fromkeys(notes)),
        panel,
        request.study,
        gains,
        allocations,
        doubts=doubts,
        sentences=tuple(sentences),
        own_decisions=(*spacing, *coming.decisions),
    )


def _evaluation(request: Request, options: ScoreOptions) -> EvaluatedArms | None:
    if "evaluation" in request.objects:
        model = getattr(request.objects["evaluation"], "evaluated_arms", None)
        if not isinstance(model, EvaluatedArms):
            raise InputError(
                f"{spell('score.evaluation')} takes the result of evaluate, or its file {evaluated_arms.FILE_NAME}.",
                option="score.evaluation",
            )
        return model
    return None if options.evaluation is None else EvaluatedArms.load(request.file(options.evaluation))


def _headline(members: RankedMembers) -> str:
    misses = members.risk.sum()
    return (
        f"Of the {len(members.risk):,} members after wave {show(members.panel.waves[-1])}, expect "
        f"{len(members.risk) - misses:,.0f} to answer the coming wave and {misses:,.0f} to miss it."
    )


def _plan_sentences(
    table: pd.DataFrame, costs: dict[str, float], options: ScoreOptions, evaluation: EvaluatedArms | None
) -> Iterator[str]:
    chosen = table[table["action"].isin(list(costs))]
    arms = listing((f"{people:,} {arm}" for arm, people in chosen["action"].value_counts().items()), 20)
    arms = f" ({arms})" if len(costs) > 1 else ""
    spent = f" for {amount(chosen['cost'].sum())} of {amount(options.budget)}" if "cost" in table else ""
    whom = counted(len(chosen), "person")
    held_out = (table["action"] == HELD_OUT).sum()
    if chosen.empty:
        yield "Contact nobody."
    else:
        yield (
            f"Contact {whom}{arms}{spent}. Left alone, {chosen['risk'].sum():,.0f} of them would be "
            f"expected to miss the wave." + f" Another {held_out:,} are held out at random." * bool(held_out)
        )
    if not evaluation:
        return
    used = [evaluation.arms[arm] for arm in chosen["action"].unique()]
    added = chosen["expected_gain"].sum()
    if added <= 0 or all(arm.effect <= 0 for arm in used):
        fallback = ", so this list merely gives the one that did best to the highest risks" * bool(used)
        yield (
            f"By the evaluation, no arm adds respondents{fallback}. The budget may be better kept, or spent on "
            "testing another."
        )
        return
    each = amount(chosen["cost"].sum() / added)
    doubt = " The experiment leaves open that it adds none." * all(arm.conf_low <= 0 for arm in used)
    yield f"By the evaluation, this adds about {counted(round(added), 'respondent')}, at a cost of {each} each.{doubt}"


def _power_sentences(power: pd.DataFrame) -> Iterator[str]:
    for row in power.itertuples():
        arm = "the arm" if len(power) == 1 else f"the arm {quoted(row.arm)}"
        sizes = f"With {row.n:,} people in {arm} and {row.n_held_out:,} held out"
        smallest = (
            "is too small to detect any effect"
            if pd.isna(row.smallest_effect)
            else f"can detect an effect of {row.smallest_effect:.1f} points or more"
        )
        for_detect = (
            f"No arm can add {row.detect:g} points, since fewer than that would miss the wave."
            if pd.isna(row.power)
            else f"Its power to detect {row.detect:g} points is {row.power:.0%}. Reaching {POWER:.0%} would need "
            f"{row.needed:,.0f} people in the arm and {row.needed_held_out:,.0f} held out."
        )
        yield f"{sizes}, the experiment {smallest} with {POWER:.0%} power. {for_detect}"


def _plan_notes(
    members: RankedMembers,
    table: pd.DataFrame,
    options: ScoreOptions,
    evaluation: EvaluatedArms | None,
    costs: dict[str, float],
) -> Iterator[str]:
    if passed_over := np.count_nonzero(~members.reachable):
        yield (
            f"Whoever missed their last {counted(options.answered_within or 0, 'wave')} is passed over "
            f"({counted(int(passed_over), 'person')}). To consider them too, give {spell('score.answered_within', 0)}."
        )
    if evaluation:
        yield from evaluation.assumptions({arm: quoted(arm) for arm in costs})
    if "stratum" in table:
        together = ", with each household kept together" * (members.panel.household is not None)
        yield (
            f"The lots were drawn within strata of risk{together}. Keep the whole list (risk.csv), and give it to "
            "evaluate once the wave is in."
        )
