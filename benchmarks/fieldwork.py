"""Group forecasts, recruitment and field monitoring on real panels, and the speed of the fieldwork analyses.

    python -m benchmarks.fieldwork groups FOLDER
    python -m benchmarks.fieldwork plans FOLDER
    python -m benchmarks.fieldwork monitor FOLDER
    python -m benchmarks.fieldwork unfinished FOLDER
    python -m benchmarks.fieldwork promises
    python -m benchmarks.fieldwork speed

FOLDER holds the long files named in PANELS; docs/benchmarks/fieldwork.md says where they come from.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import pybridge
from benchmarks import forecasts
from pybridge.features.by import groups_by
from pybridge.panels import Panel
from pybridge.prediction.coming import coming_wave

_USUAL = {"id": "id", "wave": "wave", "responded": "responded"}
PANELS: dict[str, tuple[str, dict[str, Any]]] = {
    "TAPS": ("taps_monthly.sav", _USUAL | {"id": "wustlid"}),
    "NLSY97": ("nlsy97.dta", _USUAL | {"days_late": "field_month"}),
    "Open Play diary": ("openplay_daily.dta", _USUAL | {"days_late": "days_late"}),
    "Open Play fortnightly": ("openplay_fortnightly.dta", _USUAL | {"days_late": "days_late"}),
}
#: The days (for NLSY97, months) at which waves are cut short.
CUTS = {"NLSY97": (1, 2, 4), "Open Play diary": (0,), "Open Play fortnightly": (0, 1, 2)}


def load(folder: Path, name: str) -> Panel:
    file, options = PANELS[name]
    return pybridge.load_panel(next(folder.rglob(file)), **options)


def group_forecasts(folder: Path) -> pd.DataFrame:
    """From every third wave. The rival gives each group the same share of the total as it had at that wave."""
    rows = []
    for name, by in {"TAPS": "AGE", "NLSY97": "race", "Open Play diary": "educ"}.items():
        whole = load(folder, name)
        grouping = groups_by(whole, [by], "forecast.by")
        for origin in range(3, len(whole.waves) - 1, 3):
            table = pybridge.forecast(whole.up_to(origin), min(6, len(whole.waves) - 1 - origin), by=by).table
            members = whole.members(origin + 1)
            total = table[table["group"] == "all"].set_index("ahead")["expected"]
            for row in table.query("group != 'all' and members >= 100").itertuples():
                own = members & (grouping.positions == grouping.labels.index(row.group))
                actual = whole.answered[own, origin + row.ahead].sum()
                share = whole.answered[own, origin].sum() / whole.answered[members, origin].sum()
                errors = {"error": row.expected / actual - 1, "rival's error": share * total[row.ahead] / actual - 1}
                rows.append({"panel": name, **errors, "covered": row.low <= actual <= row.high})
    return (100 * pd.DataFrame(rows).set_index("panel").astype(float).abs().groupby("panel").mean()).round(1)


def plans(folder: Path) -> pd.DataFrame:
    """From each wave, a 90% plan to keep its count for three to six more.

    The members do as they really did. The recruits are imagined: they answer as planned, times the members' real count
    over their forecast one. The margin is the planned count's lead over the target at its lowest.
    """
    rows = []
    for name, long in forecasts.long_tables(folder).items():
        whole = forecasts.load(long)
        for origin in range(2, len(whole.waves) - 3):
            horizon = min(6, len(whole.waves) - 1 - origin)
            target = whole.answered[:, origin].sum()
            result = pybridge.forecast(whole.up_to(origin), horizon, target=target)
            members = whole.answered[whole.joined <= origin, origin + 1 : origin + 1 + horizon].sum(axis=0)
            planned = result.recruitment["expected"]
            counts = planned * members / result.table["expected"]
            margin = 100 * (planned.min() / target - 1)
            rows.append({"panel": name, "held": 100.0 * (counts >= target).all(), "margin": margin})
    runs = pd.DataFrame(rows)
    by_panel = pd.concat([runs, runs.assign(panel="all")]).groupby("panel", sort=False)
    return by_panel.mean().assign(plans=by_panel.size()).round(1)


def monitoring(folder: Path) -> pd.DataFrame:
    """The rival divides the count so far by the share of its respondents that the last wave had by that day."""
    rows = []
    for name, days in CUTS.items():
        whole = load(folder, name)
        for wave in range(2, len(whole.waves)):
            panel = whole.up_to(wave)
            actual = panel.answered[:, wave].sum()
            before = coming_wave(whole).past[wave]
            for day in days:
                try:
                    result = pybridge.monitor(panel, day=day)
                except pybridge.InputError as refusal:
                    print(name, whole.waves[wave], refusal)
                    continue
                final = result.final.iloc[0]
                last = result.returns[result.returns["wave"] == result.returns["wave"].unique()[-2]]
                share = last.loc[last["day"] == day, "answered"].iloc[0] / last["answered"].max()
                cases = result.table
                missed = ~panel.answered[pd.Index(panel.ids).get_indexer(cases["id"]), wave]
                rows.append(
                    {
                        "panel": name,
                        "day": day,
                        "in so far": 100 * final["answered"] / actual,
                        "error": 100 * abs(final["expected"] / actual - 1),
                        "rival's error": 100
                        * abs(min(final["answered"] / max(share, 1e-9), final["invited"]) / actual - 1),
                        "error before": 100
                        * abs((1 - before.risk[panel.invited[before.people, wave]]).sum() / actual - 1),
                        "covered": 100 * (final["low"] <= actual <= final["high"]),
                        "AUROC": np.nan if missed.all() else roc_auc_score(missed, cases["risk"]),
                        "AUROC before": np.nan if missed.all() else roc_auc_score(missed, cases["risk_before"]),
                    }
                )
    cuts = pd.DataFrame(rows).groupby(["panel", "day"])
    return cuts.mean().assign(waves=cuts.size()).round(3)


def unfinished(folder: Path) -> pd.DataFrame:
    """The respondents expected at TAPS's wave 25 if half of wave 24's interviews are not yet in."""
    long = pybridge.read_archive(next(folder.rglob("taps_monthly.sav"))).frame[["wustlid", "wave", "responded"]]
    actual = long.query("wave == 25")["responded"].sum()
    long = long.query("wave < 25")
    late = (long["wave"] == 24) & (np.random.default_rng(0).random(len(long)) < 0.5)
    half = long.assign(responded=long["responded"].mask(late, 0))
    rows = {}
    for name, frame, marked in [("complete", long, False), ("unmarked", half, False), ("marked open", half, True)]:
        panel = pybridge.load_panel(frame, **PANELS["TAPS"][1], open_wave=marked)
        by_score = (1 - pybridge.score(panel).table["risk"]).sum()
        rows[name] = {"score": by_score, "forecast": pybridge.forecast(panel).table["expected"][0], "actual": actual}
    return pd.DataFrame(rows).T.round()


def _panel(answered: Any, **columns: Any) -> Panel:
    person, wave = np.indices(answered.shape).reshape(2, -1)
    long = pd.DataFrame({"id": person, "wave": wave + 1, "responded": answered.ravel() * 1})
    long = long.assign(**{name: values[person] for name, values in columns.items()})
    return pybridge.load_panel(long, **_USUAL, **({"household": "hid"} if "hid" in columns else {}))


def promises(runs: int = 900) -> pd.Series:
    """Whether stated power, intervals and recruitment plans hold in simulations, in percent."""
    random = np.random.default_rng(0)
    people = 2000
    columns = {"hid": np.arange(people) // 2, "sex": np.arange(people) // 2 % 2}
    risk = expit(-1.2 + 0.8 * columns["sex"] + random.standard_normal(people // 2)[columns["hid"]])

    def draws(waves: int) -> Any:
        """Draw a uniform number for each person and wave, which partners share half of the time."""
        own = random.random((people, waves))
        return np.where((random.random((people // 2, waves)) < 0.5)[columns["hid"]], own[columns["hid"] * 2], own)

    past = draws(6) > risk[:, None]
    before = _panel(past, **columns)
    rows = []
    for run in range(runs):
        scores = pybridge.score(before, budget=600, holdout=0.4, detect=7, answered_within=0, seed=run)
        action = scores.table.sort_values("id")["action"].to_numpy()
        chosen = action != ""
        share = 0.07 / risk[chosen].mean()
        answered = draws(1)[:, 0] > risk * (1 - share * (action == "contact"))
        result = pybridge.evaluate(_panel(np.column_stack([past, answered]), **columns), scores)
        # With two groups of one size, the R-indicator is 1 less the gap between their rates.
        change = np.diff(pd.Series(share * risk * chosen).groupby(columns["sex"]).mean())[0]
        effect = result.table.iloc[0]
        balance = result.r_indicator.iloc[0]
        rows.append(
            {
                "power, as stated": scores.power["power"][0],
                "power, as found": effect["p_value"] < 0.05,
                "95% interval of the effect covers": effect["conf_low"] <= 7 <= effect["conf_high"],
                "95% interval of the R-indicator's change covers": balance["conf_low"]
                <= change
                <= balance["conf_high"],
                "90% recruitment plan holds": _plan_holds(random),
            }
        )
    return (100 * pd.DataFrame(rows).mean()).round(1)


def _plan_holds(random: np.random.Generator) -> bool:
    """A panel of 12 waves, whose level has passing and lasting shocks, recruits to keep its size for 6 more."""
    level = 0.15 * random.standard_normal(18) + np.cumsum(0.05 * random.standard_normal(18))

    def cohort(people: int, first: int) -> Any:
        reluctance = random.standard_normal(people)
        answered = np.zeros((people, 18), dtype=bool)
        answered[:, first] = True
        run = np.zeros(people)
        for wave in range(first + 1, 18):
            answered[:, wave] = random.random(people) > expit(
                -2.5 + level[wave] + reluctance + 1.5 * np.minimum(run, 4)
            )
            run = (run + 1) * ~answered[:, wave]
        return answered

    members = cohort(1500, 0)
    target = int(members[:, 11].sum())
    plan = pybridge.forecast(_panel(members[:, :12]), target=target).recruitment
    counts = members.sum(axis=0) + sum(cohort(row.recruit, 11 + row.ahead).sum(axis=0) for row in plan.itertuples())
    return bool((counts[12:] >= target).all())


def speed(people: int = 5000, waves: int = 20) -> pd.Series:
    """CPU seconds on a simulated panel that is loaded anew for each call, so that nothing is cached."""
    random = np.random.default_rng(0)
    age = random.integers(18, 80, people)
    risk = expit(-1.5 + random.standard_normal(people) - (age - 45) / 40)
    person, wave = np.indices((people, waves)).reshape(2, -1)
    long = pd.DataFrame({"id": person, "wave": wave + 1, "responded": (random.random(len(wave)) > risk[person]) * 1})
    long = long.assign(age=age[person], sex=person % 2, education=random.integers(1, 5, people)[person])
    long["late"] = np.where(long["responded"], random.poisson(4, len(long)), np.nan)

    def fresh(last: int = waves) -> Panel:
        return pybridge.load_panel(long[long["wave"] <= last], **_USUAL, days_late="late")

    experiment = {"budget": 6000, "arms": {"letter": 1, "voucher": 5}}
    listed = pybridge.score(fresh(waves - 1), **experiment).table
    evaluation = pybridge.evaluate(fresh(), listed)
    calls: dict[str, Callable[[Panel], object]] = {
        "forecast": pybridge.forecast,
        "forecast by group, with an effective target": lambda panel: pybridge.forecast(
            panel, by="education", target=4000, effective=True
        ),
        "score with two arms": lambda panel: pybridge.score(panel, **experiment),
        "monitor": lambda panel: pybridge.monitor(panel, day=3),
        "evaluate two arms": lambda panel: pybridge.evaluate(panel, listed),
        "score by an evaluation, for representativeness": lambda panel: pybridge.score(
            panel, budget=2000, evaluation=evaluation, strategy="representativeness"
        ),
    }
    seconds = {}
    for name, call in calls.items():
        call(fresh())  # imports
        panel = fresh()
        start = time.process_time()
        call(panel)
        seconds[name] = time.process_time() - start
    start = time.process_time()
    pybridge.score(panel, budget=300)
    return pd.Series(seconds | {"score again with a new budget": time.process_time() - start}).round(2)


def main() -> None:
    on_real_panels = {
        "groups": group_forecasts,
        "plans": plans,
        "monitor": monitoring,
        "unfinished": unfinished,
    }
    simulated = {"promises": promises, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=[*on_real_panels, *simulated])
    parser.add_argument("folder", type=Path, nargs="?", default=Path())
    given = parser.parse_args()
    figures = simulated[given.what]() if given.what in simulated else on_real_panels[given.what](given.folder)
    print(figures.to_string())


if __name__ == "__main__":
    main()
