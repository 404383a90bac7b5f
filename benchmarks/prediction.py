"""The recommended model on ten real panels, opened with only an id, a wave and a status.

    python -m benchmarks.prediction DATA_FOLDER [--noise 1000] [--panel nlsy97]

Figures are mean AUROC without the first test wave, overall / among the last wave's respondents. The shipped model
leaves out by itself what it learned from the panel and from any other of the same study.
"""

import argparse

import numpy as np
import pandas as pd

import pybridge
from benchmarks.real_panels import RECIPES, bare, data_file
from pybridge.panels.recipe import read_recipe


def aurocs(panel, learner="recommended", **options):
    means = pybridge.backtest(panel, learners=learner, **options).means.iloc[0]
    return f"{means['auroc']:.3f} / {means['auroc_respondents']:.3f}"


def with_and_without_noise(key, folder, count, future):
    """Half of the added columns are normal, and half take four values. All are empty in missed waves."""
    recipe = bare(key, folder).recipe
    frame = pybridge.read_archive(data_file(key, folder)).frame
    random = np.random.default_rng(0)
    noise = random.standard_normal((len(frame), count), dtype=np.float32)
    noise[:, ::2] = random.integers(1, 5, noise[:, ::2].shape, dtype=np.int8)
    status = next(iter(recipe.status.column), None)
    if status:
        noise[frame[status] != 1] = np.nan
    keys = {"name": recipe.name, "id": recipe.id, "wave": recipe.wave, "responded": status, "future": future}
    noisy = frame.join(pd.DataFrame(noise, columns=[f"noise{number}x" for number in range(count)]))
    return [aurocs(pybridge.load_panel(data, **keys)) for data in (frame, noisy)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--panel", action="append", choices=RECIPES)
    parser.add_argument("--noise", type=int, help="add this many columns of noise")
    arguments = parser.parse_args()
    for key in arguments.panel or RECIPES:
        suspect = read_recipe(RECIPES[key]).get("future")
        if arguments.noise:
            figures = with_and_without_noise(key, arguments.folder, arguments.noise, suspect)
            print(key, "without and with noise:", *figures, sep=" | ", flush=True)
            continue
        panel = bare(key, arguments.folder, future=suspect)
        figures = {
            "missed the last wave": aurocs(panel, "missed-last"),
            "starting model alone": aurocs(panel, "pretrained"),
            "history alone": aurocs(bare(key, arguments.folder, predictors="listed")),
            "whole file": aurocs(panel),
        }
        if suspect:
            figures["with the suspect columns"] = aurocs(bare(key, arguments.folder))
        print(key, *(f"{name}: {value}" for name, value in figures.items()), sep=" | ", flush=True)
