"""The default backtest against a plain scikit-learn loop on real panels: the time, and each learner's figures.

    python -m benchmarks.prediction_learners DATA_FOLDER [--panel nlsy97]

Both sides get the predictors that the panel's recipe lists. pybridge's time is also given with the recommended model
drawing on the whole file, which the loop has no counterpart of. Times are CPU seconds on one core.
"""

import argparse
import os
import time

from threadpoolctl import threadpool_limits

import pybridge
from benchmarks.plain_loop import plain_loop
from benchmarks.real_panels import RECIPES, with_recipe


def timed(work, *arguments):
    start = time.process_time()
    with threadpool_limits(1):
        result = work(*arguments)
    return result, time.process_time() - start


def training_rows(experiment, tasks):
    return sum(known.asked.sum() for task in tasks for known in experiment.window(task))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--panel", action="append", choices=RECIPES)
    parser.add_argument("--every", type=int, default=1, help="run the loop on every nth wave, and scale its time up")
    arguments = parser.parse_args()
    os.environ["LOKY_MAX_CPU_COUNT"] = "1"
    plain_loop(pybridge.backtest(with_recipe("illinois_wellness", arguments.folder)).experiment)  # loads all code
    for key in arguments.panel or RECIPES:
        run, listed_seconds = timed(pybridge.backtest, with_recipe(key, arguments.folder, predictors="listed"))
        _, whole_seconds = timed(pybridge.backtest, with_recipe(key, arguments.folder, predictors="all"))
        trained = [task for task in run.experiment.tasks if task.allowed]
        sample = trained[arguments.every // 2 :: arguments.every]
        loop, sample_seconds = timed(plain_loop, run.experiment, sample)
        loop_seconds = sample_seconds * training_rows(run.experiment, trained) / training_rows(run.experiment, sample)
        print(f"\n{key}: loop {loop_seconds:.1f} s")
        for name, seconds in (("listed predictors", listed_seconds), ("whole file", whole_seconds)):
            print(f"pybridge, {name}: {seconds:.2f} s, {loop_seconds / seconds:.1f} times as fast")
        both = run.table.merge(loop, on=["wave", "learner", "setting"], suffixes=("", "_loop"))
        means = both.groupby("learner")[["auroc", "auroc_loop", "mean_risk", "mean_risk_loop"]].mean()
        print(means.round(4).to_string(), flush=True)
