"""Raking respondents to totals that are known from elsewhere, such as a census."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pybridge.archive import Variable
from pybridge.arrays import Floats, Ints, Mask
from pybridge.errors import InputError, listing
from pybridge.panels.grids import Measure, translate
from pybridge.weighting.balancing import EXACT, tilt


@dataclass(frozen=True, eq=False)
class Margin:
    """One variable's known totals."""

    totals: Floats
    #: Each person's position in `totals`; -1 for those of unknown category, whom no census counts.
    places: Ints

    @classmethod
    def of(cls, name: str, found: Measure, values: Floats, respondents: Mask, totals: Mapping[str, float]) -> "Margin":
        """`totals` is keyed by the categories' labels, or for a number by values and ranges such as 18..29."""
        levels = np.unique(values[respondents & ~np.isnan(values)]).tolist()
        if found.categories:
            labels = {level: found.categories[int(level)] for level in levels}
            members = [[level for level in levels if labels[level].casefold() == key.casefold()] for key in totals]
            remedy = f"exactly its categories among respondents: {listing(labels.values(), 20)}"
        else:
            members = [Variable(name).matching([key], levels) for key in totals]
            remedy = "values or ranges, such as ..29, 30..64 and 65.., that each hold respondents and cover each once"
        if not members or not all(members) or sorted(level for group in members for level in group) != levels:
            raise InputError(f"The totals for {name} must name {remedy}.")
        places = translate(values, {level: place for place, group in enumerate(members) for level in group})
        return cls(np.array(list(totals.values())), np.nan_to_num(places, nan=-1).astype(int))


def rake(weights: Floats, margins: list[Margin]) -> Floats:
    """People of weight 0 keep it, and those of unknown category keep their share."""
    if not margins:
        return weights
    sums = [margin.totals.sum() for margin in margins]
    if not np.allclose(sums, sums[0], rtol=0.01):
        raise InputError(
            f"The totals contradict each other: they add up to {listing(f'{total:,.10g}' for total in sums)}. "
            "Make each variable's add up to the same number."
        )
    kept, dummies, shares = weights > 0, [], []
    for margin in margins:
        places = margin.places[kept]
        present = np.unique(places[places >= 0])  # a replicate may miss a small category
        known = np.average(places >= 0, weights=weights[kept])
        dummies.append(places[:, None] == present)
        shares.append(known * margin.totals[present] / margin.totals[present].sum())
    x, means = np.hstack(dummies) * 1.0, np.concatenate(shares)
    raked = np.zeros(len(weights))
    raked[kept] = tilt(weights[kept], x, means, np.full(len(means), EXACT))
    if not np.allclose(raked[kept] @ x / raked.sum(), means, atol=1e-6):
        raise InputError(
            "The totals contradict the sample: no weights meet them all. Rake to fewer variables, or coarser ones."
        )
    return np.asarray(raked * sums[0] / raked.sum())
