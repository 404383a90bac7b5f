"""Real people who answered every wave, models of them, and planted rules by which they leave."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import statsmodels.api as sm
from scipy.optimize import brentq
from scipy.special import expit

PEOPLE = 3000
#: The share that is left at the last wave.
STAYING = 0.55


def _read(folder, name):
    path = next(Path(folder).rglob(name))
    return (pyreadstat.read_sav if path.suffix == ".sav" else pyreadstat.read_dta)(path)[0]


def _soep_health(folder):
    long = _read(folder, "soep_health.dta").query("year <= 1987")
    long = long.assign(id=long["ID"], wave=long["year"] - 1983, income=long["hhninc"] / 1000, doctor=long["docvis"] > 0)
    return long[["id", "wave", "hsat", "income", "doctor", "female", "age", "educ", "working", "married"]]


def _soep_practice(folder):
    long = _read(folder, "practice_dataset.dta").query("syear <= 2018")
    names = {"lebensz_org": "satisfaction", "gesund_org": "health", "sex": "female", "alter": "age", "bildung": "educ"}
    long = long.rename(columns=names).assign(wave=long["syear"] - 2014, earnings=np.log1p(long["einkommenm1"]))
    return long[["id", "wave", "earnings", *names.values()]]


def _gss(folder):
    long = _read(folder, "gss_panel_2006.sav")
    long = long.assign(id=long["firstid"], income=np.log(long["realinc"]), female=long["sex"] - 1)
    long["married"] = (long["marital"] == 1).where(long["marital"].notna())
    return long[["id", "wave", "income", "educ", "female", "age", "married", "attend", "polviews"]]


def _sce(folder):
    long = _read(folder, "sce.dta").query("month_in_panel <= 4")
    long = long.assign(wave=long["month_in_panel"], female=long["sex"] - 1)
    return long[["id", "wave", "p_unemp_up", "p_move", "finances", "owner", "female", "age", "educ"]]


READERS = {"SOEP health": _soep_health, "SOEP practice": _soep_practice, "GSS 2006": _gss, "SCE": _sce}


@cache
def population(name, folder):
    """Column -> person × wave, for those who have every column at every wave."""
    long = READERS[name](folder).astype(float).dropna()
    wide = long.pivot(index="id", columns="wave").dropna()
    return {column: wide[column].to_numpy() for column in long.columns if column not in ("id", "wave")}


def z(values):
    """Standardised, and cut off at two standard deviations, so that everybody has some chance of staying."""
    return np.clip((values - values.mean()) / values.std(), -2, 2)


@dataclass(frozen=True)
class Design:
    panel: str
    kind: str
    outcome: str
    terms: list[str]
    #: The term whose coefficient is measured.
    term: str
    leaving: str
    #: From a wave's answers, and the first wave's, to the log-odds of leaving after it.
    rule: Callable
    options: dict = field(default_factory=dict)

    @property
    def model(self):
        return self.options.get("model", "wave")


def _crossed(first, second, strength=0.6):
    return lambda now, start: strength * z(now[first]) * z(now[second])


def _alone(column, strength=0.7):
    return lambda now, start: strength * z(now[column])


def _changed(first, second, strength=0.7):
    def rule(now, start):
        changes = [now[name] - start[name] for name in (first, second)]
        return strength * z(changes[0]) * z(changes[1]) if np.ptp(changes[0]) else 0 * changes[0]

    return rule


_HEALTH = ["income", "female", "age"]
_PRACTICE = ["health", "female", "age"]
_GSS = ["educ", "female", "age"]
DESIGNS = [
    Design("SOEP health", "linear", "hsat", _HEALTH, "income", "outcome × term", _crossed("hsat", "income")),
    Design("SOEP health", "logit", "doctor", _HEALTH, "female", "outcome × term", _crossed("doctor", "female")),
    Design(
        "SOEP health",
        "pooled",
        "hsat",
        _HEALTH,
        "female",
        "outcome × term",
        _crossed("hsat", "female"),
        {"model": "pooled"},
    ),
    Design("SOEP health", "mean", "hsat", [], "mean", "the outcome", _alone("hsat")),
    Design(
        "SOEP practice",
        "linear",
        "satisfaction",
        _PRACTICE,
        "health",
        "outcome × term",
        _crossed("satisfaction", "health"),
    ),
    Design("SOEP practice", "linear", "earnings", _GSS, "female", "outcome × term", _crossed("earnings", "female")),
    Design(
        "SOEP practice",
        "change",
        "satisfaction",
        _GSS,
        "female",
        "outcome × term",
        _crossed("satisfaction", "female"),
        {"model": "change"},
    ),
    Design(
        "SOEP practice",
        "within",
        "satisfaction",
        ["health"],
        "health",
        "change in both",
        _changed("satisfaction", "health"),
        {"model": "within"},
    ),
    Design("GSS 2006", "linear", "income", _GSS, "educ", "outcome × term", _crossed("income", "educ")),
    Design(
        "GSS 2006",
        "interaction",
        "attend",
        ["female:age"],
        "female:age",
        "outcome × both",
        lambda now, start: 0.6 * z(now["attend"]) * z(now["female"]) * z(now["age"]),
    ),
    Design(
        "GSS 2006",
        "pooled logit",
        "married",
        _GSS,
        "female",
        "outcome × term",
        _crossed("married", "female"),
        {"model": "pooled"},
    ),
    Design("SCE", "linear", "p_move", ["owner", "age"], "owner", "the outcome", _alone("p_move")),
    Design("SCE", "trial", "p_unemp_up", [], "arm", "outcome × arm", _crossed("p_unemp_up", "arm"), {"arm": "arm"}),
]


def at_random(now, start):
    return np.zeros(len(now["age"]))


def draw(design, folder, random, rule=None, people=PEOPLE):
    """A sample drawn with replacement, and person × wave who is still there. `arm` is random and has no effect."""
    grids = population(design.panel, folder)
    drawn = random.integers(len(grids["age"]), size=people)
    sample = {name: grid[drawn] for name, grid in grids.items()}
    waves = sample["age"].shape[1]
    if "arm" in design.options:
        sample["arm"] = np.repeat(random.integers(2, size=(people, 1)), waves, axis=1).astype(float)
    present = np.ones((people, waves), dtype=bool)
    for wave in range(waves - 1):
        index = (rule or design.rule)(*({name: grid[:, at] for name, grid in sample.items()} for at in (wave, 0)))
        rate = 1 - STAYING ** (1 / (waves - 1))
        level = brentq(lambda level, index, rate: expit(level + index).mean() - rate, -10, 10, (index, rate))
        present[:, wave + 1] = present[:, wave] & (random.random(people) > expit(level + index))
    return sample, present


def as_long(sample, present):
    people, waves = np.nonzero(present)
    return pd.DataFrame({"id": people + 1, "wave": waves + 1} | {name: grid[present] for name, grid in sample.items()})


def coefficient(design, grids, weights):
    """The design's model by statsmodels, with a weight for each person and wave."""
    names = [part for term in design.terms for part in term.split(":")] + ["arm"] * ("arm" in design.options)
    columns = {"mean": np.ones(weights.shape)} | {name: grids[name] for name in names}
    columns |= {
        term: np.prod([grids[part] for part in term.split(":")], axis=0) for term in design.terms if ":" in term
    }
    outcome = grids[design.outcome]
    used = (weights > 0) & (
        (design.model in ("pooled", "within")) | (np.arange(weights.shape[1]) == weights.shape[1] - 1)
    )
    if design.model == "change":
        outcome = outcome - outcome[:, :1]
        columns = {name: np.broadcast_to(grid[:, :1], weights.shape) for name, grid in columns.items()}
    if design.model == "within":
        columns.pop("mean")
        columns = {name: _demeaned(grid, weights) for name, grid in columns.items()}
        outcome = _demeaned(outcome, weights)
    x = pd.DataFrame({name: grid[used] for name, grid in columns.items()})
    if "logit" in design.kind:
        return sm.GLM(outcome[used], x, sm.families.Binomial(), var_weights=weights[used]).fit().params[design.term]
    return sm.WLS(outcome[used], x, weights[used]).fit().params[design.term]


def _demeaned(grid, weights):
    return grid - np.average(grid, axis=1, weights=weights)[:, None]


def truth(design, folder):
    grids = population(design.panel, folder)
    return 0.0 if "arm" in design.options else coefficient(design, grids, np.ones(grids["age"].shape))


def hand_made_weights(sample, present):
    """As a careful user makes them: wave by wave, a logit of staying on all of the last answers."""
    weights = np.ones(present.shape)
    for wave in range(1, present.shape[1]):
        x = sm.add_constant(np.column_stack([grid[:, wave - 1] for grid in sample.values()]))
        there = present[:, wave - 1]
        fit = sm.Logit(present[there, wave], x[there]).fit(disp=0)
        weights[:, wave] = weights[:, wave - 1] / fit.predict(x)
    return weights * present
