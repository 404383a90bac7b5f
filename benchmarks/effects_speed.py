"""The default against hdm in R, on several simulated shapes of input. Our time is the whole call on a DataFrame."""

import argparse

import numpy as np
import pandas as pd
from scipy.special import expit

import pybridge
from benchmarks.effects_designs import correlated
from benchmarks.timing import ratio, seconds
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

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=list(SHAPES))
    for name in parser.parse_args().shapes:
        frame, treatments = SHAPES[name](np.random.default_rng(0))

        def fit(method="double-selection", frame=frame, treatments=treatments):
            return pybridge.estimate_effects(frame, "y", treatments, method=method)

        before = seconds(fit, 9)
        theirs = ask_hdm(problem_of(fit("hdm").design))["seconds"][0]
        ratio(f"{name}, hdm", theirs, (before + seconds(fit, 9)) / 2)  # a shared machine's speed drifts
