"""The default against hdm in R, on several simulated shapes of input, in processor time.

A first fit is the whole call on a DataFrame. A later fit is on a file that was read before, and on which a model with
other treatments has just been fitted. Set OMP_NUM_THREADS=1, or idle threads count too.
"""

import argparse
import statistics
import time

import numpy as np
import pandas as pd
from scipy.special import expit

import pybridge
from benchmarks.effects_designs import correlated
from benchmarks.timing import ratio
from pybridge.effects.hdm import problem_of
from pybridge.r.reference import ask_hdm


def neighbours(random, rows, columns):
    """Standard normal columns, each correlated 0.6 with two others, in random order."""
    return correlated(random, rows, columns, 0.6)[:, random.permutation(columns)]


def with_outcome(random, frame, treatments):
    drivers = frame.iloc[:, [0, 1, 2, -1, -2, -3, -4, -5]].apply(lambda column: pd.factorize(column, sort=True)[0])
    index = (drivers - drivers.mean()) / drivers.std() @ np.resize([0.3, -0.2], 8)
    return frame.assign(y=(random.random(len(frame)) < expit(index - 1.4)) * 1.0), list(frame.columns[:treatments])


def correlated_dummies(random):
    """5,908 × 329, three quarters of them dummies, with 26 binary treatments."""
    x = neighbours(random, 5908, 329)
    x[:, :247] = x[:, :247] > random.uniform(0, 1.3, 247)
    return with_outcome(random, pd.DataFrame(x).add_prefix("x"), 26)


def rating_scales(random):
    """3,000 × 200 five-point scales as categories, which make 800 dummies, with three such treatments."""
    x = np.digitize(neighbours(random, 3000, 200), [-1.2, -0.4, 0.4, 1.2])
    return with_outcome(random, pd.DataFrame(x).add_prefix("x").astype("category"), 3)


def continuous(random):
    """4,000 × 400 numbers, with 20 numeric treatments."""
    return with_outcome(random, pd.DataFrame(neighbours(random, 4000, 400)).add_prefix("x"), 20)


def common_factors(random):
    """As `correlated_dummies`, but every column shares one of twelve factors, so that nearly all are chosen."""
    x = 0.6 * random.standard_normal((5908, 12))[:, np.arange(329) % 12] + 0.8 * random.standard_normal((5908, 329))
    x[:, :247] = x[:, :247] > random.uniform(0, 1.3, 247)
    return with_outcome(random, pd.DataFrame(x).add_prefix("x"), 26)


SHAPES = {shape.__name__: shape for shape in (correlated_dummies, rating_scales, continuous, common_factors)}


def timed(data, treatments):
    start = time.process_time()
    pybridge.estimate_effects(data, "y", treatments)
    return time.process_time() - start


def first_and_later(frame, treatments, repeats=5):
    """The medians of some runs."""
    others = list(frame.columns[len(treatments) : 2 * len(treatments)])
    first, later = [], []
    for _ in range(repeats):
        first.append(timed(frame, treatments))
        data = pybridge.read_archive(frame)
        timed(data, others)
        later.append(timed(data, treatments))
    return np.array([statistics.median(first), statistics.median(later)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=list(SHAPES))
    for name in parser.parse_args().shapes:
        frame, treatments = SHAPES[name](np.random.default_rng(0))
        before = first_and_later(frame, treatments)
        problem = problem_of(pybridge.estimate_effects(frame, "y", treatments, method="hdm").design)
        theirs = ask_hdm(problem)["processor_seconds"][0]
        first, later = (before + first_and_later(frame, treatments)) / 2  # a shared machine's speed drifts
        ratio(f"{name}, first fit", theirs, first)
        ratio(f"{name}, later fit", theirs, later)
