"""Who will miss the coming wave, and whom should we contact?"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pybridge.arrays import Floats, Ints, Mask
from pybridge.columns import show
from pybridge.declarations.score import ScoreOptions
from pybridge.errors import InputError, listing, nearest, spell
from pybridge.fieldwork import persuasion, remarks
from pybridge.fieldwork.contacts import CONTACT, HELD_OUT, Candidates, plan_contacts
from pybridge.fieldwork.gains import gains_curves, within_reach
from pybridge.fieldwork.persuasion import Persuasion
from pybridge.fieldwork.population import Population, households
from pybridge.fieldwork.power import POWER, Split, design_effect, household_correlation
from pybridge.fieldwork.reasons import own_misses, reasons
from pybridge.panels import Panel
from pybridge.prediction.coming import ComingWave, coming_wave
from pybridge.studies.request import Request
from pybridge.studies.result import PanelResult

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
class Scores(PanelResult):
    """`table` has a row for each active member: id, risk, rank, reasons and, with a budget, action."""

    title = "Risks for the coming wave"
    #: What the list would have reached at the last wave; empty if no wave could be predicted yet.
    gains: pd.DataFrame
    #: Each arm of an experiment against the held out.
    splits: dict[str, Split]
    sentences: tuple[str, ...]

    @property
    def warnings(self) -> list[str]:
        return remarks.leading(self.panel, self.notes)

    @property
    def findings(self) -> list[str]:
        return list(self.sentences)

    @property
    def contacts(self) -> pd.DataFrame:
        """Only the people to contact, for the field team."""
        actions = self.table.get("action", pd.Series("", self.table.index))
        columns = [name for name in ("id", "action", "risk", "rank", "reasons") if name in self.table]
        return self.table.loc[~actions.isin(["", HELD_OUT]), columns].reset_index(drop=True)

    @property
    def power(self) -> pd.DataFrame:
        """For each arm: the smallest effect in points that it can show, and what it takes to show `detect`."""
        return _power_table(self.splits, self.study.options(ScoreOptions).detect)

    def overview(self) -> dict[str, object]:
        return {"members": len(self.table), "expected_misses": self.table["risk"].sum(), "contacts": len(self.contacts)}

    def prose(self) -> list[str]:
        return [
            *self.findings,
            "Risks come from a logit on response history and earlier answers, updated by every wave.",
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
        return pd.DataFrame(counts).groupby(bands, observed=False).sum().round().astype(int).reset_index()

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"contacts": self.contacts, "power": self.power, "gains": self.gains}
        return {"risk": self.table} | {name: table for name, table in tables.items() if len(table)}

    def charts(self) -> dict[str, Callable[[], "Chart"]]:
        from pybridge.reporting import fieldwork_charts

        charts: dict[str, Callable[[], Chart]] = {}
        if len(self.gains):
            charts["gains"] = partial(fieldwork_charts.gains, self.gains, len(self.contacts), self.simulated)
        charts["risks"] = partial(fieldwork_charts.risk_histogram, self.table["risk"], self.simulated)
        if self.splits:
            charts["power"] = lambda: fieldwork_charts.power(self._power_curves(), POWER, self.simulated)
        return charts

    def _power_curves(self) -> pd.DataFrame:
        return pd.DataFrame(
            {"arm": arm, "effect": points, "power": split.power(points / 100)}
            for arm, split in self.splits.items()
            for points in _POWER_CURVE[100 * split.risk.mean() >= _POWER_CURVE]
        )

    def more_files(self, formats: set[str]) -> dict[str, bytes]:
        files = self.labelled_files("risk", self.table, _LABELS, formats)
        return files | (self.labelled_files("contacts", self.contacts, _LABELS, formats) if len(self.contacts) else {})


@dataclass(frozen=True, eq=False)
class _Ranking:
    """The members in order of risk."""

    #: With its open wave, if it has one.
    panel: Panel
    coming: ComingWave
    people: Ints
    risk: Floats
    reachable: Mask


def run(request: Request, options: ScoreOptions) -> Scores:
    panel = request.panel
    evaluation = _evaluation(request, options)
    costs = _costs(options, evaluation)
    whole = panel.with_open_wave or panel
    model = request.file(options.model) if options.model else None
    coming = coming_wave(whole, model, last_wave_open=whole is not panel, progress=request.progress)
    missed = own_misses(whole, [*coming.shocks, *range(len(panel.waves), len(whole.waves))])
    random = np.random.default_rng(options.seed)
    order = np.lexsort((random.random(len(coming.risk)), -coming.risk))  # ties are drawn, so low ids are not favoured
    people = coming.people[order]
    reachable = within_reach(whole.answered[people], missed[people], options.answered_within)
    ranking = _Ranking(whole, coming, people, coming.risk[order], reachable)
    table = pd.DataFrame(
        {
            "id": whole.ids[people],
            "risk": ranking.risk,
            "rank": np.arange(len(people)) + 1,
            "reasons": "" if coming.by_lot else reasons(whole, coming, missed)[order],
        }
    )
    sentences = [*_risk_sentences(ranking)]
    notes = [
        *remarks.unfinished_wave(panel, coming.shocks),
        *panel.warnings(),
        *remarks.open_wave(panel),
        *panel.notes,
        *coming.notes,
    ]
    if coming.by_lot:
        notes.append("Nothing tells these members apart yet, so the order of the list is a lot.")

    splits: dict[str, Split] = {}
    if options.budget:
        table = table.join(_plan(ranking, options, costs, evaluation, random))
        splits = _splits(ranking, table["action"], list(costs), table.get("stratum"))
        sentences += _plan_sentences(table, costs, options, evaluation)
        sentences += _power_sentences(_power_table(splits, options.detect))
        notes += _plan_notes(ranking, table, options, evaluation, costs)
    else:
        notes.append(f"Nobody is chosen for contact without a budget: {spell('score.budget')}.")
    gains = gains_curves(panel, coming, whole.answered, missed, options.answered_within)
    return Scores(table, tuple(dict.fromkeys(notes)), panel, request.study, gains, splits, tuple(sentences))


def _evaluation(request: Request, options: ScoreOptions) -> Persuasion | None:
    if "evaluation" in request.objects:
        model = getattr(request.objects["evaluation"], "persuasion", None)
        if not isinstance(model, Persuasion):
            raise InputError(
                f"{spell('score.evaluation')} takes the result of evaluate, or its file {persuasion.FILE_NAME}.",
                option="score.evaluation",
            )
        return model
    if options.evaluation is None:
        return None
    file = request.file(options.evaluation)
    if not isinstance(file, Path):
        return Persuasion.from_json(file.content, file.name)
    if file.is_dir():
        file /= persuasion.FILE_NAME
    if not file.is_file():
        raise InputError(f"There is no file {file}. Saving an evaluation writes it.", option="score.evaluation")
    with file.open("rb") as stream:
        return Persuasion.from_json(stream.read(persuasion.MOST_BYTES + 1), file.name)


def _costs(options: ScoreOptions, evaluation: Persuasion | None) -> dict[str, float]:
    """Each arm on offer, with its cost for one person."""
    if (options.arms or evaluation) and not options.budget:
        raise InputError(f"Arms need a budget to be paid from: {spell('score.budget')}.", option="score.budget")
    if any(not arm.strip() or arm == HELD_OUT for arm in options.arms):
        raise InputError(
            f"An arm needs a name other than “{HELD_OUT}”; {spell('score.holdout')} sets the share held out.",
            option="score.arms",
        )
    costs = options.arms or ({name: arm.cost for name, arm in evaluation.arms.items()} if evaluation else {CONTACT: 1})
    for arm, cost in costs.items():
        if evaluation and arm not in evaluation.arms:
            raise InputError(f"The evaluation has no arm {arm}. {nearest(arm, evaluation.arms)}", option="score.arms")
        if cost <= 0:
            raise InputError(
                f"The arm {arm} costs no more than holding out, so no budget limits it. Give the arms to choose from "
                f"and their costs with {spell('score.arms')}.",
                option="score.arms",
            )
    if 0 < options.budget < min(costs.values()):
        raise InputError("The budget does not pay for one person in the cheapest arm.", option="score.budget")
    return dict(costs)


def _plan(
    ranking: _Ranking,
    options: ScoreOptions,
    costs: dict[str, float],
    evaluation: Persuasion | None,
    random: np.random.Generator,
) -> pd.DataFrame:
    """The columns that a budget adds to the list."""
    panel = ranking.panel
    people = ranking.people[ranking.reachable]
    risk = ranking.risk[ranking.reachable]
    is_test = bool(options.arms) and not evaluation
    holdout = (is_test / (len(costs) + 1)) if options.holdout is None else options.holdout
    is_experiment = holdout > 0 or (is_test and len(costs) > 1)
    unit = np.arange(len(people))
    if is_experiment or len(costs) > 1:
        unit = pd.factorize(households(panel, len(panel.waves) - 1)[people])[0]
    worth = _worth(ranking, options) if options.strategy == "representativeness" else None
    candidates = Candidates(risk, unit, worth=worth)
    if not len(people):
        raise InputError(
            f"Nobody is within reach. To consider those long gone, give {spell('score.answered_within', 0)}.",
            option="score.answered_within",
            value=0,
        )
    if evaluation:
        gain = evaluation.gains(panel, costs, people, risk)
        candidates = replace(candidates, gain=evaluation.priorities(costs, gain, risk))
    contacts = plan_contacts(candidates, costs, options.budget, holdout, random)

    columns = pd.DataFrame({"action": contacts.action}, index=np.flatnonzero(ranking.reachable))
    if options.arms or evaluation:
        columns["cost"] = contacts.cost
    if evaluation:
        columns["expected_gain"] = (gain * (contacts.action[:, None] == np.array(list(costs), dtype=object))).sum(
            axis=1
        )
    if is_experiment:
        columns["stratum"] = contacts.stratum
    everybody = range(len(ranking.people))
    columns = pd.DataFrame(
        {name: column.reindex(everybody, fill_value="" if name == "action" else 0) for name, column in columns.items()}
    )
    return columns.assign(after_wave=panel.waves[-1]) if is_experiment else columns


def _worth(ranking: _Ranking, options: ScoreOptions) -> Callable[[Floats], Floats]:
    panel = ranking.panel
    eligible = panel.eligible[:, -1] & (panel.planned_end >= len(panel.waves))
    eligible[ranking.people] = True
    population = Population.of(panel, eligible, options.variables)
    if not population.labels:
        raise InputError(
            f"No column of {panel.name} looks like age, sex or education. Name the variables to even out with "
            f"{spell('score.variables')}.",
            option="score.variables",
        )
    candidates = ranking.people[ranking.reachable]

    def worth(gained: Floats) -> Floats:
        chance = np.zeros(len(panel.ids))
        chance[ranking.people] = 1 - ranking.risk
        chance[candidates] += gained
        return np.asarray(population.shortfall(np.clip(chance, 0, 1))[candidates])

    return worth


def _splits(ranking: _Ranking, action: pd.Series, arms: list[str], stratum: pd.Series | None) -> dict[str, Split]:
    """Each arm is compared with those held out in its own strata."""
    if stratum is None:
        return {}
    household = households(ranking.panel, len(ranking.panel.waves) - 1)
    correlation = 0.0
    if ordinary := set(ranking.coming.past) - set(ranking.coming.shocks):
        last = ranking.coming.past[max(ordinary)]
        if last.asked.any():
            correlation = household_correlation(
                (last.missed - last.risk)[last.asked], household[last.people[last.asked]]
            )
    splits = {}
    for arm in arms:
        treated = (action == arm).to_numpy()
        held_out = ((action == HELD_OUT) & stratum.isin(stratum[treated])).to_numpy()
        if treated.any() and held_out.any():
            both = treated | held_out
            inflation = design_effect(household[ranking.people[both]], correlation)
            splits[arm] = Split(int(treated.sum()), int(held_out.sum()), ranking.risk[both], inflation)
    return splits


def _power_table(splits: dict[str, Split], detect: float) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "arm": arm,
            "n": split.treated,
            "n_held_out": split.held_out,
            "smallest_effect": 100 * split.smallest_effect(),
            "detect": detect,
            "power": split.power(detect / 100),
            **dict(zip(("needed", "needed_held_out"), split.people_needed(detect / 100), strict=True)),
        }
        for arm, split in splits.items()
    )


def _risk_sentences(ranking: _Ranking) -> Iterator[str]:
    misses = ranking.risk.sum()
    yield (
        f"Of {len(ranking.risk):,} members, expect {len(ranking.risk) - misses:,.0f} to answer the wave after "
        f"{show(ranking.panel.waves[-1])} and {misses:,.0f} to miss it."
    )


def _plan_sentences(
    table: pd.DataFrame, costs: dict[str, float], options: ScoreOptions, evaluation: Persuasion | None
) -> Iterator[str]:
    chosen = table[table["action"].isin(list(costs))]
    arms = listing((f"{count:,} {arm}" for arm, count in chosen["action"].value_counts().items()), 20)
    arms = f" ({arms})" if len(costs) > 1 and len(chosen) else ""
    spent = (
        f" for {remarks.amount(chosen['cost'].sum())} of {remarks.amount(options.budget)}" if "cost" in table else ""
    )
    held_out = (table["action"] == HELD_OUT).sum()
    yield (
        f"Contact {len(chosen):,} people{arms}{spent}. Left alone, {chosen['risk'].sum():,.0f} of them would be "
        f"expected to miss the wave." + f" Another {held_out:,} are held out at random." * bool(held_out)
    )
    if evaluation and (added := chosen["expected_gain"].sum()) > 0:
        each = remarks.amount(chosen["cost"].sum() / added)
        yield f"By the evaluation, this adds about {added:,.0f} respondents, at a cost of {each} each."
    elif evaluation:
        yield "By the evaluation, no arm adds respondents. The budget may be better kept, or spent on testing another."


def _power_sentences(power: pd.DataFrame) -> Iterator[str]:
    for row in power.itertuples():
        subject = "This split" if len(power) == 1 else f"The split for {row.arm}"
        smallest = (
            "is too small to detect any effect"
            if pd.isna(row.smallest_effect)
            else f"can detect an effect of {row.smallest_effect:.1f} points or more"
        )
        yield (
            f"{subject}, {row.n:,} against {row.n_held_out:,}, {smallest} with {POWER:.0%} power. For {row.detect:g} "
            f"points it has {row.power:.0%} power, and {POWER:.0%} takes {row.needed:,} against "
            f"{row.needed_held_out:,}."
        )


def _plan_notes(
    ranking: _Ranking,
    table: pd.DataFrame,
    options: ScoreOptions,
    evaluation: Persuasion | None,
    costs: dict[str, float],
) -> Iterator[str]:
    if passed_over := np.count_nonzero(~ranking.reachable):
        yield (
            f"The {passed_over:,} people who missed their last {options.answered_within} waves or more are passed "
            f"over. To consider them too, give {spell('score.answered_within', 0)}."
        )
    if evaluation:
        yield from map(evaluation.account, costs)
    if "stratum" in table:
        together = ", with each household kept together" * (ranking.panel.household is not None)
        yield (
            f"The lots were drawn within strata of risk{together}. Power is for a two-sided test at 5%. Keep the whole "
            "list (risk.csv), and give it to evaluate once the wave is in."
        )
    elif not evaluation:
        yield f"A risk does not say whom a contact will persuade. An experiment does: {spell('score.holdout', 0.3)}."
