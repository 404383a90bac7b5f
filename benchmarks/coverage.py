"""How often the 95% intervals hold the true effects."""

import argparse
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from benchmarks.designs import DESIGNS, planted
from pybridge.archive import as_dataset
from pybridge.declarations.effects import EffectsOptions
from pybridge.effects import estimators
from pybridge.effects.analysis import analyse
from pybridge.effects.design import make_design
from pybridge.effects.selection import select

METHODS = ("double-selection", "optimal-instrument", "cross-fit", "naive", "DoubleML")


def double_ml(design, term=0):
    """DoubleML's logistic model for one term, with lasso learners at a fixed penalty, which is its fastest fair use."""
    from doubleml import DoubleMLData, DoubleMLLPLR
    from sklearn.linear_model import Lasso, LogisticRegression

    controls = design.controls
    x = np.column_stack([np.delete(design.base, [0, term + 1], axis=1), controls.matrix.take(controls.optional)])
    x, d, rows = (x - x.mean(axis=0)) / x.std(axis=0), design.base[:, term + 1], len(x)
    rate = np.sqrt(np.log(x.shape[1]) / rows)
    outcome = LogisticRegression(
        l1_ratio=1, C=1 / (rows * rate * design.outcome.std()), solver="liblinear", intercept_scaling=10
    )
    centred = pd.DataFrame(x).add_prefix("x").assign(y=design.outcome, d=(d - d.mean()) / d.std())
    with warnings.catch_warnings(action="ignore"):
        model = DoubleMLLPLR(
            DoubleMLData(centred, "y", "d"), outcome, Lasso(alpha=rate / 10), Lasso(alpha=rate), score="instrument"
        ).fit()
    unit = d.std() * design.terms[term].unit
    return model.coef[0] / unit, model.se[0] / unit


def one_run(make, seed, methods):
    data, options, truth = make(np.random.default_rng(seed))
    design, rows = make_design(as_dataset(data), EffectsOptions.parse(options)), []
    for method in methods:
        if method in ("naive", "DoubleML"):
            if method == "naive":
                solution = estimators.coefficients_of(design, select(design, design.sampling.weights).first)
                units = np.array([term.unit for term in design.terms])
                estimates, errors = solution.coefficients / units, solution.uncertainty.errors / units
            elif design.sampling.complex or not design.logit:  # it takes neither weights nor clusters
                continue
            else:
                np.random.seed(seed[-1])  # noqa: NPY002  DoubleML has no seed of its own
                estimates, errors = np.array([double_ml(design)]).T
            true = np.array([truth[term.name] for term in design.terms])[: len(estimates)]
            rows.append(
                (method, np.mean(np.abs(estimates - true) < 1.96 * errors), np.nan, ((estimates - true) / errors)[0])
            )
        else:
            table = analyse(replace(design, options=design.options.but(method=method, repeats=1))).table
            true = table["term"].map(truth)
            pointwise, joint = (true.between(table[f"{kind}_low"], table[f"{kind}_high"]) for kind in ("conf", "joint"))
            rows.append(
                (method, pointwise.mean(), joint.all() * 1.0, ((table["estimate"] - true) / table["std_error"])[0])
            )
    return rows


def coverage(make, runs, methods=METHODS[:1], peer_runs=0, seed=0, jobs=1):
    """A term that could not be estimated counts as not covered."""
    work = (
        delayed(one_run)(make, [seed, run], [name for name in methods if name != "DoubleML" or run < peer_runs])
        for run in range(runs)
    )
    rows = pd.DataFrame(
        [row for found in Parallel(jobs)(work) for row in found],
        columns=["method", "pointwise", "simultaneous", "bias_in_se"],
    )
    return rows.groupby("method", sort=False).mean().assign(runs=rows["method"].value_counts())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--peer-runs", type=int, default=100, help="for DoubleML, which is slow")
    parser.add_argument("--methods", nargs="+", default=METHODS)
    parser.add_argument("--real", nargs="+", action="append", default=[], metavar="FILE OUTCOME TREATMENT")
    parser.add_argument("--only", nargs="+", help="some of the designs")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1)
    given = parser.parse_args()
    designs = DESIGNS | {
        f"planted in {Path(path).stem}": planted(path, outcome, terms) for path, outcome, *terms in given.real
    }
    for name in given.only or designs:
        table = coverage(designs[name], given.runs, given.methods, given.peer_runs, given.seed, given.jobs)
        print(f"\n{name}\n{table.round(3)}", flush=True)
