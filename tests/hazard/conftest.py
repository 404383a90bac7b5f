import numpy as np
import pandas as pd
import pytest

import pybridge
from benchmarks import hazard_designs as designs

#: One letter a wave: answered, refused, no contact, not invited, dead, withdrew; a dot is no row.
LETTERS = {"a": 1, "r": 2, "n": 3, "-": 4, "d": 5, "w": 6}


def panel_from(histories, **keys):
    """A person for each history."""
    rows = [
        (person + 1, wave + 1, LETTERS[letter])
        for person, history in enumerate(histories)
        for wave, letter in enumerate(history)
        if letter != "."
    ]
    frame = pd.DataFrame(rows, columns=["id", "wave", "status"])
    return pybridge.load_panel(frame, **{"id": "id", "wave": "wave", "status": designs.STATUS} | keys)


def simulated_file(name, people=900, noise=2, seed=0, **changes):
    """A long file of one of the benchmark's designs, the keys of its recipe, and the simulation behind it."""
    design = designs.Design(**vars(designs.DESIGNS[name]) | changes)
    random = np.random.default_rng(seed)
    simulated = designs.simulate(design, people, random)
    return designs.long_file(simulated, noise, random), designs.recipe(design), simulated


def simulated_panel(name, **options):
    frame, keys, _ = simulated_file(name, **options)
    return pybridge.load_panel(frame, **keys)


@pytest.fixture(scope="session")
def surveyed():
    """Cohorts, households, strata, weights and censoring at once, with a labelled treatment that is fixed."""
    frame, keys, _ = simulated_file("all four", returning=-0.5)
    random = np.random.default_rng(1)
    frame["design_weight"] = random.uniform(0.5, 3, 901)[frame["id"]]
    frame["zone"] = frame["home"] % 7
    frame["mode"] = pd.Categorical.from_codes(random.integers(3, size=901)[frame["id"]], ["web", "paper", "phone"])
    return frame, keys | {"weight": "design_weight", "strata": "zone"}
