"""Values of a numeric treatment that lie far from all others. One slope through them would describe nobody."""

import numpy as np

from pybridge.arrays import Floats, Mask
from pybridge.columns import Column
from pybridge.errors import InputError, spell

#: Values are wild beyond a gap this many times as wide as the range of the values within it.
_GAP = 3
#: A narrower gap will do if few values lie beyond it, each shared by several rows, as a code is.
_GAP_TO_A_CODE = 0.85
_ROWS_A_CODE = 3
#: The largest share of rows that can be wild at one end, and the same beyond the narrower gap.
_MOST_WILD = 0.3
_MOST_CODED = 0.1
#: The user is told if this share of the rows holds half of a number's variance.
_FEW_ROWS = 0.01


def wild_rows(column: Column, usable: Mask, refuse: bool) -> Mask:
    """Which of the usable rows hold a wild value."""
    values = column.values
    ordered = np.sort(values[usable & np.isfinite(values)])
    if len(ordered) < 2:
        return np.zeros(len(values), dtype=bool)
    above = usable & (values > _highest_ordinary(ordered))
    below = usable & (-values > _highest_ordinary(-ordered[::-1]))
    wild = above | below
    if refuse and wild.any():
        count = int(wild.sum())
        side = "above and below" if above.any() and below.any() else "above" if above.any() else "below"
        raise InputError(
            f"The treatment {column.name} has wild values: {count:,} {'row lies' if count == 1 else 'rows lie'} far "
            f"{side} all others, and would decide its slope. If they hold a code for no answer, declare it with "
            f"{spell('reading.missing')}. Otherwise leave them out with {spell('effects.wild_values', 'drop')}, or use "
            f"them with {spell('effects.wild_values', 'keep')}.",
            option="effects.wild_values",
            value="drop",
        )
    return wild


def _highest_ordinary(ordered: Floats) -> float:
    """The value below the first wide gap at the upper end of ascending values."""
    rows = len(ordered)
    upper_end = ordered[max(int((1 - _MOST_WILD) * rows) - 1, 0) :]
    if np.diff(upper_end).max(initial=0) <= _GAP_TO_A_CODE * (upper_end[0] - ordered[int(_MOST_CODED * rows)]):
        return np.inf  # as for most columns, no gap comes near being wide enough
    last_of_value = np.flatnonzero(np.diff(ordered) > 0)
    gap = ordered[last_of_value + 1] - ordered[last_of_value]
    # The range is measured from a low quantile, so that wild values at the other end cannot hide these.
    extent = (ordered[last_of_value] - ordered[int(_MOST_CODED * rows)]) / (1 - _MOST_CODED)
    values_within = np.arange(1, len(gap) + 1)
    values_beyond = values_within[::-1]
    rows_beyond = rows - 1 - last_of_value
    are_few = rows_beyond < _MOST_CODED * rows
    is_a_scale = values_within >= 5  # and no short list of doses, such as 0, 5, 10 and 50 euros
    far = (gap > _GAP * extent) & np.where(is_a_scale, rows_beyond < _MOST_WILD * rows, are_few & (values_within >= 3))
    coded = (gap > _GAP_TO_A_CODE * extent) & are_few & is_a_scale
    coded &= (values_beyond <= 3) & (rows_beyond >= _ROWS_A_CODE * values_beyond)
    found = last_of_value[(far | coded) & (extent > 0)]
    return float(ordered[found[0]]) if len(found) else np.inf


def dominance_note(column: Column) -> str:
    """A sentence if a few rows decide a number's variance, and so its slope."""
    if not column.is_scale:
        return ""
    values = column.values
    squares = (values - values.mean()) ** 2
    few = max(int(_FEW_ROWS * len(values)), 1)
    share = np.partition(squares, -few)[-few:].sum() / max(squares.sum(), 1e-300)
    if share < 0.5:
        return ""
    return (
        f"{few:,} extreme {'row holds' if few == 1 else 'rows hold'} {share:.0%} of the variance of {column.name}, so "
        "the slope says little about the others. Look for undeclared codes, or use its logarithm or categories."
    )
