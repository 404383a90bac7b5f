"""Real people who answered every wave, models of them, and planted rules by which they leave."""

from dataclasses import dataclass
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
STRENGTH = 0.6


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
    #: The log-odds of leaving after a wave rise with the product of these answers to it, each standardised.
    leaving: tuple[str, ...]

    @property
    def model(self):
        return next((model for model in ("pooled", "change", "within") if model in self.kind), "wave")

    @property
    def options(self):
        return {"model": self.model} | ({"arm": "arm"} if self.kind == "trial" else {})

    def product(self, sample, wave):
        return np.prod([z(sample[name][:, wave]) for name in self.leaving], axis=0)


_HEALTH = ["income", "female", "age"]
_PRACTICE = ["health", "female", "age"]
_GSS = ["educ", "female", "age"]
DESIGNS = [
    Design("SOEP health", "linear", "hsat", _HEALTH, "income", ("hsat", "income")),
    Design("SOEP health", "logit", "doctor", _HEALTH, "female", ("doctor", "female")),
    Design("SOEP health", "pooled", "hsat", _HEALTH, "female", ("hsat", "female")),
    Design("SOEP health", "mean", "hsat", [], "mean", ("hsat",)),
    Design("SOEP practice", "linear", "satisfaction", _PRACTICE, "health", ("satisfaction", "health")),
    Design("SOEP practice", "linear", "earnings", _GSS, "female", ("earnings", "female")),
    Design("SOEP practice", "change", "satisfaction", _GSS, "female", ("satisfaction", "female")),
    Design("SOEP practice", "within", "satisfaction", ["health", "age"], "age", ("satisfaction",)),
    Design("GSS 2006", "linear", "income", _GSS, "educ", ("income", "educ")),
    Design("GSS 2006", "linear", "attend", ["female:age"], "female:age", ("attend", "female", "age")),
    Design("GSS 2006", "pooled logit", "married", _GSS, "female", ("married", "female")),
    Design("SCE", "linear", "p_move", ["owner", "age"], "owner", ("p_move",)),
    Design("SCE", "within", "p_unemp_up", ["finances"], "finances", ("p_unemp_up", "finances")),
    Design("SCE", "trial", "p_unemp_up", [], "arm", ("p_unemp_up", "arm")),
    Design("SOEP practice", "asked once", "satisfaction", ["female", "age"], "female", ("health", "female")),
]


def draw(design, folder, random, strength=STRENGTH, people=PEOPLE):
    """A sample drawn with replacement, and person × wave who is still there. `arm` is random and has no effect."""
    grids = population(design.panel, folder)
    drawn = random.integers(len(grids["age"]), size=people)
    sample = {name: grid[drawn] for name, grid in grids.items()}
    waves = sample["age"].shape[1]
    if "arm" in design.options:
        sample["arm"] = np.repeat(random.integers(2, size=(people, 1)), waves, axis=1).astype(float)
    present = np.ones((people, waves), dtype=bool)
    for wave in range(waves - 1):
        index = strength * design.product(sample, wave)
        rate = 1 - STAYING ** (1 / (waves - 1))
        level = brentq(lambda level, index, rate: expit(level + index).mean() - rate, -10, 10, (index, rate))
        present[:, wave + 1] = present[:, wave] & (random.random(people) > expit(level + index))
    return sample, present


def as_seen(design, sample):
    """The sample without an outcome's earlier answers, if the design asks it once."""
    if design.kind != "asked once":
        return sample
    grid = sample[design.outcome].copy()
    grid[:, :-1] = np.nan
    return sample | {design.outcome: grid}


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


def hand_made_weights(design, sample, present, knows_the_rule=False):
    """As a careful user makes them: wave by wave, a logit of staying on all of the last answers.

    Somebody who knew the rule would add its product.
    """
    weights = np.ones(present.shape)
    for wave in range(1, present.shape[1]):
        answers = [grid[:, wave - 1] for grid in as_seen(design, sample).values() if np.isfinite(grid[0, wave - 1])]
        x = sm.add_constant(np.column_stack(answers + [design.product(sample, wave - 1)] * knows_the_rule))
        there = present[:, wave - 1]
        fit = sm.Logit(present[there, wave], x[there]).fit(disp=0)
        weights[:, wave] = weights[:, wave - 1] / fit.predict(x)
    return weights * present
