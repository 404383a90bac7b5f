"""Small simulated panels whose truth is known."""

import numpy as np
import pandas as pd
from scipy.special import expit

import pybridge


def answers(people=2000, waves=12, seed=0, shock=0.0):
    """Person × wave. People differ, a miss breeds another, and odd-numbered people are the less willing."""
    random = np.random.default_rng(seed)
    reluctance = 0.8 * random.standard_normal(people) + 0.8 * (np.arange(people) % 2)
    answered = np.ones((people, waves), dtype=bool)
    run = np.zeros(people)
    for wave in range(1, waves):
        risk = expit(-2.8 + reluctance + 1.7 * np.minimum(run, 4) + shock * random.standard_normal())
        answered[:, wave] = random.random(people) > risk
        run = (run + 1) * ~answered[:, wave]
    return answered


def frame_of(answered, **columns):
    """Each further column is a person × wave grid, or has one value a person."""
    person, wave = np.indices(answered.shape).reshape(2, -1)
    frame = pd.DataFrame({"pid": person + 1, "wave": wave + 1, "responded": answered.ravel() * 1})
    frame["sex"] = np.where(person % 2, "male", "female")
    return frame.assign(**{name: grid.ravel() if grid.ndim == 2 else grid[person] for name, grid in columns.items()})


def load(frame, **options):
    return pybridge.load_panel(frame, id="pid", wave="wave", responded="responded", **options)


def panel_of(answered, **options):
    return load(frame_of(answered), **options)


def two_state_answers(people=2000, waves=5, stay=0.8, come_back=0.0, seed=0):
    """Person × wave. Everybody has one chance of answering after an answer, and another after a miss."""
    errors = np.random.default_rng(seed).random((people, waves))
    answered = np.ones((people, waves), dtype=bool)
    for wave in range(1, waves):
        answered[:, wave] = errors[:, wave] < np.where(answered[:, wave - 1], stay, come_back)
    return answered
