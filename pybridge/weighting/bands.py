"""A number in bands, whose labels show nobody's own value."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from pybridge.arrays import Floats

#: A value that fewer people hold is never printed.
FEWEST_HOLDERS = 5
RARE = "rare answers"


def bands_of(values: Floats, most: int, labels: Mapping[float, str]) -> tuple[Floats, list[str]]:
    """The upper ends of all bands but the last, and the bands' names. `values` has one known value for each person.

    A few common values are a band each. Otherwise the bands are of about equal size, and end at round numbers.
    """

    def named(value: float) -> str:
        return f"'{labels[value]}'" if value in labels else f"{value:.10g}"

    levels, holders = np.unique(values, return_counts=True)
    if len(levels) <= most + 2 and (holders >= FEWEST_HOLDERS).all():
        return levels[:-1], [labels.get(level) or named(level) for level in levels]

    quantiles = np.quantile(values, np.arange(1, most) / most, method="lower")
    neighbours = np.quantile(values, np.arange(0.5, most) / most, method="lower")
    private = levels[holders < FEWEST_HOLDERS]
    rounded = [_round_near(cut, width, private) for cut, width in zip(quantiles, np.diff(neighbours) / 2, strict=True)]
    cuts = np.unique([exact if exact in labels else near for exact, near in zip(quantiles, rounded, strict=True)])
    cuts = cuts[(cuts >= levels[0]) & (cuts < levels[-1])]
    if not len(cuts):
        return cuts, ["any value"]
    between = [f"over {named(low)} to {named(high)}" for low, high in pairwise(cuts)]
    return cuts, [f"up to {named(cuts[0])}", *between, f"over {named(cuts[-1])}"]


def _round_near(value: float, width: float, private: Floats) -> float:
    """A round number within about half of `width` from `value`, and none of the `private` values."""
    if not width:  # so many hold the value that it fills the band
        return value if value not in private else np.inf
    power = 10 ** np.floor(np.log10(width))
    step = power * (5 if width >= 5 * power else 1)
    nearest = round(value / step)
    candidates = (float(f"{(nearest + offset) * step:.10g}") for offset in (0, 0.5, -0.5, 0.1, -0.1, 0.05))
    return next((candidate for candidate in candidates if candidate not in private), np.inf)
