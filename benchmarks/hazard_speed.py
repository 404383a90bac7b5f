"""Time and memory of the hazard model on a simulated panel with 300 candidates, and hdm on the same stacked matrix.

Our time is the whole call on a loaded panel, stacking included. The memory is the process's peak, with the DataFrame.
"""

import argparse
import resource
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import pybridge
from pybridge.effects.hdm import problem_of
from pybridge.r.bridge import call_r

WAVES, CANDIDATES = 11, 300


def long_file(person_waves, treatments, scales, gaps=0.0):
    """About so many person-waves at risk. Answers change from wave to wave; `scales` of them have five points."""
    random = np.random.default_rng(0)
    people = int(person_waves / (WAVES - 1) / 0.865)
    rows = people * WAVES
    columns = {"id": np.repeat(np.arange(people) + 1, WAVES), "wave": np.tile(np.arange(WAVES) + 1, people)}
    latent = random.standard_normal(rows)
    for number in range(CANDIDATES):
        own = np.repeat(random.standard_normal(people), WAVES)
        latent = 0.5 * latent + 0.6 * own + 0.62 * random.standard_normal(rows)
        columns[f"x{number}"] = np.clip(np.round(latent + 3), 1, 5) if number >= CANDIDATES - scales else latent
    for number in range(treatments):
        columns[f"d{number}"] = (columns[f"x{number}"] + random.logistic(size=rows) > 0) * 1.0
    index = -2.1 + 0.3 * columns["d0"] + 0.3 * columns["x0"] - 0.2 * columns["x7"] + 0.2 * columns["x12"]
    misses_next = (random.random(rows) < expit(index)).reshape(people, WAVES)
    columns["responded"] = np.column_stack([np.ones(people), ~misses_next[:, :-1]]).ravel()
    for number in range(CANDIDATES if gaps else 0):
        columns[f"x{number}"][random.random(rows) < gaps] = np.nan
    return pd.DataFrame(columns, copy=False)


def fit(frame, **options):
    panel = pybridge.load_panel(frame, id="id", wave="wave")
    start = time.perf_counter()
    result = pybridge.estimate_effects(panel, "dropout", "d*", **options)
    return result, time.perf_counter() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=300_000)
    parser.add_argument("--treatments", type=int, default=5)
    parser.add_argument("--scales", type=int, default=0)
    parser.add_argument("--gaps", type=float, default=0, help="the share of answers that are missing")
    parser.add_argument("--hdm", action="store_true", help="time hdm in place of the default")
    parser.add_argument("--paper", action="store_true", help="also work out all that is saved with the result")
    arguments = parser.parse_args()
    fit(long_file(3000, 1, 150))  # loads the compiled kernels
    frame = long_file(arguments.rows, arguments.treatments, arguments.scales, arguments.gaps)
    if arguments.hdm:
        problem = problem_of(fit(frame, method="hdm")[0].design)
        inputs = {"x": problem.x, "y": problem.y, "treatments": problem.treatments}
        reply = call_r(Path(__file__).with_name("hazard_hdm.R"), "hdm_seconds", ["hdm"], **inputs)
        print(f"hdm on {problem.x.shape[0]:,} × {problem.x.shape[1]}: {reply['seconds'][0]:.1f} s")
    else:
        result, seconds = fit(frame)
        report = f"{len(result.design.outcome):,} person-waves: {seconds:.2f} s"
        if arguments.paper:
            start = time.perf_counter()
            result.tables()
            report += f", and {time.perf_counter() - start:.2f} s for all tables"
        print(f"{report}; peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024e-9:.2f} GB")
