"""Compiling ahead, for an interface that has time to spare before the first analysis."""

import numpy as np
import pandas as pd

import pybridge
from pybridge.arrays import Array
from pybridge.numerics.algebra import independent


def compile_ahead() -> None:
    """Run the analyses that use compiled code on a small made-up panel. It is safe to call from another thread."""
    random = np.random.default_rng(0)
    people, waves = 300, 3
    traits: dict[str, Array] = {f"x{place}": random.normal(size=people) for place in range(4)}
    traits |= {"group": random.integers(0, 4, people), "treated": random.integers(0, 2, people)}
    table = pd.DataFrame(traits).assign(left=lambda table: (3 * table["x0"] + random.logistic(size=people) > 1) * 1)
    table["x1"] += 2 * table["x0"]  # so that the lassos have something to choose
    independent(np.ones((2, 2)))  # its compiled part runs only for columns that repeat each other
    pybridge.estimate_effects(table, "left", ["treated", "x1"])

    long = pd.DataFrame({"id": np.repeat(np.arange(people), waves), "wave": np.tile(np.arange(1, waves + 1), people)})
    long["responded"] = ((long["wave"] == 1) | (random.random(len(long)) < 0.8)) * 1
    pybridge.backtest(pybridge.load_panel(long, id="id", wave="wave", responded="responded"), learners="random-forest")
