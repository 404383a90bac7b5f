"""Pairs of variables that act on leaving together, as when young men leave but neither all young nor all men do."""

from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy.special import chdtrc, xlogy

from pybridge.arrays import Floats, Ints
from pybridge.features.groups import UNKNOWN
from pybridge.numerics.regression import Prior, expit, fit_logit
from pybridge.panels.grids import Measure
from pybridge.weighting.leaving import LeavingScreen
from pybridge.weighting.predictors import Auxiliary, Occasions

#: The most variables that are tried in pairs, and the most pairs that are taken.
_MOST_TRIED = 10
_MOST_TAKEN = 3
#: A number is tested in this many bands, and a category only if it has no more than twice as many.
_GROUPS = 4
_LEVEL = 0.01


def interactions(screen: LeavingScreen, occasions: Occasions, predictors: list[Auxiliary]) -> list[Auxiliary]:
    """Find the crossings that predict never answering again beyond their two main effects."""
    crossable = [each for each in predictors if each.values is not None or len(each.bands) <= 2 * _GROUPS]
    # A dead end looks like an interaction with everything, and crossing it would pile its weight on its neighbours.
    coarse = [_coarse(each) for each in crossable if not screen.has_dead_end(each)]
    pairs = list(combinations(coarse[:_MOST_TRIED], 2)) if len(screen.rows) else []
    groups = {each.name: each.band_at(screen.rows) for each in coarse[:_MOST_TRIED]}
    p_values = np.array(
        [_p_value(groups[first.name], groups[second.name], screen.lost[:, 0]) for first, second in pairs]
    )
    taken = [place for place in np.argsort(p_values)[:_MOST_TAKEN] if p_values[place] < _LEVEL / len(pairs)]
    fine = {each.name: each for each in crossable}
    crossings = (_crossed(*_finest(pairs[place], fine), occasions) for place in taken)
    return [crossing for crossing in crossings if crossing]


def _finest(pair: tuple[Auxiliary, Auxiliary], fine: dict[str, Auxiliary]) -> tuple[Auxiliary, Auxiliary]:
    """Cross a number in all its bands if the other variable has only two values."""
    first, second = pair
    has_two_values = min(len(first.band_names), len(second.band_names)) - 1 == 2
    return (fine[first.name], fine[second.name]) if has_two_values else pair


def _coarse(predictor: Auxiliary) -> Auxiliary:
    """Join a number's bands in twos."""
    names = predictor.band_names[:-1]
    if predictor.values is None or len(names) <= _GROUPS:
        return predictor
    joined = [" or ".join(names[start : start + 2]) for start in range(0, len(names), 2)]
    bands = np.append(predictor.bands[:-1] // 2, len(joined))
    return replace(predictor, bands=bands, band_names=[*joined, UNKNOWN])


def _p_value(first: Ints, second: Ints, lost: Floats) -> float:
    """Test the deviance of a logit with main effects only, in the table of the two."""
    width = second.max() + 1
    cell = first * width + second
    sizes = np.bincount(cell)
    filled = np.flatnonzero(sizes)
    leavers = np.bincount(cell, lost)[filled]
    sizes = sizes[filled]
    x = np.hstack([np.eye(first.max() + 1)[filled // width], np.eye(width)[filled % width]])
    freedom = len(filled) - np.linalg.matrix_rank(x)
    if not freedom:
        return 1.0
    fit = fit_logit(x, leavers / sizes, sizes * 1.0, prior=Prior.ridge(np.full(x.shape[1], 0.01)), tolerance=1e-3)
    expected = sizes * expit(fit.index)
    stayers = sizes - leavers
    deviance = 2 * np.sum(xlogy(leavers, leavers / expected) + xlogy(stayers, stayers / (sizes - expected)))
    return float(chdtrc(freedom, deviance))


def _crossed(first: Auxiliary, second: Auxiliary, occasions: Occasions) -> Auxiliary | None:
    cells = first.bands[first.codes] * len(second.band_names) + second.bands[second.codes]
    grid = np.full(occasions.row.shape, np.nan, order="F")
    grid[occasions.person, occasions.wave] = cells
    names = tuple(f"{one}; {other}" for one in first.band_names for other in second.band_names)
    measure = Measure(f"{first.label} × {second.label}", grid, names)
    crossing = Auxiliary.of(f"{first.name} × {second.name}", measure, occasions)
    from_answers = first.from_answers or second.from_answers
    return crossing and replace(crossing, from_answers=from_answers, parts=(first.name, second.name))
