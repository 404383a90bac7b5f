"""How is the wave in the field going?"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from pybridge.arrays import Floats, Ints, Mask
from pybridge.columns import show
from pybridge.declarations.monitor import MonitorOptions
from pybridge.disclosure import SMALLEST_GROUP
from pybridge.errors import InputError, spell
from pybridge.features.by import groups_by
from pybridge.features.decisions import Decision
from pybridge.features.groups import Groups
from pybridge.features.named import named
from pybridge.fieldwork import remarks
from pybridge.fieldwork.interview_days import check_days_vary, no_days_named
from pybridge.fieldwork.next_wave import next_wave
from pybridge.fieldwork.open_wave import LATEST_WAVES, OpenWave, dated_waves, open_wave
from pybridge.fieldwork.population import describing_variables, groups_on_joining
from pybridge.fieldwork.reasons import misses_in_a_row
from pybridge.numerics.distributions import normal_quantile
from pybridge.panels import Panel
from pybridge.prediction.coming import coming_wave
from pybridge.reporting.display import with_units
from pybridge.studies.request import Request
from pybridge.studies.result import PanelResult

if TYPE_CHECKING:
    from pybridge.reporting.style import Chart

_LABELS = {
    "id": "Person id",
    "risk": "Probability of never answering this wave, given no answer yet",
    "rank": "Rank by risk, 1 = highest",
    "risk_before": "Probability of missing this wave, before it began",
    "missed_in_a_row": "Waves missed since the last answer",
}
_MOST_DAYS_SHOWN = 120
#: Each panel without its last wave, kept so that another day refits nothing.
_BEFORE_LAST: WeakKeyDictionary[Panel, Panel] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False, repr=False)
class Monitor(PanelResult):
    """`table` has a row for each open case, the highest risk of never answering first."""

    title = "A wave in the field"
    #: One row: the wave, the day, how many are invited and have answered, and the expected final count.
    final: pd.DataFrame
    #: By wave and day: how many had answered by then, and their share of those invited.
    returns: pd.DataFrame
    #: Each group's response so far, in percent, against what its members' pasts lead one to expect.
    groups: pd.DataFrame
    #: What was decided about the columns from which the risks are predicted.
    own_decisions: tuple[Decision, ...]

    def decided(self) -> tuple[Decision, ...]:
        return self.own_decisions

    @property
    def findings(self) -> list[str]:
        final: Any = next(self.final.itertuples())
        level = self.study.options(MonitorOptions).level
        return [
            f"By day {show(final.day)}, wave {show(final.wave)} has {final.answered:,} answers from {final.invited:,} "
            f"invited ({final.answered / final.invited:.0%}); the last waves had {final.earlier_rate:.0f}% by then. "
            f"Expect {final.expected:,.0f} in the end ({level:.0%} interval {final.low:,} to {final.high:,}).",
            *_group_sentences(self.groups),
        ]

    def overview(self) -> dict[str, object]:
        return {name: self.final[name].iloc[0] for name in self.final.columns}

    def summary(self) -> pd.DataFrame:
        return with_units(self.final.drop(columns="earlier_rate"), expected="people")

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"open_cases": self.table, "final_count": self.final, "returns": self.returns}
        return tables | ({"groups_so_far": self.groups} if len(self.groups) else {})

    def charts(self) -> dict[str, Callable[[], "Chart"]]:
        from pybridge.reporting.fieldwork_charts import group_progress, returns_by_day

        charts: dict[str, Callable[[], Chart]] = {
            "returns": partial(returns_by_day, self.returns, self.final, self.simulated)
        }
        if len(self.groups):
            charts["groups_so_far"] = partial(group_progress, self.groups, self.simulated)
        return charts

    def more_files(self, formats: set[str]) -> dict[str, bytes]:
        return self.labelled_files("open_cases", self.table, _LABELS, formats) if len(self.table) else {}


def run(request: Request, options: MonitorOptions) -> Monitor:
    panel = request.panel.with_open_wave or request.panel
    is_replay = panel is request.panel
    days = _days(panel, is_replay, options)
    last = len(panel.waves) - 1
    day = _latest_day(days[panel.answered[:, last], last]) if options.day is None else options.day
    answered = np.array(panel.answered)
    if options.day is not None:
        answered[:, last] &= ~(days[:, last] > day)

    before = _BEFORE_LAST.setdefault(panel, panel.up_to(last - 1))
    closed = before if is_replay else request.panel
    model = request.file(options.model) if options.model else None
    coming = coming_wave(closed, model, progress=request.progress)
    past = {wave: known for wave, known in coming.past.items() if wave not in coming.shocks}
    earlier = dated_waves(days, answered, past)
    if not earlier:
        raise InputError(
            f"{panel.name} has no earlier wave, after its first, whose interviews have dates. One is needed to know "
            "how returns come in."
        )
    people = np.flatnonzero(panel.invited[:, last])
    risk = np.full(len(panel.ids), _newcomers_risk(closed))
    risk[coming.people] = coming.risk
    forecast = next_wave(before, panel.dates.get(panel.waves[last], ())[:1])
    risk_with_returns = forecast.calibrated(people, risk[people], with_returns=True)
    outlook = open_wave(days, answered, past, people, risk_with_returns, forecast, day, options.seed)

    is_in = answered[people, last]
    low, high = np.quantile(outlook.totals, [(1 - options.level) / 2, (1 + options.level) / 2], method="nearest")
    latest = earlier[-LATEST_WAVES:]
    in_by_then = sum(_answered_by(days[answered[:, wave], wave], day) for wave in latest)
    final = {
        "wave": panel.waves[last],
        "day": day,
        "invited": len(people),
        "answered": is_in.sum(),
        "expected": len(people) - outlook.risk.sum(),
        "low": low,
        "high": high,
        "earlier_rate": float(100 * in_by_then / panel.invited[:, latest].sum()),
    }
    table = pd.DataFrame(
        {
            "id": panel.ids[people],
            "risk": outlook.risk,
            "risk_before": forecast.calibrated(people, risk[people]),
            "missed_in_a_row": misses_in_a_row(answered[people, :last], panel.missed[people, :last]),
        }
    )[~is_in]
    shuffled = table.sample(frac=1, random_state=np.random.default_rng(options.seed))
    table = shuffled.sort_values("risk", ascending=False, kind="stable", ignore_index=True)
    table.insert(2, "rank", np.arange(len(table)) + 1)
    notes = (
        *request.panel.warnings(),
        *_notes(panel, days, day, earlier, is_replay, options),
        *remarks.earlier_shocks(panel, coming.shocks),
        *request.panel.notes,
        *coming.notes,
    )
    return Monitor(
        table,
        tuple(dict.fromkeys(notes)),
        request.panel,
        request.study,
        final=pd.DataFrame([final]),
        returns=_returns(panel, days, answered, earlier, day),
        groups=_groups(panel, people, is_in, outlook, options),
        own_decisions=coming.decisions,
    )


def _days(panel: Panel, is_replay: bool, options: MonitorOptions) -> Floats:
    """Give the day of each interview, person × wave, or say why the wave cannot be followed."""
    if is_replay and options.day is None:
        raise InputError(
            f"No wave of {panel.name} is marked as still in the field. Mark the last with "
            f"{spell('panel.open_wave', True)}, or see it as it stood on an earlier day with {spell('monitor.day')}.",
            option="panel.open_wave",
            value=True,
        )
    if panel.days_to_answer is None:
        raise no_days_named(panel)
    check_days_vary(panel, panel.days_to_answer)
    if len(panel.waves) < 3:
        raise InputError(f"{panel.name} needs two closed waves before the one to follow, to know how returns come in.")
    dated = np.isfinite(panel.days_to_answer[panel.answered[:, -1], -1])
    if (options.day is None and not dated.any()) or (is_replay and dated.sum() < len(dated) / 2):
        raise InputError(
            f"Too few interviews of wave {show(panel.waves[-1])} have a date to say how far it has come. Fill them in"
            + ("." if is_replay else f", or give today's day with {spell('monitor.day')}."),
            option="monitor.day",
        )
    return np.asarray(np.floor(panel.days_to_answer))


def _latest_day(days: Floats) -> float:
    """Find the day of the latest interview. A few dates far beyond the others are taken for typing errors."""
    bulk = np.nanquantile(days, 0.99, method="lower")
    return float(days[days <= 2 * abs(bulk) + 7].max())


def _newcomers_risk(panel: Panel) -> float:
    """Give the share of the panel's members who missed their own first wave."""
    first = (np.arange(len(panel.ids)), np.minimum(panel.joined, len(panel.waves) - 1))
    return float((panel.missed[first].sum() + 0.5) / (panel.invited[first].sum() + 1))


def _answered_by(days: Floats, at: Floats | float) -> Floats:
    """Count a wave's interviews that were in by each day. Those without a date are spread like those with one."""
    dated = np.sort(days[np.isfinite(days)])
    return np.asarray(np.searchsorted(dated, at, "right") * len(days) / max(len(dated), 1))


def _returns(panel: Panel, days: Floats, answered: Mask, earlier: list[int], day: float) -> pd.DataFrame:
    """Tabulate the cumulative returns of the earlier waves, and of the open one up to `day`."""
    last = len(panel.waves) - 1
    first, end = np.nanquantile(np.where(answered, days, np.nan)[:, earlier], [0.002, 0.998], method="nearest")
    shown = np.unique([day, *np.linspace(min(first, 0, day), max(end, day), _MOST_DAYS_SHOWN).round()])
    curves = []
    for wave in (*earlier, last):
        at = shown[shown <= day] if wave == last else shown
        counts = _answered_by(days[answered[:, wave], wave], at)
        rate = 100 * counts / max(panel.invited[:, wave].sum(), 1)
        curves.append(pd.DataFrame({"wave": panel.waves[wave], "day": at, "answered": counts.round(), "rate": rate}))
    return pd.concat(curves, ignore_index=True)


def _followed_groups(panel: Panel, names: list[str]) -> list[tuple[str, Groups]]:
    """Give the label and the groups of each variable to follow: the named ones, or else the demographics."""
    if not names:
        return groups_on_joining(panel, describing_variables(panel, [], []))
    cohorts = [("Cohort", groups_by(panel, [name], "monitor.by")) for name in names if name.casefold() == "cohort"]
    return cohorts + groups_on_joining(panel, named(panel, [name for name in names if name.casefold() != "cohort"]))


def _groups(panel: Panel, people: Ints, is_in: Mask, outlook: OpenWave, options: MonitorOptions) -> pd.DataFrame:
    """Compare each group's response so far with what its members' pasts lead one to expect."""
    due = outlook.due
    cases = pd.DataFrame(
        {
            "rate": is_in * 100.0,
            "usual": 100 * (due + outlook.usual_excess),
            "expected_final": 100 - 100 * outlook.risk,
            "noise": due * (1 - due) + outlook.usual_excess_variance,
        }
    )
    parts = []
    for label, own in _followed_groups(panel, options.by):
        grouped = cases.groupby(own.positions[people])
        part = grouped.mean().assign(invited=grouped.size(), variable=label)
        parts.append(part.assign(group=[own.labels[place] for place in part.index]))
    if not parts:
        return pd.DataFrame()
    groups = pd.concat(parts)
    groups = groups[groups["invited"] >= SMALLEST_GROUP]
    groups = groups.assign(usual=groups["usual"].clip(0, 100))
    groups = groups.assign(gap=groups["rate"] - cases["rate"].mean(), behind=groups["usual"] - groups["rate"])
    # One-sided at 5% for all the groups together, by Bonferroni.
    critical = normal_quantile(1 - 0.05 / max(len(groups), 1))
    groups["slower_than_usual"] = groups["behind"] > critical * 100 * np.sqrt(groups["noise"] / groups["invited"])
    columns = ["variable", "group", "invited", "rate", "gap", "usual", "slower_than_usual", "expected_final"]
    return groups.sort_values("gap", ignore_index=True)[columns]


def _group_sentences(groups: pd.DataFrame) -> Iterator[str]:
    if groups.empty:
        return
    lowest = [f"{row.variable}: {row.group} ({row.rate:.0f}%)" for row in groups[groups["gap"] < 0][:3].itertuples()]
    if lowest:
        yield f"Lowest so far, of the groups as they were on joining: {'; '.join(lowest)}."
    slow = [
        f"{row.variable}: {row.group} ({row.rate:.0f}% against {row.usual:.0f}%)"
        for row in groups[groups["slower_than_usual"]][:5].itertuples()
    ]
    yield (
        f"Clearly behind what their own past and this wave's pace would give: {'; '.join(slow)}."
        if slow
        else "No group is clearly behind what its own past and this wave's pace would give."
    )


def _notes(
    panel: Panel, days: Floats, day: float, earlier: list[int], is_replay: bool, options: MonitorOptions
) -> Iterator[str]:
    if is_replay:
        yield (
            f"Wave {show(panel.waves[-1])} is closed, and is shown as it stood on day {show(day)}. It ended with "
            f"{panel.answered[:, -1].sum():,} respondents."
        )
    elif options.day is None:
        yield (
            f"Day {show(day)} has the latest interview and is taken as complete; {spell('monitor.day')} names another. "
            "The first day is day 0."
        )
    undated = np.count_nonzero(panel.answered[:, -1] & ~np.isfinite(days[:, -1]))
    if undated and options.day is not None:
        yield f"{undated:,} of this wave's interviews have no date, and count as in by day {show(day)}."
    first, last = (show(panel.waves[wave]) for wave in (earlier[0], earlier[-1]))
    compared = f"waves {first} to {last}" if len(earlier) > 1 else f"wave {last}"
    yield f"The forecast takes this wave to stay open as long as {compared}, with the same reminders."
