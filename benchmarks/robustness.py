"""How much of a coefficient's bias `robustness` leaves, and how its intervals and tests behave.

    python -m benchmarks.robustness bias FOLDER [--runs 200] [--design 0]    # planted rules
    python -m benchmarks.robustness random FOLDER                            # random dropout
    python -m benchmarks.robustness mice FOLDER --runs 20                    # needs Rscript with mice

FOLDER holds the files that robustness_designs.py names; docs/benchmarks/robustness.md says where they come from.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import pybridge
from benchmarks import robustness_designs as designs

REPLICATES = 100
IMPUTATIONS = 5


def check(design, sample, present, seed):
    panel = pybridge.load_panel(designs.as_long(designs.as_seen(design, sample), present), id="id", wave="wave")
    return pybridge.robustness(panel, design.outcome, design.terms, replicates=REPLICATES, seed=seed, **design.options)


def bias(design, folder, runs):
    """The bias is measured against each sample's own estimate without attrition, which takes out most of the noise."""
    truth = designs.truth(design, folder)
    rows = []
    for run in range(runs):
        sample, present = designs.draw(design, folder, np.random.default_rng(run))
        row = check(design, sample, present, run).table.set_index("term").loc[design.term]
        weights = {
            "full": np.ones(present.shape),
            "by_hand": designs.hand_made_weights(design, sample, present),
            "informed": designs.hand_made_weights(design, sample, present, knows_the_rule=True),
        }
        rows.append(row.to_dict() | {name: designs.coefficient(design, sample, each) for name, each in weights.items()})
    found = pd.DataFrame(rows)
    planted = (found["unweighted"] - found["full"]).mean()
    errors = {name: np.sqrt(np.mean((found[name] - truth) ** 2)) for name in ("estimate", "by_hand", "informed")}
    return {
        "bias in SE": planted / found["full"].std(),
        "left": (found["estimate"] - found["full"]).mean() / planted,
        "±": (found["estimate"] - found["full"]).sem() / abs(planted),
        "left by hand": (found["by_hand"] - found["full"]).mean() / planted,
        "coverage": ((found["conf_low"] <= truth) & (truth <= found["conf_high"])).mean(),
        "SE / SD": found["std_error"].mean() / found["estimate"].std(),
        "RMSE / by hand": errors["estimate"] / errors["by_hand"],
        "RMSE / informed": errors["estimate"] / errors["informed"],
    }


def under_random_dropout(design, folder, runs):
    truth = designs.truth(design, folder)
    rows = []
    for run in range(runs):
        sample, present = designs.draw(design, folder, np.random.default_rng(run), strength=0)
        result = check(design, sample, present, run)
        row = result.table.set_index("term").loc[design.term]
        length = (row["conf_high"] - row["conf_low"]) / (row["unweighted_conf_high"] - row["unweighted_conf_low"])
        p_values = dict(result.tests.to_numpy()) | {"the term's difference": row["difference_p_value"]}
        rejects = {name: p_value < 0.05 for name, p_value in p_values.items() if "among" not in name}
        square = (row["difference"] / row["difference_std_error"]) ** 2
        covers = row["conf_low"] <= truth <= row["conf_high"]
        rows.append(rejects | {"its mean t²": square, "coverage": covers, "length": length})
    return pd.DataFrame(rows).astype(float).mean().to_dict()


def imputed(design, samples):
    """For each (sample, present), some completed samples from mice with its defaults on the wide table."""
    with tempfile.TemporaryDirectory() as folder:
        for run, (sample, present) in enumerate(samples):
            fixed = [name for name, grid in sample.items() if (grid == grid[:, :1]).all()]
            wide = {
                f"{name}.{wave}": np.where(present[:, wave], grid[:, wave], np.nan)
                for name, grid in designs.as_seen(design, sample).items()
                for wave in range(1 if name in fixed else present.shape[1])
                if np.isfinite(grid[0, wave])
            }
            pd.DataFrame(wide).to_csv(Path(folder) / f"{run}.csv", index=False)
        script = Path(__file__).with_name("robustness_mice.R")
        subprocess.run(["Rscript", script, folder, str(len(samples)), str(IMPUTATIONS)], check=True)
        for run, (sample, _) in enumerate(samples):
            completed = pd.read_csv(Path(folder) / f"{run}.completed.csv").groupby(".imp")
            yield [{name: _completed(name, grid, table) for name, grid in sample.items()} for _, table in completed]


def _completed(name, grid, table):
    """mice leaves out a column that another determines, as age does age a year later. Those keep their true values."""
    filled = table.reindex(columns=[f"{name}.{wave}" for wave in range(grid.shape[1])]).to_numpy()
    return np.where(np.isnan(filled), grid, filled)


def beside_mice(design, folder, runs):
    truth = designs.truth(design, folder)
    samples = [designs.draw(design, folder, np.random.default_rng(run)) for run in range(runs)]
    rows = []
    for run, ((sample, present), completed) in enumerate(zip(samples, imputed(design, samples), strict=True)):
        everybody = np.ones(present.shape)
        row = check(design, sample, present, run).table.set_index("term").loc[design.term]
        pooled = np.mean([designs.coefficient(design, each, everybody) for each in completed])
        rows.append((designs.coefficient(design, sample, everybody), row["unweighted"], pooled, row["estimate"]))
    full, unweighted, pooled, ours = np.array(rows).T
    return {
        "left by mice": np.mean(pooled - full) / np.mean(unweighted - full),
        "RMSE / mice": np.sqrt(np.mean((ours - truth) ** 2) / np.mean((pooled - truth) ** 2)),
    }


if __name__ == "__main__":
    parts = {"bias": bias, "random": under_random_dropout, "mice": beside_mice}
    parser = argparse.ArgumentParser()
    parser.add_argument("part", choices=parts)
    parser.add_argument("folder")
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--design", type=int, nargs="*", default=range(len(designs.DESIGNS)))
    given = parser.parse_args()
    for number in given.design:
        design = designs.DESIGNS[number]
        figures = parts[given.part](design, given.folder, given.runs)
        shown = "; ".join(f"{name} {value:.3f}" for name, value in figures.items())
        print(f"{number} {design.panel}, {design.kind}, {' × '.join(design.leaving)}: {shown}", flush=True)
