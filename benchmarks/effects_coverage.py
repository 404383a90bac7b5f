"""How often the 95% intervals hold the true effects, and how long they are."""

import argparse
import time
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import pybridge
from benchmarks.effects_designs import HARD, SPARSE
from benchmarks.effects_planted import planted_designs

METHODS = ("double-selection", "optimal-instrument", "cross-fit", "hdm", "DoubleML")


def double_ml(data, options):
    """DoubleML's logistic model for the first treatment, with boosted trees as its learners."""
    from doubleml import DoubleMLData, DoubleMLLPLR
    from lightgbm import LGBMClassifier, LGBMRegressor

    term = options["treatments"][0]
    numbers = data.astype(float)
    settings = {"n_estimators": 60, "num_leaves": 8, "max_bin": 31, "verbose": -1, "n_jobs": 1}
    for_treatment = LGBMClassifier if numbers[term].nunique() == 2 else LGBMRegressor
    with warnings.catch_warnings(action="ignore"):
        model = DoubleMLLPLR(
            DoubleMLData(numbers, "y", term, force_all_x_finite="allow-nan"),
            LGBMClassifier(**settings),
            LGBMRegressor(**settings),
            for_treatment(**settings),
            n_folds=3,
            n_folds_inner=3,
            score="instrument",
        ).fit()
    low, high = model.confint().iloc[0]
    ends = {"conf_low": low, "conf_high": high, "joint_low": low, "joint_high": high}
    return pd.DataFrame({"term": [term], "estimate": model.coef[0], **ends})


def one_run(design, seed, method):
    data, options, truth = design(np.random.default_rng(seed))
    if method == "DoubleML":
        np.random.seed(seed[-1])  # noqa: NPY002  DoubleML has no seed of its own
        table = double_ml(data, options)
    else:
        table = pybridge.estimate_effects(data, **options, method=method, repeats=1).table
    true = table["term"].map(truth)
    return {
        "pointwise": true.between(table["conf_low"], table["conf_high"]).mean(),
        "joint": true.between(table["joint_low"], table["joint_high"]).all(),
        "bias": (table["estimate"] - true).iloc[0],
        "length": np.log(table["conf_high"] - table["conf_low"]).mean(),
    }


def coverage(design, runs, method=METHODS[0], seed=0, jobs=1):
    """A term without an estimate counts as not covered. `bias` is the first term's, and `length` a geometric mean."""
    means = pd.DataFrame(Parallel(jobs)(delayed(one_run)(design, [seed, run], method) for run in range(runs))).mean()
    return means.to_dict() | {"length": np.exp(means["length"])}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400)
    parser.add_argument("--method", choices=METHODS, default=METHODS[0])
    parser.add_argument("--only", nargs="+", default=[""], help="parts of the designs' names")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1)
    for survey in ("campus", "gss", "anes", "sce"):
        parser.add_argument(f"--{survey}", metavar="FILE")
    given = parser.parse_args()
    makers = {name: lambda design=design: design for name, design in (SPARSE | HARD).items()}
    makers |= planted_designs(given.campus, given.gss, given.anes, given.sce)
    for name, make in makers.items():
        if any(part in name for part in given.only):
            start = time.process_time()
            figures = coverage(make(), given.runs, given.method, given.seed, given.jobs)
            shown = "  ".join(f"{key} {value:.4f}" for key, value in figures.items())
            print(f"{name:34} {shown}  ({time.process_time() - start:.0f} s)", flush=True)
