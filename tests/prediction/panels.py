"""Simulated panels whose true risks are known."""

import numpy as np
import pandas as pd
from scipy.special import expit

import pybridge


def responses(seed=0, people=3000, waves=8, level=-2.5, push=0.0):
    """Person × wave. People differ, a miss makes the next likelier, and `push` is added to the log-odds of a miss."""
    random = np.random.default_rng(seed)
    log_odds = level + random.standard_normal((people, 1)) + np.broadcast_to(push, (people, waves))
    responded = np.ones((people, waves), dtype=bool)
    for wave in range(1, waves):
        responded[:, wave] = random.random(people) > expit(log_odds[:, wave] + 2.5 * ~responded[:, wave - 1])
    return responded


def long_frame(responded, **columns):
    """Each column is person × wave, or person × 1 if it is fixed, and is empty in missed waves."""
    person, wave = np.indices(responded.shape).reshape(2, -1)
    answers = {name: np.where(responded, grid, np.nan).ravel() for name, grid in columns.items()}
    return pd.DataFrame({"pid": person, "wave": wave + 1, "responded": responded.ravel() * 1, **answers})


def panel_from(responded, recipe=None, **columns):
    frame = long_frame(responded, **columns)
    return pybridge.load_panel(frame, id="pid", wave="wave", responded="responded", **recipe or {})
