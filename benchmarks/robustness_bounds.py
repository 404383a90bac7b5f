"""How often the bounds' intervals hold a trial's effect, and the time of `robustness` beside mice's.

    python -m benchmarks.robustness_bounds coverage FOLDER [--runs 400]
    python -m benchmarks.robustness_bounds speed                            # needs Rscript with mice

The trials are drawn from the real people of robustness_designs.py, with a planted effect.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import pybridge
from benchmarks import robustness_designs as designs
from pybridge.declarations.robustness import RobustnessOptions
from pybridge.reanalysis.sample import sample_of
from pybridge.reanalysis.specification import specify
from pybridge.reanalysis.trials import check_trial

PEOPLE = 2000
#: Name -> the outcome, how many more of the treated answer, and the design. Those further respondents have the lowest
#: outcomes, as far as chance allows, so that the effect lies at or near the end of the bounds, where coverage is worst.
TRIALS = {
    "plain": ("hsat", 0.1, ""),
    "equal response": ("hsat", 0.0, ""),
    "yes/no outcome": ("doctor", 0.1, ""),
    "blocks with unequal chances": ("hsat", 0.1, "blocks"),
    "80 assigned clusters": ("hsat", 0.1, "cluster"),
    "three arms": ("income", 0.1, "arms"),
}


def draw(name, folder, random):
    """A long table of a baseline and an endline, and the true effect, which is the same for everybody."""
    outcome, surplus, design = TRIALS[name]
    grids = designs.population("SOEP health", folder)
    drawn = random.integers(len(grids["age"]), size=PEOPLE)
    before, after = grids[outcome][drawn, :2].T
    people = pd.DataFrame({"id": np.arange(PEOPLE) + 1, "group": grids["working"][drawn, 0]})
    chance = np.where(people["group"], 0.3, 0.7) if design == "blocks" else 0.5
    people["arm"] = random.integers(3, size=PEOPLE) if design == "arms" else (random.random(PEOPLE) < chance) * 1
    if design == "cluster":
        people["group"] = np.arange(PEOPLE) % 80
        people["arm"] = people["group"] % 2
        after = after + random.normal(0, 0.7, 80)[people["group"]]
    is_treated = people["arm"].to_numpy() > 0
    is_low = pd.Series(after + 1e-6 * random.random(PEOPLE)).rank(pct=True).to_numpy() < surplus / 0.8
    answers = (random.random(PEOPLE) < 0.8) & (is_treated | ~is_low)
    effect = 0.0 if outcome == "doctor" else 0.5
    waves = [people.assign(wave=1, y=before), people.assign(wave=2, y=after + effect * is_treated)[answers]]
    return pd.concat(waves), effect, {design: "group"} if design in ("blocks", "cluster") else {}


def coverage(folder, runs):
    """The weights play no part in the bounds, and are not made."""
    for name in TRIALS:
        tables = []
        for run in range(runs):
            long, effect, design = draw(name, folder, np.random.default_rng(run))
            options = RobustnessOptions(outcome="y", arm="arm", **design)
            model = specify(pybridge.load_panel(long, id="id", wave="wave").with_design(options.cluster, None), options)
            tables.append(check_trial(model, sample_of(model, options), options, model.variables(), {}).bounds)
        table = pd.concat(tables)
        table = table.assign(covers=table.eval(f"conf_low <= {effect} <= conf_high"), width=table.eval("high - low"))
        means = table.groupby("method")[["covers", "width"]].mean()
        print(
            name,
            *(f"{method} {row.covers:.3f}, width {row.width:.2f};" for method, row in means.iterrows()),
            flush=True,
        )


def speed():
    """5,000 simulated people and five waves, with six answers that change and two that do not. CPU seconds."""
    random = np.random.default_rng(0)
    people, waves = 5000, 5
    sample = {f"x{place}": random.normal(size=(people, 1)) + random.normal(size=(people, waves)) for place in range(6)}
    sample["x0"] += 0.3 * sample["x1"]
    fixed = {"female": random.integers(2, size=people), "age": random.integers(18, 80, people)}
    leaves = random.random((people, waves)) < 0.12 + 0.05 * np.sign(sample["x0"] * sample["x1"])
    present = np.cumsum(leaves, axis=1) - leaves == 0
    long = designs.as_long(sample | {name: np.tile(values[:, None], waves) for name, values in fixed.items()}, present)
    with tempfile.TemporaryDirectory() as folder:
        wide = {
            f"{name}.{wave}": np.where(present, grid, np.nan)[:, wave]
            for name, grid in sample.items()
            for wave in range(waves)
        }
        pd.DataFrame(wide | fixed).to_csv(Path(folder) / "0.csv", index=False)
        subprocess.run(["Rscript", Path(__file__).with_name("robustness_mice.R"), folder, "1", "5"], check=True)
        print("mice, 5 imputations:", (Path(folder) / "0.seconds").read_text().strip())
    for model in ("wave", "pooled", "change", "within"):
        times = []
        for _ in range(4):
            start = time.process_time()
            panel = pybridge.load_panel(long, id="id", wave="wave")
            pybridge.robustness(
                panel, "x0", ["x1", "x2", "age"][: 2 + (model != "within")], model=model, replicates=100
            )
            times.append(time.process_time() - start)
        print(f"{model}: {np.median(times[1:]):.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("part", choices=["coverage", "speed"])
    parser.add_argument("folder", nargs="?")
    parser.add_argument("--runs", type=int, default=400)
    given = parser.parse_args()
    coverage(given.folder, given.runs) if given.part == "coverage" else speed()
