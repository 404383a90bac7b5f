"""Time and memory of the hazard model on a simulated panel, and hdm on the same stacked matrix.

Our time is the processor's, for the whole call on a loaded panel. The memory is the peak, with the DataFrame.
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


def long_file(person_waves, treatments, scales, gaps=0.0, waves=11, candidates=300):
    """About so many person-waves at risk. Answers change from wave to wave; `scales` of them have five points."""
    random = np.random.default_rng(0)
    people = int(person_waves / (waves - 1) / 0.865)
    rows = people * waves
    columns = {"id": np.repeat(np.arange(people) + 1, waves), "wave": np.tile(np.arange(waves) + 1, people)}
    latent = random.standard_normal(rows)
    for number in range(candidates):
        own = np.repeat(random.standard_normal(people), waves)
        latent = 0.5 * latent + 0.6 * own + 0.62 * random.standard_normal(rows)
        columns[f"x{number}"] = np.clip(np.round(latent + 3), 1, 5) if number >= candidates - scales else latent
    for number in range(treatments):
        columns[f"d{number}"] = (columns[f"x{number}"] + random.logistic(size=rows) > 0) * 1.0
    index = -2.1 + 0.3 * columns["d0"] + 0.3 * columns["x0"] - 0.2 * columns["x7"] + 0.2 * columns["x12"]
    misses_next = (random.random(rows) < expit(index)).reshape(people, waves)
    columns["responded"] = np.column_stack([np.ones(people), ~misses_next[:, :-1]]).ravel()
    for number in range(candidates if gaps else 0):
        columns[f"x{number}"][random.random(rows) < gaps] = np.nan
    return pd.DataFrame(columns, copy=False)


def fit(frame, **options):
    panel = pybridge.load_panel(frame, id="id", wave="wave")
    start = time.process_time()
    result = pybridge.estimate_effects(panel, "dropout", "d*", **options)
    return result, time.process_time() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=300_000)
    parser.add_argument("--treatments", type=int, default=5)
    parser.add_argument("--waves", type=int, default=11)
    parser.add_argument("--candidates", type=int, default=300)
    parser.add_argument("--scales", type=int, default=0)
    parser.add_argument("--gaps", type=float, default=0, help="the share of answers that are missing")
    parser.add_argument("--hdm", action="store_true", help="time hdm in place of the default")
    parser.add_argument("--paper", action="store_true", help="also work out all that is saved with the result")
    arguments = parser.parse_args()
    fit(long_file(3000, 1, 150))  # loads the compiled kernels
    frame = long_file(
        arguments.rows, arguments.treatments, arguments.scales, arguments.gaps, arguments.waves, arguments.candidates
    )
    if arguments.hdm:
        problem = problem_of(fit(frame, method="hdm")[0].design)
        inputs = {"x": problem.x, "y": problem.y, "treatments": problem.treatments}
        reply = call_r(Path(__file__).with_name("hazard_hdm.R"), "hdm_seconds", ["hdm"], **inputs)
        print(f"hdm on {problem.x.shape[0]:,} × {problem.x.shape[1]}: {reply['seconds'][0]:.1f} s")
    else:
        result, seconds = fit(frame)
        report = f"{len(result.design.outcome):,} person-waves: {seconds:.2f} s"
        if arguments.paper:
            start = time.process_time()
            result.tables()
            report += f", and {time.process_time() - start:.2f} s for all tables"
        print(f"{report}; peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024e-9:.2f} GB")
