"""`score`, `monitor` and `evaluate` on a simulated panel of 2,000 people and 5,000 columns.

    python -m benchmarks.many_columns FOLDER

The files are written to FOLDER and kept for the next run. Each call gets a panel that has just been opened, so its
time includes reading, judging and screening every column. Times are CPU seconds.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import pybridge
from pybridge.panels import Panel

PEOPLE = 2_000
COLUMNS = 5_000
WAVES = 5
LAYOUTS = ["wide", "recruitment", "long"]
LABELS = {-1: "no answer", 1: "never", 2: "rarely", 3: "sometimes", 4: "often", 5: "always"}


def long_frame(items: int) -> pd.DataFrame:
    """Half of the items are labelled scales and half are amounts. One in fifty goes with the risk of missing a wave."""
    random = np.random.default_rng(0)
    reluctance = np.tile(random.standard_normal(PEOPLE), WAVES)
    wave = np.repeat(np.arange(1, WAVES + 1), PEOPLE)
    responded = (wave == 1) | (random.random(len(wave)) > expit(reluctance - 1.5))
    frame = {"id": np.tile(np.arange(PEOPLE), WAVES), "wave": wave, "responded": responded.astype(np.int8)}
    frame["days"] = np.where(responded, random.poisson(4, len(wave)), np.nan)
    for item in range(items):
        latent = random.standard_normal(len(wave)) + 0.3 * reluctance * (item % 50 == 0)
        values = np.clip(np.round(3 + latent), 1, 5) if item % 2 else np.round(40 * np.exp(latent / 3))
        values[random.random(len(wave)) < 0.02] = -1
        frame[f"q{item}x"] = np.where(responded, values, np.nan).astype(np.float32)
    return pd.DataFrame(frame)


def by_person(long: pd.DataFrame) -> pd.DataFrame:
    wide = long.pivot(index="id", columns="wave")
    return wide.set_axis([f"{name}_w{wave}" for name, wave in wide.columns], axis=1).reset_index()


def write(path: Path, layout: str) -> None:
    """Write 5,000 columns: over all waves ("wide"), at the first wave ("recruitment") or at each wave ("long")."""
    frame = long_frame(COLUMNS // WAVES if layout == "wide" else COLUMNS)
    scales = set(frame.columns[5::2])
    if layout == "wide":
        frame = by_person(frame)
    elif layout == "recruitment":
        first_answers = frame[frame["wave"] == 1].drop(columns=["wave", "responded", "days"])
        frame = by_person(frame[["id", "wave", "responded", "days"]]).merge(first_answers, on="id")
    labels = {name: LABELS for name in frame if name.partition("_")[0] in scales}
    frame.to_stata(path, version=118, write_index=False, value_labels=labels)


def opened(path: Path, layout: str, **options) -> Panel:
    if layout != "long":
        return pybridge.load_panel(path, id="id", responded="responded_w{wave}", days_late="days_w{wave}", **options)
    return pybridge.load_panel(path, id="id", wave="wave", responded="responded", days_late="days", **options)


def seconds(path: Path, layout: str) -> dict[str, float]:
    listed = pybridge.score(opened(path, layout, waves=list(range(1, WAVES))), budget=400, holdout=0.5).table
    calls = {
        "score": pybridge.score,
        "monitor": lambda panel: pybridge.monitor(panel, day=3),
        "evaluate": lambda panel: pybridge.evaluate(panel, listed),
    }
    times = {}
    for name, call in calls.items():
        start = time.process_time()
        panel = opened(path, layout)
        call(panel)
        times[name] = time.process_time() - start
    start = time.process_time()
    pybridge.score(panel)
    return times | {"score after evaluate": time.process_time() - start}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--layout", action="append", choices=LAYOUTS)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for layout in arguments.layout or LAYOUTS:
        file = arguments.folder / f"simulated_{layout}.dta"
        if not file.exists():
            write(file, layout)
        print(layout, *(f"{name} {took:.1f} s" for name, took in seconds(file, layout).items()), sep=" | ", flush=True)
