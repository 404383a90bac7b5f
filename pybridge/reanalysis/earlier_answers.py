"""What people's earlier answers predict of a later one."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from pybridge.arrays import Floats
from pybridge.features.usable import Named
from pybridge.numerics import matrix
from pybridge.numerics.selection import Selector


@dataclass(frozen=True, eq=False)
class EarlierAnswer:
    label: str
    #: (rows,) NaN where unknown.
    values: Floats
    is_categorical: bool


@dataclass(frozen=True, eq=False)
class LassoPrediction:
    #: (rows,) None if no answer predicts the target.
    values: Floats | None
    #: The answers that it rests on, by name.
    answers: dict[str, EarlierAnswer]


def answers_from(measures: Iterable[Named], cells: Callable[[Floats], Floats]) -> dict[str, EarlierAnswer]:
    """Take some `cells` of each measure's grid, if they vary.

    One with an earlier one's name or values is passed over.
    """
    answers = {}
    names, digests = set(), set()
    for name, found in measures:
        values = cells(found.grid).astype(float)
        known = values[np.isfinite(values)]
        digest = hash(values.tobytes())
        if name not in names and digest not in digests and len(known) and np.ptp(known):
            answers[name] = EarlierAnswer(found.label, values, bool(found.categories))
        names.add(name)
        digests.add(digest)
    return answers


def predict(answers: Mapping[str, EarlierAnswer], target: Floats, groups: Floats | None = None) -> LassoPrediction:
    """Predict the target from the answers by a lasso, apart from the means of some groups, such as arms.

    The target is NaN in the rows that lack it. They get a prediction all the same.
    """
    if not answers or np.isnan(target).all():
        return LassoPrediction(None, {})
    columns = [
        matrix.Predictor(each.values, "categories" if each.is_categorical else "number") for each in answers.values()
    ]
    if groups is not None:
        columns.append(matrix.Predictor(groups, "categories"))
    shapes = matrix.build_matrix(columns, len(target))
    is_group = shapes.predictor == len(answers)
    selector = Selector(shapes, optional=np.flatnonzero(~is_group), kept=np.flatnonzero(is_group))
    chosen, fit = selector.for_outcome(np.nan_to_num(target), np.isfinite(target) * 1.0, logit=False)
    if not len(chosen):
        return LassoPrediction(None, {})
    used = {name: answer for place, (name, answer) in enumerate(answers.items()) if place in shapes.predictor[chosen]}
    return LassoPrediction(shapes.take(chosen) @ fit.coefficients[-len(chosen) :], used)
