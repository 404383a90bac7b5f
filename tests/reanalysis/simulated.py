"""Simulated panels in which the right answer is known."""

import numpy as np
import pandas as pd

import pybridge
from pybridge.numerics.regression import expit


def everybody(people=1500, waves=3, seed=0):
    """A long table without attrition, in which y = 0.5 x + [educ is high] + a person's own level + noise."""
    random = np.random.default_rng(seed)
    person = np.repeat(np.arange(people), waves)
    long = pd.DataFrame({"pid": person + 1, "year": np.tile(np.arange(waves) + 2001, people)})
    long["x"] = random.normal(size=people)[person] + 0.5 * random.normal(size=len(long))
    long["female"] = random.integers(2, size=people)[person]
    long["educ"] = pd.Categorical.from_codes(random.integers(3, size=people)[person], ["low", "middle", "high"])
    long["y"] = 0.5 * long["x"] + (long["educ"] == "high") + random.normal(size=people)[person]
    long["y"] += 0.6 * random.normal(size=len(long))
    long["happy"] = (long["y"] > 0.3).astype(int)
    return long


def thinned(long, log_odds, seed=0):
    """After each row, its person leaves for good with these log-odds."""
    leaves = pd.Series(np.random.default_rng(seed + 10**6).random(len(long)) < expit(np.asarray(log_odds)), long.index)
    return long[leaves.groupby(long["pid"]).cumsum() - leaves == 0].copy()


def trial(people=2000, seed=0, chances=(0.5,), effect=1.0):
    """A baseline and an endline without attrition. Each block has its own chance of treatment and its own level."""
    random = np.random.default_rng(seed)
    block = random.integers(len(chances), size=people)
    arm = (random.random(people) < np.array(chances)[block]).astype(int)
    level = random.normal(size=people) + 2 * block
    fixed = pd.DataFrame({"pid": np.arange(people) + 1, "block": block, "arm": arm})
    waves = [
        fixed.assign(year=2001 + wave, y=level + 0.5 * random.normal(size=people) + effect * arm * wave)
        for wave in (0, 1)
    ]
    return pd.concat(waves, ignore_index=True).sort_values(["pid", "year"], ignore_index=True)


def check(long, outcome, terms=(), panel=None, **options):
    loaded = pybridge.load_panel(long.assign(answered=1), id="pid", wave="year", responded="answered", **panel or {})
    return pybridge.robustness(loaded, outcome, list(terms), **{"replicates": 50} | options)
