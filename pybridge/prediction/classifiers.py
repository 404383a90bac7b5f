"""A user's own scikit-learn classifier or pipeline as a learner."""

from collections.abc import Collection, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from pybridge.arrays import Floats
from pybridge.errors import InputError
from pybridge.prediction.learners import Learner, Predict
from pybridge.prediction.training import Training

_OPTION = "backtest.learners"


def split_learners(given: Any, reserved: Collection[str]) -> tuple[list[str], dict[str, Learner]]:
    """The names of built-in learners in `given`, and its classifiers by name.

    `given` is a classifier, a dict of names and classifiers, or a list of those and of names.
    """
    names = []
    learners = {}
    for item in given if isinstance(given, list | tuple) else [given]:
        if isinstance(item, str):
            names.append(item)
            continue
        for name, classifier in item.items() if isinstance(item, Mapping) else [(None, item)]:
            _check(classifier)
            final_step = classifier[-1] if isinstance(classifier, Pipeline) else classifier
            stem = name = str(name or type(final_step).__name__)
            number = 1
            while name in learners or name in reserved:
                number += 1
                name = f"{stem} ({number})"
            learners[name] = Learner(partial(_fit, name, classifier), ("as given",), "as given")
    return names, learners


def _check(classifier: Any) -> None:
    if isinstance(classifier, type):
        name = classifier.__name__
        raise InputError(f"{name} is a class. Give a classifier made from it, such as {name}().", option=_OPTION)
    if not (hasattr(classifier, "__sklearn_tags__") and is_classifier(classifier)):
        raise InputError(
            f"{type(classifier).__name__} is no scikit-learn classifier. A learner is a classifier, a pipeline that "
            "ends in one, or the name of a built-in learner.",
            option=_OPTION,
        )


def _fit(name: str, classifier: Any, training: Training) -> Predict:
    """Fit a copy of the classifier on the study's predictors, standardised, with their gaps filled and flagged."""
    model = clone(classifier)
    seeds = [key for key, value in model.get_params().items() if key.endswith("random_state") and value is None]
    model.set_params(**dict.fromkeys(seeds, training.seed))
    if not hasattr(model, "predict_proba"):
        model = CalibratedClassifierCV(model, ensemble=False)
    prepare = make_pipeline(SimpleImputer(add_indicator=True, keep_empty_features=True), StandardScaler())
    prepare.set_output(transform="pandas")

    def framed(x: Floats) -> pd.DataFrame:
        return pd.DataFrame(x, columns=training.names, dtype=float)

    try:
        model.fit(prepare.fit_transform(framed(training.x)), training.missed.astype(int))
    except (ValueError, TypeError) as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        raise InputError(
            f"{name} could not be fitted: {reason}. It is given a data frame of standardised numbers without gaps.",
            option=_OPTION,
        ) from error
    return lambda rows: [np.asarray(model.predict_proba(prepare.transform(framed(rows)))[:, 1])]
