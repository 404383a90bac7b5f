"""Permutation importance: the AUROC lost when a variable, or a block of related ones, is shuffled among people."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pybridge.arrays import Floats, Mask
from pybridge.prediction.features import Feature
from pybridge.prediction.metrics import Ranking

REPEATS = 10
#: Larger waves are sampled; the shuffles' own noise is the larger error by then.
MOST_PEOPLE = 5_000


def importance_rows(
    learner: str, predict: Callable[[Floats], Floats], features: Sequence[Feature], x: Floats, missed: Mask, seed: int
) -> list[dict[str, Any]]:
    """The loss for each variable and each block. Correlated variables hide each other; a block shows their sum."""
    random = np.random.default_rng(seed)
    sample = random.permutation(len(x))[:MOST_PEOPLE]
    x = x[sample]
    missed = missed[sample]
    unshuffled = Ranking.of(predict(x), missed).auroc
    groups: dict[tuple[str, str], list[int]] = {}
    for place, feature in enumerate(features):
        groups.setdefault(("variable", feature.variable), []).append(place)
        groups.setdefault(("block", feature.block), []).append(place)
    shuffles = np.concatenate([random.permutation(len(x)) for _ in range(REPEATS)])
    repeated = np.asfortranarray(np.tile(x, (REPEATS, 1)))  # all repeats go into one prediction
    rows = []
    for (level, name), columns in groups.items():
        original = repeated[:, columns]
        repeated[:, columns] = x[:, columns][shuffles]
        risks = predict(repeated).reshape(REPEATS, -1)
        repeated[:, columns] = original
        loss = unshuffled - float(np.mean([Ranking.of(risk, missed).auroc for risk in risks]))
        rows.append({"learner": learner, "level": level, "predictor": name, "auroc_loss": loss})
    return rows
