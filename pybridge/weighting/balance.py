"""How far the respondents' distributions lie from those that they should have, before and after weighting."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pybridge.arrays import Floats, Ints
from pybridge.features.groups import FEWEST_TO_ESTIMATE, RARE
from pybridge.weighting.estimator import WaveWeights, WeightEstimator
from pybridge.weighting.margins import Margin
from pybridge.weighting.predictors import Auxiliary, Occasions
from pybridge.weighting.preparation import EVERYBODY

_ROLES = ["used", "chosen", "raked"]
_FIGURES = ["eligible", "target", "before", "before_raking", "after", "gap_before", "gap_before_raking", "gap_after"]
_DISTANCES = ["distance_before", "distance_after"]
RAKING_COLUMNS = ["raked", "target", "before_raking", "gap_before_raking"]
_ROWS_A_VARIABLE = 2


def design_effect(weights: Floats) -> float:
    """Give Kish's design effect of the positive weights."""
    return float(np.count_nonzero(weights) * (weights @ weights) / weights.sum() ** 2)


def balance_table(estimator: WeightEstimator, wave: WaveWeights, shown: Sequence[Auxiliary]) -> pd.DataFrame:
    """Give a row for each group and each category or band of each variable on joining, and for each number's mean.

    A raked variable is shown for everybody, in the categories of its totals, as it stands at the wave.
    """
    sample = wave.sample
    weights = np.zeros((4, len(sample.people)))
    weights[0] = wave.base_weights
    weights[1:, sample.responded] = [wave.base_weights[sample.responded], wave.before_raking.full, wave.final.full]
    raked = {name.casefold() for margin in wave.margins for name in margin.variables}

    rows = [row for margin in wave.margins for row in _raked_rows(margin, weights[1:, sample.responded])]
    for group in estimator.groups:
        own = group.members[sample.people]
        people, own_weights = sample.people[own], weights[:, own]
        used = {predictor.name for predictor in group.selection.used}
        for predictor in shown:
            if predictor.name.casefold() not in raked:
                names = {"group": group.name, "variable": predictor.label}
                roles = {"used": predictor.name in used, "chosen": predictor.name in group.selection.chosen}
                figures = _rows(predictor, estimator.occasions, people, own_weights)
                rows += [names | roles | {"raked": False} | row for row in figures]
    table = pd.DataFrame(rows, columns=["group", "variable", "category", *_ROLES, "n", *_FIGURES, *_DISTANCES])
    # An empty table has no value to tell pandas the types.
    table = table.astype(dict.fromkeys([*_FIGURES, *_DISTANCES], float) | dict.fromkeys(_ROLES, bool) | {"n": int})
    return table if len(estimator.groups) > 1 else table.drop(columns="group")


def row_names(rows: pd.DataFrame, column: str = "variable") -> pd.Series:
    """Name each row by its variable, with its category and its group if it has them."""
    names = rows[column] + (": " + rows["category"]).where(rows["category"] != "", "")
    return names + (" [" + rows["group"] + "]").where(rows["group"] != EVERYBODY, "") if "group" in rows else names


def coverage_discount(table: pd.DataFrame) -> pd.Series:
    """Say by how much to discount a row's gap: a question that few were asked has large gaps by chance."""
    return table["n"].div(table["n"].max()).pow(0.5)


def least_balanced(table: pd.DataFrame, count: int) -> pd.DataFrame:
    """Pick the raked categories, and then the rows with the largest gaps, a few for each variable."""
    is_raked = table["raked"] if "raked" in table else pd.Series(False, table.index)
    gaps = table.loc[~is_raked, ["gap_before", "gap_after"]].abs().max(axis=1) * coverage_discount(table)[~is_raked]
    worst = table.loc[gaps.sort_values(ascending=False, kind="stable").index]
    varied = worst.groupby("variable").head(max(_ROWS_A_VARIABLE, count // max(worst["variable"].nunique(), 1)))
    return pd.concat([table[is_raked].head(2 * count), varied.head(max(count - is_raked.sum(), count // 2))])


def _rows(predictor: Auxiliary, occasions: Occasions, people: Ints, weights: Floats) -> Iterator[dict[str, Any]]:
    """Yield a variable's rows of the balance table, among those who gave an answer.

    `weights` has four sets: the eligible people's, and the respondents' before weighting, before raking and after.
    """
    codes = predictor.codes[occasions.joining[people]]
    size = len(predictor.bands)
    is_answer = predictor.is_answer[:-1]
    counts = np.bincount(codes, minlength=size)[:-1] * is_answer
    sums = np.array([np.bincount(codes, each, size)[:-1] for each in weights]) * is_answer
    if counts.sum() < FEWEST_TO_ESTIMATE or np.count_nonzero(counts) < 2 or not sums[-1].any():
        return
    shares = sums / sums.sum(axis=1, keepdims=True)
    whole = _distances(shares[0], shares[1], shares[-1], ordered=predictor.values is not None)
    whole["n"] = counts.sum()

    if predictor.values is not None:
        if predictor.exact_on_joining is None:
            yield {"category": ""} | _means(predictor.values[:-1], sums) | whole
        else:
            known = codes < size - 1
            yield {"category": ""} | _means(predictor.exact_on_joining[people][known], weights[:, known]) | whole
    bands = predictor.bands[:-1]
    filled = np.unique(bands[counts > 0])
    if len(filled) == 2:  # one share says it all, and of a number the mean does
        filled = filled[1:] if predictor.values is None else filled[:0]
    is_common = np.bincount(bands, counts)[filled] >= FEWEST_TO_ESTIMATE
    members = {predictor.band_names[band]: bands == band for band in filled[is_common]}
    if not is_common.all() and is_common.any():  # so that the shares add up
        members[RARE] = np.isin(bands, filled[~is_common]) | members.get(RARE, False)
    for name, own in members.items():
        eligible, *others = shares @ own
        spread = max(eligible * (1 - eligible), 0) ** 0.5
        row = {"category": name, "eligible": eligible}
        yield row | _gaps(eligible, spread, *others) | whole


def _means(values: Floats, weights: Floats) -> dict[str, float]:
    eligible, before, before_raking, after = weights @ values / weights.sum(axis=1)
    spread = np.sqrt(np.average((values - eligible) ** 2, weights=weights[0]))
    return {"eligible": eligible} | _gaps(eligible, spread, before, before_raking, after)


def _raked_rows(margin: Margin, weights: Floats) -> Iterator[dict[str, Any]]:
    sums = np.array([margin.sums(each)[:-1] for each in weights])
    shares = sums / sums.sum(axis=1, keepdims=True)
    roles = {"group": EVERYBODY, "variable": margin.label, "used": True, "chosen": True, "raked": True}
    whole = _distances(margin.shares, shares[0], shares[-1], ordered=False)
    whole["n"] = int(np.count_nonzero(margin.places < len(margin.names)))
    for name, target, own in zip(margin.names, margin.shares, shares.T, strict=True):
        spread = np.sqrt(target * (1 - target))
        yield roles | {"category": name, "target": target} | _gaps(target, spread, *own) | whole


def _gaps(goal: float, spread: float, before: float, before_raking: float, after: float) -> dict[str, float]:
    means = {"before": before, "before_raking": before_raking, "after": after}
    return means | {
        f"gap_{name}": _without_rounding_noise((mean - goal) / spread) if spread else 0.0
        for name, mean in means.items()
    }


def _distances(goal: Floats, before: Floats, after: Floats, ordered: bool) -> dict[str, float]:
    """Give the largest error in the share of any set of categories, or in the share below any value of a number.

    These are the total variation distance and Kolmogorov and Smirnov's.
    """
    errors = np.array([before - goal, after - goal])
    distances = np.abs(np.cumsum(errors, axis=1)).max(axis=1) if ordered else np.abs(errors).sum(axis=1) / 2
    return dict(zip(_DISTANCES, map(_without_rounding_noise, distances), strict=True))


def _without_rounding_noise(gap: float) -> float:
    """Set a gap that is mere rounding to 0, since it would look like a finding in a chart whose axis it sets."""
    return 0.0 if abs(gap) < 1e-9 else float(gap)
