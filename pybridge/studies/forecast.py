"""How many will answer the coming waves, and how many should we recruit?"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pybridge.arrays import Floats, Ints, Mask
from pybridge.columns import show
from pybridge.declarations.forecast import ForecastOptions
from pybridge.errors import InputError, listing, spell
from pybridge.features.by import groups_by
from pybridge.features.decisions import Decision
from pybridge.fieldwork import remarks
from pybridge.fieldwork.coming_dates import coming_dates, spacing_decisions
from pybridge.fieldwork.forecasting import Forecaster
from pybridge.fieldwork.participation import Participation
from pybridge.fieldwork.population import EVERYBODY, Population, describing_variables
from pybridge.fieldwork.predictive import Predictive, log_odds_of
from pybridge.fieldwork.recruitment import SimulatedWaves, plan_recruitment, retention_curve
from pybridge.fieldwork.track_record import track_record
from pybridge.panels import Panel
from pybridge.reporting.display import with_units
from pybridge.studies.field_result import FieldResult
from pybridge.studies.request import Request
from pybridge.wording import counted, percent

if TYPE_CHECKING:
    from pybridge.reporting.style import Chart

_DRAWS = 4000


@dataclass(frozen=True, eq=False, repr=False)
class Forecast(FieldResult):
    """`table` has a row for each wave ahead and, if there are groups, for each group after those for "all"."""

    title = "Forecast"
    #: The respondents so far, by group and wave; `ahead` is 0 at the last wave.
    history: pd.DataFrame
    #: Every forecast that the same method would have made in the panel's past, beside what happened.
    past: pd.DataFrame
    #: The bands of the fan chart.
    fan: pd.DataFrame
    #: With a target, for each wave ahead: how many to recruit, and the respondents with them. Else empty.
    recruitment: pd.DataFrame

    @property
    def accuracy(self) -> pd.DataFrame:
        """The past forecasts by waves ahead: their mean absolute error, a simple trend's, and coverage, in per cent."""
        errors = _errors(self.past).groupby(self.past["ahead"])
        return errors.mean().assign(forecasts=errors.size()).reset_index()

    def overview(self) -> dict[str, object]:
        recruits = int(self.recruitment["recruit"].sum()) if len(self.recruitment) else 0
        return {"members": int(self.table["members"].iloc[0]), "recruits": recruits, **_errors(self.past).mean()}

    def prose(self) -> list[str]:
        return [
            *self.findings,
            "Each member's response history is carried forward by a Markov chain learned from the panel's waves, and "
            "the total is drawn towards the panel's trend. The intervals allow for what the panel has not yet "
            "shown, and are scaled by the method's past errors on it.",
        ]

    def summary(self) -> pd.DataFrame:
        return with_units(self.table, **dict.fromkeys(("expected", "effective"), "people"))

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"recruitment": self.recruitment, "forecast_accuracy": self.accuracy, "past_forecasts": self.past}
        return {"forecast": self.table} | {name: table for name, table in tables.items() if len(table)}

    def charts(self) -> dict[str, Callable[[], "Chart"]]:
        from pybridge.reporting import forecast_charts

        level = self.study.options(ForecastOptions).level
        charts: dict[str, Callable[[], Chart]] = {
            "forecast": partial(forecast_charts.fan, self.history, self.fan, self.recruitment, self.simulated)
        }
        if "group" in self.table:
            charts["forecast_by_group"] = partial(
                forecast_charts.groups, self.history, self.table, level, self.simulated
            )
        if len(self.past):
            charts["past_forecasts"] = partial(forecast_charts.track_record, self.past, level, self.simulated)
        return charts


def run(request: Request, options: ForecastOptions) -> Forecast:
    panel = request.panel
    _check(panel, options)
    whole = panel.with_open_wave or panel
    dates = coming_dates(panel, options.coming_dates, "forecast.coming_dates")
    participation = Participation.of(panel, dates)
    record = track_record(participation, options.horizon, options.level, request.progress)
    today = record.today
    past = record.past.assign(
        **{name: [whole.waves[wave] for wave in record.past[name]] for name in ("origin", "wave")}
    )

    ahead = np.arange(1, options.horizon + 1)
    people = today.members(ahead)
    if not people.any():
        raise InputError(f"Everybody has left {panel.name}. Check the exit rule, the rotation and the status codes.")
    predictive = today.predictive(people, ahead)
    table = _table(predictive, ahead, options.level)
    history = _history(whole, today, EVERYBODY, np.ones(len(whole.ids), dtype=bool))
    sentences = [_headline(panel, table, options.level), *_scenario_sentences(predictive, options.level)]
    decisions = [*spacing_decisions(panel, dates, options.horizon, "forecast.coming_dates"), *_returns_decision(today)]
    doubts = (*remarks.unfinished_wave(panel, today.shocks), *panel.warnings())
    notes = [*doubts, *map(remarks.as_sentence, decisions), *_notes(panel, today, past)]

    recruitment = pd.DataFrame()
    if options.target:
        design_effect = np.full(options.horizon, options.design_effect or 1)
        if options.effective and not options.design_effect:
            design_effect, note = _design_effects(whole, today, people, ahead)
            notes.append(note)
        needed = options.target * design_effect
        paths = predictive.paths(_DRAWS, np.random.default_rng(options.seed))
        errors = log_odds_of(paths, predictive.members) - log_odds_of(predictive.expected, predictive.members)
        is_invited = (ahead <= (panel.rotation or np.inf)) & ~np.isin(ahead, panel.rests)
        curve = retention_curve(participation, today.shocks, today.growth_a_wave, is_invited)
        simulated = SimulatedWaves(paths, errors, curve)
        if options.effective:
            table["effective"] = predictive.expected / design_effect
        table["chance_below"] = (simulated.respondents < needed).mean(axis=0)
        recruitment = _recruitment(panel, simulated, predictive, needed, options)
        sentences += _target_sentences(panel, table, recruitment, options)
        if recruitment["recruit"].any():
            notes.append(_recruits_note(curve))
    if options.by:
        table, history = _with_groups(whole, today, people, predictive, table, history, options)
    sentences += _record_sentences(past, options.level)

    bands = [_table(predictive, ahead, level).assign(level=level) for level in sorted({0.5, options.level})]
    return Forecast(
        table,
        tuple(dict.fromkeys(notes)),
        panel,
        request.study,
        history,
        past,
        pd.concat(bands),
        recruitment,
        doubts=doubts,
        sentences=tuple(sentences),
        own_decisions=tuple(decisions),
    )


def _check(panel: Panel, options: ForecastOptions) -> None:
    if len(panel.waves) < 2:
        raise InputError(f"{panel.name} has only one closed wave, and a forecast needs two to learn from.")
    if not panel.missed.any():
        raise InputError(
            f"Nobody in {panel.name} ever missed a wave. If a column says who responded, name it with "
            f"{spell('panel.responded')}.",
            option="panel.responded",
        )
    if options.effective and not options.target:
        raise InputError(f"Give the effective size to reach with {spell('forecast.target')}.", option="forecast.target")
    if options.design_effect and not options.effective:
        raise InputError(
            f"A design effect applies only to an effective size. Add {spell('forecast.effective', True)}.",
            option="forecast.effective",
            value=True,
        )


def _table(predictive: Predictive, ahead: Ints, level: float) -> pd.DataFrame:
    low, high = predictive.interval(level)
    return pd.DataFrame(
        {
            "ahead": ahead,
            "expected": predictive.expected,
            "low": low.astype(int),
            "high": high.astype(int),
            "members": predictive.members.astype(int),
        }
    )


def _history(panel: Panel, today: Forecaster, group: str, people: Mask) -> pd.DataFrame:
    waves = np.arange(len(panel.waves))
    return pd.DataFrame(
        {
            "group": group,
            "wave": list(map(show, panel.waves)),
            "ahead": waves - today.origin,
            "respondents": panel.answered[people].sum(axis=0),
            "ordinary": ~np.isin(waves, list(today.shocks)),
        }
    )


def _with_groups(
    panel: Panel,
    today: Forecaster,
    people: Mask,
    overall: Predictive,
    table: pd.DataFrame,
    history: pd.DataFrame,
    options: ForecastOptions,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Add each group's rows to the forecast and to the history."""
    groups = groups_by(panel, options.by, "forecast.by")
    ahead = table["ahead"].to_numpy()
    members = [groups.positions == place for place in range(len(groups.labels))]
    parts = [own.predictive(people & own.group, ahead) for own in today.by_group(groups.positions)]
    # The groups' own terms move the total a little, and the total is the better forecast.
    to_total = overall.expected / np.maximum(sum(part.expected for part in parts), 1e-9)
    tables = [table.assign(group=EVERYBODY)]
    histories = [history]
    for name, own, part in zip(groups.labels, members, parts, strict=True):
        label = f"{name} (group)" if name == EVERYBODY else name
        tables.append(_table(part.times(to_total), ahead, options.level).assign(group=label))
        histories.append(_history(panel, today, label, own))
    return pd.concat(tables, ignore_index=True)[["group", *table]], pd.concat(histories, ignore_index=True)


def _design_effects(panel: Panel, today: Forecaster, people: Mask, ahead: Ints) -> tuple[Floats, str]:
    """Forecast the design effect of each wave ahead, and give a note on how it was found."""
    population = Population.of(panel, panel.eligible[:, -1] | people[0], describing_variables(panel, [], []))
    effects: list[float] = []
    for step, chance in zip(ahead.tolist(), today.chances(people, ahead), strict=True):
        staying = panel.planned(today.origin + step, today.origin)
        # Those who rotate out are replaced, so a rotating panel keeps its mix.
        effects.append(effects[0] if effects and panel.rotation else population.design_effect(chance, staying))
    adjusted = f"adjusted for dropout on {listing(population.labels)}" if population.labels else "with no adjustment"
    return np.array(effects), (
        f"The effective size is the respondents over a design effect of {effects[0]:.2f} at first and "
        f"{effects[-1]:.2f} at last: Kish's, of {'the design' if panel.recipe.weight else 'equal'} weights "
        f"{adjusted}. Recruits are taken to have the same, and clustering is not counted; "
        f"{spell('forecast.design_effect')} gives your own."
    )


def _recruitment(
    panel: Panel, simulated: SimulatedWaves, predictive: Predictive, needed: Floats, options: ForecastOptions
) -> pd.DataFrame:
    """Plan the recruits of each wave ahead, and give the respondents to expect with them."""
    every = options.recruit_every or (1 if panel.rotation else options.horizon)
    plan = plan_recruitment(simulated, needed, options.probability, every)
    if plan.safety(needed) < options.probability:
        raise InputError(
            f"No recruitment keeps {panel.name} at the target, since next to none of its recruits answer.",
            option="forecast.target",
        )
    low, high = np.quantile(plan.paths, [(1 - options.level) / 2, (1 + options.level) / 2], axis=0)
    return pd.DataFrame(
        {
            "ahead": np.arange(1, options.horizon + 1),
            "recruit": plan.recruits,
            "expected": predictive.expected + np.convolve(plan.recruits, simulated.curve)[: options.horizon],
            "low": np.floor(low).astype(int),
            "high": np.ceil(high).astype(int),
            "needed": needed,
            "chance_below": (plan.paths < needed).mean(axis=0),
        }
    )


def _headline(panel: Panel, table: pd.DataFrame, level: float) -> str:
    ends = [_with_interval(table.iloc[place]) for place in (0, -1)]
    last = f", and {ends[1]} to answer {remarks.waves_ahead(len(table))}" if len(table) > 1 else ""
    coming = "the wave after the open one" if panel.with_open_wave else "the coming wave"
    return (
        f"Wave {show(panel.waves[-1])} had {panel.answered[:, -1].sum():,} respondents. Of today's members, "
        f"expect {ends[0]} to answer {coming}{last}. The intervals are {level:.0%}."
    )


def _scenario_sentences(predictive: Predictive, level: float) -> Iterator[str]:
    if len(predictive.scenarios) < 2:
        return
    ahead = np.arange(len(predictive.members)) + 1
    with_returns, without = (
        _table(Predictive(predictive.members, [replace(scenario, probability=1)]), ahead, level).iloc[0]
        for scenario in predictive.scenarios
    )
    yield (
        "The panel has not yet shown whether people return after a miss, and the forecast allows for both. If they do, "
        f"expect {_with_interval(with_returns)} in the coming wave, and if not {_with_interval(without)}. "
        f"{spell('panel.exit_after', 1)} says that they are not asked again, and a larger number that they are."
    )


def _with_interval(row: pd.Series) -> str:
    return f"{row['expected']:,.0f} ({row['low']:,.0f} to {row['high']:,.0f})"


def _returns_decision(today: Forecaster) -> Iterator[Decision]:
    if True not in today.scenarios and today.participation.exit_after != 1:
        yield Decision("", "Those who miss a wave are not expected back", "next to none have returned so far")


def _target_sentences(
    panel: Panel, table: pd.DataFrame, recruitment: pd.DataFrame, options: ForecastOptions
) -> Iterator[str]:
    target = f"{options.target:,.0f} {'effective ' * options.effective}respondents"
    below = table.loc[table["expected"] < recruitment["needed"], "ahead"]
    if len(below) == len(table) and panel.answered[:, -1].sum() < recruitment["needed"].iloc[0]:
        yield f"The panel is already below {target}, and without recruits it is expected to stay there."
    elif len(below):
        yield f"Without recruits, the panel is expected to fall below {target} {remarks.waves_ahead(below.iloc[0])}."
    else:
        yield (
            f"The panel is expected to stay above {target} throughout; at the last wave of the forecast, the chance "
            f"that it is below is {percent(table['chance_below'].iloc[-1])}."
        )
    steps = recruitment[recruitment["recruit"] > 0]
    goal = f"To keep every wave at the target with a probability of {options.probability:.0%}"
    if steps.empty:
        yield f"{goal}, nobody need be recruited."
        return
    first = f"{counted(steps['recruit'].iloc[0], 'person')}, to start {remarks.waves_ahead(steps['ahead'].iloc[0])}"
    rest = f", and {steps['recruit'].iloc[1:].sum():,} more later, as the recruitment table shows" * (len(steps) > 1)
    yield f"{goal}, recruit {first}{rest}."


def _recruits_note(curve: Floats) -> str:
    last = int(np.flatnonzero(curve)[-1])
    later = f", and {curve[last]:.0%} their wave {last + 1}" if last else ""
    return (
        f"Recruits are taken to respond as the panel's own did: {curve[0]:.0%} answer their first wave{later}. "
        "They are counted as the panel's file counts people, so add those who are lost before they enter it."
    )


def _errors(past: pd.DataFrame) -> pd.DataFrame:
    """Give each past forecast's error and the trend's, and whether its interval held the count, in per cent."""
    return 100 * pd.DataFrame(
        {
            "error": (past["expected"] / past["actual"] - 1).abs(),
            "trend_error": (past["trend"] / past["actual"] - 1).abs(),
            "covered": past["actual"].between(past["low"], past["high"]) * 1.0,
        }
    )


def _record_sentences(past: pd.DataFrame, level: float) -> Iterator[str]:
    if len(past) > 1:
        means = _errors(past).mean()
        yield (
            f"On this panel's past, the same method's {len(past):,} forecasts were off by {means['error']:.1f}% on "
            f"average, against {means['trend_error']:.1f}% for the trend of the last three waves, and its {level:.0%} "
            f"intervals covered {means['covered']:.0f}% of the counts."
        )


def _notes(panel: Panel, today: Forecaster, past: pd.DataFrame) -> Iterator[str]:
    yield from remarks.earlier_shocks(panel.with_open_wave or panel, today.shocks)
    yield from panel.notes
    if past.empty:
        yield "With under four waves the method has no record on this panel, and leans on what is usual in others."
    if panel.rotation:
        yield f"Members rotate out after {panel.rotation} waves, and the forecast counts no newcomers."
